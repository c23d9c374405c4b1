#include "dual.h"

#include <math.h>

#include "buffer.h"
#include "linear.h"
#include "simd.h"

#define ABSENT (-1e30f) /* the score of a padding class */
#define EACH_VECTOR(k) for (int64_t k = 0; k < stride; k += FM_LANES)

/* Adds cost * KL(q || softmax(scores)) and cost * H(q) to the sums. Returns ln sum exp(scores). */
FM_INLINE fm_floats measure_softmax(const float *scores, const float *q, int64_t stride, float cost,
                                    double *sums) {
    fm_floats top = fm_splat(ABSENT), total = {0}, entropy = {0}, agreement = {0}, mass = {0};
    EACH_VECTOR(k) top = fm_max(top, fm_load(scores + k));
    top = fm_max_lanes(top);
    EACH_VECTOR(k) {
        fm_floats score = fm_max(fm_load(scores + k) - top, fm_splat(-1e9f));
        fm_floats share = fm_load(q + k);
        total += fm_exp(score);
        entropy -= share * fm_log(share);
        agreement += share * score;
        mass += share;
    }
    fm_floats log_total = fm_log(fm_sum_lanes(total));
    /* The last term is zero but for changes that were left out; it keeps the gap non-negative. */
    sums[0] += cost * (fm_sum_lanes(mass * (log_total - 1.0f) - agreement - entropy)[0] + 1.0f);
    sums[1] += cost * fm_sum_lanes(entropy)[0];
    return top + log_total;
}

/* Solves ln q_k + a q_k = z_k - mu with sum q = 1, by Newton's method on (ln q, mu) together.
 * ln q_k is concave in mu, so the iterates stay above the solution, and a cheap upper bound on it
 * keeps them from overshooting. `t` is scratch for ln q. */
FM_INLINE void solve_softmax(const float *z, float a, fm_floats mu, int64_t stride, float *t,
                             float *slope, float *q) {
    const fm_floats log_a = fm_log(fm_splat(a)), zero = {0};
    fm_floats top = fm_splat(ABSENT), total = {0};
    EACH_VECTOR(k) top = fm_max(top, fm_load(z + k));
    const fm_floats least_mu = fm_max_lanes(top) - a; /* where the best class alone has q = 1 */
    mu = fm_max(mu, least_mu);
    for (int round = 0; round < 50; round++) {
        fm_floats reached = {0}, response = {0};
        EACH_VECTOR(k) {
            fm_floats target = fm_max(fm_load(z + k) - mu, fm_splat(-1e9f));
            /* a q <= max(target + ln a, 1), and a float's bits bound its logarithm */
            fm_ints bits = (fm_ints)fm_max(target + log_a, fm_splat(1)) - 0x3F800000;
            fm_floats log_bound = __builtin_convertvector(bits, fm_floats) * 8.2629583e-8f + 0.06f;
            fm_floats log_q = fm_min(fm_min(target, zero), log_bound - log_a);
            if (round) log_q = fm_min(log_q, fm_load(t + k));
            fm_floats share = fm_exp(log_q), inverse = 1.0f / (1.0f + a * share);
            fm_floats step = (target - log_q - a * share) * inverse;
            reached += share + share * step;
            response += share * inverse;
            fm_store(t + k, log_q + step);
            fm_store(slope + k, inverse);
            fm_store(q + k, share);
            fm_store(q + stride + k, step);
        }
        fm_floats shift = (fm_sum_lanes(reached) - 1.0f) / fm_sum_lanes(response), error = {0};
        shift = fm_max(shift, least_mu - mu);
        mu += shift;
        total = zero;
        EACH_VECTOR(k) {
            fm_floats move = shift * fm_load(slope + k), step = fm_load(q + stride + k) - move;
            fm_floats share = fm_load(q + k);
            fm_store(t + k, fm_load(t + k) - move);
            error = fm_max(error, step * step * (share + 1e-3f));
            share *= 1.0f + step + 0.5f * step * step;
            fm_store(q + k, share);
            total += share;
        }
        if (!fm_any(error > 2e-3f / (1.0f + 0.02f * a))) break;
    }
    fm_floats scale = 1.0f / fm_sum_lanes(total);
    EACH_VECTOR(k) {
        fm_floats share = fm_load(q + k) * scale;
        fm_store(q + k, fm_select(share > 1e-20f, share, zero));
    }
}

/* Solves logit q + a q = z by Newton's method, on the side where the equation is convex. */
static double solve_logistic(double z, double a) {
    int flip = z > a / 2;
    if (flip) z = a - z;
    double t = fmin(z, 0), q = 0;
    if (a > 2) t = fmin(t, log(2 * fmax(z + log(a / 2), 1) / a));
    for (int round = 0; round < 50; round++) {
        q = 1 / (1 + exp(-fmax(t, -46)));
        double step = (z - t - a * q) / (1 + a * q * (1 - q));
        t += step;
        if (fabs(step) > 0.02) continue;
        q += q * (1 - q) * step;
        break;
    }
    return flip ? 1 - q : q;
}

