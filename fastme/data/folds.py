"""Which training rows to hold out."""

from collections.abc import Iterator

import numpy as np

from fastme.arrays import cut
from fastme.data import _fingerprints
from fastme.execution.threads import Workers
from fastme.features._class_counts import group
from fastme.text.corpus import Corpus

STRETCHES = 4
CROSS_VALIDATE_BELOW_ROWS = 2000
N_FOLDS = 4
MOST_SCORES = 4e6  # held-out rows × classes
MOST_COPIES_COUNTED = 10
MOST_HELD = 50_000
SHARD_TOKENS = 1 << 20


def fingerprints(corpora: list[Corpus], workers: Workers) -> np.ndarray:
    """int64, one a row, equal for rows with the same words."""
    prints = np.zeros(len(corpora[0]), np.int64)

    def mix_in(corpus: Corpus) -> None:
        hashes = _fingerprints.word_hashes(corpus.words)
        workers.map(
            lambda s: _fingerprints.fingerprints(corpus, hashes, s.start, s.stop, prints),
            cut(corpus.offsets, SHARD_TOKENS),
        )

    for corpus in corpora:
        mix_in(corpus)
    return prints


class Folds:
    """Gives each row a position in [0, 1); a fold is a range of positions.

    Neighbouring rows often come from one document, thread or day, and a random split would put
    such relatives on both sides and overstate the accuracy. So a fold is a few unbroken stretches
    of each class. Identical texts share a position, and each class's first text is in no fold.
    `copies` says how many rows have each row's text.
    """

    def __init__(self, prints: np.ndarray, labels: np.ndarray, n_classes: int, seed: int) -> None:
        firsts = _fingerprints.first_rows(prints)
        self.original = firsts == np.arange(len(labels), dtype=np.int32)
        originals = np.flatnonzero(self.original)
        self.n_texts, self.copies = len(originals), np.bincount(firsts).astype(np.int32)[firsts]
        order, bounds = group(labels[originals], n_classes)
        order, sizes = originals[order], np.diff(bounds)
        shifts = np.random.default_rng(seed).random(n_classes)
        steps = STRETCHES / np.maximum(sizes, 2 * STRETCHES + 1)
        turns = np.arange(len(order)) * np.repeat(steps, sizes)
        turns += np.repeat(shifts - bounds[:-1] * steps, sizes)
        positions = np.empty(len(labels), np.float32)
        positions[order] = turns - np.floor(turns)
        order, bounds = group(labels, n_classes)
        positions[firsts[order[bounds[:-1][np.diff(bounds) > 0]]]] = np.nan
        self.positions = positions[firsts]

    def counted(self, weights: np.ndarray) -> np.ndarray:
        """The rows' weights for term statistics, which one much-repeated text must not swamp."""
        if self.copies.max() <= MOST_COPIES_COUNTED:
            return weights
        return weights * np.minimum(1, MOST_COPIES_COUNTED / self.copies)

    def held(self, low: float, high: float) -> np.ndarray:
        """bool, one a row."""
        return (self.positions >= low) & (self.positions < high)

    def last_held(self, n_classes: int) -> np.ndarray:
        """The rows that the last of the `rounds` holds out."""
        return self.held(*self._ranges(n_classes)[-1])

    def rounds(self, n_classes: int) -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
        """The fits to make, as (rows held out, rows to score, whether this fit is the model).

        A small corpus is cross-validated and then fitted whole. A larger one has one holdout, big
        enough to fit a few weights. The rows to score (int32) hold each text once.
        """
        ranges = self._ranges(n_classes)
        for low, high in ranges:
            held = self.held(low, high)
            scored = np.flatnonzero(held & self.original).astype(np.int32)
            yield held, scored, (low, high) == ranges[-1]

    def _ranges(self, n_classes: int) -> list[tuple[float, float]]:
        n_rows = self.n_texts
        if n_rows < CROSS_VALIDATE_BELOW_ROWS and n_rows * n_classes <= MOST_SCORES:
            return [*((i / N_FOLDS, (i + 1) / N_FOLDS) for i in range(N_FOLDS)), (0, 0)]
        most = min(MOST_HELD, MOST_SCORES / n_classes)
        return [(0, min(0.12, max(3000 / n_rows, 0.04), most / n_rows))]
