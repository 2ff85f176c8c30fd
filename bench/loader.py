"""Times lanefold.Loader on a click log, beside its peers. A batch is 13 floats, 26 ids and a label.

    python bench/loader.py FOLDER                           # on a GPU, with PyTorch
    python bench/loader.py FOLDER --rows 4e6 --device cpu   # beside NumPy

The log is written to FOLDER, unless it is there. To save time, only 16 files of it are, and those
are listed again and again. Nothing is shared between the listings but the page cache. Times are of
whole epochs with a warm page cache and compiled kernels, up to when the last tensor is ready.
"""

import argparse
import itertools
import multiprocessing
import os
import statistics
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import lanefold as lf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import click_log

BUCKETS = 1_000_000
TENSORS: dict[str, str | list[str]] = {
    "dense": [f"log1p(coalesce({name}, 0))" for name in click_log.COUNTS],
    "ids": [f"hash({name}) % {BUCKETS}" for name in click_log.CATEGORIES],
    "label": "f32(label)",
}
COLUMNS = ["label", *click_log.COUNTS, *click_log.CATEGORIES]
BATCH_ROWS = 65_536, 4096
GPU_JOBS = ["resident", "windows", "example", "arrow", "parquet"]
CPU_JOBS = ["numpy", "mixing"]


