"""A pytest session that runs the case it is told to, and pauses in `measure` to take orders.

Orders and answers are JSON lines on a socket, whose descriptor is the first argument.
"""

import ctypes
import gc
import json
import os
import resource
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from bench.timing import Command, peak_rise, timed


class Channel:
    def __init__(self, end: socket.socket) -> None:
        self._file = end.makefile("rw")
        end.close()  # the file keeps it open

    def send(self, message: Any) -> None:
        print(json.dumps(message), file=self._file, flush=True)

    def receive(self) -> Any:
        """None once the other end is gone."""
        return json.loads(self._file.readline() or "null")

    def close(self) -> None:
        self._file.close()


class Lockstep:
    """The plugin; bench/conftest.py hands its `measure` to the cases."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._errors: list[str] = []
        self._uncollected: dict[str, str] = {}

    def pytest_configure(self, config: pytest.Config) -> None:
        config.pluginmanager.register(self.measure, "lockstep")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._uncollected[report.nodeid] = _reason(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed:
            self._errors.append(_reason(report))

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = {item.nodeid: item for item in session.items if "measure" in item.fixturenames}
        gc.freeze()  # or every collection would walk the libraries
        self._channel.send({"cases": list(items), "uncollected": self._uncollected})
        while order := self._channel.receive():
            item, self._errors = items[order["case"]], []
            # Naming the session as what comes next keeps its fixtures alive.
            item.ihook.pytest_runtest_protocol(item=item, nextitem=session)
            self._channel.send({"error": self._errors[0] if self._errors else None})
        return True

    def measure(self, call: Callable[[], Any]) -> Any:
        seconds, result = timed(call)  # pays for imports and other first-call costs
        if seconds < 0.05:  # quick enough to be looped, so its usual time matters
            seconds, result = timed(call)
        gc.collect()
        self._channel.send({"seconds": seconds})
        while (order := self._channel.receive()) and "meter" in order:
            self._channel.send({"figure": METERS[order["meter"]](call, *order["arguments"])})
        return result


def _reason(report: Any) -> str:
    if isinstance(report.longrepr, tuple):
        return report.longrepr[-1]
    lines = report.longreprtext.splitlines()
    return next((line[1:].strip() for line in lines if line.startswith("E ")), lines[-1])[:160]


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def clocks(call: Callable[[], Any], loops: int) -> tuple[float, float]:
    """Wall and CPU seconds a call."""
    cpu, wall = _cpu_seconds(), time.perf_counter()
    for _ in range(loops):
        call()
    return (time.perf_counter() - wall) / loops, (_cpu_seconds() - cpu) / loops


def instructions(call: Callable[[], Any], switch: str) -> int | None:
    """Under callgrind, which writes its counts beside `switch`. It does not follow a child."""
    if isinstance(call, Command):
        return None
    counter = ctypes.PyDLL(switch)
    gc.disable()  # where a collection falls depends on all that went before
    counter.start()
    call()
    counter.stop()
    gc.enable()
    (dump,) = Path(switch).parent.glob(f"callgrind.{os.getpid()}.*")
    total = int(dump.read_text().rpartition("totals:")[2].split()[0])
    dump.unlink()
    return total


METERS: dict[str, Callable[..., Any]] = {
    "clocks": clocks,
    "memory": peak_rise,
    "instructions": instructions,
}

if __name__ == "__main__":
    plugin = Lockstep(Channel(socket.socket(fileno=int(sys.argv[1]))))
    pytest.main(sys.argv[2:], [plugin])
