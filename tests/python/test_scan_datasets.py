"""Folders, patterns, hive keys, and files whose columns differ."""

import datetime as dt
import itertools
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import capi, craft
from test_read_errors import fails

vortex = pytest.importorskip("vortex")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    vortex.io.write(pa.table(columns), str(path))


def values(source, column="v", **options):
    return capi.Dataset(source).read_at_once(**options)[column].to_pylist()


@pytest.fixture
def tree():
    """Each file holds its own name."""
    names = ["set/b", "set/a.vortex", "set/Z.vortex", "set/sub/c.vortex", "set/sub/deep/d.vortex"]
    for name in [*names, "set/_temporary/e.vortex", "set/.f.vortex", "set/.git/g.vortex"]:
        write(name, v=[name])
    Path("set/_SUCCESS").touch()
    Path("set/sub/.c.vortex.crc").touch()
    return sorted(names)


@pytest.mark.parametrize("source", ["set", "set/", "./set//", "set/*", "s?t", "set/**", "**/*"])
def test_a_folder_is_read_whole_and_in_order(tree, source):
    assert values(source) == tree


@pytest.mark.parametrize(
    "pattern", ["set/*.vortex", "set/[a-b]*", "set/*/*.vortex", "set/**/*.vortex", "**/deep/*"]
)
def test_patterns_match_what_pathlib_does(tree, pattern):
    assert values(pattern) == sorted({str(path) for path in Path().glob(pattern)} & set(tree))


def test_hidden_names_are_read_when_they_are_asked_for(tree):
    for source in "set/_temporary", "set/_t*", "set/_temporary/e.vortex":
        assert values(source) == ["set/_temporary/e.vortex"]


def test_a_name_that_exists_is_no_pattern():
    for name in "a[1]", "a1", "b[1]/c[1]":
        write(name, v=[name])
    assert values("a[1]") == ["a[1]"]
    assert values("b[1]") == ["b[1]/c[1]"]


def test_home_links_and_the_order_of_sources(tree, monkeypatch):
    monkeypatch.setenv("HOME", os.path.abspath("set"))
    assert values("~") == tree
    assert values("~/sub/*.vortex") == ["set/sub/c.vortex"]
    os.mkdir("links")
    os.symlink("../set/sub/deep", "links/folder")
    os.symlink("../set/b", "links/file")
    table = capi.Dataset("~/b", "links", "set/a.vortex").read()
    assert table["v"].to_pylist() == ["set/b", "set/b", "set/sub/deep/d.vortex", "set/a.vortex"]


def test_errors_name_their_source(tree):
    os.makedirs("empty/also")
    Path("empty/_SUCCESS").touch()
    for source, status, cause in [
        ("set/none", capi.NOT_FOUND, "set/none: cannot open: No such file"),
        ("empty", capi.NOT_FOUND, "empty: the folder holds no data files"),
        ("set/*.csv", capi.NOT_FOUND, r"set/\*.csv: no file matches"),
        ("none/**/*", capi.NOT_FOUND, r"none/\*\*/\*: no file matches"),
        ("**/sub/**/*", capi.INVALID, r"\*\* only once"),
    ]:
        with fails(status, cause):
            capi.Dataset("set", source)
    Path("set/sub/notes.txt").write_text("not a table")
    with fails(capi.CORRUPT, "set/sub/notes.txt: this is not a Vortex file"):
        capi.Dataset("set")
    os.remove("set/sub/notes.txt")
    os.symlink("gone", "set/dangling")
    with fails(capi.NOT_FOUND, "set/dangling: cannot open"):
        capi.Dataset("set")
    os.symlink("..", "set/sub/loop")
    with fails(capi.IO, "set/sub/loop: cannot list"):
        capi.Dataset("set")


def as_vortex(folder):
    """Converts the files that a Parquet writer has laid out, and leaves them their places."""
    for path in list(Path(folder).rglob("*.parquet")):
        vortex.io.write(pq.ParquetFile(path).read(), str(path.with_suffix(".vortex")))
        path.unlink()


