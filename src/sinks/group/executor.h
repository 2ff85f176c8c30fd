/* Grouping takes several passes, and each may depend on what the one before has found. An executor
 * runs them at once, on one stream, and counts the memory that they hold. */
#pragma once

#include "rewrite/plan_cache.h"
#include "rewrite/range.h"

/* The host deals with this many rows in less time than a GPU takes to start on them, and it has
 * nothing to compile. So results that are no longer than this are moved to the host. */
#define LF_FEW_ROWS 8192

typedef struct lf_executor {
    lf_context *context;
    lf_stream stream;

    /* Where plans are kept; see lf_run_job. It is set to NULL once the trees refer to rows that
     * only this call has stored, since no later call could use such a plan. */
    const lf_memo *memo;

    lf_ranges *ranges;
    uint64_t held, limit; /* bytes */
    const char *holder;   /* what an error says that those bytes are for */
    bool is_wide;         /* See lf_plan.is_wide. */
} lf_executor;

/* `memo` may be NULL. */
lf_executor *lf_executor_new(lf_scope *s, lf_context *context, const lf_memo *memo,
                             lf_stream stream);

/* Counts memory that the groups take, and fails if that passes the limit or the device's. */
bool lf_executor_charge(lf_scope *s, lf_executor *e, uint64_t bytes);

/* Allocates memory on the context's device, and counts it in that way. It is not zeroed. */
lf_buffer *lf_executor_allocate(lf_scope *s, lf_executor *e, uint64_t bytes);

/* The host's context for few rows that are not on a GPU, and otherwise the executor's. */
lf_context *lf_executor_context(lf_scope *s, const lf_executor *e, uint64_t rows, lf_device device);

/* Copies `buffer` to the host if the `rows` that it stands for are few, and otherwise returns
 * it. */
lf_buffer *lf_settle(lf_scope *s, const lf_executor *e, lf_buffer *buffer, uint64_t rows);

/* The functions below choose their context by lf_executor_context, run at once, and wait. */

lf_node *lf_stored_tree(lf_scope *s, lf_executor *e, lf_node *tree);

/* The numbers of the rows where the boolean `mask` holds: u32, or u64 for 2^32 rows or more. */
lf_node *lf_rows_where(lf_scope *s, lf_executor *e, lf_node *mask);

/* The sums have the type of `tree`. */
lf_node *lf_running_sums(lf_scope *s, lf_executor *e, lf_node *tree, bool exclusive);

/* The least and the greatest of each column of integers, among the rows that are `wanted` and not
 * null; zeros if there are none. They take one pass together. */
void lf_measure_ranges(lf_scope *s, lf_executor *e, lf_array *const *columns, size_t count,
                       lf_node *wanted, lf_bounds *out);
