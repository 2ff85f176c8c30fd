/* Shorthand for trees that are written again and again: operators with a constant, row numbers,
 * and tests on the bits of floats. */
#pragma once

#include "ops/convert.h"
#include "ops/ops.h"

/* A constant with the type and length of `like`, and the low bits of `bits`. */
static inline lf_node *lf_node_like(lf_scope *s, const lf_node *like, i128 bits)
{
    const lf_scalar value = {{(u64)bits, (u64)(bits >> 64)}};

    return lf_ok(s) ? lf_node_constant(s, like->is.type, value, like->is.length) : NULL;
}

/* An operator with such a constant on its right. */
static inline lf_node *lf_node_with(lf_scope *s, lf_node *left, lf_operator code, i128 right)
{
    return lf_node_binary(s, code, left, lf_node_like(s, left, right));
}

/* An operator of f64 with a constant on its right. */
static inline lf_node *lf_node_with_real(lf_scope *s, lf_node *left, lf_operator code, f64 right)
{
    return lf_node_with(s, left, code, lf_bits_of_f64(right));
}

/* `tree`, but `bits` where `validity`, which may be NULL, is false. */
static inline lf_node *lf_node_or_else(lf_scope *s, lf_node *validity, lf_node *tree, i128 bits)
{
    return validity ? lf_node_select(s, validity, tree, lf_node_like(s, tree, bits)) : tree;
}

/* Casts a boolean tree to u8. Other trees stay as they are. */
static inline lf_node *lf_as_bytes(lf_scope *s, lf_node *tree)
{
    return lf_ok(s) && tree->is.type == LF_BOOL ? lf_node_cast(s, tree, LF_U8) : tree;
}

static inline lf_node *lf_row_numbers(lf_scope *s, uint64_t rows)
{
    return lf_node_sequence(s, rows >> 32 ? LF_U64 : LF_U32, 0, 1, rows);
}

/* The bits of special values of a float type. */
typedef struct lf_float_bits {
    u64 sign, infinity, nan;
} lf_float_bits;

static inline lf_float_bits lf_float_bits_of(lf_ptype type)
{
    static const lf_float_bits types[] = {
        {0x8000, 0x7c00, 0x7e00},
        {0x80000000, 0x7f800000, 0x7fc00000},
        {0x8000000000000000, 0x7ff0000000000000, 0x7ff8000000000000}};

    return types[type - LF_F16];
}

/* Of floats of that `type`, given as unsigned bits: those bits without the sign. */
static inline lf_node *lf_float_magnitude(lf_scope *s, lf_node *bits, lf_ptype type)
{
    return lf_node_with(s, bits, LF_AND, lf_float_bits_of(type).sign - 1);
}

/* Whether such a magnitude is not that of a NaN. */
static inline lf_node *lf_is_number(lf_scope *s, lf_node *magnitude, lf_ptype type)
{
    return lf_node_with(s, magnitude, LF_LE, lf_float_bits_of(type).infinity);
}

/* The bits of `floats` as unsigned integers that are equal wherever the floats are one key: both
 * zeros become 0, and all NaNs become one. */
static inline lf_node *lf_canonical_bits(lf_scope *s, lf_node *floats)
{
    const lf_ptype type = lf_ok(s) ? floats->is.type : LF_F64;
    lf_node *bits = lf_node_bitcast(s, floats, lf_ptype_bits(type));
    lf_node *magnitude = lf_float_magnitude(s, bits, type);

    bits = lf_node_or_else(s, lf_node_with(s, magnitude, LF_NE, 0), bits, 0);
    return lf_node_or_else(s, lf_is_number(s, magnitude, type), bits, lf_float_bits_of(type).nan);
}
