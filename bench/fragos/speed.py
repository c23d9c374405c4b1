"""The scaling solvers beside NLTK's and a SciPy version, on the same features."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bench.fragos import scipy_scaling
from bench.fragos.task import Reuters
from bench.report import Check, Row, Table
from bench.timing import Repeats, seconds, timed
from fastme.data.reading import read_training_set
from fastme.execution.job import Job
from fastme.execution.progress import silent
from fastme.execution.threads import Workers
from fastme.features.counts import to_csr
from fastme.feed import Targets
from fastme.models.weighted_maxent import settings as wmem, train as wmem_training
from fastme.solvers.primal import lines

NLTK_CATEGORY = "acq"


def _trainer(task: Reuters, settings: wmem.Settings, workers: Job) -> wmem_training.Trainer:
    targets = Targets(task.train_truth)
    data = read_training_set(wmem_training.input_spec(settings), task.train_texts, targets, workers)
    return wmem_training.Trainer(data, settings, workers)


def _matrix(trainer: wmem_training.Trainer, label: int) -> Any:
    """The values of the label's features, as SciPy CSR."""
    words, values = trainer.select(label)
    rows = lines.transpose(trainer.columns.transposed.take(words))
    return to_csr(replace(rows, values=values[rows.columns]), Workers(1), np.float64)


def _against_scipy(task: Reuters, solver: str, workers: Job) -> Row:
    settings = wmem.Settings(solver=solver)
    trainer, peer = _trainer(task, settings, workers), getattr(scipy_scaling, solver)
    matrices = [_matrix(trainer, label) for label in range(len(task.categories))]

    def theirs() -> list[np.ndarray]:
        problems = zip(matrices, task.train_truth.T, strict=True)
        return [peer(matrix, answers, settings.iterations) for matrix, answers in problems]

    ours = partial(trainer.fit_labels, workers, silent)
    (our_first, fits), (their_first, weights) = timed(ours), timed(theirs)
    losses = [
        np.logaddexp(0, np.where(answers, -1, 1) * (matrix @ (own[1] - own[0]))).sum()
        for matrix, answers, own in zip(matrices, task.train_truth.T, weights, strict=True)
    ]
    difference = np.abs(np.divide([fit.objectives[-1] for fit in fits], losses) - 1).max()
    our_time = Repeats().best(partial(seconds, ours), our_first)
    their_time = Repeats(budget=10).best(partial(seconds, theirs), their_first)
    return {
        "job": f"{solver.upper()}, {settings.iterations} iterations, ten categories",
        "peer": "SciPy",
        "fastme, s": our_time,
        "peer, s": their_time,
        "ratio": Check(their_time / our_time, 4),
        "objectives differ by": Check(difference, 1e-3, "{:.0e}", at_most=True),
    }


def _against_nltk(task: Reuters, workers: Job) -> Row:
    from nltk.classify.maxent import BinaryMaxentFeatureEncoding, train_maxent_classifier_with_iis

    settings, label = wmem.Settings(weighting="binary"), task.categories.index(NLTK_CATEGORY)
    trainer = _trainer(task, settings, workers)
    rows = zip(_matrix(trainer, label).tolil().rows, task.train_truth[:, label], strict=True)
    tokens = [(dict.fromkeys(words, True), bool(answer)) for words, answer in rows]
    encoding = BinaryMaxentFeatureEncoding.train(tokens)

    def theirs(iterations: int) -> float:
        train = partial(train_maxent_classifier_with_iis, trace=0, encoding=encoding)
        return seconds(partial(train, tokens, max_iter=iterations + 1))  # it counts from 1

    their_time = (theirs(3) - theirs(1)) / 2
    ours = partial(seconds, trainer.fit_label, label, workers, lambda done: None)
    our_time = Repeats().best(ours) / settings.iterations
    return {
        "job": f"one IIS iteration, {NLTK_CATEGORY}, binary values",
        "peer": "NLTK",
        "fastme, s": our_time,
        "peer, s": their_time,
        "ratio": Check(their_time / our_time, 500, "{:.0f}x"),
    }


def speed(task: Reuters) -> Iterator[Table]:
    with Job() as workers:
        rows = [_against_scipy(task, solver, workers) for solver in ("gis", "iis")]
        rows.append(_against_nltk(task, workers))
    note = (
        f"fastme has {workers.threads} threads, and its time includes choosing the words and "
        "building each matrix. The peers have one thread and are given their features."
    )
    yield Table("Speed of iterative scaling", rows, note)
