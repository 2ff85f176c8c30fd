/* Rows wait until they fill a *window* of whole chunks. Its chunks are compressed in parallel,
 * given their places in order of row and then column, and written in parallel. So neither threads,
 * nor batches, nor the size of the window show in the file. */
#include "write/writer.h"

#include "cuda/gpu.h"
#include "write/footer.h"
#include "write/replacement.h"
#include "write/schema.h"
#include "write/segment.h"

/* Uncompressed bytes in a window: enough to keep every thread busy. */
#define WINDOW_BYTES_A_THREAD ((uint64_t)32 << 20)
#define MOST_WINDOW_BYTES ((uint64_t)512 << 20)

/* Stock readers verify FlatBuffers of up to a million tables. */
#define MOST_SEGMENTS 900000

struct lf_writer {
    lf_object object;
    lf_compressor compressor;
    lf_replacement *file;
    lf_contents contents;
    size_t column_count;
    lf_bytes waiting; /* retained arrays */
    uint64_t waiting_rows, window_chunks;
    lf_written_column columns[];
};

static void drop_waiting(lf_writer *w)
{
    for (size_t i = 0; i < LF_ITEM_COUNT(w->waiting, void *); i++)
        lf_release(LF_ITEMS(w->waiting, void *)[i]);
    w->waiting.size = 0;
    w->waiting_rows = 0;
}

static void finalize(void *self)
{
    lf_writer *w = self;

    drop_waiting(w);
    lf_bytes_free(&w->waiting);
    lf_bytes_free(&w->contents.segments);
    for (size_t i = 0; i < w->column_count; i++) {
        lf_bytes_free(&w->columns[i].flats);
        lf_zone_map_free(&w->columns[i].zones);
    }
}

lf_writer *lf_writer_open(lf_scope *s, lf_context *context, const lf_type *given, const char *path,
                          const lf_compress_options *options)
{
    /* Producers differ in whether they call a table nullable. */
    const lf_type *type =
        lf_ok(s) && given->kind == LF_KIND_STRUCT ? lf_type_nullable(s, given, false) : given;
    const lf_compressor compressor = lf_compressor_new(s, context, options, LF_USUAL_CHUNK_ROWS);
    const lf_bytes *dtype = lf_build_dtype(s, type);
    const lf_column *columns = lf_columns_of(s, NULL, type);
    const size_t count = columns ? lf_column_count(type) : 0;
    lf_writer *w = lf_scope_new(s, sizeof *w + count * sizeof *w->columns, finalize);

    if (!w)
        return NULL;
    w->compressor = compressor;
    w->contents = (lf_contents){type, dtype, .size = 4, .columns = w->columns};
    w->column_count = count;
    w->window_chunks = 1;
    for (size_t i = 0; i < count; i++)
        w->columns[i].zones.type = columns[i].type;
    w->file = lf_replacement_open(s, path);
    lf_replacement_write(s, w->file, 0, LF_MAGIC, 4);
    return lf_ok(s) ? w : NULL;
}

/* A chunk, ready for the file. */
typedef struct parcel {
    lf_object object;
    uint64_t weight;
    size_t zone_count, slab_count;
    lf_summary *summaries;
    struct {
        lf_buffer *bytes;
        uint64_t rows, offset;
    } slabs[];
} parcel;

typedef struct window {
    lf_object object;
    lf_writer *writer;
    size_t count;
    parcel *parcels[]; /* by lf_chunk.index */
} window;

static void finalize_parcel(void *self)
{
    const parcel *p = self;

    for (size_t i = 0; i < p->slab_count; i++)
        lf_release(p->slabs[i].bytes);
}

static void finalize_window(void *self)
{
    const window *v = self;

    for (size_t i = 0; i < v->count; i++)
        lf_release(v->parcels[i]);
}

