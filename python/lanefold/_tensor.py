"""A tensor of a loader's batch."""

from typing import Any

from . import _core, _device
from ._errors import TensorError, UnsupportedError
from ._export import TensorSource, dlpack_device_of

_STORED_AS_INTEGERS = "bf16", "bool"


class Tensor:
    """Contiguous values on the loader's device, for any library's `from_dlpack`, with no copy."""

    __slots__ = ("_array", "dtype")

    def __init__(self, array: _core.Array, dtype: str) -> None:
        self._array = array
        self.dtype = dtype

    @property
    def shape(self) -> tuple[int, ...]:
        width = self._array.list_size
        return (len(self),) if width is None else (len(self), width)

    @property
    def device(self) -> str:
        return _device.name_of(self._array.device)

    def __len__(self) -> int:
        return len(self._array)

    def __repr__(self) -> str:
        return f"<lanefold.Tensor of {self.dtype}: {list(self.shape)} on {self.device}>"

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack_device_of(self._array)

    def __dlpack__(
        self, *, stream: int | None = None, max_version: tuple[int, int] | None = None, **moves: Any
    ) -> Any:
        """A batch is complete when it is handed out, so no stream has to wait for it."""
        if not moves and (stream is None or (stream > 0 and self._array.device)):
            is_versioned = max_version is not None and max_version[0] >= 1
            capsule = _core.export_tensor(self._array, is_versioned, False, False, 0)
        else:
            source = TensorSource(self._array)
            capsule = source.__dlpack__(stream=stream, max_version=max_version, **moves)
        if self.dtype in _STORED_AS_INTEGERS:
            return _core.set_dlpack_type(capsule, self.dtype)
        return capsule

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        if self.dtype == "bf16":
            raise TensorError("NumPy has no bf16: use PyTorch or JAX, or ask for f16 or f32")
        values = TensorSource(self._array).__array__(copy=copy)
        values = values.view(bool) if self.dtype == "bool" else values
        return (
            numpy.array(values, dtype, copy=False)
            if copy is False
            else numpy.asarray(values, dtype)
        )

    def __reduce__(self) -> str:
        raise UnsupportedError("to pickle or copy it, give it to PyTorch or NumPy first")
