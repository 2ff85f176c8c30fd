/* Columns go in groups of about equal cost. Strings have many times the units of numbers, and their
 * trees take the host longer than their bytes take the bus. So for a GPU a large column of them is
 * cut by rows too, into morsels whose trees stay in the cache of one core. */
#include "scan/morsels.h"

#include "cuda/gpu.h"

#include <stdlib.h>

/* Costs are in bytes. Lowering and planning a unit takes as long as reading this many. */
#define UNIT_COST (UINT64_C(48) << 10)

#define GROUPS 24
#define MOST_TESTED_PARTS 16
#define LEAST_GROUP_COST (UINT64_C(4) << 20)
#define LEAST_CUT_COST (UINT64_C(32) << 20)

/* Each morsel of a column that is cut decodes its dictionary again. */
#define MOST_DICTIONARY_BYTES (UINT64_C(2) << 20)

/* With more rows than this in a unit on average, cutting saves less than joining the parts costs.
 */
#define DENSE_ROWS (UINT64_C(1) << 17)

/* While its parts are joined, a decoded column is in memory twice, and text may be 8 times as large
 * as it is stored. So a column is cut only if the memory is this many times its stored size. */
#define ROOM_FACTOR 16

/* Strings or lists in more units than this take a thread milliseconds to plan. */
#define MANY_UNITS 256

/* Writers end their chunks at round numbers of rows, so a cut there seldom goes through one. */
#define CUT_ROWS (UINT64_C(1) << 18)

typedef struct column {
    size_t place, index; /* its position in the result, and in the data set */
    uint64_t cost;
    bool is_fixed_width;
    bool is_apart; /* It has a group to itself. */
    bool is_cut;   /* Its rows are divided among several morsels. */
} column;

/* The more work a byte leaves once it is on the device, the sooner it goes: strings and lists from
 * the largest down, and then the other columns from the best compressed on. */
static int compare_columns(const void *left, const void *right)
{
    const column *a = left, *b = right;

    if (a->is_fixed_width != b->is_fixed_width)
        return a->is_fixed_width ? 1 : -1;
    if (a->cost != b->cost)
        return (a->cost > b->cost) == a->is_fixed_width ? 1 : -1;
    return a->place > b->place ? 1 : -1;
}

/* Where dictionaries are kept, the parts of a column might not agree on being one. */
static bool may_cut(const lf_context *context, const lf_request *request, lf_column_size size)
{
    return context->gpu && !size.stays_whole && !(request->options.arrangement & LF_DICTIONARIES) &&
           size.dictionary_bytes <= MOST_DICTIONARY_BYTES &&
           size.bytes <=
               LF_MIN(context->gpu->memory_bytes, context->options.max_decoded_bytes) / ROOM_FACTOR;
}

static column assess(const lf_context *context, const lf_file *file, const lf_request *request,
                     lf_selection rows, size_t place)
{
    const size_t *index = &request->projection.columns[place];
    const lf_type *type = file->type->fields[*index].type;
    const lf_column_size size = lf_file_size_of(file, (lf_projection){1, index}, rows);
    column c = {place, *index, size.bytes + size.units * UNIT_COST, lf_type_is_fixed_width(type)};

    c.is_cut = lf_type_is_string(type) && c.cost >= LEAST_CUT_COST &&
               size.units > lf_selection_count(rows, LF_ALL_ROWS) / DENSE_ROWS &&
               may_cut(context, request, size);
    c.is_apart = c.is_cut || (!c.is_fixed_width && size.units > MANY_UNITS);
    return c;
}

/* Morsels take from 8 to 52 MiB. If they had one size, all threads would finish reading at the same
 * moment, and the bus would be idle while they plan. */
static uint64_t morsel_cost(size_t index)
{
    return (8 + (uint64_t)index % 12 * 4) << 20;
}

/* A row at or before `row`, and after `first`, at which a unit is likely to start. */
static uint64_t round_cut(const lf_file *file, uint64_t first, uint64_t row)
{
    const uint64_t origin =
        file->spans[lf_ranges_before((lf_selection){file->spans, file->member_count}, row)].first;
    const uint64_t rounded = row - (row - origin) % CUT_ROWS;

    return rounded > first ? rounded : row;
}

