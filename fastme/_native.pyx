"""What concerns the whole process: the heap, and the SIMD variant of the kernels.

FASTME_SIMD=base or avx2 overrides the choice of variant.
"""

import os

cnp.import_array()

cdef extern from "dispatch.h":
    bint fm_cpu_has_avx2()

cdef extern from "buffer.h" nogil:
    void fm_trim_heap()

cdef int use_avx2 = 0


def trim_heap():
    """Gives freed memory back to the system."""
    with nogil:
        fm_trim_heap()


def simd_variants():
    """The variants this processor can run, fastest last."""
    return ["base", "avx2"] if fm_cpu_has_avx2() else ["base"]


def simd_in_use():
    return "avx2" if use_avx2 else "base"


def use_simd(variant):
    global use_avx2
    if variant not in simd_variants():
        raise ValueError(f"FASTME_SIMD must be one of {simd_variants()} here, not {variant!r}")
    use_avx2 = variant == "avx2"


use_simd(os.environ.get("FASTME_SIMD") or simd_variants()[-1])


cdef const int* simd_switch() noexcept:
    return &use_avx2


cdef void* address(object array, int dtype) except? NULL:
    """The data of a contiguous array of that type; NULL for None."""
    if array is None:
        return NULL
    if not (
        cnp.PyArray_Check(array)
        and cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), dtype)
        and cnp.PyArray_ISCARRAY_RO(array)
    ):
        raise TypeError(f"expected a contiguous array of {cnp.PyArray_DescrFromType(dtype)}")
    return cnp.PyArray_DATA(array)


cdef fm_rows view_rows(object rows) except *:
    return fm_rows(longs(rows.starts), longs(rows.ends), ints(rows.columns), floats(rows.values))
