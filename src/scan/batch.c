/* The morsels of a batch run side by side, so that some are on the bus while others are lowered,
 * planned and decoded. Each runs on a stream of its own, and waits for no other. */
#include "scan/batch.h"

#include "runtime/side_stream.h"
#include "runtime/transfer.h"
#include "scan/read_plan.h"
#include "sinks/decode/decode.h"
#include "sinks/ordered/filter.h"

#include <inttypes.h>

/* The bounds of a dictionary that is decoded once for several batches. */
#define SMALL_STORED_BYTES 4096
#define SMALL_DECODED_BYTES 65536

static void finalize(void *self)
{
    lf_scan_batch *batch = self;

    for (size_t i = 0; i < batch->division.morsel_count; i++) {
        lf_scope_close(&batch->division.morsels[i].memory);
        lf_release(batch->division.morsels[i].result);
    }
    lf_scope_close(&batch->memory);
    lf_release(batch->cache);
    lf_release(batch->loading);
    lf_release(batch->context);
}

lf_scan_batch *lf_scan_batch_new(lf_scope *s, const lf_pipeline *pipeline, lf_context *context,
                                 lf_unit_cache *cache, lf_range bounds, uint64_t load_limit)
{
    lf_context *loading = load_limit ? lf_context_metered(s, context, load_limit) : context;
    lf_scan_batch *batch = lf_scope_new(s, sizeof *batch, finalize);

    if (batch) {
        batch->pipeline = pipeline;
        batch->context = lf_retain(context);
        batch->loading = lf_retain(loading);
        batch->cache = lf_retain(cache);
        batch->bounds = bounds;
        batch->memory = lf_scope_open(&batch->failure);
    }
    return batch;
}

/* Plans to read some columns of the rows within `bounds`, less the units that the mask rules out.
 * Sets *rows to the rows that are left. */
static lf_read_plan plan_read(lf_scope *s, const lf_scan_batch *batch, lf_projection columns,
                              lf_range bounds, lf_selection *rows)
{
    const lf_pipeline *pipeline = batch->pipeline;
    const lf_range trimmed = batch->mask.bits ? lf_mask_trim(&batch->mask, bounds) : bounds;
    const lf_selection all = lf_selection_clip(s, batch->rows, trimmed, 0);
    lf_read_plan plan = lf_read_plan_new(s, pipeline->file, columns, all);

    *rows = batch->mask.bits ? lf_mask_narrow(s, &batch->mask, all, plan.units) : all;
    if (rows->ranges != all.ranges)
        plan = lf_read_plan_new(s, pipeline->file, columns, *rows);
    for (size_t i = 0; i < lf_unit_count(plan.units); i++) {
        lf_read_unit *unit = lf_unit_at(plan.units, i);

        unit->is_shared = lf_selection_next(pipeline->rows, unit->rows.first) < bounds.first ||
                          lf_selection_next(pipeline->rows, bounds.end) < unit->rows.end;
    }
    return plan;
}

static bool fetch(lf_scope *s, lf_scan_batch *batch, const lf_read_plan *plan, bool keeps_all)
{
    const lf_pipeline *pipeline = batch->pipeline;
    const lf_fetcher fetcher = {batch->loading, pipeline->readers, &batch->bytes_read,
                                &pipeline->rows, pipeline->request.options.verify_checksums};

    return lf_fetch_through(s, batch->cache, &fetcher, plan->units, keeps_all);
}

/* The same strings as plain bytes; or NULL if they are too large or damaged, and then each batch
 * decodes them. With a dictionary in every column, they take a quarter of one batch's limit. */
static lf_array *decode_shared(lf_scope *s, const lf_scan_batch *batch, lf_array *strings)
{
    static const char kind;
    const uint64_t share = batch->context->options.max_decoded_bytes / 4 /
                               LF_MAX(batch->pipeline->request.needed.count, 1) +
                           1;
    lf_array *plain = lf_memo_find(&strings->memo, &kind, 0);
    lf_scope attempt = lf_scope_open(NULL);
    lf_context *context;

    if (plain)
        return plain;
    context =
        lf_context_reconfigured(&attempt, batch->context, 0, LF_MIN(share, SMALL_DECODED_BYTES));
    plain = lf_decode_now(&attempt, context, strings, lf_side_stream(&attempt, batch->context));
    plain = plain ? lf_memo_add(s, &strings->memo, &kind, 0, plain) : NULL;
    lf_scope_close(&attempt);
    return plain;
}

/* A small dictionary takes as many launches to decode as the rows that use it. So one that serves
 * several batches is decoded once for them all. */
