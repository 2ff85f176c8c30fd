"""What grouping promises beyond agreeing with DuckDB on ordinary data."""

import math
import os
import random
import statistics
from decimal import Decimal
from fractions import Fraction

import lanefold as lf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers.capi import DEVICE
from helpers.queries import assert_as_duckdb, connect, rows_of

rng = np.random.default_rng(3)


def table_of(**columns):
    return lf.Table(pa.table(columns)).to(DEVICE)


def by_key(table, aggregates):
    return rows_of(table.query(f"k, {aggregates}", group_by="k", order_by="k"))


@pytest.fixture
def in_files(tmp_path):
    """A data set with a file for each of some tables."""

    def write(*tables):
        for number, table in enumerate(tables):
            lf.write(pa.table(table), tmp_path / f"{number:03}.vortex")
        return lf.File(tmp_path)

    return write


def test_q1(lineitem):
    query = {
        "select": "l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), "
        "sum(l_extendedprice * (1 - l_discount)), "
        "sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), "
        "avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)",
        "where": "l_shipdate <= date '1998-12-01' - interval '90' day",
        "group_by": "l_returnflag, l_linestatus",
        "order_by": "l_returnflag, l_linestatus",
    }
    answer = lf.load(lineitem[1], device=DEVICE).query(**query)
    assert answer.device.startswith(DEVICE)
    assert_as_duckdb(connect(lineitem[0]), answer, query)


def test_float_sums_are_rounded_once_in_any_order():
    """Each group has a scale of its own, from subnormal to near the largest."""
    scales = np.array([5e-324, 1e-300, 1e-9, 1, 1e17, 1e300])
    keys = rng.integers(0, len(scales), 30_000)
    values = rng.integers(-(2**20), 2**20, len(keys)) * rng.uniform(1, 2, len(keys)) * scales[keys]
    right = [(k, math.fsum(values[keys == k])) for k in range(len(scales))]
    for order in np.arange(len(keys)), rng.permutation(len(keys)):
        assert by_key(table_of(k=keys[order], x=values[order]), "sum(x)") == right


def test_float_sums_do_not_depend_on_batches_or_files(in_files):
    keys = rng.integers(0, 50, 60_000)
    values = (
        rng.choice([-1, 1], len(keys)) * rng.uniform(1, 1000, len(keys)) * 10.0 ** (keys * 12 - 300)
    )
    table = pa.table({"k": keys, "x": pa.array(values, mask=keys == 7)})
    file = in_files(*(table.slice(first, 7000) for first in range(0, len(keys), 7000)))
    sums = [None if k == 7 else math.fsum(values[keys == k]) for k in range(50)]
    right = [(x, x and x / np.sum(keys == k)) for k, x in enumerate(sums)]
    for budget in None, "300 kB", "100 kB":
        query = {"group_by": "k", "order_by": "k", "memory_budget": budget}
        assert rows_of(file.query("sum(x), avg(x)", device=DEVICE, **query)) == right


def test_floats_that_are_not_finite():
    most = 1.7e308
    groups = [[math.inf, 1], [-math.inf, most, most], [math.inf, -math.inf], [math.nan, 1]]
    groups += [[most, most], [most, most, -most], [None], [-0.0]]
    table = table_of(
        k=[k for k, g in enumerate(groups) for _ in g], x=[x for g in groups for x in g]
    )
    sums = [str(total) for _, total in by_key(table, "sum(x)")]
    assert sums == ["inf", "-inf", "nan", "nan", "inf", str(most), "None", "0.0"]


def test_a_variance_far_from_zero(in_files):
    near = 1e9 + rng.random(999)
    parts = [
        {"k": [0] * 333 + [1] * 3, "x": [*part, 0.1, 0.1, 0.1]} for part in near.reshape(3, -1)
    ]
    file, query = in_files(*parts), {"select": "var(x)", "group_by": "k", "order_by": "k"}
    for answer in lf.load(file, device=DEVICE).query(**query), file.query(**query, device=DEVICE):
        spread, none = rows_of(answer)
        assert math.isclose(spread[0], statistics.variance(near), rel_tol=1e-12)
        assert none == (0,)


