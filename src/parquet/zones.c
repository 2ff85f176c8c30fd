/* The statistics of row groups, from the footer, and of pages, from the column index.
 *
 * A bound may have been shortened by its writer, but is still a bound. One that cannot be trusted
 * counts as unknown. */
#include "core/limits.h"
#include "parquet/batch.h"
#include "parquet/directory.h"
#include "parquet/wire.h"

#include <limits.h>

/* The indexes of a column's chunks lie near one another, so a read takes up to this much more. */
#define MOST_LOCAL_READ_AHEAD (UINT64_C(16) << 10)
#define MOST_REMOTE_READ_AHEAD (UINT64_C(2) << 20)

enum { LOWER, UPPER };
enum { NULLS, NANS };

/* What is not known has no data, or is negative. */
typedef struct zone {
    uint64_t end;
    lf_blob bounds[2];
    int64_t counts[2];
} zone;

typedef struct window {
    lf_extent extent;
    const uint8_t *bytes;
} window;

typedef struct column {
    const lf_pq_file *file;
    const lf_pq_leaf *leaf;
    size_t index;        /* of that leaf */
    bool has_bounds;     /* in the order of its type */
    bool has_old_bounds; /* Those compare as signed numbers, which for this type is right. */
    bool has_null_counts;
    bool is_from_fastparquet;
    bool may_hide_nat; /* It stores pandas' NaT as the least i64, which its bounds leave out. */
    lf_bytes *zones;
} column;

/* False if the column has no statistics that we can use. */
static bool open_column(lf_scope *s, const lf_fragment *fragment, size_t index, column *c)
{
    const lf_pq_file *file = lf_pq_file_of(fragment);
    const lf_pq_field *field = &file->schema.columns[index];
    const lf_pq_footer *footer = &file->footer;
    bool is_early_cpp;

    if (field->type->kind == LF_KIND_NULL ||
        !(lf_type_is_fixed_width(field->type) || lf_type_is_string(field->type)))
        return false;
    *c = (column){file, &file->schema.leaves[field->first_leaf], field->first_leaf,
                  .zones = lf_bytes_new(s)};

    /* Before Arrow 4, parquet-cpp misordered decimals that are bytes. Before Arrow 6, it counted no
     * nulls in dictionary arrays. */
    is_early_cpp = lf_pq_written_before(footer, "parquet-cpp version ", 4000000);
    c->has_bounds = c->leaf->has_order && footer->is_ordered && footer->is_ordered[c->index] &&
                    !(is_early_cpp && c->leaf->conversion == LF_PQ_BIG_ENDIAN);
    c->has_old_bounds = c->leaf->has_order && c->leaf->physical < LF_PQ_TYPE_BYTE_ARRAY &&
                        !lf_is_unsigned(field->type->ptype);
    c->has_null_counts =
        c->leaf->physical != LF_PQ_TYPE_BYTE_ARRAY ||
        !(is_early_cpp || lf_pq_written_before(footer, "parquet-cpp-arrow version ", 6000000));
    c->is_from_fastparquet = lf_pq_written_before(footer, "fastparquet-python version ", LONG_MAX);
    c->may_hide_nat = c->is_from_fastparquet && !field->type->nullable &&
                      (field->type->kind == LF_KIND_TIMESTAMP || field->type->kind == LF_KIND_TIME);
    return lf_ok(s);
}

/* fastparquet asks pandas for the bounds. Those of categories, which it writes as dictionaries,
 * then follow the order in which they were declared. */
static bool has_false_bounds(const column *c, const lf_pq_chunk_info *chunk)
{
    return c->may_hide_nat || (c->is_from_fastparquet && chunk->encodings & LF_PQ_CODE_ENCODINGS);
}

static zone zone_of_group(const column *c, size_t group)
{
    enum { OLD_MAX = 1, OLD_MIN, NULL_COUNT, MAX = 5, MIN, NAN_COUNT = 9 };
    const zone unknown = {c->file->footer.groups[group].end, .counts = {-1, -1}};
    const lf_pq_chunk_info *chunk = &c->file->footer.chunks[group][c->index];
    lf_thrift t = lf_thrift_open(chunk->statistics);
    lf_blob old[2] = {{0}};
    zone z = unknown;

    for (lf_thrift_field f = {0}; lf_thrift_next(&t, &f);) {
        if ((f.id == OLD_MIN || f.id == OLD_MAX) && c->has_old_bounds)
            old[f.id == OLD_MAX] = lf_thrift_binary(&t, f.type);
        else if ((f.id == MIN || f.id == MAX) && c->has_bounds)
            z.bounds[f.id == MAX] = lf_thrift_binary(&t, f.type);
        else if (f.id == NULL_COUNT || f.id == NAN_COUNT)
            z.counts[f.id == NAN_COUNT] = lf_thrift_integer(&t, f.type);
        else
            lf_thrift_skip(&t, f.type);
    }
    if (!z.bounds[LOWER].data && !z.bounds[UPPER].data)
        memcpy(z.bounds, old, sizeof old);
    if (has_false_bounds(c, chunk))
        z.bounds[LOWER] = z.bounds[UPPER] = (lf_blob){0};
    return t.state ? unknown : z;
}

