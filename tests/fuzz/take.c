/* Rows by index. */
#include "fuzz.h"

static rows random_indices(trial *t, size_t bound)
{
    const size_t count = bound ? random_length(t) : 0, step = below(&t->data, 4);
    const rows indices = new_rows(t, (lf_ptype)below(&t->shape, LF_I64 + 1), count);

    bound = (size_t)MIN(bound, (word)highest(indices.type) + 1);
    for (size_t i = 0; i < count; i++)
        indices.bits[i] = step ? (bound - 1 + i * step) % bound : below(&t->data, bound);
    if (count && one_in(&t->data, 16))
        indices.bits[below(&t->data, count)] =
            wrap(indices.type, one_in(&t->data, 2) ? bound : random_value(&t->data, indices.type));
    return indices;
}

void fuzz_take(trial *t)
{
    const tree *source = any_column(t, any_type(t));
    const tree *indices = exact_input(t, random_indices(t, source->rows.count));
    const bool is_plan = one_in(&t->shape, 2) && !is_variable(source->rows.type);
    rows wanted = new_rows(t, source->rows.type, indices->rows.count);
    lf_status status = LF_OK;

    for (size_t i = 0; i < wanted.count; i++) {
        const word index = (word)integer_of(indices->rows.type, indices->rows.bits[i]);

        if (indices->rows.null[i])
            wanted.null[i] = true;
        else if (index < source->rows.count)
            copy_row(&wanted, i, &source->rows, (size_t)index);
        else
            status = LF_INVALID;
    }
    EACH_BACKEND(t) {
        lf_array *array = lower(t, source), *places = lower(t, indices), **out = array_slot(t);
        const lf_output *into = is_plan ? new_output(t, wanted.type, wanted.count) : NULL;
        lf_plan **plan = plan_slot(t);

        if (is_plan) {
            MUST(t, lf_prepare_take(t->on->context, array, places, into, plan, &t->err));
            expect_status(t, run_plan(t, *plan), status);
            expect_guards(t, into);
        } else {
            expect_status(t, lf_take(t->on->context, array, places, t->on->stream, out, &t->err),
                          status);
        }
        if (status == LF_OK)
            expect_rows(t, is_plan ? result_of(t, *plan, 0) : *out, &wanted);
    }
}
