/* From a table to the trees of a block's fields. The expressions are lowered over the compressed
 * columns, so what depends on a dictionary alone is computed once for each of its values. */
#include "loader/tensors.h"

#include "array/variable.h"
#include "ops/shorthand.h"
#include "rewrite/range.h"
#include "sinks/decode/decode.h"

#include <lanefold/tensor.h>

lf_array *lf_term_values(lf_scope *s, const lf_tensor_term *term, lf_array *table)
{
    lf_array *values = lf_expr_lower(s, term->expr, table);

    return term->ids ? lf_look_up_ids(s, term->ids, values) : values;
}

/* The top half of an f32, rounded to nearest with ties to even. */
static lf_node *round_to_bf16(lf_scope *s, lf_node *floats)
{
    enum { INFINITE = 0x7f800000, ROUNDS_TO_INFINITE = 0x7f7f8000, QUIET_NAN = 0x7fc0 };
    static const char overflow[] = "a value is too large for bf16";
    lf_node *bits = lf_node_bitcast(s, floats, LF_U32);
    lf_node *size = lf_node_with(s, bits, LF_AND, INT32_MAX);
    lf_node *is_odd = lf_node_with(s, lf_node_with(s, bits, LF_SHR, 16), LF_AND, 1);
    lf_node *rounded = lf_node_binary(s, LF_ADD, lf_shifted(s, bits, 0x7fff), is_odd);

    rounded = lf_node_select(s, lf_node_with(s, size, LF_LE, INFINITE),
                             lf_node_with(s, rounded, LF_SHR, 16),
                             lf_node_literal(s, rounded, QUIET_NAN));
    return lf_node_check_saying(s, rounded,
                                lf_node_within(s, size, ROUNDS_TO_INFINITE, INFINITE - 1),
                                LF_FAULT_OVERFLOW, lf_buffer_copy(s, overflow, sizeof overflow));
}

/* Ids are i64 in the tensor, but their range seldom needs more than 4 bytes of scratch. */
static lf_node *as_words(lf_scope *s, lf_node *tree)
{
    const lf_ptype type = tree->is.type;

    if (lf_is_float(type))
        tree = lf_node_bitcast(s, tree, lf_ptype_bits(type));
    if (lf_ptype_size(type) < 4)
        return lf_node_cast(s, tree, lf_is_signed(type) ? LF_I32 : LF_U32);
    return lf_is_float(type) ? tree : lf_node_narrowed(s, tree, 4);
}

lf_node *lf_field_tree(lf_scope *s, const lf_tensor_spec *spec, lf_array *values)
{
    const lf_cast_options cast = {sizeof cast, lf_ptype_name(spec->type),
                                  .exact_integers = spec->keeps_integers};
    lf_node *tree;

    if (!lf_ok(s) || (s->status = lf_array_cast(values, &cast, &values, s->err)) != LF_OK ||
        !lf_scope_own(s, values))
        return NULL;
    tree = spec->is_bf16 ? round_to_bf16(s, values->values) : as_words(s, values->values);
    if (!values->validity)
        return tree;
    return lf_node_check(s, tree, lf_node_unary(s, LF_NOT, values->validity), LF_FAULT_NULL);
}

lf_array *lf_variable_lists(lf_scope *s, lf_array *lists)
{
    if (!lf_ok(s) || lists->type->kind != LF_KIND_FIXED_LIST)
        return lists;
    return lf_make_spans(s, lf_type_list(s, LF_KIND_LIST, lists->children[0]->type, 0, false),
                         lf_node_sequence(s, LF_U64, 0, lists->type->size, lists->length + 1), NULL,
                         lists->children[0], lists->validity);
}

lf_array *lf_tensor_lists(lf_scope *s, const lf_tensor_spec *spec, lf_array *table)
{
    lf_array *lists =
        lf_ok(s) ? table->children[lf_type_find(table->type, spec->column).field] : NULL;

    return lists ? lf_make_masked(s, lf_variable_lists(s, lists), table->validity) : NULL;
}

static lf_array *decode_lists(lf_scope *s, lf_context *context, lf_array *lists, lf_stream stream)
{
    return lf_decode_now(s, context, lf_make_arranged(s, lists, LF_LARGE_OFFSETS), stream);
}

lf_array *lf_with_lists_decoded(lf_scope *s, lf_context *context, const lf_tensor_set *set,
                                lf_array *table, lf_stream stream)
{
    lf_array **columns = lf_scope_alloc(s, table->child_count, sizeof(void *));

    if (!columns)
        return NULL;
    memcpy((void *)columns, (const void *)table->children, table->child_count * sizeof(void *));
    for (const lf_tensor_spec *spec = set->specs; spec < set->specs + set->count; spec++) {
        const size_t at = spec->column ? lf_type_find(table->type, spec->column).field : 0;

        if (spec->column && columns[at] == table->children[at])
            columns[at] = decode_lists(s, context, columns[at], stream);
    }
    return lf_make_array(s, lf_type_over(s, table->type, columns), table->length, table->validity,
                         NULL, columns, table->child_count);
}

