"""A source's text, together with the columns that are to be written back unchanged."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from fastme.io import columns
from fastme.io.source import Pending, Source
from fastme.io.stream import Block
from fastme.io.writing.text_writer import RECORD
from fastme.io.writing.verbatim import JsonLines, mixed_column


class Carried(NamedTuple):
    table: pa.Table  # holds the text columns
    kept: pa.Table
    clashes: Sequence[str] = ()  # kept fields, not known before, named like an added column


Batches = Iterator[Callable[[], Carried]]


class Carrier:
    def __init__(self, source: Source, keep: Sequence[str], output: str) -> None:
        """`keep` may hold "all", and `output` is a format."""
        self.source, self.output, self.everything = source, output, "all" in keep
        asked = source.columns if self.everything else keep
        self.keep = list(dict.fromkeys(columns.require(source, name) for name in asked))

    def batches(self, text: list[str], keep: list[str], added: list[str]) -> Batches:
        """At least one, so that an input with no rows still gives its columns."""
        if keep and self.output == self.source.format == "jsonl":
            return self._lines(text, keep, added)
        return self._columns(text, keep)

    def _columns(self, text: list[str], keep: list[str]) -> Batches:
        def carry(parse: Pending) -> Carried:
            table = parse()
            return Carried(table, table.select(keep))

        source, names, found = self.source, list(dict.fromkeys(text + keep)), False
        if keep and self.output == "xlsx" and source.cells:  # each cell keeps its own type
            cells, start = {name: source.cells(name) for name in keep}, 0
            for table in source.read(text):
                rows, start = slice(start, start + len(table)), start + len(table)
                found, kept = True, {name: mixed_column(cells[name][rows]) for name in keep}
                yield partial(Carried, table, pa.table(kept))
        else:
            for parse in source.batches(names):
                found = True
                yield partial(carry, parse)
        if not found:
            schema = pa.schema({name: source.types.get(name, pa.string()) for name in names})
            yield partial(carry, partial(pa.Table.from_batches, [], schema))

    def _lines(self, text: list[str], keep: list[str], added: list[str]) -> Batches:
        """From JSON Lines to JSON Lines. Only the text is parsed; the rest is copied as bytes."""

        def carry(parse: Pending, block: Block) -> Carried:
            table = parse()
            lines = JsonLines(block, len(table))
            if self.everything:
                return Carried(table, pa.table({RECORD: lines.unclosed()}), lines.holding(added))
            return Carried(table, pa.table({name: lines.values(name) for name in keep}))

        assert self.source.blocks
        self.source.announce()
        return (partial(carry, *batch) for batch in self.source.blocks(text))
