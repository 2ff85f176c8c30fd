"""Runs every benchmark that docs/performance.md draws on, one after another, on one machine.

    python bench/all.py FOLDER [STEP...]

It first writes the data that FOLDER lacks: some 10 GB at scale 10. Each step leaves its output in
FOLDER/results, and one that fails or runs out of time does not stop the others. It needs
tpchgen-cli, vortex-data, pyarrow, DuckDB, PyTorch and pylibcudf.
"""

import argparse
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
import vortex
from joins import generate

HERE = Path(__file__).parent
PARTS = 1000

# The words in braces are paths, but for the device and the scale.
STEPS = {
    "kernels": "{bench} --device {device} --file {vortex} --json {results}/kernels.json",
    "package": "package.py --read {vortex} --transform --device {device}",
    "resident": "resident.py {vortex} {source} --device {device}",
    "parquet": "parquet.py {parquet} --vortex {vortex} --variants {folder} --device {device}",
    "queries": "queries.py {vortex} --duckdb --device {device}",
    "loader": "loader.py {clicks} --rows {scale}e7 --device {device}",
    "loader-memory": "loader.py {clicks} memory --rows {scale}e7 --device {device}",
    "joins": "joins.py {tpch} --scale {scale} --device {device}",
    "cudf": "beside_cudf.py {tpch}",
    "first-call": "first_call.py {vortex} {parquet} {clicks}",
    "stream": "package.py --stream {vortex} --device {device}",
    "peers": "file_peers.py {vortex} {source} --runs 1",
}


def write_data(paths: dict[str, Path], scale: float) -> None:
    """TPC-H, and its lineitem as vortex-data and pyarrow write it by default."""
    parts = Path(f"{paths['vortex']}.parts")
    done = paths["folder"] / "written"
    if done.exists():
        return
    parts.mkdir(parents=True, exist_ok=True)
    generate(paths["tpch"], scale)
    table = pq.read_table(paths["source"])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        writes = [
            pool.submit(vortex.io.write, table, str(paths["vortex"])),
            pool.submit(pq.write_table, table, paths["parquet"]),
        ]
        for i in range(PARTS):
            rows = table[len(table) * i // PARTS : len(table) * (i + 1) // PARTS]
            writes.append(pool.submit(vortex.io.write, rows, str(parts / f"{i:04}.vortex")))
    for write in writes:
        write.result()
    done.touch()


def run(step: str, words: dict[str, object], log: Path, seconds: float) -> bool:
    command = [word.format(**words) for word in shlex.split(STEPS[step])]
    if command[0].endswith(".py"):
        command[:1] = sys.executable, "-u", str(HERE / command[0])
    start = time.perf_counter()
    with log.open("w") as output:
        try:
            code = subprocess.call(command, stdout=output, stderr=output, timeout=seconds)
            ending = f"FAILED with status {code}" if code else "done"
        except subprocess.TimeoutExpired:
            ending = "STOPPED at its time limit"
    print(f"{step}: {ending}, in {time.perf_counter() - start:.0f} s", flush=True)
    return ending == "done"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("steps", nargs="*", default=[*STEPS], help=", ".join(STEPS))
    parser.add_argument("--scale", type=float, default=10)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--seconds", type=float, default=600, help="the most that a step may take")
    given = parser.parse_args()
    if unknown := set(given.steps) - set(STEPS):
        parser.error(f"there is no step {min(unknown)}")
    folder = given.folder
    paths = {
        "folder": folder,
        "bench": given.build / "lanefold_bench",
        "tpch": folder / "tpch",
        "source": folder / "tpch/lineitem.parquet",
        "vortex": folder / "tpch/lineitem.vortex",
        "parquet": folder / "lineitem.parquet",
        "clicks": folder / "clicks",
        "results": folder / "results",
    }
    write_data(paths, given.scale)
    paths["results"].mkdir(exist_ok=True)
    words = {**paths, "device": given.device, "scale": given.scale}
    done = [
        run(step, words, paths["results"] / f"{step}.txt", given.seconds) for step in given.steps
    ]
    return int(not all(done))


if __name__ == "__main__":
    sys.exit(main())
