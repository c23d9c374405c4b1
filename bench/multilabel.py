"""Multi-label classification beside one-vs-rest LinearSVC and fastText, on two threads.

Run `python -m bench.multilabel`. Exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bench import corpora
from bench.peers import THREADS
from bench.peers.sets import tokenize
from bench.report import Check, Row, Table, describe_machine
from bench.timing import Repeats, in_fresh_process, limit_threads, seconds, timed

Task = tuple[list[str], np.ndarray, list[str], np.ndarray]  # texts and indicators: train, test


def task(name: str, data: Path) -> Task:
    """For Reuters, the usual 90 labels found on both sides and the documents that have one."""
    train, test = (corpora.load(name, split, data=data) for split in ("train", "test"))
    on_train, on_test = ({label for row in s.labels for label in row} for s in (train, test))
    labels = sorted(on_train & on_test if name == "reuters" else on_train)
    parts: list[Any] = []
    for split in (train, test):
        truth = np.array([np.isin(labels, row) for row in split.labels])
        kept = np.flatnonzero(truth.any(axis=1) | (name != "reuters"))
        parts += [split.take(kept).texts, truth[kept]]
    return tuple(parts)


def quality(truth: np.ndarray, chosen: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    from fastme.evaluation import precision_at_k, precision_recall_f1

    counts = np.array([(truth & chosen).sum(0), chosen.sum(0), truth.sum(0)])
    return {
        "micro-F1": 100 * float(precision_recall_f1(*counts.sum(axis=1))[2]),
        "macro-F1": 100 * float(precision_recall_f1(*counts)[2].mean()),
        "P@1": 100 * precision_at_k(truth, scores, 1),
    }


def run_fastme(texts: list[str], labels: np.ndarray, test: list[str], truth: np.ndarray) -> Row:
    from fastme import TextClassifier

    model = TextClassifier(n_jobs=THREADS)
    elapsed = Repeats().best(lambda: seconds(model.fit, texts, labels))
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        size = Path(folder, "model").stat().st_size / 1e6
    scores = quality(truth, model.predict(test) > 0, model.predict_proba(test))
    return {"Model": "fastme", **scores, "Seconds": elapsed, "MB": size}


def run_svm(texts: list[str], labels: np.ndarray, test: list[str], truth: np.ndarray) -> Row:
    from joblib.externals.loky import get_reusable_executor
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    model = make_pipeline(
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)),
        OneVsRestClassifier(LinearSVC(), n_jobs=THREADS),
    )
    elapsed = Repeats().best(lambda: seconds(model.fit, texts, labels))
    get_reusable_executor(
        reuse=True
    ).shutdown()  # or its idle workers keep this process alive for minutes
    scores = model.decision_function(test)
    return {"Model": "LinearSVC", **quality(truth, scores > 0, scores), "Seconds": elapsed}


def run_fasttext(texts: list[str], labels: np.ndarray, test: list[str], truth: np.ndarray) -> Row:
    """The settings of its own tutorial on this data. Tokenising is not timed."""
    import fasttext

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        for row in np.random.default_rng(0).permutation(len(texts)):
            tags = (f"__label__{label}" for label in np.flatnonzero(labels[row]))
            print(*tags, tokenize(texts[row]), file=file, flush=True)
        settings = {"epoch": 25, "lr": 1.0, "wordNgrams": 2, "thread": THREADS, "verbose": 0}
        elapsed, model = timed(lambda: fasttext.train_supervised(file.name, **settings))
    best = [
        int(row[0].removeprefix("__label__")) for row in model.predict([*map(tokenize, test)])[0]
    ]
    hits = truth[np.arange(len(test)), best]
    return {"Model": "fastText", "P@1": 100 * float(hits.mean()), "Seconds": elapsed}


# The peer, and fastme's least figures.
JOBS = {
    "reuters": (run_svm, {"micro-F1": 87, "macro-F1": 50}),
    "cooking": (run_fasttext, {"P@1": 62}),
}


def compare(name: str, data: Path, with_peer: bool) -> Table:
    problem, (peer, least) = task(name, data), JOBS[name]
    rows: list[Any] = [in_fresh_process(run_fastme, *problem)]
    rows[0] |= {measure: Check(rows[0][measure], bar, "{:.1f}") for measure, bar in least.items()}
    rows[0]["MB"] = Check(rows[0]["MB"], 20, "{:.1f}", at_most=True)
    if with_peer:
        rows.append(in_fresh_process(peer, *problem))
        rows[0]["Speed-up"] = Check(rows[1]["Seconds"] / rows[0]["Seconds"], 10)
    return Table(f"{name}, {problem[1].shape[1]} labels", rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.multilabel", description=__doc__)
    parser.add_argument("--data", type=Path, default=corpora.DATA, help="the corpora's folder")
    parser.add_argument("--only-fastme", action="store_true", help="skip the peers")
    options = parser.parse_args()
    limit_threads(THREADS)
    print(describe_machine(["scikit-learn", "fasttext"]), end="\n\n")
    tables = [compare(name, options.data, not options.only_fastme) for name in JOBS]
    print(*tables, sep="\n")
    return int(not all(check.met for table in tables for check in table.checks()))


if __name__ == "__main__":
    sys.exit(main())
