"""Term selection and context expansion on a user's matrix."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fastme import checks
from fastme.arrays import Rows
from fastme.data.labels import encode_labels, require_two_classes
from fastme.execution.threads import Workers
from fastme.features.counts import to_csr
from fastme.models.matrix.rows import checked_rows
from fastme.selection.graph import WINDOW, Graph, strongest_first
from fastme.selection.mmr import Picks, select_terms
from fastme.selection.phi import bounded, estimate_phi
from fastme.selection.postings import entries
from fastme.selection.scores import CRITERIA, score_terms

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


def count_rows(matrix: "csr_matrix", workers: Workers) -> Rows:
    """A matrix as checked rows of positive values."""
    rows = checked_rows(matrix, workers)
    least = rows.values[: rows.ends[-1] if len(rows) else 0].min(initial=1)
    if least < 0:
        row = np.searchsorted(rows.ends, np.argmax(rows.values < 0), "right")
        raise ValueError(f"Negative values in data: row {row} has one, and these must be counts")
    if least == 0:
        matrix = to_csr(rows, workers)
        matrix.eliminate_zeros()
        return Rows.from_csr(matrix)
    return rows


def _tokens(criterion: str, counts: str) -> bool:
    checks.choice("criterion", criterion, CRITERIA)
    return checks.choice("counts", counts, ("documents", "tokens")) == "tokens"


def _codes(labels: Any, n_rows: int) -> np.ndarray:
    classes, codes = encode_labels(labels, n_rows)
    require_two_classes(classes)
    return codes


def scores(
    matrix: "csr_matrix", labels: Any, criterion: str, counts: str, n_jobs: int | None
) -> np.ndarray:
    tokens = _tokens(criterion, counts)
    with Workers(n_jobs) as workers:
        rows = count_rows(matrix, workers)
        return score_terms(rows, _codes(labels, len(rows)), criterion, workers, tokens=tokens)[0]


def select(
    matrix: "csr_matrix",
    labels: Any,
    *,
    criterion: str,
    k: int | str,
    mmr_lambda: float | None,
    counts: str,
    n_jobs: int | None,
) -> Picks:
    """The settings are `fastme.TermSelector`'s."""
    tokens = _tokens(criterion, counts)
    k = matrix.shape[1] if isinstance(k, str) and k == "all" else checks.whole("k", k)
    if mmr_lambda is not None:
        mmr_lambda = checks.fraction("mmr_lambda", mmr_lambda)
        if criterion != "ece" or tokens:
            raise ValueError("mmr_lambda needs criterion='ece' and counts='documents'")
    with Workers(n_jobs) as workers:
        rows = count_rows(matrix, workers)
        codes = _codes(labels, len(rows))
        return select_terms(rows, codes, k, criterion, mmr_lambda, workers, tokens=tokens)


def fit_graph(
    matrix: "csr_matrix", *, n_neighbors: int, n_terms: int, phi: float | str, n_jobs: int | None
) -> tuple[Graph, float]:
    """The graph and φ. The settings are `fastme.ContextExpander`'s."""
    n_neighbors, phi = checks.whole("n_neighbors", n_neighbors), checks.phi("phi", phi)
    checks.whole("n_terms", n_terms)
    with Workers(n_jobs) as workers:
        rows = _largest_first(count_rows(matrix, workers))
        if isinstance(phi, str):
            phi = bounded(estimate_phi(rows, rows, n_neighbors, 0, workers), phi)
        return Graph.build(rows, n_neighbors, workers), phi


def _largest_first(rows: Rows) -> Rows:
    """Sorts the rows that will be cut into windows, so that their main terms share one."""
    long = np.flatnonzero(rows.sizes > WINDOW)
    if len(long):
        rows = replace(rows, columns=rows.columns.copy(), values=rows.values.copy())
    for start, end in zip(rows.starts[long], rows.ends[long], strict=True):
        order = start + np.lexsort((rows.columns[start:end], -rows.values[start:end]))
        rows.columns[start:end], rows.values[start:end] = rows.columns[order], rows.values[order]
    return rows


def expand(
    graph: Graph, matrix: "csr_matrix", n_terms: int, phi: float, n_jobs: int | None
) -> "csr_matrix":
    n_terms = checks.whole("n_terms", n_terms)
    with Workers(n_jobs) as workers:
        return to_csr(graph.expand(count_rows(matrix, workers), n_terms, phi, workers), workers)


def added_terms(graph: Graph, row: Rows, n_terms: int, phi: float) -> list[tuple[int, float]]:
    """What expansion adds to one row: (term, amount), largest first."""
    with Workers(1) as workers:
        if phi == 1 or not graph.rows.sizes[row.columns[entries(row)]].any():
            return []
        context = graph.expand(row, n_terms, 0, workers)
    own = entries(context)
    return strongest_first(context.columns[own], (1 - phi) * context.values[own])


def expansion(
    graph: Graph, matrix: "csr_matrix", n_terms: int, phi: float
) -> list[tuple[int, float]]:
    if matrix.shape[0] != 1:
        raise ValueError(f"expected one row, not {matrix.shape[0]:,}")
    with Workers(1) as workers:
        return added_terms(
            graph, count_rows(matrix, workers), checks.whole("n_terms", n_terms), phi
        )
