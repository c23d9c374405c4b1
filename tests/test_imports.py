"""Imports run one way, and prediction starts without the slow libraries."""

import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import fastme
from fastme.models.registry import MODELS
from tests.toy import fit

PACKAGE = Path(fastme.__file__).parent
LAYERS = [
    "_native checks atomic feed lazy version pickles",
    "arrays",
    "execution",
    "text",
    "features",
    "selection solvers generative store data",
    "models",
    "estimators distributed scoring io evaluation tuning",
    "cli",
    "example released_pickles",
]
LEVEL = {name: level for level, layer in enumerate(LAYERS) for name in layer.split()}
SOURCES = [p for p in PACKAGE.rglob("*.p*") if p.suffix in (".py", ".pyx", ".pxd")]


def imports_of(path):
    """Dotted names, including those imported inside functions and by Cython."""
    source = path.read_text("utf-8")
    names = re.findall(r"^ *c?import ([\w.]+)", source, re.MULTILINE)
    for module, rest in re.findall(r"^ *from ([\w.]+) c?import (\([^)]*|.*)", source, re.MULTILINE):
        module = resolve_name(module, ".".join(path.relative_to(PACKAGE.parent).parent.parts))
        names += [f"{module}.{name}" for name in re.findall(r"\w+", rest)]
    return [name.split(".") for name in names]


def test_imports_run_one_way():
    wrong = []
    for path in SOURCES:
        own = path.relative_to(PACKAGE).parts[0].split(".")[0]
        if own.startswith("__"):
            continue
        assert own in LEVEL, f"give {own} a place in LAYERS"
        for library, part, *_ in (name + [""] for name in imports_of(path)):
            upward = library == "fastme" and LEVEL.get(part, 0) > LEVEL[own]
            slow = library == "sklearn" or (library, part) == ("fastme", "estimators")
            if upward or (slow and own != "estimators"):
                wrong.append(f"{path} imports {library}.{part}")
    assert not wrong


def module_of(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)


def test_there_is_no_cycle_among_modules_or_among_folders():
    """A package's lazy exports are no imports of its own: they count for whoever uses them."""
    modules = {module_of(path) for path in SOURCES}
    graph, folders = {module: set() for module in modules}, {}
    for path in SOURCES:
        if "lazy.exports" in path.read_text("utf-8"):
            continue
        for name in imports_of(path):
            prefixes = (".".join(name[:size]) for size in range(len(name), 1, -1))
            graph[module_of(path)] |= {next((p for p in prefixes if p in modules), "fastme")}
    for module, imported in graph.items():
        imported -= {module}
        own = module.split(".")[:2][-1]
        folders.setdefault(own, set()).update({n.split(".")[:2][-1] for n in imported} - {own})
    assert {"models", "io"} <= folders["cli"] and "models" not in folders["data"]
    for each in graph, folders:
        assert len(list(TopologicalSorter(each).static_order())) == len(each)


def test_a_models_folder_is_reached_only_through_its_exports():
    folders, wrong = {entry.folder for entry in MODELS}, []
    for path in SOURCES:
        for name in imports_of(path):
            if name[:2] == ["fastme", "models"] and name[3:] and name[2] in folders:
                inner = (PACKAGE / "models" / name[2]).glob(f"{name[3]}*")
                private = any(own.name.split(".")[0] == name[3] for own in inner)
                if private and name[2] not in path.parts and path.stem != "released_pickles":
                    wrong.append(f"{path} imports {'.'.join(name)}")
    assert not wrong


def test_no_folder_is_crowded():
    sources = [*SOURCES, *PACKAGE.rglob("*.pyi"), *PACKAGE.rglob("*.pxi")]
    sizes = Counter(path.parent for path in sources)
    assert max(sizes.values()) <= 20 and 0 < sizes[PACKAGE / "models"] <= 8


@pytest.mark.parametrize("package", ["scipy", "sklearn"])
def test_prediction_does_not_import(package, tmp_path):
    fit().save(tmp_path / "model")
    script = (
        "import sys, fastme.cli; from fastme.models import load_model;"
        "print(*load_model(sys.argv[1]).predict(iter(['apple'])), sys.argv[2] in sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path / "model", package]
    assert subprocess.check_output(command, text=True).split() == ["fruit", "False"]
