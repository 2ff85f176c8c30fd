/* Device memory that a consumer has used. The emulator runs a stream's work only when something
 * waits for it, and a block faults once it is freed, so any block that is freed too soon shows. */
#include "../emulator/emulator.h"
#include "check.h"

#include "cuda/gpu.h"
#include "interop/arrow.h"
#include "interop/dlpack.h"
#include "runtime/context.h"

#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define CAPTURE_GLOBAL 0

static emu_controls *emulator;
static emu_begin_capture *begin_capture;
static emu_end_capture *end_capture;

/* Each test has a context, and so a pool, of its own. */
static lf_context *mine;

/* A consumer calls the driver with the context current, but in the default capture mode. */
static void start(uint64_t retained_bytes)
{
    const lf_context_options options = {sizeof options, "cuda",
                                        .max_retained_bytes = retained_bytes};

    lf_context_release(mine);
    OK(lf_context_create(&options, &mine, &err));
    CHECK(lf_driver.cuCtxPushCurrent(mine->gpu->context) == 0);
    emulator->fences = emulator->device_waits = 0;
}

static void *new_stream(void)
{
    void *stream;

    CHECK(lf_driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) == 0);
    return stream;
}

/* A column of the library's own memory, with every byte set to `value`. */
static lf_array *filled(size_t bytes, uint8_t value)
{
    lf_scope s = lf_scope_open(&err);
    lf_buffer *buffer = lf_allocate(&s, mine, mine->device, bytes);
    lf_array *array;

    CHECK(lf_gpu_enter(&s, mine->gpu));
    (void)lf_cu(&s, cuMemsetD8Async, buffer->data, value, bytes, NULL);
    lf_gpu_wait(&s, mine->gpu, NULL);
    lf_gpu_leave();
    OK(lf_scope_return(&s, lf_make_numbers(&s, lf_node_plain(&s, LF_U8, buffer, bytes), NULL),
                       &array));
    return array;
}

static struct DLManagedTensorVersioned *exported(size_t bytes, uint8_t value)
{
    lf_array *array = filled(bytes, value);
    struct DLManagedTensorVersioned *tensor;

    OK(lf_export_dlpack(mine, array, &tensor, &err));
    lf_array_release(array);
    return tensor;
}

static void export_and_drop(size_t bytes)
{
    struct DLManagedTensorVersioned *tensor = exported(bytes, 0);

    tensor->deleter(tensor);
}

/* Queues a copy of one byte, and gives the place where it will arrive. */
static const uint8_t *read_later(const void *data, void *stream)
{
    void *copy = (void *)on_device("", 1, 0).data;

    CHECK(lf_driver.cuMemcpyDtoDAsync(copy, data, 1, stream) == 0);
    return copy;
}

static uint8_t byte_after(const uint8_t *copy, void *stream)
{
    CHECK(lf_driver.cuStreamSynchronize(stream) == 0);
    return *(uint8_t *)to_host(copy, 1);
}

static void allocate_and_free(size_t times)
{
    while (times--)
        lf_array_release(filled(64, 0));
}

/* Gives the background thread up to a minute. */
static void await_reserved_bytes(size_t most)
{
    for (int i = 0; emulator->reserved_bytes > most; i++) {
        CHECK(i < 6000);
        usleep(10000);
    }
}

static void a_tensor_outlasts_work_on_a_stream_that_is_gone(void)
{
    struct DLManagedTensorVersioned *tensor;
    const uint8_t *copy;
    size_t used;
    void *side;

    start(0);
    tensor = exported(8 * MIB, 7);
    copy = read_later(tensor->tensor.data, side = new_stream());
    CHECK(lf_driver.cuStreamDestroy(side) == 0);
    used = emulator->used_bytes;
    tensor->deleter(tensor);
    allocate_and_free(20);
    CHECK(emulator->used_bytes == used && emulator->fences == 1 && emulator->device_waits == 0);
    CHECK(byte_after(copy, side) == 7);
    allocate_and_free(1);
    CHECK(emulator->used_bytes == used - 8 * MIB);
}

static void a_slice_exported_through_arrow_holds_the_whole_block(void)
{
    struct ArrowDeviceArray out;
    lf_array *whole, *slice;
    const uint8_t *copy;
    void *side;

    start(0);
    whole = filled(8 * MIB, 9);
    OK(lf_array_slice(whole, 1000, 10, &slice, &err));
    OK(lf_export_arrow(slice, NULL, &out, &err));
    copy = read_later(out.array.buffers[1], side = new_stream());
    out.array.release(&out.array);
    lf_array_release(slice);
    lf_array_release(whole);
    allocate_and_free(20);
    CHECK(byte_after(copy, side) == 9);
}

