"""The corpora of the comparison, and each peer's prepared copy of them."""

import pickle
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bench import corpora

# Accuracy (%) of the best peer on each test split, recorded from an earlier, wider search over
# fastText 0.9.3, scikit-learn 1.9.1 and Vowpal Wabbit 9.11. A run can only raise this bar.
RECORDED_BEST_PEER = {
    "trec": 89.8,
    "mr": 77.6,
    "banking77": 89.5,
    "stackoverflow": 88.6,
    "searchsnippets": 71.0,
    "thucnews_titles": 87.6,
    "20news": 86.6,
    "imdb": 90.8,
    "kyoto": 61.3,
}
ALL = tuple(RECORDED_BEST_PEER)
LARGE = ("20news", "imdb", "kyoto")
SHORT = tuple(name for name in ALL if name not in LARGE)

_FOLDER_AND_FIELD = {"kyoto": ("kyoto_ja_en", "tgt"), "kyoto_ja": ("kyoto_ja_en", "src")}
_WORD = re.compile(r"\w+|[^\w\s]")
_CHARACTER = re.compile(r"\S")


@dataclass
class Dataset:
    """One corpus and a scratch folder, through which measuring processes receive it."""

    name: str
    folder: Path

    @classmethod
    def stage(cls, name: str, data: Path, scratch: Path, rows: int | None) -> "Dataset":
        source, field = _FOLDER_AND_FIELD.get(name, (name, "text"))
        splits = (corpora.load(source, split, field, data) for split in ("train", "test"))
        return cls.of(name, scratch, *(whole.sample(rows) if rows else whole for whole in splits))

    @classmethod
    def of(cls, name: str, scratch: Path, train: corpora.Split, test: corpora.Split) -> "Dataset":
        dataset = cls(name, scratch / name)
        dataset.folder.mkdir()
        for split, rows in (("train", train), ("test", test)):
            (dataset.folder / split).write_bytes(pickle.dumps(rows))
        return dataset

    @property
    def unspaced(self) -> bool:
        """Whether peers should work on characters, the script having no spaces between words."""
        return self.name in ("thucnews_titles", "kyoto_ja")

    @property
    def model_file(self) -> Path:
        return self.folder / "model.fastme"

    @property
    def fasttext_file(self) -> Path:
        return self.folder / "model.bin"

    @cached_property
    def classes(self) -> list[str]:
        return sorted(set(self.raw("train").labels))

    def raw(self, split: str) -> corpora.Split:
        """New string objects on every call, so no run profits from what an earlier one cached."""
        with (self.folder / split).open("rb") as file:
            return pickle.load(file)

    def tokenized(self, split: str) -> corpora.Split:
        """Lower-cased, space-separated tokens. Training rows are shuffled, for online learners."""
        cache = self.folder / f"{split}.tokens"
        if not cache.exists():
            texts, labels = self.raw(split).sample() if split == "train" else self.raw(split)
            spaced = [self.tokenize(text) for text in texts]
            cache.write_bytes(pickle.dumps(corpora.Split(spaced, labels)))
        return self.raw(cache.name)

    def tokenize(self, text: str) -> str:
        return tokenize(text, self.unspaced)


def tokenize(text: str, unspaced: bool = False) -> str:
    return " ".join((_CHARACTER if unspaced else _WORD).findall(text.lower()))
