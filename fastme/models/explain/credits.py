"""A score in parts, and what the kinds of model share in finding them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fastme.arrays import Rows, runs
from fastme.features.counts import Field
from fastme.features.terms import Terms
from fastme.text.corpus import Corpus


@dataclass
class Credits:
    """Amounts for runs of a row's tokens, from a first place to a last, and `bias` for none."""

    bias: float
    parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = field(default_factory=list)

    def add(self, firsts: np.ndarray, lasts: np.ndarray, amounts: np.ndarray) -> None:
        self.parts.append((firsts, lasts, amounts))

    def times(self, factor: float) -> "Credits":
        return Credits(self.bias * factor, [(a, b, x * factor) for a, b, x in self.parts])

    def by_place(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each run once, in the order of the text, unless its total is 0."""
        nothing = np.empty(0, np.int64)
        firsts, lasts, amounts = map(np.concatenate, zip((nothing,) * 3, *self.parts, strict=True))
        keys, run = np.unique(firsts << 32 | lasts, return_inverse=True)
        totals = np.bincount(run, amounts, len(keys))
        keys = keys[totals != 0]
        return keys >> 32, keys & 0xFFFFFFFF, totals[totals != 0]


class Occurrences(NamedTuple):
    """Each time a known term is met, its id and its first and last token."""

    ids: np.ndarray
    firsts: np.ndarray
    lasts: np.ndarray


def chains(terms: Terms, words: np.ndarray) -> Iterator[np.ndarray]:
    """For n = 1, 2, ..., the id of the n-gram that starts at each of these word ids, or −1."""
    chain = words
    for n in range(1, min(terms.order, len(words)) + 1):
        chain = chain if n == 1 else terms.table.find(chain[:-1], words[n - 1 :])
        yield chain


def occurrences(terms: Terms, corpus: Corpus) -> Occurrences:
    """The terms of a one-row corpus, as csrc/bag.h counts them. An edge is left out of its n-gram,
    and a character n-gram lies at its word."""
    joined, places = Field.join(terms, corpus, 0), np.arange(len(corpus.ids))
    words, edges = joined.word_ids[corpus.ids], int(terms.edges and len(places) > 0)
    found = [(words, places, places)]
    for n, chain in enumerate(chains(terms, np.pad(words, edges)), 1):
        if n > 1:
            firsts = np.arange(len(chain)) - edges
            found.append((chain, firsts.clip(0), (firsts + n - 1).clip(max=len(places) - 1)))
    if joined.gram_offsets is not None and joined.gram_ids is not None:
        sizes = np.diff(joined.gram_offsets)[corpus.ids]
        at = np.repeat(places, sizes)
        found.append((joined.gram_ids[runs(joined.gram_offsets[corpus.ids], sizes)], at, at))
    ids, firsts, lasts = map(np.concatenate, zip(*found, strict=True))
    return Occurrences(ids[ids >= 0], firsts[ids >= 0], lasts[ids >= 0])


def as_lists(offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int) -> Rows:
    return Rows(offsets[:-1], offsets[1:], columns, values, width)


def entries_of(lists: Rows, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The entries of these lines, and for each the index in `ids` of its line."""
    sizes = lists.ends[ids] - lists.starts[ids]
    return runs(lists.starts[ids], sizes), np.repeat(np.arange(len(ids)), sizes)


def dot(lists: Rows, ids: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """The product of each of these lines with the vector. Lines may repeat at no cost."""
    distinct, which = np.unique(ids, return_inverse=True)
    at, line = entries_of(lists, distinct)
    products = lists.values[at] * vector[lists.columns[at]]
    return np.bincount(line, products, len(distinct)).astype(float)[which]
