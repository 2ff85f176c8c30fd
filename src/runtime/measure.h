/* Timing work on the context's device, for tuning and benchmarks. */
#pragma once

#include "runtime/context.h"

/* Queues the work on `stream`; on the CPU, does it. */
typedef void lf_timed_fn(lf_scope *s, void *arg, lf_stream stream);

/* An lf_timed_fn for an lf_plan. */
void lf_timed_plan(lf_scope *s, void *plan, lf_stream stream);

typedef struct lf_timing {
    double seconds;   /* the median */
    double low, high; /* its 95% confidence interval */
    double noise;     /* half the interquartile range, over the median */
    size_t samples, outliers;
} lf_timing;

typedef enum lf_method {
    LF_TIME_COLD, /* a GPU's cache is flushed before each run, which CUDA events then time */
    LF_TIME_WARM, /* the mean of runs queued back to back: the cost of a small job */
    LF_TIME_WALL  /* the host's clock, for work that waits by itself. The CPU always uses it */
} lf_method;

typedef struct lf_stopwatch lf_stopwatch;
lf_stopwatch *lf_stopwatch_new(lf_scope *s, lf_context *context);

/* Warms up, then samples until the interval is within 0.5% of the median, or `budget` seconds
 * have passed. It takes five samples at least. */
lf_timing lf_measure(lf_scope *s, lf_stopwatch *watch, lf_method method, double budget,
                     lf_timed_fn *work, void *arg);

/* The limit: the bytes a second, read plus written, of a large copy on the device. */
double lf_copy_rate(lf_scope *s, lf_stopwatch *watch);
