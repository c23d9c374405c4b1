/* Dual block-coordinate ascent for L2-regularised softmax and logistic regression
 * (the dual of Yu, Huang and Lin 2011, in the random order of Shalev-Shwartz and Zhang 2013).
 *
 * Primal: P(W) = |W|^2 / 2 + sum_d C_d * -ln p(y_d | x_d).
 * Dual:   D(q) = sum_d C_d * H(q_d) - |W|^2 / 2, where W = sum_d C_d * x_d (y_d - q_d).
 * Gap:    P - D = sum_d C_d * KL(q_d || p_d).
 *
 * Starting from q = y and W = 0, no kernel needs the labels. */
#ifndef FM_DUAL_H
#define FM_DUAL_H

#include "rows.h"

typedef struct {
    fm_rows rows;
    const float *costs; /* C_d */
    float *duals;       /* q: [row][stride]; with stride 1, the share of the second class */
    float *weights;     /* see linear.h; the intercept is the last of n_features + 1 rows */
    int64_t n_features, n_classes, stride;
    float intercept;    /* the value of the constant feature; 0 for none */
} fm_dual;

/* A dearer row moves the weights further for one change in q, so `negligible` shrinks with it. */
#define FM_USUAL_COST 40.0f

/* Maximises D over q_d for each row of `order` in turn. A change below `negligible` in every class
 * of a vector is left out. `damping` is CoCoA+'s sigma': the weights move that many times as far,
 * which leaves room for the blocks that run beside this one.
 * Adds to sums[0] the gap of each row as it was met, and to sums[1] its C_d * H(q_d). */
FM_DECLARE(int, fm_dual_sweep, (const fm_dual *problem, const int32_t *order, int64_t count,
                                float damping, float negligible, double *sums));

/* The same sums with nothing changed, so they are exact. */
FM_DECLARE(int, fm_dual_measure,
           (const fm_dual *problem, const int32_t *order, int64_t count, double *sums));

/* A sweep over n_classes independent yes/no problems that share the rows: q_dk is the share of
 * "yes" in problem k. Each change below `negligible` is left out, so the weights of a rare label
 * stay sparse. The stride is a multiple of 8. */
FM_DECLARE(int, fm_dual_sweep_labels,
           (const fm_dual *problem, const int32_t *order, int64_t count, float negligible));

/* Sets every copy to the mean of all. */
FM_DECLARE(void, fm_average, (float *const *copies, int64_t n_copies, int64_t count));

FM_DECLARE(double, fm_squared_norm, (const float *values, int64_t count));

#endif
