/* Scores of a sparse row under dense weights.
 *
 * Weights are float32, [feature][stride]. The stride is 1 for a two-class model, which keeps one
 * score, and otherwise the number of classes rounded up to a multiple of 8. */
#ifndef FM_LINEAR_H
#define FM_LINEAR_H

#include "rows.h"

/* scores[0..stride) += the row times the weights. */
FM_DECLARE(void, fm_add_scores, (const float *weights, int64_t stride, const int32_t *columns,
                                 const float *values, int64_t count, float *scores));

/* scores[i] = bias + row order[i] times the weights; shape (count, stride). */
FM_DECLARE(void, fm_score_rows, (const float *weights, const float *bias, int64_t stride,
                                 fm_rows rows, const int32_t *order, int64_t count, float *scores));

#endif
