#include "sinks/sort/sort.h"

#include "cuda/gpu.h"
#include "runtime/transfer.h"
#include "sinks/decode/decode.h"
#include "sinks/sort/keys.h"
#include "sinks/sort/radix.h"
#include "sinks/sort/select.h"
#include "sinks/take/take.h"

#include <inttypes.h>

/* Row numbers have 32 bits, and scatter.cuh takes a few more values for itself. */
#define MOST_ROWS UINT64_C(4000000000)

/* The host sorts so few in less time than it takes to launch the passes. */
#define MOST_HOST_ROWS 4096

typedef struct sorting {
    lf_context *context;
    lf_stream stream;
    lf_sort_key *keys;
    size_t count;
    uint64_t limit;
} sorting;

static uint64_t rows_of(const sorting *job)
{
    return job->keys[0].values->length;
}

/* Only the rows cross the bus, and not a whole buffer or dictionary that they come from. */
static lf_array *download_rows(lf_scope *s, const sorting *job, lf_array *array)
{
    const void *stored = array->values && !array->validity ? lf_node_address(array->values) : NULL;
    lf_buffer *copy;

    if (array->device == LF_HOST)
        return array;
    if (!stored || array->device != job->context->device) {
        array = lf_decode_now(s, job->context, lf_make_arranged(s, array, 0), job->stream);
        return lf_move_array(s, job->context, array, LF_HOST);
    }
    copy = lf_allocate(s, job->context, LF_HOST, lf_ptype_bytes(array->type->ptype, array->length));
    if (copy && lf_gpu_wait(s, job->context->gpu, job->stream))
        lf_copy_to_host(s, job->context, copy->data, stored, copy->size);
    return lf_make_column(s, array->type, lf_node_plain(s, array->type->ptype, copy, array->length),
                          NULL);
}

/* Chooses where to sort, and brings the keys there. */
static void place_keys(lf_scope *s, sorting *job)
{
    const bool goes_to_host = lf_ok(s) && job->context->gpu && rows_of(job) <= MOST_HOST_ROWS;

    for (lf_sort_key *key = job->keys; lf_ok(s) && key < job->keys + job->count; key++)
        key->values = goes_to_host
                          ? download_rows(s, job, key->values)
                          : lf_move_array(s, job->context, key->values, job->context->device);
    if (goes_to_host)
        job->context = lf_host_context(s, job->context);
}

/* Each 32 bits get a scope of their own, so that their scratch is gone before the next. */
static lf_node *sort_all(lf_scope *s, const sorting *job)
{
    const lf_normalized key =
        lf_normalize(s, job->context, job->keys, job->count, false, job->stream);
    lf_node *order = NULL, *sorted;

    for (uint64_t low = 0; lf_ok(s) && low < key.bits; low += 32) {
        lf_scope own = lf_scope_open(s->err);
        const uint64_t high = LF_MIN(low + 32, key.bits);
        const lf_radix_job by = {lf_normalized_bits(&own, &key, low, high), high - low, order};

        if (lf_ok(&own) &&
            (sorted = job->context->gpu ? lf_radix_sort_gpu(&own, job->context, by, job->stream)
                                        : lf_radix_sort_cpu(&own, job->context, by))) {
            lf_release(order);
            order = lf_retain(sorted);
        }
        s->status = lf_scope_close(&own);
    }
    return order ? lf_scope_own(s, order) : NULL;
}

static lf_array *first_rows(lf_scope *s, const sorting *job);

/* The candidates are in no order, so their row numbers are the last key. If their own keys are only
 * a prefix, the whole keys are taken anew. */
static lf_array *sort_candidates(lf_scope *s, const sorting *all, lf_candidates candidates,
                                 bool is_prefix)
{
    sorting few = *all;
    lf_array *rows = lf_make_numbers(s, candidates.rows, NULL);

    few.count = (is_prefix ? all->count : 1) + 1;
    if (!(few.keys = lf_scope_alloc(s, few.count, sizeof *few.keys)))
        return NULL;
    few.keys[0].values = lf_make_numbers(s, candidates.keys, NULL);
    for (size_t i = 0; is_prefix && i < all->count; i++) {
        few.keys[i] = all->keys[i];
        few.keys[i].values = lf_gather_now(s, all->context, all->keys[i].values, rows, all->stream);
    }
    few.keys[few.count - 1].values = rows;
    place_keys(s, &few);
    rows = first_rows(s, &few);
    return lf_take_now(s, few.context, few.keys[few.count - 1].values, rows, few.stream);
}

