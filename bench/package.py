"""Times the Python package: reads, a stream, a write beside vortex-data, and a small transform."""

import argparse
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lanefold as lf
import numpy as np
import pyarrow as pa
import vortex


def median_seconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def time_reads(path: str, own: str, device: str) -> None:
    """The ways take turns, since the speed of a shared host drifts. `own` is a path to write."""

    def drain(budget: int | None) -> int:
        return sum(len(batch) for batch in lf.batches(path, device=device, memory_budget=budget))

    def read(source: str, where: str | None = None) -> int:
        return len(lf.read(source, where=where, device=device))

    table = lf.read(path, device=device)
    tenth = table.nbytes // 10
    lf.write(table, own)
    del table
    size = Path(own).stat().st_size / Path(path).stat().st_size
    ways: dict[str, Callable[[], int]] = {
        "read": partial(read, path),
        "read, keeping 1%": partial(read, path, "l_partkey % 100 = 0"),
        "batches": partial(drain, None),
        "batches within a tenth of the decoded size": partial(drain, tenth),
        f"read, as Lanefold writes it in {size:.3f} of the size": partial(read, own),
    }
    if Path(f"{path}.parts").exists():
        ways["read, in many files"] = partial(read, f"{path}.parts")
    rows = {name: way() for name, way in ways.items()}
    rounds = [[timeit.timeit(way, number=1) for way in ways.values()] for _ in range(15)]
    medians = [*map(statistics.median, zip(*rounds, strict=True))]
    for name, seconds in zip(ways, medians, strict=True):
        print(
            f"{name}: {seconds * 1e3:.1f} ms, {seconds / medians[0]:.2f} reads, {rows[name]} rows"
        )


def time_streams(path: str, device: str, budget: int) -> None:
    """Run it alone: the peak is the whole process's, or the whole card's."""
    on_gpu = lf.Column([0]).to(device).device != "cpu"

    def peak() -> int:
        if not on_gpu:
            # The peak that getrusage gives would include the parent's.
            return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
        import cupy

        free, total = cupy.cuda.runtime.memGetInfo()  # the pool keeps all that it has had
        return int(total - free)

    def drain(copies: int, consume: Callable[[lf.Table], object]) -> None:
        for batch in lf.batches([path] * copies, device=device, memory_budget=budget):
            consume(batch)

    cases: list[tuple[str, int, Callable[[lf.Table], object]]] = [
        (f"{copies} times the file", copies, len) for copies in (1, 10, 40)
    ]
    if on_gpu:
        cases.append(("the file, exported to a slow consumer", 1, slow_consumer()))
    before = peak()
    for name, copies, consume in cases:
        seconds = median_seconds(partial(drain, copies, consume), 1)
        share = (peak() - before) / budget
        print(f"stream of {name}: {seconds:.2f} s, peak {share:.2f} of the budget")


def slow_consumer() -> Callable[[lf.Table], object]:
    """It queues more work for each batch than the scan takes, and never waits for it."""
    import cupy

    square = cupy.ones((6144, 6144), "f4")
    multiply = partial(cupy.matmul, square, square, out=cupy.empty_like(square))
    multiply()
    return lambda batch: (batch.__arrow_c_device_array__(), multiply())


def time_writes(path: str) -> None:
    table = pa.table(lf.read(path, device="cpu"))
    writers: dict[str, Callable[..., object]] = {
        "lanefold": lf.write,
        "vortex-data": vortex.io.write,
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, write in writers.items():
            target = Path(folder, name)
            seconds = median_seconds(partial(write, table, str(target)), 3)
            print(f"write, {name}: {seconds * 1e3:.1f} ms, {target.stat().st_size} bytes")


def time_transforms(device: str) -> None:
    def columns() -> lf.Column:
        return lf.Column(np.arange(1000, dtype="f4")).to(device).tensor("f64").tensor("f32")

    makers: dict[str, Callable[[], object]] = {"columns": columns}
    if columns().device == "cpu":
        makers["NumPy"] = lambda: np.from_dlpack(columns())
    else:
        import cupy
        import torch

        makers["CuPy"] = lambda: cupy.from_dlpack(columns())
        makers["PyTorch"] = lambda: torch.from_dlpack(columns())
    for name, make in makers.items():
        anew = partial(lf.transform, "a + 3 * b", a=make(), b=make())
        seconds = [median_seconds(work, 2000) for work in (anew, partial(anew, out=make()))]
        print(f"transform of {name}: {seconds[0] * 1e6:.1f} µs, {seconds[1] * 1e6:.1f} with out")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--read", metavar="FILE", help="beside `lanefold_bench file columns=all`")
    parser.add_argument("--stream", metavar="FILE", help="copies of it, within a budget")
    parser.add_argument("--budget", type=int, default=10**9, help="in bytes, for --stream")
    parser.add_argument("--write", metavar="FILE", help="its table is written on the CPU")
    parser.add_argument("--transform", action="store_true")
    parser.add_argument("--device", default="auto")
    given = parser.parse_args()
    if given.stream:
        time_streams(given.stream, given.device, given.budget)
    if given.read:
        with tempfile.TemporaryDirectory() as folder:
            time_reads(given.read, f"{folder}/own.vortex", given.device)
    if given.write:
        time_writes(given.write)
    if given.transform:
        time_transforms(given.device)


if __name__ == "__main__":
    main()
