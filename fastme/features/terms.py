"""The terms of one field: its words, word n-grams and character n-grams."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastme import checks
from fastme.execution.threads import Workers
from fastme.features._terms import NgramTable, histogram
from fastme.features.ngrams import find_ngrams
from fastme.pickles import stable
from fastme.text._scan import Lexicon
from fastme.text.corpus import Corpus


@stable
@dataclass
class Terms:
    """Terms are numbered words first, then word n-grams by order, then character n-grams."""

    words: Lexicon
    pairs: np.ndarray  # int32 (n, 2): each word n-gram as (prefix id, last word id), sorted
    grams: Lexicon  # character n-grams of "<word>"
    order: int
    gram_range: tuple[int, int] | None
    edges: bool  # word 0 is the empty word, which n-grams see before and after each text
    lead: bool = False  # terms among a text's first 16, 32 and 64 count once more for each

    def __post_init__(self) -> None:
        self.words.index()
        self.grams.index()

    def __len__(self) -> int:
        return self.first_gram + len(self.grams)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "table"}

    @property
    def first_gram(self) -> int:
        return len(self.words) + len(self.pairs)

    @cached_property
    def table(self) -> NgramTable:
        return NgramTable(self.pairs, len(self.words))

    def free_table(self) -> None:
        """It is built again when next needed."""
        vars(self).pop("table", None)

    @classmethod
    def find(
        cls,
        corpus: Corpus,
        workers: Workers,
        *,
        order: int = 1,
        gram_range: tuple[int, int] | None = None,
        min_df: int = 1,
        edges: bool = False,
    ) -> "Terms":
        """All words, word n-grams in `min_df` rows, character n-grams met `min_df` times.

        Scripts without spaces have one token a character, so they get bigrams even at order 1.
        """
        allowed = corpus.words.unspaced() if order == 1 else None
        pairs = np.empty((0, 2), np.int32)
        if allowed is None or allowed.any():
            order = max(order, 2)
            pairs = find_ngrams(corpus, order, workers, min_df=min_df, edges=edges, allowed=allowed)
        grams = Lexicon()
        if gram_range:
            offsets, ids = corpus.words.cut(grams, *gram_range, True)
            uses = np.repeat(histogram(corpus.ids, len(corpus.words)), np.diff(offsets))
            grams = grams.take(np.flatnonzero(np.bincount(ids, uses, len(grams)) >= min_df))
        return cls(corpus.words, pairs, grams, order, gram_range, edges)

    def orders(self) -> np.ndarray:
        """The number of words in each term; 0 for a character n-gram."""
        orders = np.zeros(len(self), np.uint8)
        first, last = 0, len(self.words)
        for order in range(1, self.order + 1):
            orders[first:last] = order
            first, last = last, len(self.words) + int(np.searchsorted(self.pairs[:, 0], last))
        return orders

    def names(self) -> list[str]:
        """Words are joined by spaces; a character n-gram is marked by "chars:"."""
        names = self.words.words()
        for prefix, word in self.pairs.tolist():
            names.append(f"{names[prefix] or '<s>'} {names[word] or '</s>'}")
        return names + [f"chars:{gram}" for gram in self.grams.words()]

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Settings and arrays for a model file."""
        arrays = {"pairs": self.pairs}
        arrays["words"], arrays["word_offsets"] = self.words.arrays()
        arrays["grams"], arrays["gram_offsets"] = self.grams.arrays()
        return {
            "order": self.order,
            "gram_range": self.gram_range,
            "edges": self.edges,
            "lead": self.lead,
        }, arrays

    @classmethod
    def restore(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Terms":
        """Undoes `describe`, checking everything that C will rely on."""
        words = Lexicon(arrays["words"], arrays["word_offsets"])
        grams = Lexicon(arrays["grams"], arrays["gram_offsets"])
        pairs, order = arrays["pairs"], checks.ngram_range("order", (1, settings["order"]))[1]
        if pairs.dtype != np.int32 or pairs.shape[1:] != (2,):
            raise ValueError("the n-grams are not pairs of ids")
        keys = pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1]
        if len(pairs) and (
            pairs.min() < 0
            or pairs[:, 1].max() >= len(words)
            or (pairs[:, 0] >= np.arange(len(words), len(words) + len(pairs))).any()
            or (keys[1:] <= keys[:-1]).any()
        ):
            raise ValueError("the n-grams are out of order or refer to missing terms")
        gram_range = settings["gram_range"] and checks.ngram_range(
            "gram_range", settings["gram_range"]
        )
        return cls(
            words,
            pairs,
            grams,
            order,
            gram_range or None,
            bool(settings["edges"]),
            bool(settings["lead"]),
        )
