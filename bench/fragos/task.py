"""The ten largest categories of Reuters-21578, ModApte split."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench import corpora
from fastme.evaluation import break_even_point


@dataclass
class Reuters:
    categories: list[str]
    train_texts: list[str]
    train_truth: np.ndarray  # bool (rows, categories)
    test_texts: list[str]
    test_truth: np.ndarray

    @classmethod
    def load(cls, data: Path, validate: bool = False) -> "Reuters":
        """With `validate`, the last quarter of the training split stands in for the test split."""
        train = corpora.load("reuters", data=data)
        sizes = Counter(label for labels in train.labels for label in labels)
        categories = [label for label, _ in sizes.most_common(10)]
        if validate:
            rows, kept = range(len(train.texts)), len(train.texts) * 3 // 4
            train, test = train.take(rows[:kept]), train.take(rows[kept:])
        else:
            test = corpora.load("reuters", "test", data=data)
        train_truth, test_truth = (
            np.array([[name in labels for name in categories] for labels in split.labels])
            for split in (train, test)
        )
        return cls(categories, train.texts, train_truth, test.texts, test_truth)

    def scores(self, estimator: Any) -> np.ndarray:
        """Fits it. Log probabilities keep apart the rows whose probabilities round to 1."""
        return estimator.fit(self.train_texts, self.train_truth).predict_log_proba(self.test_texts)

    def by_category(self, scores: np.ndarray) -> list[float]:
        columns = zip(self.test_truth.T, scores.T, strict=True)
        return [100 * break_even_point(truth, own) for truth, own in columns]

    def micro(self, scores: np.ndarray) -> float:
        """The break-even point of all (row, category) pairs, ranked together."""
        return 100 * break_even_point(self.test_truth, scores)
