/* Decodes a column of strings: its sizes, then its offsets, then its bytes. */
#include "strings/strings.h"

#include "sinks/decode/decode.h"
#include "sinks/decode/offsets.h"

#include <inttypes.h>

/* Gives the same tree on each call, so that the plan that adds it up is found in the cache. */
static lf_node *sizes_of(lf_scope *s, lf_array *strings, const lf_memo *memo)
{
    static const char kind;
    lf_node *sizes = memo ? lf_memo_find(memo, &kind, 0) : NULL;

    if (sizes)
        return sizes;
    sizes = lf_string_sizes(s, strings);
    return memo ? lf_memo_add(s, memo, &kind, 0, sizes) : sizes;
}

/* What lf_measure_ahead leaves with an array. */
typedef struct measurement {
    lf_object object;
    lf_node *sizes;
    lf_extremes extremes;
} measurement;

static const char measured;

static lf_array *plan_strings(lf_scope *s, lf_plan *plan, lf_array *strings, const lf_type *type,
                              lf_node *validity);

static bool has_compressed_dictionary(const lf_array *chunk)
{
    return chunk->codes && chunk->children[0]->form > LF_FORM_SPANS;
}

/* Rows are copied from plain bytes, so compressed dictionaries are decoded first, all together. */
static lf_array *plan_dictionary_values(lf_scope *s, lf_plan *plan, lf_array *strings)
{
    const lf_chunks chunks = lf_chunks_of(&strings);
    lf_array **parts = lf_scope_alloc(s, chunks.count, sizeof(void *)), *all;
    lf_merger *dictionaries = lf_merger_new(s);

    for (size_t i = 0; i < chunks.count; i++)
        if (has_compressed_dictionary(chunks.at[i]))
            lf_merger_add(s, dictionaries, chunks.at[i]->children[0]);
    if (!lf_ok(s) || !dictionaries->parts.size)
        return lf_ok(s) ? strings : NULL;
    all = plan_strings(s, plan, lf_merger_concat(s, dictionaries),
                       lf_type_arranged(s, strings->type, 0), NULL);
    for (size_t i = 0; lf_ok(s) && i < chunks.count; i++) {
        lf_array spec = lf_array_spec(parts[i] = chunks.at[i]), *dictionary;

        if (!has_compressed_dictionary(parts[i]))
            continue;
        dictionary = spec.children[0];
        dictionary =
            lf_make_slice(s, all, lf_merger_add(s, dictionaries, dictionary), dictionary->length);
        spec.children = &dictionary;
        parts[i] = lf_array_new(s, &spec);
    }
    return lf_make_concat(s, parts, chunks.count);
}

static void finalize_measurement(void *self)
{
    lf_release(((measurement *)self)->sizes);
}

static void measure_once(lf_scope *s, const lf_plan *plan, lf_array *strings)
{
    measurement *m = lf_memo_find(&strings->memo, &measured, 0)
                         ? NULL
                         : lf_scope_new(s, sizeof *m, finalize_measurement);

    if (!m)
        return;
    m->sizes = lf_retain(lf_string_sizes(s, strings));
    m->extremes = lf_measure_sizes(s, plan, NULL, m->sizes);
    lf_memo_add(s, &strings->memo, &measured, 0, m);
}

void lf_measure_ahead(lf_scope *s, lf_context *context, const lf_array *table, lf_stream stream)
{
    const lf_plan *plan = lf_plan_once(s, context, stream);

    for (size_t i = 0; lf_ok(s) && i < table->child_count; i++) {
        lf_array *column = table->children[i];

        if (!lf_type_is_string(column->type) || column->type->arrangement & LF_DICTIONARIES)
            continue;
        measure_once(s, plan, column);
        if (has_compressed_dictionary(column))
            measure_once(s, plan, column->children[0]);
    }
}

/* The steps that fill in the offsets and then the bytes of strings. */
typedef struct filling {
    lf_array *strings;
    lf_node *sizes, *offsets; /* `sizes` is NULL if the offsets are planned already. */
    lf_buffer *bytes;
    uint64_t longest;
} filling;

