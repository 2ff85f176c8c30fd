"""Arrow arrays in and out, and the operations that work on every type."""

import datetime
import decimal
import gc

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from helpers import arrays, capi, nested
from helpers.nested import assert_same_rows, with_nulls

ROWS = 1300


def _columns():
    rng = np.random.default_rng(5)
    text = with_nulls(rng, nested.sentences(rng, ROWS))
    numbers = with_nulls(rng, rng.integers(-99, 99, ROWS).tolist())
    cents = [n and decimal.Decimal(n) / 100 for n in numbers]
    days = [None if n is None else datetime.date.fromordinal(730_000 + n) for n in numbers]
    strings = nested.strings(rng, ROWS)
    return nested.nested(rng, ROWS) | {
        "null": pa.nulls(ROWS),
        "bool": pa.array([(n and n > 0) or None if n != 0 else False for n in numbers], pa.bool_()),
        "i16": pa.array(numbers, pa.int16()),
        "date": pa.array(days),
        "decimal32": pa.array(cents, pa.decimal32(5, 2)),
        "decimal64": pa.array(cents, pa.decimal64(15, 2)),
        "decimal128": pa.array(cents, pa.decimal128(30, 2)),
        "decimal256_narrow": pa.array(cents, pa.decimal256(30, 2)),
        "decimal256": pa.array(cents, pa.decimal256(60, 2)),
        "string": pa.array(text),
        "large_string": pa.array(text, pa.large_string()),
        "string_view": pa.concat_arrays(
            [pa.array(half, pa.string_view()) for half in (text[:500], text[500:])]
        ),
        "short_view": pa.array([t and t[:3] for t in text], pa.string_view()),
        "long": strings["long"],
        "binary": strings["noise"],
        "binary_view": strings["noise"].cast(pa.binary_view()),
        "fixed_binary": pa.array(with_nulls(rng, [rng.bytes(3) for _ in text]), pa.binary(3)),
        "no_elements": pa.array([[]] * ROWS, pa.list_(pa.int8(), 0)),
        "dictionary": strings["few_nulls"].dictionary_encode(),
        "null_in_dictionary": strings["few_nulls"].dictionary_encode("encode"),
        "number_dictionary": pa.array(numbers).dictionary_encode(),
        "run_end": pc.run_end_encode(pa.array([text[i // 7] for i in range(ROWS)])),
    }


COLUMNS = _columns()


@pytest.mark.parametrize("name", COLUMNS)
def test_import_honours_offsets(name):
    for offset, length in (0, ROWS), (3, 200), (67, 1200), (9, 0):
        part = COLUMNS[name].slice(offset, length)
        assert_same_rows(arrays.of(part).decoded(), part.to_pylist(), part.type, f"at {offset}")


def _step(rng, array, rows, other, other_rows):
    """One operation at random, and what it does to a list."""
    count = len(rows)
    match rng.integers(5) if count else 1:
        case 0:
            first, end = sorted(rng.integers(0, count + 1, 2).tolist())
            return array.slice(first, end - first), rows[first:end]
        case 1:
            return arrays.chunked([array, other, array]), rows + other_rows + rows
        case 2:
            codes = with_nulls(rng, rng.integers(0, count, rng.integers(1500)).tolist(), 0.1)
            taken = [None if code is None else rows[code] for code in codes]
            return array.gather(pa.array(codes, pa.int32())), taken
        case 3:
            valid = rng.random(count) < 0.8
            return array.masked(valid), [r if v else None for r, v in zip(rows, valid, strict=True)]
    indices = np.unique(rng.integers(0, count, 20).astype(np.uint32))
    patches = dict(zip(indices.tolist(), other_rows, strict=False))
    patched = array.patched(indices, other.slice(0, len(indices)))
    return patched, [patches.get(i, row) for i, row in enumerate(rows)]


COMPOSED = ["string", "string_view", "dictionary", "run_end", "list_struct", "list_list"]
COMPOSED += ["list_view", "map", "text_pairs", "no_elements", "uuid", "struct"]


@pytest.mark.parametrize("name", COMPOSED)
def test_operations_compose(name):
    column = COLUMNS[name]
    other, other_rows = arrays.of(column[700:]), column[700:].to_pylist()
    for seed in range(12 if capi.DEVICE == "cpu" else 1):
        rng = np.random.default_rng([seed, COMPOSED.index(name)])
        array, rows = arrays.of(column), column.to_pylist()
        for _ in range(4):
            array, rows = _step(rng, array, rows, other, other_rows)
        assert_same_rows(array.decoded(), rows, column.type, f"seed {seed}")


@pytest.mark.skipif(capi.DEVICE != "cpu", reason="the addresses are the host's")
@pytest.mark.parametrize("name", ["i16", "string", "large_string", "list_text", "map", "uuid"])
def test_a_round_trip_copies_nothing(name):
    back = arrays.of(COLUMNS[name]).exported()
    assert back.equals(COLUMNS[name])
    assert back.buffers()[-1].address == COLUMNS[name].buffers()[-1].address


def test_an_import_keeps_its_source_alive_and_no_longer():
    gc.collect()
    before = pa.total_allocated_bytes()
    array = arrays.of(pa.array(["kept"] * 1000)).slice(998, 2)
    assert pa.total_allocated_bytes() > before
    assert array.decoded().to_pylist() == ["kept"] * 2
    del array
    assert pa.total_allocated_bytes() == before


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])]), "union"),
        (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "interval"),
    ],
)
def test_an_unsupported_type_is_named(values, words):
    with pytest.raises(capi.Error, match=f"field 'odd'.*{words}") as refusal:
        arrays.of(pa.StructArray.from_arrays([values], ["odd"]))
    assert refusal.value.status == capi.UNSUPPORTED


