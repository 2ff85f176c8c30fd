/* The walk over an expression, and the entry points. */
#include "expr/lower.h"

#include "expr/pushdown.h"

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
                       unsigned fault)
{
    lf_node *counts = lf_validity_and(l->s, validity, l->guard);

    return lf_node_check(l->s, value, lf_validity_and(l->s, bad, counts), fault);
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
    lf_node *valid = x.array ? lf_validity_of(l->s, x.array)
                             : lf_eval_integer(l, LF_BOOL, !lf_operand_is_null(&x));

    return lf_make_numbers(l->s, lf_node_unary(l->s, LF_NOT, valid), NULL);
}

/* The forms whose operands are all evaluated in every row. */
static lf_operand apply(lf_lowering *l, const lf_expr *expr, lf_operand *x)
{
    switch (expr->form) {
    case LF_EXPR_COMPARE:
        return (lf_operand){lf_eval_compare(l, expr->code, x[0], x[1])};
    case LF_EXPR_NOT:
        return (lf_operand){lf_eval_not(l, lf_eval_boolean(l, x[0]))};
    case LF_EXPR_IS_NULL:
        return (lf_operand){is_null(l, x[0])};
    case LF_EXPR_IN:
        return (lf_operand){lf_eval_in(l, x[0], x + 1, expr->count - 1)};
    case LF_EXPR_CAST:
        return (lf_operand){lf_convert(l, x[0], expr->type)};
    case LF_EXPR_PREFIX:
        return (lf_operand){lf_eval_prefix(l, x[0], x[1])};
    default:
        if (expr->count == 1)
            return lf_eval_unary(l, expr->code, x[0]);
        for (size_t i = 1; lf_ok(l->s) && i < expr->count; i++)
            x[0] = lf_eval_binary(l, expr->code, x[0], x[i]);
        return x[0];
    }
}

static lf_operand lower_anew(lf_lowering *l, const lf_expr *expr)
{
    lf_operand *operands;

    if (expr->form == LF_EXPR_COLUMN)
        return (lf_operand){lower_column(l, expr)};
    if (expr->form == LF_EXPR_LOGIC)
        return (lf_operand){lf_eval_logic(l, expr)};
    if (expr->form == LF_EXPR_CASE || expr->form == LF_EXPR_COALESCE)
        return (lf_operand){lf_eval_choice(l, expr)};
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
    if (expr->form == LF_EXPR_LITERAL)
        return (lf_operand){.literal = expr->literal};
    if (!(known = lf_map_at(l->s, &l->lowered, expr, 0)))
        return (lf_operand){0};
    result = known->pointer;
    if (!result && (result = known->pointer = lf_scope_alloc(l->s, 1, sizeof *result)))
        *result = lower_anew(l, expr);
    l->at = expr;
    return lf_ok(l->s) && result ? *result : (lf_operand){0};
}

static lf_array *lower_root(lf_scope *s, const lf_expr *expr, lf_array *table, lf_node *wanted,
                            bool is_condition)
{
    lf_lowering *l = lf_ok(s) ? lf_lowering_new(s, table, table->length) : NULL;
    lf_operand root;
    lf_array *result;

    if (!l)
        return NULL;
    l->guard = wanted;
    root = lf_eval_operand(l, expr);
    if (is_condition)
        result = lf_make_numbers(s, lf_truth_of(s, lf_eval_boolean(l, root)), NULL);
    else
        result = lf_convert(l, root, NULL);
    return expr->form == LF_EXPR_COLUMN ? result : lf_push_down(s, result, wanted);
}

lf_array *lf_expr_lower(lf_scope *s, const lf_expr *expr, lf_array *table)
{
    return lower_root(s, expr, table, NULL, false);
}

lf_array *lf_expr_lower_where(lf_scope *s, const lf_expr *expr, lf_array *table, lf_node *wanted)
{
    return lower_root(s, expr, table, wanted, false);
}

lf_node *lf_expr_condition(lf_scope *s, const lf_expr *predicate, lf_array *table)
{
    const lf_array *truth = lower_root(s, predicate, table, NULL, true);

    return truth ? truth->values : NULL;
}
