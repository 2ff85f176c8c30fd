/* Plans the run of an automaton over tokens. See automaton.h.
 *
 * Visiting thousands of chunks takes the host longer than matching them takes a GPU. So all that
 * does not depend on the pattern is kept with the column, and one node stands for many chunks. */
#include "strings/automaton.h"

#include "strings/like.h"
#include "strings/text.h"

#define MOST_TOKENS_PER_ROW 4
#define NODE_ROWS (1 << 21) /* A slice of the result computes all of each node that it touches. */

/* A corpus is a concatenation of these, which are never evaluated. The variant is the codec, and
 * `param` counts the tokens. */
static const lf_op coded = {.name = "Coded"};

static bool suits(const lf_array *chunk)
{
    return chunk->form == LF_FORM_TOKENS && chunk->length &&
           chunk->children[LF_TOKENS]->length <=
               LF_MIN(LF_CACHE_SLOTS, MOST_TOKENS_PER_ROW * chunk->length);
}

static lf_node *coded_chunk(lf_scope *s, void *arg, const lf_array *chunk)
{
    lf_node *parts[LF_STORED_PARTS];

    lf_list_stored_parts(chunk, parts);
    return lf_node_new(s, &(lf_node_spec){&coded, LF_BOOL, chunk->length, 0, LF_STORED_PARTS, parts,
                                          .param = chunk->children[LF_TOKENS]->length,
                                          .variant = lf_text_codec_of(chunk)});
}

lf_node *lf_corpus_of(lf_scope *s, const lf_array *strings)
{
    const lf_chunks chunks = lf_chunks_of((lf_array *const *)&strings);
    lf_node *known = lf_memo_find(&strings->memo, &coded, 0);

    if (!lf_ok(s) || known)
        return lf_ok(s) ? known : NULL;
    for (size_t i = 0; i < chunks.count; i++)
        if (!suits(chunks.at[i]))
            return NULL;
    return lf_memo_add(s, &strings->memo, &coded, 0,
                       lf_map_rows(s, strings, coded_chunk, NULL, false));
}

static size_t count_chunks(const lf_node *corpus)
{
    return corpus->starts ? corpus->is.input_count : 1;
}

static const lf_node_spec *chunk_at(const lf_node *corpus, size_t index)
{
    return corpus->starts ? &corpus->is.children[index]->is : &corpus->is;
}

static uint64_t rows_of(const lf_node *corpus, size_t index)
{
    return corpus->starts ? corpus->starts[index + 1] - corpus->starts[index] : corpus->is.length;
}

/* A job for each chunk, with the fields that all plans share. */
static const lf_match_job *jobs_of(lf_scope *s, const lf_node *corpus)
{
    lf_buffer *jobs = lf_memo_find(&corpus->memo, &coded, 0);

    if (jobs)
        return (const lf_match_job *)jobs->data;
    jobs = lf_buffer_copy(s, NULL, count_chunks(corpus) * sizeof(lf_match_job));
    for (size_t i = 0; jobs && i < count_chunks(corpus); i++) {
        const lf_node_spec *chunk = chunk_at(corpus, i);

        ((lf_match_job *)jobs->data)[i] = (lf_match_job){
            .text = lf_stored_text_of(chunk->children, chunk->param), .codec = chunk->variant};
    }
    jobs = lf_memo_add(s, &corpus->memo, &coded, 0, jobs);
    return jobs ? (const lf_match_job *)jobs->data : NULL;
}

static void add_jobs(lf_scope *s, lf_plan *plan, lf_store store, const lf_automaton *automaton,
                     lf_bytes *jobs)
{
    const lf_node_spec *is = &store.tree->is;
    const lf_node *corpus = is->children[0];
    const lf_match_job *shared = jobs_of(s, corpus);
    u32 *bits = store.target;

    for (size_t i = is->offset; lf_ok(s) && i < is->param; i++) {
        lf_match_job job = shared[i];

        lf_plan_stored_text(s, plan, chunk_at(corpus, i)->children, &job.text);
        job.states = ((const lf_matcher *)is->source)->states;
        job.automaton = automaton;
        for (; job.first_row < rows_of(corpus, i); job.first_row += job.rows) {
            job.rows = (u32)LF_MIN(rows_of(corpus, i) - job.first_row, LF_MATCH_ROWS);
            job.bits = bits;
            bits += job.rows / 32;
            lf_bytes_add(s, jobs, &job, sizeof job);
        }
    }
}

