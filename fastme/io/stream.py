"""From a path to blocks of whole lines in UTF-8."""

import codecs
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain
from typing import IO, NamedTuple, cast

import numpy as np
import pyarrow as pa

from fastme.feed import BATCH_BYTES
from fastme.io import compression
from fastme.io._rows import whole_lines
from fastme.io.arriving import Bursts

BLOCK_BYTES = BATCH_BYTES
MAX_ROW_BYTES = 256 << 20
MAX_WHOLE_BYTES = 2 << 30  # for the formats that cannot be read in pieces
COMPRESSED_ENDINGS = compression.ENDINGS
_SAMPLE_BYTES = 1 << 20

# Returns its argument followed by more text, or by nothing at the end.
_Extend = Callable[[memoryview], memoryview]


class Block(NamedTuple):
    """Whole lines, ending in a newline. They are meant to be UTF-8: see `check`."""

    data: memoryview
    line: int = 1  # the number of the first, counted from where reading began
    skipped: Callable[[], int] = int  # counts the lines before that; only a message needs them

    def line_at(self, offset: int) -> int:
        return self.skipped() + self.line + whole_lines(self.data[:offset])[1]

    def after(self, size: int) -> "Block":
        line = self.line + whole_lines(self.data[:size])[1]
        return self._replace(data=self.data[size:], line=line)

    def as_array(self) -> pa.Array:
        """One string, over the same memory."""
        buffers = pa.py_buffer(np.array([0, len(self.data)], np.int32)), pa.py_buffer(self.data)
        return pa.StringArray.from_buffers(1, *buffers)

    def check(self) -> None:
        try:
            self.as_array().validate(full=True)
        except pa.ArrowInvalid:
            try:
                str(self.data, "utf-8")
            except UnicodeDecodeError as error:
                raise _invalid(self.line_at(error.start), "utf-8") from None


def is_pipe(path: str) -> bool:
    """Whether only this process can read the path, and only once."""
    own = path == "-" or path.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/"))
    return own or (os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)))


def open_binary(path: str, stack: ExitStack) -> tuple[IO[bytes], bool]:
    """Open a file, or standard input for "-", and undo any compression. Also tell whether the
    bytes can be had again from the path, at the same offsets."""
    raw = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
    stream = compression.decompressed(cast(io.BufferedReader, raw), path)
    return (raw, not is_pipe(path)) if stream is raw else (stack.enter_context(stream), False)


@contextmanager
def intact() -> Iterator[None]:
    """Around a read: each decompressor has its own kinds of error."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"the file is damaged or cut short ({error})") from None


def read(stream: IO[bytes], size: int) -> bytes:
    with intact():
        return stream.read(size)


def read_whole(chunks: Iterator[bytes] | Iterator[memoryview]) -> bytearray:
    whole = bytearray()
    for chunk in chunks:
        check_whole_size(len(whole) + len(chunk))
        whole += chunk
    return whole


def check_whole_size(size: int) -> None:
    if size > MAX_WHOLE_BYTES:
        raise ValueError(
            f"it has to be read whole, and is over the limit of {MAX_WHOLE_BYTES >> 30} GB; "
            "write JSONL, CSV or a plain Parquet file"
        )


def check_row_size(size: int, block: Block) -> None:
    """For a row that starts `block`."""
    if size > MAX_ROW_BYTES:
        raise ValueError(
            f"the row at line {block.line_at(0)} is over the limit of {MAX_ROW_BYTES >> 20} MB"
        )


def detect_encoding(data: bytes) -> str:
    """Name the encoding of a file that starts with `data`."""
    import chardet

    name = chardet.detect(data, max_bytes=_SAMPLE_BYTES, exclude_encodings=["utf-7"])["encoding"]
    name = codecs.lookup(name or "utf-8").name
    return "utf-8" if name == "ascii" else name


def _invalid(line: int, encoding: str) -> ValueError:
    return ValueError(
        f"line {line} is not valid {encoding}; name the file's encoding with --encoding"
    )


def decode(data: bytes, encoding: str) -> str:
    """A whole document, without a byte-order mark or the last line's end."""
    _refuse_binary(data)
    try:
        return data.decode(encoding).removeprefix("\ufeff").removesuffix("\n")
    except UnicodeDecodeError as error:
        raise _invalid(data.count(b"\n", 0, error.start) + 1, encoding) from None


