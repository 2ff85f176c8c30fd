/* One epoch of shuffled batches. A take has a fixed cost, so small batches share one: each is a
 * slice of a *window* of several. */
#include "sinks/take/take.h"

#include "runtime/transfer.h"
#include "sinks/decode/decode.h"
#include "sinks/take/share.h"

#define WINDOW_ROWS 65536
#define WINDOW_BYTES (UINT64_C(32) << 20)

/* The first window is one batch, as nothing is known of the rows. Each tells the size of the next.
 */
#define GROWTH 8

/* XLA takes tensors that start at a multiple of 16 bytes on a GPU, and of up to 64 on a CPU. */
#define ALIGNMENT 64

struct lf_shuffle {
    lf_object object;
    lf_context *context;
    lf_array *array, *order;
    lf_share share;

    uint64_t taken_batches; /* by the windows so far */
    uint64_t next_window;   /* the batches that the next window takes, if so many are left */
    bool has_overshot;      /* a window was too large, so the next ones grow slowly */

    lf_array *window;
    lf_array *padded; /* see pad */
    uint64_t next_batch, batch_count;
};

/* The rows from the start of one batch of `rows` values to that of the next. */
static uint64_t pitch_of(lf_ptype type, uint64_t rows)
{
    const size_t width = lf_ptype_size(type);

    return type == LF_BOOL ? rows : lf_round_up(rows * width, ALIGNMENT) / width;
}

static uint64_t rows_of_child(const lf_array *parent, uint64_t rows)
{
    return lf_type_is_fixed_size(parent->type) ? rows * parent->type->size : rows;
}

static lf_node *pad_values(lf_scope *s, lf_plan *plan, lf_node *values, uint64_t rows)
{
    const uint64_t pitch = pitch_of(values->is.type, rows), length = values->is.length;
    uint64_t batches;
    lf_node *from;

    if (pitch == rows || length <= rows)
        return values;
    batches = lf_div_up(length, rows);
    from = lf_node_spread(s, lf_node_sequence(s, LF_U64, pitch, pitch, batches),
                          lf_node_sequence(s, LF_U64, 0, rows - pitch, batches), batches * pitch);
    from = lf_node_binary(s, LF_LEAST, from, lf_node_literal(s, from, (int64_t)length - 1));
    return lf_plan_decode_tree(s, plan, lf_node_gather(s, from, values));
}

/* Mirrors the fields and elements of a window whose batches have `rows` rows. In place of each
 * fixed-width column it has that column's values, with every batch at a multiple of the pitch. */
static lf_array *pad(lf_scope *s, lf_plan *plan, lf_array *window, uint64_t rows)
{
    lf_array spec;

    if (!lf_ok(s) || lf_type_is_variable(window->type))
        return window;
    if (window->values)
        return lf_make_numbers(s, pad_values(s, plan, window->values, rows), NULL);
    spec = lf_array_spec(window);
    spec.children = lf_scope_alloc(s, spec.child_count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < spec.child_count; i++)
        spec.children[i] = pad(s, plan, window->children[i], rows_of_child(window, rows));
    return lf_array_new(s, &spec);
}

/* Batch `number` of a window whose batches have `rows` rows, except perhaps the last. */
static lf_array *cut(lf_scope *s, lf_array *window, const lf_array *padded, uint64_t number,
                     uint64_t rows)
{
    const uint64_t first = number * rows, count = LF_MIN(rows, window->length - first);
    lf_array spec = lf_array_spec(window);

    if (lf_type_is_variable(window->type))
        return lf_make_slice(s, window, first, count);
    spec.length = count;
    if (spec.validity)
        spec.validity = lf_node_slice(s, spec.validity, first, count);
    if (spec.values)
        spec.values =
            lf_node_slice(s, padded->values, number * pitch_of(spec.values->is.type, rows), count);
    if (spec.child_count)
        spec.children = lf_scope_alloc(s, spec.child_count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < spec.child_count; i++)
        spec.children[i] =
            cut(s, window->children[i], padded->children[i], number, rows_of_child(window, rows));
    return lf_array_new(s, &spec);
}

static uint64_t rows_of_window(const lf_shuffle *shuffle)
{
    const lf_share *share = &shuffle->share;
    const uint64_t first = shuffle->taken_batches;

    return lf_rows_before(share, first + lf_even_batches(share, first, shuffle->next_window)) -
           lf_rows_before(share, first);
}

/* Rows may be far larger than those before them. The limit on decoded bytes refuses such a window
 * before it is allocated, and half as many batches are tried. One batch is never refused. */
