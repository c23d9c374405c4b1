"""Twin of csrc/weigh.c."""

import math


def weigh(weighting, counts, unknown):
    """One field of one row, as a dict from column to count."""
    values = {
        column: (1 + math.log(n) if weighting.sublinear else n) * float(weighting.scales[column])
        for column, n in counts.items()
    }
    squares = sum(v * v for v in values.values()) + unknown * weighting.unknown_scale**2
    length = math.sqrt(squares * (len(weighting.first_columns) - 1))
    return {column: value / length if length else 0 for column, value in values.items()}
