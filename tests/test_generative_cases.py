"""What the mixture and n-gram classifiers share, beyond tests/contract."""

import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import fastme
from bench.corpora import generate
from fastme import MixtureClassifier, NgramClassifier
from fastme.store import container

TEXTS = ["red apple", "ripe pear", "fast car", "old truck"]
LABELS = ["fruit", "fruit", "vehicle", "vehicle"]
PAIRS = list(zip(TEXTS, ["roter Apfel", "reife Birne", "schnelles Auto", None], strict=True))
MAKERS = {
    "mixture": MixtureClassifier,
    "auto-global": partial(MixtureClassifier, "auto", model="global", n_init=1, max_iter=4),
    "plain-bag": partial(MixtureClassifier, 2, model="bag", smoothing="additive"),
    "ngram": NgramClassifier,
    "char": partial(NgramClassifier, 5, unit="char", smoothing="witten-bell"),
}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


def test_many_classes_of_one_example_keep_their_order(make):
    texts = generate(1000, mean_words=6).texts if make is NgramClassifier else generate(60).texts
    model = make().fit(texts, range(len(texts)))
    assert model.predict(texts[:5]).tolist() == [0, 1, 2, 3, 4]
    ranked = [label for label, _ in model.top_k(texts[:1], 2000)[0]]
    scores = model.predict_joint_log_proba(texts[:1])[0][ranked]
    assert len(ranked) == len(texts) and (np.diff(scores) < 1e-9).all()


def test_a_missing_side(make):
    model = make().fit([*PAIRS, ("blue jay", None)], [*LABELS, "bird"])
    rows = [("red apple", None), (None, "schnelles Auto"), ("blue jay", None)]
    assert model.predict(rows).tolist() == ["fruit", "vehicle", "bird"]
    assert_allclose(model.predict_proba([(None, None)]), [[0.2, 0.4, 0.4]])
    with pytest.raises(ValueError, match="None for a missing side"):
        model.predict(["red apple"])


def test_numbers_are_masked(make):
    model = make().fit([*TEXTS, "café 1984"], [*LABELS, "fruit"])
    assert_array_equal(*model.predict_joint_log_proba(["café 1984", "café b52"]))


def test_extreme_weights_stay_finite(make):
    model = make().fit(TEXTS, LABELS, [1e300, 1, 1e-300, 1e-300])
    assert np.isfinite(model.predict_joint_log_proba(TEXTS)).all()


def test_the_order_and_container_of_the_rows_do_not_matter(make):
    series = pd.Series(TEXTS[::-1], index=[7, 2, 9, 0])
    expected = make().fit(iter(TEXTS), LABELS).predict_proba(TEXTS)
    assert_allclose(make().fit(series, LABELS[::-1]).predict_proba(TEXTS), expected, 1e-5)


def test_label_sets_are_refused(make):
    with pytest.raises((ValueError, TypeError), match="label"):
        make().fit(TEXTS, [["a"], ["a", "b"], ["b"], []])


@pytest.mark.parametrize(
    "model",
    [
        MixtureClassifier(0),
        MixtureClassifier("many"),
        MixtureClassifier(model="both"),
        MixtureClassifier(alpha=0),
        MixtureClassifier(n_init=0),
        NgramClassifier(6),
        NgramClassifier(smoothing="discount"),
        NgramClassifier(numbers="hide"),
    ],
    ids=repr,
)
def test_bad_settings_are_named(model):
    with pytest.raises(ValueError, match=repr(model).split("(")[1].split("=")[0]):
        model.fit(TEXTS, LABELS)


@pytest.mark.parametrize("labels", [["New York", "a|b", "007", "NA"], [3, 1, 2, 1]])
def test_copies_agree(make, labels, tmp_path):
    frame = pd.DataFrame(PAIRS, columns=["en", "de"])
    model = make(threshold=0.2).fit(frame, labels)
    model.save(tmp_path / "model")
    loaded = fastme.load(tmp_path / "model", mmap=True)
    assert loaded.get_params() == model.get_params()
    for copy in (loaded, pickle.loads(pickle.dumps(model)), clone(model).fit(frame, labels)):
        assert copy.top_k(frame[["de", "en"]]) == model.top_k(frame)
    assert cross_val_score(make(), TEXTS * 2, LABELS * 2, cv=2).tolist() == [1, 1]


@pytest.mark.parametrize("make", [MixtureClassifier, NgramClassifier])
def test_files_that_would_mislead_the_kernels_are_refused(make, tmp_path):
    make().fit(PAIRS, LABELS).save(path := tmp_path / "model")
    header, arrays = container.read(path)
    for name, array in arrays.items():
        if name.startswith("field"):
            continue
        wild = np.full_like(array, np.nan if array.dtype.kind == "f" else 255)
        for changed in (array[:-1], wild):
            container.write(path, header, arrays | {name: changed})
            with pytest.raises(ValueError, match="cannot load"):
                fastme.load(path)


def test_prediction_imports_no_scipy():
    code = (
        "import sys, fastme.models.mixture.model, fastme.models.ngram.model;"
        "sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
