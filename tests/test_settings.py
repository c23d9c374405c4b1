"""What derives from the declarations of settings and of blend parts."""

import inspect
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import fastme
from fastme.models.default import parts, train
from fastme.models.default.blend import Prior, class_scores
from fastme.models.default.holdout import BlendPart
from fastme.models.registry import MODELS
from tests.saved_models.make import LABELS, TEXTS

NOT_SETTINGS = {"n_jobs", "memory", "checkpoint", "scheduler", "warm_start", "verbose"}


@pytest.mark.parametrize("entry", MODELS, ids=lambda entry: entry.kind)
def test_an_estimator_has_its_models_settings_and_describes_them(entry):
    estimator = getattr(fastme, entry.estimator)
    parameters = inspect.signature(estimator).parameters
    defaults = {name: own.default for name, own in parameters.items() if name not in NOT_SETTINGS}
    declared = entry.package.Settings.declared()
    assert defaults == {name: setting.default for name, setting in declared.items()}
    assert all(name in estimator.__doc__ for name in declared)


@pytest.mark.parametrize("entry", MODELS, ids=lambda entry: entry.kind)
def test_a_file_records_every_setting(entry, tmp_path):
    fitted = getattr(fastme, entry.estimator)().fit(TEXTS, LABELS)
    fitted.save(tmp_path / "model")
    loaded = fastme.load(tmp_path / "model")
    assert {*loaded.model_.settings, "tokenizer", "threshold"} >= {
        *entry.package.Settings.declared()
    }
    assert loaded.get_params() == fitted.get_params()


def test_any_number_of_parts_join_the_blend(monkeypatch):
    """A sixth part knows the held rows' labels, and leaves a mark in the bias."""

    class Oracle(BlendPart):
        name, prior = "oracle", Prior(0, 1)

        def held_out_scores(self, fold):
            truth = np.eye(fold.n_classes, dtype=np.float32)[self.data.labels[fold.scored]]
            return class_scores(truth, fold.n_classes)

        def finish(self, weight, fold):
            fold.weights.bias[0] += 100 * weight

    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(list("abcdefgh"), 5)) for _ in range(300)]
    monkeypatch.setitem(sys.modules, f"{parts.__name__}.oracle", SimpleNamespace(Part=Oracle))
    for module in parts, train:
        monkeypatch.setattr(module, "PARTS", (*module.PARTS, "oracle"))
    fitted = fastme.TextClassifier().fit(texts, random.integers(3, size=300))
    assert fitted.model_.notes["blend"]["oracle"] > 2
    assert not fitted.predict(texts).any()
