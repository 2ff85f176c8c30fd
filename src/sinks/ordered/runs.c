/* Run-length encode and reduce by key. */
#include "runtime/transfer.h"
#include "sinks/ordered/room.h"
#include "sinks/reduce.h"

#include <inttypes.h>

/* What to give for each run: an aggregate of `values`, or else a measure of type `type`. */
typedef struct request {
    lf_context *context;
    lf_array *keys, *values;
    lf_aggregate aggregate;
    lf_run_measure measure;
    lf_ptype type;
    lf_compact_options options;
} request;

/* How that is computed: by a fold, or else as `scale` times a measure. */
typedef struct method {
    lf_folded folded;
    uint64_t scale;
    bool is_constant; /* neither: all runs give the constant that `folded.values` is */
    lf_node *validity;
} method;

static uint64_t highest(lf_ptype type)
{
    return UINT64_MAX >> (64 - 8 * lf_ptype_size(type) + lf_is_signed(type));
}

static method measured(lf_scope *s, lf_ptype type, uint64_t scale)
{
    return (method){{lf_type_number(s, type, false)}, scale};
}

/* The longest run whose measure, times `scale`, fits `type`. */
static uint64_t longest_run(lf_ptype type, uint64_t scale)
{
    if (lf_is_signed(type) && scale >> 63)
        return (highest(type) + 1) / (0 - scale);
    return scale ? highest(type) / scale : UINT64_MAX;
}

/* The value that loses to all others. */
static lf_node *loser(lf_scope *s, const lf_node *like, bool is_min)
{
    const lf_ptype type = like->is.type;
    const size_t bits = 8 * lf_ptype_size(type);
    const u128 sign = (u128)1 << (bits - 1);
    u128 value = is_min ? sign * 2 - 1 : 0;

    if (lf_is_signed(type))
        value ^= sign;
    if (lf_is_float(type)) /* infinity */
        value = (sign - ((u128)1 << (bits == 16   ? 10
                                     : bits == 32 ? 23
                                                  : 52))) |
                (is_min ? 0 : sign);
    return lf_node_constant(s, type, (lf_scalar){{(u64)value, (u64)(value >> 64)}},
                            like->is.length);
}

static method extreme(lf_scope *s, const lf_array *array, bool is_min)
{
    lf_node *values;

    if (!lf_rule_of(s, is_min ? LF_AGGREGATE_MIN : LF_AGGREGATE_MAX, array->type).type ||
        !(values = lf_as_bytes(s, array->values)))
        return (method){0};
    if (!array->validity && lf_node_as_constant(values) && !lf_is_float(values->is.type))
        return (method){{array->type, .values = array->values}, .is_constant = true};
    return (method){
        {array->type, lf_run_fold_named(is_min ? "min" : "max", lf_ptype_name(values->is.type)),
         array->validity ? lf_node_select(s, array->validity, values, loser(s, values, is_min))
                         : values},
        .validity = array->validity};
}

static method sum(lf_scope *s, const lf_array *array)
{
    const lf_folded summed = lf_summed(s, array, false);
    const lf_scalar *constant = lf_ok(s) ? lf_node_as_constant(summed.values) : NULL;

    if (constant && !array->validity && lf_is_word(summed.type->ptype))
        return (method){{summed.type}, constant->words[0]};
    return (method){summed, .validity = array->validity};
}

static method choose_method(lf_scope *s, const request *r)
{
    if (!r->values) {
        if (r->type != LF_I32 && r->type != LF_U32 && r->type != LF_I64 && r->type != LF_U64)
            lf_scope_fail(s, LF_INVALID, "lengths and run ends are 32- or 64-bit integers");
        if (r->measure != LF_RUN_LENGTHS && r->measure != LF_RUN_ENDS)
            lf_scope_fail(s, LF_INVALID, "there is no run measure %d", r->measure);
        return measured(s, r->type, 1);
    }
    if (r->values->length != r->keys->length)
        lf_scope_fail(s, LF_INVALID, "there are %" PRIu64 " keys but %" PRIu64 " values",
                      r->keys->length, r->values->length);
    switch (r->aggregate) {
    case LF_AGGREGATE_SUM:
        return sum(s, r->values);
    case LF_AGGREGATE_MIN:
    case LF_AGGREGATE_MAX:
        return extreme(s, r->values, r->aggregate == LF_AGGREGATE_MIN);
    case LF_AGGREGATE_COUNT:
        return r->values->validity ? sum(s, lf_make_numbers(s, r->values->validity, NULL))
                                   : measured(s, LF_I64, 1);
    default:
        lf_scope_fail(s, LF_INVALID, "reduce by key takes a sum, a min, a max or a count");
        return (method){0};
    }
}

