/* What only a real GPU shows: the caller's stream, CUDA graphs, and more than 2^32 rows. */
#include "cuda/gpu.h"
#include "runtime/context.h"

#include "check.h"

#include <dlfcn.h>

static void *new_stream(void)
{
    void *stream;

    CHECK(lf_driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) == 0);
    return stream;
}

static void work_waits_behind_a_slow_producer(void)
{
    enum { ROWS = 1 << 20, SLOW_BYTES = 1 << 28 };
    const lf_memory input = on_device(host_bytes(ROWS), ROWS, 0);
    const lf_memory busy = on_device(host_bytes(SLOW_BYTES), SLOW_BYTES, 0);
    lf_array *array = MAKE(lf_array_for, MAKE(lf_array_wrap, LF_U8, input, ROWS), 1);
    void *stream = new_stream();

    MAKE(lf_decode, context, array, stream); /* so that the next one need not compile */
    for (int i = 0; i < 500; i++)
        CHECK(lf_driver.cuMemsetD8Async((void *)busy.data, 1, SLOW_BYTES, stream) == 0);
    CHECK(lf_driver.cuMemsetD8Async((void *)input.data, 41, ROWS, stream) == 0);
    EXPECT(MAKE(lf_decode, context, array, stream), LF_U8, memset(host_bytes(ROWS), 42, ROWS), NULL,
           ROWS);
    lf_driver.cuStreamDestroy(stream);
}

static void a_run_can_be_captured_in_a_graph(void)
{
    enum { ROWS = 100000 };
    const lf_memory memory = on_device(host_bytes(ROWS), ROWS, 0);
    const lf_output into = {sizeof into, (void *)memory.data, ROWS};
    lf_array *array = MAKE(lf_array_for, MAKE(lf_array_wrap, LF_U8, memory, ROWS), 2);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *stream = new_stream(), *graph, *executable;
    int (*begin)(void *, int), (*end)(void *, void **), (*launch)(void *, void *);
    int (*instantiate)(void **, void *, unsigned long long);
    lf_scope s = lf_scope_open(&err);
    lf_plan *plan;

    lf_load_symbol(&s, driver, "cuStreamBeginCapture_v2", &begin);
    lf_load_symbol(&s, driver, "cuStreamEndCapture", &end);
    lf_load_symbol(&s, driver, "cuGraphInstantiateWithFlags", &instantiate);
    lf_load_symbol(&s, driver, "cuGraphLaunch", &launch);
    OK(s.status);
    OK(lf_prepare_decode(context, array, &into, &plan, &err));
    CHECK(begin(stream, 0) == 0);
    OK(lf_plan_run(plan, stream, &err));
    CHECK(end(stream, &graph) == 0 && instantiate(&executable, graph, 0) == 0);
    for (int i = 0; i < 3; i++)
        CHECK(launch(executable, stream) == 0);
    OK(lf_plan_wait(plan, &err));
    lf_plan_release(plan);
    CHECK(memcmp(to_host(memory.data, ROWS), memset(host_bytes(ROWS), 6, ROWS), ROWS) == 0);
}

static void rows_and_run_ends_pass_32_bits(void)
{
    const uint64_t rows = (UINT64_C(1) << 32) + 5, ends[] = {3, rows - 4, rows};
    const uint8_t values[] = {7, 8, 9}, last_runs[] = {8, 8, 9, 9, 9, 9};
    const uint8_t last_counts[] = {0, 1, 2, 3, 4, 5};
    lf_array *keys = plain(LF_U64, ends, 3), *table = plain(LF_U8, values, 3);
    lf_array *runs = MAKE(lf_decode, context, MAKE(lf_array_run_end, keys, table, 0, rows), NULL);
    lf_array *counts = MAKE(lf_decode, context, MAKE(lf_array_sequence, LF_U8, 0, 1, rows), NULL);

    counts = MAKE(lf_decode, context, MAKE(lf_array_for, counts, 1), NULL);
    EXPECT(MAKE(lf_array_slice, runs, rows - 6, 6), LF_U8, last_runs, NULL, 6);
    EXPECT(MAKE(lf_array_slice, counts, rows - 6, 6), LF_U8, last_counts, NULL, 6);
}

static void expressions_pass_32_bits(void)
{
    const uint64_t rows = (UINT64_C(1) << 32) + 64;
    lf_array *counting = MAKE(lf_array_sequence, LF_U64, 0, 1, rows);
    lf_array *table = MAKE(lf_array_struct, (const char *[]){"a"}, &counting, 1);
    lf_array *bits =
        MAKE(lf_decode, context, MAKE(lf_array_eval, "a * 2 >= 8589934598", table), NULL);
    uint8_t expected[128];

    for (size_t i = 0; i < 128; i++)
        expected[i] = i >= 67;
    EXPECT(MAKE(lf_array_slice, bits, rows - 128, 128), LF_BOOL, expected, NULL, 128);
}

int main(int argc, char **argv)
{
    const lf_context_options options = {.size = sizeof options,
                                        .device = getenv("LANEFOLD_TEST_DEVICE")};
    lf_scope s = lf_scope_open(&err);
    lf_context *probe;

    if (lf_context_create(&options, &probe, &err) != LF_OK || lf_context_device(probe) == LF_HOST) {
        puts("skipped: these need a real GPU");
        lf_context_release(probe);
        return 77;
    }
    CHECK(lf_gpu_enter(&s, probe->gpu));
    RUN(work_waits_behind_a_slow_producer);
    RUN(a_run_can_be_captured_in_a_graph);
    RUN(rows_and_run_ends_pass_32_bits);
    RUN(expressions_pass_32_bits);
    return 0;
}
