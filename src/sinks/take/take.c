/* Take: the rows of an array at given indices.
 *
 * One lookup evaluates the fixed-width trees of all columns. What it cannot do, such as a division,
 * is then computed on the rows that it found. A few rows of strings and lists are looked up too
 * (variable.c). For many it costs less to decode all and gather, which a plan leaves to whoever
 * reads its result. */
#include "sinks/take/take.h"

#include "core/limits.h"
#include "ops/shorthand.h"
#include "sinks/decode/decode.h"
#include "tree/op.h"

#include <inttypes.h>
#include <lanefold/query.h>
#include <string.h>

/* Decoding this many elements of fixed-size lists costs as much as looking up one. */
#define ELEMENTS_PER_LOOKUP 4

typedef struct taking {
    lf_plan *plan;
    lf_lookup lookup;
    uint64_t length; /* of the columns */

    /* It is false among the elements of lists, where a null index makes the whole list null
     * instead. */
    bool nulls_at_indices;

    lf_map taken;           /* (node, first row) to its wanted rows */
    lf_node *found;         /* see found_rows */
    lf_array *row_numbers;  /* see row_numbers */
    bool are_numbers_ready; /* they do not wait for a step of the plan */
} taking;

static taking open_taking(lf_scope *s, lf_plan *plan, lf_wanted wanted, bool nulls_at_indices)
{
    return (taking){plan, lf_lookup_open(s, plan, wanted), wanted.bound * wanted.stride,
                    nulls_at_indices};
}

static void close_taking(lf_scope *s, taking *t)
{
    lf_lookup_close(s, &t->lookup);
    lf_map_free(&t->taken);
}

/* True at each index that is in range and not null. */
static lf_node *found_rows(lf_scope *s, taking *t)
{
    if (!t->found)
        t->found =
            lf_look_up(s, &t->lookup, lf_node_constant(s, LF_BOOL, (lf_scalar){{1}}, t->length));
    return t->found;
}

/* Where there is no row, the inputs of a node are zeros that no data ever held. They must not make
 * sound data look corrupt, nor overflow. */
static void excuse_missing_rows(lf_scope *s, taking *t, const lf_op *op, lf_node **inputs)
{
    if (op == &lf_op_gather || (op->rebinds && op->faults))
        inputs[0] = lf_zero_nulls(s, inputs[0], found_rows(s, t));
    else if (op == &lf_op_check)
        inputs[1] = lf_node_binary(s, LF_AND, inputs[1], found_rows(s, t));
}

/* `node` from row `first` on stands for a column. */
static lf_node *take_rows(lf_scope *s, taking *t, lf_node *node, uint64_t first)
{
    lf_node *children[LF_MAX_INPUTS + LF_MAX_TABLES], *taken;
    lf_map_value *known = lf_ok(s) ? lf_map_at(s, &t->taken, node, first) : NULL;
    lf_node_spec spec;

    if (!known || known->pointer)
        return known ? known->pointer : NULL;
    spec = node->is;
    if (spec.op == &lf_op_view) {
        taken =
            lf_node_bitcast(s, take_rows(s, t, spec.children[0], first + spec.offset), spec.type);
    } else if ((spec.op->rowwise || spec.op->rebinds) &&
               !lf_is_interpretable(s, t->lookup.compiler, node)) {
        memcpy(children, spec.children, (spec.input_count + spec.table_count) * sizeof(void *));
        for (size_t i = 0; i < spec.input_count; i++)
            children[i] = take_rows(s, t, children[i], first);
        excuse_missing_rows(s, t, spec.op, children);
        spec.children = children;
        spec.length = lf_wanted_count(&t->lookup.wanted);
        taken = lf_node_new(s, &spec);
    } else {
        taken = lf_look_up(s, &t->lookup, lf_node_slice(s, node, first, t->length));
    }
    if ((known = lf_map_at(s, &t->taken, node, first)))
        known->pointer = taken;
    return taken;
}

/* `own` is the wanted rows of a column's validity, or NULL. A lookup gives false at a null index,
 * but what is computed from it may not. */
static lf_node *with_index_nulls(lf_scope *s, taking *t, lf_node *own)
{
    if (!t->nulls_at_indices || !t->lookup.wanted.indices->validity ||
        (own && own->is.op == &lf_op_bits))
        return own;
    return lf_validity_and(s, own, found_rows(s, t));
}

