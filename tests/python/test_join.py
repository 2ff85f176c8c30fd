"""Joins: names, kinds, keys, conditions, files and limits. test_join_random.py has the breadth."""

import io
import pickle
import struct
from decimal import Decimal

import lanefold as lf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers.capi import DEVICE
from helpers.engines import CountedFile
from helpers.queries import rows_of


def table(**columns):
    return lf.Table(pa.table(columns)).to(DEVICE)


@pytest.fixture
def people():
    return table(id=[3, 1, None, 2, 1], name=["c", "a", "nobody", "b", "again"])


@pytest.fixture
def pets():
    return table(id=[1, 3, 1, None, 9], pet=["cat", None, "dog", "stray", "fish"])


def test_rows_come_in_the_left_order(people, pets):
    inner = [
        (3, "c", None),
        (1, "a", "cat"),
        (1, "a", "dog"),
        (1, "again", "cat"),
        (1, "again", "dog"),
    ]
    unmatched = [(None, "nobody", None), (2, "b", None)]
    assert rows_of(people.join(pets, "id")) == inner
    assert rows_of(people.join(pets, "id = id", "LEFT")) == inner[:3] + unmatched + inner[3:]
    assert rows_of(people.join(pets, ["id"], "semi")) == [(3, "c"), (1, "a"), (1, "again")]
    assert rows_of(people.join(pets, "ID", "anti")) == [(None, "nobody"), (2, "b")]


def test_a_join_is_a_table(people, pets):
    joined = people.join(pa.table(pets), "id")
    assert joined.schema == {"id": "i64", "name": "utf8", "pet": "utf8"}
    assert "Join" in repr(joined)
    assert len(joined) == 5
    assert pa.array(joined["pet"][1:3]).to_pylist() == ["cat", "dog"]
    assert rows_of(joined.take([2])) == rows_of(joined[2:3]) == [(1, "a", "dog")]
    assert rows_of(table(pet=["dog"]).join(joined, "pet").query("name")) == [("a",), ("again",)]


def test_names_that_both_sides_have(people):
    with pytest.raises(lf.InvalidError, match="both sides have a column 'name'; give a suffix"):
        people.join(people, "id")
    joined = people.join(people, "id + 2 = id_2", suffix="_2")
    assert joined.column_names == ["id", "name", "id_2", "name_2"]
    assert rows_of(joined.query("name, name_2")) == [("a", "c"), ("again", "c")]
    with pytest.raises(lf.InvalidError, match="join 2: there is a column 'name_2' already"):
        joined.join(people, "id", suffix="_2")
    assert len(people.join(people, "id", "semi")) == 4
    with pytest.raises(lf.InvalidError, match="'name' is ambiguous"):
        people.join(people, "id and name != 'a'", "semi")


@pytest.mark.parametrize(
    ("on", "how", "error", "message"),
    [
        ("name < 'b'", "semi", lf.InvalidError, "must equate a left key with a right key"),
        ("id and name < pet", "left", lf.UnsupportedError, "only an inner join"),
        ("id and pet", "inner", lf.InvalidError, "expected a condition"),
        ("id = pet", "semi", lf.InvalidError, "ambiguous"),
        ("id and length(name) = pet", "inner", lf.InvalidError, "cannot join .* and utf8"),
        ("id and name = kind", "inner", lf.NotFoundError, "unknown column 'kind'"),
        ("id", "outer", lf.InvalidError, "how must be one of"),
    ],
)
def test_mistakes_show_at_once(people, pets, on, how, error, message):
    with pytest.raises(error, match=message):
        people.join(pets, on, how)


def test_any_column_may_come_from_the_right():
    columns = {
        "list": pa.array([[1, None], None, []]),
        "pair": pa.array([[1, 2], [3, 4], None], pa.list_(pa.int8(), 2)),
        "struct": pa.array([None, {"a": "x"}, {"a": None}]),
        "coded": pa.array(["p", None, "p"]).dictionary_encode(),
        "wide": pa.array([Decimal(10**50), None, Decimal(-1)], pa.decimal256(60, 0)),
        "null": pa.nulls(3),
    }
    for keys in [5, 6, 7], [5, 7, 7]:
        right = pa.table({"k": keys, **columns})
        rows = rows_of(right)
        wanted = [
            row
            for key in (7, 4, 6, 5)
            for row in [row for row in rows if row[0] == key] or [(key, *[None] * 6)]
        ]
        assert rows_of(table(k=[7, 4, 6, 5]).join(right, "k", "left")) == wanted
        assert rows_of(table(k=[7]).join(right[:0], "k", "left")) == [(7, *[None] * 6)]


