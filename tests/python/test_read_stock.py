"""Files that vortex-data writes with its default settings equal their source, bit for bit."""

import functools

import numpy as np
import pyarrow as pa
import pytest
from helpers import capi, samples
from helpers.compare import assert_same_table

ROWS = 20_011
PATTERNS = ["required", "none", "some", "runs", "most", "all"]


@pytest.fixture(scope="module")
def sample(write_vortex):
    required = samples.fixed_width(ROWS)

    @functools.cache
    def make(pattern):
        table = required if pattern == "required" else samples.with_nulls(required, pattern)
        return table, write_vortex(table)

    return make


def fixed_width_names(table):
    return [field.name for field in table.schema if "string" not in str(field.type)]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_fixed_width_type(sample, pattern):
    table, path = sample(pattern)
    file = capi.File(path)
    read = file.read()
    assert_same_table(read, table)
    assert read.schema == table.schema == file.schema()


def test_the_samples_reach_every_encoding(sample):
    reached = set()
    for pattern in PATTERNS:
        for column in capi.inspect(sample(pattern)[1])["columns"]:
            reached |= capi.encodings(column)
    names = "alp alprd bool constant datetimeparts decimal decimal_byte_parts dict ext masked "
    names += "primitive runend sequence sparse zigzag zoned"
    expected = {f"vortex.{name}" for name in names.split()}
    assert reached >= expected | {"fastlanes.bitpacked", "fastlanes.for", "fastlanes.rle"}


@pytest.mark.parametrize("pattern", ["required", "some", "runs"])
def test_slices_at_any_offset(sample, pattern):
    table, path = sample(pattern)
    file = capi.File(path)
    ranges = [(0, 0), (0, 1), (3, 70), (1000, 2060), (1023, 1025), (8191, ROWS), (ROWS - 1, ROWS)]
    for first, end in ranges:
        assert_same_table(file.read(rows=(first, end)), table[first:end])


@pytest.mark.parametrize("rows", [0, 1, 2, 1023, 1024, 1025])
def test_short_tables(sample, write_vortex, rows):
    table = sample("some")[0][:rows]
    assert_same_table(capi.File(write_vortex(table)).read(), table)


def test_chunks_of_differing_encodings(write_vortex):
    wide = list(samples.integers(np.random.default_rng(4), 140_000, "i8").values())
    # So many distinct values that the dictionary layout closes one dictionary and opens another.
    codes = np.repeat(np.arange(sum(map(len, wide)) // 20) * 7919, 20)
    table = pa.table({"mixed": pa.chunked_array(wide), "dictionaries": codes ^ np.roll(codes, 7)})
    path = write_vortex(table)
    assert "vortex.chunked" in capi.encodings(capi.inspect(path)["columns"][0])
    file = capi.File(path)
    assert_same_table(file.read(), table)
    assert_same_table(file.read(rows=(131_071, 1_400_003)), table[131_071:1_400_003])


def test_nested_structs(write_vortex):
    rows = np.arange(5000)
    inner = pa.StructArray.from_arrays([pa.array(rows * 0.25)], ["z"], mask=pa.array(rows % 5 == 0))
    outer = pa.StructArray.from_arrays(
        [pa.array(rows, mask=rows % 7 == 0), inner], ["a", "b"], mask=pa.array(rows % 3 == 0)
    )
    table = pa.table({"s": outer, "n": rows})
    assert_same_table(capi.File(write_vortex(table)).read(rows=(3, 4001)), table[3:4001])


def test_a_bare_array_is_the_column_value(write_vortex):
    vortex = pytest.importorskip("vortex")
    values = pa.array([1, None, 3])
    read = capi.File(write_vortex(vortex.array(values))).read()
    assert_same_table(read, pa.table({"value": values}))


@pytest.mark.parametrize("data_set", ["flights", "lineitem"])
def test_real_data(request, data_set):
    table, path = request.getfixturevalue(data_set)
    names = fixed_width_names(table)
    assert_same_table(capi.File(path).read(columns=names), table.select(names))


def test_the_bundled_file():
    vortex = pytest.importorskip("vortex")
    path = capi.ROOT / "examples" / "data" / "flights.vortex"
    table = vortex.open(str(path)).to_arrow().read_all()
    names = fixed_width_names(table)
    assert_same_table(capi.File(path).read(columns=names), table.select(names))
