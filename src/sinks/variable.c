/* Decoding strings, lists and maps: sizes, then offsets, then elements.
 *
 * The elements cannot be allocated before they are counted, so a plan of its own counts them while
 * this one is built. */
#include "array/variable.h"
#include "core/limits.h"
#include "runtime/transfer.h"
#include "sinks/decode.h"
#include "sinks/ordered/ordered.h"
#include "sinks/reduce.h"
#include "strings/strings.h"

#include <inttypes.h>
#include <string.h>

#define MOST_MEASURES 3

/* Reduces unsigned trees of one length at once, on the stream that `plan` waits for. */
static void reduce_now(lf_scope *s, const lf_plan *plan, const lf_aggregate *kinds,
                       lf_node *const *trees, size_t count, uint64_t *values)
{
    lf_scope own = lf_scope_open(s->err);
    lf_answer answers[MOST_MEASURES] = {{0}};
    lf_array *arrays[MOST_MEASURES];

    if (lf_ok(s) && trees[0]->is.length) {
        lf_plan *sizing = lf_plan_new(&own, plan->context);
        const lf_buffer *results;

        for (size_t i = 0; i < count; i++)
            arrays[i] = lf_make_numbers(&own, trees[i], NULL);
        results =
            lf_plan_reduce(&own, sizing, &(lf_reduction){count, kinds, arrays, .is_partial = true});
        if (lf_plan_execute(&own, lf_plan_seal(&own, sizing), plan->stream) && plan->context->gpu)
            lf_copy_to_host(&own, plan->context, answers, results->data, results->size);
        else if (lf_ok(&own))
            memcpy(answers, results->data, results->size);
        s->status = lf_scope_close(&own);
    }
    for (size_t i = 0; i < count; i++)
        values[i] = (uint64_t)LF_MIN(kinds[i] == LF_AGGREGATE_SUM ? lf_total_low(answers[i].total)
                                                                  : answers[i].value,
                                     UINT64_MAX);
}

static const lf_type *rearranged(lf_scope *s, const lf_type *type, unsigned arrangement)
{
    lf_type spec = lf_type_spec(type);

    spec.arrangement = arrangement;
    return lf_type_new(s, &spec);
}

/* `type`, with the offsets that `total` elements take. */
static const lf_type *fit_offsets(lf_scope *s, const lf_type *type, uint64_t total)
{
    if (!lf_require(s, total <= LF_MAX_ROWS, LF_LIMIT,
                    "%s of %" PRIu64 " elements in all is past the limit of 2^48",
                    lf_type_name(s, type), total))
        return NULL;
    if (total > INT32_MAX && (type->kind == LF_KIND_MAP || type->arrangement & LF_SMALL_OFFSETS))
        return lf_fail(s, LF_LIMIT,
                       "%s of %" PRIu64 " elements in all is past the reach of 32-bit offsets",
                       lf_type_name(s, type), total);
    if (type->kind == LF_KIND_MAP)
        return rearranged(s, type, type->arrangement & LF_SMALL_OFFSETS);
    return total > INT32_MAX ? rearranged(s, type, LF_LARGE_OFFSETS) : type;
}

static lf_node *plan_offsets(lf_scope *s, lf_plan *plan, lf_node *sizes, bool large)
{
    const size_t width = large ? 8 : 4;
    lf_buffer *offsets = lf_ok(s) ? lf_plan_buffer(s, plan, (sizes->is.length + 1) * width) : NULL;

    if (!offsets)
        return NULL;
    lf_plan_clear(s, plan, offsets->data, width);
    if (sizes->is.length)
        lf_plan_prefix_sum(s, plan,
                           lf_plan_keep(s, plan, lf_node_cast(s, sizes, large ? LF_U64 : LF_U32)),
                           false, offsets->data + width);
    return lf_node_plain(s, large ? LF_I64 : LF_I32, offsets, sizes->is.length + 1);
}

static lf_node *plan_tree(lf_scope *s, lf_plan *plan, lf_node *tree)
{
    const lf_array *decoded =
        tree ? lf_plan_decode(s, plan, lf_make_numbers(s, tree, NULL), NULL) : NULL;

    return decoded ? decoded->values : NULL;
}

static lf_array *plan_strings(lf_scope *s, lf_plan *plan, lf_array *strings, const lf_type *type,
                              lf_node *validity);

