"""Compressed columns, decoded and computed on at the speed of the GPU's memory.

    table = lanefold.read("flights.vortex", columns=["distance"])
    tensor = torch.from_dlpack(table["distance"])

Importing this package starts no thread and touches no GPU.
"""

from . import _core
from ._data import Column, Table
from ._device import configure, describe
from ._errors import (
    CorruptError,
    DeviceError,
    Error,
    InvalidError,
    IOError,
    LimitError,
    NoMemoryError,
    NotFoundError,
    NumericError,
    UnsupportedError,
)
from ._file import Batches, File, batches, load, read
from ._primitives import filter, prefix_sum, reduce_by_key, run_length_encode, transform
from ._write import compress, write

__version__ = _core.version

__all__ = [
    "Batches",
    "Column",
    "CorruptError",
    "DeviceError",
    "Error",
    "File",
    "IOError",
    "InvalidError",
    "LimitError",
    "NoMemoryError",
    "NotFoundError",
    "NumericError",
    "Table",
    "UnsupportedError",
    "batches",
    "compress",
    "configure",
    "describe",
    "filter",
    "load",
    "prefix_sum",
    "read",
    "reduce_by_key",
    "run_length_encode",
    "transform",
    "write",
]
