from libc.stdint cimport int32_t, int64_t


cdef extern from "class_counts.h" nogil:
    ctypedef struct fm_class_counts:
        const int64_t* starts
        const int64_t* ends
        const int32_t* columns
        const double* counts
        int64_t n_classes


cdef fm_class_counts view_counts(object counts) except *
