/* Arithmetic helpers and conversions between types, written once for C and CUDA. T is the type of
 * the result. */
#pragma once

#include "core/words.h"

#ifndef __cplusplus
#include <math.h>
#include <stdbool.h>
#include <string.h>
#endif

LF_FN f32 lf_f32_of_bits(u32 bits)
{
    f32 x;

    memcpy(&x, &bits, sizeof x);
    return x;
}

LF_FN f64 lf_f64_of_bits(u64 bits)
{
    f64 x;

    memcpy(&x, &bits, sizeof x);
    return x;
}

LF_FN u32 lf_bits_of_f32(f32 x)
{
    u32 bits;

    memcpy(&bits, &x, sizeof bits);
    return bits;
}

LF_FN u64 lf_bits_of_f64(f64 x)
{
    u64 bits;

    memcpy(&bits, &x, sizeof bits);
    return bits;
}

LF_FN f32 lf_quiet_f32(f32 x)
{
    return x == x ? x : lf_f32_of_bits(0x7fc00000u);
}

LF_FN f64 lf_quiet_f64(f64 x)
{
    return x == x ? x : lf_f64_of_bits(0x7ff8000000000000u);
}

#define LF_BY_FLOAT(single, twice, ...)                                                            \
    (sizeof(T) == 4 ? (T)single(__VA_ARGS__) : (T)twice(__VA_ARGS__))
#define LF_QUIET(x) (sizeof(T) == 4 ? (T)lf_quiet_f32((f32)(x)) : (T)lf_quiet_f64((f64)(x)))
#define LF_ROOT(x) LF_BY_FLOAT(sqrtf, sqrt, x)
#define LF_FABS(x) (sizeof(T) == 4 ? (T)fabsf((f32)(x)) : (T)fabs((f64)(x)))
#define LF_FMOD(x, y) LF_BY_FLOAT(fmodf, fmod, x, y)

/* The float `x`, of type F, as the integer T. */
#define LF_HIGHEST ((T)-1 < 1 ? (T)(((u128)1 << (8 * sizeof(T) - 1)) - 1) : (T)-1)
#define LF_LOWEST ((T)~LF_HIGHEST)
#define LF_SATURATE(F, x)                                                                          \
    ((x) >= (F)LF_HIGHEST ? LF_HIGHEST                                                             \
     : (x) > (F)LF_LOWEST ? (T)(x)                                                                 \
     : (x) == (x)         ? LF_LOWEST                                                              \
                          : (T)0)

LF_FN f32 lf_f32_of_f16(u16 half)
{
    const u32 sign = (u32)(half & 0x8000u) << 16, rest = (u32)(half & 0x7fffu) << 13;

    if (rest >= 0x7c00u << 13)
        return lf_quiet_f32(lf_f32_of_bits(sign | rest | 0x7f800000u));

    /* The product corrects the bias, for subnormals too. */
    return lf_f32_of_bits(sign | rest) * 0x1p112f;
}

/* Rounds to nearest, ties to even. */
LF_FN u16 lf_f16_of_f64(f64 x)
{
    /* The last bit of `shifted` is worth 2^-24. */
    const f64 size = fabs(x), shifted = size + 0x1p28;

    u64 bits, units;
    u16 sign;

    memcpy(&bits, &x, sizeof bits);
    memcpy(&units, &shifted, sizeof units);
    sign = (u16)(bits >> 48 & 0x8000u);
    if (!(size < 65520))
        return x == x ? (u16)(sign | 0x7c00u) : (u16)0x7e00u;
    if (size < 0x1p-14)
        return (u16)(sign | (units & 0x7ffu));
    bits += ((u64)1 << 41) - 1 + (bits >> 42 & 1);
    return (u16)(sign | (((bits >> 42) - ((1023u - 15) << 10)) & 0x7fffu));
}

/* Decimal arithmetic is exact, and overflows at 38 digits. */
#define LF_DECIMAL_LIMIT ((i128)10000000000000000000u * 10000000000000000000u)

LF_FN u128 lf_magnitude(i128 x)
{
    return x < 0 ? 0 - (u128)x : (u128)x;
}

/* Of a + b, or of a - b with `b` complemented. `result` has wrapped if its sign is neither's. */
LF_FN bool lf_sum_overflows(i128 a, i128 b, u128 result)
{
    return ((a ^ (i128)result) & (b ^ (i128)result)) < 0;
}

LF_FN bool lf_product_overflows(i128 a, i128 b)
{
    const u128 x = lf_magnitude(a), y = lf_magnitude(b);
    const u128 less = x < y ? x : y, more = x < y ? y : x;
    const u128 upper = (u128)(u64)less * (u64)(more >> 64) + ((u128)(u64)less * (u64)more >> 64);

    return (less >> 64 | upper >> 64) != 0 || x * y > (~(u128)0 >> 1) + ((a ^ b) < 0);
}

LF_FN i256 lf_i256_of_i128(i128 x)
{
    const i256 wide = {(u128)x, (u128)(x >> 127)};

    return wide;
}
