/* How an encoder finds the longest symbol that the next bytes start with. This file is both C and
 * CUDA. */
#pragma once

#include "compress/profile.h"
#include "strings/args.h"

#define LF_FSST_SLOTS 2048

/* This is a symbol of three bytes or more, with the mask of those bytes. */
typedef struct lf_fsst_long_symbol {
    u64 bytes, mask;
} lf_fsst_long_symbol;

/* A match is 256 times the size of a symbol, plus its code or LF_FSST_ESCAPE. */
typedef struct lf_fsst_index {
    lf_fsst_long_symbol slots[LF_FSST_SLOTS];
    u16 slot_matches[LF_FSST_SLOTS];
    u16 pair_matches[1 << 16]; /* by the next two bytes, for symbols of one or two */
} lf_fsst_index;

LF_FN u32 lf_fsst_slot(u64 bytes)
{
    const u32 prefix = bytes & 0xffffff;

    return (prefix * 2971215073u ^ prefix >> 15) % LF_FSST_SLOTS;
}

/* This is the argument of the kernel in fsst.cuh. */
typedef struct lf_fsst_args {
    const lf_fsst_index *index;
    const u64 *offsets; /* of the rows in `words` */
    const u64 *words;
    u64 rows;

    u64 *codes;          /* twice the rows' bytes, and a word for each row */
    u32 *starts, *sizes; /* of each row's codes, in bytes */
} lf_fsst_args;
