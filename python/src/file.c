/* Files and scans. */
#include "binding.h"

#include "scan/scan.h"

static PyTypeObject *file_type, *scan_type;

static PyObject *return_handle(py_call *call, lf_status status, PyTypeObject *type, void *handle)
{
    if (py_end(call, status))
        return py_handle_new(type, *(void **)handle);
    lf_release(*(void **)handle);
    return NULL;
}

static PyObject *open_path(PyObject *module, PyObject *args)
{
    const char *path;
    lf_file *file;
    py_call call;

    if (!PyArg_ParseTuple(args, "y", &path) || !py_begin(&call, LF_HOST))
        return NULL;
    return return_handle(&call, lf_file_open(path, &file, &call.error), file_type, &file);
}

/* `read` is a function of an offset and a size that gives exactly those bytes. */
static lf_status read_from(void *read, uint64_t offset, void *into, size_t bytes, lf_error *err)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result =
        PyObject_CallFunction(read, "Kn", (unsigned long long)offset, (Py_ssize_t)bytes);
    lf_status status = LF_OK;
    Py_ssize_t size;
    char *data;

    if (result && PyBytes_AsStringAndSize(result, &data, &size) == 0) {
        if ((size_t)size == bytes)
            memcpy(into, data, bytes);
        else
            PyErr_Format(PyExc_EOFError, "got %zd of %zu bytes", size, bytes);
    }
    if (PyErr_Occurred())
        status = py_catch(LF_IO, err);
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

static PyObject *open_reader(PyObject *module, PyObject *args)
{
    lf_reader reader = {sizeof reader, .read = read_from, .release = py_release};
    PyObject *read;
    lf_file *file;
    py_call call;

    if (!PyArg_ParseTuple(args, "OO&s", &read, py_to_u64, &reader.bytes, &reader.name))
        return NULL;
    reader.user = Py_NewRef(read);
    if (py_begin(&call, LF_HOST))
        return return_handle(&call, lf_file_open_reader(&reader, &file, &call.error), file_type,
                             &file);
    Py_DECREF(read);
    return NULL;
}

static PyObject *join_files(PyObject *module, PyObject *handles)
{
    const Py_ssize_t count = PyTuple_Size(handles);
    lf_file **files = count < 0 ? NULL : PyMem_Calloc((size_t)count + 1, sizeof(void *)), *file;
    PyObject *result = NULL;
    py_handle *each;
    py_call call;

    if (!files)
        return count < 0 ? NULL : PyErr_NoMemory();
    for (Py_ssize_t i = 0;
         i < count && PyArg_Parse(PyTuple_GetItem(handles, i), "O!", file_type, &each); i++)
        files[i] = each->object;
    if (!PyErr_Occurred() && py_begin(&call, LF_HOST))
        result = return_handle(&call, lf_file_concat(files, (size_t)count, &file, &call.error),
                               file_type, &file);
    PyMem_Free((void *)files);
    return result;
}

/* A call with scan options. */
typedef struct request {
    lf_scan_options options;
    lf_range rows;
    py_call call;
} request;

/* `fields` is a lanefold._file.Request. */
static bool begin(request *r, PyObject *fields)
{
    lf_scan_options *o = &r->options;
    PyObject *columns;
    lf_device device;

    *o = (lf_scan_options){sizeof *o, .rows = &r->rows};
    if (!PyArg_ParseTuple(fields, "iOzO&O&O&O&I", &device, &columns, &o->where, py_to_u64,
                          &r->rows.first, py_to_u64, &r->rows.end, py_to_u64, &o->memory_budget,
                          py_to_u64, &o->batch_rows, &o->arrangement) ||
        (columns != Py_None && !(o->columns = py_names(columns))))
        return false;
    o->column_count = o->columns ? (size_t)PyTuple_Size(columns) : 0;
    if (py_begin(&r->call, device))
        return true;
    PyMem_Free((void *)o->columns);
    return false;
}

static PyObject *finish(request *r, PyObject *result)
{
    PyMem_Free((void *)r->options.columns);
    return result;
}

static PyObject *load(py_handle *self, PyObject *fields)
{
    request r;

    if (!begin(&r, fields))
        return NULL;
    return finish(&r, py_return(&r.call, lf_file_load(r.call.context, self->object, &r.options,
                                                      r.call.out, &r.call.error)));
}

static PyObject *read_table(py_handle *self, PyObject *fields)
{
    request r;

    if (!begin(&r, fields))
        return NULL;
    return finish(&r, py_return(&r.call, lf_file_read(r.call.context, self->object, &r.options,
                                                      r.call.out, &r.call.error)));
}

