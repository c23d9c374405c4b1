"""Measures training on large corpora: python -m bench.scale FOLDER [SECTION...]

FOLDER takes the generated corpus, which is kept. Each fit runs in a fresh process, from files.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from bench import corpora
from bench.report import Check, Row, Table, describe_machine
from bench.scale import corpus
from bench.scale.fits import CLASSES, Fit, best
from fastme import checks
from fastme.execution import budget

KYOTO = corpora.DATA / "kyoto_ja_en"


def described(found: Fit, memory: int | None = None) -> Row:
    peak = Check(found.peak, memory / 1e6, "{:,.0f}", at_most=True) if memory else found.peak
    return {"seconds": found.seconds, "peak MB": peak, "spilled MB": found.spilled} | {
        "accuracy %": round(found.accuracy, 2)
    }


def growth(args: argparse.Namespace) -> Table:
    """A long run cannot pick a quiet moment, so it is set against the mean of runs around it."""
    tenth, gigabyte = args.size // 10, 10**9
    around = [(tenth, 2 * gigabyte)] * 2
    runs = [(tenth, gigabyte), *around, (args.size, 2 * gigabyte), *around]
    found = [best(1, args.corpus(size), memory=memory) for size, memory in runs]
    rows = [
        {"text MB": size // 10**6, "rows": own.rows, "budget MB": memory // 10**6}
        | described(own, memory)
        | {f"{stage} s": seconds for stage, seconds in own.stages.items()}
        for (size, memory), own in zip(runs, found, strict=True)
    ]
    usual = fmean(own.seconds for run, own in zip(runs, found, strict=True) if run in around)
    rows[3]["time against a tenth"] = Check(found[3].seconds / usual, 12, at_most=True)
    return Table("Ten times the data", rows)


def threads(args: argparse.Namespace) -> Table:
    rows: list[Row] = []
    for name, paths, text in (
        (f"generated, {args.size // 10**7} MB", args.corpus(args.size // 10), "text"),
        ("kyoto", [KYOTO / "train.jsonl.gz"], "tgt"),
    ):
        if paths[0].exists():
            times = [best(1, paths, text, threads=n, memory="2GB").seconds for n in (1, 2) * 3]
            one, two = min(times[::2]), min(times[1::2])
            rows.append({"corpus": name, "one s": one, "two s": two, "gain": Check(one / two, 1.7)})
    return Table("Two threads", rows)


def kyoto(args: argparse.Namespace) -> Table:
    """By default kyoto is one shard. A vocabulary of a million makes it a large corpus."""
    rows, paths = [], [KYOTO / "train.jsonl.gz"]
    for most in "auto", 1_000_000:
        base = best(5, paths, "tgt", most)
        least = budget.fixed_bytes(budget.scale_of(most), base.rows, 2)  # that keeps two threads
        for name, found in (
            ("in memory", base),
            ("spilled", best(5, paths, "tgt", most, memory=least)),
            ("Dask", best(1, paths, "tgt", most, "local")),
        ):
            ratio, moved = found.seconds / base.seconds, abs(found.accuracy - base.accuracy)
            rows.append({"max_vocabulary": str(most), "run": name} | described(found))
            if found is not base:
                rows[-1]["time"] = Check(ratio, 1.5, at_most=True) if name == "spilled" else ratio
                rows[-1]["points moved"] = Check(moved, 0.2, "{:.2f}", at_most=True)
    return Table("kyoto, English side", rows)


def cluster(args: argparse.Namespace) -> Table:
    paths = args.corpus(args.size // 10)
    found = {"one machine": best(1, paths), "Dask": best(1, paths, scheduler="local")}
    rows = [
        {"run": name} | described(own) | {f"{stage} s": s for stage, s in own.stages.items()}
        for name, own in found.items()
    ]
    return Table(f"A local cluster, {args.size // 10**7} MB", rows, "The peak is the client's.")


SECTIONS: dict[str, Callable[[argparse.Namespace], Table]] = {
    section.__name__: section for section in (growth, threads, kyoto, cluster)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--size", type=lambda text: checks.size("--size", text), default="5GB")
    args = parser.parse_args()
    args.corpus = lambda size: corpus.write(args.folder, size, CLASSES)
    print(describe_machine(["numpy", "pyarrow", "distributed"]), end="\n\n")
    met = True
    for name in args.sections or SECTIONS:
        table = SECTIONS[name](args)
        print(table, flush=True)
        met &= all(check.met for check in table.checks())
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
