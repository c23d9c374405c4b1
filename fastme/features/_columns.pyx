"""Checking, dropping and renumbering the columns of sparse rows."""

from libc.math cimport fabsf

include "../_dispatch.pxi"


def renumber(matrix, int64_t first, int64_t last, new_ids):
    """In place, for rows [first, last). A negative new id drops the column."""
    cdef fm_rows rows = view_rows(matrix)
    cdef const int32_t* new_id = ints(new_ids)
    cdef int64_t row, i, at
    cdef int32_t column
    if first == last:
        return
    with nogil:
        at = rows.starts[first]
        for row in range(first, last):
            i = rows.starts[row]
            rows.starts[row] = at
            while i < rows.ends[row]:
                column = new_id[rows.columns[i]]
                rows.columns[at], rows.values[at] = column, rows.values[i]
                at += column >= 0
                i += 1
            rows.ends[row] = at


def inspect(matrix, int64_t first, int64_t last, float largest):
    """(row, "column" or "value") for the first of rows [first, last) with one out of range.
    Otherwise (last, "repeat") if some row holds a column twice, or (last, None)."""
    cdef fm_rows rows = view_rows(matrix)
    cdef uint32_t n_columns = matrix.n_columns
    marks = np.zeros(n_columns, np.uint8)
    cdef uint8_t* seen = octets(marks)
    cdef int64_t row = first, i, start, end
    cdef int bad_column = 0, bad_value = 0, unsorted, repeat = 0
    with nogil:
        while row < last:
            start, end, unsorted = rows.starts[row], rows.ends[row], 0
            for i in range(start, end):
                bad_column |= <uint32_t> rows.columns[i] >= n_columns
                bad_value |= not fabsf(rows.values[i]) <= largest
            if bad_column or bad_value:
                break
            for i in range(start + 1, end):
                unsorted |= rows.columns[i] <= rows.columns[i - 1]
            if unsorted:
                for i in range(start, end):
                    repeat |= seen[rows.columns[i]]
                    seen[rows.columns[i]] = 1
                for i in range(start, end):
                    seen[rows.columns[i]] = 0
            row += 1
    return row, "column" if bad_column else "value" if bad_value else "repeat" if repeat else None
