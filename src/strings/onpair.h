/* The run-time arguments of the kernels that expand OnPair. Both C and CUDA. */
#pragma once

#include "strings/args.h"
#include "strings/stored.h"

/* The spools of so many threads nearly fill a block's shared memory. Two blocks share a
 * multiprocessor, and their tokens stay in its L1 cache. */
#define LF_ONPAIR_THREADS 640

/* Some rows of one chunk, which one block expands. */
typedef struct lf_onpair_job {
    lf_stored_text text;

    /* The jobs of a chunk share these, and the first fills them in. A token is padded to 15 bytes
     * and followed by its size, so that one load gives both. Few have a 16th byte, which lies
     * apart. One more token follows those of the chunk, and is empty. */
    void *tokens;
    u8 *last_bytes;

    u64 chunk_row; /* the row of the column at which the chunk starts */
    u64 first_row, rows;
} lf_onpair_job;

typedef struct lf_onpair_args {
    const lf_onpair_job *jobs;
    lf_fill fill;
} lf_onpair_args;
