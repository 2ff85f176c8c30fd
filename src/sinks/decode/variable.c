/* Chooses how to decode strings, lists and maps: whole chunks at a time, or by looking up each row.
 */
#include "sinks/decode/decode.h"
#include "sinks/take/take.h"
#include "tree/op.h"

/* Whether the rows are so few of their dictionary's that they are better looked up, as those of a
 * prepared take or filter may be. That happens at once, so not in a plan that may run again. */
static bool suits_lookup(const lf_plan *plan, const lf_array *array)
{
    return plan->runs_once && array->codes && !(array->type->arrangement & LF_DICTIONARIES) &&
           array->length && lf_is_selective(plan->context, array->children[0], array->length);
}

static lf_array *look_up_now(lf_scope *s, const lf_plan *plan, const lf_array *array)
{
    lf_array *dictionary = array->children[0];
    lf_node *rows = lf_codes_within(s, lf_zero_nulls(s, array->codes, array->validity),
                                    dictionary->length, LF_U64);
    lf_array *indices = lf_make_numbers(s, rows, array->validity);

    if (!indices)
        return NULL;
    return lf_take_variable_now(s, plan->context, dictionary, array->type,
                                &(lf_wanted){indices, indices, dictionary->length, 1}, true,
                                plan->stream);
}

/* Decoding views first joins all their buffers, of which a slice may use very little. */
static bool uses_few_of_its_bytes(const lf_plan *plan, lf_array *array)
{
    enum { BYTES_PER_LOOKUP = 256, LEAST_BYTES = 1 << 20 };
    const lf_chunks chunks = lf_chunks_of(&array);
    uint64_t joined = 0;

    if (!plan->runs_once || !array->length || !lf_type_is_string(array->type) ||
        array->type->arrangement & LF_DICTIONARIES)
        return false;
    for (size_t i = 0; i < chunks.count; i++)
        if (chunks.at[i]->form == LF_FORM_SPANS &&
            !chunks.at[i]->children[0]->values->is.op->stored)
            joined += chunks.at[i]->children[0]->length;
    return joined > LEAST_BYTES + BYTES_PER_LOOKUP * array->length;
}

/* Decoding a short slice of compressed strings would first decode their chunks' tables, in a dozen
 * launches. A lookup takes two. It checks only what its rows read, so whole chunks are decoded. */
static bool is_short_slice(const lf_plan *plan, lf_array *array)
{
    enum { MOST_ROWS = 4096 };
    const lf_chunks chunks = lf_chunks_of(&array);
    bool suits = plan->runs_once && plan->leaves_memos && plan->context->gpu && array->length &&
                 array->length <= MOST_ROWS && lf_type_is_string(array->type) &&
                 !(array->type->arrangement & LF_DICTIONARIES);

    for (size_t i = 0; suits && i < chunks.count; i++)
        suits = chunks.at[i]->is_slice && chunks.at[i]->form > LF_FORM_SPANS;
    return suits;
}

static lf_array *look_up_all(lf_scope *s, const lf_plan *plan, lf_array *array)
{
    lf_array *rows = lf_make_numbers(s, lf_node_sequence(s, LF_U64, 0, 1, array->length), NULL);

    if (!rows)
        return NULL;
    return lf_take_variable_now(s, plan->context, array, array->type,
                                &(lf_wanted){rows, rows, array->length, 1}, false, plan->stream);
}

lf_array *lf_plan_decode_variable(lf_scope *s, lf_plan *plan, lf_array *array)
{
    lf_node *validity;

    if (suits_lookup(plan, array))
        return look_up_now(s, plan, array);
    if (uses_few_of_its_bytes(plan, array) || is_short_slice(plan, array))
        return look_up_all(s, plan, array);
    validity = lf_plan_decode_tree(s, plan, array->validity);
    if (!lf_ok(s))
        return NULL;
    if (!lf_type_is_string(array->type))
        return lf_plan_decode_lists(s, plan, array, validity);
    return lf_plan_decode_strings(s, plan, array, validity);
}
