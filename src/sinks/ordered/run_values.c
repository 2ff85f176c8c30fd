#include "sinks/ordered/run_values.h"

#include "array/variable.h"
#include "ops/shorthand.h"
#include "rewrite/coarsen.h"
#include "rewrite/range.h"
#include "sinks/aggregate/rules.h"

/* The longest run whose measure, times `scale`, fits `type`. */
static uint64_t longest_run(lf_ptype type, uint64_t scale)
{
    const uint64_t highest = (uint64_t)lf_range_of_type(type).high;

    if (lf_is_signed(type) && scale >> 63)
        return (highest + 1) / (0 - scale);
    return scale ? highest / scale : UINT64_MAX;
}

/* The bits of the value that loses to all others. */
static i128 loser(lf_ptype type, bool is_min)
{
    if (lf_is_float(type))
        return lf_float_bits_of(type).infinity | (is_min ? 0 : lf_float_bits_of(type).sign);
    return is_min ? lf_range_of_type(type).high : lf_range_of_type(type).low;
}

static lf_run_method extreme(lf_scope *s, const lf_array *array, bool is_min)
{
    lf_node *values;

    if (!lf_rule_of(s, is_min ? LF_AGGREGATE_MIN : LF_AGGREGATE_MAX, array->type).type ||
        !(values = lf_as_bytes(s, array->values)))
        return (lf_run_method){0};
    if (!array->validity && lf_node_as_constant(values) && !lf_is_float(values->is.type))
        return (lf_run_method){{array->type, .values = array->values}, .is_constant = true};
    return (lf_run_method){
        {array->type, lf_run_fold_named(is_min ? "min" : "max", lf_ptype_name(values->is.type)),
         lf_node_or_else(s, array->validity, values, loser(values->is.type, is_min))},
        .validity = array->validity};
}

static lf_run_method sum(lf_scope *s, const lf_array *array)
{
    const lf_folded summed = lf_summed(s, array, false);
    const lf_scalar *constant = lf_ok(s) ? lf_node_as_constant(summed.values) : NULL;

    if (constant && !array->validity && lf_is_word(summed.type->ptype))
        return (lf_run_method){{summed.type}, constant->words[0]};
    return (lf_run_method){summed, .validity = array->validity};
}

/* A sum that might not fit 64 bits is exact until the end of its run, and then rounded. */
static lf_run_method mean(lf_scope *s, const lf_array *array)
{
    const lf_rule rule = lf_rule_of(s, LF_AGGREGATE_MEAN, array->type);
    lf_node *values = rule.type ? lf_node_narrowed(s, array->values, 1) : NULL;
    lf_folded summed = lf_summed(s, lf_make_numbers(s, values, array->validity), false);

    if (!lf_ok(s))
        return (lf_run_method){0};
    if (summed.fold->sum_size > sizeof(u64)) {
        summed.fold = lf_run_fold_named("sum", "rounded");
        summed.values = lf_node_cast(s, lf_zero_nulls(s, values, array->validity), LF_I128);
    }
    summed.type = lf_type_nullable(s, rule.type, false);
    return (lf_run_method){summed, .validity = array->validity,
                           .unit = rule.formula.ending == LF_END_MEAN ? rule.formula.unit : 1};
}

lf_run_method lf_method_of_measure(lf_scope *s, lf_run_measure measure, lf_ptype type)
{
    if (type != LF_I32 && type != LF_U32 && type != LF_I64 && type != LF_U64)
        lf_scope_fail(s, LF_INVALID, "lengths and run ends are 32- or 64-bit integers");
    if (measure != LF_RUN_LENGTHS && measure != LF_RUN_ENDS)
        lf_scope_fail(s, LF_INVALID, "there is no run measure %d", measure);
    return (lf_run_method){
        {lf_type_number(s, type, false)}, 1, .gives_ends = measure == LF_RUN_ENDS};
}

lf_run_method lf_method_of_aggregate(lf_scope *s, lf_aggregate aggregate, const lf_array *values)
{
    if (!lf_ok(s))
        return (lf_run_method){0};
    switch (aggregate) {
    case LF_AGGREGATE_SUM:
        return sum(s, values);
    case LF_AGGREGATE_MIN:
    case LF_AGGREGATE_MAX:
        return extreme(s, values, aggregate == LF_AGGREGATE_MIN);
    case LF_AGGREGATE_COUNT:
        return values->validity ? sum(s, lf_make_numbers(s, values->validity, NULL))
                                : lf_method_of_measure(s, LF_RUN_LENGTHS, LF_I64);
    case LF_AGGREGATE_MEAN:
        return mean(s, values);
    default:
        lf_scope_fail(s, LF_INVALID, "reduce by key takes a sum, a min, a max, a count or a mean");
        return (lf_run_method){0};
    }
}

