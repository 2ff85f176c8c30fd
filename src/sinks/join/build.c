#include "sinks/join/join.h"

#include "array/variable.h"
#include "ops/shorthand.h"
#include "rewrite/pushdown.h"
#include "runtime/transfer.h"
#include "sinks/group/accumulate.h"
#include "sinks/sort/sort.h"

#include <inttypes.h>

/* An array of slots is used if it is no larger than this for each right row, or else if clearing it
 * costs less than hashing would, and it is small beside any memory. A GPU clears the largest such
 * array in less time than it takes for the passes that fill a hash table of many keys. */
#define DENSE_SLOTS_PER_RIGHT_ROW 8
#define DENSE_SLOTS_PER_LEFT_ROW 2
#define MOST_SPARSE_SLOTS (UINT64_C(1) << 26)
#define LIMIT_PER_SPARSE_SLOT 128

static uint64_t most_dense_slots(const lf_executor *e, uint64_t left_rows, uint64_t right_rows)
{
    const uint64_t sparse = LF_MIN(MOST_SPARSE_SLOTS, e->limit / LIMIT_PER_SPARSE_SLOT);

    if (e->context->gpu && right_rows > LF_FEW_ROWS)
        left_rows = sparse;
    return LF_MAX(DENSE_SLOTS_PER_RIGHT_ROW * right_rows,
                  LF_MIN(LF_MAX(DENSE_SLOTS_PER_LEFT_ROW * left_rows, LF_FEW_ROWS), sparse));
}

/* A term that has moved to a build side needs no column of that gathered. */
void lf_mark_probed(lf_scope *s, const lf_joins *joins, bool *used)
{
    const lf_bytes *rest = lf_terms_of(s, joins->condition);

    for (size_t i = 1; rest && i < LF_ITEM_COUNT(*rest, void *); i++) /* The first is the mask. */
        lf_mark_columns(s, LF_ITEMS(*rest, const lf_expr *)[i], joins->type, used);
    lf_mark_columns(s, joins->before, joins->type, used);
    for (const lf_bound_join *join = joins->joins; join < joins->joins + joins->count; join++) {
        for (size_t i = 0; i < join->key_count; i++)
            lf_mark_columns(s, join->keys[i].left, join->left, used);
        lf_mark_columns(s, join->of_left, join->left, used);
        lf_mark_columns(s, join->of_both, join->scope, used);
        lf_mark_columns(s, join->after, joins->type, used);
    }
}

/* Strings and lists stay as they are, and only their codes are to be stored. */
static lf_payload payload_of(lf_scope *s, lf_executor *e, lf_array *column)
{
    lf_payload payload = {column->type};
    lf_node *values = column->values;

    if (!values) {
        const lf_coded coded =
            lf_type_is_variable(column->type) ? lf_as_coded(s, column) : (lf_coded){NULL, column};

        if ((payload.dictionary = coded.dictionary) == column || !lf_ok(s))
            return payload;
        values = coded.codes;
    }
    if (lf_is_word(values->is.type) || values->is.type == LF_I128)
        payload.range = lf_range_of(e->ranges, values);
    payload.values = lf_as_bytes(s, lf_node_narrowed(s, values, 1));
    payload.validity = column->validity ? lf_as_bytes(s, column->validity) : NULL;
    return payload;
}

static lf_node *count_rows(lf_scope *s, lf_executor *e, const lf_key_map *map, lf_node *slots)
{
    lf_cell_term term = {
        LF_CELL_SUM, lf_node_constant(s, LF_BOOL, (lf_scalar){{1}}, slots->is.length), {1, 1}};

    lf_accumulate(s, e, slots, map->slot_count, (lf_cell_term *[]){&term}, 1);
    return lf_ok(s) ? term.cells : NULL;
}

/* The sort is stable, and puts the rows that are not found last. */
static void list_repeats(lf_scope *s, lf_executor *e, lf_build_side *build, lf_node *slots)
{
    const lf_sort_key key = {lf_make_numbers(s, lf_device_table(s, e, slots), NULL)};
    const lf_array *order;
    lf_node *counts;

    if (!key.values)
        return;
    counts = count_rows(s, e, &build->keys, key.values->values);
    build->counts = lf_device_table(s, e, lf_node_cast(s, counts, LF_U32));
    build->starts = lf_device_table(s, e, lf_running_sums(s, e, build->counts, true));
    if (lf_executor_charge(s, e, slots->is.length * 4 * sizeof(u32)) &&
        (order = lf_sort_now(s, e->context, &key, 1, slots->is.length, e->stream)))
        build->order = lf_device_table(s, e, order->values);
}

static void index_rows(lf_scope *s, lf_executor *e, lf_build_side *build, lf_node *slots)
{
    const uint64_t rows = slots->is.length;
    bool repeats = false;

    if (build->keys.slot_count == rows &&
        !lf_greatest_of(s, e, lf_node_binary(s, LF_XOR, slots, lf_row_numbers(s, rows))))
        return;
    build->rows = lf_scatter_rows(s, e, slots, build->keys.slot_count, &repeats);
    if (lf_ok(s) && repeats)
        list_repeats(s, e, build, slots);
}

/* The right columns that the keys and the conditions read, or that are `used`, on the device. A
 * gather needs a row to read, so a table with none gets one. */
