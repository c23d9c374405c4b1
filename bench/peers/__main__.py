"""Measure fastme and its peers side by side, and print Markdown tables of ratios and targets.

Exits with 1 if a target is missed or a section fails.
"""

import argparse
import json
import sys
import tempfile
import traceback
from dataclasses import asdict
from pathlib import Path

from bench import corpora
from bench.peers import THREADS, chart, sets
from bench.peers.run import Run
from bench.peers.sections import SECTIONS
from bench.report import Table, describe_machine
from bench.timing import Repeats, limit_threads

PACKAGES = ("fastme", "scikit-learn", "fasttext", "vowpalwabbit", "liblinear-multicore")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.peers", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    add("--sets", default=",".join(sets.ALL), metavar="A,B", help=", ".join(sets.ALL))
    add("--data", type=Path, default=corpora.DATA, metavar="DIR", help="the corpora's folder")
    repeats = f"best of N runs, or of as many as fill {Repeats.budget:g} s (default: %(default)s)"
    add("--repeats", type=int, default=Repeats.runs, metavar="N", help=repeats)
    add("--rows", type=int, metavar="N", help="subsample every split, for a smoke test")
    add("--json", type=Path, metavar="FILE", help="also write the tables as JSON")
    add("--only-fastme", action="store_true", help="skip the peers")
    add("--thorough", action="store_true", help="add fastText at 50 dimensions and 50 epochs")
    add("--fasttext-new", type=Path, metavar="PYTHON", help="an interpreter that has fasttext-new")
    add("--chart", type=Path, metavar="FILE", help="draw the `targets` section as SVG")
    options = parser.parse_args()
    if options.fasttext_new and not options.fasttext_new.is_file():
        parser.error(f"no interpreter at {options.fasttext_new}")
    if options.chart and (options.only_fastme or "targets" not in (options.sections or SECTIONS)):
        parser.error("--chart needs the section `targets`, with the peers")
    options.sets = options.sets.split(",")
    for chosen, known in ((options.sections, SECTIONS), (options.sets, sets.ALL)):
        if unknown := [name for name in chosen if name not in known]:
            parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")
    if not options.data.is_dir():
        parser.error(
            f"no corpora in {options.data}; pass --data, or run `pytest bench` without any"
        )
    return options


def main() -> int:
    options = parse_arguments()
    sections = options.sections or list(SECTIONS)
    limit_threads(THREADS)
    setting = (
        f"{describe_machine(PACKAGES)}. {THREADS} threads; best of {options.repeats} runs, "
        f"or of as many as fill {Repeats.budget:g} s."
    )
    if options.rows:
        setting += f" Subsamples of {options.rows} rows: the targets are for the whole sets."
    print(setting, end="\n\n", flush=True)

    tables: list[Table] = []
    failed = []
    with tempfile.TemporaryDirectory(prefix="fastme-bench-") as scratch:
        run = Run(
            options.sets,
            options.data,
            Path(scratch),
            Repeats(options.repeats),
            rows=options.rows,
            with_peers=not options.only_fastme,
            thorough=options.thorough,
            time_prediction="predict" in sections or "targets" in sections,
            fasttext_new=options.fasttext_new,
        )
        for section in sections:
            try:
                for table in SECTIONS[section](run):
                    if table.rows:
                        tables.append(table)
                        print(table, flush=True)
            except Exception:  # a long run keeps what its other sections can measure
                traceback.print_exc()
                failed.append(section)
            report = {"setting": setting, "failed": failed, "tables": list(map(asdict, tables))}
            if options.json:
                options.json.write_text(json.dumps(report, indent=1) + "\n")

    if options.chart and "targets" not in failed:
        chart.draw(report, options.chart)
    met = [check.met for table in tables for check in table.checks()]
    print(f"{sum(met)} of {len(met)} targets met.", *(f"Section {s} failed." for s in failed))
    return int(bool(failed) or not all(met))


if __name__ == "__main__":
    sys.exit(main())