static void decode_dictionaries(lf_scope *s, const lf_scan_batch *batch, const lf_unit_list *units)
{
    for (size_t i = 0; lf_ok(s) && i < lf_unit_count(units); i++) {
        lf_read_unit *unit = lf_unit_at(units, i);
        lf_array *plain;

        if (!unit->is_shared || unit->extent.size > SMALL_STORED_BYTES ||
            !lf_type_is_string(unit->array->type) ||
            unit->array->length >= lf_range_rows(unit->rows) ||
            !(plain = lf_retain(decode_shared(s, batch, unit->array))))
            continue;
        lf_release(unit->array);
        unit->array = plain;
    }
}

static lf_array *load(lf_scope *s, lf_scan_batch *batch, const lf_read_plan *plan, bool keeps_all)
{
    if (fetch(s, batch, plan, keeps_all) && batch->context->works_ahead)
        decode_dictionaries(s, batch, plan->units);

    /* Lowering leaves a few small tables on the host, and whatever the CPU has decompressed. */
    return lf_move_array(s, batch->loading, lf_read_plan_assemble(s, plan), batch->context->device);
}

/* A fault names neither file nor column, so the parts of `table`, which holds `rows`, are decoded
 * one by one to find them. A value that overflows its widened type is such a fault too. */
static void locate_fault(lf_scope *s, const lf_scan_batch *batch, lf_array *table,
                         lf_selection rows)
{
    const lf_file *file = batch->pipeline->file;
    const lf_range members = lf_file_members_of(file, rows);
    const bool may_be_in_part =
        s->status == LF_CORRUPT || (s->status == LF_ARITHMETIC && file->member_count > 1);

    for (uint64_t i = members.first, first = 0; may_be_in_part && i < members.end; i++) {
        const uint64_t count = lf_selection_count(rows, file->spans[i]);

        for (size_t k = 0; count && k < table->child_count; k++) {
            lf_scope attempt = lf_scope_open(NULL);

            lf_decode_now(&attempt, batch->context,
                          lf_make_slice(&attempt, table->children[k], first, count), NULL);
            if (lf_scope_close(&attempt) == s->status) {
                lf_scope_locate(s, "column '%s'", table->type->fields[k].name);
                lf_scope_locate(s, "%s", file->members[i].fragment->source->name);
                return;
            }
        }
        first += count;
    }
    if (lf_range_rows(members) == 1)
        lf_scope_locate(s, "%s", file->members[members.first].fragment->source->name);
}

/* Some rows of a batch, while its condition is tested on them. */
typedef struct tested_part {
    lf_scan_batch *batch;
    lf_range bounds;
    lf_scope memory; /* holds the mask */
    lf_mask mask;
} tested_part;

/* The tested units stay in the cache, for the morsels that need them too. */
static void test_part(lf_scope *s, void *arg, size_t index, size_t worker)
{
    tested_part *part = (tested_part *)arg + index;
    lf_scan_batch *batch = part->batch;
    const lf_request *request = &batch->pipeline->request;
    const bool is_apart = batch->pipeline->file->has_columns_apart;
    lf_selection rows;
    const lf_read_plan plan =
        plan_read(s, batch, is_apart ? request->tested : request->needed, part->bounds, &rows);
    lf_array *table = load(s, batch, &plan, true);
    lf_stream stream = lf_side_stream(s, batch->context);
    lf_mask mask;

    if (!lf_ok(s))
        return;
    mask = lf_mask_new(s, batch->context, request->predicate, table, rows,
                       plan.type->field_count < request->needed.count, stream);
    locate_fault(s, batch, table, rows);
    part->memory = lf_scope_open(s->err);
    if (lf_ok(s)) {
        part->mask = lf_mask_join(&part->memory, &mask, 1);
        s->status = part->memory.status;
    }
}

static lf_mask test_rows(lf_scope *s, lf_scan_batch *batch)
{
    const lf_pipeline *pipeline = batch->pipeline;
    const lf_selection cuts = pipeline->divides
                                  ? lf_cut_tested(s, batch->context, pipeline->file,
                                                  &pipeline->request, batch->rows, batch->bounds)
                                  : (lf_selection){&batch->bounds, 1};
    tested_part *parts = lf_scope_alloc(s, cuts.count, sizeof *parts);
    lf_mask *masks = lf_scope_alloc(s, cuts.count, sizeof *masks), all;

    if (!lf_ok(s))
        return (lf_mask){0};
    for (size_t i = 0; i < cuts.count; i++)
        parts[i] = (tested_part){batch, cuts.ranges[i]};
    lf_parallel_for(s, batch->context->threads, cuts.count, test_part, parts);
    for (size_t i = 0; i < cuts.count; i++)
        masks[i] = parts[i].mask;
    all = lf_mask_join(s, masks, cuts.count);
    for (size_t i = 0; i < cuts.count; i++)
        lf_scope_close(&parts[i].memory);
    return all;
}

/* Remote units are fetched for all morsels at once, since neighbours in a file then share a request
 * whatever their column, and all requests wait together. */
