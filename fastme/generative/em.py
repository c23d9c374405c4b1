"""EM for one class's mixture of multinomials (Civera and Juan 2006, section 4).

A view is a range of terms with its own distributions: one language, say. With n_i(w) the expected
count of term w in component i, N_i its sum over the view, and b the class's base distribution,

    p_i(w) = (max(n_i(w) − D, 0) + R_i·b(w)) / (N_i + m),    R_i = Σ_w min(n_i(w), D) + m.

Absolute discounting has m = 0. Additive smoothing has D = 0, m = ε·(terms in the view), b uniform.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastme.arrays import Rows, aligned_zeros, blocks, cut, offsets_of
from fastme.execution.checkpoint import Checkpoint
from fastme.execution.threads import Workers
from fastme.generative import _em
from fastme.pickles import stable

CALL_CELLS = 1 << 25  # entries × components in one kernel call
TASK_CELLS = 1 << 20  # terms × components in one thread's task
EVERYTHING = 1e30  # a discount that leaves only the base distribution
LEAST_LIFT = 1e-7  # a log probability less than this above the smoothing floor is not stored


@dataclass(frozen=True)
class EmSettings:
    n_components: int
    n_restarts: int
    n_steps: int
    epsilon: float | None  # of additive smoothing; None for absolute discounting
    seed: int

    @property
    def discount(self) -> float:
        if self.epsilon is not None:
            return 0.0
        return 1.0 if self.n_components > 1 else EVERYTHING

    @property
    def stride(self) -> int:
        return -(-self.n_components // 8) * 8

    def beta(self, step: int, length: float) -> float:
        """Under discounting, it rises from 0.1 to 1 over the first two thirds of the steps.

        Below about 1 / `length`, the documents' mean, every step draws the components together, and
        once they are equal in single precision they never part. So short documents start higher.
        """
        if self.epsilon is not None:
            return 1.0
        first = 1 / min(max(length - 1, 1), 10)
        return first ** max(0.0, 1 - 1.5 * step / self.n_steps)


@dataclass
class Documents:
    """Rows over a class's own terms."""

    rows: Rows
    weights: np.ndarray  # float64
    prints: np.ndarray  # int64: a hash of each row
    constant: float  # the part of the log-likelihood that no component changes

    @classmethod
    def gather(
        cls,
        rows: Rows,
        members: np.ndarray,
        weights: np.ndarray,
        local: np.ndarray,
        outside: np.ndarray,
    ) -> "Documents":
        offsets = offsets_of(rows.ends[members] - rows.starts[members])
        columns = np.zeros(offsets[-1] + _em.AHEAD, np.int32)
        own = Rows(offsets[:-1], offsets[1:], columns, np.empty(offsets[-1], np.float32), 0)
        constants, prints = _em.gather(rows, members, local, outside, own)
        return cls(own, weights[members], prints, float((constants * weights[members]).sum()))

    @cached_property
    def mean_length(self) -> float:
        """The weighted mean of the rows' sums, without the empty rows."""
        filled = self.rows.sizes > 0
        if not filled.any():
            return 0.0
        lengths = np.add.reduceat(self.rows.values, self.rows.starts[filled])
        return float(np.average(lengths, weights=self.weights[filled]))

    def calls(self, stride: int, n_parts: int = 1) -> list[list[slice]]:
        """For each part, the runs of rows that are each one kernel call."""
        offsets = np.append(0, self.rows.ends)
        size = min(CALL_CELLS // stride, offsets[-1] // n_parts) + 1
        runs = cut(offsets, size)
        return [runs[part] for part in blocks(len(runs), -(-len(runs) // n_parts))]


@stable
class Sums(NamedTuple):
    """What an E-step adds up."""

    counts: np.ndarray  # float32 (rows of the tables, stride)
    masses: np.ndarray  # float64 (stride,): each component's documents


class Step(NamedTuple):
    """An E-step, or without `tables` the start, whose responsibilities are random."""

    n_components: int
    seed: int
    tables: tuple[np.ndarray, np.ndarray] | None  # log probabilities and log weights
    beta: float

    def add(self, documents: Documents, rows: slice, sums: Sums) -> float:
        """Counts these rows. Returns their log-likelihood, without the constant."""
        if self.tables is None:
            _em.start(documents, rows.start, rows.stop, self.n_components, self.seed, *sums)
            return 0.0
        return _em.expect(documents, rows.start, rows.stop, *self.tables, self.beta, *sums)


@dataclass
class ClassProblem:
    """One class, with its terms renumbered by view and then by falling count, to stay in cache.

    A term whose count in the class is at most D has p_i(w) ∝ b(w) in every component. All those of
    a view, usually most of its terms, share one row of the tables: the view's first, its pool.
    """

    terms: np.ndarray  # int32: the column behind each row of the tables; -1 for a pool
    views: np.ndarray  # int64: where each view's rows start, and last their number
    base: np.ndarray  # float64: b for each row; 1 for a pool
    pseudo_counts: np.ndarray  # m of each view
    constant: float = 0  # as in `Documents`
    mean_length: float = 0
    documents: Documents | None = None  # unless they lie in shards
    held_out: Documents | None = None
    n_parts: int = 1  # the documents are cut into so many parts, each with its own counts
    earlier: list[Sums] | None = None  # for each restart, those of rows that are no longer at hand


def table_rows(terms: np.ndarray, pools: np.ndarray, views: np.ndarray) -> np.ndarray:
    """The row (int32) of each column, given a problem's `terms` and `views` and the columns'."""
    local = np.repeat(pools[:-1].astype(np.int32), np.diff(views))
    places = np.flatnonzero(terms >= 0)
    local[terms[places]] = places
    return local


@dataclass
class Fit:
    """log p_i(w) = log b(w) + log_shares[i, view] + the lift of (w, i), which is mostly absent."""

    log_weights: np.ndarray  # (n_components,)
    log_shares: np.ndarray  # (n_components, n_views)
    terms: np.ndarray  # int32, one a lift
    components: np.ndarray  # int32
    lifts: np.ndarray  # float32
    likelihoods: np.ndarray  # (2, n_steps): of the training and held-out rows after each M-step
    sums: Sums | None = None  # of all rows so far, if the problem has `earlier` ones


class Run:
    """The state of EM from one start."""

    def __init__(
        self, problem: ClassProblem, em_settings: EmSettings, workers: Workers, restart: int = 0
    ) -> None:
        self.problem = problem
        self.em_settings = em_settings
        self.workers = workers
        self.restart = restart
        documents, shape = problem.documents, (len(problem.terms), em_settings.stride)
        self.parts = (
            [[]] if documents is None else documents.calls(em_settings.stride, problem.n_parts)
        )
        self.counts = [aligned_zeros(shape) for _ in self.parts]
        self.masses = [np.zeros(em_settings.stride) for _ in self.parts]
        self.log_probabilities = aligned_zeros(shape)
        self.log_weights = np.full(em_settings.stride, -1e30, np.float32)
        self.base = problem.base.astype(np.float32)
        self.blocks: list[tuple[int, int, int, float]] = []  # view, first, last, discount
        for view, (pool, end) in enumerate(zip(problem.views, problem.views[1:], strict=False)):
            self.blocks.append((view, pool, pool + 1, EVERYTHING))
            for s in blocks(end - pool - 1, TASK_CELLS // em_settings.stride):
                self.blocks.append(
                    (view, pool + 1 + s.start, pool + 1 + s.stop, em_settings.discount)
                )

    def step(self, number: int | None) -> Step:
        """The E-step after M-step `number`, or for None the start."""
        n = self.em_settings.n_components
        seed = (self.em_settings.seed * 1_000_003 + self.restart) % 2**64
        if number is None:
            return Step(n, seed, None, 1)
        beta = self.em_settings.beta(number, self.problem.mean_length)
        return Step(n, seed, (self.log_probabilities, self.log_weights), beta)

    def expect(self, step: Step) -> float:
        """Counts the problem's own documents. Returns what `Step.add` does."""
        documents = self.problem.documents
        assert documents is not None

        def count(part: int) -> float:
            sums = Sums(self.counts[part], self.masses[part])
            return sum(step.add(documents, rows, sums) for rows in self.parts[part])

        return sum(self.workers.map(count, range(len(self.parts))))

    def add(self, sums: Sums) -> None:
        """They may lack the columns that pad a row of the tables."""
        width = len(sums.masses)
        self.counts[0][:, :width] += sums.counts
        self.masses[0][:width] += sums.masses

    def sums(self) -> Sums:
        """A copy without the padding."""
        n = self.em_settings.n_components
        return Sums(sum(c[:, :n] for c in self.counts), sum(m[:n] for m in self.masses))  # type: ignore[arg-type]

    def likelihood(self, documents: Documents) -> float:
        def score(s: slice) -> float:
            tables = self.log_probabilities, self.log_weights
            return _em.expect(documents, s.start, s.stop, *tables, 1, None, None)

        [runs] = documents.calls(self.em_settings.stride)
        return documents.constant + sum(self.workers.map(score, runs))

    def maximise(self, export: bool = False) -> Fit | None:
        """The M-step, which clears the counts. With `export`, also returns the parameters."""
        (counts, *others), n = self.counts, self.em_settings.n_components

        def total(block: tuple[int, int, int, float]) -> np.ndarray:
            _, first, last, discount = block
            for other in others:
                counts[first:last] += other[first:last]
                other[first:last] = 0
            return _em.totals(counts, first, last, discount)

        sums = np.zeros((len(self.problem.pseudo_counts), 2, self.em_settings.stride))
        for block, found in zip(self.blocks, self.workers.map(total, self.blocks), strict=True):
            sums[block[0]] += found
        sums += self.problem.pseudo_counts[:, None, None]
        totals, reserved = np.maximum(sums, 1e-20).transpose(1, 0, 2)  # if empty, the share is 1
        masses = np.sum(self.masses, axis=0)[:n] + 1
        self.log_weights[:n] = log_weights = np.log(masses / masses.sum())
        for part in self.masses:
            part.fill(0)
        fit = None
        if export:
            log_shares = np.log(reserved / totals).T[:n]
            fit = Fit(log_weights, log_shares, *self._lifts(reserved), np.empty((2, 0)))
        scales, shares = np.array([1 / totals, reserved / totals], np.float32, order="C")

        def smooth(block: tuple[int, int, int, float]) -> None:
            view, first, last, discount = block
            factors = scales[view], shares[view], self.base
            _em.maximise(counts, first, last, discount, *factors, self.log_probabilities)

        self.workers.map(smooth, self.blocks)
        return fit

    def _lifts(self, reserved: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        def find(block: tuple[int, int, int, float]) -> tuple[np.ndarray, ...]:
            view, first, last, discount = block
            counts = self.counts[0][first:last].ravel()
            cells = np.flatnonzero(counts > discount)
            rows, components = np.divmod(cells.astype(np.int32), self.em_settings.stride)
            floors = reserved[view, components] * self.problem.base[first + rows]
            lifts = np.log1p((counts[cells] - discount) / floors).astype(np.float32)
            kept = lifts > LEAST_LIFT
            return self.problem.terms[first + rows[kept]], components[kept], lifts[kept]

        found = zip(*self.workers.map(find, self.blocks), strict=True)
        terms, components, lifts = map(np.concatenate, found)
        return terms, components, lifts


def solve(
    runs: list[Run],
    expect: Callable[[list[Step]], list[float]],
    tick: Callable[[], None],
    checkpoint: Checkpoint,
    name: str,
) -> list[Fit]:
    """Takes the runs through EM side by side, saving each step under the name.

    `expect` takes each run's step on all its documents, as `Run.expect` does. `tick` is called
    after each step, and may raise to stop.
    """
    n_steps, fits = runs[0].em_settings.n_steps, []

    def count(number: int | None) -> np.ndarray:
        found = expect([run.step(number) for run in runs])
        for run in runs:
            if run.problem.earlier:
                run.add(run.problem.earlier[run.restart])
        return np.add(found, [run.problem.constant for run in runs])

    if saved := checkpoint.load(name):
        first, likelihoods, states = saved
        if first == n_steps:
            return states
        for run, state in zip(runs, states, strict=True):
            run.counts, run.masses = state
    else:
        first, likelihoods = 0, np.zeros((len(runs), 2, n_steps))
        count(None)
    for step in range(first, n_steps):
        last = step == n_steps - 1
        fits = [fit for run in runs if (fit := run.maximise(export=last))]
        likelihoods[:, 0, step] = count(step)
        for run, own in zip(runs, likelihoods, strict=True):
            if run.problem.held_out is not None:
                own[1, step] = run.likelihood(run.problem.held_out)
        for run, fit, own in zip(runs, fits, likelihoods, strict=False):
            fit.likelihoods, fit.sums = own, run.sums() if run.problem.earlier else None
        states = fits if last else [(run.counts, run.masses) for run in runs]
        checkpoint.save(name, (step + 1, likelihoods, states))
        tick()
    return fits
