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
def no_room_for_all_values():
    lf.configure(max_decoded_bytes=VALUES // 2)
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
    with contextlib.nullcontext() if words.dictionary.null_count else no_room_for_all_values():
        found = pa.array(table.eval(expression).decode().to("cpu"))
    assert found.to_pylist() == pa.array(expected(plain)).to_pylist()


def test_taking_and_writing(words, tmp_path):
    table, plain = lf.Table(pa.table({"x": words})).to(DEVICE), words.to_pylist()
    assert pa.table(table.take([5, 3, 1, 0]).to("cpu"))["x"].to_pylist() == [
        plain[row] for row in (5, 3, 1, 0)
    ]
    lf.write(table, tmp_path / "a.vortex")
    assert pa.table(lf.read(tmp_path / "a.vortex", device="cpu"))["x"].to_pylist() == plain
