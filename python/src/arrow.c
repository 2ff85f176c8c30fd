/* The Arrow PyCapsule protocols. A device struct starts with the plain one, so both kinds of
 * capsule hold the former. */
#include "binding.h"

#include <errno.h>

#define SCHEMA "arrow_schema"
#define ARRAY(on_device) ((on_device) ? "arrow_device_array" : "arrow_array")
#define STREAM(on_device) ((on_device) ? "arrow_device_array_stream" : "arrow_array_stream")

/* Defines the destructor of a capsule, which a consumer may have moved from. */
#define DESTRUCTOR(name, type)                                                                     \
    static void name(PyObject *capsule)                                                            \
    {                                                                                              \
        type *held = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));                    \
                                                                                                   \
        if (held->release)                                                                         \
            held->release(held);                                                                   \
        free(held);                                                                                \
    }

DESTRUCTOR(drop_schema, struct ArrowSchema)
DESTRUCTOR(drop_array, struct ArrowArray)
DESTRUCTOR(drop_host_stream, struct ArrowArrayStream)
DESTRUCTOR(drop_device_stream, struct ArrowDeviceArrayStream)

/* A capsule of a zeroed struct, whose address goes to `held`. */
static PyObject *new_capsule(const char *name, size_t size, PyCapsule_Destructor drop, void *held)
{
    void *data = calloc(1, size);
    PyObject *capsule = data ? PyCapsule_New(data, name, drop) : PyErr_NoMemory();

    if (capsule)
        memcpy(held, &data, sizeof data);
    else
        free(data);
    return capsule;
}

/* Even an array with no buffers, such as one of nulls, must say where it is. */
static lf_status export_at(const py_array *from, struct ArrowDeviceArray *out, lf_error *err)
{
    const lf_status status = lf_export_arrow(from->array, NULL, out, err);

    if (from->device != LF_HOST) {
        out->device_type = ARROW_DEVICE_CUDA;
        out->device_id = from->device - 1;
    }
    return status;
}

static PyObject *export_schema(PyObject *module, PyObject *args)
{
    struct ArrowSchema *schema;
    PyObject *capsule;
    py_array *from;
    lf_error err;

    if (!PyArg_ParseTuple(args, "O!", PY_ARRAY(from)) ||
        !(capsule = new_capsule(SCHEMA, sizeof *schema, drop_schema, &schema)))
        return NULL;
    if (lf_export_arrow(from->array, schema, NULL, &err) == LF_OK)
        return capsule;
    Py_DECREF(capsule);
    return py_raise(&err);
}

static PyObject *export_array(PyObject *module, PyObject *args)
{
    struct ArrowDeviceArray *array;
    PyObject *capsule;
    py_array *from;
    int on_device;
    lf_error err;

    if (!PyArg_ParseTuple(args, "O!p", PY_ARRAY(from), &on_device) ||
        !(capsule = new_capsule(ARRAY(on_device), sizeof *array, drop_array, &array)))
        return NULL;
    if (export_at(from, array, &err) == LF_OK)
        return capsule;
    Py_DECREF(capsule);
    return py_raise(&err);
}

/* A stream over a Python iterator of decoded Arrays. Consumers call it with the GIL or without. */
typedef struct stream {
    lf_array *model; /* has the type of the batches */
    PyObject *batches;
    lf_error error;
} stream;

static int next_batch(stream *self, struct ArrowDeviceArray *out)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *item = self->error.status == LF_OK ? PyIter_Next(self->batches) : NULL;
    py_array *batch;

    *out = (struct ArrowDeviceArray){0};
    if (item && PyArg_Parse(item, "O!", PY_ARRAY(batch)))
        self->error.status = export_at(batch, out, &self->error);
    if (PyErr_Occurred())
        self->error.status = py_catch(LF_IO, &self->error);
    Py_XDECREF(item);
    PyGILState_Release(gil);
    return self->error.status == LF_OK ? 0 : EIO;
}

/* Defines the callbacks that both kinds of stream have alike. */
#define CALLBACKS(kind, type)                                                                      \
    static int kind##_schema(type *outer, struct ArrowSchema *out)                                 \
    {                                                                                              \
        stream *self = outer->private_data;                                                        \
                                                                                                   \
        return lf_export_arrow(self->model, out, NULL, &self->error) == LF_OK ? 0 : ENOMEM;        \
    }                                                                                              \
    static const char *kind##_error(type *outer)                                                   \
    {                                                                                              \
        return ((stream *)outer->private_data)->error.message;                                     \
    }                                                                                              \
    static void kind##_release(type *outer)                                                        \
    {                                                                                              \
        stream *self = outer->private_data;                                                        \
                                                                                                   \
        py_release(self->batches);                                                                 \
        lf_array_release(self->model);                                                             \
        free(self);                                                                                \
        outer->release = NULL;                                                                     \
    }

CALLBACKS(host, struct ArrowArrayStream)
CALLBACKS(device, struct ArrowDeviceArrayStream)