static void wrap_chunk(lf_scope *s, void *arg, const lf_chunk *chunk)
{
    window *v = arg;
    const lf_compressor *compressor = &v->writer->compressor;
    const size_t zones =
        lf_has_statistics(chunk->column->type) ? lf_div_up(chunk->rows->length, LF_ZONE_ROWS) : 0;
    parcel *p = lf_scope_new(
        s, sizeof *p + chunk->slab_count * sizeof *p->slabs + zones * sizeof(lf_summary),
        finalize_parcel);

    if (!p)
        return;
    v->parcels[chunk->index] = lf_retain(p);
    p->weight = chunk->weight;
    p->zone_count = zones;
    p->slab_count = chunk->slab_count;
    p->summaries = (lf_summary *)(p->slabs + p->slab_count);
    for (size_t i = 0; i < p->slab_count; i++) {
        p->slabs[i].bytes =
            lf_retain(lf_build_segment(s, compressor->context, chunk->slabs[i].wire));
        p->slabs[i].rows = chunk->slabs[i].rows;
    }
    if (zones)
        lf_summarize(s, compressor->context, chunk, p->summaries);
}

/* Gives the segment the next place in the file, and returns its number. */
static uint32_t place_segment(lf_scope *s, lf_writer *w, const lf_buffer *bytes, uint64_t *offset)
{
    const size_t index = LF_ITEM_COUNT(w->contents.segments, lf_segment_spec);

    if (!lf_require(s, index < MOST_SEGMENTS, LF_LIMIT,
                    "the file has more chunks than the limit of %d; raise chunk_rows",
                    MOST_SEGMENTS))
        return 0;
    *offset = lf_round_up(w->contents.size, 1 << LF_SEGMENT_ALIGNMENT_BITS);
    w->contents.size = *offset + bytes->size;
    lf_bytes_add(s, &w->contents.segments,
                 &(lf_segment_spec){*offset, (uint32_t)bytes->size, LF_SEGMENT_ALIGNMENT_BITS},
                 sizeof(lf_segment_spec));
    return (uint32_t)index;
}

static void place_parcel(lf_scope *s, lf_writer *w, lf_written_column *column, parcel *p)
{
    for (size_t i = 0; i < p->slab_count; i++) {
        const lf_flat flat = {p->slabs[i].rows,
                              place_segment(s, w, p->slabs[i].bytes, &p->slabs[i].offset)};

        lf_bytes_add(s, &column->flats, &flat, sizeof flat);
    }
    for (size_t i = 0; i < p->zone_count; i++)
        lf_zone_map_add(s, &column->zones, &p->summaries[i]);
}

static void write_parcel(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const window *v = arg;
    const parcel *p = v->parcels[index];

    for (size_t i = 0; i < p->slab_count; i++)
        lf_replacement_write(s, v->writer->file, p->slabs[i].offset, p->slabs[i].bytes->data,
                             p->slabs[i].bytes->size);
}

/* By what the latest rows weighed, but growing slowly in case the next weigh more. */
static void resize_window(lf_writer *w, uint64_t chunks, uint64_t weight)
{
    const uint64_t threads = lf_threads_count(w->compressor.context->threads);
    const uint64_t bytes = LF_MIN(threads * WINDOW_BYTES_A_THREAD, MOST_WINDOW_BYTES);
    const uint64_t chunk_bytes = LF_MAX(weight / chunks, w->compressor.chunk_rows);

    w->window_chunks = LF_MIN(LF_MAX(bytes / chunk_bytes, 1), 16 * chunks);
}

static void write_window(lf_scope *s, lf_writer *w)
{
    const uint64_t chunks = lf_div_up(w->waiting_rows, w->compressor.chunk_rows);
    const size_t count = chunks * w->column_count;
    window *v = lf_scope_new(s, sizeof *v + count * sizeof(void *), finalize_window);
    lf_array *rows =
        lf_make_concat(s, LF_ITEMS(w->waiting, lf_array *), LF_ITEM_COUNT(w->waiting, void *));
    uint64_t weight = 0;

    if (!lf_ok(s))
        return;
    v->writer = w;
    v->count = count;
    lf_compress_columns(s, &w->compressor, lf_columns_of(s, rows, w->contents.type),
                        w->column_count, (lf_consumer){wrap_chunk, v, .reads = true});
    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        place_parcel(s, w, &w->columns[i % w->column_count], v->parcels[i]);
        weight += v->parcels[i]->weight;
    }
    if (lf_parallel_for(s, w->compressor.context->threads, count, write_parcel, v))
        lf_replacement_hasten(w->file);
    w->contents.rows += w->waiting_rows;
    drop_waiting(w);
    resize_window(w, chunks, weight);
}

