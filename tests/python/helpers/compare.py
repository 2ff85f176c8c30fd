"""Comparing Arrow data bit for bit."""

import pyarrow as pa
import pyarrow.compute as pc

_FLOAT_BITS = {pa.float16(): pa.uint16(), pa.float32(): pa.uint32(), pa.float64(): pa.uint64()}


def _is_text(kind):
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def assert_same_column(actual, expected, name=""):
    """Strings may differ in layout. NaNs must have the same payload, and zeros the same sign."""
    actual, expected = (
        pa.chunked_array([a]) if isinstance(a, pa.Array) else a for a in (actual, expected)
    )
    if _is_text(actual.type) and _is_text(expected.type):
        actual, expected = actual.cast(pa.large_string()), expected.cast(pa.large_string())
    assert actual.type == expected.type, f"{name}: {actual.type} is not {expected.type}"
    assert len(actual) == len(expected), f"{name}: {len(actual)} rows are not {len(expected)}"
    if bits := _FLOAT_BITS.get(actual.type):
        actual, expected = (
            pa.chunked_array([chunk.view(bits) for chunk in column.chunks], bits)
            for column in (actual, expected)
        )
    if not actual.equals(expected):
        same = pc.coalesce(
            pc.equal(actual, expected), pc.and_(actual.is_null(), expected.is_null())
        )
        row = pc.index(same, False).as_py()
        raise AssertionError(f"{name}: row {row} is {actual[row]}, not {expected[row]}")


def assert_same_table(actual, expected):
    assert actual.column_names == expected.column_names
    assert actual.num_rows == expected.num_rows
    for name, ours, theirs in zip(
        actual.column_names, actual.columns, expected.columns, strict=True
    ):
        assert_same_column(ours, theirs, name)
