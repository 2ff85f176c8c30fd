/* A pass on the GPU: a generated kernel and a launch for each group. */
#pragma once

#include "plan/policy.h"

/* The host's view of a device sink; see cuda/device/kernel.cuh. */
typedef struct lf_sink {
    const char *header; /* the embedded file that defines it */
    const char *name;   /* its class, with any template arguments */
    const void *args;   /* its Args, which are copied */
    size_t args_size;
    bool writes_roots; /* as vectors, so their width bounds the vector's rows */
    bool tuned;        /* takes the card's tuning, which is for one tile to a warp, stored */

    /* Optional. May a thread write `vector` rows of this piece at once? */
    bool (*is_aligned)(const lf_program *program, const lf_span *span, unsigned vector);

    /* Optional. Adjusts the policy, and returns the rows that one block covers, which are
     * otherwise lf_policy_block_rows. */
    uint64_t (*adjust)(const struct lf_sink *sink, const lf_program *program, lf_policy *policy);
} lf_sink;

/* Appends the launches of `pass`. Block (x, y) covers the rows of piece y from
 * span.skip + x * (rows of a block) on, and there may be none. */
void lf_plan_launch(lf_scope *s, lf_pass *pass, const lf_sink *sink);

/* Whether that would be one kernel, whose blocks then start in the order of their rows. */
bool lf_pass_is_one_launch(const lf_pass *pass, const lf_sink *sink);

/* Appends the launch of a kernel that evaluates no tree. `source` defines lf_kernel, whose
 * parameters are the plan's faults (u8 *) and a struct, copied from `args`. */
void lf_plan_launch_source(lf_scope *s, lf_plan *plan, const char *source, unsigned blocks,
                           unsigned threads, const void *args, size_t args_size);

/* Lets the latest launch start once all blocks of the kernel before it have called admit_successor.
 * It must call await_predecessor before it touches what that kernel writes. */
void lf_plan_overlap(lf_scope *s, lf_plan *plan);

/* For lf_plan_seal. */
void lf_launches_seal(lf_scope *s, lf_plan *plan);

/* store.c */

extern const lf_sink lf_store_sink;

/* codegen.c */

/* Appends the kernel's source. It only composes the classes of the embedded headers. */
void lf_write_kernel(lf_scope *s, lf_bytes *text, const lf_program *program, const lf_sink *sink,
                     lf_policy policy, bool lone_piece);
