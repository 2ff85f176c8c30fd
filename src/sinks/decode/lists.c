/* Decodes a column of lists or maps: its sizes, then its offsets, then its elements. */
#include "sinks/decode/decode.h"
#include "sinks/decode/offsets.h"

static lf_node *sizes_of_chunk(lf_scope *s, void *arg, const lf_array *chunk)
{
    return lf_spans_of(s, chunk).sizes;
}

lf_node *lf_list_sizes(lf_scope *s, const lf_array *lists)
{
    return lf_map_rows(s, lists, sizes_of_chunk, NULL, true);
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
    lf_node *offsets = lf_node_bitcast(s, lf_plan_offsets(s, early, rows.sizes, true), LF_U64);

    lf_plan_execute(s, lf_plan_seal(s, early), plan->stream);
    return lf_make_numbers(s, lf_number_elements(s, rows.starts, offsets, total), NULL);
}

/* Rows that follow one another are a slice of the elements, and all others a gather. */
lf_array *lf_plan_decode_lists(lf_scope *s, lf_plan *plan, lf_array *lists, lf_node *validity)
{
    enum { TOTAL, GAPS, FIRST, LONGEST }; /* The last is measured only if it can be too long. */
    static const lf_aggregate kinds[] = {LF_AGGREGATE_SUM, LF_AGGREGATE_SUM, LF_AGGREGATE_SUM,
                                         LF_AGGREGATE_MAX};
    lf_merger *merger = lf_merger_new(s);
    const lf_spans rows = {lf_merger_add_elements(s, merger, lists), lf_list_sizes(s, lists)};
    lf_array *elements = lf_merger_concat(s, merger);
    uint64_t sums[LF_MOST_MEASURED_TREES] = {0};
    const lf_type *type;
    lf_node *offsets;

    if (lists->length && elements) {
        lf_node *const first[] = {lf_node_slice(s, rows.starts, 0, 1),
                                  lf_node_constant(s, LF_U64, (lf_scalar){{0}}, lists->length - 1)};

        lf_measure_trees(s, plan, NULL, kinds,
                         (lf_node *[]){rows.sizes, gaps_between(s, rows, lists->length),
                                       lf_node_concat(s, first, 2), rows.sizes},
                         elements->length < UINT32_MAX ? LONGEST : LONGEST + 1, sums);
    }
    type = lf_fit_offsets(s, lists->type, sums[TOTAL], sums[LONGEST]);
    if (!type)
        return NULL;
    offsets = lf_plan_offsets(s, plan, rows.sizes, type->arrangement & LF_LARGE_OFFSETS);
    if (sums[GAPS] && sums[TOTAL])
        elements = lf_make_gather(s, number_elements(s, plan, rows, sums[TOTAL]), elements);
    else
        elements = lf_make_slice(s, elements, sums[TOTAL] ? sums[FIRST] : 0, sums[TOTAL]);
    elements = lf_make_retyped(s, elements, lf_type_element(s, type));
    return lf_make_spans(s, type, offsets, NULL, lf_plan_decode(s, plan, elements, NULL), validity);
}
