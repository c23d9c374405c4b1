"""The comparison of two revisions. Its statistics get simulated figures, so nothing is timed."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest
from scipy.stats import binom

from bench.compare import builds, command, lockstep, summary, verdicts
from bench.compare.verdicts import MEMORY, OK, REGRESSION, SUSPECT, WALL

CONFTEST = """
import pytest

@pytest.fixture
def measure(pytestconfig):
    return pytestconfig.pluginmanager.get_plugin("lockstep")
"""
CASES = """
import os
import product

def test_crash(measure):
    measure(lambda: product.AFTER and os._exit(7))

def test_wrong_answer(measure):
    assert measure(lambda: product.AFTER) == 0

def test_memory(measure):
    assert measure(lambda: b"x" * (1 + 30_000_000 * product.AFTER))

def test_same(measure):
    assert measure(lambda: 1) == 1
"""


def simulated_verdict(rng: random.Random, slowdown: float) -> str:
    """Calls vary by 8%, one in ten is held up, and each process has a bias of about 1.5%."""

    def one_pass() -> verdicts.Pairs:
        biases = rng.lognormvariate(0, 0.015), slowdown * rng.lognormvariate(0, 0.015)
        return [
            tuple(b * rng.lognormvariate(0, 0.08) * rng.choice([1] * 9 + [3]) for b in biases)
            for _ in range(30)
        ]

    passes = [one_pass()]
    while WALL.verdict(passes) == SUSPECT and len(passes) < verdicts.MOST_PASSES:
        passes.append(one_pass())
    return WALL.verdict(passes)


def test_noise_raises_no_alarm_and_fifteen_per_cent_does() -> None:
    rng = random.Random(0)
    assert REGRESSION not in {simulated_verdict(rng, 1.0) for _ in range(2000)}
    assert [simulated_verdict(rng, 1.15) for _ in range(300)].count(REGRESSION) >= 285


def test_one_slow_process_is_no_regression() -> None:
    slow, even = [(1.0, 1.5)] * 40, [(1.0, 1.0)] * 8
    assert WALL.verdict([slow, slow, even, even]) == SUSPECT
    assert WALL.verdict([slow, even]) == OK
    assert WALL.verdict([slow] * 4) == REGRESSION


@pytest.mark.parametrize("count", [1, 6, 14, 120])
@pytest.mark.parametrize("level", [0.02, 1e-4])
def test_median_bounds_are_the_sign_tests(count: int, level: float) -> None:
    low, high = verdicts.median_bounds(list(range(1, count + 1)), level)
    assert binom.cdf(low - 1, count, 0.5) <= level < binom.cdf(low, count, 0.5)
    assert high == (count + 1 - low if low else float("inf"))


@pytest.mark.parametrize(
    ("before", "after", "expected"), [(100, 115, REGRESSION), (100, 109, OK), (0, 4, OK)]
)
def test_memory_must_pass_both_bounds(before: float, after: float, expected: str) -> None:
    assert MEMORY.verdict([[(before, after)]] * MEMORY.passes) == expected


def test_sources_of_a_commit_and_of_the_working_tree(tmp_path: Path) -> None:
    for name, text in {"a.py": "old", "k.c": "", "gone.py": "", ".gitignore": "*.so"}.items():
        (tmp_path / name).write_text(text)
    for words in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m a"):
        subprocess.run(["git", *words.split()], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "gone.py").unlink()
    for name in ("a.py", "new.py", "built.so"):
        (tmp_path / name).write_text("new")
    commit, tree = builds.read_sources("HEAD", tmp_path), builds.read_sources(None, tmp_path)
    assert (commit["a.py"], tree["a.py"]) == (b"old", b"new")
    assert commit.keys() ^ tree.keys() == {"gone.py", "new.py"}
    with pytest.raises(ValueError, match="nowhere"):
        builds.read_sources("nowhere", tmp_path)


def test_only_compiled_files_call_for_a_build(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(builds, "version", lambda name: "1")  # Cython need not be installed
    sources = {"fastme/a.py": b"", "csrc/k.h": b""}
    key = builds.native_key(sources)
    assert builds.native_key(sources | {"fastme/a.py": b"x"}) == key
    assert builds.native_key(sources | {"csrc/k.h": b"x"}) != key


@pytest.mark.skipif(not Path("/proc/self/clear_refs").exists(), reason="needs Linux")
def test_no_case_is_dropped(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(lockstep.Pair, "_time", lambda *_: None)
    suite, sides = tmp_path / "suite", [tmp_path / "A", tmp_path / "B"]
    shutil.copytree(
        builds.CHECKOUT / "bench", suite / "bench", ignore=shutil.ignore_patterns("test_*")
    )
    (suite / "bench/conftest.py").write_text(CONFTEST)
    (suite / "bench/test_both.py").write_text(CASES)
    for name in ("added", "removed", "never"):
        case = f"from product import {name}\ndef test_it(measure):\n    measure({name})"
        (suite / f"bench/test_{name}.py").write_text(case)
    for side, text in zip(sides, ["AFTER, removed = 0, int", "AFTER, added = 1, int"], strict=True):
        side.mkdir()
        (side / "product.py").write_text(text)

    cases = lockstep.compare(sides, lockstep.Suite(suite, []))
    found = {case.name.removeprefix("bench/test_"): case for case in cases}
    expected = {
        "added.py::test_it": ("only on B; A: ImportError", False),
        "removed.py::test_it": ("FAILS ON B: ImportError", True),
        "never.py": ("FAILS ON BOTH: ImportError", True),
        "both.py::test_crash": ("FAILS ON B: the process ended with status 7", True),
        "both.py::test_wrong_answer": ("FAILS ON B: assert 1 == 0", True),
        "both.py::test_memory": ("REGRESSION: peak MB", True),
        "both.py::test_same": ("memory only", False),
    }
    assert found.keys() == expected.keys()
    for name, (words, fails) in expected.items():
        assert summary.verdict(found[name]).startswith(words)
        assert summary.fails(found[name]) == fails
    assert "7 cases: 5 fail, 0 unsure, 1 only on B" in str(summary.table(cases, ""))


def test_a_comparison_that_was_not_made_neither_passes_nor_reads_as_a_regression() -> None:
    def status(main) -> int:
        with pytest.raises(SystemExit) as ended:
            command.exit_with(main)
        return ended.value.code

    new, broken = lockstep.Case("new", ["no such case", None]), lockstep.Case("x", [None, "wrong"])
    same = lockstep.Case("same", passes={MEMORY: [[(1.0, 1.0)]]})
    assert status(lambda: summary.exit_status([new, same])) == 0
    assert status(lambda: summary.exit_status([new, broken])) == 1
    assert status(lambda: summary.exit_status([new])) == 2
    assert status(lambda: 1 // 0) == 2
