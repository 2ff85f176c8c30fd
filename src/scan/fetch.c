/* The units are sorted by their place in the files, and cut into *blocks*, one for each task.
 *
 * For the CPU, a task reads its block and lowers the units in place. For a GPU, the tasks first
 * read only the outlines. That gives every buffer its place on the device. The units are lowered
 * while their outlines are in the cache, and then io/upload.c reads the buffers to their places.
 *
 * A remote block is one request, and is read whole.
 *
 * A format that unpacks its units gets those of a block at once on the CPU, and all of them for a
 * GPU. It does its own reading wherever that saves a copy or some bytes. */
#include "scan/fetch.h"

#include "io/upload.h"

#include <stdlib.h>
#include <string.h>

#define LINE 64
#define MOST_PADDING 64 /* between two units, to be read along with them */
#define LARGEST_BLOCK (UINT64_C(4) << 20)
#define SMALLEST_BLOCK (UINT64_C(256) << 10)
#define SMALLEST_REMOTE_BLOCK (UINT64_C(1) << 20)

/* With many requests under way, one more costs about as much as this many unwanted bytes. */
#define MOST_REMOTE_GAP (UINT64_C(64) << 10)

/* Copying a unit of this size twice is faster than a second system call for it. */
#define SMALL_UNIT 16384

/* Of a smaller unit, finding the part that is wanted takes about as long as reading it all. */
#define LEAST_PARTLY_READ (UINT64_C(64) << 10)
#define LEAST_PARTLY_READ_REMOTE (UINT64_C(2) << 20)

/* Reading the outlines of a local block takes less time than waking a thread, so a task takes many.
 */
#define OUTLINED_BLOCKS 32

/* A task lowers this many units. Threads that lower the same column contend for its types. */
#define LOWERED_UNITS 256

/* Remote data for a GPU waits in host memory, so it is fetched about this much at a time. */
#define ROUND_BYTES (UINT64_C(1) << 30)

/* A unit while it is fetched. */
typedef struct slot {
    lf_read_unit *unit;
    const lf_outline *outline; /* for a GPU, until it is lowered */
    lf_buffer *block;          /* NULL, or host memory that holds the whole unit */
    uint64_t at;               /* the unit's offset in that block */
} slot;

typedef struct fetch {
    const lf_fetcher *fetcher;
    lf_context *context;
    slot *slots;
    size_t *starts; /* the first slot of each block, then the number of slots */
    size_t block_count, blocks_per_task;
} fetch;

static void finalize_list(void *self)
{
    lf_unit_list *list = self;

    for (size_t i = 0; i < lf_unit_count(list); i++)
        lf_release(lf_unit_at(list, i)->array);
    lf_bytes_free(&list->items);
}

lf_unit_list *lf_unit_list_new(lf_scope *s)
{
    return lf_scope_new(s, sizeof(lf_unit_list), finalize_list);
}

static const lf_source *source_of(const lf_read_unit *unit)
{
    return unit->fragment->source;
}

static uint64_t end_of(lf_extent extent)
{
    return extent.offset + extent.size;
}

static void locate(lf_scope *s, const lf_read_unit *unit)
{
    if (unit->column)
        lf_scope_locate(s, "column '%s'", unit->column);
    lf_scope_locate(s, "%s", source_of(unit)->name);
}

static bool is_read_in_part(const fetch *job, const lf_read_unit *unit)
{
    const lf_source *source = source_of(unit);

    if (unit->is_slice)
        return true;
    return unit->fragment->format->unpack && job->fetcher->rows && !source->memory &&
           unit->extent.size >= (source->path ? LEAST_PARTLY_READ : LEAST_PARTLY_READ_REMOTE) &&
           lf_selection_count(*job->fetcher->rows, unit->rows) < lf_range_rows(unit->rows);
}

static bool is_read_whole(const fetch *job, const lf_read_unit *unit)
{
    return (!job->context->gpu || !source_of(unit)->path || unit->extent.size <= SMALL_UNIT) &&
           !is_read_in_part(job, unit);
}

/* How many of `slots` follow one another in their file and are read whole, which may be none, and
 * the bytes that they span. */
static size_t next_run(const fetch *job, const slot *slots, size_t count, lf_extent *run)
{
    size_t taken = 0;

    *run = (lf_extent){slots[0].unit->extent.offset};
    for (; taken < count && is_read_whole(job, slots[taken].unit); taken++) {
        const lf_extent next = slots[taken].unit->extent;

        if (next.offset - end_of(*run) > MOST_PADDING)
            break;
        run->size = end_of(next) - run->offset;
    }
    return taken;
}

