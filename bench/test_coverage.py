"""Nothing that fastme offers may go without a benchmark."""

import re
from pathlib import Path

import pytest

import fastme
from bench.entry_points import Watcher
from fastme import cli

HERE = Path(__file__).parent
CASES = "".join(path.read_text() for path in [*HERE.glob("test_*.py"), HERE / "tasks.py"])
NO_KERNELS = {
    f"fastme._native.{name}" for name in ("simd_variants", "simd_in_use", "use_simd", "trim_heap")
}


def test_every_kernel_is_called_by_a_measured_call(
    watcher: Watcher | None, pytestconfig: pytest.Config
) -> None:
    whole = [Path(argument).resolve() for argument in pytestconfig.args] == [HERE.resolve()]
    if not watcher or not whole or pytestconfig.getoption("keyword"):
        pytest.skip("needs the whole of `pytest bench --benchmark-disable`")
    assert not sorted(watcher.unreached - NO_KERNELS), "add a case that calls these"


def test_every_public_name_has_a_case() -> None:
    assert [name for name in fastme.__all__ if not re.search(rf"fastme\.{name}\b", CASES)] == []


def test_every_command_has_a_case() -> None:
    assert [name for name in cli._COMMANDS if f'measure(run, "{name}"' not in CASES] == []
