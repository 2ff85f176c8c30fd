/* Take: the rows of an array at given indices. One picker evaluates every column's stored trees.
 * What it cannot do, such as a division, is then computed on the picked rows. */
#include "array/variable.h"
#include "sinks/decode.h"
#include "sinks/guard.h"
#include "sinks/pick.h"

#include <lanefold/query.h>
#include <string.h>

typedef struct taking {
    lf_picker picker;
    lf_map taken; /* (node, first row) to its rows at the indices */
    lf_array *picks;
} taking;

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
    } else if (lf_node_is_rowwise(node) && !lf_is_routable(s, t->picker.routes, node)) {
        memcpy(children, spec.children, (spec.input_count + spec.table_count) * sizeof(void *));
        for (size_t i = 0; i < spec.input_count; i++)
            children[i] = take_rows(s, t, children[i], first);
        spec.children = children;
        spec.length = t->picker.indices->length;
        taken = lf_node_new(s, &spec);
    } else {
        taken = lf_pick(s, &t->picker, lf_node_slice(s, node, first, t->picker.rows));
    }
    if ((known = lf_map_at(s, &t->taken, node, first)))
        known->pointer = taken;
    return taken;
}

static lf_node *take_tree(lf_scope *s, taking *t, lf_node *tree)
{
    lf_node *taken = take_rows(s, t, tree, 0);

    lf_guard_faults(s, &taken, 1, t->picker.indices->validity);
    return taken;
}

/* The indices, checked and kept, as the caller may write new ones over theirs. */
static lf_array *picks_of(lf_scope *s, taking *t)
{
    const uint64_t rows = t->picker.rows;
    lf_node *numbers, *validity = NULL;

    if (t->picks)
        return t->picks;
    numbers = take_tree(s, t, lf_node_sequence(s, rows >> 32 ? LF_U64 : LF_U32, 0, 1, rows));
    if (t->picker.indices->validity)
        validity = take_tree(s, t, lf_node_constant(s, LF_BOOL, (lf_scalar){{1}}, rows));
    return t->picks = lf_make_numbers(s, numbers, validity);
}

static lf_node *take_validity(lf_scope *s, taking *t, const lf_array *array, bool is_table)
{
    lf_node *own = array->validity ? take_tree(s, t, array->validity) : NULL;
    const lf_array *picks;

    if (!t->picker.indices->validity || (own ? own->is.op == &lf_op_bits : is_table))
        return own;
    picks = picks_of(s, t);
    return picks ? lf_validity_and(s, own, picks->validity) : NULL;
}

/* The result may still have trees to decode. A null index nulls each column of a table. */
static lf_array *take_array(lf_scope *s, taking *t, lf_array *array, bool is_outermost)
{
    const bool is_struct = array->type->kind == LF_KIND_STRUCT;
    const uint64_t length = t->picker.indices->length;
    lf_array **fields = lf_scope_alloc(s, array->child_count, sizeof(void *));
    lf_node *validity;

    if (!is_struct && !lf_type_is_fixed_width(array->type)) {
        if (array->length == 0)
            array = lf_make_constant(s, array->type, NULL, 1);
        return lf_make_gather(s, picks_of(s, t), array);
    }
    validity = take_validity(s, t, array, is_struct && is_outermost);
    if (!is_struct)
        return lf_make_column(s, array->type, take_tree(s, t, array->values), validity);
    if (array->child_count == 0) /* the indices are checked all the same */
        picks_of(s, t);
    for (size_t i = 0; lf_ok(s) && i < array->child_count; i++)
        fields[i] = take_array(s, t, array->children[i], false);
    return lf_make_array(s, lf_type_over(s, array->type, fields), length, validity, NULL, fields,
                         array->child_count);
}

static bool has_variable_size(const lf_array *array)
{
    for (size_t i = 0; array->form == LF_FORM_FIXED && i < array->child_count; i++)
        if (has_variable_size(array->children[i]))
            return true;
    return array->form != LF_FORM_FIXED;
}

