"""The headline targets, against each peer at the fastest of its settings only."""

from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

from bench.peers import contenders, fasttext_new, sets
from bench.peers.contenders import FASTTEXT_QUICK
from bench.peers.run import Run
from bench.peers.sets import Dataset
from bench.report import Check, Row, Table

TRAINING = "Training from raw text against the fastest peer, seconds"
PREDICTION = "Predicting the test split against fastText and fasttext-new, seconds"
RATIOS = "vs the fastest", "vs the fastest but 18 bits"
OVER_FASTEST, OVER_FASTTEXT, OVER_FASTTEXT_NEW = 4, 10, 4
ACCURACY_SLACK = 0.3  # points under the best peer on record


def targets(run: Run) -> Iterator[Table]:
    if not run.with_peers:
        return
    large = [_training(run, dataset) for dataset in run.datasets(sets.LARGE)]
    short = [_training(run, dataset) for dataset in run.datasets(sets.SHORT)]
    if short:
        means = {ratio: geometric_mean(row[ratio] for row in short) for ratio in RATIOS}
        short.append({"Set": f"Short sets ({len(short)}), geometric mean", **means})
    for row in large + short[-1:]:
        row |= {ratio: Check(row[ratio], OVER_FASTEST) for ratio in RATIOS}
    note = (
        "Each cell has the seconds and the accuracy. fastText and VW read text that was "
        "lower-cased, split and shuffled beforehand, untimed. scikit-learn is left out of the "
        "large sets, where it is the slowest."
    )
    yield Table(TRAINING, large + short, note)

    note = "fastText predicts on one thread, and fasttext-new on two from the same model."
    if not run.fasttext_new:
        note = "fasttext-new was not measured: pass --fasttext-new."
    yield Table(PREDICTION, [_prediction(run, d) for d in run.datasets(sets.LARGE)], note)


def _training(run: Run, dataset: Dataset) -> Row:
    fasttext, small_vw = contenders.quickest(dataset)
    peers: dict[str, Any] = {
        "VW, 18 bits": small_vw,
        "VW, 24 bits": contenders.quickest(dataset, contenders.VW.bits)[1],
        fasttext.name: fasttext,
    }
    if dataset.name not in sets.LARGE:
        peers["scikit-learn"] = contenders.SKLEARN_UNIGRAMS
    ours, fits = run.fit(dataset), {name: run.fit(dataset, peer) for name, peer in peers.items()}
    ratios = [fit.seconds / ours.seconds for fit in fits.values()]
    bar = sets.RECORDED_BEST_PEER[dataset.name] - ACCURACY_SLACK
    return {
        "Set": dataset.name,
        "fastme": ours.seconds,
        "Accuracy": ours.accuracy if run.rows else Check(ours.accuracy, bar, "{:.1f}"),
        **{name: f"{fit.seconds:.3g}, {fit.accuracy:.1f}%" for name, fit in fits.items()},
        **dict(zip(RATIOS, (min(ratios), min(ratios[1:])), strict=True)),
    }


def _prediction(run: Run, dataset: Dataset) -> Row:
    ours, theirs = run.fit(dataset).batch_seconds, run.fit(dataset, FASTTEXT_QUICK)
    row: Row = {"Set": dataset.name, "fastme": ours, "fastText": theirs.batch_seconds}
    row["vs fastText"] = Check(theirs.batch_seconds / ours, OVER_FASTTEXT)
    if run.fasttext_new:
        new = fasttext_new.measure(run.fasttext_new, dataset, run.repeats)
        if abs(new["accuracy"] - theirs.accuracy) > 0.5:
            raise RuntimeError(f"fasttext-new does not answer as fastText does on {dataset.name}")
        row["fasttext-new"] = new["batch_seconds"]
        row["vs fasttext-new"] = Check(new["batch_seconds"] / ours, OVER_FASTTEXT_NEW)
    return row
