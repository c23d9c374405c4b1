# cython: boundscheck=False
"""Where the values of JSON objects lie, so that they can be copied as they were written.

A span is a start and an end in the bytes. The JSON has been parsed already, so it is not checked
here; on any other bytes the spans mean nothing, but stay in bounds.
"""

import json

from libc.string cimport memchr, memcmp

include "../../_dispatch.pxi"

ctypedef const unsigned char* Bytes


cdef inline Bytes after_space(Bytes at, Bytes end) noexcept nogil:
    while at < end and at[0] <= c' ':
        at += 1
    return at


cdef inline Bytes before_space(Bytes start, Bytes at) noexcept nogil:
    while at > start and at[-1] <= c' ':
        at -= 1
    return at


cdef Bytes after_string(Bytes opening, Bytes end) noexcept nogil:
    cdef Bytes at = opening, back
    while True:
        at = <Bytes> memchr(at + 1, c'"', end - at - 1)
        if at == NULL:
            return end
        back = at
        while back[-1] == c'\\':
            back -= 1
        if (at - back) % 2 == 0:
            return at + 1


cdef Bytes after_value(Bytes at, Bytes end) noexcept nogil:
    """The comma or bracket that follows it."""
    cdef int64_t depth = 0
    while at < end and (depth or at[0] not in b",}]"):
        if at[0] == c'"':
            at = after_string(at, end)
        else:
            depth += (at[0] in b"{[") - (at[0] in b"}]")
            at += 1
    return at


def lines(const unsigned char[::1] data, int64_t most):
    """The spans (n, 2) of the first `most` lines that are not blank, less the space round them."""
    spans = np.empty((most, 2), np.int64)
    cdef int64_t* span = longs(spans)
    cdef Bytes start = &data[0], end = start + len(data), at = after_space(start, end), stop
    cdef int64_t n = 0
    with nogil:
        while at < end and n < most:
            stop = <Bytes> memchr(at, c'\n', end - at)
            stop = stop if stop else end
            span[2 * n], span[2 * n + 1] = at - start, before_space(at, stop) - start
            at = after_space(stop, end)
            n += 1
    return spans[:n]


def members(const unsigned char[::1] data, objects, list keys):
    """The spans (n_keys, n, 2) of those keys' values; empty where there is none, or no object."""
    spans = np.empty((len(keys), len(objects), 2), np.int64)
    spans[:] = objects[:, :1]
    spelled = list(map(str.encode, keys))
    cdef int64_t[::1] bounds = np.cumsum([0, *map(len, spelled)], dtype=np.int64)
    cdef bytes joined = b"".join(spelled)
    cdef const char* names = joined
    cdef int64_t* span = longs(spans)
    cdef const int64_t* given = longs(objects)
    cdef int64_t row, k, size, n = len(objects), n_keys = len(keys)
    cdef Bytes start = &data[0], at, end, key, value
    cdef bint escaped, same
    with nogil:
        for row in range(n):
            at, end = start + given[2 * row], start + given[2 * row + 1]
            if at == end or at[0] != c'{':
                continue
            while at < end and at[0] != c'}':
                key = after_space(at + 1, end)
                if key == end or key[0] != c'"':
                    break
                at = after_string(key, end)
                size = at - key - 2
                at = after_space(at, end)
                if at == end:
                    break
                value = after_space(at + 1, end)
                at = after_value(value, end)
                escaped = memchr(key + 1, c'\\', size) != NULL
                for k in range(n_keys):
                    if escaped:
                        with gil:
                            same = json.loads(key[: size + 2], strict=False) == keys[k]
                    else:
                        same = size == bounds[k + 1] - bounds[k]
                        same = same and not memcmp(key + 1, names + bounds[k], size)
                    if same:
                        span[2 * (k * n + row)] = value - start
                        span[2 * (k * n + row) + 1] = before_space(value, at) - start
    return spans
