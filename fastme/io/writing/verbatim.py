"""Columns to write back exactly as they came.

An Arrow column has one type. A JSON field or a column of a sheet may change type from row to row,
and an object may gain and lose fields, so a round trip through one would alter them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastme.io.stream import Block
from fastme.io.writing import _members
from fastme.io.writing.text_writer import JSON, join


class JsonLines:
    """The objects of a block that has been parsed into `n_rows` rows."""

    def __init__(self, block: Block, n_rows: int) -> None:
        self.data = block.data
        self.spans = _members.lines(block.data, n_rows + 1)
        self.bytes = np.frombuffer(block.data, np.uint8)
        braces = self.bytes[self.spans - [0, 1]] == np.frombuffer(b"{}", np.uint8)
        if len(self.spans) != n_rows or not braces.all():
            raise ValueError(f"a line after line {block.line_at(0)} is not one whole JSON object")

    def holding(self, keys: list[str]) -> list[str]:
        """Those of the keys that some object has."""
        found = _members.members(self.data, self.spans, keys)
        return [key for key, spans in zip(keys, found, strict=True) if np.diff(spans).any()]

    def unclosed(self) -> pa.Array:
        """Each object, ready for more members."""
        text = self._text(self.spans - [0, 1])
        empty = pc.match_substring_regex(text.view(pa.large_binary()), r"^\{\s*$")
        return join(text, pc.if_else(empty, "", ", ").cast(pa.large_string()))

    def values(self, path: str) -> pa.Array:
        """The values at a name or a dotted path."""
        return pa.ExtensionArray.from_storage(JSON, self._text(self._find(self.spans, path)))

    def _find(self, objects: np.ndarray, path: str) -> np.ndarray:
        dots = [at for at, character in enumerate(path) if character == "."]  # a key may hold some
        found, *outer = _members.members(self.data, objects, [path, *(path[:at] for at in dots)])
        for at, spans in zip(dots, outer, strict=True):
            if np.diff(spans).any():
                found = np.where(np.diff(found) > 0, found, self._find(spans, path[at + 1 :]))
        return found

    def _text(self, spans: np.ndarray) -> pa.Array:
        """Null for an empty span."""
        bounds = np.append(spans, len(self.data))
        with_gaps = pa.LargeStringArray.from_buffers(
            spans.size, pa.py_buffer(bounds), pa.py_buffer(self.data)
        )
        return with_gaps.take(pa.array(np.arange(0, spans.size, 2), mask=np.diff(spans)[:, 0] == 0))


def mixed_column(values: Sequence[Any]) -> pa.Array:
    """A column whose `to_pylist` gives each value back with its own type."""
    codes: dict[type, int] = {}
    kinds = np.array([codes.setdefault(type(value), len(codes)) for value in values], np.int8)
    children = [pa.array([v if type(v) is kind else None for v in values]) for kind in codes]
    return pa.UnionArray.from_sparse(pa.array(kinds), children)
