"""The paper's figures 1 and 2, and its table 2."""

from argparse import Namespace
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import t as student

import fastme
from bench.civera import margin, pairs
from bench.corpora import Split
from bench.report import Row, Table, progress

COMPONENTS = (1, 2, 5, 10, 20, 50, 100)
MODELS = ("target", "bag", "global", "local")  # the paper's four; the target is English
SMOOTHINGS = ("discount", "additive")
MEASURES = ("training error", "test error", "training log-likelihood", "test log-likelihood")


class Curves(NamedTuple):
    """Shape (components, measures): the mean over the trials, and half its 95% interval."""

    means: np.ndarray
    margins: np.ndarray


def _splits(name: str, args: Namespace) -> list[Split]:
    """A corpus past the limit is sampled."""
    return [s.sample(args.rows) if len(s.texts) > args.rows else s for s in pairs(name, args.data)]


def _curves(train: Split, test: Split, model: str, smoothing: str, trials: int) -> Curves:
    def trial(n: int, seed: int) -> list[float]:
        mixture = fastme.MixtureClassifier(
            n, model=model, smoothing=smoothing, n_init=1, random_state=seed
        ).fit(*train, validation=test)
        errors = [100 - 100 * mixture.score(*split) for split in (train, test)]
        return [*errors, mixture.log_likelihoods_[-1], mixture.validation_log_likelihoods_[-1]]

    found = np.array([[trial(n, seed) for n in COMPONENTS] for seed in range(trials)])
    means = found.mean(axis=0)
    margins = student.ppf(0.975, trials - 1) * found.std(axis=0, ddof=1) / np.sqrt(trials)
    for i, split in enumerate((train, test)):
        sampling = [margin(error, len(split.texts)) for error in means[:, i]]
        margins[:, i] = np.hypot(margins[:, i], sampling)
    return Curves(means, margins)


def figures(args: Namespace) -> Iterator[Table]:
    for name in args.corpora:
        train, test = _splits(name, args)
        for smoothing in SMOOTHINGS:
            progress(f"{name}, {smoothing}")
            curves = {m: _curves(train, test, m, smoothing, args.trials) for m in MODELS}
            rows: list[Row] = [
                {"Measure": measure, "Model": model}
                | {
                    str(n): f"{mean:.2f} ± {half:.2f}"
                    for n, mean, half in zip(COMPONENTS, means[:, i], margins[:, i], strict=True)
                }
                for i, measure in enumerate(MEASURES)
                for model, (means, margins) in curves.items()
            ]
            note = (
                f"{len(train.texts):,} training and {len(test.texts):,} test pairs; the mean of "
                f"{args.trials} single starts. Errors are in percent and log-likelihoods per pair. "
                "The 95% intervals cover the starts and, for errors, the sampling of the pairs."
            )
            yield Table(f"{name}, {smoothing} smoothing, by components", rows, note)
            if args.plots:
                from bench.civera.plots import draw

                draw(curves, f"{name}-{smoothing}", args.plots)


def ngrams(args: Namespace) -> list[Table]:
    rows: list[Row] = []
    sides = {"source": lambda p: p[0], "English": lambda p: p[1], "bilingual": lambda p: p}
    for name in args.corpora:
        progress(f"{name}, n-grams")
        for smoothing in ("witten-bell", "kneser-ney"):
            for side, pick in sides.items():
                train, test = (Split(list(map(pick, x)), y) for x, y in _splits(name, args))
                row: Row = {"Corpus": name, "Smoothing": smoothing, "Classifier": side}
                for order in (1, 2, 3):
                    model = fastme.NgramClassifier(order, smoothing=smoothing).fit(*train)
                    error = 100 - 100 * model.score(*test)
                    row[f"{order}-gram"] = f"{error:.2f} ± {margin(error, len(test.texts)):.2f}"
                rows.append(row)
    note = f"With 95% intervals. At most {args.rows:,} pairs of each split."
    return [Table("Test error % of n-gram classifiers", rows, note)]
