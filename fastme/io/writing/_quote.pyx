# cython: boundscheck=False
"""Text as JSON strings and as CSV cells. Input and output are UTF-8 bytes with int64 offsets."""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

include "../../_dispatch.pxi"

cdef const char* HEX = b"0123456789abcdef"
cdef uint8_t[256] SHORT  # the letter of a byte's two-character escape
for byte, letter in zip(b'"\\\b\f\n\r\t', b'"\\bfnrt'):
    SHORT[byte] = letter


cdef inline bint plain_json(uint64_t word) noexcept nogil:
    """Whether eight bytes hold no control, quote or backslash, and neither C2 nor E2."""
    cdef uint64_t ones = 0x0101010101010101ULL
    cdef uint64_t quote = word ^ ones * 0x22, slash = word ^ ones * 0x5C
    cdef uint64_t lead = (word | ones * 0x20) ^ ones * 0xE2
    return not ones * 0x80 & (
        (word - ones * 0x20) & ~word | (quote - ones) & ~quote
        | (slash - ones) & ~slash | (lead - ones) & ~lead
    )


cdef uint8_t* json_string(const uint8_t* at, const uint8_t* end, uint8_t* out) noexcept nogil:
    """U+0085, U+2028 and U+2029 are escaped too, because some readers split lines at them."""
    cdef uint64_t word
    cdef int code, i
    out[0] = c'"'
    out += 1
    while at < end:
        if end - at >= 8:
            memcpy(&word, at, 8)
            if plain_json(word):
                memcpy(out, &word, 8)
                at, out = at + 8, out + 8
                continue
        code = at[0]
        at += 1
        if SHORT[code]:
            out[0], out[1] = c'\\', SHORT[code]
            out += 2
            continue
        if code == 0xC2 and at < end and at[0] == 0x85:
            code, at = 0x85, at + 1
        elif code == 0xE2 and end - at >= 2 and at[0] == 0x80 and at[1] | 1 == 0xA9:
            code, at = 0x2028 + (at[1] & 1), at + 2
        elif code >= 0x20:
            out[0] = code
            out += 1
            continue
        out[0], out[1] = c'\\', c'u'
        for i in range(4):
            out[5 - i] = HEX[code >> 4 * i & 15]
        out += 6
    out[0] = c'"'
    return out + 1


cdef bint is_formula(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """Whether a spreadsheet would run this. It would not run a signed number."""
    if at == end or at[0] not in b"+-":
        return at < end and at[0] in b"=@\t\r"
    at += 1
    while at < end and at[0] in b"0123456789.,":
        at += 1
    if end - at >= 2 and at[0] in b"eE":
        at += 2 if at[1] in b"+-" and end - at > 2 else 1
        while at < end and at[0] in b"0123456789":
            at += 1
    return at < end


cdef uint8_t* csv_cell(
    const uint8_t* at, const uint8_t* end, bint formula_guard, uint8_t* out
) noexcept nogil:
    cdef int64_t i
    cdef uint8_t quoted = 0, byte
    for i in range(end - at):
        byte = at[i]
        quoted |= ((byte == c'"') | (byte == c',') | (byte == c';')
                   | (byte == c'\t') | (byte == c'\r') | (byte == c'\n'))
    out[0] = c'"'
    out += quoted
    out[0] = c"'"
    out += formula_guard and is_formula(at, end)
    if not quoted:
        memcpy(out, at, end - at)
        return out + (end - at)
    for i in range(end - at):
        out[0], out[1] = at[i], c'"'
        out += 1 + (at[i] == c'"')
    out[0] = c'"'
    return out + 1


def room(int64_t n_bytes, int64_t n_texts):
    """The bytes that `quote` may write."""
    return 6 * n_bytes + 3 * n_texts + 1


def quote(
    const int64_t[::1] offsets, const uint8_t[::1] data, bint json, bint formula_guard,
    uint8_t[::1] out,
):
    """Fills `out` with the texts as JSON strings, or else CSV cells, and returns their offsets."""
    cdef int64_t row, n = len(offsets) - 1
    if len(out) < room(offsets[n] - offsets[0], n):
        raise ValueError("the output has too little room")
    bounds = np.zeros(n + 1, np.int64)
    cdef int64_t* bound = longs(bounds)
    cdef uint8_t* start = &out[0]
    cdef uint8_t* at = start
    cdef const uint8_t* text = &data[0] if len(data) else start
    with nogil:
        for row in range(n):
            if json:
                at = json_string(text + offsets[row], text + offsets[row + 1], at)
            else:
                at = csv_cell(text + offsets[row], text + offsets[row + 1], formula_guard, at)
            bound[row + 1] = at - start
    return bounds
