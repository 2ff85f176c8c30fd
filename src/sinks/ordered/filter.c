/* Filter. One column with a capacity set beforehand takes a single pass. Otherwise the mask is
 * stored and ranked once, which gives the count before anything is allocated, and serves all
 * columns. */
#include "sinks/ordered/filter.h"

#include "ops/shorthand.h"
#include "rewrite/plan_cache.h"
#include "rewrite/pushdown.h"
#include "runtime/transfer.h"
#include "sinks/decode/columns.h"
#include "sinks/decode/decode.h"
#include "sinks/ordered/outputs.h"
#include "sinks/take/take.h"

#include <inttypes.h>

typedef struct filtering {
    lf_outputs *outputs;
    lf_bytes *stores;
    lf_array *row_numbers; /* of the flagged rows, once a column needs them */
    bool is_exact;         /* the capacity is the count */
    bool takes_later;      /* row numbers stand in for strings and lists, until take_rest */
} filtering;

static lf_node *filter_tree(lf_scope *s, filtering *f, lf_node *tree, void *given)
{
    lf_store store = {lf_as_bytes(s, tree)};
    lf_node *kept =
        lf_ok(s) ? lf_outputs_place(s, f->outputs, tree->is.type, given, &store.target) : NULL;

    lf_bytes_add(s, f->stores, &store, sizeof store);
    return kept;
}

/* The row numbers past the count are zero, so that the whole gather is safe to evaluate. */
static lf_array *row_numbers(lf_scope *s, filtering *f, uint64_t rows)
{
    lf_node *kept;

    if (f->row_numbers)
        return f->row_numbers;
    kept = filter_tree(s, f, lf_row_numbers(s, rows), NULL);
    if (lf_ok(s) && !f->is_exact)
        lf_plan_clear(s, f->outputs->plan, kept->is.buffer->data, kept->is.buffer->size);
    return f->row_numbers = lf_make_numbers(s, kept, NULL);
}

static lf_array *filter_array(lf_scope *s, filtering *f, lf_array *array, lf_output into)
{
    lf_array **fields = lf_ok(s) ? lf_scope_alloc(s, array->child_count, sizeof(void *)) : NULL;
    lf_node *values, *validity;

    if (!fields)
        return NULL;
    if (!lf_type_is_fixed_width(array->type) && array->type->kind != LF_KIND_STRUCT)
        return f->takes_later ? row_numbers(s, f, array->length)
                              : lf_make_gather(s, row_numbers(s, f, array->length), array);
    values = array->values ? filter_tree(s, f, array->values, into.values) : NULL;
    validity = array->validity ? filter_tree(s, f, array->validity, into.validity) : NULL;
    for (size_t i = 0; i < array->child_count; i++)
        fields[i] = filter_array(s, f, array->children[i], (lf_output){0});
    return lf_make_array(s, array->type, f->outputs->job.capacity, validity, values, fields,
                         array->child_count);
}

static lf_node *mask_for(lf_scope *s, const lf_array *array, const lf_array *mask)
{
    if (!lf_require(s, mask->length == array->length, LF_INVALID,
                    "the mask has %" PRIu64 " rows, not %" PRIu64, mask->length, array->length))
        return NULL;
    return lf_truth_of(s, mask);
}

static lf_plan *prepare(lf_scope *s, lf_context *context, lf_array *array, lf_array *mask,
                        const lf_compact_options *options, bool takes_later)
{
    lf_plan *plan = lf_plan_new(s, context);
    lf_outputs outputs;
    filtering f = {&outputs, lf_bytes_new(s), .takes_later = takes_later};
    const lf_store *stores;
    lf_array *kept;
    size_t count;

    array = lf_plan_input(s, plan, array);
    mask = lf_given(s, mask) ? lf_plan_input(s, plan, mask) : NULL;
    if (!lf_ok(s))
        return NULL;
    outputs = lf_outputs_open(s, plan, options, array->length);
    outputs.job.mask = mask_for(s, array, mask);
    lf_outputs_fit(s, &outputs, 0, array->type);
    kept = filter_array(s, &f, array, outputs.into[0]);
    if (!array->validity)
        lf_outputs_all_valid(s, &outputs, 0);
    lf_outputs_guard(s, &outputs, array);
    lf_outputs_guard(s, &outputs, mask);
    if (!lf_ok(s))
        return NULL;
    stores = LF_ITEMS(*f.stores, lf_store);
    count = LF_ITEM_COUNT(*f.stores, lf_store);
    if (lf_type_is_fixed_width(array->type)) {
        for (size_t i = 0; i < count; i++) {
            outputs.job.columns[i] = stores[i].tree;
            outputs.job.targets[i] = stores[i].target;
        }
        outputs.job.column_count = count;
        lf_plan_ordered(s, plan, &outputs.job);
    } else {
        const lf_flagged flagged =
            lf_plan_flags(s, plan, outputs.job.mask, outputs.job.input_count);

        lf_plan_count(s, plan, &flagged, outputs.job.most, outputs.job.count);
        lf_plan_compact(s, plan, &flagged, stores, count, outputs.job.capacity);
    }
    return lf_outputs_close(s, &outputs, &kept, 1);
}