@pytest.mark.parametrize(
    ("least", "dtype"), [(17 * 10**17, "i8"), (-(2**63), "i8"), (2**64 - 50, "u8")]
)
def test_a_variance_of_integers_that_no_float_tells_apart(in_files, least, dtype):
    near = [least + int(x) for x in rng.integers(0, 50, 9000)]
    parts = [
        {"k": [0] * 3000 + [1] * 3, "x": np.array(near[i : i + 3000] + [least + 7] * 3, dtype)}
        for i in (0, 3000, 6000)
    ]
    file, query = in_files(*parts), {"select": "var(x)", "group_by": "k", "order_by": "k"}
    scanned = file.query(**query, device=DEVICE, memory_budget="200 kB")
    for answer in lf.load(file, device=DEVICE).query(**query), scanned:
        assert rows_of(answer) == [(pytest.approx(statistics.variance(near), rel=1e-9),), (0,)]


def test_sums_are_exact_whatever_they_pass_on_the_way(in_files):
    big, wide = Decimal(9 * 10**37), pa.decimal128(38, 0)
    parts = [
        {"k": [0] * 4, "d": pa.array([sign * big] * 4, wide), "i": [sign * (2**63 - 1)] * 4}
        for sign in (1, -1)
    ]
    file = in_files(*parts, {"k": [0], "d": pa.array([Decimal(-5)], wide), "i": [-7]})
    query = {"select": "sum(d), sum(i), avg(d), sum(i * i - i * i + i)", "group_by": "k"}
    scanned = file.query(**query, device=DEVICE, memory_budget="1 MB")
    for answer in lf.load(file, device=DEVICE).query(**query), scanned:
        assert rows_of(answer) == [(-5, -7, -5 / 9, -7)]
    assert rows_of(file.query("avg(d)", "i > 0", DEVICE, group_by="k")) == [(9e37,)]
    for column in "di":
        with pytest.raises(lf.NumericError, match=rf"sum\({column}\): overflow"):
            file.query(f"sum({column})", "i > 0", DEVICE, group_by="k")


@pytest.mark.skipif(DEVICE != "cpu", reason="it varies the CPU's threads")
@pytest.mark.parametrize("key", ["k", "hash(k)", "text, hash(k)"])
def test_the_order_and_the_bits_do_not_depend_on_threads(key):
    keys = np.minimum(rng.zipf(1.1, 200_000), 300_000)
    table = table_of(
        k=keys, x=rng.normal(size=len(keys)), text=pa.array(keys % 9999).cast("string")
    )
    answers = []
    try:
        for threads in 1, 5:
            lf.configure(threads=threads)
            answers.append(pa.table(table.query(f"{key}, sum(x), max(x), count(*)", group_by=key)))
    finally:
        lf.configure(threads=len(os.sched_getaffinity(0)))
    assert answers[0].equals(answers[1])
    assert sorted(answers[0]["count(*)"].to_pylist()) == sorted(
        np.unique(keys, return_counts=True)[1]
    )


@pytest.mark.parametrize(
    ("groups", "spacing", "in_runs"),
    [(5000, 1, False), (60_000, 1, False), (60_000, 10**14, False), (60_000, 10**14, True)],
)
def test_groups_that_outgrow_a_cache(groups, spacing, in_runs):
    """The first outgrow shared memory, and the others the L2 cache of the emulated GPU."""
    keys = np.append(rng.integers(0, groups, 140_001), [7] * 10_000)
    keys = np.sort(keys) if in_runs else rng.permutation(keys)
    x = rng.integers(-100, 100, len(keys), dtype="i4")
    table = pa.table({"k": keys * spacing, "x": pa.array(x, mask=x == 3), "y": x / 8})
    query = {
        "select": "k, sum(x), min(x), sum(y), count(*)",
        "where": "y != 1",
        "group_by": "k",
        "order_by": "k",
    }
    assert_as_duckdb(connect(table), lf.Table(table).to(DEVICE).query(**query), query)


