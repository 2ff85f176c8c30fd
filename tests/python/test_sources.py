"""Folders, patterns and collections of local files as sources in Python."""

import glob
import io
import os
import pickle
import resource
import subprocess
import sys

import lanefold as lf
import numpy as np
import pyarrow as pa
import pytest
from helpers.datasets import SALES, SALES_COLUMNS, UNEVEN, UNEVEN_TABLE, columns, write_files


@pytest.fixture
def sales(tmp_path):
    return write_files(tmp_path / "sales", SALES)


@pytest.fixture
def parts(tmp_path):
    write_files(tmp_path, {f"part-{i}": {"x": [i]} for i in (3, 0, 4, 1, 5, 2)})
    return [tmp_path / f"part-{i}" for i in range(6)]


def test_every_call_takes_a_folder(sales):
    for table in lf.read(sales), lf.load(str(sales)), lf.batches(sales), lf.read(lf.File(sales)):
        assert pa.table(table).to_pydict() == SALES_COLUMNS
    answer = lf.File(sales).query("sum(x) as s", "year = 2024")
    assert pa.table(answer).to_pydict() == {"s": [12]}


def test_patterns_and_home(sales, monkeypatch):
    monkeypatch.setenv("HOME", str(sales.parent))
    assert columns("~/sales") == columns(f"file://{sales}/**/*.vortex") == SALES_COLUMNS
    assert columns(sales / "year=2024/*/b.*") == {"x": [4], "city": ["Oslo"]}


@pytest.mark.parametrize("kind", [list, tuple, np.array, lambda paths: dict.fromkeys(paths).keys()])
def test_collections_with_an_order_keep_it(parts, kind):
    assert columns(kind([parts[4], parts[0], parts[2]])) == {"x": [4, 0, 2]}


def test_sets_and_iterators_of_paths_are_sorted(parts, tmp_path):
    for source in (
        set(parts),
        tmp_path.glob("part-*"),
        glob.iglob(f"{tmp_path}/*"),
        os.scandir(tmp_path),
        (parts[i] for i in (2, 1, 0, 5, 4, 3)),
    ):
        assert columns(source) == {"x": list(range(6))}
    assert columns(io.BytesIO(parts[i].read_bytes()) for i in (2, 1)) == {"x": [2, 1]}
    assert columns([parts[5], {parts[1], parts[0]}, parts[5]]) == {"x": [5, 0, 1, 5]}


def test_a_recursive_glob_reads_each_file_once(tmp_path):
    write_files(tmp_path, {"a/b/f": {"x": [1]}, "a/g": {"x": [2]}, "h": {"x": [3]}})
    assert columns(tmp_path.rglob("*")) == {"x": [1, 2, 3]}


def test_a_set_drops_only_the_files_that_are_in_its_folders(tmp_path, monkeypatch):
    write_files(tmp_path, {"a/f": {"x": [1]}, "g": {"x": [2]}})
    monkeypatch.chdir(tmp_path / "a")
    monkeypatch.setenv("HOME", str(tmp_path))
    for outside in "../g", "~/g":
        assert columns({".", outside}) == {"x": [1, 2]}
    for inside in tmp_path / "a/f", "~/a/f", "f*":
        assert columns({".", inside}) == {"x": [1]}
    with pytest.raises(FileNotFoundError, match="absent"):
        lf.read({".", "absent"})


def test_pruned_files_are_not_opened(sales):
    write_files(sales, {"year=1999/city=Rome/a.vortex": b"damaged"})
    assert columns(sales, "x", "year = 2024") == {"x": [3, 4, 5]}
    assert pa.table(lf.batches(sales, "x", "city = 'Oslo'")).to_pydict() == {"x": [3, 4]}
    with pytest.raises(lf.CorruptError, match="year=1999"):
        lf.read(sales)


def test_rows_count_pruned_files_too(sales):
    assert columns(sales, "x", "year = 2024", rows=(1, 4)) == {"x": [3, 4]}
    splits = lf.File(sales).splits(4, where="year = 2024")
    assert [x for s in splits for x in columns(sales, "x", "year = 2024", rows=s)["x"]] == [3, 4, 5]


def test_the_schema_of_files_that_differ(tmp_path):
    file = lf.File(write_files(tmp_path, UNEVEN))
    assert file.schema == lf.Table(UNEVEN_TABLE).schema
    assert pa.table(lf.read(file)).to_pydict() == UNEVEN_TABLE.to_pydict()
    file = lf.File(write_files(tmp_path, {"k=y/f": {"n": pa.array(["text"])}}))
    with pytest.raises(lf.InvalidError, match=r"'n'.*k=1/f.*k=y/f"):
        _ = file.schema
    assert columns(file, "k") == {"k": ["1", "2", None, "x", "y"]}


def test_a_pickled_file_has_the_same_files_and_keys(sales, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = lf.File(each for each in [lf.File("sales")])
    monkeypatch.chdir("/")
    pickled = pickle.dumps(file)
    write_files(sales, {"year=soon/city=Rome/a.vortex": {"x": [0.5]}})
    assert columns(pickle.loads(pickled)) == SALES_COLUMNS
    write_files(sales, {"year=2024/city=Oslo/b.vortex": {"x": [4, 4]}})
    with pytest.raises(lf.IOError, match=r"Oslo/b\.vortex has changed"):
        pickle.loads(pickled)


def test_listed_names_are_not_patterns(tmp_path):
    pickled = pickle.dumps(lf.File(write_files(tmp_path, {"[a]": {"x": [1]}, "a": {"x": [2]}})))
    assert columns(pickle.loads(pickled)) == {"x": [1, 2]}
    (tmp_path / "[a]").unlink()
    with pytest.raises(FileNotFoundError, match=r"\[a\]"):
        pickle.loads(pickled)


@pytest.mark.parametrize(
    ("name", "words"),
    [("absent", "No such file"), ("empty", "no data files"), ("*.orc", "no file matches")],
)
def test_a_source_that_stands_for_nothing(parts, tmp_path, name, words):
    (tmp_path / "empty").mkdir()
    with pytest.raises(FileNotFoundError, match=words) as failure:
        lf.read([parts[0], tmp_path / name])
    assert name in str(failure.value)


@pytest.mark.parametrize("source", [[], iter([]), b"VTXF", {"x": [1]}, [None]])
def test_what_is_no_source(source):
    with pytest.raises(lf.InvalidError, match=r"at least one file|a path or a binary file"):
        lf.read(source)


def test_a_table_is_no_list_of_paths(sales, monkeypatch):
    monkeypatch.chdir(sales.parent)
    with pytest.raises(lf.InvalidError, match="expected files, not a Table"):
        lf.read(lf.Table({"sales": [1]}))


def test_ten_thousand_files_with_few_descriptors_and_no_other_package(parts, tmp_path):
    for i in range(10_000):
        folder = tmp_path / f"many/k={i // 100}"
        folder.mkdir(parents=True, exist_ok=True)
        os.link(parts[i % 6], folder / str(i))
    code = (
        "import pickle, sys, lanefold as lf\n"
        "file = pickle.loads(pickle.dumps(lf.File(sys.argv[1])))\n"
        f"assert len(lf.read(file, where='x = 5')) == {len(range(5, 10_000, 6))}\n"
        "assert sum(map(len, lf.batches(sys.argv[1]))) == 10_000"
    )
    subprocess.run(
        [sys.executable, "-S", "-c", code, tmp_path / "many"],
        check=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)),
    )
