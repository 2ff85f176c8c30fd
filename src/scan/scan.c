/* A scan spends its budget like this: a third on the batch that the caller still holds, a third on
 * the new batch with its scratch, and a sixth on compressed segments. The rest is for freed memory
 * that waits to be reused. */
#include "scan/scan.h"

#include "core/map.h"
#include "runtime/transfer.h"
#include "scan/fetch.h"
#include "sinks/decode.h"

#include <inttypes.h>

#define DEFAULT_CPU_BUDGET (UINT64_C(256) << 20)
#define DEFAULT_GPU_BUDGET (UINT64_C(4) << 30)
#define FIRST_GUESS_ROWS 65536 /* when the size of a row depends on the data */
#define GUESSED_BYTES 32

static void drop_leaves(lf_bytes *leaves)
{
    for (size_t i = 0; i < LF_ITEM_COUNT(*leaves, lf_leaf); i++)
        lf_release(LF_ITEMS(*leaves, lf_leaf)[i].array);
    leaves->size = 0;
}

static void finalize(void *self)
{
    lf_scan *scan = self;

    drop_leaves(&scan->kept);
    lf_bytes_free(&scan->kept);
    lf_scope_close(&scan->memory);
}

static double row_bytes_of(const lf_type *type, bool *varies)
{
    double bytes = type->nullable / 8.0;

    if (lf_type_is_fixed_width(type))
        return bytes + (double)lf_ptype_bytes(type->ptype, 8) / 8;
    if (lf_type_is_variable(type)) {
        *varies = true;
        return bytes + GUESSED_BYTES;
    }
    if (lf_type_is_fixed_size(type))
        return bytes +
               type->size * (type->field_count ? row_bytes_of(type->fields[0].type, varies) : 1);
    for (size_t i = 0; i < type->field_count; i++)
        bytes += row_bytes_of(type->fields[i].type, varies);
    return bytes;
}

static void start(lf_scope *s, lf_scan *scan, lf_context *context, const lf_scan_options *options)
{
    uint64_t budget;

    scan->request = lf_request_read(s, scan->file, options);
    scan->type = lf_request_batch_type(s, scan->file, &scan->request);
    if (!lf_ok(s))
        return;
    budget = scan->request.options.memory_budget;
    scan->context = budget ? lf_context_limited(s, context, budget / 3 + 1, budget / 3 + 1)
                           : lf_scope_own(s, lf_retain(context));
    budget = budget ? budget : context->gpu ? DEFAULT_GPU_BUDGET : DEFAULT_CPU_BUDGET;
    scan->decoded_bytes = LF_MIN(budget / 3, context->options.max_decoded_bytes);
    scan->stored_bytes = budget / 6;
    scan->row_bytes = row_bytes_of(scan->type, &scan->rows_vary);
    scan->most_rows =
        scan->rows_vary && !scan->request.options.batch_rows ? FIRST_GUESS_ROWS : UINT64_MAX;
    scan->rows = lf_request_rows(s, scan->context, scan->file, &scan->request);
    scan->next_row = lf_selection_next(scan->rows, 0);
}

lf_scan *lf_scan_new(lf_scope *s, lf_context *context, lf_file *file,
                     const lf_scan_options *options)
{
    const bool given = lf_given(s, context) && lf_given(s, file);
    lf_scan *scan = given ? lf_scope_new(s, sizeof *scan, finalize) : NULL;

    if (!scan)
        return NULL;
    scan->memory = lf_scope_open(s->err);
    scan->file = lf_scope_own(&scan->memory, lf_retain(file));
    start(&scan->memory, scan, context, options);
    s->status = scan->memory.status;
    return lf_ok(s) ? scan : NULL;
}

lf_status lf_scan_open(lf_context *context, lf_file *file, const lf_scan_options *options,
                       lf_scan **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return lf_scope_return(&s, lf_scan_new(&s, context, file, options), out);
}

/* Batches of a power of two rows, at multiples of it, end where most segments do and reuse one
 * another's memory. An eighth is left for scratch. */
static uint64_t batch_size(const lf_scan *scan)
{
    const double fit = 0.875 * (double)scan->decoded_bytes / LF_MAX(scan->row_bytes, 0.125);
    const uint64_t rows = LF_MIN((uint64_t)LF_MIN(fit, 0x1p48), scan->most_rows);

    return (uint64_t)1 << (63 - __builtin_clzll(rows | 1));
}

static lf_range batch_range(const lf_scan *scan, uint64_t size)
{
    const uint64_t first = scan->next_row, most = scan->request.options.batch_rows;
    const uint64_t end = most && most <= size ? first + most : (first / size + 1) * size;

    return (lf_range){first, LF_MIN(end, scan->request.rows.end)};
}

/* Gives `recipe` the leaves that the batch before has kept. */
static void reuse_leaves(lf_scope *s, const lf_scan *scan, lf_recipe *recipe)
{
    lf_map known = {0};

    for (size_t i = 0; i < LF_ITEM_COUNT(scan->kept, lf_leaf); i++) {
        const lf_leaf *leaf = &LF_ITEMS(scan->kept, lf_leaf)[i];
        lf_map_value *value = lf_map_at(s, &known, leaf->layout, 0);

        if (value)
            value->pointer = leaf->array;
    }
    for (size_t i = 0; lf_ok(s) && i < lf_leaf_count(recipe); i++) {
        const lf_map_value *value = lf_map_at(s, &known, lf_leaf_at(recipe, i)->layout, 0);

        lf_leaf_at(recipe, i)->array = value ? lf_retain(value->pointer) : NULL;
    }
    lf_map_free(&known);
}

