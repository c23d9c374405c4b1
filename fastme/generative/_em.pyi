from typing import Any

import numpy as np

from fastme.arrays import Rows

AHEAD: int

def gather(
    rows: Rows, members: np.ndarray, local: np.ndarray, outside: np.ndarray, out: Rows
) -> tuple[np.ndarray, np.ndarray]: ...
def start(
    documents: Any,
    first: int,
    last: int,
    n_components: int,
    seed: int,
    counts: np.ndarray,
    masses: np.ndarray,
) -> None: ...
def expect(
    documents: Any,
    first: int,
    last: int,
    log_probabilities: np.ndarray,
    log_weights: np.ndarray,
    beta: float,
    counts: np.ndarray | None,
    masses: np.ndarray | None,
) -> float: ...
def totals(counts: np.ndarray, first: int, last: int, discount: float) -> np.ndarray: ...
def maximise(
    counts: np.ndarray,
    first: int,
    last: int,
    discount: float,
    scales: np.ndarray,
    shares: np.ndarray,
    base: np.ndarray,
    log_probabilities: np.ndarray,
) -> None: ...
