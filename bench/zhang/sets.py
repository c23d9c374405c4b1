"""The corpora, as (training rows, test rows) with one label a row."""

import random
from collections import Counter
from functools import cache
from pathlib import Path

from bench.corpora import Split, load

LONG = ("reuters", "newsgroups")
SHORT = ("searchsnippets", "stackoverflow", "reuters_titles")
UNTOPICAL = ("banking77", "trec", "mr")
REUTERS_CLASSES = 29


@cache
def read(name: str, data: Path) -> tuple[Split, Split]:
    """Reuters is the single-label documents of the 29 largest classes, and its titles are their
    first lines. The newsgroups are every other one of the twenty."""
    source = {"reuters_titles": "reuters", "newsgroups": "20news"}.get(name, name)
    train, test = (load(source, part, data=data) for part in ("train", "test"))
    classes = None
    if source == "reuters":
        train, test = (_single_label(part, name == "reuters_titles") for part in (train, test))
        classes = {label for label, _ in Counter(train.labels).most_common(REUTERS_CLASSES)}
    elif name == "newsgroups":
        classes = set(sorted(set(train.labels))[::2])
    return _only(train, classes), _only(test, classes)


def _single_label(split: Split, titles: bool) -> Split:
    texts, labels = split.take(
        [i for i, text in enumerate(split.texts) if len(split.labels[i]) == 1 and text.strip()]
    )
    return Split([t.partition("\n")[0] if titles else t for t in texts], [one for (one,) in labels])


def _only(split: Split, classes: set[str] | None) -> Split:
    return split.take([i for i, c in enumerate(split.labels) if classes is None or c in classes])


def few_labels(train: Split, per_class: int, seed: int) -> tuple[Split, list[str]]:
    """A random `per_class` rows of each class, and the texts of all the others."""
    order, seen = random.Random(seed).sample(range(len(train.texts)), len(train.texts)), Counter()
    labelled, rest = [], []
    for row in order:
        seen[train.labels[row]] += 1
        (labelled if seen[train.labels[row]] <= per_class else rest).append(row)
    return train.take(labelled), train.take(rest).texts
