/* The library's operations. Each runs on the GPU if an input is there, on the default stream. */
#include "binding.h"

static PyObject *decode(PyObject *module, PyObject *args)
{
    py_array *x;
    py_call call;

    if (!PyArg_ParseTuple(args, "O!", PY_ARRAY(x)) || !py_begin(&call, x->device))
        return NULL;
    return py_return(&call, lf_decode(call.context, x->array, NULL, call.out, &call.error));
}

static PyObject *move(PyObject *module, PyObject *args)
{
    lf_device to;
    py_array *x;
    py_call call;

    if (!PyArg_ParseTuple(args, "O!i", PY_ARRAY(x), &to) ||
        !py_begin(&call, to == LF_HOST ? x->device : to))
        return NULL;
    call.device = to;
    return py_return(&call, to == LF_HOST
                                ? lf_download(call.context, x->array, NULL, call.out, &call.error)
                                : lf_upload(call.context, x->array, call.out, &call.error));
}

static PyObject *take(PyObject *module, PyObject *args)
{
    py_array *x, *indices;
    py_call call;

    if (!PyArg_ParseTuple(args, "O!O!", PY_ARRAY(x), PY_ARRAY(indices)) ||
        !py_begin(&call, LF_MAX(x->device, indices->device)))
        return NULL;
    return py_return(&call,
                     lf_take(call.context, x->array, indices->array, NULL, call.out, &call.error));
}

static PyObject *filter(PyObject *module, PyObject *args)
{
    py_array *x, *mask;
    py_call call;

    if (!PyArg_ParseTuple(args, "O!O!", PY_ARRAY(x), PY_ARRAY(mask)) ||
        !py_begin(&call, LF_MAX(x->device, mask->device)))
        return NULL;
    return py_return(
        &call, lf_filter(call.context, x->array, mask->array, NULL, NULL, call.out, &call.error));
}

static PyObject *prefix_sum(PyObject *module, PyObject *args)
{
    int exclusive;
    py_array *x;
    py_call call;

    if (!PyArg_ParseTuple(args, "O!p", PY_ARRAY(x), &exclusive) || !py_begin(&call, x->device))
        return NULL;
    return py_return(
        &call, lf_prefix_sum(call.context, x->array,
                             &(lf_prefix_sum_options){sizeof(lf_prefix_sum_options), exclusive},
                             NULL, call.out, &call.error));
}

static PyObject *run_length_encode(PyObject *module, PyObject *args)
{
    int gives_ends;
    py_array *keys;
    py_call call;

    if (!PyArg_ParseTuple(args, "O!p", PY_ARRAY(keys), &gives_ends) ||
        !py_begin(&call, keys->device))
        return NULL;
    return py_return(&call, lf_run_length_encode(call.context, keys->array,
                                                 gives_ends ? LF_RUN_ENDS : LF_RUN_LENGTHS, LF_I64,
                                                 NULL, NULL, call.out, call.out + 1, &call.error));
}

static PyObject *reduce_by_key(PyObject *module, PyObject *args)
{
    py_array *keys, *values;
    lf_aggregate aggregate;
    py_call call;

    if (!PyArg_ParseTuple(args, "O!O!I", PY_ARRAY(keys), PY_ARRAY(values), &aggregate) ||
        !py_begin(&call, LF_MAX(keys->device, values->device)))
        return NULL;
    return py_return(&call, lf_reduce_by_key(call.context, keys->array, values->array, aggregate,
                                             NULL, NULL, call.out, call.out + 1, &call.error));
}

static PyObject *query(PyObject *module, PyObject *args)
{
    lf_query_options options = {sizeof options};
    const char *select;
    py_array *table;
    py_call call;

    if (!PyArg_ParseTuple(args, "O!sz", PY_ARRAY(table), &select, &options.where) ||
        !py_begin(&call, table->device))
        return NULL;
    return py_return(
        &call, lf_query(call.context, table->array, select, &options, NULL, call.out, &call.error));
}

static PyObject *merge(PyObject *module, PyObject *args)
{
    const char *select;
    py_array *partials;
    py_call call;

    if (!PyArg_ParseTuple(args, "O!s", PY_ARRAY(partials), &select) ||
        !py_begin(&call, partials->device))
        return NULL;
    call.device = LF_HOST;
    return py_return(
        &call, lf_query_merge(call.context, partials->array, select, NULL, call.out, &call.error));
}

static PyObject *stack(PyObject *module, PyObject *args)
{
    py_array *table;
    py_call call;

    if (!PyArg_ParseTuple(args, "O!", PY_ARRAY(table)) || !py_begin(&call, table->device))
        return NULL;
    return py_return(&call, lf_stack(call.context, table->array, NULL, call.out, &call.error));
}

#define COMPRESS_OPTIONS(o) &(o).cascade, py_to_u64, &(o).chunk_rows

static PyObject *compress(PyObject *module, PyObject *args)
{
    lf_compress_options options = {sizeof options};
    py_array *x;
    py_call call;

    if (!PyArg_ParseTuple(args, "O!zO&", PY_ARRAY(x), COMPRESS_OPTIONS(options)) ||
        !py_begin(&call, x->device))
        return NULL;
    return py_return(&call,
                     lf_compress(call.context, x->array, &options, NULL, call.out, &call.error));
}

static PyObject *write_array(PyObject *module, PyObject *args)
{
    lf_compress_options options = {sizeof options};
    const char *path;
    py_array *x;
    py_call call;

    if (!PyArg_ParseTuple(args, "O!yzO&", PY_ARRAY(x), &path, COMPRESS_OPTIONS(options)) ||
        !py_begin(&call, x->device))
        return NULL;
    return py_return(&call, lf_write(call.context, x->array, path, &options, NULL, &call.error));
}

static PyObject *write_stream(PyObject *module, PyObject *args)
{
    lf_compress_options options = {sizeof options};
    const char *path;
    lf_device device;
    lf_batches from;
    py_call call;

    if (!PyArg_ParseTuple(args, "O&iyzO&", py_to_batches, &from, &device, &path,
                          COMPRESS_OPTIONS(options)) ||
        !py_begin(&call, from.host || from.device->device_type == ARROW_DEVICE_CPU
                             ? LF_HOST
                             : LF_MAX(device, LF_CUDA(0))))
        return NULL;
    return py_return(
        &call, from.host ? lf_write_stream(call.context, from.host, path, &options, &call.error)
                         : lf_write_device_stream(call.context, from.device, path, &options, NULL,
                                                  &call.error));
}

int py_add_operations(PyObject *module)
{
#define FUNCTION(name)                                                                             \
    {                                                                                              \
#name, name, METH_VARARGS                                                                  \
    }
    static PyMethodDef functions[] = {
        FUNCTION(decode),        FUNCTION(move),
        FUNCTION(take),          FUNCTION(filter),
        FUNCTION(prefix_sum),    FUNCTION(run_length_encode),
        FUNCTION(reduce_by_key), FUNCTION(query),
        FUNCTION(merge),         FUNCTION(stack),
        FUNCTION(compress),      FUNCTION(write_array),
        FUNCTION(write_stream),  {0},
    };

    return PyModule_AddFunctions(module, functions);
}
