"""Term scores (csrc/term_scores.h), marginal relevance (csrc/mmr.h) and the transpose."""

from cpython.exc cimport PyErr_CheckSignals

from fastme.features._class_counts cimport fm_class_counts, view_counts

include "../_dispatch.pxi"

cdef extern from "term_scores.h" nogil:
    enum:
        FM_IG, FM_MI, FM_CHI2, FM_ECE

    int fm_term_scores "FM(fm_term_scores)"(
        fm_class_counts, int, int32_t, int32_t, const double*, const double*, const int32_t*,
        double*)

cdef extern from "mmr.h" nogil:
    ctypedef struct fm_candidate:
        pass

    ctypedef struct fm_overlap:
        pass

    ctypedef struct fm_mmr:
        fm_rows postings
        const int32_t* labels
        const double* log_priors
        const double* x_log_x
        const int32_t* terms
        const double* relevance
        double weight "lambda"
        int64_t n_rows, n_candidates, n_picks, wanted
        fm_candidate* heap
        int32_t* row_picks
        const int64_t* row_starts
        int64_t* row_ends
        int32_t* rows
        fm_overlap* overlaps
        int32_t* met_in_class
        int32_t* met
        int32_t* picks
        double* scores

    void fm_mmr_start "FM(fm_mmr_start)"(fm_mmr*)
    void fm_mmr_advance "FM(fm_mmr_advance)"(fm_mmr*, int64_t)


def score_terms(by_class, criterion, int32_t first, int32_t last, term_totals, class_totals,
                by_size, out):
    cdef fm_class_counts counts = view_counts(by_class)
    cdef int code = {"ig": FM_IG, "mi": FM_MI, "chi2": FM_CHI2, "ece": FM_ECE}[criterion]
    cdef const double* of_term = doubles(term_totals)
    cdef const double* of_class = doubles(class_totals)
    cdef const int32_t* order = ints(by_size)
    cdef double* scores = doubles(out)
    with nogil:
        check(fm_term_scores(counts, code, first, last, of_term, of_class, order, scores))


def scatter(matrix, int64_t first, int64_t last, places, row_ids, values):
    """For each entry of rows [first, last), writes its row, and its value unless `values` is None,
    at its column's place, and advances that place."""
    cdef fm_rows rows = view_rows(matrix)
    cdef int64_t* place = longs(places)
    cdef int32_t* row_id = ints(row_ids)
    cdef float* value = floats(values)
    cdef int64_t row, at, to
    with nogil:
        for row in range(first, last):
            for at in range(rows.starts[row], rows.ends[row]):
                to = place[rows.columns[at]]
                place[rows.columns[at]] = to + 1
                row_id[to] = row
                if value:
                    value[to] = rows.values[at]


def tally(matrix, int64_t first, int64_t last, bint by_size):
    """For each column, how many of rows [first, last) hold it, or the sum of their sizes."""
    totals = np.zeros(matrix.n_columns, np.int64)
    cdef fm_rows rows = view_rows(matrix)
    cdef int64_t* total = longs(totals)
    cdef int64_t row, at, amount
    with nogil:
        for row in range(first, last):
            amount = rows.ends[row] - rows.starts[row] if by_size else 1
            for at in range(rows.starts[row], rows.ends[row]):
                total[rows.columns[at]] += amount
    return totals


def marginal_relevance(postings, labels, log_priors, row_room, terms, relevance, double weight,
                       int64_t wanted, int64_t step):
    """The picks and their scores. Row d may use the places row_room[d] to row_room[d + 1], one
    more than its terms. Signals are handled after every `step` of work."""
    numbers = np.arange(len(labels) + 1.0)
    x_log_x = numbers * np.log(numbers.clip(1))
    heap = np.empty(len(terms) * sizeof(fm_candidate), np.uint8)
    overlaps = np.zeros(wanted * sizeof(fm_overlap), np.uint8)
    row_picks, row_ends = np.full(row_room[-1] + 1, -1, np.int32), row_room[:-1] + 1
    rows, met = np.empty(len(labels), np.int32), np.empty((2, wanted + 1), np.int32)
    picks, scores = np.empty(wanted, np.int32), np.empty(wanted)
    cdef fm_mmr mmr = fm_mmr(
        view_rows(postings), ints(labels), doubles(log_priors), doubles(x_log_x), ints(terms),
        doubles(relevance), weight, len(labels), len(terms), 0, wanted,
        <fm_candidate*> octets(heap), ints(row_picks), longs(row_room), longs(row_ends), ints(rows),
        <fm_overlap*> octets(overlaps), ints(met[0]), ints(met[1]), ints(picks), doubles(scores),
    )
    fm_mmr_start(&mmr)
    while mmr.n_picks < wanted:
        with nogil:
            fm_mmr_advance(&mmr, step)
        PyErr_CheckSignals()
    return picks, scores
