/* How a kernel spreads its work. The choice is data, apart from the kernels. */
#pragma once

#include "plan/pass.h"

typedef struct lf_policy {
    unsigned threads;    /* of a block */
    unsigned vector;     /* adjacent rows that a thread moves at once */
    unsigned unroll;     /* vectors that a thread holds; a power of two */
    unsigned min_blocks; /* that must fit on a multiprocessor, which caps registers; 0 for any */
    lf_load load;
} lf_policy;

static inline uint64_t lf_policy_block_rows(lf_policy policy)
{
    return (uint64_t)policy.threads * policy.vector * policy.unroll;
}

/* The rows in 16 bytes of the widest type that `program` streams from or, with `writes_roots`, to
 * memory. */
unsigned lf_widest_vector(const lf_program *program, bool writes_roots);

/* For each row of a tile: the shared memory of the operation that takes the most, in bytes, and the
 * registers that the roots take. */
size_t lf_widest_stage(const lf_program *program);
size_t lf_root_registers(const lf_program *program);

/* A fair policy for any sink, with rows moved `vector` at a time. */
lf_policy lf_policy_default(const lf_program *program, unsigned vector);

/* The card's policy for storing `rows` rows in all. */
lf_policy lf_policy_tuned(const lf_context *context, const lf_program *program, unsigned vector,
                          uint64_t rows);

/* The nearest policy that the operations of `program` allow. */
lf_policy lf_policy_fit(const lf_program *program, lf_policy policy);