/* The wanted rows of an array's own trees, each of which it may lack. */
typedef struct own_trees {
    lf_node *values, *validity;
} own_trees;

static own_trees take_own_trees(lf_scope *s, taking *t, lf_array *array)
{
    const size_t compiled_before = t->lookup.compiler->insns.size;
    lf_array *pruned = array;
    const lf_compiled *kept = lf_kept_bytecode(s, t->plan, &pruned, &t->lookup.wanted);
    own_trees taken = {0};

    if (lf_ok(s) && array->values)
        taken.values = kept ? lf_look_up_compiled(s, &t->lookup, array->values->is.type, kept->code,
                                                  kept->values)
                            : take_rows(s, t, pruned->values, 0);
    if (lf_ok(s) && array->validity)
        taken.validity =
            kept ? lf_look_up_compiled(s, &t->lookup, LF_BOOL, kept->code, &kept->validity)
                 : take_rows(s, t, lf_validity_of(s, pruned), 0);
    lf_note_compiling(array, t->lookup.compiler->insns.size - compiled_before);
    taken.validity = with_index_nulls(s, t, taken.validity);
    return taken;
}

static lf_array *take_array(lf_scope *s, taking *t, lf_array *array);

/* The wanted rows, checked and kept, as the caller may write new indices over theirs. */
static lf_array *row_numbers(lf_scope *s, taking *t)
{
    if (!t->row_numbers) {
        lf_node *rows = lf_look_up(s, &t->lookup, lf_row_numbers(s, t->length));

        t->row_numbers = lf_make_numbers(s, rows, with_index_nulls(s, t, NULL));
    }
    return t->row_numbers;
}

/* Gives the wanted rows at once, for strings and lists that are decoded before the plan runs. */
static lf_array *row_numbers_now(lf_scope *s, taking *t)
{
    if (!t->are_numbers_ready) {
        lf_plan *plan = lf_plan_once(s, t->plan->context, t->plan->stream);
        taking early = open_taking(s, plan, t->lookup.wanted, t->nulls_at_indices);

        t->row_numbers = row_numbers(s, &early);
        t->are_numbers_ready = true;
        close_taking(s, &early);
        lf_plan_execute(s, lf_plan_seal(s, plan), t->plan->stream);
    }
    return t->row_numbers;
}

static lf_array *take_codes_now(lf_scope *s, taking *t, lf_node *codes, lf_node *validity)
{
    lf_array *all = lf_make_numbers(s, lf_zero_nulls(s, codes, validity), validity);

    return lf_take_now(s, t->plan->context, all, row_numbers_now(s, t), t->plan->stream);
}

/* What is to stay a dictionary keeps all its values, so that codes mean the same in each take. */
static lf_array *take_dictionary_now(lf_scope *s, taking *t, lf_array *column)
{
    const lf_coded all = lf_as_coded(s, column);
    lf_array *codes = take_codes_now(s, t, all.codes, column->validity);

    return lf_decode_now(s, t->plan->context,
                         lf_make_retyped(s, lf_make_gather(s, codes, all.dictionary), column->type),
                         t->plan->stream);
}

/* Whether bytecode would need the codes of all rows to be computed first, as with the strings that
 * a join gathers. Stored chunks are not asked, since a take must not visit them all. */
static bool has_computed_codes(lf_scope *s, taking *t, const lf_array *column)
{
    return column->form == LF_FORM_DICTIONARY && !column->compiled &&
           lf_count_chunks(column) == 1 &&
           !lf_is_interpretable(s, t->lookup.compiler, column->codes);
}

static lf_array *take_by_codes_now(lf_scope *s, taking *t, const lf_array *column)
{
    lf_array *values = lf_make_retyped(s, column->children[0], column->type);
    lf_node *codes = lf_codes_within(s, lf_zero_nulls(s, column->codes, column->validity),
                                     column->children[0]->length, LF_U64);

    return lf_take_now(s, t->plan->context, values, take_codes_now(s, t, codes, column->validity),
                       t->plan->stream);
}

