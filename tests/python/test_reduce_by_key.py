"""Reduce by key with string keys and means, against DuckDB over numbered runs."""

import decimal
import fractions

import duckdb
import lanefold as lf
import numpy as np
import pyarrow as pa
import pytest
from helpers.capi import DEVICE

WORDS = ["", "a", None, "ab", "a long key that no view holds", "a long key that no view held"]


def there(data):
    return lf.Column(data).to(DEVICE)


@pytest.mark.parametrize("form", ["plain", "dictionary", "compressed"])
@pytest.mark.parametrize("aggregate", ["sum", "min", "count", "mean"])
def test_string_keys(form, aggregate):
    rng = np.random.default_rng(6)
    codes = np.repeat(rng.integers(0, len(WORDS), 900), rng.integers(1, 20, 900))
    keys = pa.array([WORDS[code] for code in codes])
    values = pa.array(rng.integers(-99, 99, len(codes), "i4"), mask=rng.random(len(codes)) < 0.3)
    table = pa.table({"k": keys, "v": values, "run": np.cumsum(np.diff(codes, prepend=-1) != 0)})
    wanted = duckdb.from_arrow(table).aggregate(f"run, any_value(k), {aggregate}(v)").order("run")

    given = there(keys.dictionary_encode() if form == "dictionary" else keys)
    found = lf.reduce_by_key(
        lf.compress(given) if form == "compressed" else given, there(values), aggregate
    )
    rows = zip(*(pa.array(column).to_pylist() for column in found), strict=True)
    assert [*rows] == [row[1:] for row in wanted.fetchall()]


def test_runs_of_strings():
    keys, lengths = lf.run_length_encode(there(pa.array(["b", "b", None, None, "", "b"])))
    assert pa.array(keys).to_pylist() == ["b", None, "", "b"]
    assert np.asarray(lengths).tolist() == [2, 2, 1, 1]
    assert len(lf.run_length_encode(there(pa.array([], pa.utf8())))[0]) == 0


@pytest.mark.parametrize(
    ("values", "type"),
    [
        ([2**63 - 1, 2**63 - 1, -5], pa.int64()),
        ([2**64 - 1, 2**64 - 3, 7], pa.uint64()),
        ([decimal.Decimal("9" * 36 + ".25")] * 2 + [decimal.Decimal("-0.5")], pa.decimal128(38, 2)),
        ([True, False, True], pa.bool_()),
        ([0.5, 2.0, -1.0], pa.float32()),
    ],
)
def test_a_mean_needs_no_sum_that_fits(values, type):
    means = lf.reduce_by_key(there([1, 1, 2]), there(pa.array(values, type)), "avg")[1]
    first, second, third = map(fractions.Fraction, values)
    assert np.asarray(means).tolist() == pytest.approx(
        [float((first + second) / 2), float(third)], rel=1e-15
    )


@pytest.mark.parametrize(
    ("key", "value", "aggregate", "rows", "skip", "chunked"),
    [
        ("i8", "i4", "sum", 50_000, 0, False),
        ("i8", "f8", "sum", 50_000, 1, False),
        ("i4", "i2", "max", 50_000, 3, True),
        ("i4", "i4", "sum", 2**21 + 77, 0, False),
    ],
)
def test_stored_values_fold_in_the_pass_over_the_keys(
    key: str, value: str, aggregate: str, rows: int, skip: int, chunked: bool
) -> None:
    """Runs end inside threads, warps and blocks, and some span several blocks."""
    rng = np.random.default_rng(7)
    lengths = rng.choice([1, 2, 40, 700, 20_000], 5000, p=[0.6, 0.3, 0.06, 0.035, 0.005])
    keys = np.resize(np.repeat(np.arange(len(lengths)), lengths), rows).astype(key)
    values = rng.integers(-999, 999, skip + rows).astype(value)
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    fold = np.add if aggregate == "sum" else np.maximum

    given = pa.chunked_array(np.split(keys, [1001, 30_003])) if chunked else keys
    found = lf.reduce_by_key(there(given), there(values)[skip:], aggregate)
    assert np.array_equal(pa.array(found[0]), keys[starts])
    assert np.array_equal(pa.array(found[1]), fold.reduceat(values[skip:].astype("i8"), starts))
