"""The weighted maximum entropy model on a corpus that lies in shards."""

import numpy as np
import pytest

import fastme
from fastme.execution import budget
from fastme.solvers.primal.sharded import ShardedObjective
from tests import scaling
from tests.scaling import ListFeed, arrays_of

TEXTS, LABELS = scaling.corpus(900, classes=3)
TASKS = {
    "classes": (TEXTS, LABELS),
    "label sets": (TEXTS, [[] if label == "topic0" else [label] for label in LABELS]),
}
SOLVERS = ["iis", "gis", "lbfgs"]


@pytest.fixture(autouse=True)
def lowered(monkeypatch):
    scaling.lower_limits(monkeypatch)


def fit(*data, **settings):
    settings = {"max_vocabulary": 2000, "max_iter": 6, "numbers": "keep"} | settings
    return fastme.WeightedMaxEntClassifier(60, **settings).fit(*data)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("task", TASKS)
def test_the_model_is_the_same_however_the_rows_arrive(task, solver):
    expected = arrays_of(fit(*TASKS[task], solver=solver, n_jobs=1))
    feed = ListFeed(*TASKS[task], 500, 77)
    assert arrays_of(fit(feed, solver=solver, n_jobs=3)) == expected
    assert arrays_of(fit(feed, solver=solver, memory=1)) == expected


@pytest.mark.parametrize("weighting", ["chi2", "count"])
@pytest.mark.parametrize("task", TASKS)
def test_shards_give_the_model_of_the_whole(task, weighting):
    """The words are few enough for the sample to hold them all."""
    texts, labels = TASKS[task]
    texts = [" ".join(word[:2] if len(word) < 7 else word[-1] for word in t.split()) for t in texts]
    whole, parts = (
        fit(texts, labels, weighting=weighting, max_vocabulary=most).decision_function(texts)
        for most in ("auto", 2000)
    )
    np.testing.assert_allclose(parts, whole, atol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("task", TASKS)
def test_a_stopped_run_resumes_to_the_same_model(task, solver, tmp_path, monkeypatch):
    calls, limit, evaluate = [], [0], ShardedObjective.evaluate

    def counted(*args, **options):
        calls.append(1)
        if len(calls) == limit[0]:
            raise KeyboardInterrupt
        return evaluate(*args, **options)

    monkeypatch.setattr(ShardedObjective, "evaluate", counted)
    feed, settings = ListFeed(*TASKS[task]), {"solver": solver, "max_iter": 13}
    expected, total = arrays_of(fit(feed, **settings)), len(calls)
    limit[0] = 2 * total - 5
    with pytest.raises(KeyboardInterrupt):
        fit(feed, checkpoint=tmp_path / "run", **settings)
    calls.clear()
    assert arrays_of(fit(feed, checkpoint=tmp_path / "run", **settings)) == expected
    assert 0 < len(calls) < min(12, total)


def test_max_vocabulary_keeps_the_words_of_the_most_rows(monkeypatch):
    monkeypatch.setattr(budget, "LEAST_SCALE", 1 << 18)
    model = fit(["aa bb", "aa cc", "dd ee", "dd"], [0, 0, 1, 1], max_vocabulary=2)
    assert model.model_.vocabularies[0].names() == ["aa", "dd"]
