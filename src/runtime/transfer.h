/* Moving bytes and trees between the host and the context's GPU. Pageable copies reach a tenth of
 * the bus, so all goes through pinned stages, filled or drained by many threads. Every function
 * returns when its copies are done. */
#pragma once

#include "array/array.h"
#include "runtime/context.h"

/* Where uploaded buffers start, so that any of them can be loaded as vectors. */
#define LF_UPLOAD_ALIGNMENT 128

/* Writes bytes [offset, offset + size) of what is being sent to `to`. Called from many threads. */
typedef void lf_fill_fn(lf_scope *s, void *arg, uint64_t offset, size_t size, char *to);

bool lf_send(lf_scope *s, lf_context *context, void *to, uint64_t bytes, lf_fill_fn *fill,
             void *arg);

/* Plain copies. Neither waits for work that is queued on the GPU. */
bool lf_copy_to_gpu(lf_scope *s, lf_context *context, void *to, const void *from, uint64_t bytes);
bool lf_copy_to_host(lf_scope *s, lf_context *context, void *to, const void *from, uint64_t bytes);

/* `array` with all its buffers on `device`, which is LF_HOST or the context's. */
lf_array *lf_move_array(lf_scope *s, lf_context *context, lf_array *array, lf_device device);

/* Replaces `trees`, some of which may be NULL, by such trees on the context's device. They go on
 * sharing what they share. */
void lf_move_trees(lf_scope *s, lf_context *context, lf_node **trees, size_t count);

/* The distinct lf_buffer pointers under `array`. */
lf_bytes *lf_buffers_of(lf_scope *s, lf_array *array);
