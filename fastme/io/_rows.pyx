# cython: boundscheck=False, wraparound=False
"""Where the rows of a block of text end: the only look at its bytes that has to be in order."""

from libc.stdint cimport uint8_t
from libc.string cimport memchr

cdef enum:
    LF = 10
    CR = 13
    SPACE = 32


cdef inline Py_ssize_t find(
    const uint8_t[::1] data, uint8_t byte, Py_ssize_t start, Py_ssize_t end
) noexcept nogil:
    """The first place of `byte` in data[start:end], or `end`."""
    cdef const uint8_t* found = NULL
    if start < end:
        found = <const uint8_t*>memchr(&data[start], byte, end - start)
    return found - &data[0] if found else end


def whole_lines(const uint8_t[::1] data):
    """The size of the whole lines that `data` starts with, and their number."""
    cdef Py_ssize_t n = data.shape[0], size = 0, count = 0, at
    with nogil:
        at = find(data, LF, 0, n)
        while at < n:
            size, count = at + 1, count + 1
            at = find(data, LF, size, n)
    return size, count


def whole_records(const uint8_t[::1] data, uint8_t separator, uint8_t quote):
    """Follows the quotes of delimited text up to the first that is out of place.

    Returns the size of the whole records before it; whether the rest is a record that ends inside
    a quoted cell; and whether a quoted cell of the whole records holds either of a separator and
    a line feed, and both.
    """
    cdef Py_ssize_t n = data.shape[0], size = 0, at = 0, opening, end
    cdef bint unclosed = False, has_separator, has_line
    cdef int held = 0, pending = 0  # bit 0: either; bit 1: both
    with nogil:
        while True:
            opening = end = find(data, quote, at, n)
            while end > at and data[end - 1] != LF and data[end - 1] != CR:
                end -= 1
            if end > at:
                size, held = end, pending
            if opening == n:
                break
            at = opening + 1
            if opening and data[opening - 1] not in (separator, LF, CR):
                continue  # inside an unquoted cell, a quote is text
            end = find(data, quote, at, n)
            while end + 1 < n and data[end + 1] == quote:
                end = find(data, quote, end + 2, n)
            if end == n:
                unclosed = True
                break
            has_separator = find(data, separator, at, end) < end
            has_line = find(data, LF, at, end) < end
            pending |= (has_separator | has_line) | (has_separator & has_line) << 1
            at = end + 1
            while at < n and data[at] == SPACE:
                at += 1
            if at == n or data[at] not in (separator, LF, CR):
                break
    return size, unclosed, bool(held & 1), bool(held & 2)
