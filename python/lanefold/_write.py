"""Compressing, in memory and to files."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from typing import Any, TypeVar, overload

from . import _core, _device
from ._data import Column, Table, wrap
from ._errors import IOError
from ._file import Batches
from ._import import array_of

_Data = TypeVar("_Data", Column, Table)


@overload
def compress(
    data: _Data, *, cascade: str | None = None, chunk_rows: int | None = None
) -> _Data: ...
@overload
def compress(
    data: object, *, cascade: str | None = None, chunk_rows: int | None = None
) -> Column | Table: ...
def compress(
    data: object, *, cascade: str | None = None, chunk_rows: int | None = None
) -> Column | Table:
    """Compresses a column or a table where it is, with no loss.

    cascade: schemes, outermost first, such as "alp, for, bitpacked". Default: chosen by the data.
    """
    array = _core.compress(array_of(data), cascade, _device.count_of(chunk_rows, "chunk_rows"))
    return Column(array) if isinstance(data, Column) else wrap(array)


@contextlib.contextmanager
def _keeping_ctrl_c() -> Iterator[None]:
    """An Arrow stream that runs Python code turns KeyboardInterrupt into a mere error."""
    usual = signal.default_int_handler
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not usual
    ):
        yield
        return
    caught = []

    def note(number: int, frame: Any) -> None:
        caught.append(number)
        usual(number, frame)

    signal.signal(signal.SIGINT, note)
    try:
        yield
    except IOError:
        if not caught:
            raise
        raise KeyboardInterrupt from None
    finally:
        signal.signal(signal.SIGINT, usual)


def write(
    data: Any,
    path: str | os.PathLike[str],
    *,
    cascade: str | None = None,
    chunk_rows: int | None = None,
) -> None:
    """Writes a Vortex file, whole or not at all. An Arrow stream is written as it comes."""
    rest = (
        os.fsencode(os.path.expanduser(path)),
        cascade,
        _device.count_of(chunk_rows, "chunk_rows"),
    )
    stream = getattr(data, "__arrow_c_device_stream__", getattr(data, "__arrow_c_stream__", None))
    if stream is None or isinstance(data, Column | Table):
        _core.write_array(array_of(data), *rest)
    else:
        device = data._model.device if isinstance(data, Batches) else _device.HOST
        with _keeping_ctrl_c():
            _core.write_stream(stream(), device, *rest)
