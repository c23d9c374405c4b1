"""The same results from any threads or process, and good manners towards the calling program."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

from bench.corpora import generate
from fastme.execution.threads import Workers
from fastme.text import corpus
from tests.contract.subjects import ALL, each, outputs
from tests.toy import file_bytes

ROWS = generate(300, classes=4, mean_words=20, vocabulary=500)


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(corpus, "SHARD_BYTES", 2000)


@each(ALL)
def test_threads_change_nothing(subject):
    pairs = list(zip(ROWS.texts, ROWS.texts[::-1], strict=True))
    models = [subject.fit(pairs, ROWS.labels, n_jobs=threads) for threads in (1, 2, 7)]
    assert len({file_bytes(model) + outputs(model, pairs).tobytes() for model in models}) == 1


def files():
    return [file_bytes(subject.fit(*ROWS, n_jobs=2)) for subject in ALL.values()]


def test_the_hash_seed_changes_nothing():
    script = f"import pickle, sys, {__name__} as t; pickle.dump(t.files(), sys.stdout.buffer)"
    seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    environment = os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": os.pathsep.join(sys.path)}
    found = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert pickle.loads(found) == files()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fit_again_after_a_fork():
    expected = files()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(files).get(timeout=120) == expected


@each(ALL)
def test_one_model_called_from_many_threads(subject):
    model = subject.fit(*ROWS, n_jobs=2)
    expected = outputs(model, ROWS.texts)
    fresh = pickle.loads(pickle.dumps(model))  # so the threads also race to set it up
    parts = [slice(at, at + size) for at in range(0, 200, 25) for size in (1, 10, 100)]
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda part: outputs(fresh, ROWS.texts[part]), parts)
    for part, result in zip(parts, results, strict=True):
        assert_array_equal(result, expected[part])


@each(ALL)
@pytest.mark.parametrize("share", [0, 0.5, 0.9])
def test_ctrl_c_ends_a_fit_and_its_threads(subject, share, monkeypatch):
    """The signal comes from inside a task, when that share of all tasks have started."""
    run, lock, started, last = Workers.map, threading.Lock(), 0, None

    def counted(workers, task, *args, **options):
        def count(item):
            nonlocal started
            with lock:
                if started == last:
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                started += 1
            return task(item)

        return run(workers, count, *args, **options)

    monkeypatch.setattr(Workers, "map", counted)
    subject.fit(*ROWS, n_jobs=2)
    started, last = 0, int(share * started)
    before, estimator = set(threading.enumerate()), subject.make(n_jobs=2)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may ignore it
    try:
        with pytest.raises(KeyboardInterrupt):
            estimator.fit(ROWS.texts, subject.wrap(ROWS.labels))
    finally:
        signal.signal(signal.SIGINT, handler)
    for thread in set(threading.enumerate()) - before:  # one that was starting is not waited for
        thread.join(10)
    assert set(threading.enumerate()) <= before and not hasattr(estimator, "model_")
