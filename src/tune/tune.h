/* The search for the fastest settings on the card at hand. */
#pragma once

#include "runtime/context.h"
#include "tree/node.h"

/* What was found for one kind of work and one element size. */
typedef struct lf_tune_report {
    size_t done, total;
    lf_work work;
    size_t element_bytes;
    lf_setting before, after;
    double seconds_before, seconds_after;

    size_t tried;
    const lf_setting *settings; /* all that were tried */
    const double *seconds;
} lf_tune_report;

typedef struct lf_tune_options {
    double seconds;        /* work that is not reached in this time keeps its settings */
    uint64_t output_bytes; /* of a large case */
    bool (*report)(void *user, const lf_tune_report *report); /* false cancels */
    void *user;
} lf_tune_options;

/* Improves `*tuning`, which starts as the context's. Returns how many cases it reached. */
size_t lf_tune(lf_scope *s, lf_context *context, const lf_tune_options *options, lf_tuning *tuning);

/* workloads.c */

/* A tree that is typical of `work`, over the random device memory of `pool`, which is four times
 * as large as its output. NULL with no failure if there is no such work. */
lf_node *lf_workload(lf_scope *s, lf_context *context, lf_buffer *pool, lf_work work, size_t width);

/* `rows` well-mixed u64 values. */
lf_node *lf_noise(lf_scope *s, uint64_t rows);