typedef struct match_step {
    lf_step step;
    const lf_plan *plan;
    const lf_match_job *jobs;
    size_t count;
} match_step;

LF_INLINE void match_rows(const lf_match_job *job, u32 codec, u16 *cache, u8 *faults)
{
    u64 first = lf_stored_at(&job->text.offsets, job->text.offsets.size, job->first_row), bits = 0;

    for (u32 row = 0; row < job->rows; row++) {
        const u64 end =
            lf_stored_at(&job->text.offsets, job->text.offsets.size, job->first_row + row + 1);
        const u64 matches = lf_match_codes(job, codec, first, end, cache, faults);

        ((u64 *)job->bits)[row / 64] = bits = (row % 64 ? bits : 0) | matches << row % 64;
        first = end;
    }
}

static void run_job(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const match_step *own = arg;
    const lf_match_job job = own->jobs[index];
    u16 *cache = lf_scope_alloc(s, LF_CACHE_SLOTS, sizeof *cache);

    if (!cache)
        return;
    for (u32 slot = 0; slot < job.text.token_count; slot++)
        cache[slot] = lf_first_entry(&job, slot, own->plan->faults);
    if (job.codec == LF_TEXT_FSST)
        match_rows(&job, LF_TEXT_FSST, cache, own->plan->faults);
    else
        match_rows(&job, LF_TEXT_ONPAIR, cache, own->plan->faults);
}

static void run(lf_scope *s, lf_step *step, lf_stream stream)
{
    match_step *own = (match_step *)step;

    lf_parallel_for(s, own->plan->context->threads, own->count, run_job, own);
}

static void fill(lf_scope *s, lf_plan *plan, const lf_store *stores, size_t count)
{
    lf_bytes *jobs = lf_bytes_new(s);
    lf_map automata = {0};
    const lf_match_job *placed;
    match_step *own;

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        const lf_matcher *m = stores[i].tree->is.source;
        lf_map_value *copy = lf_map_at(s, &automata, m, 0);

        if (copy && !copy->pointer)
            copy->pointer =
                (void *)lf_plan_place(s, plan, &m->automaton, LF_MOST_STATES + 256 * m->states);
        if (copy)
            add_jobs(s, plan, stores[i], copy->pointer, jobs);
    }
    lf_map_free(&automata);
    if (!lf_ok(s))
        return;
    placed = lf_plan_place(s, plan, jobs->data, jobs->size);
    count = LF_ITEM_COUNT(*jobs, lf_match_job);
    if (plan->context->gpu) {
        lf_plan_launch_source(s, plan, "#include \"strings/automaton.cuh\"\n", (unsigned)count,
                              LF_MATCH_THREADS, &placed, sizeof(void *));
    } else if ((own = lf_plan_add_step(s, plan, sizeof *own, run, NULL))) {
        own->plan = plan->trunk ? plan->trunk : plan;
        own->jobs = placed;
        own->count = count;
        plan->measures[LF_PLAN_LAUNCHES]++;
    }
}

/* Its source is the matcher, and it covers the chunks of a corpus from `offset` up to `param`. */
static const lf_op matches = {.name = "Matches", .fill = fill};

/* Jobs write whole words, so a chunk that ends inside one is the last of its node. */
lf_node *lf_node_matches(lf_scope *s, const lf_matcher *matcher, lf_node *corpus)
{
    const size_t count = count_chunks(corpus);
    lf_node **nodes = lf_scope_alloc(s, count, sizeof(void *));
    lf_node_spec spec = {&matches, LF_BOOL, 0, 0, 1, &corpus, .source = matcher};
    size_t made = 0;

    while (nodes && spec.param < count) {
        spec.length += rows_of(corpus, spec.param++);
        if (spec.length % 64 || spec.length >= NODE_ROWS || spec.param == count) {
            nodes[made++] = lf_node_new(s, &spec);
            spec.offset = spec.param;
            spec.length = 0;
        }
    }
    return lf_node_concat(s, nodes, made);
}
