"""Sparse counts at four bytes an entry: the column in the low bits, the count above it."""

from libc.string cimport memcpy

include "../_dispatch.pxi"

cdef extern from *:
    void __builtin_prefetch(const void*) nogil


def pack(matrix, int bits, out):
    """Fills `out` (uint32) with the rows, gaps closed. False if some count does not fit."""
    cdef fm_rows rows = view_rows(matrix)
    cdef uint32_t* entry = <uint32_t*> address(out, cnp.NPY_UINT32)
    cdef const int32_t* columns
    cdef const float* values
    cdef int64_t row, i, size, n_rows = len(matrix)
    cdef int32_t count, misfit = 0
    cdef float value, limit = <float> (1 << min(32 - bits, 24))
    with nogil:
        for row in range(n_rows):
            size = rows.ends[row] - rows.starts[row]
            columns, values = rows.columns + rows.starts[row], rows.values + rows.starts[row]
            for i in range(size):
                value = values[i] if (values[i] >= 0) & (values[i] < limit) else 0
                count = <int32_t> value
                misfit |= <float> count != values[i]
                entry[i] = <uint32_t> count << bits | <uint32_t> columns[i]
            entry += size
    return not misfit


def unpack(places, order, int bits, matrix):
    """Fills the matrix with the rows `order` (int32). `places` (int64) has for each row its number
    of entries, their address, and that of its values if they are kept apart, else 0."""
    cdef fm_rows rows = view_rows(matrix)
    cdef const int64_t* place = longs(places)
    cdef const int32_t* row = ints(order)
    cdef const uint32_t* entries
    cdef int32_t* columns
    cdef float* values
    cdef uint32_t mask = (1u << bits) - 1
    cdef int64_t i, j, size, at = 0, count = len(order)
    with nogil:
        for i in range(count):
            if i + 2 < count:
                entries = <const uint32_t*> place[3 * <int64_t> row[i + 2] + 1]
                for j in range(0, min(place[3 * <int64_t> row[i + 2]], 256), 16):
                    __builtin_prefetch(entries + j)
            j = 3 * <int64_t> row[i]
            size, entries = place[j], <const uint32_t*> place[j + 1]
            columns, values = rows.columns + at, rows.values + at
            if place[j + 2]:
                memcpy(values, <const float*> place[j + 2], 4 * size)
            else:
                for j in range(size):
                    values[j] = <int32_t> (entries[j] >> bits)
            for j in range(size):
                columns[j] = entries[j] & mask
            rows.starts[i] = at
            at += size
            rows.ends[i] = at
