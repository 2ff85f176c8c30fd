#include "vortex/write/zones.h"

#include "vortex/dtype.h"

#include <string.h>

void lf_zone_map_add(lf_scope *s, lf_zone_map *map, const lf_summary *summary)
{
    lf_summary_add(map->type, &map->open, summary);
    if (map->open.rows == LF_ZONE_ROWS)
        lf_zone_map_end_zone(s, map);
}

void lf_zone_map_end_zone(lf_scope *s, lf_zone_map *map)
{
    const bool is_string = lf_type_is_string(map->type);
    const lf_summary *summary = &map->open;

    if (!summary->rows)
        return;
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
    lf_summary_add(map->type, &map->total, summary);
    map->open = (lf_summary){0};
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

/* The map holds booleans as bytes. */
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
    if (lf_dtype_has_nans(map->type))
        columns[count++] = counts_of(s, &map->nans);
    columns[count++] = counts_of(s, &map->nulls);
    return lf_make_struct(s, names, columns, count, map->count, NULL);
}

static void add_aggregate(lf_message *metadata, const char *id, lf_blob options)
{
    enum { AGGREGATES = 2, ID = 1, OPTIONS = 2 };
    lf_message aggregate = {0};

    lf_message_bytes(&aggregate, ID, lf_blob_of(id));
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
    if (lf_dtype_has_nans(type))
        add_aggregate(&metadata, "vortex.nan_count", (lf_blob){0});
    add_aggregate(&metadata, "vortex.null_count", (lf_blob){0});
    return metadata;
}

void lf_build_totals(lf_scope *s, lf_bytes *out, lf_link from, const lf_zone_map *map)
{
    enum { MIN = 0, MIN_IS_EXACT, MAX, MAX_IS_EXACT, NULLS = 8, NANS = 10 };
    const lf_summary *total = &map->total;
    const lf_type *type = map->type;
    lf_fb_slot slots[] = {
        [MIN] = lf_link_if(total->has_values),
        [MIN_IS_EXACT] = {1, !total->is_cut},
        [MAX] = lf_link_if(total->has_values && !total->is_unbounded),
        [MAX_IS_EXACT] = {1, !total->is_cut},
        [NULLS] = {lf_has_statistics(type) ? 8 : 0, total->nulls},
        [NANS] = {lf_dtype_has_nans(type) ? 8 : 0, total->nans},
    };

    lf_build_table(s, out, from, slots, LF_COUNT(slots));
    for (size_t id = MIN; id <= MAX; id += MAX - MIN) {
        const lf_bound *bound = id == MIN ? &total->min : &total->max;
        lf_message scalar;

        if (!slots[id].size)
            continue;
        scalar = lf_type_is_string(type)
                     ? lf_text_message(lf_bound_blob(bound), type->kind == LF_KIND_UTF8)
                     : lf_scalar_message(type->ptype, bound->bytes);
        lf_build_vector(s, out, slots[id].link, scalar.data, scalar.size, 1);
    }
}
