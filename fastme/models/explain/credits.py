"""A score in parts, and what the kinds of model share in finding them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fastme.arrays import Rows, blocks, runs
from fastme.features.counts import Field
from fastme.features.terms import Terms
from fastme.text.corpus import Corpus

BLOCK_PLACES = 1 << 16  # of a long row, worked on at a time


@dataclass
class Credits:
    """Amounts for runs of a row's tokens, from a first place to a last, and `bias` for none."""

    bias: float
    parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = field(default_factory=list)

    def add(self, firsts: np.ndarray, lasts: np.ndarray, amounts: np.ndarray) -> None:
        part = firsts, lasts, amounts
        self.parts.append(_summed(*part) if len(firsts) > BLOCK_PLACES else part)

    def times(self, factor: float) -> "Credits":
        return Credits(self.bias * factor, [(a, b, x * factor) for a, b, x in self.parts])

    def by_place(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each run once, in the order of the text, unless its total is 0."""
        nothing = np.empty(0, np.int32)
        parts, found = [(nothing, nothing, nothing), *self.parts], []
        if sum(len(part[0]) for part in parts) <= BLOCK_PLACES:
            return _summed(*map(np.concatenate, zip(*parts, strict=True)))
        for i, part in enumerate(self.parts, 1):
            parts[i] = self.parts[i - 1] = _summed(*part)
        for block in blocks(max(int(part[0].max(initial=0)) for part in parts) + 1, BLOCK_PLACES):
            bounds = np.array([block.start, block.stop], np.int32)
            inside = [[it[slice(*p[0].searchsorted(bounds))] for it in p] for p in parts]
            found.append(_summed(*map(np.concatenate, zip(*inside, strict=True))))
        firsts, lasts, totals = map(np.concatenate, zip(*found, strict=True))
        return firsts, lasts, totals


def _summed(
    firsts: np.ndarray, lasts: np.ndarray, amounts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each run once, in order, unless its total is 0."""
    keys, run = np.unique(firsts.astype(np.int64) << 32 | lasts, return_inverse=True)
    totals = np.bincount(run, amounts, len(keys))
    keys = keys[totals != 0]
    return (keys >> 32).astype(np.int32), keys.astype(np.int32), totals[totals != 0]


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
    return Occurrences(*map(np.concatenate, zip(*occurrence_blocks(terms, corpus), strict=True)))


def occurrence_blocks(terms: Terms, corpus: Corpus) -> Iterator[Occurrences]:
    """The terms of a one-row corpus, as csrc/bag.h counts them. An edge is left out of its n-gram,
    and a character n-gram lies at its word."""
    joined, n_places = Field.join(terms, corpus, 0), len(corpus.ids)
    edges = int(terms.edges and n_places > 0)
    words = np.pad(joined.word_ids[corpus.ids], edges)
    for block in blocks(len(words), BLOCK_PLACES):
        places = np.arange(max(0, block.start - edges), min(n_places, block.stop - edges))
        found, own = [(words[places + edges], places, places)], corpus.ids[places]
        for n, chain in enumerate(chains(terms, words[block.start : block.stop + terms.order]), 1):
            if n > 1:
                chain = chain[: block.stop - block.start]
                firsts = np.arange(len(chain)) + block.start - edges
                found.append((chain, firsts.clip(0), (firsts + n - 1).clip(max=n_places - 1)))
        if joined.gram_offsets is not None and joined.gram_ids is not None:
            sizes = joined.gram_offsets[own + 1] - joined.gram_offsets[own]
            at = np.repeat(places, sizes)
            found.append((joined.gram_ids[runs(joined.gram_offsets[own], sizes)], at, at))
        ids, firsts, lasts = map(np.concatenate, zip(*found, strict=True))
        yield Occurrences(ids[ids >= 0], firsts[ids >= 0], lasts[ids >= 0])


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