static void memory_that_never_left_is_freed_at_once(void)
{
    size_t used;
    lf_array *array;

    start(0);
    used = emulator->used_bytes;
    array = filled(8 * MIB, 0);
    CHECK(lf_is_exportable(array));
    lf_array_release(array);
    CHECK(emulator->used_bytes == used);
    allocate_and_free(20);
    CHECK(emulator->fences == 0 && emulator->device_waits == 0);
}

static void small_tensors_share_fences(void)
{
    long live;

    start(0);
    live = emulator->live_allocations;
    for (int i = 0; i < 400; i++)
        export_and_drop(64);
    CHECK(emulator->fences <= 50 && emulator->device_waits == 0);
    CHECK(emulator->live_allocations <= live + 10);
}

static void freeing_leaves_a_capture_valid(void)
{
    const size_t reserved = (start(MIB), emulator->reserved_bytes);
    struct DLManagedTensorVersioned *tensor = exported(8 * MIB, 0);
    lf_array *array = filled(8 * MIB, 0);
    void *stream = new_stream(), *graph;

    CHECK(begin_capture(stream, CAPTURE_GLOBAL) == 0);
    lf_array_release(array);
    tensor->deleter(tensor);
    await_reserved_bytes(reserved + MIB);
    lf_context_release(mine);
    mine = NULL;
    CHECK(end_capture(stream, &graph) == 0);
}

static void *load_batches(void *unused)
{
    allocate_and_free(20);
    return NULL;
}

static void a_loader_thread_leaves_a_capture_valid(void)
{
    void *stream, *graph;
    pthread_t loader;

    start(0);
    export_and_drop(8 * MIB);
    CHECK(begin_capture(stream = new_stream(), CAPTURE_GLOBAL) == 0);
    CHECK(pthread_create(&loader, NULL, load_batches, NULL) == 0);
    CHECK(pthread_join(loader, NULL) == 0);
    CHECK(end_capture(stream, &graph) == 0);
}

static void *export_batches(void *unused)
{
    for (int i = 0; i < 5; i++)
        export_and_drop(8 * MIB);
    return NULL;
}

static void a_thread_that_exports_and_drops_leaves_a_capture_valid(void)
{
    void *stream, *graph;
    pthread_t loader;

    start(0);
    CHECK(begin_capture(stream = new_stream(), CU_CAPTURE_THREAD_LOCAL) == 0);
    CHECK(pthread_create(&loader, NULL, export_batches, NULL) == 0);
    CHECK(pthread_join(loader, NULL) == 0);
    CHECK(end_capture(stream, &graph) == 0);
}

static void *drop(void *tensor)
{
    ((struct DLManagedTensorVersioned *)tensor)->deleter(tensor);
    return NULL;
}

static void tensors_that_another_thread_drops_are_fenced(void)
{
    pthread_t other;

    start(0);
    for (int i = 0; i < 3; i++) {
        CHECK(pthread_create(&other, NULL, drop, exported(8 * MIB, 0)) == 0);
        CHECK(pthread_join(other, NULL) == 0);
    }
    CHECK(emulator->fences == 2 && emulator->device_waits == 0);
}

static lf_file *open_many_flights(void)
{
    lf_dataset_source sources[20];
    lf_file *file;

    for (size_t i = 0; i < LF_COUNT(sources); i++)
        sources[i] = (lf_dataset_source){.path = "examples/data/flights.vortex"};
    OK(lf_file_open_dataset(sources, LF_COUNT(sources), NULL, &file, &err));
    return file;
}

static void *scan_and_export(void *peak)
{
    const lf_scan_options options = {sizeof options, (const char *[]){"distance"}, 1,
                                     .memory_budget = MIB};
    const size_t used = emulator->used_bytes;
    lf_file *file = open_many_flights();
    lf_array *batch;
    lf_scan *scan;

    OK(lf_scan_open(mine, file, &options, &scan, &err));
    for (struct ArrowDeviceArray out; OK(lf_scan_next(scan, &batch, &err)), batch;) {
        OK(lf_export_arrow(batch, NULL, &out, &err));
        *(size_t *)peak = LF_MAX(*(size_t *)peak, emulator->used_bytes - used);
        lf_array_release(batch);
        out.array.release(&out.array);
    }
    lf_scan_release(scan);
    lf_file_release(file);
    return NULL;
}

