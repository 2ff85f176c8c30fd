/* The walk over an expression, and the entry points. */
#include "expr/lower.h"

#include "expr/functions/functions.h"
#include "rewrite/pushdown.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void finalize(void *self)
{
    lf_map_free(&((lf_lowering *)self)->lowered);
}

lf_lowering *lf_lowering_new(lf_scope *s, lf_array *table, uint64_t length)
{
    lf_lowering *l = lf_scope_new(s, sizeof *l, finalize);

    if (!l)
        return NULL;
    l->s = s;
    l->table = table;
    l->length = length;
    l->ranges = lf_ranges_new(s);
    return lf_ok(s) ? l : NULL;
}

lf_node *lf_eval_integer(lf_lowering *l, lf_ptype type, i128 value)
{
    return lf_node_constant(l->s, type, (lf_scalar){{(u64)value, (u64)(value >> 64)}}, l->length);
}

lf_node *lf_eval_check(lf_lowering *l, lf_node *value, lf_node *bad, lf_node *validity,
                       unsigned fault, const char *format, ...)
{
    lf_scope *s = l->s;
    lf_bytes message = {0};
    char cause[512];
    va_list args;

    bad = lf_validity_and(s, bad, lf_validity_and(s, validity, l->guard));
    if (!lf_ok(s) || (lf_node_as_constant(bad) && !bad->is.value.words[0]))
        return lf_ok(s) ? value : NULL;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    lf_show_at(s, &message, cause, l->at->source, l->at->at);
    value = lf_node_check_saying(s, value, bad, fault,
                                 lf_buffer_copy(s, message.data, message.size + 1));
    lf_bytes_free(&message);
    return value;
}

static lf_array *lower_column(lf_lowering *l, const lf_expr *expr)
{
    lf_array *array = l->table;
    lf_path path;

    lf_resolve_column(l->s, expr, array->type, &path);
    for (size_t i = 0; lf_ok(l->s) && i < path.length; i++)
        array = lf_make_masked(l->s, array->children[path.fields[i]], array->validity);
    return array;
}

static lf_array *is_null(lf_lowering *l, lf_operand x)
{
    return lf_make_numbers(l->s, lf_node_unary(l->s, LF_NOT, lf_operand_validity(l, &x)), NULL);
}

/* The forms whose operands are all evaluated in every row. */
static lf_operand apply(lf_lowering *l, const lf_expr *expr, lf_operand *x)
{
    switch (expr->form) {
    case LF_EXPR_COMPARE:
        for (size_t i = 0; i < 2 && expr->code != LF_EQ && expr->code != LF_NE; i++)
            if (x[i].array && !lf_require_plain_order(l->s, x[i].array->type))
                return (lf_operand){0};
        return (lf_operand){lf_eval_compare(l, expr->code, x[0], x[1])};
    case LF_EXPR_NOT:
        return (lf_operand){lf_eval_not(l, lf_eval_boolean(l, x[0]))};
    case LF_EXPR_IS_NULL:
        return (lf_operand){is_null(l, x[0])};
    case LF_EXPR_IN:
        return (lf_operand){lf_eval_in(l, x[0], x + 1, expr->count - 1)};
    case LF_EXPR_CAST:
        if (expr->type->kind == LF_KIND_DATE)
            return (lf_operand){lf_cast_to_date(l, x[0], expr->type)};
        return (lf_operand){lf_convert(l, x[0], expr->type)};
    case LF_EXPR_CALL:
        return expr->builtin->lower(l, expr->builtin->code, x, expr->count);
    default:
        if (expr->count == 1)
            return lf_eval_unary(l, expr->code, x[0]);
        for (size_t i = 1; lf_ok(l->s) && i < expr->count; i++)
            x[0] = expr->form == LF_EXPR_DIVIDE ? lf_eval_divide(l, x[0], x[i])
                                                : lf_eval_binary(l, expr->code, x[0], x[i]);
        return x[0];
    }
}

static lf_operand lower_wrapping(lf_lowering *l, const lf_expr *expr)
{
    const bool outer = l->wraps;
    lf_operand result;

    l->wraps = expr->code != LF_NOT;
    result = lf_eval_operand(l, expr->operands[0]);
    l->wraps = outer;
    return result;
}

