#include "sinks/group/aggregates.h"

#include "expr/literal.h"
#include "ops/shorthand.h"
#include "sinks/aggregate/rules.h"

static bool is_numeric(const lf_type *type)
{
    return (type->kind == LF_KIND_NUMBER || type->kind == LF_KIND_DECIMAL) &&
           type->ptype != LF_I256;
}

static bool require_type(lf_scope *s, const lf_tally *t, bool applies)
{
    return lf_require(s, applies, LF_INVALID, "it does not apply to %s",
                      lf_type_name(s, t->is.type));
}

static lf_node *validity_of(const lf_tally *t)
{
    return t->is.input.values ? t->is.input.values->validity : NULL;
}

static const lf_cell_term *add_count(lf_scope *s, lf_groups *groups, const lf_tally *t)
{
    return lf_groups_count(s, groups, t->is.input.counts, validity_of(t));
}

static lf_array *reals(lf_scope *s, lf_node *values, lf_node *validity)
{
    return lf_make_column(s, lf_type_number(s, LF_F64, true), values, validity);
}

/* Sums and means */

static void begin_sum(lf_scope *s, lf_groups *groups, lf_tally *t)
{
    lf_node *values = t->is.input.values->values, *validity = validity_of(t);

    if (!lf_rule_of(s, (lf_aggregate)t->is.call.kind, t->is.type).type)
        return;
    if (lf_is_float(values->is.type))
        t->sum = lf_add_float_sum(s, groups, values, validity, t->is.input.rest);
    else
        t->exact = lf_add_exact_sum(s, groups, values, validity, t->is.input.rest);
    t->count = t->is.call.kind == LF_CALL_MEAN ? add_count(s, groups, t)
                                               : lf_groups_any(s, groups, validity);
}

/* The sum as `type`, with a fault where it does not fit. */
static lf_node *checked_sum(lf_scope *s, const lf_tally *t, lf_wide_sum sum, const lf_type *type)
{
    const lf_bounds fits = type->kind == LF_KIND_DECIMAL
                               ? (lf_bounds){1 - LF_DECIMAL_LIMIT, LF_DECIMAL_LIMIT - 1}
                               : lf_range_of_type(type->ptype);
    lf_node *values = lf_node_cast(s, sum.low, type->ptype), *bad = sum.is_wider;
    lf_bytes *message = lf_bytes_new(s);
    lf_bounds held;

    lf_bytes_print(s, message, "%s: " LF_SUM_OVERFLOWS, t->is.call.name);
    if (!lf_ok(s))
        return NULL;
    held = lf_range_of_type(sum.low->is.type);
    if (!lf_range_holds(fits, held)) {
        lf_node *outside = lf_node_unary(
            s, LF_NOT,
            lf_node_within(s, sum.low, LF_MAX(fits.low, held.low), LF_MIN(fits.high, held.high)));

        bad = bad ? lf_node_binary(s, LF_OR, bad, outside) : outside;
    }
    return bad ? lf_node_check_saying(s, values, bad, LF_FAULT_OVERFLOW,
                                      lf_buffer_copy(s, message->data, message->size + 1))
               : values;
}

/* The low bits keep their sign, so that the rest of most sums is zero. */
static lf_state split_sum(lf_scope *s, lf_wide_sum sum, const lf_type *type, lf_node *validity)
{
    lf_node *low = lf_node_cast(s, sum.low, type->ptype == LF_U64 ? LF_U64 : LF_I64);
    lf_node *borrow = lf_node_cast(s, lf_node_with(s, low, LF_LT, 0), LF_I128);

    return (lf_state){lf_make_column(s, type, lf_node_cast(s, low, type->ptype), validity),
                      .rest = lf_node_binary(s, LF_ADD, sum.high, borrow)};
}

static lf_node *real_sum(lf_scope *s, lf_wide_sum sum)
{
    lf_node *low = lf_node_cast(s, sum.low, LF_F64);

    if (!sum.is_wider)
        return low;
    return lf_node_select(s, sum.is_wider,
                          lf_node_with_real(s, lf_node_cast(s, sum.high, LF_F64), LF_MUL, 0x1p64),
                          low);
}