static void a_scan_that_gets_no_fence_keeps_to_its_budget(void)
{
    pthread_t loader;
    size_t peak = 0;

    start(0);
    CHECK(pthread_create(&loader, NULL, scan_and_export, &peak) == 0);
    CHECK(pthread_join(loader, NULL) == 0);
    CHECK(peak > 0 && peak <= MIB && emulator->fences == 0);
}

/* The emulator runs no queued work until something waits for it, as if the GPU were far behind. */
static void a_scan_waits_for_a_slow_consumer(void)
{
    const lf_scan_options options = {sizeof options, (const char *[]){"distance"}, 1,
                                     .memory_budget = MIB};
    const size_t used = (start(0), emulator->used_bytes);
    lf_file *file = open_many_flights();
    void *side = new_stream();
    size_t batches = 0;
    lf_array *batch;
    lf_scan *scan;

    OK(lf_scan_open(mine, file, &options, &scan, &err));
    for (struct ArrowDeviceArray out; OK(lf_scan_next(scan, &batch, &err)), batch; batches++) {
        OK(lf_export_arrow(batch, NULL, &out, &err));
        read_later(out.array.children[0]->buffers[1], side);
        CHECK(emulator->used_bytes <= used + MIB);
        lf_array_release(batch);
        out.array.release(&out.array);
    }
    CHECK(batches > 10 && emulator->fences > 0 && emulator->device_waits == 0);
    CHECK(lf_driver.cuStreamSynchronize(side) == 0);
    lf_scan_release(scan);
    lf_file_release(file);
}

static void *load_one(void *out)
{
    *(lf_array **)out = filled(8 * MIB, 0);
    return NULL;
}

static void a_consumer_that_never_allocates_fences_too(void)
{
    void *stream, *graph;
    size_t used;

    start(0);
    used = emulator->used_bytes;
    stream = new_stream();
    for (int round = 0; round < 10; round++) {
        const bool is_capturing = round == 5;
        lf_scope s = lf_scope_open(&err);
        struct DLManagedTensorVersioned *tensor;
        pthread_t loader;
        lf_array *batch;

        CHECK(pthread_create(&loader, NULL, load_one, &batch) == 0);
        CHECK(pthread_join(loader, NULL) == 0);
        CHECK(!is_capturing || begin_capture(stream, CAPTURE_GLOBAL) == 0);
        tensor = lf_export_tensor(&s, mine, batch, (lf_tensor_request){.stream = stream});
        OK(lf_scope_close(&s));
        CHECK(!is_capturing || end_capture(stream, &graph) == 0);
        lf_array_release(batch);
        tensor->deleter(tensor);
    }
    CHECK(emulator->used_bytes <= used + 16 * MIB && emulator->device_waits == 0);
}

static void an_idle_pool_keeps_to_its_limit(void)
{
    const size_t reserved = (start(4 * MIB), emulator->reserved_bytes);
    struct DLManagedTensorVersioned *tensors[10];
    lf_array *arrays[LF_COUNT(tensors)];
    void *side = new_stream();
    const uint8_t *copy;

    for (size_t i = 0; i < LF_COUNT(arrays); i++)
        arrays[i] = filled(2 * MIB, 0);
    for (size_t i = 0; i < LF_COUNT(arrays); i++)
        lf_array_release(arrays[i]);
    CHECK(emulator->reserved_bytes > reserved && emulator->reserved_bytes <= reserved + 4 * MIB);

    for (size_t i = 0; i < LF_COUNT(tensors); i++)
        tensors[i] = exported(2 * MIB, 5);
    copy = read_later(tensors[0]->tensor.data, side);
    for (size_t i = 0; i < LF_COUNT(tensors); i++)
        tensors[i]->deleter(tensors[i]);
    await_reserved_bytes(reserved + 5 * MIB);
    CHECK(byte_after(copy, side) == 5);
}

static void lowering_the_limit_frees_at_once(void)
{
    const size_t reserved = (start(0), emulator->reserved_bytes);

    lf_array_release(filled(16 * MIB, 0));
    export_and_drop(8 * MIB);
    CHECK(emulator->reserved_bytes == reserved + 16 * MIB);
    OK(lf_context_set_max_retained_bytes(mine, 1, &err));
    CHECK(emulator->reserved_bytes <= reserved + 1);
}

/* The emulator's own setting is for exact blocks, which are never cached. */
static void start_caching(uint64_t retained_bytes)
{
    CHECK(setenv("LANEFOLD_EXACT_BLOCKS", "0", 1) == 0);
    start(retained_bytes);
    CHECK(setenv("LANEFOLD_EXACT_BLOCKS", "1", 1) == 0);
}

