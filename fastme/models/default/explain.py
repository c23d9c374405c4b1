"""The default model: a term adds its value in the row times its weight."""

from typing import Any

import numpy as np

from fastme.arrays import Rows, blocks
from fastme.execution.threads import Workers
from fastme.features.counts import count_terms
from fastme.models.default.model import LinearModel
from fastme.models.explain.credits import Credits, as_lists, dot, occurrences
from fastme.models.explain.ranking import by_class, leading
from fastme.models.explain.row import Row

BLOCK_CELLS = 1 << 20  # terms × classes multiplied at a time


def credits(model: LinearModel, row: Row, contrast: np.ndarray) -> Credits:
    """The occurrences of a term share its contribution equally."""
    contrast = contrast[-len(model.fallback) :]  # of two classes, the first scores 0
    counts, unknown = count_terms(model.vocabularies, row.corpora, Workers(1))
    model.weighting.apply(counts, unknown, Workers(1))
    order = np.argsort(counts.columns[: counts.ends[0]])
    if not len(order):
        return Credits(model.fallback @ contrast)
    columns = counts.columns[order]
    amounts = counts.values[order] * _effects(model, columns, contrast)
    found = Credits(model.bias[: len(contrast)] @ contrast)
    for i, (terms, corpus) in enumerate(zip(model.vocabularies, row.corpora, strict=True)):
        ids, firsts, lasts = occurrences(terms, corpus)
        at = np.searchsorted(columns, ids + model.weighting.first_columns[i])
        shift = row.first_places[i]
        found.add(firsts + shift, lasts + shift, amounts[at] / np.bincount(at)[at])
    return found


def _sparse(model: LinearModel) -> Rows | None:
    if model.weight_offsets is None or model.weight_labels is None:
        return None
    return as_lists(model.weight_offsets, model.weight_labels, model.weights, len(model.classes))


def _effects(model: LinearModel, columns: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    if (lists := _sparse(model)) is not None:
        return dot(lists, columns, contrast)
    parts = blocks(len(columns), max(1, BLOCK_CELLS // len(contrast)))
    return np.concatenate([model.weights[columns[s], : len(contrast)] @ contrast for s in parts])


def ranked_terms(model: LinearModel, n: int) -> list[list[dict[str, Any]]]:
    """By the weight above the classes' mean, times the root of the term's scale.

    The penalty lets a weight grow only with the rows that support it, so weights alone favour
    words that are everywhere; times the whole scale, they favour rare ones.
    """
    vocabularies, n_classes = model.vocabularies, len(model.classes)
    roots = np.sqrt(model.weighting.scales)
    if (lists := _sparse(model)) is not None:
        return [
            leading(vocabularies, model.weights[entries] * roots[terms], n, terms)
            for terms, entries in by_class(lists, n_classes)
        ]
    weights = model.weights[:, :n_classes]
    if len(model.fallback) < n_classes:
        return [leading(vocabularies, sign * weights[:, 0] * roots, n) for sign in (-1, 1)]
    means = weights.mean(axis=1)
    return [leading(vocabularies, (own - means) * roots, n) for own in weights.T]
