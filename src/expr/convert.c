/* Conversions between logical types: casts, and what operands undergo to meet. */
#include "expr/lower.h"

#include <math.h>

static lf_node *real(lf_lowering *l, double value)
{
    return lf_node_constant(l->s, LF_F64, lf_scalar_load(LF_F64, &value), l->length);
}

static lf_node *power_of_ten(lf_lowering *l, int exponent)
{
    if (exponent > LF_MAX_DIGITS)
        return lf_reject(l, "the scales of the decimals differ by more than %d", LF_MAX_DIGITS);
    return lf_eval_integer(l, LF_I128, lf_power_of_ten(exponent));
}

/* x * 10^exponent. Dividing by the exact power rounds better than multiplying by its inverse. */
static lf_node *scale_real(lf_lowering *l, lf_node *x, int exponent)
{
    lf_node *power =
        lf_node_cast(l->s, power_of_ten(l, exponent < 0 ? -exponent : exponent), LF_F64);

    return exponent ? lf_node_binary(l->s, exponent < 0 ? LF_DIV : LF_MUL, x, power) : x;
}

/* `values`, raising an overflow where they leave `range`. */
static lf_node *confine(lf_lowering *l, lf_node *values, lf_node *validity, lf_range range)
{
    lf_node *inside;

    if (lf_range_holds(range, lf_range_of(l->ranges, values)))
        return values;
    inside = lf_node_within(l->s, lf_node_cast(l->s, values, LF_I128), range.low, range.high);
    return lf_eval_check(l, values, lf_node_unary(l->s, LF_NOT, inside), validity,
                         LF_FAULT_OVERFLOW);
}

lf_node *lf_exact_values(lf_lowering *l, const lf_array *array, const lf_type *like)
{
    const lf_type *type = lf_ok(l->s) ? array->type : NULL;
    lf_node *values, *factor = NULL;

    if (!type)
        return NULL;
    values = lf_type_is_boolean(type) ? lf_node_cast(l->s, array->values, LF_I8) : array->values;
    if (lf_type_is_temporal(type) && like->unit != type->unit)
        factor = lf_eval_integer(l, LF_I64, lf_unit_nanos(type->unit) / lf_unit_nanos(like->unit));
    else if (like->scale != type->scale)
        factor = power_of_ten(l, like->scale - type->scale);
    return factor ? lf_exact(l, LF_MUL, values, factor, array->validity) : values;
}

lf_array *lf_fit_ticks(lf_lowering *l, lf_node *ticks, lf_node *validity, const lf_type *type)
{
    if (!lf_ok(l->s))
        return NULL;
    ticks = confine(l, lf_unwidened(l->ranges, ticks), validity, lf_range_of_type(type->ptype));
    return lf_make_column(l->s, type, lf_node_cast(l->s, ticks, type->ptype), validity);
}

/* Adds 1 to `quotient` where `up` holds, and takes 1 from it where `down` does. */
static lf_node *nudge(lf_lowering *l, lf_node *quotient, lf_node *up, lf_node *down,
                      lf_node *validity)
{
    lf_node *step = lf_node_binary(l->s, LF_SUB, lf_node_cast(l->s, up, LF_I8),
                                   lf_node_cast(l->s, down, LF_I8));

    return lf_exact(l, LF_ADD, quotient, step, validity);
}

/* x / divisor, one higher where the remainder is at least `up`, and one lower where it is at most
 * `down`. */
static lf_node *divide(lf_lowering *l, const lf_array *x, i128 divisor, i128 up, i128 down)
{
    lf_node *by = lf_eval_integer(l, LF_I128, divisor);
    lf_node *rest = lf_exact(l, LF_MOD, x->values, by, NULL);

    return nudge(l, lf_exact(l, LF_DIV, x->values, by, NULL),
                 lf_node_within(l->s, rest, up, divisor),
                 lf_node_within(l->s, rest, -divisor, down), x->validity);
}

static lf_node *round_real(lf_lowering *l, lf_node *x, lf_node *validity)
{
    lf_scope *s = l->s;
    lf_node *small = lf_node_binary(s, LF_LT, lf_node_unary(s, LF_ABS, x), real(l, 1e38));
    lf_node *whole = lf_node_cast(s, x, LF_I128);
    lf_node *rest = lf_node_binary(s, LF_SUB, x, lf_node_cast(s, whole, LF_F64));

    whole = lf_eval_check(l, whole, lf_node_unary(s, LF_NOT, small), validity, LF_FAULT_OVERFLOW);
    return nudge(l, whole, lf_node_binary(s, LF_LE, real(l, 0.5), rest),
                 lf_node_binary(s, LF_LE, rest, real(l, -0.5)), validity);
}

