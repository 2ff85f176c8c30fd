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
    const lf_source *source;
    lf_extent extent; /* in `block`, or else in the file */
    lf_buffer *block;
    uint64_t at; /* in the allocation */
} item;

struct lf_shipment {
    lf_object object;
    lf_buffer *all; /* NULL if there are no items */
    const lf_progress *progress;
    size_t count;
    item items[];
};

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
static size_t find(const lf_shipment *job, uint64_t offset)
{
    size_t found = 0;

    for (size_t stride = (size_t)1 << (63 - __builtin_clzll(job->count)); stride; stride /= 2)
        if (found + stride < job->count && job->items[found + stride].at <= offset)
            found += stride;
    return found;
}

static void fill(lf_scope *s, void *arg, uint64_t offset, size_t size, char *to)
{
    const lf_shipment *job = arg;
    scatter read = {0};

    lf_progress_report(s, job->progress, offset, job->all->size);
    for (size_t i = find(job, offset); i < job->count && job->items[i].at < offset + size; i++) {
        const item *it = &job->items[i];
        const uint64_t first = LF_MAX(it->at, offset);
        const uint64_t end = LF_MIN(it->at + it->extent.size, offset + size);
        const lf_extent extent = {it->extent.offset + (first - it->at), end - first};

        if (first >= end)
            continue;
        if (it->block)
            memcpy(to + (first - offset), it->block->data + extent.offset, extent.size);
        else
            add(s, &read, it->source, extent, to + (first - offset));
    }
    flush(s, &read);
}

static void finalize(void *self)
{
    const lf_shipment *shipment = self;

    for (size_t i = 0; i < shipment->count; i++)
        lf_release(shipment->items[i].block);
}

static uint64_t room_for(const lf_stored *stored)
{
    return stored->on_host ? 0 : lf_round_up(stored->buffer->size, LF_UPLOAD_ALIGNMENT);
}

lf_shipment *lf_place_segments(lf_scope *s, lf_context *context, const lf_segment *const *segments,
                               size_t count)
{
    uint64_t bytes = 0, at = 0;
    size_t items = 0;
    lf_shipment *shipment;

    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < segments[i]->count; k++) {
            items += !segments[i]->buffers[k].on_host;
            bytes += room_for(&segments[i]->buffers[k]);
        }
    shipment = lf_scope_new(s, sizeof *shipment + items * sizeof(item), finalize);
    if (shipment && items)
        shipment->all = lf_allocate(s, context, context->device, bytes);
    for (size_t i = 0; lf_ok(s) && i < count; i++)
        for (size_t k = 0; k < segments[i]->count; k++) {
            const lf_segment *segment = segments[i];
            const lf_stored *stored = &segment->buffers[k];
            const uint64_t offset = stored->offset + (segment->block ? segment->shift : 0);

            if (stored->on_host)
                continue;
            shipment->items[shipment->count++] = (item){
                segment->source, {offset, stored->buffer->size}, lf_retain(segment->block), at};
            lf_stored_place(stored, shipment->all, at);
            at += room_for(stored);
        }
    return lf_ok(s) ? shipment : NULL;
}

bool lf_ship(lf_scope *s, lf_context *context, lf_shipment *shipment, const lf_progress *progress)
{
    if (!lf_ok(s) || !shipment->all)
        return lf_ok(s);
    shipment->progress = progress;
    return lf_send(s, context, shipment->all->data, shipment->all->size, fill, shipment);
}