KEYED = pa.table(
    {
        "v": range(6),
        "text": ["a b", "a/b=c%", "", None, "NULL", "é+"],
        "year": [2024, -1, None, 2024, 0, 2**63 - 1],
        "day": [dt.date(2024, 2, 29), dt.date(1969, 12, 31), None] * 2,
        "zip": ["01234", "99999"] * 3,
    }
)


@pytest.mark.parametrize("writer", ["pyarrow", "duckdb", "duckdb with the keys stored"])
def test_hive_keys_come_back_as_they_were_written(writer):
    keys = KEYED.column_names[1:]
    if writer == "pyarrow":
        pq.write_to_dataset(KEYED, "set", partition_cols=keys)
    else:
        options = f"partition_by ({', '.join(keys)}), write_partition_columns {'stored' in writer}"
        duckdb.connect().register("t", KEYED).sql(f"copy t to 'set' (format parquet, {options})")
    as_vortex("set")
    file = capi.Dataset("set")
    for table in file.read(), file.read_at_once(), pa.concat_tables(file.batches(batch_rows=4)):
        assert table.sort_by("v").to_pydict() == KEYED.to_pydict()
        assert table.schema.types == KEYED.schema.types
    assert file.read(columns=["year"], where="text = 'a b'").to_pydict() == {"year": [2024]}


def test_a_stored_column_wins_over_a_key_of_its_name():
    times = [dt.datetime(2024, 1, day, 13, 5) for day in (1, 2)]
    for time, flag in zip(times, [True, False], strict=True):
        write(f"set/Date={time:%F}/flag={flag}/k={time.day}/part", date=[time], flag=[flag])
    rows = {"date": times, "flag": [True, False], "k": [1, 2]}
    assert capi.Dataset("set").read().to_pydict() == rows
    for where in (
        "date > '2024-01-01 12:00' and flag",
        "date between '2024-01-01 13:00' and '2024-01-02'",
    ):
        kept = capi.Dataset("set", where=where).read(where=where)
        assert kept.to_pydict() == {name: values[:1] for name, values in rows.items()}


def test_names_that_differ_in_letter_case_are_one_column():
    write("set/1", price=[1], a=[1], A=[2])
    write("set/2", Price=[30], A=[3])
    write("set/3", PRICE=[5], price=[400])
    write("set/4", Price=[6])
    assert capi.Dataset("set").read().to_pydict() == {
        "price": [1, 30, 400, 6],
        "a": [1, None, None, None],
        "A": [2, 3, None, None],
        "PRICE": [None, None, 5, None],
    }


@pytest.mark.parametrize("order", list(itertools.permutations("123")), ids="".join)
def test_a_column_of_the_exact_name_wins_in_any_order(order):
    write("1", a=[1])
    write("2", A=["two"])
    write("3", a=[3], A=["three"])
    expected = pa.concat_tables(
        [vortex.open(name).to_arrow().read_all() for name in order], promote_options="default"
    )
    assert capi.Dataset(*order).read().to_pydict() == expected.to_pydict()


def test_keys_come_only_from_what_was_not_spelled_out():
    write("run=7/k=1/j=2/a=3.vortex", v=[0])
    for source, keys in [
        ("run=7", ["k", "j"]),
        ("run=7/k=1/", ["j"]),
        ("run=7/k=*/j=2", ["k", "j"]),
        ("run=7/k=1/**/*.vortex", ["j"]),
        ("run=7/k=1/j=2/a=3.vortex", []),
    ]:
        assert capi.Dataset(source).schema().names == ["v", *keys]


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["1", "x"], ["1", "x"]),
        (["+1", "-0"], ["+1", "-0"]),
        (["00501", "10001"], ["00501", "10001"]),
        (["1", "9223372036854775808"], ["1", "9223372036854775808"]),
        (["2023-02-29", "2024-01-01"], ["2023-02-29", "2024-01-01"]),
        (["%", "%00", "%4", "%5F_HIVE_DEFAULT_PARTITION__"], None),
        (["%FF", "a"], [b"\xff", b"a"]),
    ],
)
def test_keys_that_are_not_all_numbers_stay_text(folders, expected):
    for folder in folders:
        write(f"set/k={folder}/part", v=[0])
    assert sorted(values("set", "k")) == sorted(
        expected or ["%", "%00", "%4", "__HIVE_DEFAULT_PARTITION__"]
    )


