/* The sizes and the bytes of a column of strings, chunk by chunk. */
#include "strings/strings.h"
#include "strings/text.h"

#define BRANCH_CHUNKS 128

/* Padding a dictionary takes the host 40 microseconds, which one run of fewer rows does not repay.
 * Over a few chunks that is no matter. */
#define PADDED_ROWS (UINT64_C(1) << 22)
#define FEW_CHUNKS 4

/* Null rows keep their codes, and so their sizes. */
static lf_node *sizes_of(lf_scope *s, void *arg, const lf_array *chunk)
{
    if (chunk->form != LF_FORM_TOKENS)
        return lf_spans_of(s, chunk).sizes;
    if (chunk->children[LF_CODES]->length < UINT32_MAX / LF_TEXT_ONPAIR)
        return lf_node_cast(s, chunk->sizes, LF_U32);
    return lf_saturated_sizes(s, lf_node_cast(s, chunk->sizes, LF_U64));
}

lf_node *lf_string_sizes(lf_scope *s, lf_array *strings)
{
    return lf_map_rows(s, strings, sizes_of, NULL, true);
}

static void add_plain(lf_scope *s, lf_pass *pass, const lf_array *chunk, uint64_t row)
{
    const lf_array *dictionary = chunk->codes ? chunk->children[0] : chunk;
    lf_node *starts = lf_node_slice(s, dictionary->offsets, 0, dictionary->length);

    starts =
        lf_node_cast(s, chunk->codes ? lf_node_gather(s, chunk->codes, starts) : starts, LF_U64);
    lf_add_text(s, pass, dictionary, &starts, 1, row);
}

/* Codes that are compressed have to be unpacked into scratch memory. On the CPU it takes no wait
 * for a GPU to learn which of them a slice has, so only those are. */
static const lf_array *trim_codes(lf_scope *s, const lf_plan *plan, const lf_array *chunk)
{
    lf_array *codes = chunk->children[LF_CODES], *children[LF_TOKEN_PARTS];
    lf_array spec = lf_array_spec(chunk);
    lf_node *ends[2];
    const u32 *range;
    lf_plan *lookup;

    if (plan->context->gpu || !plan->runs_once || !chunk->is_slice ||
        lf_node_address(codes->values))
        return chunk;
    spec.offsets = lf_node_cast(s, chunk->offsets, LF_U32);
    for (size_t i = 0; i < 2; i++)
        ends[i] = lf_node_slice(s, spec.offsets, i * chunk->length, 1);
    if (!(lookup = lf_plan_once(s, plan->context, NULL)))
        return chunk;
    range = lf_plan_table(s, lookup, lf_node_concat(s, ends, 2));
    if (!lf_plan_execute(s, lf_plan_seal(s, lookup), NULL) || range[0] > range[1] ||
        range[1] > codes->length)
        return chunk;
    spec.children = memcpy(children, chunk->children, sizeof children);
    children[LF_CODES] = lf_make_slice(s, codes, range[0], range[1] - range[0]);
    spec.offsets =
        lf_node_binary(s, LF_SUB, spec.offsets, lf_node_literal(s, spec.offsets, range[0]));
    return lf_ok(s) ? lf_array_new(s, &spec) : NULL;
}

static void add_tokens(lf_scope *s, lf_pass *pass, const lf_array *chunk, uint64_t row)
{
    lf_node *offsets, *bounds[2];

    if (!(chunk = trim_codes(s, pass->plan, chunk)))
        return;
    offsets = lf_node_cast(s, chunk->offsets, LF_U32);
    for (size_t i = 0; i < 2; i++)
        bounds[i] = lf_node_slice(s, offsets, i, chunk->length);
    lf_add_text(s, pass, chunk, bounds, 2, row);
}

