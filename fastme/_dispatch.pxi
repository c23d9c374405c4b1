# Included by every extension module: points csrc/dispatch.h at the process-wide SIMD switch.

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastme._native cimport (
    address, check, doubles, floats, fm_rows, ints, longs, octets, simd_switch, view_rows,
)

import numpy as np

cdef extern from "dispatch.h":
    const int* fm_use_avx2

cnp.import_array()
fm_use_avx2 = simd_switch()
