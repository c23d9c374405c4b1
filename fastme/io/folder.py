"""A folder a class, a file a document."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa

from . import stream
from .source import BATCH_ROWS, ReadOptions, Source, listing, log


def open_folder(name: str, options: ReadOptions) -> Source:
    """Files directly in the folder have no label. Hidden files and folders are left out."""
    files = sorted(_walk(Path(name)))
    encodings: Counter[str] = Counter()

    def document(file: Path) -> dict[str, str | bytes | None]:
        parts = [
            os.fsencode(part).decode(errors="replace") for part in file.relative_to(name).parts
        ]
        if "\ufffd" in parts[0] and len(parts) > 1:
            raise ValueError(f"the folder name {parts[0]!r} is not UTF-8; rename it")
        try:
            with ExitStack() as stack:
                data = stream.open_binary(str(file), stack).read(stream.MAX_ROW_BYTES + 1)
            stream.check_row_size(data, 1)
            encoding = options.encoding or stream.detect_encoding(data)
            text = b"".join(block.data for block in stream.decode([data] if data else [], encoding))
        except (ValueError, EOFError) as error:
            raise ValueError(f"{'/'.join(parts)}: {error}") from None
        encodings[encoding] += 1
        label = parts[0] if len(parts) > 1 else None
        return {"text": text[:-1], "label": label, "file": "/".join(parts)}

    def read(names: Sequence[str]) -> Iterator[pa.Table]:
        schema = pa.schema(dict.fromkeys(names, pa.string()))
        rows, size = [], 0
        for file in files:
            rows.append(document(file))
            size += len(rows[-1]["text"] or b"")
            if size >= stream.BLOCK_BYTES or len(rows) == BATCH_ROWS or file is files[-1]:
                yield pa.Table.from_pylist(rows, schema)
                rows, size = [], 0
        if not options.encoding and any(not found.startswith("utf") for found in encodings):
            tally = ", ".join(f"{count} as {found}" for found, count in encodings.most_common())
            log.info(f"{name}: read files {tally}; --encoding overrides this")

    return Source(name, "folder", ["text", "label", "file"], read)


def _walk(folder: Path) -> Iterator[Path]:
    entries = list(folder.iterdir())
    hidden = [entry.name for entry in entries if entry.name.startswith(".")]
    if hidden:
        log.info(f"{folder}: left out the hidden {listing(hidden, 3)}")
    for entry in entries:
        if entry.name not in hidden:
            yield from _walk(entry) if entry.is_dir() else [entry]
