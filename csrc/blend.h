/* The log loss of a weighted sum of models' scores, for fitting the weights by Newton's method. */
#ifndef FM_BLEND_H
#define FM_BLEND_H

#include "dispatch.h"

/* scores: [model][row][stride], stride a multiple of 8, with finite padding.
 * Returns sum_d weights[d] * -ln softmax(sum_m mix[m] * scores[m][d])[labels[d]], and adds its
 * derivatives by `mix` to `gradient` (n_models) and `hessian` (n_models x n_models). */
FM_DECLARE(double, fm_blend_loss,
           (const float *scores, int n_models, int64_t n_rows, int64_t n_classes, int64_t stride,
            const int32_t *labels, const double *weights, const double *mix, double *gradient,
            double *hessian));

#endif
