/* Filter. One column with room set aside takes a single pass. Otherwise the mask is stored and
 * ranked once, which gives the count before anything is allocated, and serves all columns. */
#include "sinks/ordered/filter.h"

#include "sinks/decode.h"
#include "sinks/ordered/room.h"

#include <inttypes.h>

typedef struct picking {
    lf_room *room;
    lf_bytes *stores;
    lf_array *row_numbers; /* of the marked rows, once a column needs them */
    bool is_exact;         /* the capacity is the count */
} picking;

static lf_node *pick_tree(lf_scope *s, picking *p, lf_node *tree, void *given)
{
    lf_store store = {lf_as_bytes(s, tree)};
    lf_node *picked =
        lf_ok(s) ? lf_room_place(s, p->room, tree->is.type, given, &store.target) : NULL;

    lf_bytes_add(s, p->stores, &store, sizeof store);
    return picked;
}

/* Those past the count are zero, so that the whole gather is safe to evaluate. */
static lf_array *row_numbers(lf_scope *s, picking *p, uint64_t rows)
{
    lf_node *picked;

    if (p->row_numbers)
        return p->row_numbers;
    picked = pick_tree(s, p, lf_node_sequence(s, rows >> 32 ? LF_U64 : LF_U32, 0, 1, rows), NULL);
    if (lf_ok(s) && !p->is_exact)
        lf_plan_clear(s, p->room->plan, picked->is.buffer->data, picked->is.buffer->size);
    return p->row_numbers = lf_make_numbers(s, picked, NULL);
}

static lf_array *pick(lf_scope *s, picking *p, lf_array *array, lf_output into)
{
    lf_array **fields = lf_ok(s) ? lf_scope_alloc(s, array->child_count, sizeof(void *)) : NULL;
    lf_node *values, *validity;

    if (!fields)
        return NULL;
    if (!lf_type_is_fixed_width(array->type) && array->type->kind != LF_KIND_STRUCT)
        return lf_make_gather(s, row_numbers(s, p, array->length), array);
    values = array->values ? pick_tree(s, p, array->values, into.values) : NULL;
    validity = array->validity ? pick_tree(s, p, array->validity, into.validity) : NULL;
    for (size_t i = 0; i < array->child_count; i++)
        fields[i] = pick(s, p, array->children[i], (lf_output){0});
    return lf_make_array(s, array->type, p->room->job.capacity, validity, values, fields,
                         array->child_count);
}

static lf_node *mask_for(lf_scope *s, const lf_array *array, const lf_array *mask)
{
    if (!lf_require(s, mask->length == array->length, LF_INVALID,
                    "the mask has %" PRIu64 " rows, not %" PRIu64, mask->length, array->length))
        return NULL;
    return lf_truth_of(s, mask);
}

static lf_plan *prepare(lf_scope *s, lf_context *context, lf_array *array, lf_array *mask,
                        const lf_compact_options *options)
{
    lf_plan *plan = lf_plan_new(s, context);
    lf_room room;
    picking p = {&room, lf_bytes_new(s)};
    const lf_store *stores;
    lf_array *picked;
    size_t count;

    array = lf_plan_input(s, plan, array);
    mask = lf_given(s, mask) ? lf_plan_input(s, plan, mask) : NULL;
    if (!lf_ok(s))
        return NULL;
    room = lf_room_open(s, plan, options, array->length);
    room.job.mask = mask_for(s, array, mask);
    lf_room_fit(s, &room, 0, array->type);
    picked = pick(s, &p, array, room.into[0]);
    if (!array->validity)
        lf_room_all_valid(s, &room, 0);
    lf_room_guard(s, &room, array);
    lf_room_guard(s, &room, mask);
    if (!lf_ok(s))
        return NULL;
    stores = LF_ITEMS(*p.stores, lf_store);
    count = LF_ITEM_COUNT(*p.stores, lf_store);
    if (lf_type_is_fixed_width(array->type)) {
        for (size_t i = 0; i < count; i++) {
            room.job.columns[i] = stores[i].tree;
            room.job.targets[i] = stores[i].target;
        }
        room.job.column_count = count;
        lf_plan_ordered(s, plan, &room.job);
    } else {
        const lf_marked marked = lf_plan_marks(s, plan, room.job.mask, room.job.input_count);

        lf_plan_count(s, plan, &marked, room.job.most, room.job.count);
        lf_plan_compact(s, plan, &marked, stores, count, room.job.capacity);
    }
    return lf_room_close(s, &room, &picked, 1);
}

