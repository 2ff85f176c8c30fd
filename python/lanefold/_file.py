"""Reading Vortex and Parquet files, and data sets of many."""

import abc
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _core, _device
from ._batches import Batches
from ._data import Table
from ._errors import InvalidError
from ._join import Steps, make_step, portable_steps, restored_steps, steps_on
from ._query import Clause, make_query
from ._sources import Listed, OpenDataset, Source, check_sizes, open_files, portable, resolve
from ._urls import StorageOptions

Columns = str | Sequence[str] | None
Rows = range | slice | tuple[int, int] | None

_ALL_ROWS = 2**63
_DICTIONARIES = 4  # lf_arrangement


class Request(NamedTuple):
    """lf_scan_options, in the order that python/src/file.c reads them."""

    device: int
    columns: tuple[str, ...] | None
    where: str | None
    first: int
    end: int
    memory_budget: int = 0
    batch_rows: int = 0
    arrangement: int = 0


def make_request(device: object, columns: Columns, where: str | None, rows: Rows) -> Request:
    span = slice(*rows) if isinstance(rows, tuple) and len(rows) == 2 else rows
    span = slice(None) if span is None else span
    if not isinstance(span, range | slice) or span.step not in (None, 1):
        raise InvalidError(f"rows must be a range of adjacent rows, not {rows!r}")
    bounds = span.start or 0, _ALL_ROWS if span.stop is None else span.stop
    first, end = (min(operator.index(bound), _ALL_ROWS) for bound in bounds)
    if min(first, end) < 0:
        raise InvalidError(f"rows must be counted from the start, not {rows!r}")
    names = None if columns is None else (columns,) if isinstance(columns, str) else tuple(columns)
    return Request(_device.resolve(device), names, where, first, end)


def _open_for(
    source: Source, storage_options: StorageOptions, request: Request, rows: Rows
) -> _core.File:
    """Rows are counted over all files, so with `rows` none may be pruned."""
    if isinstance(source, File):
        return source._file
    where = request.where if rows is None else None
    return open_files(resolve(source, storage_options), request.columns or (), where)


def _reopen(files: list[Listed], sizes: list[tuple[int, int]]) -> "File":
    file = File(files)
    check_sizes(files, file._file, sizes)
    return file


class _Queryable(abc.ABC):
    """What a file and its joins share."""

    _file: _core.File
    _steps: Steps = ()

    def join(
        self,
        other: object,
        on: str | Sequence[str],
        how: str = "inner",
        *,
        suffix: str | None = None,
    ) -> "FileJoin":
        """Table.join, for files of any size. `query`, Loader and Dask take the result."""
        return FileJoin(self._left(), (*self._steps, make_step(other, on, how, suffix)))

    @abc.abstractmethod
    def _left(self) -> "File": ...

    def query(
        self,
        select: Clause,
        where: str | None = None,
        device: object = "auto",
        *,
        group_by: Clause | None = None,
        having: str | None = None,
        order_by: Clause | None = None,
        limit: int | None = None,
        offset: int = 0,
        rows: Rows = None,
        memory_budget: int | str | None = None,
    ) -> Table:
        """Table.query over a file of any size. Only the columns that it names are read."""
        query = make_query(select, where, group_by, having, order_by, limit, offset)
        budget = _device.bytes_of(memory_budget, "memory_budget")
        request = make_request(device, None, None, rows)._replace(memory_budget=budget)
        return Table(self._file.query(request, query, steps_on(self._steps, request.device)))


