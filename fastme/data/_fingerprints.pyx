"""Finds the rows that have the same words, or nearly (csrc/relatives.h)."""

include "../_dispatch.pxi"

from fastme.text._scan cimport Lexicon, fm_head, fm_word

cdef extern from "relatives.h" nogil:
    enum:
        FM_BINS, FM_KEYS, FM_SYMBOL, FM_PLAIN_WORD, FM_NUMBER

    void fm_sign_rows "FM(fm_sign_rows)"(
        const uint64_t*, const int32_t*, const int64_t*, int64_t, int64_t, uint64_t*, uint64_t*,
        uint32_t*)
    int64_t fm_rare_keys "FM(fm_rare_keys)"(
        const uint32_t*, const int32_t*, int64_t, int, uint8_t*, int64_t, int32_t*, int32_t*,
        uint64_t*)
    void fm_alike "FM(fm_alike)"(
        const uint32_t*, const int32_t*, const int32_t*, const int32_t*, int64_t, uint8_t*)

BINS, KEYS = FM_BINS, FM_KEYS


def word_hashes(Lexicon words):
    """int64, one a word, so that a fingerprint does not depend on how the words are numbered.
    The last two bits tell marks, plain words and words with a digit apart."""
    hashes = np.empty(len(words), np.int64)
    cdef uint64_t* out = <uint64_t*> longs(hashes)
    cdef const uint8_t* word
    cdef uint64_t mixed, kind
    cdef int64_t i, at, size = 0
    with nogil:
        for i in range(words.table.count):
            word = fm_word(&words.table, i, &size)
            mixed, at = size, 0
            while at < size:
                mixed = (mixed * 0x9E3779B97F4A7C15ULL) ^ fm_head(word + at, size - at)
                mixed = (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93ULL
                at += 8
            kind = FM_SYMBOL if size == 1 and word[0] < ord("a") else FM_PLAIN_WORD
            for at in range(size):
                kind = FM_NUMBER if <uint8_t> (word[at] - ord("0")) < 10 else kind
            out[i] = mixed << 2 | kind
    return hashes


def fingerprints(corpus, hashes, int64_t first, int64_t last, prints, skeletons, sketches):
    cdef const uint64_t* hash_of = <uint64_t*> longs(hashes)
    cdef const int32_t* ids = ints(corpus.ids)
    cdef const int64_t* offsets = longs(corpus.offsets)
    cdef uint64_t* out = <uint64_t*> longs(prints)
    cdef uint64_t* plain = <uint64_t*> longs(skeletons)
    cdef uint32_t* bins = <uint32_t*> address(sketches, cnp.NPY_UINT32)
    with nogil:
        fm_sign_rows(hash_of, ids, offsets, first, last, out, plain, bins)


def rare_keys(sketches, rows, int common):
    """The masks (int32, one for each sketch), the rows found, and their keys (int64)."""
    cdef int64_t count = len(rows), cells = <int64_t> 1 << int(2 * count).bit_length()
    table, masks = np.zeros(BINS * cells, np.uint8), np.zeros(len(sketches), np.int32)
    found, keys = np.empty(count, np.int32), np.empty((count, KEYS), np.int64)
    count = fm_rare_keys(
        <uint32_t*> address(sketches, cnp.NPY_UINT32), ints(rows), count, common, octets(table),
        cells, ints(masks), ints(found), <uint64_t*> longs(keys),
    )
    return masks, found[:count], keys[:count]


def alike(sketches, masks, left, right):
    """bool, one for each pair of rows (int32)."""
    result = np.empty(len(left), np.uint8)
    cdef const uint32_t* values = <uint32_t*> address(sketches, cnp.NPY_UINT32)
    fm_alike(values, ints(masks), ints(left), ints(right), len(left), octets(result))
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
