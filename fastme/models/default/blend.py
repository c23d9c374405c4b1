"""Weighs the MaxEnt scores, the multinomial scores and the class priors on held-out rows.

The blend that minimises held-out log loss is both more accurate than its parts and calibrated.
A Gaussian prior holds the weights near values that suit most corpora until the rows say otherwise.
"""

import numpy as np

from fastme.models.default._blend import blend_loss
from fastme.solvers.problem import VECTOR

SHARE = 0.5  # the multinomials' usual weight, for each unit of MaxEnt's, at equal spread
USUAL = np.array([0.8, 0.8 * SHARE, 0.0])
# Rows: MaxEnt's weight, the departure from SHARE, the priors' weight; each over its deviation.
WHITEN = np.array([[1 / 0.5, 0, 0], [-SHARE / 0.2, 1 / 0.2, 0], [0, 0, 1 / 0.2]])
LEAST_WEIGHT = 0.05
USUAL_SPREADS = np.array([1.0, 1.0])
PRIOR_ROWS = 5
CONTEXT_USUAL, CONTEXT_DEVIATION = 1.0, 0.4  # the context model's weight, at equal spread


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
    maxent: np.ndarray,
    multinomial: np.ndarray,
    log_priors: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    context: np.ndarray | None = None,
) -> np.ndarray:
    """The three weights, from the two models' `class_scores` on rows that neither has seen.

    With the scores of a `context` model, a fourth weight follows if that model is of any use.
    """
    n_classes = len(log_priors)
    priors = np.broadcast_to(class_scores(log_priors[None], n_classes), maxent.shape)
    scores = np.stack([maxent, multinomial, priors])
    squares = np.einsum("mij,mij->m", scores[:2], scores[:2], dtype=np.float64)
    spreads = np.sqrt(squares + PRIOR_ROWS * n_classes * USUAL_SPREADS**2)
    units = np.array([1, spreads[0] / spreads[1], 1])
    precision, usual = WHITEN.T @ WHITEN, USUAL
    if context is not None and context.any():
        scores = np.concatenate([scores, context[None]])
        units = np.append(units, spreads[0] / np.sqrt(np.square(context, dtype=np.float64).sum()))
        precision, usual = np.pad(precision, (0, 1)), np.append(usual, CONTEXT_USUAL)
        precision[3, 3] = CONTEXT_DEVIATION**-2
    mix, _ = best_mix(scores, n_classes, labels, weights, units, usual, precision)
    if (mix[3:] <= 0).any():
        return fit_blend(maxent, multinomial, log_priors, labels, weights)
    return np.maximum(mix, [LEAST_WEIGHT, 0, -np.inf, 0][: len(mix)]) * units


def best_mix(
    scores: np.ndarray,
    n_classes: int,
    labels: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray,
    usual: np.ndarray,
    precision: np.ndarray,
) -> tuple[np.ndarray, float]:
    """The weights of `scores` (n_models, n_rows, stride), in `units`, under a Gaussian prior, and
    how much they lower the loss of the `usual` ones."""

    def evaluate(mix: np.ndarray) -> tuple[float, np.ndarray]:
        """The penalised loss and the Newton step."""
        loss, gradient, hessian = blend_loss(scores, n_classes, labels, weights, mix * units)
        pull = precision @ (mix - usual)
        curvature = hessian * np.outer(units, units) + precision
        return loss + pull @ (mix - usual) / 2, np.linalg.solve(curvature, gradient * units + pull)

    mix = usual
    loss, step = evaluate(mix)
    first_loss = loss
    for _ in range(20):
        if abs(step).max() < 0.02:
            mix = mix - step
            break
        trial_loss, trial_step = evaluate(mix - step)
        if trial_loss < loss:
            mix, loss, step = mix - step, trial_loss, trial_step
        else:
            step = step / 2
    return mix, first_loss - loss
