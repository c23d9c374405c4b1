from typing import Any

import numpy as np

from fastme.arrays import Rows

def pack(matrix: Rows, bits: int, out: np.ndarray) -> bool: ...
def unpack(packed: Any, wanted: np.ndarray | None, matrix: Rows, first: int, at: int) -> int: ...
