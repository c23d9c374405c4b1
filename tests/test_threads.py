"""The same results from any number of threads, and good manners towards the calling program."""

import multiprocessing
import signal
import threading

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_array_equal

import fastme
from bench.corpora import generate
from fastme.arrays import blocks, cut, offsets_of
from fastme.execution.threads import Workers
from fastme.solvers import _dual
from fastme.text.corpus import SHARD_BYTES
from tests.toy import file_bytes, fit


@pytest.fixture(scope="module", params=[2, 5], ids=["two-class", "softmax"])
def corpus(request):
    """Large enough for several shards in every stage."""
    rows = generate(8000, request.param, mean_words=60, vocabulary=5000)
    assert sum(map(len, rows.texts)) > 2 * SHARD_BYTES
    return rows


@pytest.fixture(scope="module")
def model(corpus):
    return fit(*corpus, n_jobs=2)


def test_model_files_do_not_depend_on_threads(corpus, model, monkeypatch):
    merged, average = [], _dual.average
    monkeypatch.setattr(_dual, "average", lambda *args: merged.append(average(*args)))
    for threads in (1, 7):
        other = fit(*corpus, n_jobs=threads)
        assert file_bytes(other) == file_bytes(model)
        assert_array_equal(other.predict_proba(corpus.texts), model.predict_proba(corpus.texts))
    assert merged, "the solver should have run in two blocks"


def test_vectorizers_do_not_depend_on_threads():
    texts, results = generate(8000, mean_words=60).texts, set()
    for threads in (1, 2, 7):
        vectorizer = fastme.Vectorizer((1, 3), min_df=2, weighting="tfidf", n_jobs=threads)
        for matrix in (vectorizer.fit_transform(texts), vectorizer.transform(texts)):
            parts = matrix.data, matrix.indices, matrix.indptr
            results.add((file_bytes(vectorizer), *(part.tobytes() for part in parts)))
    assert len(results) == 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fit_again_after_a_fork(corpus, model):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        again = pool.apply_async(fit, corpus, {"n_jobs": 2}).get(timeout=120)
    assert file_bytes(again) == file_bytes(model)


def test_ctrl_c_stops_a_fit_and_its_threads(corpus, monkeypatch):
    calls, sweep, once = [], _dual.sweep, threading.Lock()

    def interrupt(*args):
        calls.append(args)
        if once.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return sweep(*args)

    monkeypatch.setattr(_dual, "sweep", interrupt)
    before, classifier = threading.enumerate(), fastme.TextClassifier(n_jobs=2)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may ignore it
    try:
        with pytest.raises(KeyboardInterrupt):
            classifier.fit(*corpus)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert len(calls) <= 2 and not hasattr(classifier, "model_")
    assert threading.enumerate() == before


def test_workers_keep_order_and_pass_on_errors():
    with Workers(3) as workers:
        assert workers.map(str, range(50)) == list(map(str, range(50)))
        with pytest.raises(ZeroDivisionError):
            workers.map(lambda n: 1 / n, [2, 1, 0, 3])


@given(st.lists(st.integers(0, 50)), st.integers(1, 100))
def test_shards_cover_each_row_once(sizes, size):
    rows = np.arange(len(sizes))
    for shards in (cut(offsets_of(sizes), size), blocks(len(sizes), size)):
        assert_array_equal(np.concatenate([rows[shard] for shard in shards]), rows)
    assert all(sum(sizes[shard]) <= size + 51 for shard in cut(offsets_of(sizes), size))