static bool has_compressed_pool(const lf_array *chunk)
{
    return chunk->picks && chunk->children[0]->form > LF_FORM_SPANS;
}

/* Picks copy plain bytes, so the other pools are decoded first, all together. */
static lf_array *plan_pools(lf_scope *s, lf_plan *plan, lf_array *strings)
{
    const lf_chunks chunks = lf_chunks_of(&strings);
    lf_array **parts = lf_scope_alloc(s, chunks.count, sizeof(void *)), *all;
    lf_merger *pools = lf_merger_new(s);

    for (size_t i = 0; i < chunks.count; i++)
        if (has_compressed_pool(chunks.at[i]))
            lf_merger_add(s, pools, chunks.at[i]->children[0]);
    if (!lf_ok(s) || !pools->parts.size)
        return lf_ok(s) ? strings : NULL;
    all = plan_strings(s, plan, lf_merger_join(s, pools), rearranged(s, strings->type, 0), NULL);
    for (size_t i = 0; lf_ok(s) && i < chunks.count; i++) {
        lf_array spec = lf_array_spec(parts[i] = chunks.at[i]), *pool;

        if (!has_compressed_pool(parts[i]))
            continue;
        pool = spec.children[0];
        pool = lf_make_slice(s, all, lf_merger_add(s, pools, pool), pool->length);
        spec.children = &pool;
        parts[i] = lf_array_new(s, &spec);
    }
    return lf_make_concat(s, parts, chunks.count);
}

/* `validity` is that of the result, already planned. */
static lf_array *plan_strings(lf_scope *s, lf_plan *plan, lf_array *strings, const lf_type *type,
                              lf_node *validity)
{
    enum { TOTAL, LONGEST };
    static const lf_aggregate kinds[] = {LF_AGGREGATE_SUM, LF_AGGREGATE_MAX};
    lf_node *sizes = lf_string_sizes(s, strings), *offsets;
    lf_buffer *bytes;
    uint64_t found[2];
    bool large;

    reduce_now(s, plan, kinds, (lf_node *[]){sizes, sizes}, 2, found);
    type = fit_offsets(s, type, found[TOTAL]);
    if (!type)
        return NULL;
    large = type->arrangement & LF_LARGE_OFFSETS;
    bytes = lf_plan_buffer(s, plan, found[TOTAL]);
    strings = plan_pools(s, plan, strings);
    if (lf_ok(s) && found[TOTAL] == (u128)found[LONGEST] * strings->length) /* all of one size */
        offsets = plan_tree(
            s, plan,
            lf_node_sequence(s, large ? LF_I64 : LF_I32, 0, found[LONGEST], strings->length + 1));
    else
        offsets = plan_offsets(s, plan, sizes, large);
    lf_plan_string_bytes(s, plan, lf_plan_keep(s, plan, strings), offsets, bytes, found[LONGEST]);
    return lf_make_spans(s, type, offsets, NULL, lf_make_bytes(s, bytes), validity);
}

static lf_array *plan_dictionary(lf_scope *s, lf_plan *plan, lf_array *strings, lf_node *validity)
{
    lf_picked picked = lf_picks_of(s, strings);
    lf_node *picks;
    lf_array *pool;

    if (!lf_require(s, picked.pool->length <= INT32_MAX, LF_LIMIT,
                    "a dictionary of %" PRIu64 " values is past the reach of 32-bit indices",
                    picked.pool->length))
        return NULL;
    picked = lf_distinct_picks(s, plan, picked);
    picks = plan_tree(s, plan, picked.picks);
    if (!lf_ok(s))
        return NULL;
    pool = plan_strings(
        s, plan, picked.pool,
        rearranged(s, strings->type, strings->type->arrangement & ~(unsigned)LF_DICTIONARIES),
        NULL);
    if (!pool)
        return NULL;
    return lf_array_new(
        s,
        &(lf_array){.type = rearranged(s, strings->type, pool->type->arrangement | LF_DICTIONARIES),
                    .length = strings->length,
                    .validity = validity,
                    .child_count = 1,
                    .children = &pool,
                    .form = LF_FORM_PICKS,
                    .picks = picks});
}

static lf_node *list_sizes(lf_scope *s, void *arg, const lf_array *chunk)
{
    return lf_spans_of(s, chunk).sizes;
}

