"""Sort and top-k, against NumPy and DuckDB."""

import decimal
import subprocess
import sys
import uuid

import duckdb
import lanefold as lf
import numpy as np
import pyarrow as pa
import pytest
from helpers.capi import BUILD, DEVICE

ROWS = 20_000


def there(data):
    return (lf.Table if isinstance(data, pa.Table) else lf.Column)(data).to(DEVICE)


def by_duckdb(table, order):
    numbered = table.append_column("number", pa.array(np.arange(len(table))))
    query = duckdb.from_arrow(numbered).order(f"{order}, number").select("number")
    return query.fetchnumpy()["number"]


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i4", "i8", "u8"])
def test_integers_of_all_bits(dtype):
    limits = np.iinfo(dtype)
    keys = np.random.default_rng(1).integers(limits.min, limits.max, ROWS, dtype, endpoint=True)
    keys[[5, 50]] = limits.max, limits.min
    assert np.array_equal(lf.argsort(there(keys)), np.argsort(keys, kind="stable"))
    descending = lf.argsort(there(keys), descending=True)
    assert np.array_equal(descending, np.argsort(~keys, kind="stable"))


@pytest.mark.parametrize(
    "make",
    [
        lambda rng, n: rng.integers(0, 2**32, n, "u4"),
        lambda rng, n: rng.integers(-1000, 1000, n),
        lambda rng, n: rng.integers(0, 300, n, "u4") << 16,
        lambda rng, n: rng.zipf(1.3, n),
        lambda rng, n: np.arange(n),
        lambda rng, n: np.full(n, 7, "u4"),
    ],
    ids=["uniform", "narrow", "constant digits", "skewed", "ascending", "equal"],
)
def test_more_rows_than_a_cache_holds(make):
    keys = make(np.random.default_rng(2), 300_001)
    assert np.array_equal(lf.argsort(there(keys)), np.argsort(keys, kind="stable"))
    wanted = np.argsort(~keys, kind="stable")
    for k in 1, 70, 2000:
        values, rows = lf.top_k(there(keys), k)
        assert np.array_equal(rows, wanted[:k])
        assert np.array_equal(values, keys[wanted[:k]])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_nans_are_one_value_above_infinity_and_zeros_are_one(dtype):
    keys = np.array([np.nan, 0.0, np.inf, -0.0, -np.nan, -np.inf, 0.0, -1, np.nan], dtype)
    assert np.asarray(lf.argsort(there(keys))).tolist() == [5, 7, 1, 3, 6, 2, 0, 4, 8]
    assert np.asarray(lf.top_k(there(keys), 7)[1]).tolist() == [0, 4, 8, 2, 1, 3, 6]


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(3)
    words = ["", "a", "a\0", "ab", "é", "z", "eleven byte", "eleven bytes", "eleven bytes and more"]

    def column(values, type=None):
        return pa.array(values, type, mask=rng.random(ROWS) < 0.1)

    return pa.table(
        {
            "flag": column(rng.random(ROWS) < 0.5),
            "day": column(rng.integers(-20, 20, ROWS, "i4"), pa.date32()),
            "real": column(rng.choice([-1.5, -0.0, 0.0, 1e-300, np.inf, np.nan], ROWS)),
            "wide": column(
                [decimal.Decimal(int(n) * 10**25 + 1) for n in rng.integers(-9, 9, ROWS)],
                pa.decimal128(38, 2),
            ),
            "word": column([words[i] for i in rng.integers(0, len(words), ROWS)]),
            "text": column([f"https://example.org/{n}" for n in rng.integers(0, 9000, ROWS)]),
            "id": column(
                [uuid.UUID(int=int(n) << 60).bytes for n in rng.integers(0, 99, ROWS)],
                pa.binary(16),
            ),
        }
    )


@pytest.mark.parametrize("seed", range(8))
def test_several_keys(mixed, seed):
    rng = np.random.default_rng(seed)
    names = [*rng.permutation(mixed.column_names)[: 1 + seed % 4]]
    options = {name: rng.random(len(names)) < 0.5 for name in ("descending", "nulls_first")}
    order = ", ".join(
        f"{name} {'desc' if down else 'asc'} nulls {'first' if first else 'last'}"
        for name, down, first in zip(names, *options.values(), strict=True)
    )
    wanted = by_duckdb(mixed, order)
    table = lf.compress(there(mixed)) if seed % 2 else there(mixed)
    assert np.array_equal(lf.argsort(table[names], **options), wanted)
    for k in 3, 100:
        assert np.array_equal(lf.top_k(table, k, by=names, **options)[1], wanted[:k])


def test_chunks_with_dictionaries_of_their_own(mixed):
    chunks = [mixed["word"][at : at + 1500].combine_chunks() for at in range(0, ROWS, 1500)]
    keys = there(pa.chunked_array([chunk.dictionary_encode() for chunk in chunks]))
    assert np.array_equal(lf.argsort(keys), by_duckdb(mixed, "word"))
    assert np.array_equal(lf.top_k(keys, 4)[1], by_duckdb(mixed, "word desc")[:4])


