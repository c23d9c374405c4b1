"""From a path to blocks of valid UTF-8."""

import codecs
import importlib
import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO, NamedTuple

import pyarrow as pa

from .source import log

BLOCK_BYTES = 4 << 20
MAX_ROW_BYTES = 256 << 20
COMPRESSED_ENDINGS = (".gz", ".bz2", ".xz", ".zst")
_SIGNATURES = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d1AY&SY", "lzma": rb"\xfd7zXZ\0"}


class Block(NamedTuple):
    """Whole lines of UTF-8, ending in a newline."""

    line: int  # the number of the first, from 1
    data: bytes

    def line_at(self, offset: int) -> int:
        return self.line + self.data.count(b"\n", 0, offset)


def open_binary(path: str, stack: ExitStack) -> IO[bytes]:
    """Open a file, or standard input for "-", and undo any compression."""
    raw = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
    start = raw.peek(10)  # type: ignore[union-attr]
    for module, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return stack.enter_context(importlib.import_module(module).open(raw))
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        return stack.enter_context(io.BufferedReader(pa.CompressedInputStream(raw, "zstd")))
    return raw


def read_chunks(stream: IO[bytes]) -> Iterator[bytes]:
    try:
        while chunk := stream.read(BLOCK_BYTES):
            yield chunk
    except Exception as error:  # each decompressor has its own kinds
        raise ValueError(f"the file is damaged or cut short ({error})") from None


def detect_encoding(data: bytes) -> str:
    """Name the encoding of a file that starts with `data`."""
    # Text that is UTF-8 but for a stray byte fits some single-byte encoding too, as nonsense.
    text = data.decode(errors="replace")
    wide = len(text) - len(text.encode("ascii", "ignore"))
    if b"\0" not in data and b"\x1b$" not in data and wide >= 4 * text.count("\ufffd"):
        return "utf-8"
    import chardet

    name = chardet.detect(data, max_bytes=BLOCK_BYTES, exclude_encodings=["utf-7"])["encoding"]
    name = codecs.lookup(name or "utf-8").name
    return "utf-8" if name == "ascii" else name


def decode(chunks: Iterable[bytes], encoding: str) -> Iterator[Block]:
    """Recode to UTF-8 and cut at line ends. A byte-order mark is dropped."""
    decoder = codecs.getincrementaldecoder(encoding)()
    line, rest, line_end = 1, b"", b""
    for chunk in chain(chunks, [b""]):
        try:
            data = rest + decoder.decode(chunk, final=not chunk).encode()
        except UnicodeDecodeError as error:
            line += error.object[: error.start].decode(encoding, "replace").count("\n")
            raise ValueError(
                f"line {line} is not valid {encoding}; name the file's encoding with --encoding"
            ) from None
        if not line_end:
            data = data.removeprefix(codecs.BOM_UTF8)
            line_end = b"\n" if b"\n" in data else b"\r" if b"\r" in data[:-1] else b""
        if line_end == b"\r":
            data = data.replace(b"\r", b"\n")
        if data and not chunk and not data.endswith(b"\n"):
            data += b"\n"
        end = data.rfind(b"\n") + 1
        if end:
            yield Block(line, data[:end])
            line += data.count(b"\n")
        rest = data[end:]
        check_row_size(rest, line)


def check_row_size(row: bytes, line: int) -> None:
    if len(row) > MAX_ROW_BYTES:
        raise ValueError(f"the row at line {line} is over the limit of {MAX_ROW_BYTES >> 20} MB")


def text_blocks(
    name: str, chunks: Iterator[bytes], encoding: str | None
) -> tuple[bytes, Iterator[Block]]:
    """Return the start of the text, to look at, and all the blocks."""
    start = next(chunks, b"")
    if start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]:
        raise ValueError("this is an archive; unpack it first")
    if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise ValueError("this is an archive or a workbook; unpack it, or pass --format xlsx")
    if start.startswith(b"PAR1\x15"):
        raise ValueError("this is a Parquet file; pass --format parquet")
    if encoding is None:
        encoding = detect_encoding(start)
        if not encoding.startswith("utf"):
            log.info(f"{name}: read as {encoding}; --encoding overrides this")
    blocks = decode(chain([start] if start else [], chunks), encoding)
    seen = []
    for block in blocks:
        seen.append(block)
        if not block.data.isspace():
            break
    return b"".join(block.data for block in seen), chain(seen, blocks)
