"""Files, read whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from .columns import with_header_rule as with_header_rule
from .files import Files
from .labels import Labels
from .marks import Marks
from .parts import Request
from .source import ReadOptions


@dataclass(frozen=True)
class Dataset:
    texts: pa.Table | pa.ChunkedArray
    labels: Labels
    multilabel: bool
    columns: dict[str, Any]  # what a model needs to find the same columns again

    def targets(self) -> pa.Array | list[list[Any]]:
        """One label a row, or a list of labels a row."""
        column = self.labels.column(len(self.texts), self.multilabel)
        return column.to_pylist() if self.multilabel else column


def read_dataset(
    paths: Sequence[str],
    options: ReadOptions,
    text: Sequence[str] = (),
    label: Sequence[str] = (),
    trained: Mapping[str, Any] | None = None,
    multilabel: bool | None = None,
) -> Dataset:
    """Read the columns asked for, those in `trained` (a `Dataset.columns`), or the usual ones.

    The data decide `multilabel` if it is None. Rows of single-label data that have no label are
    counted and left out.
    """
    files = Files.of(paths, Request(options, text, label, trained=trained or {}))
    texts, marks = read_texts(files)
    labels, multilabel = files.labels(marks, multilabel)
    if not multilabel and len(labels.rows) < len(texts):
        texts, labels = texts.take(labels.rows), labels._replace(rows=np.arange(len(labels.rows)))
    return Dataset(texts, labels, multilabel, files.columns)


def read_texts(files: Files) -> tuple[pa.Table | pa.ChunkedArray, list[Marks]]:
    batches = [parse() for part in files.parts() for parse in part()]
    texts, marks = [batch.texts for batch in batches], [batch.marks for batch in batches]
    if texts and isinstance(texts[0], pa.Table):
        return pa.concat_tables(texts), marks
    return pa.chunked_array([c for it in texts for c in it.chunks], pa.large_string()), marks