def test_keys_that_were_made_to_collide():
    """Their hashes under the first seed are adjacent, so that all have one home."""

    def key_of(x):
        for step, factor in enumerate([0xCA5A826395121157, 0xD6E8FEB86659FD93, 0x9E3779B97F4A7C15]):
            x = (x ^ x >> 32 if step else x) * pow(factor, -1, 2**64) % 2**64
        return x

    keys = sorted(map(key_of, range(3000)))
    assert by_key(table_of(k=pa.array(keys * 2, pa.uint64())), "count(*)") == [(k, 2) for k in keys]


def test_a_kept_plan_sees_new_literals_and_new_contents():
    keys = [np.arange(100) for _ in range(20)]
    table = lf.Table(pa.table({"k": pa.chunked_array(keys), "x": np.full(2000, 0.5)}))
    for stride in 1, 50, 10**12, 10**13, 1:
        keys[3][:] = np.arange(100) * stride
        for bound in 10, 10**18:
            answer = table.query("k, sum(x)", f"k < {bound}", "k", order_by="k")
            values, counts = np.unique(np.concatenate(keys), return_counts=True)
            assert rows_of(answer) == [
                p for p in zip(values, counts / 2, strict=True) if p[0] < bound
            ]


def test_quantiles_at_every_rank():
    values = random.Random(1).choices(range(20), k=30)
    table, ranked = table_of(x=values), sorted(values)
    fractions = [Decimal(i) / 20 for i in range(21)]
    lists = [
        ", ".join(f"{name}(x, {q})" for q in fractions) for name in ("quantile", "quantile_cont")
    ]
    found, between = (rows_of(table.query(text))[0] for text in lists)
    assert [*found] == [ranked[max(math.ceil(Fraction(q) * 30), 1) - 1] for q in fractions]
    assert between == pytest.approx(np.quantile(values, [*map(float, fractions)]))


def test_hundreds_of_keys_with_one_value():
    columns = {f"c{i}": [i % 3, i % 3, 7 if i == 300 else i % 3] for i in range(600)}
    rows = {*zip(*columns.values(), strict=True)}
    assert sorted(rows_of(table_of(**columns).query("distinct *"))) == sorted(rows)


def test_a_profile_of_many_columns_holds_each_value_once(in_files):
    columns = {f"c{i}": rng.integers(0, 100 * (i + 1), 3000) for i in range(20)}
    select = [f"count(distinct {name}), median({name})" for name in columns]
    right = [x for c in columns.values() for x in (len(np.unique(c)), np.median(c))]
    answer = in_files(columns, columns).query(select, device=DEVICE, memory_budget="8 MB")
    assert rows_of(answer) == [(*right,)]


def test_quantiles_of_one_column_hold_its_values_once(in_files):
    x = rng.random(4000)
    select = [f"quantile_cont(x, {i / 40})" for i in range(40)]
    files = in_files({"k": np.zeros(4000, "i1"), "x": x})
    answer = files.query(select, group_by="k", device=DEVICE, memory_budget="8 MB")
    assert rows_of(answer)[0] == pytest.approx(np.quantile(x, np.arange(40) / 40))


def test_the_partial_results_of_long_keys_fit_a_small_budget(tmp_path):
    keys = [f"{i:2000}" for i in range(200)]
    table = pa.table({"k": pa.DictionaryArray.from_arrays(np.arange(60_000) % 200, keys)})
    pq.write_table(table, tmp_path / "keys", row_group_size=2000, store_schema=False)
    query = {"group_by": "k", "order_by": "k", "device": DEVICE, "memory_budget": "4 MB"}
    answer = lf.File(tmp_path / "keys").query("k, count(*)", **query)
    assert rows_of(answer) == [(key, 300) for key in keys]


def test_groups_that_outgrow_memory(in_files):
    parts = [{"k": rng.integers(0, 2**62, 50_000)} for _ in range(4)]
    file = in_files(*parts)
    assert (
        len(file.query("k % 5, count(*)", device=DEVICE, group_by="1", memory_budget="2 MB")) == 5
    )
    with pytest.raises(lf.LimitError, match=r"the groups take at least \d+ bytes, past the limit"):
        file.query("k, count(*)", device=DEVICE, group_by="k", memory_budget="2 MB")