/* Nulls become zeros, and the validity a second key. */
static void set_keys(lf_scope *s, lf_ordered *job, const lf_array *keys)
{
    lf_node *values = lf_as_bytes(s, keys->values);

    job->column_count = job->key_count = keys->validity ? 2 : 1;
    job->columns[0] = values;
    if (keys->validity) {
        job->columns[0] = lf_node_select(s, keys->validity, values, lf_node_literal(s, values, 0));
        job->columns[1] = lf_as_bytes(s, keys->validity);
    }
}

/* Over stretches in place of rows, a length is a sum and an end is a max. */
static void coarsen(lf_scope *s, lf_ordered *job, method *m, bool gives_ends)
{
    const lf_ptype type = m->folded.type->ptype;
    lf_node *measures, *most;
    lf_coarse coarse;

    if (job->input_count || !lf_coarsen(s, job->columns, job->key_count, &coarse))
        return;
    for (size_t i = 0; i < job->key_count; i++)
        job->columns[i] = coarse.trees[i];
    if (m->is_constant)
        return;
    measures = gives_ends ? coarse.ends : coarse.lengths;
    most = lf_node_literal(s, measures, (int64_t)longest_run(type, m->scale));
    measures =
        lf_node_check(s, measures, lf_node_binary(s, LF_LT, most, measures), LF_FAULT_OVERFLOW);
    measures = lf_node_binary(s, LF_MUL, measures, lf_node_literal(s, measures, (int64_t)m->scale));
    m->folded.values = lf_node_cast(s, measures, type);
    m->folded.fold = lf_run_fold_named(gives_ends ? "max" : "sum", lf_ptype_name(type));
}

static void plan_fold(lf_scope *s, lf_plan *plan, lf_ordered job, const lf_run_fold *fold,
                      lf_node *values, void *target)
{
    job.fold = fold;
    job.columns[job.column_count] = values;
    job.targets[job.column_count++] = target;
    lf_plan_ordered(s, plan, &job);
}

static lf_array *place_keys(lf_scope *s, lf_room *room, const lf_array *keys)
{
    const lf_output into = room->into[0];
    lf_node *values = lf_room_place(s, room, keys->type->ptype, into.values, &room->job.targets[0]);

    if (keys->validity)
        return lf_make_column(
            s, keys->type, values,
            lf_room_place(s, room, LF_BOOL, into.validity, &room->job.targets[1]));
    lf_room_all_valid(s, room, 0);
    return lf_make_column(s, keys->type, values, NULL);
}

static lf_node *plan_values(lf_scope *s, lf_room *room, const method *m, bool gives_ends)
{
    const lf_ptype type = m->folded.type->ptype;
    lf_ordered job = room->job;
    lf_node *stored;
    void *target;

    if (m->is_constant) {
        stored = lf_room_take(s, room, type, room->into[1].values);
        if (lf_ok(s))
            lf_plan_store(s, room->plan, lf_node_slice(s, m->folded.values, 0, job.capacity),
                          stored->is.buffer->data);
        lf_plan_ordered(s, room->plan, &job);
        return stored;
    }
    stored = lf_room_place(s, room, type, room->into[1].values, &target);
    if (m->folded.fold) {
        plan_fold(s, room->plan, job, m->folded.fold, m->folded.values, target);
        return stored;
    }
    job.measure_size = lf_ptype_size(type);
    job.gives_ends = gives_ends;
    job.measures = (lf_measures){target, m->scale, longest_run(type, m->scale)};
    lf_plan_ordered(s, room->plan, &job);
    return stored;
}

/* A run has an aggregate if any of its values is valid, which takes a pass of its own. */
static lf_node *plan_validity(lf_scope *s, lf_room *room, lf_node *validity)
{
    lf_node *stored;
    void *target;

    if (!validity) {
        lf_room_all_valid(s, room, 1);
        return NULL;
    }
    stored = lf_room_place(s, room, LF_BOOL, room->into[1].validity, &target);
    if (room->job.capacity)
        plan_fold(s, room->plan, room->job, lf_run_fold_named("max", "u8"),
                  lf_as_bytes(s, validity), target);
    return stored;
}

