"""`fastme.tune` beside the default model and fastText's autotune."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from bench import corpora
from bench.peers import THREADS
from bench.peers.contenders import FASTTEXT_QUICK
from bench.peers.sets import Dataset
from bench.report import Check, Row, Table, progress
from bench.timing import in_fresh_process, limit_threads

VALIDATION_SHARE = 0.1
MOST_LOST = 0.3  # points, against the default


def run_fastme(dataset: Dataset, seconds: float, cpu: bool) -> tuple[float, float, float, str]:
    """The accuracy of the default and of the tuned model, the seconds used, and the changes."""
    from fastme import TextClassifier, tune
    from fastme.tuning.result import arguments

    train, test = dataset.raw("train"), dataset.raw("test")
    clock = time.process_time if cpu else time.monotonic
    start = clock()
    tuned = tune(*train, seconds, clock=clock, n_jobs=THREADS)
    used = clock() - start
    progress(str(tuned.tuning_))
    plain = TextClassifier(n_jobs=THREADS).fit(*train)
    changes = arguments(tuned.tuning_.changes) or "none"
    return 100 * plain.score(*test), 100 * tuned.score(*test), used, changes


def run_autotune(dataset: Dataset, seconds: int) -> float:
    """Its accuracy. As with `fasttext supervised -autotune-validation`, the final model does not
    learn from the validation rows."""
    import fasttext

    FASTTEXT_QUICK.prepare(dataset)
    lines = FASTTEXT_QUICK.path(dataset).read_bytes().splitlines(keepends=True)  # shuffled
    held = round(VALIDATION_SHARE * len(lines))
    validation, train = dataset.folder / "validation.autotune", dataset.folder / "train.autotune"
    validation.write_bytes(b"".join(lines[:held]))
    train.write_bytes(b"".join(lines[held:]))
    model = fasttext.train_supervised(
        str(train),
        autotuneValidationFile=str(validation),
        autotuneDuration=seconds,
        thread=THREADS,
        verbose=0,
    )
    pairs = list(
        zip(FASTTEXT_QUICK.labels(dataset, model), dataset.raw("test").labels, strict=True)
    )
    return 100 * sum(found == true for found, true in pairs) / len(pairs)


def compare(dataset: Dataset, args: argparse.Namespace) -> Row:
    progress(f"{dataset.name}: fastme")
    plain, tuned, used, changes = in_fresh_process(run_fastme, dataset, args.seconds, args.cpu)
    row: Row = {"corpus": dataset.name, "default": f"{plain:.2f}", "tuned": f"{tuned:.2f}"}
    row["over the default"] = Check(tuned - plain, -MOST_LOST, "{:+.2f}")
    if args.fasttext:
        progress(f"{dataset.name}: fastText")
        try:
            peer = in_fresh_process(run_autotune, dataset, args.fasttext)
        except RuntimeError as error:  # such as NaN in its final fit; the other sets still count
            row["autotune"], peer = f"failed: {error}", float("nan")
        row.setdefault("autotune", f"{peer:.2f}")
        row["over autotune"] = Check(tuned - peer, 0, "{:+.2f}")
    row["CPU seconds" if args.cpu else "seconds"] = Check(used, args.seconds, "{:.1f}", True)
    return row | {"changes": changes}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=["banking77", "trec", "stackoverflow"])
    parser.add_argument("--seconds", type=float, default=10, help="fastme's budget (default: 10)")
    parser.add_argument("--cpu", action="store_true", help="count that budget in CPU seconds")
    parser.add_argument(
        "--fasttext",
        nargs="?",
        type=int,
        const=120,
        metavar="SECONDS",
        help="also run fastText's autotune, for 120 seconds a set unless told",
    )
    parser.add_argument("--data", type=Path, default=corpora.DATA)
    args = parser.parse_args()
    limit_threads(THREADS)
    with tempfile.TemporaryDirectory() as folder:
        sets = (Dataset.stage(name, args.data, Path(folder), None) for name in args.sets)
        table = Table("Tuning", [compare(s, args) for s in sets], "Test accuracy, in percent.")
    print(table)
    return int(not all(check.met for check in table.checks()))


if __name__ == "__main__":
    sys.exit(main())
