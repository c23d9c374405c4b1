"""What unlabelled text teaches about which words occur together; see expansion.py."""

import numpy as np

from fastme.models.default.blend import Prior
from fastme.models.default.holdout import BlendPart, Fold
from fastme.solvers.dual import scores_of


class Part(BlendPart):
    name, prior = "context", Prior(1, 0.4, pseudo_rows=0, least_gain=(-np.inf, -np.inf))

    def applies(self) -> bool:
        return self.training.expansion is not None

    def _weights(self, held: np.ndarray, fold: Fold) -> np.ndarray:
        assert self.training.expansion
        return self.training.expansion.weights(held, fold.vocabularies, fold.weighting.scales)

    def held_out_scores(self, fold: Fold) -> np.ndarray:
        table = np.pad(self._weights(fold.held, fold), ((0, 1), (0, 0)))
        return fold.as_new_rows(fold.matrix.by_row(scores_of, fold.scored, (table, 0)))

    def finish(self, weight: float, fold: Fold) -> None:
        fold.weights.values += np.float32(weight) * self._weights(np.zeros_like(fold.held), fold)
