import numpy as np

from fastme.arrays import Rows

def score_rows(
    counts: Rows,
    features: Rows,
    fallback: np.ndarray,
    use_counts: bool,
    scores: np.ndarray,
    known: np.ndarray,
    part: slice,
) -> None: ...