static lf_state end_sum(lf_scope *s, const lf_groups *groups, const lf_tally *t, bool is_partial)
{
    const lf_type *type = lf_rule_of(s, LF_AGGREGATE_SUM, t->is.type).type;
    const bool is_mean = t->is.call.kind == LF_CALL_MEAN;
    const lf_wide_sum exact = t->exact ? lf_read_exact_sum(s, groups, t->exact) : (lf_wide_sum){0};
    lf_node *sum = t->exact ? NULL : lf_read_float_sum(s, groups, t->sum);
    lf_node *counts = is_mean ? lf_groups_read(s, groups, t->count) : NULL, *divisor;
    lf_node *validity =
        validity_of(t) || !groups->codes.code ? lf_groups_validity(s, groups, t->count) : NULL;
    lf_state state;

    if (!lf_ok(s))
        return (lf_state){0};
    if (is_mean && !is_partial) {
        const f64 unit = lf_rule_of(s, LF_AGGREGATE_MEAN, t->is.type).formula.unit;

        divisor = lf_node_cast(s, counts, LF_F64);
        if (type->kind == LF_KIND_DECIMAL)
            divisor = lf_node_with_real(s, divisor, LF_MUL, unit);
        sum = lf_node_binary(s, LF_DIV, sum ? sum : real_sum(s, exact), divisor);
        return (lf_state){reals(s, sum, validity)};
    }
    if (t->exact && is_partial)
        state = split_sum(s, exact, type, validity);
    else
        state = (lf_state){
            lf_make_column(s, type, sum ? sum : checked_sum(s, t, exact, type), validity)};
    if (sum && is_partial)
        state.rest = lf_read_float_rest(s, groups, t->sum);
    state.counts = counts;
    return state;
}

/* Variances, by the corrected two-pass algorithm. The deviations from the rounded mean add up to
 * its error, which is then taken out. A row of a partial result is many values with one mean. */

static lf_node *weighted(lf_scope *s, const lf_tally *t, lf_node *values)
{
    lf_node *counts = t->is.input.counts;

    return counts ? lf_node_binary(s, LF_MUL, values, lf_node_cast(s, counts, LF_F64)) : values;
}

static lf_node *per_value(lf_scope *s, const lf_groups *groups, const lf_tally *t, lf_node *sum)
{
    return lf_node_binary(s, LF_DIV, sum,
                          lf_node_cast(s, lf_groups_read(s, groups, t->count), LF_F64));
}

/* Gives what long integers lose when they become the f64 `reals`, or NULL if they lose nothing. It
 * is NULL past 72 bits too, where the square of the loss would itself be rounded. */
static lf_node *lost_bits(lf_scope *s, const lf_groups *groups, const lf_tally *t)
{
    const lf_bounds exact = {-((i128)1 << 53), (i128)1 << 53},
                    helped = {-((i128)1 << 72), (i128)1 << 72};
    lf_node *values = t->is.input.values->values;
    lf_bounds range;

    if (t->is.type->kind == LF_KIND_DECIMAL || lf_is_float(values->is.type) ||
        values->is.type == LF_BOOL)
        return NULL;
    range = lf_range_of(groups->executor->ranges, values);
    if (!lf_range_holds(exact, range))
        lf_measure_ranges(s, groups->executor, &t->is.input.values, 1, groups->wanted, &range);
    if (lf_range_holds(exact, range) || !lf_range_holds(helped, range))
        return NULL;
    values = lf_node_binary(s, LF_SUB, lf_node_cast(s, values, LF_I128),
                            lf_node_cast(s, t->reals, LF_I128));
    return lf_node_cast(s, lf_node_cast(s, values, LF_I32), LF_F64);
}

static void begin_variance(lf_scope *s, lf_groups *groups, lf_tally *t)
{
    if (!require_type(s, t, is_numeric(t->is.type) || t->is.type->kind == LF_KIND_NULL))
        return;
    t->reals = lf_reals_of(s, groups->executor, t->is.input.values);
    if (!t->is.input.rest && lf_ok(s))
        t->is.input.rest = lost_bits(s, groups, t);
    t->sum = lf_add_float_sum(s, groups, weighted(s, t, t->reals), validity_of(t), NULL);
    t->count = add_count(s, groups, t);
}

