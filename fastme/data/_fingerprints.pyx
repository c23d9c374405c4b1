"""Finds the rows that have the same words."""

include "../_dispatch.pxi"

from fastme.text._scan cimport Lexicon, fm_head, fm_word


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


def fingerprints(corpus, hashes, int64_t first, int64_t last, out):
    """Mixes the words of rows [first, last) into `out` (int64, one a row)."""
    cdef const uint64_t* hash_of = <uint64_t*> longs(hashes)
    cdef const int32_t* ids = ints(corpus.ids)
    cdef const int64_t* offsets = longs(corpus.offsets)
    cdef uint64_t* prints = <uint64_t*> longs(out)
    cdef uint64_t mixed
    cdef int64_t row, at, length
    with nogil:
        for row in range(first, last):
            length = offsets[row + 1] - offsets[row]
            mixed = (prints[row] + length + 1) * 0x9E3779B97F4A7C15ULL
            at = offsets[row]
            while at < offsets[row + 1]:
                mixed = (mixed ^ mixed >> 32 ^ hash_of[ids[at]]) * 0x9E3779B97F4A7C15ULL
                at += 1 + length // 32  # a sample tells long texts apart well enough
            prints[row] = mixed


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
