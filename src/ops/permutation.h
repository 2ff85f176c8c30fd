/* A seeded permutation that is computed row by row, written once for C and CUDA.
 *
 * A Feistel network permutes the numbers below the next power of two. Applying it until the result
 * is below the length, under two times on average, permutes just those. */
#pragma once

#include "core/words.h"

#define LF_FEISTEL_ROUNDS 8

typedef struct lf_permutation_args {
    u64 first; /* the row at which the piece starts */
    u64 length;
    u32 low_bits, high_bits;
    u32 keys[LF_FEISTEL_ROUNDS];
} lf_permutation_args;

LF_FN u32 lf_feistel_round(u32 half, u32 key, u32 bits)
{
    u32 x = (half ^ key) * 0x9e3779b1u;

    x = (x ^ x >> 15) * 0x85ebca6bu;
    x = (x ^ x >> 13) * 0xc2b2ae35u;
    return x >> (32 - bits);
}

LF_FN u64 lf_permute(const lf_permutation_args *args, u64 row)
{
    /* This is a row of padding, whose cycle may never come below the length. */
    if (row >= args->length)
        return 0;
    do {
        u32 low = (u32)row & ((1u << args->low_bits) - 1), high = (u32)(row >> args->low_bits);

        for (u32 i = 0; i < LF_FEISTEL_ROUNDS; i += 2) {
            low ^= lf_feistel_round(high, args->keys[i], args->low_bits);
            high ^= lf_feistel_round(low, args->keys[i + 1], args->high_bits);
        }
        row = (u64)high << args->low_bits | low;
    } while (row >= args->length);
    return row;
}
