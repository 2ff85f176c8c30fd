#include "compress/compact/compact.h"

#include "compress/profile.h"
#include "rewrite/range.h"
#include "runtime/side_stream.h"
#include "sinks/aggregate/reduce.h"
#include "sinks/decode/decode.h"

#include <lanefold/write.h>

/* The chunks of a column get one dictionary if theirs have no more rows than this in all. The host
 * has to hash them. */
#define MOST_MERGED_ROWS 65536

static lf_array *compress(lf_scope *s, lf_compactor c, lf_array *array, const char *cascade)
{
    const lf_compress_options options = {
        .size = sizeof options, .cascade = cascade, .chunk_rows = LF_MOST_CHUNK_ROWS};
    lf_array *compressed;

    if (!lf_ok(s) || (s->status = lf_compress(c.context, array, &options, c.stream, &compressed,
                                              s->err)) != LF_OK)
        return NULL;
    return lf_scope_own(s, compressed);
}

static bool has_buffers(const lf_node *tree)
{
    return tree && (tree->on_host || tree->device != LF_HOST);
}

lf_node *lf_compact_tree(lf_scope *s, lf_compactor c, lf_node *tree, const char *cascade)
{
    const lf_array *compressed;

    if (!has_buffers(tree))
        return tree;
    compressed = compress(s, c, lf_make_numbers(s, tree, NULL), cascade);
    return compressed ? compressed->values : NULL;
}

/* Finds the narrowest type for the digits of the decimals that are not null. */
static lf_ptype digits_type(lf_scope *s, lf_compactor c, lf_array *decimals)
{
    static const lf_aggregate extremes[] = {LF_AGGREGATE_MIN, LF_AGGREGATE_MAX};
    const lf_reduction reduction = {2, extremes, (lf_array *[]){decimals, decimals}};
    const lf_buffer *found = lf_reduce_now(s, c.context, &reduction, NULL, LF_HOST, c.stream);
    const lf_answer *answers = found ? (const lf_answer *)found->data : NULL;

    if (!answers || !answers->is_valid)
        return LF_I128;
    return lf_range_type((lf_bounds){(i128)answers[0].value, (i128)answers[1].value}, 1);
}

/* lf_compress would pack decimals in lanes of 64 bits, which are slower to unpack than narrow ones.
 */
static lf_array *compact_numbers(lf_scope *s, lf_compactor c, lf_array *numbers)
{
    const lf_ptype narrow = numbers->type->ptype == LF_I128 ? digits_type(s, c, numbers) : LF_I128;
    const lf_array *digits;

    if (narrow == LF_I128)
        return compress(s, c, numbers, NULL);
    digits = compress(
        s, c, lf_make_numbers(s, lf_node_cast(s, numbers->values, narrow), numbers->validity),
        NULL);
    if (!digits)
        return NULL;
    return lf_make_column(s, numbers->type, lf_node_cast(s, digits->values, LF_I128),
                          digits->validity);
}

typedef struct compaction {
    lf_compactor compactor;
    lf_array *const *arrays;
    lf_array **results; /* retained */
} compaction;

static void compact_one(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const compaction *job = arg;
    lf_compactor c = job->compactor;

    c.stream = lf_side_stream(s, c.context);
    job->results[index] = lf_retain(lf_compact(s, c, job->arrays[index]));
}

bool lf_compact_each(lf_scope *s, lf_compactor c, lf_array **arrays, size_t count)
{
    compaction job = {c, arrays, lf_scope_alloc(s, count, sizeof(void *))};

    if (lf_ok(s) && count == 1)
        return (*arrays = lf_compact(s, c, *arrays)) != NULL;
    lf_parallel_for(s, c.context->threads, count, compact_one, &job);
    for (size_t i = 0; job.results && i < count; i++)
        if (job.results[i])
            arrays[i] = lf_scope_own(s, job.results[i]);
    return lf_ok(s);
}

