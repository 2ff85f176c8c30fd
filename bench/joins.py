"""Times the queries of examples/tpch.py as whole calls, and checks each answer against DuckDB.

FOLDER holds the tables as Parquet, and those that it lacks are generated with tpchgen-cli. Where a
Vortex file lies beside one, Lanefold loads that. Lanefold's tables are resident and compressed, and
DuckDB has them in memory in its own format. Neither loads the columns that no query reads.
"""

import argparse
import math
import runpy
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import lanefold as lf
import pyarrow as pa

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "tpch.py"))
NAMES: tuple[str, ...] = EXAMPLE["Tables"]._fields
TEXT = Path(__file__).with_name("tpch.sql").read_text()
SQL = dict(enumerate(TEXT.split(";")[:-1], 1))
TARGETS = {"Q3": 3, "Q12": 1.5, "Q14": 1.5, "Q19": 1.5, "all": 100}  # ms, on an H100 at scale 10

# All of lineitem with one table, and a sum over both sides.
SUMS = {
    "orders": ("l_orderkey = o_orderkey", "sum(l_quantity), sum(o_totalprice)"),
    "part": ("l_partkey = p_partkey", "sum(l_quantity), sum(p_size)"),
}

Case = tuple[Callable[[], lf.Table], str]  # the query, and its SQL


class Result(NamedTuple):
    ours: float  # milliseconds
    theirs: float
    is_right: bool


def generate(folder: Path, scale: float) -> None:
    if missing := [name for name in NAMES if not (folder / f"{name}.parquet").exists()]:
        generator = shutil.which("tpchgen-cli", path=Path(sys.executable).parent) or "tpchgen-cli"
        flags = [f"--scale-factor={scale}", f"--tables={','.join(missing)}"]
        command = [generator, "parquet", *flags, f"--output-dir={folder}"]
        subprocess.run(command, check=True, capture_output=True)


def columns_of(path: Path) -> list[str]:
    return [name for name in lf.File(path).column_names if name in TEXT]


def load_table(folder: Path, device: str, name: str) -> lf.Table:
    path = folder / f"{name}.vortex"
    path = path if path.exists() else path.with_suffix(".parquet")
    return lf.load(path, columns_of(path), device="cpu").to(device)  # This compiles nothing.


def load_duckdb(folder: Path) -> Any:
    database = duckdb.connect()
    for name in NAMES:
        path = folder / f"{name}.parquet"
        columns = ", ".join(columns_of(path))
        database.execute(
            f"create table {name} as select {columns} from read_parquet(?)", [str(path)]
        )
    return database


def is_right(answer: pa.Table, wanted: pa.Table) -> bool:
    """Floats may differ in their last digits. All else is exact, and so is the order."""
    return answer.shape == wanted.shape and all(
        math.isclose(x, y, rel_tol=1e-12) if isinstance(x, float) and y is not None else x == y
        for ours, theirs in zip(answer.columns, wanted.columns, strict=True)
        for x, y in zip(ours.to_pylist(), theirs.to_pylist(), strict=True)
    )


def timed(work: Callable[[], object], repeats: int) -> tuple[pa.Table, float]:
    """The last answer, as Arrow on the host, and the median in milliseconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = pa.table(work())
        times.append((time.perf_counter() - start) * 1e3)
    return answer, statistics.median(times)


def cases_of(tables: Any) -> dict[str, Case]:
    cases: dict[str, Case] = {
        f"Q{n}": (partial(query, tables), SQL[n]) for n, query in EXAMPLE["QUERIES"].items()
    }
    for name, (on, select) in SUMS.items():
        joined = tables.lineitem.join(getattr(tables, name), on)
        cases[name] = (
            partial(joined.query, select),
            f"select {select} from lineitem join {name} on {on}",
        )
    return cases


def report(name: str, result: Result) -> Result:
    ours, theirs, verdict = result.ours, result.theirs, "right" if result.is_right else "WRONG"
    target = f"  (target on an H100 at scale 10: {TARGETS[name]} ms)" if name in TARGETS else ""
    times = f"{ours:9.2f} ms  DuckDB{theirs:9.1f} ms {theirs / ours:6.1f}x"
    print(f"{name:7}{times}  {verdict}{target}", flush=True)
    return result


def run_case(name: str, case: Case, database: Any, options: argparse.Namespace) -> Result:
    query, sql = case
    answer, ours = timed(query, options.repeats)
    wanted, theirs = timed(partial(database.sql, sql), options.duckdb_repeats)
    return report(name, Result(ours, theirs, is_right(answer, wanted)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="of the tables that are generated")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--duckdb-repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", metavar="CASE", help="such as Q3 or orders")
    options = parser.parse_args()
    start, results = time.perf_counter(), {}

    def done(step: str) -> None:
        print(f"{time.perf_counter() - start:5.1f} s: {step}", flush=True)

    generate(options.folder, options.scale)
    done("generated")
    with ThreadPoolExecutor(len(SQL)) as threads:
        database = threads.submit(load_duckdb, options.folder)
        loaded = threads.map(partial(load_table, options.folder, options.device), NAMES)
        tables = EXAMPLE["Tables"](*loaded)
        done(f"loaded {sum(t.nbytes for t in tables) / 1e6:,.0f} MB on {tables.lineitem.device}")
        cases = {k: v for k, v in cases_of(tables).items() if k in (options.only or [k])}

        # The cases with targets of their own come first. Each group compiles side by side, and
        # nothing else runs while it is timed.
        first = [name for name in cases if name in TARGETS | SUMS]
        for names in first, [name for name in cases if name not in first]:
            warming = {name: threads.submit(cases[name][0]) for name in names}
            wait([database, *warming.values()])
            done(f"warmed {len(names)} cases")
            for name in names:
                if failure := warming[name].exception():
                    print(f"{name:7}FAILED: {failure}", flush=True)
                else:
                    results[name] = run_case(name, cases[name], database.result(), options)
    queries = [result for name, result in results.items() if name not in SUMS]
    if len(queries) == len(SQL):
        ours, theirs, verdicts = zip(*queries, strict=True)
        report("all", Result(sum(ours), sum(theirs), all(verdicts)))
        in_turn = [query for name, (query, _) in cases.items() if name not in SUMS]
        _, ms = timed(lambda: [pa.table(query()) for query in in_turn][-1], options.repeats)
        print(f"in turn{ms:9.2f} ms, as a table keeps the plans of only so many queries")
    done("finished")
    return sum(result.is_right for result in results.values()) != len(cases)


if __name__ == "__main__":
    sys.exit(main())
