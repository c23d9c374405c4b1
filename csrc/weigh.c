#include "weigh.h"

#include <math.h>

#include "simd.h"

void FM(fm_weigh)(const fm_weighting *weighting, const int32_t *columns, float *values,
                  int64_t count, int64_t unknown) {
    const float *scales = weighting->scales;
    const int sublinear = weighting->sublinear;
    fm_floats squares = {0};
    int64_t i = 0;
    for (; i + FM_LANES <= count; i += FM_LANES) {
        fm_floats value = fm_load(values + i), scale = fm_gather(scales, columns + i);
        value = (sublinear ? 1.0f + fm_log(value) : value) * scale;
        fm_store(values + i, value);
        squares += value * value;
    }
    float sum = fm_sum_lanes(squares)[0];
    for (; i < count; i++) {
        if (values[i] > 1 && sublinear) values[i] = 1.0f + fm_log(fm_splat(values[i]))[0];
        values[i] *= scales[columns[i]];
        sum += values[i] * values[i];
    }
    sum += (float)unknown * weighting->unknown_scale * weighting->unknown_scale;
    float factor = sum > 0 ? 1 / sqrtf(sum * (float)weighting->n_fields) : 0;
    for (i = 0; i < count; i++) values[i] *= factor;
}

void FM(fm_weigh_rows)(const fm_weighting *weighting, fm_rows rows, int64_t first, int64_t last,
                       const int32_t *unknown) {
    const int n_fields = weighting->n_fields;
    for (int64_t row = first; row < last; row++) {
        int64_t at = rows.starts[row];
        for (int field = 0; field < n_fields; field++) {
            int64_t end = field == n_fields - 1 ? rows.ends[row] : at;
            while (end < rows.ends[row] && rows.columns[end] < weighting->first_columns[field + 1])
                end++;
            FM(fm_weigh)(weighting, rows.columns + at, rows.values + at, end - at,
                         unknown[row * n_fields + field]);
            at = end;
        }
    }
}
