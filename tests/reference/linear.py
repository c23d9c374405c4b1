"""Twin of csrc/linear.c."""


def scores(weights, bias, row):
    """`row` is a dict from column to value."""
    return bias.astype(float) + sum(v * weights[c].astype(float) for c, v in row.items())