@pytest.mark.parametrize("spacing", [150, 10**15])
def test_few_groups_of_many_aggregates_fit_a_small_budget(in_files, spacing):
    """Memory goes to the 40 groups, and not to the values between their keys or to empty slots."""
    keys, columns = rng.integers(0, 40, 3000), {f"c{i}": rng.random(3000) for i in range(10)}
    file = in_files({"k": keys * spacing} | columns)
    select = [
        "k",
        *(f"{aggregate}({name})" for name in columns for aggregate in ("avg", "var_pop")),
    ]
    query = {"group_by": "k", "order_by": "k", "device": DEVICE, "memory_budget": "1 MB"}
    right = [
        (k * spacing, *(f(c[keys == k]) for c in columns.values() for f in (np.mean, np.var)))
        for k in range(40)
    ]
    assert rows_of(file.query(select, **query)) == [pytest.approx(row) for row in right]
    assert rows_of(file.query(select, "c0 + c1 > 2", **query)) == []


def test_a_limit_with_no_order_ends_the_scan(in_files, tmp_path):
    file = in_files(*({"x": np.arange(100_000) + 100_000 * i} for i in range(12)))
    (tmp_path / "011.vortex").write_bytes(b"")
    answer = file.query("x + 1", None, DEVICE, limit=2, offset=3, memory_budget="1 MB")
    assert rows_of(answer) == [(4,), (5,)]


SMALL = pa.table(
    {
        "a": [1, 1, 2, 2, 3, None],
        "b": [10, 20, 10, 10, 0, 5],
        "s": ["x", "y", "x", None, "", "y"],
        "p": [{"q": i % 2} for i in range(6)],
        "l": [[i] for i in range(6)],
    }
)


@pytest.mark.parametrize(
    "query",
    [
        {"select": "a + 1 as a, count(*)", "group_by": "a"},
        {"select": "b as a, count(*)", "group_by": "a, b"},
        {
            "select": "b % 20 as c, sum(a) as total, total * 2",
            "group_by": "c",
            "having": "total > 1",
        },
        {"select": "a, sum(b) as b", "group_by": "a", "having": "b > 5", "order_by": "b desc"},
        {"select": "A + b + 1, count(*)", "group_by": "a + B"},
        {"select": "p.q, max(s), least(min(a), max(b))", "group_by": "p.q"},
        {"select": "s", "group_by": "s, s, a", "order_by": "sum(b) desc, a, s"},
        {"select": "distinct count(*)", "group_by": "a", "order_by": "count(*) desc"},
        {"select": "distinct s, b > 5"},
        {"select": "count(*)", "having": "count(*) > 6"},
        {"select": "count(*), count(distinct s), min(s), stddev(a), median(a)", "where": "b < 0"},
        {"select": "count(*)", "limit": 0},
        {"select": "a, count(*)", "where": "b < 0", "group_by": "a"},
        {"select": "100 % b, sum(100 % b)", "where": "b > 0", "group_by": "1"},
        {"select": "a, 100 % sum(b)", "group_by": "a", "having": "sum(b) > 0"},
        {"select": "*, 100 % b as r", "where": "b > 0", "order_by": "b, a, s", "offset": 1},
        {"select": "l, 7", "where": "a = 2"},
        {"select": "1", "limit": 2},
    ],
    ids=str,
)
def test_names_and_clauses(query, in_files):
    answers = (
        lf.Table(SMALL).to(DEVICE).query(**query),
        in_files(SMALL[:3], SMALL[3:]).query(**query),
    )
    for answer in answers:
        assert_as_duckdb(connect(SMALL), answer, query)


def test_what_follows_an_entry_is_not_always_its_name():
    answer = table_of(a=[60, None]).query("a isnull, a NOTNULL, a / 60 minutes, a over")
    assert answer.column_names == ["a isnull", "a NOTNULL", "minutes", "over"]
    assert rows_of(answer) == [(False, True, 1, 60), (True, False, None, None)]


