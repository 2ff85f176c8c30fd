/* Takes jobs through rounds until all are settled:
 *
 *     measure ─▶ choose ─▶ trial (count exceptions, find distinct values) ─▶ choose again ─▶ apply
 *
 * A job whose choice survives its trial is applied, and its children join the next round. Any other
 * comes round again. Buffers are filled last, when all their sizes are known. */
#include "compress/backend.h"
#include "compress/scheme.h"
#include "cuda/gpu.h"
#include "ops/shorthand.h"
#include "runtime/transfer.h"

/* Rows of at most this many bytes stay plain, and are not even measured. */
#define PLAIN_BYTES 128

/* A GPU allocation takes as long as compressing megabytes, so small ones share slabs. */
#define GPU_SLAB_BYTES ((uint64_t)4 << 20)

static void finalize(void *self)
{
    lf_batch *batch = self;

    lf_bytes_free(&batch->plans);
    lf_bytes_free(&batch->open);
    lf_bytes_free(&batch->finished);
    if (batch->stage)
        lf_gpu_return_stage(batch->context->gpu, batch->stage);
}

/* A plan that runs once queues its descriptors ahead of its launches. Any other would upload them
 * first, and wait for that. */
static lf_plan *next_plan(lf_scope *s, const lf_batch *batch)
{
    return lf_plan_once(s, batch->context, batch->stage ? batch->stage->stream : NULL);
}

lf_batch *lf_batch_new(lf_scope *s, lf_context *context)
{
    lf_batch *batch = lf_scope_new(s, sizeof *batch, finalize);

    if (!batch)
        return NULL;
    batch->context = context;
    batch->backend = context->gpu ? &lf_gpu_backend : &lf_cpu_backend;
    batch->stage = context->gpu ? lf_gpu_borrow_stage(s, context->gpu) : NULL;
    batch->plan = next_plan(s, batch);
    return lf_ok(s) ? batch : NULL;
}

static void start(lf_scope *s, lf_batch *batch)
{
    if (!lf_plan_seal(s, batch->plan) || !batch->plan->steps.size ||
        !lf_bytes_add(s, &batch->plans, &batch->plan, sizeof(void *)))
        return;
    lf_plan_start(s, batch->plan, batch->plan->stream);
    batch->plan = next_plan(s, batch);
}

/* This waits even after a failure, as the scope is about to free what the kernels use. */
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

lf_job *lf_job_new(lf_scope *s, lf_batch *batch, lf_node *values, lf_choices choices)
{
    lf_job *job = lf_scope_alloc(s, 1, sizeof *job + LF_MOST_JOB_CHILDREN * sizeof(void *));

    if (!job || !lf_bytes_add(s, &batch->open, &job, sizeof(void *)))
        return NULL;
    job->node.children = (lf_encoded **)(job + 1);
    job->type = values->is.type;
    job->rows = (uint32_t)values->is.length;
    job->values = lf_as_bytes(s, values);
    job->choices = choices;
    return lf_ok(s) ? job : NULL;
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
    const bool is_plain = job->choices.cascade
                              ? *job->choices.cascade == LF_SCHEME_PLAIN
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
        job->values = batch->backend->prepare(s, batch, job->values);
        if (job->validity)
            job->validity = batch->backend->prepare(s, batch, job->validity);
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
        job->exceptions = NULL;
        job->most_codes = 0;
        if (lf_schemes[job->scheme]->propose)
            lf_schemes[job->scheme]->propose(s, job);
        if (job->exceptions) {
            job->exceptions = lf_batch_store(s, batch, job->exceptions);
            enlist(&marked, job);
        } else if (job->most_codes && !job->codes) {
            job->values = lf_batch_store(s, batch, job->values);
            enlist(&coded, job);
        }
        if (job->exceptions || job->most_codes)
            job->tried |= 1u << job->scheme;
    }
    run_step(s, batch, batch->backend->count, &marked);
    run_step(s, batch, batch->backend->distinct, &coded);
}

/* Leaves in `round` the jobs whose choice stands, with their exceptions located. */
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
        if (job->exceptions && (positions > 1 || job->scheme == LF_SCHEME_RUNEND)) {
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
    job->storage = &job->node;
    if (job->is_extension && job->scheme != LF_SCHEME_MASKED &&
        job->scheme != LF_SCHEME_DATETIMEPARTS) {
        job->node.id = "vortex.ext";
        job->storage = lf_encoded_new(s, NULL, LF_MOST_JOB_CHILDREN);
        lf_encoded_add_child(s, &job->node, job->storage);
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

        job->storage->buffers[job->storage->buffer_count++] =
            lf_buffer_part(s, all, bytes, output_bytes(job));
        job->storage->element_bits = lf_width_index(job->type);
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
