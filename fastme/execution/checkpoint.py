"""Named results that outlive a killed job.

A job is deterministic, so resuming is running it again and loading each result that is there.
"""

import hashlib
import json
import os
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from fastme import _native
from fastme.execution import spill_files
from fastme.execution.spill import LOCK, File, Kept, Store
from fastme.version import __version__

T = TypeVar("T")

IDENTITY = "identity.state"
OWN_FILE = re.compile(rf"{LOCK}|.+\.(state|shard)(\.part)?")


def prepare_folder(path: str | os.PathLike[str]) -> str:
    """Makes or checks a checkpoint's folder. Its files are pickles, so it must be private."""
    folder = os.path.abspath(path)
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise ValueError(f"the checkpoint {path} is a file; name a folder")
    os.makedirs(folder, 0o700, exist_ok=True)
    names, status = os.listdir(folder), os.stat(folder)
    if names and not (LOCK in names and all(map(OWN_FILE.fullmatch, names))):
        raise ValueError(f"the checkpoint folder {path} holds other files; name a new or empty one")
    if names and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        raise ValueError(f"others can write to the checkpoint folder {path}, so it is not loaded")
    if not names:
        os.chmod(folder, 0o700)
    return folder


class _Pickler(pickle.Pickler):
    def __init__(self, store: Store, used: list[File], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.store, self.used = store, used

    def persistent_id(self, item: Any) -> str | None:
        if not isinstance(item, Kept):
            return None
        self.used.append(self.store.persist(item))
        return os.path.basename(self.used[-1].path)


class _Unpickler(pickle.Unpickler):
    def __init__(self, store: Store, used: list[File], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.store, self.used = store, used

    def persistent_load(self, name: str) -> Kept:
        path = os.path.join(str(self.store.folder), name)
        spill_files.mapped(path, checksum=True)
        self.used.append(File(self.store, path))
        return Kept(file=self.used[-1])


class Checkpoint:
    """Does nothing before `begin`, or without a store."""

    def __init__(self, store: Store | None = None) -> None:
        self._store, self.begun = store, False
        self.fresh = store is not None and not os.path.exists(self._path("identity"))
        self._files: dict[str, list[File]] = {}  # those that each saved result refers to

    @property
    def wanted(self) -> bool:
        return self._store is not None

    def begin(self, identity: Any) -> None:
        """`identity` (JSON values) covers the input and every setting that shapes a result."""
        if self._store is None:
            return
        self.begun = True
        self.confirm("identity", [__version__, _native.simd_in_use(), identity])

    def confirm(self, name: str, identity: Any) -> None:
        """For further input, before any result that depends on it is loaded."""
        if self._store is None:
            return
        text = json.dumps(identity, sort_keys=True, default=repr)
        digest = hashlib.sha256(text.encode()).digest()
        if self.once(name, lambda: digest) != digest:
            self.begun = False
            raise ValueError(
                f"the checkpoint in {self._store.folder} comes from other input, other settings "
                "or another build of fastme; delete it, or name another folder"
            )

    def load(self, name: str) -> Any:
        """What was last saved under this name, or None."""
        if self._store is None or not self.begun:
            return None
        used: list[File] = []
        try:
            chunks = spill_files.copied(spill_files.mapped(self._path(name), checksum=True))
            value = spill_files.unflatten(chunks, partial(_Unpickler, self._store, used))
        except FileNotFoundError:
            return None
        self._files[name] = used
        return value

    def save(self, name: str, value: Any) -> None:
        """Replaces the result of this name. A `Kept` within it is written only once."""
        if self._store is not None and self.begun:
            used: list[File] = []
            chunks = spill_files.flatten(value, partial(_Pickler, self._store, used))
            spill_files.write(self._path(name), chunks, checksum=True)
            self._files[name] = used

    def once(self, name: str, compute: Callable[[], T]) -> T:
        value = self.load(name)
        if value is None:
            value = compute()
            self.save(name, value)
        return value

    def clear(self) -> None:
        """For a job that has ended well, or that was refused before it could ever be resumed."""
        if self._store is None:
            return
        folder = str(self._store.folder)
        if self.begun or not os.path.exists(self._path("identity")):
            # The identity goes last: results without it could be taken for another run's.
            for name in sorted(os.listdir(folder), key=lambda name: name in (IDENTITY, LOCK)):
                if OWN_FILE.fullmatch(name):
                    with suppress(FileNotFoundError):
                        os.remove(os.path.join(folder, name))
            with suppress(OSError):
                os.rmdir(folder)

    def _path(self, name: str) -> str:
        assert self._store is not None
        return os.path.join(str(self._store.folder), f"{name}.state")
