"""The writers of the C interface, through ctypes."""

import ctypes as c
import os

import pyarrow as pa

from . import capi
from .capi import _arrow_struct, _call, _make, _owned, _to_pyarrow


class _Options(c.Structure):
    _fields_ = [("size", c.c_size_t), ("cascade", c.c_char_p), ("chunk_rows", c.c_uint64)]


class _ContextOptions(c.Structure):
    _fields_ = [("size", c.c_size_t), ("device", c.c_char_p), ("threads", c.c_size_t)]


def _options(cascade=None, chunk_rows=0):
    return c.byref(_Options(c.sizeof(_Options), cascade and cascade.encode(), chunk_rows))


def write_stream(batches, path, threads=0, **options):
    """Writes a table or a RecordBatchReader on the CPU."""
    stream = _arrow_struct()
    reader = batches.to_reader() if isinstance(batches, pa.Table) else batches
    reader._export_to_c(c.addressof(stream))
    chosen = _ContextOptions(c.sizeof(_ContextOptions), b"cpu", threads)
    with _owned("context", _make("lf_context_create", c.byref(chosen))) as context:
        _call("lf_write_stream", context, stream, os.fsencode(path), _options(**options))


def _on_device(data):
    """A table or an array, as an lf_array on the device under test."""
    if isinstance(data, pa.Table):
        columns = [column.combine_chunks() for column in data.columns]
        data = pa.RecordBatch.from_arrays(columns, schema=data.schema)
    schema, array = _arrow_struct(), _arrow_struct()
    data._export_to_c_device(c.addressof(array), c.addressof(schema))
    with _owned("array", _make("lf_import_arrow", None, schema, array)) as on_host:
        return _owned("array", _make("lf_upload", capi.context(), on_host))


def write(data, path, **options):
    with _on_device(data) as array:
        _call("lf_write", capi.context(), array, os.fsencode(path), _options(**options), None)


def round_trip(data, **options):
    """Compresses and decodes in memory. Gives the rows, and the compressed bytes."""
    context, size = capi.context(), c.c_uint64()
    with (
        _on_device(data) as array,
        _owned("array", _make("lf_compress", context, array, _options(**options), None)) as small,
        _owned("array", _make("lf_decode", context, small, None)) as decoded,
    ):
        _call("lf_array_bytes", small, c.byref(size))
        return _to_pyarrow(decoded, capi.DEVICE), size.value
