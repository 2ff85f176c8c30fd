/* From files to the GPU. */
#pragma once

#include "runtime/context.h"
#include "scan/progress.h"
#include "scan/segment.h"

/* Gives all buffers of `segments` that are not `on_host` their memory and contents, in one
 * allocation on the context's GPU. Segments in the order of their files take the fewest reads. */
bool lf_send_segments(lf_scope *s, lf_context *context, const lf_segment *const *segments,
                      size_t count, const lf_progress *progress);
