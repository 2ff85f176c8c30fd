/* A join repeats the values of either side, so its result may be far larger than both. A host
 * grants memory that it does not have, so the size is worked out before any of it is asked for. */
#include "sinks/join/join.h"

#include "array/variable.h"
#include "ops/shorthand.h"
#include "sinks/aggregate/reduce.h"
#include "sinks/decode/decode.h"
#include "strings/strings.h"

/* Counts the bytes that every row of a type takes. For a string or a list, that is only its
 * offset. */
static double fixed_bytes(const lf_type *type)
{
    double bytes = type->field_count || type->kind == LF_KIND_STRUCT ? 0 : 1;

    if (lf_type_is_fixed_width(type))
        return (double)lf_ptype_bytes(type->ptype, 8) / 8;
    if (lf_type_is_variable(type))
        return sizeof(u64);
    for (size_t i = 0; i < type->field_count; i++)
        bytes += fixed_bytes(type->fields[i].type);
    return lf_type_is_fixed_size(type) ? bytes * type->size : bytes;
}

/* Adds the bytes of the strings and lists that `column` repeats to *sum, which may be NULL. */
static void add_repeated(lf_scope *s, lf_array *column, lf_node **sum)
{
    const lf_type *type = column->type;
    lf_node *bytes;

    for (size_t i = 0; type->kind == LF_KIND_STRUCT && i < column->child_count; i++)
        add_repeated(s, column->children[i], sum);
    if (column->form != LF_FORM_DICTIONARY)
        return;
    if (lf_type_is_string(type))
        bytes = lf_node_cast(s, lf_string_sizes(s, column), LF_F64);
    else
        bytes = lf_node_with_real(s, lf_node_cast(s, lf_list_sizes(s, column), LF_F64), LF_MUL,
                                  fixed_bytes(type->fields[0].type));
    *sum = *sum ? lf_node_binary(s, LF_ADD, *sum, bytes) : bytes;
}

static bool charge(lf_scope *s, lf_executor e, double bytes)
{
    e.holder = "the rows of the result";
    return lf_executor_charge(s, &e, (uint64_t)LF_MIN(bytes, 0x1p62));
}

/* A bound that needs no pass is nearly always enough. */
static bool surely_fits(const lf_executor *e, double bytes)
{
    lf_scope attempt = lf_scope_open(NULL);

    charge(&attempt, *e, bytes);
    return lf_scope_close(&attempt) == LF_OK;
}

/* With a limit, its rows are taken to be of the mean size. */
static double measure(lf_scope *s, const lf_executor *e, lf_node *bytes, lf_node *wanted,
                      uint64_t reach)
{
    lf_array *column = lf_make_numbers(s, bytes, NULL);
    const lf_aggregate aggregates[] = {LF_AGGREGATE_SUM, LF_AGGREGATE_COUNT};
    const lf_reduction both = {2, aggregates, (lf_array *[]){column, column}, wanted,
                               .pushes_down = true};
    const lf_buffer *buffer =
        lf_ok(s) ? lf_reduce_now(s, e->context, &both, NULL, LF_HOST, e->stream) : NULL;
    const lf_answer *answers = buffer ? (const lf_answer *)buffer->data : NULL;

    if (!answers || !answers[1].value)
        return 0;
    return lf_f64_of_bits((u64)answers[0].value) *
           LF_MIN((double)reach / (double)answers[1].value, 1);
}

void lf_require_room_for_rows(lf_scope *s, const lf_executor *e, const lf_statement *statement,
                              lf_array *table)
{
    const lf_result_rows *rows = &statement->bound.output;
    const uint64_t reach = lf_statement_reach(statement);
    bool *used = lf_scope_alloc(s, table->child_count, sizeof *used);
    lf_node *bytes = NULL;
    double fixed = 0;

    for (size_t i = 0; used && i < rows->item_count; i++)
        lf_expr_columns(s, rows->items[i].expr, table->type, used);
    for (size_t i = 0; lf_ok(s) && i < table->child_count; i++) {
        if (used[i]) {
            fixed += fixed_bytes(table->children[i]->type);
            add_repeated(s, table->children[i], &bytes);
        }
    }
    if (!lf_ok(s) || (!bytes && surely_fits(e, fixed * (double)LF_MIN(reach, table->length))))
        return;
    bytes = bytes ? bytes : lf_node_constant(s, LF_F64, (lf_scalar){{0}}, table->length);
    bytes = lf_node_with_real(s, bytes, LF_ADD, fixed);
    charge(s, *e, measure(s, e, bytes, lf_expr_truth(s, rows->condition, table), reach));
}
