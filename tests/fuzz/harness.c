/* A trial's memory, on the host and on the device, and the comparison of results. */
#include "fuzz.h"

#include "cuda/gpu.h"
#include "runtime/transfer.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#define GUARD 128
#define POISON 0xa5

typedef struct cleanup {
    struct cleanup *next;
    void (*release)(void *);
    void *object;
} cleanup;

void note(trial *t, const char *format, ...)
{
    const size_t used = strlen(t->note);
    va_list args;

    va_start(args, format);
    vsnprintf(t->note + used, sizeof t->note - used, format, args);
    va_end(args);
}

void fail(trial *t, const char *format, ...)
{
    va_list args;

    flockfile(stderr);
    fprintf(stderr,
            "FAILED on %s: ", t->on && t->on < t->backends_end ? t->on->name : "the oracle");
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fprintf(stderr, "\n%s%s\n", t->note, t->is_ragged ? " (unaligned)" : "");
    for (size_t i = 0; i < t->input_count; i++)
        print_tree(t, t->inputs[i], 2);
    give_up();
}

void defer(trial *t, void (*release)(void *), void *object)
{
    cleanup *entry = malloc(sizeof *entry);

    if (!entry || !object)
        fail(t, "out of memory");
    *entry = (cleanup){t->cleanups, release, object};
    t->cleanups = entry;
}

void *allocate(trial *t, size_t count, size_t size)
{
    void *data = calloc(MAX(count * size, 1), 1);

    defer(t, free, data);
    return data;
}

void end_trial(trial *t)
{
    for (cleanup *entry; (entry = t->cleanups); free(entry)) {
        t->cleanups = entry->next;
        entry->release(entry->object);
    }
}

bool expect_status(trial *t, lf_status got, lf_status wanted)
{
    if (got != wanted)
        fail(t, "status %d in place of %d: %s", got, wanted, got == LF_OK ? "" : t->err.message);
    return got == LF_OK;
}

static void release_array(void *slot)
{
    lf_array_release(*(lf_array **)slot);
}

static void release_plan(void *slot)
{
    lf_plan_release(*(lf_plan **)slot);
}

lf_array **array_slot(trial *t)
{
    lf_array **slot = allocate(t, 1, sizeof(void *));

    defer(t, release_array, slot);
    return slot;
}

lf_plan **plan_slot(trial *t)
{
    lf_plan **slot = allocate(t, 1, sizeof(void *));

    defer(t, release_plan, slot);
    return slot;
}

typedef struct device_block {
    lf_gpu *gpu;
    char *data;
    size_t bytes;
} device_block;

static void release_block(void *object)
{
    const device_block *block = object;

    lf_gpu_free(block->gpu, block->data, block->bytes);
}

/* The copy ends where its allocation does, so that a sanitizer sees any access past it. */
static char *copy_to(trial *t, lf_gpu *gpu, const void *data, size_t bytes, size_t alignment)
{
    const size_t skew = t->is_ragged ? alignment * below(&t->data, 64 / alignment) : 0;
    lf_scope s = lf_scope_open(&t->err);
    device_block *block;
    void *host = NULL;

    if (!gpu) {
        defer(t, free, posix_memalign(&host, 64, MAX(skew + bytes, 1)) == 0 ? host : NULL);
        return memcpy((char *)host + skew, data, bytes);
    }
    block = allocate(t, 1, sizeof *block);
    *block = (device_block){gpu, .bytes = MAX(skew + bytes, 1)};
    block->data = lf_gpu_allocate(&s, gpu, block->bytes, UINT64_MAX);
    if (block->data)
        lf_copy_to_gpu(&s, t->on->context, block->data + skew, data, bytes);
    MUST(t, lf_scope_close(&s));
    defer(t, release_block, block);
    return block->data + skew;
}

lf_memory place(trial *t, const void *data, size_t bytes, size_t alignment)
{
    lf_gpu *gpu = t->is_resident ? t->on->context->gpu : NULL;

    return (lf_memory){copy_to(t, gpu, data, bytes, gpu ? alignment : MIN(alignment, 8)), bytes,
                       gpu ? t->on->context->device : LF_HOST};
}

static void *guarded(trial *t, size_t bytes, size_t alignment)
{
    const size_t whole = GUARD + bytes + GUARD;

    return GUARD + copy_to(t, t->on->context->gpu, memset(allocate(t, whole, 1), POISON, whole),
                           whole, alignment);
}

