#include "linear.h"

#include "simd.h"

#define TILE 12  /* vectors of scores that stay in registers */

FM_INLINE void dot_tile(const float *weights, int64_t stride, const int32_t *columns,
                        const float *values, int64_t count, float *scores, const int vectors) {
    fm_floats sums[TILE], odd[TILE];
    for (int v = 0; v < vectors; v++)
        sums[v] = fm_load(scores + v * FM_LANES), odd[v] = fm_splat(0);
    int64_t i = 0;
    if (vectors <= 4) /* too few sums to hide the latency of an addition: keep two sets */
        for (; i + 1 < count; i += 2) {
            const float *first = weights + columns[i] * stride;
            const float *second = weights + columns[i + 1] * stride;
            for (int v = 0; v < vectors; v++) {
                sums[v] += values[i] * fm_load(first + v * FM_LANES);
                odd[v] += values[i + 1] * fm_load(second + v * FM_LANES);
            }
        }
    for (; i < count; i++) {
        const float *row = weights + columns[i] * stride;
        for (int v = 0; v < vectors; v++) sums[v] += values[i] * fm_load(row + v * FM_LANES);
    }
    for (int v = 0; v < vectors; v++) fm_store(scores + v * FM_LANES, sums[v] + odd[v]);
}

FM_INLINE float dot_single(const float *weights, const int32_t *columns, const float *values,
                           int64_t count) {
    fm_floats sums = {0};
    int64_t i = 0;
    for (; i + FM_LANES <= count; i += FM_LANES)
        sums += fm_load(values + i) * fm_gather(weights, columns + i);
    float sum = fm_sum_lanes(sums)[0];
    for (; i < count; i++) sum += values[i] * weights[columns[i]];
    return sum;
}

void FM(fm_add_scores)(const float *weights, int64_t stride, const int32_t *columns,
                       const float *values, int64_t count, float *scores) {
    if (stride == 1) {
        *scores += dot_single(weights, columns, values, count);
        return;
    }
    for (int64_t at = 0; at < stride; at += TILE * FM_LANES) {
#define CASE(n) \
    case n: dot_tile(weights + at, stride, columns, values, count, scores + at, n); break;
        switch (FM_MIN((stride - at) / FM_LANES, TILE)) {
            CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6)
            CASE(7) CASE(8) CASE(9) CASE(10) CASE(11) CASE(12)
        }
    }
}

void FM(fm_score_rows)(const float *weights, const float *bias, int64_t stride, fm_rows rows,
                       const int32_t *order, int64_t count, float *scores) {
    for (int64_t i = 0; i < count; i++, scores += stride) {
        fm_prefetch_rows(rows, order, i, count);
        int64_t start = rows.starts[order[i]];
        memcpy(scores, bias, 4 * (size_t)stride);
        FM(fm_add_scores)(weights, stride, rows.columns + start, rows.values + start,
                          rows.ends[order[i]] - start, scores);
    }
}
