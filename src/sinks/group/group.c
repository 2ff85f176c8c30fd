#include "sinks/group/group.h"

#include "cuda/gpu.h"
#include "sinks/group/aggregates.h"

/* A slot for every possible key beats a hash table, as long as clearing and searching the slots
 * takes no longer than the rows do, and they leave most of the memory free. */
#define MOST_SLOTS_PER_ROW 2
#define BYTES_PER_AGGREGATE 16
#define MOST_HOST_BYTES (UINT64_C(1) << 30)
#define SHARE_OF_GPU 16

/* More keys than these seldom fit one number, and then each few take passes of their own. */
#define MOST_NARROW_KEYS 16

/* A sum in fixed point takes several cells, and a variance takes three such sums. */
#define BYTES_PER_FLOAT_SUM 64
#define BYTES_PER_VARIANCE 160

static uint64_t most_slots(const lf_executor *e, const lf_grouping *grouping)
{
    const lf_gpu *gpu = e->context->gpu;
    const uint64_t bytes = gpu ? gpu->memory_bytes / SHARE_OF_GPU : MOST_HOST_BYTES;

    return LF_MIN(MOST_SLOTS_PER_ROW * grouping->rows + LF_FEW_ROWS,
                  bytes / (1 + BYTES_PER_AGGREGATE * grouping->aggregate_count) + 1);
}

/* About the memory that the aggregates take for each slot. */
static uint64_t slot_bytes(const lf_grouping *grouping)
{
    uint64_t bytes = 1;

    for (size_t i = 0; i < grouping->aggregate_count; i++) {
        const lf_group_aggregate *aggregate = &grouping->aggregates[i];
        const lf_call_kind kind = aggregate->call.kind;

        if (kind >= LF_CALL_VAR && kind <= LF_CALL_STDDEV_POP)
            bytes += BYTES_PER_VARIANCE;
        else if ((kind == LF_CALL_SUM || kind == LF_CALL_MEAN) &&
                 lf_is_float(aggregate->type->ptype))
            bytes += BYTES_PER_FLOAT_SUM;
        else
            bytes += BYTES_PER_AGGREGATE;
    }
    return bytes;
}

/* `part` from row `start` on, among `rows` rows that add nothing: nulls, or zeros. */
static lf_array *padded(lf_scope *s, lf_array *part, uint64_t start, uint64_t rows,
                        bool pads_with_nulls)
{
    const lf_scalar zero = {{0}}, *filler = pads_with_nulls ? NULL : &zero;

    if (!lf_ok(s) || !part)
        return NULL;
    return lf_make_concat(
        s,
        (lf_array *[]){lf_make_constant(s, part->type, filler, start), part,
                       lf_make_constant(s, part->type, filler, rows - start - part->length)},
        3);
}

static lf_node *padded_tree(lf_scope *s, lf_node *tree, uint64_t start, uint64_t rows)
{
    const lf_array *all =
        tree ? padded(s, lf_make_numbers(s, tree, NULL), start, rows, false) : NULL;

    return all ? all->values : NULL;
}

/* A partial result has a block of rows for the groups, and one for each histogram. They lie end to
 * end, as a row has only one key; but with no keys, side by side. Returns the slot of each row. */
static lf_node *stack_blocks(lf_scope *s, const lf_groups *groups, const lf_tally *tallies,
                             lf_state *states, size_t count)
{
    uint64_t *starts = lf_scope_alloc(s, count, sizeof *starts), rows;
    lf_node **slots = lf_scope_alloc(s, 1 + count, sizeof(void *));
    lf_map placed = {0};
    size_t blocks = 1;

    if (!lf_ok(s))
        return NULL;
    slots[0] = groups->used;
    rows = groups->used->is.length;
    for (size_t i = 0; i < count; i++) {
        const lf_histogram *histogram = tallies[i].histogram;
        lf_map_value *start =
            lf_keeps_values(tallies[i].is.call.kind) ? lf_map_at(s, &placed, histogram, 0) : NULL;

        if (start && !start->number) {
            start->number = groups->codes.code ? rows : 0;
            rows = LF_MAX(rows, start->number + histogram->slots->is.length);
            slots[blocks++] = histogram->slots;
        }
        starts[i] = start ? start->number : 0;
    }
    lf_map_free(&placed);
    if (blocks == 1)
        return groups->used;
    for (size_t i = 0; i < count; i++)
        states[i] = (lf_state){padded(s, states[i].values, starts[i], rows, true),
                               padded_tree(s, states[i].counts, starts[i], rows),
                               padded_tree(s, states[i].rest, starts[i], rows),
                               padded_tree(s, states[i].squares, starts[i], rows)};
    return groups->codes.code ? lf_node_concat(s, slots, blocks)
                              : lf_node_constant(s, LF_U32, (lf_scalar){{0}}, rows);
}

lf_grouped lf_group_rows(lf_scope *s, lf_executor *e, const lf_grouping *grouping)
{
    const size_t count = grouping->aggregate_count;
    lf_tally *tallies = lf_scope_alloc(s, count, sizeof *tallies);
    lf_grouped grouped = {0, lf_scope_alloc(s, grouping->key_count, sizeof(void *)),
                          lf_scope_alloc(s, count, sizeof(lf_state))};
    lf_groups *groups;
    lf_node *slots;

    if (!lf_ok(s))
        return grouped;
    e->is_wide = count > LF_MOST_NARROW_COLUMNS || grouping->key_count > MOST_NARROW_KEYS;
    groups = lf_groups_new(s, e,
                           lf_encode_keys(s, e, grouping->keys, grouping->key_count, grouping->rows,
                                          grouping->wanted, most_slots(e, grouping),
                                          slot_bytes(grouping)),
                           grouping->wanted);
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        tallies[i].is = grouping->aggregates[i];
        lf_tally_begin(s, groups, &tallies[i], grouping->is_partial);
        if (tallies[i].is.call.name)
            lf_scope_locate(s, "%s", tallies[i].is.call.name);
    }
    if (!lf_ok(s))
        return grouped;
    lf_sums_run(s, groups);
    for (size_t i = 0; lf_ok(s) && i < count; i++)
        lf_tally_resume(s, groups, &tallies[i]);
    lf_sums_run(s, groups);
    lf_groups_close(s, groups);
    for (size_t i = 0; lf_ok(s) && i < count; i++)
        grouped.aggregates[i] = lf_tally_end(s, groups, &tallies[i], grouping->is_partial);
    slots = grouping->is_partial ? stack_blocks(s, groups, tallies, grouped.aggregates, count)
                                 : groups->used;
    lf_decode_keys(s, e, &groups->codes, slots, grouped.keys);
    grouped.rows = lf_ok(s) ? slots->is.length : 0;
    return grouped;
}
