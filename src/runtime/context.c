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
    host->gpu = NULL;
    host->device = LF_HOST;
    host->options.allocate = NULL;
    describe_cpu(host, "");
    return host;
}

lf_context *lf_context_limited(lf_scope *s, const lf_context *context, uint64_t decoded_bytes,
                               uint64_t retained_bytes)
{
    lf_context *limited = lf_context_clone(s, context);

    if (!limited)
        return NULL;
    lf_release(limited->heap);
    limited->heap = lf_retain(lf_heap_new(s, retained_bytes));
    limited->options.max_decoded_bytes = LF_MIN(decoded_bytes, context->options.max_decoded_bytes);
    return lf_ok(s) ? limited : NULL;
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

typedef struct allocation {
    lf_buffer buffer;
    lf_context *context;
    size_t bytes;
} allocation;

static bool is_callers(const lf_context *context, lf_device device)
{
    return context->options.allocate && device == context->device;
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
        lf_gpu_free(context->gpu, block->buffer.data);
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
    if (is_callers(context, device))
        data = context->options.allocate(context->options.user, block->bytes);
    else if (device == LF_HOST)
        data = lf_heap_allocate(context->heap, block->bytes);
    else
        data = lf_gpu_allocate(s, context->gpu, block->bytes);
    if (!data)
        return lf_fail(s, LF_NO_MEMORY, "out of %s memory: %" PRIu64 " bytes wanted",
                       device == LF_HOST ? "host" : "GPU", bytes);
    block->context = lf_retain(context);
    block->buffer.data = data;
    block->buffer.size = bytes;
    block->buffer.device = device;
    block->buffer.writable = true;
    return &block->buffer;
}
