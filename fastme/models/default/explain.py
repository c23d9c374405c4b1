"""The default model: a term adds its value in the row times its weight."""

from typing import Any

import numpy as np

from fastme.arrays import blocks
from fastme.execution.threads import Workers
from fastme.models.default.model import DefaultModel
from fastme.models.explain.credits import BLOCK_PLACES, Credits, occurrence_blocks
from fastme.models.explain.ranking import leading
from fastme.models.explain.row import Row

BLOCK_CELLS = 1 << 20  # terms × classes multiplied at a time


def credits(model: DefaultModel, row: Row, contrast: np.ndarray) -> Credits:
    """The occurrences of a term share its contribution equally."""
    own = contrast[-len(model.fallback) :]  # of two classes, the first scores 0
    counts = model.values_of(row.corpora, Workers(1))
    order = np.argsort(counts.columns[: counts.ends[0]])
    if not len(order):
        return Credits(model.fallback @ own)
    columns = counts.columns[order]
    parts = blocks(len(columns), max(1, BLOCK_CELLS // len(own)))
    effects = np.concatenate([model.weights.of_terms(columns[s]) @ own for s in parts])
    amounts, found = counts.values[order] * effects, Credits(model.weights.bias[: len(own)] @ own)
    for i, (terms, corpus) in enumerate(zip(model.vocabularies, row.corpora, strict=True)):
        start, shift = model.weighting.first_columns[i], row.first_places[i]
        times = np.zeros(len(columns), np.int64)
        kept = list(occurrence_blocks(terms, corpus)) if len(corpus.ids) < BLOCK_PLACES else None
        for ids, _, _ in kept or occurrence_blocks(terms, corpus):
            times += np.bincount(np.searchsorted(columns, ids + start), minlength=len(columns))
        for ids, firsts, lasts in kept or occurrence_blocks(terms, corpus):
            at = np.searchsorted(columns, ids + start)
            found.add(firsts + shift, lasts + shift, amounts[at] / times[at])
    for more in (scorer.credits(row, contrast) for scorer in model.scorers):
        found = Credits(found.bias + more.bias, found.parts + more.parts)
    return found


def ranked_terms(model: DefaultModel, n: int) -> list[list[dict[str, Any]]]:
    """By the weight above the classes' mean, times the root of the term's scale.

    The penalty lets a weight grow only with the rows that support it, so weights alone favour
    words that are everywhere; times the whole scale, they favour rare ones.
    """
    roots, found = np.sqrt(model.weighting.scales), model.weights.by_class()
    return [leading(model.vocabularies, own * roots[terms], n, terms) for terms, own in found]
