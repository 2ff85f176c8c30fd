#include "sinks/ordered/outputs.h"

#include "sinks/decode/decode.h"

static void *own_memory(lf_scope *s, lf_node *stored)
{
    return lf_ok(s) ? stored->is.buffer->data : NULL;
}

bool lf_is_unsized(const lf_compact_options *options)
{
    return !options->capacity && !options->into[0] && !options->into[1];
}

lf_node *lf_input_count(lf_scope *s, lf_plan *plan, lf_array *count)
{
    lf_node *tree = count ? lf_integers_of(s, lf_plan_input(s, plan, count), "input count") : NULL;

    if (!tree || !lf_require(s, tree->is.type == LF_U64 && tree->is.length == 1, LF_INVALID,
                             "the input count must be one u64"))
        return NULL;
    return tree;
}

lf_outputs lf_outputs_open(lf_scope *s, lf_plan *plan, const lf_compact_options *options,
                           uint64_t rows)
{
    lf_outputs outputs = {plan, .later = lf_bytes_new(s), .given = lf_bytes_new(s)};

    for (size_t i = 0; i < LF_COUNT(outputs.into); i++)
        lf_read_options(s, options->into[i], &outputs.into[i], sizeof(lf_output));
    outputs.job.input_count = lf_input_count(s, plan, options->input_count);
    outputs.job.capacity = 1;
    outputs.count = lf_outputs_take(s, &outputs, LF_U64, options->count);
    outputs.job.count = own_memory(s, outputs.count);
    outputs.job.most = outputs.job.capacity =
        options->capacity ? LF_MIN(options->capacity, rows) : rows;
    return outputs;
}

static uint64_t rows_in(lf_ptype type, const void *data, size_t bytes)
{
    if (!data)
        return UINT64_MAX;
    return type == LF_BOOL ? LF_MIN(bytes / 8, UINT64_MAX / 64) * 64 : bytes / lf_ptype_size(type);
}

void lf_outputs_fit(lf_scope *s, lf_outputs *outputs, size_t index, const lf_type *type)
{
    const lf_output *into = &outputs->into[index];

    if (!lf_require(s, lf_type_is_fixed_width(type) || !(into->values || into->validity),
                    LF_INVALID,
                    "only a fixed-width column fits the caller's output, and this is %s",
                    lf_type_name(s, type)) ||
        !lf_type_is_fixed_width(type))
        return;
    outputs->job.capacity =
        LF_MIN(outputs->job.capacity, rows_in(type->ptype, into->values, into->values_bytes));
    outputs->job.capacity =
        LF_MIN(outputs->job.capacity, rows_in(LF_BOOL, into->validity, into->validity_bytes));
    outputs->job.most = outputs->job.capacity;
}

static void note_given(lf_scope *s, lf_outputs *outputs, lf_memory memory)
{
    const uintptr_t start = (uintptr_t)memory.data;

    for (size_t i = 0; lf_ok(s) && i < LF_ITEM_COUNT(*outputs->given, lf_memory); i++) {
        const lf_memory *other = &LF_ITEMS(*outputs->given, lf_memory)[i];

        if (start < (uintptr_t)other->data + other->bytes &&
            (uintptr_t)other->data < start + memory.bytes)
            lf_scope_fail(s, LF_INVALID, "two outputs overlap");
    }
    lf_bytes_add(s, outputs->given, &memory, sizeof memory);
}

lf_node *lf_outputs_take(lf_scope *s, lf_outputs *outputs, lf_ptype type, void *given)
{
    const uint64_t rows = outputs->job.capacity;
    const uint64_t bytes = lf_stored_bytes(type, rows);

    if (!given)
        return lf_node_plain(s, type, lf_plan_buffer(s, outputs->plan, bytes), rows);
    if (type == LF_BOOL && (uintptr_t)given % 8)
        return lf_fail(s, LF_INVALID, "an output bitmap must be aligned to 8 bytes");
    note_given(s, outputs, (lf_memory){given, bytes});
    return lf_node_over(s, outputs->plan, type, given, rows);
}

void lf_outputs_store_later(lf_scope *s, lf_outputs *outputs, lf_node *tree, lf_node *stored)
{
    if (lf_ok(s))
        lf_bytes_add(s, outputs->later, &(lf_store){tree, own_memory(s, stored)}, sizeof(lf_store));
}

lf_node *lf_outputs_place(lf_scope *s, lf_outputs *outputs, lf_ptype type, void *given,
                          void **target)
{
    lf_node *stored = lf_outputs_take(s, outputs, type, given);

    *target = own_memory(s, stored);
    if (type == LF_BOOL) {
        *target = lf_plan_scratch(s, outputs->plan, outputs->job.capacity);

        /* The bytes past the count are packed into bits too. */
        lf_plan_clear(s, outputs->plan, *target, outputs->job.capacity);
        lf_outputs_store_later(
            s, outputs,
            lf_node_cast(s, lf_node_over(s, outputs->plan, LF_U8, *target, outputs->job.capacity),
                         LF_BOOL),
            stored);
    }
    return stored;
}

void lf_outputs_all_valid(lf_scope *s, lf_outputs *outputs, size_t index)
{
    if (outputs->into[index].validity)
        lf_outputs_store_later(
            s, outputs, lf_node_constant(s, LF_BOOL, (lf_scalar){{1}}, outputs->job.capacity),
            lf_outputs_take(s, outputs, LF_BOOL, outputs->into[index].validity));
}

typedef struct guard {
    const lf_memory *outputs;
    size_t count;
} guard;

static lf_node *guard_tree(lf_scope *s, void *arg, lf_node *tree)
{
    const guard *g = arg;

    for (size_t i = 0; i < g->count; i++)
        lf_check_overlap(s, tree, g->outputs[i].data, g->outputs[i].bytes, 0);
    return tree;
}

void lf_outputs_guard(lf_scope *s, const lf_outputs *outputs, const lf_array *input)
{
    if (!lf_ok(s) || !input || !outputs->given->size)
        return;
    lf_map_trees(
        s, (lf_array *)input, guard_tree,
        &(guard){LF_ITEMS(*outputs->given, lf_memory), LF_ITEM_COUNT(*outputs->given, lf_memory)});
}

void lf_outputs_guard_count(lf_scope *s, const lf_outputs *outputs)
{
    if (lf_ok(s) && outputs->job.input_count)
        lf_outputs_guard(s, outputs, lf_make_numbers(s, outputs->job.input_count, NULL));
}

lf_plan *lf_outputs_close(lf_scope *s, lf_outputs *outputs, lf_array *const *results, size_t count)
{
    lf_outputs_guard_count(s, outputs);
    lf_plan_flush(s, outputs->plan);
    for (size_t i = 0; lf_ok(s) && i < LF_ITEM_COUNT(*outputs->later, lf_store); i++) {
        const lf_store *store = &LF_ITEMS(*outputs->later, lf_store)[i];

        lf_plan_store(s, outputs->plan, store->tree, store->target);
    }
    for (size_t i = 0; i < count; i++)
        lf_plan_add_result(s, outputs->plan, results[i]);
    if (lf_ok(s))
        lf_plan_add_count(s, outputs->plan, lf_make_numbers(s, outputs->count, NULL));
    return lf_plan_seal(s, outputs->plan);
}
