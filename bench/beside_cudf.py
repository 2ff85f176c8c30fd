"""Times queries on TPC-H lineitem as whole calls, in Lanefold and in pylibcudf, in one process.

FOLDER holds lineitem, orders and part, as joins.py reads them. Lanefold's tables are resident and
compressed, and cuDF's are decoded, in an RMM pool. Wherever the two jobs differ, cuDF's is the
smaller one: it finds only the row numbers of the top rows and of a join, and no averages in Q1.
"""

import argparse
import datetime as dt
import importlib.metadata
import statistics
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial, reduce
from pathlib import Path
from typing import Any

import lanefold as lf
import pyarrow as pa
import pylibcudf as plc
from joins import SUMS, load_table
from parquet import start_cudf
from queries import LIKE, PATTERN, Q1, TARGETS, TOP, hashed_tables, rows_of, sum_by, times_ms
from resident import Q6, q6_condition
from rmm.pylibrmm.stream import DEFAULT_STREAM

Columns = dict[str, Any]
Work = Callable[[], Any]
Case = tuple[str, Work, Work, Callable[[lf.Table, Any], bool]]  # name, ours, theirs, agreement

BOOL = plc.DataType(plc.TypeId.BOOL8)
Op = plc.binaryop.BinaryOperator


def read(path: Path) -> Columns:
    options = plc.io.parquet.ParquetReaderOptions.builder(plc.io.SourceInfo([str(path)])).build()
    table = plc.io.parquet.read_parquet(options)
    return dict(zip(table.column_names(include_children=False), table.columns, strict=True))


def scalar(value: object, column: Any) -> Any:
    """The value in the type of the column."""
    one = plc.Column.from_arrow(pa.array([value]))
    return plc.copying.get_element(plc.unary.cast(one, column.type()), 0)


def decimal(places: int) -> Any:
    return plc.DataType(plc.TypeId.DECIMAL64, -places)


def kept(columns: list[Any], tests: list[tuple[Any, Any, Any]]) -> list[Any]:
    masks = (plc.binaryop.binary_operation(*test, BOOL) for test in tests)
    mask = reduce(lambda a, b: plc.binaryop.binary_operation(a, b, Op.LOGICAL_AND, BOOL), masks)
    return [*plc.stream_compaction.apply_retention_mask(plc.Table(columns), mask).columns()]


def total(column: Any, kind: Any) -> Any:
    return plc.reduce.reduce(column, plc.aggregation.sum(), kind)


def sums_by(keys: list[Any], values: list[Any]) -> list[Any]:
    requests = [plc.groupby.GroupByRequest(each, [plc.aggregation.sum()]) for each in values]
    groups, sums = plc.groupby.GroupBy(plc.Table(keys)).aggregate(requests)
    return [*groups.columns(), *(each.columns()[0] for each in sums)]


def q6_of(c: Columns) -> Work:
    bounds = [
        (c["l_shipdate"], dt.date(1994, 1, 1), Op.GREATER_EQUAL),
        (c["l_shipdate"], dt.date(1995, 1, 1), Op.LESS),
        (c["l_discount"], Decimal("0.05"), Op.GREATER_EQUAL),
        (c["l_discount"], Decimal("0.07"), Op.LESS_EQUAL),
        (c["l_quantity"], Decimal(24), Op.LESS),
    ]
    tests = [(column, scalar(bound, column), op) for column, bound, op in bounds]

    def q6() -> Any:
        price, discount = kept([c["l_extendedprice"], c["l_discount"]], tests)
        return total(plc.binaryop.binary_operation(price, discount, Op.MUL, decimal(4)), decimal(4))

    return q6


def q1_of(c: Columns) -> Work:
    names = "returnflag", "linestatus", "quantity", "extendedprice", "discount", "tax"
    day, one = scalar(dt.date(1998, 9, 2), c["l_shipdate"]), scalar(Decimal(1), c["l_tax"])
    apply = plc.binaryop.binary_operation

    def q1() -> list[Any]:
        columns = kept([c[f"l_{name}"] for name in names], [(c["l_shipdate"], day, Op.LESS_EQUAL)])
        flag, status, quantity, price, discount, tax = columns
        net = apply(price, apply(one, discount, Op.SUB, decimal(2)), Op.MUL, decimal(4))
        gross = apply(net, apply(one, tax, Op.ADD, decimal(2)), Op.MUL, decimal(6))
        return sums_by([flag, status], [quantity, price, net, gross, discount])

    return q1


def same_scalar(ours: lf.Table, theirs: Any) -> bool:
    return rows_of(ours) == [(theirs.to_arrow().as_py(),)]


def same_sums(ours: lf.Table, theirs: list[Any]) -> bool:
    rows = zip(*(column.to_arrow().to_pylist() for column in theirs[:6]), strict=True)
    return sorted(rows) == [row[:6] for row in rows_of(ours)]


def same_length(ours: lf.Table, theirs: list[Any]) -> bool:
    return bool(len(ours) == theirs[0].size())


def cases_of(folder: Path) -> Iterator[Case]:
    table, c = lf.load(folder / "lineitem.vortex", device="cuda"), read(folder / "lineitem.parquet")
    yield "TPC-H Q6", partial(table.query, Q6, q6_condition(1994, 6, 24)), q6_of(c), same_scalar
    yield "TPC-H Q1", partial(table.query, **Q1), q1_of(c), same_sums
    for key in TARGETS:
        theirs = partial(sums_by, [c[key]], [c["l_quantity"]])
        yield f"Sum by `{key}`", partial(table.query, **sum_by(key)), theirs, same_length
    for name, pair in hashed_tables(table):
        theirs = partial(sums_by, [plc.Column.from_arrow(pa.array(pair["key"]))], [c["l_quantity"]])
        yield f"Sum by {name}", partial(pair.query, **sum_by("key")), theirs, same_length
    yield (
        "Top 100 rows",
        partial(table.query, **TOP),
        lambda: [plc.sorting.top_k_order(c["l_extendedprice"], TOP["limit"])],
        same_length,
    )
    yield (
        f"`like '{PATTERN}'`",
        partial(table.query, **LIKE),
        lambda: total(
            plc.strings.contains.like(c["l_comment"], PATTERN), plc.DataType(plc.TypeId.INT64)
        ),
        same_scalar,
    )
    for name, (on, select) in SUMS.items():
        left, right = on.split(" = ")
        joined = table.join(load_table(folder, "cuda", name), on)
        sides = plc.Table([c[left]]), plc.Table([read(folder / f"{name}.parquet")[right]])
        yield (
            f"Join with `{name}`",
            partial(joined.query, select),
            partial(plc.join.inner_join, *sides, plc.types.NullEquality.EQUAL),
            lambda _, rows: bool(rows[0].size() == len(table)),
        )


def waited(work: Work) -> None:
    work()
    DEFAULT_STREAM.synchronize()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=15)
    given = parser.parse_args()
    start_cudf()
    print(f"{lf.describe('cuda')}; pylibcudf {importlib.metadata.version('pylibcudf-cu13')}")
    print("| Call | Lanefold, ms | cuDF, ms |\n|---|--:|--:|")
    for name, ours, theirs, agree in cases_of(given.folder):
        if not agree(ours(), theirs()):
            raise SystemExit(f"{name}: the answers differ")
        times = (times_ms(work, given.repeats) for work in (ours, partial(waited, theirs)))
        print("| {} | {:.2f} | {:.2f} |".format(name, *map(statistics.median, times)), flush=True)


if __name__ == "__main__":
    main()
