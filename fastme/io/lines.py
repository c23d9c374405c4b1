"""One document a line, with or without fastText's `__label__` words."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .source import Source
from .stream import Block

LABEL_PREFIX = "__label__"
_SPACE = r"\s\v\x1c-\x1f\x{85}\pZ"  # what Arrow's utf8_split_whitespace splits at
_LABEL = f"(^|[{_SPACE}]){LABEL_PREFIX}[^{_SPACE}]*"


def open_lines(name: str, format: str, blocks: Iterator[Block]) -> Source:
    def read(names: Sequence[str]) -> Iterator[pa.Table]:
        for block in blocks:
            lines = _split(block.data)
            columns = {"text": lines}
            if format == "fasttext":
                texts = pc.replace_substring_regex(lines, _LABEL, "")
                columns["text"] = pc.utf8_trim_whitespace(texts)
                if "label" in names:
                    columns["label"] = _labels(lines)
            yield pa.table(columns).select(names)

    return Source(name, format, ["text", "label"] if format == "fasttext" else ["text"], read)


def _split(data: bytes) -> pa.Array:
    # Only LF and CRLF end a line: U+2028, form feed and NUL are text.
    whole = pa.array([data.replace(b"\r\n", b"\n")[:-1]], pa.binary())
    return pc.split_pattern(whole, "\n").flatten().view(pa.string())


def _labels(lines: pa.Array) -> pa.Array:
    """As in fastText, a label may stand anywhere in its line."""
    words = pc.utf8_split_whitespace(lines)
    is_label = pc.starts_with(words.flatten(), LABEL_PREFIX)
    rows = pc.list_parent_indices(words).filter(is_label).to_numpy()
    offsets = np.searchsorted(rows, np.arange(len(lines) + 1)).astype(np.int32)
    labels = pc.utf8_slice_codeunits(words.flatten().filter(is_label), len(LABEL_PREFIX))
    return pa.ListArray.from_arrays(offsets, labels)
