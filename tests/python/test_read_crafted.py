"""Valid files that the stock writer does not produce. vortex-data confirms that each is valid."""

import numpy as np
import pyarrow as pa
import pytest
from helpers import capi, craft
from helpers.compare import assert_same_column, assert_same_table
from helpers.craft import Array, Layout, flat, message, number_type, plain
from helpers.delta import random_delta

UNSIGNED = ["u1", "u2", "u4", "u8"]


@pytest.fixture
def check(tmp_path):
    vortex = pytest.importorskip("vortex")

    def check_column(array, expected, nullable=False):
        expected = pa.array(expected)
        dtype = number_type(expected.type.to_pandas_dtype(), nullable)
        path = tmp_path / "crafted.vortex"
        path.write_bytes(craft.column_file(dtype, array, len(expected)))
        assert_same_column(vortex.open(str(path)).to_arrow().read_all()["x"], expected, "reference")
        assert_same_column(capi.File(path).read()["x"], expected)
        path.write_bytes(craft.column_file(dtype, array, len(expected), misalign=1))
        assert_same_column(capi.File(path).read(rows=(1, len(expected)))["x"], expected[1:])

    return check_column


def random(dtype, count):
    return np.random.default_rng(3).integers(0, np.iinfo(dtype).max, count, dtype)


def test_bytebool(check):
    values, valid = np.arange(100) % 3 == 0, np.arange(100) % 7 != 0
    array = Array("vortex.bytebool", buffers=[values.tobytes()], children=[plain(valid)])
    check(array, pa.array(values, mask=~valid), nullable=True)


def test_bits_at_an_offset(check):
    values = random("u1", 203) < 100
    array = plain(values)
    array.metadata = message({1: 3})
    check(array, values[3:])


def test_chunked_array_with_an_empty_and_a_null_chunk(check):
    chunks = [
        plain(np.array([4], "i4")),
        plain(np.array([], "i4")),
        Array("vortex.constant", buffers=[message({1: 0})]),
        Array("vortex.sequence", message({1: craft.signed(5), 2: craft.signed(-2)})),
    ]
    offsets = plain(np.array([0, 1, 1, 2001, 2005], "u8"))
    expected = pa.array([4] + [None] * 2000 + [5, 3, 1, -1], pa.int32())
    check(Array("vortex.chunked", children=[offsets, *chunks]), expected, nullable=True)


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_sliced_bitpacked_with_patches(check, dtype):
    values = (np.arange(3000) % 8).astype(dtype)
    rows = np.array([1023, 1024, 2050], "u2")
    values[rows] = 200, 201, 202
    patches = message({1: 3, 2: 1000, 3: craft.ptype("u2")})
    array = Array(
        "fastlanes.bitpacked",
        message({1: 3, 2: 1000, 3: patches}),
        [craft.pack(values, 3)],
        [plain(rows), plain(values[rows])],
    )
    check(array, values[1000:2060])


def test_run_end_sliced_on_an_end(check):
    children = [plain(np.array([4, 9, 10], "u1")), plain(np.array([1, -2, 3], "i8"))]
    check(Array("vortex.runend", message({2: 3, 3: 4}), children=children), np.full(5, -2))


def test_dictionary_with_garbage_under_a_null_and_a_null_value(check):
    codes = plain(np.array([0, 255, 1, 0], "u1"), plain(np.array([True, False, True, True])))
    values = plain(np.array([10, 20], "i8"), plain(np.array([True, False])))
    array = Array("vortex.dict", message({1: 2, 3: 1}), children=[codes, values])
    check(array, [10, None, None, 10], nullable=True)


def test_alp_multiplies_in_order(check):
    array = Array("vortex.alp", message({1: 14, 2: 13}), children=[plain(np.array([3, 3], "i8"))])
    check(array, np.full(2, 3 * 1e13 * 1e-14))


def test_sliced_rle_ignores_the_indices_of_a_block_with_one_value(check):
    values = np.array([7, 8, 9, 10, 11], "i4")
    indices = np.concatenate([np.arange(1024) // 512, np.full(1024, 77), np.arange(1024) % 2])
    children = [plain(values), plain(indices.astype("u1")), plain(np.array([40, 42, 43], "u8"))]
    array = Array("fastlanes.rle", message({1: 5, 2: 3072, 4: 3, 5: 3, 6: 500}), children=children)
    expected = np.concatenate([np.repeat(values[:3], [512, 512, 1024]), np.tile(values[3:], 512)])
    check(array, expected[500:3000])


@pytest.mark.parametrize("nullable", [False, True])
@pytest.mark.parametrize("dtype", craft.PTYPES[:8])
def test_delta(check, dtype, nullable):
    rng = np.random.default_rng([craft.ptype(dtype), nullable])
    for _ in range(8):
        check(*random_delta(rng, dtype, nullable), nullable)


@pytest.mark.parametrize(
    ("inner", "fields", "cause"),
    [
        ([plain(np.arange(1024) % 3 > 0)], {1: 1024}, "order that depends on the release"),
        ([], {1: 1024, 3: 1}, "validity is missing"),
        ([], {1: 1024, 2: 25}, "fastlanes.delta.*lies outside 1024 rows"),
        ([], {1: 1000}, "early form"),
    ],
)
def test_delta_that_cannot_be_read(inner, fields, cause):
    children = [plain(random("u4", 32)), plain(random("u4", 1024), *inner)]
    array = Array("fastlanes.delta", message(fields), [], children)
    with pytest.raises(capi.Error, match=cause):
        capi.File(craft.column_file(number_type("u4", nullable=True), array, 1000)).read()


def test_a_table_in_flat_segments_with_null_rows():
    a, b, valid = np.arange(10, dtype="i4"), np.arange(10.0), np.arange(10) % 4 != 0
    dtype = craft.struct_type(
        {"a": number_type("i4"), "other": number_type("u1"), "b": number_type("f8")}, nullable=True
    )
    rows = Array("vortex.struct", children=[plain(valid), plain(a), Array("unheard.of"), plain(b)])
    file = capi.File(
        craft.file(dtype, Layout("vortex.chunked", 20, [flat(rows, 10), flat(rows, 10)]))
    )
    expected = [{"b": float(i), "a": i} if i % 4 else None for i in range(10)] * 2
    assert file.read_struct(columns=["b", "a"], rows=(3, 18)).to_pylist() == expected[3:18]


def test_durations_and_unknown_extensions():
    def extension(name, metadata):
        return craft.dtype_of(9, {0: name, 1: number_type("i8"), 2: metadata})

    values = np.array([5, -6])
    dtype = craft.struct_type(
        {"d": extension("vortex.duration", b"\2"), "e": extension("x.y", b"")}
    )
    columns = [flat(Array("vortex.ext", children=[plain(values)]), 2) for _ in range(2)]
    read = capi.File(craft.file(dtype, Layout("vortex.struct", 2, columns))).read()
    assert_same_table(read, pa.table({"d": pa.array(values, pa.duration("ms")), "e": values}))
