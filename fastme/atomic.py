"""Writing a file so that readers see the old one or the whole new one, never a part."""

import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well, and vanishes otherwise."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or device cannot be replaced
        with open(path, "wb") as stream:
            yield stream
        return
    target = os.path.realpath(path)
    temporary = f"{_stem(target)}-{os.urandom(6).hex()}.tmp"
    try:
        with open(temporary, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        if error.errno and error.filename in (None, temporary):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):
            os.remove(temporary)


def remove_leftovers(paths: Iterable[str]) -> None:
    """Removes what `replacing` had written for these paths when its process was killed."""
    stems = {_stem(os.path.realpath(path)) for path in paths}
    for folder in set(map(os.path.dirname, stems)):
        with suppress(FileNotFoundError):
            for name in os.listdir(folder):
                if (path := os.path.join(folder, name)).rpartition("-")[0] in stems:
                    os.remove(path)


def _stem(target: str) -> str:
    folder, name = os.path.split(target)
    return os.path.join(folder, f".fastme-{zlib.crc32(os.fsencode(name)):08x}")