/* With room for at most `runs` runs. With none, the plan only counts them. */
static lf_plan *prepare(lf_scope *s, const request *r, uint64_t runs)
{
    const bool gives_ends = r->measure == LF_RUN_ENDS;
    lf_plan *plan = lf_plan_new(s, r->context);
    lf_array *results[2];
    lf_node *values;
    lf_room room;
    method m;

    if (!lf_require(s, lf_type_is_fixed_width(r->keys->type) && r->keys->type->ptype != LF_I256,
                    LF_INVALID, "keys have 1 to 16 bytes, and these are %s",
                    lf_type_name(s, r->keys->type)))
        return NULL;
    m = choose_method(s, r);
    room = lf_room_open(s, plan, &r->options, LF_MIN(runs, r->keys->length));
    set_keys(s, &room.job, r->keys);
    if (lf_ok(s) && !m.folded.fold)
        coarsen(s, &room.job, &m, gives_ends);
    if (!lf_ok(s))
        return NULL;
    room.job.capacity = LF_MIN(room.job.capacity, room.job.columns[0]->is.length);
    lf_room_fit(s, &room, 0, r->keys->type);
    lf_room_fit(s, &room, 1, m.folded.type);
    if (runs == 0)
        room.job.most = UINT64_MAX;
    results[0] = place_keys(s, &room, r->keys);
    values = plan_values(s, &room, &m, gives_ends);
    results[1] = lf_make_column(s, m.folded.type, values, plan_validity(s, &room, m.validity));
    lf_room_guard(s, &room, r->keys);
    lf_room_guard(s, &room, r->values);
    return lf_room_close(s, &room, results, 2);
}

/* Brings the inputs to the device, once for all plans. */
static void admit(lf_scope *s, request *r, const lf_compact_options *options)
{
    const lf_context *context = r->context;
    const lf_array *keys = r->keys;

    if (!lf_given(s, context) || !lf_given(s, keys) ||
        !lf_read_options(s, options, &r->options, sizeof r->options))
        return;
    r->keys = lf_move_array(s, r->context, r->keys, context->device);
    if (r->values)
        r->values = lf_move_array(s, r->context, r->values, context->device);
}

static lf_status prepare_public(lf_scope *s, request r, const lf_compact_options *options,
                                lf_plan **out)
{
    admit(s, &r, options);
    return lf_scope_return(s, prepare(s, &r, UINT64_MAX), out);
}

static lf_status run_public(lf_scope *s, request r, const lf_compact_options *options,
                            lf_stream stream, lf_array **out_keys, lf_array **out_values)
{
    uint64_t runs = UINT64_MAX;
    lf_array *keys, *values;
    lf_plan *plan;

    admit(s, &r, options);
    if (lf_given(s, out_keys) && lf_given(s, out_values) && lf_is_unsized(&r.options)) {
        lf_plan_execute(s, plan = prepare(s, &r, 0), stream);
        runs = LF_MAX(lf_plan_read_count(s, plan), 1);
    }
    lf_plan_execute(s, plan = prepare(s, &r, runs), stream);
    keys = lf_plan_result_at(s, plan, 0);
    values = lf_plan_result_at(s, plan, 1);
    if (out_values)
        *out_values = lf_ok(s) ? lf_retain(values) : NULL;
    return lf_scope_return(s, keys, out_keys);
}

lf_status lf_prepare_run_length_encode(lf_context *context, lf_array *keys, lf_run_measure measure,
                                       lf_ptype type, const lf_compact_options *options,
                                       lf_plan **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return prepare_public(&s, (request){context, keys, .measure = measure, .type = type}, options,
                          out);
}

lf_status lf_run_length_encode(lf_context *context, lf_array *keys, lf_run_measure measure,
                               lf_ptype type, const lf_compact_options *options, lf_stream stream,
                               lf_array **out_keys, lf_array **out_measures, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return run_public(&s, (request){context, keys, .measure = measure, .type = type}, options,
                      stream, out_keys, out_measures);
}

lf_status lf_prepare_reduce_by_key(lf_context *context, lf_array *keys, lf_array *values,
                                   lf_aggregate aggregate, const lf_compact_options *options,
                                   lf_plan **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    (void)lf_given(&s, values);
    return prepare_public(&s, (request){context, keys, values, aggregate}, options, out);
}

lf_status lf_reduce_by_key(lf_context *context, lf_array *keys, lf_array *values,
                           lf_aggregate aggregate, const lf_compact_options *options,
                           lf_stream stream, lf_array **out_keys, lf_array **out_aggregates,
                           lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    (void)lf_given(&s, values);
    return run_public(&s, (request){context, keys, values, aggregate}, options, stream, out_keys,
                      out_aggregates);
}
