"""What the comparison and its self-check share: options, and one run from sources to cases."""

import argparse
import shutil
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path

from bench import corpora
from bench.compare import builds, lockstep


def parser_for(module: str, description: str | None, cases: str = "") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    add = parser.add_argument
    add("-k", default=cases, metavar="EXPRESSION", help="only these cases, as in pytest")
    add("--instructions", action="store_true", help="count instructions in place of timing")
    add("--data", type=Path, default=corpora.DATA, metavar="DIR", help="the corpora, if any")
    add("--cache", type=Path, default=builds.CACHE, metavar="DIR", help="default: %(default)s")
    return parser


def run(sides: list[builds.Sources], options: argparse.Namespace) -> list[lockstep.Case]:
    """Both sides get this checkout's cases, from a copy, so that work here can go on."""
    with tempfile.TemporaryDirectory(prefix="fastme-compare-") as folder:
        scratch, cache = Path(folder), options.cache.resolve()
        copies = [builds.install(s, scratch / n, cache) for s, n in zip(sides, "AB", strict=True)]
        shutil.copytree(builds.CHECKOUT / "bench", scratch / "suite" / "bench")
        chosen = ["-k", options.k, f"--data={options.data.resolve()}"]
        chosen += ["--shrink"] if options.instructions else []
        suite = lockstep.Suite(scratch / "suite", chosen)
        return lockstep.compare(copies, suite, options.instructions)


def exit_with(main: Callable[[], int]) -> None:
    try:
        sys.exit(main())
    except ValueError as error:
        print(f"error: {error}", file=sys.stderr)
    except Exception:  # Python's own status, 1, would read as a regression
        traceback.print_exc()
    sys.exit(2)