static void add_deviations(lf_scope *s, lf_groups *groups, lf_tally *t)
{
    lf_node *means = per_value(s, groups, t, lf_read_float_sum(s, groups, t->sum));
    lf_node *deviations = lf_node_binary(s, LF_SUB, t->reals, lf_groups_spread(s, groups, means));
    lf_node *all, *squares;

    if (t->is.input.rest)
        deviations = lf_node_binary(s, LF_ADD, deviations, t->is.input.rest);
    all = weighted(s, t, deviations);
    squares = lf_node_binary(s, LF_MUL, all, deviations);
    if (t->is.input.squares)
        squares = lf_node_binary(s, LF_ADD, squares, t->is.input.squares);
    t->deviations = lf_add_float_sum(s, groups, all, validity_of(t), NULL);
    t->squares = lf_add_float_sum(s, groups, squares, validity_of(t), NULL);
}

static lf_state end_variance(lf_scope *s, const lf_groups *groups, const lf_tally *t,
                             bool is_partial)
{
    const lf_call_kind kind = t->is.call.kind;
    const bool is_sample = kind == LF_CALL_VAR || kind == LF_CALL_STDDEV;
    lf_node *counts = lf_groups_read(s, groups, t->count);
    lf_node *drift = lf_read_float_sum(s, groups, t->deviations);
    lf_node *error = per_value(s, groups, t, drift), *result;
    lf_node *squares = lf_node_binary(s, LF_SUB, lf_read_float_sum(s, groups, t->squares),
                                      lf_node_binary(s, LF_MUL, drift, error));

    squares = lf_node_with_real(s, squares, LF_GREATEST, 0);
    if (is_partial) {
        lf_node *rough = per_value(s, groups, t, lf_read_float_sum(s, groups, t->sum));
        lf_node *mean = lf_node_binary(s, LF_ADD, rough, error);

        error = lf_node_binary(s, LF_ADD, lf_node_binary(s, LF_SUB, rough, mean), error);
        return (lf_state){reals(s, mean, lf_groups_validity(s, groups, t->count)), counts, error,
                          squares};
    }
    counts = lf_node_with(s, counts, LF_SUB, is_sample);
    result = lf_node_binary(s, LF_DIV, squares, lf_node_cast(s, counts, LF_F64));
    if (kind == LF_CALL_STDDEV || kind == LF_CALL_STDDEV_POP)
        result = lf_node_unary(s, LF_SQRT, result);
    return (lf_state){
        reals(s, result, lf_node_binary(s, LF_LT, lf_node_like(s, counts, 0), counts))};
}

/* Minima and maxima. A cell holds how far the best rank lies from the worst. */

/* Turns the bits of floats into signed integers that order as they do, and back. */
static lf_node *flipped(lf_scope *s, lf_node *bits, lf_ptype floats)
{
    lf_node *integers = lf_node_bitcast(s, bits, LF_I16 + (floats - LF_F16));

    return lf_node_select(s, lf_node_with(s, integers, LF_LT, 0),
                          lf_node_with(s, integers, LF_XOR, lf_float_bits_of(floats).sign - 1),
                          integers);
}

static lf_node *is_number(lf_scope *s, lf_node *bits, lf_ptype floats)
{
    return lf_is_number(s, lf_float_magnitude(s, bits, floats), floats);
}

/* Gives integers that order as the values do. NaN lies at the end that wins. */
static lf_node *ranks_of(lf_scope *s, lf_node *values, bool is_max)
{
    const lf_ptype type = values->is.type;

    if (!lf_is_float(type))
        return lf_as_bytes(s, values);
    values = lf_node_bitcast(s, values, lf_ptype_bits(type));
    return lf_node_or_else(s, is_number(s, values, type), flipped(s, values, type),
                           lf_float_bits_of(type).sign - is_max);
}

static lf_node *values_of_ranks(lf_scope *s, lf_node *ranks, lf_ptype type)
{
    if (!lf_is_float(type))
        return lf_node_cast(s, ranks, type);
    ranks = flipped(s, ranks, type);
    return lf_node_or_else(s, is_number(s, ranks, type), ranks, lf_float_bits_of(type).nan);
}

static uint64_t span_of(const lf_tally *t)
{
    return (uint64_t)t->range.high - (uint64_t)t->range.low;
}

static lf_node *from_the_worst(lf_scope *s, const lf_tally *t, lf_node *offsets)
{
    if (t->is.call.kind == LF_CALL_MAX)
        return offsets;
    return lf_node_binary(s, LF_SUB, lf_node_like(s, offsets, span_of(t)), offsets);
}

