"""How many training rows had each term, kept in a byte a term for warm starts."""

import numpy as np

LEVELS_A_DOUBLING = 8


def as_levels(rows: np.ndarray, seed: int | None = None) -> np.ndarray:
    """uint8, on a log scale. With a seed they are rounded at random, so that a count still grows
    by additions of less than a level."""
    shift = 0.5 if seed is None else np.random.default_rng(seed).uniform(0.001, 0.999, len(rows))
    return (LEVELS_A_DOUBLING * np.log2(1 + rows) + shift).clip(0, 255).astype(np.uint8)


def as_counts(levels: np.ndarray) -> np.ndarray:
    return np.exp2(levels / LEVELS_A_DOUBLING) - 1
