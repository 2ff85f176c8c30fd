"""Parquet from three writers, against pyarrow."""

import datetime
import struct
import subprocess
import sys

import lanefold as lf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import capi, nested
from helpers import parquet_craft as c
from helpers import parquet_tables as tables
from helpers.parquet_tables import WRITERS, assert_same_rows, read_pages
from helpers.remote import Remote

SEEDS = {"pyarrow": 20, "duckdb": 8, "polars": 8}


@pytest.mark.parametrize(("writer", "seed"), [(w, i) for w in WRITERS for i in range(SEEDS[w])])
def test_random_tables(writer, seed, tmp_path):
    pytest.importorskip(writer)
    rng, path = np.random.default_rng(seed), tmp_path / "table"
    WRITERS[writer](rng, path)
    expected = (tables.read_through_duckdb if writer == "duckdb" else tables.read_directly)(path)
    assert_same_rows(read_pages(path), expected)
    first, end = sorted(rng.integers(0, len(expected) + 1, 2).tolist())
    assert_same_rows(read_pages(path, rows=range(first, end)), expected[first:end])


@pytest.mark.parametrize("encoding", ["DICTIONARY", "FALLBACK", "PLAIN", 0, -1])
def test_every_type_in_every_encoding(encoding, tmp_path):
    by_type = {column.type: column for column in tables.flat_columns().values()}
    rows = np.arange(tables.ROWS)
    some = pa.array(rows, mask=(rows % 7 == 3) & (rows > 1100))
    table = pa.table({f"c{i}": column.take(some) for i, column in enumerate(by_type.values())})
    options = {"use_dictionary": encoding != "PLAIN"}
    if encoding == "FALLBACK":
        options |= {"dictionary_pagesize_limit": 100, "write_batch_size": 300}
    elif encoding in (0, -1):
        leaves = tables.leaves_of(table).items()
        chosen = {leaf: tables.ENCODINGS[kind][encoding] for leaf, kind in leaves}
        options = {"use_dictionary": False, "column_encoding": chosen}
    pq.write_table(table, tmp_path / "table", compression="none", **options)
    assert_same_rows(read_pages(tmp_path / "table"), pq.read_table(tmp_path / "table"))


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"])
def test_strings_that_look_like_lengths(encoding, tmp_path):
    """A GPU guesses where plain strings start, and pieces prefixes together from far back."""
    rng, rows = np.random.default_rng(5), 6000
    sizes = rng.integers(0, 12, rows)
    stem = rng.bytes(200)
    columns = {
        "zeros": [bytes(k * 3) for k in sizes],
        "small_words": [rng.integers(0, 3, k, "u4").tobytes() * 4 for k in sizes],
        "nested": [b"".join(b"\4\0\0\0abcd" for _ in range(k)) for k in sizes],
        "empty": [b""] * rows,
        "long": [rng.bytes(9000 if i % 500 == 0 else 1) for i in range(rows)],
        "growing": [stem[: i // 30] + bytes([i % 251]) for i in range(rows)],
    }
    table, path = pa.table(columns), tmp_path / "table"
    pq.write_table(table, path, use_dictionary=False, column_encoding=encoding, compression="none")
    assert_same_rows(read_pages(path), table)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    rng, rows = np.random.default_rng(2), 30_000
    table = pa.table(
        {
            "key": np.arange(rows),
            "few": pa.array(nested.with_nulls(rng, rng.choice(["air", "rail", "ship"], rows))),
            "text": nested.sentences(rng, rows),
            "tokens": [list(range(k)) for k in rng.integers(0, 6, rows)],
        }
    )
    path = tmp_path_factory.mktemp("parquet") / "mixed"
    options = {"max_rows_per_page": 1000, "dictionary_pagesize_limit": 5000}
    pq.write_table(table, path, row_group_size=13_000, write_page_index=True, **options)
    return table, path


def test_every_kind_of_source(mixed):
    table, path = mixed
    for file in capi.File(path), capi.File(path.read_bytes()), Remote(path).file:
        assert_same_rows(file.read_at_once(), table)
        assert_same_rows(file.read_at_once(rows=(12_500, 14_100)), table[12_500:14_100])
        assert file.read_at_once(columns=[], rows=(5, 20_000)).num_columns == 0


def test_batches_and_queries(mixed):
    table, path = mixed
    batches = list(capi.File(path).batches(batch_rows=4000, rows=(100, 29_000)))
    assert max(map(len, batches)) == 4000
    assert_same_rows(pa.concat_tables(batches), table[100:29_000])
    air = [key for key, few in enumerate(table["few"].to_pylist()) if few == "air"]
    assert capi.File(path).query("count(*), sum(key)", "few = 'air'") == [len(air), sum(air)]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("has_index", [False, True])
def test_slices_of_a_large_row_group(version, has_index, tmp_path):
    rng = np.random.default_rng([has_index, int(version[0])])
    leaves = [tables.flat_columns()[name] for name in ("i8_full", "text", "few", "bytes_40")]
    columns = [
        tables.random_column(rng, 40_000, depth, leaves, tables.SHAPES)
        for depth in (0, 0, 1, 1, 1, 2, 2)
    ]
    table, path = pa.table(columns, list("abcdefg")), tmp_path / "table"
    options = {
        "max_rows_per_page": 300,
        "dictionary_pagesize_limit": 20_000,
        "row_group_size": 33_333,
    }
    pq.write_table(table, path, data_page_version=version, write_page_index=has_index, **options)
    for first, end in (0, 1), (16_383, 16_385), (5000, 21_000), (32_000, 40_000):
        assert_same_rows(read_pages(path, rows=range(first, end)), table[first:end])
    for source in path, path.read_bytes():
        assert_same_rows(pa.concat_tables(capi.File(source).batches(batch_rows=5000)), table)


def test_a_row_group_may_be_larger_than_the_budget(tmp_path):
    rows, size = 60_000, 32
    numbers = np.random.default_rng(0).integers(0, 2**62, rows * size)
    vectors = pa.FixedSizeListArray.from_arrays(numbers, size)
    blobs = pa.Array.from_buffers(pa.binary(8 * size), rows, [None, pa.py_buffer(numbers)])
    table = pa.table({"vectors": vectors, "blobs": blobs.cast(pa.binary())})
    options = {"data_page_size": 50_000, "write_batch_size": 64, "write_page_index": True}
    pq.write_table(table, tmp_path / "t", use_dictionary=False, compression="none", **options)
    batches = capi.File(tmp_path / "t").batches(memory_budget=table.nbytes // 5)
    assert_same_rows(pa.concat_tables(batches), table)


def test_a_budget_with_no_room_for_the_pages_says_what_they_need(tmp_path):
    rng = np.random.default_rng(0)
    table = pa.table({f"c{i}": rng.random(15_000) for i in range(50)})
    pq.write_table(table, tmp_path / "t", use_dictionary=False)
    with pytest.raises(lf.LimitError, match=f"take about {table.nbytes} bytes; give twice that"):
        next(lf.batches(tmp_path / "t", memory_budget=table.nbytes, device=capi.DEVICE))
    batches = capi.File(tmp_path / "t").batches(memory_budget=2 * table.nbytes)
    assert_same_rows(pa.concat_tables(batches), table)


def test_dictionaries_stay_dictionaries(mixed):
    table, path = mixed
    ours = pa.table(lf.read(path, ["few", "text"], device=capi.DEVICE, dictionaries=True).to("cpu"))
    assert ours.schema.types == [pa.dictionary(pa.int32(), pa.string()), pa.string()]
    assert ours.to_pydict() == table.select(["few", "text"]).to_pydict()


def test_a_data_set_of_both_formats(mixed, tmp_path):
    table, _ = mixed
    pq.write_table(table[:10], tmp_path / "a")
    lf.write(table[10:20], tmp_path / "b")
    pq.write_table(table[:0], tmp_path / "c")
    pq.write_table(table[20:30], tmp_path / "d")
    assert_same_rows(capi.File(tmp_path).read_at_once(), table[:30])


FAR = pa.array([datetime.datetime.min, datetime.datetime.max, None], pa.timestamp("us"))
FINE = pa.array([-(2**63) + 86_400 * 10**9, 0, 2**63 - 1], pa.timestamp("ns"))


def write_int96(columns, path, **options):
    options = {"store_schema": False, "use_deprecated_int96_timestamps": True} | options
    pq.write_table(pa.table(columns), path, **options)


@pytest.mark.parametrize("is_known", [True, False])
def test_int96_has_the_unit_that_its_values_need(is_known, tmp_path):
    late = pa.array([0, 1000, 2001], pa.timestamp("ns"))
    table = pa.table({"far": FAR, "fine": FINE, "late": late})
    write_int96(table, tmp_path / "t", store_schema=is_known, row_group_size=1)
    assert_same_rows(read_pages(tmp_path / "t"), table)


def test_int96_with_far_years_and_nanoseconds_is_refused(tmp_path):
    day, far = c.int32s(2440588), c.int32s(5373484)
    values = struct.pack("<q", 1) + day + bytes(8) + far
    (tmp_path / "t").write_bytes(c.column(c.leaf("x", c.INT96), 2, c.page(2, values)))
    with pytest.raises(lf.UnsupportedError, match=r"column 'x': an INT96 .* 1677 to 2262"):
        read_pages(tmp_path / "t")


def test_files_whose_timestamps_differ_in_unit(tmp_path):
    coarse = pa.array([None, -5, 10**15], pa.timestamp("us"))
    write_int96({"x": coarse}, tmp_path / "a")
    write_int96({"x": FINE}, tmp_path / "b")
    expected = pa.table({"x": pa.concat_arrays([coarse.cast(FINE.type), FINE])})
    assert_same_rows(capi.File(tmp_path).read_at_once(), expected)
    write_int96({"x": FAR}, tmp_path / "c")
    with pytest.raises(capi.Error, match="out of the range of another file's finer unit"):
        capi.File(tmp_path).read_at_once()


def test_fixed_size_lists_that_are_all_null(tmp_path):
    kinds = [pa.int32(), pa.string(), pa.list_(pa.int8()), pa.map_(pa.int8(), pa.string())]
    table = pa.table({str(kind): pa.nulls(5, pa.list_(kind, 2)) for kind in kinds})
    pq.write_table(table, tmp_path / "t")
    assert_same_rows(read_pages(tmp_path / "t", rows=range(1, 4)), table[1:4])


def test_the_null_arrays_of_duckdb(tmp_path):
    """It writes a slot for each of their elements, which pyarrow cannot read."""
    rows = pytest.importorskip("duckdb").sql(
        """select if(i % 3 = 0, null, [i, null, -i]::float[3]) as vector,
                  [if(i % 5 = 0, null, [i::text, 'x']::text[2]), null] as pairs,
                  if(i % 7 = 0, null, {'grid': [[i, 1], null]::int[2][2]}) as board
           from range(1500) as numbers(i)"""
    )
    rows.write_parquet(str(tmp_path / "t"))
    assert read_pages(tmp_path / "t").to_pylist() == pa.table(rows).to_pylist()


def test_empty_maps_whose_keys_have_no_type(tmp_path):
    pytest.importorskip("duckdb").sql("select map {} as m").write_parquet(str(tmp_path / "t"))
    assert read_pages(tmp_path / "t").to_pydict() == {"m": [[]]}


def test_inspect_says_what_runs_on_the_cpu(tmp_path):
    codecs = {"a": "snappy", "b": "zstd", "c": "lz4", "d": "gzip"}
    table = pa.table(dict.fromkeys(codecs, np.arange(3000)))
    pq.write_table(table, tmp_path / "t", compression=codecs, dictionary_pagesize_limit=100)
    columns = capi.inspect(tmp_path / "t")["columns"]
    assert [column["on_cpu"] for column in columns] == [None, None, None, "gzip"]
    assert set(capi.encodings(columns[0])) == {"snappy", "rle_dictionary + plain"}
    chunk = pq.read_metadata(tmp_path / "t").row_group(0).column(1)
    assert columns[1]["bytes"] == chunk.total_compressed_size


@pytest.mark.skipif(not (capi.BUILD / "emulate").exists(), reason="the emulator needs x86-64")
@pytest.mark.skipif(capi.DEVICE != "cpu", reason="all of these run on the GPU already")
def test_a_sample_on_the_emulator(monkeypatch):
    random = [f"[{case}]" for case in ("pyarrow-1", "pyarrow-4", "duckdb-1", "polars-1")]
    chosen = " or ".join([*random, "look_like", "FALLBACK", "int96", "null_arr", "crafted"])
    files = [__file__, __file__.replace(".py", "_crafted.py")]
    monkeypatch.setenv("LANEFOLD_TEST_DEVICE", "cuda")
    command = [capi.BUILD / "emulate", sys.executable, "-m", "pytest", "-qx", *files, "-k", chosen]
    subprocess.run(command, check=True)
