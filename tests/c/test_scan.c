/* What only C sees of files and scans: who frees what, the device stream, and the memory budget.
 * tests/python compares the values with their source. */
#include "check.h"

#include "cuda/gpu.h"
#include "runtime/context.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#define DEMO "examples/data/flights.vortex"
#define DEMO_ROWS 80789

static const char *const numbers[] = {"dep_delay", "distance", "time_hour", "flight"};
static const lf_scan_options some = {
    .size = sizeof some, .columns = numbers, .column_count = sizeof numbers / sizeof *numbers};

typedef struct remote {
    char *data;
    size_t size;
    bool broken;
    atomic_int releases;
} remote;

static remote read_demo(void)
{
    FILE *stream = fopen(DEMO, "rb");
    remote demo = {host_bytes(2 << 20)};

    CHECK(stream);
    demo.size = fread(demo.data, 1, 2 << 20, stream);
    fclose(stream);
    return demo;
}

static lf_status read_remote(void *user, uint64_t offset, void *into, size_t bytes, lf_error *cause)
{
    const remote *from = user;

    CHECK(offset + bytes <= from->size);
    memcpy(into, from->data + offset, bytes);
    return from->broken ? LF_IO : LF_OK;
}

static void count_release(void *user)
{
    ((remote *)user)->releases++;
}

static lf_status open_remote(remote *from, lf_file **out)
{
    const lf_reader reader = {sizeof reader, from->size, NULL, read_remote, count_release, from};

    return lf_file_open_reader(&reader, out, &err);
}

static void a_failed_open_releases_its_source(void)
{
    remote demo = read_demo();
    lf_file *file;

    demo.size--;
    FAILS(open_remote(&demo, &file), LF_CORRUPT, "truncated");
    CHECK(!file && demo.releases == 1);
    FAILS(lf_file_open_memory((lf_memory){demo.data, demo.size, LF_CUDA(0), count_release, &demo},
                              &file, &err),
          LF_INVALID, "host memory");
    CHECK(!file && demo.releases == 2);
}

static void a_data_set_releases_all_its_readers(void)
{
    remote demo = read_demo();
    const lf_reader reader = {sizeof reader, demo.size, NULL, read_remote, count_release, &demo};
    const lf_dataset_source sources[] = {{.reader = &reader, .relative_path = "k=1/a"},
                                         {.reader = &reader, .relative_path = "k=2/a"},
                                         {.path = "no such file *"},
                                         {.reader = &reader},
                                         {.path = DEMO, .reader = &reader}};
    const lf_dataset_options second = {sizeof second, "k = 2"};
    lf_file *file;

    OK(lf_file_open_dataset(sources, 2, &second, &file, &err));
    CHECK(lf_file_rows(file) == DEMO_ROWS && demo.releases == 1);
    lf_file_release(file);
    CHECK(demo.releases == 2);
    FAILS(lf_file_open_dataset(sources, 4, NULL, &file, &err), LF_NOT_FOUND, "no such file *");
    CHECK(!file && demo.releases == 5);
    FAILS(lf_file_open_dataset(sources + 3, 2, NULL, &file, &err), LF_INVALID, "exactly one");
    CHECK(demo.releases == 7);
    FAILS(lf_file_open_dataset(sources, 0, NULL, &file, &err), LF_INVALID, "at least one");
}

static void missing_arguments_are_invalid(void)
{
    const lf_description *description;
    struct ArrowSchema schema;
    lf_file *file = NULL;
    lf_scan *scan;
    size_t count;

    FAILS(lf_file_open(NULL, &file, &err), LF_INVALID, "path");
    FAILS(lf_file_open_reader(NULL, &file, &err), LF_INVALID, "reader");
    FAILS(lf_file_concat((lf_file *[]){NULL}, 1, &file, &err), LF_INVALID, "files");
    FAILS(lf_file_schema(NULL, NULL, &schema, &err), LF_INVALID, "file");
    FAILS(lf_file_load(context, NULL, NULL, &made, &err), LF_INVALID, "file");
    FAILS(lf_file_splits(NULL, NULL, &(lf_range){0}, 1, &count, &err), LF_INVALID, "file");
    FAILS(lf_file_describe(NULL, NULL, &description, &err), LF_INVALID, "file");
    FAILS(lf_scan_open(context, NULL, NULL, &scan, &err), LF_INVALID, "file");
    FAILS(lf_scan_next(NULL, &made, &err), LF_INVALID, "scan");
    OK(lf_file_open(DEMO, &file, &err));
    FAILS(lf_file_load(NULL, file, &some, &made, &err), LF_INVALID, "context");
    lf_file_release(file);
}

