"""The classes' log shares of the rows, which correct the bias that the other parts leave."""

import numpy as np

from fastme.models.default.blend import Prior, class_scores
from fastme.models.default.holdout import BlendPart, Fold


class Part(BlendPart):
    name, prior = "prior", Prior(0, 0.2)

    def applies(self) -> bool:
        return not self.data.sets

    def held_out_scores(self, fold: Fold) -> np.ndarray:
        scores = class_scores(np.log(self.training.priors)[None], fold.n_classes)
        return np.repeat(scores, len(fold.scored), axis=0)

    def finish(self, weight: float, fold: Fold) -> None:
        logs, n_scores = np.log(self.training.priors), fold.weights.n_scores
        logs = np.diff(logs) if n_scores == 1 else logs
        fold.weights.bias[:n_scores] += np.float64(weight) * logs.astype(np.float32)
