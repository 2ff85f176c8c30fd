#include "sinks/decode/decode.h"

#include "array/variable.h"
#include "sinks/decode/columns.h"

#include <inttypes.h>

static uint64_t bytes_written(const lf_node *tree)
{
    return lf_stored_bytes(tree->is.type, tree->is.length);
}

static lf_node *store_in(lf_scope *s, lf_plan *plan, lf_node *tree, lf_buffer *buffer)
{
    lf_node *stored = buffer ? lf_node_plain(s, tree->is.type, buffer, tree->is.length) : NULL;

    if (stored)
        lf_plan_store(s, plan, tree, buffer->data);
    return stored;
}

static lf_node *store_anew(lf_scope *s, lf_plan *plan, lf_node *tree)
{
    return store_in(s, plan, tree, lf_plan_buffer(s, plan, bytes_written(tree)));
}

static bool fits(lf_scope *s, const lf_node *tree, const void *data, size_t bytes)
{
    return !data || (lf_require(s, bytes >= bytes_written(tree), LF_INVALID,
                                "the output has %zu bytes, and the result takes %" PRIu64, bytes,
                                bytes_written(tree)) &&
                     lf_require(s, tree->is.type != LF_BOOL || (uintptr_t)data % 8 == 0, LF_INVALID,
                                "an output bitmap must be aligned to 8 bytes"));
}

static lf_node *store_given(lf_scope *s, lf_plan *plan, lf_node *tree, void *data, size_t bytes)
{
    if (!lf_ok(s) || !tree)
        return NULL;
    if (!data)
        return store_anew(s, plan, tree);
    return store_in(s, plan, tree,
                    lf_buffer_wrap(s, (lf_memory){data, bytes, .device = plan->context->device}));
}

static lf_array *decode_into(lf_scope *s, lf_plan *plan, const lf_array *array, lf_output out)
{
    lf_node *values = array->values, *validity = array->validity;
    const uintptr_t values_at = (uintptr_t)out.values, validity_at = (uintptr_t)out.validity;
    bool in_place = false;
    size_t width;

    if (!lf_require(s, lf_type_is_fixed_width(array->type), LF_INVALID,
                    "only a fixed-width column fits the caller's output, and this is %s",
                    lf_type_name(s, array->type)))
        return NULL;
    if (out.validity && !(validity = lf_validity_of(s, array)))
        return NULL;
    if (!fits(s, values, out.values, out.values_bytes) ||
        !fits(s, validity, out.validity, out.validity_bytes))
        return NULL;
    width = values->is.type == LF_BOOL ? 0 : lf_ptype_size(values->is.type);
    for (size_t i = 0; i < 2; i++) {
        const lf_node *tree = i ? validity : values;

        in_place |= lf_check_overlap(s, tree, out.values, bytes_written(values), width);
        if (out.validity)
            lf_check_overlap(s, tree, out.validity, bytes_written(validity), 0);
    }
    if (out.values && out.validity && values_at < validity_at + bytes_written(validity) &&
        validity_at < values_at + bytes_written(values))
        return lf_fail(s, LF_INVALID, "the outputs for values and validity overlap");
    validity = store_given(s, plan, validity, out.validity, out.validity_bytes);
    if (in_place) /* the validity may depend on what the values overwrite */
        lf_plan_flush(s, plan);
    values = store_given(s, plan, values, out.values, out.values_bytes);
    return lf_make_column(s, array->type, values, array->validity ? validity : NULL);
}

/* Fixed-width columns go last, so that the steps of the others do not part their launches. */
static lf_array *decode_parts(lf_scope *s, lf_plan *plan, const lf_array *array)
{
    lf_array spec = lf_array_spec(array);

    spec.children = lf_scope_alloc(s, spec.child_count, sizeof(void *));
    for (size_t last = 0; last < 2; last++) {
        for (size_t i = 0; lf_ok(s) && i < spec.child_count; i++) {
            if (lf_type_is_fixed_width(array->children[i]->type) != last)
                continue;
            spec.children[i] = lf_plan_decode(s, plan, array->children[i], NULL);
            if (array->type->kind == LF_KIND_STRUCT)
                lf_scope_locate(s, "field '%s'", array->type->fields[i].name);
        }
    }
    spec.values = spec.values ? store_anew(s, plan, spec.values) : NULL;
    spec.validity = spec.validity ? store_anew(s, plan, spec.validity) : NULL;
    spec.type = lf_type_over(s, spec.type, spec.children);
    return lf_array_new(s, &spec);
}

lf_array *lf_plan_decode(lf_scope *s, lf_plan *plan, lf_array *array, const lf_output *into)
{
    lf_output out;

    if (!lf_read_options(s, into, &out, sizeof out) || !lf_ok(s))
        return NULL;
    if (out.values || out.validity)
        return decode_into(s, plan, array, out);
    if (lf_type_is_variable(array->type))
        return lf_plan_decode_variable(s, plan, array);
    return decode_parts(s, plan, array);
}

lf_node *lf_plan_decode_tree(lf_scope *s, lf_plan *plan, lf_node *tree)
{
    const lf_array *decoded =
        tree ? lf_plan_decode(s, plan, lf_make_numbers(s, tree, NULL), NULL) : NULL;

    return decoded ? decoded->values : NULL;
}

lf_array *lf_decode_once(lf_scope *s, lf_plan *plan, lf_array *array)
{
    lf_array *decoded = lf_plan_decode(s, plan, lf_plan_input(s, plan, array), NULL);

    return lf_plan_seal(s, plan) && lf_plan_execute(s, plan, plan->stream) ? decoded : NULL;
}

lf_array *lf_decode_now(lf_scope *s, lf_context *context, lf_array *array, lf_stream stream)
{
    return lf_decode_once(s, lf_plan_once(s, context, stream), array);
}

/* The caller's array may be decoded again, unlike those that the library makes along the way. */
static lf_array *decode_given(lf_scope *s, lf_context *context, lf_array *array, const void *unused,
                              lf_stream stream)
{
    lf_plan *plan = lf_plan_once(s, context, stream);

    if (plan)
        plan->leaves_memos = true;
    return lf_decode_once(s, plan, array);
}

lf_status lf_prepare_decode(lf_context *context, lf_array *array, const lf_output *into,
                            lf_plan **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_plan *plan = lf_plan_new(&s, context);

    lf_plan_add_result(&s, plan, lf_plan_decode(&s, plan, lf_plan_input(&s, plan, array), into));
    return lf_scope_return(&s, lf_plan_seal(&s, plan), out);
}

lf_status lf_decode(lf_context *context, lf_array *array, lf_stream stream, lf_array **out,
                    lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return lf_scope_return(&s, lf_by_columns(&s, context, array, decode_given, NULL, stream), out);
}