/* Sets the three fields of a tensor of lists. What padding cuts off is not evaluated. */
static void lower_lists(lf_scope *s, lf_context *context, const lf_tensor_spec *spec,
                        lf_array *table, lf_node **trees, lf_stream stream)
{
    const lf_array *lists = decode_lists(s, context, lf_tensor_lists(s, spec, table), stream);
    lf_spans rows = lf_spans_of(s, lists);

    if (lf_ok(s) && spec->is_padded && lists->children[0]->length > spec->width) {
        lf_node *kept = lf_node_with(s, rows.sizes, LF_LEAST, spec->width);

        lists = decode_lists(
            s, context, lf_make_spans(s, lists->type, rows.starts, kept, lists->children[0], NULL),
            stream);
        rows = lf_spans_of(s, lists);
    }
    if (!lf_ok(s))
        return;
    table = lf_make_struct(s, &spec->column, lists->children, 1, lists->children[0]->length, NULL);
    trees[spec->field + LF_LIST_START] = rows.starts;
    trees[spec->field + LF_LIST_LENGTH] = rows.sizes;
    trees[spec->elements] = lf_field_tree(s, spec, lf_term_values(s, spec->terms, table));
}

static size_t field_of_term(const lf_tensor_spec *spec, size_t index)
{
    return spec->column ? spec->elements : spec->field + index;
}

/* A fault names no expression, so they are evaluated one by one to find it. */
static void locate_fault(lf_scope *s, lf_context *context, const lf_tensor_set *set,
                         lf_node *const *trees, lf_stream stream)
{
    for (const lf_tensor_spec *spec = set->specs; spec < set->specs + set->count; spec++) {
        for (size_t i = 0; i < spec->term_count; i++) {
            lf_scope attempt = lf_scope_open(NULL);

            lf_decode_now(&attempt, context,
                          lf_make_numbers(&attempt, trees[field_of_term(spec, i)], NULL), stream);
            if (lf_scope_close(&attempt) != s->status)
                continue;
            if (s->status == LF_INVALID) {
                s->status = LF_OK;
                lf_scope_fail(s, LF_INVALID,
                              "a tensor cannot hold nulls: fill them, as coalesce(x, 0) does, or "
                              "leave their rows out with `where`");
            }
            lf_scope_locate(s, "tensor '%.80s', %.120s", spec->name, spec->terms[i].text);
            return;
        }
    }
}

/* Lengths that take no bits are all the same. */
static void check_lengths(lf_scope *s, lf_tensor_spec *spec, lf_record_field lengths)
{
    if (!spec->has_width) {
        spec->width = lengths.base;
        spec->has_width = true;
    }
    lf_require(s, lengths.width == 0 && lengths.base == spec->width, LF_INVALID,
               "tensor '%s': the lists in '%s' are not all of one length, so they make no matrix; "
               "use pad(%.120s, width) or ragged(%.120s)",
               spec->name, spec->column, spec->terms->text, spec->terms->text);
}

lf_record_block *lf_pack_table(lf_scope *s, lf_context *context, const lf_tensor_set *set,
                               lf_array *table, lf_stream stream)
{
    const lf_field_trees fields = {lf_scope_alloc(s, set->field_count, sizeof(void *)),
                                   set->field_count, set->record_fields};
    lf_record_field *layout = lf_scope_alloc(s, set->field_count, sizeof *layout);
    lf_tensor_spec *const end = set->specs + set->count;
    lf_record_block *block;

    for (const lf_tensor_spec *spec = set->specs; lf_ok(s) && spec < end; spec++) {
        if (spec->column)
            lower_lists(s, context, spec, table, fields.trees, stream);
        for (size_t i = 0; !spec->column && i < spec->term_count; i++)
            fields.trees[spec->field + i] =
                lf_field_tree(s, spec, lf_term_values(s, &spec->terms[i], table));
        lf_scope_locate(s, "tensor '%s'", spec->name);
    }
    if (!lf_ok(s))
        return NULL;
    block = lf_pack_records(s, context, fields, layout, stream);
    if (s->status == LF_INVALID || s->status == LF_ARITHMETIC || s->status == LF_CORRUPT)
        locate_fault(s, context, set, fields.trees, stream);
    for (lf_tensor_spec *spec = set->specs; lf_ok(s) && spec < end; spec++)
        if (spec->kind == LF_GATHER_LISTS && !spec->is_padded)
            check_lengths(s, spec, layout[spec->field + LF_LIST_LENGTH]);
    return lf_ok(s) ? block : NULL;
}
