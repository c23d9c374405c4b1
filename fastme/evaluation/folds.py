"""Cutting rows into folds for cross-validation."""

import numpy as np

from fastme.arrays import offsets_of
from fastme.evaluation.examples import Examples

STRETCHES = 4


def assign_folds(examples: Examples, originals: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each row's fold. Every class is spread evenly, and a copy goes where its original does.

    Neighbouring rows often come from one thread or day, and a random cut would put such relatives
    on both sides. So a fold takes a few unbroken stretches of each class. A row with several labels
    counts for its rarest.
    """
    truth, n_classes = examples.truth, len(examples.truth.classes)
    texts = np.flatnonzero(originals == np.arange(len(originals)))
    rarity = np.argsort(np.argsort(np.bincount(truth.labels, minlength=n_classes), kind="stable"))
    strata = np.full(len(examples), n_classes)
    np.minimum.at(strata, truth.rows, rarity[truth.labels])

    texts = texts[np.argsort(strata[texts], kind="stable")]
    strata = strata[texts]
    sizes = np.bincount(strata)
    pieces = np.minimum(sizes, n_folds * STRETCHES)
    shifts = np.random.default_rng(seed).integers(np.maximum(sizes, 1))
    places = (np.arange(len(texts)) - offsets_of(sizes)[strata] + shifts[strata]) % sizes[strata]
    # Each class starts at the fold where the last one stopped, so small classes fill them evenly.
    turns = places * pieces[strata] // sizes[strata] + offsets_of(pieces)[strata]
    folds = np.empty(len(examples), np.int64)
    folds[texts] = turns % n_folds
    return folds[originals]
