"""One pass of dual ascent (csrc/dual.h), and scores under dense weights (csrc/linear.h)."""

include "../_dispatch.pxi"

cdef extern from "dual.h" nogil:
    ctypedef struct fm_dual:
        fm_rows rows
        const float* costs
        float* duals
        float* weights
        int64_t n_features
        int64_t n_classes
        int64_t stride
        float intercept

    int fm_dual_sweep "FM(fm_dual_sweep)"(
        const fm_dual*, const int32_t*, int64_t, float, float, double*)
    int fm_dual_measure "FM(fm_dual_measure)"(const fm_dual*, const int32_t*, int64_t, double*)
    int fm_dual_sweep_labels "FM(fm_dual_sweep_labels)"(
        const fm_dual*, const int32_t*, int64_t, float)
    void fm_average "FM(fm_average)"(float* const*, int64_t, int64_t)
    double fm_squared_norm "FM(fm_squared_norm)"(const float*, int64_t)

cdef extern from "linear.h" nogil:
    void fm_score_rows "FM(fm_score_rows)"(
        const float*, const float*, int64_t, fm_rows, const int32_t*, int64_t, float*)


cdef fm_dual view(problem, duals, weights) except *:
    return fm_dual(
        view_rows(problem.rows), floats(problem.costs), floats(duals), floats(weights),
        problem.rows.n_columns, problem.n_classes, weights.shape[1], problem.intercept,
    )


def sweep(problem, duals, weights, order, float damping, float negligible):
    """Returns the gap and the entropy term, each row's as it was met."""
    cdef fm_dual dual = view(problem, duals, weights)
    cdef const int32_t* rows = ints(order)
    cdef int64_t count = len(order)
    cdef double[2] sums = [0, 0]
    with nogil:
        check(fm_dual_sweep(&dual, rows, count, damping, negligible, sums))
    return sums[0], sums[1]


def sweep_labels(problem, duals, weights, order, float negligible):
    """One pass over independent yes/no problems, one a column of `weights`."""
    cdef fm_dual dual = view(problem, duals, weights)
    cdef const int32_t* rows = ints(order)
    cdef int64_t count = len(order)
    with nogil:
        check(fm_dual_sweep_labels(&dual, rows, count, negligible))


def measure(problem, duals, weights, order):
    """Returns the gap and the entropy term."""
    cdef fm_dual dual = view(problem, duals, weights)
    cdef const int32_t* rows = ints(order)
    cdef int64_t count = len(order)
    cdef double[2] sums = [0, 0]
    with nogil:
        check(fm_dual_measure(&dual, rows, count, sums))
    return sums[0], sums[1]


def score_rows(weights, bias, matrix, order):
    """Shape (len(order), stride)."""
    scores = np.empty((len(order), weights.shape[1]), np.float32)
    cdef fm_rows rows = view_rows(matrix)
    cdef const float* weight = floats(weights)
    cdef const float* offset = floats(bias)
    cdef const int32_t* chosen = ints(order)
    cdef float* out = floats(scores)
    cdef int64_t count = len(order), stride = weights.shape[1]
    with nogil:
        fm_score_rows(weight, offset, stride, rows, chosen, count, out)
    return scores


def average(copies, features):
    """Sets that slice of every copy of the weights to their mean."""
    addresses = np.empty(len(copies), np.int64)
    cdef float** parts = <float**> longs(addresses)
    for i, copy in enumerate(copies):
        parts[i] = floats(copy[features])
    cdef int64_t n_copies = len(copies), count = copies[0][features].size
    with nogil:
        fm_average(parts, n_copies, count)


def squared_norm(weights):
    cdef const float* values = floats(weights)
    cdef int64_t count = weights.size
    cdef double total
    with nogil:
        total = fm_squared_norm(values, count)
    return total
