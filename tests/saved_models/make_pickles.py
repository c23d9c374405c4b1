"""Pickles one tiny estimator of each kind, with its results, into the folder that is named.

Run `python -m tests.saved_models.make_pickles FOLDER` for each new version of the pickles. Every
later release must open those files, give the same results, and go on with `partial_fit`.
"""

import json
import pickle
import sys
from pathlib import Path

import joblib
import numpy as np

import fastme
from tests.saved_models.make import LABELS, PAIR_QUERIES, PAIRS, QUERIES, TEXTS, text_models

COUNTS = np.array([[3, 1, 0, 0], [2, 2, 0, 1], [0, 1, 4, 0], [0, 0, 2, 2], [1, 0, 0, 5]] * 2, float)
CLASSES = [0, 0, 1, 1, 2] * 2
LAST_BATCH = [("old red bus", "apple"), ("green tea", "喜欢")], ["vehicle", "drink"]


def outputs(estimator, queries):
    """As lists. A model, as `model_` holds it, has `predict_proba` too."""
    queries = [tuple(q) if isinstance(q, list) else q for q in queries] if queries else COUNTS
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(queries).tolist()
    matrix = estimator.transform(queries)
    return (matrix.toarray() if hasattr(matrix, "toarray") else matrix).tolist()


def batch_by_batch(estimator, times, predicted):
    """45,600 repeats pass two million tokens and so reach the sums; a few only wait as tokens."""
    estimator.partial_fit(PAIRS * times, LABELS * times).partial_fit(PAIRS[:2], LABELS[:2])
    if predicted:
        estimator.predict(PAIRS)
    return estimator, PAIR_QUERIES


def estimators():
    found = text_models()
    return found | {
        "model-alone": (found["with-ngrams"][0].model_, found["with-ngrams"][1]),
        "tuned": (fastme.tune(TEXTS, LABELS, 30), QUERIES),
        "tokenizer": (fastme.TextClassifier(tokenizer=str.split).fit(TEXTS, LABELS), QUERIES),
        "maxent": (fastme.MaxEnt().fit(COUNTS, CLASSES), None),
        "clusters": (fastme.MultinomialMixture(2).fit(COUNTS), None),
        "selector": (fastme.TermSelector(k=2).fit(COUNTS, CLASSES), None),
        "expander": (fastme.ContextExpander().fit(COUNTS), None),
        "partial-ngram": batch_by_batch(fastme.NgramClassifier(), 1, False),
        "partial-mixture": batch_by_batch(fastme.MixtureClassifier(2), 1, True),
        "partial-ngram-sums": batch_by_batch(fastme.NgramClassifier(3), 45_600, True),
        "partial-mixture-sums": batch_by_batch(fastme.MixtureClassifier(2), 45_600, False),
    }


def main(folder):
    folder.mkdir()
    expected, found = {}, estimators()
    joblib.dump(found["linear"][0], folder / "linear.joblib")
    for name, (estimator, queries) in found.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(estimator))
        expected[name] = {"queries": queries, "outputs": outputs(estimator, queries)}
        if name.startswith("partial"):
            expected[name]["continued"] = outputs(estimator.partial_fit(*LAST_BATCH), queries)
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
