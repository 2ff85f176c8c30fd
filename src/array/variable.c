/* Slices, chunks and dictionaries of strings, lists and maps. */
#include "array/variable.h"
#include "ops/shorthand.h"

static lf_node *slice_tree(lf_scope *s, lf_node *tree, uint64_t offset, uint64_t length)
{
    return tree ? lf_node_slice(s, tree, offset, length) : NULL;
}

static size_t chunk_at(const lf_array *chunks, uint64_t row)
{
    size_t first = 0;

    for (size_t count = chunks->child_count; count > 1; count -= count / 2)
        if (chunks->starts[first + count / 2] <= row)
            first += count / 2;
    return first;
}

static lf_array *slice_chunks(lf_scope *s, const lf_array *array, uint64_t offset, uint64_t length)
{
    const size_t first = chunk_at(array, offset);
    const size_t count = length ? chunk_at(array, offset + length - 1) + 1 - first : 1;
    lf_array **parts = lf_scope_alloc(s, count, sizeof(void *));

    for (size_t i = 0; parts && i < count; i++) {
        const uint64_t *starts = array->starts + first + i, from = LF_MAX(offset, starts[0]);

        parts[i] = lf_make_slice(s, array->children[first + i], from - starts[0],
                                 LF_MIN(offset + length, starts[1]) - from);
    }
    return lf_make_retyped(s, lf_make_concat(s, parts, count), array->type);
}

lf_array *lf_slice_variable(lf_scope *s, const lf_array *array, uint64_t offset, uint64_t length)
{
    lf_array spec = lf_array_spec(array);

    if (array->form == LF_FORM_CHUNKS)
        return slice_chunks(s, array, offset, length);
    spec.is_slice |= length < array->length;
    spec.length = length;
    spec.validity = slice_tree(s, spec.validity, offset, length);
    spec.offsets = slice_tree(s, spec.offsets, offset, length + (spec.form != LF_FORM_SPANS));
    spec.sizes = slice_tree(s, spec.sizes, offset, length);
    spec.codes = slice_tree(s, spec.codes, offset, length);
    return lf_array_new(s, &spec);
}

static bool is_same_tree(const lf_node *a, const lf_node *b)
{
    return a == b || (a && b && lf_node_address(a) && lf_node_address(a) == lf_node_address(b) &&
                      a->is.type == b->is.type && a->is.length == b->is.length);
}

/* Whether two arrays read the same plain memory in the same way. */
static bool is_same_memory(const lf_array *a, const lf_array *b)
{
    bool is_same = a->length == b->length && a->form == b->form &&
                   a->child_count == b->child_count && is_same_tree(a->validity, b->validity) &&
                   is_same_tree(a->values, b->values) && is_same_tree(a->offsets, b->offsets) &&
                   is_same_tree(a->sizes, b->sizes) && is_same_tree(a->codes, b->codes);

    for (size_t i = 0; is_same && i < a->child_count; i++)
        is_same = is_same_memory(a->children[i], b->children[i]);
    return is_same && lf_type_equal(a->type, b->type);
}

/* Arrow's batches each bring their dictionary, even if it is that of the batch before. Work on a
 * dictionary is done once only if its chunks have the very same array. */
static lf_array *sharing_dictionary(lf_scope *s, lf_array *chunk, const lf_array *before)
{
    lf_array spec;

    if (chunk->form != LF_FORM_DICTIONARY || before->form != LF_FORM_DICTIONARY ||
        chunk->children[0] == before->children[0] ||
        !is_same_memory(chunk->children[0], before->children[0]))
        return chunk;
    spec = lf_array_spec(chunk);
    spec.children = before->children;
    return lf_array_new(s, &spec);
}

