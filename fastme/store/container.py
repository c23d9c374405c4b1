"""Named arrays and one JSON header in the safetensors layout; see docs/model-format.md.

The safetensors library opens these files. It is not used here because it copies each array and
cannot start the weights on a cache line.
"""

import json
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastme.arrays import CACHE_LINE, aligned_zeros
from fastme.atomic import replacing

FORMAT_VERSION = 1
DTYPES = {"F64": "<f8", "I64": "<i8", "F32": "<f4", "I32": "<i4", "U8": "u1"}
# Every file goes on with these bytes after its first eight, then with the eight of its checksum.
OPENING = b'{"__metadata__":{"fastme":"{\\"checksum\\":\\"'
CHECKSUM = slice(8 + len(OPENING), 16 + len(OPENING))
Arrays = dict[str, np.ndarray]
Path = str | os.PathLike[str]


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)


def checksum(start: Any, *rest: Any) -> bytes:
    """CRC-32 of everything but the checksum's own digits."""
    crc = zlib.crc32(start[: CHECKSUM.start])
    for part in (start[CHECKSUM.stop :], *rest):
        crc = zlib.crc32(part, crc)
    return b"%08x" % crc


def write(path: Path, header: dict[str, Any], arrays: Arrays) -> None:
    parts = serialize(header, arrays)
    with replacing(path) as file:
        file.writelines(parts)


def serialize(header: dict[str, Any], arrays: Arrays) -> list[Any]:
    """The file's bytes, in parts that are views of the arrays."""
    entry = {"checksum": "0" * 8, "format": FORMAT_VERSION, "header": header}
    layout: dict[str, Any] = {"__metadata__": {"fastme": _canonical(entry)}}

    # The layout allows no padding between arrays. Those that are whole cache lines come first, the
    # rest by falling item size, so each is aligned for its type.
    def place(name: str) -> tuple[bool, int, str]:
        return arrays[name].nbytes % CACHE_LINE > 0, -arrays[name].itemsize, name

    codes = {np.dtype(dtype): code for code, dtype in DTYPES.items()}
    names, at = sorted(arrays, key=place), 0
    for name in names:
        array = arrays[name]
        offsets = [at, at := at + array.nbytes]
        layout[name] = {"dtype": codes[array.dtype], "shape": array.shape, "data_offsets": offsets}
    text = _canonical(layout).encode()
    text += b" " * (-(8 + len(text)) % CACHE_LINE)
    start = bytearray(len(text).to_bytes(8, "little") + text)
    data = [np.ascontiguousarray(arrays[name]).reshape(-1).view(np.uint8).data for name in names]
    start[CHECKSUM] = checksum(start, *data)
    return [start, *data]


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turns whatever malformed contents raise into one error that names the file."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as e:
        reason = f"it lacks {e}" if isinstance(e, KeyError) else e
        raise ValueError(f"cannot load {os.fspath(path)}: {reason}") from e


def read(path: Path, mmap: bool = False) -> tuple[dict[str, Any], Arrays]:
    """The header and the arrays, which are views of one buffer."""
    with open(os.fspath(path), "rb") as file, blaming(path):
        if file.read(CHECKSUM.start)[8:] != OPENING:
            raise ValueError("it is not a fastme model, or its start is damaged")
        file.seek(0)
        if mmap:
            contents = np.asarray(np.memmap(file, np.uint8, "r"))
        else:
            contents = aligned_zeros((os.fstat(file.fileno()).st_size,), np.uint8)
            file.readinto(contents.data)
        return parse(contents)


def parse(contents: np.ndarray) -> tuple[dict[str, Any], Arrays]:
    """Undoes `serialize`, given the bytes as uint8."""
    if checksum(contents) != contents[CHECKSUM].tobytes():
        raise ValueError("it is damaged or cut short (the checksum differs); copy it again")
    data_start = 8 + int.from_bytes(contents[:8].tobytes(), "little")
    layout = json.loads(contents[8:data_start].tobytes())
    entry = json.loads(layout.pop("__metadata__")["fastme"])
    if entry["format"] != FORMAT_VERSION:
        raise ValueError(
            f"it has format {entry['format']} and this fastme reads format {FORMAT_VERSION}; "
            "upgrade fastme"
        )
    arrays = {name: _view(contents[data_start:], spec) for name, spec in layout.items()}
    return entry["header"], arrays


def _view(data: np.ndarray, spec: dict[str, Any]) -> np.ndarray:
    start, end = spec["data_offsets"]
    array = data[start:end].view(DTYPES[spec["dtype"]])
    if array.size != math.prod(spec["shape"]) or not array.flags.aligned:
        raise ValueError("an array is out of place")
    return array.reshape(spec["shape"])


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """Undoes `prefixed`."""
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def expect(arrays: Arrays, name: str, dtype: type, shape: tuple[int, ...]) -> np.ndarray:
    """A saved array, if it has that type and shape."""
    if arrays[name].dtype != dtype or arrays[name].shape != shape:
        raise ValueError(f"its array {name!r} does not fit the rest")
    return arrays[name]
