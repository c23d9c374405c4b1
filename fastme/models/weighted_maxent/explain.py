"""The weighted maximum entropy model: a listed word adds its weight, once or each time."""

from typing import Any

import numpy as np

from fastme.features.class_counts import by_class
from fastme.features.counts import first_columns
from fastme.models.explain.credits import Credits, dot, entries_of, occurrences
from fastme.models.explain.ranking import leading
from fastme.models.explain.row import Row
from fastme.models.weighted_maxent.model import WeightedMaxEntModel


def credits(model: WeightedMaxEntModel, row: Row, contrast: np.ndarray) -> Credits:
    found, listed = Credits(0.0), np.zeros(len(contrast), bool)
    first_terms = first_columns(model.vocabularies)
    for i, (terms, corpus) in enumerate(zip(model.vocabularies, row.corpora, strict=True)):
        ids, firsts, lasts = occurrences(terms, corpus)
        distinct, which, times = np.unique(
            ids + first_terms[i], return_inverse=True, return_counts=True
        )
        amounts = dot(model.features, distinct, contrast)
        if model.settings["weighting"] != "count":
            amounts /= times
        found.add(firsts + row.first_places[i], lasts + row.first_places[i], amounts[which])
        listed[model.features.columns[entries_of(model.features, distinct)[0]]] = True
    if model.multilabel or not listed.any():
        found.bias = (model.fallback * ~listed) @ contrast
    return found


def ranked_terms(model: WeightedMaxEntModel, n: int) -> list[list[dict[str, Any]]]:
    """By what a word adds to the class's score, beyond what it adds to the others' on average."""
    lists, n_classes = model.features, len(model.classes)
    every = np.arange(len(lists))
    means = dot(lists, every, np.full(n_classes, 0 if model.multilabel else 1 / n_classes))
    return [
        leading(model.vocabularies, lists.values[entries] - means[terms], n, terms)
        for terms, entries in by_class(lists)
    ]
