"""Files, read whole."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from fastme.io.reading.batch_labels import BatchLabels
from fastme.io.reading.files import Files
from fastme.io.reading.labels import Labels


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


def read_texts(files: Files) -> tuple[pa.Table | pa.ChunkedArray, list[BatchLabels]]:
    batches = [parse() for part in files.parts() for parse in part()]
    texts, batch_labels = (
        [batch.texts for batch in batches],
        [batch.labels for batch in batches],
    )
    if texts and isinstance(texts[0], pa.Table):
        return pa.concat_tables(texts), batch_labels
    return pa.chunked_array([c for it in texts for c in it.chunks], pa.large_string()), batch_labels
