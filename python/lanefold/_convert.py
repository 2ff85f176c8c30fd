"""`lanefold convert`: Parquet or Arrow IPC to Vortex, a batch at a time."""

import argparse
import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any

from . import write
from ._errors import Error, InvalidError

_PROGRESS_SECONDS = 0.5


def _open(path: str) -> tuple[Any, Iterable[Any], int | None]:
    """The schema, the batches, and the number of rows if the file states it."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with open(path, "rb") as file:
        if not file.seekable():
            raise InvalidError(f"{path} is a pipe; save it to a file first")
        magic = file.read(6)
    if magic.startswith(b"PAR1"):
        parquet = pq.ParquetFile(path, pre_buffer=False)
        return parquet.schema_arrow, parquet.iter_batches(), parquet.metadata.num_rows
    if magic == b"ARROW1":
        ipc = pa.ipc.open_file(pa.OSFile(path))
        return ipc.schema, map(ipc.get_batch, range(ipc.num_record_batches)), None
    if magic.startswith(b"\xff" * 4):
        stream = pa.ipc.open_stream(pa.OSFile(path))
        return stream.schema, stream, None
    raise InvalidError(f"{path} is neither Parquet nor Arrow IPC")


def _with_progress(batches: Iterable[Any], total: int | None) -> Iterator[Any]:
    done, due = 0, time.monotonic() + _PROGRESS_SECONDS
    for batch in batches:
        yield batch
        done += batch.num_rows
        if sys.stderr.isatty() and time.monotonic() > due:
            share = f" ({done / total:.0%})" if total else ""
            print(f"\r{done:,} rows{share}", end="", file=sys.stderr, flush=True)
            due = time.monotonic() + _PROGRESS_SECONDS / 5


def _convert(source: str, target: str) -> None:
    import pyarrow as pa

    if os.path.exists(target) and os.path.samefile(source, target):
        raise InvalidError("the output would replace the input")
    schema, batches, total = _open(source)
    write(pa.RecordBatchReader.from_batches(schema, _with_progress(batches, total)), target)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("lanefold convert", description=__doc__)
    parser.add_argument("input", metavar="IN", help="Parquet, or an Arrow IPC file or stream")
    parser.add_argument("output", metavar="OUT", help="replaced whole or not at all")
    given = parser.parse_args(arguments)
    problem = None
    try:
        _convert(given.input, given.output)
    except ImportError:
        problem = "convert needs pyarrow: pip install pyarrow"
    except (Error, OSError, ValueError, NotImplementedError) as failure:
        problem = str(failure).split(". Detail: ")[0]
    except KeyboardInterrupt:
        problem = "interrupted"
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr)
    if problem:
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in problem)
        print(f"lanefold: {text}", file=sys.stderr)
    return int(problem is not None)
