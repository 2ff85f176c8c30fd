/* Expressions over compressed inputs, which the rewrites may push into dictionaries and runs. */
#include "fuzz.h"

#include <math.h>

typedef enum form { ADD, SUBTRACT, MULTIPLY, BELOW, EQUAL, LESSER, FIRST_GIVEN, FORM_COUNT } form;

static const char *const spellings[FORM_COUNT] = {
    "a + b",         "a - b", "a * b", "a < b", "a = b", "case when a < b then a else b end",
    "coalesce(a, b)"};

static bool is_below(lf_ptype type, word a, word b)
{
    return is_float(type) ? float_of(type, a) < float_of(type, b)
                          : integer_of(type, a) < integer_of(type, b);
}

/* A double holds these results of two floats closely enough to round them only once. */
static word compute(form f, lf_ptype type, word a, word b)
{
    const double x = float_of(type, a), y = float_of(type, b);

    if (f == BELOW || f == EQUAL)
        return f == BELOW ? is_below(type, a, b) : is_float(type) ? x == y : a == b;
    if (is_float(type))
        return bits_of_float(type, f == ADD ? x + y : f == SUBTRACT ? x - y : x * y);
    return wrap(type, f == ADD ? a + b : f == SUBTRACT ? a - b : a * b);
}

static rows evaluate(trial *t, form f, const rows *a, const rows *b)
{
    rows out = new_totals(t, f == BELOW || f == EQUAL ? LF_BOOL : a->type, a->count);

    for (size_t i = 0; i < a->count; i++) {
        out.null[i] = a->null[i] || b->null[i];
        if (f == FIRST_GIVEN)
            copy_row(&out, i, a->null[i] ? b : a, i);
        else if (f == LESSER)
            copy_row(&out, i, !out.null[i] && is_below(a->type, a->bits[i], b->bits[i]) ? a : b, i);
        else
            out.bits[i] = compute(f, a->type, a->bits[i], b->bits[i]);
        if (out.slack && f >= LESSER)
            out.slack[i] = NO_SLACK;
    }
    return out;
}

static void check(trial *t, const char *text, const tree *a, const tree *b, const rows *wanted)
{
    static const char *const names[] = {"a", "b"};

    note(t, " %.200s", text);
    EACH_BACKEND(t) {
        lf_array *inputs[2], **table, **result;

        inputs[0] = lower(t, a);
        inputs[1] = b == a ? inputs[0] : lower(t, b);
        MUST(t, lf_array_struct(names, inputs, 2, table = array_slot(t), &t->err));
        MUST(t, lf_array_eval(text, *table, result = array_slot(t), &t->err));
        expect_rows(t, decoded(t, *result), wanted);
    }
}

void fuzz_transform(trial *t)
{
    const form f = (form)below(&t->shape, FORM_COUNT);
    const tree *a = any_column(t, number_type(t));
    const tree *b = one_in(&t->shape, 4) ? a : any_input(t, a->rows.type, a->rows.count);
    const rows wanted = evaluate(t, f, &a->rows, &b->rows);

    check(t, spellings[f], a, b, &wanted);
}

void fuzz_text_test(trial *t)
{
    static const char *const literals[] = {"", "a", "lane", "fold", "lanefold", "0123456789abc"};
    static const char *const tests[] = {"a = '%s'", "a < '%s'", "a like '%s%%'"};
    const size_t test = below(&t->shape, COUNT(tests));
    const char *literal = PICK(&t->data, literals);
    const tree *a = any_column(t, TEXT);
    const rows wanted = new_rows(t, LF_BOOL, a->rows.count);
    char text[MOST_BYTES];

    for (size_t i = 0; i < wanted.count; i++) {
        const size_t size = spell(TEXT, a->rows.bits[i], text), other = strlen(literal);
        const int order = memcmp(text, literal, MIN(size, other));

        wanted.null[i] = a->rows.null[i];
        wanted.bits[i] = test == 1 ? order < 0 || (!order && size < other)
                                   : !order && (test ? size >= other : size == other);
    }
    snprintf(text, sizeof text, tests[test], literal);
    check(t, text, a, a, &wanted);
}