/* Sets `at`, so that each unit keeps the alignment that it has in the file. Returns the size of the
 * memory that they take. */
static uint64_t lay_out(const fetch *job, slot *slots, size_t count)
{
    uint64_t size = 0;
    lf_extent run;

    for (size_t i = 0, taken; i < count; i += LF_MAX(taken, 1), size += run.size) {
        taken = next_run(job, slots + i, count - i, &run);
        size += (run.offset - size) % LINE;
        for (size_t k = i; k < i + taken; k++)
            slots[k].at = size + (slots[k].unit->extent.offset - run.offset);
    }
    return size;
}

/* One request for a whole block. The gaps are dropped, so that arrays do not keep them in memory.
 */
static void read_across_gaps(lf_scope *outer, const fetch *job, const slot *slots, size_t count,
                             char *into)
{
    const uint64_t first = slots[0].unit->extent.offset;
    const lf_extent span = {first, end_of(slots[count - 1].unit->extent) - first};
    lf_scope s = lf_scope_open(outer->err);
    char *all = lf_scope_alloc(&s, span.size, 1);

    lf_source_read(&s, source_of(slots[0].unit), span, all);
    for (const slot *each = slots; lf_ok(&s) && each < slots + count; each++)
        memcpy(into + each->at, all + (each->unit->extent.offset - first), each->unit->extent.size);
    locate(&s, slots[0].unit);
    outer->status = lf_scope_close(&s);
}

/* Reads those of a block's units that are read whole, and sets their `block` and `at`. */
static void read_units(lf_scope *s, const fetch *job, slot *slots, size_t count)
{
    const lf_source *source = source_of(slots[0].unit);
    lf_buffer *block = source->memory;
    lf_extent run;

    if (!block)
        block = lf_allocate(s, job->context, LF_HOST, lay_out(job, slots, count));
    for (size_t i = 0; block && i < count; i++) {
        slots[i].block = is_read_whole(job, slots[i].unit) ? lf_retain(block) : NULL;
        slots[i].at = source->memory ? slots[i].unit->extent.offset : slots[i].at;
    }
    if (!block || source->memory)
        return;
    if (lf_source_is_remote(source) && count > 1 && next_run(job, slots, count, &run) < count) {
        read_across_gaps(s, job, slots, count, block->data);
        return;
    }
    for (size_t i = 0, taken; lf_ok(s) && i < count; i += LF_MAX(taken, 1)) {
        taken = next_run(job, slots + i, count - i, &run);
        if (taken && !lf_source_read(s, source, run, block->data + slots[i].at))
            locate(s, slots[i].unit);
    }
}

static uint64_t offset_in_block(const slot *from, const lf_stored_buffer *stored)
{
    return from->at + (stored->offset - from->unit->extent.offset);
}

static void keep_on_host(lf_scope *s, const fetch *job, const slot *from,
                         const lf_stored_buffer *stored)
{
    const lf_extent extent = {stored->offset, stored->buffer->size};
    lf_buffer *own;

    if (from->block) {
        lf_buffer_place(stored->buffer, from->block, offset_in_block(from, stored));
        return;
    }
    own = lf_allocate(s, job->context, LF_HOST, extent.size);
    if (own && lf_source_read(s, source_of(from->unit), extent, own->data))
        lf_buffer_place(stored->buffer, own, 0);
}

static void lower(lf_scope *s, const fetch *job, lf_read_unit *unit, const lf_outline *outline)
{
    unit->array = lf_retain(unit->fragment->format->lower(s, job->context, unit, outline));
}

static void unpack(lf_scope *s, const fetch *job, const slot *slots, size_t count)
{
    const lf_range all = LF_ALL_ROWS;
    const lf_selection rows = job->fetcher->rows ? *job->fetcher->rows : lf_selection_of(&all);
    lf_packed_unit *units = lf_scope_alloc(s, count, sizeof *units);

    for (size_t i = 0; units && i < count; i++) {
        lf_read_unit *unit = slots[i].unit;

        units[i] =
            (lf_packed_unit){unit, slots[i].block ? slots[i].block->data + slots[i].at : NULL,
                             lf_selection_clip(s, rows, unit->rows, unit->rows.first)};
    }
    if (lf_ok(s))
        slots->unit->fragment->format->unpack(s, job->fetcher, units, count);
}

