"""Multi-label targets: a set of labels a row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from fastme.arrays import offsets_of
from fastme.data.label_cells import COLLECTIONS, flag, indicator_width, literal, parse_labels
from fastme.data.labels import class_array, encode_labels

FORMS = ("lists", "dense", "sparse")


@dataclass
class LabelSets:
    """Row rows[i] has the label classes[labels[i]]. The pairs are distinct and sorted by row."""

    classes: np.ndarray
    rows: np.ndarray  # int32
    labels: np.ndarray  # int32
    form: str  # "lists", or an indicator matrix that was "dense" or "sparse"

    def take(self, kept: np.ndarray, keep_classes: bool = False) -> "LabelSets":
        """The sets of these rising rows. Lists lose the labels that only other rows had."""
        pairs = np.isin(self.rows, kept)
        classes, labels = self.classes, self.labels[pairs]
        if self.form == "lists" and not keep_classes:
            present, labels = np.unique(labels, return_inverse=True)
            classes = classes[present]
        return distinct_sets(classes, np.searchsorted(kept, self.rows[pairs]), labels, self.form)


def as_rows(targets: Any) -> Any:
    """An iterator as a list, so that it can be looked at and then read."""
    return list(targets) if hasattr(targets, "__next__") else targets


def _parsed_column(targets: Any) -> list[list[object]] | None:
    """The labels of a frame's column that holds mappings, or spells lists as a CSV file does."""
    cells = targets.to_list() if hasattr(type(targets), "to_list") else []
    kinds = set(map(type, cells))
    if dict in kinds:
        return list(map(parse_labels, cells))
    distinct = set(cells) if str in kinds and kinds.isdisjoint(COLLECTIONS) else ()
    if all(literal(cell) is cell for cell in distinct):
        return None
    parsed = {cell: parse_labels(cell) for cell in distinct}
    return [parsed[cell] for cell in cells]


def is_multilabel(targets: Any) -> bool:
    """Whether the rows are collections of labels, or an indicator matrix."""
    if len(getattr(targets, "shape", ())) == 2:
        return targets.shape[1] > 1 or hasattr(targets, "tocsr")
    if isinstance(targets, str | bytes) or not hasattr(targets, "__iter__"):
        return False
    first: Any = next(iter(targets), None)
    first = first.as_py() if hasattr(first, "as_py") else first
    listed = isinstance(first, (*COLLECTIONS, Mapping)) or hasattr(first, "to_list")
    return listed or _parsed_column(targets) is not None


def encode_label_sets(targets: Any, n_rows: int) -> LabelSets:
    is_matrix = len(getattr(targets, "shape", ())) == 2
    given = targets.shape[0] if is_matrix else len(targets)
    if given != n_rows:
        raise ValueError(f"there are {n_rows:,} texts but {given:,} rows of labels")
    if hasattr(type(targets), "columns"):
        return _from_frame(targets)
    return _from_matrix(targets) if is_matrix else _from_lists(_parsed_column(targets) or targets)


def _from_frame(frame: Any) -> LabelSets:
    """Either a column of flags for each class, which keep their order, or columns of labels."""
    names, cells = list(getattr(frame, "column_names", frame.columns)), np.asarray(frame)
    if cells.dtype.kind not in "biuf":
        flags = np.frompyfunc(flag, 1, 1)(cells).astype(float)  # NaN for any other cell
        if np.isnan(flags).any() and all(flag(label) is None for label in parse_labels(cells)):
            return _from_lists(list(map(parse_labels, cells)))
        cells = flags
    if len(set(names)) < len(names):
        raise ValueError("two columns of the labels have the same name")
    return replace(_from_matrix(cells), classes=class_array(names))


def _from_matrix(matrix: Any) -> LabelSets:
    sparse = hasattr(matrix, "tocsr")
    matrix = matrix.tocsr() if sparse else np.asarray(matrix)
    values = matrix.data if sparse else matrix
    if values.dtype.kind not in "biuf" or not ((values == 0) | (values == 1)).all():
        raise ValueError("a matrix of labels must hold only 0 and 1; pass other labels as lists")
    rows, labels = matrix.nonzero()
    return distinct_sets(np.arange(matrix.shape[1]), rows, labels, "sparse" if sparse else "dense")


def _from_lists(targets: Any) -> LabelSets:
    for method in ("to_pylist", "to_list"):
        targets = getattr(targets, method)() if hasattr(targets, method) else targets
    if isinstance(next(iter(targets), None), Mapping):
        targets = list(map(parse_labels, targets))
    for row, labels in enumerate(targets):
        if not isinstance(labels, COLLECTIONS):
            raise TypeError(
                f"the labels of row {row} are {labels!r:.60}; "
                "multi-label data gives every row a list, which may be empty"
            )
    lengths = np.fromiter(map(len, targets), np.int64, len(targets))
    rows = np.repeat(np.arange(len(targets)), lengths)
    if not len(rows):
        return distinct_sets(np.empty(0, object), rows, rows, "lists")
    classes, codes = encode_labels(list(chain.from_iterable(targets)), len(rows), rows)
    if width := indicator_width(classes.tolist(), lengths):
        marked = np.flatnonzero(classes[codes].astype(float))
        return distinct_sets(np.arange(width), rows[marked], marked % width, "dense")
    return distinct_sets(classes, rows, codes, "lists")


def distinct_sets(
    classes: np.ndarray, rows: np.ndarray, labels: np.ndarray, form: str
) -> LabelSets:
    rows, labels = np.divmod(np.unique(rows.astype(np.int64) * len(classes) + labels), len(classes))
    return LabelSets(classes, rows.astype(np.int32), labels.astype(np.int32), form)


def decode_label_sets(sets: LabelSets, n_rows: int) -> Any:
    """The sets in the form that the training labels had."""
    shape, offsets = (n_rows, len(sets.classes)), offsets_of(np.bincount(sets.rows, None, n_rows))
    if sets.form == "dense":
        matrix = np.zeros(shape, np.int64)
        matrix[sets.rows, sets.labels] = 1
        return matrix
    if sets.form == "sparse":
        from scipy.sparse import csr_matrix

        return csr_matrix((np.ones(len(sets.rows), np.int64), sets.labels, offsets), shape)
    labels, bounds = sets.classes[sets.labels].tolist(), offsets.tolist()
    return [labels[start:end] for start, end in zip(bounds, bounds[1:], strict=False)]


def as_sets(targets: Any, n_rows: int, classes: np.ndarray | None = None) -> list[set[Any]]:
    """Targets of any form as one Python set a row.

    A matrix gives its columns' numbers. If it has one for each of `classes`, it gives those, by
    the columns' names where they are the same and otherwise in order.
    """
    sets = encode_label_sets(targets, n_rows)
    if sets.form != "lists":
        if classes is None or len(classes) != len(sets.classes):
            sets.classes = np.arange(len(sets.classes))
        elif set(sets.classes) != set(classes):
            sets.classes = classes
    return [set(labels) for labels in decode_label_sets(replace(sets, form="lists"), n_rows)]