def test_top_rows_of_a_file(lineitem):
    source, path = lineitem
    names = ["l_extendedprice", "l_orderkey", "l_shipdate", "l_comment"]
    table = lf.load(path, device=DEVICE)
    for by in "l_extendedprice", "l_quantity * l_tax", "l_comment", "l_extendedprice":
        wanted = by_duckdb(source, f"{by} desc")[:50]
        rows, numbers = lf.top_k(table, 50, by=by)
        assert np.array_equal(numbers, wanted)
        expected = [source.select(names).slice(row, 1).to_pylist()[0] for row in wanted]
        assert pa.table(rows[names]).to_pylist() == expected


def test_a_kept_plan_reads_the_keys_anew():
    chunks = np.random.default_rng(4).integers(0, 2**20, (16, 2000), "u4")
    keys = lf.Column(pa.chunked_array(chunks))
    for row in 17, 30_000, 9:
        chunks.flat[row] = chunks.max() + 1
        assert np.array_equal(lf.top_k(keys, 5)[1], np.argsort(~chunks.ravel(), kind="stable")[:5])


def test_a_tie_in_the_first_key_counts_wherever_it_lies():
    """The second row shares its group with the first, and its first 64 bits with an earlier one."""
    high, low = np.full(20_000, 2**62), np.full(20_000, 2**62)
    high[[0, 15_000, 15_001]] = 5, -(2**62), 5
    low[15_001] = -(2**62)
    keys = [there(pa.array(key)) for key in (high, low)]
    numbers = lf.top_k(keys[0], 2, by=keys, descending=False)[1]
    assert pa.array(numbers).to_pylist() == [15_000, 15_001]


def test_few_rows_and_none():
    keys = there(pa.array([3, None, 1, 2]))
    assert pa.array(lf.top_k(keys, 2**70)[0]).to_pylist() == [3, 2, 1, None]
    assert pa.array(lf.top_k(keys, 2, descending=False, nulls_first=True)[0]).to_pylist() == [
        None,
        1,
    ]
    assert len(lf.top_k(keys, 0)[0]) == len(lf.argsort(keys[:0])) == 0
    assert lf.argsort(keys).type == "i64"
    assert np.asarray(lf.argsort([2.5, 1, 7])).tolist() == [1, 0, 2]
    assert np.asarray(lf.argsort([[1, 1, 0], [5, 4, 9]])).tolist() == [2, 1, 0]
    for nulls in pa.nulls(3), pa.nulls(3, pa.dictionary(pa.int8(), pa.utf8())):
        assert np.asarray(lf.argsort(there(nulls))).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lf.argsort(np.zeros((3, 2))), "cannot sort by"),
        (lambda: lf.argsort([[1, 2], [1]]), "keys of 2 and 1 rows"),
        (lambda: lf.argsort([1, 2], descending=[True, False]), "for each of 1 keys"),
        (lambda: lf.argsort([1, 2], descending="desc"), "True or False"),
        (lambda: lf.top_k([1, 2], -1), "negative"),
        (lambda: lf.top_k([1, 2], 1, by="price"), "table's column"),
        (lambda: lf.top_k([1, 2], 1, by=[1, 2, 3]), "2 rows but 3 keys"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(lf.InvalidError, match=message):
        call()


def test_many_strings_that_share_much():
    rng = np.random.default_rng(5)
    stems = [b"", b"\0", b"a" * 40, b"a" * 40 + b"\0\0\0", b"b" * 300]
    drawn = rng.integers(0, [5, 2000], (180_000, 2)).tolist()
    keys = [stems[s] + b"%d" % n * (n > 0) for s, n in drawn]
    keys += [b"a" * n for n in range(2000)]
    wanted = sorted(range(len(keys)), key=keys.__getitem__)
    assert np.array_equal(lf.argsort(there(pa.array(keys))), wanted)
    assert np.array_equal(lf.top_k(there(pa.array(keys)), 30, descending=False)[1], wanted[:30])


WIDE_KEY = """
import sys, lanefold as lf, numpy as np, pyarrow as pa
rng, names, chunk_rows = np.random.default_rng(0), [f"c{i}" for i in range(32)], 16384
values = rng.integers(0, 1000, (len(names), 6 * chunk_rows))
values[np.repeat(rng.random((len(names), 6)) < 0.1, chunk_rows, axis=1)] = 500
lf.write(pa.table([*values], names), sys.argv[1], chunk_rows=chunk_rows)
table = lf.load(sys.argv[1], device="cuda")
for limit in 8 << 20, 16 << 20:
    lf.configure(max_decoded_bytes=limit)
    least = table.query(" + ".join(names) + " as total", order_by="total", limit=5)
    assert np.array_equal(least["total"], np.sort(values.sum(0))[:5])
"""


@pytest.mark.skipif(DEVICE == "cpu" and not (BUILD / "emulate").exists(), reason="it needs a GPU")
def test_the_top_rows_of_a_wide_key_in_little_memory(tmp_path):
    """The key's columns are predecoded, and these limits give the two passes different rounds."""
    prefix = [BUILD / "emulate"] if DEVICE == "cpu" else []
    subprocess.run([*prefix, sys.executable, "-c", WIDE_KEY, tmp_path / "wide.vortex"], check=True)
