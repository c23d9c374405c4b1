"""One contract for the mixture and n-gram classifiers: awkward input, files and threads."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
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
from fastme.models import mixture_training
from fastme.store import container
from fastme.text import corpus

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


def test_no_known_word_gives_the_priors_and_abstains(make):
    model = make(threshold=0.1).fit([*TEXTS, "apple pie"], [*LABELS, "fruit"])
    blanks = ["", "   ", "zzz qqq"]
    assert_allclose(model.predict_proba(blanks), [[0.6, 0.4]] * 3)
    assert model.predict([*blanks, "old truck"]).tolist() == [None, None, None, "vehicle"]
    assert model.predict([]).shape == (0,)


@pytest.mark.parametrize("make", [MixtureClassifier, NgramClassifier])
def test_unknown_words_lower_the_confidence(make):
    alone, among = make().fit(TEXTS, LABELS).predict_proba(["apple", "zz qq apple xx yy"])[:, 0]
    assert 0.5 < among < alone


def test_long_texts_stay_finite(make):
    model = make().fit([*TEXTS, "apple " * 100_000], [*LABELS, "fruit"])
    logs = model.predict_log_proba(["car " * 10_000])
    assert np.isfinite(logs).all() and np.exp(logs).sum() == pytest.approx(1)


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


def test_spellings_that_are_the_same(make):
    model = make().fit([*TEXTS, "café 1984"], [*LABELS, "fruit"])
    for same in (
        ["red apple", "red\napple", "red\r\napple\n", "RED APPLE", "ｒｅｄ ａｐｐｌｅ"],
        ["café 1984", "cafe\u0301 b52"],
    ):
        scores = model.predict_joint_log_proba(same)
        assert (scores == scores[0]).all()
    assert make().fit(["我喜欢足球", "股票上涨了"], [0, 1]).predict(["足球比赛"]) == [0]
    assert make().fit(["7 x", "9 y\ud800"], [0, 1]).predict(["7 x"]) == [0]


def test_weights_are_counts(make):
    def scores(texts, labels, weights=None):
        return make().fit(texts, labels, weights).predict_joint_log_proba(TEXTS)

    repeated = scores(TEXTS + TEXTS[:1] * 2, LABELS + LABELS[:1] * 2)
    assert_allclose(scores([*TEXTS, "red van"], [*LABELS, "van"], [3, 1, 1, 1, 0]), repeated, 1e-5)
    assert_allclose(scores(TEXTS, LABELS, [0.25] * 4), scores(TEXTS, LABELS))
    assert np.isfinite(scores(TEXTS, LABELS, [1e300, 1, 1e-300, 1e-300])).all()


def test_the_order_and_container_of_the_rows_do_not_matter(make):
    series = pd.Series(TEXTS[::-1], index=[7, 2, 9, 0])
    expected = make().fit(iter(TEXTS), LABELS).predict_proba(TEXTS)
    assert_allclose(make().fit(series, LABELS[::-1]).predict_proba(TEXTS), expected, 1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((TEXTS, ["a"] * 4), "only one class"),
        (([], []), "no rows"),
        ((TEXTS, LABELS[:3]), "4 texts but 3 labels"),
        ((TEXTS, [["a"], ["a", "b"], ["b"], []]), "label"),
        (([None, *TEXTS[1:]], LABELS), "row 0"),
        ((TEXTS, LABELS, [1, -1, 1, 1]), "sample_weight of row 1"),
        (("red apple", LABELS), "list of texts"),
    ],
)
def test_bad_data(make, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make().fit(*arguments)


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


def test_threads_change_nothing(make, tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "SHARD_BYTES", 2000)
    texts, labels = generate(300, classes=4, vocabulary=500)
    pairs, files = list(zip(texts, texts[::-1], strict=True)), set()
    for threads in (1, 2, 7):
        model = make(n_jobs=threads).fit(pairs, labels)
        model.save(tmp_path / "model")
        files.add((tmp_path / "model").read_bytes() + model.predict_proba(pairs).tobytes())
    assert len(files) == 1
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(model.predict_proba, [pairs] * 4):
            assert_array_equal(found, model.predict_proba(pairs))


def test_ctrl_c_ends_every_thread():
    before, once = threading.active_count(), threading.Lock()

    def interrupt(stage, done):
        if stage == "fitting" and once.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)

    endless = mixture_training.Settings(max_iter=10**6)
    with pytest.raises(KeyboardInterrupt):
        mixture_training.train(*generate(2000), endless, threads=2, progress=interrupt)
    for thread in threading.enumerate()[before:]:  # one that was starting is not waited for
        thread.join(10)
    assert threading.active_count() == before


def test_prediction_imports_no_scipy():
    code = (
        "import sys, fastme.models.mixture, fastme.models.ngram; sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
