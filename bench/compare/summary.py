"""The table of a comparison, and what in it fails the run."""

import math

from bench.compare import verdicts
from bench.compare.lockstep import Case
from bench.compare.verdicts import INSTRUCTIONS, MEMORY, OK, REGRESSION, SUSPECT
from bench.report import Row, Table


def fails(case: Case) -> bool:
    """A case that only A cannot run is what a new feature looks like, so it does not fail."""
    return bool(case.errors[1] or case.having(REGRESSION))


def exit_status(cases: list[Case]) -> int:
    """A broken A makes every case look new, which must not pass for "no regression"."""
    if any(map(fails, cases)):
        return 1
    if not any(case.passes for case in cases):
        raise ValueError("A ran none of these cases, so nothing was compared")
    return 0


def verdict(case: Case) -> str:
    before, after = case.errors
    if after:
        return f"{'FAILS ON BOTH' if before else 'FAILS ON B'}: {after}"
    if before:
        return f"only on B; A: {before}"
    for word in (REGRESSION, SUSPECT):
        if metrics := case.having(word):
            return f"{word}: {', '.join(metric.name for metric in metrics)}"
    return OK if case.passes.keys() - {MEMORY} else "memory only"


def table(cases: list[Case], title: str) -> Table:
    rows = []
    for case in sorted(cases, key=lambda case: (fails(case), verdict(case) != OK)):
        row: Row = {"Case": case.name.removeprefix("bench/test_").replace(".py::test_", ": ")}
        for metric, passes in case.passes.items():
            before, after = (metric.scale * x for x in verdicts.medians(verdicts.pooled(passes)))
            ratio = metric.ratio(passes)
            change = "" if metric is MEMORY or math.isnan(ratio) else f" ({ratio - 1:+.1%})"
            style = ".1f" if metric is MEMORY else ".4g"
            row[f"{metric.name}, A → B"] = f"{before:{style}} → {after:{style}}{change}"
        rows.append(row | {"Verdict": verdict(case).replace("|", "\\|")})
    note = (
        f"{len(cases)} cases: {sum(map(fails, cases))} fail, "
        f"{sum(bool(case.having(SUSPECT)) and not fails(case) for case in cases)} unsure, "
        f"{sum(bool(case.errors[0]) and not fails(case) for case in cases)} only on B. "
        f"Thresholds: time {verdicts.TIME_THRESHOLD - 1:+.1%}, "
        f"instructions {INSTRUCTIONS.threshold - 1:+.0%}, "
        f"memory {MEMORY.threshold - 1:+.0%} and {MEMORY.slack} MB."
    )
    return Table(title, rows, note)