static void read_block(lf_scope *s, const fetch *job, size_t index)
{
    slot *const first = job->slots + job->starts[index], *end = job->slots + job->starts[index + 1];
    const bool for_gpu = job->context->gpu;

    read_units(s, job, first, (size_t)(end - first));
    if (first->unit->fragment->format->unpack) {
        if (!for_gpu)
            unpack(s, job, first, (size_t)(end - first));
        return;
    }
    for (slot *each = first; lf_ok(s) && each < end; each++) {
        lf_read_unit *unit = each->unit;
        const lf_outline *outline = unit->fragment->format->outline(
            s, unit, each->block ? each->block->data + each->at : NULL);

        for (size_t k = 0; lf_ok(s) && k < outline->count; k++)
            if (!for_gpu || outline->buffers[k].on_host)
                keep_on_host(s, job, each, &outline->buffers[k]);
        if (for_gpu)
            each->outline = lf_retain(outline);
        else if (lf_ok(s))
            lower(s, job, unit, outline);
        if (each->block)
            *job->fetcher->bytes_read += unit->extent.size;
        locate(s, unit);
    }
}

static void read_blocks(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const fetch *job = arg;
    const size_t end = LF_MIN((index + 1) * job->blocks_per_task, job->block_count);

    for (size_t i = index * job->blocks_per_task; lf_ok(s) && i < end; i++)
        read_block(s, job, i);
}

static void lower_some(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const fetch *job = arg;
    const size_t end = LF_MIN((index + 1) * LOWERED_UNITS, job->starts[job->block_count]);

    for (size_t i = index * LOWERED_UNITS; lf_ok(s) && i < end; i++) {
        slot *each = &job->slots[i];

        if (!each->unit->array)
            lower(s, job, each->unit, each->outline);
        locate(s, each->unit);
        lf_release(each->outline);
        each->outline = NULL;
    }
}

static void lower_together(lf_scope *s, const fetch *job, size_t count)
{
    const lf_format *format = job->slots->unit->fragment->format;
    lf_read_unit **units = lf_scope_alloc(s, count, sizeof(void *));
    const lf_outline **outlines = lf_scope_alloc(s, count, sizeof(void *));

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        units[i] = job->slots[i].unit;
        outlines[i] = job->slots[i].outline;
    }
    if (lf_ok(s) && format->lower_together)
        format->lower_together(s, job->context, units, outlines, count);
}

/* The buffers that go into one allocation on the GPU. */
typedef struct upload {
    lf_upload_item *items;
    size_t count;
    lf_buffer *all;
} upload;

static upload place_on_gpu(lf_scope *s, const fetch *job, const slot *slots, size_t count)
{
    upload u = {0};
    size_t most = 0;
    lf_buffer **buffers;

    for (size_t i = 0; i < count; i++)
        most += slots[i].outline->count;
    u.items = lf_scope_alloc(s, most, sizeof *u.items);
    buffers = lf_scope_alloc(s, most, sizeof(void *));
    for (const slot *each = slots; lf_ok(s) && each < slots + count; each++) {
        for (size_t k = 0; k < each->outline->count; k++) {
            const lf_stored_buffer *stored = &each->outline->buffers[k];

            if (stored->on_host)
                continue;
            buffers[u.count] = stored->buffer;
            u.items[u.count++] = (lf_upload_item){
                source_of(each->unit),
                {stored->offset, stored->buffer->size},
                each->block ? each->block->data + offset_in_block(each, stored) : NULL};
        }
    }
    u.all = u.count ? lf_place_uploads(s, job->context, u.items, u.count) : NULL;
    for (size_t i = 0; u.all && i < u.count; i++)
        lf_buffer_place(buffers[i], u.all, u.items[i].at);
    return u;
}

static void send_to_gpu(lf_scope *s, fetch *job, size_t count)
{
    size_t shared = 0;
    upload uploads[2];

    while (shared < count && job->slots[shared].unit->is_shared)
        shared++;
    uploads[0] = place_on_gpu(s, job, job->slots, shared);
    uploads[1] = place_on_gpu(s, job, job->slots + shared, count - shared);
    lower_together(s, job, count);
    lf_parallel_for(s, job->context->threads, lf_div_up(count, LOWERED_UNITS), lower_some, job);
    for (size_t i = 0; i < LF_COUNT(uploads); i++)
        if (uploads[i].all)
            lf_send_uploads(s, job->context, uploads[i].items, uploads[i].count, uploads[i].all,
                            job->fetcher->bytes_read);
}

