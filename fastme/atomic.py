"""Writing a file so that readers see the old one or the whole new one, never a part."""

import fcntl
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
            lock(file.fileno())  # against `remove_leftovers` in another process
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
        for name in os.listdir(folder) if os.path.isdir(folder) else ():
            if (path := os.path.join(folder, name)).rpartition("-")[0] in stems:
                with suppress(FileNotFoundError, PermissionError), open(path, "r+b") as file:
                    if lock(file.fileno()):
                        os.remove(path)


def lock(descriptor: int) -> bool:
    """Holds a file or folder until it is closed or the process dies. False if another holds it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # some network file systems have no locks
        return not isinstance(error, BlockingIOError)
    return True


def _stem(target: str) -> str:
    folder, name = os.path.split(target)
    return os.path.join(folder, f".fastme-{zlib.crc32(os.fsencode(name)):08x}")
