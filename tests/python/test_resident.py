"""A resident table keeps what earlier calls planned. No call may see another's literals."""

import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import lanefold as lf
import numpy as np
import pyarrow as pa
import pytest
from helpers.capi import BUILD, DEVICE
from helpers.queries import assert_as_duckdb, connect

ROWS, CHUNK_ROWS = 9 * 8192, 8192


@pytest.fixture(scope="module")
def source():
    rng = np.random.default_rng(5)
    return pa.table(
        {
            "packed": rng.integers(0, 2000, ROWS, "i4"),
            "codes": rng.choice([-70_000, 3, 10**6, 17], ROWS),
            "runs": np.repeat(rng.integers(-50, 50, ROWS // 256), 256),
            "gaps": pa.array(rng.integers(-9, 9, ROWS, "i2"), mask=rng.random(ROWS) < 0.2),
            "real": rng.integers(0, 4000, ROWS) / 4,
            "price": pa.array(
                [Decimal(int(x)) / 100 for x in rng.integers(0, 10**6, ROWS)], pa.decimal128(15, 2)
            ),
            "mode": rng.choice(["AIR", "RAIL", "REG AIR", ""], ROWS),
            "text": [
                f"order {x} ships soon" if x % 7 else None for x in rng.integers(0, 10**9, ROWS)
            ],
            "items": [[*range(x % 4)] for x in range(ROWS)],
        }
    )


@pytest.fixture
def table(source, tmp_path):
    lf.write(source, tmp_path / "a.vortex", chunk_rows=CHUNK_ROWS)
    return lf.load(tmp_path / "a.vortex", device=DEVICE)


QUERIES = [
    ("sum(packed * {a} + {b}), count(*)", "packed between {b} and {a} + 900"),
    ("sum(price * {a}), max(codes - {b})", "codes > {a} or runs < {b}"),
    ("sum(runs * {a}), min(runs + {b}), sum({a})", "runs != {b}"),
    ("sum(coalesce(gaps, {a})), sum(real * {b})", "real < {a} and mode = '{mode}'"),
    ("sum(if(packed > {a}, {b}, gaps)), count(gaps)", "packed in ({a}, {b}, 5) or gaps > 0"),
]


def random_query(rng):
    values = {
        "a": f"({rng.choice([0, 1, 7, 300, 1500, -4, 40_000])})",
        "b": f"({rng.choice([0, 2, 17, 900, -30])})",
        "mode": rng.choice(["AIR", "RAIL"]),
    }
    return [text.format(**values) for text in rng.choice(QUERIES)]


def expected(source, select, where):
    duckdb = pytest.importorskip("duckdb")
    rows = duckdb.connect().from_arrow(source).filter(where).aggregate(select).fetchall()
    return list(rows[0])


def row_of(result):
    return [column[0].as_py() for column in pa.table(result)]


def test_queries_that_differ_in_their_literals(source, table):
    rng = random.Random(1)
    queries = [random_query(rng) for _ in range(120 if DEVICE == "cpu" else 25)]
    results = [table.query(*query) for query in queries]  # All are read only after the last.
    for query, result in zip(queries, results, strict=True):
        assert row_of(result) == expected(source, *query), query


GROUPINGS = [
    ("packed % {a}, sum(runs * {b}), min(gaps + {a}), count(*)", "packed > {b}", "1"),
    ("codes + {b}, avg(real * {a}), max(price * {b})", "mode like '{pattern}'", "1"),
    ("substring(mode, 1, {c}), count(distinct runs % {a}), median(packed * {b})", None, "1"),
    ("runs * {a} * 1000003, sum(packed + {b})", "text like '%{c}{c}%' or gaps in ({b}, {c})", "1"),
    ("case when gaps > {c} then '{pattern}' else mode end, stddev(runs + {a})", None, "1"),
    ("runs * {b}, packed % {a}", None, None),
]


def test_groupings_and_orders_that_differ_in_their_literals(source, table):
    """A literal also decides ranges, and so the slots, the limbs of a sum and the bits of a key."""
    rng, connection = random.Random(2), connect(source)
    for select, where, group_by in GROUPINGS:
        for _ in range(8 if DEVICE == "cpu" else 3):
            values = {
                "a": rng.choice([1, 3, 7, 200, 1500, 40_000]),
                "b": f"({rng.choice([0, 2, 17, 900, -30])})",
                "c": rng.choice([0, 1, 3]),
                "pattern": rng.choice(["%AIR", "R%", "_AI%", ""]),
            }
            query = {"select": select.format(**values), "where": where and where.format(**values)}
            query |= {"group_by": group_by, "order_by": "1" + rng.choice(["", " desc"]) + ", 2"}
            query["limit"] = None if group_by else 5
            assert_as_duckdb(connection, table.query(**query), query)


JOINS = [
    ("select", "sum(weight), count(*)", "mode = '{mode}' and name like '%{c}'"),
    ("group_by", "name, sum(weight * runs)", "mode != '{mode}'"),
    ("group_by", "mode, sum(name like '%{c}'), min(name)", "packed > {c}"),
    ("order_by", "packed, runs, mode, weight", "mode = '{mode}' and runs > {c}"),
]


@pytest.mark.parametrize("keys", [np.arange, lambda n: np.arange(n)[::-1] * 3])
def test_joins_with_one_table_after_another(source, table, keys):
    """The plans that the left table keeps must read each call's own right table."""
    rng, connection = random.Random(3), connect(source)
    connection.execute("alter table t rename to whole")
    for clause, select, where in JOINS:
        for count in 40, 300, 40:
            names = [f"name {rng.randrange(9)}" for _ in range(count)]
            weights = [rng.randrange(100) for _ in names]
            right = pa.table({"key": keys(count), "name": names, "weight": weights})
            connection.register("other", right)
            connection.execute("create or replace view t as from whole join other on packed = key")
            values = {"mode": rng.choice(["AIR", "RAIL"]), "c": rng.randrange(9)}
            query = {"select": select.format(**values), "where": where.format(**values)}
            query |= {"group_by": "1", "order_by": "1"} if clause == "group_by" else {}
            joined = table.join(lf.Table(right).to(DEVICE), "packed = key")
            assert_as_duckdb(connection, joined.query(**query), query)


@pytest.mark.parametrize("how", ["inner", "left", "semi", "anti"])
def test_joins_with_one_resident_right_table(source, tmp_path, how):
    """Its keys count up by one in `id`, which its encoding shows, and by three in `third`."""
    rows = np.arange(ROWS)
    right = pa.table({"id": rows - 20, "third": rows * 3, "tag": source["mode"], "n": rows % 11})
    lf.write(right, tmp_path / "b.vortex", chunk_rows=CHUNK_ROWS)
    resident, left = lf.load(tmp_path / "b.vortex", device=DEVICE), source.select(["runs", "gaps"])
    connection = connect(left)
    connection.execute("alter table t rename to whole")
    connection.register("other", right)
    query = {"select": "count(*), sum(runs)" + ", sum(n), max(tag)" * (how in ("inner", "left"))}
    for on, first in [
        ("runs = id", 0),
        ("runs = id", 9),
        ("gaps = id and tag = 'AIR'", 0),
        ("runs = third and n > 2", 0),
        ("runs = third and n > 7", 0),
    ]:
        other = f"(from other where id >= {first - 20})"
        connection.execute(f"create or replace view t as from whole {how} join {other} on {on}")
        joined = lf.Table(left).to(DEVICE).join(resident[first:] if first else resident, on, how)
        assert_as_duckdb(connection, joined.query(**query), query)


def test_threads_share_a_table(source, table):
    bounds = [*range(0, 2000, 50)] * 4
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda n: row_of(table.query("count(*)", f"packed < {n}")), bounds)
    assert [*counts] == [[(source["packed"].to_numpy() < n).sum()] for n in bounds]


def test_an_error_quotes_its_own_query(source, table):
    text = "sum(div(1000, packed + {}))"
    right = row_of(table.query(text.format(1)))
    assert right == [(1000 // (source["packed"].to_numpy() + 1)).sum()]
    with pytest.raises(lf.NumericError, match=r"(?s)division by zero.*packed \+ 0"):
        table.query(text.format(0))
    assert row_of(table.query(text.format(1))) == right


def test_a_query_reads_what_the_memory_holds_now():
    chunks = [np.arange(100) for _ in range(20)]
    table = lf.Table(pa.table({"x": pa.chunked_array(chunks)}))
    assert row_of(table.query("sum(x)", "x < 10")) == [20 * 45]
    chunks[3][:] = 1
    assert row_of(table.query("sum(x)", "x < 10")) == [19 * 45 + 100]


def test_columns_are_decoded_and_filtered_side_by_side(source, table):
    for _ in range(2):  # The second time finds what the first has left.
        assert pa.table(table.decode()).to_pydict() == source.to_pydict()
        assert pa.table(table[9000:9100]).to_pydict() == source[9000:9100].to_pydict()
        for bound in 0, 3, 900:
            kept = source.filter(source["packed"].to_numpy() < bound)
            assert pa.table(lf.filter(table, f"packed < {bound}")).to_pydict() == kept.to_pydict()


def test_a_slice_of_views_reads_only_its_own_bytes():
    texts = [f"{i:06} " * 300 for i in range(4000)]
    views = lf.Column(pa.concat_arrays([pa.array([text], pa.string_view()) for text in texts]))
    lf.configure(max_decoded_bytes="1 MB")
    try:
        assert pa.array(views[100:110]).to_pylist() == texts[100:110]
    finally:
        lf.configure(max_decoded_bytes=2**40)


def test_few_rows_of_many_chunks_are_looked_up(source, tmp_path):
    source = pa.concat_tables([source.select(["packed", "runs", "gaps", "mode", "text"])] * 8)
    lf.write(source, tmp_path / "a.vortex", chunk_rows=CHUNK_ROWS)
    table = lf.load(tmp_path / "a.vortex", device=DEVICE)
    for bound in 1, 20:
        kept = source.filter(source["packed"].to_numpy() < bound)
        assert pa.table(lf.filter(table, f"packed < {bound}")).to_pydict() == kept.to_pydict()
        assert pa.table(table.query("*", f"packed < {bound}")).to_pydict() == kept.to_pydict()


def test_a_row_that_a_sparse_filter_drops_cannot_fail():
    chunks = [np.arange(100) + (i == 5) for i in range(70)]
    table = lf.Table(pa.table({"x": pa.chunked_array(chunks)})).to(DEVICE)
    both = lf.Table({"x": table["x"], "y": table.eval("div(1000, x)")})
    assert pa.table(lf.filter(both, "x = 100")).to_pydict() == {"x": [100], "y": [10]}
    assert pa.table(both.query("*", "x = 100")).to_pydict() == {"x": [100], "y": [10]}


@pytest.mark.parametrize("row", [lambda i: f"{i:x}" * (i % 3), lambda i: [i] * (i % 3)])
def test_the_sizes_of_many_rows_are_added_up_where_they_are(row):
    """So many rows, yet so few of the column's, that they are looked up."""
    chunk = pa.array([None if i % 11 == 0 else row(i) for i in range(1 << 16)])
    column = lf.Column(pa.chunked_array([chunk] * 160)).to(DEVICE)
    rows = np.random.default_rng(0).integers(0, len(column), 17_000)
    assert pa.array(column.take(rows)).to_pylist() == chunk.take(rows % len(chunk)).to_pylist()


@pytest.mark.skipif(DEVICE != "cpu", reason="these run on a GPU already")
@pytest.mark.skipif(not (BUILD / "emulate").exists(), reason="there is no emulator")
def test_the_ways_that_only_a_gpu_takes():
    chosen = "side_by_side or looked_up or sparse or added_up or after_another"
    command = [BUILD / "emulate", sys.executable, "-m", "pytest", "-q", __file__, "-k", chosen]
    subprocess.run(command, env={**os.environ, "LANEFOLD_TEST_DEVICE": "cuda"}, check=True)


KEPT_BYTES = """
import json, sys, lanefold as lf
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * 4096
lf.configure(threads=1, max_retained_bytes=sys.argv[2])
table = lf.load(sys.argv[1], device="cpu")
before = resident()
for arguments in json.loads(sys.argv[3]):
    table.query(**arguments)
print(resident() - before)
"""


def bytes_kept_after(queries, path, retained):
    command = [sys.executable, "-c", KEPT_BYTES, path, retained, json.dumps(queries)]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    return int(subprocess.check_output(command, env=env))


@pytest.mark.skipif(DEVICE != "cpu", reason="it measures the host's memory")
def test_kept_plans_hold_no_more_than_may_be_retained(tmp_path):
    """Each of the plans decodes the values and the ends of the runs into about 3 MB."""
    rows = np.arange(2_000_000)
    lf.write(
        pa.table({"runs": rows // 8 * 1001, "rows": rows}), tmp_path / "a.vortex", chunk_rows=65536
    )
    queries = [{"select": f"sum({'runs + ' * terms} rows)"} for terms in range(1, 17)]
    assert bytes_kept_after(queries, tmp_path / "a.vortex", "5 MB") < 16e6


@pytest.mark.skipif(DEVICE != "cpu", reason="it measures the host's memory")
def test_no_plan_keeps_the_wide_decimals_that_a_top_k_has_decoded(tmp_path):
    """Each query decodes them into about 2 MB."""
    rows = np.arange(ROWS)
    wide = pa.array(rows).cast(pa.decimal256(50, 0))
    lf.write(pa.table({"a": rows, "b": wide}), tmp_path / "a.vortex", chunk_rows=CHUNK_ROWS)
    queries = [{"select": "a", "order_by": "a, b", "limit": 3}] * 20
    assert bytes_kept_after(queries, tmp_path / "a.vortex", "5 MB") < 16e6