void lf_writer_append(lf_scope *s, lf_writer *writer, lf_array *rows)
{
    if (lf_ok(s) && rows->type->kind == LF_KIND_STRUCT && rows->validity)
        lf_scope_fail(
            s, LF_UNSUPPORTED,
            "a table cannot have null rows of its own; make it the one column of a table");
    for (uint64_t first = 0, count; lf_ok(s) && first < rows->length; first += count) {
        const uint64_t room =
            writer->window_chunks * writer->compressor.chunk_rows - writer->waiting_rows;
        lf_scope step = lf_scope_open(s->err);
        lf_array *slice;

        count = LF_MIN(rows->length - first, room);
        slice = lf_make_slice(&step, rows, first, count);
        if (lf_bytes_add(&step, &writer->waiting, &slice, sizeof(void *))) {
            lf_retain(slice);
            writer->waiting_rows += count;
        }
        if (count == room)
            write_window(&step, writer);
        s->status = lf_scope_close(&step);
    }
}

static void wrap_zones(lf_scope *s, void *arg, size_t index, size_t worker)
{
    window *v = arg;
    lf_context *host = v->writer->compressor.host;
    lf_zone_map *zones = &v->writer->columns[index].zones;
    lf_array *table = zones->count ? lf_decode_for_draft(s, host, lf_zone_table(s, zones)) : NULL;
    parcel *p = lf_scope_new(s, sizeof *p + sizeof *p->slabs, finalize_parcel);
    const lf_draft *draft;
    lf_batch *batch;

    v->parcels[index] = lf_retain(p);
    if (!p || !table)
        return;
    batch = lf_batch_new(s, host);
    draft = lf_draft_array(s, batch, table, table->type, (lf_menu){LF_ANY_SCHEME}, NULL);
    lf_batch_finish(s, batch);
    lf_batch_wait(s, batch);
    p->slabs[p->slab_count++].bytes = lf_retain(lf_build_segment(s, host, lf_draft_wire(s, draft)));
}

static void write_zones(lf_scope *s, lf_writer *w)
{
    window *v = lf_scope_new(s, sizeof *v + w->column_count * sizeof(void *), finalize_window);
    lf_threads *threads = w->compressor.context->threads;

    if (!v)
        return;
    v->writer = w;
    v->count = w->column_count;
    lf_parallel_for(s, threads, v->count, wrap_zones, v);
    for (size_t i = 0; lf_ok(s) && i < v->count; i++) {
        parcel *p = v->parcels[i];

        if (p->slab_count)
            w->columns[i].zone_segment =
                place_segment(s, w, p->slabs[0].bytes, &p->slabs[0].offset);
    }
    lf_parallel_for(s, threads, v->count, write_parcel, v);
}

void lf_writer_finish(lf_scope *s, lf_writer *writer)
{
    const lf_bytes *ending;

    if (!lf_ok(s))
        return;
    if (writer->waiting_rows)
        write_window(s, writer);
    write_zones(s, writer);
    if ((ending = lf_ok(s) ? lf_build_ending(s, &writer->contents) : NULL))
        lf_replacement_write(s, writer->file, writer->contents.size, ending->data, ending->size);
    lf_replacement_commit(s, writer->file);
}

lf_status lf_write(lf_context *context, lf_array *array, const char *path,
                   const lf_compress_options *options, lf_stream stream, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    const lf_type *type = lf_given(&s, array) ? array->type : NULL;
    lf_writer *writer = lf_writer_open(&s, context, type, path, options);

    if (writer && context->gpu)
        lf_gpu_wait(&s, context->gpu, stream);
    if (writer)
        lf_writer_append(&s, writer, lf_compressor_place(&s, &writer->compressor, array));
    lf_writer_finish(&s, writer);
    return lf_scope_close(&s);
}
