/* A zone table is a struct whose type the file does not store: it follows from the statistics that
 * the layout's metadata lists, and from the type of the column. */
#include "scan/fetch.h"
#include "vortex/read/reader.h"

#define MAX_FIELDS 16

typedef enum statistic { MIN, MAX, BOUNDED_MAX, NULL_COUNT, NAN_COUNT, UNUSED } statistic;

typedef struct table {
    const lf_type *column;
    uint64_t zone_rows;
    size_t count;
    statistic fields[MAX_FIELDS];
} table;

static void add_if(table *t, bool present, statistic what)
{
    if (present && t->count == MAX_FIELDS)
        t->zone_rows = 0;
    else if (present)
        t->fields[t->count++] = what;
}

/* The metadata has four bytes of zone length, and then a bit for each statistic. */
static void list_legacy(table *t, lf_blob metadata)
{
    const unsigned bits = metadata.size == 5 || metadata.size == 6
                              ? (unsigned)lf_load_le(metadata.data + 4, metadata.size - 4)
                              : 0;

    if (bits == 0 || bits >> 9)
        return;
    t->zone_rows = lf_load_le(metadata.data, 4);
    for (unsigned flag = 0; flag < 3; flag++) /* constant, sorted, strictly sorted */
        add_if(t, bits >> flag & 1, UNUSED);
    for (unsigned bound = 3; bound < 5; bound++) { /* each with a flag for "truncated" */
        add_if(t, bits >> bound & 1, bound == 3 ? MAX : MIN);
        add_if(t, bits >> bound & 1, UNUSED);
    }
    add_if(t, bits >> 5 & 1 && lf_type_is_fixed_width(t->column), UNUSED); /* sum */
    add_if(t, bits >> 6 & 1, NULL_COUNT);
    add_if(t, bits >> 7 & 1, UNUSED); /* uncompressed size */
    add_if(t, bits >> 8 & 1 && lf_dtype_has_nans(t->column), NAN_COUNT);
}

static void add_aggregate(lf_scope *s, table *t, lf_blob aggregate)
{
    const lf_blob id = lf_proto_find(s, aggregate, 1).bytes;
    const lf_blob options = lf_proto_find(s, aggregate, 2).bytes;
    const bool min = lf_blob_equal(id, lf_blob_of("vortex.min"));

    if (min || lf_blob_equal(id, lf_blob_of("vortex.max"))) {
        const bool skips_nans = !lf_dtype_has_nans(t->column) || lf_proto_value(s, options, 1);

        add_if(t, true, !skips_nans ? UNUSED : min ? MIN : MAX);
    } else if (lf_blob_equal(id, lf_blob_of("vortex.bounded_min"))) {
        add_if(t, true, MIN);
    } else if (lf_blob_equal(id, lf_blob_of("vortex.bounded_max"))) {
        add_if(t, true, BOUNDED_MAX);
    } else if (lf_blob_equal(id, lf_blob_of("vortex.null_count"))) {
        add_if(t, true, NULL_COUNT);
    } else if (lf_blob_equal(id, lf_blob_of("vortex.nan_count"))) {
        add_if(t, lf_dtype_has_nans(t->column), NAN_COUNT);
    } else if (lf_blob_equal(id, lf_blob_of("vortex.sum"))) {
        add_if(t, lf_type_is_fixed_width(t->column), UNUSED);
    } else { /* it may or may not have a field, so the others cannot be told apart */
        t->zone_rows = 0;
    }
}

/* The metadata has a version byte, and then a message with the zone length and the aggregates. */
static void list_aggregates(lf_scope *s, table *t, lf_blob metadata)
{
    lf_proto_field field;

    if (metadata.size == 0 || metadata.data[0] != 1)
        return;
    metadata = (lf_blob){metadata.data + 1, metadata.size - 1};
    t->zone_rows = (uint32_t)lf_proto_value(s, metadata, 1);
    while (lf_proto_next(s, &metadata, &field))
        if (field.number == 2)
            add_aggregate(s, t, field.bytes);
}

static const lf_type *struct_of(lf_scope *s, const lf_field *fields, size_t count, bool nullable)
{
    return lf_type_new(s, &(lf_type){.kind = LF_KIND_STRUCT,
                                     .nullable = nullable,
                                     .field_count = count,
                                     .fields = fields});
}

