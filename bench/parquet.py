"""Times whole calls on Parquet files from Python, beside the rate of their bare bytes and peers.

    python bench/parquet.py lineitem.parquet --vortex lineitem.vortex --variants FOLDER
    python bench/parquet.py lineitem.parquet --device cpu --peers pyarrow polars

Times are medians, with warm caches, and include freeing the result. Lanefold's calls and the bare
bytes take turns, so that a machine that changes speed changes it for all of them.
"""

import argparse
import ctypes
import functools
import importlib.util
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lanefold as lf
import pyarrow as pa
import pyarrow.parquet as pq

Work = Callable[[], object]

THREADS = len(os.sched_getaffinity(0))
STAGE_BYTES = 4 << 20
DUCKDB_ROWS, POLARS_ROWS = 122_880, 262_144
Q6 = (
    "sum(l_extendedprice * l_discount)",
    "l_shipdate >= date '1994-01-01' and l_shipdate < date '1995-01-01' and "
    "l_discount between 0.05 and 0.07 and l_quantity < 24",
)


def imitate(path: Path, folder: Path, group_rows: int, **options: object) -> Path:
    """Has pyarrow write the table with the row groups, pages and codec of a writer that the machine
    lacks. Each thread writes a part."""
    groups = pq.read_metadata(path).num_row_groups
    parts = min(groups, THREADS)

    def write(part: int) -> None:
        own = range(groups * part // parts, groups * (part + 1) // parts)
        table = pq.ParquetFile(path).read_row_groups(own, use_threads=False)
        table = table.cast(pa.schema(field.with_nullable(True) for field in table.schema))
        sample = table[:group_rows]
        repeating = [n for n in table.column_names if len(sample[n].unique()) <= len(sample) // 5]
        pq.write_table(
            table,
            folder / f"part-{part:03}",
            group_rows,
            use_dictionary=repeating,
            store_decimal_as_integer=True,
            data_page_version="1.0",
            max_rows_per_page=group_rows,
            **options,
        )

    folder.mkdir(exist_ok=True)
    list(ThreadPoolExecutor(parts).map(write, range(parts)))
    return folder


def write_as_duckdb(path: Path, folder: Path) -> Path:
    if not importlib.util.find_spec("duckdb"):
        return imitate(path, folder / "like-duckdb", DUCKDB_ROWS, data_page_size=1 << 27)
    import duckdb

    duckdb.connect().read_parquet(str(path)).write_parquet(str(folder / "duckdb.parquet"))
    return folder / "duckdb.parquet"


def write_as_polars(path: Path, folder: Path) -> Path:
    if not importlib.util.find_spec("polars"):
        zstd = {"compression": "zstd", "compression_level": 3}
        return imitate(path, folder / "like-polars", POLARS_ROWS, **zstd)
    import polars

    polars.scan_parquet(path).sink_parquet(folder / "polars.parquet")
    return folder / "polars.parquet"


def write_variants(path: Path, folder: Path, device: str) -> list[Path]:
    """The table as Polars and DuckDB write it. The first kernels are compiled meanwhile."""
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        written = [pool.submit(write, path, folder) for write in (write_as_polars, write_as_duckdb)]
        check([path], device)
    return [each.result() for each in written]


class Pipe:
    """Moves bare bytes to the GPU. Each thread reads into one pinned stage while its other is on
    the bus. Without a GPU, it only reads."""

    def __init__(self, on_gpu: bool) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1") if on_gpu else None
        context, self.target = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        enter = functools.partial(self.call, "cuCtxPushCurrent_v2", context)
        self.pool = ThreadPoolExecutor(THREADS, initializer=enter)
        enter()
        self.call("cuMemAlloc_v2", ctypes.byref(self.target), ctypes.c_size_t(STAGE_BYTES))
        self.stages = [self.new_stage() for _ in range(2 * THREADS)]

    def call(self, name: str, *arguments: object) -> None:
        if self.driver and (result := getattr(self.driver, name)(*arguments)):
            raise SystemExit(f"{name} failed with {result}")

    def new_stage(self) -> tuple["ctypes.Array[ctypes.c_char]", ctypes.c_void_p]:
        kind, data, stream = ctypes.c_char * STAGE_BYTES, ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuMemHostAlloc", ctypes.byref(data), ctypes.c_size_t(STAGE_BYTES), 0)
        self.call("cuStreamCreate", ctypes.byref(stream), 1)
        return kind.from_address(data.value) if data.value else kind(), stream

    def move(self, paths: list[Path]) -> None:
        files = {os.open(path, os.O_RDONLY): path.stat().st_size for path in paths}
        windows = iter([(f, at) for f, size in files.items() for at in range(0, size, STAGE_BYTES)])

        def work(thread: int) -> None:
            own = self.stages[2 * thread : 2 * thread + 2]
            for turn, (file, at) in enumerate(windows):
                data, stream = own[turn % 2]
                self.call("cuStreamSynchronize", stream)
                size = ctypes.c_size_t(os.preadv(file, [data], at))
                self.call("cuMemcpyHtoDAsync_v2", self.target, data, size, stream)
            for _, stream in own:
                self.call("cuStreamSynchronize", stream)

        list(self.pool.map(work, range(THREADS)))
        for file in files:
            os.close(file)


def read_with_polars(paths: list[Path]) -> object:
    import polars

    return polars.read_parquet(paths)


@functools.cache
def start_cudf() -> None:
    os.environ.setdefault("KVIKIO_NTHREADS", "16")
    import rmm

    rmm.mr.set_current_device_resource(rmm.mr.PoolMemoryResource(rmm.mr.CudaMemoryResource()))


def read_with_cudf(paths: list[Path]) -> None:
    start_cudf()
    from pylibcudf import io
    from rmm.pylibrmm.stream import DEFAULT_STREAM

    source = io.SourceInfo(list(map(str, paths)))
    table = io.parquet.read_parquet(io.parquet.ParquetReaderOptions.builder(source).build())
    DEFAULT_STREAM.synchronize()
    del table


PEERS: dict[str, Callable[[list[Path]], object]] = {
    "pyarrow": pq.read_table,
    "polars": read_with_polars,
    "cudf": read_with_cudf,
}


def medians(works: dict[str, Work], runs: int) -> dict[str, float]:
    """In milliseconds, after a round that warms up. With no runs, that round counts."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(1 + runs):
        for name, work in works.items():
            start = time.perf_counter()
            work()
            times[name].append((time.perf_counter() - start) * 1e3)
    return {name: statistics.median(own[1:] or own) for name, own in times.items()}


def check(paths: list[Path], device: str) -> None:
    """Holds the first and the last row group of a whole read and of a load against pyarrow."""
    first, last = pq.ParquetFile(paths[0]), pq.ParquetFile(paths[-1])
    head, tail = first.read_row_group(0), last.read_row_group(last.num_row_groups - 1)
    for table in lf.read(paths, device=device), lf.load(paths, device=device):
        for ours, theirs in (table[: len(head)], head), (table[len(table) - len(tail) :], tail):
            found = pa.table(ours.decode().to("cpu"))
            if not found.equals(theirs.cast(found.schema)):
                raise SystemExit(f"{paths[0]} differs from what pyarrow reads")


def files_of(path: Path) -> list[Path]:
    return sorted(path.iterdir()) if path.is_dir() else [path]


def show(path: Path, times: dict[str, float], read_ms: float) -> None:
    size = sum(file.stat().st_size for file in files_of(path))
    print(f"{path}: {size / 1e9:.2f} GB")
    for name, ms in times.items():
        rate = size / ms / 1e6
        print(f"  {name:14} {ms:9.1f} ms {rate:6.1f} GB/s {ms / read_ms:7.2f} reads", flush=True)


def time_reads(path: Path, pipe: Pipe, device: str, runs: int) -> float:
    """Gives the time of a read."""
    paths = files_of(path)
    check(paths, device)
    works: dict[str, Work] = {
        "bare bytes": lambda: pipe.move(paths),
        "read": lambda: lf.read(paths, device=device),
        "load": lambda: lf.load(paths, device=device),
    }
    times = medians(works, runs)
    show(path, times, times["read"])
    return times["read"]


def time_resident(path: Path, vortex: Path, device: str) -> None:
    ours, stock = (lf.load(each, device=device) for each in (path, vortex))
    if not pa.table(ours.query(*Q6)).equals(pa.table(stock.query(*Q6))):
        raise SystemExit("Q6 differs between the two files")
    times = medians({"ours": lambda: ours.query(*Q6), "stock": lambda: stock.query(*Q6)}, 21)
    print(f"  loaded: {ours.nbytes / vortex.stat().st_size:.2f} times the size of the Vortex file")
    print(f"  Q6 on it: {times['ours']:.2f} ms, and on Vortex {times['stock']:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path, help="Parquet files, or folders of them")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=["pyarrow"])
    parser.add_argument("--vortex", type=Path, help="the same lineitem as vortex-data writes it")
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--peer-runs", type=int, default=3, help="0 times their first call")
    parser.add_argument(
        "--variants",
        type=Path,
        metavar="FOLDER",
        help="also time the first file as Polars and DuckDB write it, into this folder",
    )
    arguments = parser.parse_args()
    paths, device = arguments.paths, arguments.device
    print(lf.describe(device))
    if arguments.variants:
        paths = write_variants(paths[0], arguments.variants, device) + paths
    pipe, read_ms = Pipe(device == "cuda"), {}
    for path in paths:
        read_ms[path] = time_reads(path, pipe, device, arguments.runs)
        if arguments.vortex:
            time_resident(path, arguments.vortex, device)
    for path in paths if arguments.peers else ():
        peers: dict[str, Work] = {
            name: functools.partial(PEERS[name], files_of(path)) for name in arguments.peers
        }
        show(path, medians(peers, arguments.peer_runs), read_ms[path])


if __name__ == "__main__":
    main()
