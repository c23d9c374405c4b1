"""Twin of the kernels in fastme/models/_holdout.pyx that find repeated rows."""


def fingerprint(row, before):
    """Unsigned, of 64 bits."""
    odd = 0x9E3779B97F4A7C15
    mixed = (before + len(row) + 1) * odd % 2**64
    for token in row[:: 1 + len(row) // 32]:
        mixed = (mixed ^ mixed >> 32 ^ token) * odd % 2**64
    return mixed


def first_rows(prints):
    return [prints.index(value) for value in prints]