typedef struct filling {
    lf_array *strings;
    uint64_t longest;
    bool is_like_numbers; /* All rows have the same 1, 2, 4, 8 or 16 bytes. */
    bool is_sparing;      /* The host's time for each chunk counts. */
    size_t branches;
    lf_fill fill;
    lf_bytes *onpair; /* On a GPU, each branch has a list of jobs, and all share their launches. */
} filling;

static void plan_share(lf_scope *s, lf_plan *plan, void *arg, size_t index)
{
    filling *job = arg;
    lf_pass *plain = lf_pass_new(s, plan), *padded = lf_pass_new(s, plan),
            *coded = lf_pass_new(s, plan);
    const lf_chunks chunks = lf_chunks_of(&job->strings);
    const size_t end = chunks.count * (index + 1) / job->branches;

    for (size_t i = chunks.count * index / job->branches; lf_ok(s) && i < end; i++) {
        const enum lf_text_codec codec = lf_text_codec_of(chunks.at[i]);
        const uint64_t row = i ? job->strings->starts[i] : 0;
        const bool pads = lf_can_expand_dictionary(chunks.at[i], job->longest) &&
                          (!job->is_sparing || chunks.at[i]->length >= PADDED_ROWS);

        if (pads && job->is_like_numbers)
            lf_plan_store(s, plan, lf_dictionary_bytes(s, chunks.at[i], 0, job->longest),
                          job->fill.bytes + row * job->longest);
        else if (pads && plan->context->gpu)
            lf_add_dictionary(s, padded, chunks.at[i], job->longest, row);
        else if (codec == LF_TEXT_PLAIN)
            add_plain(s, plain, chunks.at[i], row);
        else if (codec == LF_TEXT_ONPAIR && plan->context->gpu)
            lf_add_onpair_jobs(s, plan, &job->onpair[index], chunks.at[i], row, &job->fill);
        else
            add_tokens(s, coded, chunks.at[i], row);
    }
    lf_plan_copy(s, plain, &job->fill);
    lf_plan_dictionary_expansion(s, padded, job->fill);
    lf_plan_expand(s, coded, &job->fill);
}

/* A part of a row of tokens lies in a heap that the plan fills: see substring.c. */
static bool reads_tokens(const lf_array *chunk)
{
    return chunk->form == LF_FORM_TOKENS ||
           (chunk->form == LF_FORM_SPANS && chunk->children[0]->values->is.op->fill);
}

/* A chunk of tokens takes the host several times as long to plan as the GPU takes to decode it. */
static size_t count_branches(const lf_plan *plan, lf_chunks chunks)
{
    size_t count = 0;

    for (size_t i = 0; plan->runs_once && i < chunks.count; i++)
        count += reads_tokens(chunks.at[i]);
    return LF_MAX(LF_MIN(count / BRANCH_CHUNKS, lf_threads_count(plan->context->threads)), 1);
}

void lf_plan_string_bytes(lf_scope *s, lf_plan *plan, lf_array *strings, const lf_node *offsets,
                          const lf_buffer *bytes, uint64_t longest)
{
    filling job = {strings, longest};

    if (!lf_ok(s) || strings->length == 0)
        return;
    job.is_like_numbers =
        longest <= 16 && !(longest & (longest - 1)) && bytes->size == longest * strings->length;
    job.is_sparing = plan->runs_once && lf_chunks_of(&strings).count > FEW_CHUNKS;
    job.branches = count_branches(plan, lf_chunks_of(&strings));
    job.fill = lf_fill_of(offsets, bytes);
    if (!(job.onpair = lf_scope_alloc(s, job.branches, sizeof *job.onpair)))
        return;
    if (job.branches > 1)
        lf_plan_branches(s, plan, job.branches, plan_share, &job);
    else
        plan_share(s, plan, &job, 0);
    lf_plan_onpair_jobs(s, plan, job.onpair, job.branches, &job.fill);
    for (size_t i = 0; i < job.branches; i++)
        lf_bytes_free(&job.onpair[i]);
}
