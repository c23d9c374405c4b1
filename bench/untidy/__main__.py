"""python -m bench.untidy [SECTION ...]; the exit status is 1 if a claim does not hold."""

import argparse
from pathlib import Path

from bench.corpora import DATA, Split, load
from bench.report import Table
from bench.untidy import claims

SECTIONS = {
    section.__name__: section
    for section in (
        claims.copies,
        claims.groups,
        claims.drift,
        claims.imbalance,
        claims.wrong_labels,
        claims.updates,
        claims.seeds,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument(
        "--set-aside",
        action="store_true",
        help="measure on a quarter of each training split, as is right for choosing constants",
    )
    args = parser.parse_args()

    def source(name: str) -> tuple[Split, Split]:
        train = load(name, data=args.data)
        if not args.set_aside:
            return train, load(name, "test", data=args.data)
        rows = range(len(train.texts))
        return train.take([row for row in rows if row % 4]), train.take(rows[::4])

    met = True
    for name in args.sections or SECTIONS:
        section = SECTIONS[name]
        table = Table(name.replace("_", " "), list(section(source, args.data)), section.__doc__)
        print(table, flush=True)
        met &= all(check.met for check in table.checks())
    return int(not met)


if __name__ == "__main__":
    raise SystemExit(main())
