/* Term counts by class, kept sparse, and the statistics computed from them. */
#ifndef FM_CLASS_COUNTS_H
#define FM_CLASS_COUNTS_H

#include "rows.h"

/* Class c has the terms columns[starts[c]..ends[c]), in rising order, with their counts. */
typedef struct {
    const int64_t *starts, *ends;
    const int32_t *columns;
    const double *counts;
    int64_t n_classes;
} fm_class_counts;

/* The first position of class c whose term is at least `term`. */
static inline int64_t fm_position(fm_class_counts counts, int64_t c, int32_t term) {
    int64_t low = counts.starts[c], high = counts.ends[c];
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (counts.columns[middle] < term) low = middle + 1;
        else high = middle;
    }
    return low;
}

/* sums[column] += weights[row] * (the value if `tokens`, else 1), over the rows of `order`.
 * Sets touched[column / FM_RUN], so that a small class is read back without a full scan. */
#define FM_RUN 16
FM_DECLARE(void, fm_tally, (fm_rows rows, const int32_t *order, int64_t count,
                            const double *weights, int tokens, double *sums, uint8_t *touched));

/* Moves the non-zero sums to `columns` and `counts`, returns how many, and leaves the inputs zero.
 * If `more` is given, `totals` gets sums + more. Inputs are n_runs * FM_RUN long; outputs need
 * one spare place. */
FM_DECLARE(int64_t, fm_tally_collect, (double *sums, double *more, uint8_t *touched, int64_t n_runs,
                                       int32_t *columns, double *counts, double *totals));

/* The kernels below work on the terms [first, last), so threads can share their outputs. */

/* totals[term] += its count in every class. */
FM_DECLARE(void, fm_term_totals,
           (fm_class_counts counts, int32_t first, int32_t last, double *totals));

/* Chi-square of the 2x2 table with `both` in its corner; 0 if a margin is empty. */
FM_INLINE double fm_chi2(double both, double term_total, double class_total, double total) {
    double excess = both * total - term_total * class_total;
    double margins = term_total * (total - term_total) * class_total * (total - class_total);
    return margins > 0 ? total * excess * excess / margins : 0;
}

/* best[term] = the largest of itself and its chi-square with each class it occurs in. */
FM_DECLARE(void, fm_best_chi2, (fm_class_counts counts, int32_t first, int32_t last,
                                const double *term_totals, const double *class_totals, double total,
                                float *best));

/* weights[term][c] += factor * ln(1 + class_scales[c] * count / term_totals[term]).
 * With stride 1 the one weight gets class 1's value minus class 0's. */
FM_DECLARE(void, fm_add_log_ratios, (fm_class_counts counts, int32_t first, int32_t last,
                                     const double *term_totals, const double *class_scales,
                                     float factor, float *weights, int64_t stride));

#endif
