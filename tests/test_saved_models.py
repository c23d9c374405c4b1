import json
from pathlib import Path

import numpy as np
import pytest

import fastme
from fastme.models.registry import MODELS
from fastme.store import container
from tests.saved_models.make import results

FOLDER = Path(__file__).parent / "saved_models"
FILES = sorted(FOLDER.glob("format*/*.fastme"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_file_of_any_version_gives_the_results_it_gave(simd, path):
    queries, names, values = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    found_names, found_values = results(fastme.load(path), queries)
    assert found_names == names
    np.testing.assert_allclose(found_values, values, atol=1e-5)


def test_every_kind_has_a_file_of_the_current_version():
    current = (FOLDER / f"format{container.FORMAT_VERSION}").glob("*.fastme")
    assert {container.read(path)[0]["kind"] for path in current} == {
        "linear+ngram",
        *(entry.kind for entry in MODELS),
    }
