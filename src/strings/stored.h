/* The parts of a chunk of tokens, for the fixed kernels that read them where they lie. Both C and
 * CUDA. */
#pragma once

#include "ops/bitpacked.h"

/* Kernels count in 32 bits, and look a little past the end. */
#define LF_MOST_STORED_ROWS 0xffff0000u

/* Unsigned integers that can be read at random. Packed ones have words of at most 32 bits, are
 * aligned to 16 bytes, and end before row LF_MOST_STORED_ROWS of their blocks. */
typedef struct lf_stored {
    const void *data;
    u32 reference, offset;
    u32 size;  /* log2 of the bytes of a word */
    u32 width; /* 0 if they are not packed */
} lf_stored;

typedef struct lf_stored_text {
    const u8 *bytes; /* of the tokens */
    u64 byte_count;
    lf_stored offsets, codes;
    lf_stored bounds; /* OnPair's offsets into the bytes, or the sizes of FSST's symbols */
    u32 code_count, token_count;
} lf_stored_text;

/* Packed words of any size are cut from loads of 32 bits, which takes no branch on that size. */
LF_FN u32 lf_unpack_stored(const lf_stored *x, u32 size, u32 index)
{
    u32 shift;
    const u64 at = lf_packed_word(size, x->width, index + x->offset, &shift) << size;
    const u32 *const words = (const u32 *)x->data + at / 4;
    const u32 below = (u32)at % 4 * 8, spare = 32 - (8u << size);
    const u32 low = words[0] >> below << spare;
    const u32 high = spare + shift + x->width > 32 ? words[32] >> below : 0;
    const u32 field =
        (u32)(((u64)high << 32 | low) >> (spare + shift) % 32) & ~0u >> (32 - x->width);

    return (field + x->reference) & ~0u >> spare;
}

/* `size` is that of `x`, which a caller may know as a constant. */
LF_FN u64 lf_stored_at(const lf_stored *x, u32 size, u64 index)
{
    return x->width ? lf_unpack_stored(x, size, (u32)index) : lf_key_at(x->data, 1u << size, index);
}
