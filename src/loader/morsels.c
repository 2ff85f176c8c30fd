#include "loader/loader.h"

#include "loader/workers.h"
#include "runtime/side_stream.h"
#include "runtime/transfer.h"
#include "scan/read_plan.h"
#include "scan/scan.h"
#include "sinks/decode/decode.h"
#include "sinks/ordered/filter.h"

/* Planning a block takes the host about a millisecond, so blocks are large if the budget allows. */
#define MOST_BLOCK_ROWS (UINT64_C(1) << 18)
#define MOST_BLOCK_SCRATCH (UINT64_C(128) << 20)
#define BLOCKS_IN_BUDGET 16

/* A block may have a sixteenth more rows, which often saves a morsel from being cut in two. */
#define BLOCK_SLACK 16

/* About the scratch for a value, and for a list and each of its elements. Lists are decoded before
 * they are evaluated. */
#define VALUE_BYTES 8
#define LIST_BYTES 48
#define ELEMENT_BYTES 32

/* Morsels are not made larger than this part of the budget by choice, as a window needs many. */
#define MORSELS_IN_BUDGET 24
#define AMPLE_MORSEL_BYTES (UINT64_C(128) << 20)
#define MOST_MORSELS (UINT64_C(1) << 22)

/* The sizes of one column's lists take some twenty operations, and a kernel fuses only so many. */
#define MOST_SUMMED_LISTS 16

/* The rows that a condition keeps are gathered from their decoded columns. */
static uint64_t scratch_of_row(const lf_loader *loader, uint64_t elements)
{
    const lf_tensor_set *set = &loader->tensors;
    const uint64_t of_lists =
        LIST_BYTES * (set->field_count - set->record_fields) + ELEMENT_BYTES * elements;
    const uint64_t gathered = loader->read.column_count * 2 * VALUE_BYTES + of_lists;

    return VALUE_BYTES * set->record_fields + of_lists + (loader->where ? gathered : 0);
}

typedef struct cutting {
    lf_loader_morsel *morsels;
    size_t count;
    uint64_t total_bytes, most_bytes; /* what reading all of them takes, and the largest one */
} cutting;

static uint64_t stored_bytes_of(lf_scope *outer, const lf_file *file, lf_projection columns,
                                const lf_range *rows)
{
    lf_scope s = lf_scope_open(outer->err);
    const lf_read_plan plan = lf_read_plan_new(&s, file, columns, lf_selection_of(rows));
    uint64_t bytes = 0;

    for (size_t i = 0; i < lf_unit_count(plan.units); i++) {
        const lf_read_unit *unit = lf_unit_at(plan.units, i);

        bytes += LF_MAX(unit->extent.size, unit->unpacked_bytes);
    }
    outer->status = lf_scope_close(&s);
    return bytes;
}

static cutting cut(lf_scope *s, const lf_loader *loader, uint64_t rows)
{
    const size_t capacity = LF_MIN(lf_div_up(loader->file->rows, rows), MOST_MORSELS);
    const lf_request request = lf_request_read(s, loader->file, &loader->read);
    lf_range *splits = lf_scope_alloc(s, capacity, sizeof *splits);
    cutting c = {0};

    if (splits && capacity)
        s->status = lf_file_splits(loader->file, &loader->read, splits, capacity, &c.count, s->err);
    c.morsels = lf_scope_alloc(s, c.count, sizeof *c.morsels);
    for (size_t i = 0; lf_ok(s) && i < c.count; i++) {
        const uint64_t bytes = stored_bytes_of(s, loader->file, request.needed, &splits[i]);

        c.morsels[i] = (lf_loader_morsel){splits[i], lf_range_rows(splits[i]), bytes};
        c.total_bytes += bytes;
        c.most_bytes = LF_MAX(c.most_bytes, bytes);
    }
    return lf_ok(s) ? c : (cutting){0};
}

/* Small morsels mix better, but a chunk or a dictionary is read again for each morsel that it
 * serves. Larger ones pay if they save a fifth of the reading. */
