"""Finds the entry points of fastme's extension modules, and sees which ones the cases reach."""

import ctypes
import gc
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any

import fastme


class Watcher:
    """Wraps every public function and method that a .pyx file defines, for the rest of the run."""

    def __init__(self) -> None:
        self.unreached: set[str] = set()
        self._measuring = False
        root = Path(fastme.__file__).parent
        wrappers = {}
        for path in sorted(root.rglob("*.pyx")):
            name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
            for key, value in vars(import_module(name)).items():
                if key.startswith("_") or getattr(value, "__module__", None) != name:
                    continue
                if isinstance(value, type):
                    self._wrap_methods(value)
                else:
                    wrappers[id(value)] = self._wrap(value, f"{name}.{key}")
        for name, module in list(sys.modules.items()):  # `from ... import` has made copies
            if name.startswith(("fastme.", "bench.")):
                for key, value in list(vars(module).items()):
                    if id(value) in wrappers:
                        setattr(module, key, wrappers[id(value)])

    def _wrap_methods(self, owner: type) -> None:
        (members,) = gc.get_referents(vars(owner))  # an extension type refuses setattr
        for key, value in list(members.items()):
            if callable(value) and not key.startswith("_"):
                wrapper = self._wrap(value, f"{owner.__module__}.{owner.__name__}.{key}")
                members[key] = staticmethod(wrapper) if isinstance(value, staticmethod) else wrapper
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))

    def _wrap(self, function: Callable[..., Any], name: str) -> Callable[..., Any]:
        self.unreached.add(name)

        @wraps(function)
        def wrapper(*args: Any, **settings: Any) -> Any:
            if self._measuring:
                self.unreached.discard(name)
            return function(*args, **settings)

        return wrapper

    def run(self, function: Callable[..., Any], *args: Any) -> Any:
        """Only what is called in here counts as reached; a case's set-up does not."""
        self._measuring = True
        try:
            return function(*args)
        finally:
            self._measuring = False
