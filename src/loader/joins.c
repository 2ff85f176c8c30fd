#include "loader/joins.h"

#include "expr/ast.h"
#include "expr/functions/hash.h"
#include "expr/lower.h"
#include "runtime/transfer.h"
#include "sinks/decode/decode.h"

const lf_file *lf_joined_schema(lf_scope *s, const lf_file *file, const lf_joins *joins)
{
    lf_refusal *refusals = lf_scope_alloc(s, joins->type->field_count, sizeof *refusals);
    lf_file *schema = lf_scope_alloc(s, 1, sizeof *schema);

    if (!schema)
        return NULL;
    for (size_t i = 0; i < file->type->field_count; i++)
        refusals[i] = file->refusals[i];
    schema->type = joins->type;
    schema->refusals = refusals;
    return schema;
}

static bool is_decoded(const lf_array *array)
{
    const lf_node *const trees[] = {array->values, array->offsets, array->sizes};
    bool is_so = array->form <= LF_FORM_SPANS;

    for (size_t i = 0; is_so && i < LF_COUNT(trees); i++)
        is_so = !trees[i] || lf_node_address(trees[i]);
    for (size_t i = 0; is_so && i < array->child_count; i++)
        is_so = is_decoded(array->children[i]);
    return is_so;
}

/* Each block would decode all of a right column's strings or lists, so that is done once here. A
 * column stays as it is if it does not fit, or has a fault in a row that may never match. So does a
 * struct, of which the tensors may read only a small part. */
static lf_array *decoded_once(lf_scope *s, lf_executor *e, lf_array *column)
{
    lf_scope attempt = lf_scope_open(NULL);
    lf_context *limited;
    lf_array *decoded;
    uint64_t bytes = 0;

    if (column->length < LF_LARGE_DICTIONARY || column->type->kind == LF_KIND_STRUCT ||
        is_decoded(column))
        return column;
    limited = lf_context_reconfigured(&attempt, e->context, 0, LF_MAX(e->limit - e->held, 1));
    decoded = lf_decode_now(&attempt, limited, lf_make_arranged(&attempt, column, 0), e->stream);
    if (decoded)
        attempt.status = lf_array_bytes(decoded, &bytes, NULL);
    if (lf_scope_return(&attempt, lf_make_retyped(&attempt, decoded, column->type), &decoded))
        return column;
    e->held = LF_MIN(e->held + bytes, e->limit);
    return lf_scope_own(s, decoded);
}

static void decode_payloads(lf_scope *s, lf_executor *e, const lf_bound_join *join)
{
    for (size_t i = 0; lf_ok(s) && i < join->added_count; i++) {
        lf_payload *payload = &join->build.payloads[i];

        if (payload->dictionary)
            payload->dictionary = decoded_once(s, e, payload->dictionary);
    }
}

const lf_expr *lf_build_lookups(lf_scope *s, lf_context *context, const lf_file *file,
                                lf_joins *joins, const lf_expr *where, bool *used, uint64_t budget)
{
    lf_executor *e = lf_executor_new(s, context, NULL, NULL);
    bool drops_rows = where != NULL;

    if (!e)
        return NULL;
    e->limit = LF_MIN(e->limit, budget);
    lf_joins_build(s, e, joins, where, used, file->rows);
    for (size_t i = 0; i < joins->count; i++) {
        lf_require(s, !joins->joins[i].build.order, LF_INVALID,
                   "join %zu: the right side has a key twice, and a loader gives each row once",
                   i + 1);
        decode_payloads(s, e, &joins->joins[i]);
        drops_rows |= joins->joins[i].kind != LF_JOIN_LEFT;
    }
    return lf_ok(s) && drops_rows ? joins->condition : NULL;
}

/* Appends the columns that have a hash, and those within structs. */
static void list_hashable(lf_scope *s, const lf_array *table, lf_bytes *list)
{
    for (size_t i = 0; lf_ok(s) && i < table->child_count; i++) {
        lf_array *column = lf_make_masked(s, table->children[i], table->validity);

        if (column && column->type->kind == LF_KIND_STRUCT)
            list_hashable(s, column, list);
        else if (column && (lf_type_is_fixed_width(column->type) ? column->type->ptype != LF_I256
                                                                 : lf_type_is_bytes(column->type)))
            lf_bytes_add(s, list, &column, sizeof(void *));
    }
}

/* The right columns that decide which rows are kept. `probed` is as lf_mark_probed sets it. */
static lf_array *deciding_columns(lf_scope *s, const lf_bound_join *join, const bool *probed)
{
    const lf_type *type = join->right->type;
    bool *used = lf_scope_alloc(s, type->field_count, sizeof *used);

    if (!used)
        return NULL;
    for (size_t i = 0; lf_join_adds_columns(join) && i < join->added_count; i++)
        used[join->added[i]] = probed[join->left->field_count + i];
    for (size_t i = 0; i < join->key_count; i++)
        lf_expr_columns(s, join->keys[i].right, type, used);
    if (join->of_right)
        lf_expr_columns(s, join->of_right, type, used);
    return lf_used_columns(s, join->right, used);
}

/* A sum, since the order of the right rows changes no batch. */
static uint64_t sum_of_hashes(lf_scope *s, lf_context *context, lf_array *table)
{
    lf_bytes *columns = lf_bytes_new(s);
    lf_array *hashes;
    uint64_t sum = 0;

    list_hashable(s, lf_move_array(s, context, table, context->device), columns);
    if (!lf_ok(s) || !columns->size || !table->length)
        return 0;
    hashes = lf_make_numbers(
        s, lf_hash_rows(s, LF_ITEMS(*columns, lf_array *), LF_ITEM_COUNT(*columns, void *)), NULL);
    hashes = lf_move_array(s, context, lf_decode_now(s, context, hashes, NULL), LF_HOST);
    for (uint64_t i = 0; hashes && i < hashes->length; i++)
        sum += ((const uint64_t *)lf_node_address(hashes->values))[i];
    return sum;
}

uint64_t lf_hash_joins(lf_scope *outer, lf_context *context, const lf_joins *joins, uint64_t hash)
{
    lf_scope s = lf_scope_open(outer->err);
    bool *probed = lf_scope_alloc(&s, joins->type->field_count, sizeof *probed);

    if (probed)
        lf_mark_probed(&s, joins, probed);
    for (size_t i = 0; lf_ok(&s) && i < joins->count; i++) {
        const lf_bound_join *join = &joins->joins[i];
        const lf_expr_source *on = join->keys->left->source;
        const uint64_t rows = sum_of_hashes(&s, context, deciding_columns(&s, join, probed));

        hash = lf_hash(hash + join->right->length * 4 + join->kind, on->data, on->size);
        hash = lf_hash(hash, &rows, sizeof rows);
    }
    outer->status = lf_scope_close(&s);
    return hash;
}
