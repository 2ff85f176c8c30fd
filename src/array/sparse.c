/* A function of strings or lists is computed once for each value of their dictionary. But a few
 * rows may have a large one: a slice does, and the right side of a join is the dictionary of each
 * batch. Such rows are better pointed at where they lie, which moves no bytes either. */
#include "array/variable.h"
#include "core/limits.h"

/* Reading a string at random takes about as long as reading this many in order. */
#define LEAST_VALUES_PER_ROW 4

lf_array *lf_point_at_rows(lf_scope *s, const lf_array *array, lf_node *rows, lf_node *validity)
{
    lf_node *starts, *sizes;

    if (!lf_ok(s))
        return NULL;
    starts = lf_node_gather(s, rows, lf_node_slice(s, array->offsets, 0, array->length));
    if (array->sizes) {
        sizes = lf_node_gather(s, rows, array->sizes);
    } else {
        sizes = lf_node_gather(s, rows, lf_node_slice(s, array->offsets, 1, array->length));
        starts = lf_node_cast(s, starts, LF_U64);
        sizes = lf_node_binary(s, LF_SUB, lf_node_cast(s, sizes, LF_U64), starts);
    }
    if (array->validity)
        validity = lf_validity_and(s, validity, lf_node_gather(s, rows, array->validity));
    return lf_make_spans(s, array->type, starts, sizes, array->children[0], validity);
}

/* Whether the offsets and sizes of its rows lie in memory, and for strings their bytes too. */
static bool has_stored_spans(const lf_array *array)
{
    if (array->form != LF_FORM_OFFSETS && array->form != LF_FORM_SPANS)
        return false;
    return lf_node_address(array->offsets) && (!array->sizes || lf_node_address(array->sizes)) &&
           (!lf_type_is_string(array->type) || lf_node_address(array->children[0]->values));
}

/* Categories with an order of their own keep it in their dictionary. Spans make deeper trees than a
 * gather does, so the later joins of a long chain go without. */
static bool is_sparse(const lf_array *chunk, uint64_t rows)
{
    return chunk->form == LF_FORM_DICTIONARY && !chunk->type->has_own_order &&
           chunk->codes->depth < LF_MAX_NODE_DEPTH / 8 &&
           chunk->children[0]->length >= LF_MAX(LF_LARGE_DICTIONARY, LEAST_VALUES_PER_ROW * rows) &&
           has_stored_spans(chunk->children[0]);
}

static lf_array *pointed_at(lf_scope *s, const lf_array *chunk)
{
    return lf_make_retyped(
        s, lf_point_at_rows(s, chunk->children[0], chunk->codes, chunk->validity), chunk->type);
}

lf_array *lf_without_sparse_dictionaries(lf_scope *s, lf_array *array)
{
    lf_array **parts;
    lf_chunks chunks;
    bool has_any = false;

    if (!lf_ok(s))
        return NULL;
    chunks = lf_chunks_of(&array);
    for (size_t i = 0; i < chunks.count; i++)
        has_any |= is_sparse(chunks.at[i], array->length);
    if (!has_any)
        return array;
    parts = lf_scope_alloc(s, chunks.count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < chunks.count; i++)
        parts[i] =
            is_sparse(chunks.at[i], array->length) ? pointed_at(s, chunks.at[i]) : chunks.at[i];
    return lf_make_retyped(s, lf_make_concat(s, parts, chunks.count), array->type);
}
