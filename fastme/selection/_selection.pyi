import numpy as np

from fastme.arrays import Rows
from fastme.features.class_counts import ClassCounts

def score_terms(
    by_class: ClassCounts,
    criterion: str,
    first: int,
    last: int,
    term_totals: np.ndarray,
    class_totals: np.ndarray,
    by_size: np.ndarray,
    out: np.ndarray,
) -> None: ...
def scatter(
    matrix: Rows,
    first: int,
    last: int,
    places: np.ndarray,
    row_ids: np.ndarray,
    values: np.ndarray | None,
) -> None: ...
def tally(matrix: Rows, first: int, last: int, by_size: bool) -> np.ndarray: ...
def marginal_relevance(
    postings: Rows,
    labels: np.ndarray,
    log_priors: np.ndarray,
    row_room: np.ndarray,
    terms: np.ndarray,
    relevance: np.ndarray,
    weight: float,
    wanted: int,
    step: int,
) -> tuple[np.ndarray, np.ndarray]: ...
