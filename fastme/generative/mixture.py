"""One mixture of multinomials a class: setting up EM, and the sparse form of its result.

    log p_ci(w) = log_floor[w] + (lift of w in c) + log_shares[c, i, view] + (lift of w in c, i)

The floor is stored once. A class lifts only its own terms, and a component only those that it
holds more of than the discount.
"""

from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import NamedTuple, Self

import numpy as np

from fastme.arrays import Rows, cut, offsets_of
from fastme.execution.checkpoint import Checkpoint
from fastme.execution.matrix import Matrix
from fastme.execution.threads import Workers
from fastme.features._class_counts import group
from fastme.features.class_counts import ClassCounts, Members
from fastme.features.class_sums import sum_by_class
from fastme.generative import _score
from fastme.generative.em import ClassProblem, Documents, EmSettings, Fit, Run, solve, table_rows
from fastme.pickles import stable

BACKGROUND_SHARE = 0.1
PART_ENTRIES = 1 << 19  # the fewest entries in a thread's part of one class's E-step
MOST_PARTS = 16
LONG_FIT = 1 << 30  # entries × components × steps, from which EM checkpoints its steps
SCORE_CELLS = 1 << 24  # entries × slots in one task

Start = tuple[int, int]  # a class and a restart


class LabelledCounts(NamedTuple):
    """The `members` among a matrix's rows. Labels and weights are of all its rows."""

    matrix: Matrix
    members: np.ndarray  # int32
    labels: np.ndarray  # int32
    weights: np.ndarray  # float64

    @classmethod
    def of(cls, matrix: Matrix, labels: np.ndarray, weights: np.ndarray) -> Self:
        return cls(matrix, np.arange(len(matrix), dtype=np.int32), labels, weights)

    @property
    def rows(self) -> Rows:
        """Of a matrix that is whole."""
        return self.matrix.shards[0].rows

    def class_counts(self, n_classes: int, name: str) -> ClassCounts:
        members = Members(self.labels[self.members], self.members)
        return sum_by_class(name, self.matrix, members, n_classes, self.weights, tokens=True)[0]

    def by_class(self, n_classes: int) -> list[np.ndarray]:
        order, bounds = group(self.labels[self.members], n_classes)
        return np.split(self.members[order], bounds[1:-1])


