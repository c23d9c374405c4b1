"""Time fastme on inputs that it was not tuned on, and print the worst gaps first.

Exits with 1 if a peer is faster at some job, or a section fails.
"""

import argparse
import json
import sys
import tempfile
import traceback
from dataclasses import asdict
from pathlib import Path

from bench.peers import THREADS
from bench.report import Table, describe_machine, progress
from bench.timing import limit_threads

MAIN_JOB = ("scripts", "lengths", "classes")
FEATURES = ("vectorizer", "maxent", "selection", "mixtures", "ngrams", "models", "commands")
PACKAGES = ("fastme", "scikit-learn", "fasttext", "vowpalwabbit", "liblinear-multicore", "kenlm")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.untuned", description=__doc__)
    add, known = parser.add_argument, MAIN_JOB + FEATURES
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(known)} (default: all)")
    add("--scale", type=float, default=1.0, metavar="X", help="multiplies the rows of every input")
    add("--fasttext-new", type=Path, metavar="PYTHON", help="an interpreter that has fasttext-new")
    add("--json", type=Path, metavar="FILE", help="also write the tables as JSON")
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in known]:
        parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")
    options.sections = options.sections or known
    return options


def main() -> int:
    options = parse_arguments()
    limit_threads(THREADS)  # before NumPy loads
    from bench.untuned import features, gaps, main_job

    found, failed = [], []
    with tempfile.TemporaryDirectory(prefix="fastme-bench-") as scratch:
        bench = gaps.Bench(Path(scratch), options.scale, options.fasttext_new)
        setting = (
            f"{describe_machine(PACKAGES)}. {THREADS} threads. Limits in this run: memory "
            f"bandwidth {bench.bandwidth / 1e9:.1f} GB/s; scan rate {bench.scan_rate / 1e6:.0f} "
            f"MB/s; starting Python with NumPy and Arrow {bench.start_up:.2f} s."
        )
        for name in options.sections:
            try:
                for gap in getattr(main_job if name in MAIN_JOB else features, name)(bench):
                    progress(f"{gap.job}, {gap.input}")
                    found.append(gap)
            except Exception:  # the other sections can still be measured
                traceback.print_exc()
                failed.append(name)

    by_peer = sorted(found, key=lambda gap: (gap.speed_up, -gap.over_limit))
    by_limit = sorted(found, key=lambda gap: -gap.over_limit)[:15]
    tables = [
        Table("Against the fastest peer, worst first", [gap.row() for gap in by_peer]),
        Table("Furthest from their limits", [gap.row() for gap in by_limit]),
    ]
    print(setting + "\n", *tables, *(f"Section {name} failed." for name in failed), sep="\n")
    if options.json:
        report = {"setting": setting, "failed": failed, "tables": list(map(asdict, tables))}
        options.json.write_text(json.dumps(report, indent=1) + "\n")
    return int(bool(failed) or any(gap.speed_up < 1 for gap in found))


if __name__ == "__main__":
    sys.exit(main())
