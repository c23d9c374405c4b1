/* Vectors of doubles, for the solvers that work to full precision. */
#ifndef FM_DOUBLES_H
#define FM_DOUBLES_H

#include "simd.h"

#define FM_WIDTH (FM_BYTES / 8)
#define FM_LARGEST_EXPONENT 300.0

/* GCC would turn separate sums of looked-up values into gathers, which are slower than loads. */
#ifdef __clang__
#define FM_NO_GATHERS
#else
#define FM_NO_GATHERS __attribute__((optimize("no-tree-vectorize")))
#endif

typedef double fm_doubles __attribute__((vector_size(FM_BYTES)));
typedef int64_t fm_longs __attribute__((vector_size(FM_BYTES)));
typedef uint64_t fm_bits __attribute__((vector_size(FM_BYTES)));
typedef double fm_pair __attribute__((vector_size(16)));

FM_INLINE fm_doubles fm_load_doubles(const double *from) {
    fm_doubles v;
    memcpy(&v, from, sizeof v);
    return v;
}

FM_INLINE fm_pair fm_load_pair(const double *from) {
    fm_pair v;
    memcpy(&v, from, sizeof v);
    return v;
}

FM_INLINE void fm_store_doubles(double *to, fm_doubles v) { memcpy(to, &v, sizeof v); }

FM_INLINE fm_doubles fm_splat_double(double x) { return x - (fm_doubles){0}; }

FM_INLINE fm_doubles fm_select_doubles(fm_longs mask, fm_doubles yes, fm_doubles no) {
    return (fm_doubles)((mask & (fm_longs)yes) | (~mask & (fm_longs)no));
}

FM_INLINE fm_doubles fm_max_doubles(fm_doubles a, fm_doubles b) {
#ifdef __AVX2__
    return _mm256_max_pd(a, b);
#else
    return fm_select_doubles((fm_longs)(a > b), a, b);
#endif
}

FM_INLINE double fm_sum_doubles(fm_doubles v) {
    double sum = 0;
    for (int lane = 0; lane < FM_WIDTH; lane++) sum += v[lane];
    return sum;
}

/* e^x for x <= 700, to about 1e-15. It is never below e^-FM_LARGEST_EXPONENT, so that a product
 * of two stays clear of the slow subnormal range. */
FM_INLINE fm_doubles fm_exp_doubles(fm_doubles x) {
    const double round = 6755399441055744.0; /* 1.5 * 2^52 leaves an integer in the low bits */
    x = fm_max_doubles(x, fm_splat_double(-FM_LARGEST_EXPONENT));
    fm_doubles shifted = x * 1.4426950408889634 + round, n = shifted - round;
    fm_doubles r = x - n * 6.93147180369123816490e-01 - n * 1.90821492927058770002e-10;
    fm_doubles r2 = r * r, r4 = r2 * r2;
    fm_doubles low = (1.0 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
    fm_doubles middle = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
    fm_doubles high = (1.0 / 40320 + r * (1.0 / 362880)) +
                      r2 * (1.0 / 3628800 + r * (1.0 / 39916800)) + r4 * (1.0 / 479001600);
    fm_doubles series = low + r4 * (middle + r4 * high);
    return (fm_doubles)((fm_bits)series + ((fm_bits)shifted << 52));
}

/* ln(1 + x) for x in [-1/2, 1], to about 1e-15, as 2 atanh(x / (2 + x)). */
FM_INLINE fm_doubles fm_log1p_doubles(fm_doubles x) {
    fm_doubles s = x / (2.0 + x);
    fm_doubles s2 = fm_max_doubles(s * s, fm_splat_double(1e-30)), s4 = s2 * s2;
    fm_doubles series = {0};
    for (int k = 29; k > 0; k -= 4) series = series * s4 + (2.0 / k + s2 * (2.0 / (k + 2)));
    return s * series;
}

/* ln x for normal x > 0, to about 1e-15, also near 1. */
FM_INLINE fm_doubles fm_log_doubles(fm_doubles x) {
    fm_bits biased = ((fm_bits)x + 0x00095F619980C433u) >> 52; /* leaves m in [sqrt 1/2, sqrt 2) */
    fm_doubles m = (fm_doubles)((fm_bits)x - ((biased - 1023) << 52));
    fm_doubles exponent = (fm_doubles)(biased | 0x4330000000000000u) - (0x1p52 + 1023);
    return fm_log1p_doubles(m - 1.0) + exponent * 0.6931471805599453;
}

#endif