static bool larger_pays(const cutting *larger, const cutting *smaller)
{
    return larger->total_bytes < smaller->total_bytes / 5 * 4;
}

/* A block's rows make too large a morsel where they hold long lists or strings. */
static cutting cut_to_size(lf_scope *s, const lf_loader *loader, uint64_t *rows)
{
    const uint64_t wanted = LF_MIN(loader->budget / MORSELS_IN_BUDGET, AMPLE_MORSEL_BYTES);
    cutting best = cut(s, loader, *rows);

    while (best.most_bytes > wanted) {
        const uint64_t fewer = lf_div_up(LF_MIN(*rows, loader->file->rows), 2);
        const cutting smaller = cut(s, loader, fewer);

        if (smaller.count <= best.count || larger_pays(&best, &smaller))
            break;
        best = smaller;
        *rows = fewer;
    }
    return best;
}

void lf_cut_morsels(lf_scope *s, lf_loader *loader)
{
    uint64_t rows;
    cutting best;

    loader->block_scratch = LF_MIN(loader->budget / BLOCKS_IN_BUDGET + 1, MOST_BLOCK_SCRATCH);
    rows = LF_MIN(loader->block_scratch / scratch_of_row(loader, 0), MOST_BLOCK_ROWS);
    loader->block_rows = rows = UINT64_C(1) << (63 - __builtin_clzll(rows | 1));
    if (loader->tensors.field_count == loader->tensors.record_fields) /* There are no lists. */
        loader->block_scratch = (rows + rows / BLOCK_SLACK) * scratch_of_row(loader, 0);
    for (best = cut_to_size(s, loader, &rows); best.count > 1;) {
        const cutting larger =
            cut(s, loader, rows = 2 * LF_MAX(rows, loader->file->rows / best.count));

        if (!lf_ok(s) || !larger_pays(&larger, &best) ||
            larger.most_bytes > loader->budget / MORSELS_IN_BUDGET)
            break;
        best = larger;
    }
    loader->morsels = best.morsels;
    loader->morsel_count = best.count;
}

/* What the steps over one morsel share. */
typedef struct visit {
    const lf_loader *loader;
    lf_context *context;
    const lf_loader_morsel *morsel;
    lf_array *table; /* its rows */
} visit;

static visit load(lf_scope *s, const lf_loader *loader, lf_context *context,
                  lf_scan_options options, const lf_loader_morsel *morsel)
{
    visit v = {loader, context, morsel};

    options.rows = &morsel->rows;
    if (lf_ok(s))
        v.table = lf_scan_all(s, context, loader->file, &options, LF_SCAN_UNPACK);
    if (lf_ok(s) && loader->joins)
        v.table =
            lf_joins_probe(s, lf_executor_new(s, context, NULL, NULL), loader->joins, v.table);
    return v;
}

typedef void step_fn(lf_scope *s, const visit *v, lf_array *table, void *result);

/* Runs `step` over some `rows` of the morsel's table, in a scope of its own. */
static lf_status try_step(step_fn *step, const visit *v, lf_range rows, void *result, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_array *table = lf_make_slice(&s, v->table, rows.first, lf_range_rows(rows));

    if (table)
        step(&s, v, table, result);
    return lf_scope_close(&s);
}

/* A fault in the data names no file, so the step is then tried on the rows of each. */
static void run_step(lf_scope *s, step_fn *step, const visit *v, lf_range rows, void *result)
{
    const lf_file *file = v->loader->file;
    const uint64_t origin = v->morsel->rows.first;
    const lf_range in_file = {origin + rows.first, origin + rows.end};
    const lf_range members = lf_file_members_of(file, lf_selection_of(&in_file));

    s->status = try_step(step, v, rows, result, s->err);
    if (s->status != LF_INVALID && s->status != LF_ARITHMETIC && s->status != LF_CORRUPT)
        return;
    for (uint64_t i = members.first; i < members.end; i++) {
        const lf_range own = lf_range_within(file->spans[i], in_file);

        if (try_step(step, v, (lf_range){own.first - origin, own.end - origin}, result, NULL) ==
            s->status) {
            lf_scope_locate(s, "%s", file->members[i].fragment->source->name);
            return;
        }
    }
}