/* Among the elements of all chunks, which `merger` collects. */
static lf_node *list_starts(lf_scope *s, void *merger, const lf_array *chunk)
{
    return lf_shifted(s, lf_spans_of(s, chunk).starts,
                      lf_merger_add(s, merger, chunk->children[0]));
}

/* Whether each row's elements do not follow those of the row before. */
static lf_node *gaps_between(lf_scope *s, lf_spans rows, uint64_t length)
{
    lf_node *ends = lf_node_binary(s, LF_ADD, rows.starts, lf_node_cast(s, rows.sizes, LF_U64));
    lf_node *const parts[] = {lf_node_slice(s, rows.starts, 0, 1),
                              lf_node_slice(s, ends, 0, length - 1)};

    return lf_node_cast(s, lf_node_binary(s, LF_NE, rows.starts, lf_node_concat(s, parts, 2)),
                        LF_U8);
}

/* The number of each element of the rows, in order. The elements' own plans may need these while
 * they are built, so the offsets behind them are computed at once. */
static lf_array *number_elements(lf_scope *s, const lf_plan *plan, lf_spans rows, uint64_t total)
{
    lf_plan *early = lf_plan_new(s, plan->context);
    lf_node *offsets = lf_node_bitcast(s, plan_offsets(s, early, rows.sizes, true), LF_U64);
    const uint64_t count = lf_ok(s) ? rows.sizes->is.length : 0;
    lf_node *shifts = lf_node_binary(s, LF_SUB, rows.starts, lf_node_slice(s, offsets, 0, count));

    lf_plan_execute(s, lf_plan_seal(s, early), plan->stream);
    return lf_make_numbers(s, lf_node_spread(s, lf_node_slice(s, offsets, 1, count), shifts, total),
                           NULL);
}

/* Rows that follow one another are a slice of the elements, and all others a gather. */
static lf_array *plan_lists(lf_scope *s, lf_plan *plan, lf_array *lists, lf_node *validity)
{
    enum { TOTAL, GAPS, FIRST };
    static const lf_aggregate kinds[] = {LF_AGGREGATE_SUM, LF_AGGREGATE_SUM, LF_AGGREGATE_SUM};
    lf_merger *merger = lf_merger_new(s);
    const lf_spans rows = {lf_map_rows(s, lists, list_starts, merger, false),
                           lf_map_rows(s, lists, list_sizes, NULL, true)};
    lf_array *elements = lf_merger_join(s, merger);
    uint64_t sums[MOST_MEASURES] = {0};
    const lf_type *type;
    lf_node *offsets;

    if (lists->length) {
        lf_node *const first[] = {lf_node_slice(s, rows.starts, 0, 1),
                                  lf_node_constant(s, LF_U64, (lf_scalar){{0}}, lists->length - 1)};

        reduce_now(s, plan, kinds,
                   (lf_node *[]){rows.sizes, gaps_between(s, rows, lists->length),
                                 lf_node_concat(s, first, 2)},
                   MOST_MEASURES, sums);
    }
    type = fit_offsets(s, lists->type, sums[TOTAL]);
    if (!type)
        return NULL;
    offsets = plan_offsets(s, plan, rows.sizes, type->arrangement & LF_LARGE_OFFSETS);
    if (sums[GAPS] && sums[TOTAL])
        elements = lf_make_gather(s, number_elements(s, plan, rows, sums[TOTAL]), elements);
    else
        elements = lf_make_slice(s, elements, sums[TOTAL] ? sums[FIRST] : 0, sums[TOTAL]);
    elements = lf_make_retyped(s, elements, lf_type_element(s, type));
    return lf_make_spans(s, type, offsets, NULL, lf_plan_decode(s, plan, elements, NULL), validity);
}

lf_array *lf_plan_decode_variable(lf_scope *s, lf_plan *plan, lf_array *array)
{
    lf_node *validity = plan_tree(s, plan, array->validity);

    if (!lf_ok(s))
        return NULL;
    if (!lf_type_is_string(array->type))
        return plan_lists(s, plan, array, validity);
    if (array->type->arrangement & LF_DICTIONARIES)
        return plan_dictionary(s, plan, array, validity);
    return plan_strings(s, plan, array, array->type, validity);
}