lf_array *lf_concat_variable(lf_scope *s, lf_array *const *chunks, size_t count, uint64_t length,
                             lf_node *validity)
{
    lf_bytes *kept = lf_bytes_new(s);
    lf_array **all;

    for (size_t i = 0; kept && i < count; i++) {
        const lf_chunks parts = lf_chunks_of(&chunks[i]);

        if (chunks[i]->length)
            lf_bytes_add(s, kept, parts.at, parts.count * sizeof(void *));
    }
    if (!lf_ok(s))
        return NULL;
    all = LF_ITEMS(*kept, lf_array *);
    count = LF_ITEM_COUNT(*kept, void *);
    if (count <= 1)
        return count ? all[0] : chunks[0];
    for (size_t i = 1; lf_ok(s) && i < count; i++)
        all[i] = sharing_dictionary(s, all[i], all[i - 1]);
    return lf_array_new(s, &(lf_array){.type = chunks[0]->type,
                                       .length = length,
                                       .validity = validity,
                                       .child_count = count,
                                       .children = all,
                                       .form = LF_FORM_CHUNKS});
}

lf_array *lf_mask_chunks(lf_scope *s, const lf_array *chunks, lf_node *validity)
{
    lf_array spec = lf_array_spec(chunks);

    spec.children = lf_scope_alloc(s, spec.child_count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < spec.child_count; i++) {
        lf_array *chunk = chunks->children[i];

        spec.children[i] =
            lf_make_masked(s, chunk, lf_node_slice(s, validity, chunks->starts[i], chunk->length));
    }
    return lf_array_new(s, &spec);
}

static lf_array *dictionary_of(lf_array *chunk)
{
    return chunk->form == LF_FORM_DICTIONARY ? chunk->children[0] : chunk;
}

lf_node *lf_codes_within(lf_scope *s, lf_node *codes, uint64_t count, lf_ptype type)
{
    const bool narrow = lf_ok(s) && lf_ptype_size(codes->is.type) <= 4 && count <= INT32_MAX;
    lf_node *wide = lf_node_cast(s, codes, narrow ? LF_U32 : LF_U64);
    lf_node *bad = lf_node_binary(s, LF_LE, lf_node_literal(s, wide, (int64_t)count), wide);

    return lf_node_cast(s, lf_node_check(s, wide, bad, LF_FAULT_CODE), type);
}

typedef struct row_mapping {
    lf_chunk_fn *of_chunk;
    void *arg;
    bool zero_nulls, gives_booleans;
    lf_map dictionaries;
} row_mapping;

static lf_node *map_rows(lf_scope *s, row_mapping *m, const lf_array *array);

/* The chunks of one dictionary share a table, which a plan then computes once. So booleans become
 * bytes here, where lf_node_gather would make a table of bytes for each chunk. */
static lf_node *map_codes(lf_scope *s, row_mapping *m, const lf_array *chunk)
{
    lf_map_value *table = lf_map_at(s, &m->dictionaries, chunk->children[0], 0);
    lf_node *values, *rows;

    /* Dictionaries do not nest, so `table` stays in place. */
    if (table && !table->pointer && (values = map_rows(s, m, chunk->children[0]))) {
        m->gives_booleans = values->is.type == LF_BOOL;
        table->pointer = m->gives_booleans ? lf_node_cast(s, values, LF_U8) : values;
    }
    rows = table ? lf_node_gather(s, chunk->codes, table->pointer) : NULL;
    return m->gives_booleans ? lf_node_cast(s, rows, LF_BOOL) : rows;
}

static lf_node *map_rows(lf_scope *s, row_mapping *m, const lf_array *array)
{
    lf_node **parts, *rows;

    if (array->form == LF_FORM_CHUNKS) {
        parts = lf_scope_alloc(s, array->child_count, sizeof(void *));
        for (size_t i = 0; lf_ok(s) && i < array->child_count; i++)
            parts[i] = map_rows(s, m, array->children[i]);
        return lf_node_concat(s, parts, array->child_count);
    }
    if (array->form != LF_FORM_DICTIONARY)
        return m->of_chunk(s, m->arg, array);
    rows = map_codes(s, m, array);
    return m->zero_nulls ? lf_zero_nulls(s, rows, array->validity) : rows;
}

