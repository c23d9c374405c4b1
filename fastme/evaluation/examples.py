"""Texts with their true labels, in a form that can be scored in parts and quoted by row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastme.arrays import cut, offsets_of
from fastme.data.label_sets import (
    LabelSets,
    as_rows,
    decode_label_sets,
    encode_label_sets,
    is_multilabel,
)
from fastme.data.labels import encode_labels
from fastme.data.relatives import Relatives, Signatures
from fastme.execution.threads import Workers
from fastme.feed import BATCH_BYTES, Targets
from fastme.models.base import TextModel
from fastme.text.corpus import scan
from fastme.text.inputs import Fields, column_names, read_fields, split_columns
from fastme.text.tokenizer import Tokenizer, is_missing

EXAMPLE_BYTES = 200  # that cross-validation holds for each row, beside its text


def position(row: int) -> dict[str, Any]:
    return {"row": row}


@dataclass(eq=False)
class Examples:
    """With one label a row, `truth` has one pair a row. Out-of-scope texts have no pairs."""

    fields: Fields
    columns: list[Any]  # the texts as they were given, one column a field
    truth: LabelSets
    multilabel: bool
    locate: Callable[[int], dict[str, Any]] = position  # a row's number, perhaps file and `kept`
    groups: np.ndarray | None = None  # the user's, as codes
    _relatives: tuple[Tokenizer, Relatives] | None = None

    def __len__(self) -> int:
        return len(self.fields[0])

    @classmethod
    def of(
        cls, texts: Any, truth: LabelSets | None, multilabel: bool, reader: TextModel | Tokenizer
    ) -> "Examples":
        """The texts are read as `reader` would. Without `truth`, no label is right for them."""
        texts, names = as_rows(texts), None
        if isinstance(reader, TextModel):
            tokenizer, names = reader.tokenizer, reader.field_names
            fields = read_fields(texts, tokenizer, reader.n_fields, names)
        else:
            tokenizer, fields = reader, read_fields(texts, reader)
        if not len(fields[0]):
            raise ValueError(f"there are no {'rows' if truth else 'out-of-scope rows'} to measure")
        columns, found = split_columns(texts, tokenizer), column_names(texts)
        if names and found and found != names:
            columns = [columns[found.index(name)] for name in names]
        none = np.empty(0, np.int32)
        return cls(fields, columns, truth or LabelSets(none, none, none, "lists"), multilabel)

    @classmethod
    def read(cls, texts: Any, labels: Any, reader: TextModel | Tokenizer) -> "Examples":
        """From what `fit` takes. A model's classes come first, and then any that it lacks."""
        labels, none = as_rows(labels), np.empty(0, np.int32)
        self = cls.of(texts, LabelSets(none, none, none, "lists"), is_multilabel(labels), reader)
        if self.multilabel:
            self.truth = encode_label_sets(labels, len(self))
        else:
            classes, codes = encode_labels(labels, len(self))
            self.truth = LabelSets(classes, np.arange(len(self), dtype=np.int32), codes, "lists")
        if isinstance(reader, TextModel):
            self._adopt_classes(reader)
        return self

    def _adopt_classes(self, model: TextModel) -> None:
        if self.multilabel != model.multilabel:
            wanted = "a list of labels" if model.multilabel else "one label"
            raise ValueError(f"the model gives {wanted} a row, so the true labels must do the same")
        known, found = model.classes.tolist(), self.truth.classes.tolist()
        if self.truth.form != "lists" and found == list(range(len(known))):
            found = known  # columns with no names are the model's classes, in order
        if self.truth.form != "lists" and set(known) != set(found):
            raise ValueError(
                f"the {len(found):,} columns of the label matrix are not the model's "
                f"{len(known):,} classes; list each row's labels by name"
            )
        if set(known).isdisjoint(found):
            raise ValueError(f"the model knows none of the labels {found[:5]}; it has {known[:5]}")
        index = {label: i for i, label in enumerate(dict.fromkeys(known + found))}
        codes = np.array([index[label] for label in found], np.int32)[self.truth.labels]
        self.truth = replace(self.truth, classes=np.array(list(index), object), labels=codes)

    @property
    def from_files(self) -> bool:
        return self.locate is not position

    @property
    def counting(self) -> str:
        """What the row numbers mean, for people to read."""
        if not self.from_files:
            return "Data rows count from 0."
        return "Data rows count from 1, below any header: in a plain spreadsheet, add 1."

    @cached_property
    def classes(self) -> list[Any]:
        return self.truth.classes.tolist()

    @cached_property
    def offsets(self) -> np.ndarray:
        """Row i has the pairs from offsets[i] up to offsets[i + 1]."""
        return offsets_of(np.bincount(self.truth.rows, minlength=len(self)))

    def codes(self, row: int) -> list[int]:
        return sorted(self.truth.labels[self.offsets[row] : self.offsets[row + 1]].tolist())

    def label(self, row: int) -> Any:
        """A row's label, or its list of labels."""
        labels = [self.classes[code] for code in self.codes(row)]
        return labels if self.multilabel else labels[0]

    def targets(self, rows: np.ndarray, weights: np.ndarray | None = None) -> Targets:
        """Of these rising rows, for a trainer. `weights` are those of all rows."""
        if self.multilabel:
            named = self.classes != list(range(len(self.classes)))  # a matrix would lose the names
            truth = replace(self.truth, form="lists") if named else self.truth
            labels = decode_label_sets(truth.take(rows), len(rows))
        else:
            labels = self.truth.classes[self.truth.labels[rows]]
        weights, groups = (None if own is None else own[rows] for own in (weights, self.groups))
        return Targets(labels, weights, None, groups)

    def row(self, row: int) -> Any:
        """A row as a model takes it: a text, or a tuple of fields."""
        cells = (column[row] for column in self.columns)
        values = tuple(cell.as_py() if hasattr(cell, "as_py") else cell for cell in cells)
        return values if len(values) > 1 else values[0]

    def texts(self, row: int) -> list[str]:
        """A row's fields, for people to read."""
        value = self.row(row)
        return list(map(_readable, value if len(self.columns) > 1 else [value]))

    def characters(self, row: int, field: int, start: int, end: int) -> tuple[int, int]:
        """A span of an explanation, as a span of `texts`. Those of a token list count tokens."""
        value = self.row(row)[field] if len(self.columns) > 1 else self.row(row)
        if isinstance(value, str | bytes):
            return start, end
        return sum(map(len, value[:start])) + start, sum(map(len, value[:end])) + end - 1

    def signatures(self, tokenizer: Tokenizer, threads: int | None, sketched: bool) -> Signatures:
        found = Signatures.blank(len(self), sketched)

        def sign(rows: slice) -> None:
            alone, fields = workers.fewer(1), self.fields.take(np.r_[rows])
            corpora = [scan(texts, tokenizer, alone, sort=False) for texts in fields]
            found.place(rows, Signatures.of(corpora, alone, sketched))

        with Workers(threads) as workers:
            workers.map(sign, cut(self.fields.offsets, BATCH_BYTES // 4))
        return found

    def relatives(self, tokenizer: Tokenizer, threads: int | None) -> Relatives:
        if self._relatives is None or self._relatives[0] != tokenizer:
            found = Relatives.of(self.signatures(tokenizer, threads, True), self.groups)
            self._relatives = tokenizer, found
        return self._relatives[1]

    @cached_property
    def strata(self) -> np.ndarray:
        """int32: each row's class; of several labels, the rarest."""
        truth, n_classes = self.truth, len(self.classes)
        rarity = np.argsort(
            np.argsort(np.bincount(truth.labels, minlength=n_classes), kind="stable")
        )
        strata = np.full(len(self), n_classes, np.int32)
        np.minimum.at(strata, truth.rows, rarity[truth.labels].astype(np.int32))
        return strata


def _readable(value: Any) -> str:
    if is_missing(value):
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    text = value if isinstance(value, str) else " ".join(value)
    return text.encode(errors="replace").decode()  # no file can hold a lone surrogate