@stable
@dataclass
class Mixtures:
    """csrc/mixture.h's fm_mixtures."""

    views: np.ndarray  # int64 (n_views + 1,)
    log_floor: np.ndarray  # float64 (n_terms,)
    log_weights: np.ndarray  # float64 (n_classes, n_restarts, n_components)
    log_shares: np.ndarray  # float64 (n_classes, n_restarts, n_components, n_views)
    offsets: np.ndarray  # int64 (n_terms + 1,)
    slots: np.ndarray  # int32
    lifts: np.ndarray  # float32

    @property
    def width(self) -> int:
        """The slots of one class."""
        return 1 + self.log_weights[0].size

    def add_scores(
        self, rows: Rows, first_column: int, scores: np.ndarray, workers: Workers
    ) -> None:
        """Adds log p(row | class) to `scores`. The terms are the columns from `first_column`."""
        size = max(256, SCORE_CELLS // (len(self.log_weights) * self.width))
        workers.map(
            lambda s: _score.mixtures(self, rows, first_column, s.start, s.stop, scores),
            cut(offsets_of(rows.sizes + 4), size),
        )

    def log_probabilities(self, label: int, restart: int) -> np.ndarray:
        """One mixture's components in full, shape (n_components, n_terms)."""
        logs = np.repeat(self.log_shares[label, restart], np.diff(self.views), axis=1)
        logs += self.log_floor
        entries = np.flatnonzero(self.slots // self.width == label)
        terms = np.searchsorted(self.offsets, entries, "right") - 1
        slots, lifts = self.slots[entries] % self.width, self.lifts[entries]
        logs[:, terms[slots == 0]] += lifts[slots == 0]
        components = slots - 1 - restart * len(logs)
        own = (components >= 0) & (components < len(logs))
        logs[components[own], terms[own]] += lifts[own]
        return logs


class Trainer:
    """Fits the mixtures of all classes, on rows in memory.

    View v has the columns views[v] to views[v + 1].

    Under discounting a class's base is 0.9 of its own relative frequencies plus 0.1 of those of all
    classes, so every column must occur; with `uniform`, plus 0.1 of the uniform distribution.
    `counts` are the classes', if they are known. The checkpoint's names start with `name`.
    """

    def __init__(
        self,
        data: LabelledCounts,
        n_classes: int,
        views: np.ndarray,
        em_settings: EmSettings,
        workers: Workers,
        held_out: LabelledCounts | None = None,
        uniform: bool = False,
        counts: ClassCounts | None = None,
        checkpoint: Checkpoint | None = None,
        name: str = "em",
    ) -> None:
        self.views, self.em_settings, self.workers = views, em_settings, workers
        self._data, self._held_out = data, held_out
        self._checkpoint, self._name = checkpoint or Checkpoint(), name
        self._counts = counts or data.class_counts(n_classes, f"{name}-sums")
        self._view_of = np.repeat(np.arange(len(views) - 1), np.diff(views))
        uniform = uniform or em_settings.epsilon is not None
        totals = np.ones(views[-1]) if uniform else self._counts.term_totals(workers)
        self.floor = totals / np.bincount(self._view_of, totals)[self._view_of]
        self.floor *= BACKGROUND_SHARE if em_settings.epsilon is None else 1
        self._log_floor = np.log(self.floor)
        self._members = data.by_class(n_classes)
        self._held_members = held_out.by_class(n_classes) if held_out else []
        prepared = workers.map(self._prepare, range(n_classes))
        self.problems = [problem for problem, _ in prepared]
        self._class_lifts = [lifts for _, lifts in prepared]
        self._plan()

    def _plan(self) -> None:
        """Sets `_sizes`, each class's work in one step."""
        # A class that holds much of the work shares its E-step; the others take a thread each.
        self._sizes = [len(p.documents.rows.values) for p in self.problems if p.documents]
        for problem, size in zip(self.problems, self._sizes, strict=True):
            if 3 * size > sum(self._sizes):
                worthwhile = size // max(PART_ENTRIES, 16 * len(problem.terms))
                problem.n_parts = min(max(worthwhile, 1), MOST_PARTS)

    def _prepare(self, label: int) -> tuple[ClassProblem, tuple[np.ndarray, np.ndarray]]:
        """The class's problem, and the terms that its base lifts, with their lifts."""
        run = slice(self._counts.starts[label], self._counts.ends[label])
        n_views = len(self.views) - 1
        terms, counts = self._counts.columns[run], self._counts.counts[run]
        view, base = self._view_of[terms], self.floor[terms]
        log_base, lifted = self._log_floor.copy(), (terms[:0], np.empty(0, np.float32))
        if self.em_settings.epsilon is None:
            totals = np.bincount(view, counts, n_views)
            base += (1 - BACKGROUND_SHARE) * counts / np.where(totals > 0, totals, 1)[view]
            log_base[terms] = np.log(base)
            for v in np.flatnonzero(totals == 0):  # the class lacks this view: b is the background
                unseen = np.arange(self.views[v], self.views[v + 1], dtype=np.int32)
                log_base[unseen] = self._log_floor[unseen] - np.log(BACKGROUND_SHARE)
            raised = np.flatnonzero(log_base != self._log_floor).astype(np.int32)
            lifted = raised, (log_base[raised] - self._log_floor[raised]).astype(np.float32)

        kept = np.flatnonzero(counts > self.em_settings.discount)
        kept = kept[np.lexsort((-counts[kept], view[kept]))]
        views = offsets_of(np.bincount(view[kept], minlength=n_views) + 1)
        places = np.arange(len(kept)) + view[kept] + 1
        log_base[terms[kept]] = 0
        own_terms, own_base = np.full(views[-1], -1, np.int32), np.ones(views[-1])
        own_terms[places], own_base[places] = terms[kept], base[kept]
        local = table_rows(own_terms, views, self.views)

        def gather(data: LabelledCounts, members: list[np.ndarray]) -> Documents:
            return Documents.gather(data.rows, members[label], data.weights, local, log_base)

        pseudo_counts = (self.em_settings.epsilon or 0.0) * np.diff(self.views)
        problem = ClassProblem(own_terms, views, own_base, pseudo_counts)
        problem.held_out = gather(self._held_out, self._held_members) if self._held_out else None
        self._describe_rows(
            problem, partial(gather, self._data, self._members), counts * log_base[terms]
        )
        return problem, lifted

    def _describe_rows(
        self, problem: ClassProblem, gather: Callable[[], Documents], constants: np.ndarray
    ) -> None:
        """`constants` are the parts of the class's log likelihood that no component changes."""
        own = problem.documents = gather()
        problem.constant, problem.mean_length = own.constant, own.mean_length

    def _shared(self, jobs: list[Start]) -> list[list[Start]]:
        """The groups of jobs that take all threads, one group after another."""
        return [[job] for job in jobs if self.problems[job[0]].n_parts > 1]

    def _run(
        self,
        jobs: list[Start],
        runs: list[Run],
        tick: Callable[[], None],
        name: str,
        size: int,
        work: int,
    ) -> list[Fit]:
        """A long run saves its steps; a short one among many, only its result."""
        unsaved, least = Checkpoint(), LONG_FIT / self.em_settings.stride
        steps = self._checkpoint if size * self.em_settings.n_steps >= least else unsaved
        results = self._checkpoint if steps is unsaved and work >= least else unsaved
        return results.once(
            name, lambda: solve(runs, lambda own: [runs[0].expect(*own)], tick, steps, name)
        )

    def solve(self, progress: Callable[[float], None] = lambda done: None) -> list[list[Fit]]:
        """A fit for each class and restart."""
        em_settings, stopped, done = self.em_settings, Event(), [0]
        work = max(1, sum(self._sizes) * em_settings.n_restarts * em_settings.n_steps)

        def run(jobs: list[Start], workers: Workers) -> list[Fit]:
            size = sum(self._sizes[label] for label, _ in jobs)

            def tick() -> None:
                if stopped.is_set():
                    raise CancelledError
                done[0] += size
                progress(done[0] / work)

            runs = [Run(self.problems[c], em_settings, workers, restart) for c, restart in jobs]
            name = "{}-{}-{}".format(self._name, *jobs[0])
            return self._run(jobs, runs, tick, name, size, work)

        labels, restarts = range(len(self.problems)), range(em_settings.n_restarts)
        jobs = [(c, r) for c in sorted(labels, key=lambda c: -self._sizes[c]) for r in restarts]
        fits: dict[Start, Fit] = {}
        for own in self._shared(jobs):
            fits |= zip(own, run(own, self.workers), strict=True)
        rest = [job for job in jobs if job not in fits]
        try:
            found = self.workers.map(lambda job: run([job], Workers(1))[0], rest)
            fits |= zip(rest, found, strict=True)
        finally:
            stopped.set()  # after Ctrl-C, the running jobs end at their next step
        return [[fits[c, r] for r in restarts] for c in labels]

    def assemble(self, fits: list[list[Fit]]) -> Mixtures:
        n_components = self.em_settings.n_components
        width, parts = 1 + len(fits[0]) * n_components, []
        for label, (terms, lifts) in enumerate(self._class_lifts):
            parts.append((terms, np.full(len(terms), label * width, np.int32), lifts))
            for restart, fit in enumerate(fits[label]):
                first = label * width + 1 + restart * n_components
                parts.append((fit.terms, first + fit.components, fit.lifts))
        order, offsets = group(np.concatenate([part[0] for part in parts]), len(self.floor))
        slots, lifts = (np.concatenate([part[i] for part in parts])[order] for i in (1, 2))
        return Mixtures(
            self.views,
            self._log_floor,
            np.array([[fit.log_weights for fit in own] for own in fits]),
            np.array([[fit.log_shares for fit in own] for own in fits], order="C"),
            offsets,
            slots,
            lifts,
        )