class Text:
    """The lines of a stream. `start` is the first of them, to look at."""

    def __init__(
        self, stream: IO[bytes], encoding: str | None, path: str | None = None, live: bool = False
    ) -> None:
        """`path` is where the same bytes can be read again, if anywhere. With `live`, lines on a
        pipe are handed on as they arrive."""
        live = live and not path and isinstance(getattr(stream, "raw", None), io.FileIO)
        stream = cast(IO[bytes], Bursts(stream)) if live else stream
        head = read(stream, BLOCK_BYTES)
        _refuse_binary(head)
        self._named = bool(encoding)
        self.encoding = codecs.lookup(encoding or detect_encoding(head)).name
        if self.encoding in ("utf-8", "utf-8-sig") and (b"\n" in head or b"\r" not in head):
            self.path, left = path, sys.maxsize if live or len(head) == BLOCK_BYTES else 0
            blocks = _cut(head.removeprefix(codecs.BOM_UTF8), _reader(stream, left))
        else:
            self.path = None
            blocks = _cut(b"", _recoder(head, stream, self.encoding))
        seen, size = [], 0
        for block in blocks:
            seen.append(block)
            check_row_size(size := size + len(block.data), seen[0])
            if re.search(rb"\S", block.data):
                break
        self.start = b"".join(block.data for block in seen)
        self.arriving = live and not stream.closed  # `start` is only what has come so far
        self._blocks = chain(iter(seen), blocks)

    def spans(self, size: int) -> list[range]:
        """Ranges of about `size` bytes that can be read apart; none if the file has to be whole."""
        total = os.path.getsize(self.path) if self.path else 0
        count = -(-total // size)
        return [range(total * i // count, total * (i + 1) // count) for i in range(count)]

    def blocks(self, span: range | None = None) -> Iterator[Block]:
        """All the lines, or those that start in a span."""
        if span is None:
            yield from self._blocks
            return
        assert (path := self.path)
        with open(path, "rb") as file:
            stop, start = _line_start(file, span.stop), _line_start(file, span.start)

            @cache
            def skipped() -> int:
                with open(path, "rb") as again:
                    return sum(whole_lines(b.data)[1] for b in _cut(b"", _reader(again, start)))

            yield from _cut(b"", _reader(file, max(0, stop - start)), skipped)

    @property
    def notes(self) -> list[str]:
        if self._named or self.encoding.startswith("utf"):
            return []
        return [f"read as {self.encoding}; --encoding overrides this"]


def _refuse_binary(head: bytes) -> None:
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
        raise ValueError("this is an archive; unpack it first")
    if head.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise ValueError("this is an archive or a workbook; unpack it, or pass --format xlsx")
    if head.startswith(b"PAR1\x15"):
        raise ValueError("this is a Parquet file; pass --format parquet")


def _line_start(file: IO[bytes], offset: int) -> int:
    """Go to the first line that starts at or after `offset`."""
    file.seek(max(0, offset - 1))
    if not offset:
        return file.seek(3 if file.read(3) == codecs.BOM_UTF8 else 0)
    while (piece := file.readline(BLOCK_BYTES)) and not piece.endswith(b"\n"):
        pass
    return file.tell()


def _reader(stream: IO[bytes], left: int) -> _Extend:
    """Reads at most `left` bytes, straight into the memory that the parsers will see."""

    def extend(rest: memoryview) -> memoryview:
        nonlocal left
        kept = len(rest)
        room = min(left, max(BLOCK_BYTES, min(kept, MAX_ROW_BYTES + 1 - kept)))
        data = memoryview(pa.allocate_buffer(kept + room)).cast("B")
        data[:kept] = rest
        with intact():
            size = stream.readinto(data[kept:])  # type: ignore[attr-defined]
        # Other streams read short only at their end, which a terminal reports only once.
        left = left - size if size == room or isinstance(stream, Bursts) else 0
        return data[: kept + size]

    return extend


def _recoder(head: bytes, stream: IO[bytes], encoding: str) -> _Extend:
    """Recodes to UTF-8. In a file with no LF, CR ends the lines."""
    decoder, line, line_end = codecs.getincrementaldecoder(encoding)(), 1, ""

    def extend(rest: memoryview) -> memoryview:
        nonlocal head, line, line_end
        while True:
            chunk, head = head or read(stream, max(BLOCK_BYTES, len(rest))), b""
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeDecodeError as error:
                line += error.object[: error.start].decode(encoding, "replace").count("\n")
                raise _invalid(line, encoding) from None
            if not line_end:
                text = text.removeprefix("\ufeff")
                line_end = "\n" if "\n" in text else "\r" if "\r" in text[:-1] else ""
            if line_end == "\r":
                text = text.replace("\r", "\n")
            line += text.count("\n")
            if text or not chunk:
                return memoryview(bytes(rest) + text.encode())

    return extend


def _cut(head: bytes, extend: _Extend, skipped: Callable[[], int] = int) -> Iterator[Block]:
    rest = Block(memoryview(head), 1, skipped)
    while True:
        size, count = whole_lines(rest.data)
        if size:
            yield rest._replace(data=rest.data[:size])
            rest = Block(rest.data[size:], rest.line + count, skipped)
        check_row_size(len(rest.data), rest)
        data = extend(rest.data)
        if len(data) == len(rest.data):
            break
        rest = rest._replace(data=data)
    if rest.data:
        yield rest._replace(data=memoryview(bytes(rest.data) + b"\n"))