static lf_array *take_window(lf_scope *s, lf_shuffle *shuffle, lf_stream stream)
{
    const lf_share *share = &shuffle->share;
    const uint64_t first = share->first + lf_rows_before(share, shuffle->taken_batches);
    lf_context *bounded = lf_context_clone(s, shuffle->context);

    if (bounded)
        bounded->options.max_decoded_bytes =
            LF_MIN(bounded->options.max_decoded_bytes, 2 * WINDOW_BYTES);
    while (lf_ok(s)) {
        const uint64_t rows = rows_of_window(shuffle);
        lf_array *indices = lf_make_slice(s, shuffle->order, first, rows), *window;
        lf_error why = {0};
        lf_scope attempt = lf_scope_open(&why);

        if (rows <= shuffle->share.batch_rows || !lf_ok(s))
            return lf_take_now(s, shuffle->context, shuffle->array, indices, stream);
        window = lf_retain(lf_take_now(&attempt, bounded, shuffle->array, indices, stream));
        if (lf_scope_close(&attempt) == LF_OK)
            return lf_scope_own(s, window);
        if (why.status != LF_LIMIT)
            lf_scope_fail(s, why.status, "%s", why.message);
        shuffle->next_window = lf_div_up(rows, shuffle->share.batch_rows) / 2;
        shuffle->has_overshot = true;
    }
    return NULL;
}

static void drop_window(lf_shuffle *shuffle)
{
    lf_release(shuffle->window);
    lf_release(shuffle->padded);
    shuffle->window = shuffle->padded = NULL;
}

static uint64_t bytes_of(lf_scope *s, lf_array *array)
{
    const lf_bytes *buffers = lf_buffers_of(s, array);
    uint64_t bytes = 0;

    for (size_t i = 0; buffers && i < LF_ITEM_COUNT(*buffers, void *); i++)
        bytes += LF_ITEMS(*buffers, lf_buffer *)[i]->size;
    return bytes;
}

static void size_next_window(lf_scope *s, lf_shuffle *shuffle)
{
    const uint64_t count = shuffle->batch_count;
    const uint64_t batch_bytes = bytes_of(s, shuffle->padded) / count + 1;
    const uint64_t grown = shuffle->has_overshot ? count + count / GROWTH + 1 : count * GROWTH;
    const uint64_t most =
        LF_MIN(WINDOW_BYTES / batch_bytes, WINDOW_ROWS / shuffle->share.batch_rows);

    shuffle->next_window = LF_MAX(LF_MIN(grown, most), 1);
}

static void open_window(lf_scope *s, lf_shuffle *shuffle, lf_stream stream)
{
    lf_plan *plan = lf_plan_once(s, shuffle->context, stream);
    lf_array *window, *padded;

    drop_window(shuffle);
    window = take_window(s, shuffle, stream);
    padded = pad(s, plan, window, shuffle->share.batch_rows);
    if (lf_plan_seal(s, plan) && plan->steps.size)
        lf_plan_execute(s, plan, stream);
    if (!lf_ok(s))
        return;
    shuffle->window = lf_retain(window);
    shuffle->padded = lf_retain(padded);
    shuffle->next_batch = 0;
    shuffle->batch_count = LF_MAX(lf_div_up(window->length, shuffle->share.batch_rows), 1);
    shuffle->taken_batches += shuffle->batch_count;
    size_next_window(s, shuffle);
}

static lf_array *next_batch(lf_scope *s, lf_shuffle *shuffle, lf_stream stream)
{
    lf_array *batch;

    if (shuffle->next_batch == shuffle->batch_count) {
        if (shuffle->taken_batches == shuffle->share.batches)
            return NULL;
        open_window(s, shuffle, stream);
    }
    if (!lf_ok(s))
        return NULL;
    batch =
        cut(s, shuffle->window, shuffle->padded, shuffle->next_batch, shuffle->share.batch_rows);
    if (batch && ++shuffle->next_batch == shuffle->batch_count)
        drop_window(shuffle);
    return batch;
}

lf_status lf_shuffle_next(lf_shuffle *shuffle, lf_stream stream, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    return lf_scope_return(&s, lf_given(&s, shuffle) ? next_batch(&s, shuffle, stream) : NULL, out);
}

static void finalize(void *self)
{
    lf_shuffle *shuffle = self;

    drop_window(shuffle);
    lf_release(shuffle->order);
    lf_release(shuffle->array);
    lf_release(shuffle->context);
}

lf_status lf_shuffle_open(lf_context *context, lf_array *array, const lf_shuffle_options *options,
                          lf_shuffle **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_shuffle *shuffle = lf_scope_new(&s, sizeof *shuffle, finalize);
    lf_shuffle_options own = {0};

    lf_read_options(&s, options, &own, sizeof own);
    if (lf_given(&s, context) && lf_given(&s, array) && lf_check_share(&s, &own)) {
        shuffle->share = lf_share_of(array->length, &own);
        shuffle->next_window = 1;
        shuffle->context = lf_retain(context);
        shuffle->array = lf_retain(lf_move_array(&s, context, array, context->device));
        shuffle->order =
            lf_retain(lf_make_numbers(&s, lf_node_permutation(&s, array->length, own.seed), NULL));
    }
    return lf_scope_return(&s, shuffle, out);
}

void lf_shuffle_release(lf_shuffle *shuffle)
{
    lf_release(shuffle);
}