static void a_loop_reuses_its_blocks_without_the_driver(void)
{
    size_t used;
    long calls;

    start_caching(64 * MIB);
    used = emulator->used_bytes;
    lf_array_release(filled(4 * MIB + 1000, 0));
    calls = emulator->calls[EMU_DEVICE_ALLOCATION];
    for (size_t i = 0; i < 20; i++)
        lf_array_release(filled(4 * MIB + 100 * (i + 1), 0));
    CHECK(emulator->calls[EMU_DEVICE_ALLOCATION] == calls);

    for (size_t i = 1; i < 16; i++)
        lf_array_release(filled(i * MIB, 0));
    CHECK(emulator->used_bytes <= used + 16 * MIB);
    OK(lf_context_set_max_retained_bytes(mine, 1, &err));
    CHECK(emulator->used_bytes == used);
}

/* Batches of ever other sizes leave blocks that no later one can take. */
static void freed_blocks_count_toward_the_budget_of_a_scan(void)
{
    const lf_scan_options options = {sizeof options, (const char *[]){"distance"}, 1,
                                     .where = "hash(distance) % 31 < day", .memory_budget = MIB};
    lf_array *resident, *batch;
    lf_file *file = open_many_flights();
    size_t reserved, batches = 0;
    lf_scan *scan;

    start_caching(0);
    resident = filled(16 * MIB, 0);
    reserved = emulator->reserved_bytes;
    OK(lf_scan_open(mine, file, &options, &scan, &err));
    for (; OK(lf_scan_next(scan, &batch, &err)), batch; batches++)
        lf_array_release(batch);
    CHECK(batches > 10 && emulator->reserved_bytes <= reserved + MIB);
    lf_scan_release(scan);
    lf_file_release(file);
    lf_array_release(resident);
}

static void a_cached_block_waits_for_its_consumer(void)
{
    struct DLManagedTensorVersioned *tensor;
    const uint8_t *copy;
    void *side;

    start_caching(0);
    tensor = exported(8 * MIB, 7);
    copy = read_later(tensor->tensor.data, side = new_stream());
    tensor->deleter(tensor);
    for (int i = 0; i < 3; i++)
        lf_array_release(filled(8 * MIB, 0));
    CHECK(byte_after(copy, side) == 7);
}

static void cached_memory_is_used_before_memory_runs_out(void)
{
    const size_t all = emulator->memory_bytes;

    start_caching(0);
    emulator->memory_bytes = emulator->used_bytes + 12 * MIB;
    lf_array_release(filled(8 * MIB, 0));
    lf_array_release(filled(10 * MIB, 0));
    emulator->memory_bytes = all;
}

static void the_default_limit_is_doubled_only_while_the_pool_is_busy(void)
{
    const size_t all = emulator->memory_bytes;
    size_t reserved;

    emulator->memory_bytes = 64 * MIB;
    reserved = (start(0), emulator->reserved_bytes);
    emulator->memory_bytes = all;
    lf_array_release(filled(40 * MIB, 0));
    CHECK(emulator->reserved_bytes <= reserved + 16 * MIB);
    await_reserved_bytes(reserved + 8 * MIB);
}

static void parked_memory_is_used_before_memory_runs_out(void)
{
    const size_t all = emulator->memory_bytes;

    start(0);
    emulator->memory_bytes = emulator->used_bytes + 12 * MIB;
    for (int i = 0; i < 3; i++)
        export_and_drop(8 * MIB);
    emulator->memory_bytes = all;
    CHECK(emulator->device_waits == 2);
}

static void an_older_driver_needs_no_fence(void)
{
    cu_result (*const record)(void *, void *) = lf_driver.cuCtxRecordEvent;
    const size_t reserved = (start(MIB), emulator->reserved_bytes);

    lf_driver.cuCtxRecordEvent = NULL;
    for (int i = 0; i < 3; i++)
        export_and_drop(8 * MIB);
    await_reserved_bytes(reserved + MIB);
    lf_driver.cuCtxRecordEvent = record;
}

/* The producer's fill is still queued on the default stream. */
static lf_array *being_written(uint8_t value)
{
    const lf_memory memory = on_device("", 1, 0);

    CHECK(lf_driver.cuMemsetD8Async((void *)memory.data, value, 1, NULL) == 0);
    return MAKE(lf_array_wrap, LF_U8, memory, 1);
}

