#include "runtime/measure.h"

#include "cuda/gpu.h"

#include <lanefold/decode.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_SAMPLES 400
#define WARM_RUNS 100
#define COPY_BLOCK ((size_t)1 << 20)

struct lf_stopwatch {
    lf_object object;
    lf_context *context;
    lf_buffer *flush; /* larger than the L2 cache */
    void *start, *end;
};

void lf_timed_plan(lf_scope *s, void *plan, lf_stream stream)
{
    lf_error why;

    if (lf_ok(s) && lf_plan_run(plan, stream, &why) != LF_OK)
        lf_scope_fail(s, why.status, "%s", why.message);
}

static void finalize(void *self)
{
    lf_stopwatch *watch = self;
    lf_scope s = lf_scope_open(NULL);

    if (watch->context->gpu && lf_gpu_enter(&s, watch->context->gpu)) {
        if (watch->start)
            lf_driver.cuEventDestroy(watch->start);
        if (watch->end)
            lf_driver.cuEventDestroy(watch->end);
        lf_gpu_leave();
    }
    lf_release(watch->flush);
    lf_release(watch->context);
}

/* It uses the default stream, which outlives the plans that ran on it. */
lf_stopwatch *lf_stopwatch_new(lf_scope *s, lf_context *context)
{
    lf_stopwatch *watch = lf_scope_new(s, sizeof *watch, finalize);

    if (!watch)
        return NULL;
    watch->context = lf_retain(context);
    if (context->gpu && lf_gpu_enter(s, context->gpu)) {
        const size_t bytes = LF_MIN(context->gpu->memory_bytes / 256, (size_t)256 << 20);

        if (lf_cu(s, cuEventCreate, &watch->start, 0) && lf_cu(s, cuEventCreate, &watch->end, 0))
            watch->flush = lf_retain(lf_allocate(s, context, context->device, bytes));
        lf_gpu_leave();
    }
    return lf_ok(s) ? watch : NULL;
}

/* The flush also keeps the GPU busy while the work is queued, so the host's time stays out. */
static double sample(lf_scope *s, lf_stopwatch *watch, lf_method method, lf_timed_fn *work,
                     void *arg)
{
    const lf_gpu *gpu = watch->context->gpu;
    const int runs = method == LF_TIME_WARM ? WARM_RUNS : 1;
    const bool by_events = gpu && method != LF_TIME_WALL;
    const uint64_t start = lf_nanos();
    float millis = 0;

    if (gpu && !lf_gpu_enter(s, gpu))
        return 0;
    if (by_events && method == LF_TIME_COLD)
        (void)lf_cu(s, cuMemsetD8Async, watch->flush->data, 0, watch->flush->size, NULL);
    if (by_events)
        (void)lf_cu(s, cuEventRecord, watch->start, NULL);
    for (int i = 0; i < runs && lf_ok(s); i++)
        work(s, arg, NULL);
    if (by_events && lf_cu(s, cuEventRecord, watch->end, NULL) &&
        lf_cu(s, cuEventSynchronize, watch->end))
        (void)lf_cu(s, cuEventElapsedTime, &millis, watch->start, watch->end);
    if (gpu) {
        lf_gpu_wait(s, gpu, NULL);
        lf_gpu_leave();
    }
    return (by_events ? millis * 1e-3 : (double)(lf_nanos() - start) * 1e-9) / runs;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The interval comes from order statistics, so it assumes no distribution. Outliers are Tukey's. */
static lf_timing summarise(double *times, size_t count)
{
    const size_t rank = (size_t)fmax((double)count / 2 - 0.98 * sqrt((double)count), 0);
    lf_timing timing = {.samples = count};
    double lower, upper;

    qsort(times, count, sizeof *times, ascending);
    lower = times[count / 4];
    upper = times[count - 1 - count / 4];
    timing.seconds = (times[(count - 1) / 2] + times[count / 2]) / 2;
    timing.low = times[rank];
    timing.high = times[count - 1 - rank];
    timing.noise = timing.seconds > 0 ? (upper - lower) / 2 / timing.seconds : 0;
    for (size_t i = 0; i < count; i++)
        timing.outliers += fabs(times[i] - (lower + upper) / 2) > 2 * (upper - lower);
    return timing;
}

lf_timing lf_measure(lf_scope *s, lf_stopwatch *watch, lf_method method, double budget,
                     lf_timed_fn *work, void *arg)
{
    double times[MOST_SAMPLES];
    lf_timing timing = {0};
    uint64_t start;

    if (!lf_ok(s))
        return timing;
    sample(s, watch, method, work, arg);
    start = lf_nanos();
    for (size_t count = 1; count <= MOST_SAMPLES && lf_ok(s); count++) {
        times[count - 1] = sample(s, watch, method, work, arg);
        timing = summarise(times, count);
        if ((count >= 11 && timing.high - timing.low <= 0.01 * timing.seconds) ||
            (count >= 5 && (double)(lf_nanos() - start) * 1e-9 >= budget))
            break;
    }
    return timing;
}

typedef struct copy {
    const lf_context *context;
    lf_buffer *to, *from;
} copy;

static void fill_block(lf_scope *s, void *arg, size_t index, size_t worker)
{
    memset(((copy *)arg)->from->data + index * COPY_BLOCK, 0x5a, COPY_BLOCK);
}

/* One large memcpy for each thread, which lets it bypass the cache. */
static void copy_share(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const copy *job = arg;
    const size_t share = lf_div_up(job->to->size, lf_threads_count(job->context->threads));

    memcpy(job->to->data + index * share, job->from->data + index * share,
           LF_MIN(share, job->to->size - index * share));
}

static void run_copy(lf_scope *s, void *arg, lf_stream stream)
{
    const copy *job = arg;
    lf_threads *threads = job->context->threads;

    if (job->context->gpu)
        (void)lf_cu(s, cuMemcpyDtoDAsync, job->to->data, job->from->data, job->to->size, stream);
    else
        lf_parallel_for(s, threads, lf_threads_count(threads), copy_share, arg);
}

double lf_copy_rate(lf_scope *s, lf_stopwatch *watch)
{
    lf_context *context = lf_ok(s) ? watch->context : NULL;
    lf_scope own = lf_scope_open(s->err);
    copy job = {context};
    size_t bytes;
    double seconds;

    if (!context)
        return 0;
    bytes = context->gpu ? LF_MIN(context->gpu->memory_bytes / 32, 1024 * COPY_BLOCK)
                         : 512 * COPY_BLOCK;
    job.to = lf_allocate(&own, context, context->device, bytes);
    job.from = lf_allocate(&own, context, context->device, bytes);
    if (!context->gpu) {
        lf_parallel_for(&own, context->threads, bytes / COPY_BLOCK, fill_block, &job);
    } else if (lf_gpu_enter(&own, context->gpu)) {
        (void)lf_cu(&own, cuMemsetD8Async, job.from->data, 0x5a, bytes, NULL);
        lf_gpu_leave();
    }
    seconds = lf_measure(&own, watch, LF_TIME_COLD, 0.3, run_copy, &job).seconds;
    s->status = lf_scope_close(&own);
    return seconds > 0 ? 2 * (double)bytes / seconds : 0;
}
