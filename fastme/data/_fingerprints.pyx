"""Finds the rows that have the same words, or nearly; relatives.py describes the method."""

include "../_dispatch.pxi"

from libc.string cimport memcpy

from fastme.text._scan cimport Lexicon, fm_head, fm_word

cpdef enum:
    BINS = 16  # of a sketch; a power of two
    KEYS = 4

cdef enum:
    LEAST_MATCHES = 3
    MATCHES_A_MISS = 3

cdef uint32_t EMPTY = 0xFFFFFFFF


def word_hashes(Lexicon words):
    """int64, one a word, so that a fingerprint does not depend on how the words are numbered."""
    hashes = np.empty(len(words), np.int64)
    cdef uint64_t* out = <uint64_t*> longs(hashes)
    cdef const uint8_t* word
    cdef uint64_t mixed
    cdef int64_t i, at, size = 0
    with nogil:
        for i in range(words.table.count):
            word = fm_word(&words.table, i, &size)
            mixed, at = size, 0
            while at < size:
                mixed = (mixed * 0x9E3779B97F4A7C15ULL) ^ fm_head(word + at, size - at)
                mixed = (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93ULL
                at += 8
            out[i] = mixed
    return hashes


def fingerprints(corpus, hashes, int64_t first, int64_t last, prints, sketches):
    """Mixes the words of rows [first, last) into `prints` (int64, one a row). Lowers each bin of
    `sketches` (uint32, BINS a row, or None) to the least hash that falls in it: of a bigram in
    the first half, and of a trigram in the second."""
    cdef const uint64_t* hash_of = <uint64_t*> longs(hashes)
    cdef const int32_t* ids = ints(corpus.ids)
    cdef const int64_t* offsets = longs(corpus.offsets)
    cdef uint64_t* out = <uint64_t*> longs(prints)
    cdef uint32_t* bins = <uint32_t*> address(sketches, cnp.NPY_UINT32)
    cdef uint32_t[BINS + 1] least  # the last takes the phrases that a row's start cuts short
    cdef uint64_t mixed, word, before, bigram, trigram
    cdef int64_t row, at, start, end, bin
    with nogil:
        for row in range(first, last):
            start, end = offsets[row], offsets[row + 1]
            mixed, before, bigram = out[row] + end - start + 1, 0, 0
            if not bins:
                for at in range(start, end):
                    mixed = turned(mixed) * 5 + hash_of[ids[at]]
            else:
                memcpy(least, bins + row * BINS, 4 * BINS)
                for at in range(start, end):
                    word = hash_of[ids[at]]
                    mixed = turned(mixed) * 5 + word
                    trigram = turned(bigram) + word
                    bigram, before = (before ^ word) * 0xD6E8FEB86659FD93ULL, turned(word)
                    bin = bigram >> 28 & (BINS // 2 - 1) if at > start else BINS
                    least[bin] = min(least[bin], <uint32_t> (bigram >> 32))
                    bin = trigram >> 28 & (BINS - 1) | BINS // 2 if at > start + 1 else BINS
                    least[bin] = min(least[bin], <uint32_t> (trigram >> 32))
                memcpy(bins + row * BINS, least, 4 * BINS)
            out[row] = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t turned(uint64_t value) noexcept nogil:
    return value << 23 | value >> 41


cdef inline uint64_t key_of(uint32_t value, uint64_t bin) noexcept nogil:
    return (<uint64_t> value * BINS + bin + 1) * 0x9E3779B97F4A7C15ULL


def rare_keys(sketches, rows, int common):
    """Counts the values of these rows (int32), up to `common`, which is at most 255.

    Returns for each row of `sketches` a mask (int32) of its bins whose values are not common; the
    rows that share enough such values to have a near-copy; and the KEYS rarest of each (int64).
    """
    cdef int64_t i, n_found = 0, count = len(rows)
    cdef int bin, key, n_shared, shift = 64 - int(2 * BINS * count).bit_length()
    table, masks = np.zeros(<int64_t> 1 << 64 - shift, np.uint8), np.zeros(len(sketches), np.int32)
    found, keys = np.empty(count, np.int32), np.empty((count, KEYS), np.int64)
    cdef const uint32_t* values = <uint32_t*> address(sketches, cnp.NPY_UINT32)
    cdef const uint32_t* own
    cdef const int32_t* row_of = ints(rows)
    cdef int32_t* mask = ints(masks)
    cdef int32_t* found_row = ints(found)
    cdef uint64_t* found_keys = <uint64_t*> longs(keys)
    cdef uint8_t* counts = octets(table)
    cdef uint8_t* cell
    cdef short[BINS] ranks  # a shared value's count, then its bin
    cdef short best, beaten
    cdef int seen, shared, rare
    with nogil:
        for i in range(count):
            own = values + <int64_t> row_of[i] * BINS
            for bin in range(BINS):
                cell = counts + (key_of(own[bin], bin) >> shift)
                cell[0] += (cell[0] < common) & (own[bin] != EMPTY)
        for i in range(count):
            own, n_shared, rare = values + <int64_t> row_of[i] * BINS, 0, 0
            for bin in range(BINS):
                seen = counts[key_of(own[bin], bin) >> shift] | -(own[bin] == EMPTY) & 255
                rare |= (seen < common) << bin
                shared = (seen > 1) & (seen < common)
                ranks[bin], n_shared = (seen if shared else 255) * BINS + bin, n_shared + shared
            mask[row_of[i]] = rare
            if n_shared < LEAST_MATCHES:
                continue
            best = -1
            for key in range(KEYS):
                if key < n_shared:  # otherwise the last is repeated
                    beaten, best = best, 256 * BINS
                    for bin in range(BINS):
                        best = min(best, <short> (ranks[bin] if ranks[bin] > beaten else 256 * BINS))
                found_keys[n_found * KEYS + key] = key_of(own[best & (BINS - 1)], best & (BINS - 1))
            found_row[n_found] = row_of[i]
            n_found += 1
    return masks, found[:n_found], keys[:n_found]


def alike(sketches, masks, left, right):
    """bool, one for each pair of rows (int32): whether one row's phrases lie mostly in the other.
    A bin that is lower in one row shows a phrase that the other lacks."""
    cdef int64_t i, a, b, count = len(left)
    result = np.empty(count, np.uint8)
    cdef const uint32_t* values = <uint32_t*> address(sketches, cnp.NPY_UINT32)
    cdef const int32_t* mask = ints(masks)
    cdef const int32_t* first = ints(left)
    cdef const int32_t* second = ints(right)
    cdef uint8_t* out = octets(result)
    cdef int bin, matches, only_a, only_b
    with nogil:
        for i in range(count):
            a, b, matches, only_a, only_b = first[i], second[i], 0, 0, 0
            for bin in range(BINS):
                matches += (values[a * BINS + bin] == values[b * BINS + bin]) & mask[a] >> bin
                only_a += (values[a * BINS + bin] < values[b * BINS + bin]) & mask[a] >> bin
                only_b += (values[a * BINS + bin] > values[b * BINS + bin]) & mask[b] >> bin
            out[i] = matches >= max(LEAST_MATCHES, MATCHES_A_MISS * min(only_a, only_b))
    return result.view(bool)


def joined(firsts, left, right, int64_t most):
    """`firsts` (int32) gives each row the first row of its set. Returns the same after the sets of
    each pair of rows (int32) are merged, in turn, unless that would join over `most` of them."""
    parents, sizes = firsts.copy(), np.ones(len(firsts), np.int32)
    cdef int32_t* parent = ints(parents)
    cdef int32_t* size = ints(sizes)
    cdef const int32_t* first = ints(left)
    cdef const int32_t* second = ints(right)
    cdef int64_t i, n_pairs = len(left), n_rows = len(firsts)
    cdef int32_t a, b
    with nogil:
        for i in range(n_pairs):
            a, b = root(parent, first[i]), root(parent, second[i])
            if a != b and size[a] + size[b] <= most:
                parent[max(a, b)], size[min(a, b)] = min(a, b), size[a] + size[b]
        for i in range(n_rows):
            parent[i] = parent[parent[i]]
    return parents


cdef inline int32_t root(int32_t* parent, int32_t row) noexcept nogil:
    while parent[row] != row:
        parent[row] = parent[parent[row]]
        row = parent[row]
    return row


def first_rows(prints):
    """For each row, the first row (int32) with the same fingerprint."""
    cdef int64_t row, count = len(prints)
    cdef int bits = int(count).bit_length() + 1
    table, firsts = np.full(<int64_t> 1 << bits, -1, np.int32), np.empty(count, np.int32)
    cdef const uint64_t* key = <uint64_t*> longs(prints)
    cdef int32_t* slots = ints(table)
    cdef int32_t* first = ints(firsts)
    cdef uint64_t at
    with nogil:
        for row in range(count):
            at = key[row] >> (64 - bits)
            while slots[at] >= 0 and key[slots[at]] != key[row]:
                at = (at + 1) & ((1ULL << bits) - 1)
            if slots[at] < 0:
                slots[at] = row
            first[row] = slots[at]
    return firsts
