/* From files to the GPU. */
#pragma once

#include "runtime/context.h"
#include "scan/progress.h"
#include "scan/segment.h"

typedef struct lf_shipment lf_shipment;

/* Gives all buffers of `segments` that are not `on_host` their memory, in one allocation on the
 * context's GPU. Segments in the order of their files take the fewest reads. */
lf_shipment *lf_place_segments(lf_scope *s, lf_context *context, const lf_segment *const *segments,
                               size_t count);

/* Gives them their contents. The segments need not be there any more. */
bool lf_ship(lf_scope *s, lf_context *context, lf_shipment *shipment, const lf_progress *progress);