static void an_imported_column_is_handed_on_in_order(void)
{
    lf_scope s = lf_scope_open(&err);
    struct DLManagedTensorVersioned *tensor;
    struct ArrowDeviceArray out;
    void *side, *graph;

    start(0);
    for (uint8_t is_capturing = 0; is_capturing < 2; is_capturing++) {
        lf_array *column = being_written(3 + is_capturing);

        side = new_stream();
        CHECK(!is_capturing || begin_capture(side, CAPTURE_GLOBAL) == 0);
        tensor = lf_export_tensor(&s, mine, column, (lf_tensor_request){.stream = side});
        CHECK(tensor && (!is_capturing || end_capture(side, &graph) == 0));
        CHECK(byte_after(read_later(tensor->tensor.data, side), side) == 3 + is_capturing);
        tensor->deleter(tensor);
    }

    CHECK(lf_export_array(&s, mine, being_written(5), &out) && out.sync_event);
    CHECK(lf_driver.cuStreamWaitEvent(side, *(void **)out.sync_event, 0) == 0);
    CHECK(byte_after(read_later(out.array.buffers[1], side), side) == 5);
    out.array.release(&out.array);
    OK(lf_scope_close(&s));
}

static void the_legacy_struct_is_aligned_for_jax(void)
{
    static const uint8_t rows[32] = {1, 2, 3};
    lf_array *column = MAKE(lf_array_wrap, LF_U8, on_device(rows, 32, 0), 32);
    lf_array *slice = MAKE(lf_array_slice, MAKE(lf_decode, context, column, NULL), 1, 20);
    struct DLManagedTensorVersioned *shared;
    struct DLManagedTensor *copied;

    OK(lf_export_dlpack(context, slice, &shared, &err));
    OK(lf_export_dlpack_legacy(context, slice, &copied, &err));
    CHECK((uintptr_t)shared->tensor.data % 16 == 1 && (uintptr_t)copied->tensor.data % 16 == 0);
    CHECK(memcmp(to_host(copied->tensor.data, 20), rows + 1, 20) == 0);
    shared->deleter(shared);
    copied->deleter(copied);
}

/* The background thread is at work when the child forks, and again when this program exits. */
static void a_child_can_free_and_exit(void)
{
    struct DLManagedTensorVersioned *tensor;
    int status;
    pid_t child;

    start(1);
    tensor = exported(MIB, 0);
    export_and_drop(MIB);
    CHECK(fflush(stdout) == 0);
    if ((child = fork()) == 0) {
        tensor->deleter(tensor);
        lf_context_release(mine);
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    tensor->deleter(tensor);
}

int main(int argc, char **argv)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    lf_scope s = lf_scope_open(&err);

    if (!(emulator = emu_find_controls())) {
        puts("skipped: these need the emulator");
        return 77;
    }
    lf_load_symbol(&s, driver, "cuStreamBeginCapture_v2", &begin_capture);
    lf_load_symbol(&s, driver, "cuStreamEndCapture", &end_capture);
    OK(s.status);
    RUN(a_tensor_outlasts_work_on_a_stream_that_is_gone);
    RUN(a_slice_exported_through_arrow_holds_the_whole_block);
    RUN(memory_that_never_left_is_freed_at_once);
    RUN(small_tensors_share_fences);
    RUN(freeing_leaves_a_capture_valid);
    RUN(a_loader_thread_leaves_a_capture_valid);
    RUN(a_thread_that_exports_and_drops_leaves_a_capture_valid);
    RUN(tensors_that_another_thread_drops_are_fenced);
    RUN(a_scan_that_gets_no_fence_keeps_to_its_budget);
    RUN(a_scan_waits_for_a_slow_consumer);
    RUN(a_consumer_that_never_allocates_fences_too);
    RUN(an_idle_pool_keeps_to_its_limit);
    RUN(lowering_the_limit_frees_at_once);
    RUN(a_loop_reuses_its_blocks_without_the_driver);
    RUN(freed_blocks_count_toward_the_budget_of_a_scan);
    RUN(a_cached_block_waits_for_its_consumer);
    RUN(cached_memory_is_used_before_memory_runs_out);
    RUN(the_default_limit_is_doubled_only_while_the_pool_is_busy);
    RUN(parked_memory_is_used_before_memory_runs_out);
    RUN(an_older_driver_needs_no_fence);
    RUN(an_imported_column_is_handed_on_in_order);
    RUN(the_legacy_struct_is_aligned_for_jax);
    RUN(a_child_can_free_and_exit);
    return 0;
}