def test_padded_months_are_numbers():
    for month in "00", "01", "09", "10":
        write(f"set/month={month}/zip=00501/part", v=[month])
    assert values("set", "month") == [0, 1, 9, 10]
    for where, kept in ("month = 1", ["01"]), ("month > 1 and zip = '00501'", ["09", "10"]):
        assert capi.Dataset("set", where=where).read(where=where)["v"].to_pylist() == kept
    for where in "month = '1'", "month = '01'", "zip = 501":
        with fails(capi.INVALID, "cannot compare"):
            capi.Dataset("set", where=where).read(where=where)


def test_a_file_without_the_key_keeps_its_own_column():
    write("set/k=1/part", v=[0])
    write("set/loose", v=[1], k=pa.array([5], pa.int8()))
    write("set/other", v=[2])
    assert values("set", "k") == [1, 5, None]
    assert capi.Dataset("set", where="k = 5").read(where="k = 5")["v"].to_pylist() == [1]
    write("twice/k=1/K=2/part", v=[0])
    with fails(capi.INVALID, "key 'K' occurs twice"):
        capi.Dataset("twice")


class Stored:
    """A remote file that notes whether it was touched."""

    def __init__(self, name, data):
        self.name, self.data, self.opened, self.reads = name, data, False, 0

    def size(self):
        self.opened = True
        if self.data is None:
            raise OSError("access denied")
        return len(self.data)

    def read(self, offset, size):
        self.reads += 1
        return self.data[offset : offset + size]


# Each with the partitions that its keys alone cannot rule out.
PRUNING = [
    ("year = 2024", "year = 2024"),
    ("YEAR * 100 + month >= 202402 and v > 1", "year * 100 + month >= 202402"),
    ("not (year = 2024 or v = 0)", "year != 2024"),
    ("(year = 2023 and v = 1) or month is null", "year = 2023 or month is null"),
    ("month not in (1) and v < 9", "month != 1"),
    ("year = 2023 or v = 1", "true"),
]


@pytest.mark.parametrize(("where", "kept"), PRUNING)
def test_keys_prune_files_before_they_are_opened(where, kept):
    write("part", v=[0, 1, 2])
    pairs = list(itertools.product([2023, 2024], [1, 2, None]))
    names = [f"year={y}/month={m or '__HIVE_DEFAULT_PARTITION__'}/part" for y, m in pairs]
    rows = [{"v": v, "year": y, "month": m} for y, m in pairs for v in range(3)]
    db = duckdb.connect().register("t", pa.Table.from_pylist(rows))
    expected = db.sql(f"from t where {where}").to_arrow_table().to_pydict()
    needed = set(db.sql(f"select year, month from t where {kept}").fetchall())

    files = [Stored(name, Path("part").read_bytes()) for name in names]
    assert capi.Dataset(*files, where=where).read(where=where).to_pydict() == expected
    assert [file.opened for file in files] == [pair in needed for pair in pairs]

    whole = capi.Dataset(*files)
    for file in files:
        file.reads = 0
    assert pa.concat_tables(whole.batches(where=where)).to_pydict() == expected
    assert [file.reads > 0 for file in files] == [pair in needed for pair in pairs]


def test_pruning_keeps_the_columns_that_are_named():
    write("set/k=1/part", v=[1])
    write("set/k=2/part", v=[2], late=[3])
    table = capi.Dataset("set", where="k = 1", columns=["late"]).read(where="k = 1")
    assert table.to_pydict() == {"v": [1], "late": [None], "k": [1]}
    where = "k = 1 and late is null"
    assert capi.Dataset("set", where=where).read(where=where)["v"].to_pylist() == [1]
    assert capi.Dataset("set", where="k = 9").read(where="k = 9").num_rows == 0
    with fails(capi.IO, "remote/k=1/part: cannot open: access denied"):
        capi.Dataset(Stored("k=1/part", None))


