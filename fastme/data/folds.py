"""Cutting rows into folds: for cross-validation, for tuning and for a model's own holdout."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fastme.arrays import offsets_of
from fastme.data.relatives import Relatives, heads, sizes_of
from fastme.features._class_counts import group

MOST_STRETCHES, STRETCH_ROWS = 4, 200  # of a class in one fold; its least length, if it has several
# A run of rows stays whole if its class and the file have so many runs, and it holds at most this
# share of its class. A holdout's is smaller: a class that lacks much would be fitted worse there
# than in the final model, which would make that too unsure of itself.
RUNS_A_CLASS, FEWEST_RUNS = 3, 100
LONGEST_RUN, LONGEST_HELD_RUN = 1 / 2, 1 / 8
DOCUMENTS_A_CLASS = 8  # so many runs of one label are documents, and get the larger share anywhere
SHUFFLED = 0.8  # a file is, if its label changes this share as often as in a random order
WEAKEST_COHESION = 0, 1, 3, 8  # within a run; where a run is too long, the next is tried
CROSS_VALIDATE_BELOW = 2000  # texts, or groups of them
FEWEST_GROUPS = 5  # with fewer, a fit could hold out next to nothing, so it ignores them
N_FOLDS = 4
MOST_SCORES = 4e6  # held-out rows × classes
MOST_HELD = 50_000
MOST_COPIES_COUNTED = 10


def assign_folds(
    relatives: Relatives, units: np.ndarray, strata: np.ndarray, n_folds: int, seed: int
) -> np.ndarray:
    """Each row's fold (int32). Every stratum (int32) is spread evenly, and a row goes where the
    first of its unit does. Near-copies count once, so a much-repeated text fills no fold.

    Neighbouring rows often come from one document, thread or day, and a random cut would put such
    relatives on both sides. So a fold takes a few unbroken stretches of each stratum.
    """
    firsts = heads(units)
    order, bounds = group(strata[firsts], int(strata.max()) + 1)
    firsts, n_units = firsts[order], np.diff(bounds)
    rows = np.bincount(units[heads(relatives.near_copies)], minlength=len(units))[firsts].clip(1)
    starts = offsets_of(rows)
    sizes = np.diff(starts[bounds])
    stretches = (sizes // (n_folds * STRETCH_ROWS)).clip(1, MOST_STRETCHES)
    pieces = np.minimum(n_units, n_folds * stretches)
    shifts = np.random.default_rng(seed).integers(sizes.clip(1)) - starts[bounds[:-1]]
    # A unit goes where its middle row would. Each stratum starts at the fold where the last one
    # stopped, so small ones fill them evenly.
    of_strata = sizes, pieces, shifts, offsets_of(pieces)[:-1]
    size, piece, shift, turn = (np.repeat(own, n_units) for own in of_strata)
    folds = np.empty(len(units), np.int32)
    folds[firsts] = ((starts[:-1] + rows // 2 + shift) % size * piece // size + turn) % n_folds
    return folds[units]


def units_of(
    relatives: Relatives, strata: np.ndarray, share: float = LONGEST_RUN, fewest: int = FEWEST_RUNS
) -> np.ndarray:
    """For each row, the first row (int32) of those that stay together: relatives, and runs of one
    label or one subject if the file has at least the `fewest` such runs."""
    related, firsts = relatives.related, heads(relatives.related)
    strata, begins = strata[firsts], np.ones(len(firsts), bool)
    sizes, new_label = np.bincount(strata), np.diff(strata, prepend=-1) != 0
    if new_label.sum() > SHUFFLED * (len(strata) - np.square(sizes).sum() / len(strata)):
        return related
    cohesion = relatives.cohesion[firsts]
    for weakest in WEAKEST_COHESION:
        starts = np.flatnonzero(new_label | (cohesion < weakest))
        if len(starts) >= fewest:
            lengths, own = np.diff(starts, append=len(strata)), strata[starts]
            n_runs = np.bincount(own, minlength=len(sizes))
            documents = (weakest == 0) & (n_runs >= DOCUMENTS_A_CLASS)
            longest = sizes * np.where(documents, LONGEST_RUN, share) * (n_runs >= RUNS_A_CLASS)
            whole = lengths <= longest[own]
            inside = np.repeat(whole, lengths)
            inside[starts] = False
            begins &= ~inside
    units = np.empty(len(related), np.int32)
    units[firsts] = np.maximum.accumulate(firsts * begins)
    return units[related]


class Folds:
    """The rows that a fit holds out. The first row of each class, and its relatives, never are.
    They follow from the data alone: which few documents judge the blend should not be a matter of
    the seed.
    """

    def __init__(self, relatives: Relatives, labels: np.ndarray, n_classes: int) -> None:
        if len(heads(relatives.related)) < FEWEST_GROUPS:
            relatives = relatives._replace(related=relatives.near_copies)
        self.relatives, self.labels, self.n_classes = relatives, labels, n_classes
        self.units = units_of(relatives, labels, LONGEST_HELD_RUN)
        self.n_units = len(heads(self.units))
        self.most_scored = min(MOST_HELD, MOST_SCORES / n_classes)
        self.original = relatives.shortest == np.arange(len(labels), dtype=np.int32)

    def counted(self, weights: np.ndarray) -> np.ndarray:
        """The rows' weights for term statistics, which one much-repeated text must not swamp."""
        copies = sizes_of(self.relatives.copies)
        if copies.max() <= MOST_COPIES_COUNTED:
            return weights
        return weights * np.minimum(1, MOST_COPIES_COUNTED / copies)

    def cut(self, n_folds: int, seed: int = 0) -> np.ndarray:
        """Each row's fold, or −1."""
        related, first = self.units, np.zeros(self.n_classes, np.int32) - 1
        first[self.labels[::-1]] = related[::-1]
        stays = np.zeros(len(related), bool)
        stays[first[first >= 0]] = True
        folds = assign_folds(self.relatives, related, self.labels, n_folds, seed)
        return np.where(stays[related], -1, folds)

    @cached_property
    def held(self) -> list[np.ndarray]:
        """For each fit to make, the rows (bool) that it holds out. The last fit is the model.

        A small corpus is cross-validated and then fitted whole. A larger one has one holdout, big
        enough to fit a few weights.
        """
        n_texts, most = int(self.original.sum()), self.most_scored
        if len(heads(self.relatives.related)) < CROSS_VALIDATE_BELOW and n_texts <= most:
            folds = self.cut(N_FOLDS)
            return [folds == fold for fold in range(N_FOLDS + 1)]
        most = min(most, max(3000, 0.04 * n_texts))
        return [self.cut(max(8, int(np.ceil(n_texts / most)))) == 0]

    def scored(self, held: np.ndarray) -> np.ndarray:
        """The held rows (int32) to score: one of each set of near-copies, and not too many."""
        rows = np.flatnonzero(held & self.original).astype(np.int32)
        return rows[:: 1 + int(len(rows) // (2 * self.most_scored))].copy()

    def rounds(self) -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
        """For each fit: the rows held out, those to score, and whether it is the model."""
        return ((held, self.scored(held), held is self.held[-1]) for held in self.held)


def design_effect(residuals: np.ndarray, strata: np.ndarray, units: np.ndarray) -> float:
    """How many of these rows carry the evidence of one independent row (Kish 1965); at least 1.

    It is the variance of the residuals' sum if the rows of a unit, or neighbours in a stratum,
    err together, over that if they do not. The rows are in their file's order.
    """
    residuals = residuals - residuals.sum() / max(1, len(residuals))
    if not (alone := np.square(residuals).sum()):
        return 1.0
    sums = np.bincount(units, residuals)
    residuals -= (np.bincount(strata, residuals) / np.bincount(strata).clip(1))[strata]
    ordered, length = residuals[np.argsort(strata, kind="stable")], int(len(strata) ** 0.5)
    stretches = np.add.reduceat(ordered, np.arange(0, len(ordered), length))
    noise = 1 + 2 * (2 / len(stretches)) ** 0.5  # the most that few independent stretches give
    together = np.square(stretches).sum() / alone
    return max(1.0, np.square(sums).sum() / alone, together if together > noise else 1)
