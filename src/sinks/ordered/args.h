/* The run-time arguments of the ordered sink. Both C and CUDA. */
#pragma once

#include "core/words.h"

/* Values and their validity. */
#define LF_ORDERED_COLUMNS 2

/* One kernel serves all phases, so that a shape is compiled once. */
enum lf_phase {
    LF_PHASE_FIRSTS, /* notes the first key of each piece, for the piece before it */
    LF_PHASE_COUNT,  /* fills the chain, in any order */
    LF_PHASE_EMIT,   /* reads it, in any order */
    LF_PHASE_FUSED   /* both at once, where one launch has all blocks in row order */
};

typedef struct lf_chain {
    void *slots;
    u32 blocks;
} lf_chain;

typedef struct lf_clear_args {
    void *slots;
    u64 pairs; /* of words */
} lf_clear_args;

/* Flagged rows as a bitmap, with the flags before each word of it, and in all of them. */
typedef struct lf_ranks {
    const u64 *bits, *before;
} lf_ranks;

/* The length or the end of each run, times `scale`. One past `most` is an overflow. */
typedef struct lf_measures {
    void *target;
    u64 scale, most;
} lf_measures;

#define LF_RANKED_ROWS 512

/* Where runs end, as the pass over their keys leaves it on a GPU for those over their values. */
typedef struct lf_run_ends {
    u32 *flags; /* a bit for each row */
    u64 *ranks; /* the runs that end before each multiple of LF_RANKED_ROWS */
} lf_run_ends;

typedef struct lf_run_fold_args {
    lf_run_ends ends;
    const u64 *input_count; /* may be NULL */
    void *target;
    u64 capacity;
    void *segments; /* one for each block; lf_span.first_block is the first of a piece */
    u64 segment_count;
    u64 part_rows; /* of a segment, for each warp; a power of two */
} lf_run_fold_args;

typedef struct lf_ordered_args {
    void *targets[LF_ORDERED_COLUMNS];
    lf_measures measures;
    u64 capacity; /* the rows that the targets hold */
    u64 most;     /* a count past this is a fault */
    u64 *count;
    u64 rows;
    const u64 *input_count; /* may be NULL */
    i256 *firsts;           /* two keys for each block */
    lf_chain chain;
    lf_ranks ranks;
    lf_run_ends ends;
    u64 shares_words;   /* Pieces meet inside words of ends.flags, so those were cleared. */
    const void *values; /* stored, where the pass over the keys folds them too */
    lf_run_fold_args folded;
    u64 phase;
    u64 ahead; /* the rows between those that a block loads and those that it prefetches */
} lf_ordered_args;