/* The fields that are still gathers. */
static lf_array *decode_gathers(lf_scope *s, lf_context *context, lf_array *array, lf_stream stream)
{
    lf_array **fields = lf_ok(s) ? lf_scope_alloc(s, array->child_count, sizeof(void *)) : NULL;

    if (!fields || lf_type_is_fixed_width(array->type))
        return fields ? array : NULL;
    if (array->type->kind != LF_KIND_STRUCT)
        return lf_decode_now(s, context, array, stream);
    for (size_t i = 0; i < array->child_count; i++)
        fields[i] = decode_gathers(s, context, array->children[i], stream);
    return lf_make_array(s, array->type, array->length, array->validity, NULL, fields,
                         array->child_count);
}

static lf_array *count_then_pick(lf_scope *s, lf_context *context, lf_array *array, lf_array *mask,
                                 const lf_compact_options *options, lf_stream stream)
{
    lf_plan *counting = lf_plan_new(s, context), *plan = lf_plan_new(s, context);
    lf_array *picked;
    lf_marked marked;
    lf_room room;
    picking p = {&room, lf_bytes_new(s), .is_exact = true};

    array = lf_plan_input(s, plan, array);
    mask = lf_given(s, mask) ? lf_plan_input(s, counting, mask) : NULL;
    if (!lf_ok(s))
        return NULL;
    room = lf_room_open(s, counting, options, array->length);
    marked = lf_plan_marks(s, counting, mask_for(s, array, mask), room.job.input_count);
    lf_plan_count(s, counting, &marked, room.job.most, room.job.count);
    lf_room_guard(s, &room, array);
    lf_room_guard(s, &room, mask);
    lf_plan_execute(s, lf_room_close(s, &room, NULL, 0), stream);

    room = lf_room_open(s, plan, &(lf_compact_options){0}, lf_plan_read_count(s, counting));
    picked = pick(s, &p, array, (lf_output){0});
    if (lf_ok(s))
        lf_plan_compact(s, plan, &marked, LF_ITEMS(*p.stores, lf_store),
                        LF_ITEM_COUNT(*p.stores, lf_store), room.job.capacity);
    lf_plan_execute(s, lf_room_close(s, &room, NULL, 0), stream);
    return decode_gathers(s, context, picked, stream);
}

lf_array *lf_filter_now(lf_scope *s, lf_context *context, lf_array *array, lf_node *mask,
                        lf_stream stream)
{
    return count_then_pick(s, context, array, lf_make_numbers(s, mask, NULL),
                           &(lf_compact_options){0}, stream);
}

lf_status lf_prepare_filter(lf_context *context, lf_array *array, lf_array *mask,
                            const lf_compact_options *options, lf_plan **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_compact_options own;

    lf_read_options(&s, options, &own, sizeof own);
    return lf_scope_return(&s, prepare(&s, context, array, mask, &own), out);
}

lf_status lf_filter(lf_context *context, lf_array *array, lf_array *mask,
                    const lf_compact_options *options, lf_stream stream, lf_array **out,
                    lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_compact_options own;
    lf_plan *plan;

    if (lf_read_options(&s, options, &own, sizeof own) && lf_is_unsized(&own))
        return lf_scope_return(&s, count_then_pick(&s, context, array, mask, &own, stream), out);
    plan = prepare(&s, context, array, mask, &own);
    lf_plan_execute(&s, plan, stream);
    return lf_scope_return(&s, decode_gathers(&s, context, lf_plan_result_at(&s, plan, 0), stream),
                           out);
}