/* Finds the first rows by top-k selection. Returns NULL if that does not pay. */
static lf_array *select_first_rows(lf_scope *s, const sorting *job)
{
    const lf_normalized key =
        lf_normalize(s, job->context, job->keys, job->count, true, job->stream);
    lf_select_job select = {
        .k = job->limit, .is_prefix = key.is_prefix || key.bits > 64, .memo = key.memo};
    lf_candidates candidates;

    if (!key.bits)
        return NULL;
    select.keys = lf_normalized_bits(s, &key, key.bits - LF_MIN(key.bits, 64), key.bits);
    if (!lf_select_candidates(s, job->context, select, job->stream, &candidates))
        return NULL;
    return sort_candidates(s, job, candidates, select.is_prefix);
}

/* Gives the numbers of the first rows in order. place_keys has brought the keys to the device. */
static lf_array *first_rows(lf_scope *s, const sorting *job)
{
    const uint64_t wanted = lf_ok(s) ? LF_MIN(job->limit, rows_of(job)) : 0;
    lf_array *selected = NULL;
    lf_node *order;

    if (wanted && rows_of(job) > MOST_HOST_ROWS &&
        lf_is_selectable(job->context, rows_of(job), wanted))
        selected = select_first_rows(s, job);
    if (selected || !lf_ok(s))
        return selected;
    if (wanted && (order = sort_all(s, job)))
        return lf_make_numbers(s, lf_node_slice(s, order, 0, wanted), NULL);
    order = lf_node_sequence(s, LF_U32, 0, 1, wanted);
    return lf_decode_now(s, job->context, lf_make_numbers(s, order, NULL), job->stream);
}

static void check_key(lf_scope *s, const lf_array *values, uint64_t rows)
{
    const lf_type *type = values->type;

    if (!lf_type_is_fixed_width(type) && !lf_type_is_string(type) &&
        type->kind != LF_KIND_FIXED_BINARY && type->kind != LF_KIND_UUID)
        lf_scope_fail(s, LF_INVALID, "cannot sort by %s: a key is a number, a time or a string",
                      lf_type_name(s, type));
    lf_require_plain_order(s, type);
    if (values->length != rows)
        lf_scope_fail(s, LF_INVALID, "keys of %" PRIu64 " and %" PRIu64 " rows do not match", rows,
                      values->length);
    if (rows > MOST_ROWS)
        lf_scope_fail(s, LF_LIMIT, "sorting %" PRIu64 " rows is past the limit of %" PRIu64, rows,
                      MOST_ROWS);
}

lf_array *lf_sort_now(lf_scope *s, lf_context *context, const lf_sort_key *keys, size_t count,
                      uint64_t limit, lf_stream stream)
{
    sorting job = {context, stream, lf_scope_alloc(s, count, sizeof *keys), count, limit};

    if (!lf_given(s, context) || !lf_given(s, keys) ||
        !lf_require(s, count, LF_INVALID, "there must be at least one key to sort by"))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (!lf_require(s, keys[i].values, LF_INVALID, "keys[%zu].values is NULL", i))
            return NULL;
        check_key(s, keys[i].values, keys[0].values->length);
        job.keys[i] = keys[i];
    }
    place_keys(s, &job);
    return first_rows(s, &job);
}

lf_status lf_top_k(lf_context *context, const lf_sort_key *keys, size_t count, uint64_t k,
                   lf_stream stream, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_array *rows = lf_sort_now(&s, context, keys, count, k, stream);

    return lf_scope_return(&s, rows ? lf_move_array(&s, context, rows, context->device) : NULL,
                           out);
}

lf_status lf_argsort(lf_context *context, const lf_sort_key *keys, size_t count, lf_stream stream,
                     lf_array **out, lf_error *err)
{
    return lf_top_k(context, keys, count, UINT64_MAX, stream, out, err);
}