static bool share_a_block(const fetch *job, const lf_read_unit *a, const lf_read_unit *b)
{
    return source_of(a) == source_of(b) && a->is_shared == b->is_shared &&
           (!lf_source_is_remote(source_of(a)) ||
            (b->extent.offset - end_of(a->extent) <= MOST_REMOTE_GAP && is_read_whole(job, a) &&
             is_read_whole(job, b)));
}

/* Even a small read gives every thread a few blocks. */
static void cut_blocks(fetch *job, size_t count)
{
    uint64_t share = 0, filled = 0;

    for (size_t i = 0; i < count; i++)
        share += job->slots[i].unit->extent.size;
    share = LF_MIN(share / 4 / lf_threads_count(job->context->threads), LARGEST_BLOCK);
    for (size_t i = 0; i < count; i++) {
        const lf_read_unit *unit = job->slots[i].unit, *before = i ? job->slots[i - 1].unit : NULL;
        const bool is_remote = lf_source_is_remote(source_of(unit));
        const bool follows = before && share_a_block(job, before, unit);

        filled += follows && is_remote ? end_of(unit->extent) - end_of(before->extent)
                                       : unit->extent.size;
        if (!follows ||
            filled > LF_MAX(share, is_remote ? SMALLEST_REMOTE_BLOCK : SMALLEST_BLOCK)) {
            job->starts[job->block_count++] = i;
            filled = unit->extent.size;
        }
    }
    job->starts[job->block_count] = count;
}

static void fetch_round(lf_scope *outer, const lf_fetcher *fetcher, lf_read_unit *const *units,
                        size_t count)
{
    lf_scope s = lf_scope_open(outer->err);
    fetch job = {fetcher, fetcher->context, lf_scope_alloc(&s, count, sizeof(slot)),
                 lf_scope_alloc(&s, count + 1, sizeof(size_t)), .blocks_per_task = 1};

    if (lf_ok(&s)) {
        for (size_t i = 0; i < count; i++)
            job.slots[i].unit = units[i];
        cut_blocks(&job, count);
        if (job.context->gpu && source_of(units[0])->path &&
            fetcher->readers == job.context->threads)
            job.blocks_per_task = OUTLINED_BLOCKS;
    }
    if (lf_parallel_for(&s, fetcher->readers, lf_div_up(job.block_count, job.blocks_per_task),
                        read_blocks, &job) &&
        job.context->gpu) {
        if (units[0]->fragment->format->unpack)
            unpack(&s, &job, job.slots, count);
        else
            send_to_gpu(&s, &job, count);
    }
    for (size_t i = 0; job.slots && i < count; i++) {
        lf_release(job.slots[i].outline);
        lf_release(job.slots[i].block);
    }
    outer->status = lf_scope_close(&s);
}

static int compare_units(const void *left, const void *right)
{
    const lf_read_unit *a = *(lf_read_unit *const *)left, *b = *(lf_read_unit *const *)right;

    if (a->fragment->format != b->fragment->format)
        return strcmp(a->fragment->format->magic, b->fragment->format->magic);
    if (a->is_shared != b->is_shared)
        return a->is_shared ? -1 : 1;
    if (source_of(a) != source_of(b))
        return (uintptr_t)source_of(a) < (uintptr_t)source_of(b) ? -1 : 1;
    return (a->extent.offset > b->extent.offset) - (a->extent.offset < b->extent.offset);
}

bool lf_fetch(lf_scope *s, const lf_fetcher *fetcher, lf_read_unit **units, size_t count)
{
    if (lf_ok(s))
        qsort((void *)units, count, sizeof(void *), compare_units);
    for (size_t first = 0, end = 0; lf_ok(s) && first < count; first = end) {
        const lf_format *format = units[first]->fragment->format;

        for (uint64_t waiting = 0;
             end < count && waiting < ROUND_BYTES && units[end]->fragment->format == format; end++)
            if (fetcher->context->gpu && lf_source_is_remote(source_of(units[end])))
                waiting += units[end]->extent.size;
        fetch_round(s, fetcher, units + first, end - first);
    }
    return lf_ok(s);
}

bool lf_fetch_all(lf_scope *s, lf_context *context, lf_unit_list *list)
{
    lf_read_unit **units = lf_scope_alloc(s, lf_unit_count(list), sizeof(void *));
    atomic_uint_least64_t bytes_read = 0;

    for (size_t i = 0; units && i < lf_unit_count(list); i++)
        units[i] = lf_unit_at(list, i);
    return lf_fetch(s, &(lf_fetcher){context, context->threads, &bytes_read}, units,
                    lf_unit_count(list));
}
