#include "scaling.h"

#include <math.h>

#include "doubles.h"
#include "expectation.h"

#define UNOBSERVED_STEP (-10.0) /* times 1 / f# */
#define CLOSE 0.05 /* a Newton step times f# below which its second-order correction suffices */
#define CANCELLED 1e-4 /* the part of a total below which a difference has lost too many digits */
enum { MOST_STEPS = FM_MOST_STEPS, BATCH = 256 };

/* The u that solves expected e^u + slope u = target, for expected > 0. Newton's method starts above
 * the root of this convex rising function, so it never overshoots. */
static double solve_exponent(double expected, double slope, double target) {
    if (slope == 0) return target > 0 ? log(target / expected) : UNOBSERVED_STEP;
    double u = (target - expected) / (expected + slope);
    if (u > 1) u = fmin(u, log(target / expected));
    for (int i = 0; i < MOST_STEPS; i++) {
        double grown = expected * exp(u), step = (grown + slope * u - target) / (grown + slope);
        u -= step;
        if (step <= 1e-7) break;
    }
    return u;
}

/* Sets `steps` to the sums of the shares down those columns, of which there are at most BATCH.
 * With two classes the first's follows from the second's, whose table is half the size. */
static void sum_shares(const fm_scaling *problem, int64_t first, int64_t last) {
    fm_rows columns = problem->columns;
    if (!problem->bundles.offsets) {
        FM(fm_product)(columns, first, last, problem->shares, problem->stride, problem->steps);
        return;
    }
    double yes[BATCH];
    FM(fm_bundled_sums)(columns, problem->bundles, first, last, problem->yes, yes);
    for (int64_t j = first; j < last; j++) {
        double no = problem->totals[j] - yes[j - first];
        problem->steps[2 * j] = no, problem->steps[2 * j + 1] = yes[j - first];
        if (no < CANCELLED * problem->totals[j] && problem->mask[2 * j])
            FM(fm_product)(columns, j, j + 1, problem->shares, 2, problem->steps);
    }
}

/* The closed form ln(observed / expected), for features first to last, in place in `steps`. */
static void log_ratios(const fm_scaling *problem, int64_t first, int64_t last) {
    double *steps = problem->steps;
    for (int64_t i = first; i < last; i += FM_WIDTH) {
        int64_t at[FM_WIDTH];
        fm_doubles observed, expected;
        for (int lane = 0; lane < FM_WIDTH; lane++) {
            at[lane] = FM_MIN(i + lane, last - 1);
            observed[lane] = problem->observed[at[lane]];
            expected[lane] = steps[at[lane]] * problem->scales[at[lane]];
        }
        fm_doubles zero = {0}, least = fm_splat_double(1e-300);
        fm_doubles ratio = observed / fm_max_doubles(expected, least);
        fm_doubles u = fm_log_doubles(fm_max_doubles(ratio, least));
        u = fm_select_doubles((fm_longs)(observed > zero), u, fm_splat_double(UNOBSERVED_STEP));
        u = fm_select_doubles((fm_longs)(expected > zero), u, zero);
        for (int lane = 0; lane < FM_WIDTH; lane++) steps[at[lane]] = u[lane];
    }
}

void FM(fm_gis_step)(const fm_scaling *problem, int64_t first, int64_t last, double largest_sum,
                     double slack) {
    int64_t stride = problem->stride;
    double precision = problem->precision, rate = 1 / largest_sum;
    for (int64_t j = first; problem->columns.starts && j < last; j += BATCH)
        sum_shares(problem, j, FM_MIN(j + BATCH, last));
    if (precision == 0) {
        log_ratios(problem, first * stride, last * stride);
        for (int64_t i = first * stride; i < last * stride; i++) {
            double step = FM_MIN(problem->steps[i], FM_LARGEST_EXPONENT) * rate - slack;
            problem->weights[i] += problem->mask[i] * step;
        }
        return;
    }
    for (int64_t i = first * stride; i < last * stride; i++) {
        if (!problem->mask[i]) continue;
        double expected = problem->steps[i] * problem->scales[i];
        double target = problem->observed[i] - precision * problem->weights[i];
        double u = expected > 0 ? solve_exponent(expected, precision * rate, target) : 0;
        problem->weights[i] += FM_MIN(u, FM_LARGEST_EXPONENT) * rate - slack;
    }
}

/* A vector holds two neighbouring classes of FM_WIDTH / 2 rows. */
FM_INLINE fm_doubles join(fm_pair a, fm_pair b) {
#ifdef __AVX2__
    return _mm256_set_m128d(b, a);
#else
    (void)b;
    return a;
#endif
}

/* For the classes c and c + 1: moments[k] = sum_d share x exp(delta f#) f#^k. `deltas` must keep
 * every exponent at or below FM_LARGEST_EXPONENT. */
FM_INLINE void sum_moments(const fm_scaling *problem, int64_t column, int64_t c, int64_t stride,
                           fm_pair deltas, int valued, fm_pair *moments) {
    const double *shares = problem->shares + c, *sums = problem->sums + c;
    const int32_t *rows = problem->columns.columns;
    const float *values = problem->columns.values;
    fm_doubles delta = join(deltas, deltas), totals[3] = {{0}};
#define SHARE(at) \
    ((valued ? (double)values[at] : 1.0) * fm_load_pair(shares + rows[at] * stride))
#define SUM(at) fm_load_pair(sums + rows[at] * stride)
#define ADD(share, sums_of_rows)                                                         \
    do {                                                                                 \
        fm_doubles f = sums_of_rows, term = share * fm_exp_doubles(delta * f);           \
        totals[0] += term, term *= f, totals[1] += term, totals[2] += term * f;          \
    } while (0)
    int64_t at = problem->columns.starts[column], end = problem->columns.ends[column];
    const int other = FM_WIDTH / 2 - 1;
    for (; at + other < end; at += FM_WIDTH / 2)
        ADD(join(SHARE(at), SHARE(at + other)), join(SUM(at), SUM(at + other)));
    if (at < end) ADD(join(SHARE(at), (fm_pair){0}), join(SUM(at), (fm_pair){0}));
    for (int k = 0; k < 3; k++) {
        moments[k] = (fm_pair){0};
        for (int lane = 0; lane < FM_WIDTH; lane++) moments[k][lane & 1] += totals[k][lane];
    }
}

