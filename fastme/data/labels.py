"""Labels and weights as users give them, checked and numbered."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from fastme.text.tokenizer import is_missing

MOST_CLASSES = 100_000


def encode_labels(
    labels: Any, n_rows: int, row_of: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's index among them (int32).

    Where the labels are not one a row, `row_of` gives the row to name in an error.
    """
    if isinstance(labels, str | bytes | Mapping | Set) or not isinstance(labels, Iterable):
        raise TypeError(f"expected one label a row, not a {type(labels).__name__}")
    if hasattr(labels, "to_pylist"):
        values, codes = _arrow_codes(labels)
    else:
        values, codes = _codes(labels)
    if len(codes) != n_rows:
        raise ValueError(f"there are {n_rows:,} texts but {len(codes):,} labels")
    if not n_rows:
        raise ValueError("there are no rows to train on")
    for code, value in enumerate(values):
        fault = _fault(value)
        if fault:
            at = np.argmax(codes == code)
            raise type(fault)(f"the label of row {at if row_of is None else row_of[at]} is {fault}")
    classes = class_array(values)
    order = np.argsort(classes, kind="stable")
    return classes[order], np.argsort(order).astype(np.int32)[codes]


def class_array(values: list[Any]) -> np.ndarray:
    """Strings stay Python strings; numbers and booleans get their NumPy type."""
    if len(values) > MOST_CLASSES:
        raise ValueError(
            f"there are {len(values):,} classes, past the limit of {MOST_CLASSES:,}; "
            "check that the labels are not ids or free text"
        )
    strings = [isinstance(value, str) for value in values]
    if any(strings) and not all(strings):
        text, other = values[strings.index(True)], values[strings.index(False)]
        raise TypeError(f"the labels mix strings and numbers ({text!r}, {other!r}); use one type")
    if all(strings):
        return np.array([str.__str__(value) for value in values], object)
    classes = np.array(values)
    return classes if classes.tolist() == values else np.array(values, object)


def _codes(labels: Any) -> tuple[list[Any], np.ndarray]:
    if len(getattr(labels, "shape", ())) == 2 and labels.shape[1] == 1:
        labels = np.asarray(labels)[:, 0]
    if isinstance(labels, np.ndarray) and labels.ndim == 1 and labels.dtype.kind in "biu":
        distinct, codes = np.unique(labels, return_inverse=True)
        return distinct.tolist(), codes
    rows = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    try:
        code_of = {value: code for code, value in enumerate(dict.fromkeys(rows))}
    except TypeError:
        row = next(i for i, value in enumerate(rows) if value.__hash__ is None)
        raise TypeError(f"the label of row {row} is {rows[row]!r:.60}, not one value") from None
    codes = np.fromiter(map(code_of.__getitem__, rows), np.int32, len(rows))
    return [v.item() if isinstance(v, np.generic) else v for v in code_of], codes


def _arrow_codes(labels: Any) -> tuple[list[Any], np.ndarray]:
    import pyarrow as pa

    if labels.null_count or not len(labels) or pa.types.is_nested(labels.type):
        return _codes(labels.to_pylist())
    if pa.types.is_dictionary(labels.type):
        labels = labels.cast(labels.type.value_type)
    encoded = labels.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices)


def _fault(value: Any) -> Exception | None:
    if is_missing(value) or (isinstance(value, str) and not value.strip()):
        return ValueError(f"blank ({value!r}); drop the row, or pass its text as unlabeled=")
    if isinstance(value, float) and not value.is_integer():
        return ValueError(f"{value!r}; labels are classes, not continuous amounts")
    if not isinstance(value, str | int | float):
        return TypeError(f"{value!r:.60}; use strings or integers")
    return None


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """float64 (n_rows,), finite and not negative."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows:,} rows")
    bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if len(bad):
        raise ValueError(
            f"sample_weight of row {bad[0]} is {weights[bad[0]]}; it must be finite and at least 0"
        )
    if not weights.any():
        raise ValueError("every sample_weight is zero; some row must have a positive weight")
    return weights


def class_factors(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The weight of each class, given the summed sample weight of each."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals[totals > 0].sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}")
    names = classes.tolist()
    strays = set(class_weight) - set(names)
    if strays and not set(names) <= set(class_weight):
        raise ValueError(f"class_weight names {strays.pop()!r}, which is not among the labels")
    factors = np.array([class_weight.get(name, 1) for name in names], np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError("every class_weight must be finite and at least 0")
    return factors


def require_two_classes(classes: np.ndarray) -> None:
    if len(classes) < 2:
        raise ValueError(
            f"the rows hold only one class, {classes.tolist()[0]!r}; a classifier needs two"
        )
