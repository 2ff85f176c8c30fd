"""The C interface through ctypes, so that the tests of the reader depend on nothing above it."""

import contextlib
import ctypes as c
import functools
import json
import os
import subprocess
from pathlib import Path

import pyarrow as pa

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("LANEFOLD_BUILD", ROOT / "build")).resolve()
COMMAND = str(BUILD / "lanefold")
DEVICE = os.environ.get("LANEFOLD_TEST_DEVICE", "cpu")
THREADS = 4  # so that scans read ahead alike on every machine

OK, INVALID, NOT_FOUND, IO, CORRUPT, UNSUPPORTED, LIMIT = range(7)
ARITHMETIC, CANCELLED = 9, 10


class Error(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


class _Error(c.Structure):
    _fields_ = [("status", c.c_int), ("message", c.c_char * 2044)]


class _ContextOptions(c.Structure):
    _fields_ = [("size", c.c_size_t), ("device", c.c_char_p), ("threads", c.c_size_t)]


class _QueryOptions(c.Structure):
    _fields_ = [("size", c.c_size_t), ("where", c.c_char_p)]


class _Memory(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("bytes", c.c_size_t),
        ("device", c.c_int32),
        ("release", c.c_void_p),
        ("owner", c.c_void_p),
    ]


_Read = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_uint64, c.c_void_p, c.c_size_t, c.POINTER(_Error))
_Open = c.CFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(c.c_uint64), c.POINTER(_Error))
_Progress = c.CFUNCTYPE(c.c_bool, c.c_void_p, c.c_uint64, c.c_uint64)
_Range = c.c_uint64 * 2


class _Reader(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("bytes", c.c_uint64),
        ("name", c.c_char_p),
        ("read", _Read),
        ("release", c.c_void_p),
        ("user", c.c_void_p),
        ("open", _Open),
    ]


class _Source(c.Structure):
    _fields_ = [
        ("path", c.c_char_p),
        ("reader", c.POINTER(_Reader)),
        ("file", c.c_void_p),
        ("relative_path", c.c_char_p),
    ]


class _DatasetOptions(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("where", c.c_char_p),
        ("columns", c.POINTER(c.c_char_p)),
        ("column_count", c.c_size_t),
    ]


class _ScanOptions(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("columns", c.POINTER(c.c_char_p)),
        ("column_count", c.c_size_t),
        ("rows", c.POINTER(_Range)),
        ("progress", _Progress),
        ("user", c.c_void_p),
        ("memory_budget", c.c_uint64),
        ("batch_rows", c.c_uint64),
        ("where", c.c_char_p),
        ("prune_only", c.c_bool),
        ("arrangement", c.c_uint),
    ]


@functools.cache
def _library():
    return c.CDLL(str(BUILD / "liblanefold.so"))


def _call(name, *arguments):
    error = _Error()
    status = getattr(_library(), name)(*arguments, c.byref(error))
    if status:
        raise Error(status, error.message.decode(errors="replace"))


def _make(name, *arguments):
    handle = c.c_void_p()
    _call(name, *arguments, c.byref(handle))
    return handle


@contextlib.contextmanager
def _owned(kind, handle):
    try:
        yield handle
    finally:
        getattr(_library(), f"lf_{kind}_release")(handle)


@functools.cache
def context(device=DEVICE):
    options = _ContextOptions(c.sizeof(_ContextOptions), device.encode(), THREADS)
    return _make("lf_context_create", c.byref(options))


def _arrow_struct():
    """Room for any struct of the Arrow C interfaces."""
    return (c.c_uint64 * 16)()


def _to_pyarrow(array, device):
    schema, exported = _arrow_struct(), _arrow_struct()
    with _owned("array", _make("lf_download", context(device), array, None)) as on_host:
        _call("lf_export_arrow", on_host, schema, exported)
    result = pa.Array._import_from_c(c.addressof(exported), c.addressof(schema))
    result.validate(full=True)
    return result


def _as_table(struct):
    return pa.Table.from_batches([pa.RecordBatch.from_struct_array(struct)])


def _options(columns=None, rows=None, progress=None, where=None, **numbers):
    options = _ScanOptions(c.sizeof(_ScanOptions), **numbers)
    if columns is not None:
        options.columns = (c.c_char_p * (len(columns) + 1))(*(n.encode() for n in columns))
        options.column_count = len(columns)
    if rows is not None:
        options.rows = c.pointer(_Range(*rows))
    if progress is not None:
        options.progress = _Progress(lambda _, done, total: progress(done, total))
    if where is not None:
        options.where = where.encode()
    return options


