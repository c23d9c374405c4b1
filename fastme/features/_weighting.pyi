import numpy as np

from fastme.arrays import Rows
from fastme.features.weighting import Weighting

def weigh_rows(
    weighting: Weighting, matrix: Rows, first: int, last: int, unknown: np.ndarray
) -> None: ...
