"""Imports run one way, and prediction starts without the slow libraries."""

import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import fastme
from tests.toy import fit

PACKAGE = Path(fastme.__file__).parent
LAYERS = [
    "_native checks atomic feed",
    "arrays",
    "execution",
    "text",
    "features",
    "selection solvers generative store data",
    "models",
    "estimators distributed scoring io evaluation tuning",
    "cli",
    "example",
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


@pytest.mark.parametrize("package", ["scipy", "sklearn"])
def test_prediction_does_not_import(package, tmp_path):
    fit().save(tmp_path / "model")
    script = (
        "import sys, fastme.cli; from fastme.models import load_model;"
        "print(*load_model(sys.argv[1]).predict(iter(['apple'])), sys.argv[2] in sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path / "model", package]
    assert subprocess.check_output(command, text=True).split() == ["fruit", "False"]
