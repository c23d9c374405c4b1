"""A fitted model that training goes on from: its terms and classes, matched by name."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from fastme.data.labels import encode_labels
from fastme.data.token_batches import checksum
from fastme.data.training_set import TrainingSet
from fastme.features.counts import first_columns
from fastme.features.term_sets import all_words, columns_in, widened
from fastme.features.terms import Terms
from fastme.models.base import TextModel

M = TypeVar("M", bound=TextModel)


def checked_start(model: TextModel | None, kind: type[M], data: TrainingSet) -> M | None:
    """The model, if training on `data` can go on from it. It joins the checkpoint's identity."""
    if data.checkpoint.wanted:
        identity = model and [model.header(), checksum(model.describe()[1])]
        data.checkpoint.confirm("start", identity)
    if model is None:
        return None
    if not isinstance(model, kind):
        raise ValueError(
            f"a warm start needs a model of the kind {kind.kind!r}, not {model.kind!r}"
        )
    if model.multilabel != bool(data.sets):
        had = "sets of labels" if model.multilabel else "one label a row"
        raise ValueError(f"a warm start needs {had}, as the earlier model had")
    if model.tokenizer.describe() != data.tokenizer.describe():
        raise ValueError("a warm start needs the earlier model's tokenizer, stop words and numbers")
    names = model.field_names, data.field_names
    if model.n_fields != data.n_fields or (all(names) and names[0] != names[1]):
        had = str(names[0] or f"{model.n_fields} text field(s)")
        raise ValueError(f"a warm start needs the earlier model's fields, in order: {had}")
    return model


def rows_behind(model: TextModel) -> int:
    """All that it has learnt from, through any number of warm starts."""
    return int(model.notes.get("rows", 1)) + int(model.notes.get("earlier_rows", 0))


@dataclass
class Classes:
    """The classes of an earlier model and of new data together."""

    names: np.ndarray
    old: np.ndarray  # the place in `names` of each class of the model
    new: np.ndarray  # and of the data

    @classmethod
    def of(cls, old: np.ndarray, new: np.ndarray) -> "Classes":
        names, places = encode_labels([*old.tolist(), *new.tolist()], len(old) + len(new))
        if len(names) == len(old if len(old) else new):  # a frame's columns keep their order
            order = places[: len(names)]
            names, places = names[order], np.argsort(order).astype(np.int32)[places]
        return cls(names, places[: len(old)], places[len(old) :])

    def spread(self, old: np.ndarray) -> np.ndarray:
        """An array whose last axis is the model's classes, with zeros for the others."""
        wide = np.zeros((*old.shape[:-1], len(self.names)), old.dtype)
        wide[..., self.old] = old
        return wide

    def priors(self, old: np.ndarray, n_old: int, new: np.ndarray, n_new: int) -> np.ndarray:
        """Each class's share of all rows, from its shares of so many earlier and new rows."""
        rows = self.spread(old * float(n_old))
        rows[self.new] += new * n_new
        return rows / (n_old + n_new)


def with_terms_of(old: list[Terms], new: list[Terms]) -> list[Terms]:
    """The terms of both, but character n-grams only where `old` has some."""
    return [
        replace(
            widened(a, b),
            order=max(a.order, b.order),
            grams=all_words(a.grams, b.grams) if a.gram_range else a.grams,
        )
        for a, b in zip(old, new, strict=True)
    ]


def columns_of(old: list[Terms], both: list[Terms]) -> np.ndarray:
    """The column (int32) among `both` of each of the terms `old`."""
    columns = []
    for own, terms, first in zip(old, both, first_columns(both).tolist(), strict=False):
        columns.append(first + columns_in([terms], [own]))
        columns.append(first + terms.first_gram + terms.grams.find(own.grams))
    return np.concatenate(columns).astype(np.int32)
