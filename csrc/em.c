#include "em.h"

#include <math.h>

#include "simd.h"

#define NEGLIGIBLE 1e-6f /* a smaller responsibility counts as 0 */
#define REGISTERS 8      /* vectors handled in one pass over a row */

FM_INLINE uint64_t mix(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return x ^ x >> 31;
}

void FM(fm_em_gather)(fm_rows rows, const int32_t *members, int64_t count, const int32_t *local,
                      const double *outside, fm_rows out, double *constants, int64_t *prints) {
    for (int64_t i = 0; i < count; i++) {
        fm_prefetch_rows(rows, members, i, count);
        double constant = 0;
        uint64_t print = 0;
        int64_t to = out.starts[i];
        for (int64_t at = rows.starts[members[i]]; at < rows.ends[members[i]]; at++, to++) {
            int32_t column = rows.columns[at];
            float value = rows.values[at];
            uint32_t bits;
            memcpy(&bits, &value, sizeof bits);
            out.columns[to] = local[column];
            out.values[to] = value;
            constant += value * outside[column];
            print += value ? mix((uint64_t)column << 32 | bits) : 0;
        }
        constants[i] = constant;
        prints[i] = (int64_t)print;
    }
}

/* Calls `function` with a constant last argument, so that so many vectors stay in registers. */
#define BY_WIDTH(width, function, ...)               \
    switch (width) {                                 \
        case 1: function(__VA_ARGS__, 1); break;     \
        case 2: function(__VA_ARGS__, 2); break;     \
        case 3: function(__VA_ARGS__, 3); break;     \
        case 4: function(__VA_ARGS__, 4); break;     \
        case 5: function(__VA_ARGS__, 5); break;     \
        case 6: function(__VA_ARGS__, 6); break;     \
        case 7: function(__VA_ARGS__, 7); break;     \
        default: function(__VA_ARGS__, REGISTERS);   \
    }

/* Adds the row times the vectors of shares that start at places[0..width). */
FM_INLINE void add_vectors(fm_em em, int64_t row, const float *shares, const int *places,
                           const int width) {
    fm_floats own[REGISTERS];
    float *tables[REGISTERS];
    for (int k = 0; k < width; k++) {
        own[k] = fm_load(shares + places[k]);
        tables[k] = em.counts + places[k];
    }
    const int32_t *columns = em.rows.columns;
    const int64_t stride = em.stride;
    for (int64_t at = em.rows.starts[row], end = em.rows.ends[row]; at < end; at++) {
        const int64_t place = columns[at] * stride, ahead = columns[at + FM_EM_AHEAD / 2] * stride;
        const float value = em.rows.values[at];
        for (int k = 0; k < width; k++) {
            if (width > 2 && (k % 2 == 0 || k == width - 1))
                __builtin_prefetch(tables[k] + ahead, 1);
            fm_store(tables[k] + place, fm_load(tables[k] + place) + own[k] * value);
        }
    }
}

/* Adds a row, given shares that sum to `total`. Once EM has settled, most vectors of shares are
 * negligible, and their part of the table is never touched. `active` is scratch. */
FM_INLINE void add_row(fm_em em, int64_t row, float *shares, float total, int *active) {
    int n_active = 0;
    for (int i = 0; i < em.stride; i += FM_LANES) {
        fm_floats share = fm_load(shares + i) * (1 / total);
        fm_ints counted = share > NEGLIGIBLE;
        fm_store(shares + i, fm_select(counted, share * (float)em.weights[row], fm_splat(0)));
        active[n_active] = i;
        n_active += fm_any(counted);
    }
    for (int i = 0; i < em.stride; i++) em.masses[i] += shares[i];
    for (int k = 0; k < n_active; k += REGISTERS)
        BY_WIDTH(n_active - k, add_vectors, em, row, shares, active + k);
}

int FM(fm_em_start)(fm_em em, int64_t first, int64_t last, const int64_t *prints, uint64_t seed) {
    float *shares = fm_allocate_zeros(8 * (size_t)em.stride);
    if (!shares) return FM_NO_MEMORY;
    for (int64_t row = first; row < last; row++) {
        uint64_t state = mix((uint64_t)prints[row] + mix(seed));
        float total = 0;
        for (int i = 0; i < em.n_components; i++) {
            int32_t draw = (int32_t)(mix(state += 0x9E3779B97F4A7C15u) >> 41);
            total += shares[i] = -logf(((float)draw + 0.5f) * 0x1p-23f);
        }
        add_row(em, row, shares, total, (int *)(shares + em.stride));
    }
    free(shares);
    return 0;
}

