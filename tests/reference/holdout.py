"""Twin of the kernels in fastme/data/_fingerprints.pyx that find repeated rows."""

from collections import Counter

WORD, ODD, EMPTY, BINS, KEYS = 2**64, 0x9E3779B97F4A7C15, 2**32 - 1, 16, 4


def word_hash(word):
    data = word.encode()
    mixed = len(data)
    for at in range(0, len(data), 8):
        mixed = mixed * ODD % WORD ^ int.from_bytes(data[at : at + 8], "little")
        mixed = (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93 % WORD
    is_mark = len(data) == 1 and word < "a"
    kind = 2 if any(letter in "0123456789" for letter in word) else 0 if is_mark else 1
    return (mixed << 2 | kind) % WORD


def turned(value):
    return (value << 23 | value >> 41) % WORD


def bigrams_of(words):
    return [
        (turned(a) ^ b) * 0xD6E8FEB86659FD93 % WORD
        for a, b in zip([0, *words], words, strict=False)
    ]


def fingerprints(row, before):
    """Of a list of words, and of its skeleton. Unsigned, of 64 bits."""
    words, whole, skeleton = list(map(word_hash, row)), len(row) + 1, 1
    for word in words:
        whole = (turned(whole) * 5 + word) % WORD
    for bigram in bigrams_of(plain := [word for word in words if word & 1]):
        skeleton = (turned(skeleton) + bigram) % WORD
    if row and len(plain) <= sum(word & 2 > 0 for word in words):
        skeleton = whole
    mixed = [(turned(before) + own) % WORD for own in (whole, skeleton)]
    return tuple((own ^ own >> 32) * ODD % WORD for own in mixed)


def sketch(row):
    words = [word for word in map(word_hash, row) if word & 1]
    bigrams = bigrams_of(words)[1:]
    trigrams = [(turned(a) + b) % WORD for a, b in zip(bigrams, words[2:], strict=False)]
    limit = (WORD - 1) // len(row) * 48 if len(row) > 48 else WORD - 1
    return [
        min((value >> 32 for value in phrases if (value >> 28) % 8 == bin), default=EMPTY)
        for phrases in ([own for own in each if own < limit] for each in (bigrams, trigrams))
        for bin in range(8)
    ]


def rare_keys(sketches, rows, common):
    def key(row, bin):
        return (sketches[row][bin] * BINS + bin + 1) * ODD % WORD

    def cell(row, bin):
        return bin, sketches[row][bin] % 2 ** (2 * len(rows)).bit_length()

    filled = {row: [bin for bin in range(BINS) if sketches[row][bin] != EMPTY] for row in rows}
    counts = Counter(cell(row, bin) for row in rows for bin in filled[row])
    masks, found, keys = [0] * len(sketches), [], []
    for row in rows:
        rare = sorted((n, bin) for bin in filled[row] if (n := counts[cell(row, bin)]) < common)
        masks[row] = sum(1 << bin | (n <= 6) << BINS + bin for n, bin in rare)
        ranks = sorted((n * (n > 6), sketches[row][bin] >> 20, bin) for n, bin in rare if n > 1)
        if len(shared := [key(row, bin) for _, _, bin in ranks]) >= 2:
            found.append(row)
            keys.append((shared + shared[-1:] * KEYS)[:KEYS])
    return masks, found, keys


def alike(a, b, mask_a, mask_b):
    def count(own, other, mask, relation):
        return sum(relation(own[bin], other[bin]) for bin in range(BINS) if mask >> bin & 1)

    misses = min(count(a, b, mask_a, int.__lt__), count(b, a, mask_b, int.__lt__))
    return (
        count(a, b, mask_a, int.__eq__) >= max(2, 3 * misses)
        or count(a, b, mask_a >> BINS, int.__eq__) >= 4
    )


def joined(firsts, pairs, most):
    sets = {first: {first} for first in firsts}
    for left, right in pairs:
        if len(both := sets[firsts[left]] | sets[firsts[right]]) <= most:
            sets |= dict.fromkeys(both, both)
    return [min(sets[first]) for first in firsts]


def first_rows(prints):
    return [prints.index(value) for value in prints]
