/* A value is found by a binary search for its 64-bit hash, and then compared with the one that is
 * listed there. That is a tree like any other, so it fuses with decoding, and a dictionary has only
 * its values searched for. */
#include "loader/vocabulary.h"

#include "array/variable.h"
#include "expr/functions/hash.h"
#include "loader/block.h"
#include "rewrite/pushdown.h"
#include "runtime/transfer.h"
#include "sinks/decode/decode.h"
#include "sinks/sort/sort.h"
#include "strings/strings.h"

#include <inttypes.h>

static bool check_version(lf_scope *s, lf_context *context, const lf_array *vocabulary)
{
    const lf_type *type = vocabulary->type;
    lf_array *mark;
    uint64_t version;

    if (!lf_require(s,
                    type->kind == LF_KIND_STRUCT && type->field_count && vocabulary->length == 1 &&
                        !strcmp(type->fields->name, LF_VOCABULARY_MARK) &&
                        type->fields->type->kind == LF_KIND_NUMBER,
                    LF_INVALID,
                    "this is not a vocabulary, which is one row that starts with the column "
                    "'" LF_VOCABULARY_MARK "'"))
        return false;
    mark = lf_make_numbers(s, lf_node_cast(s, vocabulary->children[0]->values, LF_U64), NULL);
    if (!(mark = lf_move_array(s, context, lf_decode_now(s, context, mark, NULL), LF_HOST)))
        return false;
    version = *(const uint64_t *)lf_node_address(mark->values);
    return lf_require(s, version == LF_VOCABULARY_VERSION, LF_UNSUPPORTED,
                      "the vocabulary has version %" PRIu64 ", and this release reads version %d",
                      version, LF_VOCABULARY_VERSION);
}

static size_t find_column(lf_scope *s, const lf_type *type, const char *name)
{
    const lf_field_match match = lf_type_find(type, name);

    lf_require(s, match.field != LF_NO_FIELD && match.field > 0, LF_NOT_FOUND,
               "the vocabulary has no column '%.200s'", name);
    lf_require(s, match.other == LF_NO_FIELD, LF_INVALID, "'%.200s' is ambiguous in the vocabulary",
               name);
    lf_require(s, type->fields[match.field].type->kind == LF_KIND_LIST, LF_INVALID,
               "the vocabulary's column '%.200s' is not a list of values", name);
    return match.field;
}

static lf_array *values_of(lf_scope *s, lf_context *context, lf_array *vocabulary, const char *name)
{
    const size_t field =
        check_version(s, context, vocabulary) ? find_column(s, vocabulary->type, name) : 0;
    lf_array *list =
        lf_ok(s) ? lf_make_arranged(s, vocabulary->children[field], LF_LARGE_OFFSETS) : NULL;

    list = lf_decode_now(s, context, list, NULL);
    if (!lf_require(s, list->children[0]->length <= LF_MOST_VOCABULARY_VALUES, LF_LIMIT,
                    "the vocabulary of '%.200s' is past the limit of 2^32 values", name))
        return NULL;
    return list->children[0];
}

lf_status lf_vocabulary_values(lf_context *context, lf_array *vocabulary, const char *column,
                               lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const bool given = lf_given(&s, context) && lf_given(&s, vocabulary) && lf_given(&s, column);

    return lf_scope_return(&s, given ? values_of(&s, context, vocabulary, column) : NULL, out);
}

static lf_node *stored(lf_scope *s, lf_context *context, lf_node *tree, lf_device device)
{
    lf_array *decoded = lf_decode_now(s, context, lf_make_numbers(s, tree, NULL), NULL);

    decoded = lf_move_array(s, context, decoded, device);
    return decoded ? decoded->values : NULL;
}

/* Two values with one hash would share an id, so they are refused. */
static void check_distinct(lf_scope *s, lf_context *context, const lf_id_table *table)
{
    const lf_node *on_host = stored(s, context, table->hashes, LF_HOST);
    const uint64_t *hashes = on_host ? lf_node_address(on_host) : NULL;

    for (uint64_t i = 1; lf_ok(s) && i < on_host->is.length; i++)
        lf_require(s, hashes[i - 1] != hashes[i], LF_INVALID,
                   "the vocabulary of '%.200s' lists a value twice, or two with the same hash",
                   table->name);
}

/* Sets all but the name. The trees are stored, so nothing of the scope's needs to outlast them. */
static void build(lf_scope *s, lf_context *context, lf_array *vocabulary, lf_id_table *table)
{
    lf_array *values = values_of(s, context, vocabulary, table->name), *hashes, *order;
    const lf_node *on_host;

    if (!lf_require(s, lf_type_is_fixed_width(values->type) || !values->type->field_count,
                    LF_INVALID, "a vocabulary cannot hold %s", lf_type_name(s, values->type)))
        return;
    table->values = values;
    hashes =
        lf_make_numbers(s, stored(s, context, lf_hash_rows(s, &values, 1), context->device), NULL);
    if (!hashes || !(on_host = stored(s, context, hashes->values, LF_HOST)))
        return;
    table->fingerprint = lf_hash(0, lf_node_address(on_host), values->length * sizeof(uint64_t));
    if (!(order = lf_sort_now(s, context, &(lf_sort_key){hashes}, 1, values->length, NULL)))
        return;
    table->hashes =
        stored(s, context, lf_node_gather(s, order->values, hashes->values), context->device);
    table->rows = stored(s, context, order->values, context->device);
    check_distinct(s, context, table);
}

