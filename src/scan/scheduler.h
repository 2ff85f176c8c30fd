/* Runs the batches of a scan, and hands them back in order.
 *
 *     submitted:   | decoding | decoding | decoding | loaded | loading | loading | waiting |
 *                    <--------- window --------->
 *
 * Threads of its own each take the earliest batch that has a stage to run, and spread its morsels
 * over the context's threads. Any batch may load, but only those in the window may decode. The
 * caller bounds the memory by how much it submits, and by the window. All functions are for that
 * one caller. */
#pragma once

#include "scan/batch.h"

#define LF_MOST_BATCHES 16

typedef struct lf_scheduler lf_scheduler;

/* Without `has_threads`, batches run only within lf_scheduler_take. They stop once *is_cancelled,
 * or when the scheduler is released, which waits for them. */
lf_scheduler *lf_scheduler_new(lf_scope *s, bool has_threads, const atomic_bool *is_cancelled);

/* Is this a forked child of the process that made it? It then has no threads, and its batches are
 * in whatever state the fork found them. It must be neither used nor released. */
bool lf_scheduler_is_orphan(const lf_scheduler *scheduler);

/* The batches that were submitted and not yet taken, oldest first; NULL past the last. */
lf_scan_batch *lf_scheduler_peek(const lf_scheduler *scheduler, size_t index);

/* Up to LF_MOST_BATCHES may wait. They start with the next lf_scheduler_take. */
void lf_scheduler_submit(lf_scheduler *scheduler, lf_scan_batch *batch);

/* Lets the oldest `window` batches decode, and wakes threads for those that can go on. */
void lf_scheduler_resume(lf_scheduler *scheduler, size_t window);

/* The oldest batch, once it has its result or its failure. It asks lf_is_interrupted meanwhile. */
lf_scan_batch *lf_scheduler_take(lf_scope *s, lf_scheduler *scheduler, size_t window);
