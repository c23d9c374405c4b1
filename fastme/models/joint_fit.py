"""Fits MaxEnt and per-class multinomials on the same features, for blending into one matrix."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastme.features._class_counts import add_log_ratios
from fastme.features.class_counts import ClassCounts, count_by_class
from fastme.maxent._dual import score_rows
from fastme.maxent.dual import DualAscent, count_blocks
from fastme.maxent.problem import Problem
from fastme.models.blend import class_scores, fit_blend
from fastme.models.holdout import Folds
from fastme.models.recipe import Features
from fastme.models.training_set import TrainingSet
from fastme.parallel import Workers
from fastme.progress import Progress, silent

if TYPE_CHECKING:
    from fastme.models.expansion import Expansion

CLASS_SHARE = 0.95  # of a multinomial; the rest is the distribution of all classes together
INTERCEPT = 0.3
LARGEST_C = 30.0
C_TIMES_ROOT_ERRORS = 1800.0
LARGEST_COST = 1e4
SETTLED = 0.11  # a pass's gap, as a share of the first pass's, at which the passes stop
MOST_PASSES = 10


def automatic_c(expected_errors: float) -> float:
    """Large and noisy corpora want stronger regularisation."""
    return min(LARGEST_C, C_TIMES_ROOT_ERRORS / (1 + expected_errors) ** 0.5)


def problem_costs(c: float, weights: np.ndarray) -> np.ndarray:
    """A row of enormous weight is fitted as closely as float32 can, and no closer."""
    return np.minimum(c * weights, LARGEST_COST).astype(np.float32)


def fit_jointly(
    data: TrainingSet,
    features: Features,
    folds: Folds,
    c: float | str,
    seed: int,
    workers: Workers,
    progress: Progress,
    expansion: "Expansion | None" = None,
    held_scores: list[np.ndarray] | None = None,
) -> dict[str, Any]:
    """The fitted fields of a LinearModel. It uses up `features`.

    If given, `held_scores` receives the blend's scores of the rows that the rounds scored.
    """
    evidence, contexts = [], []
    for held, scored, last in folds.rounds(len(data.classes)):
        own = features.for_round(held, last)
        fit = JointFit(data, own, held, workers, seed)
        evidence.append([*fit.solve(c, scored, progress if last else silent), scored])
        if expansion and len(scored):
            added = expansion.weights(held, own.vocabularies, fit.weighting.scales)
            scores = score_rows(added, np.zeros_like(added[0]), own.rows, scored)
            contexts.append(class_scores(scores, len(data.classes)))

    progress("calibrating", 0.85)
    maxent, multinomial, rows = map(np.concatenate, zip(*evidence, strict=True))
    log_priors = np.log(np.bincount(data.labels, data.weights) / len(data))
    context = np.concatenate(contexts) if contexts else None
    mix = fit_blend(maxent, multinomial, log_priors, data.labels[rows], data.weights[rows], context)
    weights, bias = fit.finish(mix[0], mix[1])
    if expansion and len(mix) > 3:
        added = expansion.weights(np.zeros_like(held), own.vocabularies, fit.weighting.scales)
        weights += np.float32(mix[3]) * added
    fallback = (np.diff(log_priors) if len(log_priors) == 2 else log_priors).astype(np.float32)
    bias[: len(fallback)] += mix[2] * fallback
    if held_scores is not None:
        held_scores.append((mix[0] * maxent + mix[1] * multinomial).astype(np.float32))
        held_scores[0][:, : len(log_priors)] += mix[2] * log_priors
    return {
        "notes": {"C": fit.c, "blend": mix.tolist()},
        "weighting": fit.weighting,
        "weights": weights,
        "bias": bias,
        "fallback": fallback,
    }


class JointFit:
    """Learns nothing from the labels of the `held` rows (bool) until `finish`, which takes them in
    from where the solver stands, so a holdout costs no second fit. It weighs `features` in place.
    """

    def __init__(
        self, data: TrainingSet, features: Features, held: np.ndarray, workers: Workers, seed: int
    ) -> None:
        self.data, self.held, self.workers = data, held, workers
        rows, n_classes, counted = features.rows, len(data.classes), data.counted_weights
        self.kept, self.every = count_by_class(
            rows, data.labels, n_classes, workers, weights=counted, held=held
        )
        self.kept_totals = self.kept.term_totals(workers)
        self.totals = self.every.term_totals(workers)
        class_rows = np.bincount(data.labels, counted * ~held, n_classes)
        chi2 = self.kept.best_chi2(self.kept_totals, class_rows, workers, class_rows.sum())
        self.weighting = features.weigh(self.totals, chi2, workers)
        problem = Problem(rows, data.labels, n_classes, np.empty(len(data), np.float32), INTERCEPT)
        self.solver = DualAscent(problem, workers, seed, count_blocks(problem))

    def solve(self, c: float | str, scored: np.ndarray, report: Progress) -> list[np.ndarray]:
        """Returns MaxEnt's and the multinomials' class scores for the rows `scored` (int32)."""
        data, solver = self.data, self.solver
        # The weights are still zero, so the multinomials can borrow them.
        self._add_multinomials(self.kept, self.kept_totals, 1, 1)
        del self.kept, self.kept_totals  # before the solver takes its memory
        multinomial = self._scores(scored)
        self.workers.map(lambda part: solver.weights[part].fill(0), solver.feature_blocks)
        wrong = multinomial[:, : len(data.classes)].argmax(axis=1) != data.labels[scored]
        errors = len(data) * np.count_nonzero(wrong) / max(1, len(scored))
        self.c = automatic_c(errors) if isinstance(c, str) else c
        solver.problem.costs[:] = problem_costs(self.c, data.weights)

        rows = solver.all_rows[~self.held]
        gaps: list[float] = []
        while len(gaps) < MOST_PASSES and not (gaps and gaps[-1] <= SETTLED * gaps[0]):
            report("solving", 0.85 - 0.4 * 0.6 ** len(gaps))
            gaps.append(solver.sweep(rows)[0])
        return [self._scores(scored), multinomial]

    def finish(self, maxent: float, multinomial: float) -> tuple[np.ndarray, np.ndarray]:
        """The weights and bias of that blend of the two models, fitted on all rows."""
        solver = self.solver
        if self.held.any():
            solver.sweep(solver.all_rows[self.held])
        solver.sweep(solver.all_rows)
        self._add_multinomials(self.every, self.totals, maxent, multinomial)
        return solver.weights[:-1], np.float32(maxent * INTERCEPT) * solver.weights[-1]

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        weights = self.solver.weights
        scores = score_rows(weights, INTERCEPT * weights[-1], self.solver.problem.rows, rows)
        return class_scores(scores, len(self.data.classes))

    def _add_multinomials(
        self, counts: ClassCounts, totals: np.ndarray, keep: float, factor: float
    ) -> None:
        """weights = keep · weights + factor · ln(1 + odds · p(term | class) / p(term))."""
        weights, by_class = self.solver.weights, counts.class_totals()
        odds = CLASS_SHARE / (1 - CLASS_SHARE)
        scales = odds * by_class.sum() / np.where(by_class > 0, by_class, 1)

        def add(terms: slice) -> None:
            if keep != 1:
                weights[terms] *= np.float32(keep)
            add_log_ratios(counts, terms.start, terms.stop, totals, scales, factor, weights)

        self.workers.map(add, counts.term_blocks())
