/* Takes jobs through rounds until all are settled:
 *
 *     measure ─▶ choose ─▶ trial (count marks, find distinct values) ─▶ choose again ─▶ apply
 *
 * A job whose choice survives its trial is applied, and its children join the next round. Any other
 * comes round again. Buffers are filled last, when all their sizes are known. */
#include "compress/scheme.h"
#include "cuda/gpu.h"
#include "runtime/transfer.h"

#include <stdlib.h>
#include <string.h>

/* Children of at most this many bytes are not worth a look. */
#define PLAIN_BYTES 128

/* A GPU allocation takes as long as compressing megabytes. */
#define GPU_SLAB_BYTES ((uint64_t)4 << 20)

#define MOST_CHILDREN 4

static void finalize(void *self)
{
    lf_batch *batch = self;

    lf_bytes_free(&batch->plans);
    lf_bytes_free(&batch->open);
    lf_bytes_free(&batch->finished);
    if (batch->stage)
        lf_gpu_return_stage(batch->context->gpu, batch->stage);
}

lf_batch *lf_batch_new(lf_scope *s, lf_context *context)
{
    lf_batch *batch = lf_scope_new(s, sizeof *batch, finalize);

    if (!batch)
        return NULL;
    batch->context = context;
    batch->backend = context->gpu ? &lf_gpu_backend : &lf_cpu_backend;
    batch->stage = context->gpu ? lf_gpu_borrow_stage(s, context->gpu) : NULL;
    batch->plan = lf_plan_new(s, context);
    return lf_ok(s) ? batch : NULL;
}

static void start(lf_scope *s, lf_batch *batch)
{
    lf_error cause;

    if (!lf_plan_seal(s, batch->plan) || !batch->plan->steps.size ||
        !lf_bytes_add(s, &batch->plans, &batch->plan, sizeof(void *)))
        return;
    if (lf_plan_run(batch->plan, batch->stage ? batch->stage->stream : NULL, &cause) != LF_OK)
        lf_scope_fail(s, cause.status, "%s", cause.message);
    batch->plan = lf_plan_new(s, batch->context);
}

/* Even after a failure, as the scope is about to free what the kernels use. */
bool lf_batch_wait(lf_scope *s, lf_batch *batch)
{
    lf_error cause;

    if (!batch)
        return false;
    start(s, batch);
    for (size_t i = 0; i < LF_ITEM_COUNT(batch->plans, void *); i++)
        if (lf_plan_wait(LF_ITEMS(batch->plans, lf_plan *)[i], &cause) != LF_OK)
            lf_scope_fail(s, cause.status, "%s", cause.message);
    batch->plans.size = batch->stage_used = 0;
    return lf_ok(s);
}

lf_buffer *lf_batch_scratch(lf_scope *s, lf_batch *batch, uint64_t bytes)
{
    const uint64_t room = lf_round_up(bytes, 64);

    if (!lf_ok(s) || !batch->context->gpu || room > GPU_SLAB_BYTES / 2)
        return lf_ok(s) ? lf_allocate(s, batch->context, batch->context->device, bytes) : NULL;
    if (!batch->slab || room > GPU_SLAB_BYTES - batch->slab_used) {
        batch->slab = lf_allocate(s, batch->context, batch->context->device, GPU_SLAB_BYTES);
        batch->slab_used = 0;
    }
    batch->slab_used += room;
    return lf_buffer_part(s, batch->slab, batch->slab_used - room, bytes);
}

/* Bitmaps are stored in whole words. */
static uint64_t stored_bytes(const lf_node *tree)
{
    return lf_round_up(lf_ptype_bytes(tree->is.type, tree->is.length), 8);
}

lf_node *lf_batch_store(lf_scope *s, lf_batch *batch, lf_node *tree)
{
    lf_buffer *buffer;

    if (!lf_ok(s) || lf_node_address(tree))
        return lf_ok(s) ? tree : NULL;
    buffer = lf_batch_scratch(s, batch, stored_bytes(tree));
    lf_plan_store(s, batch->plan, tree, buffer ? buffer->data : NULL);
    return buffer ? lf_node_plain(s, tree->is.type, buffer, tree->is.length) : NULL;
}

lf_draft *lf_draft_new(lf_scope *s, const char *id, size_t most_children)
{
    lf_draft *draft = lf_scope_alloc(s, 1, sizeof *draft + most_children * sizeof(void *));

    if (draft) {
        draft->id = id;
        draft->children = (lf_draft **)(draft + 1);
    }
    return draft;
}

void lf_draft_adopt(lf_scope *s, lf_draft *parent, lf_draft *child)
{
    if (lf_ok(s))
        parent->children[parent->child_count++] = child;
}

