/* Zstandard frames, which Vortex's compact mode writes. They hold the rows that are not null: plain
 * numbers, or strings that each follow their u32 size. */
#include "vortex/encodings/zstd.h"

#include "codecs/codecs.h"
#include "vortex/encodings/valid_rows.h"

#include <inttypes.h>
#include <string.h>

enum { DICTIONARY_SIZE = 1, FRAME = 2, FRAME_BYTES = 1, FRAME_VALUES = 2 };

bool lf_zstd_has_dictionary(lf_scope *s, const lf_wire *wire)
{
    return lf_proto_value(s, wire->is.metadata, DICTIONARY_SIZE) != 0;
}

bool lf_zstd_next_frame(lf_scope *s, lf_blob *metadata, lf_frame_sizes *sizes)
{
    lf_blob frame;

    if (!lf_next_message(s, metadata, FRAME, &frame))
        return false;
    *sizes = (lf_frame_sizes){lf_proto_value(s, frame, FRAME_BYTES),
                              lf_proto_value(s, frame, FRAME_VALUES)};
    return true;
}

static void *too_few(lf_scope *s)
{
    return lf_fail(s, LF_CORRUPT, "the frames hold fewer values than there are rows");
}

/* All frames end to end, which must come to `least` bytes, in a buffer of at least `capacity`. */
static lf_buffer *decompress(lf_scope *s, const lf_wire_cursor *node, uint64_t least,
                             uint64_t capacity)
{
    const size_t first = lf_zstd_has_dictionary(s, node->wire);
    const lf_blob dictionary = first ? lf_lower_bytes(s, node, 0) : (lf_blob){0};
    lf_blob metadata = node->wire->is.metadata;
    lf_frame_sizes size;
    uint64_t total = 0;
    lf_buffer *all;

    for (size_t i = first; lf_zstd_next_frame(s, &metadata, &size); i++, total += size.bytes)
        if (size.bytes > lf_codec_bound(LF_CODEC_ZSTD, lf_lower_bytes(s, node, i).size))
            return lf_fail(s, LF_CORRUPT, "a frame cannot hold %" PRIu64 " bytes", size.bytes);
    if (total < least)
        return too_few(s);
    all = lf_lower_allocate(s, node, LF_MAX(total, capacity));
    metadata = node->wire->is.metadata;
    total = 0;
    for (size_t i = first; lf_ok(s) && lf_zstd_next_frame(s, &metadata, &size);
         i++, total += size.bytes) {
        const lf_blob frame = lf_lower_bytes(s, node, i);

        lf_decompress_zstd(s,
                           (lf_block){frame.data, (u8 *)all->data + total, frame.size, size.bytes},
                           dictionary.data, dictionary.size);
    }
    return lf_ok(s) ? all : NULL;
}

static bool is_valid(const uint8_t *bitmap, uint64_t row)
{
    return !bitmap || bitmap[row / 8] >> row % 8 & 1;
}

/* Closes the gaps between the strings in place. */
static lf_array *spread_strings(lf_scope *s, const lf_wire_cursor *node, lf_buffer *packed,
                                const uint8_t *bitmap)
{
    const lf_ptype type = packed->size > INT32_MAX ? LF_I64 : LF_I32;
    uint64_t from = 0, to = 0;
    lf_buffer *offsets;

    offsets = lf_lower_allocate(s, node, lf_ptype_bytes(type, node->length + 1));
    for (uint64_t row = 0; offsets && row <= node->length; row++) {
        uint32_t size;

        if (type == LF_I32)
            ((int32_t *)offsets->data)[row] = (int32_t)to;
        else
            ((int64_t *)offsets->data)[row] = (int64_t)to;
        if (row == node->length || !is_valid(bitmap, row))
            continue;
        if (packed->size - from < sizeof size)
            return too_few(s);
        memcpy(&size, packed->data + from, sizeof size);
        from += sizeof size;
        if (packed->size - from < size)
            return too_few(s);
        memmove(packed->data + to, packed->data + from, size);
        from += size;
        to += size;
    }
    return lf_make_spans(s, node->type, lf_node_plain(s, type, offsets, node->length + 1), NULL,
                         lf_make_bytes(s, lf_buffer_part(s, packed, 0, to)), NULL);
}

static lf_array *lower(lf_scope *s, lf_wire_cursor *node)
{
    const lf_valid_rows valid = lf_lower_valid_rows(s, node);
    const lf_ptype type = node->type->ptype;
    lf_buffer *packed;

    if (!lf_lower_expect(s, node,
                         lf_type_is_string(node->type) || lf_type_is_primitive(node->type)))
        return NULL;
    if (lf_type_is_primitive(node->type))
        return lf_spread_numbers(s, node, valid,
                                 decompress(s, node, lf_ptype_bytes(type, valid.count),
                                            lf_ptype_bytes(type, node->length)));
    packed = decompress(s, node, valid.count * sizeof(uint32_t), 0);
    return packed ? lf_make_masked(s, spread_strings(s, node, packed, valid.bitmap), valid.validity)
                  : NULL;
}

const lf_encoding lf_encoding_zstd = {.id = "vortex.zstd",
                                      .lower = lower,
                                      .host_buffers = LF_ALL_PARTS,
                                      .host_children = LF_ALL_PARTS,
                                      .on_cpu = true};
