"""From the arrays of other libraries to ours, with no copy."""

import array
import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _core
from ._errors import InvalidError
from ._expressions import flattened, regrouped, scalar_of
from ._pandas import with_index

_DLPACK_ON_HOST = (1, 3)  # kDLCPU and kDLCUDAHost
_LEGACY_STREAM = 1  # where all our kernels run
_I64, _F64, _BOOL = 7, 10, 13  # lf_ptype


def _is_negated(data: Any) -> bool:
    """PyTorch negates some views lazily, as in z.conj().imag, and its DLPack drops the sign."""
    return hasattr(data, "is_neg") and bool(data.is_neg())


def _way_out(data: Any) -> str:
    """For the arrays that NumPy does not pass through DLPack."""
    dtype: Any = getattr(data, "dtype", None)
    if not hasattr(dtype, "isnative"):
        return ""
    if dtype.names:
        return "; pass a dictionary with a copy of each field"
    if dtype.kind not in "biuf":
        return "; pass pyarrow.array(data)"
    return "; pass a copy of a plain type, as data.astype('int64') or astype('float64') makes"


def _tensor(data: Any) -> _core.Array:
    if _is_negated(data):
        raise InvalidError("cannot take this Tensor, which is negated lazily: use resolve_neg()")
    stream = None if data.__dlpack_device__()[0] in _DLPACK_ON_HOST else _LEGACY_STREAM
    try:
        try:
            capsule = data.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # a producer from before DLPack 1.0
            capsule = data.__dlpack__(stream=stream)
    except BufferError as refusal:
        cause = str(refusal).rstrip(".") + _way_out(data)
        raise InvalidError(f"cannot take this {type(data).__name__}: {cause}") from refusal
    return _core.import_tensor(capsule)


def _exchanged(data: Any) -> _core.Array:
    """PyTorch's __dlpack__ is slower than a small kernel, but its C functions allow gradients."""
    if not getattr(data, "requires_grad", False) and not _is_negated(data):
        array = _core.exchange_tensor(data.__dlpack_c_exchange_api__, data)
        if array is not None:
            return array
    return _tensor(data)


def _stream(capsule: object) -> _core.Array:
    empty, *batches = _core.import_stream(capsule)
    return _core.concat(tuple(batches)) if batches else empty


def _has_offset(column: Any) -> bool:
    return bool(column.offset()) or any(map(_has_offset, column.children()))


def _from_cudf(data: Any) -> _core.Array:
    """pylibcudf exports a slice with the bitmaps and the strings of the rows before it. A copy has
    no such rows."""
    if any(map(_has_offset, data.columns() if hasattr(data, "columns") else [data])):
        data = data.copy()
    return _core.import_array(*data.__arrow_c_device_array__())


def _masked(data: Any) -> _core.Array:
    import numpy

    values, levels = flattened(_tensor(data.data))
    both = _core.table(("x", "hidden"), (values, _tensor(numpy.ma.getmaskarray(data).ravel())))
    return regrouped(both.evaluate("if(hidden, null, x)"), levels)


def _numbers(data: Any) -> _core.Array:
    data = data if isinstance(data, range) else [*map(scalar_of, data)]
    if data and all(isinstance(item, bool) for item in data):
        return _core.from_bytes(_BOOL, bytes(data))
    ptype, code = (_F64, "d") if any(isinstance(item, float) for item in data) else (_I64, "q")
    try:
        return _core.from_bytes(ptype, array.array(code, data).tobytes())
    except (TypeError, OverflowError):
        raise InvalidError(
            "a list must hold 64-bit numbers; for others, use pyarrow.array"
        ) from None


def _columns(data: Mapping[str, Any]) -> _core.Array:
    return _core.table(tuple(data), tuple(map(array_of, data.values())))


# In the order of preference: Arrow has nulls and more types than DLPack.
_PROTOCOLS: dict[str, Callable[[Any], _core.Array]] = {
    "_lanefold_array": lambda data: data._lanefold_array,
    "__arrow_c_device_array__": lambda data: _core.import_array(*data.__arrow_c_device_array__()),
    "__arrow_c_array__": lambda data: _core.import_array(*data.__arrow_c_array__()),
    "__arrow_c_device_stream__": lambda data: _stream(data.__arrow_c_device_stream__()),
    "__arrow_c_stream__": lambda data: _stream(with_index(data).__arrow_c_stream__()),
    "harden_mask": _masked,  # numpy.ma, whose DLPack leaves the mask out
    "__dlpack__": _tensor,
}


@functools.lru_cache(maxsize=64)
def _importer(kind: type) -> Callable[[Any], _core.Array]:
    if kind.__module__ in ("pylibcudf.table", "pylibcudf.column"):
        return _from_cudf
    for name, importer in _PROTOCOLS.items():
        if hasattr(kind, name):
            offers_c = "__dlpack_c_exchange_api__" in vars(kind)  # not to its subclasses
            return _exchanged if importer is _tensor and offers_c else importer
    if issubclass(kind, Mapping):
        return _columns
    if issubclass(kind, list | tuple | range):
        return _numbers
    advice = (
        "; pass pyarrow.array(data)"
        if kind.__module__.startswith("pandas") and hasattr(kind, "__len__")
        else ""
    )
    raise InvalidError(f"expected an Arrow or DLPack array, not {kind.__name__}{advice}")


def array_of(data: object) -> _core.Array:
    kind: type = type(data)
    return _importer(kind)(data)


def renamed(table: _core.Array, names: Iterable[str]) -> _core.Array:
    """The same columns under other names, for producers such as pylibcudf that have none."""
    given = (names,) if isinstance(names, str) else tuple(names)
    count = len(table.names or ())
    if len(given) != count:
        raise InvalidError(f"the table has {count} columns, but there are {len(given)} names")
    if repeated := [name for name, uses in Counter(given).items() if uses > 1]:
        raise InvalidError(f"the name {repeated[0]!r} is given twice")
    return _core.table(given, tuple(map(table.child, range(count)))) if count else table
