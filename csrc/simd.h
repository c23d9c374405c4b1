/* Vectors of the variant's natural width, and the arithmetic that kernels share. */
#ifndef FM_SIMD_H
#define FM_SIMD_H

#include <string.h>

#include "dispatch.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#ifdef __AVX2__
#define FM_BYTES 32
#else
#define FM_BYTES 16
#endif
#define FM_LANES (FM_BYTES / 4)

typedef float fm_floats __attribute__((vector_size(FM_BYTES)));
typedef int32_t fm_ints __attribute__((vector_size(FM_BYTES)));
typedef uint8_t fm_bytes __attribute__((vector_size(FM_BYTES)));

FM_INLINE fm_bytes fm_load_bytes(const void *from) {
    fm_bytes v;
    memcpy(&v, from, sizeof v);
    return v;
}

/* Bit i is the top bit of byte i. */
FM_INLINE uint32_t fm_top_bits(fm_bytes v) {
#if defined(__AVX2__)
    return (uint32_t)_mm256_movemask_epi8((__m256i)v);
#elif defined(__SSE2__)
    return (uint32_t)_mm_movemask_epi8((__m128i)v);
#else
    uint64_t half[2];
    memcpy(half, &v, sizeof half);
    const uint64_t tops = 0x8080808080808080u, gather = 0x0002040810204081u;
    return (uint32_t)((half[0] & tops) * gather >> 56 | (half[1] & tops) * gather >> 56 << 8);
#endif
}

FM_INLINE fm_floats fm_load(const float *from) {
    fm_floats v;
    memcpy(&v, from, sizeof v);
    return v;
}

FM_INLINE fm_floats fm_gather(const float *from, const int32_t *places) {
    fm_floats v;
    for (int lane = 0; lane < FM_LANES; lane++) v[lane] = from[places[lane]];
    return v;
}

FM_INLINE void fm_store(float *to, fm_floats v) { memcpy(to, &v, sizeof v); }

FM_INLINE fm_floats fm_splat(float x) { return x - (fm_floats){0}; }

FM_INLINE fm_floats fm_select(fm_ints mask, fm_floats yes, fm_floats no) {
    return (fm_floats)((mask & (fm_ints)yes) | (~mask & (fm_ints)no));
}

FM_INLINE int fm_any(fm_ints mask) { return fm_top_bits((fm_bytes)mask) != 0; }

FM_INLINE fm_floats fm_abs(fm_floats v) { return (fm_floats)((fm_ints)v & 0x7FFFFFFF); }

#if defined(__AVX2__)
FM_INLINE fm_floats fm_max(fm_floats a, fm_floats b) { return _mm256_max_ps(a, b); }
FM_INLINE fm_floats fm_min(fm_floats a, fm_floats b) { return _mm256_min_ps(a, b); }
#else
FM_INLINE fm_floats fm_max(fm_floats a, fm_floats b) { return fm_select(a > b, a, b); }
FM_INLINE fm_floats fm_min(fm_floats a, fm_floats b) { return fm_select(a < b, a, b); }
#endif

/* Lane i of the result is lane i ^ distance of v. */
#if defined(__AVX2__)
#define FM_SWAP(v, distance)                                \
    ((distance) == 4 ? _mm256_permute2f128_ps(v, v, 1)      \
                     : _mm256_permute_ps(v, (distance) == 2 ? 0x4E : 0xB1))
#else
#define FM_SWAP(v, d) ((fm_floats){v[(0 ^ d) & 3], v[(1 ^ d) & 3], v[(2 ^ d) & 3], v[(3 ^ d) & 3]})
#endif

/* The sum, and the largest, of the lanes, in every lane. */
FM_INLINE fm_floats fm_sum_lanes(fm_floats v) {
    if (FM_LANES == 8) v += FM_SWAP(v, 4);
    v += FM_SWAP(v, 2);
    return v + FM_SWAP(v, 1);
}

FM_INLINE fm_floats fm_max_lanes(fm_floats v) {
    if (FM_LANES == 8) v = fm_max(v, FM_SWAP(v, 4));
    v = fm_max(v, FM_SWAP(v, 2));
    return fm_max(v, FM_SWAP(v, 1));
}

/* e^x for x <= 88, to about 3e-6. It is never below e^-60, so that products stay clear of the
 * slow subnormal range. */
FM_INLINE fm_floats fm_exp(fm_floats x) {
    const float round = 12582912.0f; /* adding 1.5 * 2^23 leaves an integer in the low bits */
    x = fm_max(x, fm_splat(-60.0f));
    fm_floats shifted = x * 1.44269504f + round;
    fm_floats r = x - (shifted - round) * 0.693147181f, r2 = r * r;
    fm_floats high = (1.0f / 24 + r * (1.0f / 120)) + r2 * (1.0f / 720);
    fm_floats series = (1.0f + r) + r2 * ((0.5f + r * (1.0f / 6)) + r2 * high);
    return series * (fm_floats)((((fm_ints)shifted + 127) & 0xFF) << 23);
}

/* ln x for normal x > 0, to about 1e-7; about -88 at 0. */
FM_INLINE fm_floats fm_log(fm_floats x) {
    fm_ints exponent = ((fm_ints)x - 0x3F3504F3) >> 23; /* leaves m in [sqrt 1/2, sqrt 2) */
    fm_floats m = (fm_floats)((fm_ints)x - exponent * (1 << 23));
    fm_floats s = (m - 1.0f) / (m + 1.0f), s2 = s * s;
    fm_floats series = 2.0f + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7)));
    return s * series + __builtin_convertvector(exponent, fm_floats) * 0.693147181f;
}

#endif
