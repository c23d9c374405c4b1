"""Python values in files of the job's own, with their arrays laid out to be mapped back."""

import io
import os
import pickle
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fastme.arrays import CACHE_LINE, aligned_zeros
from fastme.execution._mapping import Mapping


def flatten(value: Any, pickler: Callable[..., Any] = pickle.Pickler) -> list[memoryview]:
    """A pickle, and then each array's own memory."""
    stream = io.BytesIO()
    buffers: list[pickle.PickleBuffer] = []
    pickler(stream, 5, buffer_callback=buffers.append).dump(value)
    return [stream.getbuffer(), *(buffer.raw() for buffer in buffers)]


def as_arrays(chunks: list[memoryview]) -> list[np.ndarray]:
    return [np.frombuffer(chunk, np.uint8) for chunk in chunks]


def write(path: str, chunks: list[memoryview], checksum: bool) -> None:
    """The file holds int64s (CRC-32 or 0, the number of chunks, their sizes), then the chunks,
    each from a cache line. It appears whole or not at all."""
    padded = [np.array([len(chunks), *map(len, chunks)], np.int64).tobytes()]
    at = 8 + len(padded[0])
    for chunk in chunks:
        padded += [bytes(-at % CACHE_LINE), chunk]  # type: ignore[list-item]
        at += -at % CACHE_LINE + len(chunk)
    crc = 0
    for part in padded if checksum else ():
        crc = zlib.crc32(part, crc)
    try:
        with open(f"{path}.part", "wb") as file:
            file.writelines([crc.to_bytes(8, "little"), *padded])
        os.replace(f"{path}.part", path)
    except OSError as error:
        with suppress(OSError):
            os.remove(f"{path}.part")
        raise OSError(error.errno, error.strerror, path) from None


def mapped(path: str, checksum: bool = False) -> list[memoryview]:
    """The chunks, which may be changed without changing the file."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        whole = memoryview(Mapping(file, size) if size else b"")
    count, chunks = int.from_bytes(whole[8:16], "little"), []
    at = 16 + 8 * count
    for length in np.frombuffer(whole, np.int64, count, 16).tolist() if at <= size else ():
        at += -at % CACHE_LINE
        chunks.append(whole[at : at + length])
        at += length
    if at != size or (checksum and zlib.crc32(whole[8:]) != int.from_bytes(whole[:8], "little")):
        raise ValueError(f"{path} is damaged or cut short; delete it and run again")
    return chunks


def copied(chunks: Sequence[Any]) -> list[memoryview]:
    """For a value that will be held for long: a mapping keeps its file's room on disk."""
    copies = [aligned_zeros((len(chunk),), np.uint8).data for chunk in chunks]
    for copy, chunk in zip(copies, chunks, strict=True):
        np.frombuffer(copy, np.uint8)[:] = np.frombuffer(chunk, np.uint8)  # without the GIL
    return copies


def unflatten(chunks: list[memoryview], unpickler: Callable[..., Any] = pickle.Unpickler) -> Any:
    return unpickler(io.BytesIO(chunks[0]), buffers=chunks[1:]).load()
