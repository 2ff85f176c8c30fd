#include "sinks/group/executor.h"

#include "core/container.h"
#include "core/inner_scope.h"
#include "cuda/gpu.h"
#include "ops/shorthand.h"
#include "runtime/transfer.h"
#include "sinks/aggregate/reduce.h"
#include "sinks/decode/decode.h"
#include "sinks/ordered/filter.h"
#include "sinks/ordered/ordered.h"

#include <inttypes.h>

/* This fits any machine, and asking how much memory there is would slow so small a query. */
#define SMALL_BYTES (UINT64_C(64) << 20)

lf_executor *lf_executor_new(lf_scope *s, lf_context *context, const lf_memo *memo,
                             lf_stream stream)
{
    lf_executor *e = lf_given(s, context) ? lf_scope_alloc(s, 1, sizeof *e) : NULL;

    if (e)
        *e = (lf_executor){context,
                           stream,
                           memo,
                           lf_ranges_new(s),
                           .limit = context->options.max_decoded_bytes,
                           "the groups"};
    return lf_ok(s) ? e : NULL;
}

/* A host grants more memory than it has, and ends the process once that is used. */
bool lf_executor_charge(lf_scope *s, lf_executor *e, uint64_t bytes)
{
    if (!lf_ok(s))
        return false;
    e->held += bytes;
    if (e->held > SMALL_BYTES) {
        const lf_gpu *gpu = e->context->gpu;
        const uint64_t memory = gpu ? gpu->memory_bytes : lf_usable_memory() / 4 * 3;

        if (e->held > memory)
            lf_scope_fail(s, LF_NO_MEMORY,
                          "%s take at least %" PRIu64 " bytes, and the %s has room for "
                          "%" PRIu64,
                          e->holder, e->held, gpu ? "GPU" : "host", memory);
    }
    return lf_require(s, e->held <= e->limit, LF_LIMIT,
                      "%s take at least %" PRIu64 " bytes, past the limit of %" PRIu64, e->holder,
                      e->held, e->limit);
}

lf_buffer *lf_executor_allocate(lf_scope *s, lf_executor *e, uint64_t bytes)
{
    if (!lf_executor_charge(s, e, bytes))
        return NULL;
    return lf_allocate(s, e->context, e->context->device, bytes);
}

lf_context *lf_executor_context(lf_scope *s, const lf_executor *e, uint64_t rows, lf_device device)
{
    return rows <= LF_FEW_ROWS && device == LF_HOST ? lf_host_context(s, e->context) : e->context;
}

lf_buffer *lf_settle(lf_scope *s, const lf_executor *e, lf_buffer *buffer, uint64_t rows)
{
    lf_buffer *copy;

    if (!lf_ok(s) || rows > LF_FEW_ROWS || buffer->device == LF_HOST)
        return lf_ok(s) ? buffer : NULL;
    copy = lf_allocate(s, e->context, LF_HOST, buffer->size);
    return copy && lf_copy_to_host(s, e->context, copy->data, buffer->data, copy->size) ? copy
                                                                                        : NULL;
}

static lf_context *context_of(lf_scope *s, const lf_executor *e, const lf_node *tree)
{
    return lf_ok(s) ? lf_executor_context(s, e, tree->is.length, tree->device) : NULL;
}

static bool charge_for(lf_scope *s, lf_executor *e, const lf_node *tree)
{
    return lf_ok(s) && lf_executor_charge(s, e, lf_ptype_bytes(tree->is.type, tree->is.length));
}

lf_node *lf_stored_tree(lf_scope *s, lf_executor *e, lf_node *tree)
{
    lf_scope inner = lf_scope_inside(s);
    lf_plan *plan = charge_for(&inner, e, tree)
                        ? lf_plan_once(&inner, context_of(&inner, e, tree), e->stream)
                        : NULL;
    const lf_array *stored = NULL;

    if (plan) {
        plan->is_wide = e->is_wide;
        stored = lf_decode_once(&inner, plan, lf_make_numbers(&inner, tree, NULL));
    }
    return lf_scope_leave(s, &inner, stored ? stored->values : NULL);
}

