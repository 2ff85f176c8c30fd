#include "runtime/context.h"

#include "core/folders.h"
#include "core/limits.h"
#include "cuda/gpu.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { AUTO = -1 };

/* What a job with a budget leaves of it for freed blocks in the GPU's pool. It refuses nothing, and
 * falls below zero while the job holds more. */
struct lf_allowance {
    lf_object object;
    _Atomic int64_t bytes;
};

const char *lf_version(void)
{
    return LF_VERSION;
}

static void finalize(void *self)
{
    const lf_context *context = self;

    lf_release(context->gpu);
    lf_release(context->threads);
    lf_release(context->heap);
    lf_release(context->meter);
    lf_release(context->allowance);
}

static lf_device parse_device(lf_scope *s, const char *text)
{
    char kind[8] = "", digits[8] = "0";
    int end = 0, more = 0;

    if (!text || text[strspn(text, " \t\r\n")] == '\0')
        return AUTO;
    sscanf(text, " %7[a-zA-Z] %n", kind, &end);
    if (strcasecmp(kind, "cuda") == 0) {
        sscanf(text + end, ": %7[0-9] %n", digits, &more);
        if (text[end + more] == '\0')
            return LF_CUDA((lf_device)strtol(digits, NULL, 10));
    } else if (text[end] == '\0' && strcasecmp(kind, "auto") == 0) {
        return AUTO;
    } else if (text[end] == '\0' && strcasecmp(kind, "cpu") == 0) {
        return LF_HOST;
    }
    lf_scope_fail(s, LF_INVALID, "unknown device '%s': use auto, cpu, cuda or cuda:N", text);
    return LF_HOST;
}

static void describe_cpu(lf_context *context, const char *why_no_gpu)
{
    const size_t threads = lf_threads_count(context->threads);

    snprintf(context->description, sizeof context->description, "cpu (%s, %zu thread%s)%s%.400s",
             lf_isa_name(context->isa), threads, threads == 1 ? "" : "s", *why_no_gpu ? "; " : "",
             why_no_gpu);
}

static void choose_tuning(lf_context *context)
{
    const lf_gpu *gpu = context->gpu;
    const bool measured = lf_tuning_defaults(gpu->capability, &context->tuning);
    const char *note = measured ? "" : "; untuned defaults: run `lanefold tune`";
    lf_error why = {0};
    lf_scope attempt = lf_scope_open(&why);

    if (lf_tuning_read(&attempt, gpu->name, &context->tuning))
        note = "; tuned";
    if (lf_scope_close(&attempt) != LF_OK)
        note = "; ";
    snprintf(context->description, sizeof context->description, "cuda:%d (%s)%s%.300s",
             gpu->ordinal, gpu->name, note, why.message);
}

static void open_device(lf_scope *s, lf_context *context, lf_device device, const char *cache_path)
{
    lf_error why = {0};
    lf_scope attempt = lf_scope_open(&why);

    if (device != LF_HOST)
        context->gpu = lf_retain(lf_gpu_open(&attempt, device == AUTO ? 0 : device - 1,
                                             context->options.max_retained_bytes, cache_path));
    if (lf_scope_close(&attempt) != LF_OK && device != AUTO)
        lf_scope_fail(s, why.status, "%s", why.message);
    if (!context->gpu) {
        if (device == AUTO && lf_driver_is_installed())
            snprintf(context->warning, sizeof context->warning,
                     "the GPU cannot be used, so the work runs on the CPU: %.480s. If that is "
                     "meant, choose the device \"cpu\"",
                     why.message);
        describe_cpu(context, why.message);
        return;
    }
    context->device = LF_CUDA(context->gpu->ordinal);
    choose_tuning(context);
}

