"""Sparse counts at four bytes an entry: the column in the low bits, the count above it."""

include "../_dispatch.pxi"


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


def unpack(packed, wanted, matrix, int64_t first, int64_t at):
    """Writes the rows of `packed` as those of `matrix` from `first`, their entries from `at`, and
    returns where they end. A row that is not `wanted` (uint8, one a row; or None) is left empty."""
    cdef fm_rows rows = view_rows(matrix)
    cdef const int64_t* offsets = longs(packed.offsets)
    cdef const uint32_t* entries = <uint32_t*> address(packed.entries, cnp.NPY_UINT32)
    cdef const float* wide = floats(packed.values)
    cdef const uint8_t* is_wanted = octets(wanted)
    cdef const uint32_t* entry
    cdef int32_t* columns
    cdef float* values
    cdef int bits = packed.bits
    cdef uint32_t mask = (1u << bits) - 1
    cdef int64_t row, i, size, start, n_rows = len(packed.offsets) - 1
    with nogil:
        for row in range(n_rows):
            start, size = offsets[row] - offsets[0], offsets[row + 1] - offsets[row]
            if is_wanted and not is_wanted[first + row]:
                size = 0
            entry, columns, values = entries + start, rows.columns + at, rows.values + at
            for i in range(size):
                columns[i] = entry[i] & mask
                values[i] = <int32_t> (entry[i] >> bits)
            for i in range(size if wide else 0):
                values[i] = wide[start + i]
            rows.starts[first + row] = at
            at += size
            rows.ends[first + row] = at
    return at
