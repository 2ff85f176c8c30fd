/* How many rows go into each batch of a scan, and how many batches may be under way.
 *
 * Every decision follows from the files, the options and the batches that were handed out before,
 * and none from timing. So a scan always has the same batches, and its float sums repeat. */
#pragma once

#include "scan/batch.h"

typedef struct lf_budget {
    uint64_t total;        /* the bytes of the device's memory that the scan may take */
    uint64_t stored_bytes; /* the part of `total` for the compressed units of all batches */
    size_t depth;          /* the most batches that may be under way */
    size_t window;         /* the most batches that may be decoded at once */
    double row_bytes;      /* the decoded size of a row, as far as it is known */
    bool rows_vary;        /* They have strings or lists, so their size depends on the data. */
    bool is_guessing;      /* No batch has measured `row_bytes` yet. */
    uint64_t first_row;    /* the scan's first selected row */
    uint64_t most_rows;    /* a limit on the rows of a batch, set when one has been too large */
    size_t successes;      /* the batches that have fitted since that limit was set */
    uint64_t load_limit;   /* 0, or what the units of one batch of a whole read may take */
} lf_budget;

/* For batches of `type`. Without a type there is no budget: all rows are kept anyway. */
lf_budget lf_budget_new(const lf_pipeline *pipeline, const lf_context *context,
                        const lf_type *type);

/* What one batch may take, with its scratch. */
uint64_t lf_budget_batch_bytes(const lf_budget *budget);

/* What dropped batches may take while they wait for their consumers' work; see cuda/pool.h. */
uint64_t lf_budget_parked_bytes(const lf_budget *budget);

typedef struct lf_next_batch {
    lf_range bounds;
    uint64_t stored_bytes;   /* the size of the units that start within the bounds */
    uint64_t carried_bytes;  /* the size of those that reach in from an earlier batch */
    uint64_t unpacked_bytes; /* the part of both that is in units that their format unpacks */
} lf_next_batch;

/* The batch that starts at the selected row `first`. */
lf_next_batch lf_budget_cut(lf_scope *s, const lf_budget *budget, const lf_pipeline *pipeline,
                            const lf_context *context, uint64_t first);

/* Fails if the units of a batch cannot be held within the budget. */
bool lf_budget_admit(lf_scope *s, const lf_budget *budget, const lf_next_batch *next);

/* Learns from a batch that has succeeded. False if its rows were larger than guessed, so that the
 * batches after it have too many. */
bool lf_budget_learn(lf_budget *budget, const lf_scan_batch *batch);

/* Whether a batch has failed by the `load_limit`. If so, it halves the rows or lifts the limit. */
bool lf_budget_recut(lf_budget *budget, const lf_scan_batch *batch);

/* Makes room after a batch has run out of memory. False if nothing is left to try. */
bool lf_budget_shrink(lf_budget *budget, const lf_scan_batch *batch);
