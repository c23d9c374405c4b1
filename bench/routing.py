"""Whether a threshold chosen on the training split keeps its precision on the test split, and how
well cross-validation finds planted label noise: python -m bench.routing thresholds|noise"""

import argparse
from itertools import chain
from pathlib import Path

import numpy as np

import fastme
from bench.corpora import DATA, Split, load
from fastme.evaluation.routing import Curve

SETS = ("banking77", "stackoverflow", "trec")
MULTILABEL = ("reuters",)
PRECISIONS = (0.9, 0.95, 0.98)
NOISE = 0.05


def divide(split: Split, outside: set[str]) -> tuple[Split, list[str]]:
    inside = [row for row, label in enumerate(split.labels) if label not in outside]
    return split.take(inside), [t for t, label in zip(*split, strict=True) if label in outside]


def achieved(clf: fastme.TextClassifier, test: Split, strays: list[str]) -> str:
    """Precision and coverage, counted from `predict` alone."""

    def sets(labels: list) -> list[set]:
        return [set(x) if isinstance(x, list) else {x} - {None} for x in labels]

    given = sets(clf.predict(test.texts))
    hits = sum(len(a & b) for a, b in zip(given, sets(test.labels), strict=True))
    answers = sum(map(len, given + (sets(clf.predict(strays)) if strays else [])))
    return f"{100 * hits / answers:.1f} / {100 * np.mean(list(map(bool, given))):.0f}"


def thresholds(name: str, data: Path, threads: int | None) -> None:
    train, test = (load(name, split, data=data) for split in ("train", "test"))
    known = new = None
    if name in SETS:  # every sixth class, by name, is out of scope
        outside = set(sorted(set(train.labels))[3::6])
        (train, known), (test, new) = divide(train, outside), divide(test, outside)
    clf = fastme.TextClassifier(n_jobs=threads).fit(*train)
    result = clf.cross_validate(*train, out_of_scope=known)
    blind = Curve.measure(result.scores, None, result.tokenizer, threads)
    cases = [(blind, []), (result.curve, new), (blind, new)] if new else [(blind, [])]
    for precision in PRECISIONS:
        cells = []
        for curve, strays in cases:
            found = curve.find(precision)
            clf.threshold = found and found["threshold"]
            cells.append(achieved(clf, test, strays) if found else "refused")
        print(f"| {name} | {precision:.0%} | {' | '.join(cells)} |", flush=True)


def noise(name: str, data: Path, threads: int | None) -> None:
    texts, labels = load(name, data=data)
    classes = sorted(set(chain.from_iterable(labels) if name in MULTILABEL else labels))
    rng = np.random.default_rng(0)
    planted = set(rng.choice(len(texts), int(NOISE * len(texts)), replace=False).tolist())
    for row in sorted(planted):
        own = labels[row] if name in MULTILABEL else [labels[row]]
        other = str(rng.choice([label for label in classes if label not in own]))
        labels[row] = [other, *own[1:]] if name in MULTILABEL else other
    suspects = fastme.TextClassifier(n_jobs=threads).cross_validate(texts, labels).suspects
    hits = np.array([row in planted for row in dict.fromkeys(entry["row"] for entry in suspects)])
    print(
        f"| {name} | {len(planted):,} | {len(hits):,} | {hits.sum() / len(planted):.0%} "
        f"| {hits.mean():.0%} | {hits[:100].sum()} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=("thresholds", "noise"))
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    if args.study == "thresholds":
        print("| Set | Wanted | No out-of-scope rows | With them, given | With them, not given |")
        for name in SETS + MULTILABEL:
            thresholds(name, args.data, args.threads)
    else:
        print("| Set | Planted | Listed | Found | Listed rows that were planted | In the top 100 |")
        for name in SETS + MULTILABEL:
            noise(name, args.data, args.threads)


if __name__ == "__main__":
    main()
