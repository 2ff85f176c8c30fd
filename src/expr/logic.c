/* Three-valued logic and conditionals.
 *
 * Every operand is computed in every row. What a row would not reach, were it evaluated from the
 * left, is lowered under a guard that keeps it from raising a fault there. */
#include "array/variable.h"
#include "expr/lower.h"

#include <string.h>

/* A longer list of terms is split in halves, to keep the trees shallow. */
#define MOST_CHAINED 32

lf_array *lf_eval_boolean(lf_lowering *l, lf_operand x)
{
    const bool is_string = x.array ? lf_type_is_string(x.array->type) : x.literal.text != NULL;

    if (lf_ok(l->s) && is_string && l->at->source && strstr(l->at->source->data, "||"))
        return lf_reject(l, "expected a condition, not a string: '||' means `or` here, and "
                            "strings cannot be concatenated");
    if (!lf_operand_is_null(&x) &&
        (x.array ? !lf_type_is_boolean(x.array->type) : x.literal.kind != LF_LITERAL_BOOL))
        return lf_reject(l, "expected a condition, not %s", lf_operand_name(l, &x));
    return lf_convert(l, x, lf_type_number(l->s, LF_BOOL, false));
}

lf_array *lf_eval_not(lf_lowering *l, lf_array *x)
{
    return lf_ok(l->s) ? lf_make_numbers(l->s, lf_node_unary(l->s, LF_NOT, x->values), x->validity)
                       : NULL;
}

static lf_node *falsity_of(lf_lowering *l, lf_array *x)
{
    return lf_truth_of(l->s, lf_eval_not(l, x));
}

/* The values are the rows that are true, so a predicate needs nothing of the validity. */
lf_array *lf_eval_junction(lf_lowering *l, lf_operator code, lf_array *a, lf_array *b)
{
    lf_scope *s = l->s;
    lf_node *truth, *falsity;

    if (!lf_ok(s))
        return NULL;
    if (a->validity == b->validity)
        return lf_make_numbers(s, lf_node_binary(s, code, a->values, b->values), a->validity);
    truth = lf_node_binary(s, code, lf_truth_of(s, a), lf_truth_of(s, b));
    falsity =
        lf_node_binary(s, code == LF_AND ? LF_OR : LF_AND, falsity_of(l, a), falsity_of(l, b));
    return lf_make_numbers(s, truth, lf_node_binary(s, LF_OR, truth, falsity));
}

/* Leaves out of the guard the rows where `decided` holds. */
static void exclude(lf_lowering *l, lf_node *decided)
{
    l->guard = lf_validity_and(l->s, l->guard, lf_node_unary(l->s, LF_NOT, decided));
}

/* `x >= low and x < high` as one test, or NULL. */
static lf_array *merge_bounds(lf_lowering *l, const lf_array *a, const lf_array *b)
{
    lf_node *both = lf_ok(l->s) && a->validity == b->validity
                        ? lf_node_within_both(l->s, a->values, b->values)
                        : NULL;

    return both ? lf_make_numbers(l->s, both, a->validity) : NULL;
}

static lf_array *join(lf_lowering *l, lf_operator code, const lf_expr *const *terms, size_t count)
{
    const size_t step = count > MOST_CHAINED ? lf_div_up(count, 2) : 1;
    lf_node *const outer = l->guard;
    lf_array *earlier = NULL, *latest = NULL;

    for (size_t i = 0; lf_ok(l->s) && i < count; i += step) {
        lf_array *term = step > 1 ? join(l, code, terms + i, LF_MIN(step, count - i))
                                  : lf_eval_boolean(l, lf_eval_operand(l, terms[i]));
        lf_array *merged = latest && code == LF_AND ? merge_bounds(l, latest, term) : NULL;

        exclude(l, code == LF_AND ? falsity_of(l, term) : lf_truth_of(l->s, term));
        if (latest && !merged)
            earlier = earlier ? lf_eval_junction(l, code, earlier, latest) : latest;
        latest = merged ? merged : term;
    }
    l->guard = outer;
    return earlier ? lf_eval_junction(l, code, earlier, latest) : latest;
}

lf_array *lf_eval_logic(lf_lowering *l, const lf_expr *expr)
{
    return join(l, expr->code, expr->operands, expr->count);
}

