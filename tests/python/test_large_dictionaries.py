"""A few rows over a large dictionary are evaluated one by one, and not by way of all its values."""

import contextlib

import lanefold as lf
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import xxhash
from helpers.capi import DEVICE

VALUES, ROWS = 300_000, 700


@pytest.fixture(scope="module", params=[False, True], ids=["valid", "nulls"])
def words(request):
    numbers, random = np.arange(VALUES), np.random.default_rng(3)
    values = pa.array(
        np.char.add("é ", numbers.astype(str)), mask=(numbers % 5 == 0) & request.param
    )
    codes = [0, VALUES - 1, *random.integers(0, VALUES, ROWS - 2)]
    codes = pa.array(codes, pa.int32(), mask=(np.arange(ROWS) % 7 == 3) & request.param)
    return pa.DictionaryArray.from_arrays(codes, values)


@contextlib.contextmanager
def limited_to(size):
    lf.configure(max_decoded_bytes=size)
    try:
        yield
    finally:
        lf.configure(max_decoded_bytes="1 TiB")


def hashes(plain):
    return [
        xxhash.xxh64_intdigest(word.encode()) % 999 if word else None for word in plain.to_pylist()
    ]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("if(x is null, null, hash(x) % 999)", hashes),
        ("length(x)", pc.utf8_length),
        ("strlen(x)", pc.binary_length),
        ("x like '%1_3%'", lambda x: pc.match_like(x, "%1_3%")),
        ("x < 'é 2'", lambda x: pc.less(x, "é 2")),
        ("length(coalesce(x, 'none'))", lambda x: pc.utf8_length(x.fill_null("none"))),
        ("x < y", lambda x: pc.less(x, x[::-1])),
        ("substring(x, 3, 2) = '17'", lambda x: pc.equal(pc.utf8_slice_codeunits(x, 2, 4), "17")),
    ],
)
def test_functions(words, expression, expected):
    plain = words.dictionary_decode()
    table = lf.Table(pa.table({"x": words, "y": words[::-1]})).to(DEVICE)
    # The nulls of a dictionary take a byte for each value. Without them there is no room for that.
    with limited_to("1 TiB" if words.dictionary.null_count else VALUES // 2):
        found = pa.array(table.eval(expression).decode().to("cpu"))
    assert found.to_pylist() == pa.array(expected(plain)).to_pylist()


def test_taking_and_writing(words, tmp_path):
    table, plain = lf.Table(pa.table({"x": words})).to(DEVICE), words.to_pylist()
    assert pa.table(table.take([5, 3, 1, 0]).to("cpu"))["x"].to_pylist() == [
        plain[row] for row in (5, 3, 1, 0)
    ]
    lf.write(table, tmp_path / "a.vortex")
    assert pa.table(lf.read(tmp_path / "a.vortex", device="cpu"))["x"].to_pylist() == plain


def test_a_long_case_maps_its_dictionary_once():
    """Spans for each of its branches would take 16 MB."""
    codes = np.arange(20_000, dtype="i4")
    words = pa.DictionaryArray.from_arrays(codes, np.arange(100_000).astype(str))
    table = lf.Table(pa.table({"n": codes % 100, "x": words})).to(DEVICE)
    branches = " ".join(f"when {n} then x" for n in range(1, 100))
    with limited_to(4_000_000):
        found = table.query(f"sum(length(case n {branches} else '' end)) as total")
    assert pa.table(found)["total"][0].as_py() == sum(len(str(n)) for n in codes if n % 100)


def test_a_long_chain_of_joins_on_strings_of_the_one_before():
    names = pa.array(np.arange(70_000).astype(str))
    joined = lf.Table(pa.table({"s0": names[:500]}))
    for i in range(18):
        right = pa.table({f"k{i}": names[:-1], f"s{i + 1}": names[1:]})
        joined = joined.join(right, f"s{i} = k{i}")
    found = pa.table(joined.query("s18"))["s18"]
    assert sorted(map(int, found.to_pylist())) == list(range(18, 518))
