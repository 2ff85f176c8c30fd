#include "rewrite/guard.h"
#include "sinks/ordered/ordered.h"

static lf_node *node_at(lf_scope *s, lf_device device, lf_ptype type, const void *data,
                        uint64_t rows)
{
    const lf_memory memory = {data, lf_ptype_bytes(type, rows), device};

    return lf_node_plain(s, type, lf_buffer_wrap(s, memory), rows);
}

lf_node *lf_node_over(lf_scope *s, const lf_plan *plan, lf_ptype type, const void *data,
                      uint64_t rows)
{
    return node_at(s, lf_ok(s) ? plan->context->device : LF_HOST, type, data, rows);
}

lf_node *lf_node_below(lf_scope *s, lf_node *count, uint64_t rows)
{
    lf_node *zeros = lf_node_constant(s, LF_U8, (lf_scalar){{0}}, rows);

    return lf_node_binary(s, LF_LT, lf_node_sequence(s, LF_U64, 0, 1, rows),
                          lf_node_gather(s, zeros, count));
}

lf_node *lf_node_run_ends(lf_scope *s, lf_node *changes, lf_node *input_count)
{
    const uint64_t pairs = lf_ok(s) ? changes->is.length : 0;
    lf_node *ends[] = {changes, lf_node_constant(s, LF_BOOL, (lf_scalar){{1}}, 1)};

    if (input_count) {
        lf_node *has_next = lf_node_slice(s, lf_node_below(s, input_count, pairs + 1), 1, pairs);

        ends[0] = lf_node_binary(s, LF_OR, changes, lf_node_unary(s, LF_NOT, has_next));
    }
    return lf_node_concat(s, ends, 2);
}

static lf_node *with(lf_scope *s, lf_operator code, lf_node *x, int64_t literal)
{
    return lf_node_binary(s, code, x, lf_node_literal(s, x, literal));
}

/* Adds up the bits of each word in pairs, then in fours, in eights, and all. */
static lf_node *count_ones(lf_scope *s, lf_node *x)
{
    x = lf_node_binary(s, LF_SUB, x, with(s, LF_AND, with(s, LF_SHR, x, 1), 0x5555555555555555));
    x = lf_node_binary(s, LF_ADD, with(s, LF_AND, x, 0x3333333333333333),
                       with(s, LF_AND, with(s, LF_SHR, x, 2), 0x3333333333333333));
    x = with(s, LF_AND, lf_node_binary(s, LF_ADD, x, with(s, LF_SHR, x, 4)), 0x0f0f0f0f0f0f0f0f);
    return with(s, LF_SHR, with(s, LF_MUL, x, 0x0101010101010101), 56);
}

/* The bitmap ends with a word of no rows, so that the last of the ranks is the count. */
static uint64_t words_for(uint64_t rows)
{
    return rows / 64 + 2;
}

/* The ranks follow the bitmap, at the next multiple of 64 bytes. */
static uint64_t first_rank_word(uint64_t rows)
{
    return lf_round_up(words_for(rows), 8);
}

uint64_t lf_flagged_bytes(uint64_t rows)
{
    return (first_rank_word(rows) + words_for(rows)) * sizeof(u64);
}

lf_flagged lf_flagged_at(lf_scope *s, lf_device device, const void *memory, uint64_t rows)
{
    const u64 *bits = memory, *before = bits + first_rank_word(rows);

    return (lf_flagged){{bits, before},
                        node_at(s, device, LF_BOOL, bits, rows),
                        node_at(s, device, LF_U64, before + words_for(rows) - 1, 1)};
}

void lf_plan_flags_into(lf_scope *s, lf_plan *plan, lf_node *mask, void *memory)
{
    const uint64_t rows = mask->is.length, words = words_for(rows);
    u64 *bits = memory, *before = bits + first_rank_word(rows);

    /* The padding is cleared too, since all of the memory may be copied. */
    lf_plan_clear(s, plan, bits + rows / 64, (first_rank_word(rows) - rows / 64) * sizeof(u64));
    lf_plan_store(s, plan, mask, bits);
    lf_plan_ordered(
        s, plan,
        &(lf_ordered){.column_count = 1,
                      .columns = {count_ones(s, lf_node_over(s, plan, LF_U64, bits, words))},
                      .targets = {before},
                      .fold = lf_run_fold_named("sum", "small"),
                      .is_exclusive = true,
                      .capacity = words});
}

lf_flagged lf_plan_flags(lf_scope *s, lf_plan *plan, lf_node *mask, lf_node *input_count)
{
    const uint64_t rows = lf_ok(s) ? mask->is.length : 0;
    void *memory = lf_plan_scratch(s, plan, lf_flagged_bytes(rows));

    if (lf_ok(s) && input_count) {
        lf_node *live = lf_node_below(s, input_count, rows);

        lf_guard_faults(s, &mask, 1, live);
        mask = lf_node_binary(s, LF_AND, mask, live);
    }
    if (!lf_ok(s))
        return (lf_flagged){0};
    lf_plan_flags_into(s, plan, mask, memory);
    return lf_flagged_at(s, plan->context->device, memory, rows);
}

void lf_plan_count(lf_scope *s, lf_plan *plan, const lf_flagged *flagged, uint64_t most,
                   uint64_t *target)
{
    lf_node *limit = lf_node_constant(s, LF_U64, (lf_scalar){{most}}, 1);
    lf_node *is_past = lf_node_binary(s, LF_LT, limit, flagged->count);

    lf_plan_store(s, plan, lf_node_check(s, flagged->count, is_past, LF_FAULT_CAPACITY), target);
}

/* Columns of one width share a pass, so a wide table takes a launch for each shape. */
void lf_plan_compact(lf_scope *s, lf_plan *plan, const lf_flagged *flagged, const lf_store *stores,
                     size_t count, uint64_t capacity)
{
    for (size_t size = 1; lf_ok(s) && capacity && size <= sizeof(i256); size *= 2) {
        const bool on_gpu = plan->context->gpu != NULL;
        lf_pass *pass = lf_pass_new(s, plan);

        for (size_t i = 0; i < count; i++) {
            lf_node *roots[] = {stores[i].tree, flagged->bits};

            if (lf_ptype_size(stores[i].tree->is.type) != size)
                continue;
            lf_guard_faults(s, roots, 1, flagged->bits);
            lf_plan_keep(s, plan, roots[0]);
            lf_pass_add(s, pass, roots, on_gpu ? 2 : 1, (lf_span){.target = stores[i].target});
        }
        if (!lf_ok(s) || !pass->rows)
            continue;
        if (on_gpu)
            lf_launch_compact(s, pass, size, flagged->ranks, capacity);
        else
            lf_filter_on_cpu(s, pass, flagged->ranks, capacity);
    }
}
