/* Writing from Arrow streams. */
#include "core/limits.h"
#include "cuda/gpu.h"
#include "interop/arrow.h"
#include "runtime/context.h"
#include "write/writer.h"

#include <errno.h>
#include <string.h>

/* One of the two is NULL. */
typedef struct source {
    struct ArrowArrayStream *host;
    struct ArrowDeviceArrayStream *device;
} source;

#define RELEASED "the stream has already been released"

static bool check(lf_scope *s, source from, int error)
{
    const char *cause;

    if (!error)
        return true;
    cause =
        from.host ? from.host->get_last_error(from.host) : from.device->get_last_error(from.device);
    lf_scope_fail(s, error == ECANCELED ? LF_CANCELLED : LF_IO, "the input stream failed: %s",
                  cause ? cause : strerror_r(error, (char[128]){0}, 128));
    return false;
}

static void release_nothing(struct ArrowArray *array)
{
    array->release = NULL;
}

static struct ArrowArray *empty_array(lf_scope *s, const struct ArrowSchema *schema, unsigned depth)
{
    static const void *no_buffers[3];
    struct ArrowArray *array = lf_scope_alloc(s, 1, sizeof *array);

    if (!array || !schema || depth > LF_MAX_NESTING) /* the import reports these */
        return array;
    array->n_buffers = LF_COUNT(no_buffers);
    array->buffers = no_buffers;
    array->n_children = schema->children ? LF_MAX(schema->n_children, 0) : 0;
    array->children = lf_scope_alloc(s, (size_t)array->n_children, sizeof(void *));
    for (int64_t i = 0; lf_ok(s) && i < array->n_children; i++)
        array->children[i] = empty_array(s, schema->children[i], depth + 1);
    array->dictionary = schema->dictionary ? empty_array(s, schema->dictionary, depth + 1) : NULL;
    array->release = release_nothing;
    return array;
}

/* That of a batch with no rows, as a stream need not have any. Producers differ in whether they
 * call a table nullable. */
static const lf_type *type_of(lf_scope *s, const struct ArrowSchema *schema)
{
    const struct ArrowArray *empty = empty_array(s, schema, 0);
    const lf_array *rows =
        lf_ok(s)
            ? lf_import_array(s, NULL, schema,
                              &(struct ArrowDeviceArray){*empty, .device_type = ARROW_DEVICE_CPU})
            : NULL;

    if (!rows)
        return NULL;
    return rows->type->kind == LF_KIND_STRUCT ? lf_type_nullable(s, rows->type, false) : rows->type;
}

/* False at the end of the stream. */
static bool copy_batch(lf_scope *s, lf_context *context, source from,
                       const struct ArrowSchema *schema, lf_stream stream, lf_writer *writer)
{
    struct ArrowDeviceArray batch = {.device_type = ARROW_DEVICE_CPU};
    lf_array *rows;

    if (!check(s, from,
               from.host ? from.host->get_next(from.host, &batch.array)
                         : from.device->get_next(from.device, &batch)) ||
        !batch.array.release)
        return false;
    if (from.device && context->gpu)
        lf_gpu_wait(s, context->gpu, stream);
    rows = lf_import_array(s, context, schema, &batch);
    if (rows && rows->type->kind == LF_KIND_STRUCT && rows->validity)
        lf_scope_fail(s, LF_UNSUPPORTED,
                      "a batch has null rows of its own; make it the one column of a table");
    lf_writer_append(s, writer, rows);
    return true;
}

static void write_batches(lf_scope *s, lf_context *context, source from, const char *path,
                          const lf_compress_options *options, lf_stream stream)
{
    struct ArrowSchema schema = {0};
    lf_writer *writer;

    if (!check(s, from,
               from.host ? from.host->get_schema(from.host, &schema)
                         : from.device->get_schema(from.device, &schema)))
        return;
    writer = lf_writer_open(s, context, type_of(s, &schema), path, options);
    for (bool more = true; more && lf_ok(s);) {
        lf_scope step = lf_scope_open(s->err);

        more = copy_batch(&step, context, from, &schema, stream, writer);
        s->status = lf_scope_close(&step);
    }
    lf_writer_finish(s, writer);
    if (schema.release)
        schema.release(&schema);
}

lf_status lf_write_stream(lf_context *context, struct ArrowArrayStream *batches, const char *path,
                          const lf_compress_options *options, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (!lf_given(&s, batches) || !lf_require(&s, batches->release, LF_INVALID, RELEASED))
        return lf_scope_close(&s);
    write_batches(&s, context, (source){.host = batches}, path, options, NULL);
    lf_scope_close(&s);
    batches->release(batches);
    return s.status;
}

lf_status lf_write_device_stream(lf_context *context, struct ArrowDeviceArrayStream *batches,
                                 const char *path, const lf_compress_options *options,
                                 lf_stream stream, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (!lf_given(&s, batches) || !lf_require(&s, batches->release, LF_INVALID, RELEASED))
        return lf_scope_close(&s);
    write_batches(&s, context, (source){.device = batches}, path, options, stream);
    lf_scope_close(&s);
    batches->release(batches);
    return s.status;
}
