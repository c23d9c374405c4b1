"""Generated corpora for the pytest-benchmark cases, so that they run on any machine."""

import pytest

from bench.corpora import Split, generate


@pytest.fixture(scope="session", params=[2, 20], ids=["two-class", "softmax"])
def corpus(request: pytest.FixtureRequest) -> Split:
    return generate(10_000, classes=request.param)


@pytest.fixture(scope="session")
def unseen(corpus: Split) -> Split:
    return generate(10_000, classes=len(set(corpus.labels)), seed=1)
