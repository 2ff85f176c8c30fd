"""Vortex files on a Dask cluster. Every worker must see the files at the same paths."""

import os
from collections.abc import Sequence
from typing import Any

import dask.dataframe
import pandas
import pyarrow
from dask.base import compute
from dask.delayed import delayed

import lanefold

from . import _core, _file
from ._import import array_of

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Split = tuple[str, range]

_SPLIT_BYTES = 64 * 2**20  # of a file


def _splits(
    paths: Paths, columns: _file.Columns, where: str | None, npartitions: int | None
) -> list[Split]:
    """Each within one file, so that a worker opens just that. There is always one."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = [(os.path.abspath(os.path.expanduser(p)), lanefold.File(p)) for p in given]
    whole = lanefold.File([file for _, file in files])  # which checks that the columns agree
    size = whole.nbytes / max(npartitions, 1) if npartitions else _SPLIT_BYTES
    splits = [
        (path, rows)
        for path, file in files
        for rows in file.splits(max(round(file.nbytes / size), 1), columns, where)
    ]
    return splits or [(files[0][0], range(0))]


def _read_split(
    split: Split,
    columns: Sequence[str] | None = None,
    where: str | None = None,
    device: str = "cpu",
) -> Any:
    table = lanefold.read(split[0], columns, where, device, rows=split[1])
    frame = pyarrow.table(table).to_pandas(types_mapper=pandas.ArrowDtype)
    return frame if table.column_names else pandas.DataFrame(index=range(len(table)))


def read(
    paths: Paths,
    columns: _file.Columns = None,
    where: str | None = None,
    device: str = "cpu",
    *,
    npartitions: int | None = None,
) -> Any:
    """A Dask DataFrame with Arrow types, and a partition for each split.

    Workers read only `columns`, or those that are selected later, and apply `where` as they read.
    The partitions are in host memory, which is why the CPU is the default device.
    """
    splits = _splits(paths, columns, where, npartitions)
    chosen = lanefold.read(splits[0][0], columns, where, "cpu", rows=range(0)).column_names
    meta = _read_split((splits[0][0], range(0)), chosen)
    return dask.dataframe.from_map(
        _read_split, splits, columns=chosen, where=where, device=device, meta=meta, label="lanefold"
    )


def _query_split(
    path: str, rows: tuple[int, int], select: str, where: str | None, device: str
) -> Any:
    return pyarrow.table(
        lanefold.File(path)._query(select, where, device, rows, None, partial=True)
    )


def query(
    paths: Paths,
    select: str,
    where: str | None = None,
    device: str = "auto",
    *,
    npartitions: int | None = None,
) -> lanefold.Table:
    """Aggregates each split on its worker's GPU or CPU, and merges them. Exact sums stay exact."""
    splits = _splits(paths, None, where, npartitions)
    _query_split(splits[0][0], (0, 0), select, where, "cpu")  # shows mistakes here, and at once
    task = delayed(_query_split, pure=False)
    partials = compute(*(task(p, (r.start, r.stop), select, where, device) for p, r in splits))
    return lanefold.Table(_core.merge(_core.concat(tuple(map(array_of, partials))), select))
