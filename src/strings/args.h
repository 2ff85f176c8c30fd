/* The run-time arguments of the string kernels. Both C and CUDA. */
#pragma once

#include "tree/args.h"

/* How the bytes of a chunk are stored. The number is the size of a token. */
enum lf_text_codec { LF_TEXT_PLAIN = 0, LF_TEXT_FSST = 8, LF_TEXT_ONPAIR = 16 };

#define LF_FSST_ESCAPE 255

/* The bytes of a chunk: `units` are the bytes themselves, or else codes. A token is zero past its
 * size, which is at most that of its codec. */
typedef struct lf_text {
    const void *units;
    u64 unit_count;
    const void *tokens;
    const u8 *token_sizes;
    u64 token_count;
} lf_text;

/* A decoded column whose offsets are known, and whose bytes are to be written. A span's `chunk_row`
 * is the row of the column at which its chunk starts. */
typedef struct lf_fill {
    lf_keys offsets;
    u8 *bytes;
    u64 capacity;
    u64 batch; /* A warp takes this many rows: a power of two, and fewer if they are long. */
} lf_fill;

typedef struct lf_compare_args {
    lf_text text;

    /* This points to count + 1 offsets, which count from the same address. They lead to the bytes
     * of the literals, in ascending order. */
    const u64 *literals;

    u64 count;
    u64 is_prefix;
} lf_compare_args;
