/* From a file in the page cache to decoded columns. file_peers.py times other readers.
 *
 * If there is a folder FILE.parts beside --file, it is taken to hold the same rows in many files.
 */
#include "bench.h"

#include "cuda/gpu.h"
#include "io/source.h"
#include "scan/dataset.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PAIRS 21
#define REQUEST_NANOS 30000000

/* It keeps 1% of lineitem's rows, spread so evenly that no segment can be skipped. */
#define ONE_PERCENT "l_partkey % 100 = 0"

typedef struct reading {
    lf_scan_options options;
    bool decode;
    const char *path;
    const lf_reader *reader; /* if set, in place of the path */
    uint64_t bytes[2];       /* stored and decoded, as the first runs found them */
} reading;

static lf_file *open_source(const reading *r)
{
    lf_file *file;

    OK(r->reader ? lf_file_open_reader(r->reader, &file, &err)
                 : lf_file_open(r->path, &file, &err));
    return file;
}

static void read_whole(lf_scope *s, void *arg, lf_stream stream)
{
    reading *r = arg;
    lf_file *file = open_source(r);
    lf_array *table;

    OK((r->decode ? lf_file_read : lf_file_load)(context, file, &r->options, &table, &err));
    if (!r->bytes[r->decode])
        OK(lf_array_bytes(table, &r->bytes[r->decode], &err));
    lf_array_release(table);
    lf_file_release(file);
}

static void check_read(const reading *r)
{
    lf_array *table;

    OK(lf_file_read(context, bench_own(open_source(r)), &r->options, &table, &err));
    bench_check_table(table);
    lf_array_release(table);
}

/* The rows that a condition keeps, against a count of them that does not filter. */
static void check_filter(const reading *r)
{
    const lf_query_options query = {sizeof query, r->options.where};
    lf_file *file = bench_own(open_source(r));
    const lf_array *count = MAKE(lf_file_query, context, file, "count(*)", &query, NULL);

    if (MAKE(lf_file_read, context, file, &r->options)->length !=
        *(const uint64_t *)lf_node_address(count->children[0]->values))
        bench_fail("the read keeps other rows than the query counts");
}

/* Like a loop in Python, it holds each batch until it has the next. */
static void read_batches(lf_scope *s, void *arg, lf_stream stream)
{
    const reading *r = arg;
    lf_array *held = NULL, *batch;
    lf_file *file = open_source(r);
    lf_scan *scan;

    OK(lf_scan_open(context, file, &r->options, &scan, &err));
    do {
        OK(lf_scan_next(scan, &batch, &err));
        lf_array_release(held);
    } while ((held = batch));
    lf_scan_release(scan);
    lf_file_release(file);
}

/* The limit: the file's bytes to the device, with nothing done to them. It shares no code with the
 * library's pipeline, and each thread reads into one pinned buffer while its other one uploads. */