def test_a_condition_fails_only_in_rows_that_reach_it():
    left = table(k=[1, 2, 3, 4], a=[0, 5, 0, 5])
    right = table(k=[2, 3, 4, 5], b=[5, 1, 2, 0], ok=[True, False, True, True])
    joined = left.join(right, "k")
    assert rows_of(joined.query("k", where="ok and 10 / a = 2 and 10 / b = 2")) == [(2,)]
    with pytest.raises(lf.NumericError, match="division by zero"):
        joined.query("k", where="10 / a = 2")


@pytest.mark.parametrize("select", ["b", "b, s"])
def test_a_scan_reports_an_error_in_the_rows_that_it_gathers(tmp_path, select):
    lf.write(pa.table({"k": [1, 2], "a": [0, 5], "s": ["x", "y"]}), tmp_path / "left.vortex")
    left, right = lf.File(tmp_path / "left.vortex"), table(k=[1, 2], b=[7, 8])
    with pytest.raises(lf.NumericError, match="division by zero"):
        left.join(right, "k and 10 / a > 0", "left").query(select, device=DEVICE)


def test_a_shared_key_may_differ_in_letter_case():
    assert rows_of(table(id=[1, 2]).join(table(ID=[2], b=[7]), "id = ID")) == [(2, 7)]


def test_a_limit_gathers_only_its_own_rows():
    left = table(k=np.arange(200_000) % 3 * 10**12)
    numbers = {f"n{i}": [i, None] for i in range(8)}
    right = table(k=[10**12, 0], s=["x", None], l=[[1], []], **numbers)
    lf.configure(max_decoded_bytes="4 MB")  # A third of what the right columns take in all rows
    try:
        answer = left.join(right, "k", "left").query(["s", "l", *numbers], limit=3, offset=1)
    finally:
        lf.configure(max_decoded_bytes=2**40)
    assert rows_of(answer) == [("x", [1], *range(8)), (None,) * 10, (None, [], *[None] * 8)]


@pytest.mark.parametrize("count", [7, 100])
def test_a_join_takes_many_keys(count):
    if count > 7 and DEVICE != "cpu":
        pytest.skip("each pass would compile a kernel")
    rng = np.random.default_rng(count)
    keys = rng.integers(-(2**63), 2**63, (count, count + 5))
    changed = keys.copy()
    changed[range(count), range(count)] = keys[:, -1]  # Each of these rows differs in one key.
    names = [f"k{i}" for i in range(count)]
    left = table(**dict(zip(names, changed, strict=True)), row=range(count + 5))
    right = table(**dict(zip(names, keys, strict=True)), match=range(count + 5))
    matched = [(row, row) for row in range(count, count + 5)]
    assert rows_of(left.join(right, names).query("row, match")) == matched
    assert rows_of(left.join(right, names, "anti").query("count(*)")) == [(count,)]
    assert rows_of(left[:0].join(right, names).query("row")) == []


def test_decimal_keys_of_any_scales_match():
    values = [Decimal(10**37), Decimal(3), Decimal(-(10**37))]
    wholes = table(a=pa.array(values, pa.decimal128(38, 0)))
    parts = table(b=pa.array([Decimal("2.5"), Decimal(3)], pa.decimal128(38, 20)))
    for left, right in (wholes, parts), (parts, wholes):
        assert rows_of(left.join(right, "a = b")) == [(3, 3)]


def colliding_strings(count):
    """Strings of 16 bytes with one XXH64. Each word is mixed in by a step that can be undone."""
    p1, p2, p4, p5 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5
    size = 2**64

    def rotated(x, bits):
        return (x % size << bits | x % size >> 64 - bits) % size

    def cancelling(first):
        state = (rotated((p5 + 16) ^ rotated(first * p2, 31) * p1 % size, 27) * p1 + p4) % size
        return rotated(state * pow(p1, -1, size), 33) * pow(p2, -1, size) % size

    return [struct.pack("<QQ", first, cancelling(first)) for first in range(count)]


def test_strings_with_one_hash():
    a, b, c, d, *more = colliding_strings(12)
    left = table(k=[a, b, c, d, b"other"])
    assert len(set(pa.array(left.eval("hash(k)")).to_pylist())) == 2
    right = table(k=[c, a, b, a], n=[0, 1, 2, 3])
    assert rows_of(left.join(right, "k")) == [(a, 1), (a, 3), (b, 2), (c, 0)]
    assert rows_of(left.join(right, "k", "anti")) == [(d,), (b"other",)]
    with pytest.raises(lf.LimitError, match="the same hash"):
        len(left.join(table(k=[a, *more]), "k"))


