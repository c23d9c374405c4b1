/* The two passes behind every primal solver, in float64: by rows to the posteriors, then by
 * columns to the expectations. Each line's result is its own, so any cut gives the same bits.
 *
 * Here a matrix's `values` may be NULL, which makes every entry 1. A dense table has `stride`
 * doubles a line: 1, 2 or a multiple of 4. */
#ifndef FM_EXPECTATION_H
#define FM_EXPECTATION_H

#include "bundles.h"

/* out[i] = sum over the entries (j, x) of line i of x * table[j], for i in [first, last). */
FM_DECLARE(void, fm_product, (fm_rows lines, int64_t first, int64_t last, const double *table,
                              int64_t stride, double *out));

typedef struct {
    fm_rows rows;
    fm_bundles bundles; /* of the rows; optional, for two classes */
    const int32_t *labels;
    const double *costs;
    const double *table; /* [column][stride]; for two classes [column], second minus first */
    const double *sums;  /* [row][stride] or NULL: f#, the sum of the row's features in a class */
    double *shares;      /* out, [row][stride]: cost * p(class | row) */
    double *yes;         /* out, [row], for two classes: the second's shares once more */
    int64_t n_classes, stride;
} fm_posterior;

/* Fills the shares of those rows from their scores, in log space. Adds sum cost * -ln p(label) to
 * totals[0] and, given `sums`, sum share * f# to totals[1]. */
FM_DECLARE(void, fm_posteriors,
           (const fm_posterior *problem, int64_t first, int64_t last, double *totals));

/* Adds to sizes[j] the number of entries in column j. */
FM_DECLARE(void, fm_column_sizes, (fm_rows rows, int64_t first, int64_t last, int64_t *sizes));

/* Appends the entries of those rows to their columns, moving columns.ends on. */
FM_DECLARE(void, fm_transpose, (fm_rows rows, int64_t first, int64_t last, fm_rows columns));

/* y += factor * x, then the dot product of y and z: one step of L-BFGS's two loops. */
FM_DECLARE(double, fm_add_and_dot,
           (double *y, double factor, const double *x, const double *z, int64_t count));

#endif
