/* Rows are chosen by their numbers, so the list is computed only for those that are kept. */
#include "ops/shorthand.h"
#include "rewrite/pushdown.h"
#include "sinks/decode/decode.h"
#include "sinks/ordered/filter.h"
#include "sinks/query/query.h"
#include "sinks/sort/sort.h"
#include "sinks/take/take.h"

#include <lanefold/file.h>

lf_array *lf_used_columns(lf_scope *s, const lf_array *table, const bool *used)
{
    const char **names = lf_scope_alloc(s, table->child_count, sizeof(void *));
    lf_array **columns = lf_scope_alloc(s, table->child_count, sizeof(void *));
    size_t count = 0;

    for (size_t i = 0; lf_ok(s) && i < table->child_count; i++) {
        if (used[i]) {
            names[count] = table->type->fields[i].name;
            columns[count++] = lf_make_masked(s, table->children[i], table->validity);
        }
    }
    return lf_make_struct(s, names, columns, count, table->length, NULL);
}

/* The columns that the items read, and with `for_order` those that the order reads. */
static lf_array *columns_of(lf_scope *s, const lf_result_rows *rows, const lf_array *table,
                            bool for_order)
{
    bool *used = lf_scope_alloc(s, table->child_count, sizeof *used);

    for (size_t i = 0; i < rows->item_count; i++)
        lf_expr_columns(s, rows->items[i].expr, table->type, used);
    for (size_t i = 0; for_order && i < rows->order_count; i++)
        lf_expr_columns(s, rows->order[i].expr, table->type, used);
    return lf_used_columns(s, table, used);
}

static lf_array *cut(lf_scope *s, lf_array *array, uint64_t first, uint64_t end)
{
    if (!lf_ok(s))
        return NULL;
    first = LF_MIN(first, array->length);
    return lf_make_slice(s, array, first, LF_MIN(end, array->length) - first);
}

/* The numbers of the first `end` rows in order, of those where `mask`, which may be NULL, holds. */
static lf_array *numbers_of(lf_scope *s, lf_context *context, const lf_result_rows *rows,
                            lf_array *table, lf_node *mask, uint64_t end, lf_stream stream)
{
    const size_t count = rows->order_count;
    const char **names = lf_scope_alloc(s, count + 1, sizeof(void *));
    lf_array **columns = lf_scope_alloc(s, count + 1, sizeof(void *)), *order;
    lf_sort_key *keys = lf_scope_alloc(s, count, sizeof *keys);

    for (size_t i = 0; lf_ok(s) && i <= count; i++) {
        names[i] = "";
        columns[i] = i == count ? lf_make_numbers(s, lf_row_numbers(s, table->length), NULL)
                     : mask     ? lf_expr_key(s, rows->order[i].expr, table, mask)
                                : lf_expr_lower(s, rows->order[i].expr, table);
    }
    if (mask) {
        const lf_array *kept = lf_filter_now(
            s, context, lf_make_struct(s, names, columns, count + 1, table->length, NULL), mask,
            stream);

        columns = lf_ok(s) ? kept->children : NULL;
    }
    if (!lf_ok(s) || count == 0)
        return lf_ok(s) ? columns[count] : NULL;
    for (size_t i = 0; i < count; i++)
        keys[i] = (lf_sort_key){columns[i], rows->order[i].descending, rows->order[i].nulls_first};
    order = lf_sort_now(s, context, keys, count, end, stream);
    return mask ? lf_make_gather(s, order, columns[count]) : order;
}

/* Whether all columns are of fixed width or strings. A filter and a take decode those, but may
 * leave others as row numbers. */
static bool is_flat(const lf_array *table)
{
    bool flat = true;

    for (size_t i = 0; flat && i < table->child_count; i++)
        flat = table->children[i]->values || lf_type_is_string(table->children[i]->type);
    return flat;
}

/* Applies the condition, the order and the range to `columns`, and sets *is_decoded to whether the
 * result is decoded. */
static lf_array *choose(lf_scope *s, lf_context *context, const lf_result_rows *rows,
                        lf_array *table, lf_array *columns, lf_range range, const lf_memo *memo,
                        lf_stream stream, bool *is_decoded)
{
    lf_node *mask = rows->condition ? lf_expr_truth(s, rows->condition, table) : NULL;
    lf_array *numbers;

    *is_decoded = lf_ok(s) && (mask || rows->order_count) && is_flat(columns);
    if (!lf_ok(s) || (!mask && !rows->order_count))
        return cut(s, columns, range.first, range.end);
    if (!rows->order_count && range.first == 0 && range.end >= table->length)
        return lf_filter_table(s, context, columns, mask, memo, stream);
    lf_push_down_trees(s, &mask, 1, NULL);
    numbers = numbers_of(s, context, rows, table, mask, range.end, stream);
    return lf_take_now(s, context, columns, cut(s, numbers, range.first, range.end), stream);
}

lf_array *lf_choose_rows(lf_scope *s, lf_context *context, const lf_result_rows *rows,
                         lf_array *table, uint64_t first, uint64_t end, lf_stream stream)
{
    bool is_decoded;

    if (!lf_ok(s))
        return NULL;
    table = choose(s, context, rows, table, columns_of(s, rows, table, true),
                   (lf_range){first, end}, NULL, stream, &is_decoded);
    return is_decoded ? table : lf_decode_now(s, context, table, stream);
}

/* A few rows on the host, all of which will be sorted and kept, are quicker to decode once than to
 * evaluate for the sort and again for the take. */
static lf_array *decoded_if_few(lf_scope *s, lf_context *context, const lf_result_rows *rows,
                                lf_array *table, lf_range range, lf_stream stream)
{
    if (!lf_are_few_lookups(context, table->length) || !rows->order_count || rows->condition ||
        range.first > 0 || range.end < table->length)
        return table;
    return lf_decode_now(s, context, columns_of(s, rows, table, true), stream);
}

lf_array *lf_project(lf_scope *s, lf_context *context, const lf_result_rows *rows, lf_array *table,
                     uint64_t first, uint64_t end, const lf_memo *memo, lf_stream stream)
{
    const char **names = lf_scope_alloc(s, rows->item_count, sizeof(void *));
    lf_array **items = lf_scope_alloc(s, rows->item_count, sizeof(void *));
    const lf_range range = {first, end};
    bool is_decoded;

    if (!lf_ok(s) || !(table = decoded_if_few(s, context, rows, table, range, stream)))
        return NULL;
    table = choose(s, context, rows, table, columns_of(s, rows, table, false), range, memo, stream,
                   &is_decoded);
    for (size_t i = 0; lf_ok(s) && i < rows->item_count; i++) {
        names[i] = rows->items[i].name;
        items[i] = lf_expr_lower(s, rows->items[i].expr, table);
        is_decoded = is_decoded && lf_expr_is_column(rows->items[i].expr, table->type);
    }
    if (!lf_ok(s))
        return NULL;
    table = lf_make_struct(s, names, items, rows->item_count, table->length, NULL);
    return is_decoded ? table : lf_decode_now(s, context, table, stream);
}
