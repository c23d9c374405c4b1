"""A folder a class, a file a document."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pyarrow as pa

from . import stream
from .paths import walk
from .source import BATCH_ROWS, Pending, ReadOptions, Source, listing, log


def open_folder(name: str, path: str, options: ReadOptions) -> Source:
    """Files directly in the folder have no label. Hidden files and folders are left out."""
    root, hidden = Path(path).absolute(), list[str]()
    files = sorted(walk(root, hidden))

    def table(group: Sequence[Path], names: Sequence[str]) -> pa.Table:
        rows = [_document(root, file, options.encoding) for file in group]
        encodings = Counter(str(row["encoding"]) for row in rows)
        if not options.encoding and any(not found.startswith("utf") for found in encodings):
            tally = ", ".join(f"{count} as {found}" for found, count in encodings.most_common())
            log.info(f"{name}: read files {tally}; --encoding overrides this")
        return pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(names, pa.large_string())))

    def batches(names: Sequence[str], span: range | None = None) -> Iterator[Pending]:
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


def _document(root: Path, file: Path, encoding: str | None) -> dict[str, str | bytearray | None]:
    parts = [os.fsencode(part).decode(errors="replace") for part in file.relative_to(root).parts]
    if "\ufffd" in parts[0] and len(parts) > 1:
        raise ValueError(f"the folder name {parts[0]!r} is not UTF-8; rename it")
    data = bytearray()
    try:
        with ExitStack() as stack:
            text = stream.Text(stream.open_binary(str(file), stack)[0], encoding)
            for block in text.blocks():
                block.check()
                data += block.data
                stream.check_row_size(len(data), block._replace(line=1))
    except ValueError as error:
        raise ValueError(f"{'/'.join(parts)}: {error}") from None
    label = parts[0] if len(parts) > 1 else None
    return {"text": data[:-1], "label": label, "file": "/".join(parts), "encoding": text.encoding}
