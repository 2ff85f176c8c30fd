/* The tables from a slot to a flag or to a right row. Of several rows, timing decides which one
 * gets the slot, so its users either drop such a table or take any of those rows for another. */
#include "sinks/join/scatter.h"

#include "ops/shorthand.h"
#include "plan/cpu_executor.h"
#include "plan/launch.h"
#include "rewrite/pushdown.h"
#include "sinks/join/keys.h"

typedef struct marking {
    lf_object object;
    lf_marking_args args;
} marking;

static void flag_tile(u8 *entries, u64 slot_count, const u32 *slots, size_t rows)
{
    for (size_t i = 0; i < rows; i++)
        if (slots[i] < slot_count && !__atomic_load_n(entries + slots[i], __ATOMIC_RELAXED))
            __atomic_store_n(entries + slots[i], 1, __ATOMIC_RELAXED);
}

/* Returns whether some slot had a row already. */
static bool number_tile(u32 *entries, u64 slot_count, const u32 *slots, size_t rows, u64 first)
{
    bool repeats = false;

    for (size_t i = 0; i < rows; i++)
        if (slots[i] < slot_count)
            repeats |=
                __atomic_load_n(entries + slots[i], __ATOMIC_RELAXED) ||
                __atomic_exchange_n(entries + slots[i], (u32)(first + i + 1), __ATOMIC_RELAXED);
    return repeats;
}

static void mark_part(lf_scope *s, const lf_part *part, void *state)
{
    const lf_marking_args *args = &((const marking *)state)->args;
    const lf_slot_table table = *args->table;

    for (uint64_t first = part->first; first < part->first + part->rows; first += LF_TILE_ROWS) {
        const size_t rows = lf_part_eval(part, first, NULL);
        const u32 *slots = lf_part_root(part, 0);

        if (!args->repeats)
            flag_tile(table.entries, table.slot_count, slots, rows);
        else if (number_tile(table.entries, table.slot_count, slots, rows,
                             part->span->start + first))
            __atomic_store_n(args->repeats, 1, __ATOMIC_RELAXED);
    }
}

/* With no `repeats`, the entries are flags. */
static void plan_marking(lf_scope *s, lf_plan *plan, lf_node *slots, lf_marking_args args)
{
    marking *own = lf_plan_keep(s, plan, lf_scope_new(s, sizeof *own, NULL));
    lf_pass *pass = lf_pass_new(s, plan);

    lf_push_down_trees(s, &slots, 1, NULL);
    lf_plan_input_trees(s, plan, &slots, 1);
    if (!lf_ok(s))
        return;
    own->args = args;
    lf_pass_add(s, pass, &slots, 1, (lf_span){0});
    if (plan->context->gpu)
        lf_plan_launch(s, pass,
                       &(lf_sink){"sinks/join/scatter.cuh",
                                  args.repeats ? "MarkSlots<u32>" : "MarkSlots<u8>", &args,
                                  sizeof args});
    else
        lf_plan_on_cpu(s, pass, mark_part, own);
}

static lf_buffer *plan_flags(lf_scope *s, lf_plan *plan, const lf_sink_job *job, lf_node **slots,
                             const void *table)
{
    plan_marking(s, plan, *slots, (lf_marking_args){table});
    return NULL;
}

static lf_buffer *plan_rows(lf_scope *s, lf_plan *plan, const lf_sink_job *job, lf_node **slots,
                            const void *table)
{
    lf_buffer *repeats = lf_plan_buffer(s, plan, 1);

    if (!repeats)
        return NULL;
    lf_plan_clear(s, plan, repeats->data, 1);
    plan_marking(s, plan, *slots, (lf_marking_args){table, (u8 *)repeats->data});
    return repeats;
}

/* Entries are u8 if `repeats` is NULL. */
static lf_node *scatter(lf_scope *s, lf_executor *e, lf_node *slots, uint32_t slot_count,
                        bool *repeats)
{
    const lf_ptype type = repeats ? LF_U32 : LF_U8;
    const uint64_t count = slot_count + UINT64_C(1);
    lf_buffer *entries = lf_executor_allocate(s, e, lf_ptype_bytes(type, count));
    const lf_slot_table table = {entries ? entries->data : NULL, slot_count};
    const lf_sink_job job = {repeats ? plan_rows : plan_flags,
                             .trees = &slots,
                             1,
                             .parameters = &table,
                             sizeof table,
                             entries,
                             LF_HOST};
    const lf_buffer *answer = lf_ok(s) ? lf_run_job(s, e->context, &job, e->memo, e->stream) : NULL;

    if (repeats)
        *repeats = answer && *answer->data;
    return lf_node_plain(s, type, entries, count);
}

lf_node *lf_scatter_rows(lf_scope *s, lf_executor *e, lf_node *slots, uint32_t slot_count,
                         bool *repeats)
{
    return scatter(s, e, slots, slot_count, repeats);
}

lf_node *lf_scatter_flags(lf_scope *s, lf_executor *e, lf_node *slots, uint32_t slot_count)
{
    return scatter(s, e, slots, slot_count, NULL);
}

lf_node *lf_row_of_entry(lf_scope *s, lf_node *entries)
{
    return lf_node_with(s, lf_node_with(s, entries, LF_GREATEST, 1), LF_SUB, 1);
}

uint64_t lf_greatest_of(lf_scope *s, lf_executor *e, lf_node *tree)
{
    lf_bounds range = {0};

    lf_measure_ranges(s, e, (lf_array *[]){lf_make_numbers(s, tree, NULL)}, 1, NULL, &range);
    return (uint64_t)range.high;
}
