from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t


cdef extern from "scan.h" nogil:
    enum:
        FM_UTF8, FM_TOKENS, FM_MISSING, FM_LONGEST_TEXT, FM_OVERREAD, FM_UNSPACED

    ctypedef struct fm_buffer:
        void* data

    ctypedef struct fm_text:
        const void* data
        int32_t length
        int32_t form

    ctypedef struct fm_spans:
        const uint8_t* bytes
        const uint32_t* starts
        const uint32_t* ends
        int64_t count

    ctypedef struct fm_lexicon:
        void* slots
        int32_t count
        fm_buffer bytes
        fm_buffer offsets

    ctypedef struct fm_rules:
        int drop_punctuation
        int numbers
        const fm_lexicon* sources
        const int32_t* target_of
        const fm_lexicon* targets
        int merge_i

    ctypedef struct fm_scanner:
        fm_spans spans

    void* fm_reserve(fm_buffer*, size_t, size_t)
    void fm_prefetch_text(const fm_text*)
    void fm_scanner_free(fm_scanner*)
    void fm_lexicon_free(fm_lexicon*)
    const uint8_t* fm_word(const fm_lexicon*, int64_t, int64_t*)
    uint64_t fm_head(const uint8_t*, uint64_t)
    const char* fm_unicode_version "FM(fm_unicode_version)"()
    int fm_first_kind "FM(fm_first_kind)"(const uint8_t*, int64_t)
    int fm_scan "FM(fm_scan)"(fm_scanner*, const fm_text*, const fm_rules*)
    int fm_cut "FM(fm_cut)"(fm_scanner*, const uint8_t*, int64_t, int, int)
    void fm_lexicon_find "FM(fm_lexicon_find)"(const fm_lexicon*, fm_spans, int32_t*)
    int fm_lexicon_add "FM(fm_lexicon_add)"(fm_lexicon*, fm_spans, int32_t*)
    int fm_lexicon_reserve "FM(fm_lexicon_reserve)"(fm_lexicon*, int64_t)
    int fm_lexicon_sort_ties "FM(fm_lexicon_sort_ties)"(
        const fm_lexicon*, const uint64_t*, int64_t*, int64_t)


cdef bint view_string(object string, fm_text* text) except -1


cdef class Texts:
    cdef fm_text* texts
    cdef object memory, owner
    cdef readonly object offsets


cdef class Lexicon:
    cdef fm_lexicon table
    cdef make_room(self, offsets)
    cdef ids_of(self, const uint8_t* data, offsets, bint add)


cdef class Rules:
    cdef fm_rules rules
    cdef object owner
