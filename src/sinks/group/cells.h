/* The *cells* in which groups keep the terms of aggregate/total.h. No atomic operation is wider
 * than a word, so sums.c cuts a wide sum into several cells. This file is both C and CUDA. */
#pragma once

#include "core/words.h"

/* How a cell takes a value. It starts at zero, a zero leaves it as it is, and the order of the
 * values makes no difference. So threads may update cells in any order, and skip zeros. */
enum lf_cell_kind {
    LF_CELL_SUM, /* 64 bits, wrapping */
    LF_CELL_MAX, /* 64 bits, unsigned */
    LF_CELL_FLAG /* a byte: whether any value was true */
};

/* The cells of a term are a column of `stride` rows, and the columns lie end to end. */
typedef struct lf_cells {
    u8 *columns;
    u64 stride;
    u32 slots;

    /* A GPU block has 2^copies of each cell in shared memory. The CPU has this many of all columns,
     * `copy_bytes` apart: one for each thread, or one that they share. */
    u32 copies;
    u64 copy_bytes;
} lf_cells;

/* How a GPU block keeps cells in its shared memory. See accumulate.cuh. */
enum lf_sharing { LF_SHARE_ALL, LF_SHARE_ROUNDS, LF_SHARE_CACHE };

typedef struct lf_accumulate_args {
    const lf_cells *cells;
    u64 block_shift; /* log2 of the rows of a block */
} lf_accumulate_args;

/* A sum of this many values of 16 bits fits one word of shared memory. */
#define LF_MOST_BLOCK_SHIFT 16

#define LF_MOST_SHARED_PIECE_BYTES 2048