/* The first flights left 2, 4, 2 and -1 minutes late. */
static void arrays_outlive_a_file_in_memory_at_any_address(void)
{
    remote demo = read_demo();
    lf_array *table;
    lf_file *file;

    memmove(demo.data + 1, demo.data, demo.size);
    OK(lf_file_open_memory((lf_memory){demo.data + 1, demo.size}, &file, &err));
    table = MAKE(lf_file_load, context, file, &some);
    lf_file_release(file);
    EXPECT(MAKE(lf_array_slice, lf_array_field(table, 0), 0, 4), LF_F64, ((double[]){2, 4, 2, -1}),
           NULL, 4);
}

static void device_stream(bool broken)
{
    const ArrowDeviceType type =
        lf_context_device(context) == LF_HOST ? ARROW_DEVICE_CPU : ARROW_DEVICE_CUDA;
    lf_scan_options options = some;
    struct ArrowDeviceArrayStream stream;
    struct ArrowDeviceArray batch;
    struct ArrowSchema schema;
    remote demo = read_demo();
    int64_t rows = 0;
    lf_file *file;
    lf_scan *scan;
    int code;

    options.batch_rows = 30000;
    OK(open_remote(&demo, &file));
    OK(lf_scan_open(context, file, &options, &scan, &err));
    OK(lf_scan_export_device_stream(scan, &stream, &err));
    lf_scan_release(scan);
    lf_file_release(file);
    demo.broken = broken;

    CHECK(stream.device_type == type && stream.get_schema(&stream, &schema) == 0);
    CHECK(schema.n_children == 4 && strcmp(schema.children[2]->format, "tss:UTC") == 0);
    schema.release(&schema);
    while ((code = stream.get_next(&stream, &batch)) == 0 && batch.array.release) {
        const int64_t *distances = to_host(batch.array.children[1]->buffers[1], 8);

        CHECK(batch.device_type == type && batch.array.length <= 30000);
        CHECK(rows > 0 || distances[0] == 1400);
        rows += batch.array.length;
        batch.array.release(&batch.array);
    }
    CHECK(broken ? code == EIO && strstr(stream.get_last_error(&stream), "the reader failed")
                 : code == 0 && rows == DEMO_ROWS);
    CHECK(demo.releases == 0);
    stream.release(&stream);
    CHECK(demo.releases == 1 && !stream.release);
}

static void the_device_stream_holds_its_scan(void)
{
    device_stream(false);
}

static void the_device_stream_reports_a_failed_read(void)
{
    device_stream(true);
}

static atomic_size_t in_use, peak;

static void *allocate(void *user, size_t bytes)
{
    const size_t now = atomic_fetch_add(&in_use, bytes) + bytes;

    for (size_t seen = peak; seen < now && !atomic_compare_exchange_weak(&peak, &seen, now);)
        continue;
    return aligned_alloc(64, bytes);
}

static void deallocate(void *user, void *data, size_t bytes)
{
    in_use -= bytes;
    free(data);
}

static lf_file *open_copies(size_t count)
{
    lf_dataset_source *sources = host_bytes(count * sizeof *sources);
    lf_file *file;

    for (size_t i = 0; i < count; i++)
        sources[i].path = DEMO;
    OK(lf_file_open_dataset(sources, count, NULL, &file, &err));
    return file;
}

/* Holds each batch while it asks for the next. */
static uint64_t count_rows(lf_context *on, lf_file *file, const lf_scan_options *options)
{
    lf_array *held = NULL, *batch;
    uint64_t rows = 0;
    lf_scan *scan;

    OK(lf_scan_open(on, file, options, &scan, &err));
    do {
        OK(lf_scan_next(scan, &batch, &err));
        lf_array_release(held);
        held = batch;
        rows += batch ? lf_array_length(batch) : 0;
    } while (batch);
    lf_scan_release(scan);
    return rows;
}