/* Structs, lists and dictionaries keep their form. */
static lf_array *compact_parts(lf_scope *s, lf_compactor c, const lf_array *array)
{
    lf_array spec = lf_array_spec(array);

    spec.children = lf_scope_alloc(s, spec.child_count, sizeof(void *));
    for (size_t i = 0; spec.children && i < spec.child_count; i++)
        spec.children[i] = array->children[i];
    if (!lf_compact_each(s, c, spec.children, spec.child_count))
        return NULL;
    if (spec.form == LF_FORM_CHUNKS)
        return lf_make_concat(s, spec.children, spec.child_count);
    spec.validity = lf_compact_tree(s, c, spec.validity, NULL);
    spec.codes = lf_compact_tree(s, c, spec.codes, NULL);
    spec.offsets = lf_compact_tree(s, c, spec.offsets, LF_PACKED);
    spec.sizes = lf_compact_tree(s, c, spec.sizes, LF_PACKED);
    return lf_array_new(s, &spec);
}

static lf_array *merge_dictionaries(lf_scope *s, lf_compactor c, lf_array *strings)
{
    const lf_coded merged = lf_as_coded(s, strings);
    lf_plan *plan = lf_plan_once(s, c.context, c.stream);
    const lf_coded distinct = lf_ok(s) ? lf_deduplicate_dictionary(s, plan, merged) : merged;
    lf_array *dictionary =
        lf_compact_text(s, c, lf_decode_now(s, c.context, distinct.dictionary, c.stream));
    lf_array spec = {.type = strings->type,
                     .length = strings->length,
                     .child_count = 1,
                     .children = &dictionary,
                     .form = LF_FORM_DICTIONARY};

    if (!dictionary)
        return NULL;
    spec.validity = lf_compact_tree(s, c, strings->validity, NULL);
    spec.codes = lf_compact_tree(
        s, c, lf_node_cast(s, distinct.codes, dictionary->length <= 256 ? LF_U8 : LF_U16), NULL);
    return lf_array_new(s, &spec);
}

/* Each chunk with a dictionary stays apart, and the others between them are taken together. */
static lf_array *compact_runs(lf_scope *s, lf_compactor c, lf_chunks chunks)
{
    lf_array **runs = lf_scope_alloc(s, chunks.count, sizeof(void *));
    size_t count = 0;

    for (size_t first = 0, end = 1; lf_ok(s) && first < chunks.count; first = end++) {
        while (end < chunks.count && !chunks.at[first]->codes && !chunks.at[end]->codes)
            end++;
        runs[count++] = lf_make_concat(s, chunks.at + first, end - first);
    }
    lf_compact_each(s, c, runs, count);
    return lf_make_concat(s, runs, count);
}

static lf_array *compact_strings(lf_scope *s, lf_compactor c, lf_array *strings)
{
    const lf_chunks chunks = lf_chunks_of(&strings);
    size_t dictionaries = 0, constants = 0;
    uint64_t dictionary_rows = 0;

    for (size_t i = 0; i < chunks.count; i++)
        if (chunks.at[i]->codes) {
            dictionaries++;
            constants += !has_buffers(chunks.at[i]->codes) && !has_buffers(chunks.at[i]->validity);
            dictionary_rows += chunks.at[i]->children[0]->length;
        }
    if (constants == chunks.count) /* such as the key of a partition */
        return strings;
    if (dictionaries == 0)
        return lf_compact_text(s, c, strings);
    if (chunks.count == 1)
        return compact_parts(s, c, strings);
    if (dictionaries == chunks.count && dictionary_rows <= MOST_MERGED_ROWS)
        return merge_dictionaries(s, c, strings);
    return compact_runs(s, c, chunks);
}

lf_array *lf_compact(lf_scope *s, lf_compactor c, lf_array *array)
{
    if (!lf_ok(s) || (!array->on_host && array->device == LF_HOST))
        return lf_ok(s) ? array : NULL; /* It has no buffers. */
    return lf_make_retyped(s,
                           array->values                    ? compact_numbers(s, c, array)
                           : lf_type_is_string(array->type) ? compact_strings(s, c, array)
                                                            : compact_parts(s, c, array),
                           array->type);
}