/* scores = log_weights + row * table, for a constant `width` of vectors, kept in registers. */
FM_INLINE void sum_row(fm_em em, int64_t row, const float *table, const float *log_weights,
                       float *scores, const int width) {
    fm_floats sums[REGISTERS];
    for (int k = 0; k < width; k++) sums[k] = fm_load(log_weights + k * FM_LANES);
    const int32_t *columns = em.rows.columns;
    const int64_t stride = em.stride;
    for (int64_t at = em.rows.starts[row], end = em.rows.ends[row]; at < end; at++) {
        const int64_t ahead = columns[at + FM_EM_AHEAD] * stride;
        for (int i = 0; i < width * FM_LANES; i += 16) __builtin_prefetch(table + ahead + i);
        if (width * FM_LANES > 16) __builtin_prefetch(table + ahead + width * FM_LANES - 1);
        if (width * FM_LANES <= 16 && em.counts) __builtin_prefetch(em.counts + ahead, 1);
        const float *logs = table + columns[at] * stride, value = em.rows.values[at];
        for (int k = 0; k < width; k++) sums[k] += fm_load(logs + k * FM_LANES) * value;
    }
    for (int k = 0; k < width; k++) fm_store(scores + k * FM_LANES, sums[k]);
}

/* shares = exp(beta * (scores - top)). Returns their sum. */
FM_INLINE float exponentiate(const float *scores, int stride, fm_floats top, float beta,
                             float *shares) {
    fm_floats total = {0};
    for (int i = 0; i < stride; i += FM_LANES) {
        fm_floats share = fm_exp((fm_load(scores + i) - top) * beta);
        fm_store(shares + i, share);
        total += share;
    }
    return fm_sum_lanes(total)[0];
}

int FM(fm_em_expect)(fm_em em, int64_t first, int64_t last, const float *log_probabilities,
                     const float *log_weights, float beta, double *likelihood) {
    float *scores = fm_allocate(12 * (size_t)em.stride);
    if (!scores) return FM_NO_MEMORY;
    float *shares = scores + em.stride;
    double sum = 0;
    for (int64_t row = first; row < last; row++) {
        for (int i = 0; i < em.stride; i += REGISTERS * FM_LANES)
            BY_WIDTH((em.stride - i) / FM_LANES, sum_row, em, row, log_probabilities + i,
                     log_weights + i, scores + i);
        fm_floats top = fm_load(scores);
        for (int i = FM_LANES; i < em.stride; i += FM_LANES) top = fm_max(top, fm_load(scores + i));
        top = fm_max_lanes(top);
        float total = exponentiate(scores, em.stride, top, 1, shares);
        sum += em.weights[row] * ((double)top[0] + logf(total));
        if (!em.counts) continue;
        if (beta != 1) total = exponentiate(scores, em.stride, top, beta, shares);
        add_row(em, row, shares, total, (int *)(shares + em.stride));
    }
    *likelihood += sum;
    free(scores);
    return 0;
}

void FM(fm_em_totals)(const float *counts, int64_t first, int64_t last, int stride, float discount,
                      double *totals, double *reserved) {
    enum { BLOCK = 64 }; /* terms summed in single precision */
    for (; first < last; first += BLOCK) {
        for (int i = 0; i < stride; i += FM_LANES) {
            fm_floats total = {0}, taken = {0};
            for (int64_t w = first; w < FM_MIN(first + BLOCK, last); w++) {
                __builtin_prefetch((void *)((uintptr_t)counts + 4 * ((w + BLOCK) * stride + i)));
                fm_floats count = fm_load(counts + w * stride + i);
                total += count;
                taken += fm_min(count, fm_splat(discount));
            }
            for (int lane = 0; lane < FM_LANES; lane++) {
                totals[i + lane] += total[lane];
                reserved[i + lane] += taken[lane];
            }
        }
    }
}

void FM(fm_em_maximise)(float *counts, int64_t first, int64_t last, int stride, float discount,
                        const float *scales, const float *shares, const float *base,
                        float *log_probabilities) {
    for (int64_t w = first; w < last; w++) {
        for (int i = 0; i < stride; i += FM_LANES) {
            const int64_t at = w * stride + i;
            fm_floats kept = fm_max(fm_load(counts + at) - discount, fm_splat(0));
            fm_floats p = kept * fm_load(scales + i) + fm_load(shares + i) * base[w];
            fm_store(log_probabilities + at, fm_log(p));
            fm_store(counts + at, fm_splat(0));
        }
    }
}
