/* Reading an Arrow C Stream or Device Stream. */
#pragma once

#include "interop/arrow.h"

/* One of the two is NULL. */
typedef struct lf_batches {
    struct ArrowArrayStream *host;
    struct ArrowDeviceArrayStream *device;
} lf_batches;

/* Fills the zeroed `schema`, which the caller releases if it has a `release`. Returns a batch of no
 * rows, as a stream need not have any. */
lf_array *lf_batches_start(lf_scope *s, lf_batches from, struct ArrowSchema *schema);

/* False at the end, or on failure. */
bool lf_batches_next(lf_scope *s, lf_batches from, struct ArrowDeviceArray *batch);
