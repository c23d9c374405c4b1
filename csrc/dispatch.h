/* Every kernel is compiled once per SIMD variant and chosen at run time.
 *
 * FM_DECLARE(type, name, (arguments)) declares all variants of a kernel. FM(name) is the variant
 * being compiled inside csrc/, and the variant in use inside a Cython module. */
#ifndef FM_DISPATCH_H
#define FM_DISPATCH_H

#include <stddef.h>
#include <stdint.h>

#if !defined(__GNUC__) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "fastme needs GCC or Clang and a little-endian processor"
#endif

#define FM_DECLARE(type, name, arguments) \
    type name##_base arguments;           \
    type name##_avx2 arguments

#define FM_JOIN_(name, variant) name##_##variant
#define FM_JOIN(name, variant) FM_JOIN_(name, variant)

#ifdef FM_VARIANT
#define FM(name) FM_JOIN(name, FM_VARIANT)
#else
static const int *fm_use_avx2 __attribute__((unused)); /* set by fastme/_dispatch.pxi */
#if FM_HAS_AVX2
#define FM(name) (*fm_use_avx2 ? name##_avx2 : name##_base)
#define fm_cpu_has_avx2()                                               \
    (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && \
     __builtin_cpu_supports("bmi2"))
#else
#define FM(name) name##_base
#define fm_cpu_has_avx2() 0
#endif
#endif

#define FM_INLINE static inline __attribute__((always_inline))
#define FM_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FM_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define FM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define FM_MAX(a, b) ((a) > (b) ? (a) : (b))

/* A kernel that allocates returns a negative number when memory runs out. */
enum { FM_NO_MEMORY = -1 };

#endif
