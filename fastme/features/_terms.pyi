import numpy as np

from fastme.arrays import Rows
from fastme.features.counts import Field
from fastme.text.corpus import Corpus

class NgramTable:
    def __init__(self, pairs: np.ndarray, first_id: int) -> None: ...
    def find(self, prefixes: np.ndarray, words: np.ndarray) -> np.ndarray: ...

def histogram(ids: np.ndarray, size: int, step: int = 1) -> np.ndarray: ...
def scatter(
    lower: NgramTable,
    corpus: Corpus,
    first: int,
    last: int,
    order: int,
    edges: bool,
    allowed: np.ndarray | None,
    cursors: np.ndarray,
    entries: np.ndarray,
) -> None: ...
def collect(
    entries: np.ndarray, bounds: np.ndarray, first: int, last: int, n_prefixes: int, min_rows: int
) -> np.ndarray: ...
def place(pairs: np.ndarray, positions: np.ndarray, out: np.ndarray) -> None: ...

class Bag:
    def count_rows(
        self, fields: list[Field], first: int, last: int, at: int, rows: Rows, unknown: np.ndarray
    ) -> None: ...