/* solve_logistic for a vector of problems. */
FM_INLINE fm_floats solve_logistics(fm_floats z, float a) {
    const fm_ints flip = z > a / 2;
    z = fm_select(flip, a - z, z);
    fm_floats t = fm_min(z, fm_splat(0)), q, step;
    if (a > 2) t = fm_min(t, fm_log(fm_max(z + fm_log(fm_splat(a / 2)), fm_splat(1)) * (2 / a)));
    int round = 0;
    do {
        q = fm_exp(t);
        q /= 1.0f + q;
        t += step = (z - t - a * q) / (1.0f + a * q * (1.0f - q));
    } while (fm_any(fm_abs(step) > 0.05f) && ++round < 50);
    q += q * (1.0f - q) * step;
    return fm_select(flip, 1.0f - q, q);
}

FM_INLINE void step_labels(const float *scores, const float *q, float a, float negligible,
                           int64_t stride, float *fresh) {
    EACH_VECTOR(k) {
        fm_floats score = fm_max(fm_load(scores + k), fm_splat(-1e4f)), old = fm_load(q + k);
        fm_floats odds = fm_exp(fm_min(score, fm_splat(30))), share = old;
        /* The step lies between q and the predicted share, so mostly there is nothing to solve. */
        if (fm_any(fm_abs(odds - old * (1.0f + odds)) > negligible * (1.0f + odds)))
            share = solve_logistics(score + a * old, a);
        fm_store(fresh + k, fm_select(fm_abs(share - old) > negligible, share, old));
    }
}

static void measure_logistic(float score, float q, float cost, double *sums) {
    float entropy = q > 0 && q < 1 ? -q * logf(q) - (1 - q) * log1pf(-q) : 0;
    float loss = log1pf(expf(-fabsf(score))) + (score > 0 ? 1 - q : -q) * score;
    sums[0] += cost * (loss - entropy);
    sums[1] += cost * entropy;
}

FM_INLINE float squared_norm(const float *values, int64_t count) {
    fm_floats sums = {0};
    int64_t i = 0;
    for (; i + FM_LANES <= count; i += FM_LANES) sums += fm_load(values + i) * fm_load(values + i);
    float sum = fm_sum_lanes(sums)[0];
    for (; i < count; i++) sum += values[i] * values[i];
    return sum;
}

/* A row's columns are distinct, so a group of weights may be read before any is written. That
 * keeps loads from waiting on the addresses of earlier stores. */
#define GROUP 8

FM_INLINE void update_single(float *weights, const int32_t *columns, const float *values,
                             int64_t count, float step) {
    int64_t i = 0;
    for (; i + GROUP <= count; i += GROUP) {
        int64_t at[GROUP];
        float sums[GROUP];
        for (int j = 0; j < GROUP; j++)
            sums[j] = weights[at[j] = columns[i + j]] + values[i + j] * step;
        for (int j = 0; j < GROUP; j++) weights[at[j]] = sums[j];
    }
    for (; i < count; i++) weights[columns[i]] += values[i] * step;
}

/* Adds values[i] * change to each row's weights, for a few vectors of classes at once. */
FM_INLINE void update_tile(float *weights, int64_t stride, const int32_t *columns,
                           const float *values, int64_t count, const float *change,
                           const int32_t *places, const int vectors) {
    fm_floats changes[4];
    int64_t at[4];
    for (int v = 0; v < vectors; v++) at[v] = places[v], changes[v] = fm_load(change + at[v]);
    const int group = GROUP / vectors;
    int64_t i = 0;
    for (; i + group <= count; i += group) {
        float *row[GROUP];
        fm_floats sums[GROUP];
        for (int j = 0; j < group; j++) {
            row[j] = weights + columns[i + j] * stride;
            for (int v = 0; v < vectors; v++)
                sums[j * vectors + v] = fm_load(row[j] + at[v]) + values[i + j] * changes[v];
        }
        for (int j = 0; j < group; j++)
            for (int v = 0; v < vectors; v++) fm_store(row[j] + at[v], sums[j * vectors + v]);
    }
    for (; i < count; i++) {
        float *row = weights + columns[i] * stride, value = values[i];
        for (int v = 0; v < vectors; v++)
            fm_store(row + at[v], fm_load(row + at[v]) + value * changes[v]);
    }
}

enum job { MEASURE, SWEEP, SWEEP_LABELS };