const lf_id_table *lf_id_table_of(lf_scope *s, lf_context *context, lf_array *vocabulary,
                                  const char *name, lf_bytes *made)
{
    lf_id_table *table = lf_scope_alloc(s, 1, sizeof *table);
    lf_scope passing = lf_scope_open(s->err);

    for (size_t i = 0; table && i < LF_ITEM_COUNT(*made, void *); i++)
        if (!strcmp(LF_ITEMS(*made, lf_id_table *)[i]->name, name))
            return LF_ITEMS(*made, lf_id_table *)[i];
    if (!lf_bytes_add(s, made, &table, sizeof(void *)))
        return NULL;
    table->name = name;
    build(&passing, context, vocabulary, table);
    if ((s->status = passing.status) == LF_OK) {
        lf_scope_own(s, lf_retain(table->values));
        lf_scope_own(s, lf_retain(table->hashes));
        lf_scope_own(s, lf_retain(table->rows));
    }
    lf_scope_close(&passing);
    return lf_ok(s) ? table : NULL;
}

static lf_node *are_same_strings(lf_scope *s, lf_array *given, lf_array *listed, lf_node *rows)
{
    const lf_array *same;

    listed = lf_point_at_rows(s, listed, rows, NULL);
    same = listed ? lf_strings_compare_columns(s, LF_EQ, given, listed) : NULL;
    return same ? same->values : NULL;
}

/* Whether each of `given` is the value at its one of `rows`, if their hashes are equal. NULL where
 * that follows: integers share a hash only if they are the same in 64 bits. */
static lf_node *are_same_numbers(lf_scope *s, lf_node *given, lf_node *listed, lf_node *rows)
{
    const lf_ptype a = given->is.type, b = listed->is.type;
    const lf_ptype both = lf_is_float(a) ? LF_F64 : LF_I128;
    lf_node *same;

    if (!lf_is_float(a) && a != LF_I128 && b != LF_I128 && (a == LF_U64) == (b == LF_U64))
        return NULL;
    given = lf_node_cast(s, given, both);
    listed = lf_node_cast(s, lf_node_gather(s, rows, listed), both);
    same = lf_node_binary(s, LF_EQ, given, listed);
    if (both != LF_F64)
        return same;
    return lf_node_binary(s, LF_OR, same,
                          lf_node_binary(s, LF_AND, lf_node_binary(s, LF_NE, given, given),
                                         lf_node_binary(s, LF_NE, listed, listed)));
}

static lf_node *ids_of_chunk(lf_scope *s, void *arg, const lf_array *chunk)
{
    const lf_id_table *table = arg;
    lf_array *given = (lf_array *)chunk;
    lf_node *hashes = lf_hash_rows(s, &given, 1), *at, *ids, *rows, *is_listed, *is_same;

    at =
        lf_node_search(s, hashes, lf_node_slice(s, table->hashes, 0, table->hashes->is.length - 1));
    is_listed = lf_node_binary(s, LF_EQ, lf_node_gather(s, at, table->hashes), hashes);
    rows = lf_node_gather(s, at, table->rows);
    if (!(ids = lf_shifted(s, rows, 1)))
        return NULL;
    is_same =
        !lf_type_is_fixed_width(given->type)
            ? are_same_strings(s, lf_as_strings(s, given), lf_as_strings(s, table->values), rows)
            : are_same_numbers(s, given->values, table->values->values, rows);
    return lf_zero_nulls(
        s, ids, lf_validity_and(s, lf_validity_and(s, is_listed, is_same), chunk->validity));
}

/* Saving a vocabulary turns its fixed-size binary values into binary ones. */
static bool is_plain_bytes(const lf_type *type)
{
    return lf_type_is_string(type) || type->kind == LF_KIND_FIXED_BINARY;
}

/* Integers hash alike whatever their width, as do floats and bytes. Other types have to be the
 * same. */
static bool are_comparable(const lf_type *a, const lf_type *b)
{
    if (a->kind == LF_KIND_NUMBER && b->kind == LF_KIND_NUMBER)
        return lf_is_float(a->ptype) == lf_is_float(b->ptype);
    return lf_type_equal(a, b) || (is_plain_bytes(a) && is_plain_bytes(b));
}

lf_array *lf_look_up_ids(lf_scope *s, const lf_id_table *table, lf_array *values)
{
    lf_node *ids;

    if (!lf_require(s, are_comparable(table->values->type, values->type), LF_INVALID,
                    "the vocabulary of '%.200s' holds %s, not %s", table->name,
                    lf_type_name(s, table->values->type), lf_type_name(s, values->type)))
        return NULL;
    if (table->hashes->is.length)
        ids = lf_map_rows(s, values, ids_of_chunk, (void *)table, true);
    else
        ids = lf_node_constant(s, LF_U32, (lf_scalar){{0}}, values->length);
    return lf_push_down(s, lf_make_numbers(s, lf_node_cast(s, ids, LF_I64), NULL));
}
