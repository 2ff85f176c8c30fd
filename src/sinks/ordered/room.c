#include "sinks/ordered/room.h"

#include "sinks/decode.h"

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

lf_room lf_room_open(lf_scope *s, lf_plan *plan, const lf_compact_options *options, uint64_t rows)
{
    lf_room room = {plan, .bitmaps = lf_bytes_new(s), .given = lf_bytes_new(s)};

    for (size_t i = 0; i < LF_COUNT(room.into); i++)
        lf_read_options(s, options->into[i], &room.into[i], sizeof(lf_output));
    room.job.input_count = lf_input_count(s, plan, options->input_count);
    room.job.capacity = 1;
    room.count = lf_room_take(s, &room, LF_U64, options->count);
    room.job.count = own_memory(s, room.count);
    room.job.most = room.job.capacity = options->capacity ? LF_MIN(options->capacity, rows) : rows;
    return room;
}

static uint64_t rows_in(lf_ptype type, const void *data, size_t bytes)
{
    if (!data)
        return UINT64_MAX;
    return type == LF_BOOL ? LF_MIN(bytes / 8, UINT64_MAX / 64) * 64 : bytes / lf_ptype_size(type);
}

void lf_room_fit(lf_scope *s, lf_room *room, size_t index, const lf_type *type)
{
    const lf_output *into = &room->into[index];

    if (!lf_require(s, lf_type_is_fixed_width(type) || !(into->values || into->validity),
                    LF_INVALID,
                    "only a fixed-width column fits the caller's output, and this is %s",
                    lf_type_name(s, type)) ||
        !lf_type_is_fixed_width(type))
        return;
    room->job.capacity =
        LF_MIN(room->job.capacity, rows_in(type->ptype, into->values, into->values_bytes));
    room->job.capacity =
        LF_MIN(room->job.capacity, rows_in(LF_BOOL, into->validity, into->validity_bytes));
    room->job.most = room->job.capacity;
}

static void note_given(lf_scope *s, lf_room *room, lf_memory memory)
{
    const uintptr_t start = (uintptr_t)memory.data;

    for (size_t i = 0; lf_ok(s) && i < LF_ITEM_COUNT(*room->given, lf_memory); i++) {
        const lf_memory *other = &LF_ITEMS(*room->given, lf_memory)[i];

        if (start < (uintptr_t)other->data + other->bytes &&
            (uintptr_t)other->data < start + memory.bytes)
            lf_scope_fail(s, LF_INVALID, "two outputs overlap");
    }
    lf_bytes_add(s, room->given, &memory, sizeof memory);
}

lf_node *lf_room_take(lf_scope *s, lf_room *room, lf_ptype type, void *given)
{
    const uint64_t rows = room->job.capacity;
    const uint64_t bytes = type == LF_BOOL ? lf_div_up(rows, 64) * 8 : lf_ptype_bytes(type, rows);

    if (!given)
        return lf_node_plain(s, type, lf_plan_buffer(s, room->plan, bytes), rows);
    if (type == LF_BOOL && (uintptr_t)given % 8)
        return lf_fail(s, LF_INVALID, "an output bitmap must be aligned to 8 bytes");
    note_given(s, room, (lf_memory){given, bytes});
    return lf_node_over(s, room->plan, type, given, rows);
}

static void store_later(lf_scope *s, lf_room *room, lf_node *tree, lf_node *stored)
{
    if (lf_ok(s))
        lf_bytes_add(s, room->bitmaps, &(lf_store){tree, own_memory(s, stored)}, sizeof(lf_store));
}

lf_node *lf_room_place(lf_scope *s, lf_room *room, lf_ptype type, void *given, void **target)
{
    lf_node *stored = lf_room_take(s, room, type, given);

    *target = own_memory(s, stored);
    if (type == LF_BOOL) {
        *target = lf_plan_scratch(s, room->plan, room->job.capacity);
        lf_plan_clear(s, room->plan, *target, room->job.capacity); /* all of it is packed */
        store_later(s, room,
                    lf_node_cast(s, lf_node_over(s, room->plan, LF_U8, *target, room->job.capacity),
                                 LF_BOOL),
                    stored);
    }
    return stored;
}

lf_node *lf_as_bytes(lf_scope *s, lf_node *tree)
{
    return lf_ok(s) && tree->is.type == LF_BOOL ? lf_node_cast(s, tree, LF_U8) : tree;
}

void lf_room_all_valid(lf_scope *s, lf_room *room, size_t index)
{
    if (room->into[index].validity)
        store_later(s, room, lf_node_constant(s, LF_BOOL, (lf_scalar){{1}}, room->job.capacity),
                    lf_room_take(s, room, LF_BOOL, room->into[index].validity));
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

void lf_room_guard(lf_scope *s, const lf_room *room, const lf_array *input)
{
    if (!lf_ok(s) || !input || !room->given->size)
        return;
    lf_map_trees(
        s, (lf_array *)input, guard_tree,
        &(guard){LF_ITEMS(*room->given, lf_memory), LF_ITEM_COUNT(*room->given, lf_memory)});
}

lf_plan *lf_room_close(lf_scope *s, lf_room *room, lf_array *const *results, size_t count)
{
    if (lf_ok(s) && room->job.input_count)
        lf_room_guard(s, room, lf_make_numbers(s, room->job.input_count, NULL));
    lf_plan_flush(s, room->plan);
    for (size_t i = 0; lf_ok(s) && i < LF_ITEM_COUNT(*room->bitmaps, lf_store); i++) {
        const lf_store *store = &LF_ITEMS(*room->bitmaps, lf_store)[i];

        lf_plan_store(s, room->plan, store->tree, store->target);
    }
    for (size_t i = 0; i < count; i++)
        lf_plan_add_result(s, room->plan, results[i]);
    if (lf_ok(s))
        lf_plan_add_count(s, room->plan, lf_make_numbers(s, room->count, NULL));
    return lf_plan_seal(s, room->plan);
}
