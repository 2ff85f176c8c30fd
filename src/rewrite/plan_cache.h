/* Runs a sink at once, and caches its plan with a resident table. Planning a pass over thousands of
 * chunks takes ten times as long as running it. People ask one question with many literals, so the
 * plan is built from a template (template.h) and kept. */
#pragma once

#include "plan/plan.h"

typedef struct lf_sink_job lf_sink_job;

/* Appends the steps of a job over `trees`, which stand for its own and may be changed. `parameters`
 * is where each run finds the job's, on the plan's device and aligned to 16 bytes. Returns the
 * buffer of its answers, or NULL if it has none. */
typedef lf_buffer *lf_sink_job_fn(lf_scope *s, lf_plan *plan, const lf_sink_job *job,
                                  lf_node **trees, const void *parameters);

struct lf_sink_job {
    lf_sink_job_fn *plan;
    const void *arg;       /* for `plan` */
    lf_node *const *trees; /* of one length; some may be NULL */
    size_t count;
    const lf_bytes *key; /* All else that the plan depends on. May be NULL. */

    /* What may change from one run of a plan to the next, such as the address of its output. */
    const void *parameters;
    size_t parameter_bytes;

    const lf_buffer *cleared; /* If given, it is zeroed first. */
    lf_device answers_on;     /* the context's device, or the host */
};

/* Runs a job on `stream`, waits, and returns its answers.
 *
 * With the `memo` of an array that the trees were made from, the plan is kept there if they have
 * many chunks. A later job that differs only in its literals and parameters runs it again. */
lf_buffer *lf_run_job(lf_scope *s, lf_context *context, const lf_sink_job *job, const lf_memo *memo,
                      lf_stream stream);
