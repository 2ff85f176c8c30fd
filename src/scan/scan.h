/* Decoding a file in batches. */
#pragma once

#include "runtime/context.h"
#include "scan/request.h"

/* Makes a batch of `table`: the next rows, still compressed. A scan's condition has pruned them,
 * but not filtered them. */
typedef lf_array *lf_digest_fn(lf_scope *s, const void *arg, lf_context *context, lf_array *table);

struct lf_scan {
    lf_object object;
    lf_scope memory; /* holds what the rest of this group points to */
    lf_context *context;
    const lf_file *file;
    lf_request request;
    const lf_type *type; /* of the batches */
    lf_selection rows;

    lf_digest_fn *digest; /* if set, takes the place of filtering and decoding */
    const void *digest_arg;

    uint64_t next_row;
    uint64_t decoded_bytes, stored_bytes; /* what a batch may take */
    double row_bytes;                     /* decoded, as far as it is known */
    bool rows_vary;                       /* in size */
    uint64_t most_rows;                   /* in the next batch */
    lf_bytes kept;                        /* of lf_leaf: those that the next batch may need */
    lf_error failure;
};

lf_scan *lf_scan_new(lf_scope *s, lf_context *context, lf_file *file,
                     const lf_scan_options *options);

/* NULL after the last, or on failure. */
lf_array *lf_scan_batch(lf_scope *s, lf_scan *scan);
