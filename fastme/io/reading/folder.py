"""A folder a class, a file a document."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastme.io import stream
from fastme.io.paths import walk
from fastme.io.reading.class_check import refuse
from fastme.io.source import BATCH_ROWS, Pending, ReadOptions, Source, listing, log

_SPLIT = re.compile(r"(.*[-_. ])?(train|training|test|testing|dev|val|valid|validation)", re.I)


def open_folder(name: str, path: str, options: ReadOptions) -> Source:
    """Files directly in the folder have no label. Hidden files and folders are left out."""
    root, hidden = Path(path).absolute(), list[str]()
    files = sorted(walk(root, hidden))

    def table(group: Sequence[Path], names: Sequence[str]) -> pa.Table:
        rows: list[dict[str, Any]] = []
        encodings: Counter[str] = Counter()
        for file in group:
            data = _content(root, file)
            encoding = options.encoding or stream.detect_encoding(data)
            rows.append(_document(file.relative_to(root), data, encoding))
            encodings[encoding] += 1
        if not options.encoding and any(not found.startswith("utf") for found in encodings):
            tally = ", ".join(f"{count} as {found}" for found, count in encodings.most_common())
            log.info(f"{name}: read files {tally}; --encoding overrides this")
        return pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(names, pa.large_string())))

    def batches(names: Sequence[str], span: range | None = None) -> Iterator[Pending]:
        if "label" in names:
            _check_classes(path, [file.relative_to(root) for file in files], options.exact_labels)
        if hidden:
            log.info(f"{name}: left out the hidden {listing(hidden, 3)}")
        group, size = [], 0
        for file in files:
            group.append(file)
            size += file.stat().st_size
            if size >= stream.BLOCK_BYTES or len(group) == BATCH_ROWS or file is files[-1]:
                yield partial(table, group, names)
                group, size = [], 0

    return Source(name, "folder", ["text", "label", "file"], batches)


def _check_classes(folder: str, files: Sequence[Path], exact: bool) -> None:
    classes = sorted({file.parts[0] for file in files if file.parts[1:]})
    if files and not classes:
        example = f"{files[0].stem}={os.path.join(folder, files[0])}"
        raise ValueError(
            "it has no subfolder for each class; if each file holds one class's texts, "
            f"give each with --class, as in --class {example}"
        )
    splits = list(filter(_SPLIT.fullmatch, classes))
    divided = {file.parts[0] for file in files if file.parts[2:]}.intersection(splits)
    if splits and not exact and (splits == classes or len(divided) > 1):
        train = min(splits, key=lambda name: "train" not in name.lower())
        refuse(
            f"the folders {listing(splits)} look like splits of the data, not classes; "
            f"give one of them, such as {os.path.join(folder, train)}"
        )


def _content(root: Path, file: Path) -> bytes:
    with _inside(file.relative_to(root)), ExitStack() as stack:
        data = stream.read(stream.open_binary(str(file), stack)[0], stream.MAX_ROW_BYTES + 1)
        stream.check_row_size(len(data), stream.Block(memoryview(b"")))
    return data


def _document(file: Path, data: bytes, encoding: str) -> dict[str, Any]:
    parts = [os.fsencode(part).decode(errors="replace") for part in file.parts]
    if "\ufffd" in parts[0] and len(parts) > 1:
        raise ValueError(f"the folder name {parts[0]!r} is not UTF-8; rename it")
    with _inside(file):
        text = stream.decode(data, encoding)
    return {"text": text, "label": parts[0] if len(parts) > 1 else None, "file": "/".join(parts)}


@contextmanager
def _inside(file: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
