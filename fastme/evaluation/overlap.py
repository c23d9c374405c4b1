"""Telling from a model's words that some rows are the ones it was trained on.

New rows lack many of a model's rare words; its training rows lack none. If f1 of its words occur
once in new rows and f2 twice, then at least f1² / (2 f2) are expected to be absent, whatever the
words' frequencies (Chao's bound, from the Cauchy-Schwarz inequality).
"""

import numpy as np

from fastme.execution.threads import Workers
from fastme.models.base import TextModel
from fastme.text._scan import Lexicon
from fastme.text.corpus import scan
from fastme.text.inputs import Fields

MARGIN = 4  # far outside chance, even though rare words come in clusters
SLACK = 8  # words


def was_trained_on(model: TextModel, fields: Fields, threads: int | None) -> bool:
    """False proves nothing: a small part of the training rows looks like new rows."""
    words = Lexicon()
    for terms in model.vocabularies:
        words.find(terms.words, add=True)
    counts = np.zeros(len(words))
    with Workers(threads) as workers:
        for texts in fields:
            corpus = scan(texts, model.tokenizer, workers, sort=False)
            ids = words.find(corpus.words)
            counts[ids[ids >= 0]] += np.bincount(corpus.ids, minlength=len(ids))[ids >= 0]
    absent, once, twice = (int((counts == n).sum()) for n in range(3))
    return MARGIN * (absent + SLACK) < once**2 / (2 * twice + 2)
