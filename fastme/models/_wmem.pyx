# cython: boundscheck=False, wraparound=False
"""Scores under a short list of features a class."""

include "../_dispatch.pxi"


def score_rows(counts, features, fallback, bint use_counts, scores, known, part):
    """Fills that part of `scores`, which must be zero, and of `known`.

    Line j of `features` has the classes that list column j, with their weights. A class that lists
    none of a row's columns gets its `fallback`.
    """
    cdef fm_rows rows = view_rows(counts), lists = view_rows(features)
    cdef int64_t first = part.start, last = part.stop, n_scores = len(fallback), row, at, i, c
    cdef const double* prior = doubles(fallback)
    cdef double* out = doubles(scores) + first * n_scores
    cdef uint8_t* any_known = octets(known.view(np.uint8))
    cdef int64_t[::1] last_row = np.full(n_scores, -1, np.int64)
    cdef double value
    with nogil:
        for row in range(first, last):
            for at in range(rows.starts[row], rows.ends[row]):
                value = rows.values[at] if use_counts else 1
                for i in range(lists.starts[rows.columns[at]], lists.ends[rows.columns[at]]):
                    out[lists.columns[i]] += value * lists.values[i]
                    last_row[lists.columns[i]] = row
            for c in range(n_scores):
                if last_row[c] == row:
                    any_known[row] = True
                else:
                    out[c] = prior[c]
            out += n_scores
