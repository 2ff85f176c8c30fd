"""Columns of strings and nested types."""

import uuid

import numpy as np
import pyarrow as pa

_SYLLABLES = [
    "ka",
    "ri",
    "to",
    "men",
    "sha",
    "lo",
    "quick",
    "ly",
    "ing",
    "de",
    "pos",
    "its",
    "é",
    "ß",
    "日本",
    "🙂",
]


def sentences(rng, n, most=8):
    words = ["".join(rng.choice(_SYLLABLES, rng.integers(1, 4))) for _ in range(60)]
    picks = rng.integers(0, len(words), (n, most)).tolist()
    counts = rng.integers(0, most + 1, n).tolist()
    return [" ".join(words[w] for w in row[:k]) for row, k in zip(picks, counts, strict=True)]


def with_nulls(rng, values, share=0.2):
    return [None if r < share else v for v, r in zip(values, rng.random(len(values)), strict=True)]


def _lists(rng, elements, n):
    """Rows of 0 to 4 of the `elements`, some null."""
    rest = iter(elements)
    return with_nulls(rng, [[next(rest) for _ in range(k)] for k in rng.integers(0, 5, n)])


def strings(rng, n):
    """Columns that lead the stock writer to each of its encodings for strings."""
    text = sentences(rng, n)
    few = ["", "twelve bytes", "thirteen byte", "é", "a value that is too long for one lane" * 3]
    return {
        "text": pa.array(text),
        "text_nulls": pa.array(with_nulls(rng, text), pa.large_string()),
        "ids": pa.array([f"user-{i:x}@ex{i % 97}.org" for i in rng.integers(0, 1 << 40, n)]),
        "few": pa.array([few[i] for i in rng.integers(0, len(few), n)]),
        "few_nulls": pa.array(with_nulls(rng, [text[i] for i in rng.integers(0, n // 50 + 1, n)])),
        "runs": pa.array([text[i // 300] for i in range(n)], pa.string_view()),
        "constant": pa.array(["the same in every row"] * n),
        "constant_nulls": pa.array(with_nulls(rng, ["x"] * n)),
        "empty": pa.array([""] * n),
        "all_null": pa.nulls(n, pa.string()),
        "sparse": pa.array(with_nulls(rng, text, 0.98), pa.string()),
        "long": pa.array([t * (2000 if i % 997 == 0 else 1) for i, t in enumerate(text)]),
        "noise": pa.array(with_nulls(rng, [rng.bytes(k) for k in rng.integers(0, 30, n)])),
        "few_bytes": pa.array([bytes([255, i, 0]) for i in rng.integers(0, 9, n)]),
    }


def nested(rng, n):
    numbers, text = rng.integers(0, 1000, 16 * n).tolist(), sentences(rng, 4 * n, 3)
    pairs = [{"a": a, "b": b} for a, b in zip(numbers, with_nulls(rng, text), strict=False)]
    pair = pa.struct([("a", pa.int16()), ("b", pa.string())])
    vectors = rng.random((n, 3), np.float32).tolist()
    entries = [(b, a) for a, b in zip(with_nulls(rng, numbers), text, strict=False)]
    uuids = [uuid.UUID(bytes=rng.bytes(16)).bytes for _ in range(n)]
    return {
        "list": pa.array(_lists(rng, with_nulls(rng, numbers), n), pa.list_(pa.int32())),
        "list_text": pa.array(_lists(rng, with_nulls(rng, text), n), pa.large_list(pa.string())),
        "list_view": pa.array(_lists(rng, numbers, n), pa.list_view(pa.int64())).take(
            rng.integers(0, n, n)
        ),
        "list_list": pa.array(
            _lists(rng, _lists(rng, [i % 3 == 0 for i in numbers], 4 * n), n),
            pa.list_(pa.list_(pa.bool_())),
        ),
        "list_struct": pa.array(_lists(rng, with_nulls(rng, pairs), n), pa.list_(pair)),
        "list_same": pa.array([[1, 2]] * n, pa.list_(pa.int8())),
        "list_null": pa.nulls(n, pa.list_(pa.string())),
        "vectors": pa.array(with_nulls(rng, vectors), pa.list_(pa.float32(), 3)),
        "text_pairs": pa.array([text[i : i + 2] for i in range(n)], pa.list_(pa.string(), 2)),
        "map": pa.array(_lists(rng, entries, n), pa.map_(pa.string(), pa.int32())),
        "struct": pa.array(
            with_nulls(rng, [{"in": p} for p in with_nulls(rng, pairs[:n])]),
            pa.struct([("in", pair)]),
        ),
        "uuid": pa.array(with_nulls(rng, uuids), pa.uuid()),
    }


def plain_type(kind):
    """What a type decodes to, given that its offsets may have 32 bits."""
    types = pa.types
    if types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        return plain_type(kind.value_type)
    if types.is_large_string(kind) or types.is_string_view(kind):
        return pa.string()
    if types.is_large_binary(kind) or types.is_binary_view(kind):
        return pa.binary()
    if types.is_map(kind):
        return pa.map_(plain_type(kind.key_type), plain_type(kind.item_type))
    if types.is_fixed_size_list(kind):
        return pa.list_(plain_type(kind.value_type), kind.list_size)
    if types.is_struct(kind):
        return pa.struct([(field.name, plain_type(field.type)) for field in kind])
    if types.is_decimal(kind):
        wide = pa.decimal128 if kind.precision <= 38 else pa.decimal256
        return wide(kind.precision, kind.scale)
    return pa.list_(plain_type(kind.value_type)) if types.is_nested(kind) else kind


def with_offsets(table):
    return table.cast(pa.schema(field.with_type(plain_type(field.type)) for field in table.schema))


def assert_same_rows(actual, rows, kind, name=""):
    assert plain_type(actual.type) == plain_type(kind), name
    ours = actual.to_pylist()
    assert len(ours) == len(rows), name
    if ours != rows:
        row = next(i for i in range(len(rows)) if ours[i] != rows[i])
        raise AssertionError(f"{name}: row {row} is {ours[row]!r}, not {rows[row]!r}")
