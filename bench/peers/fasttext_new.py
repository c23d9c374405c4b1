"""Prediction by fasttext-new, the Rust rewrite, under an interpreter of its own.

It loads the model that fastText trained, and gets the same tokenized text.
"""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path
from statistics import fmean

from bench.peers import THREADS
from bench.peers.jobs import SINGLE_CALLS, call_each
from bench.peers.sets import Dataset
from bench.timing import Repeats, seconds


def measure(python: Path, dataset: Dataset, repeats: Repeats) -> dict[str, float]:
    """`accuracy`, `batch_seconds` and `call_microseconds`, as in `jobs.Fit`."""
    job = str(dataset.fasttext_file), *dataset.tokenized("test"), dataset.classes, repeats
    done = subprocess.run(
        [python.absolute(), "-m", __name__],
        input=pickle.dumps(job),
        stdout=subprocess.PIPE,
        cwd=Path(__file__).resolve().parents[2],
        env=os.environ | {"RAYON_NUM_THREADS": str(THREADS)},
        check=True,
    )
    return json.loads(done.stdout)


def _main() -> None:
    import fasttext_new

    path, texts, labels, classes, repeats = pickle.load(sys.stdin.buffer)
    model = fasttext_new.load_model(path)
    best, _ = model.predict_batch(texts)
    answers = (classes[int(row[0].removeprefix("__label__"))] for row in best)
    rows = texts[:SINGLE_CALLS]  # a bare string is its fastest call for one
    calls = repeats.best(lambda: seconds(call_each, model.predict, rows))
    figures = {
        "accuracy": 100 * fmean(a == b for a, b in zip(answers, labels, strict=True)),
        "batch_seconds": repeats.best(lambda: seconds(model.predict_batch, texts)),
        "call_microseconds": 1e6 * calls / len(rows),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    _main()