static lf_array *right_columns(lf_scope *s, lf_executor *e, const lf_bound_join *join,
                               const bool *used)
{
    const lf_type *type = join->right->type;
    bool *read = lf_scope_alloc(s, type->field_count, sizeof *read);
    lf_array *right;

    for (size_t i = 0; read && used && i < join->added_count; i++)
        read[join->added[i]] = used[i];
    for (size_t i = 0; i < join->key_count; i++)
        lf_mark_columns(s, join->keys[i].right, type, read);
    lf_mark_columns(s, join->of_right, type, read);
    if ((right = lf_used_columns(s, join->right, read)) && right->length == 0)
        right = lf_make_constant(s, right->type, &(lf_scalar){{0}}, 1);
    return lf_move_array(s, e->context, right, e->context->device);
}

/* Several passes read the mask of the wanted rows, so it is stored. But a GPU tests numbers again
 * in less time than it takes to plan that. Tests of strings and lists of values have literals on
 * the host. */
static lf_node *for_passes(lf_scope *s, lf_executor *e, lf_node *wanted)
{
    if (!wanted || (e->context->gpu && !wanted->on_host))
        return wanted;
    lf_push_down_trees(s, &wanted, 1, NULL);
    return lf_device_table(s, e, wanted);
}

/* Where each slot is its own row, the mask of the wanted rows is all the index there is. */
static lf_node *flags_of(lf_scope *s, lf_node *wanted)
{
    lf_node *parts[] = {wanted, lf_node_constant(s, LF_U8, (lf_scalar){{0}}, 1)};

    lf_push_down_trees(s, parts, 1, NULL);
    parts[0] = lf_as_bytes(s, parts[0]);
    return lf_node_concat(s, parts, 2);
}

static void index_keys(lf_scope *s, lf_executor *e, lf_bound_join *join, lf_array *right,
                       lf_node *wanted)
{
    lf_build_side *build = &join->build;
    lf_key_slots keys;

    /* The right table keeps the plans of these passes, and of no later ones. A plan over a copy of
     * it could not serve another call. */
    if (e->context->gpu ? !join->right->on_host : join->right->device == LF_HOST)
        e->memo = join->memo;
    keys = lf_key_map_build(s, e, &build->keys, right, for_passes(s, e, wanted));
    if (lf_ok(s) && lf_join_adds_columns(join))
        index_rows(s, e, build, keys.slots);
    else if (lf_ok(s) && !build->keys.is_hashed)
        build->flags = lf_scatter_flags(s, e, keys.slots, build->keys.slot_count);
    e->memo = NULL;
}

static void choose_payloads(lf_scope *s, lf_executor *e, lf_bound_join *join, const lf_array *right,
                            const bool *used)
{
    lf_payload *payloads = join->build.payloads =
        lf_scope_alloc(s, join->added_count, sizeof *payloads);

    for (size_t i = 0; lf_ok(s) && used && i < join->added_count; i++) {
        const char *name = join->right->type->fields[join->added[i]].name;
        const lf_field_match match = lf_type_find(right->type, name);

        if (used[i] && lf_require(s, match.other == LF_NO_FIELD, LF_INVALID,
                                  "the right side has two columns '%.200s'", name))
            payloads[i] = payload_of(s, e, right->children[match.field]);
    }
}

static void store_tables(lf_scope *s, lf_executor *e, lf_build_side *build, size_t payload_count)
{
    lf_node ***trees = lf_scope_alloc(s, 2 * payload_count + 1, sizeof(void *));

    if (!trees)
        return;
    for (size_t i = 0; i < payload_count; i++) {
        trees[2 * i] = &build->payloads[i].values;
        trees[2 * i + 1] = &build->payloads[i].validity;
    }
    trees[2 * payload_count] = &build->flags;
    lf_device_tables(s, e, trees, 2 * payload_count + 1);
}

static void build_join(lf_scope *s, lf_executor *e, const lf_joins *joins, lf_bound_join *join,
                       uint64_t left_rows)
{
    const bool *used = lf_join_adds_columns(join) ? joins->used + join->left->field_count : NULL;
    lf_array *right = right_columns(s, e, join, used);
    lf_build_side *build = &join->build;
    lf_node *wanted;

    if (!lf_require(s, right->length < INT32_MAX, LF_LIMIT,
                    "%" PRIu64 " right rows are past the limit of 2^31", right->length))
        return;
    build->keys =
        (lf_key_map){join->keys, join->key_count, most_dense_slots(e, left_rows, right->length)};
    if (joins->is_left_in_memory && join->key_count == 1)
        build->keys.most_unmeasured_slots = DENSE_SLOTS_PER_RIGHT_ROW * right->length;
    wanted = join->right->length ? lf_narrow_rows(s, NULL, join->of_right, right)
                                 : lf_node_constant(s, LF_BOOL, (lf_scalar){{0}}, 1);
    if ((!wanted || joins->is_left_in_memory) && lf_key_map_count_up(s, &build->keys, right))
        build->flags = wanted ? flags_of(s, wanted) : NULL;
    else
        index_keys(s, e, join, right, wanted);
    choose_payloads(s, e, join, right, used);
    store_tables(s, e, build, join->added_count);
}

bool lf_joins_build(lf_scope *s, lf_executor *e, lf_joins *joins, const lf_expr *where, bool *used,
                    uint64_t left_rows)
{
    if (!lf_ok(s))
        return false;
    e->holder = "the tables of the right side";
    joins->used = used;
    lf_place_condition(s, joins, where);
    if (lf_ok(s))
        lf_mark_probed(s, joins, used);
    for (size_t i = 0; lf_ok(s) && i < joins->count; i++) {
        build_join(s, e, joins, &joins->joins[i], left_rows);
        lf_scope_locate(s, "join %zu", i + 1);
    }
    return lf_ok(s);
}
