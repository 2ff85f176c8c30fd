#include "write/zones.h"

#include <string.h>

bool lf_has_statistics(const lf_type *type)
{
    return type->kind != LF_KIND_NULL && (lf_type_is_fixed_width(type) || lf_type_is_string(type));
}

static lf_blob blob_of(const lf_bound *bound)
{
    return (lf_blob){bound->bytes, bound->size};
}

static lf_bound bound_of(const void *bytes, size_t size)
{
    lf_bound bound = {(uint8_t)size};

    if (size)
        memcpy(bound.bytes, bytes, size);
    return bound;
}

static bool is_text_below(lf_blob a, lf_blob b)
{
    const size_t common = LF_MIN(a.size, b.size);
    int order;

    if (common && a.data[0] != b.data[0])
        return a.data[0] < b.data[0];
    order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order < 0 : a.size < b.size;
}

/* Numbers are little-endian. Floats are in their total order, where -0.0 is below 0.0. */
static bool is_below(const lf_type *type, lf_blob a, lf_blob b)
{
    size_t byte = a.size - 1;
    bool is_negative;

    if (lf_type_is_string(type))
        return is_text_below(a, b);
    is_negative = a.data[byte] >> 7 && lf_order_of(type->ptype) != LF_ORDER_UNSIGNED;
    if ((a.data[byte] ^ b.data[byte]) >> 7 && lf_order_of(type->ptype) != LF_ORDER_UNSIGNED)
        return is_negative;
    while (byte && a.data[byte] == b.data[byte])
        byte--;
    return is_negative && lf_is_float(type->ptype) ? a.data[byte] > b.data[byte]
                                                   : a.data[byte] < b.data[byte];
}

/* Decimals were measured as i64. */
static lf_bound bound_of_key(const lf_type *type, u64 key)
{
    const u32 size = (u32)lf_ptype_size(type->ptype);
    const u64 bits = lf_bits_of_key(key, LF_MIN(size, 8), lf_order_of(type->ptype));
    const lf_scalar value =
        size > 8 ? lf_scalar_of(type->ptype, (int64_t)bits) : (lf_scalar){{bits}};

    return bound_of(&value, size);
}

static bool starts_character(const lf_type *type, uint8_t byte)
{
    return type->kind == LF_KIND_BINARY || byte >> 6 != 2;
}

/* A short string that is at most `text`. */
static lf_bound lower_bound(const lf_type *type, lf_blob text)
{
    size_t size = LF_MIN(text.size, LF_SHORT_TEXT);

    while (size < text.size && !starts_character(type, text.data[size]))
        size--;
    return bound_of(text.data, size);
}

/* A short string that is at least `text`: a prefix, with the last byte of a character raised. */
static bool find_upper_bound(const lf_type *type, lf_blob text, lf_bound *bound)
{
    *bound = lower_bound(type, text);
    if (bound->size == text.size)
        return true;
    for (; bound->size; bound->size--) {
        uint8_t *last = &bound->bytes[bound->size - 1];

        if (starts_character(type, text.data[bound->size]) &&
            (type->kind == LF_KIND_BINARY ? *last != 0xff : *last != 0x7f && *last != 0xbf)) {
            ++*last;
            return true;
        }
    }
    return false;
}

/* For strings and wide decimals, which the compressor does not measure. */
static lf_summary summarize_rows(const lf_array *decoded, size_t first, size_t end)
{
    const lf_type *type = decoded->type;
    const bool is_string = lf_type_is_string(type);
    const lf_texts texts = lf_texts_of(decoded);
    const size_t size = is_string ? 0 : lf_ptype_size(type->ptype);
    lf_summary summary = {0};
    lf_blob min = {0}, max = {0};

    for (size_t row = first; row < end; row++) {
        const lf_blob value =
            is_string ? lf_text_at(&texts, row) : (lf_blob){texts.bytes + row * size, size};

        if (!lf_texts_has(&texts, row)) {
            summary.nulls++;
            continue;
        }
        if (!summary.has_values ||
            (is_string ? is_text_below(value, min) : is_below(type, value, min)))
            min = value;
        if (!summary.has_values ||
            (is_string ? is_text_below(max, value) : is_below(type, max, value)))
            max = value;
        summary.has_values = true;
    }
    summary.min = lower_bound(type, min);
    summary.is_unbounded = !find_upper_bound(type, max, &summary.max);
    summary.is_cut = LF_MAX(min.size, max.size) > LF_SHORT_TEXT;
    return summary;
}

