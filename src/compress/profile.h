/* What the chooser learns of a chunk: exact bounds for each zone, and counts over a sample. Both
 * back ends find the same numbers, so they make the same choices. This file is both C and CUDA. */
#pragma once

#include "core/words.h"

#ifndef __cplusplus
LF_FN u32 bit_width(u64 x)
{
    return x ? 64 - (u32)__builtin_clzll(x) : 0;
}
#endif

#define LF_ZONE_ROWS 8192
#define LF_MOST_CHUNK_ROWS (1 << 20)
#define LF_MOST_ZONES (LF_MOST_CHUNK_ROWS / LF_ZONE_ROWS)
#define LF_MOST_SAMPLES 1024

/* This says how the bits of a value become its *key*: an unsigned integer that sorts as the value
 * does. */
enum lf_order { LF_ORDER_UNSIGNED, LF_ORDER_SIGNED, LF_ORDER_FLOAT };

typedef struct lf_zone {
    u64 min, max; /* keys, of rows that are neither null nor NaN; min > max if there are none */
    u32 valid, nans;
} lf_zone;

/* One pass over a chunk takes these, and profiler.h turns them into a profile. */
typedef struct lf_measurements {
    lf_zone zones[LF_MOST_ZONES];
    u64 sample[LF_MOST_SAMPLES];
    u8 changed[LF_MOST_SAMPLES]; /* the sampled row differs from its neighbour */
} lf_measurements;

/* All counts but those of `whole` are of the sample. They take no account of nulls. */
typedef struct lf_profile {
    lf_zone whole;
    u64 top; /* the value of most samples, if `top_count` is not 0 */
    u32 top_count;
    u32 samples, changes;
    u32 distinct, once, twice; /* values; and those that occur one and two times */
    u32 off_rise, off_fall;    /* samples off the line from min to max, and from max to min */
    u32 above_min[65];         /* by the width of value - min */
    u32 magnitudes[65];        /* by the width of the value; of its zigzag, if min is negative */
} lf_profile;

LF_FN u64 lf_sign_bit(u32 size)
{
    return (u64)1 << (8 * size - 1);
}

LF_FN u64 lf_all_bits(u32 size)
{
    return ~(u64)0 >> (64 - 8 * size);
}

/* Gives the bits of positive infinity in a float of `size` bytes. */
LF_FN u64 lf_infinity_bits(u32 size)
{
    return size == 8 ? (u64)0x7ff << 52 : size == 4 ? 0x7f800000u : 0x7c00u;
}

LF_FN u64 lf_bits_of_key(u64 key, u32 size, u32 order)
{
    if (order == LF_ORDER_FLOAT && key < lf_sign_bit(size))
        return key ^ lf_all_bits(size);
    return order == LF_ORDER_UNSIGNED ? key : key ^ lf_sign_bit(size);
}

LF_FN lf_zone lf_zone_empty(void)
{
    const lf_zone none = {~(u64)0, 0, 0, 0};

    return none;
}

LF_FN lf_zone lf_zone_merge(lf_zone a, lf_zone b)
{
    const lf_zone both = {b.min < a.min ? b.min : a.min, b.max > a.max ? b.max : a.max,
                          a.valid + b.valid, a.nans + b.nans};

    return both;
}

/* The sample has one row from each whole stretch of 2^shift rows. */
LF_FN u32 lf_sample_shift(u32 rows)
{
    return bit_width(rows / (LF_MOST_SAMPLES + 1));
}

/* Each sample is at a different place in its stretch, so that periodic data does not fool it. */
LF_FN u32 lf_sample_row(u32 index, u32 shift)
{
    return (index << shift) + ((index * index + index) * 0x9e3779b1u >> 16 & ((1u << shift) - 1));
}

/* The neighbour is among the same 32 rows, which any GPU tile holds together. */
LF_FN u32 lf_sample_neighbour(u32 row, u32 rows)
{
    return row % 32 ? row - 1 : row + (row + 1 < rows);
}

/* Gives the first of the adjacent rows of a FastLanes block that are field `field` of its lanes. */
LF_FN u32 lf_field_row(u32 field)
{
    return 16 * (0x73516240u >> field / 8 * 4 & 7) + 128 * (field % 8);
}

/* Gives where to start looking for `value` in a hash table of 2^bits slots. */
LF_FN u32 lf_home_slot(u64 value, u32 bits)
{
    return (u32)((value ^ value >> 32) * 0x9e3779b97f4a7c15u >> (64 - bits));
}