/* Puts the rows of strings and lists of `array` in place of their numbers in `kept`. */
static lf_array *take_rest(lf_scope *s, lf_context *context, lf_array *array, lf_array *kept,
                           lf_stream stream)
{
    lf_array **fields;

    if (!lf_ok(s) || lf_type_is_fixed_width(array->type))
        return lf_ok(s) ? kept : NULL;
    if (array->type->kind != LF_KIND_STRUCT)
        return lf_gather_now(s, context, array, kept, stream);
    fields = lf_scope_alloc(s, array->child_count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < array->child_count; i++)
        fields[i] = take_rest(s, context, array->children[i], kept->children[i], stream);
    return lf_make_array(s, lf_type_over(s, array->type, fields), kept->length, kept->validity,
                         NULL, fields, array->child_count);
}

typedef struct counted {
    lf_flagged flagged;
    uint64_t count;
    lf_array *numbers; /* of the flagged rows, if they are so few that they may be looked up */
} counted;

static lf_array *filter_counted(lf_scope *s, lf_context *context, lf_array *array, const void *arg,
                                lf_stream stream)
{
    const counted *rows = arg;
    lf_plan *plan = lf_plan_once(s, context, stream);
    lf_outputs outputs;
    filtering f = {&outputs, lf_bytes_new(s), .is_exact = true, .takes_later = true};
    lf_array *kept;

    if (!(array = lf_plan_input(s, plan, array)))
        return NULL;
    outputs = lf_outputs_open(s, plan, &(lf_compact_options){0}, rows->count);
    kept = filter_array(s, &f, array, (lf_output){0});
    if (lf_ok(s))
        lf_plan_compact(s, plan, &rows->flagged, LF_ITEMS(*f.stores, lf_store),
                        LF_ITEM_COUNT(*f.stores, lf_store), outputs.job.capacity);
    lf_plan_execute(s, lf_outputs_close(s, &outputs, NULL, 0), stream);
    return take_rest(s, context, array, kept, stream);
}

static lf_array *flagged_numbers(lf_scope *s, lf_context *context, uint64_t length,
                                 const counted *rows, lf_stream stream)
{
    return filter_counted(s, context, lf_make_numbers(s, lf_row_numbers(s, length), NULL), rows,
                          stream);
}

static lf_array *look_up_or_filter(lf_scope *s, lf_context *context, lf_array *array,
                                   const void *arg, lf_stream stream)
{
    const counted *rows = arg;

    if (rows->numbers && lf_keeps_all_bytecode(s, context, array))
        return lf_gather_now(s, context, array, rows->numbers, stream);
    return filter_counted(s, context, array, rows, stream);
}

static bool has_many_chunks(const lf_array *table)
{
    enum { MANY_CHUNKS = 64 };

    for (size_t i = 0; table->type->kind == LF_KIND_STRUCT && i < table->child_count; i++)
        if (lf_count_chunks(table->children[i]) >= MANY_CHUNKS)
            return true;
    return false;
}

/* A resident table keeps the bytecode of its columns, so a lookup has no chunks to plan. */
static lf_array *filter_resident(lf_scope *s, lf_context *context, lf_array *array, counted rows,
                                 lf_stream stream)
{
    enum { ROWS_PER_LOOKUP = 64 };

    if (lf_ok(s) && context->gpu && !array->on_host && has_many_chunks(array) &&
        rows.count <= array->length / ROWS_PER_LOOKUP)
        rows.numbers = flagged_numbers(s, context, array->length, &rows, stream);
    return lf_by_columns(s, context, array, look_up_or_filter, &rows, stream);
}

