/* The bytes of a file: on disk, in memory, or behind a callback.
 *
 * Files are read and never mapped, so that one cut short is an error and not a SIGBUS. Any number
 * of threads may read at once. */
#pragma once

#include "core/buffer.h"

#include <lanefold/file.h>
#include <sys/uio.h>

typedef struct lf_source {
    lf_object object;
    const char *name; /* for messages */
    uint64_t size;
    int descriptor;    /* or -1 */
    lf_buffer *memory; /* or NULL */
    lf_reader reader;  /* or all zeros */
} lf_source;

typedef struct lf_extent {
    uint64_t offset, size;
} lf_extent;

lf_source *lf_source_path(lf_scope *s, const char *path);

/* These take charge of their argument, even if they fail. */
lf_source *lf_source_memory(lf_scope *s, lf_memory memory);
lf_source *lf_source_reader(lf_scope *s, const lf_reader *reader);

static inline bool lf_source_holds(const lf_source *source, lf_extent extent)
{
    return extent.offset <= source->size && extent.size <= source->size - extent.offset;
}

/* Reads all of `extent`, which the source holds. */
bool lf_source_read(lf_scope *s, const lf_source *source, lf_extent extent, void *into);

/* Spreads the bytes from `offset` on over `parts`, which it may change. */
bool lf_source_scatter(lf_scope *s, const lf_source *source, uint64_t offset, struct iovec *parts,
                       size_t count);
