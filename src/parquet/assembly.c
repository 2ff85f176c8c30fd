/* The units that hold some rows and columns, and the table that their arrays make.
 *
 * A unit is a column chunk. But a row group may be far larger than the memory of a scan, so where
 * few of its rows are asked for at a time, a unit is a *slice* of a chunk: an aligned power of two
 * of its rows. Neighbouring batches then share a slice as they would a chunk.
 *
 * The array of a unit is its column with every other leaf left out: structs of one field, and
 * lists, down to its own values. Those of one column are merged from the top. */
#include "parquet/directory.h"
#include "parquet/header.h"

/* A page that reaches into two slices is decoded for both, and a dictionary for all. */
#define LEAST_SLICE_PAGES 4
#define LEAST_SLICE_BYTES (UINT64_C(64) << 10)
#define LEAST_REMOTE_SLICE_BYTES (UINT64_C(4) << 20)

/* Some rows of a column, with a unit for each of its leaves. */
typedef struct piece {
    size_t place; /* in the projection */
    lf_range rows;
} piece;

struct lf_assembly {
    const lf_pq_file *file;
    const lf_projection *projection;
    lf_selection rows;
    size_t first_unit;
    lf_bytes *pieces; /* in the order of the units: by column, and then by row */
};

/* By the footer alone. With no counts of pages, PLAIN may be only that of the dictionary page, but
 * then it is taken for a fallback. */
static bool is_coded(const lf_pq_chunk_info *chunk, const lf_pq_leaf *leaf)
{
    const uint32_t levels = 1 << LF_PQ_RLE | 1 << LF_PQ_BIT_PACKED;
    const uint32_t counted = lf_pq_count_pages(chunk).encodings;
    const uint32_t used = (counted ? counted : chunk->encodings) & ~levels;

    return used && !(used & ~LF_PQ_CODE_ENCODINGS) && !lf_type_is_fixed_size(leaf->field->type);
}

/* A chunk is held with its strings decompressed, and its other values as codes or as they are. Most
 * codes take one byte or two. */
uint64_t lf_pq_held_bytes(const lf_pq_chunk_info *chunk, const lf_pq_leaf *leaf)
{
    const uint64_t slots = LF_MIN(chunk->slots, UINT32_MAX);

    if (is_coded(chunk, leaf))
        return chunk->plain_bytes + slots;
    return leaf->conversion == LF_PQ_SPAN ? chunk->plain_bytes + slots * 2 * sizeof(uint32_t)
                                          : slots * LF_MIN(leaf->width, UINT16_MAX);
}

static uint64_t share_of(uint64_t amount, uint64_t rows, const lf_pq_chunk_info *chunk)
{
    return (uint64_t)((u128)amount * rows / lf_range_rows(chunk->rows));
}

/* The binary logarithm of the rows in a slice of a column, where `asked` rows are read at a time.
 * It is large enough for the whole row group if that is not to be sliced. */
static unsigned slice_shift(const lf_pq_file *file, const lf_pq_chunk_info *chunks, size_t count,
                            uint64_t asked)
{
    const uint64_t least_bytes =
        lf_source_is_remote(file->fragment.source) ? LEAST_REMOTE_SLICE_BYTES : LEAST_SLICE_BYTES;
    const uint64_t rows = lf_range_rows(chunks->rows);
    unsigned shift = 63 - (unsigned)__builtin_clzll(asked) + (asked >= rows);

    for (const lf_pq_chunk_info *chunk = chunks;
         chunk < chunks + count && UINT64_C(1) << shift < rows; chunk++) {
        const uint64_t pages = lf_pq_directory_guess(file, chunk);

        while (UINT64_C(1) << shift < rows &&
               (share_of(pages, UINT64_C(1) << shift, chunk) < LEAST_SLICE_PAGES ||
                share_of(chunk->plain_bytes, UINT64_C(1) << shift, chunk) < least_bytes))
            shift++;
    }
    return shift;
}

/* Slices of one size share a key, and the scan tells them apart by their first rows. */
static void add_unit(lf_scope *s, const lf_pq_file *file, const lf_pq_chunk_info *chunk,
                     lf_range rows, unsigned shift, const char *column, lf_bytes *units)
{
    const uint64_t count = lf_range_rows(rows), first = chunk->rows.first;
    const bool is_slice = count < lf_range_rows(chunk->rows);
    const lf_read_unit unit = {
        &file->fragment,
        {chunk->extent.offset, share_of(chunk->extent.size, count, chunk)},
        rows,
        column,
        share_of(lf_pq_held_bytes(chunk, &file->schema.leaves[chunk->leaf]), count, chunk),
        is_slice,
        .key = (const char *)chunk + (is_slice ? 1 + shift : 0),
        .whole = chunk,
        .part = {rows.first - first, rows.end - first}};

    _Static_assert(sizeof *chunk > 64, "keys stay within the chunk's struct");
    if (lf_require(s, !chunk->refusal, LF_UNSUPPORTED, "column '%s': %s", column, chunk->refusal))
        lf_bytes_add(s, units, &unit, sizeof unit);
}