void lf_summarize(lf_scope *s, lf_context *context, const lf_chunk *chunk, lf_summary *summaries)
{
    const lf_type *type = chunk->column->type;
    lf_array *rows = chunk->rows;

    if (!chunk->zones && !lf_type_is_string(type))
        rows = lf_decode_for_draft(s, context, rows);
    for (size_t first = 0, i = 0; lf_ok(s) && first < rows->length; first += LF_ZONE_ROWS, i++) {
        const size_t end = LF_MIN(first + LF_ZONE_ROWS, rows->length);
        const lf_zone *zone = chunk->zones ? &chunk->zones[i] : NULL;

        if (!zone) {
            summaries[i] = summarize_rows(rows, first, end);
            continue;
        }
        summaries[i] = (lf_summary){end - first - zone->valid, zone->nans, zone->min <= zone->max};
        summaries[i].min = bound_of_key(type, zone->min);
        summaries[i].max = bound_of_key(type, zone->max);
    }
}

static void add_to_total(const lf_type *type, lf_summary *total, const lf_summary *part)
{
    total->nulls += part->nulls;
    total->nans += part->nans;
    total->is_cut |= part->is_cut;
    total->is_unbounded |= part->is_unbounded;
    if (!part->has_values)
        return;
    if (!total->has_values || is_below(type, blob_of(&part->min), blob_of(&total->min)))
        total->min = part->min;
    if (!total->has_values || is_below(type, blob_of(&total->max), blob_of(&part->max)))
        total->max = part->max;
    total->has_values = true;
}

void lf_zone_map_add(lf_scope *s, lf_zone_map *map, const lf_summary *summary)
{
    const bool is_string = lf_type_is_string(map->type);

    for (size_t i = 0; i < 2; i++) {
        const lf_bound *bound = i ? &summary->max : &summary->min;

        if (is_string && !map->count)
            lf_bytes_add(s, &map->offsets[i], NULL, sizeof(int64_t));
        lf_bytes_add(s, &map->bounds[i], bound->bytes,
                     is_string ? bound->size : lf_ptype_size(map->type->ptype));
        if (is_string)
            lf_bytes_add(s, &map->offsets[i], &(uint64_t){map->bounds[i].size}, sizeof(int64_t));
    }
    lf_bytes_add(s, &map->has_values, &summary->has_values, 1);
    lf_bytes_add(s, &map->is_unbounded, &summary->is_unbounded, 1);
    lf_bytes_add(s, &map->nans, &summary->nans, sizeof(uint64_t));
    lf_bytes_add(s, &map->nulls, &summary->nulls, sizeof(uint64_t));
    add_to_total(map->type, &map->total, summary);
    map->count++;
}

void lf_zone_map_free(lf_zone_map *map)
{
    lf_bytes *const all[] = {&map->bounds[0],  &map->bounds[1],  &map->offsets[0],
                             &map->offsets[1], &map->has_values, &map->is_unbounded,
                             &map->nans,       &map->nulls};

    for (size_t i = 0; i < LF_COUNT(all); i++)
        lf_bytes_free(all[i]);
}

/* Booleans are held as bytes. */
static lf_node *node_of(lf_scope *s, const lf_bytes *values, lf_ptype type)
{
    lf_buffer *buffer = lf_buffer_wrap(s, (lf_memory){values->data, values->size});

    return lf_node_cast(s,
                        lf_node_plain(s, type == LF_BOOL ? LF_U8 : type, buffer,
                                      values->size / lf_ptype_size(type)),
                        type);
}

static lf_array *bounds_of(lf_scope *s, const lf_zone_map *map, size_t which, lf_node *validity)
{
    const lf_type *type = lf_type_nullable(s, map->type, true);

    if (!lf_type_is_string(map->type))
        return lf_make_column(s, type, node_of(s, &map->bounds[which], map->type->ptype), validity);
    return lf_make_spans(s, type, node_of(s, &map->offsets[which], LF_I64), NULL,
                         lf_make_numbers(s, node_of(s, &map->bounds[which], LF_U8), NULL),
                         validity);
}

