"""One pass each of building the context graph and of expanding rows with it (csrc/context.h)."""

include "../_dispatch.pxi"

cdef extern from "context.h" nogil:
    enum:
        FM_PADDING

    ctypedef struct fm_contexts:
        fm_rows windows
        fm_rows postings
        const int64_t* visits
        int64_t n_terms
        double gamma

    void fm_degrees "FM(fm_degrees)"(const fm_contexts*, int64_t, int64_t, uint8_t*, int64_t*)
    int fm_neighbors "FM(fm_neighbors)"(
        const fm_contexts*, int64_t, int64_t, const float*, int32_t*, double*, fm_rows)
    void fm_count_links "FM(fm_count_links)"(
        const fm_contexts*, int64_t, int64_t, int32_t*, double*, fm_rows, int32_t*, double*)
    int fm_rank_links "FM(fm_rank_links)"(
        fm_rows, int64_t, int64_t, const int32_t*, const double*, const float*, double, fm_rows)
    int fm_expand "FM(fm_expand)"(
        fm_rows, fm_rows, int64_t, int64_t, int64_t, double, double*, int32_t*, int64_t, fm_rows)
    void fm_support "FM(fm_support)"(fm_rows, fm_rows, int64_t, int64_t, double*, int32_t*, double*)

PADDING = FM_PADDING


cdef class Walker:
    """One thread's scratch for walking the windows of terms."""

    cdef fm_contexts contexts
    cdef object owner, counts, gaps

    def __init__(self, windows, postings, visits, double gamma):
        self.owner = windows, postings, visits
        self.contexts = fm_contexts(
            view_rows(windows), view_rows(postings), longs(visits), windows.n_columns, gamma)
        self.counts = np.zeros(windows.n_columns + FM_PADDING, np.int32)
        self.gaps = np.zeros(len(self.counts)) if gamma > 0 else None

    def degrees(self, int64_t first, int64_t last, out):
        cdef uint8_t* marks = <uint8_t*> ints(self.counts)
        cdef int64_t* degrees = longs(out)
        with nogil:
            fm_degrees(&self.contexts, first, last, marks, degrees)

    def neighbors(self, int64_t first, int64_t last, rarities, out):
        cdef const float* rarity = floats(rarities)
        cdef int32_t* counts = ints(self.counts)
        cdef double* gaps = doubles(self.gaps)
        cdef fm_rows graph = view_rows(out)
        with nogil:
            check(fm_neighbors(&self.contexts, first, last, rarity, counts, gaps, graph))

    def count_links(self, int64_t first, int64_t last, matrix, link_counts, link_gaps):
        cdef fm_rows links = view_rows(matrix)
        cdef int32_t* counts = ints(self.counts)
        cdef double* gaps = doubles(self.gaps)
        cdef int32_t* all_counts = ints(link_counts)
        cdef double* all_gaps = doubles(link_gaps)
        with nogil:
            fm_count_links(&self.contexts, first, last, counts, gaps, links, all_counts, all_gaps)


def rank_links(int64_t first, int64_t last, matrix, link_counts, link_gaps, rarities,
               double gamma, out):
    cdef fm_rows links = view_rows(matrix), graph = view_rows(out)
    cdef const int32_t* counts = ints(link_counts)
    cdef const double* gaps = doubles(link_gaps)
    cdef const float* rarity = floats(rarities)
    with nogil:
        check(fm_rank_links(links, first, last, counts, gaps, rarity, gamma, graph))


cdef class Spreader:
    """One thread's scratch for multiplying rows by the graph."""

    cdef fm_rows graph
    cdef double* sums
    cdef int32_t* touched
    cdef object owner

    def __init__(self, graph):
        sums, touched = np.zeros(len(graph)), np.empty(len(graph) + 1, np.int32)
        self.owner = graph, sums, touched
        self.graph, self.sums, self.touched = view_rows(graph), doubles(sums), ints(touched)

    def expand(self, matrix, int64_t first, int64_t last, int64_t most, double phi, int64_t at,
               expanded):
        cdef fm_rows rows = view_rows(matrix), out = view_rows(expanded)
        with nogil:
            check(fm_expand(
                self.graph, rows, first, last, most, phi, self.sums, self.touched, at, out))

    def support(self, matrix, int64_t first, int64_t last, out):
        cdef fm_rows rows = view_rows(matrix)
        cdef double* support = doubles(out)
        with nogil:
            fm_support(self.graph, rows, first, last, self.sums, self.touched, support)


def first_positions(matrix, int64_t first, int64_t last, token_columns, token_offsets):
    """In rows [first, last), sets the value of each column that some token has to the position of
    the first such token. A token without a column has -1."""
    memory = np.zeros(matrix.n_columns + 1, np.int32)
    cdef int32_t* position = ints(memory) + 1  # counted from 1
    cdef fm_rows rows = view_rows(matrix)
    cdef const int32_t* column = ints(token_columns)
    cdef const int64_t* offsets = longs(token_offsets)
    cdef int64_t row, at
    with nogil:
        for row in range(first, last):
            for at in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
                position[column[at]] = at - offsets[row] + 1
            for at in range(rows.starts[row], rows.ends[row]):
                if position[rows.columns[at]]:
                    rows.values[at] = position[rows.columns[at]] - 1
            for at in range(offsets[row], offsets[row + 1]):
                position[column[at]] = 0