static lf_array *take_variable(lf_scope *s, taking *t, lf_array *column)
{
    const lf_wanted *wanted = &t->lookup.wanted;
    lf_context *context = t->plan->context;

    if (column->length == 0) /* Every index is then null or out of range, and gathers row 0. */
        column = lf_make_constant(s, column->type, &(lf_scalar){{0}}, 1);
    if (!lf_ok(s) || !t->plan->runs_once)
        return lf_make_gather(s, row_numbers(s, t), column);
    if (!lf_is_selective(context, column, lf_wanted_count(wanted)))
        return lf_decode_now(s, context, lf_make_gather(s, row_numbers_now(s, t), column),
                             t->plan->stream);
    if (column->type->arrangement & LF_DICTIONARIES)
        return take_dictionary_now(s, t, column);
    if (has_computed_codes(s, t, column))
        return take_by_codes_now(s, t, column);
    return lf_take_variable_now(s, context, column, column->type, wanted, t->nulls_at_indices,
                                t->plan->stream);
}

static bool has_variable_size(const lf_array *array)
{
    for (size_t i = 0; array->form == LF_FORM_FIXED && i < array->child_count; i++)
        if (has_variable_size(array->children[i]))
            return true;
    return array->form != LF_FORM_FIXED;
}

/* A gather reads plain elements in place, and decodes all others first. */
static bool suits_gather(const lf_array *lists, uint64_t count)
{
    const lf_array *elements = lists->children[0];

    if (lists->length == 0 || has_variable_size(lists))
        return false;
    return count >= lists->length / ELEMENTS_PER_LOOKUP + 1 ||
           (elements->values && lf_node_address(elements->values) && !elements->validity &&
            !lists->validity);
}

static lf_array *take_elements(lf_scope *s, taking *t, const lf_array *lists)
{
    const uint64_t size = lists->type->size;
    lf_wanted wanted = t->lookup.wanted;
    lf_array *elements;
    taking inner;

    if (size && LF_MAX(lf_wanted_count(&wanted), wanted.stride) > LF_MAX_ROWS / size)
        return lf_fail(s, LF_LIMIT, "the lists hold more elements than the limit of 2^48");
    wanted.stride *= size;
    inner = open_taking(s, t->plan, wanted, false);
    elements = take_array(s, &inner, lists->children[0]);
    close_taking(s, &inner);
    return elements;
}

/* A struct or a fixed-size list, whose wanted rows have this validity. */
static lf_array *take_children(lf_scope *s, taking *t, lf_array *array, lf_node *validity)
{
    const bool is_struct = array->type->kind == LF_KIND_STRUCT;
    lf_array **children = lf_scope_alloc(s, array->child_count, sizeof(void *));

    if (is_struct ? array->child_count == 0 : array->type->size == 0)
        found_rows(s, t); /* The indices must be checked all the same. */
    for (size_t i = 0; lf_ok(s) && i < array->child_count; i++)
        children[i] = is_struct ? take_array(s, t, array->children[i]) : take_elements(s, t, array);
    return lf_make_array(s, lf_type_over(s, array->type, children),
                         lf_wanted_count(&t->lookup.wanted), validity, NULL, children,
                         array->child_count);
}

/* The result may still have fixed-width trees to store. */
static lf_array *take_array(lf_scope *s, taking *t, lf_array *array)
{
    own_trees own;

    if (!lf_ok(s))
        return NULL;
    if (lf_type_is_variable(array->type))
        return take_variable(s, t, array);
    if (lf_type_is_fixed_size(array->type) &&
        suits_gather(array, lf_wanted_count(&t->lookup.wanted)))
        return lf_make_gather(s, row_numbers(s, t), array);
    own = take_own_trees(s, t, array);
    if (lf_type_is_fixed_width(array->type))
        return lf_make_column(s, array->type, own.values, own.validity);
    return take_children(s, t, array, own.validity);
}

static lf_node *store_tree(lf_scope *s, lf_plan *plan, lf_node *tree)
{
    if (!tree || tree->is.op == &lf_op_plain || tree->is.op == &lf_op_bits)
        return tree;
    return lf_plan_decode_tree(s, plan, tree);
}