static void cut(lf_scope *s, const lf_file *file, lf_selection rows, lf_morsel rest, uint64_t cost,
                lf_bytes *morsels)
{
    const double rows_per_cost = (double)lf_selection_count(rows, LF_ALL_ROWS) / (double)cost;

    while (lf_ok(s)) {
        const double count =
            rows_per_cost * (double)morsel_cost(LF_ITEM_COUNT(*morsels, lf_morsel));
        const uint64_t row = lf_selection_skip(rows, rest.bounds.first, (uint64_t)count + 1);
        lf_morsel next = rest;

        if (row == UINT64_MAX)
            break;
        next.bounds.end = rest.bounds.first = round_cut(file, rest.bounds.first, row);
        lf_bytes_add(s, morsels, &next, sizeof next);
    }
    lf_bytes_add(s, morsels, &rest, sizeof rest);
}

lf_division lf_divide(lf_scope *s, const lf_context *context, const lf_file *file,
                      const lf_request *request, lf_selection rows, lf_range bounds)
{
    const size_t count = request->projection.count;
    column *columns = lf_scope_alloc(s, count, sizeof *columns);
    size_t *indices = lf_scope_alloc(s, count, sizeof *indices);
    size_t *places = lf_scope_alloc(s, count, sizeof *places);
    lf_division d = {lf_scope_alloc(s, count, sizeof *d.groups)};
    lf_bytes *morsels = lf_bytes_new(s);
    uint64_t total = 0;

    if (!lf_ok(s))
        return (lf_division){0};
    for (size_t i = 0; i < count; total += columns[i++].cost)
        columns[i] = assess(context, file, request, rows, i);
    qsort(columns, count, sizeof *columns, compare_columns);
    for (size_t i = 0; lf_ok(s) && i < count;) {
        const column *first = &columns[i];
        const lf_morsel whole = {d.group_count, bounds};
        lf_column_group *group = &d.groups[d.group_count++];
        uint64_t cost = 0;

        *group = (lf_column_group){{0, indices + i}, places + i, d.morsel_count};
        do {
            indices[i] = columns[i].index;
            places[i] = columns[i].place;
            cost += columns[i++].cost;
            group->columns.count++;
        } while (!first->is_apart && i < count && !columns[i].is_apart &&
                 cost <= LF_MAX(total / GROUPS, LEAST_GROUP_COST));
        if (first->is_cut)
            cut(s, file, rows, whole, cost, morsels);
        else
            lf_bytes_add(s, morsels, &whole, sizeof whole);
        d.morsel_count = LF_ITEM_COUNT(*morsels, lf_morsel);
        group->morsel_count = d.morsel_count - group->first_morsel;
    }
    d.morsels = LF_ITEMS(*morsels, lf_morsel);
    return d;
}

/* The bus is idle from the last byte of the tested columns until their mask is known. In parts,
 * only the last part's rows are left to plan and test by then. */
lf_selection lf_cut_tested(lf_scope *s, const lf_context *context, const lf_file *file,
                           const lf_request *request, lf_selection rows, lf_range bounds)
{
    const lf_column_size size = lf_file_size_of(file, request->tested, rows);
    const bool is_cut = context->gpu && !file->is_remote && !size.stays_whole &&
                        size.dictionary_bytes <= MOST_DICTIONARY_BYTES;
    const uint64_t count = is_cut ? LF_MIN(size.bytes / LEAST_GROUP_COST, MOST_TESTED_PARTS) : 1;
    const uint64_t step = lf_selection_count(rows, LF_ALL_ROWS) / LF_MAX(count, 1) + 1;
    lf_bytes *parts = lf_bytes_new(s);
    uint64_t row;

    while (lf_ok(s) && (row = lf_selection_skip(rows, bounds.first, step)) != UINT64_MAX) {
        const lf_range part = {bounds.first, round_cut(file, bounds.first, row)};

        lf_bytes_add(s, parts, &part, sizeof part);
        bounds.first = part.end;
    }
    lf_bytes_add(s, parts, &bounds, sizeof bounds);
    return lf_selection_of_ranges(s, parts);
}

lf_division lf_undivided(lf_scope *s, lf_projection columns, lf_range bounds)
{
    const lf_division d = {lf_scope_alloc(s, 1, sizeof *d.groups),
                           lf_scope_alloc(s, 1, sizeof *d.morsels), 1, 1};

    if (!lf_ok(s))
        return (lf_division){0};
    d.groups->columns = columns;
    d.groups->morsel_count = 1;
    d.morsels->bounds = bounds;
    return d;
}