/* Rounds halves away from zero, as SQL does. */
static lf_node *to_decimal(lf_lowering *l, const lf_array *x, const lf_type *type)
{
    const int dropped = x->type->scale - type->scale;
    const i128 most = lf_power_of_ten(type->precision) - 1;
    lf_node *values;

    if (lf_type_is_float(x->type)) {
        values = scale_real(l, lf_node_cast(l->s, x->values, LF_F64), type->scale);
        values = round_real(l, values, x->validity);
    } else if (dropped > 0) {
        const i128 unit = lf_power_of_ten(dropped);

        values = divide(l, x, unit, unit / 2, -unit / 2);
    } else {
        values = lf_exact_values(l, x, type);
    }
    if (lf_type_is_float(x->type) ||
        lf_whole_digits(x->type) + (dropped > 0) > lf_whole_digits(type))
        values = confine(l, values, x->validity, (lf_range){-most, most});
    return lf_node_cast(l->s, values, LF_I128);
}

static lf_node *to_number(lf_lowering *l, const lf_array *x, const lf_type *type)
{
    const int scale = x->type->scale;
    lf_node *values = x->values;

    if (scale && lf_type_is_float(type))
        values = scale_real(l, lf_node_cast(l->s, lf_unwidened(l->ranges, values), LF_F64), -scale);
    else if (scale > 0 && !lf_type_is_boolean(type))
        values = lf_exact(l, LF_DIV, values, power_of_ten(l, scale), NULL);
    else if (scale < 0)
        values = lf_exact_values(l, x, type);
    if (lf_ok(l->s) && values->is.type == LF_I128)
        values = lf_unwidened(l->ranges, values);
    return lf_node_cast(l->s, values, type->ptype);
}

static lf_node *to_ticks(lf_lowering *l, const lf_array *x, const lf_type *type)
{
    const int64_t ratio = lf_unit_nanos(type->unit) / lf_unit_nanos(x->type->unit);

    return ratio > 1 ? divide(l, x, ratio, ratio, -1) : lf_exact_values(l, x, type);
}

static bool is_integer(const lf_type *type)
{
    return type->kind == LF_KIND_NUMBER && lf_is_integer(type->ptype);
}

static lf_array *convert_column(lf_lowering *l, lf_array *x, const lf_type *type)
{
    const lf_type *from = x->type;

    if (lf_type_equal(from, type) || (lf_type_is_string(from) && lf_type_is_string(type)))
        return x;
    if (!lf_require_computable(l, from))
        return NULL;
    if (lf_type_is_numeric(from) && type->kind == LF_KIND_DECIMAL)
        return lf_make_column(l->s, type, to_decimal(l, x, type), x->validity);
    if ((lf_type_is_numeric(from) && type->kind == LF_KIND_NUMBER) ||
        (lf_type_is_temporal(from) && is_integer(type)))
        return lf_make_column(l->s, type, to_number(l, x, type), x->validity);
    if (is_integer(from) && lf_type_is_temporal(type))
        return lf_fit_ticks(l, x->values, x->validity, type);
    if (lf_type_is_temporal(type) && lf_type_is_temporal(from) && lf_promote(l, from, type))
        return lf_fit_ticks(l, to_ticks(l, x, type), x->validity, type);
    return lf_reject(l, "cannot cast %s to %s", lf_type_name(l->s, from), lf_type_name(l->s, type));
}

/* As its own type, or exactly where `type` could tell the difference. */
static lf_array *constant_of(lf_lowering *l, const lf_operand *x, const lf_type *type)
{
    const lf_type *own = lf_operand_type(l, x, type);
    i128 value = x->literal.digits;

    if (!own)
        return NULL;
    if (x->literal.kind == LF_LITERAL_STRING)
        return lf_eval_string(l, x->literal.text);
    if (lf_type_is_float(own))
        return lf_make_numbers(l->s, lf_node_cast(l->s, real(l, x->literal.real), own->ptype),
                               NULL);
    if (lf_type_is_temporal(own))
        value /= lf_unit_nanos(own->unit);
    if (lf_type_is_temporal(own) &&
        !lf_range_holds(lf_range_of_type(own->ptype), (lf_range){value, value}))
        return lf_reject(l, "the literal is out of range for %s", lf_type_name(l->s, own));
    return lf_make_column(l->s, own, lf_eval_integer(l, own->ptype, value), NULL);
}

lf_array *lf_convert(lf_lowering *l, lf_operand x, const lf_type *type)
{
    lf_adapt_literal(l, &x, type);
    if (!lf_ok(l->s))
        return NULL;
    if (lf_operand_is_null(&x))
        return lf_make_constant(l->s, type ? type : lf_operand_type(l, &x, NULL), NULL, l->length);
    if (!x.array && !(x.array = constant_of(l, &x, type)))
        return NULL;
    return type ? convert_column(l, x.array, type) : x.array;
}