lf_wire *lf_draft_wire(lf_scope *s, const lf_draft *draft)
{
    lf_wire *few[MOST_CHILDREN], **children = few;

    if (lf_ok(s) && draft->child_count > MOST_CHILDREN)
        children = lf_scope_alloc(s, draft->child_count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < draft->child_count; i++)
        children[i] = lf_draft_wire(s, draft->children[i]);
    if (!lf_ok(s))
        return NULL;
    return lf_wire_new(s, &(lf_wire_spec){draft->id, lf_message_blob(&draft->metadata),
                                          draft->buffer_count, draft->buffers, draft->child_count,
                                          children, draft->element_bits});
}

lf_job *lf_job_new(lf_scope *s, lf_batch *batch, lf_node *values, lf_menu menu)
{
    lf_job *job = lf_scope_alloc(s, 1, sizeof *job + MOST_CHILDREN * sizeof(void *));

    if (!job || !lf_bytes_add(s, &batch->open, &job, sizeof(void *)))
        return NULL;
    job->draft.children = (lf_draft **)(job + 1);
    job->type = values->is.type;
    job->rows = (uint32_t)values->is.length;
    job->values = job->type == LF_BOOL ? lf_node_cast(s, values, LF_U8) : values;
    job->menu = menu;
    return lf_ok(s) ? job : NULL;
}

static int by_value(const void *a, const void *b)
{
    return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

void lf_sort_entries(u64 *entries, size_t count)
{
    qsort(entries, count, sizeof *entries, by_value);
}

void lf_job_learn(lf_job *job, const lf_profile *profile, const lf_readings *readings)
{
    job->profile = *profile;
    if (job->zones)
        memcpy(job->zones, readings->zones, lf_div_up(job->rows, LF_ZONE_ROWS) * sizeof(lf_zone));
    if (job->sample)
        memcpy(job->sample, readings->sample, profile->samples * sizeof(u64));
}

lf_pass *lf_packing_pass(lf_scope *s, lf_batch *batch, lf_job *const *jobs, size_t count)
{
    lf_pass *pass = lf_pass_new(s, batch->plan);

    for (size_t i = 0; lf_ok(s) && i < count; i++)
        lf_pass_add(s, pass, &jobs[i]->output, 1,
                    (lf_span){.target = jobs[i]->outlet->buffers[0]->data, .mode = jobs[i]->width});
    return pass;
}

typedef struct job_list {
    size_t count;
    lf_job *jobs[LF_MOST_JOBS];
} job_list;

static void enlist(job_list *list, lf_job *job)
{
    list->jobs[list->count++] = job;
}

/* Steps may read what earlier steps store, so those stores cannot share their launches. */
static void run_step(lf_scope *s, lf_batch *batch, lf_jobs_fn *step, const job_list *list)
{
    lf_plan_flush(s, batch->plan);
    if (lf_ok(s) && list->count)
        step(s, batch, list->jobs, list->count);
}

static bool needs_profile(const lf_job *job)
{
    const bool is_plain = job->menu.cascade ? *job->menu.cascade == LF_SCHEME_PLAIN
                                            : lf_ptype_bytes(job->type, job->rows) <= PLAIN_BYTES;

    return !job->measured && job->rows && lf_job_size(job) <= 8 &&
           (job->zones || job->validity || !is_plain);
}

static void measure(lf_scope *s, lf_batch *batch, const job_list *round)
{
    job_list fresh = {0};

    lf_plan_flush(s, batch->plan);
    for (size_t i = 0; lf_ok(s) && i < round->count; i++) {
        lf_job *job = round->jobs[i];

        if (!needs_profile(job))
            continue;
        job->values = batch->backend->admit(s, batch, job->values);
        if (job->validity)
            job->validity = batch->backend->admit(s, batch, job->validity);
        if (lf_is_float(job->type) || job->ticks_per_second)
            job->sample = lf_scope_alloc(s, LF_MOST_SAMPLES, sizeof(u64));
        job->measured = true;
        enlist(&fresh, job);
    }
    run_step(s, batch, batch->backend->measure, &fresh);
    for (size_t i = 0; lf_ok(s) && i < fresh.count; i++)
        if (fresh.jobs[i]->profile.whole.valid == fresh.jobs[i]->rows)
            fresh.jobs[i]->validity = NULL;
}

static void run_trials(lf_scope *s, lf_batch *batch, const job_list *round)
{
    job_list marked = {0}, coded = {0};

    for (size_t i = 0; lf_ok(s) && i < round->count; i++) {
        lf_job *job = round->jobs[i];

        job->scheme = lf_choose(job);
        job->marks = NULL;
        job->most_codes = 0;
        if (lf_schemes[job->scheme]->propose)
            lf_schemes[job->scheme]->propose(s, job);
        if (job->marks) {
            job->marks = lf_batch_store(s, batch, job->marks);
            enlist(&marked, job);
        } else if (job->most_codes && !job->codes) {
            job->values = lf_batch_store(s, batch, job->values);
            enlist(&coded, job);
        }
        if (job->marks || job->most_codes)
            job->tried |= 1u << job->scheme;
    }
    run_step(s, batch, batch->backend->count, &marked);
    run_step(s, batch, batch->backend->distinct, &coded);
}

/* Leaves in `round` the jobs whose choice stands, with their marks located. */
static void confirm(lf_scope *s, lf_batch *batch, job_list *round)
{
    const size_t count = round->count;
    job_list marked = {0};

    round->count = 0;
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        lf_job *job = round->jobs[i];
        const uint64_t positions = job->found[job->scheme] + UINT64_C(1);

        if (lf_was_tried(job, job->scheme) && lf_choose(job) != job->scheme) {
            lf_bytes_add(s, &batch->open, &job, sizeof(void *));
            continue;
        }
        enlist(round, job);
        if (job->marks && (positions > 1 || job->scheme == LF_SCHEME_RUNEND)) {
            job->values = lf_batch_store(s, batch, job->values);
            job->positions =
                lf_node_plain(s, LF_U32, lf_batch_scratch(s, batch, 4 * positions), positions);
            enlist(&marked, job);
        }
    }
    run_step(s, batch, batch->backend->locate, &marked);
}