/* The numbers of the rows where the condition holds. */
static lf_array *kept_rows(lf_scope *s, const visit *v, lf_array *table, lf_stream stream)
{
    lf_node *holds = lf_expr_condition(s, v->loader->where, table);

    if (!holds)
        return NULL;
    return lf_filter_now(s, v->context,
                         lf_make_numbers(s, lf_node_sequence(s, LF_U32, 0, 1, table->length), NULL),
                         holds, stream);
}

static void count_kept(lf_scope *s, const visit *v, lf_array *table, void *count)
{
    const lf_array *kept = kept_rows(s, v, table, lf_side_stream(s, v->context));

    *(uint64_t *)count += kept ? kept->length : 0;
}

typedef struct counting {
    const lf_loader *loader;
    lf_loader_morsel *morsels; /* from the first that has not been counted on */
} counting;

static uint64_t count_morsel(lf_scope *s, lf_context *context, void *arg, size_t index)
{
    const counting *job = arg;
    const lf_loader *loader = job->loader;
    const uint64_t step = loader->block_rows * loader->tensors.record_fields;
    const visit v = load(s, loader, context, loader->tested, &job->morsels[index]);
    uint64_t kept = 0;

    for (uint64_t row = 0; lf_ok(s) && row < v.table->length; row += step)
        run_step(s, count_kept, &v, (lf_range){row, LF_MIN(row + step, v.table->length)}, &kept);
    job->morsels[index].kept = kept;
    return 0;
}

static void drop_empty_morsels(lf_loader *loader)
{
    size_t count = 0;

    for (size_t i = 0; i < loader->morsel_count; i++)
        if (loader->morsels[i].kept)
            loader->morsels[count++] = loader->morsels[i];
    loader->morsel_count = count;
}

void lf_count_morsels(lf_scope *s, lf_loader *loader, uint64_t room)
{
    _Atomic uint64_t visit_bytes = 0;
    lf_selection unpruned;
    lf_request request;

    request = lf_request_where(s, loader->file, &loader->tested,
                               loader->joins ? lf_left_condition(s, loader->joins) : loader->where);
    if (!lf_ok(s))
        return;
    unpruned = lf_prune(s, loader->context, loader->context->threads, loader->file, &request);
    for (size_t i = 0; lf_ok(s) && i < loader->morsel_count; i++)
        loader->morsels[i].kept = lf_selection_count(unpruned, loader->morsels[i].rows);
    drop_empty_morsels(loader);
    for (size_t first = 0, done; lf_ok(s) && first < loader->morsel_count; first += done) {
        counting job = {loader, loader->morsels + first};

        done = lf_run_workers(s, loader->context,
                              &(lf_workers){count_morsel, NULL, &job, loader->morsel_count - first,
                                            room, UINT64_MAX, &visit_bytes});
        lf_require_reading_room(s, loader, done, visit_bytes);
    }
    drop_empty_morsels(loader);
}

static void sum_list_sizes(lf_scope *s, const visit *v, lf_array *table, void *result)
{
    const lf_tensor_set *set = &v->loader->tensors;
    size_t left = set->field_count - set->record_fields;
    lf_stream stream = lf_side_stream(s, v->context);
    lf_array *counts = NULL, **on_host = result;
    lf_node *sum = NULL;

    for (const lf_tensor_spec *spec = set->specs; lf_ok(s) && left; spec++) {
        const lf_array *lists = spec->column ? lf_tensor_lists(s, spec, table) : NULL;
        lf_node *sizes;

        if (!lists)
            continue;
        sizes = lf_node_cast(s, lf_list_sizes(s, lists), LF_U64);
        sum = sum ? lf_node_binary(s, LF_ADD, sum, sizes) : sizes;
        if (--left % MOST_SUMMED_LISTS == 0 &&
            (counts = lf_decode_now(s, v->context, lf_make_numbers(s, sum, NULL), stream)))
            sum = counts->values;
    }
    lf_release(*on_host);
    *on_host = lf_retain(counts ? lf_move_array(s, v->context, counts, LF_HOST) : NULL);
}

