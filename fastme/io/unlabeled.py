"""Files of text whose labels, if they have any, are not read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from . import columns
from .dataset import with_header_rule
from .formats import open_source
from .source import ReadOptions, listing, log


def read_unlabeled(
    paths: Sequence[str], options: ReadOptions, trained: Mapping[str, Any]
) -> pa.Table | pa.ChunkedArray:
    """The text columns named in `trained` (a `Dataset.columns`), or one text a line."""
    names, tables = trained["text"], []
    options = with_header_rule(options, (), trained)
    if len(names) == 1:
        options = replace(options, lines_unless=("text" if names[0].isdecimal() else names[0],))
    for path in paths:
        with open_source(path, options) as source:
            if source.columns:
                text = columns.choose(source, "text", (), names)
                log.info(f"{source.name}: unlabelled text from {listing(text)}")
                batches = source.read(text)
                tables += [columns.text_fields(b, text).rename_columns(names) for b in batches]
    if not sum(map(len, tables)):
        raise ValueError(f"there are no rows in {listing(paths)}")
    return columns.model_input(pa.concat_tables(tables))