static int host_next(struct ArrowArrayStream *outer, struct ArrowArray *out)
{
    struct ArrowDeviceArray batch;
    const int code = next_batch(outer->private_data, &batch);

    *out = batch.array;
    return code;
}

static int device_next(struct ArrowDeviceArrayStream *outer, struct ArrowDeviceArray *out)
{
    return next_batch(outer->private_data, out);
}

static PyObject *export_stream(PyObject *module, PyObject *args)
{
    PyObject *batches, *capsule;
    py_array *model;
    int on_device;
    stream *self;
    union {
        struct ArrowArrayStream host;
        struct ArrowDeviceArrayStream device;
    } * out;

    if (!PyArg_ParseTuple(args, "O!Op", PY_ARRAY(model), &batches, &on_device) ||
        !(capsule = new_capsule(STREAM(on_device), sizeof *out,
                                on_device ? drop_device_stream : drop_host_stream, &out)))
        return NULL;
    if (!(self = calloc(1, sizeof *self))) {
        Py_DECREF(capsule);
        return PyErr_NoMemory();
    }
    self->model = lf_array_retain(model->array);
    self->batches = Py_NewRef(batches);
    if (on_device)
        out->device = (struct ArrowDeviceArrayStream){model->device == LF_HOST ? ARROW_DEVICE_CPU
                                                                               : ARROW_DEVICE_CUDA,
                                                      device_schema,
                                                      device_next,
                                                      device_error,
                                                      device_release,
                                                      self};
    else
        out->host =
            (struct ArrowArrayStream){host_schema, host_next, host_error, host_release, self};
    return capsule;
}

/* Moves from `array`. */
static PyObject *take_array(const struct ArrowSchema *schema, struct ArrowDeviceArray *array)
{
    const bool on_host = array->device_type == ARROW_DEVICE_CPU;
    py_call call;

    if (py_begin(&call, on_host ? LF_HOST : LF_CUDA((lf_device)LF_MAX(array->device_id, 0))))
        return py_return(&call,
                         lf_import_arrow(call.context, schema, array, call.out, &call.error));
    if (array->array.release)
        array->array.release(&array->array);
    return NULL;
}

static PyObject *import_array(PyObject *module, PyObject *args)
{
    struct ArrowDeviceArray moved = {.device_type = ARROW_DEVICE_CPU};
    PyObject *schema_capsule, *capsule;
    const struct ArrowSchema *schema;
    struct ArrowArray *array;
    bool on_device;

    if (!PyArg_ParseTuple(args, "OO", &schema_capsule, &capsule))
        return NULL;
    on_device = PyCapsule_IsValid(capsule, ARRAY(true));
    if (!(schema = PyCapsule_GetPointer(schema_capsule, SCHEMA)) ||
        !(array = PyCapsule_GetPointer(capsule, ARRAY(on_device))))
        return NULL;
    memcpy(&moved, array, on_device ? sizeof moved : sizeof *array);
    array->release = NULL;
    return take_array(schema, &moved);
}

int py_to_batches(PyObject *capsule, void *batches)
{
    const bool on_device = PyCapsule_IsValid(capsule, STREAM(true));
    void *held = PyCapsule_GetPointer(capsule, STREAM(on_device));

    *(lf_batches *)batches = on_device ? (lf_batches){.device = held} : (lf_batches){.host = held};
    return held != NULL;
}

/* The arrays of a stream. The first has no rows, so that there is one. */
static PyObject *import_batches(lf_batches from, const struct ArrowSchema *schema, PyObject *first)
{
    PyObject *arrays = Py_BuildValue("[N]", first);

    while (arrays) {
        struct ArrowDeviceArray batch;
        PyObject *array = NULL;
        bool has_more = false;
        py_call call;

        if (py_begin(&call, LF_HOST)) {
            has_more = lf_batches_next(&call.scope, from, &batch);
            if (py_end(&call, LF_OK) && !has_more)
                break;
        }
        if (has_more)
            array = take_array(schema, &batch);
        if (!array || PyList_Append(arrays, array))
            Py_CLEAR(arrays);
        Py_XDECREF(array);
    }
    return arrays;
}

static PyObject *import_stream(PyObject *module, PyObject *capsule)
{
    struct ArrowSchema schema = {0};
    PyObject *empty, *arrays = NULL;
    lf_batches from;
    py_call call;

    if (!py_to_batches(capsule, &from) || !py_begin(&call, LF_HOST))
        return NULL;
    if ((empty = py_return_made(&call, lf_batches_start(&call.scope, from, &schema))))
        arrays = import_batches(from, &schema, empty);
    if (schema.release)
        schema.release(&schema);
    return arrays;
}

int py_add_arrow(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"export_schema", export_schema, METH_VARARGS},
        {"export_array", export_array, METH_VARARGS},
        {"export_stream", export_stream, METH_VARARGS},
        {"import_array", import_array, METH_VARARGS},
        {"import_stream", import_stream, METH_O},
        {0},
    };

    return PyModule_AddFunctions(module, functions);
}
