"""Limited-memory BFGS (Liu and Nocedal 1989) with a backtracking line search.

The first guess at the inverse Hessian is diagonal and follows each column's curvature, so badly
scaled columns cost few extra iterations. The objective is convex, so any step can be remembered.
"""

import math
from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from fastme.solvers.primal.objective import Objective

LEAST_MEMORY, MOST_MEMORY, MEMORY_DOUBLES = 8, 40, 1 << 18  # small problems keep more steps
DIAGONAL_SHARE = 0.01  # the whole diagonal would undo the prior's even curvature on sparse data
REFRESH_EVERY = 10  # iterations
SUFFICIENT = 1e-4  # the share of the predicted decrease that a step must reach (Armijo)
RESOLUTION = 4e-16  # a smaller relative decrease of the objective is lost in rounding

Step = tuple[np.ndarray, np.ndarray, float]  # the changes in weights and gradient; their product


def iterate(
    objective: Objective, state: dict[str, Any] | None = None
) -> Iterator[tuple[float, np.ndarray]]:
    """Yields the objective and its gradient after each step. Ends where float64 sees no descent."""
    memory = min(max(MEMORY_DOUBLES // max(1, objective.weights.size), LEAST_MEMORY), MOST_MEMORY)
    state = {} if state is None else state
    steps: deque[Step] = state.setdefault("steps", deque(maxlen=memory))
    value, gradient = objective.evaluate(), objective.gradient()
    for turn in count(state.get("turn", 0)):
        if turn % REFRESH_EVERY == 0:
            diagonal = objective.precision + DIAGONAL_SHARE * objective.curvatures()
            state["inverse"] = 1 / np.where(diagonal > 0, diagonal, 1)
        move = _direction(objective, gradient, steps, state["inverse"])
        found = _search(objective, value, objective.dot(move, gradient), move)
        if found is None:
            if not steps:
                return
            steps.clear()
            objective.evaluate()  # the search has left the shares of a rejected step
            continue
        value, before, gradient = found, gradient, objective.gradient()
        change = gradient - before
        curvature = objective.dot(move, change)
        if curvature > 0:
            steps.append((move, change, curvature))
        state["turn"] = turn + 1
        yield value, gradient


def _direction(
    objective: Objective, gradient: np.ndarray, steps: deque[Step], inverse: np.ndarray
) -> np.ndarray:
    """The two-loop recursion. Each addition waits to share a pass with the next dot product."""
    direction = -gradient
    if not steps:
        return direction * (DIAGONAL_SHARE * inverse)
    alphas, pending = [], (0.0, direction)
    for move, change, curvature in reversed(steps):
        alphas.append(objective.dot(direction, move, pending) / curvature)
        pending = -alphas[-1], change
    objective.dot(direction, direction, pending)
    _, change, curvature = steps[-1]
    direction *= inverse * (curvature / (objective.dot(change * inverse, change) or math.inf))
    pending = 0.0, direction
    for (move, change, curvature), alpha in zip(steps, reversed(alphas), strict=True):
        pending = alpha - objective.dot(direction, change, pending) / curvature, move
    objective.dot(direction, direction, pending)
    return direction


def _search(objective: Objective, value: float, slope: float, move: np.ndarray) -> float | None:
    """Shortens `move` until it descends enough, and takes it. None leaves the weights as found."""
    start = objective.weights.copy()
    while RESOLUTION * value < -slope < math.inf:
        np.add(start, move, out=objective.weights)
        trial = objective.evaluate()
        if trial < value and trial <= value + SUFFICIENT * slope:
            return trial
        shrink = -slope / (2 * (trial - value - slope))  # to the low point of a parabola
        shrink = min(shrink, 0.5) if shrink > 0.1 else 0.1
        move *= shrink
        slope *= shrink
    objective.weights[:] = start
    return None
