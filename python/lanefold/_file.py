"""Reading Vortex files."""

import io
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from . import _core, _device
from ._data import Table, decoded, refuse_options
from ._errors import InvalidError, MissingFileError, NotFoundError

Source = Any  # a path, a binary file object, a File, or a list of those
Columns = str | Sequence[str] | None
Rows = range | slice | tuple[int, int] | None

_DICTIONARIES = 4  # lf_arrangement


class Request(NamedTuple):
    """lf_scan_options, in the order that src/file.c reads them."""

    device: int
    columns: tuple[str, ...] | None
    where: str | None
    first: int
    end: int
    memory_budget: int = 0
    batch_rows: int = 0
    arrangement: int = 0


def _request(device: object, columns: Columns, where: str | None, rows: Rows) -> Request:
    span = slice(*rows) if isinstance(rows, tuple) else slice(None) if rows is None else rows
    if not isinstance(span, range | slice) or span.step not in (None, 1):
        raise InvalidError(f"rows must be a range of adjacent rows, not {rows!r}")
    first, end = span.start or 0, 2**63 if span.stop is None else span.stop
    if min(first, end) < 0:
        raise InvalidError(f"rows must be counted from the start, not {rows!r}")
    names = None if columns is None else (columns,) if isinstance(columns, str) else tuple(columns)
    return Request(_device.resolve(device), names, where, int(first), int(end))


def _open_object(file: Any) -> _core.File:
    name = repr(str(getattr(file, "path", None) or getattr(file, "name", type(file).__name__)))[
        1:-1
    ]
    if hasattr(file, "fs") and not hasattr(file, "read"):  # fsspec's, and not yet open
        file = file.open()
    if hasattr(file, "fs") and hasattr(file, "cache"):  # fsspec's remote files: reads can overlap
        return _core.open_reader(
            lambda at, size: file.fs.cat_file(file.path, start=at, end=at + size),
            file.fs.size(file.path),
            name,
        )
    if isinstance(file, io.TextIOBase) or not (hasattr(file, "seek") and hasattr(file, "read")):
        raise InvalidError(f"expected a path or a binary file, not {type(file).__name__}")
    lock = threading.Lock()

    def read(at: int, size: int) -> bytes:
        parts = []
        with lock:
            file.seek(at)
            while size and (part := file.read(size)):
                parts.append(part)
                size -= len(part)
        return b"".join(parts)

    file.seek(0, os.SEEK_END)
    return _core.open_reader(read, file.tell(), name)


def _open(source: Source) -> _core.File:
    if isinstance(source, File):
        return source._file
    if isinstance(source, list | tuple):
        return _core.join_files(tuple(map(_open, source)))
    if not isinstance(source, str | os.PathLike) or hasattr(source, "seek"):
        return _open_object(source)
    try:
        return _core.open_path(os.fsencode(os.path.expanduser(source)))
    except NotFoundError as failure:
        raise MissingFileError(*failure.args) from None


class File:
    """One or more open files with the same columns. Opening reads only their footers."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._file = _open(source)

    def __reduce__(self) -> tuple[type["File"], tuple[Source]]:
        return File, (self._source,)

    def __len__(self) -> int:
        return self._file.rows

    @property
    def nbytes(self) -> int:
        return self._file.nbytes

    @property
    def column_names(self) -> list[str]:
        return self._file.names

    def __repr__(self) -> str:
        return f"<lanefold.File: {len(self):,} rows of {self.column_names}, {self.nbytes:,} bytes>"

    def splits(self, count: int, columns: Columns = None, where: str | None = None) -> list[range]:
        """At most `count` ranges of rows of about equal size, for workers to pass as `rows`."""
        count = min(_device.count_of(count, "count"), len(self) + 1)
        return [range(*r) for r in self._file.splits(_request("cpu", columns, where, None), count)]

    def query(
        self,
        select: str,
        where: str | None = None,
        device: object = "auto",
        *,
        rows: Rows = None,
        memory_budget: int | str | None = None,
    ) -> Table:
        """Table.query over a file of any size. Only the columns that it names are read."""
        return self._query(select, where, device, rows, memory_budget, partial=False)

    def _query(
        self,
        select: str,
        where: str | None,
        device: object,
        rows: Rows,
        memory_budget: int | str | None,
        partial: bool,
    ) -> Table:
        budget = _device.bytes_of(memory_budget, "memory_budget")
        request = _request(device, None, where, rows)._replace(memory_budget=budget)
        return Table(self._file.query(request, select, partial))


class Batches(Iterator[Table]):
    """Decoded tables of one schema. It is also an Arrow stream, and can be read once."""

    def __init__(self, scan: _core.Scan) -> None:
        self._model = scan.model()
        self._scan: _core.Scan | None = scan
        self._lock = threading.Lock()

    def _next(self) -> _core.Array | None:
        with self._lock:
            array = self._scan.next() if self._scan else None
        if array is None:
            self.close()
        return array

    def __next__(self) -> Table:
        if (array := self._next()) is None:
            raise StopIteration
        return Table(array)

    def close(self) -> None:
        """Ends the scan, and frees its memory."""
        self._scan = None

    def _rest(self) -> Iterator[_core.Array]:
        if self._scan is None:
            raise InvalidError("these batches have been read already")
        return iter(self._next, None)

    def __arrow_c_schema__(self) -> object:
        return _core.export_schema(self._model)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        on_host = (decoded(array, _device.HOST) for array in self._rest())
        return _core.export_stream(self._model, on_host, False)

    def __arrow_c_device_stream__(
        self, requested_schema: object = None, **options: object
    ) -> object:
        refuse_options(options)
        return _core.export_stream(self._model, self._rest(), True)


def read(
    source: Source,
    columns: Columns = None,
    where: str | None = None,
    device: object = "auto",
    *,
    rows: Rows = None,
    dictionaries: bool = False,
) -> Table:
    """Decodes a file on the GPU, or on the CPU if there is none.

    source: a path, a binary file object (fsspec's too), a File, or a list of those.
    where: a condition such as "price > 10". Zones that cannot match are not read.
    device: "auto", "cpu", "cuda" or "cuda:N".
    dictionaries: strings that are stored as dictionaries stay so.
    """
    request = _request(device, columns, where, rows)
    return Table(
        _open(source).read(request._replace(arrangement=_DICTIONARIES if dictionaries else 0))
    )


def load(
    source: Source, columns: Columns = None, device: object = "auto", *, rows: Rows = None
) -> Table:
    """Reads a file into the device's memory, where it stays compressed."""
    return Table(_open(source).load(_request(device, columns, None, rows)))


def batches(
    source: Source,
    columns: Columns = None,
    where: str | None = None,
    device: object = "auto",
    *,
    rows: Rows = None,
    memory_budget: int | str | None = None,
    batch_rows: int | None = None,
) -> Batches:
    """As `read`, a batch at a time, for files larger than memory.

    memory_budget: bytes, or text such as "2 GB". It covers the scan and one earlier batch.
    batch_rows: the most rows in a batch.
    """
    request = _request(device, columns, where, rows)._replace(
        memory_budget=_device.bytes_of(memory_budget, "memory_budget"),
        batch_rows=_device.count_of(batch_rows, "batch_rows"),
    )
    return Batches(_open(source).scan(request))
