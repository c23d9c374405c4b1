"""Rerun the paper's Reuters experiment, and print Markdown tables of break-even points.

Exits with 1 if a target is missed.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench import corpora
from bench.fragos.speed import speed
from bench.fragos.task import Reuters
from bench.report import Check, Row, Table, describe_machine
from fastme import TextClassifier, WeightedMaxEntClassifier
from fastme.models.weighted_maxent import settings as wmem


def micro(task: Reuters, **settings: Any) -> str:
    return f"{task.micro(task.scores(WeightedMaxEntClassifier(**settings))):.1f}"


def categories(task: Reuters) -> Iterator[Table]:
    scores = {s.upper(): task.scores(WeightedMaxEntClassifier(solver=s)) for s in ("iis", "gis")}
    points = {name: task.by_category(own) for name, own in scores.items()}
    rows: list[Row] = [
        {
            "category": category,
            "train": task.train_truth[:, i].sum(),
            "test": task.test_truth[:, i].sum(),
        }
        | {name: f"{own[i]:.1f}" for name, own in points.items()}
        for i, category in enumerate(task.categories)
    ]
    rows.append(
        {"category": "macro"} | {name: f"{np.mean(own):.1f}" for name, own in points.items()}
    )
    rows.append(
        {"category": "micro"} | {name: f"{task.micro(own):.1f}" for name, own in scores.items()}
    )
    yield Table("Break-even by category", rows)


def models(task: Reuters) -> Iterator[Table]:
    rows: list[Row] = [
        {
            "model": type(model).__name__,
            "micro break-even": Check(task.micro(task.scores(model)), target, "{:.1f}"),
        }
        for model, target in ((WeightedMaxEntClassifier(), 89), (TextClassifier(), 93))
    ]
    yield Table("Models at their defaults", rows)


def features(task: Reuters) -> Iterator[Table]:
    rows: list[Row] = [
        {"K": k} | {name: micro(task, n_features=k, weighting=name) for name in wmem.WEIGHTINGS}
        for k in (30, 100, 300, 1000, 2000, 5000)
    ]
    yield Table("Micro break-even by words a category and feature values", rows)


def iterations(task: Reuters) -> Iterator[Table]:
    rows: list[Row] = [
        {"iterations": count}
        | {
            f"{solver.upper()}, {name}": micro(task, solver=solver, weighting=name, max_iter=count)
            for solver in ("iis", "gis")
            for name in ("chi2", "binary")
        }
        for count in (10, 30, 60, 200, 500)
    ]
    yield Table("Micro break-even by iterations", rows)


SECTIONS = {
    section.__name__: section for section in (categories, features, iterations, models, speed)
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.fragos", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    add("--data", type=Path, default=corpora.DATA, metavar="DIR", help="the corpora's folder")
    add("--validate", action="store_true", help="test on the last quarter of the training split")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown: {', '.join(sorted(unknown))}; choose from {', '.join(SECTIONS)}")
    if not (options.data / "reuters").is_dir():
        parser.error(f"no reuters folder in {options.data}; pass --data")
    print(describe_machine(["fastme", "scipy", "nltk"]), end="\n\n")
    task, met = Reuters.load(options.data, options.validate), True
    for name in options.sections or SECTIONS:
        for table in SECTIONS[name](task):
            print(table, flush=True)
            met &= all(check.met for check in table.checks())
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
