"""From the arrays of other libraries to ours, with no copy."""

import array
import functools
from collections.abc import Callable, Mapping
from typing import Any

from . import _core
from ._errors import InvalidError
from ._expressions import flattened, regrouped, scalar_of

_DLPACK_ON_HOST = (1, 3)  # kDLCPU and kDLCUDAHost
_LEGACY_STREAM = 1  # where all our kernels run
_I64, _F64, _BOOL = 7, 10, 13  # lf_ptype


def _tensor(data: Any) -> _core.Array:
    stream = None if data.__dlpack_device__()[0] in _DLPACK_ON_HOST else _LEGACY_STREAM
    try:
        try:
            capsule = data.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # a producer from before DLPack 1.0
            capsule = data.__dlpack__(stream=stream)
    except BufferError as refusal:
        raise InvalidError(f"cannot take this {type(data).__name__}: {refusal}") from refusal
    return _core.import_tensor(capsule)


def _exchanged(data: Any) -> _core.Array:
    """PyTorch's __dlpack__ is slower than a small kernel, but its C functions allow gradients."""
    if not getattr(data, "requires_grad", False):
        array = _core.exchange_tensor(data.__dlpack_c_exchange_api__, data)
        if array is not None:
            return array
    return _tensor(data)


def _stream(capsule: object) -> _core.Array:
    empty, *batches = _core.import_stream(capsule)
    return _core.concat(tuple(batches)) if batches else empty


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
    "__arrow_c_stream__": lambda data: _stream(data.__arrow_c_stream__()),
    "harden_mask": _masked,  # numpy.ma, whose DLPack leaves the mask out
    "__dlpack__": _tensor,
}


@functools.lru_cache(maxsize=64)
def _importer(kind: type) -> Callable[[Any], _core.Array]:
    for name, importer in _PROTOCOLS.items():
        if hasattr(kind, name):
            offers_c = "__dlpack_c_exchange_api__" in vars(kind)  # not to its subclasses
            return _exchanged if importer is _tensor and offers_c else importer
    if issubclass(kind, Mapping):
        return _columns
    if issubclass(kind, list | tuple | range):
        return _numbers
    raise InvalidError(f"expected an Arrow or DLPack array, not {kind.__name__}")


def array_of(data: object) -> _core.Array:
    kind: type = type(data)
    return _importer(kind)(data)
