/* Shared memory ranges on the host or a device. */
#pragma once

#include "core/scope.h"

#include <lanefold/array.h>

typedef struct lf_buffer {
    lf_object object;
    char *data;
    size_t size;
    lf_device device;
    bool writable;            /* The library allocated it, or a tensor allows writing. */
    bool is_allocation;       /* It came from lf_allocate. */
    atomic_bool was_exported; /* A consumer may have work on it queued, on any stream. */
    atomic_bool is_pending;   /* It is a validity bitmap that a caller's plan has yet to write. */
    void (*release)(void *owner);
    void *owner;
} lf_buffer;

/* Takes charge of `memory`, even if the scope has failed. */
lf_buffer *lf_buffer_wrap(lf_scope *s, lf_memory memory);

/* Part of `whole`, which it keeps alive. LF_CORRUPT if it does not lie inside. */
lf_buffer *lf_buffer_part(lf_scope *s, lf_buffer *whole, uint64_t offset, uint64_t size);

/* Makes `buffer`, which has a size but no memory yet, the part of `whole` that starts at `offset`.
 */
void lf_buffer_place(lf_buffer *buffer, lf_buffer *whole, uint64_t offset);

/* The buffer that `buffer` is a part of, or else itself. Only there are `is_allocation`,
 * `was_exported` and `is_pending` set. */
lf_buffer *lf_buffer_whole(lf_buffer *buffer);

/* A small host buffer from malloc: a copy of `data`, or zeros if that is NULL. */
lf_buffer *lf_buffer_copy(lf_scope *s, const void *data, size_t size);
