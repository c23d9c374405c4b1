"""Warm starts on corrections and on many small batches: python -m bench.untidy.updates

A model is trained on three quarters of the training rows, and updated from the rest.
"""

import argparse
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import fastme
from bench.corpora import DATA, Split, load
from fastme.estimators.base import TextClassifierBase

SETS = (
    "trec",
    "banking77",
    "stackoverflow",
    "mr",
    "searchsnippets",
    "20news",
    "reuters",
    "cooking",
    "jobs",
)
MODELS = ("default", "no evidence", "shrunk", "wmem")
UPDATES, BATCH = 26, 50


def fitted(name: str, train: Split) -> Any:
    if name == "wmem":
        return fastme.WeightedMaxEntClassifier(warm_start=True, n_jobs=1).fit(*train)
    size = "300KB" if name == "shrunk" else None
    model = fastme.TextClassifier(warm_start=True, n_jobs=1, max_size=size).fit(*train)
    if name == "no evidence":  # as in a file that was saved without it
        model.model_ = replace(model.model_, evidence=None)
    return model


def quality(model: TextClassifierBase, test: Split) -> float:
    """Accuracy, or for label sets micro F1, in percent."""
    if not isinstance(test.labels[0], list):
        return 100 * model.score(*test)
    pairs = list(zip(map(set, model.predict(test.texts)), map(set, test.labels), strict=True))
    return 200 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


def mistakes(model: TextClassifierBase, rows: Split) -> Split:
    pairs = enumerate(zip(model.predict(rows.texts), rows.labels, strict=True))
    return rows.take(
        [i for i, (a, b) in pairs if (set(a) != set(b) if type(b) is list else a != b)]
    )


def scenarios(model: TextClassifierBase, rest: Split) -> Iterator[tuple[str, list[Split], Split]]:
    """Each one's name, its updates, and the rows of those that the model gets wrong."""
    wrong = mistakes(model, rest)
    yield "corrections", [wrong], wrong
    alike = wrong.take([i for i, label in enumerate(wrong.labels) if label == wrong.labels[0]])
    yield "corrections of one class", [alike], alike
    singles = wrong.take(range(min(UPDATES, len(wrong.texts))))
    yield "corrections one by one", [singles.take([i]) for i in range(len(singles.texts))], singles
    rest = rest.take(range(UPDATES * BATCH))
    batches = [rest.take(range(i * BATCH, (i + 1) * BATCH)) for i in range(UPDATES)]
    yield f"{UPDATES} updates of {BATCH} rows", batches, mistakes(model, rest)


def measured(data: Path, corpus: str, name: str, validate: bool) -> Iterator[dict[str, Any]]:
    train, test = load(corpus, data=data).sample(), load(corpus, "test", data=data)
    n_rows = len(train.texts)
    first, rest = train.take(range(n_rows * 3 // 4)), train.take(range(n_rows * 3 // 4, n_rows))
    if validate:
        first, test = (
            first.take(range(n_rows // 2)),
            first.take(range(n_rows // 2, len(first.texts))),
        )
    earlier = fitted(name, first)
    before = quality(earlier, test)
    for scenario, updates, wrong in scenarios(earlier, rest):
        model = copy(earlier)
        for update in updates:
            model.fit(*update)
        yield {
            "corpus": corpus,
            "model": name,
            "scenario": scenario,
            "before": round(before, 2),
            "after": round(quality(model, test), 2),
            "corrections": len(wrong.texts),
            "learnt": round(100 * model.score(*wrong), 1),
        }


def rows(
    data: Path,
    sets: Sequence[str] = SETS,
    models: Sequence[str] = MODELS[:1],
    validate: bool = False,
) -> list[dict[str, Any]]:
    """`before` and `after` are the `quality` on the test split, or if `validate` on training rows
    that were set aside. `learnt` is the percentage of the corrections that are then right."""
    return [row for own in sets for name in models for row in measured(data, own, name, validate)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validate", action="store_true", help="test on part of the training rows")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument("--data", type=Path, default=DATA)
    args = parser.parse_args()
    for model in args.models:
        for corpus in args.sets:
            found = rows(args.data, [corpus], [model], args.validate)
            cells = [f"{own['after'] - own['before']:+.1f} ({own['learnt']:.0f})" for own in found]
            print(
                "|",
                " | ".join([model, corpus, *cells]),
                "|",
                flush=True,
            )
