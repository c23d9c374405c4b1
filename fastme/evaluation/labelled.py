"""Labelled files, read whole, with the place that each row came from."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastme.arrays import offsets_of
from fastme.data.label_sets import distinct_sets
from fastme.data.relatives import encode_groups
from fastme.evaluation.examples import Examples
from fastme.io.paths import walk
from fastme.io.reading.batch_labels import BatchLabels, cells_of, groups_of
from fastme.io.reading.dataset import Dataset, Texts, batches_of, gathered
from fastme.io.reading.files import Files
from fastme.io.reading.labels import match_classes
from fastme.models.base import TextModel
from fastme.text.tokenizer import Tokenizer


@dataclass
class LabelledFiles:
    data: Dataset
    weights: np.ndarray | None
    groups: np.ndarray | None
    _release: Callable[[], None] | None
    _cells: dict[str, pa.ChunkedArray]  # the columns that a review carries
    _paths: list[str]
    _starts: np.ndarray  # of each file, among all the rows
    _kept: np.ndarray  # the rows that are in `data`: with one label a row, those that have it

    @classmethod
    def read(cls, files: Files, multilabel: bool | None = None) -> "LabelledFiles":
        batch_labels: list[BatchLabels] = []
        texts, release = gathered(batches_of(files, batch_labels))
        if batch_labels and not any(batch.labels for batch in batch_labels):
            raise ValueError("measuring a model needs a column of labels, not scores or text alone")
        labels, multilabel = files.labels(batch_labels, multilabel)
        kept = np.delete(np.arange(len(texts)), labels.rejected) if multilabel else labels.rows
        if len(kept) < len(texts):
            labels = labels._replace(rows=np.searchsorted(kept, labels.rows))
            texts, release = gathered(_kept_rows(texts, kept, batch_labels, release))
        weights = None
        if "weight" in batch_labels[0].amounts:
            weights = np.concatenate([batch.amounts["weight"] for batch in batch_labels])[kept]
        sizes = np.bincount(
            [batch.file for batch in batch_labels], [batch.rows for batch in batch_labels]
        )
        data = Dataset(texts, labels, multilabel, files.columns)
        groups = encode_groups(groups_of(batch_labels), int(sizes.sum()))
        cells = dict(zip(files.kept_columns, cells_of(batch_labels, "keep"), strict=True))
        groups = None if groups is None else groups[kept]
        return cls(
            data,
            weights,
            groups,
            release,
            cells,
            files.paths,
            offsets_of(sizes.astype(np.int64)),
            kept,
        )

    def examples(self, reader: TextModel | Tokenizer) -> Examples:
        """A model's classes come first, and the labels are matched to them by spelling."""
        labels = self.data.labels
        known = reader.classes.tolist() if isinstance(reader, TextModel) else sorted(labels.values)
        classes, codes = match_classes(labels, known)
        truth = distinct_sets(np.array(classes, object), labels.rows, codes, "lists")
        examples = Examples.of(self.data.texts, truth, self.data.multilabel, reader)
        examples.fields.release = self._release
        return replace(examples, locate=self.locate, groups=self.groups)

    def locate(self, row: int) -> dict[str, Any]:
        kept = {name: cells[int(self._kept[row])].as_py() for name, cells in self._cells.items()}
        return self._place(row) | ({"kept": kept} if kept else {})

    def _place(self, row: int) -> dict[str, Any]:
        """The data row, from 1, and its file if there are several."""
        file = int(np.searchsorted(self._starts, self._kept[row], "right")) - 1
        number = int(self._kept[row] - self._starts[file])
        if documents := self._documents[file]:
            return {"file": _shortest(str(documents[number])), "row": 1}
        if len(self._starts) == 2:
            return {"row": number + 1}
        return {"file": _shortest(self._paths[file]), "row": number + 1}

    @cached_property
    def _documents(self) -> list[list[Path]]:
        """For each folder of documents, its files in the order of its rows."""
        return [sorted(walk(Path(path))) if os.path.isdir(path) else [] for path in self._paths]


def _kept_rows(
    texts: Texts, kept: np.ndarray, batches: list[BatchLabels], release: Callable[[], None] | None
) -> Iterator[Texts]:
    starts = offsets_of([batch.rows for batch in batches]).tolist()
    bounds = np.searchsorted(kept, starts)
    for start, end, first, last in zip(starts, starts[1:], bounds, bounds[1:], strict=False):
        yield texts[start:end].take(kept[first:last] - start)
        if release:
            release()


def _shortest(path: str) -> str:
    path = path.removeprefix(os.path.join(os.getcwd(), ""))
    return os.fsencode(path).decode(errors="replace")
