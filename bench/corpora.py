"""Labelled text for benchmarks: public corpora from the data folder, or generated text."""

import gzip
import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


class Split(NamedTuple):
    """Rows of one corpus. A text is a string or a tuple of fields; a label may be a list."""

    texts: list[Any]
    labels: list[Any]

    def take(self, rows: Sequence[int]) -> "Split":
        return Split([self.texts[row] for row in rows], [self.labels[row] for row in rows])

    def sample(self, count: int | None = None, seed: int = 0) -> "Split":
        """At most `count` rows (default: all), in a random order."""
        total = len(self.texts)
        return self.take(random.Random(seed).sample(range(total), min(count or total, total)))


def load(
    name: str, split: str = "train", field: str | tuple[str, ...] = "text", data: Path = DATA
) -> Split:
    """Read `data/name/split.jsonl.gz` in file order, which for several sets is label order.

    Bilingual sets have the fields `src` and `tgt` (English); `("src", "tgt")` gives pairs.
    Multi-label sets give a list of labels per row.
    """
    texts, labels = [], []
    with gzip.open(data / name / f"{split}.jsonl.gz", "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            texts.append(row[field] if isinstance(field, str) else tuple(row[f] for f in field))
            labels.append(row["labels"] if "labels" in row else row["label"])
    return Split(texts, labels)


def write(split: Split, path: Path) -> None:
    """As JSON lines, CSV or Parquet, by the ending, with the columns `text` and `label`."""
    if path.suffix == ".jsonl":
        rows = ({"text": text, "label": label} for text, label in zip(*split, strict=True))
        path.write_text(
            "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8"
        )
        return
    from pyarrow import csv, parquet, table

    writer = {".csv": csv.write_csv, ".parquet": parquet.write_table}[path.suffix]
    writer(table({"text": split.texts, "label": split.labels}), path)


def generate(
    rows: int, classes: int = 8, mean_words: int = 40, vocabulary: int = 30_000, seed: int = 0
) -> Split:
    """Text whose word frequencies follow Zipf's law, with a learnable label.

    One word in five is topical: its rank is rotated by an amount that depends on the class.
    The seed picks the rows only, so two seeds give a training and a test split of one task.
    """
    words = np.array([_spell(rank) for rank in range(vocabulary)], dtype=object)
    frequency = 1 / np.arange(2, vocabulary + 2)
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=rows)
    lengths = 1 + rng.poisson(mean_words - 1, size=rows)
    ranks = rng.choice(vocabulary, size=lengths.sum(), p=frequency / frequency.sum())
    rotation = np.repeat((labels + 1) * (vocabulary // (classes + 1)), lengths)
    ranks = (ranks + rotation * (rng.random(len(ranks)) < 0.2)) % vocabulary
    sentences = np.split(words[ranks], np.cumsum(lengths)[:-1])
    return Split(
        [" ".join(sentence).capitalize() + "." for sentence in sentences],
        [f"topic{label}" for label in labels],
    )


def _spell(rank: int) -> str:
    """A distinct pronounceable word per rank; as in real text, frequent words are short."""
    rest, syllable = divmod(rank, 60)
    return "bdfgklmnprst"[syllable // 5] + "aeiou"[syllable % 5] + (_spell(rest) if rest else "")
