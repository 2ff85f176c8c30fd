"""The protocols through which other libraries take our arrays, with no copy."""

from collections.abc import Iterable
from typing import Any

from . import _core, _device
from ._errors import InvalidError, TensorError, UnsupportedError
from ._expressions import flattened
from ._import import array_of
from ._placement import decoded

_DLPACK_CPU, _DLPACK_CUDA = 1, 2


def refuse_options(options: dict[str, object]) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise UnsupportedError(f"unsupported options of the Arrow protocol: {given}")


def stream_of(model: _core.Array, arrays: Iterable[_core.Array], on_device: bool) -> object:
    """An Arrow stream of decoded arrays, which have the type of `model`."""
    capsules = (_core.export_array(array, on_device) for array in arrays)
    return _core.export_stream(ArrowSource(model), capsules, model.device if on_device else None)


def dlpack_device_of(array: _core.Array) -> tuple[int, int]:
    device = array.device
    return (_DLPACK_CUDA, device - 1) if device else (_DLPACK_CPU, 0)


def _way_to_tensor(array: _core.Array) -> str:
    kind = flattened(array)[0].type
    if kind.startswith("list"):
        return "cast lists of one length to pyarrow.list_(type, length), or let a Loader pad them"
    if kind.startswith(("utf8", "ordered", "binary", "uuid", "struct", "map")):
        return "use pyarrow.array(column)"
    return "see Column.tensor(dtype, fill=...)"


class ArrowSource:
    """An array, offered through the Arrow PyCapsule protocols."""

    __slots__ = ("_lanefold_array",)

    def __init__(self, data: object) -> None:
        self._lanefold_array = data if isinstance(data, _core.Array) else array_of(data)

    # A consumer casts to the schema that it requested, if it gets another.

    def __arrow_c_schema__(self) -> object:
        return _core.export_schema(self._lanefold_array)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        array = decoded(self._lanefold_array, _device.HOST)
        return _core.export_schema(array), _core.export_array(array, False)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        array = decoded(self._lanefold_array, _device.HOST)
        return stream_of(array, [array], False)

    def __arrow_c_device_array__(
        self, requested_schema: object = None, **options: object
    ) -> tuple[object, object]:
        refuse_options(options)
        array = decoded(self._lanefold_array, self._lanefold_array.device)
        return _core.export_schema(array), _core.export_array(array, True)

    def __arrow_c_device_stream__(
        self, requested_schema: object = None, **options: object
    ) -> object:
        refuse_options(options)
        array = decoded(self._lanefold_array, self._lanefold_array.device)
        return stream_of(array, [array], True)


class TensorSource(ArrowSource):
    """A column, which DLPack and NumPy can take too."""

    __slots__ = ()

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack_device_of(self._lanefold_array)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """`stream` waits for whatever may still be writing a column that was imported."""
        array = self._lanefold_array
        kind, ordinal = dl_device or self.__dlpack_device__()
        device = ordinal + 1 if kind == _DLPACK_CUDA else _device.HOST
        if kind not in (_DLPACK_CPU, _DLPACK_CUDA):
            raise TensorError(f"cannot export to DLPack's device type {kind}")
        on_host = array.device == device == _device.HOST
        if stream is not None and (on_host or stream == 0 or stream < -1):
            raise TensorError(
                f"DLPack does not allow the stream {stream} on {_device.name_of(array.device)}"
            )
        is_copied = bool(copy) or device != array.device or not array.is_decoded
        if is_copied and copy is False:
            raise TensorError("the column must be decoded or moved, which copy=False forbids")
        array = decoded(_core.decode(array) if copy else array, device)
        is_versioned = (max_version or (0,))[0] >= 1
        waiting = max(stream or 0, 0)  # -1 asks for no synchronisation.
        try:
            return _core.export_tensor(array, is_versioned, is_copied, copy is False, waiting)
        except (InvalidError, UnsupportedError) as refusal:
            raise TensorError(f"{refusal}; {_way_to_tensor(array)}") from None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        if copy is False:
            shared = numpy.from_dlpack(self, device="cpu", copy=False)
            return numpy.array(shared, dtype, copy=False)
        on_host = type(self)(decoded(self._lanefold_array, _device.HOST))
        return numpy.array(numpy.from_dlpack(on_host), dtype, copy=bool(copy) or None)

    def __arrow_array__(self, type: Any = None) -> Any:
        """pyarrow asks for this first. It would otherwise take a GPU column where it is."""
        import pyarrow

        array = pyarrow.Array._import_from_c_capsule(*self.__arrow_c_array__())
        return array if type is None else array.cast(type)