def test_a_result_that_does_not_fit_is_refused():
    side = table(k=np.zeros(1_000_000, "i1"))
    with pytest.raises((lf.LimitError, lf.NoMemoryError), match="row numbers of the result take"):
        side.join(side, "k").query("count(*)")
    long = table(k=[0, 1], text=["x" * 2_000_000, "y"], numbers=[np.zeros(200_000), []])
    for name in "text", "numbers":
        with pytest.raises((lf.LimitError, lf.NoMemoryError), match="rows of the result take"):
            side.join(long, "k").query(name)
    with pytest.raises((lf.LimitError, lf.NoMemoryError), match="rows of the result take"):
        side.join(long, "k").query("text", limit=900_000)
    assert len(side.join(long, "k").query("text", limit=2)) == 2
    assert len(side.join(long, "k").query("text", where="k > 0")) == 0


def test_a_build_side_that_does_not_fit_is_refused(tmp_path):
    lf.write(pa.table({"k": [1, 2]}), tmp_path / "left.vortex")
    joined = lf.File(tmp_path / "left.vortex").join({"k": np.arange(500_000) * 1000}, "k")
    with pytest.raises(lf.LimitError, match="join 1: the tables of the right side take at least"):
        joined.query("count(*)", device=DEVICE, memory_budget="4 MB")
    assert rows_of(joined.query("count(*)", device=DEVICE)) == [(0,)]


def test_kept_plans_serve_other_right_sides():
    keys = np.arange(40_000) % 1000
    chunks = pa.chunked_array(np.split(keys, 20))
    left = table(k=chunks)
    for step, factor in (2, 1), (2, 3), (3, 5), (1, 7), (1, 9):
        chosen = np.arange(step, 900, step)
        answer = left.join({"k": chosen, "v": chosen * factor}, "k").query("sum(v), count(*)")
        assert rows_of(answer) == [(40 * factor * chosen.sum(), 40 * len(chosen))]


@pytest.mark.parametrize(
    "make",
    [
        lambda n: pa.array(n - 100_000),
        lambda n: pa.array(n.astype("i4")).cast(pa.date32()),
        lambda n: pa.array(n * 1001).cast(pa.timestamp("ms", "Europe/Paris")),
        lambda n: pa.array(n / 100).cast(pa.decimal128(12, 2)),
    ],
)
def test_the_range_of_the_right_keys_prunes_a_file(make):
    rows = np.arange(400_000)
    stored = io.BytesIO()
    noise = np.random.default_rng(0).random(len(rows))
    pq.write_table(pa.table({"k": make(rows), "x": noise}), stored, row_group_size=10_000)
    ends = np.array([19_999, 30_000])  # the last row of one zone, and the first of another
    for how, count in ("inner", 2), ("semi", 2), ("left", 400_000), ("anti", 399_998):
        file = CountedFile(stored.getvalue())
        answer = (
            lf.File(file).join({"k": make(ends)}, "k", how).query("count(x), max(x)", device=DEVICE)
        )
        assert rows_of(answer)[0][0] == count
        assert (0 < file.bytes_read < len(stored.getvalue()) / 4) == (count == 2)


def test_a_file_is_joined_within_a_budget(lineitem):
    source, path = lineitem
    right = pa.table({"l_linenumber": pa.array([1, 1, 2], pa.int8()), "copy": [0, 1, 0]})
    joined = pickle.loads(pickle.dumps(lf.File(path).join(right, "l_linenumber")))
    answer = joined.query(
        "copy, count(l_comment)",
        group_by="copy",
        order_by="copy",
        memory_budget="12 MB",
        device=DEVICE,
    )
    counts = np.bincount(source["l_linenumber"].to_numpy())
    assert rows_of(answer) == [(0, counts[1] + counts[2]), (1, counts[1])]


@pytest.mark.parametrize("how", ["inner", "left"])
def test_a_chain_of_64_dense_joins(how):
    keys = np.arange(50)
    joined = lf.Table({"x0": keys}).to(DEVICE)
    for i in range(64):
        right = lf.Table({f"k{i}": keys[::-1].copy(), f"x{i + 1}": (keys[::-1] + 1) % 50})
        on = f"x{i} = k{i}" if how == "left" else f"x0 = k{i} and x0 + x{i + 1} >= 0"
        joined = joined.join(right, on, how)
    steps = 64 if how == "left" else 1
    assert pa.table(joined.query("x64"))["x64"].to_pylist() == ((keys + steps) % 50).tolist()
