"""Labels, soft labels and weights, checked against each other."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fastme.data.label_sets import LabelSets, as_rows, encode_label_sets, is_multilabel
from fastme.data.labels import check_weights, class_factors, encode_labels, require_two_classes
from fastme.features.class_counts import Members

MOST_SOFT_CLASSES = 64


@dataclass(kw_only=True)
class Labelling:
    classes: np.ndarray
    labels: np.ndarray  # int32 (n_rows,), indices of `classes`
    weights: np.ndarray  # float64 (n_rows,): sample weight times class weight, all positive
    sets: LabelSets | None = None  # multi-label targets, in which case `labels` is all zero
    soft: np.ndarray | None = None  # float32 (n_rows, n_classes); `labels` has each row's largest
    groups: np.ndarray | None = None  # int64 (n_rows,): the user's, as codes

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def members(self) -> Members:
        if self.sets:
            return Members(self.sets.labels, self.sets.rows)
        if self.soft is None:
            return Members(self.labels)
        rows, labels = (ids.astype(np.int32) for ids in np.nonzero(self.soft))
        return Members(labels, rows, self.soft[rows, labels])

    def class_totals(self, weights: np.ndarray) -> np.ndarray:
        """Each class's share of these weights, which are one a row."""
        members = self.members
        return np.bincount(members.labels, members.weights(weights), len(self.classes))

    def take(self, rows: np.ndarray) -> Self:
        """These rows, which for label sets must rise, with the same classes."""
        return replace(
            self,
            labels=self.labels[rows],
            weights=self.weights[rows],
            sets=self.sets and self.sets.take(rows, keep_classes=True),
            soft=None if self.soft is None else self.soft[rows],
            groups=None if self.groups is None else self.groups[rows],
        )


def read_labelling(
    n_rows: int,
    labels: Any,
    soft_labels: Any,
    sample_weight: Any,
    class_weight: Any,
    multilabel: bool,
    one_class: bool = False,
) -> tuple[Labelling, np.ndarray | None]:
    """Rows of weight zero are left out, as if they had not been given; then the rows kept follow.

    `multilabel` says whether the model takes sets of labels, and `one_class` whether one will do.
    """
    labels, sets, soft = as_rows(labels), None, None
    if soft_labels is not None:
        if labels is not None:
            raise ValueError("pass labels or soft_labels, not both")
        classes, soft = _soft(soft_labels, n_rows)
        codes = soft.argmax(axis=1).astype(np.int32)
    elif not is_multilabel(labels):
        classes, codes = encode_labels(labels, n_rows)
    elif multilabel:
        if class_weight is not None:
            raise ValueError("class_weight needs one label a row; label sets get cut-offs instead")
        sets = encode_label_sets(labels, n_rows)
        classes, codes = sets.classes, np.zeros(n_rows, np.int32)
    else:
        raise ValueError(
            "this model takes one label a row, not a list or an indicator matrix; "
            "TextClassifier (--model maxent) is multi-label"
        )
    weights, kept = check_weights(sample_weight, len(codes)), None
    if one_class and isinstance(class_weight, Mapping):  # it may name classes of other batches
        class_weight = {name: class_weight.get(name, 1) for name in classes.tolist()}
    if class_weight is not None and soft is not None:
        factors = class_factors(class_weight, classes, np.einsum("d,dc->c", weights, soft))
        if not factors.all():
            raise ValueError("with soft labels, every class_weight must be positive")
    elif class_weight is not None:
        weights *= class_factors(class_weight, classes, np.bincount(codes, weights))[codes]
    if not weights.all():
        kept = np.flatnonzero(weights)
        if not len(kept):
            raise ValueError("class_weight leaves every row with a weight of zero")
        codes, weights, sets = codes[kept], weights[kept], sets and sets.take(kept)
        if soft is None:
            present = np.bincount(codes, minlength=len(classes)) > 0
            classes, codes = classes[present], (np.cumsum(present, dtype=np.int32) - 1)[codes]
        else:
            soft = soft[kept]
    if soft is not None and not (one_class or soft.any(axis=0).all()):
        raise ValueError(
            f"the class {classes[soft.any(axis=0).argmin()]!r} has no share of any row"
        )
    if sets is None:
        if not one_class:
            require_two_classes(classes)
    elif len(sets.rows) or one_class:
        classes = sets.classes
    else:
        raise ValueError("no row has a label")
    return Labelling(classes=classes, labels=codes, weights=weights, sets=sets, soft=soft), kept


def _soft(given: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes and their shares, from a dict or frame of columns, a matrix whose columns
    are the classes 0, 1 and so on, or the shares of class 1 against class 0."""
    if hasattr(type(given), "columns"):
        given = {name: given[name] for name in getattr(given, "column_names", given.columns)}
    try:
        if isinstance(given, Mapping):
            names, shares = list(given), np.array([np.asarray(c, "f4") for c in given.values()]).T
        else:
            shares = np.asarray(as_rows(given), np.float32)
            shares = np.stack([1 - shares, shares], axis=1) if shares.ndim == 1 else shares
            names = list(range(shares.shape[1]))
    except (TypeError, ValueError, IndexError):
        raise TypeError("soft_labels must be columns of numbers, all of one length") from None
    if shares.shape != (n_rows, len(names)) or not n_rows:
        raise ValueError(f"there are {n_rows:,} texts but {len(shares):,} rows of soft_labels")
    if len(names) > MOST_SOFT_CLASSES:
        raise ValueError(
            f"soft_labels has {len(names):,} classes; the limit is {MOST_SOFT_CLASSES}"
        )
    good = ((shares >= 0) & (shares <= 1)).all(axis=1) & (abs(shares.sum(axis=1) - 1) < 0.02)
    if not good.all():
        row = int(good.argmin())
        raise ValueError(
            f"the soft labels of row {row} are {shares[row].round(4).tolist()}; "
            "they must be from 0 to 1 and sum to 1"
        )
    classes, codes = encode_labels(names, len(names))
    shares = np.ascontiguousarray(shares[:, np.argsort(codes)])
    return classes, shares / shares.sum(axis=1, keepdims=True)
