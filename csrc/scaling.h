/* The steps of iterative scaling. With f#(d, c) the sum of row d's features in class c, the step
 * delta of a feature f with the weight w solves
 *
 *     sum_d share(d, c) f(d) exp(delta f#(d, c)) + precision (w + delta) = observed.
 *
 * IIS solves it as it stands. GIS puts the largest f# in place of each. A feature with no prior and
 * nothing observed has no finite root, and takes a fixed step towards it. */
#ifndef FM_SCALING_H
#define FM_SCALING_H

#include "bundles.h"

/* Arrays are [column][stride] unless marked. */
typedef struct {
    fm_rows columns;      /* as in expectation.h; `starts` is NULL if the rows lie in shards */
    fm_bundles bundles;   /* of the columns; optional, for two classes. They need: */
    const double *yes, *totals; /* [row]: the second's shares; [column]: its sum of costs */
    const double *scales; /* a feature's value is its entry times this */
    const double *shares, *sums; /* [row][stride] */
    const double *observed;
    const uint8_t *mask; /* which features exist */
    double *weights;
    double *steps; /* IIS keeps its last steps here, to start from; scratch for GIS */
    double precision;
    int64_t stride;
} fm_scaling;

/* Steps the weights of those columns. `slack` is the step of the slack feature's weight, which
 * amounts to the opposite step in every other. With no `columns`, `steps` must hold the sums of the
 * shares down each. */
FM_DECLARE(void, fm_gis_step, (const fm_scaling *problem, int64_t first, int64_t last,
                               double largest_sum, double slack));

/* `largest` is what fm_largest_sums gives. */
FM_DECLARE(void, fm_iis_step,
           (const fm_scaling *problem, int64_t first, int64_t last, const double *largest));

/* The same step for rows in shards, one Newton step at a time. With no `moments` it begins: it sets
 * `steps` and marks the features that are `unsolved`. Otherwise it improves the steps of those. */
#define FM_MOST_STEPS 100
FM_DECLARE(void, fm_iis_refine, (const fm_scaling *problem, int64_t first, int64_t last,
                                 const double *largest, const double *moments, uint8_t *unsolved));

/* moments[column][stride][k] = sum_d share x exp(step f#) f#^k for k below 3, where `unsolved`. */
FM_DECLARE(void, fm_iis_moments, (const fm_scaling *problem, int64_t first, int64_t last,
                                  const uint8_t *unsolved, double *moments));

/* The largest f# among the rows of each feature. */
FM_DECLARE(void, fm_largest_sums,
           (const fm_scaling *problem, int64_t first, int64_t last, double *largest));

#endif
