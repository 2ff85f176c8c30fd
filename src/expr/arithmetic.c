/* Operators on numbers, decimals and times. */
#include "expr/lower.h"

static bool is_bitwise(lf_operator code)
{
    return code == LF_AND || code == LF_OR || code == LF_XOR || code == LF_NOT || code == LF_SHL ||
           code == LF_SHR;
}

lf_node *lf_exact(lf_lowering *l, lf_operator code, lf_node *a, lf_node *b, lf_node *validity)
{
    const lf_range x = lf_range_of(l->ranges, a), y = lf_range_of(l->ranges, b);
    lf_range range = lf_range_union(x, y);
    const bool is_safe = code > LF_MUL || lf_range_combine(code, x, y, &range);
    const lf_ptype type = is_safe ? lf_range_type(range, 4) : LF_I128;
    lf_node *result;

    a = lf_node_cast(l->s, lf_unwidened(l->ranges, a), type);
    b = lf_node_cast(l->s, lf_unwidened(l->ranges, b), type);
    result = lf_node_cast(l->s, lf_node_binary(l->s, code, a, b), LF_I128);
    if (is_safe)
        return result;
    return lf_eval_check(l, result, lf_node_binary(l->s, LF_ADD_OVERFLOWS + code, a, b), validity,
                         LF_FAULT_OVERFLOW);
}

static lf_node *check_divisor(lf_lowering *l, lf_node *result, lf_node *divisor, lf_node *validity)
{
    lf_node *is_zero = lf_node_within(l->s, lf_unwidened(l->ranges, divisor), 0, 0);

    return lf_eval_check(l, result, is_zero, validity, LF_FAULT_DIVISION);
}

/* Of two columns of one number type. f16 goes through f32, which rounds to the same. */
static lf_array *on_numbers(lf_lowering *l, lf_operator code, const lf_array *a, const lf_array *b)
{
    lf_node *validity, *x, *result;
    lf_ptype type, work;

    if (!lf_ok(l->s))
        return NULL;
    type = a->type->ptype;
    work = type == LF_F16 ? LF_F32 : type;
    validity = lf_validity_and(l->s, a->validity, b->validity);
    x = lf_node_cast(l->s, a->values, work);
    result = lf_node_binary(l->s, code, x, a == b ? x : lf_node_cast(l->s, b->values, work));
    if ((code == LF_DIV || code == LF_MOD) && lf_is_integer(type))
        result = check_divisor(l, result, b->values, validity);
    return lf_make_numbers(l->s, lf_node_cast(l->s, result, type), validity);
}

/* A quotient is seldom a decimal, so it is an f64. */
static lf_array *divide_decimals(lf_lowering *l, lf_array *a, lf_array *b, lf_node *validity)
{
    const lf_type *real = lf_type_number(l->s, LF_F64, false);
    const lf_array *x = lf_convert(l, (lf_operand){a}, real);
    const lf_array *quotient = on_numbers(l, LF_DIV, x, lf_convert(l, (lf_operand){b}, real));

    if (!quotient)
        return NULL;
    return lf_make_numbers(
        l->s, check_divisor(l, quotient->values, lf_exact_values(l, b, b->type), validity),
        validity);
}

/* Each is a decimal or an integer, and `common` holds both. */
static lf_array *on_decimals(lf_lowering *l, lf_operator code, lf_array *a, lf_array *b,
                             const lf_type *common)
{
    lf_node *validity, *x, *y, *result;
    const lf_type *type;
    int scale;

    if (!lf_ok(l->s))
        return NULL;
    validity = lf_validity_and(l->s, a->validity, b->validity);
    if (code == LF_DIV)
        return divide_decimals(l, a, b, validity);
    scale = a->type->scale + b->type->scale;
    if (code == LF_MUL)
        type =
            lf_decimal_type(l, lf_whole_digits(a->type) + lf_whole_digits(b->type) + scale, scale);
    else
        type = lf_decimal_type(l, common->precision + (code < LF_MUL), common->scale);
    x = lf_exact_values(l, a, code == LF_MUL ? a->type : common);
    y = lf_exact_values(l, b, code == LF_MUL ? b->type : common);
    result = lf_exact(l, code, x, y, validity);
    if (code == LF_MOD)
        result = check_divisor(l, result, y, validity);
    return lf_make_column(l->s, type, result, validity);
}

