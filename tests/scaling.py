"""A corpus that counts as large once the limits are lowered, and ways to interrupt a job."""

import pickle
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from bench.scale.corpus import rows
from fastme.execution import budget
from fastme.feed import Batch, Feed, Targets

VOCABULARY = 4000  # so the sample has 32,000 tokens, and a shard 12,000 entries


def lower_limits(monkeypatch):
    monkeypatch.setattr(budget, "LEAST_SCALE", 1000)


def corpus(count=4000, classes=4, seed=0, by_label=False):
    """(texts, labels), about 40 words a text. A class's own words are few, so they are repeated."""
    table = rows(count, classes, seed, words=40)
    table = table.sort_by("label") if by_label else table
    texts, labels = table["text"].to_pylist(), table["label"].to_pylist()
    hints = [f" hint{label} tip{label}{i % 7}" if i % 4 else "" for i, label in enumerate(labels)]
    return [text + hint for text, hint in zip(texts, hints, strict=True)], labels


def orders(n_codes, times=5, seed=0, shuffled=True, n_classes=16):
    """Each row has ten filler words, and a product code that decides its class."""
    random, codes = np.random.default_rng(seed), np.repeat(np.arange(n_codes), times)
    codes = random.permutation(codes) if shuffled else codes
    fillers = random.integers(60, size=(len(codes), 10))
    texts = [
        " ".join([*(f"w{word}" for word in own), f"p{code}"])
        for own, code in zip(fillers, codes, strict=True)
    ]
    return texts, (codes % n_classes).tolist()


def _batches(texts, labels, size) -> Iterator:
    for at in range(0, len(texts), size):
        own = texts[at : at + size]
        if isinstance(own[0], tuple):
            own = pa.table(dict(zip("ab", map(list, zip(*own, strict=True)), strict=True)))
        yield partial(
            Batch, own if isinstance(own, pa.Table) else pa.array(own), labels[at : at + size]
        )


class ListFeed(Feed):
    """Rows in memory, cut where the test says."""

    def __init__(self, texts, labels, part=1500, batch=400):
        self.texts, self.labels, self.part, self.batch = texts, labels, part, batch

    def parts(self):
        cuts = [slice(at, at + self.part) for at in range(0, len(self.texts), self.part)]
        return [partial(_batches, self.texts[s], self.labels[s], self.batch) for s in cuts]

    def targets(self, batch_labels):
        return Targets(pa.array([label for own in batch_labels for label in own]))

    def identity(self):
        return len(pickle.dumps(self.texts))

    @property
    def columns(self):
        return {"text": ["a", "b"] if isinstance(self.texts[0], tuple) else ["text"]}


def arrays_of(classifier):
    """What was learnt, apart from notes on where the rows came from."""
    own, arrays = classifier.model_.describe()
    return repr(own), {name: array.tobytes() for name, array in arrays.items()}