/* The elements of fixed-size lists are gathers, with indices of their own. */
static lf_node *store_tree(lf_scope *s, void *plan, lf_node *tree)
{
    uint64_t first;
    const lf_node *inner = lf_node_unwrap(tree, &first);
    const lf_array *stored;

    if (tree->is.op == &lf_op_plain || tree->is.op == &lf_op_bits)
        return tree;
    if (inner->is.op == &lf_op_gather && inner->is.length == tree->is.length &&
        !lf_node_address(inner->is.children[1]) &&
        inner->is.children[1]->is.length > 4 * tree->is.length) {
        lf_node *table = inner->is.children[1], *picked;
        lf_picker picker = lf_picker_open(s, plan, lf_make_numbers(s, inner->is.children[0], NULL),
                                          table->is.length);

        picked = lf_pick(s, &picker, table);
        lf_picker_close(s, &picker);
        return lf_node_bitcast(s, picked, tree->is.type);
    }
    stored = lf_plan_decode(s, plan, lf_make_numbers(s, tree, NULL), NULL);
    return stored ? stored->values : NULL;
}

/* A copy of `array` with `change` of each column that is, or is not, of variable size. */
typedef lf_array *column_fn(lf_scope *s, void *arg, lf_array *column);

static lf_array *map_columns(lf_scope *s, lf_array *array, bool variable, column_fn *change,
                             void *arg)
{
    lf_array **fields = lf_ok(s) ? lf_scope_alloc(s, array->child_count, sizeof(void *)) : NULL;

    if (!fields)
        return NULL;
    if (array->type->kind != LF_KIND_STRUCT || !has_variable_size(array))
        return has_variable_size(array) == variable ? change(s, arg, array) : array;
    for (size_t i = 0; i < array->child_count; i++)
        fields[i] = map_columns(s, array->children[i], variable, change, arg);
    return lf_make_array(s, array->type, array->length, array->validity, NULL, fields,
                         array->child_count);
}

static lf_array *store_column(lf_scope *s, void *plan, lf_array *column)
{
    return lf_map_trees(s, column, store_tree, plan);
}

static lf_array *plan_take(lf_scope *s, lf_plan *plan, lf_array *array, lf_array *indices,
                           const lf_output *into)
{
    taking t = {0};
    lf_output out;
    lf_array *taken;

    if (!lf_given(s, array) || !lf_given(s, indices) ||
        !lf_read_options(s, into, &out, sizeof out) ||
        !lf_require(s, indices->type->kind == LF_KIND_NUMBER && lf_is_word(indices->type->ptype),
                    LF_INVALID, "the indices must be integers, not %s",
                    lf_type_name(s, indices->type)))
        return NULL;
    array = lf_plan_input(s, plan, array);
    indices = lf_plan_input(s, plan, indices);
    if (!lf_ok(s))
        return NULL;
    t.picker = lf_picker_open(s, plan, indices, array->length);
    taken = take_array(s, &t, array, true);
    lf_picker_close(s, &t.picker);
    lf_map_free(&t.taken);
    if (!out.values && !out.validity)
        return map_columns(s, taken, false, store_column, plan);
    for (size_t i = 0; i < 2; i++) {
        lf_check_overlap(s, i ? array->validity : array->values, out.values, out.values_bytes, 0);
        lf_check_overlap(s, i ? array->validity : array->values, out.validity, out.validity_bytes,
                         0);
    }
    return lf_plan_decode(s, plan, taken, into);
}

lf_status lf_prepare_take(lf_context *context, lf_array *array, lf_array *indices,
                          const lf_output *into, lf_plan **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_plan *plan = lf_plan_new(&s, context);

    lf_plan_add_result(&s, plan, plan_take(&s, plan, array, indices, into));
    return lf_scope_return(&s, lf_plan_seal(&s, plan), out);
}

typedef struct decoding {
    lf_context *context;
    lf_stream stream;
} decoding;

static lf_array *decode_column(lf_scope *s, void *arg, lf_array *column)
{
    return lf_decode_now(s, ((decoding *)arg)->context, column, ((decoding *)arg)->stream);
}

lf_status lf_take(lf_context *context, lf_array *array, lf_array *indices, lf_stream stream,
                  lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_plan *plan = lf_plan_new(&s, context);
    lf_array *taken = plan_take(&s, plan, array, indices, NULL);

    lf_plan_execute(&s, lf_plan_seal(&s, plan), stream);
    taken = map_columns(&s, taken, true, decode_column, &(decoding){context, stream});
    return lf_scope_return(&s, taken, out);
}
