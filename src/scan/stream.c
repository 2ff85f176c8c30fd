/* A scan behind the Arrow C Stream and Device Stream interfaces, which report errors as errno
 * values. */
#include "interop/arrow.h"
#include "runtime/transfer.h"
#include "scan/scan.h"

#include <errno.h>

static int errno_of(lf_status status)
{
    switch (status) {
    case LF_OK:
        return 0;
    case LF_NOT_FOUND:
        return ENOENT;
    case LF_IO:
    case LF_DEVICE:
        return EIO;
    case LF_UNSUPPORTED:
        return ENOSYS;
    case LF_NO_MEMORY:
        return ENOMEM;
    case LF_CANCELLED:
        return ECANCELED;
    default:
        return EINVAL;
    }
}

/* A batch that could not be handed over is lost, so the failure ends the scan. */
static int finish(lf_scope *s, lf_scan *scan)
{
    if (!lf_ok(s))
        scan->failure = *s->err;
    return errno_of(lf_scope_close(s));
}

static int schema_of(lf_scan *scan, struct ArrowSchema *out)
{
    lf_error err;
    lf_scope s = lf_scope_open(&err);

    lf_export_schema(&s, scan->type, "", out);
    return finish(&s, scan);
}

static int next_of(lf_scan *scan, lf_device device, struct ArrowDeviceArray *out)
{
    lf_error err;
    lf_scope s = lf_scope_open(&err);
    lf_array *batch = lf_scan_take(&s, scan);

    *out = (struct ArrowDeviceArray){0};
    if (batch)
        lf_export_array(&s, device == LF_HOST ? NULL : scan->context,
                        lf_move_array(&s, scan->context, batch, device), out);
    return finish(&s, scan);
}

static const char *error_of(const lf_scan *scan)
{
    return scan->failure.status == LF_OK ? NULL : scan->failure.message;
}

static int host_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    return schema_of(stream->private_data, out);
}

static int host_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    struct ArrowDeviceArray batch;
    const int code = next_of(stream->private_data, LF_HOST, &batch);

    *out = batch.array;
    return code;
}

static const char *host_error(struct ArrowArrayStream *stream)
{
    return error_of(stream->private_data);
}

static void host_release(struct ArrowArrayStream *stream)
{
    lf_release(stream->private_data);
    stream->release = NULL;
}

lf_status lf_scan_export_stream(lf_scan *scan, struct ArrowArrayStream *out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (lf_given(&s, scan) && lf_given(&s, out))
        *out = (struct ArrowArrayStream){host_schema, host_next, host_error, host_release,
                                         lf_retain(scan)};
    return lf_scope_close(&s);
}

static int device_schema(struct ArrowDeviceArrayStream *stream, struct ArrowSchema *out)
{
    return schema_of(stream->private_data, out);
}

static int device_next(struct ArrowDeviceArrayStream *stream, struct ArrowDeviceArray *out)
{
    lf_scan *scan = stream->private_data;

    return next_of(scan, scan->context->device, out);
}

static const char *device_error(struct ArrowDeviceArrayStream *stream)
{
    return error_of(stream->private_data);
}

static void device_release(struct ArrowDeviceArrayStream *stream)
{
    lf_release(stream->private_data);
    stream->release = NULL;
}

lf_status lf_scan_export_device_stream(lf_scan *scan, struct ArrowDeviceArrayStream *out,
                                       lf_error *err)
{
    lf_scope s = lf_scope_open(err);

    if (lf_given(&s, scan) && lf_given(&s, out))
        *out = (struct ArrowDeviceArrayStream){scan->context->gpu ? ARROW_DEVICE_CUDA
                                                                  : ARROW_DEVICE_CPU,
                                               device_schema,
                                               device_next,
                                               device_error,
                                               device_release,
                                               lf_retain(scan)};
    return lf_scope_close(&s);
}
