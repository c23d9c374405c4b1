"""Values kept in memory while there is room, and on disk after that."""

import fcntl
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from glob import escape, glob
from typing import Any

from fastme.execution import spill_files

PREFIX = "fastme-spill-"
LOCK = "lock"


class File:
    """A spilled value's path. The file goes when the last user of this object does."""

    def __init__(self, store: "Store", path: str) -> None:
        self.path = path
        weakref.finalize(self, store.discard, path)


class Kept:
    """A value in memory, in a file, or both."""

    def __init__(self, value: Any = None, file: File | None = None, size: int = 0) -> None:
        self.value, self.file, self.size = value, file, size

    def get(self, mapped: bool = True) -> Any:
        value, file = self.value, self.file
        if value is not None or file is None:
            return value
        chunks = spill_files.mapped(file.path)
        return spill_files.unflatten(chunks if mapped else spill_files.copied(chunks))


class Store:
    """Without a `folder`, a temporary one is made when the first value spills."""

    def __init__(self, room: int, folder: str | None = None) -> None:
        self.room, self.spilled = room, 0  # bytes
        self._lasting, self._closed = folder is not None, False
        self._resident = weakref.WeakKeyDictionary[Kept, Callable[[], Any]]()
        self._used = 0
        self._mutex = threading.RLock()  # a finaliser may run while its thread holds it
        self.folder, self._lock = folder, None if folder is None else lock(folder)

    @property
    def free(self) -> int:
        return self.room - self._used

    def reserve(self, size: int, owner: Any) -> Callable[[], Any]:
        """Counts these bytes as used until `owner` is gone, or the function returned is called."""
        self._use(size)
        return weakref.finalize(owner, self._use, -size)

    def _use(self, size: int) -> None:
        with self._mutex:
            self._used += size

    def keep(self, value: Any) -> Kept:
        kept = Kept(value, None, sum(map(len, spill_files.flatten(value))))
        with self._mutex:
            if kept.size <= self.free:
                self._resident[kept] = self.reserve(kept.size, kept)
                return kept
        self.persist(kept)
        kept.value = None
        return kept

    def resize(self, room: int) -> None:
        """Spills what no longer fits."""
        with self._mutex:
            self.room, evicted = room, []
            for kept in list(self._resident) if self.free < 0 else ():
                if self.free < 0:
                    self._resident.pop(kept)()
                    evicted.append(kept)
        for kept in evicted:
            self.persist(kept)
            kept.value = None

    def persist(self, kept: Kept) -> File:
        """Writes the value, unless it is on disk already."""
        if kept.file is None:
            path = os.path.join(self._own_folder(), f"{os.urandom(8).hex()}.shard")
            spill_files.write(path, spill_files.flatten(kept.value), self._lasting)
            kept.file = File(self, path)
            self.spilled += kept.size
        return kept.file

    def discard(self, path: str) -> None:
        if not self._closed:
            with suppress(OSError):
                os.remove(path)

    def close(self) -> None:
        """A folder that was given keeps its files."""
        self._closed = True
        if self.folder and not self._lasting:
            shutil.rmtree(self.folder, ignore_errors=True)
        if self._lock is not None:
            os.close(self._lock)

    def _own_folder(self) -> str:
        with self._mutex:
            if self.folder is None:
                parent = spill_parent()
                _remove_abandoned(parent)
                # It takes its name once locked, so that no other job thinks it abandoned.
                fresh = tempfile.mkdtemp(prefix=f".{PREFIX}", dir=parent)
                self._lock = lock(fresh)
                self.folder = os.path.join(parent, os.path.basename(fresh)[1:])
                os.rename(fresh, self.folder)
            return self.folder


def spill_parent() -> str:
    """$TMPDIR, or else /var/tmp, since /tmp often lies in memory."""
    on_disk = "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK)
    return "/var/tmp" if on_disk else os.environ.get("TMPDIR") or tempfile.gettempdir()


def lock(folder: str) -> int:
    """A descriptor that marks the folder as in use until it is closed or the process dies."""
    descriptor = os.open(os.path.join(folder, LOCK), os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise ValueError(f"{folder} is in use by another training run") from None
    return descriptor


def _remove_abandoned(parent: str) -> None:
    """Removes what this user's killed jobs left behind."""
    for path in glob(os.path.join(escape(parent), f"{PREFIX}*", LOCK)):
        folder = os.path.dirname(path)
        with suppress(OSError, ValueError):
            if os.lstat(folder).st_uid == os.getuid():
                os.close(lock(folder))
                shutil.rmtree(folder)
