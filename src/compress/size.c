#include "compress/size.h"

#include "array/variable.h"
#include "compress/column.h"
#include "runtime/transfer.h"
#include "sinks/aggregate/reduce.h"
#include "sinks/decode/decode.h"
#include "strings/strings.h"

/* Sizes saturate here, far above any limit, so that sums of them cannot wrap. */
#define MOST_BYTES ((uint64_t)1 << 56)

static uint64_t capped(u128 bytes)
{
    return (uint64_t)LF_MIN(bytes, MOST_BYTES);
}

uint64_t lf_fixed_row_size(const lf_type *type)
{
    u128 bytes = 0;

    if (lf_type_is_fixed_width(type))
        return lf_ptype_size(type->ptype);
    if (lf_type_is_variable(type))
        return sizeof(u32);
    for (size_t i = 0; i < type->field_count; i++)
        bytes += lf_fixed_row_size(type->fields[i].type);
    if (lf_type_is_fixed_size(type))
        bytes = type->size * (type->field_count ? bytes : 1);
    return capped(bytes);
}

uint64_t lf_decoded_size(lf_scope *s, lf_array *array)
{
    u128 bytes = 0;

    if (!lf_ok(s))
        return 0;
    if (lf_is_constant_size(array->type))
        return capped((u128)array->length * lf_fixed_row_size(array->type));
    if (lf_type_is_variable(array->type))
        return array->length * sizeof(u32) + lf_decoded_size(s, lf_elements_of(s, array));
    for (size_t i = 0; i < array->child_count; i++)
        bytes += lf_decoded_size(s, array->children[i]);
    return capped(bytes);
}

/* Finds the sum, minimum or maximum of unsigned `values`, where `wanted` is NULL or true. */
static uint64_t aggregate(lf_scope *s, lf_context *context, lf_aggregate kind, lf_node *values,
                          lf_node *wanted)
{
    lf_array *array = lf_make_numbers(s, values, NULL);
    lf_plan *plan = lf_plan_new(s, context);
    const lf_buffer *result =
        lf_plan_reduce(s, plan, &(lf_reduction){1, &kind, &array, wanted, .is_partial = true});
    lf_answer answer = {0};

    if (!lf_plan_execute(s, lf_plan_seal(s, plan), NULL))
        return 0;
    if (context->gpu)
        lf_copy_to_host(s, context, &answer, result->data, sizeof answer);
    else
        answer = *(const lf_answer *)result->data;
    return capped(kind == LF_AGGREGATE_SUM ? lf_total_low(answer.total) : answer.value);
}

/* Gives the `count` elements of `lists`, whose rows have `sizes`. They are a slice if the rows lie
 * side by side. Scattered rows, as in list views and dictionaries, have to be decoded. */
static lf_array *covered_elements(lf_scope *s, lf_context *context, lf_array *lists, lf_node *sizes,
                                  uint64_t count)
{
    lf_merger *merger = lf_merger_new(s);
    lf_node *starts = lf_merger_add_elements(s, merger, lists);
    lf_node *ends = lf_node_binary(s, LF_ADD, starts, lf_node_cast(s, sizes, LF_U64));
    lf_node *filled = lf_node_binary(s, LF_NE, sizes, lf_node_literal(s, sizes, 0));
    const uint64_t first = aggregate(s, context, LF_AGGREGATE_MIN, starts, filled);

    if (aggregate(s, context, LF_AGGREGATE_MAX, ends, filled) - first == count)
        return lf_make_slice(s, lf_merger_concat(s, merger), first, count);
    return lf_elements_of(s, lf_decode_to_host(s, context, lists));
}

static uint64_t size_of_elements(lf_scope *s, lf_context *context, lf_array *array)
{
    const lf_type *element = lf_type_element(s, array->type);
    lf_node *sizes =
        lf_type_is_string(array->type) ? lf_string_sizes(s, array) : lf_list_sizes(s, array);
    const uint64_t count = aggregate(s, context, LF_AGGREGATE_SUM, sizes, NULL);

    if (!lf_ok(s) || !count)
        return 0;
    if (lf_is_constant_size(element))
        return capped((u128)count * lf_fixed_row_size(element));
    return lf_uncompressed_size(s, context, covered_elements(s, context, array, sizes, count));
}

uint64_t lf_uncompressed_size(lf_scope *s, lf_context *context, lf_array *array)
{
    u128 bytes = 0;

    if (!lf_ok(s) || !array->length)
        return 0;
    if (lf_is_constant_size(array->type))
        return lf_decoded_size(s, array);
    if (lf_type_is_variable(array->type))
        return array->length * sizeof(u32) + size_of_elements(s, context, array);
    for (size_t i = 0; i < array->child_count; i++)
        bytes += lf_uncompressed_size(s, context, array->children[i]);
    return capped(bytes);
}
