"""Maximum entropy on the weighted features: one softmax, or one logistic regression a label."""

import numpy as np

from fastme.execution.progress import silent
from fastme.models.default.blend import Prior
from fastme.models.default.holdout import BlendPart, Fold
from fastme.solvers.problem import Holdout, Problem

INTERCEPT = 0.3
LARGEST_COST = 1e4  # a row of enormous weight is fitted as closely as float32 can, and no closer
# C="auto" is a constant over the root of the expected errors, or for sparse weights of the rows,
# up to a limit: large and noisy corpora want stronger regularisation.
C_TIMES_ROOT_ERRORS, LARGEST_C = 1800.0, 30.0
C_TIMES_ROOT_ROWS, LARGEST_SPARSE_C = 6000.0, 40.0
SINGLE_LABEL_SHARE = 0.2  # of the sparse C, where the multinomials join the blend


class Part(BlendPart):
    name, prior = "maxent", Prior(0.8, 0.5, least=0.05)

    def held_out_scores(self, fold: Fold) -> np.ndarray:
        data, training = self.data, self.training
        c = self._automatic_c(fold)
        c = training.notes["C"] = c if isinstance(self.settings.C, str) else self.settings.C
        (labels, rows, shares), weights = training.merged
        costs = np.minimum(c * weights, LARGEST_COST).astype(np.float32)
        problem = Problem(fold.matrix, labels, fold.n_classes, costs, INTERCEPT, rows, shares)
        progress = data.progress if fold.last or not training.dense else silent
        holdout = Holdout(fold.held, fold.scored, fold.name, self.settings.random_state, progress)
        scores, self._finish = training.solver(problem, holdout, self.start(fold))
        return scores if data.sets else fold.as_new_rows(scores)

    def start(self, fold: Fold) -> np.ndarray | None:
        return fold.table if self.training.dense else None

    def _automatic_c(self, fold: Fold) -> float:
        """Naive Bayes is asked here, so that it is done with `fold.table` before the solver."""
        data = self.data
        if not self.training.dense:
            c = min(LARGEST_SPARSE_C, C_TIMES_ROOT_ROWS / len(data) ** 0.5)
            return c if data.sets else c * SINGLE_LABEL_SHARE
        guesses = fold.scores["naive_bayes"]()[:, : fold.n_classes].argmax(axis=1)
        wrong = np.count_nonzero(guesses != data.labels[fold.scored])
        errors = len(data) * wrong / max(1, len(guesses))
        return min(LARGEST_C, C_TIMES_ROOT_ERRORS / (1 + errors) ** 0.5)

    def finish(self, weight: float, fold: Fold) -> None:
        fold.weights = self._finish(weight)
        del self._finish  # and with it the solver's memory