typedef struct piping {
    lf_source *source;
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

/* Notes the share of the pipe's rate that `r` reaches, with all rows and with few. */
static void time_pipe(reading *r)
{
    const uint64_t bytes = r->bytes[0];
    const size_t count = 2 * lf_threads_count(context->threads);
    piping p = {lf_source_path(&scope, bench_file()), bench_device(bytes), bytes,
                lf_scope_alloc(&scope, count, sizeof(void *))};
    reading selective = *r;

    selective.options.where = ONE_PERCENT;
    lf_source_open(&scope, p.source);
    for (size_t i = 0; bench_on_gpu() && lf_ok(&scope) && i < count; i++)
        p.stages[i] = lf_gpu_borrow_stage(&scope, context->gpu);
    OK(scope.status);
    bench_time("pread", LF_TIME_WALL, pipe_file, &p, bytes);
    bench_note("percent of the rate of pread", 100 * median_ratio(&p, r));
    bench_note("the same, keeping 1%", 100 * median_ratio(&p, &selective));
    for (size_t i = 0; bench_on_gpu() && i < count; i++)
        lf_gpu_return_stage(context->gpu, p.stages[i]);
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
        if (lf_type_is_fixed_width(file->type->fields[i].type) && !file->refusals[i].message)
            names[options.column_count++] = file->type->fields[i].name;
    return options;
}

static void time_parts(reading r)
{
    lf_bytes *folder = lf_bytes_new(&scope);

    lf_bytes_print(&scope, folder, "%s.parts", bench_file());
    OK(scope.status);
    if (access(r.path = folder->data, F_OK) != 0)
        return;
    check_read(&r);
    bench_time("parts", LF_TIME_WALL, read_whole, &r, r.bytes[0]);
}

/* The memory that a scan takes from an allocator of the caller's. */
static atomic_uint_least64_t in_use, peak;

static void *allocate_counted(void *user, size_t bytes, lf_stream stream)
{
    lf_scope s = lf_scope_open(NULL);
    const uint64_t now = atomic_fetch_add(&in_use, bytes) + bytes;

    for (uint64_t most = peak; most < now && !atomic_compare_exchange_weak(&peak, &most, now);)
        continue;
    return context->gpu ? lf_gpu_allocate(&s, context->gpu, bytes, UINT64_MAX)
                        : aligned_alloc(64, bytes);
}

static void deallocate_counted(void *user, void *data, size_t bytes, lf_stream stream)
{
    in_use -= bytes;
    if (context->gpu)
        lf_gpu_free(context->gpu, data, bytes);
    else
        free(data);
}

static void note_peak(reading r)
{
    r.options.allocate = allocate_counted;
    r.options.deallocate = deallocate_counted;
    peak = 0;
    read_batches(&scope, &r, NULL);
    bench_note("peak of the stream, in budgets", (double)peak / (double)r.options.memory_budget);
}

static void time_ways(reading r)
{
    r.options.where = ONE_PERCENT;
    check_filter(&r);
    bench_time("keep 1%", LF_TIME_WALL, read_whole, &r, r.bytes[0]);
    r.options.where = NULL;
    time_parts(r);
    bench_time("batches", LF_TIME_WALL, read_batches, &r, r.bytes[0]);
    r.options.memory_budget = r.bytes[1] / 10;
    bench_time("stream", LF_TIME_WALL, read_batches, &r, r.bytes[0]);
    note_peak(r);
    r.decode = false;
    bench_time("load", LF_TIME_WALL, read_whole, &r, r.bytes[0]);
}

static void time_file(bool all)
{
    const uint64_t start = lf_nanos();
    reading r = {choose(all), .decode = true, .path = bench_file()};
    double first;

    read_whole(&scope, &r, NULL);
    first = (double)(lf_nanos() - start) * 1e-9;
    check_read(&r);
    r.decode = false;
    read_whole(&scope, &r, NULL);
    r.decode = true;
    bench_time("lanefold", LF_TIME_WALL, read_whole, &r, r.bytes[0]);
    time_ways(r);
    time_pipe(&r);
    bench_note("seconds of the first call", first);
    bench_note("decoded bytes", (double)r.bytes[1]);
}

/* A stand-in for object storage, where each request waits before its bytes come. */
typedef struct server {
    lf_source *source;
    struct timespec delay;
    atomic_size_t requests;
} server;

static lf_status serve(void *user, uint64_t offset, void *into, size_t bytes, lf_error *cause)
{
    server *from = user;
    lf_scope s = lf_scope_open(cause);

    from->requests++;
    if (from->delay.tv_nsec)
        nanosleep(&from->delay, NULL);
    lf_source_read(&s, from->source, (lf_extent){offset, bytes}, into);
    return lf_scope_close(&s);
}

static void time_remote(void)
{
    server from = {lf_source_path(&scope, bench_file()), {.tv_nsec = REQUEST_NANOS}};
    lf_reader reader = {sizeof reader, .read = serve, .user = &from};
    reading r = {choose(true), .decode = true, .reader = &reader};
    size_t requests;

    lf_source_open(&scope, from.source);
    OK(scope.status);
    reader.bytes = from.source->size;
    check_read(&r);
    requests = from.requests;
    bench_time("lanefold", LF_TIME_WALL, read_whole, &r, reader.bytes);
    bench_time("batches", LF_TIME_WALL, read_batches, &r, reader.bytes);
    from.delay.tv_nsec = 0;
    bench_time("no delay", LF_TIME_WALL, read_whole, &r, reader.bytes);
    bench_note("requests", (double)requests);
}

BENCH_SUITE(file)
{
    for (int all = 1; bench_file() && all >= 0; all--)
        if (bench_case(QUICK, "file columns=%s", all ? "all" : "fixed"))
            time_file(all);
    if (bench_file() && bench_case(FULL, "remote delay=%dms", REQUEST_NANOS / 1000000))
        time_remote();
}
