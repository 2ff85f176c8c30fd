/* Making bundles. The device halves are locate.cuh and gather.cuh. */
#include "loader/window.h"

#include "plan/launch.h"
#include "runtime/side_stream.h"
#include "runtime/transfer.h"
#include "sinks/decode/decode.h"
#include "sinks/ordered/ordered.h"

/* The CPU finds and prefetches this many records before it reads the first. */
#define TILE_ROWS 64
#define TASK_ROWS 2048

typedef struct output {
    const lf_tensor_spec *spec;
    lf_buffer *buffer;
    uint64_t pitch;
    lf_buffer *bounds; /* For ragged values, on the host: where each batch starts, then the end. */
} output;

struct lf_bundle {
    lf_object object;
    uint64_t rows, batch_rows, batches;
    size_t count;
    output outputs[];
};

/* Jobs that run together. The first round of a bundle also finds its records. */
typedef struct gather_round {
    const lf_locate_args *locate;
    bool locates;
    lf_bytes *jobs;
    lf_isa isa;
} gather_round;

/* The CPU writes a row at a time, with code for each size of value. */
LF_INLINE void write_fields(lf_place place, u64 first, u64 count, void *restrict out, u32 size)
{
    for (u64 i = 0; i < count; i++)
        lf_write_value(out, size, i, lf_read_field(place, first + i));
}

/* Returns how many values that was. */
LF_INLINE u64 write_list(const lf_gather_job *job, lf_place place, void *restrict out, u32 size)
{
    const lf_record_field elements = lf_field_at(place.block, job->elements);
    const u64 start = lf_read_field(place, job->field + LF_LIST_START);
    const u64 length = lf_read_field(place, job->field + LF_LIST_LENGTH);

    for (u64 i = 0; i < length; i++)
        lf_write_value(out, size, i, lf_read_element(place.block, elements, start + i));
    if (job->kind == LF_GATHER_VALUES)
        return length;
    for (u64 i = length; i < job->width; i++)
        lf_write_value(out, size, i, job->fill);
    return job->width;
}

LF_INLINE void write_rows(const lf_gather_job *job, u64 row, u64 end, u32 size)
{
    while (row < end) {
        const u64 batch = row / job->batch_rows, first = batch * job->batch_rows;
        const u64 stop = LF_MIN(end, first + job->batch_rows);
        const u64 at =
            job->kind == LF_GATHER_VALUES
                ? lf_values_start(batch, job->sums[first]) + job->sums[row] - job->sums[first]
                : batch * job->pitch + (row - first) * job->width;
        char *out = (char *)job->out + at * size;

        for (; job->kind == LF_GATHER_FIELDS && row < stop; row++, out += job->width * size)
            write_fields(job->places[row], job->field, job->width, out, size);
        for (; row < stop; row++)
            out += write_list(job, job->places[row], out, size) * size;
    }
}

/* A prefetch holds up what follows it until its page is found. Back to back, they wait together. */
LF_INLINE void locate_tile(const lf_locate_args *args, u64 first, u64 end)
{
    for (u64 row = first; row < end; row++)
        args->places[row] = lf_locate_record(args, row);
    for (u64 row = first; row < end; row++) {
        const char *record = (const char *)args->places[row].block + args->places[row].bit / 8;

        __builtin_prefetch(record);
        __builtin_prefetch(record + LF_MIN(args->record_bytes, 64));
        __builtin_prefetch(record + LF_MIN(args->record_bytes, 128));
    }
}

LF_INLINE void run_tile(const gather_round *r, u64 first, u64 end)
{
    if (r->locates)
        locate_tile(r->locate, first, end);
    for (size_t i = 0; i < LF_ITEM_COUNT(*r->jobs, lf_gather_job); i++) {
        const lf_gather_job job = LF_ITEMS(*r->jobs, lf_gather_job)[i];

#define WRITE_ROWS(T)                                                                              \
    if (job.size == sizeof(T) && job.kind != LF_GATHER_OFFSETS)                                    \
        write_rows(&job, first, end, sizeof(T));
        LF_EACH_WORD(WRITE_ROWS)
    }
}

LF_FOR_EACH_ISA(void, tile_fns, (const gather_round *r, u64 first, u64 end),
                run_tile(r, first, end))

static void run_task(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const gather_round *r = arg;
    const u64 end = LF_MIN((index + 1) * TASK_ROWS, r->locate->rows);

    for (u64 first = index * TASK_ROWS; first < end; first += TILE_ROWS)
        tile_fns[r->isa](r, first, LF_MIN(first + TILE_ROWS, end));
}

static void run_on_cpu(lf_scope *s, lf_context *context, gather_round *r)
{
    const lf_gather_job *jobs = LF_ITEMS(*r->jobs, lf_gather_job);

    lf_parallel_for(s, context->threads, lf_div_up(r->locate->rows, TASK_ROWS), run_task, r);
    for (size_t i = 0; lf_ok(s) && i < LF_ITEM_COUNT(*r->jobs, lf_gather_job); i++)
        for (u64 index = 0; jobs[i].kind == LF_GATHER_OFFSETS && index < jobs[i].count; index++)
            lf_write_offset(&jobs[i], index);
}

