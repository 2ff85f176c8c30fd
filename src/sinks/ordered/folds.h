/* The ways to combine the values of a run, written once for C and CUDA.
 *
 * An entry is X(name, T, Sum, lift, combine, lower, fits). A value `x` of type T is lifted to a
 * Sum, and sums `a` and `b` combine in any order and grouping. The Sum `a` of a whole run is
 * lowered to a T again, and is an overflow unless it fits. Zero bits are the empty Sum. */
#pragma once

#include "ops/convert.h"

/* 192 bits, which 2^48 values of 128 cannot overflow. */
typedef struct lf_long_sum {
    u64 low, middle, high;
} lf_long_sum;

LF_FN lf_long_sum lf_long_sum_of(u128 x, u64 high)
{
    const lf_long_sum sum = {(u64)x, (u64)(x >> 64), high};

    return sum;
}

LF_FN i128 lf_long_sum_low(lf_long_sum a)
{
    return (i128)((u128)a.middle << 64 | a.low);
}

LF_FN lf_long_sum lf_long_sum_add(lf_long_sum a, lf_long_sum b)
{
    const u128 low = (u128)lf_long_sum_low(a) + (u128)lf_long_sum_low(b);

    return lf_long_sum_of(low, a.high + b.high + (low < (u128)lf_long_sum_low(a)));
}

LF_FN u32 lf_long_sum_fits(lf_long_sum a)
{
    return a.high == (u64)(lf_long_sum_low(a) >> 127);
}

LF_FN u32 lf_long_sum_is_decimal(lf_long_sum a)
{
    const i128 low = lf_long_sum_low(a), root = 10000000000000000000ul; /* of 10^38 */

    return lf_long_sum_fits(a) && low < root * root && low > -root * root;
}

/* clang-format off */

#define LF_EXACT_SUM(X, T, Sum) X(sum_##T, T, Sum, (Sum)x, a + b, (T)a, (Sum)(T)a == a)
#define LF_LONG_SUM(X, name, fits)                                                                 \
    X(name, i128, lf_long_sum, lf_long_sum_of((u128)x, (u64)(x >> 127)), lf_long_sum_add(a, b),    \
      lf_long_sum_low(a), fits(a))

/* Both extremes are the greatest of unsigned keys. The key of `x` is x ^ PLUS, or x ^ MINUS if it
 * has the sign bit; those of NaNs, whose magnitudes exceed INFINITE, are all ones. */
#define LF_SIGN(T) ((T)((T)1 << (8 * sizeof(T) - 1)))
#define LF_EXTREME(X, name, T, PLUS, MINUS, INFINITE, QUIET)                                       \
    X(name, T, T,                                                                                  \
      (QUIET) && (T)(x & ~LF_SIGN(T)) > (INFINITE) ? (T)~(T)0                                      \
                                                   : (T)(x ^ (x & LF_SIGN(T) ? MINUS : PLUS)),     \
      b > a ? b : a,                                                                               \
      (QUIET) && a == (T)~(T)0 ? (T)(QUIET) : (T)(a ^ ((a ^ (PLUS)) & LF_SIGN(T) ? MINUS : PLUS)), \
      1)
#define LF_EXTREMES(X, type, T, PLUS, MINUS, INFINITE, QUIET)                                      \
    LF_EXTREME(X, max_##type, T, (T)(PLUS), (T)(MINUS), INFINITE, QUIET)                           \
    LF_EXTREME(X, min_##type, T, (T)~(T)(PLUS), (T)~(T)(MINUS), INFINITE, QUIET)
#define LF_SIGNED_EXTREMES(X, type, T) LF_EXTREMES(X, type, T, LF_SIGN(T), LF_SIGN(T), 0, 0)
#define LF_INTEGER_EXTREMES(X, bits)                                                               \
    LF_EXTREMES(X, u##bits, u##bits, 0, 0, 0, 0) LF_SIGNED_EXTREMES(X, i##bits, u##bits)
#define LF_FLOAT_EXTREMES(X, bits, INFINITE, QUIET)                                                \
    LF_EXTREMES(X, f##bits, u##bits, LF_SIGN(u##bits), ~(u##bits)0, INFINITE, QUIET)

#define LF_FOLDS(X)                                                                                \
    LF_EXACT_SUM(X, u8, u64) LF_EXACT_SUM(X, u16, u64) LF_EXACT_SUM(X, u32, u64)                   \
    LF_EXACT_SUM(X, i8, u64) LF_EXACT_SUM(X, i16, u64) LF_EXACT_SUM(X, i32, u64)                   \
    LF_EXACT_SUM(X, u64, u128) LF_EXACT_SUM(X, i64, u128)                                          \
    X(sum_small, u64, u64, x, a + b, a, 1) /* where 64 bits cannot overflow */                     \
    LF_LONG_SUM(X, sum_i128, lf_long_sum_fits) LF_LONG_SUM(X, sum_decimal, lf_long_sum_is_decimal) \
    X(sum_f32, f32, f32, x, a + b, lf_quiet_f32(a), 1)                                             \
    X(sum_f64, f64, f64, x, a + b, lf_quiet_f64(a), 1)                                             \
    LF_INTEGER_EXTREMES(X, 8) LF_INTEGER_EXTREMES(X, 16) LF_INTEGER_EXTREMES(X, 32)                \
    LF_INTEGER_EXTREMES(X, 64) LF_SIGNED_EXTREMES(X, i128, u128)                                   \
    LF_FLOAT_EXTREMES(X, 16, 0x7c00u, 0x7e00u) LF_FLOAT_EXTREMES(X, 32, 0x7f800000u, 0x7fc00000u)  \
    LF_FLOAT_EXTREMES(X, 64, 0x7ff0000000000000u, 0x7ff8000000000000u)

/* clang-format on */
