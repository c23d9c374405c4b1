"""Mixtures. With r the posterior of a class's components given the whole row,

    log Σ_i π_i p_i(row)  =  Σ_words Σ_i r_i log p_i(word)  +  Σ_i r_i log(π_i / r_i),

so a word gets its log probability under the components that account for the row.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastme.arrays import log_softmax
from fastme.generative.mixture import Mixtures
from fastme.models.bayes.explain import with_priors
from fastme.models.explain.credits import Credits, as_lists, dot, entries_of, occurrences
from fastme.models.explain.ranking import distinctive, leading
from fastme.models.explain.row import Row
from fastme.models.mixture.model import MixtureModel

END_MARK = -1  # as a place


def credits(model: MixtureModel, row: Row, contrast: np.ndarray) -> Credits:
    layout, found = model.layout, Credits(0.0)
    corpora = layout.views([row.corpora[i] for i in layout.used])
    places = [np.arange(*row.first_places[i : i + 2]) for i in layout.used]
    places = [np.append(own, END_MARK) if layout.ends and len(own) else own for own in places]
    places = places if len(places) == layout.n_views else [np.concatenate(places)]
    for group, mixtures in zip(layout.groups, model.mixtures, strict=True):
        parts = []
        for view, i in enumerate(range(group.start, group.stop)):
            ids, firsts, lasts = occurrences(model.vocabularies[i], corpora[i])
            parts.append((ids + mixtures.views[view], places[i][firsts], places[i][lasts]))
        ids, firsts, lasts = map(np.concatenate, zip(*parts, strict=True))
        constant, amounts = _split(mixtures, ids, contrast)
        # A pair with an end mark, or across two fields of a bag, goes to one of its words.
        firsts = np.where(firsts == END_MARK, lasts, firsts)
        lasts = np.where(row.field_of(lasts) == row.field_of(firsts), lasts, firsts)
        words = firsts != END_MARK
        found.bias += constant + amounts[~words].sum()
        found.add(firsts[words], lasts[words], amounts[words])
    return with_priors(model, row, contrast, found)


def _split(mixtures: Mixtures, ids: np.ndarray, contrast: np.ndarray) -> tuple[float, np.ndarray]:
    """The sums of csrc/mixture.h, as a constant and an amount for each term met."""
    shape, n_slots = mixtures.log_weights.shape, len(contrast) * mixtures.width
    lists = as_lists(mixtures.offsets, mixtures.slots, mixtures.lifts, n_slots)
    views = np.searchsorted(mixtures.views, ids, "right") - 1
    distinct, times = np.unique(ids, return_counts=True)
    at, line = entries_of(lists, distinct)
    lifts = np.bincount(mixtures.slots[at], mixtures.lifts[at] * times[line], n_slots)
    logs = lifts.reshape(len(contrast), -1)[:, 1:].reshape(shape) + mixtures.log_weights
    logs += mixtures.log_shares @ np.bincount(views, minlength=len(mixtures.views) - 1)
    logs = log_softmax(logs.reshape(-1, shape[2])).reshape(shape)
    shares = np.exp(logs) * contrast[:, None, None] / shape[1]
    on_slots = np.column_stack([contrast, shares.reshape(len(contrast), -1)]).ravel()
    amounts = dot(lists, ids, on_slots) + np.tensordot(shares, mixtures.log_shares, 3)[views]
    return float((shares * (mixtures.log_weights - logs)).sum()), amounts


def ranked_terms(model: MixtureModel, n: int) -> list[list[dict[str, Any]]]:
    """The words of a bag of several fields have the field None."""

    def probabilities() -> Iterator[np.ndarray]:
        for c in range(len(model.classes)):
            parts = [
                np.exp(own.log_weights[c, 0]) @ np.exp(own.log_probabilities(c, 0))
                for own in model.mixtures
            ]
            yield np.concatenate(parts)

    used = model.layout.used
    fields: list[int | None] = list(used) if len(used) == model.layout.n_views else [None]
    return [
        leading(model.vocabularies, own, n, fields=fields) for own in distinctive(probabilities)
    ]