def test_columns_are_matched_by_name():
    nested = {"s": [{"x": 1}], "l": [[1, 2]], "f": pa.array([[1, 2]], pa.list_(pa.int8(), 2))}
    tables = [
        pa.table({"a": [1, 2], "t": ["x", None], "none": pa.nulls(2)}),
        pa.table({"none": ["now"], "t": ["y"], **nested, "a": [3]}),
        pa.table({"flag": [True, False]}),
    ]
    for i, table in enumerate(tables):
        write(f"set/{i}", **dict(zip(table.column_names, table.columns, strict=True)))
    expected = pa.concat_tables(tables, promote_options="default")
    file = capi.Dataset("set")
    assert file.schema().names == expected.column_names
    for table in file.read(), file.read_at_once(), pa.concat_tables(file.batches(batch_rows=2)):
        assert table.to_pydict() == expected.to_pydict()
    assert file.read(where="a is null")["flag"].to_pylist() == [True, False]
    assert file.query("count(a), sum(a), count(*)") == [3, 6, 5]
    described = {column["name"]: column["bytes"] > 0 for column in capi.inspect("set")["columns"]}
    assert described == dict.fromkeys(expected.column_names, True)


NUMBERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def extremes(kind):
    limits = (np.finfo if kind[0] == "f" else np.iinfo)(kind)
    return np.array([limits.min, limits.max], kind)


def number_file(kind):
    return capi.File(craft.column_file(craft.number_type(kind), craft.plain(extremes(kind)), 2))


@pytest.mark.parametrize(
    "kinds", [*itertools.permutations(NUMBERS, 2), *itertools.permutations(["u4", "i1", "f4"])]
)
def test_numbers_widen_only_where_nothing_is_lost(kinds):
    file = capi.File([number_file(kind) for kind in kinds])
    expected = [value for kind in kinds for value in extremes(kind).tolist()]
    wide = np.result_type(*kinds)
    if wide.kind == "f" and {"i8", "u8"} & set(kinds):
        with fails(capi.INVALID, "column 'x': it is .* write the files with one type"):
            file.read()
    else:
        column = file.read()["x"]
        assert (column.type, column.to_pylist()) == (pa.from_numpy_dtype(wide), expected)


WIDENED = {
    "decimals": ([Decimal("-1.5"), None], [Decimal("100.25")], [Decimal(7)]),
    "durations": (pa.array([2], pa.duration("s")), pa.array([5], pa.duration("ms"))),
    "empty lists": ([[], None, [None]], [["a", "b"]], [[]]),
    "elements": (pa.array([[1, None], None], pa.list_(pa.int8())), [[2**40]]),
    "tensors": [pa.array([[1, 2]], pa.list_(kind, 2)) for kind in (pa.int16(), pa.float32())],
    "fields": ([{"x": 1, "y": None}, None], [{"z": [0.5], "y": "a"}], [{"y": "b", "x": 2}]),
    "lists of structs": ([[{"x": 1}], []], [[{"y": [1]}, None]], [[{"y": []}]]),
    "maps": [pa.array([{"k": 1}], pa.map_(pa.string(), v)) for v in (pa.int8(), pa.int64())],
}


@pytest.mark.parametrize("name", WIDENED)
def test_other_types_widen_at_any_depth(name):
    """Writers that infer types give each file the narrowest for its own values."""
    tables = [pa.table({"x": column}) for column in WIDENED[name]]
    os.mkdir("set")
    for i, table in enumerate(tables):
        pq.write_table(table, f"set/{2 * i}")
        if name != "durations":
            write(f"set/{2 * i + 1}", x=pa.concat_arrays(table["x"].chunks * 9000))
    rows = pa.concat_tables(tables, promote_options="permissive")["x"].to_pylist()
    expected = []
    for table in tables:
        own, rows = rows[: len(table)], rows[len(table) :]
        expected += own * (1 if name == "durations" else 9001)
    file = capi.Dataset("set")
    for table in file.read(), file.read_at_once(), pa.concat_tables(file.batches(batch_rows=7000)):
        assert table["x"].to_pylist() == expected
    if name == "decimals":
        assert values("set", "x", where="x = 7 or x < -1.49") == [
            x for x in expected if x in (7, -1.5)
        ]