/* Reads and keeps the leaves that reach past the batch. Read apart from the others, they do not
 * keep those in memory too. */
static void keep_leaves(lf_scope *s, lf_scan *scan, lf_recipe *recipe, uint64_t end)
{
    reuse_leaves(s, scan, recipe);
    drop_leaves(&scan->kept);
    if (end == scan->request.rows.end || !lf_fetch(s, scan->context, recipe, end, NULL))
        return;
    for (size_t i = 0; i < lf_leaf_count(recipe); i++) {
        const lf_leaf *leaf = lf_leaf_at(recipe, i);

        if (lf_leaf_outlasts(leaf, end) && lf_bytes_add(s, &scan->kept, leaf, sizeof *leaf))
            lf_retain(leaf->array);
    }
}

/* Would fewer rows need much fewer bytes, and are these too many? */
static bool reads_too_much(const lf_scan *scan, const lf_recipe *recipe, lf_range rows)
{
    uint64_t total = 0, avoidable = 0;

    for (size_t i = 0; i < lf_leaf_count(recipe); i++) {
        const lf_leaf *leaf = lf_leaf_at(recipe, i);

        total += leaf->layout->bytes;
        if (leaf->end && leaf->end - leaf->layout->rows > rows.first)
            avoidable += leaf->layout->bytes;
    }
    return total > scan->stored_bytes && avoidable > total / 8;
}

/* A fault names no column, so they are decoded one by one to find it. */
static void find_culprit(lf_scope *s, lf_context *context, const lf_array *table)
{
    for (size_t i = 0; i < table->child_count; i++) {
        lf_scope attempt = lf_scope_open(NULL);

        lf_decode_now(&attempt, context, table->children[i], NULL);
        if (lf_scope_close(&attempt) == LF_CORRUPT) {
            lf_scope_locate(s, "column '%s'", table->type->fields[i].name);
            return;
        }
    }
}

/* Sets *too_large, and may or may not fail, if a smaller range is worth trying. */
static lf_array *read_batch(lf_scope *s, lf_scan *scan, lf_range rows, bool *too_large)
{
    const unsigned arrangement = scan->request.options.arrangement;
    const lf_range all = scan->request.rows;
    const lf_progress progress = {&scan->request.options,
                                  {rows.first - all.first, rows.end - all.first},
                                  all.end - all.first,
                                  pthread_self()};
    lf_recipe *recipe =
        lf_recipe_new(s, scan->file, &scan->request.needed, lf_selection_clip(s, scan->rows, rows));
    lf_array *table, *batch;

    *too_large = reads_too_much(scan, recipe, rows);
    if (*too_large || !lf_progress_report(s, &progress, 0, 1))
        return NULL;
    keep_leaves(s, scan, recipe, rows.end);
    lf_fetch(s, scan->context, recipe, LF_ALL_LEAVES, &progress);
    /* One schema throughout: a batch too large for its offsets is LF_LIMIT, and so is halved. */
    table = lf_make_arranged(s, lf_recipe_assemble(s, recipe),
                             arrangement ? arrangement : LF_SMALL_OFFSETS);
    if (!table)
        return NULL;
    batch = scan->digest ? scan->digest(s, scan->digest_arg, scan->context, table)
                         : lf_request_decode(s, scan->context, &scan->request, table);
    *too_large = (s->status == LF_LIMIT || s->status == LF_NO_MEMORY) && table->length > 1;
    if (s->status == LF_LIMIT && scan->request.options.memory_budget)
        lf_scope_locate(s, "a memory budget of %" PRIu64 " bytes is too small for this file",
                        scan->request.options.memory_budget);
    if (s->status == LF_CORRUPT)
        find_culprit(s, scan->context, table);
    if (scan->file->volume_count == 1)
        lf_scope_locate(s, "%s", scan->file->volumes[0]->source->name);
    return batch;
}

static void learn_row_bytes(lf_scan *scan, const lf_array *batch)
{
    uint64_t bytes;

    if (scan->rows_vary && batch->length >= 16 && lf_array_bytes(batch, &bytes, NULL) == LF_OK)
        scan->row_bytes = (double)bytes / (double)batch->length;
}

/* Tries the next range of rows. Gives a reference to its batch, or NULL if there is none yet. */
static lf_array *advance(lf_scan *scan)
{
    const uint64_t size = batch_size(scan);
    const lf_range rows = batch_range(scan, size);
    lf_scope s = lf_scope_open(&scan->failure);
    bool too_large = false;
    lf_array *batch = read_batch(&s, scan, rows, &too_large);

    if (too_large) {
        scan->failure.status = LF_OK;
        scan->most_rows = (rows.end - rows.first + 1) / 2;
    } else if (batch) {
        learn_row_bytes(scan, batch);
        scan->most_rows = size * 4;
        scan->next_row = lf_selection_next(scan->rows, rows.end);
    }
    batch = batch && batch->length ? lf_retain(batch) : NULL;
    lf_scope_close(&s);
    return batch;
}

lf_array *lf_scan_batch(lf_scope *s, lf_scan *scan)
{
    lf_array *batch = NULL;

    while (!batch && scan->failure.status == LF_OK && scan->next_row < scan->request.rows.end)
        batch = advance(scan);
    if (scan->failure.status != LF_OK)
        return lf_fail(s, scan->failure.status, "%s", scan->failure.message);
    return batch ? lf_scope_own(s, batch) : NULL;
}

lf_status lf_scan_next(lf_scan *scan, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const bool given = lf_given(&s, scan) && lf_given(&s, out);

    return lf_scope_return(&s, given ? lf_scan_batch(&s, scan) : NULL, out);
}

void lf_scan_release(lf_scan *scan)
{
    lf_release(scan);
}
