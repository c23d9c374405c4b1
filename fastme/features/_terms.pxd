from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastme._native cimport fm_rows


cdef extern from "bag.h" nogil:
    ctypedef struct fm_bucket:
        pass

    ctypedef struct fm_cursor:
        pass

    ctypedef struct fm_bag:
        pass

    ctypedef struct fm_ngrams:
        fm_bucket* buckets
        uint64_t n_buckets

    ctypedef struct fm_tokens:
        const int32_t* ids
        const int64_t* offsets

    ctypedef struct fm_terms:
        fm_ngrams ngrams
        int order
        int edges
        int lead
        int32_t first_gram

    ctypedef struct fm_field:
        fm_terms terms
        fm_tokens tokens
        const int32_t* word_ids
        const int64_t* gram_offsets
        const int32_t* gram_ids
        int32_t first_column

    void fm_bag_free(fm_bag*)
    void fm_ngrams_insert "FM(fm_ngrams_insert)"(fm_ngrams, const int32_t*, int64_t, int32_t)
    void fm_ngrams_find "FM(fm_ngrams_find)"(
        fm_ngrams, const int32_t*, const int32_t*, int64_t, int32_t*)
    int fm_ngrams_scatter "FM(fm_ngrams_scatter)"(
        fm_ngrams, fm_tokens, int64_t, int64_t, int, int, const uint8_t*, fm_cursor*, uint32_t*)
    int64_t fm_ngrams_collect "FM(fm_ngrams_collect)"(
        const uint32_t*, const int64_t*, int64_t, int64_t, int64_t, uint32_t, int32_t*)
    void fm_ngrams_place "FM(fm_ngrams_place)"(const int32_t*, int64_t, int64_t*, int32_t*)
    int fm_count_rows "FM(fm_count_rows)"(
        fm_bag*, const fm_field*, int, int64_t, int64_t, int64_t, fm_rows, int32_t*)


cdef class NgramTable:
    cdef fm_ngrams table
    cdef object memory


cdef class Bag:
    cdef fm_bag bag


cdef fm_field view_field(object field) except *