static void *reject_operands(lf_lowering *l, const lf_operand *a, const lf_operand *b)
{
    return lf_reject(l, "'%s' does not apply to %s%s%s", l->at->text, lf_operand_name(l, a),
                     b ? " and " : "", b ? lf_operand_name(l, b) : "");
}

static bool is_temporal(const lf_operand *x)
{
    return x->array ? lf_type_is_temporal(x->array->type) : x->literal.kind >= LF_LITERAL_DATE;
}

/* The type of a sum or a difference of times, and in `ticks` one with the unit to compute in. */
static const lf_type *type_of_sum(lf_lowering *l, lf_operator code, const lf_type *a,
                                  const lf_type *b, lf_type *ticks)
{
    const bool is_span = code == LF_SUB && lf_type_is_temporal(b) && lf_promote(l, a, b);

    *ticks = (lf_type){.kind = a->kind, .unit = a->unit, .zone = a->zone};
    if (a->kind == LF_KIND_DATE && a->unit == LF_DAYS && b->kind == LF_KIND_NUMBER &&
        lf_is_word(b->ptype))
        return lf_type_new(l->s, ticks);
    if (!is_span && (b->kind != LF_KIND_DURATION || a->kind == LF_KIND_TIME))
        return NULL;
    ticks->unit = LF_MIN(a->unit, b->unit);
    if (ticks->unit == LF_DAYS)
        return lf_type_number(l->s, LF_I64, false);
    ticks->kind = !is_span && lf_type_is_instant(a) ? LF_KIND_TIMESTAMP : LF_KIND_DURATION;
    ticks->zone = is_span ? NULL : a->zone;
    return lf_type_new(l->s, ticks);
}

/* `a` is a date, a time or a duration. */
static lf_array *on_times(lf_lowering *l, lf_operator code, lf_operand a, lf_operand b)
{
    const lf_type *first, *second, *type;
    const lf_array *x, *y;
    lf_node *validity;
    lf_type ticks;

    lf_adapt_literal(l, &a, b.array ? b.array->type : NULL);
    first = lf_operand_type(l, &a, b.array ? b.array->type : NULL);
    lf_adapt_literal(l, &b, first);
    if (first && first->unit == LF_DAYS && b.literal.kind == LF_LITERAL_INTERVAL &&
        !b.literal.months && b.literal.digits % LF_NANOS_PER_DAY == 0)
        b.literal = lf_literal_integer(b.literal.digits / LF_NANOS_PER_DAY);
    if (!(second = lf_operand_type(l, &b, first)))
        return NULL;
    if (second->kind == LF_KIND_NULL)
        return lf_convert(l, b, first);
    if (!(type = type_of_sum(l, code, first, second, &ticks)))
        return reject_operands(l, &a, &b);
    x = lf_convert(l, a, first);
    if (!(y = lf_convert(l, b, second)))
        return NULL;
    validity = lf_validity_and(l->s, x->validity, y->validity);
    return lf_fit_ticks(
        l,
        lf_exact(l, code, lf_exact_values(l, x, &ticks), lf_exact_values(l, y, &ticks), validity),
        validity, type);
}

static bool is_duration(const lf_operand *x)
{
    return x->array ? x->array->type->kind == LF_KIND_DURATION
                    : x->literal.kind == LF_LITERAL_INTERVAL;
}

