from libc.stdint cimport int32_t, int64_t

from fastme._native cimport fm_rows


cdef extern from "weigh.h" nogil:
    ctypedef struct fm_weighting:
        const float* scales
        float unknown_scale
        int sublinear
        int n_fields
        const int64_t* first_columns

    void fm_weigh_rows "FM(fm_weigh_rows)"(
        const fm_weighting*, fm_rows, int64_t, int64_t, const int32_t*)


cdef fm_weighting view_weighting(object weighting) except *
