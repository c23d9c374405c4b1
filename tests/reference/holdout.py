"""Twin of the kernels in fastme/models/_fingerprints.pyx that find repeated rows."""


def word_hash(word):
    data = word.encode()
    mixed = len(data)
    for at in range(0, len(data), 8):
        mixed = mixed * 0x9E3779B97F4A7C15 % 2**64 ^ int.from_bytes(data[at : at + 8], "little")
        mixed = (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93 % 2**64
    return mixed


def fingerprint(row, before):
    """Of a list of words. Unsigned, of 64 bits."""
    odd = 0x9E3779B97F4A7C15
    mixed = (before + len(row) + 1) * odd % 2**64
    for word in row[:: 1 + len(row) // 32]:
        mixed = (mixed ^ mixed >> 32 ^ word_hash(word)) * odd % 2**64
    return mixed


def first_rows(prints):
    return [prints.index(value) for value in prints]
