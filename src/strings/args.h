/* The run-time arguments of the string kernels. Both C and CUDA. */
#pragma once

#include "tree/args.h"

/* How the bytes of a chunk are stored. The number is the size of a token. */
enum lf_codec { LF_CODEC_PLAIN = 0, LF_CODEC_FSST = 8, LF_CODEC_ONPAIR = 16 };

#define LF_FSST_ESCAPE 255

/* OnPair's tokens take some 50 KB a chunk. With one wide block to a multiprocessor, each of whose
 * warps takes several batches in turn, they stay in the L1 cache. */
#define LF_WIDE_THREADS 1024
#define LF_WIDE_TURNS 2

/* The bytes of a chunk: `units` are the bytes themselves, or else codes. A token is zero past its
 * size, which is at most that of its codec. */
typedef struct lf_text {
    const void *units;
    u64 unit_count;
    const void *tokens;
    const u8 *token_sizes;
    u64 token_count;
} lf_text;

/* A decoded column whose offsets are known, and whose bytes are to be written. A span's `mode` is
 * the row of the column at which its chunk starts. */
typedef struct lf_fill {
    lf_keys offsets;
    u8 *bytes;
    u64 capacity;
    u64 batch; /* the rows that a warp takes: a power of two, and fewer if they are long */
} lf_fill;

typedef struct lf_compare_args {
    lf_text text;
    const u64 *literals; /* count + 1 offsets, from here, of the bytes of ascending literals */
    u64 count;
    u64 is_prefix;
} lf_compare_args;
