"""Writes one tiny model of each kind, with its results, for the current format version.

Run `python -m tests.saved_models.make` for each new version or layout. It rewrites no file:
every later release must open those files and give the same results.
"""

import json
from pathlib import Path

import numpy as np

import fastme
from fastme.store.container import FORMAT_VERSION

TEXTS = ["red apple pie", "ripe red pear", "fast old car", "old red truck", "足球比赛", "喜欢足球"]
LABELS = ["fruit", "fruit", "vehicle", "vehicle", "sport", "sport"]
SETS = [["food", "red"], ["food", "red"], [], ["red"], ["game"], ["game"]]
PAIRS = list(zip(TEXTS, TEXTS[::-1], strict=True))
QUERIES = ["Red APPLES, red pear", "an old truck", "足球", ""]
PAIR_QUERIES = [("red apple", "足球"), (None, "ripe pear"), ("", "")]


def results(estimator, queries):
    queries = [tuple(query) if isinstance(query, list) else query for query in queries]
    if hasattr(estimator, "predict_proba"):
        predicted = estimator.predict(queries)
        labels = predicted if isinstance(predicted, list) else predicted.tolist()
        return labels, estimator.predict_proba(queries).tolist()
    return estimator.get_feature_names_out().tolist(), estimator.transform(
        queries
    ).toarray().tolist()


def word_order_pairs():
    """Rows that only trigrams tell apart, so that the language models join the blend."""
    from tests.test_with_ngrams import pairs

    return pairs(400)


def text_models():
    """By name, each fitted estimator and its queries."""
    classifier = fastme.TextClassifier
    return {
        "linear": (classifier(threshold=0.4).fit(TEXTS, LABELS), QUERIES),
        "two-class": (classifier().fit(PAIRS, np.arange(6) < 2), PAIR_QUERIES),
        "multi-label": (classifier().fit(TEXTS, SETS), QUERIES),
        "expanded": (classifier().fit(TEXTS, LABELS, unlabeled=["apple tart"] * 2), QUERIES),
        "small": (classifier(max_size=4600).fit(TEXTS * 2, LABELS * 2), QUERIES),
        "small-multi-label": (classifier(max_size=4800).fit(TEXTS * 2, SETS * 2), QUERIES),
        "with-ngrams": (classifier().fit(*word_order_pairs()), [("a b c a", "noise")]),
        "vectorizer": (fastme.Vectorizer((1, 2), weighting="tfidf").fit(TEXTS), QUERIES),
        "wmem": (fastme.WeightedMaxEntClassifier().fit(TEXTS, SETS), QUERIES),
        "mixture": (fastme.MixtureClassifier(2).fit(PAIRS, LABELS), PAIR_QUERIES),
        "ngram": (fastme.NgramClassifier(3).fit(PAIRS, LABELS), PAIR_QUERIES),
        "crmr": (fastme.CRMRVectorizer(5).fit(TEXTS, LABELS), QUERIES),
    }


def main():
    folder = Path(__file__).parent / f"format{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    for name, (estimator, queries) in text_models().items():
        if (folder / f"{name}.fastme").exists():
            continue
        estimator.save(folder / f"{name}.fastme")
        record = json.dumps([queries, *results(estimator, queries)], ensure_ascii=False)
        (folder / f"{name}.json").write_text(record + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
