/* The sizes and the bytes of a column of strings, chunk by chunk. */
#include "strings/strings.h"
#include "strings/text.h"

/* A warp takes rows of about this many bytes in all, and at most a tile of them. */
#define BATCH_BYTES 16384
#define MOST_BATCH_ROWS 256

#define BRANCH_CHUNKS 128

/* Padding a dictionary takes the host 40 microseconds, which one run of fewer rows does not repay.
 * Over a few chunks that is no matter. */
#define JOIN_ROWS (UINT64_C(1) << 22)
#define FEW_CHUNKS 4

/* Null rows keep their codes, and so their sizes. */
static lf_node *sizes_of(lf_scope *s, void *arg, const lf_array *chunk)
{
    if (chunk->form == LF_FORM_TOKENS)
        return lf_node_cast(s, chunk->sizes, LF_U32);
    return lf_spans_of(s, chunk).sizes;
}

lf_node *lf_string_sizes(lf_scope *s, lf_array *strings)
{
    return lf_map_rows(s, strings, sizes_of, NULL, true);
}

static void add_plain(lf_scope *s, lf_pass *pass, const lf_array *chunk, uint64_t row)
{
    const lf_array *pool = chunk->picks ? chunk->children[0] : chunk;
    lf_node *starts = lf_node_slice(s, pool->offsets, 0, pool->length);

    starts =
        lf_node_cast(s, chunk->picks ? lf_node_gather(s, chunk->picks, starts) : starts, LF_U64);
    lf_add_text(s, pass, pool, &starts, 1, row);
}

static void add_tokens(lf_scope *s, lf_pass *pass, const lf_array *chunk, uint64_t row)
{
    lf_node *offsets = lf_node_cast(s, chunk->offsets, LF_U32);
    lf_node *const bounds[] = {lf_node_slice(s, offsets, 0, chunk->length),
                               lf_node_slice(s, offsets, 1, chunk->length)};

    lf_add_text(s, pass, chunk, bounds, 2, row);
}

typedef struct filling {
    lf_array *strings;
    uint64_t longest;
    bool is_like_numbers; /* all rows have 1, 2, 4, 8 or 16 bytes */
    bool is_sparing;      /* of the host's time for each chunk */
    size_t branches;
    lf_fill fill;
} filling;

static void plan_share(lf_scope *s, lf_plan *plan, void *arg, size_t index)
{
    filling *job = arg;
    lf_pass *plain = lf_pass_new(s, plan), *joined = lf_pass_new(s, plan),
            *fsst = lf_pass_new(s, plan), *onpair = lf_pass_new(s, plan);
    const lf_chunks chunks = lf_chunks_of(&job->strings);
    const size_t end = chunks.count * (index + 1) / job->branches;

    for (size_t i = chunks.count * index / job->branches; lf_ok(s) && i < end; i++) {
        const enum lf_codec codec = lf_codec_of(chunks.at[i]);
        const uint64_t row = i ? job->strings->starts[i] : 0;
        const bool joins = lf_can_join(chunks.at[i], job->longest) &&
                           (!job->is_sparing || chunks.at[i]->length >= JOIN_ROWS);

        if (joins && job->is_like_numbers)
            lf_plan_store(s, plan, lf_picked_bytes(s, chunks.at[i], 0, job->longest),
                          job->fill.bytes + row * job->longest);
        else if (joins && plan->context->gpu)
            lf_add_joined(s, joined, chunks.at[i], job->longest, row);
        else if (codec == LF_CODEC_PLAIN)
            add_plain(s, plain, chunks.at[i], row);
        else
            add_tokens(s, codec == LF_CODEC_FSST ? fsst : onpair, chunks.at[i], row);
    }
    lf_plan_copy(s, plain, &job->fill);
    lf_plan_join(s, joined, job->fill);
    lf_plan_expand(s, fsst, LF_CODEC_FSST, &job->fill);
    lf_plan_expand(s, onpair, LF_CODEC_ONPAIR, &job->fill);
}

/* A chunk of tokens takes the host several times as long to plan as the GPU takes to decode it. */
static size_t count_branches(const lf_plan *plan, lf_chunks chunks)
{
    size_t count = 0;

    for (size_t i = 0; plan->runs_once && i < chunks.count; i++)
        count += chunks.at[i]->form == LF_FORM_TOKENS;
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
    job.fill =
        (lf_fill){{lf_node_address(offsets), offsets->is.length, lf_ptype_size(offsets->is.type)},
                  (u8 *)bytes->data,
                  bytes->size,
                  MOST_BATCH_ROWS};
    while (job.fill.batch > 1 && bytes->size / strings->length * job.fill.batch > BATCH_BYTES)
        job.fill.batch /= 2;
    if (job.branches > 1)
        lf_plan_branches(s, plan, job.branches, plan_share, &job);
    else
        plan_share(s, plan, &job, 0);
}
