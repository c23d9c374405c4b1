"""Twin of csrc/predict.c, and of the ranking in fastme/models/default/_predict.pyx."""

import numpy as np

from tests.reference import bag, linear, scan, weigh


def scores(model, fields):
    """One row's score for each class, and whether it has a known term."""
    values = {}
    for terms, first, text in zip(
        model.vocabularies, model.weighting.first_columns, fields, strict=False
    ):
        values |= weigh.weigh(model.weighting, *bag.count(terms, scan.split(text or ""), first))
    found = (
        linear.scores(model.weights.values, model.weights.bias, values)
        if values
        else model.fallback
    )
    n_classes = len(model.classes)
    return np.append(0, found) if n_classes == 2 else found[:n_classes], bool(values)


def rank(scores, k):
    """Ties go to the lower class."""
    return sorted(range(len(scores)), key=lambda c: -scores[c])[:k]