static lf_operand lower_anew(lf_lowering *l, const lf_expr *expr)
{
    lf_operand *operands;

    if (expr->form == LF_EXPR_COLUMN)
        return (lf_operand){lower_column(l, expr)};
    if (expr->form == LF_EXPR_LOGIC)
        return (lf_operand){lf_eval_logic(l, expr)};
    if (expr->form == LF_EXPR_CASE || expr->form == LF_EXPR_COALESCE)
        return lf_eval_choice(l, expr);
    if (expr->form == LF_EXPR_WRAPPING)
        return lower_wrapping(l, expr);
    operands = lf_scope_alloc(l->s, expr->count, sizeof *operands);
    for (size_t i = 0; lf_ok(l->s) && i < expr->count; i++)
        operands[i] = lf_eval_operand(l, expr->operands[i]);
    l->at = expr;
    return lf_ok(l->s) ? apply(l, expr, operands) : (lf_operand){0};
}

/* A shared operand is first met under the widest of its guards. */
lf_operand lf_eval_operand(lf_lowering *l, const lf_expr *expr)
{
    lf_map_value *known;
    lf_operand *result;

    l->at = expr;
    if (lf_is_literal(expr, l->table ? l->table->type : NULL))
        return (lf_operand){.literal = expr->literal};
    if (!(known = lf_map_at(l->s, &l->lowered, expr, 0)))
        return (lf_operand){0};
    result = known->pointer;
    if (!result && (result = known->pointer = lf_scope_alloc(l->s, 1, sizeof *result)))
        *result = lower_anew(l, expr);
    l->at = expr;
    return lf_ok(l->s) && result ? *result : (lf_operand){0};
}

static lf_lowering *over(lf_scope *s, lf_array *table)
{
    return lf_ok(s) ? lf_lowering_new(s, table, table->length) : NULL;
}

/* A query may have thousands of expressions, and needs the tables of only one at a time. */
static void *finished(lf_lowering *l, void *result)
{
    lf_map_free(&l->lowered);
    lf_ranges_forget(l->ranges);
    return result;
}

lf_array *lf_expr_lower(lf_scope *s, const lf_expr *expr, lf_array *table)
{
    lf_lowering *l = over(s, table);
    lf_array *result = l ? finished(l, lf_eval_stored(l, lf_eval_operand(l, expr))) : NULL;

    return result && expr->form != LF_EXPR_COLUMN ? lf_push_down(s, result) : result;
}

lf_node *lf_expr_truth(lf_scope *s, const lf_expr *predicate, lf_array *table)
{
    lf_lowering *l = over(s, table);

    return l ? lf_truth_of(s, finished(l, lf_eval_boolean(l, lf_eval_operand(l, predicate))))
             : NULL;
}

lf_node *lf_expr_condition(lf_scope *s, const lf_expr *predicate, lf_array *table)
{
    lf_node *truth = lf_expr_truth(s, predicate, table);

    lf_push_down_trees(s, &truth, 1, NULL);
    return truth;
}

lf_array *lf_expr_key(lf_scope *s, const lf_expr *key, lf_array *table, lf_node *wanted)
{
    lf_lowering *l = over(s, table);

    if (!l)
        return NULL;
    l->guard = wanted;
    return finished(l, lf_eval_stored(l, lf_eval_operand(l, key)));
}

static lf_ptype aggregated_type(const lf_operand *computed)
{
    const lf_ptype stored = computed->stored_type->ptype;

    if (!lf_is_word(stored))
        return LF_I128;
    return lf_is_signed(stored) || computed->may_be_negative ? LF_I64 : LF_U64;
}

lf_array *lf_expr_argument(lf_scope *s, const lf_aggregate_call *call, lf_array *table,
                           lf_node *wanted, const lf_type **type)
{
    lf_lowering *l = over(s, table);
    const lf_type *wide;
    lf_array *values;
    lf_operand x;

    if (!l)
        return NULL;
    l->guard = wanted;
    x = lf_eval_operand(l, call->argument);
    wide = x.stored_type ? lf_type_number(s, aggregated_type(&x), false) : NULL;
    values = lf_convert(l, x, lf_returns_a_value(call->kind) ? wide : NULL);
    *type = wide || !values ? wide : values->type;
    return finished(l, values);
}