/* The result is on the host. */
static PyObject *query(py_handle *self, PyObject *args)
{
    lf_query_options options = {sizeof options};
    const char *select;
    PyObject *fields;
    int partial;
    request r;

    if (!PyArg_ParseTuple(args, "Osp", &fields, &select, &partial) || !begin(&r, fields))
        return NULL;
    options.where = r.options.where;
    options.partial = partial;
    r.options.where = NULL;
    r.call.device = LF_HOST;
    return finish(&r,
                  py_return(&r.call, lf_file_query(r.call.context, self->object, select, &options,
                                                   &r.options, r.call.out, &r.call.error)));
}

static PyObject *splits(py_handle *self, PyObject *args)
{
    PyObject *fields, *list = NULL;
    size_t count = 0;
    lf_range *ranges;
    uint64_t most;
    request r;

    if (!PyArg_ParseTuple(args, "OO&", &fields, py_to_u64, &most) || !begin(&r, fields))
        return NULL;
    ranges = calloc(most + 1, sizeof *ranges);
    if (py_end(&r.call,
               lf_file_splits(self->object, &r.options, ranges, most, &count, &r.call.error)))
        list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *pair =
            Py_BuildValue("nn", (Py_ssize_t)ranges[i].first, (Py_ssize_t)ranges[i].end);

        if (!pair || PyList_SetItem(list, (Py_ssize_t)i, pair))
            Py_CLEAR(list);
    }
    free(ranges);
    return finish(&r, list);
}

static PyObject *scan(py_handle *self, PyObject *fields)
{
    lf_scan *opened;
    request r;

    if (!begin(&r, fields))
        return NULL;
    return finish(&r, return_handle(&r.call,
                                    lf_scan_open(r.call.context, self->object, &r.options, &opened,
                                                 &r.call.error),
                                    scan_type, &opened));
}

static PyObject *rows_of(py_handle *self, void *unused)
{
    return PyLong_FromUnsignedLongLong(lf_file_rows(self->object));
}

static PyObject *bytes_of(py_handle *self, void *unused)
{
    return PyLong_FromUnsignedLongLong(lf_file_bytes(self->object));
}

static PyObject *names_of(py_handle *self, void *unused)
{
    return py_field_names(((lf_file *)self->object)->type);
}

static PyObject *next_batch(py_handle *self, PyObject *unused)
{
    lf_scan *from = self->object;
    py_call call;

    if (!py_begin(&call, from->context->device))
        return NULL;
    return py_return(&call, lf_scan_next(from, call.out, &call.error));
}

/* A table of no rows, with the type of the batches. */
static PyObject *model(py_handle *self, PyObject *unused)
{
    const lf_scan *from = self->object;
    py_call call;

    if (!py_begin(&call, from->context->device))
        return NULL;
    return py_return_made(
        &call, lf_make_retyped(&call.scope,
                               lf_make_constant(&call.scope, from->type, &(lf_scalar){{0}}, 0),
                               from->type));
}

int py_add_files(PyObject *module)
{
    static PyGetSetDef properties[] = {
        {"rows", (getter)rows_of}, {"nbytes", (getter)bytes_of}, {"names", (getter)names_of}, {0}};
    static PyMethodDef of_files[] = {
        {"load", (PyCFunction)load, METH_O},         {"read", (PyCFunction)read_table, METH_O},
        {"query", (PyCFunction)query, METH_VARARGS}, {"splits", (PyCFunction)splits, METH_VARARGS},
        {"scan", (PyCFunction)scan, METH_O},         {0},
    };
    static PyMethodDef of_scans[] = {
        {"next", (PyCFunction)next_batch, METH_NOARGS},
        {"model", (PyCFunction)model, METH_NOARGS},
        {0},
    };
    static PyMethodDef functions[] = {
        {"open_path", open_path, METH_VARARGS},
        {"open_reader", open_reader, METH_VARARGS},
        {"join_files", join_files, METH_O},
        {0},
    };
    static PyType_Slot file_slots[] = {{Py_tp_dealloc, py_handle_free},
                                       {Py_tp_getset, properties},
                                       {Py_tp_methods, of_files},
                                       {0}};
    static PyType_Slot scan_slots[] = {
        {Py_tp_dealloc, py_handle_free}, {Py_tp_methods, of_scans}, {0}};
    static PyType_Spec specs[] = {
        {"lanefold._core.File", sizeof(py_handle), 0, PY_HANDLE_FLAGS, file_slots},
        {"lanefold._core.Scan", sizeof(py_handle), 0, PY_HANDLE_FLAGS, scan_slots}};

    if (py_add_type(module, &specs[0], &file_type) || py_add_type(module, &specs[1], &scan_type))
        return -1;
    return PyModule_AddFunctions(module, functions);
}
