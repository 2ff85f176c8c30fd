"""Columns and tables, compressed or not, on the host or on a GPU."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, overload

from . import _core, _device
from ._errors import InvalidError, NotFoundError, TensorError, UnsupportedError
from ._expressions import converted
from ._import import array_of

_Same = TypeVar("_Same", bound="_Data")

_DLPACK_CPU, _DLPACK_CUDA = 1, 2
_SHUFFLE_WINDOW_ROWS = 2**16  # a take has a fixed cost, which small batches share


def decoded(array: _core.Array, device: int) -> _core.Array:
    """Decodes on the GPU if that is either end."""
    if device != _device.HOST:
        array = _moved(array, device)
    return _moved(array if array.is_decoded else _core.decode(array), device)


def _moved(array: _core.Array, device: int) -> _core.Array:
    if array.device not in (_device.HOST, device):
        array = _core.move(array, _device.HOST)
    return array if device == _device.HOST else _core.move(array, device)


def _size(count: float) -> str:
    for unit in "B", "kB", "MB", "GB":
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"


class _Data:
    """What columns and tables share. Both keep alive what they need."""

    __slots__ = ("_lanefold_array",)

    def __init__(self, data: object) -> None:
        self._lanefold_array = data if isinstance(data, _core.Array) else array_of(data)

    def __len__(self) -> int:
        return len(self._lanefold_array)

    @property
    def device(self) -> str:
        """Where work on it runs: "cpu" or "cuda:N"."""
        return _device.name_of(self._lanefold_array.device)

    @property
    def nbytes(self) -> int:
        """The size of the buffers that it refers to."""
        return self._lanefold_array.nbytes

    @property
    def is_compressed(self) -> bool:
        """Whether it must be decoded before another library can read it."""
        return not self._lanefold_array.is_decoded

    def decode(self: _Same) -> _Same:
        """In contiguous memory on the same device. Exports do this by themselves."""
        return type(self)(decoded(self._lanefold_array, self._lanefold_array.device))

    def to(self: _Same, device: object) -> _Same:
        """On another device, and still compressed if it was."""
        return type(self)(_moved(self._lanefold_array, _device.resolve(device)))

    def take(self: _Same, indices: object) -> _Same:
        """The rows at these indices, decoded. No other row is."""
        return type(self)(_core.take(self._lanefold_array, array_of(indices)))

    def shuffled(
        self: _Same,
        batch_rows: int,
        *,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
        drop_last: bool = False,
    ) -> Iterator[_Same]:
        """One epoch of decoded batches, in an order that depends only on the seed and the length.

        Ranks with the same seed get each row once between them. With `drop_last` all batches are
        full, and all ranks get as many.
        """
        batch_rows, seed, rank, world_size = map(
            operator.index, (batch_rows, seed, rank, world_size)
        )
        if batch_rows < 1 or not 0 <= rank < world_size:
            raise InvalidError("batch_rows must be positive, and rank from 0 to world_size - 1")
        first, end = (len(self) * r // world_size for r in (rank, rank + 1))
        if drop_last:
            end = first + len(self) // world_size // batch_rows * batch_rows
        order = _core.permutation(len(self), seed % 2**64)
        step = max(_SHUFFLE_WINDOW_ROWS // batch_rows, 1) * batch_rows
        windows = (
            type(self)(_core.take(self._lanefold_array, order.slice(at, min(step, end - at))))
            for at in range(first, end, step)
        )
        return (
            window._slice(slice(at, at + batch_rows))
            for window in windows
            for at in range(0, len(window), batch_rows)
        )

    def _slice(self: _Same, rows: slice) -> _Same:
        chosen = range(len(self))[rows]
        if chosen.step != 1:
            return self.take(chosen)
        return type(self)(self._lanefold_array.slice(chosen.start, len(chosen)))

    def __deepcopy__(self: _Same, memo: object) -> _Same:
        return type(self)(_core.decode(self._lanefold_array))

    def __copy__(self: _Same) -> _Same:
        return self

    def __reduce__(self) -> str:
        raise UnsupportedError(
            "to pickle it, give it to pyarrow; or let each process load the file"
        )

    def _summary(self) -> str:
        form = "compressed" if self.is_compressed else "decoded"
        return f"{len(self):,} rows on {self.device}, {_size(self.nbytes)} {form}"

    # A consumer casts to the schema that it requested, if it gets another.

    def __arrow_c_schema__(self) -> object:
        return _core.export_schema(self._lanefold_array)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        array = decoded(self._lanefold_array, _device.HOST)
        return _core.export_schema(array), _core.export_array(array, False)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        array = decoded(self._lanefold_array, _device.HOST)
        return _core.export_stream(array, iter([array]), False)

    def __arrow_c_device_array__(
        self, requested_schema: object = None, **options: object
    ) -> tuple[object, object]:
        refuse_options(options)
        array = self.decode()._lanefold_array
        return _core.export_schema(array), _core.export_array(array, True)

    def __arrow_c_device_stream__(
        self, requested_schema: object = None, **options: object
    ) -> object:
        refuse_options(options)
        array = self.decode()._lanefold_array
        return _core.export_stream(array, iter([array]), True)


def refuse_options(options: dict[str, object]) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise UnsupportedError(f"unsupported options of the Arrow protocol: {given}")


class Column(_Data):
    """One column. It goes to other libraries through DLPack and the Arrow PyCapsule protocols."""

    __slots__ = ()

    @property
    def type(self) -> str:
        """Such as "f32", "utf8" or "decimal(15,2)"."""
        return self._lanefold_array.type

    def __getitem__(self, rows: slice) -> Column:
        if not isinstance(rows, slice):
            raise TypeError("a column takes a slice; for single values, use pyarrow.array(column)")
        return self._slice(rows)

    def __repr__(self) -> str:
        return f"<lanefold.Column of {self.type}: {self._summary()}>"

    def tensor(self, dtype: object = None, *, fill: float | None = None) -> Column:
        """Decoded, cast to `dtype` and with `fill` for its nulls, in one pass."""
        return Column(converted(self._lanefold_array, dtype, fill)).decode()

    def __dlpack_device__(self) -> tuple[int, int]:
        device = self._lanefold_array.device
        return (_DLPACK_CUDA, device - 1) if device else (_DLPACK_CPU, 0)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """All work on a column has ended before it is returned, so no stream has to wait."""
        array = self._lanefold_array
        kind, ordinal = dl_device or self.__dlpack_device__()
        device = ordinal + 1 if kind == _DLPACK_CUDA else _device.HOST
        if kind not in (_DLPACK_CPU, _DLPACK_CUDA):
            raise TensorError(f"cannot export to DLPack's device type {kind}")
        if stream == 0 or (stream is not None and array.device == device == _device.HOST):
            raise TensorError(f"DLPack does not allow the stream {stream} on {self.device}")
        is_copied = bool(copy) or device != array.device or not array.is_decoded
        if is_copied and copy is False:
            raise TensorError("the column must be decoded or moved, which copy=False forbids")
        array = decoded(_core.decode(array) if copy else array, device)
        try:
            return _core.export_tensor(array, (max_version or (0,))[0] >= 1, is_copied)
        except (InvalidError, UnsupportedError) as refusal:
            raise TensorError(f"{refusal}; see Column.tensor(dtype, fill=...)") from None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        on_host = Column(decoded(self._lanefold_array, _device.HOST))
        return numpy.array(numpy.from_dlpack(on_host), dtype, copy=bool(copy) or None)

    def __arrow_array__(self, type: Any = None) -> Any:
        """pyarrow asks for this first. It would otherwise take a GPU column where it is."""
        import pyarrow

        array = pyarrow.Array._import_from_c_capsule(*self.__arrow_c_array__())
        return array if type is None else array.cast(type)


class Table(_Data):
    """Named columns of one length."""

    __slots__ = ()

    def __init__(self, data: object) -> None:
        super().__init__(data)
        if self._lanefold_array.names is None:
            raise InvalidError(f"expected a table, not a column of {self._lanefold_array.type}")

    @property
    def column_names(self) -> list[str]:
        return self._lanefold_array.names or []

    @property
    def schema(self) -> dict[str, str]:
        """The type of each column."""
        return {n: self._lanefold_array.child(i).type for i, n in enumerate(self.column_names)}

    def _index(self, name: str) -> int:
        names = self.column_names
        alike = [i for i, other in enumerate(names) if other == name] or [
            i for i, other in enumerate(names) if other.lower() == str(name).lower()
        ]
        if len(alike) > 1:
            raise InvalidError(f"{name!r} is ambiguous: the columns are {names}")
        if not alike:
            raise NotFoundError(f"no column is named {name!r}; the columns are {names}")
        return alike[0]

    @overload
    def __getitem__(self, key: str) -> Column: ...
    @overload
    def __getitem__(self, key: list[str] | slice) -> Table: ...
    def __getitem__(self, key: str | list[str] | slice) -> Column | Table:
        """A column by its name, a table of a list of them, or a slice of the rows."""
        if isinstance(key, str):
            return Column(self._lanefold_array.child(self._index(key)))
        if isinstance(key, slice):
            return self._slice(key)
        if not isinstance(key, list | tuple):
            raise TypeError("a table takes a name, a list of names or a slice")
        if not key:
            raise InvalidError("choose at least one column")
        return Table({self.column_names[self._index(name)]: self[name] for name in key})

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise InvalidError("a table is no array: use table.stack(), or pyarrow.table(table)")

    def __iter__(self) -> Iterator[str]:
        return iter(self.column_names)

    def __repr__(self) -> str:
        lines = [f"<lanefold.Table: {self._summary()}>"]
        for index, name in enumerate(self.column_names):
            field = self._lanefold_array.child(index)
            lines.append(f"  {repr(name)[1:-1]}: {field.type}, {_size(field.nbytes)}")
        return "\n".join(lines)

    def eval(self, expression: str) -> Column:
        """An expression over the columns. It is computed by whatever reads the result."""
        return Column(self._lanefold_array.evaluate(expression))

    def query(self, select: str, where: str | None = None) -> Table:
        """One row of aggregates, such as "sum(price * discount) as revenue, count(*)"."""
        return Table(_core.query(self._lanefold_array, select, where))

    def stack(
        self,
        columns: Sequence[str] | None = None,
        dtype: object = "float32",
        *,
        fill: float | None = None,
    ) -> Column:
        """Columns side by side, as one [rows, columns] tensor, cast and filled in a single pass."""
        chosen = [columns] if isinstance(columns, str) else columns
        all_names = self.column_names
        indices = range(len(all_names)) if chosen is None else [*map(self._index, chosen)]
        names = tuple(all_names[i] for i in indices)
        arrays = tuple(converted(self._lanefold_array.child(i), dtype, fill) for i in indices)
        return Column(_core.stack(_core.table(names, arrays)))


def wrap(array: _core.Array) -> Column | Table:
    return Column(array) if array.names is None else Table(array)