static lf_array *counts_of(lf_scope *s, const lf_bytes *counts)
{
    return lf_make_column(s, lf_type_number(s, LF_U64, true), node_of(s, counts, LF_U64), NULL);
}

static bool has_nans(const lf_type *type)
{
    return type->kind == LF_KIND_NUMBER && lf_is_float(type->ptype);
}

/* A file stores no names for these columns: they follow from lf_zone_metadata. */
lf_array *lf_zone_table(lf_scope *s, lf_zone_map *map)
{
    static const char *const names[] = {"a", "b", "c", "d"};
    lf_node *has_values = node_of(s, &map->has_values, LF_BOOL);
    lf_node *is_unbounded = node_of(s, &map->is_unbounded, LF_BOOL);
    lf_node *has_max = lf_validity_and(s, has_values, lf_node_unary(s, LF_NOT, is_unbounded));
    lf_array *columns[4] = {bounds_of(s, map, 1, has_max), bounds_of(s, map, 0, has_values)};
    size_t count = 2;

    if (lf_type_is_string(map->type))
        columns[0] = lf_make_struct(
            s, names, (lf_array *[]){columns[0], lf_make_numbers(s, is_unbounded, NULL)}, 2,
            map->count, has_values);
    if (has_nans(map->type))
        columns[count++] = counts_of(s, &map->nans);
    columns[count++] = counts_of(s, &map->nulls);
    return lf_make_struct(s, names, columns, count, map->count, NULL);
}

static void add_aggregate(lf_message *metadata, const char *id, lf_blob options)
{
    enum { AGGREGATES = 2, ID = 1, OPTIONS = 2 };
    lf_message aggregate = {0};

    lf_message_bytes(&aggregate, ID, (lf_blob){(const uint8_t *)id, strlen(id)});
    lf_message_bytes(&aggregate, OPTIONS, options);
    lf_message_bytes(metadata, AGGREGATES, lf_message_blob(&aggregate));
}

lf_message lf_zone_metadata(const lf_type *type)
{
    enum { VERSION = 1, ZONE_ROWS = 1 };
    static const uint8_t skip_nans[] = {0x08, 0x01}, text_limit[8] = {LF_SHORT_TEXT};
    const bool is_string = lf_type_is_string(type);
    const lf_blob options = is_string ? (lf_blob){text_limit, sizeof text_limit}
                                      : (lf_blob){skip_nans, sizeof skip_nans};
    lf_message metadata = {1, {VERSION}};

    lf_message_number(&metadata, ZONE_ROWS, LF_ZONE_ROWS);
    add_aggregate(&metadata, is_string ? "vortex.bounded_max" : "vortex.max", options);
    add_aggregate(&metadata, is_string ? "vortex.bounded_min" : "vortex.min", options);
    if (has_nans(type))
        add_aggregate(&metadata, "vortex.nan_count", (lf_blob){0});
    add_aggregate(&metadata, "vortex.null_count", (lf_blob){0});
    return metadata;
}

void lf_build_totals(lf_scope *s, lf_bytes *out, lf_link from, const lf_zone_map *map)
{
    enum { MIN = 0, MIN_IS_EXACT, MAX, MAX_IS_EXACT, NULLS = 8, NANS = 10 };
    const lf_summary *total = &map->total;
    const lf_type *type = map->type;
    lf_cell cells[] = {
        [MIN] = lf_link_if(total->has_values),
        [MIN_IS_EXACT] = {1, !total->is_cut},
        [MAX] = lf_link_if(total->has_values && !total->is_unbounded),
        [MAX_IS_EXACT] = {1, !total->is_cut},
        [NULLS] = {lf_has_statistics(type) ? 8 : 0, total->nulls},
        [NANS] = {has_nans(type) ? 8 : 0, total->nans},
    };

    lf_build_table(s, out, from, cells, LF_COUNT(cells));
    for (size_t id = MIN; id <= MAX; id += MAX - MIN) {
        const lf_bound *bound = id == MIN ? &total->min : &total->max;
        lf_message scalar;

        if (!cells[id].size)
            continue;
        scalar = lf_type_is_string(type)
                     ? lf_text_message(blob_of(bound), type->kind == LF_KIND_UTF8)
                     : lf_scalar_message(type->ptype, bound->bytes);
        lf_build_vector(s, out, cells[id].link, scalar.data, scalar.size, 1);
    }
}
