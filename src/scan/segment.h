/* A segment holds one array: its buffers, then a FlatBuffer with the tree, then that one's size.
 *
 * The tree is read first, with buffers that have a size but no memory yet. The caller can then
 * choose where each goes, and read it straight there. */
#pragma once

#include "format/volume.h"
#include "format/wire.h"

typedef struct lf_stored {
    uint64_t offset; /* in the file */
    lf_buffer *buffer;
    bool on_host; /* lowering reads it */
} lf_stored;

typedef struct lf_segment {
    lf_object object;
    const lf_source *source;
    lf_wire *wire;
    lf_buffer *block; /* NULL, or host memory that holds byte k of the file at k + shift */
    uint64_t shift;
    size_t count;
    lf_stored buffers[]; /* in the order of the file */
} lf_segment;

/* The segment lies at `at` in `block`. Without a block, only its end is read, from the file. */
const lf_segment *lf_segment_read(lf_scope *s, const lf_volume *volume, lf_extent extent,
                                  lf_buffer *block, uint64_t at);

/* Gives a stored buffer its memory: the bytes from `at` in `block`, which it keeps alive. */
void lf_stored_place(const lf_stored *stored, lf_buffer *block, uint64_t at);
