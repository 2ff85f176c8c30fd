"""The array functions of the C interface, between pyarrow arrays."""

import ctypes as c

import pyarrow as pa

from helpers import capi

SMALL_OFFSETS, LARGE_OFFSETS, DICTIONARIES = 1, 2, 4
_LAUNCHES = 0


class Array:
    def __init__(self, function, *arguments):
        self.handle = None
        handles = (a.handle if isinstance(a, Array) else a for a in arguments)
        self.handle = capi._make(function, *handles)

    def __del__(self):
        capi._library().lf_array_release(self.handle)

    def slice(self, offset, length):
        return Array("lf_array_slice", self, c.c_uint64(offset), c.c_uint64(length))

    def gather(self, codes):
        return Array("lf_array_dict", of(codes), self)

    def masked(self, valid):
        return Array("lf_array_masked", self, of(valid))

    def patched(self, indices, values):
        return Array("lf_array_patched", self, of(indices), c.c_uint64(0), values)

    def arranged(self, arrangement):
        return Array("lf_array_arranged", self, arrangement)

    def exported(self):
        return capi._to_pyarrow(self.handle, capi.DEVICE)

    def decoded(self):
        return Array("lf_decode", capi.context(), self, None).exported()

    def launches(self):
        with capi._owned(
            "plan", capi._make("lf_prepare_decode", capi.context(), self.handle, None)
        ) as plan:
            return capi._library().lf_plan_get(plan, _LAUNCHES)


def of(values):
    schema, array = capi._arrow_struct(), capi._arrow_struct()
    values = values if isinstance(values, pa.Array) else pa.array(values)
    values._export_to_c_device(c.addressof(array), c.addressof(schema))
    try:
        return Array("lf_import_arrow", None, schema, array)
    finally:
        pa.DataType._import_from_c(c.addressof(schema))


def chunked(chunks):
    handles = (c.c_void_p * len(chunks))(*(chunk.handle for chunk in chunks))
    return Array("lf_array_chunked", handles, c.c_size_t(len(chunks)))


def load(path):
    """The first column of a file, still compressed."""
    file = capi.File(path)
    table = Array("lf_file_load", capi.context(), file._handle, None)
    field = capi._library().lf_array_field
    field.restype = c.c_void_p
    return Array("lf_array_arranged", c.c_void_p(field(table.handle, c.c_size_t(0))), 0)
