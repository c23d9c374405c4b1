/* Context reconstruction (Zhang, Wang and Wang 2016, equations 1 to 6).
 *
 * The graph is built one term at a time, by walking the windows that hold it, so no pair matrix
 * exists. Time: the sum of the windows' squared sizes. */
#ifndef FM_CONTEXT_H
#define FM_CONTEXT_H

#include "rows.h"

/* A window is a row of distinct terms. The values of both matrices are the terms' positions, and
 * are read only if gamma > 0. */
typedef struct {
    fm_rows windows, postings; /* `postings` is the transpose */
    const int64_t *visits;     /* running total, by term, of the sizes of its windows */
    int64_t n_terms;
    double gamma;
} fm_contexts;

/* Scratch arrays are zero before and after each call. Those by term, and `rarity`, are padded to a
 * multiple of FM_PADDING. */
#define FM_PADDING 32

/* degrees[j] = how many other terms share a window with j, for j in [first, last). */
FM_DECLARE(void, fm_degrees, (const fm_contexts *contexts, int64_t first, int64_t last,
                              uint8_t *marks, int64_t *degrees));

/* Fills rows [first, last) of `graph`, whose bounds are set, with the terms i of highest
 * (1 + ln n(i, j)) * rarity[i] * exp(-gamma * mean distance), scaled to sum to 1. */
FM_DECLARE(int, fm_neighbors, (const fm_contexts *contexts, int64_t first, int64_t last,
                               const float *rarity, int32_t *counts, double *gaps, fm_rows graph));

/* For each entry (j, i) of rows [first, last) of `links`, adds n(i, j) to `link_counts` and, if
 * gamma > 0, the sum of the distances to `link_gaps`. */
FM_DECLARE(void, fm_count_links, (const fm_contexts *contexts, int64_t first, int64_t last,
                                  int32_t *counts, double *gaps, fm_rows links,
                                  int32_t *link_counts, double *link_gaps));

/* fm_neighbors among such links, whose counts must be positive. */
FM_DECLARE(int, fm_rank_links, (fm_rows links, int64_t first, int64_t last,
                                const int32_t *link_counts, const double *link_gaps,
                                const float *rarity, double gamma, fm_rows graph));

/* Writes phi * x + (1 - phi) * sum(x) * q for the rows x in [first, last), where q is the `most`
 * largest entries of x * graph, scaled to sum to 1. Rows are packed from `place`, and need
 * one spare place. `touched` has n_terms + 1 places of any content. */
FM_DECLARE(int, fm_expand, (fm_rows graph, fm_rows rows, int64_t first, int64_t last, int64_t most,
                            double phi, double *sums, int32_t *touched, int64_t place,
                            fm_rows out));

/* support[entry] = (x * graph)[the entry's column], for each entry of the rows x. */
FM_DECLARE(void, fm_support, (fm_rows graph, fm_rows rows, int64_t first, int64_t last,
                              double *sums, int32_t *touched, double *support));

#endif
