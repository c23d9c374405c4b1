"""The report: each section turns a run's measurements into tables, and holds their targets."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from statistics import fmean, geometric_mean

from bench.peers import THREADS, jobs, sets, solvers
from bench.peers.contenders import FASTTEXT_LONG, FASTTEXT_QUICK, SKLEARN
from bench.peers.run import Run
from bench.peers.targets import targets
from bench.report import Check, Row, Table, progress
from bench.timing import in_fresh_process, seconds


def accuracy(run: Run) -> Iterator[Table]:
    rows: list[Row] = []
    figures = []
    for dataset in run.datasets():
        ours = run.fit(dataset)
        peers = {name: fit.accuracy for name, fit in run.peer_fits(dataset).items()}
        if not run.rows:
            peers["Recorded best"] = sets.RECORDED_BEST_PEER[dataset.name]
        row: Row = {"Set": dataset.name, "fastme": ours.accuracy, "ECE": ours.calibration_error}
        bar = max(peers.values(), default=None)
        rows.append(row | {"Bar": bar, "Lead": _lead(ours.accuracy, bar, -0.3)} | peers)
        figures.append((ours.accuracy, ours.calibration_error, bar))
    scores, errors, bars = zip(*figures, strict=True)
    bar = None if None in bars else fmean(bars)
    rows.append(
        {
            "Set": f"Mean of {len(figures)} of {len(sets.ALL)}",
            "fastme": fmean(scores),
            "ECE": Check(fmean(errors), 0.03, "{:.3f}", at_most=True),
            "Bar": bar,
            "Lead": _lead(fmean(scores), bar, 1.0),
        }
    )
    note = "The bar is the best peer, in this run or on record. ECE: expected calibration error."
    yield Table("Test accuracy, %", rows, note)


def _lead(score: float, bar: float | None, target: float) -> Check | None:
    return None if bar is None else Check(round(score - bar, 9), target, "{:+.2f}")


def train(run: Run) -> Iterator[Table]:
    large: list[Row] = []
    short: list[Row] = []
    ratios = []
    for dataset in run.datasets():
        ours = run.fit(dataset).seconds
        peers = {name: fit.seconds for name, fit in run.peer_fits(dataset).items()}
        row: Row = {"Set": dataset.name, "fastme": ours}
        if peers and dataset.name in sets.LARGE:
            row["vs fastest peer"] = Check(min(peers.values()) / ours, 2)
            row["vs scikit-learn"] = Check(peers[SKLEARN.name] / ours, 15)
        elif peers:
            ratios.append(min(peers[SKLEARN.name], peers[FASTTEXT_LONG.name]) / ours)
            row["Speed-up"] = f"{ratios[-1]:.2f}x"
        (large if dataset.name in sets.LARGE else short).append(row | peers)
    if ratios:
        label = f"Geometric mean of {len(ratios)} of {len(sets.SHORT)}"
        short.append({"Set": label, "Speed-up": Check(geometric_mean(ratios), 2)})
    note = "fastText and VW read text that was lower-cased, split and shuffled beforehand, untimed."
    yield Table("Training on the large sets, seconds", large, note)
    note = "The speed-up is over the faster of scikit-learn (bigrams) and fastText long."
    yield Table("Training on the short sets, seconds", short, note)


def predict(run: Run) -> Iterator[Table]:
    def compare(names: tuple[str, ...], figure: str, target: float) -> list[Row]:
        rows = []
        for dataset in run.datasets(names):
            ours = getattr(run.fit(dataset), figure)
            row: Row = {"Set": dataset.name, "fastme": ours}
            if run.with_peers:
                theirs = getattr(run.fit(dataset, FASTTEXT_QUICK), figure)
                row |= {FASTTEXT_QUICK.name: theirs, "Speed-up": Check(theirs / ours, target)}
            rows.append(row)
        return rows

    note = "fastme starts from raw text and fastText, on its one prediction thread, from tokens."
    rows = compare(("imdb", "kyoto"), "batch_seconds", 5)
    yield Table("Predicting the test split in one call, seconds", rows, note)
    rows = compare((*sets.SHORT, "kyoto"), "call_microseconds", 1)
    yield Table("Predicting one sentence per call, microseconds", rows)


def vectorizer(run: Run) -> Iterator[Table]:
    targets = {name: 30 for name in sets.LARGE if name in run.names}
    if "kyoto" in targets:
        targets["kyoto_ja"] = 15
    rows = []
    for name, target in targets.items():
        progress(f"{name}: counting")
        measure = partial(in_fresh_process, jobs.counting_seconds, run.dataset(name), run.repeats)
        ours = measure(False)
        row: Row = {"Set": name, "Vectorizer": ours}
        if run.with_peers:
            # A fit has timed the counting once already; that is all a slow contender gets.
            fit = run.fits.get((name, SKLEARN.name))
            theirs = fit and fit.counting_seconds
            if not theirs or theirs < run.repeats.budget:
                theirs = measure(True)
            row |= {"CountVectorizer": theirs, "Speed-up": Check(theirs / ours, target)}
        rows.append(row)
    note = "On Japanese, `CountVectorizer` counts characters and their bigrams."
    yield Table("Counting unigrams and bigrams, seconds", rows, note)


def solver(run: Run) -> Iterator[Table]:
    rows = []
    for dataset in run.datasets(("banking77", "stackoverflow", "20news", "imdb")):
        progress(f"{dataset.name}: solving")
        solved = in_fresh_process(solvers.solve_all, dataset, run.repeats, run.with_peers)
        ours = solved["fastme"]
        row: Row = {"Set": dataset.name, "MaxEnt": ours.seconds, "Objective": ours.objective}
        if run.with_peers:
            lbfgs, liblinear = solved["L-BFGS"], solved["LIBLINEAR"]
            softmax = len(dataset.classes) > 2
            excess = ours.objective / lbfgs.objective - 1
            over_lbfgs = lbfgs.seconds / ours.seconds
            row |= {
                "Above optimum": Check(excess, solvers.WITHIN, "{:.3%}", at_most=True),
                "L-BFGS": lbfgs.seconds,
                "vs L-BFGS": Check(over_lbfgs, 20) if softmax else f"{over_lbfgs:.2f}x",
                "LIBLINEAR": liblinear.seconds,
                "vs LIBLINEAR": Check(liblinear.seconds / ours.seconds, 5 if softmax else 2),
                "MaxEnt, with proof": solved["proved"].seconds,
                "Settings": f"{ours.setting}; {lbfgs.setting}; `{liblinear.setting}`",
            }
        rows.append(row)
    note = (
        f"Tf-idf of the unigrams and bigrams seen in two rows, C = {solvers.C:g}, no intercept. "
        "The optimum is scikit-learn's; LIBLINEAR is held to its own one-vs-rest optimum. "
        "Each solver runs at the loosest setting that gets there; with proof, MaxEnt goes on until "
        "its duality gap shows it."
    )
    yield Table(f"Solving to within {solvers.WITHIN:.1%} of the optimum, seconds", rows, note)


def memory(run: Run) -> Iterator[Table]:
    rows = []
    for dataset in run.datasets(sets.LARGE):
        ours = run.fit(dataset)
        row: Row = {"Set": dataset.name, "fastme": ours.peak_megabytes, "Rise": ours.rise_megabytes}
        if run.with_peers:
            theirs = run.fit(dataset, SKLEARN)
            row |= {
                SKLEARN.name: theirs.peak_megabytes,
                "Its rise": theirs.rise_megabytes,
                "Share": Check(ours.peak_megabytes / theirs.peak_megabytes, 0.5, at_most=True),
            }
        rows.append(row)
    note = "Resident size of a fresh process; the rise is over its imports and the loaded corpus."
    yield Table("Peak memory in training, MB", rows, note)


def startup(run: Run) -> Iterator[Table]:
    rows: list[Row] = []
    for dataset in run.datasets():
        run.fit(dataset)
        line = dataset.folder / "one.jsonl"
        line.write_text(json.dumps({"text": dataset.raw("test").texts[0]}) + "\n")
        command = [sys.executable, "-m", "fastme", "predict", dataset.model_file, line]
        best = run.repeats.best(partial(seconds, subprocess.check_output, command))
        rows.append(
            {
                "Set": dataset.name,
                "Model, MB": dataset.model_file.stat().st_size / 1e6,
                "Seconds": Check(best, 0.4, "{:.3f}", at_most=True),
            }
        )
    yield Table("`fastme predict` on a one-line file, from start to exit", rows)


def determinism(run: Run) -> Iterator[Table]:
    others = [1, 2 * THREADS + 1]
    rows: list[Row] = []
    for dataset in run.datasets():
        run.fit(dataset)
        digests = {THREADS: hashlib.sha256(dataset.model_file.read_bytes()).hexdigest()}
        digests |= zip(others, in_fresh_process(jobs.model_digests, dataset, others), strict=True)
        row: Row = {"Set": dataset.name}
        row |= {f"n_jobs={threads}": digests[threads][:12] for threads in sorted(digests)}
        distinct = Check(len(set(digests.values())), 1, "{}", at_most=True)
        rows.append(row | {"Distinct files": distinct})
    yield Table("SHA-256 of the model file by thread count", rows)


SECTIONS: dict[str, Callable[[Run], Iterator[Table]]] = {
    section.__name__: section
    for section in (accuracy, train, predict, vectorizer, solver, memory, startup, determinism)
} | {"targets": targets}
