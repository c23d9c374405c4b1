"""Each function spoils training rows, and measures on fresh ones that were left as they are."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import fastme
from bench.corpora import Split, load
from bench.report import Check, Row
from bench.untidy import spoil
from bench.untidy.updates import rows as update_rows

Source = Callable[[str], tuple[Split, Split]]  # a corpus's rows to train on, and fresh ones

SETS = ("mr", "trec", "banking77", "stackoverflow", "thucnews_titles", "imdb")
MANY_CLASSES = (
    "banking77",
    "stackoverflow",
    "20news",
    "thucnews_titles",
    "languages",
    "searchsnippets",
)
PRECISION = 0.95
POINTS = "{:.1%}"


def _promise(train: Split, fresh: Split, precision: float, groups: list | None = None) -> Row:
    """What `train --precision` claims, and what the fresh rows get."""
    clf = fastme.TextClassifier()
    validated = clf.cross_validate(*train, groups=groups)
    clf.fit(*train, groups=groups)
    summary = clf.evaluate(*fresh).summary
    row: Row = {
        "accuracy, cross-validated": POINTS.format(validated.summary["accuracy"]),
        "on fresh rows": POINTS.format(summary["accuracy"]),
        "calibration error": Check(summary["calibration_error"], 0.05, "{:.3f}", at_most=True),
    }
    if not (found := validated.curve.find(precision)):
        return row | {"claimed": "refused"}
    clf.threshold = found["threshold"]
    summary = clf.evaluate(*fresh).summary
    return row | {
        "claimed": f"{precision:.0%}, measuring {found['precision']:.1%}",
        "delivered": Check(summary["accuracy_when_answered"], precision - 0.01, POINTS),
        "coverage": POINTS.format(summary["coverage"]),
    }


def copies(source: Source, data: Path) -> Iterator[Row]:
    """Rows nearly repeated: with an id or a signature, or quoted in a reply."""
    for name in SETS:
        train, fresh = source(name)
        for share in 0, 0.3, 1:
            spoilt = spoil.repeated(train.sample(10_000), share)
            yield {"set": name, "repeated": f"{share:.0%}"} | _promise(spoilt, fresh, PRECISION)


def groups(source: Source, data: Path) -> Iterator[Row]:
    """The sentences of 600 kyoto articles; the fresh rows are those of all its other articles."""
    every = load("kyoto_ja_en", field=("tgt", "doc"), data=data)
    documents = sorted({document for _, document in every.texts})
    for seed in range(3):
        chosen = set(np.random.default_rng(seed).choice(documents, 600, replace=False).tolist())
        inside = np.array([document in chosen for _, document in every.texts])
        train, fresh = (every.take(np.flatnonzero(rows)) for rows in (inside, ~inside))
        fresh = Split([text for text, _ in fresh.texts], fresh.labels)
        orders = {
            "as written": train,
            "sorted by label": spoil.sorted_by_label(train),
            "shuffled, with groups": train.sample(),
        }
        for order, own in orders.items():
            texts, names = map(list, zip(*own.texts, strict=True))
            given = names if "groups" in order else None
            yield {"draw": seed, "rows": order} | _promise(
                Split(texts, own.labels), fresh, 0.8, given
            )


def drift(source: Source, data: Path) -> Iterator[Row]:
    """Test splits from a later date or other queries, for which nothing can be promised."""
    for name in "20news", "searchsnippets":
        row = _promise(*source(name), PRECISION)
        yield {"set": name} | {k: str(v).partition(" (")[0] for k, v in row.items()}


def _best_cut(logs: np.ndarray, truth: np.ndarray, rare: np.ndarray) -> float:
    """The best balanced accuracy that one shift of the rare classes' scores can give."""
    sizes = np.bincount(truth)
    right = ((logs + shift * rare).argmax(axis=1) == truth for shift in np.arange(-8, 8, 0.05))
    return max(
        float(np.mean(np.bincount(truth, own)[sizes > 0] / sizes[sizes > 0])) for own in right
    )


def imbalance(source: Source, data: Path) -> Iterator[Row]:
    """Half of the classes cut to 30:1, with class_weight="balanced". Balanced accuracy."""
    for name in SETS:
        train, fresh = source(name)
        train = spoil.imbalanced(train, 30)
        clf = fastme.TextClassifier(class_weight="balanced").fit(*train)
        own = balanced_accuracy_score(fresh.labels, clf.predict(fresh.texts))
        sizes = np.unique(train.labels, return_counts=True)[1]
        truth, rare = (
            np.searchsorted(clf.classes_, fresh.labels),
            sizes <= max(2, sizes.max() // 30),
        )
        best, peers = _best_cut(clf.predict_log_proba(fresh.texts), truth, rare), []
        for peer in LogisticRegression, LinearSVC:
            analyzer = "char" if name == "thucnews_titles" else "word"
            terms = TfidfVectorizer(
                analyzer=analyzer, ngram_range=(1, 2), min_df=2, sublinear_tf=True
            )
            fitted = make_pipeline(terms, peer(class_weight="balanced")).fit(*train)
            peers.append(balanced_accuracy_score(fresh.labels, fitted.predict(fresh.texts)))
        yield {
            "set": name,
            "against the best cut less 3 points": Check(own, best - 0.03, POINTS),
            "against scikit-learn's better model": Check(own, max(peers), POINTS),
        }


def wrong_labels(source: Source, data: Path) -> Iterator[Row]:
    """Ten rows a class, of which 5% get another label. Totals of ten draws."""
    for name in MANY_CLASSES:
        train, totals = source(name)[0], np.zeros(5)
        for seed in range(10):
            clean = spoil.few_a_class(train, 10, seed)
            spoilt, swaps = spoil.swapped(clean, 0.05, seed)
            listed, on_clean = (
                {entry["row"] for entry in fastme.TextClassifier().cross_validate(*own).suspects}
                for own in (spoilt, clean)
            )
            totals += len(listed & swaps), len(listed), len(swaps), len(on_clean), len(clean.texts)
        found, n_listed, n_swaps, n_clean, n_rows = totals
        yield {
            "set": name,
            "listed rows that were swapped": Check(found / max(1, n_listed), 0.7, POINTS),
            "swaps found": Check(found / n_swaps, 1 / 3, POINTS),
            "rows listed with no swaps": POINTS.format(n_clean / n_rows),
        }


def updates(source: Source, data: Path) -> Iterator[Row]:
    """Warm starts, always measured on the test split; `bench.untidy.updates` has more options."""
    for row in update_rows(data):
        judged = "one class" not in row["scenario"]
        change, learnt = (row["after"] - row["before"]) / 100, row["learnt"] / 100
        yield {
            "set": row["corpus"],
            "update": row["scenario"],
            "change": Check(round(change, 4), -0.003, "{:+.1%}") if judged else f"{change:+.1%}",
            "corrections then right": Check(learnt, 0.8, POINTS)
            if judged
            else POINTS.format(learnt),
        }


def seeds(source: Source, data: Path) -> Iterator[Row]:
    """Accuracy on the clean sets with seeds 0, 1 and 2."""
    for name in (*SETS, "20news", "searchsnippets"):
        train, fresh = source(name)
        found = [fastme.TextClassifier(random_state=s).fit(*train).score(*fresh) for s in range(3)]
        spread = Check(float(np.ptp(found)), 0.015, POINTS, at_most=True)
        yield {"set": name, "mean": f"{np.mean(found):.2%}", "spread": spread}
