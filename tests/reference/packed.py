"""Twin of fastme/execution/_packed.pyx."""


def pack(rows, bits):
    """From lists of (column, count); None if a count is no whole number that fits."""
    entries = [entry for row in rows for entry in row]
    if any(count != int(count) or not 0 <= count < 2 ** min(32 - bits, 24) for _, count in entries):
        return None
    return [int(count) << bits | column for column, count in entries]