/* How many elements each row has in all its lists, on the host; NULL if there are no lists. */
static const uint64_t *count_elements(lf_scope *s, const visit *v)
{
    const lf_tensor_set *set = &v->loader->tensors;
    lf_array *counts = NULL;

    if (set->field_count > set->record_fields)
        run_step(s, sum_list_sizes, v, (lf_range){0, v->table->length}, &counts);
    return counts && lf_scope_own(s, counts) ? lf_node_address(counts->values) : NULL;
}

/* The rows of the block that starts at `first`, out of `length`. It has at least one. */
static uint64_t block_rows_at(const lf_loader *loader, const uint64_t *elements, uint64_t first,
                              uint64_t length)
{
    const uint64_t left = length - first;
    const uint64_t most =
        lf_div_up(left, lf_div_up(left, loader->block_rows + loader->block_rows / BLOCK_SLACK));
    uint64_t bytes = 0;

    for (uint64_t rows = 0; elements && rows < most; rows++) {
        bytes += scratch_of_row(loader, elements[first + rows]);
        if (rows && bytes > loader->block_scratch)
            return rows;
    }
    return most;
}

/* Only the rows that are kept are evaluated, so a null or an overflow in another is no error. */
static void pack_block(lf_scope *s, const visit *v, lf_array *table, void *list)
{
    const lf_tensor_set *set = &v->loader->tensors;
    lf_stream stream = lf_side_stream(s, v->context);
    lf_array *kept = v->loader->where ? kept_rows(s, v, table, stream) : NULL;

    if (kept && kept->length == 0)
        return;
    if (kept && kept->length < table->length)
        table = lf_make_gather(s, kept, lf_with_lists_decoded(s, v->context, set, table, stream));
    lf_block_list_add(s, list, lf_pack_table(s, v->context, set, table, stream));
}

typedef struct packing {
    const lf_loader *loader;
    const size_t *numbers;
    lf_block_list **results;
} packing;

static uint64_t pack_morsel(lf_scope *s, lf_context *context, void *arg, size_t index)
{
    const packing *job = arg;
    const lf_loader *loader = job->loader;
    lf_block_list *list = job->results[index] = lf_retain(lf_block_list_new(s, 0));
    const visit v = load(s, loader, context, loader->read, &loader->morsels[job->numbers[index]]);
    const uint64_t *elements;

    if (!lf_ok(s))
        return 0;
    elements = count_elements(s, &v);
    for (lf_range rows = {0}; lf_ok(s) && rows.end < v.table->length; rows.first = rows.end) {
        rows.end += block_rows_at(loader, elements, rows.first, v.table->length);
        run_step(s, pack_block, &v, rows, list);
    }
    lf_require(s, list->end_row == v.morsel->kept, LF_IO,
               "a file has changed since the loader counted its rows");
    return list->bytes;
}

static void drop_result(void *arg, size_t index)
{
    const packing *job = arg;

    lf_release(job->results[index]);
    job->results[index] = NULL;
}

size_t lf_pack_morsels(lf_scope *s, lf_loader *loader, lf_pack_order order, lf_block_list *list)
{
    packing job = {loader, order.numbers, lf_scope_alloc(s, order.count, sizeof(void *))};
    const size_t packed =
        lf_run_workers(s, loader->context,
                       &(lf_workers){pack_morsel, drop_result, &job, order.count, order.room,
                                     order.limit, &loader->visit_bytes});

    for (size_t i = 0; i < packed; i++) {
        for (size_t k = 0; lf_ok(s) && k < lf_block_count(job.results[i]); k++)
            lf_block_list_add(s, list, lf_block_at(job.results[i], k));
        drop_result(&job, i);
    }
    return packed;
}
