"""Counts to feature values (csrc/weigh.h)."""

include "../_dispatch.pxi"


cdef fm_weighting view_weighting(object weighting) except *:
    return fm_weighting(
        floats(weighting.scales), weighting.unknown_scale, weighting.sublinear,
        len(weighting.first_columns) - 1, longs(weighting.first_columns),
    )


def weigh_rows(weighting, matrix, int64_t first, int64_t last, unknown):
    cdef fm_weighting view = view_weighting(weighting)
    cdef fm_rows rows = view_rows(matrix)
    cdef const int32_t* n_unknown = ints(unknown)
    with nogil:
        fm_weigh_rows(&view, rows, first, last, n_unknown)
