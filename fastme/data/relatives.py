"""Which rows are copies, near-copies or members of one group, in time linear in the corpus.

A row's skeleton is its words without numbers and marks, and so without most ids and times. Its
sketch is a one-permutation MinHash (Li, Owen and Zhang 2012) of the skeleton's bigrams and
trigrams. Values that many rows have, as those of a signature or a stock phrase, are ignored.
Each row is compared with the first rows that have its rarest shared values. Two rows are
near-copies if they have one skeleton, if about three quarters of one lies in the other, or if they
share a passage that next to no other row has.
"""

from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple, Self

import numpy as np

from fastme.arrays import aligned_zeros, cut
from fastme.data import _fingerprints
from fastme.data._fingerprints import BINS, KEYS, first_rows
from fastme.execution.threads import Workers
from fastme.text.corpus import Corpus
from fastme.text.tokenizer import is_missing

SHARD_TOKENS = 1 << 19
# A value is common once this share of the texts has it, within these bounds. It also bounds a set
# of near-copies, since chains of them could otherwise swallow a corpus of stock phrases.
COMMON_SHARE, COMMON_BOUNDS = 1 / 32, (24, 255)
NEIGHBOURS = 100  # rows
MOST_GROUPS_JOINED = 1 / 20  # of all groups, through the near-copies that they share


class Signatures(NamedTuple):
    prints: np.ndarray  # int64, one a row, equal for rows with the same words
    skeletons: np.ndarray  # the same for their skeletons
    lengths: np.ndarray  # int32: the words
    sketches: np.ndarray | None  # uint32 (n_rows, BINS)

    @classmethod
    def blank(cls, n_rows: int, sketched: bool = True) -> Self:
        sketches = aligned_zeros((n_rows, BINS), np.uint32) if sketched else None
        if sketches is not None:
            sketches.fill(2**32 - 1)
        prints, skeletons, lengths = (np.zeros(n_rows, dtype) for dtype in ("i8", "i8", "i4"))
        return cls(prints, skeletons, lengths, sketches)

    @classmethod
    def of(cls, corpora: list[Corpus], workers: Workers, sketched: bool = True) -> Self:
        found = cls.blank(len(corpora[0]), sketched)

        outputs = found.prints, found.skeletons, found.sketches

        def mix_in(corpus: Corpus) -> None:
            found.lengths[:] += np.diff(corpus.offsets)
            hashes = _fingerprints.word_hashes(corpus.words)
            workers.map(
                lambda s: _fingerprints.fingerprints(corpus, hashes, s.start, s.stop, *outputs),
                cut(corpus.offsets, SHARD_TOKENS),
            )

        for corpus in corpora:
            mix_in(corpus)
        return found

    def place(self, rows: slice, part: "Signatures", chosen: Any = slice(None)) -> None:
        """Makes these rows the `chosen` ones of `part`."""
        for whole, own in zip(self, part, strict=True):
            if whole is not None and own is not None:
                whole[rows] = own[chosen]


class Relatives(NamedTuple):
    """The first three (int32) give every row the first row of its set."""

    copies: np.ndarray  # the same words
    near_copies: np.ndarray
    related: np.ndarray  # near-copies, or in one of the user's groups
    # uint8: how many rare phrases join this row, or one soon after it, to one shortly before it, as
    # they do within a document or thread.
    cohesion: np.ndarray
    # int32: the shortest of each row's near-copies, which stands for them all as evidence. An added
    # id or signature lowers a row's scores, and new rows may lack it.
    shortest: np.ndarray

    @classmethod
    def of(cls, signatures: Signatures, groups: np.ndarray | None = None) -> Self:
        """`groups` are codes, as `encode_groups` gives them."""
        assert signatures.sketches is not None
        sketches, copies = signatures.sketches, first_rows(signatures.prints)
        texts = heads(copies)
        common = int(np.clip(COMMON_SHARE * len(texts), *COMMON_BOUNDS))
        masks, rows, keys = _fingerprints.rare_keys(sketches, texts, common)
        earlier = first_rows(keys.ravel())
        later = np.flatnonzero(earlier != np.arange(len(earlier), dtype=np.int32))
        left, right = rows[earlier[later] // KEYS], rows[later // KEYS]
        alike = _fingerprints.alike(sketches, masks, left, right)
        same = first_rows(signatures.skeletons[texts])
        twins = np.flatnonzero((same != np.arange(len(same))) & (sizes_of(same) < common))
        pairs = np.append(texts[same[twins]], left[alike]), np.append(texts[twins], right[alike])
        near = _fingerprints.joined(copies, *pairs, common)
        close, n_rows = (right - left < NEIGHBOURS), len(copies)
        spans = np.bincount(left[close], minlength=n_rows) - np.bincount(
            right[close], minlength=n_rows
        )
        cohesion = np.append(0, np.cumsum(spans[:-1])).clip(max=255).astype(np.uint8)
        ranks, later = (
            signatures.lengths.astype(np.int64) << 32 | copies,
            np.flatnonzero(near != copies),
        )
        np.minimum.at(ranks, near[later], ranks[later])
        shortest = ranks.astype(np.int32)[near]
        if groups is None:
            return cls(copies, near, near, cohesion, shortest)
        members, every = first_rows(groups * _ODD), np.arange(len(near), dtype=np.int32)
        most = max(2, int(MOST_GROUPS_JOINED * len(heads(members))))
        return cls(
            copies, near, _fingerprints.joined(members, every, near, most), cohesion, shortest
        )


_ODD = np.int64(0x1E3779B97F4A7C15)  # spreads small codes over the high bits, as `first_rows` needs


def heads(firsts: np.ndarray) -> np.ndarray:
    """The rows (int32) that are the first of their sets."""
    return np.flatnonzero(firsts == np.arange(len(firsts), dtype=np.int32)).astype(np.int32)


def sizes_of(firsts: np.ndarray) -> np.ndarray:
    """The size of each row's set."""
    return np.bincount(firsts).astype(np.int32)[firsts]


def encode_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """int64 codes, from a column of any names. A row with no name is a group of its own."""
    if groups is None:
        return None
    if isinstance(groups, str | bytes | Mapping | Set) or not isinstance(groups, Iterable):
        raise TypeError(f"groups must be one name or number a row, not a {type(groups).__name__}")
    if hasattr(groups, "combine_chunks"):  # Arrow's, of which only the distinct names are read
        encoded = groups.combine_chunks().dictionary_encode(null_encoding="encode")
        names, places = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    else:
        shape = getattr(groups, "shape", ())
        names = np.asarray(groups, object)[:, 0] if shape[1:] == (1,) else groups
        names = names.to_pylist() if hasattr(names, "to_pylist") else list(names)
        places = np.arange(len(names))
    if len(places) != n_rows:
        raise ValueError(f"there are {n_rows:,} texts but {len(places):,} groups")
    index: dict[Any, int] = {"": -1}
    try:
        codes = [-1 if is_missing(name) else index.setdefault(name, len(index)) for name in names]
    except TypeError as error:
        raise TypeError(f"groups must be one name or number a row ({error})") from None
    found = np.array(codes, np.int64)[places]
    return np.where(found < 0, -1 - np.arange(n_rows), found)
