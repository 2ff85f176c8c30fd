/* The counts of nulls in exports. libcudf ignores the bitmap of an array whose count is unknown. */
#include "../emulator/emulator.h"
#include "check.h"

#include "cuda/gpu.h"
#include "runtime/context.h"

enum { ROWS = 300 };

static int64_t nulls_exported(lf_array *array)
{
    struct ArrowDeviceArray out;
    int64_t count;

    OK(lf_export_arrow(array, NULL, &out, &err));
    count = out.array.n_children ? out.array.children[0]->null_count : out.array.null_count;
    out.array.release(&out.array);
    return count;
}

static int64_t nulls_between(const uint8_t *bitmap, size_t first, size_t end)
{
    int64_t count = 0;

    for (size_t row = first; row < end; row++)
        count += !(bitmap[row / 8] >> row % 8 & 1);
    return count;
}

/* A column in the caller's memory, on the test's device. `bitmap` gets a copy of its validity. */
static lf_array *nullable_column(uint8_t bitmap[(ROWS + 7) / 8])
{
    const size_t bytes = (ROWS + 7) / 8;

    for (size_t i = 0; i < bytes; i++)
        bitmap[i] = (uint8_t)random_bits();
    return MAKE(lf_array_masked, plain(LF_U8, host_bytes(ROWS), ROWS),
                MAKE(lf_array_wrap, LF_BOOL, on_device(bitmap, bytes, 0), ROWS));
}

static void slices_of_any_memory_are_counted(void)
{
    static const size_t slices[][2] = {{0, ROWS}, {8, 136}, {64, 128}, {16, 19}, {8, 8}};
    uint8_t bitmap[(ROWS + 7) / 8];
    lf_array *columns[3] = {nullable_column(bitmap)};

    columns[1] = MAKE(lf_decode, context, columns[0], NULL);
    columns[2] = MAKE(lf_array_struct, (const char *[]){"x"}, &columns[1], 1);
    for (size_t i = 0; i < 3; i++) {
        for (size_t k = 0; k < sizeof slices / sizeof *slices; k++) {
            const size_t first = slices[k][0], end = slices[k][1];

            CHECK(nulls_exported(MAKE(lf_array_slice, columns[i], first, end - first)) ==
                  nulls_between(bitmap, first, end));
        }
    }
}

static void the_result_of_a_plan_is_counted_once_it_is_written(void)
{
    uint8_t bitmap[(ROWS + 7) / 8];
    lf_array *column = nullable_column(bitmap), *result;
    lf_plan *plan;

    OK(lf_prepare_decode(context, MAKE(lf_array_struct, (const char *[]){"x"}, &column, 1), NULL,
                         &plan, &err));
    result = MAKE(lf_plan_result, plan, 0);
    CHECK(nulls_exported(result) == -1);
    for (int run = 0; run < 2; run++) {
        OK(lf_plan_run(plan, NULL, &err));
        CHECK(nulls_exported(result) == -1);
        OK(lf_plan_wait(plan, &err));
        CHECK(nulls_exported(result) == nulls_between(bitmap, 0, ROWS));
    }
    OK(lf_plan_run(plan, NULL, &err));
    lf_plan_release(plan);
    CHECK(nulls_exported(result) == nulls_between(bitmap, 0, ROWS));
}

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
}

/* The strings that a prepared filter keeps are a gather from its input. */
static void a_plan_leaves_the_counts_of_its_inputs(void)
{
    static const uint8_t bitmap[] = {5};
    static const int32_t offsets[] = {0, 1, 1, 2, 2};
    const struct ArrowSchema schema = {"u", "", .release = release_schema,
                                       .flags = ARROW_FLAG_NULLABLE};
    struct ArrowDeviceArray given = {{4, 2, .n_buffers = 3,
                                      .buffers = (const void *[]){bitmap, offsets, "ab"},
                                      .release = release_array},
                                     .device_type = ARROW_DEVICE_CPU};
    lf_array *imported = MAKE(lf_import_arrow, context, &schema, &given);
    lf_array *strings = MAKE(lf_decode, context, imported, NULL);
    lf_array *all = MAKE(lf_array_constant, LF_BOOL, &(bool){true}, 4);
    lf_plan *plan;

    OK(lf_prepare_filter(context, strings, all, NULL, &plan, &err));
    OK(lf_plan_run(plan, NULL, &err));
    CHECK(nulls_exported(strings) == 2);
    lf_plan_release(plan);
}

