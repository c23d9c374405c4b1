"""What every extension module shares: the SIMD switch and checked access to arrays."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t


cdef extern from "rows.h" nogil:
    ctypedef struct fm_rows:
        int64_t* starts
        int64_t* ends
        int32_t* columns
        float* values


cdef const int* simd_switch() noexcept
cdef void* address(object array, int dtype) except? NULL
cdef fm_rows view_rows(object rows) except *


cdef inline int64_t check(int64_t status) except -1 nogil:
    """Passes on a kernel's result, or raises if it ran out of memory."""
    if status < 0:
        raise MemoryError()
    return status

cdef inline float* floats(object array) except? NULL:
    return <float*> address(array, cnp.NPY_FLOAT32)

cdef inline double* doubles(object array) except? NULL:
    return <double*> address(array, cnp.NPY_FLOAT64)

cdef inline int32_t* ints(object array) except? NULL:
    return <int32_t*> address(array, cnp.NPY_INT32)

cdef inline int64_t* longs(object array) except? NULL:
    return <int64_t*> address(array, cnp.NPY_INT64)

cdef inline unsigned char* octets(object array) except? NULL:
    return <unsigned char*> address(array, cnp.NPY_UINT8)
