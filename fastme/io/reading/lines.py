"""One document a line, with or without fastText's `__label__` words."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastme.io.source import Pending, Source
from fastme.io.stream import Block, Text

LABEL_PREFIX = "__label__"
_SPACE = r"\s\v\x1c-\x1f\x{85}\pZ"  # what Arrow's utf8_split_whitespace splits at
_LABEL = f"(^|[{_SPACE}]){LABEL_PREFIX}[^{_SPACE}]*"


def open_lines(name: str, format: str, text: Text) -> Source:
    def table(block: Block, names: Sequence[str]) -> pa.Table:
        lines = split_lines(block)
        columns = {"text": lines}
        if format == "fasttext":
            columns["text"] = pc.utf8_trim_whitespace(pc.replace_substring_regex(lines, _LABEL, ""))
            if "label" in names:
                columns["label"] = _labels(lines)
        return pa.table(columns).select(names)

    def batches(names: Sequence[str], span: range | None = None) -> Iterator[Pending]:
        return (partial(table, block, names) for block in text.blocks(span))

    columns = ["text", "label"] if format == "fasttext" else ["text"]
    return Source(name, format, columns, batches, spans=text.spans)


def split_lines(block: Block) -> pa.Array:
    """Only LF and CRLF end a line: U+2028, form feed and NUL are text."""
    block.check()
    lines = pc.split_pattern(block.as_array(), "\n").flatten()[:-1]
    crlf = pc.ends_with(lines, "\r")
    if not crlf.true_count:
        return lines
    return pc.if_else(crlf, pc.utf8_slice_codeunits(lines, 0, -1), lines)


def _labels(lines: pa.Array) -> pa.Array:
    """As in fastText, a label may stand anywhere in its line."""
    words = pc.utf8_split_whitespace(lines)
    is_label = pc.starts_with(words.flatten(), LABEL_PREFIX)
    rows = pc.list_parent_indices(words).filter(is_label).to_numpy()
    offsets = np.searchsorted(rows, np.arange(len(lines) + 1)).astype(np.int32)
    labels = pc.utf8_slice_codeunits(words.flatten().filter(is_label), len(LABEL_PREFIX))
    return pa.ListArray.from_arrays(offsets, labels)