FM_INLINE int pass(const fm_dual *problem, const int32_t *order, int64_t n_rows, float damping,
                   float coarsest, double *sums, const enum job job) {
    const int update = job != MEASURE;
    const fm_rows rows = problem->rows;
    const int64_t stride = problem->stride;
    const float intercept = problem->intercept;
    float *weights = problem->weights, *bias = weights + problem->n_features * stride;
    float *scores = fm_allocate(6 * 4 * (size_t)stride);
    if (!scores) return FM_NO_MEMORY;
    float *fresh = scores + stride, *change = fresh + stride, *scratch = change + stride;
    int32_t *places = (int32_t *)(scratch + 2 * stride);

    for (int64_t i = 0; i < n_rows; i++) {
        fm_prefetch_rows(rows, order, i, n_rows);
        if (i + 4 < n_rows) {
            __builtin_prefetch(problem->costs + order[i + 4]);
            for (int64_t k = 0; k < stride; k += 16)
                __builtin_prefetch(problem->duals + order[i + 4] * stride + k);
        }
        const int64_t row = order[i], count = rows.ends[row] - rows.starts[row];
        const int32_t *columns = rows.columns + rows.starts[row];
        const float *values = rows.values + rows.starts[row], cost = problem->costs[row];
        float *q = problem->duals + row * stride;
        const float negligible = coarsest * fminf(1, FM_USUAL_COST / cost);

        for (int64_t k = 0; k < stride; k++)
            scores[k] = k < problem->n_classes ? intercept * bias[k] : ABSENT;
        FM(fm_add_scores)(weights, stride, columns, values, count, scores);
        float a = 0;
        if (update) /* the dual's curvature along this row */
            a = fmaxf(damping * cost * (squared_norm(values, count) + intercept * intercept),
                      1e-9f);

        if (i + 1 < n_rows) { /* the next row's weights arrive while this row's step is solved */
            int64_t start = rows.starts[order[i + 1]];
            for (int64_t j = start; j < FM_MIN(rows.ends[order[i + 1]], start + 64); j++)
                __builtin_prefetch(weights + rows.columns[j] * stride);
        }
        if (job != SWEEP_LABELS && stride == 1) {
            measure_logistic(*scores, *q, cost, sums);
            if (!update) continue;
            float share = (float)solve_logistic(*scores + (double)a * *q, a);
            if (fabsf(*q - share) <= negligible) continue;
            float step = damping * cost * (*q - share);
            *q = share;
            *bias += intercept * step;
            update_single(weights, columns, values, count, step);
            continue;
        }

        if (job == SWEEP_LABELS) {
            step_labels(scores, q, a, negligible, stride, fresh);
        } else {
            fm_floats mu = measure_softmax(scores, q, stride, cost, sums);
            if (!update) continue;
            EACH_VECTOR(k) fm_store(scores + k, fm_load(scores + k) + a * fm_load(q + k));
            solve_softmax(scores, a, mu, stride, scratch, scratch + stride, fresh);
        }
        int n_places = 0;
        EACH_VECTOR(k) {
            fm_floats difference = fm_load(q + k) - fm_load(fresh + k);
            fm_store(change + k, damping * cost * difference);
            places[n_places] = (int32_t)k;
            n_places += fm_any(fm_abs(difference) > negligible);
        }
        for (int v = 0; v < n_places; v++) {
            int32_t k = places[v];
            fm_store(q + k, fm_load(fresh + k));
            fm_store(bias + k, fm_load(bias + k) + intercept * fm_load(change + k));
        }
        for (int v = 0; v < n_places; v += 4) {
#define CASE(n) \
    case n: update_tile(weights, stride, columns, values, count, change, places + v, n); break;
            switch (FM_MIN(n_places - v, 4)) { CASE(1) CASE(2) CASE(3) CASE(4) }
        }
    }
    free(scores);
    return 0;
}

int FM(fm_dual_sweep)(const fm_dual *problem, const int32_t *order, int64_t count, float damping,
                      float negligible, double *sums) {
    return pass(problem, order, count, damping, negligible, sums, SWEEP);
}

int FM(fm_dual_sweep_labels)(const fm_dual *problem, const int32_t *order, int64_t count,
                             float negligible) {
    return pass(problem, order, count, 1, negligible, NULL, SWEEP_LABELS);
}

int FM(fm_dual_measure)(const fm_dual *problem, const int32_t *order, int64_t count, double *sums) {
    return pass(problem, order, count, 1, 0, sums, MEASURE);
}

void FM(fm_average)(float *const *copies, int64_t n_copies, int64_t count) {
    for (int64_t first = 0; first < count; first += 512) {
        const int64_t size = FM_MIN(512, count - first);
        float *mean = copies[0] + first;
        for (int64_t c = 1; c < n_copies; c++) {
            const float factor = c == n_copies - 1 ? 1.0f / (float)n_copies : 1;
            for (int64_t i = 0; i < size; i++) mean[i] = (mean[i] + copies[c][first + i]) * factor;
        }
        for (int64_t c = 1; c < n_copies; c++) memcpy(copies[c] + first, mean, 4 * (size_t)size);
    }
}

double FM(fm_squared_norm)(const float *values, int64_t count) {
    double sum = 0;
    for (int64_t at = 0; at < count; at += 256)
        sum += squared_norm(values + at, FM_MIN(256, count - at));
    return sum;
}
