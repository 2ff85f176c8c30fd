"""Times whole calls of queries from Python, and checks each answer.

The cases run on TPC-H lineitem, resident and compressed. The sweep groups as many rows of plain
columns into 1 to 2^24 groups.

A plain loop checks each grouping on its first rows. The whole answer is checked with queries that
have no keys, and with a sort, neither of which shares a kernel with grouping. A filter checks the
top rows, and Arrow the pattern.
"""

import argparse
import datetime as dt
import importlib
import itertools
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import lanefold as lf
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

SAMPLE_ROWS = 10_000
PART_ROWS = 2**20
CASES_AT_ONCE = 10  # Each of the sweep has a column of its own.
DUCKDB_REPEATS = 2
PATTERN = "%special%requests%"

Q1: dict[str, Any] = {
    "select": "l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), "
    "sum(l_extendedprice * (1 - l_discount)), "
    "sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), "
    "avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)",
    "where": "l_shipdate <= date '1998-12-01' - interval '90' day",
    "group_by": "l_returnflag, l_linestatus",
    "order_by": "l_returnflag, l_linestatus",
}
TOP: dict[str, Any] = {
    "select": "l_extendedprice, l_orderkey, l_partkey, l_shipdate",
    "order_by": "l_extendedprice desc",
    "limit": 100,
}
LIKE: dict[str, Any] = {"select": "count(*)", "where": f"l_comment like '{PATTERN}'"}
TARGETS = {"l_shipmode": 0.5, "l_shipdate": 0.5, "l_suppkey": 2, "l_partkey": 2, "l_orderkey": 2}


class Case(NamedTuple):
    name: str
    table: lf.Table
    query: dict[str, Any]
    is_right: Callable[[], bool]
    target: float | None = None  # in ms, on an H100 at scale 10


def times_ms(work: Callable[[], object], repeats: int) -> list[float]:
    """The result of each call is freed inside its time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append((time.perf_counter() - start) * 1e3)
    return times


def rows_of(table: lf.Table) -> list[tuple[Any, ...]]:
    return [*zip(*(column.to_pylist() for column in pa.table(table).columns), strict=True)]


def in_parts(table: lf.Table) -> list[lf.Table]:
    return [table[first : first + PART_ROWS] for first in range(0, len(table), PART_ROWS)]


def are_close(ours: tuple[Any, ...], right: tuple[Any, ...]) -> bool:
    pairs = zip(ours, right, strict=True)
    return all(math.isclose(a, b) if isinstance(a, float) else a == b for a, b in pairs)


def q1_by_hand(table: lf.Table) -> list[tuple[Any, ...]]:
    groups = defaultdict(list)
    names = "returnflag", "linestatus", "shipdate", "quantity", "extendedprice", "discount", "tax"
    for flag, status, day, count, price, off, tax in rows_of(table[[f"l_{n}" for n in names]]):
        if day <= dt.date(1998, 9, 2):
            net = price * (1 - off)
            groups[flag, status].append((count, price, net, net * (1 + tax), off, 1))
    sums = {key: [*map(sum, zip(*rows, strict=True))] for key, rows in sorted(groups.items())}
    return [(*key, *x[:4], *(x[i] / x[5] for i in (0, 1, 4)), x[5]) for key, x in sums.items()]


def q1_is_right(table: lf.Table) -> bool:
    sample, answer = table[:SAMPLE_ROWS], rows_of(table.query(**Q1))
    pairs = [*zip(rows_of(sample.query(**Q1)), q1_by_hand(sample), strict=True)]
    for flag, status, *totals in answer:
        where = f"{Q1['where']} and l_returnflag = '{flag}' and l_linestatus = '{status}'"
        pairs.append(((*totals,), rows_of(table.query(Q1["select"].split(",", 2)[2], where))[0]))
    counted = rows_of(table.query("count(*)", Q1["where"])) == [(sum(x[-1] for x in answer),)]
    return counted and all(are_close(*pair) for pair in pairs)


def top_is_right(table: lf.Table) -> bool:
    """Only the rows that reach the last price of the answer come to the host."""
    answer = rows_of(table.query(**TOP))
    rows = rows_of(table.query(TOP["select"], f"l_extendedprice >= {answer[-1][0]}"))
    return answer == sorted(rows, key=lambda row: -row[0])[: TOP["limit"]]


def like_is_right(table: lf.Table) -> bool:
    def count(part: lf.Table) -> int:
        texts = pa.table(part).column(0).cast("large_string")
        return int(pc.sum(pc.match_like(texts, PATTERN)).as_py())

    with ThreadPoolExecutor() as pool:
        right = sum(pool.map(count, in_parts(table[["l_comment"]])))
    return rows_of(table.query(**LIKE)) == [(right,)]


def sum_by(key: str, values: str = "l_quantity") -> dict[str, Any]:
    return {"select": f"{key}, sum({values}) as {values}", "group_by": key}


def sums_are_right(table: lf.Table, key: str, values: str) -> bool:
    """Weighted by a hash of the key, the sums add up as the rows do, and no key comes twice."""
    sample, right = table[[key, values]][:SAMPLE_ROWS], defaultdict[Any, Any](int)
    for own, x in rows_of(sample):
        right[own] += x
    answer = table.query(**sum_by(key, values))
    checksum, hashes = (
        f"sum(u32(hash({key}) >> 40) * {values})",
        answer.eval(f"hash({key})").decode(),
    )
    return (
        sorted(rows_of(sample.query(**sum_by(key, values)))) == sorted(right.items())
        and rows_of(answer.query(checksum)) == rows_of(table.query(checksum))
        and len(lf.run_length_encode(hashes.take(lf.argsort(hashes)))[0]) == len(answer)
    )


def sum_case(
    name: str, table: lf.Table, key: str, values: str, target: float | None = None
) -> Case:
    return Case(
        name, table, sum_by(key, values), partial(sums_are_right, table, key, values), target
    )


def hashed_tables(table: lf.Table) -> Iterator[tuple[str, lf.Table]]:
    """Each has l_quantity beside a 64-bit key, with a value for about every four rows."""
    for name, text in {
        "a hash of l_orderkey": "hash(l_orderkey)",
        "as many hashes, in no order": f"hash(hash(l_orderkey, l_linenumber) % {len(table) // 4})",
    }.items():
        yield name, lf.Table({"key": table.eval(text).decode(), "l_quantity": table["l_quantity"]})


def lineitem_cases(table: lf.Table) -> Iterator[Case]:
    yield Case("Q1", table, Q1, partial(q1_is_right, table), 1)
    for key, target in TARGETS.items():
        yield sum_case(f"by {key}", table, key, "l_quantity", target)
    for name, pair in hashed_tables(table):
        yield sum_case(f"by {name}", pair, "key", "l_quantity", 10)
    yield Case("top 100", table, TOP, partial(top_is_right, table), 0.6)
    yield Case(f"like '{PATTERN}'", table, LIKE, partial(like_is_right, table), 3)


def sweep_cases(rows: int, device: str, step: int) -> Iterator[Case]:
    """A skewed key k has a share in proportion to 1 / (k + 1), as by Zipf's law."""
    numbers = lf.Table({"i": np.arange(rows, dtype="u4")}).to(device)
    values = numbers.eval("i32(hash(i, 1) % 100)").decode()
    for bits in range(0, 25, step):
        uniform = f"i32(hash(i) & {2**bits - 1})"
        skewed = f"i32(exp(f64(hash(i) >> 11) * {math.log(2**bits + 1) / 2**53!r})) - 1"
        for shape, text in ("uniform", uniform), ("skewed", skewed):
            table = lf.Table({"key": numbers.eval(text).decode(), "x": values})
            yield sum_case(f"2^{bits} keys, {shape}", table, "key", "x")


