#include "runtime/transfer.h"

#include "check.h"

#include <stdarg.h>

lf_context *context;
lf_error err;
lf_array *made;

static lf_scope owner;
static const char *current = "set-up";
static uint64_t seed;

void fail_at(const char *file, int line, const char *format, ...)
{
    va_list args;

    fprintf(stderr, "%s:%d: %s FAILED: ", file, line, current);
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    fflush(NULL);
    _Exit(1);
}

void check_failure(const char *file, int line, lf_status got, lf_status wanted, const char *words)
{
    if (got != wanted || !strstr(err.message, words))
        fail_at(file, line, "wanted status %d with '%s', got %d: %s", wanted, words, got,
                got == LF_OK ? "" : err.message);
}

static void release_context(void)
{
    lf_context_release(context);
}

static void open_context(void)
{
    const char *device = getenv("LANEFOLD_TEST_DEVICE");
    const lf_context_options options = {.size = sizeof options, .device = device ? device : "cpu"};
    const lf_status status = lf_context_create(&options, &context, &err);

    if (status == LF_DEVICE) {
        printf("skipped: %s\n", err.message);
        exit(77);
    }
    OK(status);
    atexit(release_context);
}

void run_test(const char *name, void (*test)(void), int argc, char **argv)
{
    if (argc > 1 && !strstr(name, argv[1]))
        return;
    if (!context)
        open_context();
    current = name;
    seed = 0;
    owner = lf_scope_open(&err);
    test();
    OK(lf_scope_close(&owner));
    printf("ok %s\n", name);
}

lf_array *own(lf_array *array)
{
    return lf_scope_own(&owner, array);
}

void *host_bytes(size_t bytes)
{
    void *data = lf_scope_alloc(&owner, bytes, 1);

    OK(owner.status);
    return data;
}

lf_memory on_device(const void *data, size_t bytes, size_t misalign)
{
    const lf_buffer *buffer = lf_allocate(&owner, context, context->device, bytes + misalign);

    OK(owner.status);
    if (context->gpu)
        lf_copy_to_gpu(&owner, context, buffer->data + misalign, data, bytes);
    else if (bytes)
        memcpy(buffer->data + misalign, data, bytes);
    return (lf_memory){buffer->data + misalign, bytes, .device = context->device};
}

void *to_host(const void *data, size_t bytes)
{
    void *copy = host_bytes(bytes);

    if (context->gpu)
        lf_copy_to_host(&owner, context, copy, data, bytes);
    else if (bytes)
        memcpy(copy, data, bytes);
    return copy;
}

size_t width_of(lf_ptype type)
{
    static const size_t widths[] = {1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 16, 32, 1};

    return widths[type];
}

lf_array *plain(lf_ptype type, const void *values, size_t length)
{
    return MAKE(lf_array_wrap, type, on_device(values, length * width_of(type), 0), length);
}

lf_array *booleans(const uint8_t *rows, size_t length)
{
    uint8_t *bits = host_bytes((length + 7) / 8);

    for (size_t i = 0; i < length; i++)
        bits[i / 8] |= (uint8_t)((rows[i] != 0) << i % 8);
    return MAKE(lf_array_wrap, LF_BOOL, on_device(bits, (length + 7) / 8, 0), length);
}

uint64_t random_bits(void)
{
    uint64_t x = seed += 0x9e3779b97f4a7c15u;

    x = (x ^ x >> 31) * 0xd6e8feb86659fd93u;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93u;
    return x ^ x >> 32;
}

static uint8_t bit_at(const uint8_t *bits, size_t i)
{
    return !bits || (bits[i / 8] >> i % 8 & 1);
}

void expect_at(const char *file, int line, lf_array *array, lf_ptype type, const void *values,
               const uint8_t *valid, size_t length)
{
    const size_t width = width_of(type);
    lf_array *decoded, *host;
    struct ArrowDeviceArray out;

    if (lf_decode(context, array, NULL, &decoded, &err) != LF_OK)
        fail_at(file, line, "%s", err.message);
    OK(lf_download(context, decoded, NULL, &host, &err));
    OK(lf_export_arrow(host, NULL, &out, &err));
    if (host->type->ptype != type || (size_t)out.array.length != length)
        fail_at(file, line, "got %zu rows of type %d", (size_t)out.array.length, host->type->ptype);
    for (size_t i = 0; i < length; i++) {
        const uint8_t bit = type == LF_BOOL ? bit_at(out.array.buffers[1], i) : 0;
        const void *got =
            type == LF_BOOL ? &bit : (const uint8_t *)out.array.buffers[1] + i * width;
        const bool is_valid = !valid || valid[i];
        unsigned long long low[2] = {0};

        if (bit_at(out.array.buffers[0], i) != is_valid)
            fail_at(file, line, "row %zu should be %s", i, is_valid ? "valid" : "null");
        if (!is_valid || memcmp(got, (const char *)values + i * width, width) == 0)
            continue;
        memcpy(&low[0], got, width < 8 ? width : 8);
        memcpy(&low[1], (const char *)values + i * width, width < 8 ? width : 8);
        fail_at(file, line, "row %zu of %zu is 0x%llx, not 0x%llx", i, length, low[0], low[1]);
    }
    out.array.release(&out.array);
    lf_array_release(host);
    lf_array_release(decoded);
}
