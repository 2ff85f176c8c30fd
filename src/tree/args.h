/* The run-time arguments of operations. The planner fills them in, and CPU and GPU code alike
 * read them, so this file is both C and CUDA. Every size is a multiple of 8. */
#pragma once

#include "core/words.h"

/* What evaluation can find wrong with the data. */
enum lf_fault {
    LF_FAULT_CODE,     /* a dictionary code or a run past the end of its values */
    LF_FAULT_ORDER,    /* patch indices or run ends that do not ascend */
    LF_FAULT_OFFSET,   /* offsets or lengths that do not fit their data */
    LF_FAULT_BLOCK,    /* a compressed block that is damaged */
    LF_FAULT_INDEX,    /* the caller's row index is out of range */
    LF_FAULT_DIVISION, /* by zero */
    LF_FAULT_OVERFLOW, /* of an exact result */
    LF_FAULT_CAPACITY, /* a result does not fit its output */
    LF_FAULT_NULL,     /* in what is to become a tensor */

    /* A plan has a byte for each fault. The last eight hold the address of the first message that a
     * check left, which is on the host. */
    LF_FAULT_MESSAGE = 24,
    LF_FAULT_COUNT = 32
};

/* A span heads the descriptor of a *piece*, which is a range of rows over which no tree changes
 * chunk. */
typedef struct lf_span {
    /* Each sink has its own use for `target`, and for one member of the union. */
    void *target;
    union {
        u64 first_block; /* the number of blocks in the earlier pieces: see lf_pass_number */
        u64 chunk_row;   /* the row of a column of strings at which the chunk starts */
        u64 row_stride;  /* the values in a row of the matrix that is the target */
        u64 merges_bits; /* Pieces meet inside words, so the bitmap is cleared and ORed into. */
        u64 streams;     /* The CPU writes the values past its cache. */
        u64 bit_width;   /* to which the compressor packs */
        u64 order;       /* the lf_order in which the compressor compares */
    };
    u64 start; /* the piece's first row in the tree */
    u64 rows;
    u64 tile; /* 1024-row tiles in the earlier pieces, for sinks that keep row order */
    u64 skip; /* rows that another copy of this descriptor covers */
} lf_span;

typedef struct lf_plain_args {
    const void *data;
} lf_plain_args;

typedef struct lf_bits_args {
    const u8 *data;
    u64 offset;
} lf_bits_args;

typedef struct lf_constant_args {
    u64 words[4];
} lf_constant_args;

typedef struct lf_sequence_args {
    u64 base, step;
} lf_sequence_args;

typedef struct lf_bitpacked_args {
    const u8 *blocks;
    u64 reference;
    u32 offset; /* into the first block */
    u32 width;
} lf_bitpacked_args;

typedef struct lf_check_args {
    u64 fault;
    u64 message; /* the address of its text on the host, or 0 */
} lf_check_args;

typedef struct lf_within_args {
    u64 low[2], span[2]; /* 128 bits each, of which a narrower type takes the first */
    u64 any;             /* 0 if the range is empty */
} lf_within_args;

typedef struct lf_call_args {
    const void *callee; /* for the CPU alone */
} lf_call_args;

typedef struct lf_gather_args {
    const void *values;
    u64 count;
} lf_gather_args;

typedef struct lf_packed_gather_args {
    lf_bitpacked_args values; /* from the start of a block */
    u64 count;
} lf_packed_gather_args;

typedef struct lf_keys {
    const void *data;
    u64 count;
    u64 size; /* of one key: 1, 2, 4 or 8 bytes */
} lf_keys;

typedef struct lf_spread_args {
    const u64 *ends, *shifts;
    u64 last; /* the index of the last of each */
    u64 row;
} lf_spread_args;

#define LF_INDEX_ROWS 1024

/* Ascending row numbers (patch indices or run ends), and where to start looking among them. */
typedef struct lf_positions {
    lf_keys keys;
    const u64 *index; /* index[k] keys are below origin + k * LF_INDEX_ROWS */
    u64 origin;       /* the key of the node's row 0 */
    u64 row;          /* where the piece starts in the node */
} lf_positions;

typedef struct lf_patch_args {
    lf_positions positions;
    const void *values;
} lf_patch_args;