static void a_scan_keeps_to_its_budget(void)
{
    enum { COPIES = 100, BUDGET = 3 << 20, FROM_NEWARK = 29420 };
    const lf_context_options counted = {.size = sizeof counted,
                                        .device = "cpu",
                                        .threads = 8,
                                        .allocate = allocate,
                                        .deallocate = deallocate};
    lf_scan_options options = some;
    lf_file *file = open_copies(COPIES);
    lf_context *counting;

    options.memory_budget = BUDGET;
    OK(lf_context_create(&counted, &counting, &err));
    CHECK(count_rows(counting, file, &options) == (uint64_t)COPIES * DEMO_ROWS);
    options.where = "origin = 'EWR'";
    CHECK(count_rows(counting, file, &options) == (uint64_t)COPIES * FROM_NEWARK);
    CHECK(peak > BUDGET / 4 && peak <= BUDGET && in_use == 0);

    /* With this much room, the morsels of a batch run side by side. */
    options = (lf_scan_options){sizeof options, .memory_budget = 200 << 20};
    CHECK(count_rows(counting, file, &options) == (uint64_t)COPIES * DEMO_ROWS);
    CHECK(peak > options.memory_budget / 4 && peak <= options.memory_budget && in_use == 0);
    lf_context_release(counting);
    lf_file_release(file);
}

/* A stream-ordered allocator over the driver's. The library never uses the caller's stream itself,
 * so any address can stand for it. */
static char callers_stream;

static void *allocate_on(void *user, size_t bytes, lf_stream stream)
{
    lf_scope s = lf_scope_open(NULL);

    CHECK(user == &callers_stream && (stream == user) == !context->gpu);
    in_use += bytes;
    return context->gpu ? lf_gpu_allocate(&s, context->gpu, bytes, UINT64_MAX)
                        : aligned_alloc(64, bytes);
}

static void deallocate_on(void *user, void *data, size_t bytes, lf_stream stream)
{
    CHECK(stream == &callers_stream);
    in_use -= bytes;
    if (context->gpu)
        lf_gpu_free(context->gpu, data, bytes);
    else
        free(data);
}

static void results_are_freed_on_the_callers_stream(void)
{
    lf_scan_options options = some;
    lf_file *file = open_copies(2);
    lf_array *batch, *table;
    lf_scan *scan;

    options.batch_rows = 20000;
    options.stream = options.user = &callers_stream;
    options.allocate = allocate_on;
    FAILS(lf_scan_open(context, file, &options, &scan, &err), LF_INVALID, "both");
    options.deallocate = deallocate_on;
    OK(lf_scan_open(context, file, &options, &scan, &err));
    OK(lf_scan_next(scan, &batch, &err));
    lf_scan_release(scan);
    CHECK(in_use >= 20000 * 32 && in_use < 2 * 20000 * 32);
    OK(lf_file_read(context, file, &options, &table, &err));
    lf_file_release(file);
    CHECK(in_use >= 2 * DEMO_ROWS * 32);
    CHECK(lf_array_length(table) == 2 * (uint64_t)DEMO_ROWS);
    lf_array_release(batch);
    lf_array_release(table);
    CHECK(in_use == 0);
}

static void *cancel(void *scan)
{
    lf_scan_cancel(scan);
    return NULL;
}

static void another_thread_cancels_a_scan(void)
{
    lf_scan_options options = some;
    lf_file *file = open_copies(50);
    lf_array *batch;
    pthread_t other;
    lf_scan *scan;

    options.batch_rows = 1000;
    OK(lf_scan_open(context, file, &options, &scan, &err));
    OK(lf_scan_next(scan, &batch, &err));
    lf_array_release(batch);
    CHECK(pthread_create(&other, NULL, cancel, scan) == 0);
    while (lf_scan_next(scan, &batch, &err) == LF_OK && batch)
        lf_array_release(batch);
    pthread_join(other, NULL);
    FAILS(lf_scan_next(scan, &batch, &err), LF_CANCELLED, "cancelled");
    lf_scan_release(scan);
    lf_file_release(file);
}

int main(int argc, char **argv)
{
    RUN(a_failed_open_releases_its_source);
    RUN(a_data_set_releases_all_its_readers);
    RUN(missing_arguments_are_invalid);
    RUN(arrays_outlive_a_file_in_memory_at_any_address);
    RUN(the_device_stream_holds_its_scan);
    RUN(the_device_stream_reports_a_failed_read);
    RUN(a_scan_keeps_to_its_budget);
    RUN(results_are_freed_on_the_callers_stream);
    RUN(another_thread_cancels_a_scan);
    return 0;
}