lf_status lf_context_create(const lf_context_options *options, lf_context **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_context *context = lf_scope_new(&s, sizeof *context, finalize);
    lf_context_options *own = context ? &context->options : NULL;
    const char *cache_path;
    lf_device device;

    if (!own || !lf_read_options(&s, options, own, sizeof *own))
        return lf_scope_return(&s, NULL, out);
    if (!own->allocate != !own->deallocate)
        lf_scope_fail(&s, LF_INVALID, "options: give both allocate and deallocate, or neither");
    device = parse_device(&s, own->device);
    cache_path = own->cache_path ? own->cache_path
                                 : lf_user_folder(&s, "LANEFOLD_CACHE", "XDG_CACHE_HOME", ".cache");
    own->device = own->cache_path = NULL;
    if (!own->max_decoded_bytes)
        own->max_decoded_bytes = LF_DEFAULT_MAX_DECODED_BYTES;
    context->isa = lf_isa_detect();
    context->threads = lf_retain(lf_threads_new(&s, own->threads));
    context->heap = lf_retain(lf_heap_new(&s, own->max_retained_bytes));
    if (lf_ok(&s))
        open_device(&s, context, device, cache_path);
    return lf_scope_return(&s, context, out);
}

lf_context *lf_context_clone(lf_scope *s, const lf_context *context)
{
    lf_context *clone = lf_scope_new(s, sizeof *clone, finalize);

    if (!clone)
        return NULL;
    memcpy(&clone->device, &context->device, sizeof *clone - offsetof(lf_context, device));
    lf_retain(clone->gpu);
    lf_retain(clone->threads);
    lf_retain(clone->heap);
    lf_retain(clone->meter);
    lf_retain(clone->allowance);
    return clone;
}

lf_context *lf_host_context(lf_scope *s, lf_context *context)
{
    lf_context *host;

    if (!lf_ok(s) || !context->gpu)
        return lf_ok(s) ? context : NULL;
    host = lf_context_clone(s, context);
    if (!host)
        return NULL;
    lf_release(host->gpu);
    lf_release(host->meter);
    host->gpu = NULL;
    host->meter = NULL;
    host->device = LF_HOST;
    host->options.allocate = NULL;
    describe_cpu(host, "");
    return host;
}

/* The driver leaves gaps between blocks of many sizes, so the blocks get only 5/8 of the budget. */
lf_context *lf_context_budgeted(lf_scope *s, const lf_context *context, uint64_t budget,
                                uint64_t retained_bytes)
{
    lf_context *own = lf_context_clone(s, context);
    lf_allowance *allowance = lf_scope_new(s, sizeof *allowance, NULL);

    if (!allowance)
        return NULL;
    lf_release(own->heap);
    own->heap = lf_retain(lf_heap_new(s, LF_MIN(retained_bytes, lf_heap_limit(context->heap))));
    allowance->bytes = (int64_t)(LF_MIN(budget, INT64_MAX) / 8 * 5);
    lf_release(own->allowance);
    own->allowance = lf_retain(allowance);
    return lf_ok(s) ? own : NULL;
}

lf_context *lf_context_metered(lf_scope *s, const lf_context *context, uint64_t bytes)
{
    lf_context *metered = lf_context_clone(s, context);
    lf_meter *meter = lf_scope_new(s, sizeof *meter, NULL);

    if (!meter)
        return NULL;
    meter->limit = bytes;
    lf_release(metered->meter);
    metered->meter = lf_retain(meter);
    return metered;
}

lf_context *lf_context_reconfigured(lf_scope *s, const lf_context *context, size_t threads,
                                    uint64_t decoded_bytes)
{
    lf_context *changed = lf_context_clone(s, context);

    if (changed && decoded_bytes)
        changed->options.max_decoded_bytes = decoded_bytes;
    if (changed && threads) {
        lf_release(changed->threads);
        changed->threads = lf_retain(lf_threads_new(s, changed->options.threads = threads));
    }
    return lf_ok(s) ? changed : NULL;
}

lf_status lf_context_set_max_retained_bytes(lf_context *context, uint64_t bytes, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (lf_given(&s, context)) {
        lf_heap_set_limit(context->heap, bytes);
        if (context->gpu)
            lf_gpu_set_retained_bytes(&s, context->gpu, bytes);
    }
    return lf_scope_close(&s);
}

void lf_context_release(lf_context *context)
{
    lf_release(context);
}

lf_device lf_context_device(const lf_context *context)
{
    return context ? context->device : LF_HOST;
}

const char *lf_context_describe(const lf_context *context)
{
    return context ? context->description : "";
}

