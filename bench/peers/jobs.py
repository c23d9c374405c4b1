"""The measurements on text. All but `measure` are meant to run in a process of their own."""

import hashlib
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

from bench.peers import THREADS
from bench.peers.contenders import Contender, Fastme, FastText, count_vectorizer
from bench.peers.sets import Dataset
from bench.timing import Repeats, in_fresh_process, peak_megabytes, seconds, timed

SINGLE_CALLS = 2000


@dataclass
class Fit:
    """All that one training process tells."""

    seconds: float
    peak_megabytes: float  # the whole process, up to the end of its first fit
    rise_megabytes: float  # over the imported library and the loaded corpus
    counting_seconds: float | None
    accuracy: float = 0.0  # per cent
    calibration_error: float | None = None
    batch_seconds: float | None = None
    call_microseconds: float | None = None


def measure(contender: Contender, dataset: Dataset, repeats: Repeats, predict: bool) -> Fit:
    """`fit_and_test` in a new process. One that cannot fit twice is repeated in further ones."""
    contender.prepare(dataset)
    fit = in_fresh_process(fit_and_test, contender, dataset, repeats, predict)
    if not contender.refits:
        again = partial(in_fresh_process, fit_seconds, contender, dataset)
        fit.seconds = repeats.best(again, fit.seconds)
    return fit


def fit_seconds(contender: Contender, dataset: Dataset, warm: bool = False) -> float:
    if not warm:
        contender.warm_up(dataset)
    return seconds(contender.fit, dataset, contender.training_input(dataset))


def fit_and_test(contender: Contender, dataset: Dataset, repeats: Repeats, predict: bool) -> Fit:
    """Train, score on the test split and, if `predict`, time prediction."""
    contender.warm_up(dataset)
    train = contender.training_input(dataset)
    loaded = peak_megabytes()
    first, model = timed(contender.fit, dataset, train)
    peak = peak_megabytes()
    fit = Fit(first, peak, peak - loaded, getattr(model, "counting_seconds", None))
    if contender.refits:
        fit.seconds = repeats.best(lambda: fit_seconds(contender, dataset, warm=True), first)

    test = dataset.raw("test")
    correct = [a == b for a, b in zip(contender.labels(dataset, model), test.labels, strict=True)]
    fit.accuracy = 100 * fmean(correct)
    if isinstance(contender, Fastme):
        from fastme.evaluation import expected_calibration_error

        confidence = model.predict_proba(test.texts).max(axis=1)
        fit.calibration_error = float(expected_calibration_error(confidence, correct))
        model.save(dataset.model_file)
    if predict:
        if isinstance(contender, FastText):
            model.save_model(str(dataset.fasttext_file))  # for fasttext-new to load
        fit.batch_seconds = repeats.best(
            lambda: seconds(contender.predict, model, contender.test_input(dataset))
        )
        rows = [[text] for text in contender.test_input(dataset)[:SINGLE_CALLS]]
        total = repeats.best(lambda: seconds(call_each, model.predict, rows))
        fit.call_microseconds = 1e6 * total / len(rows)
    return fit


def call_each(predict: Any, rows: list[Any]) -> None:
    for row in rows:
        predict(row)


def counting_seconds(dataset: Dataset, repeats: Repeats, peer: bool) -> float:
    """Seconds from raw text to a matrix of unigram and bigram counts."""

    def count(texts: list[str]) -> Any:
        if peer:
            return count_vectorizer(dataset).fit_transform(texts)
        import fastme

        return fastme.Vectorizer(ngram_range=(1, 2), n_jobs=THREADS).fit_transform(texts)

    count(dataset.raw("train").texts[:20])
    return repeats.best(lambda: seconds(count, dataset.raw("train").texts))


def model_digests(dataset: Dataset, thread_counts: list[int]) -> list[str]:
    """The SHA-256 of the file that fastme saves after training on each number of threads."""
    path = dataset.folder / "again.fastme"
    digests = []
    for threads in thread_counts:
        Fastme(threads=threads).fit(dataset, dataset.raw("train")).save(path)
        digests.append(hashlib.sha256(path.read_bytes()).hexdigest())
    return digests
