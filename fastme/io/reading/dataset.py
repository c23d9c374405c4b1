"""Files, read whole."""

import mmap
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

import pyarrow as pa

from fastme.execution.spill import spill_parent
from fastme.io.reading.batch_labels import BatchLabels
from fastme.io.reading.files import Files
from fastme.io.reading.labels import Labels

MOST_IN_MEMORY = 32 << 20  # bytes of text
Texts: TypeAlias = pa.Table | pa.ChunkedArray  # several fields, or one


@dataclass(frozen=True)
class Dataset:
    texts: Texts
    labels: Labels
    multilabel: bool
    columns: dict[str, Any]  # what a model needs to find the same columns again

    def targets(self) -> pa.Array | list[list[Any]]:
        """One label a row, or a list of labels a row."""
        column = self.labels.column(len(self.texts), self.multilabel)
        return column.to_pylist() if self.multilabel else column


def read_texts(files: Files) -> tuple[Texts, list[BatchLabels]]:
    batch_labels: list[BatchLabels] = []
    return gathered(batches_of(files, batch_labels))[0], batch_labels


def batches_of(files: Files, batch_labels: list[BatchLabels]) -> Iterator[Texts]:
    """Each batch's texts, while its labels join the list."""
    for batch in (parse() for part in files.parts() for parse in part()):
        batch_labels.append(batch.labels)
        yield batch.texts


def gathered(parts: Iterator[Texts]) -> tuple[Texts, Callable[[], None] | None]:
    """The parts, joined. Large ones lie in a mapped file, and come with a `Fields.release`."""
    tables = (part if isinstance(part, pa.Table) else pa.table({"": part}) for part in parts)
    kept, size, release = [], 0, None
    while size < MOST_IN_MEMORY and (table := next(tables, None)) is not None:
        kept.append(table)
        size += table.nbytes
    if size >= MOST_IN_MEMORY:
        with tempfile.TemporaryFile(dir=spill_parent()) as file:
            with pa.ipc.new_stream(file, kept[0].schema) as writer:
                for table in chain(kept, tables):
                    writer.write_table(table)
            file.flush()
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        kept = [pa.ipc.open_stream(pa.py_buffer(mapping)).read_all()]
        release = partial(mapping.madvise, mmap.MADV_DONTNEED)
    whole = pa.concat_tables(kept) if kept else pa.table({"": pa.array([], pa.large_string())})
    return whole if whole.num_columns > 1 else whole[0], release
