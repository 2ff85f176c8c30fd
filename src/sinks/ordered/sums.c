/* The types of sums, and the prefix sum. */
#include "sinks/aggregate/rules.h"
#include "sinks/decode/decode.h"
#include "sinks/ordered/outputs.h"

#include <inttypes.h>

static const lf_type *sum_type(lf_scope *s, const lf_type *of, bool keep_type)
{
    const lf_type *type = lf_rule_of(s, LF_AGGREGATE_SUM, of).type;

    if (!lf_require(s, !keep_type || (of->ptype != LF_BOOL && of->ptype != LF_F16), LF_INVALID,
                    "%s cannot be summed in its own type", lf_type_name(s, of)))
        return NULL;
    return lf_type_nullable(s, keep_type && of->kind == LF_KIND_NUMBER ? of : type, false);
}

lf_folded lf_summed(lf_scope *s, const lf_array *array, bool keep_type)
{
    const lf_type *type = lf_ok(s) ? sum_type(s, array->type, keep_type) : NULL;
    const char *fold;
    lf_node *values;
    size_t size;

    if (!type)
        return (lf_folded){0};
    values = array->values;
    size = lf_ptype_size(values->is.type);
    if (type->kind == LF_KIND_DECIMAL)
        fold = "decimal";
    else if (lf_is_word(type->ptype) && !keep_type && size < 8 &&
             array->length >> (63 - 8 * size) == 0)
        fold = "small";
    else
        fold = lf_ptype_name(type->ptype);
    values = lf_zero_nulls(s, values, array->validity);
    return (lf_folded){type, lf_run_fold_named("sum", fold), lf_node_cast(s, values, type->ptype)};
}

static lf_array *plan_sums(lf_scope *s, lf_plan *plan, lf_array *array,
                           const lf_prefix_sum_options *given)
{
    lf_prefix_sum_options options;
    lf_node *sums, *validity = NULL;
    lf_folded summed;
    lf_outputs outputs;

    if (!lf_read_options(s, given, &options, sizeof options) || !lf_ok(s))
        return NULL;
    summed = lf_summed(s, array, options.keep_type);
    outputs = (lf_outputs){plan, .job.capacity = array->length, .given = lf_bytes_new(s)};
    lf_read_options(s, options.into, &outputs.into[0], sizeof(lf_output));
    lf_outputs_fit(s, &outputs, 0, summed.type);
    if (!lf_require(s, outputs.job.capacity == array->length, LF_INVALID,
                    "the output holds %" PRIu64 " rows, and the result has %" PRIu64,
                    outputs.job.capacity, array->length))
        return NULL;
    if (array->validity || outputs.into[0].validity) {
        validity = lf_outputs_take(s, &outputs, LF_BOOL, outputs.into[0].validity);
        lf_outputs_guard(s, &outputs, array);
        if (lf_ok(s))
            lf_plan_store(s, plan, lf_validity_of(s, array), validity->is.buffer->data);
    }
    sums = lf_outputs_place(s, &outputs, summed.type->ptype, outputs.into[0].values,
                            &outputs.job.targets[0]);
    lf_check_overlap(s, summed.values, outputs.into[0].values,
                     lf_ptype_bytes(summed.type->ptype, array->length),
                     lf_ptype_size(summed.type->ptype));
    outputs.job.column_count = 1;
    outputs.job.columns[0] = summed.values;
    outputs.job.fold = summed.fold;
    outputs.job.is_exclusive = options.exclusive;
    outputs.job.input_count = lf_input_count(s, plan, options.input_count);
    lf_outputs_guard_count(s, &outputs);
    lf_plan_ordered(s, plan, &outputs.job);
    return lf_make_column(s, summed.type, sums, array->validity ? validity : NULL);
}

lf_status lf_prepare_prefix_sum(lf_context *context, lf_array *array,
                                const lf_prefix_sum_options *options, lf_plan **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_plan *plan = lf_plan_new(&s, context);

    lf_plan_add_result(&s, plan, plan_sums(&s, plan, lf_plan_input(&s, plan, array), options));
    return lf_scope_return(&s, lf_plan_seal(&s, plan), out);
}

lf_status lf_prefix_sum(lf_context *context, lf_array *array, const lf_prefix_sum_options *options,
                        lf_stream stream, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_plan *plan = lf_plan_new(&s, context);
    lf_array *sums = plan_sums(&s, plan, lf_plan_input(&s, plan, array), options);

    lf_plan_execute(&s, lf_plan_seal(&s, plan), stream);
    return lf_scope_return(&s, sums, out);
}