def duckdb_ms(case: Case) -> float:
    """On a table of its own, with the answer as Arrow. It is the best of a few runs."""
    clauses = [f"{name.replace('_', ' ')} {text}" for name, text in case.query.items()]
    columns = case.table[[name for name in case.table if name in " ".join(clauses)]]
    with ThreadPoolExecutor() as pool:
        batches = [*pool.map(pa.table, in_parts(columns))]
    with importlib.import_module("duckdb").connect() as connection:
        connection.register("given", pa.concat_tables(batches))
        connection.execute("create table t as from given")
        sql = f"{clauses[0]} from t {' '.join(clauses[1:])}"
        return min(times_ms(lambda: connection.sql(sql).to_arrow_table(), DUCKDB_REPEATS))


def check(case: Case) -> None:
    if not case.is_right():
        raise SystemExit(f"{case.name} is wrong")


def run(cases: list[Case], repeats: int, beside_duckdb: bool) -> dict[str, float]:
    """Prints the median time of each case, and returns them."""
    medians = {}
    with ThreadPoolExecutor() as pool:  # so that their kernels compile side by side
        [*pool.map(check, cases)]
    for case in cases:
        call = partial(case.table.query, **case.query)
        rows, medians[case.name] = len(call()), statistics.median(times_ms(call, repeats))
        line = f"{case.name}: {rows:,} rows, {medians[case.name]:.3f} ms"
        if case.target and case.table.device != "cpu":
            line += f" (target {case.target})"
        if beside_duckdb:
            line += f"; DuckDB {duckdb_ms(case):.1f} ms"
        print(line, flush=True)
    return medians


def sweep(cases: Iterator[Case], repeats: int) -> None:
    medians: dict[str, float] = {}
    while some := [*itertools.islice(cases, CASES_AT_ONCE)]:
        medians |= run(some, repeats, False)
    for shape in "uniform", "skewed":
        steps = itertools.pairwise(name for name in medians if name.endswith(shape))
        factor, name = max((medians[after] / medians[before], after) for before, after in steps)
        print(f"the steepest step is to {name}: {factor:.2f} times the time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vortex")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--only", choices=["lineitem", "sweep"])
    parser.add_argument("--step", type=int, default=1, help="in bits, between points of the sweep")
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument(
        "--duckdb", action="store_true", help="time DuckDB too, but not in the sweep"
    )
    given = parser.parse_args()
    table = lf.load(given.vortex, device=given.device)
    print(lf.describe(given.device), flush=True)

    if given.only != "sweep":
        run([*lineitem_cases(table)], given.repeats, given.duckdb)
    if given.only != "lineitem":
        sweep(sweep_cases(len(table), table.device, given.step), given.repeats)


if __name__ == "__main__":
    main()
