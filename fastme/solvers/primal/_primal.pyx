"""The passes of the primal solvers (csrc/expectation.h, scaling.h and bundles.h)."""

include "../../_dispatch.pxi"

from libc.stdint cimport uint16_t
from libc.string cimport memset

cdef extern from "bundles.h" nogil:
    enum: FM_BUNDLE
    ctypedef struct fm_bundles:
        const int64_t* offsets
        uint16_t* indices
        int64_t count

    void fm_bundle "FM(fm_bundle)"(fm_rows, fm_bundles)

cdef extern from "expectation.h" nogil:
    ctypedef struct fm_posterior:
        fm_rows rows
        fm_bundles bundles
        const int32_t* labels
        const double* costs
        const double* table
        const double* sums
        double* shares
        double* yes
        int64_t n_classes
        int64_t stride

    void fm_product "FM(fm_product)"(fm_rows, int64_t, int64_t, const double*, int64_t, double*)
    void fm_posteriors "FM(fm_posteriors)"(const fm_posterior*, int64_t, int64_t, double*)
    void fm_column_sizes "FM(fm_column_sizes)"(fm_rows, int64_t, int64_t, int64_t*)
    void fm_transpose "FM(fm_transpose)"(fm_rows, int64_t, int64_t, fm_rows)
    double fm_add_and_dot "FM(fm_add_and_dot)"(
        double*, double, const double*, const double*, int64_t)

cdef extern from "scaling.h" nogil:
    enum: FM_MOST_STEPS
    ctypedef struct fm_scaling:
        fm_rows columns
        fm_bundles bundles
        const double* yes
        const double* totals
        const double* scales
        const double* shares
        const double* sums
        const double* observed
        const uint8_t* mask
        double* weights
        double* steps
        double precision
        int64_t stride

    void fm_gis_step "FM(fm_gis_step)"(const fm_scaling*, int64_t, int64_t, double, double)
    void fm_iis_step "FM(fm_iis_step)"(const fm_scaling*, int64_t, int64_t, const double*)
    void fm_iis_refine "FM(fm_iis_refine)"(
        const fm_scaling*, int64_t, int64_t, const double*, const double*, uint8_t*)
    void fm_iis_moments "FM(fm_iis_moments)"(
        const fm_scaling*, int64_t, int64_t, const uint8_t*, double*)
    void fm_largest_sums "FM(fm_largest_sums)"(const fm_scaling*, int64_t, int64_t, double*)


BUNDLE = FM_BUNDLE
MOST_STEPS = FM_MOST_STEPS


cdef fm_rows view_lines(lines) except *:
    """An empty array of values stands for ones."""
    cdef fm_rows view = view_rows(lines)
    if not len(lines.values):
        view.values = NULL
    return view


cdef fm_bundles view_bundles(bundles) except *:
    if bundles is None:
        return fm_bundles(NULL, NULL, 0)
    offsets, indices = bundles
    cdef uint16_t* shorts = <uint16_t*> address(indices, cnp.NPY_UINT16)
    return fm_bundles(longs(offsets), shorts, len(offsets) - 1)


def bundle(matrix, out):
    cdef fm_rows lines = view_lines(matrix)
    cdef fm_bundles bundles = view_bundles(out)
    with nogil:
        fm_bundle(lines, bundles)


def product(matrix, table, out, part):
    cdef fm_rows lines = view_lines(matrix)
    cdef const double* source = doubles(table)
    cdef double* target = doubles(out)
    cdef int64_t first = part.start, last = part.stop, stride = table.shape[1]
    with nogil:
        fm_product(lines, first, last, source, stride, target)


def fill_table(weights, scales, table):
    """What a row's entries are multiplied by to give its scores."""
    cdef const double* weight = doubles(weights)
    cdef const double* scale = doubles(scales)
    cdef double* out = doubles(table)
    cdef int64_t i, count = table.size
    if weights.shape[1] == 2:
        for i in range(count):
            out[i] = scale[2 * i + 1] * weight[2 * i + 1] - scale[2 * i] * weight[2 * i]
    else:
        for i in range(count):
            out[i] = scale[i] * weight[i]


