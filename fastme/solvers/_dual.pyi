import numpy as np

from fastme.arrays import Rows
from fastme.solvers.problem import Problem

def sweep(
    problem: Problem,
    duals: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    damping: float,
    negligible: float,
) -> tuple[float, float]: ...
def sweep_labels(
    problem: Problem, duals: np.ndarray, weights: np.ndarray, order: np.ndarray, negligible: float
) -> None: ...
def measure(
    problem: Problem, duals: np.ndarray, weights: np.ndarray, order: np.ndarray
) -> tuple[float, float]: ...
def score_rows(
    weights: np.ndarray, bias: np.ndarray, matrix: Rows, order: np.ndarray
) -> np.ndarray: ...
def average(copies: list[np.ndarray], features: slice) -> None: ...
def squared_norm(weights: np.ndarray) -> float: ...
