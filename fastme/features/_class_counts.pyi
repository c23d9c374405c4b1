import numpy as np

from fastme.arrays import Rows
from fastme.features.class_counts import ClassCounts

def group(keys: np.ndarray, n_groups: int) -> tuple[np.ndarray, np.ndarray]: ...

class ClassCounter:
    def __init__(self, n_columns: int, parts: int) -> None: ...
    def count(
        self,
        matrix: Rows,
        members: np.ndarray,
        bounds: np.ndarray,
        first: int,
        last: int,
        weights: np.ndarray | None,
        tokens: bool,
        out: ClassCounts,
        totals: np.ndarray,
    ) -> None: ...

def term_totals(class_counts: ClassCounts, first: int, last: int, out: np.ndarray) -> None: ...
def best_chi2(
    class_counts: ClassCounts,
    first: int,
    last: int,
    term_totals: np.ndarray,
    class_totals: np.ndarray,
    total: float,
    out: np.ndarray,
) -> None: ...
def add_log_ratios(
    class_counts: ClassCounts,
    first: int,
    last: int,
    term_totals: np.ndarray,
    class_scales: np.ndarray,
    factor: float,
    weights: np.ndarray,
) -> None: ...
def add_counts(class_counts: ClassCounts, table: np.ndarray) -> None: ...
def close_up(
    table: np.ndarray, more: np.ndarray | None, offsets: np.ndarray, columns: np.ndarray
) -> None: ...
