/* Strings as numbers. Only the values of a dictionary are decoded and sorted, and its rows then
 * look their ranks up. Any other column stands for the dictionary of its own rows. */
#include "sinks/sort/strings.h"

#include "ops/shorthand.h"
#include "sinks/decode/decode.h"
#include "sinks/sort/sort.h"
#include "sinks/take/take.h"

#define LEAST_ROWS_PER_VALUE 8

static lf_plain_strings decode(lf_scope *s, lf_context *context, lf_array *strings,
                               lf_stream stream)
{
    lf_array *plain = lf_make_arranged(s, strings, LF_LARGE_OFFSETS);

    if (plain && lf_are_few_lookups(context, plain->length))
        plain = lf_take_now(s, context, plain,
                            lf_make_numbers(s, lf_row_numbers(s, plain->length), NULL), stream);
    else if (plain)
        plain = lf_decode_now(s, context, plain, stream);
    if (!plain)
        return (lf_plain_strings){0};
    return (lf_plain_strings){lf_node_address(plain->offsets),
                              lf_node_address(plain->children[0]->values), plain->length};
}

/* Here and below, a scope of their own frees the decoded strings at once. */
lf_node *lf_string_prefixes(lf_scope *s, lf_context *context, lf_array *strings, lf_stream stream)
{
    lf_buffer *prefixes = lf_allocate(s, context, context->device, strings->length * sizeof(u64));
    lf_scope own = lf_scope_open(s->err);

    if (!prefixes)
        return NULL;
    (context->gpu ? lf_write_prefixes_gpu : lf_write_prefixes_cpu)(
        &own, context, decode(&own, context, strings, stream), (u64 *)prefixes->data, stream);
    s->status = lf_scope_close(&own);
    return lf_node_plain(s, LF_U64, prefixes, strings->length);
}

lf_string_ranks lf_rank_strings(lf_scope *s, lf_context *context, lf_array *strings,
                                lf_stream stream)
{
    const lf_coded coded = lf_as_coded(s, strings);
    lf_scope own = lf_scope_open(s->err);
    lf_string_ranks ranked = {0};
    lf_array *values;
    lf_buffer *ranks;

    if (!lf_ok(s))
        return ranked;
    values = coded.dictionary->length < strings->length ? coded.dictionary : strings;
    ranks = lf_allocate(s, context, context->device, values->length * sizeof(u32));
    if (ranks && values->length) {
        ranked.count = (context->gpu ? lf_write_ranks_gpu : lf_write_ranks_cpu)(
            &own, context, decode(&own, context, values, stream), (u32 *)ranks->data, stream);
        s->status = lf_scope_close(&own);
    }
    ranked.ranks = lf_node_plain(s, LF_U32, ranks, values->length);
    if (values != strings)
        ranked.ranks =
            lf_node_gather(s, lf_zero_nulls(s, coded.codes, strings->validity), ranked.ranks);
    return ranked;
}

bool lf_has_few_values(lf_scope *s, lf_array *strings)
{
    const lf_array *values = lf_as_coded(s, strings).dictionary;

    return lf_ok(s) && values->length <= strings->length / LEAST_ROWS_PER_VALUE;
}
