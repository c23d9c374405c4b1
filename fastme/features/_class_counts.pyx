"""Term counts by class and their statistics (csrc/class_counts.h)."""

include "../_dispatch.pxi"

cdef extern from "class_counts.h" nogil:
    enum:
        FM_RUN

    void fm_tally "FM(fm_tally)"(
        fm_rows, const int32_t*, int64_t, const double*, int, double*, uint8_t*)
    int64_t fm_tally_collect "FM(fm_tally_collect)"(
        double*, double*, uint8_t*, int64_t, int32_t*, double*, double*)
    void fm_term_totals "FM(fm_term_totals)"(fm_class_counts, int32_t, int32_t, double*)
    void fm_best_chi2 "FM(fm_best_chi2)"(
        fm_class_counts, int32_t, int32_t, const double*, const double*, double, float*)
    void fm_add_log_ratios "FM(fm_add_log_ratios)"(
        fm_class_counts, int32_t, int32_t, const double*, const double*, float, float*, int64_t)


def group(keys, int64_t n_groups):
    """Positions (int32) sorted by key, stably, and where each key's run starts (int64)."""
    order, offsets = np.empty(len(keys), np.int32), np.zeros(n_groups + 2, np.int64)
    cdef const int32_t* key = ints(keys)
    cdef int32_t* position = ints(order)
    cdef int64_t* offset = longs(offsets)
    cdef int64_t i, count = len(keys)
    with nogil:
        for i in range(count):
            offset[key[i] + 2] += 1
        for i in range(n_groups):
            offset[i + 2] += offset[i + 1]
        for i in range(count):
            position[offset[key[i] + 1]] = i
            offset[key[i] + 1] += 1
    return order, offsets[:-1]


cdef class ClassCounter:
    """One thread's dense sums for one class at a time."""

    cdef object sums, touched

    def __init__(self, int64_t n_columns, int parts):
        self.touched = np.zeros(n_columns // FM_RUN + 1, np.uint8)
        self.sums = np.zeros((parts, len(self.touched) * FM_RUN))

    def count(self, matrix, members, bounds, int64_t first, int64_t last, weights, bint tokens,
              out, totals):
        """Fills classes [first, last) of `out`. Part p of class c is the rows
        members[bounds[c * parts + p]:bounds[c * parts + p + 1]]; `totals` takes both parts."""
        cdef fm_rows rows = view_rows(matrix)
        cdef int64_t c, at, part, parts = len(self.sums), n_runs = len(self.touched)
        cdef const int32_t* member = ints(members)
        cdef const int64_t* bound = longs(bounds) + first * parts
        cdef const double* weight = doubles(weights)
        cdef double* sums = doubles(self.sums)
        cdef double* more = sums + n_runs * FM_RUN if parts == 2 else NULL
        cdef uint8_t* touched = octets(self.touched)
        cdef int64_t* starts = longs(out.starts)
        cdef int64_t* ends = longs(out.ends)
        cdef int32_t* columns = ints(out.columns)
        cdef double* counts = doubles(out.counts)
        cdef double* total = doubles(totals)
        with nogil:
            at = starts[first]
            for c in range(first, last):
                for part in range(parts):
                    fm_tally(rows, member + bound[0], bound[1] - bound[0], weight, tokens,
                             more if part else sums, touched)
                    bound += 1
                starts[c] = at
                at += fm_tally_collect(
                    sums, more, touched, n_runs, columns + at, counts + at, total + at)
                ends[c] = at


cdef fm_class_counts view_counts(object counts) except *:
    return fm_class_counts(
        longs(counts.starts), longs(counts.ends), ints(counts.columns), doubles(counts.counts),
        len(counts.starts),
    )


def term_totals(class_counts, int32_t first, int32_t last, out):
    cdef fm_class_counts counts = view_counts(class_counts)
    cdef double* totals = doubles(out)
    with nogil:
        fm_term_totals(counts, first, last, totals)


def best_chi2(class_counts, int32_t first, int32_t last, term_totals, class_totals, double total,
              out):
    cdef fm_class_counts counts = view_counts(class_counts)
    cdef const double* by_term = doubles(term_totals)
    cdef const double* by_class = doubles(class_totals)
    cdef float* best = floats(out)
    with nogil:
        fm_best_chi2(counts, first, last, by_term, by_class, total, best)


def add_log_ratios(class_counts, int32_t first, int32_t last, term_totals, class_scales,
                   float factor, weights):
    cdef fm_class_counts counts = view_counts(class_counts)
    cdef const double* by_term = doubles(term_totals)
    cdef const double* by_class = doubles(class_scales)
    cdef float* weight = floats(weights)
    cdef int64_t stride = weights.shape[1]
    with nogil:
        fm_add_log_ratios(counts, first, last, by_term, by_class, factor, weight, stride)


def add_counts(class_counts, table):
    """Adds them to a dense table, float64 (n_classes, n_columns)."""
    cdef fm_class_counts counts = view_counts(class_counts)
    cdef double* sums = doubles(table)
    cdef int64_t c, at, n_columns = table.shape[1]
    with nogil:
        for c in range(counts.n_classes):
            for at in range(counts.starts[c], counts.ends[c]):
                sums[c * n_columns + counts.columns[at]] += counts.counts[at]


def close_up(table, more, offsets, columns):
    """Adds `table` to `more` (like it, or None), and moves the cells that are not zero in that sum
    to the start of both. Their columns go to `columns`, and each row's end to offsets[1:]."""
    cdef double* first = doubles(table)
    cdef double* second = doubles(more)
    cdef int64_t* ends = longs(offsets) + 1
    cdef int32_t* column = ints(columns)
    cdef int64_t c, j, size = 0, n_classes = table.shape[0], n_columns = table.shape[1]
    cdef double total
    with nogil:
        for c in range(n_classes):
            for j in range(n_columns):
                total = first[size] = first[c * n_columns + j]
                if second:
                    total += second[c * n_columns + j]
                    second[size] = total
                column[size] = j
                size += total != 0
            ends[c] = size