lf_node *lf_map_rows(lf_scope *s, const lf_array *array, lf_chunk_fn *of_chunk, void *arg,
                     bool zero_nulls)
{
    row_mapping m = {of_chunk, arg, zero_nulls};
    const lf_array *dense = lf_without_sparse_dictionaries(s, (lf_array *)array);
    lf_node *rows = dense ? map_rows(s, &m, dense) : NULL;

    lf_map_free(&m.dictionaries);
    return rows;
}

static void finalize_merger(void *self)
{
    lf_merger *merger = self;

    lf_bytes_free(&merger->parts);
    lf_map_free(&merger->firsts);
}

lf_merger *lf_merger_new(lf_scope *s)
{
    return lf_scope_new(s, sizeof(lf_merger), finalize_merger);
}

uint64_t lf_merger_add(lf_scope *s, lf_merger *merger, lf_array *array)
{
    lf_map_value *first = lf_ok(s) ? lf_map_at(s, &merger->firsts, array, 0) : NULL;

    if (first && !first->number && lf_bytes_add(s, &merger->parts, &array, sizeof(void *))) {
        first->number = merger->rows + 1;
        merger->rows += array->length;
    }
    return lf_ok(s) ? first->number - 1 : 0;
}

static lf_node *starts_of_chunk(lf_scope *s, void *merger, const lf_array *chunk)
{
    return lf_shifted(s, lf_spans_of(s, chunk).starts,
                      lf_merger_add(s, merger, chunk->children[0]));
}

lf_node *lf_merger_add_elements(lf_scope *s, lf_merger *merger, const lf_array *array)
{
    return lf_map_rows(s, array, starts_of_chunk, merger, false);
}

lf_array *lf_merger_concat(lf_scope *s, const lf_merger *merger)
{
    if (!lf_ok(s))
        return NULL;
    return lf_make_concat(s, LF_ITEMS(merger->parts, lf_array *),
                          LF_ITEM_COUNT(merger->parts, void *));
}

static lf_coded merge_dictionaries(lf_scope *s, lf_chunks chunks)
{
    lf_node **codes = lf_scope_alloc(s, chunks.count, sizeof(void *));
    lf_merger *dictionaries = lf_merger_new(s);

    for (size_t i = 0; i < chunks.count; i++)
        lf_merger_add(s, dictionaries, dictionary_of(chunks.at[i]));
    for (size_t i = 0; lf_ok(s) && i < chunks.count; i++) {
        const lf_ptype type = dictionaries->rows >> 32 ? LF_U64 : LF_U32;
        lf_array *chunk = chunks.at[i], *dictionary = dictionary_of(chunk);
        const uint64_t first = lf_merger_add(s, dictionaries, dictionary);

        codes[i] =
            chunk->codes
                ? lf_shifted(s, lf_codes_within(s, chunk->codes, dictionary->length, type), first)
                : lf_node_sequence(s, type, first, 1, chunk->length);
    }
    return (lf_coded){lf_node_concat(s, codes, chunks.count), lf_merger_concat(s, dictionaries)};
}

lf_coded lf_as_coded(lf_scope *s, lf_array *array)
{
    if (!lf_ok(s))
        return (lf_coded){0};
    if (array->form == LF_FORM_DICTIONARY)
        return (lf_coded){array->codes, array->children[0]};
    if (lf_count_dictionaries(lf_chunks_of(&array)))
        return merge_dictionaries(s, lf_chunks_of(&array));
    return (lf_coded){lf_row_numbers(s, array->length), array};
}

lf_array *lf_gather_variable(lf_scope *s, lf_node *codes, lf_array *values, lf_node *validity)
{
    lf_coded inner = lf_as_coded(s, values);

    if (!lf_ok(s))
        return NULL;
    return lf_array_new(s, &(lf_array){.type = values->type,
                                       .length = codes->is.length,
                                       .validity = validity,
                                       .child_count = 1,
                                       .children = &inner.dictionary,
                                       .form = LF_FORM_DICTIONARY,
                                       .codes = inner.dictionary == values
                                                    ? codes
                                                    : lf_node_gather(s, codes, inner.codes)});
}
