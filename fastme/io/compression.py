"""gzip, bzip2, xz and Zstandard. In all four, whole streams may follow each other in one file."""

import bz2
import io
import lzma
import os
import re
import sys
from collections.abc import Callable
from typing import IO, Protocol

import pyarrow as pa
from isal import igzip

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ENDINGS = (".gz", ".bz2", ".xz", ".zst", ".zstd")
ZSTD_WINDOW_LOG = 31  # as `zstd --long=31` writes, and the most that the library takes
_PIECE_BYTES = 1 << 20


class _Decompressor(Protocol):
    """Of one stream."""

    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int) -> bytes: ...


_GZIP = rb"\x1f\x8b"
_DECOMPRESSORS: dict[bytes, Callable[[], _Decompressor]] = {
    rb"BZh\d(1AY&SY|\x17rE8P\x90)": bz2.BZ2Decompressor,  # a block, or the end of an empty stream
    rb"\xfd7zXZ\0": lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ),
    # A frame, or one to skip, as pzstd writes.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": lambda: zstd.ZstdDecompressor(
        options={zstd.DecompressionParameter.window_log_max: ZSTD_WINDOW_LOG}
    ),
}


def split_compression(path: str) -> tuple[str, str]:
    stem, ending = os.path.splitext(path)
    return (stem, ending.lower()) if ending.lower() in ENDINGS else (path, "")


def compress(data: pa.Buffer, ending: str) -> bytes:
    """One whole stream, with a checksum."""
    if ending == ".gz":
        return pa.Codec("gzip", 3).compress(data, asbytes=True)
    if ending in (".zst", ".zstd"):
        return zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1})
    return bz2.compress(data) if ending == ".bz2" else lzma.compress(data)


def decompressed(file: io.BufferedReader, path: str) -> IO[bytes]:
    """The contents of a file, by its first bytes. One that is not compressed is returned itself."""
    start = file.peek(10)
    if re.match(_GZIP, start):
        return igzip.open(file)
    for signature, decompressor in _DECOMPRESSORS.items():
        if re.match(signature, start):
            return io.BufferedReader(_Streams(file, decompressor))
    # A browser may unpack a download and keep its name. Lines of text have no low control bytes.
    if (ending := split_compression(path)[1]) and not re.match(rb"(?=.*\n)[^\0-\x08]*\Z", start):
        raise ValueError(f"the file is damaged or cut short (it does not start as a {ending} file)")
    return file


class _Streams(io.RawIOBase):
    """Every stream of a file, with any zero padding between them skipped.

    `bz2.open` and `lzma.open` take a damaged or padded later stream for the end of the file.
    """

    def __init__(self, file: IO[bytes], decompressor: Callable[[], _Decompressor]) -> None:
        self.file, self.decompressor, self.stream = file, decompressor, decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        while True:
            data = b""
            if self.stream.eof:
                data = self.stream.unused_data
                while not (data := data.lstrip(b"\0")):
                    if not (data := self.file.read(io.DEFAULT_BUFFER_SIZE)):
                        return 0
                self.stream = self.decompressor()
            elif self.stream.needs_input and not (data := self.file.read(_PIECE_BYTES // 4)):
                raise EOFError("it ends inside a stream")
            if piece := self.stream.decompress(data, min(len(buffer), _PIECE_BYTES)):
                buffer[: len(piece)] = piece
                return len(piece)