static void plan_half(lf_scope *s, lf_plan *plan, void *arg, size_t index)
{
    const filling *f = arg;

    if (index == 1)
        lf_plan_string_bytes(s, plan, f->strings, f->offsets, f->bytes, f->longest);
    else if (f->sizes)
        lf_add_up_sizes(s, plan, f->sizes, f->offsets);
}

/* Over many chunks, each half takes the host longer to plan than the GPU takes to run both. */
static void plan_filling(lf_scope *s, lf_plan *plan, filling f)
{
    enum { MANY_CHUNKS = 512 };

    if (lf_ok(s) && f.sizes &&
        lf_plan_few_values(s, plan, f.strings, f.offsets, f.bytes, f.longest))
        return;
    if (lf_ok(s) && f.sizes && plan->runs_once && lf_chunks_of(&f.strings).count >= MANY_CHUNKS) {
        lf_plan_branches(s, plan, 2, plan_half, &f);
        return;
    }
    for (size_t half = 0; lf_ok(s) && half < 2; half++)
        plan_half(s, plan, &f, half);
}

/* `validity` is that of the result, already planned. */
static lf_array *plan_strings(lf_scope *s, lf_plan *plan, lf_array *strings, const lf_type *type,
                              lf_node *validity)
{
    const lf_memo *memo = lf_ok(s) && plan->leaves_memos ? &strings->memo : NULL;
    const measurement *known = lf_ok(s) ? lf_memo_find(&strings->memo, &measured, 0) : NULL;
    filling f = {.sizes = known ? known->sizes : sizes_of(s, strings, memo)};
    const lf_extremes found = known ? known->extremes : lf_measure_sizes(s, plan, memo, f.sizes);
    bool large;

    if (!(type = lf_fit_offsets(s, type, found.total, f.longest = found.longest)))
        return NULL;
    large = type->arrangement & LF_LARGE_OFFSETS;
    f.bytes = lf_plan_buffer(s, plan, found.total);
    f.strings = lf_plan_keep(s, plan, plan_dictionary_values(s, plan, strings));
    if (found.total == (u128)found.longest * strings->length) { /* All rows have one size. */
        f.offsets = lf_plan_decode_tree(
            s, plan,
            lf_node_sequence(s, large ? LF_I64 : LF_I32, 0, found.longest, strings->length + 1));
        f.sizes = NULL;
    } else {
        f.offsets = lf_allocate_offsets(s, plan, f.sizes, large);
    }
    plan_filling(s, plan, f);
    return lf_make_spans(s, type, f.offsets, NULL, lf_make_bytes(s, f.bytes), validity);
}

static lf_array *plan_dictionary(lf_scope *s, lf_plan *plan, lf_array *strings, lf_node *validity)
{
    lf_coded coded = lf_as_coded(s, strings);
    lf_node *codes;
    lf_array *dictionary;

    if (!lf_require(s, coded.dictionary->length <= INT32_MAX, LF_LIMIT,
                    "a dictionary of %" PRIu64 " values is past the reach of 32-bit indices",
                    coded.dictionary->length))
        return NULL;
    coded = lf_deduplicate_dictionary(s, plan, coded);
    codes = lf_plan_decode_tree(s, plan, coded.codes);
    if (!lf_ok(s))
        return NULL;
    dictionary = plan_strings(
        s, plan, coded.dictionary,
        lf_type_arranged(s, strings->type, strings->type->arrangement & ~(unsigned)LF_DICTIONARIES),
        NULL);
    if (!dictionary)
        return NULL;
    return lf_array_new(
        s, &(lf_array){.type = lf_type_arranged(s, strings->type,
                                                dictionary->type->arrangement | LF_DICTIONARIES),
                       .length = strings->length,
                       .validity = validity,
                       .child_count = 1,
                       .children = &dictionary,
                       .form = LF_FORM_DICTIONARY,
                       .codes = codes});
}

lf_array *lf_plan_decode_strings(lf_scope *s, lf_plan *plan, lf_array *strings, lf_node *validity)
{
    if (strings->type->arrangement & LF_DICTIONARIES)
        return plan_dictionary(s, plan, strings, validity);
    return plan_strings(s, plan, strings, strings->type, validity);
}
