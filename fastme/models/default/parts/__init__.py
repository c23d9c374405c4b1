"""The parts that the default model blends, each a `BlendPart`. The first is the main one."""

from importlib import import_module
from types import ModuleType

PARTS = (
    "maxent",
    "naive_bayes",
    "prior",
    "context",
    "ngram",
)


def part_module(name: str) -> ModuleType:
    if name not in PARTS:
        raise ValueError(f"its part {name!r} needs a newer fastme")
    return import_module(f"{__name__}.{name}")
