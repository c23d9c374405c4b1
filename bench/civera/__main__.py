"""Repeats the experiments of Civera and Juan (2006), and prints Markdown tables."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

from bench.civera import CORPORA
from bench.civera.batches import batches
from bench.civera.paper import figures, ngrams
from bench.civera.speed import speed
from bench.civera.targets import targets
from bench.corpora import DATA
from bench.report import describe_machine, progress

SECTIONS = {section.__name__: section for section in (figures, ngrams, targets, batches, speed)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.civera", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=CORPORA)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of corpora")
    parser.add_argument("--trials", type=int, default=3, help="random starts (the paper has 30)")
    parser.add_argument("--rows", type=int, default=10_000, help="for figures and ngrams, at most")
    parser.add_argument("--plots", type=Path, default=Path("build/civera"), help="a folder")
    args = parser.parse_args()
    if not set(args.sections) <= set(SECTIONS):
        parser.error(f"the sections are {', '.join(SECTIONS)}")
    if args.trials < 2:
        parser.error("an interval needs at least two trials")
    if not args.data.is_dir():
        parser.error(f"{args.data} is not a folder; name the corpora's with --data")
    if "speed" in (args.sections or SECTIONS) and not find_spec("kenlm"):
        parser.error("the speed section needs KenLM: pip install kenlm")
    if not find_spec("matplotlib"):
        progress("matplotlib is not installed, so there will be tables but no plots")
        args.plots = None

    print(describe_machine(["fastme", "numpy", "scipy", "kenlm"]), end="\n\n")
    met = True
    for name in args.sections or SECTIONS:
        for table in SECTIONS[name](args):
            print(table, flush=True)
            met &= all(check.met for check in table.checks())
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
