/* The entry ARROW:schema of a footer: a message of Arrow IPC, in Base64. */
#include "core/limits.h"
#include "interop/extensions.h"
#include "parquet/schema.h"
#include "serial/flatbuffer.h"

enum { MESSAGE_HEADER = 2, SCHEMA_FIELDS = 1 };
enum { FIELD_TAG = 2, FIELD_TYPE, FIELD_DICTIONARY, FIELD_CHILDREN, FIELD_METADATA };
enum { DICTIONARY_IS_ORDERED = 2 };
enum { TAG_INTEGER = 2, TAG_TIMESTAMP = 10, TAG_FIXED_SIZE_LIST = 16, TAG_MAP, TAG_DURATION };
enum { ARROW_SECONDS, ARROW_MILLIS };

/* The message follows its size, and since Arrow 0.15 that follows this word. */
#define CONTINUATION 0xffffffff

static lf_blob decode_base64(lf_scope *s, lf_blob text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t *bytes = lf_scope_alloc(s, text.size, 1), values[256] = {0};
    size_t size = 0;
    uint32_t pending = 0, bits = 0;

    for (uint8_t i = 0; i < 64; i++)
        values[(uint8_t)digits[i]] = i + 1;
    for (size_t i = 0; bytes && i < text.size && values[text.data[i]]; i++) {
        pending = pending << 6 | (values[text.data[i]] - 1u);
        if ((bits += 6) >= 8)
            bytes[size++] = (uint8_t)(pending >> (bits -= 8));
    }
    return (lf_blob){bytes, size};
}

/* Lays out a field's metadata as Arrow's C interface does, to ask lf_check_extensions about it. */
static const char *loss_of(lf_scope *s, lf_scope *reading, lf_fb_vector pairs)
{
    lf_bytes *metadata = pairs.count ? lf_bytes_new(reading) : NULL;
    lf_error why;
    lf_scope attempt = lf_scope_open(&why);

    if (!metadata)
        return NULL;
    lf_bytes_add(reading, metadata, &(int32_t){(int32_t)pairs.count}, sizeof(int32_t));
    for (size_t i = 0; i < 2 * pairs.count; i++) {
        const lf_blob text = lf_fb_bytes(reading, lf_fb_table_at(reading, pairs, i / 2), i % 2);

        lf_bytes_add(reading, metadata, &(int32_t){(int32_t)text.size}, sizeof(int32_t));
        lf_bytes_add(reading, metadata, text.data, text.size);
    }
    if (lf_ok(reading))
        lf_check_extensions(&attempt, &(struct ArrowSchema){.metadata = metadata->data});
    return lf_scope_close(&attempt) == LF_OK ? NULL : lf_blob_text(s, lf_blob_of(why.message));
}

/* Polars lists the values of an Enum in the metadata. Its older releases set no flag as well. */
static bool is_ordered(lf_scope *reading, lf_fb_table field)
{
    static const char enum_key[] = "_PL_ENUM_VALUES";
    const lf_fb_vector pairs = lf_fb_items(reading, field, FIELD_METADATA, LF_FB_OFFSET);

    for (size_t i = 0; i < pairs.count; i++) {
        const lf_blob key = lf_fb_bytes(reading, lf_fb_table_at(reading, pairs, i), 0);

        if (key.size >= strlen(enum_key) && memcmp(key.data, enum_key, strlen(enum_key)) == 0)
            return true;
    }
    return lf_fb_scalar(reading, lf_fb_child(reading, field, FIELD_DICTIONARY),
                        DICTIONARY_IS_ORDERED, 1);
}

static lf_unit read_unit(lf_scope *reading, lf_fb_table type, uint64_t absent)
{
    return LF_SECONDS - lf_fb_scalar_or(reading, type, 0, 2, absent) % 4;
}

static lf_pq_hint read_type(lf_scope *s, lf_scope *reading, lf_fb_table field)
{
    const lf_fb_table type = lf_fb_child(reading, field, FIELD_TYPE);

    switch (lf_fb_scalar(reading, field, FIELD_TAG, 1)) {
    case TAG_INTEGER: /* Polars stores those of 128 bits as bytes. */
        return (lf_pq_hint){.loss = lf_fb_scalar(reading, type, 0, 4) > 64
                                        ? "integers of 128 bits would become bytes; cast them to "
                                          "decimals first"
                                        : NULL};
    case TAG_TIMESTAMP:
        return (lf_pq_hint){LF_KIND_TIMESTAMP, read_unit(reading, type, ARROW_SECONDS),
                            lf_blob_text(s, lf_fb_bytes(reading, type, 1))};
    case TAG_DURATION:
        return (lf_pq_hint){LF_KIND_DURATION, read_unit(reading, type, ARROW_MILLIS)};
    case TAG_FIXED_SIZE_LIST:
        return (lf_pq_hint){LF_KIND_FIXED_LIST,
                            .size = (uint32_t)lf_fb_scalar(reading, type, 0, 4)};
    case TAG_MAP:
        return (lf_pq_hint){LF_KIND_MAP, .keys_sorted = lf_fb_scalar(reading, type, 0, 1)};
    default:
        return (lf_pq_hint){LF_KIND_NULL};
    }
}

/* The result goes in `s`, and damage is a failure of `reading`. */
static void read_children(lf_scope *s, lf_scope *reading, lf_fb_vector fields, unsigned nesting,
                          lf_pq_hint *parent)
{
    if (!fields.count || nesting > LF_MAX_NESTING)
        return;
    parent->children = lf_scope_alloc(s, fields.count, sizeof *parent->children);
    for (size_t i = 0; lf_ok(s) && lf_ok(reading) && i < fields.count; i++) {
        const lf_fb_table field = lf_fb_table_at(reading, fields, i);
        lf_pq_hint *hint = &parent->children[parent->child_count++];

        *hint = read_type(s, reading, field);
        hint->is_ordered = is_ordered(reading, field);
        if (!hint->loss)
            hint->loss =
                loss_of(s, reading, lf_fb_items(reading, field, FIELD_METADATA, LF_FB_OFFSET));
        read_children(s, reading, lf_fb_items(reading, field, FIELD_CHILDREN, LF_FB_OFFSET),
                      nesting + 1, hint);
        parent->loss = parent->loss ? parent->loss : hint->loss;
    }
}

lf_pq_hint lf_pq_hints_read(lf_scope *s, lf_blob base64)
{
    lf_scope reading = lf_scope_open(NULL);
    const lf_blob bytes = decode_base64(&reading, base64);
    lf_pq_hint table = {0};

    if (bytes.size > 8) {
        const size_t prefix = lf_load_le(bytes.data, 4) == CONTINUATION ? 8 : 4;
        const lf_fb_table message = lf_fb_root(
            &reading, (lf_blob){bytes.data + prefix, bytes.size - prefix}, "the Arrow schema");
        const lf_fb_table schema = lf_fb_child(&reading, message, MESSAGE_HEADER);

        read_children(s, &reading, lf_fb_items(&reading, schema, SCHEMA_FIELDS, LF_FB_OFFSET), 0,
                      &table);
    }
    if (lf_scope_close(&reading) == LF_NO_MEMORY)
        lf_scope_fail(s, LF_NO_MEMORY, "out of host memory");
    return reading.status == LF_OK ? table : (lf_pq_hint){0};
}
