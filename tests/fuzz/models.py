"""Atheris target: loads any model file, read or mapped, and predicts with it. See tests/fuzz/run.

Coverage comes from both the Python and the C.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fastme"]):
    import fastme
    from fastme.models.registry import MODELS
    from fastme.store import container
    from tests.fuzz import files

    for name in fastme.__all__:
        getattr(fastme, name)
    for entry in MODELS:
        getattr(entry.package, entry.model)
    import_module("fastme.models.default.parts.ngram")


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    data = atheris.Mutate(data, max_size) if seed % 8 == 0 else files.mutate(data, seed)
    return files.sealed(data[:max_size])[:max_size]


def main() -> None:
    view = container._view

    def copy_unless_mapped(data, spec):
        """In one buffer, a read past an array lands in the next, where no sanitizer sees it."""
        return view(data, spec).copy() if data.flags.writeable else view(data, spec)

    def test(data: bytes) -> None:
        path.write_bytes(data)
        if files.loads(path, mmap=False):
            assert files.loads(path, mmap=True)

    container._view = copy_unless_mapped
    with tempfile.TemporaryDirectory(dir=".") as folder:
        path = Path(folder, "fuzzed.fastme")
        atheris.Setup(sys.argv, test, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