static void apply(lf_scope *s, lf_batch *batch, lf_job *job)
{
    job->outlet = &job->draft;
    if (job->is_extension && job->scheme != LF_SCHEME_MASKED &&
        job->scheme != LF_SCHEME_DATETIMEPARTS) {
        job->draft.id = "vortex.ext";
        job->outlet = lf_draft_new(s, NULL, MOST_CHILDREN);
        lf_draft_adopt(s, &job->draft, job->outlet);
    }
    if (lf_ok(s))
        lf_schemes[job->scheme]->apply(s, batch, job);
    if (job->output)
        lf_bytes_add(s, &batch->finished, &job, sizeof(void *));
}

static uint64_t output_bytes(const lf_job *job)
{
    if (job->width)
        return lf_div_up(job->rows, 1024) * 128 * job->width;
    return lf_ptype_bytes(job->type, job->rows);
}

/* One allocation holds all the results of the batch, and nothing else. */
static void fill_buffers(lf_scope *s, lf_batch *batch, lf_job **jobs, size_t count)
{
    uint64_t bytes = 0;
    size_t packed = 0;
    lf_buffer *all;

    for (size_t i = 0; i < count; i++)
        bytes += lf_round_up(output_bytes(jobs[i]), LF_UPLOAD_ALIGNMENT);
    all = lf_allocate(s, batch->context, batch->context->device, bytes);
    bytes = 0;
    lf_plan_flush(s, batch->plan);
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        lf_job *job = jobs[i];

        job->outlet->buffers[job->outlet->buffer_count++] =
            lf_buffer_part(s, all, bytes, output_bytes(job));
        job->outlet->element_bits = lf_width_index(job->type);
        if (job->width)
            jobs[packed++] = job;
        else
            lf_plan_store(s, batch->plan, job->output, all->data + bytes);
        bytes += lf_round_up(output_bytes(job), LF_UPLOAD_ALIGNMENT);
    }
    if (lf_ok(s) && packed)
        batch->backend->pack(s, batch, jobs, packed);
}

bool lf_batch_finish(lf_scope *s, lf_batch *batch)
{
    for (size_t next = 0; lf_ok(s) && next < LF_ITEM_COUNT(batch->open, void *);) {
        job_list round = {0};

        while (round.count < LF_MOST_JOBS && next < LF_ITEM_COUNT(batch->open, void *))
            enlist(&round, LF_ITEMS(batch->open, lf_job *)[next++]);
        measure(s, batch, &round);
        run_trials(s, batch, &round);
        confirm(s, batch, &round);
        for (size_t i = 0; lf_ok(s) && i < round.count; i++)
            apply(s, batch, round.jobs[i]);
    }
    if (lf_ok(s) && batch->finished.size)
        fill_buffers(s, batch, LF_ITEMS(batch->finished, lf_job *),
                     LF_ITEM_COUNT(batch->finished, void *));
    if (lf_ok(s))
        start(s, batch);
    return lf_ok(s);
}
