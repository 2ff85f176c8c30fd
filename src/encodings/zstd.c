/* Zstandard frames, which Vortex's compact mode writes. They hold the rows that are not null: plain
 * numbers, or strings that each follow their u32 size.
 *
 * libzstd is loaded when a file first needs it, so neither the build nor other files depend on it.
 */
#include "encodings/encoding.h"
#include "runtime/context.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

enum { DICTIONARY_SIZE = 1, FRAME = 2, FRAME_BYTES = 1 };

/* A block of 128 KiB takes at least four bytes. */
#define MOST_RATIO 32768

static struct {
    void *(*open)(void);
    size_t (*close)(void *decoder);
    size_t (*decompress)(void *decoder, void *to, size_t room, const void *from, size_t size,
                         const void *dictionary, size_t dictionary_size);
} zstd;

static void load_library(void)
{
    void *library = dlopen("libzstd.so.1", RTLD_NOW | RTLD_LOCAL);

    if (library) {
        *(void **)&zstd.open = dlsym(library, "ZSTD_createDCtx");
        *(void **)&zstd.close = dlsym(library, "ZSTD_freeDCtx");
        *(void **)&zstd.decompress = dlsym(library, "ZSTD_decompress_usingDict");
    }
}

static void *open_decoder(lf_scope *s)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *decoder;

    pthread_once(&once, load_library);
    if (!lf_require(s, zstd.open && zstd.close && zstd.decompress, LF_UNSUPPORTED,
                    "the encoding vortex.zstd needs libzstd.so.1; install it (libzstd1 on Debian "
                    "and Ubuntu), or write the file with the default options"))
        return NULL;
    decoder = zstd.open();
    return decoder ? decoder : lf_fail(s, LF_NO_MEMORY, "out of host memory");
}

static lf_buffer *allocate(lf_scope *s, const lf_lowering *node, uint64_t bytes)
{
    const uint64_t limit = node->context->options.max_decoded_bytes;

    if (!lf_require(s, bytes <= limit, LF_LIMIT,
                    "this takes %" PRIu64 " decoded bytes, past the limit of %" PRIu64, bytes,
                    limit))
        return NULL;
    return lf_allocate(s, node->context, LF_HOST, bytes);
}

/* Takes the next frame off `metadata`, and gives its decompressed size. */
static bool next_frame(lf_scope *s, lf_blob *metadata, uint64_t *size)
{
    lf_proto_field field;

    while (lf_proto_next(s, metadata, &field))
        if (field.number == FRAME) {
            *size = lf_proto_value(s, field.bytes, FRAME_BYTES);
            return true;
        }
    return false;
}

static lf_buffer *decompress(lf_scope *s, const lf_lowering *node)
{
    const size_t first = lf_lower_field(s, node, DICTIONARY_SIZE) != 0;
    const lf_blob dictionary = first ? lf_lower_bytes(s, node, 0) : (lf_blob){0};
    lf_blob metadata = node->wire->is.metadata;
    uint64_t size, total = 0;
    lf_buffer *all;
    void *decoder;

    for (size_t i = first; next_frame(s, &metadata, &size); i++, total += size)
        if (size / MOST_RATIO > lf_lower_bytes(s, node, i).size)
            return lf_fail(s, LF_CORRUPT, "a frame cannot hold %" PRIu64 " bytes", size);
    all = allocate(s, node, total);
    decoder = open_decoder(s);
    metadata = node->wire->is.metadata;
    total = 0;
    for (size_t i = first; lf_ok(s) && next_frame(s, &metadata, &size); i++, total += size) {
        const lf_blob frame = lf_lower_bytes(s, node, i);

        if (zstd.decompress(decoder, all->data + total, size, frame.data, frame.size,
                            dictionary.data, dictionary.size) != size)
            lf_scope_fail(s, LF_CORRUPT, "frame %zu does not decompress to %" PRIu64 " bytes",
                          i - first, size);
    }
    if (decoder)
        zstd.close(decoder);
    return lf_ok(s) ? all : NULL;
}

static bool is_valid(const uint8_t *bitmap, uint64_t row)
{
    return !bitmap || bitmap[row / 8] >> row % 8 & 1;
}

static lf_array *too_few(lf_scope *s)
{
    return lf_fail(s, LF_CORRUPT, "the frames hold fewer values than there are rows");
}

static lf_array *spread_numbers(lf_scope *s, const lf_lowering *node, lf_buffer *packed,
                                const uint8_t *bitmap)
{
    const size_t width = lf_ptype_size(node->type->ptype);
    lf_buffer *values = bitmap ? allocate(s, node, node->length * width) : packed;

    for (uint64_t row = 0, at = 0; bitmap && values && row < node->length; row++) {
        if (!is_valid(bitmap, row)) {
            memset(values->data + row * width, 0, width);
            continue;
        }
        if (packed->size - at < width)
            return too_few(s);
        memcpy(values->data + row * width, packed->data + at, width);
        at += width;
    }
    return lf_make_column(s, node->type, lf_node_plain(s, node->type->ptype, values, node->length),
                          NULL);
}

/* Closes the gaps between the strings in place. */
static lf_array *spread_strings(lf_scope *s, const lf_lowering *node, lf_buffer *packed,
                                const uint8_t *bitmap)
{
    const lf_ptype type = packed->size > INT32_MAX ? LF_I64 : LF_I32;
    uint64_t from = 0, to = 0;
    lf_buffer *offsets;

    if (!bitmap && node->length > packed->size / sizeof(uint32_t))
        return too_few(s);
    offsets = allocate(s, node, lf_ptype_bytes(type, node->length + 1));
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

static lf_array *lower(lf_scope *s, lf_lowering *node)
{
    const bool is_string = lf_type_is_string(node->type);
    lf_node *validity = lf_lower_validity(s, node);
    const lf_array *decoded =
        validity ? lf_lower_now(s, node, lf_make_numbers(s, validity, NULL)) : NULL;
    const uint8_t *bitmap = decoded ? (const uint8_t *)decoded->values->is.buffer->data : NULL;
    lf_buffer *packed;

    if (!lf_lower_expect(s, node,
                         is_string ||
                             (node->type->kind == LF_KIND_NUMBER && node->type->ptype <= LF_F64)) ||
        !(packed = decompress(s, node)))
        return NULL;
    return lf_make_masked(s, (is_string ? spread_strings : spread_numbers)(s, node, packed, bitmap),
                          validity);
}

const lf_encoding lf_encoding_zstd = {.id = "vortex.zstd",
                                      .lower = lower,
                                      .host_buffers = LF_ALL_PARTS,
                                      .host_children = LF_ALL_PARTS,
                                      .on_cpu = true};
