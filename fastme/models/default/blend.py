"""Weighs the parts of the default model by their scores on held-out rows.

The blend that minimises held-out log loss is both more accurate than its parts and calibrated.
A Gaussian prior holds the weights near values that suit most corpora until the rows say otherwise.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fastme.arrays import VECTOR
from fastme.models.default._blend import blend_loss

PSEUDO_ROWS = 5  # imagined rows with scores of ±1, which steady the spread of few real ones


@dataclass(frozen=True)
class Prior:
    """Of a part's weight. The first part of a blend is its main one, to which others may refer."""

    mean: float
    deviation: float
    share_of_main: float = 0  # of the main part's weight, which is added to the mean
    # With a number, the weight is of scores scaled to the spread of the main part's; so many
    # pseudo-rows join the part's own spread.
    pseudo_rows: int | None = None
    least: float = -np.inf
    # An optional part is left out unless its weight is positive and it lowers the held-out log loss
    # by these nats, in all and a row.
    least_gain: tuple[float, float] | None = None


def class_scores(scores: np.ndarray, n_classes: int) -> np.ndarray:
    """Scores of any stride as centred columns, one a class, padded with zeros to whole vectors."""
    wide = np.zeros((len(scores), -(-n_classes // VECTOR) * VECTOR), np.float32)
    if scores.shape[1] == 1:
        wide[:, :2] = scores * np.array([-0.5, 0.5], np.float32)
    else:
        real = scores[:, :n_classes]
        wide[:, :n_classes] = real - np.einsum("ij->i", real)[:, None] / n_classes
    return wide


def fit_blend(
    scores: Mapping[str, np.ndarray],
    priors: Mapping[str, Prior],
    n_classes: int,
    labels: np.ndarray,
    weights: np.ndarray,
) -> dict[str, float]:
    """The weight of each part that is kept, from its `class_scores` of rows it has not learnt."""

    def fit(names: list[str]) -> tuple[dict[str, float], float]:
        stacked, own = np.stack([scores[name] for name in names]), [priors[name] for name in names]
        mix, loss = _best_mix(stacked, own, n_classes, labels, weights)
        return dict(zip(names, mix.tolist(), strict=True)), loss

    blend, loss = fit([name for name in scores if priors[name].least_gain is None])
    for name in scores:
        if (least := priors[name].least_gain) and scores[name].any():
            wider, wider_loss = fit([*blend, name])
            if wider[name] > 0 and loss - wider_loss >= max(least[0], least[1] * len(labels)):
                blend, loss = wider, wider_loss
    return blend


def _best_mix(
    scores: np.ndarray, priors: list[Prior], n_classes: int, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """The weights of `scores` (n_parts, n_rows, stride) by Newton's method, and their loss."""
    squares = np.einsum("mij,mij->m", scores, scores, dtype=np.float64)
    units, main = np.ones(len(priors)), squares[0] + PSEUDO_ROWS * n_classes
    whiten = np.diag([1 / prior.deviation for prior in priors])
    usual = np.array([prior.mean + prior.share_of_main * priors[0].mean for prior in priors])
    for i, prior in enumerate(priors):
        whiten[i, 0] -= prior.share_of_main / prior.deviation
        if prior.pseudo_rows is not None:
            units[i] = np.sqrt(main) / np.sqrt(squares[i] + prior.pseudo_rows * n_classes)
    precision = whiten.T @ whiten

    def evaluate(mix: np.ndarray) -> tuple[float, np.ndarray]:
        """The penalised loss and the Newton step."""
        loss, gradient, hessian = blend_loss(scores, n_classes, labels, weights, mix * units)
        pull = precision @ (mix - usual)
        curvature = hessian * np.outer(units, units) + precision
        return loss + pull @ (mix - usual) / 2, np.linalg.solve(curvature, gradient * units + pull)

    mix = usual
    loss, step = evaluate(mix)
    for _ in range(20):
        if abs(step).max() < 0.02:
            mix = mix - step
            break
        trial_loss, trial_step = evaluate(mix - step)
        if trial_loss < loss:
            mix, loss, step = mix - step, trial_loss, trial_step
        else:
            step = step / 2
    return np.maximum(mix, [prior.least for prior in priors]) * units, loss
