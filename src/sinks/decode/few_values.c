/* Decodes strings with a few short values in one pass, on a GPU. The device half is few_values.cuh.
 *
 * Codes are far smaller than what they stand for, so a block keeps its own in shared memory, beside
 * the dictionary. It counts its bytes, learns from the chain where they go, and then writes both
 * the offsets and the bytes. */
#include "sinks/decode/few_values.h"

#include "sinks/decode/decode.h"
#include "sinks/ordered/ordered.h"
#include "strings/text.h"

#include <stdio.h>

#define MOST_BYTES 32 /* of a row */
#define THREADS 128
#define MOST_ITEMS 32 /* of a thread */
#define BLOCK_ROWS ((uint64_t)THREADS * LF_FEW_VALUES_THREAD_ROWS)

static uint64_t adjust(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    policy->threads = THREADS;
    policy->unroll = LF_MIN(policy->unroll, MOST_ITEMS / policy->vector);
    return BLOCK_ROWS;
}

/* Blocks must start in the order of their rows, and have no shared memory left for operations. */
static bool suits(const lf_pass *pass, const lf_sink *sink)
{
    return lf_pass_is_one_launch(pass, sink) && !lf_widest_stage(&lf_pass_group(pass, 0)->program);
}

static lf_keys keys_of(lf_scope *s, lf_plan *plan, lf_node *tree)
{
    if (!tree)
        return (lf_keys){0};
    return (lf_keys){lf_plan_table(s, plan, tree), tree->is.length, lf_ptype_size(tree->is.type)};
}

bool lf_plan_few_values(lf_scope *s, lf_plan *plan, const lf_array *strings, const lf_node *offsets,
                        const lf_buffer *bytes, uint64_t longest)
{
    const lf_array *dictionary = strings->codes ? strings->children[0] : NULL;
    lf_few_values_args args = {lf_fill_of(offsets, bytes)};
    char name[32];
    const lf_sink sink = {"sinks/decode/few_values.cuh", name, &args, sizeof args,
                          .adjust = adjust};
    bool is_cleared;
    lf_pass *pass;

    if (!plan->context->gpu || !dictionary || dictionary->length > LF_FEW_VALUES ||
        longest > MOST_BYTES)
        return false;
    pass = lf_pass_new(s, plan);
    lf_pass_add(s, pass, (lf_node *[]){strings->codes, strings->validity},
                strings->validity ? 2 : 1, (lf_span){0});
    if (!lf_ok(s) || !suits(pass, &sink))
        return false;
    snprintf(name, sizeof name, "FewValues<u%u, %u>", 8 * (unsigned)args.fill.offsets.size,
             (unsigned)lf_div_up(longest, 4));
    args.starts = keys_of(s, plan, dictionary->offsets);
    args.sizes = keys_of(s, plan, dictionary->sizes);
    args.bytes = lf_plan_table(s, plan, dictionary->children[0]->values);
    args.byte_count = dictionary->children[0]->length;

    /* A negative code must be out of range once it is read as unsigned. */
    args.value_count = LF_MIN(dictionary->length, strings->codes->is.type == LF_I8 ? 128 : 256);

    args.chain = lf_add_chain(s, pass, BLOCK_ROWS, NULL);
    is_cleared = lf_clear_chain(s, plan, args.chain, NULL);
    lf_plan_launch(s, pass, &sink);
    if (is_cleared)
        lf_plan_overlap(s, plan);
    return true;
}
