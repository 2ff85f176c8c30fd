"""What the tensors of a loader hold."""

import ctypes
from decimal import Decimal

import lanefold as lf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xxhash
from helpers.loading import arrays, in_file_order, loader, write_parts

ROWS = 5000


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(1)
    lengths = random.integers(0, 12, ROWS)
    lengths[100] = 700
    offsets = np.concatenate([[0], lengths.cumsum()]).astype("i4")
    words = np.array([f"word {i}" for i in range(300)])
    return pa.table(
        {
            "id": np.arange(ROWS, dtype="i4"),
            "count": pa.array(random.zipf(1.6, ROWS) % 10**6, mask=random.random(ROWS) < 0.2),
            "real": random.normal(size=ROWS) * 10.0 ** random.integers(-6, 4, ROWS),
            "word": words[random.zipf(1.3, ROWS) % 300],
            "price": [Decimal(int(cents)) / 100 for cents in random.integers(0, 9999, ROWS)],
            "day": pa.array(np.arange(ROWS, dtype="i4"), pa.date32()),
            "tokens": pa.ListArray.from_arrays(
                offsets,
                random.integers(1, 50_000, offsets[-1]).astype("i4"),
                mask=pa.array(np.arange(ROWS) % 50 == 7),
            ),
            "tags": pa.ListArray.from_arrays(offsets, words[random.integers(0, 300, offsets[-1])]),
            "fixed": pa.FixedSizeListArray.from_arrays(random.random(3 * ROWS, "f4"), 3),
            "equal": random.integers(-9, 9, (ROWS, 5)).tolist(),
        }
    )


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    return write_parts(tmp_path_factory.mktemp("tensors"), table, 10)


def epoch_of(folder, tensors, **options):
    return in_file_order(loader(folder, 333, {"id": "id", **tensors}, **options))


def bucket(word, buckets):
    return xxhash.xxh64_intdigest(word.encode()) % buckets


