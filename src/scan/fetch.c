/* For the CPU, each thread reads a block of neighbouring segments and lowers them in place.
 *
 * For a GPU, the threads first read only the trees, from the ends of the segments. That gives every
 * buffer its place on the device. The trees are lowered while they are in the cache, and then
 * scan/send.c reads the buffers to their places. */
#include "scan/fetch.h"

#include "scan/send.h"

#include <stdlib.h>

#define MAX_GAP 64 /* padding between segments, which is read along with them */
#define LINE 64
#define SMALLEST_BLOCK (UINT64_C(256) << 10)
#define LARGEST_BLOCK (UINT64_C(4) << 20)

typedef struct fetch {
    lf_context *context;
    const lf_progress *progress;
    lf_leaf **leaves;            /* in the order of their files */
    const lf_segment **segments; /* for a GPU, one for each leaf until it is lowered */
    size_t *starts;              /* the first leaf of each block, then the number of leaves */
    size_t block_count;
} fetch;

static int compare_leaves(const void *left, const void *right)
{
    const lf_leaf *a = *(lf_leaf *const *)left, *b = *(lf_leaf *const *)right;
    const uint64_t a_at = a->layout->segment.offset, b_at = b->layout->segment.offset;

    if (a->volume != b->volume)
        return (uintptr_t)a->volume < (uintptr_t)b->volume ? -1 : 1;
    return (a_at > b_at) - (a_at < b_at);
}

/* How many of `leaves` follow one another in their file, and the bytes that they span. */
static size_t next_run(lf_leaf *const *leaves, size_t count, lf_extent *run)
{
    size_t taken = 1;

    for (*run = leaves[0]->layout->segment; taken < count; taken++) {
        const lf_extent next = leaves[taken]->layout->segment;

        if (next.offset - (run->offset + run->size) > MAX_GAP)
            break;
        run->size = next.offset + next.size - run->offset;
    }
    return taken;
}

/* Host memory with the segments of `leaves`, and where each lies in it. A segment keeps the
 * alignment that it has in the file. */
static lf_buffer *read_segments(lf_scope *s, lf_context *context, lf_leaf *const *leaves,
                                size_t count, uint64_t *places)
{
    const lf_source *source = leaves[0]->volume->source;
    uint64_t size = 0;
    lf_buffer *block;
    lf_extent run;

    for (size_t i = 0, end; i < count; size += run.size) {
        end = i + next_run(leaves + i, count - i, &run);
        size = source->memory ? run.offset : size + (run.offset - size) % LINE;
        for (; i < end; i++)
            places[i] = size + (leaves[i]->layout->segment.offset - run.offset);
    }
    if (source->memory)
        return source->memory;
    block = lf_allocate(s, context, LF_HOST, size);
    for (size_t i = 0, taken; lf_ok(s) && i < count; i += taken) {
        taken = next_run(leaves + i, count - i, &run);
        if (!lf_source_read(s, source, run, block->data + places[i]))
            lf_leaf_locate(s, leaves[i]);
    }
    return lf_ok(s) ? block : NULL;
}

static void keep_on_host(lf_scope *s, lf_context *context, const lf_segment *segment,
                         const lf_stored *stored)
{
    const lf_extent extent = {stored->offset, stored->buffer->size};
    lf_buffer *own;

    if (segment->block) {
        lf_stored_place(stored, segment->block, stored->offset + segment->shift);
        return;
    }
    own = lf_allocate(s, context, LF_HOST, extent.size);
    if (own && lf_source_read(s, segment->source, extent, own->data))
        lf_stored_place(stored, own, 0);
}

static void read_block(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const fetch *job = arg;
    const size_t first = job->starts[index], count = job->starts[index + 1] - first;
    lf_leaf *const *leaves = job->leaves + first;
    const bool for_gpu = job->context->gpu;
    /* A callback may stand for a network, where one large request beats many small ones. */
    const bool whole = !for_gpu || leaves[0]->volume->source->descriptor < 0;
    uint64_t *places = lf_scope_alloc(s, count, sizeof *places);
    lf_buffer *block = NULL;

    if (lf_progress_report(s, job->progress, for_gpu ? 0 : index, job->block_count) && whole)
        block = read_segments(s, job->context, leaves, count, places);
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        const lf_segment *segment =
            lf_segment_read(s, leaves[i]->volume, leaves[i]->layout->segment, block, places[i]);

        for (size_t k = 0; lf_ok(s) && k < segment->count; k++)
            if (!for_gpu || segment->buffers[k].on_host)
                keep_on_host(s, job->context, segment, &segment->buffers[k]);
        if (for_gpu)
            job->segments[first + i] = lf_retain(segment);
        else if (segment)
            lf_leaf_lower(s, job->context, leaves[i], segment->wire);
        lf_leaf_locate(s, leaves[i]);
    }
}

static void lower_block(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const fetch *job = arg;

    for (size_t i = job->starts[index]; lf_ok(s) && i < job->starts[index + 1]; i++) {
        lf_leaf_lower(s, job->context, job->leaves[i], job->segments[i]->wire);
        lf_leaf_locate(s, job->leaves[i]);
        lf_release(job->segments[i]);
        job->segments[i] = NULL;
    }
}

/* Even a small read gives every thread a few blocks. */
static void cut_blocks(fetch *job, size_t count)
{
    uint64_t target = 0, filled = 0;

    for (size_t i = 0; i < count; i++)
        target += job->leaves[i]->layout->bytes;
    target /= 4 * lf_threads_count(job->context->threads);
    target = LF_MIN(LF_MAX(target, SMALLEST_BLOCK), LARGEST_BLOCK);
    for (size_t i = 0; i < count; i++) {
        filled += job->leaves[i]->layout->bytes;
        if (i == 0 || filled > target || job->leaves[i]->volume != job->leaves[i - 1]->volume) {
            job->starts[job->block_count++] = i;
            filled = job->leaves[i]->layout->bytes;
        }
    }
    job->starts[job->block_count] = count;
}

bool lf_fetch(lf_scope *s, lf_context *context, lf_recipe *recipe, uint64_t end,
              const lf_progress *progress)
{
    const size_t most = lf_leaf_count(recipe);
    fetch job = {context, progress, lf_scope_alloc(s, most, sizeof(void *)),
                 lf_scope_alloc(s, most, sizeof(void *)),
                 lf_scope_alloc(s, most + 1, sizeof(size_t))};
    size_t count = 0;

    /* The other threads may take all the blocks, and leave the caller no later chance. */
    if (!lf_progress_report(s, progress, 0, 1))
        return false;
    for (size_t i = 0; i < most; i++) {
        lf_leaf *leaf = lf_leaf_at(recipe, i);

        if (!leaf->array && (end == LF_ALL_LEAVES || lf_leaf_outlasts(leaf, end)))
            job.leaves[count++] = leaf;
    }
    qsort(job.leaves, count, sizeof(void *), compare_leaves);
    cut_blocks(&job, count);
    if (lf_parallel_for(s, context->threads, job.block_count, read_block, &job) && context->gpu) {
        lf_shipment *shipment = lf_place_segments(s, context, job.segments, count);

        lf_parallel_for(s, context->threads, job.block_count, lower_block, &job);
        lf_ship(s, context, shipment, progress);
    }
    for (size_t i = 0; i < count; i++)
        lf_release(job.segments[i]);
    return lf_ok(s);
}
