"""One pass each of finding n-grams (csrc/ngrams.h) and counting terms (csrc/bag.h)."""

include "../_dispatch.pxi"

from fastme.arrays import aligned_zeros


cdef class NgramTable:
    """Finds the pairs (prefix id, word id), shape (n, 2), which are numbered from `first_id`."""

    def __init__(self, pairs, int32_t first_id):
        cdef int64_t count = len(pairs), n_buckets = count * 2 // 5 + 1  # half full
        cdef const int32_t* pair = ints(pairs)
        self.memory = aligned_zeros((n_buckets * sizeof(fm_bucket),), np.uint8)
        self.table = fm_ngrams(<fm_bucket*> octets(self.memory), n_buckets)
        with nogil:
            fm_ngrams_insert(self.table, pair, count, first_id)

    def find(self, prefixes, words):
        ids = np.empty(len(words), np.int32)
        fm_ngrams_find(self.table, ints(prefixes), ints(words), len(ids), ints(ids))
        return ids


cdef inline uint32_t* unsigned_ints(object array) except? NULL:
    return <uint32_t*> address(array, cnp.NPY_UINT32)


def histogram(ids, int64_t size, int64_t step=1):
    """How often each id below `size` occurs in every `step`th entry of `ids`."""
    counts = np.zeros(size, np.int64)
    cdef int64_t* count = longs(counts)
    cdef const int32_t* id_at = ints(ids)
    cdef int64_t i, n = ids.size // step
    with nogil:
        for i in range(n):
            count[id_at[i * step]] += 1
    return counts


def scatter(NgramTable lower, corpus, int64_t first, int64_t last, int order, bint edges, allowed,
            cursors, entries):
    cdef fm_tokens tokens = fm_tokens(ints(corpus.ids), longs(corpus.offsets))
    cdef const uint8_t* is_allowed = octets(allowed)
    cdef fm_cursor* cursor = <fm_cursor*> unsigned_ints(cursors)
    cdef uint32_t* entry = unsigned_ints(entries)
    with nogil:
        check(fm_ngrams_scatter(
            lower.table, tokens, first, last, order, edges, is_allowed, cursor, entry))


def collect(entries, bounds, int64_t first, int64_t last, int64_t n_prefixes, uint32_t min_rows):
    pairs = np.empty(((bounds[last] - bounds[first]) // min_rows + 1, 2), np.int32)
    cdef const uint32_t* entry = unsigned_ints(entries)
    cdef const int64_t* bound = longs(bounds)
    cdef int32_t* pair = ints(pairs)
    cdef int64_t count
    with nogil:
        count = check(fm_ngrams_collect(entry, bound, first, last, n_prefixes, min_rows, pair))
    return pairs[:count]


def place(pairs, positions, out):
    cdef const int32_t* pair = ints(pairs)
    cdef int64_t* position = longs(positions)
    cdef int32_t* target = ints(out)
    cdef int64_t count = len(pairs)
    with nogil:
        fm_ngrams_place(pair, count, position, target)


cdef fm_terms view_terms(object terms) except *:
    cdef NgramTable table = terms.table
    return fm_terms(table.table, terms.order, terms.edges, terms.lead, terms.first_gram)


cdef fm_field view_field(object field) except *:
    return fm_field(
        view_terms(field.terms),
        fm_tokens(ints(field.corpus.ids), longs(field.corpus.offsets)),
        ints(field.word_ids), longs(field.gram_offsets), ints(field.gram_ids), field.first_column,
    )


cdef class Bag:
    """One thread's scratch for counting terms."""

    def __dealloc__(self):
        fm_bag_free(&self.bag)

    def count_rows(self, fields, int64_t first, int64_t last, int64_t at, rows, unknown):
        cdef int i, n_fields = len(fields)
        memory = np.empty(n_fields * sizeof(fm_field), np.uint8)
        cdef fm_field* views = <fm_field*> octets(memory)
        for i, field in enumerate(fields):
            views[i] = view_field(field)
        cdef fm_rows out = view_rows(rows)
        cdef int32_t* n_unknown = ints(unknown)
        with nogil:
            check(fm_count_rows(&self.bag, views, n_fields, first, last, at, out, n_unknown))
