"""The inputs of the benchmark cases: a sample of a corpus if it is there, else generated text."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import fastme
from bench import corpora
from bench.corpora import Split

SIZES = ("small", "large")
# The corpus; rows in each split; then the classes and the words a row of its generated stand-in.
_SOURCES = {
    "small": ("trec", 400, 4, 40),
    "large": ("stackoverflow", 10_000, 20, 40),
    "long": ("imdb", 2500, 2, 250),
}
MODELS: dict[str, Callable[..., Any]] = {
    "maxent": lambda **more: fastme.TextClassifier(**more),
    "mixture": lambda **more: fastme.MixtureClassifier(n_init=1, **more),
    "ngram": lambda **more: fastme.NgramClassifier(3, **more),
    "wmem": lambda **more: fastme.WeightedMaxEntClassifier(max_iter=20, **more),
}


@dataclass
class Task:
    """What is made from the rows is made once and shared, so no case may change it."""

    train: Split
    test: Split
    folder: Path
    _models: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def make(cls, size: str, data: Path, scratch: Path, shrink: bool) -> "Task":
        name, rows, classes, words = _SOURCES[size]
        rows //= 5 if shrink and size != "small" else 1
        if (data / name).is_dir():
            both = corpora.load(name, data=data).sample(2 * rows)
        else:
            both = corpora.generate(2 * rows, classes, words)
        (scratch / size).mkdir()
        held_out = both.take(range(rows, len(both.texts)))
        return cls(both.take(range(rows)), held_out, scratch / size)

    def model(self, kind: str = "maxent") -> Any:
        if kind not in self._models:
            self._models[kind] = MODELS[kind]().fit(*self.train)
            self._models[kind].save(self.folder / f"{kind}.fastme")
        return self._models[kind]

    def model_file(self, kind: str = "maxent") -> Path:
        self.model(kind)
        return self.folder / f"{kind}.fastme"

    def file(self, split: str, ending: str = "jsonl") -> Path:
        path = self.folder / f"{split}.{ending}"
        if not path.exists():
            corpora.write(getattr(self, split), path)
        return path

    @cached_property
    def counts(self) -> Any:
        return fastme.Vectorizer(min_df=2).fit_transform(self.train.texts)

    @cached_property
    def tfidf(self) -> tuple[Any, Any]:
        vectorizer = fastme.Vectorizer((1, 2), min_df=2, weighting="tfidf")
        return vectorizer.fit_transform(self.train.texts), vectorizer.transform(self.test.texts)

    def assert_learned(self, predicted: Any) -> None:
        """Speed counts only if the answers to the test rows are well above guessing."""
        guessing = max(Counter(self.test.labels).values()) / len(self.test.labels)
        assert np.mean(np.asarray(predicted) == self.test.labels) > guessing + 0.15


Tasks = Callable[[str], Task]
Measure = Callable[..., Any]


def labels_in(lines: str) -> list[str]:
    return [json.loads(line)["label"] for line in lines.splitlines()]


def halves(texts: list[str]) -> list[tuple[str, str]]:
    """Each text as two fields."""
    rows = (text.split() for text in texts)
    return [(" ".join(words[::2]), " ".join(words[1::2])) for words in rows]