static void prefetch(lf_scope *s, lf_scan_batch *batch)
{
    lf_selection rows;
    const lf_read_plan plan =
        plan_read(s, batch, batch->pipeline->request.projection, batch->bounds, &rows);

    fetch(s, batch, &plan, true);
}

/* The columns of the result, from a table that may have more after them. */
static lf_array *first_columns(lf_scope *s, lf_array *table, size_t count)
{
    lf_type spec;

    if (!lf_ok(s) || table->child_count <= count)
        return lf_ok(s) ? table : NULL;
    spec = lf_type_spec(table->type);
    spec.field_count = count;
    return lf_make_array(s, lf_type_new(s, &spec), table->length, table->validity, NULL,
                         table->children, count);
}

static void load_morsel(lf_scope *s, lf_scan_batch *batch, lf_morsel *morsel)
{
    const lf_pipeline *pipeline = batch->pipeline;
    const lf_read_plan plan = plan_read(s, batch, batch->division.groups[morsel->group].columns,
                                        morsel->bounds, &morsel->rows);
    lf_array *table =
        first_columns(s, load(s, batch, &plan, false), pipeline->request.projection.count);

    if (lf_request_filters(&pipeline->request))
        morsel->mask = lf_mask_of(s, &batch->mask, morsel->rows);
    morsel->table =
        pipeline->arrangement ? lf_make_arranged(s, table, pipeline->arrangement) : table;
}

void lf_charge(lf_scope *s, const lf_context *context, const lf_array *table,
               atomic_uint_least64_t *total)
{
    const uint64_t limit = context->options.max_decoded_bytes;
    uint64_t bytes = 0, held;

    if (lf_ok(s) && (s->status = lf_array_bytes(table, &bytes, s->err)) == LF_OK &&
        (held = atomic_fetch_add(total, bytes) + bytes) > limit)
        lf_scope_fail(s, LF_LIMIT,
                      "this takes at least %" PRIu64 " decoded bytes, past the limit of %" PRIu64,
                      held, limit);
}

static bool is_decoded(const lf_pipeline *pipeline)
{
    return pipeline->decodes || lf_request_filters(&pipeline->request);
}

/* Whether some of the morsel's units are larger in memory than they are in their file. */
static bool was_unpacked(const lf_file *file, const lf_morsel *morsel)
{
    const lf_range members = lf_file_members_of(file, morsel->rows);

    for (uint64_t i = members.first; i < members.end; i++)
        if (file->members[i].fragment->format->unpack)
            return true;
    return false;
}

static lf_array *run_morsel(lf_scope *s, lf_scan_batch *batch, const lf_morsel *morsel)
{
    const lf_pipeline *pipeline = batch->pipeline;
    lf_context *context = batch->context;
    lf_stream stream;
    lf_array *result;

    if (!is_decoded(pipeline) && !(pipeline->compacts && was_unpacked(pipeline->file, morsel)))
        return morsel->table;
    if (pipeline->decode_limit &&
        !(context = lf_context_reconfigured(s, context, 0, pipeline->decode_limit)))
        return NULL;
    stream = lf_side_stream(s, context);
    if (!is_decoded(pipeline))
        result = lf_make_resident(s, context, morsel->table, stream);
    else if (pipeline->sink)
        result = pipeline->sink(s, pipeline->sink_arg, context, morsel->table, stream);
    else if (morsel->mask)
        result = lf_filter_now(s, context, morsel->table, morsel->mask, stream);
    else
        result = lf_decode_now(s, context, morsel->table, stream);
    locate_fault(s, batch, morsel->table, morsel->rows);
    if (is_decoded(pipeline) && !pipeline->sink)
        lf_charge(s, context, result, &batch->bytes_decoded);
    return result;
}

lf_array *lf_join_decoded(lf_scope *s, lf_context *context, lf_array *const *tables, size_t count)
{
    lf_stream stream = lf_side_stream(s, context);

    return lf_decode_now(s, context, lf_make_concat(s, tables, count), stream);
}

/* Makes the result of a group's first morsel that of them all. */
static void join_group(lf_scope *s, lf_scan_batch *batch, const lf_column_group *group)
{
    lf_morsel *morsels = batch->division.morsels + group->first_morsel;
    lf_array **parts = lf_scope_alloc(s, group->morsel_count, sizeof(void *)), *joined;

    for (size_t i = 0; parts && i < group->morsel_count; i++)
        parts[i] = morsels[i].result;
    joined = is_decoded(batch->pipeline)
                 ? lf_join_decoded(s, batch->context, parts, group->morsel_count)
                 : lf_make_concat(s, parts, group->morsel_count);
    for (size_t i = 0; i < group->morsel_count; i++) {
        lf_release(morsels[i].result);
        morsels[i].result = i ? NULL : lf_retain(joined);
    }
}

