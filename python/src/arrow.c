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
    py_call call;

    if (!PyArg_ParseTuple(args, "O!p", PY_ARRAY(from), &on_device) ||
        !(capsule = new_capsule(ARRAY(on_device), sizeof *array, drop_array, &array)))
        return NULL;
    if (py_begin(&call, from->device)) {
        lf_export_array(&call.scope, call.context, from->array, array);
        if (py_end(&call, LF_OK))
            return capsule;
    }
    Py_DECREF(capsule);
    return NULL;
}

/* Moves the array out of a capsule of either kind. Raises on failure. */
static bool move_array(PyObject *capsule, struct ArrowDeviceArray *out)
{
    const bool on_device = PyCapsule_IsValid(capsule, ARRAY(true));
    struct ArrowArray *array = PyCapsule_GetPointer(capsule, ARRAY(on_device));

    if (!array)
        return false;
    *out = (struct ArrowDeviceArray){.device_type = ARROW_DEVICE_CPU};
    memcpy(out, array, on_device ? sizeof *out : sizeof *array);
    array->release = NULL;
    return true;
}

/* A stream over Python objects. Consumers call it from any thread, with the GIL or without. */
typedef struct stream {
    PyObject *model;   /* has __arrow_c_schema__ */
    PyObject *batches; /* an iterator of array capsules */
    lf_error error;
} stream;

/* False if the stream has failed. One that Python's exit cuts short must not seem complete. */
static bool enter(stream *self, PyGILState_STATE *gil)
{
    if (self->error.status == LF_OK && !py_enter(gil))
        self->error = (lf_error){LF_CANCELLED, "Python is exiting"};
    return self->error.status == LF_OK;
}

/* Drops `capsule`, and gives the callback's result. */
static int leave(stream *self, PyGILState_STATE gil, PyObject *capsule)
{
    if (PyErr_Occurred())
        self->error.status = py_catch(LF_IO, &self->error);
    Py_XDECREF(capsule);
    py_leave(gil);
    return self->error.status == LF_OK ? 0 : EIO;
}

static int get_schema(stream *self, struct ArrowSchema *out)
{
    struct ArrowSchema *schema;
    PyGILState_STATE gil;
    PyObject *capsule;

    if (!enter(self, &gil))
        return EIO;
    if ((capsule = PyObject_CallMethod(self->model, "__arrow_c_schema__", NULL)) &&
        (schema = PyCapsule_GetPointer(capsule, SCHEMA))) {
        *out = *schema;
        schema->release = NULL;
    }
    return leave(self, gil, capsule);
}

static int next_batch(stream *self, struct ArrowDeviceArray *out)
{
    PyGILState_STATE gil;
    PyObject *capsule;

    *out = (struct ArrowDeviceArray){0};
    if (!enter(self, &gil))
        return EIO;
    if ((capsule = PyIter_Next(self->batches)))
        move_array(capsule, out);
    return leave(self, gil, capsule);
}

/* Defines the callbacks that both kinds of stream have alike. */
#define CALLBACKS(kind, type)                                                                      \
    static int kind##_schema(type *outer, struct ArrowSchema *out)                                 \
    {                                                                                              \
        return get_schema(outer->private_data, out);                                               \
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
        py_release(self->model);                                                                   \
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

/* The last argument is the device of a device stream, or None for a plain one. */
static PyObject *export_stream(PyObject *module, PyObject *args)
{
    PyObject *model, *batches, *place, *capsule;
    lf_device device = LF_HOST;
    bool on_device;
    stream *self;
    union {
        struct ArrowArrayStream host;
        struct ArrowDeviceArrayStream device;
    } * out;

    if (!PyArg_ParseTuple(args, "OOO", &model, &batches, &place))
        return NULL;
    on_device = place != Py_None;
    if ((on_device && !PyArg_Parse(place, "i", &device)) ||
        !(capsule = new_capsule(STREAM(on_device), sizeof *out,
                                on_device ? drop_device_stream : drop_host_stream, &out)))
        return NULL;
    if (!(self = calloc(1, sizeof *self))) {
        Py_DECREF(capsule);
        return PyErr_NoMemory();
    }
    self->model = Py_NewRef(model);
    self->batches = Py_NewRef(batches);
    if (on_device)
        out->device = (struct ArrowDeviceArrayStream){device == LF_HOST ? ARROW_DEVICE_CPU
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
    PyObject *schema_capsule, *capsule;
    const struct ArrowSchema *schema;
    struct ArrowDeviceArray moved;

    if (!PyArg_ParseTuple(args, "OO", &schema_capsule, &capsule) ||
        !(schema = PyCapsule_GetPointer(schema_capsule, SCHEMA)) || !move_array(capsule, &moved))
        return NULL;
    return take_array(schema, &moved);
}

static int32_t take_count(const char **at)
{
    int32_t count;

    memcpy(&count, *at, sizeof count);
    *at += sizeof count;
    return count;
}

/* The keys and values of a schema's metadata, in turn. Unlike pyarrow's dict, it keeps repeats. */
static PyObject *schema_metadata(PyObject *module, PyObject *capsule)
{
    const struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, SCHEMA);
    const char *at = schema ? schema->metadata : NULL;
    PyObject *texts = schema ? PyList_New(at ? 2 * (Py_ssize_t)take_count(&at) : 0) : NULL;

    for (Py_ssize_t i = 0; at && texts && i < PyList_Size(texts); i++) {
        const int32_t size = take_count(&at);
        PyObject *text = PyBytes_FromStringAndSize(at, size);

        if (!text || PyList_SetItem(texts, i, text))
            Py_CLEAR(texts);
        at += size;
    }
    return texts;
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
        {"schema_metadata", schema_metadata, METH_O},
        {0},
    };

    return PyModule_AddFunctions(module, functions);
}