static lf_array *choose(lf_lowering *l, lf_node *condition, lf_array *then, lf_array *otherwise)
{
    lf_scope *s = l->s;
    lf_node *validity;

    if (!lf_ok(s))
        return NULL;
    if (then->validity == otherwise->validity)
        validity = then->validity;
    else if (then->validity == condition)
        validity = lf_node_binary(s, LF_OR, condition, lf_validity_of(s, otherwise));
    else
        validity =
            lf_node_select(s, condition, lf_validity_of(s, then), lf_validity_of(s, otherwise));
    return lf_make_column(s, then->type,
                          lf_node_select(s, condition, then->values, otherwise->values), validity);
}

lf_array *lf_eval_filled(lf_lowering *l, lf_array *x, lf_array *fill)
{
    return lf_ok(l->s) && x->validity ? choose(l, x->validity, x, fill) : x;
}

typedef struct branch {
    lf_node *condition; /* NULL for the last */
    lf_node *guard;
} branch;

lf_node *lf_operand_validity(lf_lowering *l, const lf_operand *x)
{
    return x->array ? lf_validity_of(l->s, x->array)
                    : lf_eval_integer(l, LF_BOOL, !lf_operand_is_null(x));
}

/* Replaces strings or UUIDs by their codes in one dictionary, and returns the values of that. A
 * choice among strings is then one among numbers, and moves no bytes. */
static lf_array *encode(lf_lowering *l, lf_operand *values, size_t count, const lf_type *type)
{
    lf_array **strings = lf_scope_alloc(l->s, count, sizeof(void *));
    lf_coded all;

    for (size_t i = 0; lf_ok(l->s) && i < count; i++)
        if ((strings[i] = lf_convert(l, values[i], type)) && strings[i]->type->kind != type->kind)
            return lf_reject(l, "cannot choose between text and binary values");
    all = lf_as_coded(l->s,
                      lf_without_sparse_dictionaries(l->s, lf_make_concat(l->s, strings, count)));
    for (size_t i = 0; lf_ok(l->s) && i < count; i++)
        values[i] = (lf_operand){lf_make_numbers(
            l->s, lf_node_slice(l->s, all.codes, i * l->length, l->length), strings[i]->validity)};
    if (!lf_type_is_string(type))
        return all.dictionary;
    return lf_make_retyped(
        l->s, all.dictionary,
        lf_type_new(l->s, &(lf_type){.kind = type->kind, .has_own_order = type->has_own_order}));
}

/* Lowers CASE, in which each value follows its condition, and COALESCE, in which a value is chosen
 * where it is not null. */
lf_operand lf_eval_choice(lf_lowering *l, const lf_expr *expr)
{
    const bool is_case = expr->form == LF_EXPR_CASE;
    const size_t count = is_case ? expr->count / 2 + 1 : expr->count;
    lf_operand *values = lf_scope_alloc(l->s, count, sizeof *values);
    branch *branches = lf_scope_alloc(l->s, count, sizeof *branches);
    const lf_expr *const *next = expr->operands;
    lf_node *const outer = l->guard;
    lf_array *result = NULL, *dictionary = NULL;
    const lf_type *type;
    bool is_wide;

    for (size_t i = 0; lf_ok(l->s) && i < count; i++) {
        lf_node *const reached = l->guard, *condition = NULL;

        if (is_case && i + 1 < count)
            condition = lf_truth_of(l->s, lf_eval_boolean(l, lf_eval_operand(l, *next++)));
        l->guard = branches[i].guard = lf_validity_and(l->s, reached, condition);
        values[i] = lf_eval_operand(l, *next++);
        l->guard = reached;
        branches[i].condition = is_case ? condition : lf_operand_validity(l, &values[i]);
        if (i + 1 < count)
            exclude(l, branches[i].condition);
    }
    l->at = expr;
    type = lf_result_type(l, values, count, "choose between");
    is_wide = type && lf_are_integers(values, count, type) && lf_may_exceed(values, count, type);
    if (type && lf_type_is_bytes(type) && (dictionary = encode(l, values, count, type)))
        type = values->array->type;
    if (type && !lf_type_is_fixed_width(type))
        lf_fail_at(l->s, LF_UNSUPPORTED, expr->source, expr->at,
                   "if, case and coalesce cannot give values of %s", lf_type_name(l->s, type));
    for (size_t i = count; lf_ok(l->s) && i--;) {
        lf_array *value;

        l->guard = branches[i].guard;
        value = lf_convert(l, values[i], is_wide ? lf_type_number(l->s, LF_I128, false) : type);
        result = result ? choose(l, branches[i].condition, value, result) : value;
    }
    l->guard = outer;
    if (!lf_ok(l->s))
        return (lf_operand){0};
    if (dictionary)
        return (lf_operand){lf_make_gather(l->s, result, dictionary)};
    return is_wide ? lf_computed(result, type, values, count) : (lf_operand){result};
}
