"""Shrunk models beside the full ones: file size, accuracy, calibration and prediction speed."""

import argparse
import sys
import tempfile
from pathlib import Path

import fastme
from bench import corpora
from bench.report import Check, Row, Table, progress
from bench.timing import Repeats, seconds
from fastme import checks
from fastme.evaluation.probability import expected_calibration_error
from fastme.execution.threads import Workers
from fastme.models import load_model
from fastme.models.shrink import shrink
from fastme.text.corpus import scan

REPEATS = Repeats(runs=9, budget=2.0)


def compare(name: str, sizes: list[str], data: Path, folder: Path) -> list[Row]:
    train, test = (corpora.load(name, split, data=data) for split in ("train", "test"))
    full = fastme.TextClassifier().fit(*train).model_
    with Workers(None) as workers:
        tokens = [scan(full.tokenizer.column(train.texts, name, False), full.tokenizer, workers)]
    rows: list[Row] = []
    for size in [None, *sizes]:
        progress(f"{name}: {size or 'full'}")
        path = folder / f"{name}-{size}.fastme"
        (shrink(full, size, tokens) if size else full).save(path)
        model = load_model(path)
        accuracy = 100 * model.accuracy(*test, None, None)
        time = REPEATS.best(lambda model=model: seconds(model.predict, test.texts, 1))
        row: Row = {"corpus": name, "max size": size or "none", "bytes": f"{path.stat().st_size:,}"}
        row |= {"terms": f"{len(model.weighting.scales):,}", "accuracy": f"{accuracy:.2f}"}
        if not model.multilabel:
            top, probabilities, _ = model.rank(test.texts, 1)
            right = model.classes[top[:, 0]] == test.labels
            error = expected_calibration_error(probabilities[:, 0], right)
            row["calibration error"] = f"{error:.3f}"
        if size is None:
            full_accuracy, full_time = accuracy, time
        else:
            row["bytes"] = Check(path.stat().st_size, checks.size("size", size), "{:,}", True)
            row["points lost"] = Check(full_accuracy - accuracy, 1, "{:.2f}", at_most=True)
            row["prediction speed"] = Check(full_time / time, 1)
        rows.append(row)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=["imdb", "20news"])
    parser.add_argument("--sizes", nargs="+", default=["2MB"])
    parser.add_argument("--data", type=Path, default=corpora.DATA)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = [r for s in args.sets for r in compare(s, args.sizes, args.data, Path(folder))]
    table = Table(
        "Small models", rows, "Speed is on one thread, as a multiple of the full model's."
    )
    print(table)
    return int(not all(check.met for check in table.checks()))


if __name__ == "__main__":
    sys.exit(main())
