/* A wire tree as the bytes of a flat segment. */
#pragma once

#include "format/wire.h"
#include "runtime/context.h"

/* Of segments, and of their larger buffers: a FastLanes word, and a whole line of a GPU's cache. */
#define LF_SEGMENT_ALIGNMENT_BITS 7

/* The encodings that a file may use, as its footer lists them. NULL ends the list. */
extern const char *const lf_written_encodings[];

/* On the host. `context` must reach the tree's buffers, which must be filled. */
lf_buffer *lf_build_segment(lf_scope *s, lf_context *context, const lf_wire *wire);
