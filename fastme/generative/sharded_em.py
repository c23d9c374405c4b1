"""E-steps on documents that lie in shards. One read of a shard serves many classes and restarts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastme.arrays import aligned_zeros
from fastme.execution.matrix import Matrix
from fastme.execution.packed import Shard
from fastme.execution.threads import Workers
from fastme.generative.em import ClassProblem, Documents, Fit, Run, Step, Sums, solve, table_rows
from fastme.generative.mixture import LabelledCounts, Start, Trainer

ROUND_CELLS = 1 << 24  # of the tables of all the runs that share their passes


class ShardedTrainer(Trainer):
    def _plan(self) -> None:
        data, self._sizes = self._data, list(map(len, self._members))
        find = partial(data.matrix.by_row, _filled, data.members)
        filled = data.members[data.matrix.checkpoint.once(f"{self._name}-filled", find)]
        texts = np.bincount(data.labels[filled], data.weights[filled], len(self.problems))
        lengths = self._counts.class_totals() / np.where(texts > 0, texts, 1)
        for problem, length in zip(self.problems, lengths.tolist(), strict=True):
            problem.mean_length = length

    def _describe_rows(self, problem: ClassProblem, gather: object, constants: np.ndarray) -> None:
        problem.constant = float(constants.sum())

    def _shared(self, jobs: list[Start]) -> list[list[Start]]:
        """As many as have room for their tables go through EM together."""
        found: list[list[Start]] = []
        total = 0
        for job in jobs:
            cells = len(self.problems[job[0]].terms) * self.em_settings.stride
            if not found or (total and total + cells > ROUND_CELLS):
                found, total = [*found, []], 0
            found[-1].append(job)
            total += cells
        return found

    def _run(
        self,
        jobs: list[Start],
        runs: list[Run],
        tick: Callable[[], None],
        name: str,
        size: int,
        work: int,
    ) -> list[Fit]:
        data, labels = self._data, [label for label, _ in jobs]
        members = {label: self._members[label] for label in labels}
        passes = Passes(data.matrix, members, data.weights, self.views, labels, runs)
        return solve(runs, passes.expect, tick, self._checkpoint, name)


def trainer_for(data: LabelledCounts, *args: Any, **more: Any) -> Trainer:
    """The arguments are `Trainer`'s."""
    return (Trainer if data.matrix.whole else ShardedTrainer)(data, *args, **more)


def _filled(workers: Workers, shard: Shard, rows: np.ndarray) -> np.ndarray:
    return shard.rows.sizes[rows] > 0


class Passes:
    """Run i learns from the rows `members[labels[i]]`. `views` are the bounds of the columns'."""

    def __init__(
        self,
        matrix: Matrix,
        members: dict[int, np.ndarray],
        weights: np.ndarray,
        views: np.ndarray,
        labels: list[int],
        runs: list[Run],
    ) -> None:
        self.matrix, self.weights, self.labels, self.runs = matrix, weights, labels, runs
        pairs = zip(labels, runs, strict=True)
        layouts = {label: (run.problem.terms, run.problem.views, views) for label, run in pairs}
        self.layouts = matrix.share(layouts)
        self.located: list[dict[int, np.ndarray]] = [{} for _ in matrix.shards]
        for label, rows in members.items():
            for by_class, (_, own) in zip(self.located, matrix.locate(rows), strict=True):
                if len(own):
                    by_class[label] = own

    def expect(self, steps: list[Step]) -> list[float]:
        """Adds to each run its sums over the shards, in their order."""
        matrix, likelihoods = self.matrix, [0.0] * len(steps)
        by_class: dict[int, dict[int, Step]] = {label: {} for label in self.labels}
        for i, (label, step) in enumerate(zip(self.labels, steps, strict=True)):
            by_class[label][i] = step
        shared = self.layouts, matrix.share(by_class), self.runs[0].em_settings.stride

        def count(shard: int) -> list[tuple[int, Sums, float]]:
            members, weights = self.located[shard], self.weights[matrix.row_ids[shard]]
            only = np.concatenate(list(members.values()))
            return matrix.call(shard, _expect, members, weights, *shared, only=only)

        busy = [shard for shard, members in enumerate(self.located) if members]
        for found in matrix.shard_workers.stream(count, busy):
            while found:
                i, sums, likelihood = found.pop()
                self.runs[i].add(sums)
                likelihoods[i] += likelihood
        return likelihoods


def _expect(
    workers: Workers,
    shard: Shard,
    members: dict[int, np.ndarray],
    weights: np.ndarray,
    layouts: dict[int, Any],
    steps: dict[int, dict[int, Step]],
    stride: int,
) -> list[tuple[int, Sums, float]]:
    found, outside = [], np.zeros(shard.rows.n_columns)
    for label, rows in members.items():
        local, n_rows = table_rows(*layouts[label]), len(layouts[label][0])
        documents = Documents.gather(shard.rows, rows, weights, local, outside)
        [calls] = documents.calls(stride)
        for i, step in steps[label].items():
            workers.stop_if_closing()
            sums = Sums(aligned_zeros((n_rows, stride)), np.zeros(stride))
            found.append((i, sums, sum(step.add(documents, own, sums) for own in calls)))
    return found
