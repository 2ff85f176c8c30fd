/* The caller's `progress` callback. */
#pragma once

#include "core/scope.h"

#include <lanefold/file.h>
#include <pthread.h>

/* Where one read stands within a whole scan. */
typedef struct lf_progress {
    const lf_scan_options *options;
    lf_range rows; /* of `total`, those that this read deals with */
    uint64_t total;
    pthread_t caller;
} lf_progress;

/* Says that `done` of the read's `parts` are done, and fails if the caller cancels. It does nothing
 * on other threads than the caller's, or if `progress` is NULL. */
static inline bool lf_progress_report(lf_scope *s, const lf_progress *progress, uint64_t done,
                                      uint64_t parts)
{
    uint64_t rows;

    if (!progress || !progress->options->progress ||
        !pthread_equal(progress->caller, pthread_self()))
        return lf_ok(s);
    rows = (uint64_t)((double)done / (double)parts *
                      (double)(progress->rows.end - progress->rows.first));
    return lf_require(s,
                      progress->options->progress(progress->options->user,
                                                  progress->rows.first + rows, progress->total),
                      LF_CANCELLED, "cancelled");
}
