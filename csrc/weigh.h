/* Counts to feature values, for training and for prediction alike. */
#ifndef FM_WEIGH_H
#define FM_WEIGH_H

#include "rows.h"

/* value = (1 + ln count, or the count itself) * scales[column]. Each field of a row is then scaled
 * to length 1 / sqrt(n_fields), with every unknown word counted as a feature of value
 * `unknown_scale`, so that unfamiliar text gets smaller scores. */
typedef struct {
    const float *scales;
    float unknown_scale;
    int sublinear, n_fields;
    const int64_t *first_columns; /* n_fields + 1 */
} fm_weighting;

/* Weighs one field of one row in place. */
FM_DECLARE(void, fm_weigh, (const fm_weighting *weighting, const int32_t *columns, float *values,
                            int64_t count, int64_t unknown));

/* Weighs rows [first, last) as fm_count_rows wrote them. */
FM_DECLARE(void, fm_weigh_rows, (const fm_weighting *weighting, fm_rows rows, int64_t first,
                                 int64_t last, const int32_t *unknown));

#endif