static void plan_group(lf_scope *s, const lf_assembly *assembly, size_t place, size_t group,
                       uint64_t asked, lf_bytes *units)
{
    const lf_pq_file *file = assembly->file;
    const size_t column = assembly->projection->columns[place];
    const lf_pq_field *field = &file->schema.columns[column];
    const lf_pq_chunk_info *chunks = file->footer.chunks[group] + field->first_leaf;
    const lf_range all = chunks->rows;
    const unsigned shift = slice_shift(file, chunks, field->leaf_count, asked);

    for (uint64_t row = all.first;
         lf_ok(s) && (row = lf_selection_next(assembly->rows, row)) < all.end;) {
        const uint64_t first = all.first + ((row - all.first) >> shift << shift);
        const piece added = {place, {first, row = LF_MIN(first + (UINT64_C(1) << shift), all.end)}};

        lf_bytes_add(s, assembly->pieces, &added, sizeof added);
        for (size_t i = 0; i < field->leaf_count; i++)
            add_unit(s, file, &chunks[i], added.rows, shift, file->schema.type->fields[column].name,
                     units);
    }
}

const lf_assembly *lf_pq_plan(lf_scope *s, const lf_fragment *fragment,
                              const lf_projection *projection, lf_selection rows, lf_bytes *units)
{
    const lf_pq_file *file = lf_pq_file_of(fragment);
    const lf_range span = {rows.ranges[0].first, rows.ranges[rows.count - 1].end};
    const lf_selection groups = {file->footer.groups, file->footer.group_count};
    const size_t first = lf_ranges_before(groups, span.first),
                 last = lf_ranges_before(groups, span.end - 1);
    lf_assembly *assembly = lf_scope_alloc(s, 1, sizeof *assembly);

    if (!assembly)
        return NULL;
    *assembly =
        (lf_assembly){file, projection, rows, LF_ITEM_COUNT(*units, lf_read_unit), lf_bytes_new(s)};
    for (size_t i = 0; i < projection->count; i++) {
        const char *refusal = fragment->refusals[projection->columns[i]];

        if (refusal)
            lf_scope_fail(s, LF_UNSUPPORTED, "column '%s': %s",
                          fragment->type->fields[projection->columns[i]].name, refusal);
        for (size_t group = first; lf_ok(s) && group <= last; group++)
            plan_group(s, assembly, i, group, lf_range_rows(span), units);
    }
    return assembly;
}

/* `paths` has the array of `field` from each of its leaves, and is overwritten. */
static lf_array *merge(lf_scope *s, const lf_pq_field *field, lf_array **paths)
{
    lf_array spec = lf_array_spec(paths[0]);

    if (field->leaf_count == 1)
        return lf_make_retyped(s, paths[0], field->type);
    spec.type = field->type;
    spec.child_count = field->type->field_count;
    spec.children = lf_scope_alloc(s, spec.child_count, sizeof(void *));
    for (size_t i = 0; i < field->leaf_count; i++)
        if (lf_require(s, paths[i]->length == spec.length, LF_CORRUPT,
                       "its fields disagree on the sizes of its lists"))
            paths[i] = paths[i]->children[0];
    for (size_t i = 0; lf_ok(s) && i < spec.child_count; i++) {
        const lf_pq_field *child = &field->children[i];

        spec.children[i] = merge(s, child, paths + (child->first_leaf - field->first_leaf));
    }
    if (lf_ok(s) && field->type->kind == LF_KIND_MAP && spec.children[0]->length &&
        spec.children[0]->children[0]->validity)
        return lf_fail(s, LF_CORRUPT, "a map has a null key");
    return lf_array_new(s, &spec);
}

/* Takes the pieces of one column from *next on, and moves *units past theirs. */
static lf_array *assemble_column(lf_scope *s, const lf_assembly *assembly, const piece **next,
                                 const lf_read_unit **units)
{
    const piece *const end =
        LF_ITEMS(*assembly->pieces, piece) + LF_ITEM_COUNT(*assembly->pieces, piece);
    const size_t place = (*next)->place;
    const lf_pq_field *column =
        &assembly->file->schema.columns[assembly->projection->columns[place]];
    lf_array **paths = lf_scope_alloc(s, column->leaf_count, sizeof(void *));
    lf_bytes *parts = lf_bytes_new(s);

    for (; lf_ok(s) && *next < end && (*next)->place == place; ++*next) {
        const lf_range held = (*next)->rows;
        const lf_selection rows = lf_selection_near(assembly->rows, held);
        lf_array *whole;

        for (size_t k = 0; k < column->leaf_count; k++)
            paths[k] = (*units)++->array;
        whole = merge(s, column, paths);
        for (size_t k = 0; lf_ok(s) && k < rows.count; k++) {
            const lf_range own = lf_range_within(rows.ranges[k], held);
            lf_array *part = lf_make_slice(s, whole, own.first - held.first, lf_range_rows(own));

            lf_bytes_add(s, parts, &part, sizeof(void *));
        }
    }
    if (!lf_ok(s))
        return NULL;
    return lf_make_concat(s, LF_ITEMS(*parts, lf_array *), LF_ITEM_COUNT(*parts, void *));
}

lf_array *lf_pq_assemble(lf_scope *s, const lf_assembly *assembly, const lf_read_unit *units)
{
    const lf_pq_file *file = assembly->file;
    const lf_projection projection = *assembly->projection;
    const lf_type *type = lf_project_type(s, file->schema.type, projection);
    lf_array **columns = lf_scope_alloc(s, projection.count, sizeof(void *));
    const piece *next = LF_ITEMS(*assembly->pieces, piece);

    units = units ? units + assembly->first_unit : NULL;
    for (size_t i = 0; lf_ok(s) && i < projection.count; i++) {
        columns[i] = assemble_column(s, assembly, &next, &units);
        lf_scope_locate(s, "%s: column '%s'", file->fragment.source->name, type->fields[i].name);
    }
    return lf_make_array(s, type, lf_selection_count(assembly->rows, LF_ALL_ROWS), NULL, NULL,
                         columns, projection.count);
}
