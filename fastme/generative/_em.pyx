"""One pass each of EM (csrc/em.h)."""

include "../_dispatch.pxi"

cdef extern from "em.h" nogil:
    enum: FM_EM_AHEAD

    ctypedef struct fm_em:
        fm_rows rows
        const double* weights
        int n_components
        int stride
        float* counts
        double* masses

    void fm_em_gather "FM(fm_em_gather)"(
        fm_rows, const int32_t*, int64_t, const int32_t*, const double*, fm_rows, double*, int64_t*)
    int fm_em_start "FM(fm_em_start)"(fm_em, int64_t, int64_t, const int64_t*, uint64_t)
    int fm_em_expect "FM(fm_em_expect)"(
        fm_em, int64_t, int64_t, const float*, const float*, float, double*)
    void fm_em_totals "FM(fm_em_totals)"(
        const float*, int64_t, int64_t, int, float, double*, double*)
    void fm_em_maximise "FM(fm_em_maximise)"(
        float*, int64_t, int64_t, int, float, const float*, const float*, const float*, float*)

AHEAD = FM_EM_AHEAD


def gather(rows, members, local, outside, out):
    """Returns the rows' constants and prints."""
    cdef int64_t count = len(members)
    constants, prints = np.empty(count), np.empty(count, np.int64)
    cdef fm_rows source = view_rows(rows), target = view_rows(out)
    cdef const int32_t* member = ints(members)
    cdef const int32_t* local_of = ints(local)
    cdef const double* outside_of = doubles(outside)
    cdef double* constant = doubles(constants)
    cdef int64_t* print_of = longs(prints)
    with nogil:
        fm_em_gather(source, member, count, local_of, outside_of, target, constant, print_of)
    return constants, prints


def start(documents, int64_t first, int64_t last, int n_components, uint64_t seed, counts, masses):
    cdef fm_em em = fm_em(view_rows(documents.rows), doubles(documents.weights), n_components,
                          len(masses), floats(counts), doubles(masses))
    cdef const int64_t* prints = longs(documents.prints)
    with nogil:
        check(fm_em_start(em, first, last, prints, seed))


def expect(documents, int64_t first, int64_t last, log_probabilities, log_weights, float beta,
           counts, masses):
    """Returns the rows' log-likelihood, without their constants."""
    cdef fm_em em = fm_em(view_rows(documents.rows), doubles(documents.weights), 0,
                          len(log_weights), floats(counts), doubles(masses))
    cdef const float* table = floats(log_probabilities)
    cdef const float* log_weight = floats(log_weights)
    cdef double likelihood = 0
    with nogil:
        check(fm_em_expect(em, first, last, table, log_weight, beta, &likelihood))
    return likelihood


def totals(counts, int64_t first, int64_t last, float discount):
    """Returns the totals and what the discount reserves, shape (2, stride)."""
    cdef int stride = counts.shape[1]
    sums = np.zeros((2, stride))
    cdef const float* count = floats(counts)
    cdef double* out = doubles(sums)
    with nogil:
        fm_em_totals(count, first, last, stride, discount, out, out + stride)
    return sums


def maximise(counts, int64_t first, int64_t last, float discount, scales, shares, base,
             log_probabilities):
    cdef int stride = counts.shape[1]
    cdef float* count = floats(counts)
    cdef const float* scale = floats(scales)
    cdef const float* share = floats(shares)
    cdef const float* base_of = floats(base)
    cdef float* out = floats(log_probabilities)
    with nogil:
        fm_em_maximise(count, first, last, stride, discount, scale, share, base_of, out)
