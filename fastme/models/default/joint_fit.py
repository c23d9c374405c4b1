"""Fits MaxEnt and per-class multinomials on the same features, for blending into one matrix."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastme.data.folds import Folds
from fastme.data.training_set import TrainingSet
from fastme.execution.progress import Progress, silent
from fastme.features._class_counts import add_log_ratios
from fastme.features.class_counts import ClassCounts
from fastme.features.class_sums import sum_by_class
from fastme.models.default.blend import class_scores, fit_blend
from fastme.models.default.features import Features, Recipe
from fastme.solvers.dual import DualAscent, scores_of
from fastme.solvers.problem import Problem

if TYPE_CHECKING:
    from fastme.models.default.parts.context import Expansion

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
    recipe: Recipe,
    expansion: "Expansion | None" = None,
) -> tuple[dict[str, Any], np.ndarray]:
    """The fitted fields of a LinearModel, and its scores of the rows that the rounds scored.
    It uses up `features`."""
    evidence, contexts, n_classes = [], [], len(data.classes)
    for turn, (held, scored, last) in enumerate(folds.rounds(n_classes)):
        own = features.for_round(held, last)
        fit = JointFit(data, own, held, seed, f"round{turn}", recipe)
        evidence.append([*fit.solve(c, scored, data.progress if last else silent), scored])
        if expansion and len(scored):
            added = expansion.weights(held, own.vocabularies, fit.weighting.scales)
            model = np.concatenate([added, added[:1]]), 0
            contexts.append(class_scores(own.matrix.by_row(scores_of, scored, model), n_classes))

    data.progress("calibrating", 0.85)
    maxent, multinomial, rows = map(np.concatenate, zip(*evidence, strict=True))
    log_priors = np.log(data.class_totals(data.weights) / len(data))
    scored_rows = data.take(rows)
    truth = scored_rows.members
    context = truth.of_rows(np.concatenate(contexts) if contexts else None)
    both = truth.of_rows(maxent), truth.of_rows(multinomial)
    mix = fit_blend(*both, log_priors, truth.labels, truth.weights(scored_rows.weights), context)
    weights, bias = fit.finish(mix[0], mix[1])
    if expansion and len(mix) > 3:
        added = expansion.weights(np.zeros_like(held), own.vocabularies, fit.weighting.scales)
        weights += np.float32(mix[3]) * added
    fallback = (np.diff(log_priors) if len(log_priors) == 2 else log_priors).astype(np.float32)
    bias[: len(fallback)] += mix[2] * fallback
    held_scores = (mix[0] * maxent + mix[1] * multinomial).astype(np.float32)
    held_scores[:, :n_classes] += mix[2] * log_priors
    return {
        "notes": {"C": fit.c, "blend": mix.tolist()},
        "weighting": fit.weighting,
        "weights": weights,
        "bias": bias,
        "fallback": fallback,
    }, held_scores


class JointFit:
    """Learns nothing from the labels of the `held` rows (bool) until `finish`, which takes them in
    from where the solver stands, so a holdout costs no second fit. It weighs `features` in place.
    """

    def __init__(
        self,
        data: TrainingSet,
        features: Features,
        held: np.ndarray,
        seed: int,
        name: str,
        recipe: Recipe,
    ) -> None:
        self.data, self.held, self.workers = data, held, data.workers
        matrix, n_classes, counted = features.matrix, len(data.classes), data.counted_weights
        self.kept, self.every = sum_by_class(
            f"{name}-classes", matrix, data.members, n_classes, counted, held=held
        )
        self.kept_totals = self.kept.term_totals(self.workers)
        self.totals = self.every.term_totals(self.workers)
        class_rows = data.class_totals(counted * ~held)
        chi2 = self.kept.best_chi2(self.kept_totals, class_rows, self.workers, class_rows.sum())
        self.weighting = features.weigh(self.totals, chi2, self.workers, recipe)
        costs = np.empty(len(data), np.float32)
        problem = Problem(matrix, data.labels, n_classes, costs, INTERCEPT, data.soft)
        self.solver = DualAscent(problem, self.workers, seed, None, f"{name}-dual")

    def solve(self, c: float | str, scored: np.ndarray, report: Progress) -> list[np.ndarray]:
        """Returns MaxEnt's and the multinomials' class scores for the rows `scored` (int32)."""
        data, solver = self.data, self.solver
        maxent, multinomial = solver.resume() or (None, self._multinomial_scores(scored))
        del self.kept, self.kept_totals  # before the solver takes its memory
        wrong = multinomial[:, : len(data.classes)].argmax(axis=1) != data.labels[scored]
        errors = len(data) * np.count_nonzero(wrong) / max(1, len(scored))
        self.c = automatic_c(errors) if isinstance(c, str) else c
        solver.problem.costs[:] = problem_costs(self.c, data.weights)

        def on_round(done: float) -> None:
            report("solving", 0.85 - 0.4 * 0.6 ** (len(solver.passes) + done))

        rows = solver.all_rows[~self.held]
        while maxent is None:
            gap = solver.sweep(rows, on_round=on_round)[0]
            if len(solver.passes) == MOST_PASSES or gap <= SETTLED * solver.passes[0][0]:
                maxent = self._scores(scored)
            solver.save((maxent, multinomial))
        return [maxent, multinomial]

    def finish(self, maxent: float, multinomial: float) -> tuple[np.ndarray, np.ndarray]:
        """The weights and bias of that blend of the two models, fitted on all rows."""
        solver = self.solver
        if self.held.any():
            solver.sweep(solver.all_rows[self.held])
        solver.sweep(solver.all_rows)
        self._add_multinomials(self.every, self.totals, maxent, multinomial)
        return solver.weights[:-1], np.float32(maxent * INTERCEPT) * solver.weights[-1]

    def _multinomial_scores(self, rows: np.ndarray) -> np.ndarray:
        """The solver's weights are still zero, so the multinomials can borrow them."""
        self._add_multinomials(self.kept, self.kept_totals, 1, 1)
        scores, weights = self._scores(rows), self.solver.weights
        self.workers.map(lambda part: weights[part].fill(0), self.solver.feature_blocks)
        return scores

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        return class_scores(self.solver.scores(rows), len(self.data.classes))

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