def test_a_compressed_array_is_not_exported():
    with pytest.raises(capi.Error, match="lf_decode"):
        arrays.of(COLUMNS["dictionary"]).exported()


def test_large_offsets_on_request():
    column = pa.array([["a", None], None, []])
    decoded = arrays.of(column).arranged(arrays.LARGE_OFFSETS).decoded()
    assert decoded.equals(column.cast(pa.large_list(pa.large_string())))
    assert arrays.of(COLUMNS["large_string"]).arranged(0).decoded().type == pa.string()


def test_dictionaries_stay_on_request():
    parts = [pa.array(part).dictionary_encode("encode") for part in (["b", None, "b"], ["c", "b"])]
    first, second = map(arrays.of, parts)
    decoded = arrays.chunked([first, second, first]).arranged(arrays.DICTIONARIES).decoded()
    assert decoded.type == pa.dictionary(pa.int32(), pa.string())
    assert decoded.to_pylist() == ["b", None, "b", "c", "b", "b", None, "b"]
    assert (len(decoded.dictionary), decoded.dictionary.null_count) == (3, 0)
    plain = arrays.chunked([first, arrays.of(["d"])]).arranged(arrays.DICTIONARIES)
    assert plain.decoded().equals(pa.array(["b", None, "b", "d"]))


def test_null_rows_are_empty():
    valid = np.arange(ROWS) % 2 == 0
    for name in "string", "dictionary", "list":
        offsets = arrays.of(COLUMNS[name]).masked(valid).decoded().buffers()[1]
        assert not np.diff(np.frombuffer(offsets, np.int32, ROWS + 1))[~valid].any()


def test_offsets_that_cannot_reach_are_refused():
    many = arrays.of(["x" * (1 << 20)]).gather(np.zeros(2048, np.uint8))
    with pytest.raises(capi.Error, match="32-bit offsets") as refusal:
        many.arranged(arrays.SMALL_OFFSETS).decoded()
    assert refusal.value.status == capi.LIMIT
