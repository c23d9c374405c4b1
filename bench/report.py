"""Markdown tables whose cells may be judged against a target."""

import os
import platform
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path


@dataclass
class Check:
    """A figure and the bound it has to keep; `style` formats both."""

    value: float
    target: float
    style: str = "{:.2f}x"
    at_most: bool = False
    met: bool = field(init=False)

    def __post_init__(self) -> None:
        self.met = bool(self.value <= self.target if self.at_most else self.value >= self.target)

    def __str__(self) -> str:
        bound = f"{'≤' if self.at_most else '≥'} {self.style.format(self.target)}"
        return f"{self.style.format(self.value)} ({bound}: {'met' if self.met else '**missed**'})"


Cell = str | int | float | Check | None
Row = dict[str, Cell]


@dataclass
class Table:
    """Rows keyed by column heading. A column that no row fills is left out."""

    title: str
    rows: list[Row]
    note: str = ""

    def checks(self) -> list[Check]:
        return [cell for row in self.rows for cell in row.values() if isinstance(cell, Check)]

    def __str__(self) -> str:
        headings = dict.fromkeys(heading for row in self.rows for heading in row)
        columns = [h for h in headings if any(row.get(h) is not None for row in self.rows)]
        body = [[_format(row.get(column)) for column in columns] for row in self.rows]
        lines = [f"| {' | '.join(cells)} |" for cells in [columns, ["---"] * len(columns), *body]]
        return "\n\n".join(filter(None, [f"## {self.title}", "\n".join(lines), self.note])) + "\n"


def _format(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.4g}" if abs(cell) < 1000 else f"{cell:,.0f}"
    return "" if cell is None else str(cell)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def describe_machine(packages: Iterable[str]) -> str:
    """The processor and the versions that a set of figures belongs to."""
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.read_text().partition("model name")[2] if cpuinfo.exists() else ""
    processor = model.partition("\n")[0].strip(":\t ") or platform.machine()
    versions = [f"Python {platform.python_version()}"]
    for package in packages:
        try:
            versions.append(f"{package} {version(package)}")
        except PackageNotFoundError:
            continue
    return f"{processor}, {os.cpu_count()} cores; {', '.join(versions)}"
