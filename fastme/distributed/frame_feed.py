"""A Dask DataFrame or Series as training data. Its text stays on the workers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastme.arrays import blocks
from fastme.data.label_cells import literal, parse_labels
from fastme.feed import BATCH_BYTES, Batch, Feed, InputSplit, Targets


class Partition:
    """An InputSplit that is called with the values of `inputs`, which the job takes from it."""

    def __init__(self, roles: list[str], inputs: list[Any]) -> None:
        self.roles, self.inputs = roles, inputs

    def __call__(self, *values: tuple[Any, ...]) -> Iterator[Callable[[], Batch]]:
        [(texts, *others)] = values
        for role, column in zip(self.roles, others, strict=True):
            if len(column) != len(texts):
                raise ValueError(
                    f"a partition has {len(texts):,} texts but {len(column):,} of {role}; "
                    "take them from one DataFrame"
                )
        table = pa.table({str(name): _arrow(own) for name, own in _columns(texts).items()})
        table = table.cast(pa.schema((name, pa.large_string()) for name in table.column_names))
        batch_labels = {
            role: _marks(column) for role, column in zip(self.roles, others, strict=True)
        }
        for rows in blocks(len(table), len(table) * BATCH_BYTES // max(1, table.nbytes)):
            own = table[rows] if table.num_columns > 1 else table[0][rows]
            yield partial(Batch, own, batch_labels if rows.start == 0 else None)


class FrameFeed(Feed):
    """`targets` has y, sample_weight, soft_labels and groups, each None or partitioned likewise."""

    def __init__(self, job: Any, texts: Any, **targets: Any) -> None:
        self.client, self.texts = job.client, texts
        self.given = {role: column for role, column in targets.items() if column is not None}
        if not {"y", "soft_labels"} & set(self.given):
            raise ValueError("pass the labels as y, a Dask Series")
        for role, column in self.given.items():
            if getattr(column, "npartitions", None) != texts.npartitions:
                raise ValueError(
                    f"{role} must be a Dask Series with the texts' {texts.npartitions} partitions; "
                    "take them from one DataFrame"
                )

    def parts(self) -> Sequence[InputSplit]:
        """The columns make one expression. Apart, Dask would run the steps that they share once
        for each, perhaps with other rows, and would join their partitions in different ways."""
        together = self.texts.map_partitions(
            _together,
            *self.given.values(),
            meta=(None, object),
            enforce_metadata=False,
            transform_divisions=False,
        )
        futures = self.client.compute(together.to_delayed())
        return [Partition(list(self.given), [future]) for future in futures]

    def targets(self, batch_labels: Sequence[Any]) -> Targets:
        def whole(role: str) -> dict[Any, pa.ChunkedArray]:
            tables = [own[role] for own in batch_labels if own and role in own]
            if not tables:
                return {}
            table = pa.concat_tables(tables, promote_options="permissive")
            return dict(zip(_columns(self.given[role]), table.columns, strict=True))

        labels, weights, soft, groups = map(whole, ("y", "sample_weight", "soft_labels", "groups"))
        if max(map(len, (labels, weights, groups))) > 1:
            raise ValueError("y, sample_weight and groups must each be a Series; y may hold lists")
        shares = {name: np.asarray(column, np.float32) for name, column in soft.items()}
        if len(shares) == 1:
            [second] = shares.values()
            shares = {0: 1 - second, 1: second}
        return Targets(
            next(map(_with_lists, labels.values()), None),
            next(map(np.asarray, weights.values()), None),
            shares or None,
            next(iter(groups.values()), None),
        )

    def identity(self) -> None:
        return None

    @property
    def columns(self) -> dict[str, Any]:
        return {"text": [str(name or "text") for name in _columns(self.texts)]}


def _together(*columns: Any) -> tuple[Any, ...]:
    return columns


def _columns(frame: Any) -> dict[Any, Any]:
    return {frame.name: frame} if frame.ndim == 1 else {name: frame[name] for name in frame.columns}


def _arrow(series: Any) -> Any:
    return pa.array(series, from_pandas=True)


def _marks(frame: Any) -> pa.Table:
    """Categories are spelled out, since each partition may have its own."""
    arrays = map(_arrow, _columns(frame).values())
    plain = [a.cast(a.type.value_type) if pa.types.is_dictionary(a.type) else a for a in arrays]
    return pa.table(plain, [str(number) for number in range(len(plain))])


def _with_lists(labels: pa.ChunkedArray) -> Any:
    """Undoes Dask's turning of a column of lists or arrays into their spellings."""
    if not (pa.types.is_string(labels.type) or pa.types.is_large_string(labels.type)):
        return labels
    spellings = pc.unique(labels)
    cells = spellings.to_pylist()
    if all(literal(cell) is cell for cell in cells):
        return labels
    return pa.array(list(map(parse_labels, cells))).take(pc.index_in(labels, spellings))
