/* A scan: the one way in which rows are read, whether in batches, all at once, or for a query. */
#pragma once

#include "scan/budget.h"
#include "scan/scheduler.h"

typedef enum lf_scan_kind {
    LF_SCAN_UNPACK, /* all rows as their format unpacks them, in as few batches as can be */
    LF_SCAN_LOAD,   /* the same, compressed to stay in memory */
    LF_SCAN_READ,   /* the same, decoded */
    LF_SCAN_BATCHES /* decoded batches of one type, within a budget */
} lf_scan_kind;

struct lf_scan {
    lf_object object;
    lf_scope memory;     /* holds what the next four fields point to */
    lf_context *context; /* the caller's */
    const lf_type *type; /* of the batches, for LF_SCAN_BATCHES */
    lf_pipeline pipeline;
    lf_context *allocating; /* `context` with the scan's allocator */

    lf_budget budget;
    uint64_t next_row; /* the first that has not been handed out; or UINT64_MAX */
    uint64_t reported_rows;
    atomic_bool is_cancelled;
    lf_error failure;

    /* These are dropped when the scan has to start again from `next_row`. */
    lf_scheduler *scheduler;
    lf_unit_cache *cache;
    lf_context *working;    /* `allocating`, limited to a batch's share of the budget */
    uint64_t unplanned_row; /* the first that has not been submitted; or UINT64_MAX */
};

/* A sink, and the condition that it applies to the rows, which may be NULL. */
typedef struct lf_scan_sink {
    lf_sink_fn *run;
    const void *arg;
    const lf_expr *condition;
} lf_scan_sink;

/* `sink` may be NULL. */
lf_scan *lf_scan_new(lf_scope *s, lf_context *context, lf_file *file,
                     const lf_scan_options *options, lf_scan_kind kind, const lf_scan_sink *sink);

/* The next result; NULL after the last, or on failure. That of LF_SCAN_BATCHES is never empty. The
 * other kinds give at least one. */
lf_array *lf_scan_take(lf_scope *s, lf_scan *scan);

/* All results of a scan as one table. `kind` is not LF_SCAN_BATCHES. */
lf_array *lf_scan_all(lf_scope *s, lf_context *context, lf_file *file,
                      const lf_scan_options *options, lf_scan_kind kind);
