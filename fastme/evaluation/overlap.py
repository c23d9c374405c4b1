"""Telling that some rows are ones that a model was trained on.

A model with no record of its rows (`seen`), or too small a one, is judged by its words. New rows
lack many of its rare words; its training rows lack none. If f1 of its words occur once in new rows
and f2 twice, then at least f1² / (2 f2) are expected to be absent, whatever the words' frequencies
(Chao's bound, from the Cauchy-Schwarz inequality).
"""

from itertools import chain

import numpy as np

from fastme.arrays import cut
from fastme.data.seen import repeated_share
from fastme.evaluation.examples import Examples
from fastme.execution.threads import Workers
from fastme.feed import BATCH_BYTES
from fastme.models.base import TextModel
from fastme.text._scan import Lexicon
from fastme.text.corpus import scan
from fastme.text.inputs import Fields

MARGIN = 4  # far outside chance, even though rare words come in clusters
SLACK = 8  # words
ENOUGH_BITS, MANY_REPEATS = 1 << 13, 0.2  # or else the record of the rows may show nothing


def training_share(model: TextModel, examples: Examples, threads: int | None) -> float:
    """About what share of the examples; 0 if none is recognised."""
    if seen := model.seen:
        prints = examples.signatures(model.tokenizer, threads, sketched=False).skeletons
        share = seen.share_among(prints)
        enough = 8 * len(seen.bits) >= min(seen.n_bits, ENOUGH_BITS)
        if share or (enough and repeated_share(prints) < MANY_REPEATS):
            return share
    return float(_has_all_rare_words(model, examples.fields, threads))


def warning(share: float) -> str:
    return (
        f"about {share:.0%} of these rows are the model's training rows, so the figures are too "
        "good; use other rows, or cross-validate"
    )


def _has_all_rare_words(model: TextModel, fields: Fields, threads: int | None) -> bool:
    words = Lexicon()
    for terms in model.vocabularies:
        words.find(terms.words, add=True)
    counts = np.zeros(len(words))
    with Workers(threads) as workers:
        parts = (fields.take(np.r_[rows]) for rows in cut(fields.offsets, 4 * BATCH_BYTES))
        for texts in chain.from_iterable(parts):
            corpus = scan(texts, model.tokenizer, workers, sort=False)
            ids = words.find(corpus.words)
            counts[ids[ids >= 0]] += np.bincount(corpus.ids, minlength=len(ids))[ids >= 0]
    absent, once, twice = (int((counts == n).sum()) for n in range(3))
    return MARGIN * (absent + SLACK) < once**2 / (2 * twice + 2)
