"""The smallest training set, and a way to compare fitted models."""

import tempfile
from pathlib import Path

import fastme

TEXTS = ["red apple", "ripe pear", "fast car", "old truck"]
LABELS = ["fruit", "fruit", "vehicle", "vehicle"]


def fit(texts=TEXTS, labels=LABELS, sample_weight=None, **settings):
    return fastme.TextClassifier(**settings).fit(texts, labels, sample_weight=sample_weight)


def file_bytes(estimator):
    with tempfile.TemporaryDirectory() as folder:
        estimator.save(Path(folder, "model"))
        return Path(folder, "model").read_bytes()