def test_statistics_of_narrow_files_prune_a_widened_column():
    write("set/0", x=np.arange(20_000, dtype="u2") + 40_000)
    write("set/1", x=np.arange(-20_000, 0, dtype="i2"))
    file = capi.Dataset("set")
    assert values("set", "x", where="x > 59998 or x < -19999") == [59_999, -20_000]
    assert file.read(where="x > 59998", prune_only=True).num_rows < 8192


@pytest.mark.parametrize(
    ("first", "last", "types"),
    [
        ([1], ["1"], "i64 in set/1 but utf8 in set/3"),
        ([1], [1.5], "i64 in set/1 but f64 in set/3"),
        ([dt.date(2024, 1, 1)], pa.array([1], pa.int32()), "date in set/1 but i32 in set/3"),
        ([[1]], [[1.5]], "list.* in set/1 but list.* in set/3"),
    ],
)
def test_a_conflict_names_both_files_and_concerns_only_its_column(first, last, types):
    write("set/0", v=[0])
    write("set/1", v=[1], odd=first)
    write("set/2", v=[2], odd=first)
    write("set/3", odd=last, v=[3])
    assert values("set", columns=["v"]) == [0, 1, 2, 3]
    for options in {}, {"columns": ["v"], "where": "odd is null"}:
        with fails(capi.INVALID, f"column 'odd': it is {types}"):
            values("set", **options)


def test_a_long_path_is_named_in_full():
    path = "/".join(["set", *(f"{key}={'x' * 200}" for key in "abcd"), "part-7"])
    with fails(capi.NOT_FOUND, f"{path}: cannot open: No such file or directory$"):
        capi.Dataset(path)


def test_a_value_past_the_finer_unit_is_an_error_only_if_it_is_read():
    os.mkdir("set")
    moments = [dt.datetime(2024, 1, 1), dt.datetime(9999, 1, 1)]
    pq.write_table(pa.table({"t": pa.array(moments[:1], pa.timestamp("ns"))}), "set/0")
    pq.write_table(pa.table({"t": pa.array(moments, pa.timestamp("us"))}), "set/1")
    assert values("set", "t", where="t > '2000-01-01'", rows=(0, 2)) == moments[:1] * 2
    for options in {}, {"where": "t > '2000-01-01'"}:
        with fails(capi.ARITHMETIC, "set/1: column 't': .*finer unit"):
            values("set", "t", **options)


def test_a_fault_names_its_file_and_column():
    codes = craft.Array("vortex.constant", buffers=[craft.signed(7)])
    bad = craft.Array("vortex.dict", craft.message({1: 7, 2: 7}), children=[codes, codes])
    os.mkdir("set")
    for i, array in enumerate([codes, bad, codes]):
        Path(f"set/{i}").write_bytes(craft.column_file(craft.number_type("i8"), array, 3))
    with fails(capi.CORRUPT, "set/1: column 'x': .*past the end"):
        values("set", "x")


MANY = """
import os, resource, sys
from helpers import capi
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
file = capi.Dataset("set")
os.chdir("/")
table = file.read_at_once()
assert table["k"].to_pylist() == sorted([i // 100 for i in range(10_000)], key=str)
assert table["x"].to_pylist() == [7] * 10_000
assert sum(map(len, file.batches(where="x = 7 and k < 50", batch_rows=999))) == 5000
os.chdir(sys.argv[1])
os.replace("set/k=0/0", "set/k=99/9999")
try:
    file.read()
except capi.Error as error:
    print(error)
"""


def test_ten_thousand_files_under_a_thousand_descriptors(tmp_path):
    data = craft.column_file(craft.number_type("i8"), craft.plain(np.array([7])), 1)
    for i in range(10_000):
        os.makedirs(f"set/k={i // 100}", exist_ok=True)
        Path(f"set/k={i // 100}/{i}").write_bytes(data)
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    done = subprocess.run([sys.executable, "-c", MANY, tmp_path], capture_output=True, env=env)
    assert not done.stderr
    assert done.stdout == b"set/k=99/9999: the file was replaced after it was opened\n"