static const lf_type *type_of(lf_scope *s, statistic what, const lf_type *column)
{
    const lf_type *bound = lf_type_nullable(s, column, true);

    if (what == BOUNDED_MAX)
        return struct_of(
            s, (lf_field[]){{"bound", bound}, {"unknown", lf_type_number(s, LF_BOOL, false)}}, 2,
            true);
    return what <= MAX ? bound : lf_type_number(s, LF_U64, true);
}

static lf_array *known_bounds(lf_scope *s, const lf_array *bounded)
{
    lf_node *known = lf_node_unary(s, LF_NOT, bounded->children[1]->values);

    return lf_make_masked(s, bounded->children[0], lf_validity_and(s, known, bounded->validity));
}

static lf_zone_stats read_table(lf_scope *s, lf_context *host, const lf_fragment *fragment,
                                const lf_layout *layout, const table *t)
{
    lf_field fields[MAX_FIELDS];
    size_t used[MAX_FIELDS];
    lf_projection projection = {0, used};
    lf_array *found[UNUSED] = {0};
    const lf_range all = {0, layout->rows};
    lf_unit_list *units = lf_unit_list_new(s);
    const lf_assembly *assembly;
    const lf_array *rows = NULL;

    if (!units)
        return (lf_zone_stats){0};
    for (size_t i = 0; i < t->count; i++) {
        fields[i] = (lf_field){"", type_of(s, t->fields[i], t->column)};
        if (t->fields[i] != UNUSED)
            used[projection.count++] = i;
    }
    assembly = lf_vortex_plan(s, fragment, layout, struct_of(s, fields, t->count, false),
                              &projection, lf_selection_of(&all), &units->items);
    if (lf_fetch_all(s, host, units))
        rows = lf_vortex_assemble(s, assembly, lf_unit_at(units, 0));
    for (size_t i = 0; rows && i < projection.count; i++)
        found[t->fields[used[i]]] = rows->children[i];
    if (found[BOUNDED_MAX])
        found[MAX] = known_bounds(s, found[BOUNDED_MAX]);
    return (lf_zone_stats){found[MIN], found[MAX], found[NULL_COUNT], found[NAN_COUNT]};
}

static lf_zones read_zones(lf_scope *s, lf_context *host, const lf_fragment *fragment,
                           const lf_layout *zoned, const lf_type *column)
{
    table t = {column};

    if (zoned->kind == LF_LAYOUT_ZONED)
        list_aggregates(s, &t, zoned->metadata);
    else if (zoned->kind == LF_LAYOUT_STATS)
        list_legacy(&t, zoned->metadata);
    /* With more zones than the file has bytes, pruning could cost more than reading. */
    if (!t.zone_rows || zoned->children[1].rows != lf_div_up(zoned->rows, t.zone_rows) ||
        zoned->children[1].rows > fragment->source->size)
        return (lf_zones){0};
    return (lf_zones){zoned->children[1].rows, t.zone_rows, NULL,
                      read_table(s, host, fragment, &zoned->children[1], &t)};
}

static lf_array *adopt(lf_scope *s, lf_array *array)
{
    return array ? lf_scope_own(s, lf_retain(array)) : NULL;
}

lf_zones lf_vortex_zones(lf_scope *s, lf_context *host, const lf_fragment *fragment, size_t column)
{
    const lf_type *root = fragment->type, *type = root->fields[column].type;
    const lf_layout *layout = lf_vortex_file_of(fragment)->footer.layout;
    lf_error cause;
    lf_scope attempt = lf_scope_open(&cause);
    lf_zones zones;

    /* Statistics describe a field alone, so they would not count the rows that are null as a whole.
     */
    if (!lf_ok(s) || root->nullable || layout->kind != LF_LAYOUT_STRUCT ||
        layout->child_count != root->field_count || type->kind == LF_KIND_NULL ||
        !(lf_type_is_fixed_width(type) || lf_type_is_string(type)))
        return (lf_zones){0};
    zones = read_zones(&attempt, host, fragment, &layout->children[column], type);
    if (lf_ok(&attempt))
        zones.stats =
            (lf_zone_stats){adopt(s, zones.stats.min), adopt(s, zones.stats.max),
                            adopt(s, zones.stats.null_count), adopt(s, zones.stats.nan_count)};
    if (lf_scope_close(&attempt) == LF_OK)
        return zones;
    if (cause.status != LF_CORRUPT && cause.status != LF_UNSUPPORTED)
        lf_scope_fail(s, cause.status, "%s", cause.message);
    return (lf_zones){0};
}
