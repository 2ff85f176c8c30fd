#include "scan/mask.h"

#include "runtime/transfer.h"
#include "sinks/decode/decode.h"

#include <stdlib.h>

/* Survivors are found to within this many rows, which is far less than a unit has. */
#define STRETCH_ROWS 1024

/* A slice of a tested column is read a second time, so trimming has to leave much less. */
#define LEAST_TRIM_FACTOR 4

static bool has_set_bit(const uint64_t *words, uint64_t first, uint64_t end)
{
    for (uint64_t word = first / 64; word * 64 < end; word++) {
        uint64_t bits = words[word];

        if (word == first / 64)
            bits &= UINT64_MAX << first % 64;
        if (word == end / 64)
            bits &= ~(UINT64_MAX << end % 64);
        if (bits)
            return true;
    }
    return false;
}

static lf_selection find_survivors(lf_scope *s, lf_selection rows, const lf_array *on_host)
{
    lf_bytes *ranges = lf_bytes_new(s);
    const uint64_t *words = lf_ok(s) ? (const uint64_t *)on_host->values->is.buffer->data : NULL;
    uint64_t bit = 0;

    for (size_t i = 0; lf_ok(s) && i < rows.count; i++) {
        for (uint64_t row = rows.ranges[i].first, end; row < rows.ranges[i].end; row = end) {
            end = LF_MIN(lf_round_up(row + 1, STRETCH_ROWS), rows.ranges[i].end);
            if (has_set_bit(words, bit, bit + (end - row)))
                lf_ranges_add(s, ranges, (lf_range){row, end});
            bit += end - row;
        }
    }
    return lf_selection_of_ranges(s, ranges);
}

lf_mask lf_mask_new(lf_scope *s, lf_context *context, const lf_expr *predicate, lf_array *table,
                    lf_selection rows, bool finds_survivors, lf_stream stream)
{
    lf_array *holds = lf_make_numbers(s, lf_expr_condition(s, predicate, table), NULL);
    lf_array *stored = lf_decode_now(s, context, holds, stream);
    lf_mask mask = {rows, stored ? stored->values : NULL, rows};

    if (finds_survivors)
        mask.survivors = find_survivors(s, rows, lf_move_array(s, context, stored, LF_HOST));
    return mask;
}

static void append(lf_scope *s, lf_bytes *ranges, lf_selection rows)
{
    for (size_t i = 0; i < rows.count; i++)
        lf_ranges_add(s, ranges, rows.ranges[i]);
}

lf_mask lf_mask_join(lf_scope *s, const lf_mask *masks, size_t count)
{
    lf_node **bits = lf_scope_alloc(s, count, sizeof(void *));
    lf_bytes *rows = lf_bytes_new(s), *survivors = lf_bytes_new(s);

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        bits[i] = lf_scope_own(s, lf_retain(masks[i].bits));
        append(s, rows, masks[i].rows);
        append(s, survivors, masks[i].survivors);
    }
    return (lf_mask){lf_selection_of_ranges(s, rows), lf_node_concat(s, bits, count),
                     lf_selection_of_ranges(s, survivors)};
}

lf_range lf_mask_trim(const lf_mask *mask, lf_range bounds)
{
    const lf_range span = lf_selection_span(mask->survivors);

    if (lf_range_rows(span) > lf_range_rows(lf_selection_span(mask->rows)) / LEAST_TRIM_FACTOR)
        return bounds;
    return lf_range_within(bounds, span);
}

static int compare_firsts(const void *left, const void *right)
{
    const lf_range *a = left, *b = right;

    return (a->first > b->first) - (a->first < b->first);
}

lf_selection lf_mask_narrow(lf_scope *s, const lf_mask *mask, lf_selection rows,
                            const lf_unit_list *units)
{
    lf_range *dead = lf_scope_alloc(s, lf_unit_count(units), sizeof *dead);
    lf_bytes *holes = lf_bytes_new(s);
    size_t count = 0;

    for (size_t i = 0; lf_ok(s) && i < lf_unit_count(units); i++) {
        const lf_range own = lf_range_within(lf_unit_at(units, i)->rows, lf_selection_span(rows));

        if (lf_selection_next(mask->survivors, own.first) >= own.end)
            dead[count++] = own;
    }
    if (count == 0)
        return rows;
    qsort(dead, count, sizeof *dead, compare_firsts);
    for (size_t i = 0; i < count; i++)
        lf_ranges_add(s, holes, dead[i]);
    return lf_selection_without(s, rows, lf_selection_of_ranges(s, holes));
}

lf_node *lf_mask_of(lf_scope *s, const lf_mask *mask, lf_selection rows)
{
    lf_node **slices = lf_scope_alloc(s, rows.count, sizeof(void *));
    const lf_range *tested = mask->rows.ranges;
    uint64_t bit = 0; /* of the first row of `tested` */

    for (size_t i = 0; lf_ok(s) && i < rows.count; i++) {
        for (; tested->end <= rows.ranges[i].first; tested++)
            bit += lf_range_rows(*tested);
        slices[i] = lf_node_slice(s, mask->bits, bit + (rows.ranges[i].first - tested->first),
                                  lf_range_rows(rows.ranges[i]));
    }
    return rows.count ? lf_node_concat(s, slices, rows.count) : lf_node_slice(s, mask->bits, 0, 0);
}
