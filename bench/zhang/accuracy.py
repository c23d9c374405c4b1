"""Accuracy on the test splits, in percent. With one label a row it equals the paper's micro-F1."""

from argparse import Namespace
from collections.abc import Iterator
from statistics import mean
from typing import Any

from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from bench.corpora import Split
from bench.report import Check, Row, Table, progress
from bench.zhang import sets
from fastme import CRMRVectorizer, TermSelector, TextClassifier, Vectorizer

METHODS = ("df", "mi", "chi2", "ig", "ece", "CR-MR", "CR-MR literal")
PAPER_CLASSIFIERS = ("naive Bayes", "kNN", "tree")
DRAWS = 5
POINTS = "{:+.1f}"


def features(method: str, k: int, train: Split, test: Split, **crmr: Any) -> tuple[Any, Any]:
    """Every method sees the same words: no stop words or punctuation, and in two rows or more."""
    words = {"stop_words": "english", "min_df": 2}
    if method.startswith("CR-MR"):
        if method.endswith("literal"):
            crmr = {"select_on": "expanded", "mmr_lambda": 0.6}
        vectorizer = CRMRVectorizer(k, **words, **crmr)
        return vectorizer.fit_transform(*train), vectorizer.transform(test.texts)
    counter, selector = Vectorizer(punctuation=False, **words), TermSelector(method, k)
    fitted = selector.fit_transform(counter.fit_transform(train.texts), train.labels)
    return fitted, selector.transform(counter.transform(test.texts))


def accuracy(classifier: str, method: str, matrices: Any, train: Split, test: Split) -> float:
    model = {
        "naive Bayes": MultinomialNB(alpha=0.1 if method.startswith("CR-MR") else 0.5),
        "kNN": KNeighborsClassifier(15, metric="cosine", weights="distance"),
        "tree": DecisionTreeClassifier(criterion="entropy", random_state=0),
        "logistic": LogisticRegression(C=10, max_iter=300),
    }[classifier]
    if classifier in ("kNN", "logistic"):
        idf = TfidfTransformer().fit(matrices[0])
        matrices = [idf.transform(matrix.log1p()) for matrix in matrices]
    fitted, unseen = (matrix.sorted_indices() for matrix in matrices)
    return 100 * model.fit(fitted, train.labels).score(unseen, test.labels)


def few_labels(options: Namespace) -> Iterator[Table]:
    rows: list[Row] = []
    gains = {}
    for name in options.sets or (*sets.SHORT, *sets.UNTOPICAL):
        progress(f"few labels: {name}")
        train, test = sets.read(name, options.data)
        draws = [sets.few_labels(train, 20, seed) for seed in range(DRAWS)]
        alone = [TextClassifier().fit(*few).score(*test) for few, _ in draws]
        helped = [TextClassifier().fit(*few, unlabeled=rest).score(*test) for few, rest in draws]
        gain = gains[name] = 100 * (mean(helped) - mean(alone))
        rows.append(
            {
                "set": name,
                "labelled rows only": round(100 * mean(alone), 1),
                "with unlabelled": round(100 * mean(helped), 1),
                "gain": Check(gain, -1, POINTS) if name in sets.UNTOPICAL else POINTS.format(gain),
            }
        )
    note = f"The other training texts are unlabelled. Means of {DRAWS} draws."
    yield Table("TextClassifier with 20 labels a class", rows + _mean_gain(gains, 6), note)


def _mean_gain(gains: dict[str, float], target: float) -> list[Row]:
    if not set(sets.SHORT) <= set(gains):
        return []
    gain = Check(mean(gains[name] for name in sets.SHORT), target, POINTS)
    return [{"set": "mean of the three short sets", "gain": gain}]


def few_features(options: Namespace) -> Iterator[Table]:
    rows: list[Row] = []
    gains = {}
    for name in options.sets or sets.SHORT:
        train, test = sets.read(name, options.data)
        ig, crmr = (
            accuracy("logistic", method, features(method, 100, train, test), train, test)
            for method in ("ig", "CR-MR")
        )
        gains[name] = crmr - ig
        gain = POINTS.format(crmr - ig)
        rows.append({"set": name, "IG": round(ig, 1), "CR-MR": round(crmr, 1), "gain": gain})
    yield Table("100 features, all labels, logistic regression", rows + _mean_gain(gains, 8))


def max_features(options: Namespace) -> Iterator[Table]:
    rows: list[Row] = []
    for name in options.sets or (*sets.SHORT, *sets.LONG):
        train, test = sets.read(name, options.data)
        rows.append({"set": name})
        for most in (1000, 10_000, None):
            score = TextClassifier(max_features=most).fit(*train).score(*test)
            rows[-1][f"{most:,} terms" if most else "all terms"] = round(100 * score, 1)
        score = TextClassifier(expand=True).fit(*train).score(*test)
        rows[-1]["all terms, expand=True"] = round(100 * score, 1)
    yield Table("TextClassifier with all labels", rows)


def _paper_row(method: str, k: int, train: Split, test: Split, **crmr: Any) -> Row:
    matrices = features(method, k, train, test, **crmr)
    return {c: round(accuracy(c, method, matrices, train, test), 1) for c in PAPER_CLASSIFIERS}


def paper(options: Namespace) -> Iterator[Table]:
    """The paper's figures 2 and 3."""
    for name in options.sets or (*sets.LONG, *sets.SHORT):
        train, test = sets.read(name, options.data)
        rows: list[Row] = []
        for method in METHODS:
            progress(f"paper: {name}, {method}")
            rows += [
                {"method": method, "features": k, **_paper_row(method, k, train, test)}
                for k in options.features
            ]
        yield Table(f"Selection methods on {name}", rows, _verdict(rows))


def _verdict(rows: list[Any]) -> str:
    cell = {(row["method"], row["features"]): row for row in rows}
    notes = []
    for method in METHODS[-2:]:
        leads = [
            row[c] - max(cell["ig", k][c], cell["ece", k][c])
            for (own, k), row in cell.items()
            for c in PAPER_CLASSIFIERS
            if own == method
        ]
        wins = sum(lead > 0 for lead in leads)
        notes.append(
            f"{method} beats IG and ECE in {wins} of {len(leads)} cells, "
            f"by {mean(leads):+.1f} on average."
        )
    return " ".join(notes)


def sweep(options: Namespace) -> Iterator[Table]:
    for name in options.sets or (*sets.LONG, *sets.SHORT):
        progress(f"lambda: {name}")
        train, test = sets.read(name, options.data)
        rows: list[Row] = [
            {"λ": i / 10, **_paper_row("CR-MR", 400, train, test, mmr_lambda=i / 10)}
            for i in range(11)
        ]
        yield Table(f"CR-MR with 400 features on {name}", rows)