static void counting_leaves_a_capture_valid(void)
{
    enum { CAPTURE_GLOBAL };
    uint8_t bitmap[(ROWS + 7) / 8];
    lf_array *imported = nullable_column(bitmap),
             *decoded = MAKE(lf_decode, context, imported, NULL);
    lf_scope s = lf_scope_open(&err);
    emu_begin_capture *begin_capture;
    emu_end_capture *end_capture;
    void *driver, *stream, *graph;

    if (!context->gpu)
        return;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    CHECK(lf_load_symbol(&s, driver, "cuStreamBeginCapture_v2", &begin_capture) &&
          lf_load_symbol(&s, driver, "cuStreamEndCapture", &end_capture));
    CHECK(lf_driver.cuCtxPushCurrent(context->gpu->context) == 0);
    for (unsigned flags = 0; flags <= CU_STREAM_NON_BLOCKING; flags++) {
        const int64_t nulls = nulls_between(bitmap, 0, ROWS);

        CHECK(lf_driver.cuStreamCreate(&stream, flags) == 0);
        CHECK(begin_capture(stream, CAPTURE_GLOBAL) == 0);
        CHECK(nulls_exported(decoded) == nulls);
        CHECK(nulls_exported(imported) == (flags ? nulls : -1));
        CHECK(end_capture(stream, &graph) == 0 && lf_driver.cuStreamDestroy(stream) == 0);
    }
}

static void counting_the_callers_memory_waits_for_no_other_stream(void)
{
    const emu_controls *emulator = context->gpu ? emu_find_controls() : NULL;
    uint8_t bitmap[(ROWS + 7) / 8];
    lf_array *imported = nullable_column(bitmap);
    long waits;

    if (!emulator)
        return;
    waits = emulator->device_waits;
    CHECK(nulls_exported(imported) == nulls_between(bitmap, 0, ROWS));
    CHECK(emulator->device_waits == waits);
}

static void the_batches_of_a_stream_are_counted(void)
{
    const lf_scan_options options = {sizeof options, (const char *[]){"dep_delay"}, 1};
    struct ArrowDeviceArrayStream stream;
    struct ArrowDeviceArray batch;
    const struct ArrowArray *delays;
    lf_file *file;
    lf_scan *scan;

    OK(lf_file_open("examples/data/flights.vortex", &file, &err));
    OK(lf_scan_open(context, file, &options, &scan, &err));
    OK(lf_scan_export_device_stream(scan, &stream, &err));
    CHECK(stream.get_next(&stream, &batch) == 0 && batch.device_type == stream.device_type);
    delays = batch.array.children[0];
    CHECK(delays->null_count > 0 &&
          delays->null_count ==
              nulls_between(to_host(delays->buffers[0], ((size_t)delays->length + 7) / 8), 0,
                            (size_t)delays->length));
    batch.array.release(&batch.array);
    stream.release(&stream);
    lf_scan_release(scan);
    lf_file_release(file);
}

int main(int argc, char **argv)
{
    RUN(slices_of_any_memory_are_counted);
    RUN(the_result_of_a_plan_is_counted_once_it_is_written);
    RUN(a_plan_leaves_the_counts_of_its_inputs);
    RUN(counting_leaves_a_capture_valid);
    RUN(counting_the_callers_memory_waits_for_no_other_stream);
    RUN(the_batches_of_a_stream_are_counted);
    return 0;
}