class File(_Queryable, OpenDataset):
    """One or more open files, as a table. Opening reads only their footers.

    When it is unpickled it opens the same files, whatever has been added to their folder since.
    """

    def __init__(self, source: Source, *, storage_options: StorageOptions = None) -> None:
        self._parts = resolve(source, storage_options)
        self._file = open_files(self._parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (portable(self._parts), [sizes[1:] for sizes in self._file.members()])

    def _left(self) -> "File":
        return self

    def __len__(self) -> int:
        return self._file.rows

    @property
    def nbytes(self) -> int:
        return self._file.nbytes

    @property
    def column_names(self) -> list[str]:
        return self._file.names

    @property
    def schema(self) -> dict[str, str]:
        """The type of each column, as `read` would give it. It raises if one cannot be read."""
        return Table(self._file.model(False)).schema

    def __repr__(self) -> str:
        return f"<lanefold.File: {len(self):,} rows of {self.column_names}, {self.nbytes:,} bytes>"

    def splits(self, count: int, columns: Columns = None, where: str | None = None) -> list[range]:
        """At most `count` ranges of rows of about equal size, for workers to pass as `rows`."""
        count = min(_device.count_of(count, "count"), len(self) + 1)
        return [
            range(*r) for r in self._file.splits(make_request("cpu", columns, where, None), count)
        ]

    def to_dataset(
        self,
        columns: Columns = None,
        device: object = "cpu",
        *,
        memory_budget: int | str | None = None,
    ) -> Any:
        """A pyarrow dataset, which DuckDB can scan. Columns and filters are pushed down."""
        from ._pushdown import Scannable
        from ._to_dataset import Dataset

        return Dataset(Scannable(self, columns, device, memory_budget))

    def to_polars(
        self,
        columns: Columns = None,
        device: object = "cpu",
        *,
        memory_budget: int | str | None = None,
    ) -> Any:
        """A Polars LazyFrame. Columns, filters and limits are pushed down."""
        from ._pushdown import Scannable
        from ._to_polars import lazy_frame

        return lazy_frame(Scannable(self, columns, device, memory_budget))


class FileJoin(_Queryable):
    """Files, joined with tables that are in memory."""

    def __init__(self, file: File, steps: Steps) -> None:
        self.file, self._file, self._steps = file, file._file, steps
        self._model = Table(_core.join_model(file._file.model(True), steps))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rejoin, (self.file, portable_steps(self._steps))

    def _left(self) -> File:
        return self.file

    @property
    def column_names(self) -> list[str]:
        return self._model.column_names

    @property
    def schema(self) -> dict[str, str]:
        return self._model.schema

    def __repr__(self) -> str:
        return f"<lanefold.FileJoin: {self.column_names}>"


def _rejoin(file: File, steps: Sequence[tuple[Any, ...]]) -> FileJoin:
    return FileJoin(file, restored_steps(steps))


def read(
    source: Source,
    columns: Columns = None,
    where: str | None = None,
    device: object = "auto",
    *,
    rows: Rows = None,
    dictionaries: bool = False,
    storage_options: StorageOptions = None,
) -> Table:
    """Decodes a file on the GPU, or on the CPU if there is none.

    source: the path or URL of a file, a folder or a pattern; a binary file object; a File; or any
        iterable of those.
    where: a condition such as "price > 10". Files and zones that cannot match are not read.
    device: "auto", "cpu", "cuda" or "cuda:N".
    dictionaries: strings that are stored as dictionaries stay so.
    storage_options: for the fsspec file system of a URL.
    """
    request = make_request(device, columns, where, rows)
    request = request._replace(arrangement=_DICTIONARIES if dictionaries else 0)
    return Table(_open_for(source, storage_options, request, rows).read(request))


def load(
    source: Source,
    columns: Columns = None,
    device: object = "auto",
    *,
    rows: Rows = None,
    storage_options: StorageOptions = None,
) -> Table:
    """Reads a file into the device's memory, where it stays compressed."""
    request = make_request(device, columns, None, rows)
    return Table(_open_for(source, storage_options, request, rows).load(request))


def batches(
    source: Source,
    columns: Columns = None,
    where: str | None = None,
    device: object = "auto",
    *,
    rows: Rows = None,
    memory_budget: int | str | None = None,
    batch_rows: int | None = None,
    storage_options: StorageOptions = None,
) -> Batches:
    """As `read`, a batch at a time, for files larger than memory. Each pass starts anew.

    memory_budget: bytes, or text such as "2 GB". It covers the scan and one earlier batch.
    batch_rows: the most rows in a batch.
    """
    request = make_request(device, columns, where, rows)._replace(
        memory_budget=_device.bytes_of(memory_budget, "memory_budget"),
        batch_rows=_device.count_of(batch_rows, "batch_rows"),
    )
    file = _open_for(source, storage_options, request, rows)
    return Batches(lambda: file.scan(request))
