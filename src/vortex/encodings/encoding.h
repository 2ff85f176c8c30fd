/* Encodings, and how a wire tree is lowered to an array.
 *
 * An encoding has no kernel: it is a composition of the operations of ops/ops.h. To add one, write
 * its file and add a line to registry.h. */
#pragma once

#include "array/array.h"
#include "serial/protobuf.h"
#include "vortex/encodings/registry.h"
#include "vortex/wire.h"

/* One node while it is lowered. */
typedef struct lf_wire_cursor {
    lf_context *context; /* for host memory and threads */
    const lf_wire *wire;
    const lf_type *type;
    uint64_t length;
    size_t next_child;
} lf_wire_cursor;

#define LF_ALL_PARTS UINT32_MAX

typedef struct lf_encoding {
    const char *id;

    /* Takes every child, in order, and gives an array of node->type and node->length; whether the
     * type is nullable is settled afterwards. It may run on any thread. */
    lf_array *(*lower)(lf_scope *s, lf_wire_cursor *node);

    /* The buffers, and the whole children, that `lower` itself reads, which a GPU read therefore
     * leaves on the host. Bit k stands for number k, and bit 31 also for all later ones. */
    uint32_t host_buffers, host_children;

    /* `lower` decompresses on the CPU, even during a GPU read. Users are told. */
    bool on_cpu;

    /* These name the children in descriptions. The children are those named here, then those of the
     * Patches in metadata field `patches` (0 for none), then any number called `rest` (NULL for
     * "validity"). */
    const char *roles[4];
    unsigned patches;
    const char *rest;
} lf_encoding;

#define LF_DECLARE_ENCODING(name) extern const lf_encoding lf_encoding_##name;
LF_ENCODINGS(LF_DECLARE_ENCODING)

/* Gives NULL if there is none. */
const lf_encoding *lf_encoding_find(const char *id);

/* Says why an unknown id cannot be read, and the way out. `kind` is "encoding" or "layout". */
const char *lf_vortex_refusal(lf_scope *s, const char *kind, const char *id);

static inline bool lf_has_part(uint32_t parts, size_t index)
{
    return parts >> LF_MIN(index, 31) & 1;
}

/* Makes the array that `wire` stands for, of exactly `type`. Whatever is wrong with the tree is
 * LF_CORRUPT, and an unknown encoding LF_UNSUPPORTED. */
lf_array *lf_wire_lower(lf_scope *s, lf_context *context, const lf_wire *wire, const lf_type *type,
                        uint64_t length);

/* Says what a child of `wire` is for, such as "codes". It is empty if that is not known. */
const char *lf_wire_role(lf_scope *s, const lf_wire *wire, size_t index);

/* For the `lower` of an encoding */

/* What lf_wire_lower does with the result: it checks it, and settles whether it is nullable. */
lf_array *lf_lower_settle(lf_scope *s, const lf_wire_cursor *node, lf_array *array);

/* Reads an integer field of the metadata. */
uint64_t lf_lower_field(lf_scope *s, const lf_wire_cursor *node, unsigned number);

/* Takes the next message of a repeated field off `from`. Returns false if there is none. */
bool lf_next_message(lf_scope *s, lf_blob *from, unsigned number, lf_blob *message);

/* Reads the integer type that a field of `message` names. */
lf_ptype lf_lower_ptype(lf_scope *s, lf_blob message, unsigned number);

/* Fails unless `fits`, which says whether the encoding can hold node->type. */
bool lf_lower_expect(lf_scope *s, const lf_wire_cursor *node, bool fits);

/* Gives a buffer that holds values of `type`, or a copy if it is not aligned for them. */
lf_buffer *lf_lower_buffer(lf_scope *s, const lf_wire_cursor *node, size_t index, lf_ptype type);

/* Fails if `bytes` are past the context's limit on decoded bytes. */
bool lf_lower_allow(lf_scope *s, const lf_wire_cursor *node, uint64_t bytes);

/* Allocates host memory, within that limit. */
lf_buffer *lf_lower_allocate(lf_scope *s, const lf_wire_cursor *node, uint64_t bytes);

/* Gives the bytes of one of the `host_buffers`. */
lf_blob lf_lower_bytes(lf_scope *s, const lf_wire_cursor *node, size_t index);

static inline size_t lf_children_left(const lf_wire_cursor *node)
{
    return node->wire->is.child_count - node->next_child;
}

/* Each of these takes the next child. */
lf_array *lf_lower_child(lf_scope *s, lf_wire_cursor *node, const lf_type *type, uint64_t length);

/* These numbers may be null if node->type may. */
lf_array *lf_lower_numbers(lf_scope *s, lf_wire_cursor *node, lf_ptype type, uint64_t length);

/* These integers have no nulls, and the type that a field of the metadata names. */
lf_node *lf_lower_integers(lf_scope *s, lf_wire_cursor *node, unsigned number, uint64_t length);

/* The validity is optional, so this gives NULL if no child is left. */
lf_node *lf_lower_validity(lf_scope *s, lf_wire_cursor *node);

typedef struct lf_patches {
    lf_node *indices; /* NULL if there are no patches */
    uint64_t offset;
    lf_array *values;
} lf_patches;

/* Takes the children of the Patches in a field of the metadata, with values of `type`. */
lf_patches lf_lower_patches(lf_scope *s, lf_wire_cursor *node, unsigned number,
                            const lf_type *type);

/* Applies any such patches to `base`. They replace values, and leave nulls as they are. */
lf_node *lf_lower_patched(lf_scope *s, lf_wire_cursor *node, unsigned number, lf_node *base);

/* Decodes one of the `host_children` at once, on the CPU. */
lf_array *lf_lower_now(lf_scope *s, const lf_wire_cursor *node, lf_array *child);

/* Makes `length` copies of a ScalarValue message. */
lf_array *lf_lower_scalar(lf_scope *s, lf_blob message, const lf_type *type, uint64_t length);

/* Reads the bits of a ScalarValue that holds an integer, signed or not. */
uint64_t lf_lower_integer(lf_scope *s, lf_blob message);

static inline bool lf_type_is_word(const lf_type *type)
{
    return type->kind == LF_KIND_NUMBER && lf_is_word(type->ptype);
}

/* The compressor also takes bare wide integers, which no file has. */
static inline bool lf_type_is_wide(const lf_type *type)
{
    return lf_type_is_fixed_width(type) && lf_ptype_size(type->ptype) > sizeof(uint64_t);
}

/* Guards an argument of a public builder that must be integers, null or not. */
#define lf_given_integers(s, array)                                                                \
    (lf_given(s, array) &&                                                                         \
     lf_require(s, lf_type_is_word((array)->type), LF_INVALID, #array " must be integers, not %s", \
                lf_type_name(s, (array)->type)))
