import copy
import io
import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest

import fastme
from fastme import pickles
from tests.saved_models.make import LABELS, QUERIES, TEXTS
from tests.saved_models.make_pickles import LAST_BATCH, outputs

FOLDER = Path(__file__).parent / "saved_models"
FILES = sorted(FOLDER.glob("pickles*/*.pickle")) + sorted(FOLDER.glob("pickles*/*.joblib"))
every_pickle = pytest.mark.parametrize("path", FILES, ids=lambda p: f"{p.parent.name}-{p.name}")


class Subclass(fastme.TextClassifier):
    pass


def check(found, path):
    expected = json.loads((path.parent / "expected.json").read_text())[path.stem]
    np.testing.assert_allclose(outputs(found, expected["queries"]), expected["outputs"], atol=1e-5)
    if "continued" in expected:
        continued = outputs(found.partial_fit(*LAST_BATCH), expected["queries"])
        np.testing.assert_allclose(continued, expected["continued"], atol=1e-5)


@every_pickle
def test_a_pickle_of_any_version_gives_the_results_it_gave(path):
    check(joblib.load(path), path)


@every_pickle
def test_pickling_it_again_names_one_module_of_fastme(path):
    named = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    check(Watching(io.BytesIO(pickle.dumps(joblib.load(path)))).load(), path)
    assert {module for module in named if module.startswith("fastme")} == {"fastme.pickles"}


@every_pickle
def test_an_old_pickle_saves_a_model_file_with_the_same_results(path, tmp_path):
    found = joblib.load(path)
    if hasattr(found, "save") and not path.stem.startswith("partial"):
        found.save(tmp_path / "model")
        tokenizer = str.split if path.stem == "tokenizer" else None
        check(fastme.load(tmp_path / "model", tokenizer=tokenizer), path)
    else:
        check(copy.deepcopy(found), path)


def test_the_current_version_has_its_pickles():
    assert (FOLDER / f"pickles{pickles.VERSION}" / "expected.json").exists()


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_subclass_and_the_labels_keep_their_types(protocol):
    labels = np.unique(LABELS, return_inverse=True)[1].astype(np.int8)
    fitted = Subclass().fit(TEXTS, labels)
    found = pickle.loads(pickle.dumps(fitted, protocol))
    assert type(found) is Subclass and found.classes_.dtype == fitted.classes_.dtype
    np.testing.assert_array_equal(found.predict_proba(QUERIES), fitted.predict_proba(QUERIES))


def test_a_setting_that_a_pickle_lacks_has_its_default():
    fitted = fastme.TextClassifier(min_df=5)
    del fitted.min_df
    assert pickle.loads(pickle.dumps(fitted)).get_params()["min_df"] == 2


def test_a_newer_pickle_is_refused_by_name(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pickles, "VERSION", pickles.VERSION + 1)
        data = pickle.dumps(fastme.TextClassifier())
    with pytest.raises(ValueError, match="newer fastme"):
        pickle.loads(data)
