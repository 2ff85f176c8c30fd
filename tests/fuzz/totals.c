/* The oracle of aggregates, and the sink that reduces whole columns. */
#include "fuzz.h"

#include <float.h>
#include <math.h>

lf_ptype total_type(lf_aggregate aggregate, lf_ptype type)
{
    if (aggregate == LF_AGGREGATE_MIN || aggregate == LF_AGGREGATE_MAX)
        return type;
    if (aggregate == LF_AGGREGATE_COUNT)
        return LF_I64;
    if (aggregate == LF_AGGREGATE_MEAN || is_float(type))
        return LF_F64;
    return type == LF_I128 ? type : type <= LF_U64 ? LF_U64 : LF_I64;
}

rows new_totals(trial *t, lf_ptype type, size_t count)
{
    rows totals = new_rows(t, type, count);

    if (is_float(type))
        totals.slack = allocate(t, count, sizeof(double));
    return totals;
}

static bool is_below(lf_ptype type, word a, word b)
{
    const double x = float_of(type, a), y = float_of(type, b);

    if (!is_float(type))
        return integer_of(type, a) < integer_of(type, b);
    return x < y || (x == y && signbit(x) && !signbit(y));
}

void add_row(total *sum, const rows *r, size_t row)
{
    const word bits = r->bits[row];
    const double x =
        is_float(r->type) ? float_of(r->type, bits) : (double)integer_of(r->type, bits);

    if (r->null[row])
        return;
    if (!sum->count++ || isnan(x) || is_below(r->type, bits, sum->least))
        sum->least = bits;
    if (sum->count == 1 || isnan(x) || is_below(r->type, sum->greatest, bits))
        sum->greatest = bits;
    sum->exact += is_float(r->type) ? 0 : integer_of(r->type, bits);
    sum->rounded += x;
    sum->magnitude += isfinite(x) ? fabs(x) : 0;
}

/* Floats may be added in any order, which may overflow on the way. */
static double slack_of(const total *sum, lf_ptype type)
{
    const bool is_single = type == LF_F32;

    if (sum->magnitude > (is_single ? FLT_MAX : DBL_MAX) / 2)
        return INFINITY;
    return (double)(sum->magnitude * (sum->count + 2) * (is_single ? FLT_EPSILON : DBL_EPSILON));
}

bool put_total(const total *sum, lf_aggregate aggregate, rows *to, size_t at)
{
    const long double divisor = aggregate == LF_AGGREGATE_MEAN ? MAX(sum->count, 1) : 1;

    to->null[at] = !sum->count && aggregate != LF_AGGREGATE_COUNT;
    if (aggregate == LF_AGGREGATE_COUNT) {
        to->bits[at] = sum->count;
    } else if (aggregate == LF_AGGREGATE_MIN || aggregate == LF_AGGREGATE_MAX) {
        to->bits[at] = aggregate == LF_AGGREGATE_MIN ? sum->least : sum->greatest;
        if (to->slack)
            to->slack[at] = NO_SLACK;
    } else if (is_float(to->type)) {
        to->bits[at] = bits_of_float(to->type, (double)(sum->rounded / divisor));
        to->slack[at] = slack_of(sum, to->type) / (double)divisor + DBL_TRUE_MIN;
    } else {
        to->bits[at] = wrap(to->type, (word)sum->exact);
        return integer_of(to->type, to->bits[at]) == sum->exact;
    }
    return true;
}

void fuzz_reduce(trial *t)
{
    enum { MOST = 3 };
    const size_t length = random_length(t), count = 1 + below(&t->shape, MOST);
    const tree *predicate = one_in(&t->shape, 2) ? any_input(t, LF_BOOL, length) : NULL;
    lf_aggregate aggregates[MOST];
    const tree *inputs[MOST];
    bool fits = true;
    rows wanted[MOST];

    for (size_t k = 0; k < count; k++) {
        const lf_ptype type = one_in(&t->shape, 10) ? LF_BOOL : number_type(t);
        total sum = {0};

        inputs[k] = k && one_in(&t->shape, 2) ? inputs[k - 1] : any_input(t, type, length);
        aggregates[k] = (lf_aggregate)below(&t->shape, LF_AGGREGATE_MEAN + 1);
        note(t, " %d", aggregates[k]);
        for (size_t i = 0; i < length; i++)
            if (!predicate || is_true(&predicate->rows, i))
                add_row(&sum, &inputs[k]->rows, i);
        wanted[k] = new_totals(t, total_type(aggregates[k], inputs[k]->rows.type), 1);
        fits &= put_total(&sum, aggregates[k], &wanted[k], 0);
    }
    EACH_BACKEND(t) {
        lf_array *arrays[MOST], *mask = predicate ? lower(t, predicate) : NULL;
        lf_plan **plan;

        for (size_t k = 0; k < count; k++)
            arrays[k] = k && inputs[k] == inputs[k - 1] ? arrays[k - 1] : lower(t, inputs[k]);
        plan = plan_slot(t);
        MUST(t, lf_prepare_reduce(t->on->context, aggregates, arrays, count, mask, plan, &t->err));
        if (expect_status(t, run_plan(t, *plan), fits ? LF_OK : LF_ARITHMETIC))
            for (size_t k = 0; k < count; k++)
                expect_rows(t, result_of(t, *plan, k), &wanted[k]);
    }
}
