"""Corpora to a sparse matrix of term counts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from fastme.arrays import SHARD_ENTRIES, Rows, cut, cut_coarsely, offsets_of
from fastme.execution.threads import Scratch, Workers
from fastme.features._columns import renumber
from fastme.features._terms import Bag
from fastme.features.terms import Terms
from fastme.text.corpus import Corpus

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


@dataclass
class Field:
    """A corpus and how its words map to terms (csrc/bag.h's fm_field)."""

    terms: Terms
    corpus: Corpus
    first_column: int
    word_ids: np.ndarray
    gram_offsets: np.ndarray | None = None
    gram_ids: np.ndarray | None = None

    @classmethod
    def join(cls, terms: Terms, corpus: Corpus, first_column: int) -> "Field":
        if corpus.words is terms.words:
            word_ids = np.arange(len(terms.words), dtype=np.int32)
        else:
            word_ids = terms.words.find(corpus.words)
        if not terms.gram_range:
            return cls(terms, corpus, first_column, word_ids)
        offsets, ids = corpus.words.cut(terms.grams, *terms.gram_range, False)
        known = ids >= 0
        offsets = offsets_of(known)[offsets]
        return cls(terms, corpus, first_column, word_ids, offsets, ids[known] + terms.first_gram)

    def room(self) -> np.ndarray:
        """The most distinct terms that each row can have."""
        terms, offsets = self.terms, self.corpus.offsets
        room = (np.diff(offsets) + terms.edges) * terms.order
        if self.gram_offsets is not None:
            room += np.diff(offsets_of(np.diff(self.gram_offsets)[self.corpus.ids])[offsets])
        return np.minimum(room, len(terms))


def first_columns(vocabularies: list[Terms]) -> np.ndarray:
    """Where each field's terms start, and last the number of columns."""
    firsts = offsets_of([len(terms) for terms in vocabularies])
    if firsts[-1] >= 2**31 - 1:
        raise ValueError(f"there are {firsts[-1]:,} terms; the limit is {2**31 - 2:,}")
    return firsts


def count_terms(
    vocabularies: list[Terms], corpora: list[Corpus], workers: Workers
) -> tuple[Rows, np.ndarray]:
    """The counts, with the fields side by side, and the unknown words, shape (rows, fields)."""
    firsts = first_columns(vocabularies).tolist()
    fields = [Field.join(*parts) for parts in zip(vocabularies, corpora, firsts, strict=False)]
    room = offsets_of(sum(field.room() for field in fields) + 1)
    n_rows = len(room) - 1
    starts, ends = np.empty((2, n_rows), np.int64)
    rows = Rows(
        starts, ends, np.empty(room[-1], np.int32), np.empty(room[-1], np.float32), firsts[-1]
    )
    unknown = np.empty((n_rows, len(fields)), np.int32)
    workers.map(lambda terms: terms.table, vocabularies)
    bags = Scratch(Bag)

    def count(shard: slice) -> None:
        with bags.borrow() as bag:
            bag.count_rows(fields, shard.start, shard.stop, room[shard.start], rows, unknown)

    workers.map(count, cut_coarsely(room, SHARD_ENTRIES, workers.threads))
    return rows, unknown


def keep_columns(counts: Rows, kept: np.ndarray, workers: Workers) -> None:
    """Leaves only the columns `kept`, numbered by their place in it. It changes `counts`, whose
    starts and ends must be separate arrays, as `count_terms` makes them."""
    new_ids = np.full(counts.n_columns, -1, np.int32)
    new_ids[kept] = np.arange(len(kept), dtype=np.int32)
    workers.map(lambda s: renumber(counts, s.start, s.stop, new_ids), counts.shards())
    counts.n_columns = len(kept)


def to_csr(rows: Rows, workers: Workers, dtype: DTypeLike = np.float32) -> "csr_matrix":
    """A copy with the gaps closed."""
    from scipy.sparse import csr_matrix

    offsets = offsets_of(rows.sizes)
    columns, values = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], dtype)
    gaps = (np.flatnonzero(rows.starts[1:] != rows.ends[:-1]) + 1).tolist()
    stretches = list(zip([0, *gaps], [*gaps, len(rows)], strict=True)) if len(rows) else []

    def copy(part: slice) -> None:
        for first, last in stretches[part]:
            source = slice(rows.starts[first], rows.ends[last - 1])
            columns[offsets[first] : offsets[last]] = rows.columns[source]
            values[offsets[first] : offsets[last]] = rows.values[source]

    workers.map(copy, cut(offsets[[0, *gaps, -1]], SHARD_ENTRIES))
    return csr_matrix((values, columns, offsets), shape=(len(rows), rows.n_columns))