/* One step of Newton's method on the logarithm of the sum, which takes the sum for a single
 * exponential. Returns whether *delta is now the root. */
static int refine(const fm_scaling *problem, int64_t i, double expected, double mean,
                  double mean_square, double largest, double *delta) {
    double precision = problem->precision, limit = FM_LARGEST_EXPONENT / largest;
    double target = problem->observed[i] - precision * (problem->weights[i] + *delta);
    double step = solve_exponent(expected, precision / mean, target) / mean;
    if (*delta == limit && step > 0) return 1;
    int close = fabs(step) * largest <= CLOSE;
    if (close)
        step -= expected * (mean_square - mean * mean) * step * step /
                (2 * (expected * mean + precision));
    *delta = FM_MIN(*delta + step, limit);
    return close;
}

/* Sets the step that feature i starts from. Returns whether it is yet to be solved. */
FM_INLINE int begin(const fm_scaling *problem, int64_t i, double largest, double *delta) {
    int open = problem->mask[i] && largest > 0;
    int unobserved = open && problem->precision == 0 && problem->observed[i] <= 0;
    *delta = unobserved ? UNOBSERVED_STEP / largest : open ? problem->steps[i] : 0;
    return open && !unobserved;
}

/* Improves the step from its three moments. Returns whether it is yet to be solved. */
FM_INLINE int advance(const fm_scaling *problem, int64_t i, double m0, double m1, double m2,
                      double largest, double *delta) {
    double expected = m0 * problem->scales[i];
    if (expected > 0 && m1 > 0)
        return !refine(problem, i, expected, m1 / m0, m2 / m0, largest, delta);
    *delta = 0;
    return 0;
}

FM_INLINE void pair_moments(const fm_scaling *problem, int64_t column, int64_t c,
                            const double *deltas, fm_pair *m) {
    fm_pair at = {deltas[0], deltas[1]};
    if (problem->columns.values) sum_moments(problem, column, c, problem->stride, at, 1, m);
    else if (problem->stride == 2) sum_moments(problem, column, 0, 2, at, 0, m);
    else sum_moments(problem, column, c, problem->stride, at, 0, m);
}

static void iis_pair(const fm_scaling *problem, int64_t column, int64_t c, const double *largest) {
    int64_t i = column * problem->stride + c;
    double deltas[2];
    int open[2];
    for (int k = 0; k < 2; k++) open[k] = begin(problem, i + k, largest[i + k], deltas + k);
    for (int turn = 0; turn < MOST_STEPS && (open[0] || open[1]); turn++) {
        fm_pair m[3];
        pair_moments(problem, column, c, deltas, m);
        for (int k = 0; k < 2; k++)
            open[k] = open[k] && advance(problem, i + k, m[0][k], m[1][k], m[2][k], largest[i + k],
                                         deltas + k);
    }
    for (int k = 0; k < 2; k++) {
        problem->steps[i + k] = open[k] ? 0 : deltas[k]; /* no step is always safe */
        problem->weights[i + k] += problem->steps[i + k];
    }
}

void FM(fm_iis_refine)(const fm_scaling *problem, int64_t first, int64_t last,
                       const double *largest, const double *moments, uint8_t *unsolved) {
    for (int64_t i = first * problem->stride; i < last * problem->stride; i++) {
        double *delta = problem->steps + i;
        if (!moments) unsolved[i] = (uint8_t)begin(problem, i, largest[i], delta);
        else if (unsolved[i])
            unsolved[i] = (uint8_t)advance(problem, i, moments[3 * i], moments[3 * i + 1],
                                           moments[3 * i + 2], largest[i], delta);
    }
}

void FM(fm_iis_moments)(const fm_scaling *problem, int64_t first, int64_t last,
                        const uint8_t *unsolved, double *moments) {
    for (int64_t column = first; column < last; column++) {
        for (int64_t c = 0; c < problem->stride; c += 2) {
            int64_t i = column * problem->stride + c;
            if (!unsolved[i] && !unsolved[i + 1]) continue;
            fm_pair m[3];
            pair_moments(problem, column, c, problem->steps + i, m);
            for (int k = 0; k < 3; k++)
                moments[3 * i + k] = m[k][0], moments[3 * i + 3 + k] = m[k][1];
        }
    }
}

void FM(fm_iis_step)(const fm_scaling *problem, int64_t first, int64_t last,
                     const double *largest) {
    for (int64_t column = first; column < last; column++)
        for (int64_t c = 0; c < problem->stride; c += 2) iis_pair(problem, column, c, largest);
}

void FM(fm_largest_sums)(const fm_scaling *problem, int64_t first, int64_t last, double *largest) {
    fm_rows columns = problem->columns;
    int64_t stride = problem->stride;
    for (int64_t column = first; column < last; column++) {
        for (int64_t c = 0; c < stride; c += 2) {
            double a = 0, b = 0;
            for (int64_t at = columns.starts[column]; at < columns.ends[column]; at++) {
                const double *sums = problem->sums + columns.columns[at] * stride + c;
                a = FM_MAX(a, sums[0]), b = FM_MAX(b, sums[1]);
            }
            largest[column * stride + c] = a, largest[column * stride + c + 1] = b;
        }
    }
}
