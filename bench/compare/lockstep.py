"""Two workers, one a revision, that take turns at each case."""

import contextlib
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.compare import verdicts
from bench.compare.verdicts import CPU, INSTRUCTIONS, MEMORY, SUSPECT, WALL, Clock, Metric, Pairs
from bench.compare.worker import Channel
from bench.report import progress

SHORTEST_SAMPLE = 0.004  # seconds; a quicker call is looped
FIRST_PASS = (3, 40, 0.5)  # the least and most pairs, and the seconds after which the least will do
LATER_PASS = (5, 40, 1.2)


@dataclass
class Case:
    name: str
    errors: list[str | None] = field(default_factory=lambda: [None, None])  # before, after
    passes: dict[Metric, list[Pairs]] = field(default_factory=lambda: defaultdict(list))

    def having(self, verdict: str) -> list[Metric]:
        return [metric for metric, found in self.passes.items() if metric.verdict(found) == verdict]


@dataclass(frozen=True)
class Suite:
    folder: Path  # holds the `bench` package, and no `fastme`
    options: list[str]  # for pytest


class Worker:
    def __init__(self, build: Path, suite: Suite, launcher: list[str]) -> None:
        ours, theirs = socket.socketpair()
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        command = [*launcher, sys.executable, "-m", "bench.compare.worker", str(theirs.fileno())]
        command += ["bench", "--rootdir", ".", "-p", "no:cacheprovider", *suite.options]
        command += ["--basetemp", tempfile.mkdtemp(dir=suite.folder)]
        environment = {"PYTHONPATH": str(build), "PYTHONHASHSEED": "0"}
        environment["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads spin, which counts as work
        environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        with theirs:
            self._process = subprocess.Popen(
                command,
                cwd=suite.folder,
                env=os.environ | environment,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
            )
        self._channel = Channel(ours)
        self.alive = True

    def tell(self, **order: Any) -> None:
        with contextlib.suppress(OSError):  # `hear` reports it
            self._channel.send(order)

    def hear(self) -> dict[str, Any]:
        with contextlib.suppress(OSError):
            if answer := self._channel.receive():
                return answer
        self.alive = False
        return {"error": f"the process ended with status {self._process.wait()}"}

    def output(self) -> str:
        self._log.seek(0)
        return self._log.read()[-2000:]

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._log.close()
        with contextlib.suppress(OSError):
            self._channel.close()


class _Failed(Exception):
    """A side has failed in the middle of a case."""


class Pair:
    """Both sides, alive for one pass. Under `switch`, each runs in callgrind on one core."""

    def __init__(self, builds: list[Path], suite: Suite, switch: Path | None) -> None:
        self._switch = switch
        launchers = [_callgrind(switch, side) if switch else [] for side in (0, 1)]
        self._workers = [Worker(b, suite, how) for b, how in zip(builds, launchers, strict=True)]
        self._found = [worker.hear() for worker in self._workers]
        self._paused: set[int] = set()
        for worker in self._workers:
            if not worker.alive:
                output = worker.output()
                self.close()
                raise ValueError(f"the suite did not start:\n{output}")

    @property
    def alive(self) -> bool:
        return all(worker.alive for worker in self._workers)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def cases(self) -> list[Case]:
        """Those of either side. A file that neither can import stands as one failed case."""
        before, after = self._found
        names = dict.fromkeys(after["cases"] + before["cases"])
        broken = [name for name in after["uncollected"] if name in before["uncollected"]]
        cases = [Case(name) for name in [*names, *broken]]
        for case in cases:
            for side, found in enumerate(self._found):
                if case.name not in found["cases"]:
                    file = case.name.partition("::")[0]
                    case.errors[side] = found["uncollected"].get(file, "no such case")
        return cases

    def run(self, case: Case, metrics: list[Metric]) -> None:
        """One pass over one case. A side that lacks the other is still run, for its result."""
        sides = [side for side in (0, 1) if not case.errors[side]]
        for side in sides:
            self._workers[side].tell(case=case.name)
        answers = [self._hear(case, side) for side in sides]
        if len(self._paused) == 2:
            with contextlib.suppress(_Failed):
                self._measure(case, metrics, max(answer["seconds"] for answer in answers))
        for side in sorted(self._paused):
            self._workers[side].tell(finish=True)
            self._hear(case, side)

    def _hear(self, case: Case, side: int) -> dict[str, Any]:
        answer = self._workers[side].hear()
        if "error" in answer:  # the case has ended, with None if it passed
            self._paused.discard(side)
            case.errors[side] = answer["error"]
        else:
            self._paused.add(side)
        return answer

    def _figures(self, case: Case, meter: str, *arguments: Any, together: bool = False) -> Any:
        """One figure a side. The order is drawn by lot, which is what the sign test assumes."""
        sides, figures = random.sample((0, 1), 2), [None, None]
        for group in [sides] if together else [sides[:1], sides[1:]]:
            for side in group:
                self._workers[side].tell(meter=meter, arguments=arguments)
            for side in group:
                figures[side] = self._hear(case, side).get("figure")
            if len(self._paused) < 2:
                raise _Failed
        return tuple(figures)

    def _measure(self, case: Case, metrics: list[Metric], seconds: float) -> None:
        if clocks := [metric for metric in metrics if isinstance(metric, Clock)]:
            self._time(case, clocks, 1 + int(SHORTEST_SAMPLE / seconds))
        if MEMORY in metrics:
            times = 3 if MEMORY in case.passes else 1
            case.passes[MEMORY].append([self._figures(case, "memory") for _ in range(times)])
        if INSTRUCTIONS in metrics:
            counts = self._figures(case, "instructions", str(self._switch), together=True)
            if None not in counts:
                case.passes[INSTRUCTIONS].append([counts])

    def _time(self, case: Case, clocks: list[Clock], loops: int) -> None:
        first = clocks[0] not in case.passes
        least, most, budget = FIRST_PASS if first else LATER_PASS
        pairs: dict[Clock, Pairs] = {WALL: [], CPU: []}
        end = time.monotonic() + budget
        for count in range(1, most + 1):
            before, after = self._figures(case, "clocks", loops)
            for found, pair in zip(pairs.values(), zip(before, after, strict=True), strict=True):
                found.append(pair)
            settled = first and all(map(Clock.clearly_fine, pairs.values()))
            if count >= least and (settled or time.monotonic() > end):
                break
        for clock in clocks:
            case.passes[clock].append(pairs[clock])


def _callgrind(switch: Path, side: int) -> list[str]:
    """On one core fastme starts no threads, whose races would move the count."""
    cores = sorted(os.sched_getaffinity(0))
    tool = ["valgrind", "-q", "--tool=callgrind", "--instr-atstart=no"]
    output = f"--callgrind-out-file={switch.parent}/callgrind.%p"
    return ["taskset", "-c", str(cores[side % len(cores)]), *tool, output]


def _build_switch(folder: Path) -> Path:
    if not shutil.which("valgrind"):
        raise ValueError("counting instructions needs valgrind and its headers")
    source, switch = Path(__file__).with_name("callgrind_switch.c"), folder / "switch.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-O1", source, "-o", switch], check=True)
    return switch


