"""lf_array_eval through ctypes."""

import ctypes as c

import pyarrow as pa

from helpers.capi import DEVICE, File, _arrow_struct, _make, _options, _owned, _to_pyarrow, context

ARITHMETIC = 9


def _load(source, text):
    if isinstance(source, File):
        named = _options(columns=[name for name in source.schema().names if name in text] or None)
        return _make("lf_file_load", context(), source._handle, c.byref(named))
    batch = pa.record_batch(source) if isinstance(source, dict) else source.to_batches()[0]
    schema, array = _arrow_struct(), _arrow_struct()
    batch._export_to_c_device(c.addressof(array), c.addressof(schema))
    try:
        return _make("lf_import_arrow", None, schema, array)
    finally:
        pa.Schema._import_from_c(c.addressof(schema))


def evaluate(text, source):
    """`source` is a dictionary of columns, a table of one batch, or a File."""
    with (
        _owned("array", _load(source, text)) as table,
        _owned("array", _make("lf_array_eval", text.encode(), table)) as lazy,
        _owned("array", _make("lf_decode", context(), lazy, None)) as decoded,
    ):
        return _to_pyarrow(decoded, DEVICE)
