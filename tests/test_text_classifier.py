"""TextClassifier on single labels: awkward inputs, scikit-learn's tools, and accuracy."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fastme
from bench.corpora import load
from fastme import example
from tests.toy import LABELS, TEXTS, file_bytes, fit


@pytest.fixture(scope="module")
def tickets():
    rows = list(map(json.loads, example.TRAIN.read_text("utf-8").splitlines()))
    return [row["text"] for row in rows], [row["label"] for row in rows]


@pytest.mark.parametrize("label", ["fruit", "other"])
@pytest.mark.parametrize("c", [1e-12, 1e12])
def test_long_repeats_and_extreme_c_stay_finite(simd, label, c):
    model = fit([*TEXTS, "apple " * 100_000], [*LABELS, label], C=c)
    texts = [*TEXTS, "car " * 10_000]
    assert np.isfinite(model.predict_log_proba(texts)).all()
    assert_allclose(model.predict_proba(texts).sum(axis=1), 1)
    assert model.predict_proba(texts).min() >= 0


def test_a_threshold_withholds_doubtful_rows(tickets):
    best = fit(*tickets).predict_proba(tickets[0]).max(axis=1)
    predicted = fit(*tickets, threshold=np.median(best)).predict(tickets[0])
    assert [label is None for label in predicted] == (best < np.median(best)).tolist()


def test_weight_zero_is_no_row():
    weighted = fit([*TEXTS, "red herring"], [*LABELS, "fish"], [1, 1, 1, 1, 0])
    assert file_bytes(weighted) == file_bytes(fit())


@pytest.mark.parametrize("weight", [1 / 160, 1e-300, 1e307])
def test_only_the_ratios_of_weights_matter(tickets, weight):
    assert file_bytes(fit(*tickets, np.full(160, weight))) == file_bytes(fit(*tickets))


def test_weights_decide_between_conflicting_rows():
    texts, labels = [*TEXTS, "orange", "orange"], [*LABELS, "fruit", "vehicle"]
    for label, weights in (("fruit", [3, 1]), ("vehicle", [1, 3])):
        assert fit(texts, labels, [1] * 4 + weights).predict(["orange"]) == [label]
        assert fit(texts, labels, class_weight={label: 3}).predict(["orange"]) == [label]
    balanced = fit(texts[:5], labels[:5], class_weight="balanced")
    assert_allclose(balanced.predict_proba([""]), 0.5, rtol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        *({"sample_weight": w} for w in ([1, -1, 1, 1], [1, np.nan, 1, 1], [0] * 4, [1, 1])),
        *({"C": c} for c in (0, "big", np.inf)),
        {"threshold": 2},
        {"class_weight": {"fish": 2}},
        {"tokenizer": "words"},
        {"n_jobs": 0},
        {"random_state": -1},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        fit(**settings)


def test_top_k_is_ready_for_json(tickets):
    model = fit(*tickets)
    (top,), (probabilities,) = model.top_k(["my parcel"], 9), model.predict_proba(["my parcel"])
    expected = sorted(zip(model.classes_, probabilities, strict=True), key=lambda pair: -pair[1])
    assert json.loads(json.dumps(top)) == [[label, pytest.approx(p)] for label, p in expected]
    with pytest.raises(ValueError, match="k must"):
        model.top_k(["my parcel"], 0)


def test_clone_and_pickle(tickets):
    model = fit(*tickets, C=3, class_weight={"bug": 2})
    expected = model.predict_proba(tickets[0])
    with pytest.raises(NotFittedError):
        clone(model).predict(TEXTS)
    for copy in (pickle.loads(pickle.dumps(model)), clone(model).fit(*tickets)):
        assert_array_equal(copy.predict_proba(tickets[0]), expected)


def test_grid_search_over_a_pipeline(tickets):
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), fastme.TextClassifier())
    search = GridSearchCV(
        pipeline, {"textclassifier__C": [0.01, "auto"]}, scoring="neg_log_loss", cv=3
    ).fit(*tickets)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.best_score_ > np.log(1 / 4)


def test_the_example_runs():
    command = [sys.executable, "-m", "fastme.example"]
    assert "accuracy" in subprocess.check_output(command, text=True).lower()


@pytest.mark.parametrize(("name", "floor"), [("trec", 0.88), ("mr", 0.77)])
def test_accuracy_and_calibration_on_real_text(data_dir, name, floor):
    model, test = fit(*load(name, data=data_dir)), load(name, "test", data=data_dir)
    accuracy = model.score(*test)
    assert accuracy > floor
    assert model.predict_proba(test.texts).max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)
