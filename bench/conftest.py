"""Inputs for the benchmark cases, and `measure`, through which each case runs its call."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import pytest

from bench import corpora
from bench.entry_points import Watcher
from bench.tasks import SIZES, Task, Tasks
from bench.timing import peak_rise


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--data", type=Path, default=corpora.DATA, help="the corpora, if any")
    parser.addoption("--shrink", action="store_true", help="cut the large inputs to a fifth")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if "measure" in item.fixturenames and item.config.pluginmanager.hasplugin("benchmark"):
            item.add_marker(pytest.mark.benchmark(max_time=0.3, min_rounds=3))
    items.sort(key=lambda item: item.path.name == "test_coverage.py")  # it looks back on the rest


def _only_checking(config: pytest.Config) -> bool:
    return config.getoption("benchmark_disable", False)


@pytest.fixture(scope="session")
def watcher(pytestconfig: pytest.Config) -> Watcher | None:
    """Only in runs that time nothing."""
    return Watcher() if _only_checking(pytestconfig) else None


@pytest.fixture
def measure(request: pytest.FixtureRequest, watcher: Watcher | None) -> Callable[..., Any]:
    """`measure(function, *arguments)` records the call's time and peak memory, and returns its
    result. The call is made many times, so it must leave its inputs fit for another."""

    def benchmarked(call: Callable[[], Any]) -> Any:
        benchmark = request.getfixturevalue("benchmark")
        if watcher:
            return watcher.run(benchmark, call)
        result = benchmark(call)
        benchmark.extra_info["peak_megabytes"] = round(peak_rise(call), 2)
        return result

    run = request.config.pluginmanager.get_plugin("lockstep") or benchmarked

    def bound(function: Callable[..., Any], *args: Any, **settings: Any) -> Any:
        return run(partial(function, *args, **settings) if args or settings else function)

    return bound


@pytest.fixture(scope="session")
def tasks(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> Tasks:
    shrink = pytestconfig.getoption("shrink") or _only_checking(pytestconfig)
    folder = tmp_path_factory.mktemp("tasks")
    return cache(
        partial(Task.make, data=pytestconfig.getoption("data"), scratch=folder, shrink=shrink)
    )


@pytest.fixture(params=SIZES)
def task(request: pytest.FixtureRequest, tasks: Tasks) -> Task:
    return tasks(request.param)


@pytest.fixture
def large(tasks: Tasks) -> Task:
    return tasks("large")


@pytest.fixture
def sharded(large: Task, monkeypatch: pytest.MonkeyPatch) -> dict[str, int]:
    """Settings under which `large` is trained like a huge corpus: a sample, then shards."""
    monkeypatch.setattr("fastme.execution.budget.LEAST_SCALE", 1)
    return {"max_vocabulary": sum(len(text.split()) for text in large.train.texts) // 24}
