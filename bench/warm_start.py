"""Going on from a fitted model, against training again: python -m bench.warm_start [--validate]"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fastme
from bench.corpora import DATA, Split, load

SETS = ("banking77", "stackoverflow")


def halves(train: Split, apart: bool) -> tuple[Split, Split]:
    """Every fourth class is only in the second; if `apart`, that has no other classes."""
    new = set(sorted(set(train.labels))[::4])
    late = np.array([c in new or (i % 3 == 0 and not apart) for i, c in enumerate(train.labels)])
    return train.take(np.flatnonzero(~late).tolist()), train.take(np.flatnonzero(late).tolist())


def measured(model: Any, test: Split) -> str:
    """Accuracy, and in brackets the mean probability of the predicted label."""
    confidence = model.predict_proba(test.texts).max(axis=1).mean()
    return f"{100 * model.score(*test):.1f} ({100 * confidence:.1f})"


def text_models(train: Split, test: Split) -> Iterator[list[str]]:
    for kind in fastme.TextClassifier, fastme.WeightedMaxEntClassifier:
        everything = measured(kind().fit(*train), test)
        for apart in False, True:
            first, second = halves(train, apart)
            warm = kind(warm_start=True).fit(*first).fit(*second)
            found = measured(kind().fit(*second), test), measured(warm, test), everything
            yield [kind.__name__, "new only" if apart else "old and new", *found]


def iterations(train: Split) -> Iterator[list[str]]:
    """The earlier fit lacks a twentieth of the rows, their own columns, and maybe a class."""
    matrix, labels = fastme.Vectorizer(weighting="tfidf").fit_transform(train.texts), train.labels
    for added in "rows", "rows and a class":
        early = np.arange(len(labels)) % 20 > 0
        early &= (np.array(labels) != labels[0]) | (added == "rows")
        seen = matrix[early].getnnz(axis=0) > 0
        X = matrix[:, np.argsort(~seen, kind="stable")]
        for solver in "dual", "lbfgs":
            cold = fastme.MaxEnt(10, solver=solver).fit(X, labels)
            warm = fastme.MaxEnt(10, solver=solver, warm_start=True)
            warm.fit(X[early][:, : seen.sum()], np.array(labels)[early]).fit(X, labels)
            gap = abs(warm.objectives_[-1] / cold.objectives_[-1] - 1)
            yield [added, solver, str(cold.n_iter_), str(warm.n_iter_), f"{gap:.0e}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validate", action="store_true", help="test on part of the training rows")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--data", type=Path, default=DATA)
    args = parser.parse_args()
    for name in args.sets:
        train, test = load(name, data=args.data).sample(), load(name, "test", data=args.data)
        if args.validate:
            train, test = train.take(range(2000, len(train.texts))), train.take(range(2000))
        for row in *text_models(train, test), *iterations(train):
            print("|", " | ".join([name, *row]), "|", flush=True)