/* Fills the zones of a chunk's pages. False if the index does not fit them. */
static bool read_column_index(const column *c, lf_blob index, zone *zones, size_t count)
{
    enum { NULL_PAGES = 1, MINS, MAXES, NULL_COUNTS = 5, NAN_COUNTS = 8 };
    lf_thrift t = lf_thrift_open(index), null_pages = {0};
    lf_thrift_list flags;

    for (lf_thrift_field f = {0}; lf_thrift_next(&t, &f);) {
        const bool is_bound = (f.id == MINS || f.id == MAXES) && c->has_bounds;
        lf_thrift_list list;

        if (f.id == NULL_PAGES)
            null_pages = t;
        if (!is_bound && f.id != NULL_COUNTS && f.id != NAN_COUNTS) {
            lf_thrift_skip(&t, f.type);
            continue;
        }
        list = lf_thrift_items(&t, f.type);
        for (size_t i = 0; lf_thrift_expect(&t, list.count == count) && i < count; i++) {
            if (is_bound)
                zones[i].bounds[f.id == MAXES] = lf_thrift_binary(&t, list.type);
            else
                zones[i].counts[f.id == NAN_COUNTS] = lf_thrift_integer(&t, list.type);
        }
    }
    flags = lf_thrift_items(&null_pages, LF_THRIFT_LIST);
    for (size_t i = 0; flags.count == count && i < count; i++)
        if (lf_thrift_integer(&null_pages, flags.type) == LF_THRIFT_TRUE)
            zones[i].bounds[LOWER] = zones[i].bounds[UPPER] = (lf_blob){0};
    return !t.state && !null_pages.state && flags.count == count;
}

/* `last` is the extent of the same index for the last row group that is wanted. */
static lf_blob read_through(lf_scope *s, const lf_source *source, window *w, lf_extent extent,
                            lf_extent last)
{
    const uint64_t most =
        lf_source_is_remote(source) ? MOST_REMOTE_READ_AHEAD : MOST_LOCAL_READ_AHEAD;
    const uint64_t end = extent.offset + extent.size;

    if (extent.offset < w->extent.offset || end > w->extent.offset + w->extent.size) {
        const uint64_t ahead = LF_MAX(last.offset + last.size, end) - end;
        uint8_t *bytes;

        w->extent = (lf_extent){extent.offset, extent.size + LF_MIN(ahead, most)};
        w->bytes = bytes = lf_scope_alloc(s, w->extent.size, 1);
        lf_source_read(s, source, w->extent, bytes);
    }
    return lf_ok(s) ? (lf_blob){w->bytes + (extent.offset - w->extent.offset), extent.size}
                    : (lf_blob){0};
}

/* False, with nothing added, if the chunk has no page index that we can use. */
static bool add_pages(lf_scope *s, const column *c, size_t group, size_t last_group,
                      window windows[2])
{
    const lf_pq_footer *footer = &c->file->footer;
    const lf_pq_chunk_info *chunk = &footer->chunks[group][c->index];
    const lf_pq_chunk_info *last = &footer->chunks[last_group][c->index];
    const lf_source *source = c->file->fragment.source;
    lf_pq_directory directory;
    zone *zones;

    if (chunk->refusal || !chunk->column_index.size || !chunk->offset_index.size)
        return false;
    directory = lf_pq_directory_parse(
        s, read_through(s, source, &windows[0], chunk->offset_index, last->offset_index), chunk);
    if (directory.count < 2 || !(zones = lf_scope_alloc(s, directory.count, sizeof *zones)))
        return false;
    for (size_t i = 0; i < directory.count; i++)
        zones[i] =
            (zone){footer->groups[group].first + directory.pages[i].rows.end, .counts = {-1, -1}};
    return read_column_index(
               c, read_through(s, source, &windows[1], chunk->column_index, last->column_index),
               zones, directory.count) &&
           lf_bytes_add(s, c->zones, zones, directory.count * sizeof *zones);
}

static bool is_nan(const lf_pq_leaf *leaf, lf_blob bound)
{
    const uint64_t infinity = leaf->ptype == LF_F16   ? 0x7c00
                              : leaf->ptype == LF_F32 ? 0x7f800000
                                                      : UINT64_C(0x7ff) << 52;

    return lf_is_float(leaf->ptype) && bound.size == leaf->width &&
           (lf_load_le(bound.data, bound.size) & UINT64_MAX >> (65 - 8 * bound.size)) > infinity;
}

static lf_array *string_bounds(lf_scope *s, const column *c, size_t side, size_t count, char *known)
{
    lf_buffer *offsets = lf_buffer_copy(s, NULL, (count + 1) * sizeof(uint64_t));
    lf_bytes *text = lf_bytes_new(s);

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        const lf_blob bound = LF_ITEMS(*c->zones, zone)[i].bounds[side];

        known[i] = bound.data != NULL;
        lf_bytes_add(s, text, bound.data, bound.size);
        ((uint64_t *)offsets->data)[i + 1] = text->size;
    }
    if (!lf_ok(s))
        return NULL;
    return lf_make_spans(s, c->leaf->field->type, lf_node_plain(s, LF_U64, offsets, count + 1),
                         NULL, lf_make_bytes(s, lf_buffer_copy(s, text->data, text->size)), NULL);
}

