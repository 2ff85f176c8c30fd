/* A cell has 64 bits, and no carry leaves it. So wide values are cut into *limbs*, each so short
 * that all rows together cannot overflow its cell, and the cells are put together for each group.
 *
 * Floats are added as integers, in fixed point. A first pass finds the greatest exponent in each
 * group, and the second keeps 91 bits below it. That is exact unless a group's values differ by
 * more than a factor of 2^39, and the sum is rounded once. */
#include "sinks/group/sums.h"

#include "ops/shorthand.h"

#define MOST_LIMBS 10 /* So many limbs hold the sum of 2^48 values of 128 bits. */

#define FLOAT_PARTS 3
#define PART_BITS 31
#define WHOLE_BITS 2 /* Scaled values are below 4. */
#define EXPONENT_BIAS 1023
#define SPECIAL_EXPONENT 2047
#define MANTISSA_BITS 52

/* These key lf_groups.known, beside the kinds of cells. The address of the validity is added to
 * them. */
enum { EXACT_SUM = 3, FLOAT_SUM };

typedef struct limbs {
    size_t count;
    unsigned bits;
    const lf_cell_term *terms[MOST_LIMBS];
} limbs;

struct lf_exact_sum {
    limbs low, high, rest; /* The last two count 2^64 times. */
};

struct lf_float_sum {
    lf_node *values, *rest;           /* f64, and zero for nulls */
    const lf_cell_term *exponents[2]; /* of the positive and of the negative values; NaN is both */
    limbs parts[FLOAT_PARTS], rest_parts[FLOAT_PARTS];
};

static lf_node *as_term(lf_scope *s, const lf_groups *groups, lf_node *values, lf_bounds range)
{
    return lf_node_cast(s, lf_unwidened(groups->executor->ranges, values),
                        lf_range_narrowest(range, 4));
}

static limbs add_limbs(lf_scope *s, lf_groups *groups, lf_node *values, lf_node *validity,
                       lf_bounds range)
{
    const unsigned spare_bits = (unsigned)__builtin_clzll(groups->ones->is.length | 1) - 1;
    const lf_bounds fitting = {-((i128)1 << spare_bits), (i128)1 << spare_bits};
    limbs cut = {.bits = LF_MIN(spare_bits, 32)};
    const lf_bounds limb = {0, ((i128)1 << cut.bits) - 1};

    if (validity)
        range = lf_range_union(range, (lf_bounds){0, 0});
    if (range.low == 0 && range.high == 0)
        return cut;
    values = lf_node_or_else(s, validity, as_term(s, groups, values, range), 0);
    while (!lf_range_holds(fitting, range)) {
        lf_node *low = lf_node_cast(s, values, LF_U32);

        low = cut.bits < 32 ? lf_node_with(s, low, LF_AND, limb.high) : low;
        cut.terms[cut.count++] = lf_groups_term(s, groups, LF_CELL_SUM, low, limb);
        range = (lf_bounds){range.low >> cut.bits, range.high >> cut.bits};
        values = lf_node_cast(s, lf_node_with(s, values, LF_SHR, cut.bits),
                              lf_range_narrowest(range, 4));
    }
    cut.terms[cut.count++] = lf_groups_term(s, groups, LF_CELL_SUM, values, range);
    return cut;
}

static lf_node *widened(lf_scope *s, lf_node *integers)
{
    return lf_node_cast(s, integers, LF_I128);
}

/* (high << bits) + low, as i128. `high` may be NULL. */
static lf_node *joined(lf_scope *s, lf_node *high, unsigned bits, lf_node *low)
{
    if (!high)
        return low;
    high = bits ? lf_node_with(s, widened(s, high), LF_SHL, bits) : widened(s, high);
    return lf_node_binary(s, LF_ADD, high, widened(s, low));
}

/* Puts the limbs together. The sum is an i64 if there is only one, and otherwise an i128. */
static lf_node *read_limbs(lf_scope *s, const lf_groups *groups, const limbs *cut)
{
    const uint64_t rows = groups->used ? groups->used->is.length : groups->codes.slot_count + 1;
    lf_node *sum = NULL;

    for (size_t i = cut->count; i--;)
        sum = joined(s, sum, cut->bits, lf_groups_read(s, groups, cut->terms[i]));
    return sum ? sum : lf_node_constant(s, LF_I64, (lf_scalar){{0}}, rows);
}

static bool fits_a_word(lf_bounds range)
{
    return lf_range_holds(lf_range_of_type(LF_I64), range) ||
           lf_range_holds(lf_range_of_type(LF_U64), range);
}

