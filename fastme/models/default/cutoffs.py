"""Calibrates independent labels and chooses their cut-offs, from held-out scores.

Most labels have too few held-out rows to decide anything alone. So all share one calibration,
and labels of like frequency share a cut-off.
"""

import numpy as np

BIN = 0.125
CENTRES = np.arange(-16, 16, BIN) + BIN / 2
GROUP_EDGES = [8, 32, 128, 512]  # rows that have the label
SOFTNESS = 0.4  # of the cut, in units of score: F1 is then smooth, and its peak steady
BORROWED_POSITIVES = 10  # each group also sees this much of all labels' scores
FEWEST_POSITIVES = 5
USUAL_CUT = -0.5
CAUTION = 1.0  # the pull towards USUAL_CUT: with few positives, F1 favours accepting all
CUTS = CENTRES[(CENTRES > -4) & (CENTRES < 1)]


def logistic(scores: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(scores / 2)


def calibrate(
    scores: np.ndarray, truth: np.ndarray, weights: np.ndarray, label_rows: np.ndarray
) -> tuple[float, float, np.ndarray, float]:
    """The slope and shift of p = logistic(slope · score + shift), each label's least p, and the
    summed log loss.

    `scores` and `truth` (bool) are (n_rows, n_labels); `label_rows` counts each label's rows.
    """
    groups = np.searchsorted(GROUP_EDGES, label_rows, "right").astype(np.int32)
    cells = ((scores - CENTRES[0]) / BIN + 0.5).clip(0, len(CENTRES) - 1).astype(np.int32)
    cells += (2 * groups + truth) * len(CENTRES)
    shape = len(GROUP_EDGES) + 1, 2, len(CENTRES)
    counts = np.bincount(cells.ravel(), np.repeat(weights, len(groups)), np.prod(shape))
    counts = counts.reshape(shape)  # [group][no, yes][bin]
    pooled = counts.sum(axis=0)
    slope, shift = _platt(*pooled)

    cuts = np.full(len(counts), USUAL_CUT)
    if pooled[1].sum() >= FEWEST_POSITIVES:
        counts = counts + pooled * BORROWED_POSITIVES / pooled[1].sum()
        chosen = np.einsum("gyb,cb->gyc", counts, logistic((CENTRES - CUTS[:, None]) / SOFTNESS))
        f1 = 2 * chosen[:, 1] / (chosen.sum(axis=1) + counts[:, 1].sum(axis=1)[:, None])
        f1 -= CAUTION * (CUTS - USUAL_CUT) ** 2 / pooled[1].sum()
        cuts = CUTS[f1.argmax(axis=1)]
    loss = (pooled * np.logaddexp(0, np.outer([1, -1], slope * CENTRES + shift))).sum()
    return slope, shift, logistic(slope * cuts + shift)[groups], float(loss)


def _platt(no: np.ndarray, yes: np.ndarray) -> tuple[float, float]:
    """Logistic regression on the bins by damped Newton steps, with a prior of no change."""
    inputs, usual, precision = np.stack([CENTRES, np.ones_like(CENTRES)]), np.array([1.0, 0]), 4.0
    point = usual
    for _ in range(50):
        shares = logistic(point @ inputs)
        gradient = inputs @ ((no + yes) * shares - yes) + precision * (point - usual)
        hessian = inputs * ((no + yes) * shares * (1 - shares)) @ inputs.T + precision * np.eye(2)
        step = np.linalg.solve(hessian, gradient)
        point = point - step / max(1, 4 * abs(step).max())
        if abs(step).max() < 1e-3:
            break
    return max(float(point[0]), 0.05), float(point[1])