static void run_on_gpu(lf_scope *s, lf_context *context, const gather_round *r, lf_stream stream)
{
    const lf_gather_job *jobs = LF_ITEMS(*r->jobs, lf_gather_job);
    lf_plan *plan = lf_plan_once(s, context, stream);

    if (plan && r->locates)
        lf_plan_launch_source(s, plan, "#include \"loader/locate.cuh\"\n",
                              (unsigned)lf_div_up(r->locate->rows, LF_GATHER_THREADS),
                              LF_GATHER_THREADS, r->locate, sizeof *r->locate);
    for (size_t i = 0; lf_ok(s) && i < LF_ITEM_COUNT(*r->jobs, lf_gather_job); i++)
        lf_plan_launch_source(s, plan, "#include \"loader/gather.cuh\"\n",
                              (unsigned)lf_div_up(jobs[i].count, LF_GATHER_THREADS),
                              LF_GATHER_THREADS, &jobs[i], sizeof *jobs);
    lf_plan_execute(s, lf_plan_seal(s, plan), stream);
}

/* Runs the round's jobs, waits, and makes it the next round. */
static void run(lf_scope *s, lf_context *context, gather_round *r, lf_stream stream)
{
    if (!lf_ok(s) || !r->jobs->size)
        return;
    if (context->gpu)
        run_on_gpu(s, context, r, stream);
    else
        run_on_cpu(s, context, r);
    r->locates = false;
    r->jobs->size = 0;
}

static lf_gather_job job_of(const lf_bundle *bundle, const lf_tensor_spec *spec, lf_place *places)
{
    return (lf_gather_job){.places = places,
                           .count = bundle->rows * spec->width,
                           .rows = bundle->rows,
                           .batch_rows = bundle->batch_rows,
                           .width = spec->width,
                           .fill = spec->fill,
                           .kind = spec->kind,
                           .size = (u32)lf_ptype_size(lf_tensor_storage(spec)),
                           .field = (u32)spec->field,
                           .elements = (u32)spec->elements};
}

static void add_job(lf_scope *s, lf_context *context, gather_round *r, output *out,
                    lf_gather_job job, uint64_t values)
{
    out->buffer = lf_retain(lf_allocate(s, context, context->device, values * job.size));
    job.out = out->buffer ? out->buffer->data : NULL;
    job.pitch = out->pitch;
    lf_bytes_add(s, r->jobs, &job, sizeof job);
}

/* Has the lengths of ragged lists written after the first of the `sums` that it returns. */
static lf_buffer *add_lengths(lf_scope *s, lf_context *context, gather_round *r, lf_gather_job job)
{
    lf_buffer *sums = lf_allocate(s, context, context->device, (job.rows + 1) * sizeof(u64));

    job.out = sums ? sums->data + sizeof(u64) : NULL;
    job.kind = LF_GATHER_FIELDS;
    job.size = sizeof(u64);
    job.field += LF_LIST_LENGTH;
    job.pitch = job.batch_rows;
    lf_bytes_add(s, r->jobs, &job, sizeof job);
    return sums;
}

/* Adds up those lengths in place, and returns the bounds of the batches. */
static lf_buffer *sum_lengths(lf_scope *s, lf_context *context, const lf_bundle *bundle,
                              lf_buffer *sums, lf_stream stream)
{
    lf_plan *plan = lf_plan_once(s, context, stream);
    lf_node *all = lf_node_plain(s, LF_U64, sums, bundle->rows + 1);
    lf_node *rows = lf_node_sequence(s, LF_U64, 0, bundle->batch_rows, bundle->batches + 1);
    lf_array *bounds;

    rows = lf_node_binary(s, LF_LEAST, rows, lf_node_literal(s, rows, (int64_t)bundle->rows));
    if (!lf_ok(s))
        return NULL;
    lf_plan_clear(s, plan, sums->data, sizeof(u64));
    lf_plan_prefix_sum(s, plan, all, false, sums->data);
    bounds = lf_plan_decode(s, plan, lf_make_numbers(s, lf_node_gather(s, rows, all), NULL), NULL);
    lf_plan_execute(s, lf_plan_seal(s, plan), stream);
    bounds = lf_move_array(s, context, bounds, LF_HOST);
    return bounds ? bounds->values->is.buffer : NULL;
}

/* The values cannot be allocated before they are counted. out[1] is their offsets. */
static void add_ragged(lf_scope *s, lf_context *context, gather_round *r, lf_bundle *bundle,
                       output *out, lf_buffer *sums, lf_stream stream)
{
    lf_gather_job values = job_of(bundle, out[0].spec, r->locate->places);
    lf_gather_job offsets = job_of(bundle, out[1].spec, r->locate->places);

    if (!(out->bounds = lf_retain(sum_lengths(s, context, bundle, sums, stream))))
        return;
    values.sums = offsets.sums = (const u64 *)sums->data;
    values.count = ((const u64 *)out->bounds->data)[bundle->batches];
    offsets.count += bundle->batches;
    out[1].pitch = lf_round_up(bundle->batch_rows + 1, LF_BATCH_ALIGNMENT);
    add_job(s, context, r, &out[0], values, lf_values_start(bundle->batches, values.count));
    add_job(s, context, r, &out[1], offsets, bundle->batches * out[1].pitch);
}