def test_spellings_and_the_names_of_columns():
    table = lf.Table(SMALL)
    answer = table.query(
        ["S", "Count(*) n", "sum( a )"], None, ["GROUP BY s"], "HAVING n > 1", "ORDER BY n DESC, 1;"
    )
    assert pa.table(answer).to_pydict() == {"s": ["x", "y"], "n": [2, 2], "sum( a )": [3, 1]}
    assert rows_of(table.query("b", order_by="b > 5", limit=2**70)) == [
        (b,) for b in (0, 5, 10, 20, 10, 10)
    ]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"select": "b, count(*)", "group_by": "a"}, "'b' must be in `group_by`"),
        ({"select": "a", "group_by": "a", "order_by": "b"}, "'b' must be in `group_by`"),
        ({"select": "distinct a", "order_by": "b"}, "only by what is in the list"),
        ({"select": "count(*)", "group_by": "1"}, "grouped by an aggregate"),
        ({"select": "a", "group_by": "2"}, "from 1 to 1"),
        ({"select": "a", "where": "sum(a) > 1"}, "sum is an aggregate here"),
        ({"select": "max(sum(a))"}, "inside another"),
        ({"select": "sum(a) as t, max(t)"}, "inside another"),
        ({"select": "quantile(a, 1.5)"}, "from 0 to 1"),
        ({"select": "stddev(s)"}, r"stddev\(s\): it does not apply to utf8"),
        ({"select": "sum(s)", "group_by": "a"}, "sum does not apply to utf8"),
        ({"select": "count(*)", "group_by": "l"}, "cannot be grouped by list"),
        ({"select": "count(*)", "group_by": "nope"}, "unknown column 'nope'"),
        ({"select": "a, count(*)", "group_by": "nope"}, "unknown column 'nope'"),
        ({"select": "a + 1 month"}, "'month' may be a unit or a name"),
        ({"select": "count(*) filter (where a > 1)"}, "put the condition inside"),
        ({"select": "sum(a) over ()"}, "no window functions"),
        ({"select": "s ilike 'x'"}, "only `like`"),
        ({"select": "a is distinct from b"}, "write coalesce"),
        ({"select": "s || s"}, "cannot be concatenated"),
        ({"select": "a = '1'"}, "with no quotes"),
        ({"select": "s in (1, 2)"}, "in single quotes"),
        ({"select": "a, count(*) group by a"}, "given apart, as `group_by`"),
        ({"select": "a", "order_by": "a limit 3"}, "`limit` is given apart"),
        ({"select": "a", "order_by": "'a' desc"}, "a constant gives no order"),
        ({"select": "a", "order_by": "-1"}, "a constant gives no order"),
        ({"select": "a as x, b as x", "order_by": "x"}, "'x' is ambiguous"),
        ({"select": "a", "limit": -1}, "limit cannot be negative"),
        ({"select": "100 % b", "group_by": "1"}, "division by zero"),
    ],
)
def test_mistakes(query, words):
    with pytest.raises(lf.Error, match=words):
        lf.Table(SMALL).query(**query)


def test_an_ambiguous_name_is_not_taken_for_a_clear_one():
    table = table_of(price=[1], Price=[2])
    assert rows_of(table.query("sum(price), sum(Price)")) == [(1, 2)]
    for query in ("sum(price), sum(PRICE)",), ("PRICE", None, "price"):
        with pytest.raises(lf.InvalidError, match="ambiguous"):
            table.query(*query)


def test_wrapping_reaches_into_an_aggregate_but_not_into_an_alias():
    w, h = [300, 200], [300, 2]
    table = table_of(w=pa.array(w, "int16"), h=pa.array(h, "int16"), k=[1, 1])
    areas = [a * b for a, b in zip(w, h, strict=True)]
    wrapped = [(area + 2**15) % 2**16 - 2**15 for area in areas]

    def rows(select, **clauses):
        return rows_of(table.query(select, **clauses))

    assert rows("i64(w * h) as area, wrapping(area * 31)") == [(a, a * 31) for a in areas]
    assert rows("i64(w * h) as area, wrapping(area + 1)", group_by="area", order_by="1 desc") == [
        (area, area + 1) for area in areas
    ]
    assert rows("wrapping(max(w * h)), max(w * h)") == [(max(wrapped), max(areas))]
    assert rows(
        "sum(w * h) as total, wrapping(total * 31), wrapping(sum(w * h) + count(*))",
        group_by="k",
        having=f"wrapping(total + 0) = {sum(areas)}",
    ) == [(sum(areas), sum(areas) * 31, sum(wrapped) + 2)]