/* Stores what is computed from the lookups, outside strings and lists. */
static lf_array *store_rest(lf_scope *s, lf_plan *plan, lf_array *taken)
{
    lf_array spec;

    if (!lf_ok(s) || lf_type_is_variable(taken->type))
        return lf_ok(s) ? taken : NULL;
    spec = lf_array_spec(taken);
    spec.values = store_tree(s, plan, spec.values);
    spec.validity = store_tree(s, plan, spec.validity);
    spec.children = lf_scope_alloc(s, spec.child_count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < spec.child_count; i++)
        spec.children[i] = store_rest(s, plan, taken->children[i]);
    return lf_array_new(s, &spec);
}

/* `array` is an input of the plan. A null index nulls each column of a table, and not the table. */
static lf_array *plan_take(lf_scope *s, lf_plan *plan, lf_array *array, lf_array *indices,
                           bool are_checked)
{
    lf_wanted wanted = {.given = indices, .stride = 1};
    lf_array *taken;
    taking t;

    if (!lf_given(s, indices) ||
        !lf_require(
            s, indices->type->kind == LF_KIND_NUMBER && lf_is_word(indices->type->ptype),
            LF_INVALID, "the indices must be integers, not %s%s", lf_type_name(s, indices->type),
            indices->type->ptype == LF_BOOL ? "; to keep the rows of a mask, use filter" : "") ||
        !(wanted.indices = lf_plan_input(s, plan, indices)))
        return NULL;
    wanted.bound = array->length;
    t = open_taking(s, plan, wanted, true);
    t.row_numbers = are_checked ? wanted.indices : NULL;
    t.are_numbers_ready = are_checked;
    taken = array->type->kind == LF_KIND_STRUCT && !array->validity
                ? take_children(s, &t, array, NULL)
                : take_array(s, &t, array);
    close_taking(s, &t);
    return taken;
}

static lf_array *take_now(lf_scope *s, lf_context *context, lf_array *array, lf_array *indices,
                          bool are_checked, lf_stream stream)
{
    lf_plan *plan = lf_plan_once(s, context, stream);
    lf_array *taken = plan_take(s, plan, lf_plan_input(s, plan, array), indices, are_checked);

    taken = store_rest(s, plan, taken);
    if (lf_plan_seal(s, plan) && plan->steps.size)
        lf_plan_execute(s, plan, stream);
    return lf_ok(s) ? taken : NULL;
}

lf_array *lf_take_now(lf_scope *s, lf_context *context, lf_array *array, lf_array *indices,
                      lf_stream stream)
{
    return take_now(s, context, array, indices, false, stream);
}

lf_array *lf_gather_now(lf_scope *s, lf_context *context, lf_array *array, lf_array *rows,
                        lf_stream stream)
{
    return take_now(s, context, array, rows, true, stream);
}

static lf_array *store_into(lf_scope *s, lf_plan *plan, const lf_array *array, lf_array *taken,
                            const lf_output *into)
{
    lf_output out;

    if (!lf_read_options(s, into, &out, sizeof out) || !lf_ok(s))
        return NULL;
    if (!out.values && !out.validity)
        return store_rest(s, plan, taken);
    for (size_t i = 0; i < 2; i++) {
        const lf_node *tree = i ? array->validity : array->values;

        lf_check_overlap(s, tree, out.values, out.values_bytes, 0);
        lf_check_overlap(s, tree, out.validity, out.validity_bytes, 0);
    }
    return lf_plan_decode(s, plan, taken, into);
}

lf_status lf_prepare_take(lf_context *context, lf_array *array, lf_array *indices,
                          const lf_output *into, lf_plan **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_plan *plan = lf_plan_new(&s, context);
    lf_array *input = lf_plan_input(&s, plan, array);
    lf_array *taken = plan_take(&s, plan, input, indices, false);

    lf_plan_add_result(&s, plan, store_into(&s, plan, input, taken, into));
    return lf_scope_return(&s, lf_plan_seal(&s, plan), out);
}

lf_status lf_take(lf_context *context, lf_array *array, lf_array *indices, lf_stream stream,
                  lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_array *taken = lf_take_now(&s, context, array, indices, stream);

    if (s.status == LF_INVALID && array)
        lf_scope_locate(&s, "taking from %" PRIu64 " rows, numbered from 0", array->length);
    return lf_scope_return(&s, taken, out);
}