def write_part(paths: list[Path], first: int, rows: int) -> None:
    lf.configure(threads=1)
    table = click_log.make_rows(first, rows)
    for path in paths:
        if path.suffix == ".parquet":
            pq.write_table(table, path, row_group_size=1 << 17)
        else:
            lf.write(table, path)


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.device = options, options.device
        rows, step = int(options.rows), click_log.FILE_ROWS
        parts = [(first, min(step, rows - first)) for first in range(0, rows, step)]
        formats = [".vortex"] + [".parquet"] * bool({"arrow", "parquet"} & {*options.jobs})
        options.folder.mkdir(parents=True, exist_ok=True)
        self.distinct, writes = [], []
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
            for first, count in parts[: options.distinct_files]:
                self.distinct.append(path := options.folder / f"{first:010}-{count}.vortex")
                if missing := [p for p in map(path.with_suffix, formats) if not p.exists()]:
                    writes.append(pool.submit(write_part, missing, first, count))
            self.library: Any = np if self.device == "cpu" else __import__("torch")
        for write in writes:
            write.result()
        self.files = list(itertools.islice(itertools.cycle(self.distinct), len(parts)))
        self.parquet_files = [path.with_suffix(".parquet") for path in self.files]
        self.rows = len(lf.File(self.files))
        self.rates: dict[str, float] = {}

    def warm_up(self) -> None:
        """Checks the batches, and has the kernels of all jobs compiled side by side meanwhile."""
        one_pass = partial(lf.batches, self.distinct, COLUMNS, device=self.device)
        steps: list[tuple[str, Callable[[], object]]] = [
            ("windows", lambda: sum(1 for _ in one_pass())),
            ("windows", lambda: sum(1 for _ in one_pass(memory_budget=tenth_of(self.files)))),
            ("windows", lambda: lf.Loader(self.distinct, 1, TENSORS, device=self.device)),
            ("example", lambda: self.example_data),
            ("parquet", lambda: self.check(self.parquet_files[0])),
        ]
        with ThreadPoolExecutor(len(steps)) as pool:
            for job, step in steps:
                if job in self.options.jobs:
                    pool.submit(step)  # A failure shows again in the job itself.
            self.check(self.files[0])

    def windowed(self, files: list[Path], budget: int) -> lf.Loader:
        return lf.Loader(files, BATCH_ROWS[0], TENSORS, memory_budget=budget, device=self.device)

    def tensors(self, loader: lf.Loader) -> Iterator[list[Any]]:
        from_dlpack = self.library.from_dlpack
        return ([*map(from_dlpack, batch.values())] for batch in loader)

    def rate(self, name: str, epoch: Callable[[], Iterable[object]]) -> float:
        rates = []
        for _ in range(self.options.epochs):
            start = time.perf_counter()
            for _batch in epoch():
                pass
            if self.device != "cpu":
                self.library.cuda.synchronize()
            rates.append(self.rows / (time.perf_counter() - start) / 1e6)
        each = ", ".join(f"{rate:.1f}" for rate in rates)
        print(f"  {name}: {statistics.median(rates):.1f} million rows/s ({each})", flush=True)
        return statistics.median(rates)

    def check(self, path: Path) -> None:
        """Against NumPy; and the ids, which only Lanefold can hash, against the CPU's."""
        tensors = {**TENSORS, "row": "id"}
        ours, on_cpu = (
            next(iter(lf.Loader(path, BATCH_ROWS[0], tensors, device=device)))
            for device in (self.device, "cpu")
        )
        source = pa.table(lf.read(path, device="cpu")).take(np.asarray(ours["row"]))
        counts = np.stack([source[name].fill_null(0) for name in click_log.COUNTS], 1)
        if not (
            np.allclose(ours["dense"], np.log1p(counts), rtol=1e-6)
            and np.array_equal(ours["label"], source["label"])
            and all(np.array_equal(ours[name], on_cpu[name]) for name in tensors)
        ):
            raise RuntimeError(f"the batches of {path} are wrong")

    def decoded(self, loader: lf.Loader) -> list[Any]:
        wholes: list[Any] = []
        first = 0
        for batch in self.tensors(loader):
            wholes = wholes or [
                self.library.empty((self.rows, *t.shape[1:]), dtype=t.dtype, device=self.device)
                for t in batch
            ]
            for whole, tensor in zip(wholes, batch, strict=True):
                whole[first : first + len(tensor)] = tensor
            first += len(batch[0])
        return wholes

    def indexed(
        self, decoded: list[Any], permutation: Callable[[], Any], batch_rows: int
    ) -> Iterator[list[Any]]:
        order = permutation()
        for first in range(0, self.rows, batch_rows):
            rows = order[first : first + batch_rows]
            yield [take(tensor, rows) for tensor in decoded]

    def against_indexing(self, peer: str, permutation: Callable[[], Any]) -> None:
        decoded: list[Any] = []
        for batch_rows in BATCH_ROWS:
            start = time.perf_counter()
            loader = lf.Loader(self.files, batch_rows, TENSORS, device=self.device)
            print(f"batches of {batch_rows}, loaded in {time.perf_counter() - start:.2f} s")
            decoded = decoded or self.decoded(loader)
            sizes = loader.resident_bytes / 1e9, sum(tensor.nbytes for tensor in decoded) / 1e9
            ours = self.rate(f"Lanefold, {sizes[0]:.2f} GB", partial(self.tensors, loader))
            indexed = partial(self.indexed, decoded, permutation, batch_rows)
            theirs = self.rate(f"{peer}, {sizes[1]:.2f} GB", indexed)
            print(f"  Lanefold takes {theirs / ours:.2f} times as long")
            del loader

    def resident(self) -> None:
        torch = self.library
        self.against_indexing("PyTorch", lambda: torch.randperm(self.rows, device=self.device))
        torch.cuda.empty_cache()

    def numpy(self) -> None:
        self.against_indexing("NumPy", lambda: np.random.default_rng().permutation(self.rows))

    def used_bytes(self) -> int:
        if self.device == "cpu":
            return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        return -int(self.library.cuda.mem_get_info()[0])

    def peak(self, files: list[Path], budget: int) -> float:
        """Of the whole device or process over an epoch, above what it was before, in MB."""
        lf.configure(max_retained_bytes=1)  # This empties the pool.
        lf.configure(max_retained_bytes=budget)
        samples, done = [self.used_bytes()], threading.Event()

        def watch() -> None:
            while not done.wait(0.002):
                samples.append(self.used_bytes())

        (watcher := threading.Thread(target=watch)).start()
        try:
            for _batch in self.tensors(self.windowed(files, budget)):
                pass
        finally:
            done.set()
            watcher.join()
        return (max(samples) - samples[0]) / 1e6

    def from_files(self, name: str, files: list[Path]) -> float:
        budget, file = tenth_of(files), lf.File(files)
        loader = self.windowed(files, budget)
        print(f"{name}, a budget of {budget / 1e6:.0f} MB: windows of {loader.window_rows:,} rows")
        ours = self.rates[name] = self.rate("Lanefold", partial(self.tensors, loader))
        for words, limit in ("the same budget", budget), ("its default budget", None):
            unshuffled = partial(lf.batches, file, COLUMNS, device=self.device, memory_budget=limit)
            print(f"  that is {ours / self.rate(f'batches, {words}', unshuffled):.0%} of that")
        return ours

    def windows(self) -> None:
        self.from_files("Vortex", self.files)

    def parquet(self) -> None:
        self.check(self.parquet_files[0])
        ours = self.from_files("Parquet", self.parquet_files)
        if "pyarrow" in self.rates:
            print(f"  that is {ours / self.rates['pyarrow']:.1f} times pyarrow on the same files")

    @cached_property
    def example_data(self) -> Any:
        return __import__("train").load(self.distinct[:2], self.device)

    def example(self) -> None:
        """Its share of waiting is all the host's time between two steps, from_dlpack included."""
        __import__("train").train(*self.example_data, self.device)

    def memory(self) -> None:
        """Run it alone: what other jobs leave on the card hides the loader's own peak."""
        budget = tenth_of(self.files)
        for times in 1, 10:
            peak = self.peak(self.files * times, budget)
            print(f"{times} x the data: a peak of {peak:.0f} MB of {budget / 1e6:.0f}", flush=True)

    def arrow(self) -> None:
        """As people write it: workers read Parquet, hash with NumPy, and shuffle each row group.

        Each reads two files. The clock starts with the first batch, once the workers are running.
        """
        torch, workers = __import__("torch"), len(os.sched_getaffinity(0))
        files = list(itertools.islice(itertools.cycle(self.parquet_files), 2 * workers))

        class Log(torch.utils.data.IterableDataset):  # type: ignore[name-defined, misc]
            def __iter__(self) -> Iterator[list[Any]]:
                worker = torch.utils.data.get_worker_info()
                for file in map(pq.ParquetFile, files[worker.id :: worker.num_workers]):
                    for group in range(file.num_row_groups):
                        table = file.read_row_group(group, COLUMNS, use_threads=False)
                        yield from arrow_batches(table)

        loader = torch.utils.data.DataLoader(
            Log(),
            None,
            num_workers=workers,
            pin_memory=self.device != "cpu",
            multiprocessing_context="fork",
        )
        arrivals = []
        for batch in loader:
            moved = [tensor.to(self.device, non_blocking=True) for tensor in batch]
            arrivals.append((time.perf_counter(), len(moved[0])))
        seconds = arrivals[-1][0] - arrivals[0][0]
        rate = self.rates["pyarrow"] = sum(rows for _, rows in arrivals) / seconds / 1e6
        print(f"pyarrow and a DataLoader of {workers} workers: {rate:.1f} million rows/s")
        if "Vortex" in self.rates:
            print(f"  Lanefold from Vortex is {self.rates['Vortex'] / rate:.1f} times that")

    def mixing(self) -> None:
        """On data sorted by label, half of it 1: how far a batch's share of ones is from half."""
        rows, folder = self.rows, self.options.folder
        noise = np.random.default_rng(0).integers(0, 2**63, rows)
        table = pa.table({"label": (np.arange(rows) >= rows // 2).astype("i1"), "noise": noise})
        for chunk_rows in 1 << 13, 1 << 16:
            lf.write(table, path := folder / "sorted.vortex", chunk_rows=chunk_rows)
            for share in 2, 0.5, 0.1:
                budget = int(path.stat().st_size * share)
                tensors = {"label": "label", "noise": "noise"}
                loader = lf.Loader(path, 4096, tensors, memory_budget=budget, device=self.device)
                means = []
                for epoch in range(self.options.epochs):
                    loader.set_epoch(epoch)
                    means += [np.asarray(batch["label"]).mean() for batch in loader]
                print(
                    f"chunks of {chunk_rows} rows, a budget of {share} x the file: windows of "
                    f"{loader.window_rows:,} rows, standard deviation {np.std(means):.3f}"
                )


def tenth_of(files: list[Path]) -> int:
    return sum(path.stat().st_size for path in files) // 10


def take(tensor: Any, rows: Any) -> Any:
    """NumPy's `take` is faster than its indexing."""
    return tensor.take(rows, 0) if isinstance(tensor, np.ndarray) else tensor[rows]


def arrow_batches(table: Any) -> Iterator[list[Any]]:
    """All strings have 8 bytes here, which lets NumPy hash them far faster than it could others."""
    counts = [table[name].fill_null(0).to_numpy() for name in click_log.COUNTS]
    words = [
        np.frombuffer(table[name].combine_chunks().buffers()[2], "u8", len(table))
        for name in click_log.CATEGORIES
    ]
    hashes = (np.stack(words, 1) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(20)
    tensors = (
        np.log1p(np.stack(counts, 1), dtype="f4"),
        (hashes % np.uint64(BUCKETS)).view("i8"),
        table["label"].to_numpy().astype("f4"),
    )
    order = np.random.default_rng().permutation(len(table))
    for first in range(0, len(table), BATCH_ROWS[0]):
        yield [take(tensor, order[first : first + BATCH_ROWS[0]]) for tensor in tensors]


def main() -> None:
    start, jobs = time.perf_counter(), [*GPU_JOBS, *CPU_JOBS, "memory"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", help=", ".join(jobs))
    parser.add_argument("--rows", type=float, default=1e8)
    parser.add_argument("--distinct-files", type=int, default=16)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    options.jobs = options.jobs or (CPU_JOBS if options.device == "cpu" else GPU_JOBS)
    if unknown := {*options.jobs} - {*jobs}:
        parser.error(f"unknown jobs: {', '.join(unknown)}")
    bench = Bench(options)
    size = lf.File(bench.files).nbytes / 1e9
    print(
        f"{lf.describe(bench.device)}; {bench.rows:,} rows in {size:.2f} GB of Vortex, "
        f"{len(bench.distinct)} distinct files"
    )
    bench.warm_up()
    failed = []
    for job in options.jobs:
        print(f"-- {job}, at {time.perf_counter() - start:.0f} s", flush=True)
        try:
            getattr(bench, job)()
        except Exception:
            traceback.print_exc()
            failed.append(job)
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
