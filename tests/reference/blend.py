"""Twin of csrc/blend.c."""

import numpy as np
from scipy.special import log_softmax


def blend_loss(scores, labels, weights, mix):
    """The loss, gradient and Hessian. `scores` has the shape (models, rows, classes)."""
    loss, gradient, hessian = 0, np.zeros(len(mix)), np.zeros((len(mix), len(mix)))
    for row, label, weight in zip(scores.swapaxes(0, 1), labels, weights, strict=True):
        log_p = log_softmax(mix @ row)
        centred = row - (row @ np.exp(log_p))[:, None]
        loss -= weight * log_p[label]
        gradient -= weight * centred[:, label]
        hessian += weight * (centred * np.exp(log_p)) @ centred.T
    return loss, gradient, hessian
