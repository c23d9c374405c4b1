"""Twin of fastme/features/_columns.pyx. A row is a list of (column, value)."""


def renumber(rows, new_ids):
    return [[(new_ids[c], value) for c, value in row if new_ids[c] >= 0] for row in rows]


def inspect(rows, n_columns, largest):
    for index, row in enumerate(rows):
        if not all(0 <= column < n_columns for column, _ in row):
            return index, "column"
        if not all(abs(value) <= largest for _, value in row):
            return index, "value"
    return len(rows), "repeat" if any(len(dict(row)) < len(row) for row in rows) else None
