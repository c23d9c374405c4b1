"""Files of text whose labels, if they have any, are not read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fastme.io.reading.dataset import read_texts
from fastme.io.reading.files import Files
from fastme.io.reading.splits import Request
from fastme.io.source import ReadOptions


def unlabeled_files(
    paths: Sequence[str], options: ReadOptions, trained: Mapping[str, Any]
) -> Files:
    """The text columns named in `trained` (a feed's `columns`), or one text a line."""
    options = replace(options, classes=(), parallel=False, sheet=None)
    return Files.of(paths, Request(options, label=None, trained=trained))


def read_unlabeled(
    paths: Sequence[str], options: ReadOptions, trained: Mapping[str, Any]
) -> pa.Table | pa.ChunkedArray:
    files = unlabeled_files(paths, options, trained)
    texts, batch_labels = read_texts(files)
    files.targets(batch_labels)  # for its checks
    return texts
