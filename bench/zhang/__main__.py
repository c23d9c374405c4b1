"""Redraw Zhang, Wang and Wang's comparison, and measure where CR-MR helps and how fast it is.

Exits with 1 if a target is missed.
"""

import argparse
import sys
from pathlib import Path

from bench import corpora
from bench.report import Table, describe_machine
from bench.zhang import accuracy, sets, speed

SECTIONS = {
    "few-labels": accuracy.few_labels,
    "few-features": accuracy.few_features,
    "max-features": accuracy.max_features,
    "paper": accuracy.paper,
    "lambda": accuracy.sweep,
    "speed": speed.speed,
}


def plot(table: Table, folder: Path) -> None:
    """One panel a classifier: accuracy against the number of features, or against λ."""
    from matplotlib.figure import Figure

    across = "λ" if "λ" in table.rows[0] else "features"
    figure = Figure(figsize=(13, 4), layout="constrained")
    panels = figure.subplots(1, len(accuracy.PAPER_CLASSIFIERS), sharey=True)
    for axes, classifier in zip(panels, accuracy.PAPER_CLASSIFIERS, strict=True):
        for method in dict.fromkeys(row.get("method", "CR-MR") for row in table.rows):
            rows = [row for row in table.rows if row.get("method", "CR-MR") == method]
            axes.plot([r[across] for r in rows], [r[classifier] for r in rows], ".-", label=method)
        axes.set(title=classifier, xlabel=across, ylabel="accuracy, %")
    panels[-1].legend()
    figure.suptitle(table.title)
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / f"{table.title.lower().replace(' ', '-')}.png")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.zhang", description=__doc__)
    add, known = parser.add_argument, (*sets.LONG, *sets.SHORT, *sets.UNTOPICAL)
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    add("--sets", nargs="+", choices=known, help="default: each section's own")
    add("--features", nargs="+", type=int, default=[100, 400, 2000], metavar="K", help="for paper")
    add("--plot", type=Path, metavar="DIR", help="draw paper and lambda there (needs matplotlib)")
    add("--data", type=Path, default=corpora.DATA, metavar="DIR", help="the corpora's folder")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
    if not options.data.is_dir():
        parser.error(f"no corpora in {options.data}; pass --data")
    print(describe_machine(("fastme", "scipy", "scikit-learn")), end="\n\n")
    met = []
    for section in options.sections or SECTIONS:
        for table in SECTIONS[section](options):
            print(table, flush=True)
            met += [check.met for check in table.checks()]
            if options.plot and section in ("paper", "lambda"):
                plot(table, options.plot)
    print(f"{sum(met)} of {len(met)} targets met.")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
