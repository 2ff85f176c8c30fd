/* An array as Vortex stores it: a tree of encodings, each with metadata, buffers and children.
 *
 * The reader makes these from segments, and the compressor from columns. Like the file, a node
 * holds neither type nor length. lf_wire_lower (vortex/encodings/encoding.h) turns one into an
 * array. */
#pragma once

#include "core/buffer.h"
#include "serial/blob.h"

typedef struct lf_wire lf_wire;

typedef struct lf_wire_spec {
    const char *id; /* such as "fastlanes.bitpacked" */
    lf_blob metadata;
    size_t buffer_count;
    lf_buffer *const *buffers; /* on any device, but for an encoding's `host_buffers` */
    size_t child_count;
    lf_wire *const *children;

    /* A writer needs to know that the first buffer's elements have 2^this bytes. Later buffers hold
     * bytes. */
    unsigned element_bits;
} lf_wire_spec;

struct lf_wire {
    lf_object object;
    lf_wire_spec is;
    unsigned depth; /* at most LF_MAX_NESTING */
    uint64_t bytes; /* of the buffers and metadata of the whole tree */
};

/* Copies the id and the metadata, and retains the buffers and children. */
lf_wire *lf_wire_new(lf_scope *s, const lf_wire_spec *spec);

/* Constructors blame their arguments. When those came from a file, this turns the failure into
 * LF_CORRUPT. */
void lf_blame_data(lf_scope *s);
