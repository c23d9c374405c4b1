import numpy as np

from fastme.arrays import Rows

PADDING: int

class Walker:
    def __init__(self, windows: Rows, postings: Rows, visits: np.ndarray, gamma: float) -> None: ...
    def degrees(self, first: int, last: int, out: np.ndarray) -> None: ...
    def neighbors(self, first: int, last: int, rarities: np.ndarray, out: Rows) -> None: ...
    def count_links(
        self,
        first: int,
        last: int,
        matrix: Rows,
        link_counts: np.ndarray,
        link_gaps: np.ndarray | None,
    ) -> None: ...

def rank_links(
    first: int,
    last: int,
    matrix: Rows,
    link_counts: np.ndarray,
    link_gaps: np.ndarray | None,
    rarities: np.ndarray,
    gamma: float,
    out: Rows,
) -> None: ...

class Spreader:
    def __init__(self, graph: Rows) -> None: ...
    def expand(
        self, matrix: Rows, first: int, last: int, most: int, phi: float, at: int, expanded: Rows
    ) -> None: ...
    def support(self, matrix: Rows, first: int, last: int, out: np.ndarray) -> None: ...

def first_positions(
    matrix: Rows, first: int, last: int, token_columns: np.ndarray, token_offsets: np.ndarray
) -> None: ...