/* False if the values take more than a cell. They are then the first or the last of a histogram. */
static bool begin_extreme(lf_scope *s, lf_groups *groups, lf_tally *t)
{
    lf_node *ranks = t->is.input.values->values, *validity = validity_of(t);

    if (!ranks || ranks->is.type == LF_I256)
        return false;
    ranks = ranks_of(s, ranks, t->is.call.kind == LF_CALL_MAX);
    t->range = lf_groups_range(s, groups, ranks, validity);
    if ((u128)t->range.high - (u128)t->range.low > UINT64_MAX)
        return false;
    ranks = lf_offsets_from(s, groups->executor, ranks, t->range.low, span_of(t));
    t->extreme = lf_groups_term(s, groups, LF_CELL_MAX,
                                lf_node_or_else(s, validity, from_the_worst(s, t, ranks), 0),
                                (lf_bounds){0, span_of(t)});
    t->count = lf_groups_any(s, groups, validity);
    return true;
}

static lf_array *end_extreme(lf_scope *s, const lf_groups *groups, const lf_tally *t)
{
    const lf_ptype type = t->is.type->ptype;
    lf_node *ranks = from_the_worst(s, t, lf_groups_read(s, groups, t->extreme));

    ranks = lf_node_cast(s, ranks, type == LF_BOOL ? LF_U8 : lf_ptype_bits(type));
    ranks = lf_node_with(s, ranks, LF_ADD, t->range.low);
    return lf_make_column(s, lf_type_nullable(s, t->is.type, true), values_of_ranks(s, ranks, type),
                          lf_groups_validity(s, groups, t->count));
}

/* Aggregates of a histogram */

static void begin_histogram(lf_scope *s, lf_groups *groups, lf_tally *t, bool is_partial)
{
    const bool only_distinct = t->is.call.kind == LF_CALL_COUNT_DISTINCT;

    if (!require_type(s, t, lf_can_group_by(t->is.type)))
        return;
    t->histogram = lf_histogram_of(s, groups, t->is.input, !only_distinct);
    if (is_partial && lf_keeps_values(t->is.call.kind))
        return;
    t->count = only_distinct ? lf_count_distinct(s, groups, t->histogram) : add_count(s, groups, t);
}

static lf_array *end_quantile(lf_scope *s, const lf_groups *groups, const lf_tally *t)
{
    const lf_call_kind kind = t->is.call.kind;
    const uint64_t fraction = kind == LF_CALL_MIN   ? 0
                              : kind == LF_CALL_MAX ? LF_WHOLE_FRACTION
                                                    : t->is.call.fraction;

    return lf_quantile(s, groups, t->histogram, lf_groups_read(s, groups, t->count), fraction,
                       kind == LF_CALL_QUANTILE_CONT && is_numeric(t->is.type));
}

void lf_tally_begin(lf_scope *s, lf_groups *groups, lf_tally *t, bool is_partial)
{
    const lf_call_kind kind = t->is.call.kind;

    if (kind == LF_CALL_COUNT)
        t->count = add_count(s, groups, t);
    else if (kind == LF_CALL_SUM || kind == LF_CALL_MEAN)
        begin_sum(s, groups, t);
    else if (kind >= LF_CALL_VAR && kind <= LF_CALL_STDDEV_POP)
        begin_variance(s, groups, t);
    else if (lf_keeps_values(kind) || !begin_extreme(s, groups, t))
        begin_histogram(s, groups, t, is_partial);
}

void lf_tally_resume(lf_scope *s, lf_groups *groups, lf_tally *t)
{
    if (t->reals)
        add_deviations(s, groups, t);
}

lf_state lf_tally_end(lf_scope *s, const lf_groups *groups, const lf_tally *t, bool is_partial)
{
    const lf_call_kind kind = t->is.call.kind;

    if (is_partial && lf_keeps_values(kind))
        return t->histogram->rows;
    if (is_partial && kind == LF_CALL_COUNT)
        return (lf_state){.counts = lf_groups_read(s, groups, t->count)};
    if (kind == LF_CALL_COUNT || kind == LF_CALL_COUNT_DISTINCT)
        return (lf_state){lf_make_numbers(s, lf_groups_read(s, groups, t->count), NULL)};
    if (kind == LF_CALL_SUM || kind == LF_CALL_MEAN)
        return end_sum(s, groups, t, is_partial);
    if (t->reals)
        return end_variance(s, groups, t, is_partial);
    return (lf_state){t->extreme ? end_extreme(s, groups, t) : end_quantile(s, groups, t)};
}