/* Few rows on the host take less time than planning a filter does. */
static lf_node *few_rows_where(lf_scope *s, lf_executor *e, lf_node *mask)
{
    const lf_node *stored = lf_stored_tree(s, e, lf_node_cast(s, mask, LF_U8));
    const u8 *flags = stored ? lf_node_address(stored) : NULL;
    lf_buffer *rows;
    uint64_t count = 0;

    for (size_t row = 0; flags && row < mask->is.length; row++)
        count += flags[row];
    if (!lf_executor_charge(s, e, count * sizeof(u32)) ||
        !(rows = lf_allocate(s, e->context, LF_HOST, count * sizeof(u32))))
        return NULL;
    for (u32 row = 0, at = 0; at < count; at += flags[row++])
        ((u32 *)rows->data)[at] = row;
    return lf_node_plain(s, LF_U32, rows, count);
}

static lf_node *many_rows_where(lf_scope *s, lf_executor *e, lf_node *mask)
{
    lf_array *rows = lf_ok(s) ? lf_make_numbers(s, lf_row_numbers(s, mask->is.length), NULL) : NULL;
    lf_scope inner = lf_scope_inside(s);

    rows = lf_filter_now(&inner, context_of(&inner, e, mask), rows, mask, e->stream);
    rows = lf_scope_leave(s, &inner, rows);
    return lf_ok(s) && charge_for(s, e, rows->values) ? rows->values : NULL;
}

lf_node *lf_rows_where(lf_scope *s, lf_executor *e, lf_node *mask)
{
    const bool is_few = lf_ok(s) && mask->is.length <= LF_FEW_ROWS && mask->device == LF_HOST;

    return is_few ? few_rows_where(s, e, mask) : many_rows_where(s, e, mask);
}

static lf_node *running_sums(lf_scope *s, lf_executor *e, lf_node *tree, bool exclusive)
{
    lf_plan *plan = lf_plan_once(s, context_of(s, e, tree), e->stream);
    lf_buffer *sums;

    lf_plan_input_trees(s, plan, &tree, 1);
    if (!charge_for(s, e, tree) ||
        !(sums = lf_plan_buffer(s, plan, lf_ptype_bytes(tree->is.type, tree->is.length))))
        return NULL;
    lf_plan_prefix_sum(s, plan, tree, exclusive, sums->data);
    lf_plan_execute(s, lf_plan_seal(s, plan), e->stream);
    return lf_node_plain(s, tree->is.type, sums, tree->is.length);
}

lf_node *lf_running_sums(lf_scope *s, lf_executor *e, lf_node *tree, bool exclusive)
{
    lf_scope inner = lf_scope_inside(s);

    return lf_scope_leave(s, &inner, running_sums(&inner, e, tree, exclusive));
}

void lf_measure_ranges(lf_scope *s, lf_executor *e, lf_array *const *columns, size_t count,
                       lf_node *wanted, lf_bounds *out)
{
    lf_aggregate *extremes = lf_scope_alloc(s, 2 * count, sizeof *extremes);
    lf_array **twice = lf_scope_alloc(s, 2 * count, sizeof(void *));
    const lf_reduction reduction = {2 * count, extremes, twice, wanted, .pushes_down = true};
    const lf_buffer *answers;

    if (!lf_ok(s) || count == 0)
        return;
    for (size_t i = 0; i < 2 * count; i++) {
        extremes[i] = i % 2 ? LF_AGGREGATE_MAX : LF_AGGREGATE_MIN;
        twice[i] = columns[i / 2];
    }
    answers = lf_reduce_now(s, e->context, &reduction, e->memo, LF_HOST, e->stream);
    for (size_t i = 0; answers && i < count; i++) {
        const lf_answer *pair = (const lf_answer *)answers->data + 2 * i;

        out[i] = (lf_bounds){(i128)pair[0].value, (i128)pair[1].value};
    }
}