/* A writer that has let NaN into one bound may have spoilt the other too. */
static lf_array *fixed_bounds(lf_scope *s, const column *c, size_t side, size_t count, char *known)
{
    const lf_pq_leaf *leaf = c->leaf;
    const bool is_boolean = leaf->conversion == LF_PQ_BOOLEAN;
    const uint32_t size = is_boolean ? 1 : leaf->stored_width;
    lf_buffer *values = lf_buffer_copy(s, NULL, count * leaf->width);

    for (size_t i = 0; values && i < count; i++) {
        const lf_blob *bounds = LF_ITEMS(*c->zones, zone)[i].bounds, own = bounds[side];

        known[i] =
            own.size && (!size || own.size == size) && !is_nan(leaf, bounds[LOWER]) &&
            !is_nan(leaf, bounds[UPPER]) &&
            !lf_pq_convert(is_boolean ? LF_PQ_COPY : leaf->conversion, own.data, (u32)own.size, 1,
                           (u8 *)values->data + i * leaf->width, leaf->width);
    }
    return lf_pq_leaf_array(s, leaf, values, count);
}

static lf_array *where_known(lf_scope *s, lf_array *array, lf_buffer *known)
{
    if (!lf_ok(s))
        return NULL;
    return lf_make_masked(s, array,
                          lf_node_cast(s, lf_node_plain(s, LF_U8, known, known->size), LF_BOOL));
}

static lf_array *bounds_of(lf_scope *s, const column *c, size_t side, size_t count)
{
    lf_buffer *known = lf_buffer_copy(s, NULL, count);

    if (!known)
        return NULL;
    return where_known(s,
                       (c->leaf->conversion == LF_PQ_SPAN ? string_bounds : fixed_bounds)(
                           s, c, side, count, known->data),
                       known);
}

static lf_array *counts_of(lf_scope *s, const column *c, size_t kind, size_t count)
{
    const zone *zones = LF_ITEMS(*c->zones, zone);
    lf_buffer *known = lf_buffer_copy(s, NULL, count);
    lf_buffer *counts = lf_buffer_copy(s, NULL, count * sizeof(uint64_t));

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        const uint64_t rows = zones[i].end - (i ? zones[i - 1].end : 0);
        const bool is_required = kind == NULLS && !c->leaf->field->definition;
        const uint64_t found = is_required ? 0 : (uint64_t)zones[i].counts[kind];

        known->data[i] = found <= rows && (kind == NANS || c->has_null_counts);
        ((uint64_t *)counts->data)[i] = found == rows ? LF_MAX_ROWS : found;
    }
    return where_known(s, lf_make_numbers(s, lf_node_plain(s, LF_U64, counts, count), NULL), known);
}

static lf_zones finish(lf_scope *s, const column *c)
{
    const size_t count = LF_ITEM_COUNT(*c->zones, zone);
    uint64_t *ends = lf_scope_alloc(s, count, sizeof *ends), rows = 0;

    for (size_t i = 0; ends && i < count; i++) {
        ends[i] = LF_ITEMS(*c->zones, zone)[i].end;
        rows = LF_MAX(rows, ends[i] - (i ? ends[i - 1] : 0));
    }
    return (lf_zones){ends ? count : 0,
                      rows,
                      ends,
                      {bounds_of(s, c, LOWER, count), bounds_of(s, c, UPPER, count),
                       counts_of(s, c, NULLS, count), counts_of(s, c, NANS, count)}};
}

static void add_group(lf_scope *s, const column *c, size_t group)
{
    const zone z = zone_of_group(c, group);

    lf_bytes_add(s, c->zones, &z, sizeof z);
}

lf_zones lf_pq_group_zones(lf_scope *s, lf_context *host, const lf_fragment *fragment, size_t index)
{
    column c;

    if (!open_column(s, fragment, index, &c))
        return (lf_zones){0};
    for (size_t group = 0; group < c.file->footer.group_count; group++)
        add_group(s, &c, group);
    return finish(s, &c);
}

lf_zones lf_pq_page_zones(lf_scope *s, const lf_fragment *fragment, size_t index, lf_selection rows)
{
    const lf_pq_footer *footer = &lf_pq_file_of(fragment)->footer;
    const size_t last = lf_ranges_before((lf_selection){footer->groups, footer->group_count},
                                         rows.ranges[rows.count - 1].end - 1);
    window windows[2] = {0};
    bool has_pages = false;
    column c;

    if (!open_column(s, fragment, index, &c))
        return (lf_zones){0};
    for (size_t group = 0; lf_ok(s) && group < footer->group_count; group++) {
        if (lf_selection_next(rows, footer->groups[group].first) < footer->groups[group].end &&
            add_pages(s, &c, group, last, windows))
            has_pages = true;
        else
            add_group(s, &c, group);
    }
    return has_pages ? finish(s, &c) : (lf_zones){0};
}