const lf_output *new_output(trial *t, lf_ptype type, size_t count)
{
    const size_t bitmap_bytes = (count + 63) / 64 * 8;
    lf_output *out = allocate(t, 1, sizeof *out);

    out->size = sizeof *out;
    out->values_bytes = type == LF_BOOL ? bitmap_bytes : count * size_of(type);
    out->values = guarded(t, out->values_bytes, type == LF_BOOL ? 8 : MIN(size_of(type), 16));
    out->validity = guarded(t, out->validity_bytes = bitmap_bytes, 8);
    return out;
}

static void expect_guard(trial *t, const char *data, size_t bytes)
{
    const size_t whole = GUARD + bytes + GUARD;
    uint8_t *seen = allocate(t, whole, 1);
    lf_scope s = lf_scope_open(&t->err);

    if (t->on->context->gpu)
        lf_copy_to_host(&s, t->on->context, seen, data - GUARD, whole);
    else
        memcpy(seen, data - GUARD, whole);
    MUST(t, lf_scope_close(&s));
    for (size_t i = 0; i < GUARD; i++)
        if (seen[i] != POISON || seen[GUARD + bytes + i] != POISON)
            fail(t, "a write %s an output of %zu bytes", seen[i] != POISON ? "before" : "past",
                 bytes);
}

void expect_guards(trial *t, const lf_output *output)
{
    expect_guard(t, output->values, output->values_bytes);
    expect_guard(t, output->validity, output->validity_bytes);
}

lf_status run_plan(trial *t, lf_plan *plan)
{
    for (int runs = 1 + one_in(&t->data, 4); runs; runs--)
        MUST(t, lf_plan_run(plan, t->on->stream, &t->err));
    return lf_plan_wait(plan, &t->err);
}

lf_array *result_of(trial *t, lf_plan *plan, size_t index)
{
    lf_array **out = array_slot(t);

    MUST(t, lf_plan_result(plan, index, out, &t->err));
    return *out;
}

lf_array *decoded(trial *t, lf_array *array)
{
    lf_array **out = array_slot(t);

    MUST(t, lf_decode(t->on->context, array, t->on->stream, out, &t->err));
    return *out;
}

static bool bit_at(const uint8_t *bitmap, size_t i)
{
    return !bitmap || bitmap[i / 8] >> i % 8 & 1;
}

static bool is_close(double got, double wanted, double slack)
{
    return isinf(slack) || (isnan(got) && isnan(wanted)) ||
           (got == wanted ? slack != NO_SLACK : fabs(got - wanted) <= slack);
}

static void expect_value(trial *t, const struct ArrowArray *column, const rows *wanted, size_t i)
{
    const lf_ptype type = wanted->type;
    const size_t size = size_of(type), at = (size_t)column->offset + i;
    word got[2] = {0}, expected[2] = {0};

    if (type == LF_BOOL)
        got[0] = bit_at(column->buffers[1], at);
    else
        memcpy(got, (const char *)column->buffers[1] + at * size, size);
    store_value(type, wanted->bits[i], expected);
    if (got[0] == expected[0] && got[1] == expected[1])
        return;
    if (!wanted->slack ||
        !is_close(float_of(type, got[0]), float_of(type, expected[0]), wanted->slack[i]))
        fail(t, "row %zu of %zu %s is %" PRIx64 ", not %" PRIx64, i, wanted->count,
             type_names[type], (uint64_t)got[0], (uint64_t)expected[0]);
}

void expect_rows(trial *t, lf_array *array, const rows *wanted)
{
    lf_array **host = array_slot(t);
    struct ArrowDeviceArray out;
    struct ArrowSchema schema;

    if ((!is_variable(wanted->type) && array->type->ptype != wanted->type) ||
        array->length != wanted->count)
        fail(t, "got %s[%" PRIu64 "], not %s[%zu]", type_names[array->type->ptype], array->length,
             type_names[wanted->type], wanted->count);
    MUST(t, lf_download(t->on->context, array, t->on->stream, host, &t->err));
    MUST(t, lf_export_arrow(*host, &schema, &out, &t->err));
    for (size_t i = 0; i < wanted->count; i++) {
        if (bit_at(out.array.buffers[0], (size_t)out.array.offset + i) == wanted->null[i])
            fail(t, "row %zu of %zu should %sbe null", i, wanted->count,
                 wanted->null[i] ? "" : "not ");
        if (!wanted->null[i] && is_variable(wanted->type))
            expect_string(t, &out.array, schema.format, wanted, i);
        else if (!wanted->null[i])
            expect_value(t, &out.array, wanted, i);
    }
    out.array.release(&out.array);
    schema.release(&schema);
}
