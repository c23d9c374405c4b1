"""Every accepted kind of text input, as one `Texts` a field."""

from collections.abc import Callable, Iterable, Mapping, Set
from functools import reduce
from typing import Any

import numpy as np

from fastme.text._scan import LONGEST_TEXT, Texts
from fastme.text.tokenizer import Tokenizer, too_long


class Fields(list[Texts]):
    """Input that has been read, one `Texts` a field. It can be passed on as input again."""

    # Of texts in a mapped file: gives the system back the pages that were read. Whoever works
    # through them a batch at a time thus holds no more than a batch.
    release: Callable[[], None] | None = None

    def take(self, rows: np.ndarray) -> "Fields":
        taken = Fields(field.take(rows) for field in self)
        if self.release:
            taken.release = self.release
            self.release()
        return taken

    @property
    def offsets(self) -> np.ndarray:
        """The running cost of scanning the rows, which is about their bytes."""
        return reduce(np.add, (field.offsets for field in self))


def column_names(data: Any) -> list[str] | None:
    """The names of a pandas, polars or Arrow frame's columns; None for anything else."""
    # Ask the type: a pandas frame also has each of its columns as an attribute.
    if not hasattr(type(data), "columns"):
        return None
    names = data.column_names if hasattr(type(data), "column_names") else data.columns
    return [str(name) for name in names]


def read_fields(
    data: Any, tokenizer: Tokenizer, n_fields: int | None = None, names: list[str] | None = None
) -> Fields:
    """The fields of `data`. A fitted model passes how many it has, and their names if any."""
    if isinstance(data, Fields):
        return data
    columns, found = split_columns(data, tokenizer), column_names(data)
    if names and found and found != names:
        if sum(found.count(name) == 1 for name in set(names)) < len(names):
            raise ValueError(f"the model reads the columns {names}, but these are {found}")
        columns = [columns[found.index(name)] for name in names]
        found = names
    if n_fields is not None and len(columns) != n_fields:
        if len(columns) == 1 and not len(columns[0]):
            columns *= n_fields
        else:
            raise ValueError(
                f"the model was trained on {n_fields} field(s) a row, but these rows have "
                f"{len(columns)}; pass tuples of {n_fields}, with None for a missing side"
            )
    if not columns:
        raise ValueError("the texts have no columns")
    if len(columns) == 1:
        return Fields([_texts(columns[0], tokenizer, "the texts", False)])
    titles = [f"field {name!r}" for name in found or range(len(columns))]
    return Fields(_texts(c, tokenizer, t, True) for c, t in zip(columns, titles, strict=True))


def split_columns(data: Any, tokenizer: Tokenizer) -> list[Any]:
    """Lists that are ours to keep, or columns that export Arrow data."""
    if isinstance(data, np.ndarray) and not data.ndim:
        data = data.item()
    if isinstance(data, str | bytes):
        raise TypeError(f"expected a list of texts, not one text; write [{data[:40]!r}]")
    if hasattr(type(data), "__dask_graph__"):
        raise TypeError(
            "only fit and predict take Dask data; compute the texts and labels together"
        )
    if hasattr(type(data), "collect"):
        raise TypeError(f"expected texts, not a lazy {type(data).__name__}; call its collect()")
    if column_names(data) is not None:
        if hasattr(data, "iloc"):
            return [_column(data.iloc[:, i]) for i in range(data.shape[1])]
        return data.get_columns() if hasattr(data, "get_columns") else data.columns
    sparse = hasattr(type(data), "nnz")
    if isinstance(data, Mapping | Set) or not isinstance(data, Iterable) or sparse:
        raise TypeError(f"expected a list or column of texts, not a {type(data).__name__}")
    if isinstance(data, np.ndarray) and data.ndim == 2 and tokenizer.split != "pretokenized":
        return data.T.tolist()
    rows = _column(data)
    if not isinstance(rows, list) or not rows or not isinstance(rows[0], tuple):
        return [rows]
    if tokenizer.split == "pretokenized" and all(isinstance(token, str) for token in rows[0]):
        return [rows]
    for index, row in enumerate(rows):
        if not isinstance(row, tuple) or len(row) != len(rows[0]):
            raise ValueError(
                f"row {index} is not a tuple of {len(rows[0])} fields as row 0 is; "
                "pass None for a missing side"
            )
    return [[row[i] for row in rows] for i in range(len(rows[0]))]


def _column(data: Any) -> Any:
    if hasattr(data, "iloc"):
        if getattr(data.dtype, "storage", None) == "pyarrow":
            return data.array.__arrow_array__()
    elif hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        return data
    return data.tolist() if hasattr(data, "tolist") else list(data)


def _texts(column: Any, tokenizer: Tokenizer, name: str, may_be_missing: bool) -> Texts:
    if isinstance(column, list):
        return tokenizer.column(column, name, may_be_missing)
    if str(getattr(column, "dtype", "")) == "Object":  # polars would export the objects' addresses
        return tokenizer.column(column.to_list(), name, may_be_missing)
    import pyarrow as pa

    column = pa.chunked_array([column] if isinstance(column, pa.Array) else column)
    if pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    wide = pa.types.is_large_string(column.type)
    if tokenizer.split or column.null_count or not (wide or pa.types.is_string(column.type)):
        return tokenizer.column(column.to_pylist(), name, may_be_missing)
    addresses, lengths = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for chunk in filter(len, column.chunks):
        _, offsets, data = chunk.buffers()
        bounds = np.frombuffer(
            offsets, np.int64 if wide else np.int32, chunk.offset + len(chunk) + 1
        )
        bounds = bounds[chunk.offset :].astype(np.int64)
        addresses.append(bounds[:-1] + (data.address if data else 0))
        lengths.append(np.diff(bounds))
    sizes = np.concatenate(lengths)
    if sizes.max(initial=0) > LONGEST_TEXT:
        raise too_long(f"row {sizes.argmax()} of {name}", sizes.max())
    return Texts.from_addresses(np.concatenate(addresses), sizes, column)