/* Over stored runs in place of rows, a length is a sum and an end is a max. */
void lf_use_stored_runs(lf_scope *s, lf_ordered *job, lf_run_method *m)
{
    const lf_ptype type = m->folded.type->ptype;
    lf_node *measures, *most;
    lf_coarse coarse;

    if (m->folded.fold || job->input_count || !job->key_count ||
        !lf_coarsen(s, job->columns, job->key_count, &coarse))
        return;
    for (size_t i = 0; i < job->key_count; i++)
        job->columns[i] = coarse.trees[i];
    if (m->is_constant)
        return;
    measures = m->gives_ends ? coarse.ends : coarse.lengths;
    most = lf_node_literal(s, measures, (int64_t)longest_run(type, m->scale));
    measures =
        lf_node_check(s, measures, lf_node_binary(s, LF_LT, most, measures), LF_FAULT_OVERFLOW);
    measures = lf_node_binary(s, LF_MUL, measures, lf_node_literal(s, measures, (int64_t)m->scale));
    m->folded.values = lf_node_cast(s, measures, type);
    m->folded.fold = lf_run_fold_named(m->gives_ends ? "max" : "sum", lf_ptype_name(type));
}

static void add_fold(lf_ordered *job, const lf_run_fold *fold, lf_node *values, void *target)
{
    job->folded[job->folded_count++] = (lf_folded_column){fold, values, target};
}

static lf_node *plan_values(lf_scope *s, lf_outputs *outputs, const lf_run_method *m)
{
    const lf_ptype type = m->folded.type->ptype;
    lf_ordered *job = &outputs->job;
    lf_node *stored;
    void *target;

    if (m->is_constant) {
        stored = lf_outputs_take(s, outputs, type, outputs->into[1].values);
        if (lf_ok(s))
            lf_plan_store(s, outputs->plan, lf_node_slice(s, m->folded.values, 0, job->capacity),
                          stored->is.buffer->data);
        return stored;
    }
    stored = lf_outputs_place(s, outputs, type, outputs->into[1].values, &target);
    if (m->folded.fold) {
        add_fold(job, m->folded.fold, m->folded.values, target);
        return stored;
    }
    job->measure_size = lf_ptype_size(type);
    job->gives_ends = m->gives_ends;
    job->measures = (lf_measures){target, m->scale, longest_run(type, m->scale)};
    return stored;
}

/* A run has an aggregate if any of its values is valid, which takes a pass of its own. */
static lf_node *plan_validity(lf_scope *s, lf_outputs *outputs, lf_node *validity)
{
    lf_node *stored;
    void *target;

    if (!validity) {
        lf_outputs_all_valid(s, outputs, 1);
        return NULL;
    }
    stored = lf_outputs_place(s, outputs, LF_BOOL, outputs->into[1].validity, &target);
    add_fold(&outputs->job, lf_run_fold_named("max", "u8"), lf_as_bytes(s, validity), target);
    return stored;
}

/* The sums and the counts go to scratch, and are divided afterwards. */
static lf_array *plan_means(lf_scope *s, lf_outputs *outputs, const lf_run_method *m)
{
    const uint64_t runs = outputs->job.capacity;
    const lf_ptype type = m->folded.values->is.type;
    void *sums_at = lf_plan_scratch(s, outputs->plan, lf_ptype_bytes(type, runs));
    void *counts_at = lf_plan_scratch(s, outputs->plan, runs * sizeof(u64));
    lf_node *sums = lf_node_over(s, outputs->plan, type, sums_at, runs);
    lf_node *counts = lf_node_over(s, outputs->plan, LF_U64, counts_at, runs);
    lf_node *means = lf_outputs_take(s, outputs, LF_F64, outputs->into[1].values), *validity = NULL;
    lf_node *unit = lf_node_constant(s, LF_F64, lf_scalar_load(LF_F64, &m->unit), runs);

    /* The division does not know the number of runs, and so reads all of both. */
    lf_plan_clear(s, outputs->plan, sums_at, lf_ptype_bytes(type, runs));
    lf_plan_clear(s, outputs->plan, counts_at, runs * sizeof(u64));
    add_fold(&outputs->job, m->folded.fold, m->folded.values, sums_at);
    if (m->validity) {
        add_fold(&outputs->job, lf_run_fold_named("sum", "small"),
                 lf_node_cast(s, lf_as_bytes(s, m->validity), LF_U64), counts_at);
        validity = lf_outputs_take(s, outputs, LF_BOOL, outputs->into[1].validity);
        lf_outputs_store_later(s, outputs, lf_node_cast(s, counts, LF_BOOL), validity);
    } else {
        outputs->job.measure_size = sizeof(u64);
        outputs->job.measures = (lf_measures){counts_at, 1, UINT64_MAX};
        lf_outputs_all_valid(s, outputs, 1);
    }
    sums = type == LF_I128 ? lf_node_bitcast(s, lf_node_cast(s, sums, LF_U64), LF_F64)
                           : lf_node_cast(s, sums, LF_F64);
    counts = lf_node_binary(s, LF_MUL, lf_node_cast(s, counts, LF_F64), unit);
    lf_outputs_store_later(s, outputs, lf_node_binary(s, LF_DIV, sums, counts), means);
    return lf_make_column(s, m->folded.type, means, validity);
}

lf_array *lf_place_run_values(lf_scope *s, lf_outputs *outputs, const lf_run_method *m)
{
    lf_node *values;

    if (m->unit != 0)
        return plan_means(s, outputs, m);
    values = plan_values(s, outputs, m);
    return lf_make_column(s, m->folded.type, values, plan_validity(s, outputs, m->validity));
}
