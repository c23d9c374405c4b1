import numpy as np
from numpy.typing import ArrayLike

from fastme.arrays import Rows

def chi_square(
    inside: ArrayLike, totals: ArrayLike, class_total: float, total: float
) -> np.ndarray: ...
def score_rows(
    counts: Rows,
    features: Rows,
    fallback: np.ndarray,
    use_counts: bool,
    scores: np.ndarray,
    known: np.ndarray,
    part: slice,
) -> None: ...
