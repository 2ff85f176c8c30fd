/* A batch: a range of a scan's rows, on its way from the files to one table. It takes two stages,
 * so that reading can run further ahead than decoding, whose results take far more memory. */
#pragma once

#include "scan/mask.h"
#include "scan/morsels.h"
#include "scan/unit_cache.h"

/* Makes a batch's result from `table`, which is still compressed. A condition has pruned its rows,
 * but not filtered them. */
typedef lf_array *lf_sink_fn(lf_scope *s, const void *arg, lf_context *context, lf_array *table,
                             lf_stream stream);

/* What all batches of a scan have in common. */
typedef struct lf_pipeline {
    const lf_file *file;
    lf_request request;
    lf_selection rows;     /* the rows that pruning has left */
    lf_threads *readers;   /* see lf_fetcher */
    unsigned arrangement;  /* how strings and lists are laid out in the results */
    bool decodes;          /* If not, a result is decoded only where it has to be filtered. */
    bool compacts;         /* What a format has unpacked is compressed again, to stay in memory. */
    bool divides;          /* A batch is cut into several morsels. */
    bool tests_first;      /* The condition runs first. Other columns are read where it holds. */
    uint64_t decode_limit; /* the most bytes that one batch may decode to; 0 for the context's */
    lf_sink_fn *sink;      /* if set, takes the place of filtering and decoding */
    const void *sink_arg;
} lf_pipeline;

typedef struct lf_scan_batch {
    lf_object object;
    const lf_pipeline *pipeline;
    lf_context *context;
    lf_context *loading; /* for its units: `context`, or a clone with a meter of its own */
    lf_unit_cache *cache;
    lf_range bounds;
    /* The scan keeps the sizes of its lf_next_batch here. */
    uint64_t stored_bytes, carried_bytes;

    atomic_bool may_decode; /* Once it is set, a morsel is decoded as soon as it is loaded. */
    atomic_uint_least64_t bytes_read, bytes_decoded;

    /* The rest belongs to the thread that runs a stage. */
    lf_scope memory; /* holds what follows; its status is that of the batch */
    lf_error failure;
    lf_selection rows;
    lf_mask mask; /* if the pipeline `tests_first` */
    lf_division division;
    lf_array *result;
} lf_scan_batch;

/* Its units may take `load_limit` bytes of the device's memory at once, or any number if that is 0.
 */
lf_scan_batch *lf_scan_batch_new(lf_scope *s, const lf_pipeline *pipeline, lf_context *context,
                                 lf_unit_cache *cache, lf_range bounds, uint64_t load_limit);

/* Brings its units into the device's memory. */
void lf_scan_batch_load(lf_scan_batch *batch);

/* Sets its result, or its failure. */
void lf_scan_batch_finish(lf_scan_batch *batch);

/* Decoded tables, end to end, decoded as one. */
lf_array *lf_join_decoded(lf_scope *s, lf_context *context, lf_array *const *tables, size_t count);

/* Adds the size of `table` to *total, which may not pass the context's max_decoded_bytes. Each plan
 * keeps to that limit by itself, and so must all their results together. */
void lf_charge(lf_scope *s, const lf_context *context, const lf_array *table,
               atomic_uint_least64_t *total);
