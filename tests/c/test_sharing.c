/* Eight threads on one file, one context and one array. It is also run under TSan. */
#include "../emulator/emulator.h"
#include "check.h"

#include "cuda/gpu.h"
#include "runtime/context.h"

#include <pthread.h>

#define THREADS 8
#define MILES 81343950 /* the sum of `distance`, by pyarrow */

static lf_file *file;
static lf_array *shared;

static void must(lf_status status, const lf_error *why)
{
    if (status != LF_OK)
        fail_at(__FILE__, __LINE__, "%s", why->message);
}

#define MUST(function, ...) must(function(__VA_ARGS__, &why), &why)

/* Releases `row`. */
static void expect_miles(lf_array *row)
{
    struct ArrowDeviceArray out;
    lf_array *on_host;
    lf_error why;

    MUST(lf_download, context, row, NULL, &on_host);
    MUST(lf_export_arrow, lf_array_field(on_host, 0), NULL, &out);
    CHECK(*(const int64_t *)out.array.buffers[1] == MILES);
    out.array.release(&out.array);
    lf_array_release(on_host);
    lf_array_release(row);
}

static void *use(void *unused)
{
    const lf_scan_options options = {sizeof options, (const char *[]){"distance", "dest"}, 2};
    lf_array *table, *decoded, *compressed, *row;
    lf_error why;

    for (int round = 0; round < 2; round++) {
        MUST(lf_file_load, context, file, &options, &table);
        MUST(lf_decode, context, round % 2 ? table : shared, NULL, &decoded);
        MUST(lf_compress, context, decoded, NULL, NULL, &compressed);
        MUST(lf_query, context, compressed, "sum(distance)", NULL, NULL, &row);
        expect_miles(row);
        MUST(lf_file_query, context, file, "sum(distance)", NULL, NULL, &row);
        expect_miles(row);
        lf_array_release(compressed);
        lf_array_release(decoded);
        lf_array_release(table);
    }
    return NULL;
}

static void threads_share_a_file_and_a_context(void)
{
    const lf_scan_options options = {sizeof options, (const char *[]){"distance"}, 1};
    const emu_controls *emulator = context->gpu ? emu_find_controls() : NULL;
    pthread_t threads[THREADS];

    OK(lf_file_open("examples/data/flights.vortex", &file, &err));
    shared = MAKE(lf_file_load, context, file, &options);
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, use, NULL) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    if (emulator) /* each kernel was built by one thread */
        CHECK((size_t)emulator->calls[EMU_MODULE_LOAD] == context->gpu->kernel_index.count);
    lf_file_release(file);
}

int main(int argc, char **argv)
{
    RUN(threads_share_a_file_and_a_context);
    return 0;
}
