#include "interop/batches.h"

#include "core/limits.h"

#include <errno.h>
#include <string.h>

static bool check(lf_scope *s, lf_batches from, int error)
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

lf_array *lf_batches_start(lf_scope *s, lf_batches from, struct ArrowSchema *schema)
{
    const struct ArrowArray *empty;

    if (!lf_require(s, from.host ? !!from.host->release : !!from.device->release, LF_INVALID,
                    "the stream has already been released") ||
        !check(s, from,
               from.host ? from.host->get_schema(from.host, schema)
                         : from.device->get_schema(from.device, schema)))
        return NULL;
    empty = empty_array(s, schema, 0);
    if (!lf_ok(s))
        return NULL;
    return lf_import_array(s, NULL, schema,
                           &(struct ArrowDeviceArray){*empty, .device_type = ARROW_DEVICE_CPU});
}

bool lf_batches_next(lf_scope *s, lf_batches from, struct ArrowDeviceArray *batch)
{
    *batch = (struct ArrowDeviceArray){.device_type = ARROW_DEVICE_CPU};
    return check(s, from,
                 from.host ? from.host->get_next(from.host, &batch->array)
                           : from.device->get_next(from.device, batch)) &&
           batch->array.release;
}