class File:
    """A path, bytes, a list of files, or a function read(offset, size) with the file's `size`."""

    def __init__(self, source, size=None, device=DEVICE):
        self._handle = None
        self._device = device
        self._kept = [source]
        if isinstance(source, bytes):
            memory = _Memory(c.cast(c.c_char_p(source), c.c_void_p), len(source))
            self._handle = _make("lf_file_open_memory", memory)
        elif isinstance(source, list):
            handles = (c.c_void_p * len(source))(*(file._handle for file in source))
            self._handle = _make("lf_file_concat", handles, c.c_size_t(len(source)))
        elif callable(source):
            reader = _Reader(c.sizeof(_Reader), size, b"remote", _Read(_adapt(source)))
            self._kept.append(reader)
            self._handle = _make("lf_file_open_reader", c.byref(reader))
        else:
            self._handle = _make("lf_file_open", os.fsencode(source))

    def __del__(self):
        _library().lf_file_release(self._handle)

    def schema(self, **options):
        schema = _arrow_struct()
        _call("lf_file_schema", self._handle, c.byref(_options(**options)), schema)
        return pa.Schema._import_from_c(c.addressof(schema))

    def read_struct(self, **options):
        ours = context(self._device)
        loaded = _make("lf_file_load", ours, self._handle, c.byref(_options(**options)))
        with (
            _owned("array", loaded),
            _owned("array", _make("lf_decode", ours, loaded, None)) as out,
        ):
            return _to_pyarrow(out, self._device)

    def read(self, **options):
        return _as_table(self.read_struct(**options))

    def read_at_once(self, **options):
        ours, given = context(self._device), c.byref(_options(**options))
        with _owned("array", _make("lf_file_read", ours, self._handle, given)) as out:
            return _as_table(_to_pyarrow(out, self._device))

    def _scan(self, options):
        self._kept.append(options)
        scan = _make("lf_scan_open", context(self._device), self._handle, c.byref(options))
        return _owned("scan", scan)

    def batches(self, **options):
        with self._scan(_options(**options)) as scan:
            while batch := _make("lf_scan_next", scan):
                with _owned("array", batch):
                    yield _as_table(_to_pyarrow(batch, self._device))

    def stream(self, **options):
        stream = _arrow_struct()
        with self._scan(_options(**options)) as scan:
            _call("lf_scan_export_stream", scan, stream)
        return pa.RecordBatchReader._import_from_c(c.addressof(stream))

    def query(self, select, where=None, **options):
        given = c.byref(_QueryOptions(c.sizeof(_QueryOptions), where and where.encode()))
        scan, ours = c.byref(_options(**options)), context(self._device)
        row = _make("lf_file_query", ours, self._handle, select.encode(), given, scan)
        with _owned("array", row):
            return list(_to_pyarrow(row, self._device)[0].as_py().values())

    def splits(self, most, **options):
        splits, count = (_Range * most)(), c.c_size_t()
        given = c.byref(_options(**options))
        _call("lf_file_splits", self._handle, given, splits, c.c_size_t(most), c.byref(count))
        return [tuple(split) for split in splits[: count.value]]


class Dataset(File):
    """Paths, and objects with a `name`, `size()` and `read(offset, size)`, as one table."""

    def __init__(self, *sources, where=None, columns=None):
        self._handle, self._device = None, DEVICE
        self._kept = [_source(source) for source in sources]
        named = _options(columns, where=where)
        options = _DatasetOptions(
            c.sizeof(_DatasetOptions), named.where, named.columns, named.column_count
        )
        given = (_Source * len(sources))(*self._kept)
        count = c.c_size_t(len(sources))
        self._handle = _make("lf_file_open_dataset", given, count, c.byref(options))


def _source(source):
    if not hasattr(source, "size"):
        return _Source(os.fsencode(source))

    def opened(_, size, error):
        try:
            size[0] = source.size()
        except OSError as failure:
            error.contents.message = str(failure).encode()
            return IO
        return OK

    name, read = source.name.encode(), _Read(_adapt(source.read))
    reader = _Reader(c.sizeof(_Reader), 0, b"remote/" + name, read, open=_Open(opened))
    return _Source(reader=c.pointer(reader), relative_path=name)


def _adapt(read):
    def callback(_, offset, into, size, error):
        try:
            c.memmove(into, read(offset, size), size)
        except OSError as failure:
            error.contents.message = str(failure).encode()
            return IO
        return OK

    return callback


def lanefold(*arguments, **options):
    """Runs the command."""
    command = [COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=120, check=False, **options)


def inspect(path):
    return json.loads(lanefold("inspect", "--json", "--device=cpu", path).stdout)


def encodings(part):
    """The ids of the layouts and encodings below a column or a part of `inspect`."""
    below = part["parts"]
    return {child["id"] for child in below}.union(*map(encodings, below))