static lf_array *combine(lf_lowering *l, lf_operator code, lf_operand *x)
{
    const bool is_extreme = code == LF_LEAST || code == LF_GREATEST;
    const lf_type *type = lf_common_type(l, x, 2, "combine");
    lf_array *a, *b;

    if (!type || type->kind == LF_KIND_NULL)
        return lf_convert(l, x[0], type);
    if (lf_type_is_boolean(type) && (code == LF_AND || code == LF_OR))
        return lf_eval_junction(l, code, lf_convert(l, x[0], type), lf_convert(l, x[1], type));
    if (lf_type_is_boolean(type) && code != LF_XOR)
        type = lf_type_number(l->s, LF_I64, false);
    if (!type || !(lf_type_is_numeric(type) || (lf_type_is_temporal(type) && is_extreme)) ||
        (is_bitwise(code) && (type->kind != LF_KIND_NUMBER || lf_type_is_float(type))))
        return reject_operands(l, &x[0], &x[1]);
    if (type->kind == LF_KIND_DECIMAL) {
        a = lf_convert(l, x[0], lf_operand_is_null(&x[0]) ? type : lf_operand_type(l, &x[0], type));
        b = lf_convert(l, x[1], lf_operand_is_null(&x[1]) ? type : lf_operand_type(l, &x[1], type));
        return on_decimals(l, code, a, b, type);
    }
    a = lf_convert(l, x[0], type);
    a = on_numbers(l, code, a, lf_convert(l, x[1], type));
    return a ? lf_make_column(l->s, type, a->values, a->validity) : NULL;
}

lf_operand lf_eval_binary(lf_lowering *l, lf_operator code, lf_operand a, lf_operand b)
{
    if (code == LF_ADD && is_temporal(&b) && (!is_temporal(&a) || is_duration(&a)) &&
        !(is_duration(&a) && is_duration(&b)))
        return lf_eval_binary(l, code, b, a);
    if (!a.array && !b.array && lf_literal_fold(code, &a.literal, &b.literal))
        return a;
    if ((code == LF_ADD || code == LF_SUB) && is_temporal(&a))
        return (lf_operand){on_times(l, code, a, b)};
    return (lf_operand){combine(l, code, (lf_operand[]){a, b})};
}

/* Of a decimal or a duration, which do not wrap. */
static lf_array *exact_sign(lf_lowering *l, lf_operator code, const lf_array *x)
{
    lf_node *values = lf_exact(l, LF_SUB, lf_eval_integer(l, LF_I32, 0), x->values, x->validity);

    if (code == LF_ABS)
        values = lf_exact(l, LF_GREATEST, x->values, values, NULL);
    return lf_fit_ticks(l, values, x->validity, x->type);
}

static lf_array *transform(lf_lowering *l, lf_operator code, lf_operand given)
{
    lf_array *x = lf_convert(l, given, NULL);
    const lf_type *type = x ? x->type : NULL;

    if (!lf_require_computable(l, type) || !type || type->kind == LF_KIND_NULL)
        return lf_ok(l->s) ? x : NULL;
    if ((code == LF_NEG || code == LF_ABS) &&
        (type->kind == LF_KIND_DECIMAL || type->kind == LF_KIND_DURATION))
        return exact_sign(l, code, x);
    if (!lf_type_is_numeric(type) ||
        (code == LF_NOT && (type->kind != LF_KIND_NUMBER || lf_type_is_float(type))))
        return reject_operands(l, &given, NULL);
    if (code == LF_SQRT ? !lf_type_is_float(type) : code != LF_NOT && lf_type_is_boolean(type))
        x = lf_convert(l, (lf_operand){x},
                       lf_type_number(l->s, code == LF_SQRT ? LF_F64 : LF_I64, false));
    return on_numbers(l, code, x, x);
}

lf_operand lf_eval_unary(lf_lowering *l, lf_operator code, lf_operand x)
{
    if (!x.array && lf_literal_fold(code, &x.literal, &x.literal))
        return x;
    return (lf_operand){transform(l, code, x)};
}