lf_bounds lf_groups_range(lf_scope *s, const lf_groups *groups, lf_node *values, lf_node *validity)
{
    lf_bounds range = lf_range_of(groups->executor->ranges, values);

    if (!fits_a_word(range))
        lf_measure_ranges(s, groups->executor, (lf_array *[]){lf_make_numbers(s, values, validity)},
                          1, groups->wanted, &range);
    return range;
}

/* Sets *sum to what is kept for these trees, or to new memory. True if it is new. */
static bool is_new(lf_scope *s, lf_groups *groups, const lf_node *values, const lf_node *validity,
                   unsigned kind, size_t bytes, void *sum)
{
    lf_map_value *known =
        lf_ok(s) ? lf_map_at(s, &groups->known, values, (uintptr_t)validity + kind) : NULL;
    const bool was_missing = known && !known->pointer;

    if (was_missing)
        known->pointer = lf_scope_alloc(s, 1, bytes);
    *(void **)sum = known ? known->pointer : NULL;
    return was_missing && lf_ok(s);
}

const lf_exact_sum *lf_add_exact_sum(lf_scope *s, lf_groups *groups, lf_node *values,
                                     lf_node *validity, lf_node *rest)
{
    lf_exact_sum *sum;
    lf_bounds range;

    if (!is_new(s, groups, values, rest ? rest : validity, EXACT_SUM, sizeof *sum, &sum))
        return sum;
    values = lf_as_bytes(s, values);
    range = lf_groups_range(s, groups, values, validity);
    if (!fits_a_word(range)) {
        sum->high = add_limbs(s, groups, lf_node_with(s, values, LF_SHR, 64), validity,
                              (lf_bounds){range.low >> 64, range.high >> 64});
        values = lf_node_cast(s, values, LF_U64);
        range = lf_range_of_type(LF_U64);
    }
    sum->low = add_limbs(s, groups, values, validity, range);
    if (rest)
        sum->rest =
            add_limbs(s, groups, rest, validity, lf_groups_range(s, groups, rest, validity));
    return sum;
}

lf_wide_sum lf_read_exact_sum(lf_scope *s, const lf_groups *groups, const lf_exact_sum *sum)
{
    lf_wide_sum total = {read_limbs(s, groups, &sum->low)};

    total.high = lf_node_with(s, widened(s, total.low), LF_SHR, 64);
    if (!sum->high.count && !sum->rest.count)
        return total;
    total.high = joined(s, total.high, 0, read_limbs(s, groups, &sum->high));
    total.high = joined(s, total.high, 0, read_limbs(s, groups, &sum->rest));
    total.low = joined(s, total.high, 64, lf_node_cast(s, total.low, LF_U64));
    total.is_wider = lf_node_unary(s, LF_NOT, lf_node_within(s, total.high, INT64_MIN, INT64_MAX));
    return total;
}

const lf_float_sum *lf_add_float_sum(lf_scope *s, lf_groups *groups, lf_node *values,
                                     lf_node *validity, lf_node *rest)
{
    lf_node *exponents, *zeros;
    lf_float_sum *sum;

    if (!is_new(s, groups, values, rest ? rest : validity, FLOAT_SUM, sizeof *sum, &sum))
        return sum;
    sum->rest = rest ? lf_node_or_else(s, validity, rest, 0) : NULL;
    sum->values = values = lf_node_or_else(s, validity, lf_node_cast(s, values, LF_F64), 0);
    exponents = lf_node_with(s, lf_node_bitcast(s, values, LF_U64), LF_SHR, MANTISSA_BITS);
    exponents = lf_node_with(s, lf_node_cast(s, exponents, LF_U32), LF_AND, SPECIAL_EXPONENT);
    zeros = lf_node_like(s, values, 0);
    for (size_t i = 0; i < 2; i++) {
        lf_node *is_other = lf_node_binary(s, LF_LT, i ? zeros : values, i ? values : zeros);
        lf_node *own = lf_node_select(s, is_other, lf_node_like(s, exponents, 0), exponents);

        sum->exponents[i] =
            lf_groups_term(s, groups, LF_CELL_MAX, own, (lf_bounds){0, SPECIAL_EXPONENT});
    }
    lf_bytes_add(s, &groups->unscaled, &sum, sizeof(void *));
    return sum;
}

/* The power of two that brings a group's values below 4, or its inverse. Both are normal numbers.
 */
