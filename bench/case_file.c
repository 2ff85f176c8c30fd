/* From a file in the page cache to decoded columns. file_peers.py times other readers. */
#include "bench.h"

#include "cuda/gpu.h"
#include "format/source.h"
#include "scan/file.h"

#include <stdlib.h>

#define PAIRS 21

typedef struct reading {
    lf_scan_options options;
    bool decode;
    uint64_t bytes[2]; /* stored and decoded, as the first runs found them */
} reading;

static void read_whole(lf_scope *s, void *arg, lf_stream stream)
{
    reading *r = arg;
    lf_array *table;
    lf_file *file;

    OK(lf_file_open(bench_file(), &file, &err));
    OK((r->decode ? lf_file_read : lf_file_load)(context, file, &r->options, &table, &err));
    if (!r->bytes[r->decode])
        OK(lf_array_bytes(table, &r->bytes[r->decode], &err));
    lf_array_release(table);
    lf_file_release(file);
}

static void check_read(const lf_scan_options *options)
{
    lf_array *table;
    lf_file *file;

    OK(lf_file_open(bench_file(), &file, &err));
    OK(lf_file_read(context, bench_own(file), options, &table, &err));
    bench_check_table(table);
    lf_array_release(table);
}

static void read_batches(lf_scope *s, void *arg, lf_stream stream)
{
    const reading *r = arg;
    lf_array *batch = NULL;
    lf_file *file;
    lf_scan *scan;

    OK(lf_file_open(bench_file(), &file, &err));
    OK(lf_scan_open(context, file, &r->options, &scan, &err));
    do {
        lf_array_release(batch);
        OK(lf_scan_next(scan, &batch, &err));
    } while (batch);
    lf_scan_release(scan);
    lf_file_release(file);
}

/* The limit: the file's bytes to the device, with nothing done to them. It shares no code with the
 * library's pipeline, and each thread reads into one pinned buffer while its other one uploads. */
typedef struct piping {
    const lf_source *source;
    char *to;
    uint64_t bytes;
    lf_stage **stages; /* two for each worker, which take turns */
} piping;

static void pipe_window(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const piping *p = arg;
    const uint64_t offset = index * LF_STAGE_BYTES;
    const lf_extent extent = {offset, LF_MIN(p->bytes - offset, LF_STAGE_BYTES)};
    lf_stage **own = p->stages + 2 * worker, *stage = own[0];

    if (!stage) {
        lf_source_read(s, p->source, extent, p->to + offset);
        return;
    }
    own[0] = own[1];
    own[1] = stage;
    if (lf_gpu_wait(s, context->gpu, stage->stream) &&
        lf_source_read(s, p->source, extent, stage->data) && lf_gpu_enter(s, context->gpu)) {
        (void)lf_cu(s, cuMemcpyHtoDAsync, p->to + offset, stage->data, extent.size, stage->stream);
        lf_gpu_leave();
    }
}

static void pipe_file(lf_scope *s, void *arg, lf_stream stream)
{
    const piping *p = arg;

    lf_parallel_for(s, context->threads, lf_div_up(p->bytes, LF_STAGE_BYTES), pipe_window, arg);
    for (size_t i = 0; bench_on_gpu() && i < 2 * lf_threads_count(context->threads); i++)
        lf_gpu_wait(s, context->gpu, p->stages[i]->stream);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Both depend on the host's memory, whose speed drifts where others share it. So they take turns.
 */
static double median_ratio(piping *p, reading *r)
{
    double ratios[PAIRS];

    for (size_t i = 0; i < PAIRS; i++) {
        const uint64_t start = lf_nanos();
        uint64_t middle;

        pipe_file(&scope, p, NULL);
        OK(scope.status);
        middle = lf_nanos();
        read_whole(&scope, r, NULL);
        ratios[i] = (double)(middle - start) / (double)(lf_nanos() - middle);
    }
    qsort(ratios, PAIRS, sizeof *ratios, ascending);
    return ratios[PAIRS / 2];
}

/* Returns the share of the pipe's rate that `r` reaches. */
static double time_pipe(reading *r)
{
    const uint64_t bytes = r->bytes[0];
    const size_t count = 2 * lf_threads_count(context->threads);
    piping p = {lf_source_path(&scope, bench_file()), bench_device(bytes), bytes,
                lf_scope_alloc(&scope, count, sizeof(void *))};
    double ratio;

    for (size_t i = 0; bench_on_gpu() && lf_ok(&scope) && i < count; i++)
        p.stages[i] = lf_gpu_borrow_stage(&scope, context->gpu);
    OK(scope.status);
    bench_time("pread", LF_TIME_WALL, pipe_file, &p, bytes);
    ratio = median_ratio(&p, r);
    for (size_t i = 0; bench_on_gpu() && i < count; i++)
        lf_gpu_return_stage(context->gpu, p.stages[i]);
    return ratio;
}

static lf_scan_options choose(bool all)
{
    lf_scan_options options = {.size = sizeof options};
    const char **names;
    lf_file *file;

    if (all)
        return options;
    OK(lf_file_open(bench_file(), &file, &err));
    bench_own(file);
    options.columns = names = bench_host(file->type->field_count * sizeof(void *));
    for (size_t i = 0; i < file->type->field_count; i++)
        if (lf_type_is_fixed_width(file->type->fields[i].type) && !file->refusals[i])
            names[options.column_count++] = file->type->fields[i].name;
    return options;
}

BENCH_SUITE(file)
{
    for (int all = 1; bench_file() && all >= 0; all--) {
        const uint64_t start = lf_nanos();
        double first, ratio;
        reading r;

        if (!bench_case(QUICK, "file columns=%s", all ? "all" : "fixed"))
            continue;
        r = (reading){choose(all), .decode = true};
        read_whole(&scope, &r, NULL);
        first = (double)(lf_nanos() - start) * 1e-9;
        check_read(&r.options);
        r.decode = false;
        read_whole(&scope, &r, NULL);
        r.decode = true;
        bench_time("lanefold", LF_TIME_WALL, read_whole, &r, r.bytes[0]);
        ratio = time_pipe(&r);
        r.options.memory_budget = r.bytes[1] / 10;
        bench_time("stream", LF_TIME_WALL, read_batches, &r, r.bytes[0]);
        r.decode = false;
        bench_time("load", LF_TIME_WALL, read_whole, &r, r.bytes[0]);
        bench_note("percent of the rate of pread", 100 * ratio);
        bench_note("seconds of the first call", first);
        bench_note("decoded bytes", (double)r.bytes[1]);
    }
}
