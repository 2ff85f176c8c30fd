/* Reads fields of any number of bits, least significant first. */
#pragma once

#include "core/simd.h"
#include "core/words.h"
#include "serial/blob.h"

#include <string.h>

#define LF_PCO_PEEK_BITS 57

typedef struct lf_pco_bits {
    lf_blob bytes;
    u64 at; /* in bits; it may pass the end, and is checked afterwards */
} lf_pco_bits;

/* `count` is below 64. */
LF_INLINE u64 lf_pco_low_bits(u64 word, unsigned count)
{
    return word & (((u64)1 << count) - 1);
}

/* At least LF_PCO_PEEK_BITS from bit `at` on. It loads 8 bytes, unchecked. */
LF_INLINE u64 lf_pco_peek(const u8 *data, u64 at)
{
    u64 word;

    memcpy(&word, data + at / 8, sizeof word);
    return word >> at % 8;
}

/* Takes up to 64 bits, which are zeros past the end. */
static inline u64 lf_pco_take(lf_pco_bits *in, unsigned count)
{
    u128 window = 0;
    const u64 first = in->at / 8, skipped = in->at % 8;

    if (first < in->bytes.size)
        memcpy(&window, in->bytes.data + first, LF_MIN(in->bytes.size - first, sizeof window));
    in->at += count;
    return (u64)(window >> skipped & (((u128)1 << count) - 1));
}

static inline bool lf_pco_check_bounds(lf_scope *s, const lf_pco_bits *in, const char *what)
{
    return lf_require(s, in->at <= 8 * in->bytes.size, LF_CORRUPT, "%s is cut short", what);
}

/* Skips the zeros that fill the current byte. */
static inline bool lf_pco_align(lf_scope *s, lf_pco_bits *in, const char *what)
{
    const u64 padding = lf_pco_take(in, -in->at % 8);

    return lf_pco_check_bounds(s, in, what) &&
           lf_require(s, !padding, LF_CORRUPT, "%s is not padded with zeros", what);
}

static inline bool lf_pco_finish(lf_scope *s, lf_pco_bits *in, const char *what)
{
    return lf_pco_align(s, in, what) &&
           lf_require(s, in->at == 8 * in->bytes.size, LF_CORRUPT, "%s has bytes to spare", what);
}