static lf_node *scale_of(lf_scope *s, const lf_groups *groups, const lf_float_sum *sum,
                         bool inverse)
{
    const int highest = 2 * EXPONENT_BIAS;
    lf_node *exponent = lf_node_binary(s, LF_GREATEST, lf_groups_read(s, groups, sum->exponents[0]),
                                       lf_groups_read(s, groups, sum->exponents[1]));

    exponent = lf_node_with(s, lf_node_with(s, exponent, LF_GREATEST, 1), LF_LEAST, highest - 1);
    if (!inverse)
        exponent = lf_node_binary(s, LF_SUB, lf_node_like(s, exponent, highest), exponent);
    return lf_node_bitcast(s, lf_node_with(s, exponent, LF_SHL, MANTISSA_BITS), LF_F64);
}

/* Each step is exact. The parts of a group with an infinity or a NaN are not used. */
static void add_parts(lf_scope *s, lf_groups *groups, lf_node *values, lf_node *scales,
                      limbs *parts)
{
    lf_node *rest = lf_node_binary(s, LF_MUL, values, scales);

    for (size_t i = 0; i < FLOAT_PARTS; i++) {
        lf_node *part;

        rest = lf_node_with_real(s, rest, LF_MUL, ldexp(1, PART_BITS - (i ? 0 : WHOLE_BITS)));
        part = lf_node_cast(s, rest, LF_I32);
        parts[i] = add_limbs(s, groups, part, NULL, lf_range_of_type(LF_I32));
        rest = lf_node_binary(s, LF_SUB, rest, lf_node_cast(s, part, LF_F64));
    }
}

void lf_sums_run(lf_scope *s, lf_groups *groups)
{
    lf_groups_accumulate(s, groups);
    for (size_t i = 0; lf_ok(s) && i < LF_ITEM_COUNT(groups->unscaled, void *); i++) {
        lf_float_sum *sum = LF_ITEMS(groups->unscaled, lf_float_sum *)[i];
        lf_node *scales = lf_groups_spread(s, groups, scale_of(s, groups, sum, false));

        add_parts(s, groups, sum->values, scales, sum->parts);
        if (sum->rest)
            add_parts(s, groups, sum->rest, scales, sum->rest_parts);
    }
    groups->unscaled.size = 0;
    lf_groups_accumulate(s, groups);
}

/* The i128 sum in fixed point. */
static lf_node *read_parts(lf_scope *s, const lf_groups *groups, const lf_float_sum *sum)
{
    lf_node *total = NULL;

    for (size_t i = 0; i < FLOAT_PARTS; i++) {
        total = joined(s, total, PART_BITS, read_limbs(s, groups, &sum->parts[i]));
        if (sum->rest)
            total = joined(s, total, 0, read_limbs(s, groups, &sum->rest_parts[i]));
    }
    return total;
}

static lf_node *unscaled(lf_scope *s, const lf_groups *groups, const lf_float_sum *sum,
                         lf_node *fixed)
{
    lf_node *real = lf_node_with_real(s, lf_node_cast(s, fixed, LF_F64), LF_MUL,
                                      ldexp(1, WHOLE_BITS - FLOAT_PARTS * PART_BITS));

    return lf_node_binary(s, LF_MUL, real, scale_of(s, groups, sum, true));
}

lf_node *lf_read_float_rest(lf_scope *s, const lf_groups *groups, const lf_float_sum *sum)
{
    lf_node *total = read_parts(s, groups, sum);
    lf_node *rounded = widened(s, lf_node_cast(s, total, LF_F64));

    return unscaled(s, groups, sum, lf_node_binary(s, LF_SUB, total, rounded));
}

/* An infinity outweighs the finite values, and both together give NaN. */
lf_node *lf_read_float_sum(lf_scope *s, const lf_groups *groups, const lf_float_sum *sum)
{
    lf_node *total = unscaled(s, groups, sum, read_parts(s, groups, sum)), *specials[2], *special;

    for (size_t i = 0; i < 2; i++) {
        lf_node *exponent = lf_groups_read(s, groups, sum->exponents[i]);

        specials[i] = lf_node_or_else(s, lf_node_with(s, exponent, LF_NE, SPECIAL_EXPONENT),
                                      lf_node_like(s, total, 0), lf_bits_of_f64(INFINITY));
    }
    special = lf_node_binary(s, LF_SUB, specials[0], specials[1]);
    return lf_node_select(s, lf_node_with_real(s, special, LF_EQ, 0), total, special);
}