def compare(builds: list[Path], suite: Suite, count_instructions: bool = False) -> list[Case]:
    """Measures every case once, and then the suspects until each has a verdict."""
    plans: list[tuple[list[Metric], Path | None]] = [([WALL, CPU, MEMORY], None)]
    if count_instructions:  # valgrind's own memory would hide fastme's
        plans = [([MEMORY], None), ([INSTRUCTIONS], _build_switch(suite.folder))]
    cases: list[Case] = []
    for metrics, switch in plans:
        for number in range(verdicts.MOST_PASSES):
            if number and not _due(cases, metrics, number):
                break
            pair = Pair(builds, suite, switch)
            try:
                if not cases:
                    cases = pair.cases()
                    due = [(case, metrics) for case in cases]
                else:
                    due = _due(cases, metrics, number)
                progress(f"pass {number + 1}: {len(due)} cases")
                for case, wanted in due:
                    if not pair.alive:  # the last case crashed it
                        pair.close()
                        pair = Pair(builds, suite, switch)
                    pair.run(case, wanted)
            finally:
                pair.close()
    if not cases:
        raise ValueError("no case matches")
    return cases


def _due(cases: list[Case], metrics: list[Metric], number: int) -> list[tuple[Case, list[Metric]]]:
    sound = [case for case in cases if not any(case.errors)]
    if number == 0:
        return [(case, metrics) for case in sound]
    open_ = [case for case in sound if not case.having(verdicts.REGRESSION)]
    due = [(case, [m for m in case.having(SUSPECT) if m in metrics]) for case in open_]
    return [(case, wanted) for case, wanted in due if wanted]