def test_dense_features_and_hashed_ids(table, folder):
    got = epoch_of(
        folder,
        {
            "dense": ["log1p(coalesce(count, 0))", "real", "id", "price"],
            "ids": ["hash(word) % 1000000", "hash(word) % 7", "id"],
        },
    )
    counts = table["count"].fill_null(0).to_numpy()
    prices = [float(price) for price in table["price"].to_pylist()]
    assert got["dense"].dtype == "f4"
    np.testing.assert_allclose(got["dense"][:, 0], np.log1p(counts), rtol=1e-7)
    rest = np.stack([table["real"], table["id"], prices], 1).astype("f4")
    assert np.array_equal(got["dense"][:, 1:], rest)
    words = table["word"].to_pylist()
    assert got["ids"].dtype == "i8"
    assert got["ids"].tolist() == [[bucket(w, 10**6), bucket(w, 7), i] for i, w in enumerate(words)]


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"])
def test_every_width_of_field_keeps_its_bits(dtype, tmp_path):
    """Each width comes with many values and with few, which get a dictionary."""
    random, bits = np.random.default_rng(2), 8 * np.dtype(dtype).itemsize
    raw, columns = f"u{bits // 8}", {}
    for width in sorted({0, 1, 7, bits // 2 + 1, bits - 1, bits}):
        values = random.integers(0, 2**width, 3000, dtype="u8")
        values[:2] = 0, 2**width - 1
        values = (values + np.uint64(2**bits - 3)).astype(raw)  # to pass zero, when signed
        columns[f"many{width}"] = values.view(dtype)
        columns[f"few{width}"] = values[random.integers(0, 20, 3000)].view(dtype)
    lf.write(pa.table({"id": np.arange(3000, dtype="i4"), **columns}), tmp_path / "a.vortex")
    got = epoch_of(tmp_path, {"x": list(columns)}, dtypes={"x": np.dtype(dtype)})["x"]
    assert np.array_equal(got.view(raw), np.stack(list(columns.values()), 1).view(raw))


def test_records_are_compressed(table, folder):
    tensors = {"x": ["hash(word) % 1000000000", "coalesce(count, 0) % 16", "id"]}
    assert loader(folder, 100, tensors).resident_bytes < ROWS * (9 + 4 + 13) / 8 + 8000


def test_types(folder):
    tensors = {
        "kept": "id",
        "single": "real",
        "double": ["f64(real)", "f64(id)"],
        "half": ["f16(id)", "f16(real)"],
        "mask": "id < 9",
        "mixed": ["id", "id < 9"],
        "brain": ["BF16(real)", "bfloat16 (id)"],
        "asked": "hash(word) % 9",
    }
    made = loader(folder, 10, tensors, dtypes={"asked": np.int16})
    assert list(made.dtypes.values()) == ["i32", "f32", "f64", "f16", "bool", "i64", "bf16", "i16"]
    batch = next(iter(made))
    assert batch["mask"].shape == (10,)
    assert batch["half"].shape == (10, 2)
    assert np.asarray(batch["mask"]).dtype == bool
    with pytest.raises(BufferError, match="NumPy has no bf16"):
        np.asarray(batch["brain"])


def test_f16_and_booleans(table, folder):
    got = epoch_of(folder, {"half": "real", "odd": "id % 2 = 1"}, dtypes={"half": "float16"})
    assert np.array_equal(got["half"], table["real"].to_numpy().astype("f2"))
    assert np.array_equal(got["odd"], np.arange(ROWS) % 2 == 1)


def bf16_bits(tensor):
    """Reads the legacy DLPack struct, since NumPy refuses the type."""
    capsule = tensor.__dlpack__(dl_device=(1, 0))
    pointer = ctypes.pythonapi["PyCapsule_GetPointer"]
    pointer.restype, pointer.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
    struct = ctypes.string_at(pointer(capsule, b"dltensor"), 24)
    assert (struct[20], struct[21]) == (4, 16)
    data = ctypes.string_at(int.from_bytes(struct[:8], "little"), 2 * len(tensor))
    return np.frombuffer(data, "u2")


def test_bf16_rounds_to_nearest_even(tmp_path):
    cases = {
        1.0: 0x3F80,
        1 + 2**-8: 0x3F80,
        1 + 3 * 2**-8: 0x3F82,
        1 + 2**-8 + 2**-20: 0x3F81,
        -2.5: 0xC020,
        -0.0: 0x8000,
        2.0**-133: 0x0001,
        3.39e38: 0x7F7F,
        -np.inf: 0xFF80,
        np.nan: 0x7FC0,
    }
    values = np.array([*cases, 3.4e38], "f4")
    lf.write(pa.table({"id": np.arange(len(values)), "x": values}), tmp_path / "a.vortex")
    tensors = {"id": "id", "x": "bf16(x)"}
    (batch,) = loader(tmp_path, 99, tensors, where=f"id < {len(cases)}")
    assert bf16_bits(batch["x"])[np.argsort(batch["id"])].tolist() == list(cases.values())
    with pytest.raises(lf.NumericError, match="too large for bf16"):
        loader(tmp_path, 99, tensors)


@pytest.mark.parametrize("options", [{}, {"where": "id % 3 != 0", "memory_budget": "600 kB"}])
def test_padded_lists(table, folder, options):
    tensors = {"a": "pad(tokens, 8)", "b": "PAD(hash(tags) % 100, 20, -1)"}
    got = epoch_of(folder, tensors, **options)
    kept = table.take(got["id"])
    assert len(kept) == (ROWS * 2 // 3 if options else ROWS)
    tokens = [(row or [])[:8] for row in kept["tokens"].to_pylist()]
    tags = [[bucket(tag, 100) for tag in row[:20]] for row in kept["tags"].to_pylist()]
    assert got["a"].tolist() == [row + [0] * (8 - len(row)) for row in tokens]
    assert got["b"].tolist() == [row + [-1] * (20 - len(row)) for row in tags]
    assert got["a_lengths"].tolist() == list(map(len, tokens))
    assert got["b_lengths"].tolist() == list(map(len, tags))


@pytest.mark.parametrize("batch_rows", [1, 64, 999, 10_000])
def test_values_and_offsets(table, folder, batch_rows):
    tensors = {"id": "id", "a": "ragged(tokens)", "b": "ragged(hash(tags) % 100)"}
    tokens, tags, seen = table["tokens"].to_pylist(), table["tags"].to_pylist(), []
    where = "id < 200" if batch_rows == 1 else None
    for batch in arrays(loader(folder, batch_rows, tensors, where=where)):
        rows = batch["id"].tolist()
        seen += rows
        for name, lists in (
            ("a", [tokens[row] or [] for row in rows]),
            ("b", [[bucket(tag, 100) for tag in tags[row]] for row in rows]),
        ):
            assert batch[name].tolist() == [value for each in lists for value in each]
            assert batch[f"{name}_offsets"].tolist() == [0, *np.cumsum(list(map(len, lists)))]
    assert sorted(seen) == list(range(200 if where else ROWS))


def test_a_function_of_whole_lists_gives_one_value(table, folder):
    got = epoch_of(folder, {"x": ["length(tags) + id", "tokens is null"]})
    lengths = [len(row) + i for i, row in enumerate(table["tags"].to_pylist())]
    assert got["x"].T.tolist() == [lengths, table["tokens"].is_null().to_pylist()]


def test_lists_of_equal_length_are_a_matrix(table, folder):
    got = epoch_of(folder, {"fixed": "fixed", "equal": "equal * 2"})
    assert got["fixed"].tolist() == table["fixed"].to_pylist()
    assert np.array_equal(got["equal"], 2 * np.array(table["equal"].to_pylist()))


@pytest.mark.parametrize("budget", [None, "400 kB"])
def test_parquet_and_stock_vortex_give_the_same(table, folder, write_vortex, tmp_path, budget):
    tensors = {
        "dense": ["log1p(coalesce(count, 0))", "price"],
        "word": "hash(word) % 1000",
        "tags": "pad(hash(tags) % 100, 4)",
        "fixed": "fixed",
    }
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=400)
    expected = epoch_of(folder, tensors, where="id % 7 > 0")
    for source, limit in (tmp_path, budget), (write_vortex(table), None):
        got = epoch_of(source, tensors, where="id % 7 > 0", memory_budget=limit)
        assert all(np.array_equal(got[name], expected[name]) for name in expected)


def test_a_long_chunk_of_lists_is_decoded_a_part_at_a_time(tmp_path):
    """Its elements take 8 MB when they are decoded, which the limit refuses."""
    values = np.random.default_rng(4).integers(0, 16, 1_000_000)
    lists = pa.ListArray.from_arrays(np.arange(0, len(values) + 1, 100, dtype="i4"), values)
    lf.write(pa.table({"id": np.arange(len(lists)), "x": lists}), tmp_path / "a.vortex")
    lf.configure(max_decoded_bytes="2 MB")
    try:
        got = epoch_of(tmp_path, {"x": "x"}, where="id % 10 > 0", memory_budget="10 MB")
    finally:
        lf.configure(max_decoded_bytes="1 TiB")
    assert np.array_equal(got["x"], values.reshape(-1, 100)[np.arange(len(lists)) % 10 > 0])


def test_fill_values(folder):
    got = epoch_of(folder, {"x": "pad(fixed, 4, -inf)", "y": "pad(equal, 6, -2.0)"})
    assert (set(got["x"][:, 3]), set(got["y"][:, 5])) == ({-np.inf}, {-2})


def test_rows_that_where_drops_raise_nothing(table, folder):
    got = epoch_of(folder, {"x": "div(100, count - 1)"}, where="count > 1")
    counts = table["count"].fill_null(0).to_numpy()
    assert np.array_equal(got["x"], 100 // (counts[counts > 1] - 1))


@pytest.mark.parametrize(
    ("tensors", "error", "words"),
    [
        ({}, lf.InvalidError, "at least one tensor"),
        ({"x": []}, lf.InvalidError, "tensor 'x': it needs an expression"),
        ({"x": 3}, TypeError, "tensor 'x' must be"),
        ({"x": "idd"}, lf.NotFoundError, "tensor 'x': unknown column 'idd'"),
        ({"x": ["id", "count"]}, lf.InvalidError, "part-00.*'x', count: .* nulls.*coalesce"),
        ({"x": "word"}, lf.InvalidError, r"cannot hold utf8: make ids with hash"),
        ({"x": "day"}, lf.InvalidError, "day is date.*cast it"),
        ({"x": ["real", "id + 20000001"]}, lf.NumericError, "f32 would change an integer"),
        ({"x": "div(1, id - 4000)"}, lf.NumericError, "part-008.*division by zero"),
        ({"x": "tokens"}, lf.InvalidError, r"no matrix; use pad\(tokens, width\) or ragged"),
        ({"x": ["id", "fixed"]}, lf.InvalidError, "a tensor of their own"),
        ({"x": "pad(tokens + id, 3)"}, lf.InvalidError, "cannot read other columns"),
        ({"x": "pad(id, 3)"}, lf.InvalidError, "take a column of lists"),
        ({"x": "pad(tokens, 0)"}, lf.InvalidError, "width of pad"),
        ({"x": "pad(tokens)"}, lf.InvalidError, "expected ','"),
        ({"x": "pad(tokens, 3, id)"}, lf.InvalidError, "must be a literal"),
        ({"x": "pad(tokens, 3, -id)"}, lf.InvalidError, "must be a literal"),
        ({"x": "pad(tokens, 3, 0.5)"}, lf.InvalidError, "fill value: i32 cannot hold a fraction"),
        ({"x": "f32(pad(tokens, 3))"}, lf.InvalidError, "outermost.*character 5"),
        ({"x": "i32(vocabulary(word))"}, lf.InvalidError, "outermost.*the tensor's type"),
        ({"x": "pad(tokens, 3) + 1"}, lf.InvalidError, "outermost"),
        ({"x": "pad(tokens, 3)", "x_lengths": "id"}, lf.InvalidError, "named 'x_lengths'"),
        ({"x": ["bf16(real)", "real"]}, lf.InvalidError, "has one type"),
        ({"x": "vocabulary(word)"}, lf.InvalidError, "no vocabulary"),
    ],
)
def test_mistakes_are_named(folder, tensors, error, words):
    with pytest.raises(error, match=words):
        loader(folder, 10, tensors)


def test_more_columns_of_lists_than_one_kernel_could_count(tmp_path):
    columns = {f"c{k}": [[k] * ((row + k) % 3) or None for row in range(4)] for k in range(113)}
    pq.write_table(pa.table({"id": range(4), **columns}), path := tmp_path / "lists.parquet")
    got = in_file_order(loader(path, 4, {"id": "id", **{c: f"pad({c}, 2, -1)" for c in columns}}))
    for name, lists in columns.items():
        assert got[name].tolist() == [[*(row or ()), -1, -1][:2] for row in lists]