static counted count_flagged(lf_scope *s, lf_context *context, const lf_array *array,
                             lf_array *mask, const lf_compact_options *options, lf_stream stream)
{
    lf_plan *plan = lf_plan_new(s, context);
    counted rows = {0};
    lf_outputs outputs;

    if (!lf_given(s, array) || !lf_given(s, mask) || !(mask = lf_plan_input(s, plan, mask)))
        return rows;
    outputs = lf_outputs_open(s, plan, options, array->length);
    rows.flagged = lf_plan_flags(s, plan, mask_for(s, array, mask), outputs.job.input_count);
    lf_plan_count(s, plan, &rows.flagged, outputs.job.most, outputs.job.count);
    lf_outputs_guard(s, &outputs, array);
    lf_outputs_guard(s, &outputs, mask);
    lf_plan_execute(s, lf_outputs_close(s, &outputs, NULL, 0), stream);
    rows.count = lf_plan_read_count(s, plan);
    return rows;
}

static lf_buffer *plan_flagging(lf_scope *s, lf_plan *plan, const lf_sink_job *job, lf_node **mask,
                                const void *unused)
{
    lf_buffer *flags = lf_plan_buffer(s, plan, lf_flagged_bytes((*mask)->is.length));

    if (*(const bool *)job->arg)
        lf_push_down_trees(s, mask, 1, NULL);
    lf_plan_input_trees(s, plan, mask, 1);
    if (lf_ok(s))
        lf_plan_flags_into(s, plan, *mask, flags->data);
    return flags;
}

static counted flag_now(lf_scope *s, lf_context *context, lf_node *mask, bool pushes_down,
                        const lf_memo *memo, lf_stream stream)
{
    const lf_sink_job job = {plan_flagging, &pushes_down, &mask, 1,
                             .answers_on = lf_ok(s) ? context->device : LF_HOST};
    const lf_buffer *flags = lf_ok(s) ? lf_run_job(s, context, &job, memo, stream) : NULL;
    counted rows = {0};

    if (flags)
        rows.flagged = lf_flagged_at(s, flags->device, flags->data, mask->is.length);
    if (lf_ok(s) && context->gpu)
        lf_copy_to_host(s, context, &rows.count, lf_node_address(rows.flagged.count),
                        sizeof rows.count);
    else if (lf_ok(s))
        rows.count = *(const uint64_t *)lf_node_address(rows.flagged.count);
    return rows;
}

lf_array *lf_filter_now(lf_scope *s, lf_context *context, lf_array *array, lf_node *mask,
                        lf_stream stream)
{
    const counted rows = flag_now(s, context, mask, false, NULL, stream);

    return filter_counted(s, context, array, &rows, stream);
}

/* Whether a column is gathered by a join. Its bytecode could not be kept. */
static bool has_transient_column(const lf_array *table)
{
    for (size_t i = 0; i < table->child_count; i++)
        if (table->children[i]->values && table->children[i]->values->is.is_transient)
            return true;
    return false;
}

lf_array *lf_filter_table(lf_scope *s, lf_context *context, lf_array *table, lf_node *mask,
                          const lf_memo *memo, lf_stream stream)
{
    enum { ROWS_PER_LOOKUP = 12 }; /* Compacting would first have to plan all chunks. */
    const counted rows = flag_now(s, context, mask, true, memo, stream);
    lf_array *numbers;

    if (!lf_ok(s) || !memo || !context->gpu || table->on_host || !has_many_chunks(table) ||
        has_transient_column(table) || rows.count > table->length / ROWS_PER_LOOKUP)
        return filter_counted(s, context, table, &rows, stream);
    numbers = flagged_numbers(s, context, table->length, &rows, stream);
    (void)lf_keeps_all_bytecode(s, context, table); /* This compiles it now, for later filters. */
    return lf_gather_now(s, context, table, numbers, stream);
}

lf_status lf_prepare_filter(lf_context *context, lf_array *array, lf_array *mask,
                            const lf_compact_options *options, lf_plan **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_compact_options own;

    lf_read_options(&s, options, &own, sizeof own);
    return lf_scope_return(&s, prepare(&s, context, array, mask, &own, false), out);
}

lf_status lf_filter(lf_context *context, lf_array *array, lf_array *mask,
                    const lf_compact_options *options, lf_stream stream, lf_array **out,
                    lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_compact_options own;
    lf_plan *plan;

    if (lf_read_options(&s, options, &own, sizeof own) && lf_is_unsized(&own)) {
        const counted rows = count_flagged(&s, context, array, mask, &own, stream);

        return lf_scope_return(&s, filter_resident(&s, context, array, rows, stream), out);
    }
    if (lf_given(&s, context) && lf_given(&s, array))
        array = lf_move_array(&s, context, array, context->device);
    plan = prepare(&s, context, array, mask, &own, true);
    lf_plan_execute(&s, plan, stream);
    return lf_scope_return(
        &s, take_rest(&s, context, array, lf_plan_result_at(&s, plan, 0), stream), out);
}
