"""Rearrangements of token sequences."""

import numpy as np

from fastme.arrays import offsets_of, runs
from fastme.text._scan import Lexicon
from fastme.text.corpus import Corpus

END = ""  # the word that marks the end of a text
SPACE = " "


def id_of(word: str, words: Lexicon) -> int:
    """-1 if it is absent."""
    return int(words.find(Lexicon.of([word]))[0])


def with_ends(corpus: Corpus) -> Corpus:
    """Appends END, which must be among the words, to every row that is not empty."""
    filled = np.diff(corpus.offsets) > 0
    ids = np.insert(corpus.ids, corpus.offsets[1:][filled], id_of(END, corpus.words))
    return Corpus(corpus.words, ids, corpus.offsets + offsets_of(filled))


def concatenated(corpora: list[Corpus]) -> Corpus:
    """Each row's fields one after the other, over one vocabulary."""
    words, offsets = Lexicon(), np.sum([corpus.offsets for corpus in corpora], axis=0)
    ids, starts = np.empty(offsets[-1], np.int32), offsets[:-1].copy()
    for corpus in corpora:
        sizes = np.diff(corpus.offsets)
        ids[runs(starts, sizes)] = words.find(corpus.words, add=True)[corpus.ids]
        starts += sizes
    return Corpus(words, ids, offsets)


def characters(corpus: Corpus) -> Corpus:
    """Spells the words out, with SPACE after each but those of scripts written without spaces.

    END is word 0 of the result.
    """
    unspaced = corpus.words.unspaced().tolist()
    spelled = [w if u else w + SPACE for w, u in zip(corpus.words.words(), unspaced, strict=True)]
    points = np.frombuffer("".join(spelled).encode("utf-32-le"), "<u4")
    alphabet, letters = np.unique(points, return_inverse=True)
    bounds = offsets_of([len(word) for word in spelled])
    sizes = np.diff(bounds)[corpus.ids]
    ids = (letters + 1).astype(np.int32)[runs(bounds[corpus.ids], sizes)]
    words = Lexicon.of([END, *map(chr, alphabet.tolist())])
    return Corpus(words, ids, offsets_of(sizes)[corpus.offsets])


def count_marked(corpus: Corpus, marked: np.ndarray) -> np.ndarray:
    """How many tokens of each row are words marked True."""
    places = np.flatnonzero(marked[corpus.ids])
    return np.diff(np.searchsorted(places, corpus.offsets))
