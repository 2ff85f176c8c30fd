/* In a file, a buffer is aligned only to its element; on the GPU it must take vector loads. One
 * scattering read per pinned stage moves each buffer to its aligned place, so the host touches
 * every byte once:
 *
 *     file    |buffer|pad|buffer|tree|buffer|...      pad and tree go to a bin
 *     stage   |buffer|     |buffer|    |buffer|...    each at a multiple of LF_UPLOAD_ALIGNMENT
 */
#include "scan/send.h"

#include "runtime/transfer.h"

#include <string.h>

#define BIN_BYTES 4096 /* a longer gap starts a new read */
#define MAX_PARTS 256

typedef struct item {
    const lf_segment *segment;
    const lf_stored *stored;
    uint64_t at; /* in the allocation */
} item;

typedef struct sending {
    const item *items;
    size_t count;
    uint64_t bytes;
    const lf_progress *progress;
} sending;

/* A read that is being put together. */
typedef struct scatter {
    const lf_source *source;
    uint64_t first, end; /* in the file */
    size_t count;
    struct iovec parts[MAX_PARTS];
    char bin[BIN_BYTES];
} scatter;

static void flush(lf_scope *s, scatter *read)
{
    if (read->count && lf_ok(s) &&
        !lf_source_scatter(s, read->source, read->first, read->parts, read->count))
        lf_scope_locate(s, "%s", read->source->name);
    read->count = 0;
}

static void add(lf_scope *s, scatter *read, const lf_source *source, lf_extent extent, char *to)
{
    if (source != read->source || extent.offset - read->end > BIN_BYTES ||
        read->count + 2 > MAX_PARTS)
        flush(s, read);
    if (read->count == 0) {
        read->source = source;
        read->first = read->end = extent.offset;
    }
    if (extent.offset > read->end)
        read->parts[read->count++] = (struct iovec){read->bin, extent.offset - read->end};
    read->parts[read->count++] = (struct iovec){to, extent.size};
    read->end = extent.offset + extent.size;
}

/* The last item that starts at or before `offset`. */
static size_t find(const sending *job, uint64_t offset)
{
    size_t found = 0;

    for (size_t stride = (size_t)1 << (63 - __builtin_clzll(job->count)); stride; stride /= 2)
        if (found + stride < job->count && job->items[found + stride].at <= offset)
            found += stride;
    return found;
}

static void fill(lf_scope *s, void *arg, uint64_t offset, size_t size, char *to)
{
    const sending *job = arg;
    scatter read = {0};

    lf_progress_report(s, job->progress, offset, job->bytes);
    for (size_t i = find(job, offset); i < job->count && job->items[i].at < offset + size; i++) {
        const item *it = &job->items[i];
        const uint64_t first = LF_MAX(it->at, offset);
        const uint64_t end = LF_MIN(it->at + it->stored->buffer->size, offset + size);
        const lf_extent extent = {it->stored->offset + (first - it->at), end - first};

        if (first >= end)
            continue;
        if (it->segment->block)
            memcpy(to + (first - offset),
                   it->segment->block->data + (extent.offset + it->segment->shift), extent.size);
        else
            add(s, &read, it->segment->source, extent, to + (first - offset));
    }
    flush(s, &read);
}

bool lf_send_segments(lf_scope *s, lf_context *context, const lf_segment *const *segments,
                      size_t count, const lf_progress *progress)
{
    lf_bytes *items = lf_bytes_new(s);
    sending job = {.progress = progress};
    lf_buffer *all;

    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < segments[i]->count; k++) {
            const lf_stored *stored = &segments[i]->buffers[k];

            if (stored->on_host)
                continue;
            lf_bytes_add(s, items, &(item){segments[i], stored, job.bytes}, sizeof(item));
            job.bytes += lf_round_up(stored->buffer->size, LF_UPLOAD_ALIGNMENT);
        }
    if (!lf_ok(s) || items->size == 0)
        return lf_ok(s);
    job.items = LF_ITEMS(*items, item);
    job.count = LF_ITEM_COUNT(*items, item);
    all = lf_allocate(s, context, context->device, job.bytes);
    for (size_t i = 0; all && i < job.count; i++)
        lf_stored_place(job.items[i].stored, all, job.items[i].at);
    return all && lf_send(s, context, all->data, job.bytes, fill, &job);
}
