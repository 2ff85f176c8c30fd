/* Operators on integers. They are exact, and a result must fit NumPy's type for it only where it is
 * stored. Inside wrapping() they are modular instead, in that type. */
#include "expr/lower.h"

#include <string.h>

#define MOST_QUOTED_BYTES 100 /* of an expression, in the advice on an overflow */

static bool is_integer(const lf_operand *x)
{
    if (!x->array)
        return x->literal.kind <= LF_LITERAL_INTEGER;
    return x->array->type->kind <= LF_KIND_NUMBER && !lf_type_is_float(x->array->type);
}

bool lf_are_integers(const lf_operand *operands, size_t count, const lf_type *type)
{
    for (size_t i = 0; i < count; i++)
        if (!is_integer(&operands[i]))
            return false;
    return type->kind == LF_KIND_NUMBER;
}

/* NumPy's type for a u64 and a signed integer is f64, which holds neither. */
bool lf_may_exceed(const lf_operand *operands, size_t count, const lf_type *type)
{
    for (size_t i = 0; i < count; i++)
        if (operands[i].stored_type)
            return true;
    return lf_type_is_float(type);
}

/* Only operands that were computed need `may_be_negative`, since a signed operand makes the stored
 * type signed too. */
lf_operand lf_computed(lf_array *values, const lf_type *type, const lf_operand *operands,
                       size_t count)
{
    lf_operand result = {values, .stored_type = values ? type : NULL};

    for (size_t i = 0; i < count; i++)
        result.may_be_negative |= operands[i].may_be_negative;
    return result;
}

/* The result of such an operator fits any type that holds its operands. */
static bool is_closed(lf_operator code)
{
    return code == LF_AND || code == LF_OR || code == LF_XOR || code == LF_NOT || code == LF_MOD;
}

static bool has_128_bits(const lf_operand *x)
{
    if (x->array)
        return (x->stored_type ? x->stored_type : x->array->type)->ptype == LF_I128;
    return x->literal.digits < INT64_MIN || x->literal.digits > UINT64_MAX;
}

/* As in C, a u64 and a signed integer wrap as u64. */
static const lf_type *wrapping_type(lf_lowering *l, const lf_operand *x, size_t count,
                                    const lf_type *type)
{
    if (lf_is_word(type->ptype) || lf_type_is_boolean(type))
        return type;
    return lf_type_number(
        l->s, has_128_bits(&x[0]) || has_128_bits(&x[count - 1]) ? LF_I128 : LF_U64, false);
}

static lf_operand in_type(lf_lowering *l, lf_operator code, const lf_operand *x, size_t count,
                          const lf_type *type)
{
    const lf_array *a = lf_convert(l, x[0], type);

    return (lf_operand){lf_eval_numbers(l, code, a, count > 1 ? lf_convert(l, x[1], type) : a)};
}

lf_operand lf_eval_integers(lf_lowering *l, lf_operator code, const lf_operand *x, size_t count,
                            const lf_type *type)
{
    const lf_type *wide = lf_type_number(l->s, LF_I128, false);
    const lf_array *a, *b;
    lf_node *validity, *values;
    lf_operand result;

    if (l->wraps)
        return in_type(l, code, x, count, wrapping_type(l, x, count, type));
    if (is_closed(code) && !lf_may_exceed(x, count, type))
        return in_type(l, code, x, count, type);
    a = lf_convert(l, x[0], wide);
    if (!(b = lf_convert(l, x[count - 1], wide)))
        return (lf_operand){0};
    validity = lf_validity_and(l->s, a->validity, b->validity);
    if (code == LF_NOT) { /* The complement is the distance from the value with all bits set. */
        const i128 ones = lf_is_unsigned(type->ptype) ? lf_range_of_type(type->ptype).high : -1;

        values = lf_exact(l, LF_SUB, lf_eval_integer(l, LF_I128, ones), a->values, validity);
    } else {
        values = lf_exact(l, code, a->values, b->values, validity);
    }
    result = lf_computed(lf_make_numbers(l->s, values, validity), type, x, count);
    result.may_be_negative |= code == LF_SUB || code == LF_NEG || code == LF_NOT;
    return result;
}

/* The whole expression, as it would stand inside a cast. Its source may also be a list, or have an
 * alias or an order, and is then not quoted. */
static const char *quoted_source(lf_lowering *l)
{
    const lf_expr_source *source = l->at->source;
    lf_scope trial = lf_scope_open(NULL);

    if (source->size > MOST_QUOTED_BYTES || strchr(source->data, ';'))
        return "...";
    lf_expr_parse(&trial, source->data);
    return lf_scope_close(&trial) == LF_OK ? source->data : "...";
}

lf_array *lf_eval_stored(lf_lowering *l, lf_operand x)
{
    const lf_type *type = x.stored_type;
    lf_node *values, *bad;
    const char *source;
    lf_ptype wider;

    if (!type || !lf_ok(l->s))
        return lf_convert(l, x, NULL);
    source = quoted_source(l);
    wider = lf_range_type(lf_range_of(l->ranges, x.array->values), 1);
    bad = lf_misfits(l, x.array->values, type->ptype);
    values = lf_node_cast(l->s, lf_unwidened(l->ranges, x.array->values), type->ptype);
    values = lf_eval_check(l, values, bad, x.array->validity, LF_FAULT_OVERFLOW,
                           "overflow: a value does not fit %s, the type of the result; write "
                           "%s(%s), or wrapping(%s) to keep the low bits",
                           lf_ptype_name(type->ptype), lf_ptype_name(wider), source, source);
    return lf_make_numbers(l->s, values, x.array->validity);
}
