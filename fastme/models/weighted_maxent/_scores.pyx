# cython: boundscheck=False, wraparound=False
"""Each word's χ² for a class, and scores under a short list of features a class."""

include "../../_dispatch.pxi"

cdef extern from "class_counts.h" nogil:
    double fm_chi2(double, double, double, double)


def chi_square(inside, totals, double class_total, double total):
    """Of each word's 2×2 table, given its count in the class and in all, and the margins."""
    cdef const double[:] own = np.asarray(inside, float), every = np.asarray(totals, float)
    chi2 = np.empty(min(len(own), len(every)))
    cdef double* out = doubles(chi2)
    cdef int64_t word, n_words = len(chi2)
    with nogil:
        for word in range(n_words):
            out[word] = fm_chi2(own[word], every[word], class_total, total)
    return chi2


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