const char *lf_context_warning(const lf_context *context)
{
    return context && *context->warning ? context->warning : NULL;
}

typedef struct allocation {
    lf_buffer buffer;
    lf_context *context;
    size_t bytes;
} allocation;

static bool is_callers(const lf_context *context, lf_device device)
{
    return context->options.allocate && device == context->device;
}

static bool charge(lf_scope *s, const lf_context *context, lf_device device, uint64_t bytes)
{
    lf_meter *meter = device == context->device ? context->meter : NULL;
    uint64_t held, peak;

    if (!meter)
        return true;
    if ((held = atomic_fetch_add(&meter->held, bytes) + bytes) > meter->limit) {
        meter->held -= bytes;
        meter->has_refused = true;
    }
    for (peak = meter->peak; peak < held;)
        atomic_compare_exchange_weak(&meter->peak, &peak, held);
    return lf_require(s, held <= meter->limit, LF_LIMIT,
                      "%" PRIu64 " bytes are past the memory limit of %" PRIu64, held,
                      meter->limit);
}

static void refund(const lf_context *context, lf_device device, uint64_t bytes)
{
    if (context->meter && device == context->device)
        context->meter->held -= bytes;
}

static void *allocate_on_gpu(lf_scope *s, const lf_context *context, size_t bytes)
{
    lf_allowance *allowance = context->allowance;
    int64_t left;
    void *data;

    if (!allowance)
        return lf_gpu_allocate(s, context->gpu, bytes, UINT64_MAX);
    left = atomic_fetch_sub(&allowance->bytes, (int64_t)bytes) - (int64_t)bytes;
    if (!(data = lf_gpu_allocate(s, context->gpu, bytes, (uint64_t)LF_MAX(left, 0))))
        allowance->bytes += (int64_t)bytes;
    return data;
}

static void free_on_gpu(const lf_context *context, const allocation *block)
{
    if (block->buffer.was_exported || context->gpu->is_in_graph)
        lf_gpu_free_exported(context->gpu, block->buffer.data, block->bytes);
    else
        lf_gpu_free(context->gpu, block->buffer.data, block->bytes);
    if (context->allowance)
        context->allowance->bytes += (int64_t)block->bytes;
}

static void deallocate(void *self)
{
    const allocation *block = self;
    lf_context *context = block->context;

    if (!context)
        return;
    if (is_callers(context, block->buffer.device))
        context->options.deallocate(context->options.user, block->buffer.data, block->bytes);
    else if (block->buffer.device == LF_HOST)
        lf_heap_free(context->heap, block->buffer.data, block->bytes);
    else
        free_on_gpu(context, block);
    refund(context, block->buffer.device, block->bytes);
    lf_release(context);
}

lf_buffer *lf_allocate(lf_scope *s, lf_context *context, lf_device device, uint64_t bytes)
{
    allocation *block = lf_scope_new(s, sizeof *block, deallocate);
    void *data;

    if (!lf_require(s, bytes < SIZE_MAX / 4, LF_NO_MEMORY, "cannot allocate %" PRIu64 " bytes",
                    bytes))
        return NULL;
    block->bytes = lf_round_up(LF_MAX(bytes, 1), 64);
    if (!charge(s, context, device, block->bytes))
        return NULL;
    if (is_callers(context, device))
        data = context->options.allocate(context->options.user, block->bytes);
    else if (device == LF_HOST)
        data = lf_heap_allocate(context->heap, block->bytes);
    else
        data = allocate_on_gpu(s, context, block->bytes);
    if (!data) {
        refund(context, device, block->bytes);
        return lf_fail(s, LF_NO_MEMORY, "out of %s memory: %" PRIu64 " bytes wanted",
                       device == LF_HOST ? "host" : "GPU", bytes);
    }
    block->context = lf_retain(context);
    block->buffer.data = data;
    block->buffer.size = bytes;
    block->buffer.device = device;
    block->buffer.writable = true;
    block->buffer.is_allocation = true;
    return &block->buffer;
}

lf_context *lf_context_of_buffer(lf_buffer *buffer)
{
    const lf_buffer *whole = lf_buffer_whole(buffer);

    return whole->is_allocation ? ((const allocation *)whole)->context : NULL;
}