/* The arguments of lf_array_permutation, from the bundle's first row on. */
static lf_permutation_args permutation_of(lf_scope *s, const lf_bundle_order *order)
{
    const lf_node *node = lf_node_permutation(s, order->window->rows, order->seed);
    lf_permutation_args args = {0};

    if (node)
        node->is.op->bind(&node->is, order->first, NULL, &args);
    return args;
}

static lf_locate_args locate_args(lf_scope *s, lf_context *context, const lf_bundle_order *order)
{
    const u64 *starts = (const u64 *)order->window->index->data;
    const size_t count = lf_block_count(order->window->blocks);
    const lf_buffer *places =
        lf_allocate(s, context, context->device, order->rows * sizeof(lf_place));

    return (lf_locate_args){permutation_of(s, order),
                            starts,
                            (const lf_window_block *)(starts + count),
                            count,
                            places ? (lf_place *)places->data : NULL,
                            order->rows,
                            order->window->record_bytes};
}

static void fill(lf_scope *s, lf_context *context, lf_bundle *bundle, const lf_bundle_order *order)
{
    lf_stream stream = lf_side_stream(s, context);
    const lf_locate_args locate = locate_args(s, context, order);
    lf_buffer **sums = lf_scope_alloc(s, bundle->count, sizeof(void *));
    gather_round r = {&locate, true, lf_bytes_new(s), context->isa};

    for (size_t i = 0; lf_ok(s) && i < bundle->count; i++) {
        output *out = &bundle->outputs[i];
        const lf_gather_job job = job_of(bundle, out->spec, locate.places);

        out->pitch = lf_round_up(bundle->batch_rows * job.width, LF_BATCH_ALIGNMENT);
        if (job.kind == LF_GATHER_VALUES)
            sums[i] = add_lengths(s, context, &r, job);
        else if (job.kind != LF_GATHER_OFFSETS)
            add_job(s, context, &r, out, job, bundle->batches * out->pitch);
    }
    run(s, context, &r, stream);
    for (size_t i = 0; lf_ok(s) && i < bundle->count; i++)
        if (sums[i])
            add_ragged(s, context, &r, bundle, &bundle->outputs[i], sums[i], stream);
    run(s, context, &r, stream);
}

static void finalize(void *self)
{
    lf_bundle *bundle = self;

    for (size_t i = 0; i < bundle->count; i++) {
        lf_release(bundle->outputs[i].buffer);
        lf_release(bundle->outputs[i].bounds);
    }
}

lf_bundle *lf_bundle_new(lf_scope *s, lf_context *context, const lf_tensor_set *set,
                         const lf_bundle_order *order)
{
    lf_bundle *bundle = lf_scope_new(s, sizeof *bundle + set->count * sizeof(output), finalize);

    if (!bundle)
        return NULL;
    bundle->rows = order->rows;
    bundle->batch_rows = order->batch_rows;
    bundle->batches = order->batches;
    bundle->count = set->count;
    for (size_t i = 0; i < set->count; i++)
        bundle->outputs[i].spec = &set->specs[i];
    fill(s, context, bundle, order);
    return lf_ok(s) ? bundle : NULL;
}

uint64_t lf_bundle_batches(const lf_bundle *bundle)
{
    return bundle->batches;
}

lf_array *lf_bundle_tensor(lf_scope *s, const lf_bundle *bundle, uint64_t batch, size_t index)
{
    const output *out = &bundle->outputs[index];
    const lf_tensor_spec *spec = out->spec;
    const lf_ptype type = lf_tensor_storage(spec);
    const uint64_t rows = LF_MIN(bundle->batch_rows, bundle->rows - batch * bundle->batch_rows);
    uint64_t first = batch * out->pitch;
    uint64_t count = rows * spec->width + (spec->kind == LF_GATHER_OFFSETS);
    lf_buffer *part;
    lf_array *values;

    if (out->bounds) {
        const u64 *bounds = (const u64 *)out->bounds->data + batch;

        first = lf_values_start(batch, bounds[0]);
        count = bounds[1] - bounds[0];
    }
    part = lf_buffer_part(s, out->buffer, lf_ptype_bytes(type, first), lf_ptype_bytes(type, count));
    values = lf_make_numbers(s, lf_node_plain(s, type, part, count), NULL);
    if (!values || !spec->is_matrix)
        return values;
    return lf_make_fixed_size(
        s, lf_type_list(s, LF_KIND_FIXED_LIST, values->type, (uint32_t)spec->width, false), rows,
        values, NULL);
}