def posteriors(sums, table, feature_sums, part):
    """Returns the loss of those rows, and their Σ share · f#."""
    examples = sums.examples
    cdef fm_posterior problem = fm_posterior(
        view_lines(examples.rows), view_bundles(examples.row_bundles), ints(examples.labels),
        doubles(examples.costs), doubles(table), NULL, doubles(sums.shares),
        doubles(sums.yes), examples.n_classes, sums.stride,
    )
    if feature_sums is not None:
        problem.sums = doubles(feature_sums)
    cdef int64_t first = part.start, last = part.stop
    cdef double[2] totals = [0, 0]
    with nogil:
        fm_posteriors(&problem, first, last, totals)
    return totals[0], totals[1]


def column_sizes(matrix, sizes, part):
    cdef fm_rows rows = view_lines(matrix)
    cdef int64_t* out = longs(sizes)
    cdef int64_t first = part.start, last = part.stop
    with nogil:
        fm_column_sizes(rows, first, last, out)


def transpose(matrix, out, part):
    cdef fm_rows rows = view_lines(matrix), columns = view_lines(out)
    cdef int64_t first = part.start, last = part.stop
    with nogil:
        fm_transpose(rows, first, last, columns)


def add_and_dot(y, double factor, x, z, part):
    """On that part of the flattened arrays."""
    cdef int64_t first = part.start, count = part.stop - part.start
    cdef double* changed = doubles(y) + first
    cdef const double* added = doubles(x) + first
    cdef const double* other = doubles(z) + first
    cdef double total
    with nogil:
        total = fm_add_and_dot(changed, factor, added, other, count)
    return total


cdef fm_scaling view_sums(sums) except *:
    """The fields that concern rows, or with no `sums` only zeros."""
    cdef fm_scaling problem
    memset(&problem, 0, sizeof(problem))
    if sums is not None:
        problem.columns, problem.stride = view_lines(sums.examples.columns), sums.stride
        problem.yes, problem.shares = doubles(sums.yes), doubles(sums.shares)
        problem.sums = doubles(sums.feature_sums)
    return problem


def largest_sums(sums, largest, part):
    cdef fm_scaling problem = view_sums(sums)
    cdef int64_t first = part.start, last = part.stop
    cdef double* out = doubles(largest)
    with nogil:
        fm_largest_sums(&problem, first, last, out)


def moments(sums, deltas, unsolved, found, part):
    cdef fm_scaling problem = view_sums(sums)
    problem.steps = doubles(deltas)
    cdef int64_t first = part.start, last = part.stop
    cdef const uint8_t* marks = octets(unsolved)
    cdef double* out = doubles(found)
    with nogil:
        fm_iis_moments(&problem, first, last, marks, out)


cdef class Scaling:
    """Steps `objective.weights` in place, from the objective's current shares."""

    cdef fm_scaling problem
    cdef object kept

    def __init__(self, objective, steps, bundles=None):
        sums = objective.sums
        totals = steps if bundles is None else sums.masses()
        self.kept = objective, objective.weights, sums and sums.feature_sums, steps, bundles, totals
        cdef fm_scaling problem = view_sums(sums)
        problem.bundles, problem.totals = view_bundles(bundles), doubles(totals)
        problem.scales, problem.observed = doubles(objective.scales), doubles(objective.observed)
        problem.mask = octets(objective.mask.view(np.uint8))
        problem.weights, problem.steps = doubles(objective.weights), doubles(steps)
        problem.precision, problem.stride = objective.precision, objective.stride
        self.problem = problem

    def gis_step(self, double largest_sum, double slack, part):
        cdef int64_t first = part.start, last = part.stop
        with nogil:
            fm_gis_step(&self.problem, first, last, largest_sum, slack)

    def iis_step(self, largest, part):
        cdef int64_t first = part.start, last = part.stop
        cdef const double* bounds = doubles(largest)
        with nogil:
            fm_iis_step(&self.problem, first, last, bounds)

    def iis_refine(self, largest, moments, unsolved):
        cdef int64_t last = len(largest)
        cdef const double* bounds = doubles(largest)
        cdef const double* found = doubles(moments)
        cdef uint8_t* marks = octets(unsolved)
        with nogil:
            fm_iis_refine(&self.problem, 0, last, bounds, found, marks)