static void finish_morsel(lf_scope *s, void *arg, size_t index, size_t worker)
{
    lf_scan_batch *batch = arg;
    lf_morsel *morsel = &batch->division.morsels[index];
    lf_column_group *group = &batch->division.groups[morsel->group];

    if (!morsel->table)
        return;
    morsel->result = lf_retain(run_morsel(s, batch, morsel));
    morsel->table = NULL;
    lf_scope_close(&morsel->memory);
    if (lf_scope_close(s) == LF_OK && group->morsel_count > 1 &&
        ++group->finished == group->morsel_count)
        join_group(s, batch, group);
}

/* Few batches may decode at once, so each does beforehand what takes no memory. Decoding meets any
 * fault again, and can say where it is. */
static void measure_morsel(const lf_scan_batch *batch, const lf_morsel *morsel)
{
    lf_scope s = lf_scope_open(NULL);
    lf_stream stream;

    if (batch->pipeline->decodes && !batch->pipeline->sink && !morsel->mask &&
        (stream = lf_side_stream(&s, batch->context)))
        lf_measure_ahead(&s, batch->context, morsel->table, stream);
    lf_scope_close(&s);
}

static void start_morsel(lf_scope *s, void *arg, size_t index, size_t worker)
{
    lf_scan_batch *batch = arg;
    lf_morsel *morsel = &batch->division.morsels[index];

    morsel->memory = lf_scope_open(s->err);
    load_morsel(&morsel->memory, batch, morsel);
    morsel->memory.err = NULL;
    s->status = morsel->memory.status;
    if (lf_ok(s) && !batch->may_decode)
        measure_morsel(batch, morsel);
    if (lf_ok(s) && batch->may_decode)
        finish_morsel(s, batch, index, worker);
}

static void for_each_morsel(lf_scan_batch *batch, lf_task *task)
{
    lf_parallel_for(&batch->memory, batch->context->threads, batch->division.morsel_count, task,
                    batch);
}

void lf_scan_batch_load(lf_scan_batch *batch)
{
    const lf_pipeline *pipeline = batch->pipeline;
    const lf_request *request = &pipeline->request;
    const lf_file *file = pipeline->file;
    lf_scope *s = &batch->memory;

    batch->rows = lf_selection_clip(s, pipeline->rows, batch->bounds, 0);
    if (pipeline->tests_first)
        batch->mask = test_rows(s, batch);
    if (pipeline->divides)
        batch->division = lf_divide(s, batch->context, file, request, batch->rows, batch->bounds);
    else /* A unit of several columns must be asked for alike each time, for the cache. */
        batch->division = lf_undivided(
            s, file->has_columns_apart ? request->projection : request->needed, batch->bounds);
    if (file->is_remote && batch->division.morsel_count > 1)
        prefetch(s, batch);
    for_each_morsel(batch, start_morsel);
}

static lf_array *join_columns(lf_scope *s, const lf_scan_batch *batch)
{
    const lf_division *d = &batch->division;
    const lf_projection projection = batch->pipeline->request.projection;
    const lf_type *type = lf_file_type(s, batch->pipeline->file, projection);
    lf_array **fields = lf_scope_alloc(s, projection.count, sizeof(void *));

    if (!lf_ok(s))
        return NULL;
    for (const lf_column_group *group = d->groups; group < d->groups + d->group_count; group++) {
        const lf_array *table = d->morsels[group->first_morsel].result;

        for (size_t i = 0; i < table->child_count; i++)
            fields[group->places[i]] = table->children[i];
    }
    return lf_make_array(s, lf_type_over(s, type, fields), fields[0]->length,
                         d->morsels[0].result->validity, NULL, fields, projection.count);
}

static void verify_member(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const lf_scan_batch *batch = arg;
    const lf_file *file = batch->pipeline->file;

    index += lf_file_members_of(file, batch->rows).first;
    if (lf_selection_next(batch->rows, file->spans[index].first) < file->spans[index].end)
        lf_source_verify(s, file->members[index].fragment->source);
}

/* A file that has changed is the cause of whatever else went wrong. */
static void verify_sources(lf_scan_batch *batch)
{
    const lf_range members = lf_file_members_of(batch->pipeline->file, batch->rows);
    lf_error cause;
    lf_scope s = lf_scope_open(&cause);

    if (batch->memory.status == LF_CANCELLED ||
        lf_parallel_for(&s, batch->context->threads, lf_range_rows(members), verify_member, batch))
        return;
    batch->failure = cause;
    batch->memory.status = cause.status;
}

void lf_scan_batch_finish(lf_scan_batch *batch)
{
    lf_scope *s = &batch->memory;

    for_each_morsel(batch, finish_morsel);
    if (lf_ok(s))
        batch->result =
            batch->pipeline->divides ? join_columns(s, batch) : batch->division.morsels->result;
    verify_sources(batch);
}
