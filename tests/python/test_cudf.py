"""Tables to and from pylibcudf, without leaving the GPU."""

import gc
from decimal import Decimal

import lanefold as lf
import pyarrow as pa
import pytest

plc = pytest.importorskip("pylibcudf")
if lf.Table({"x": [1]}).to("auto").device == "cpu":
    pytest.skip("there is no GPU", allow_module_level=True)

ROWS = 200


def column(make, kind):
    return pa.array([None if row % 7 == 3 else make(row) for row in range(ROWS)], kind)


TABLE = pa.table(
    {
        "dense": pa.array(range(ROWS)),
        "integer": column(lambda row: row - 100, pa.int16()),
        "real": column(lambda row: row / 8, pa.float64()),
        "flag": column(lambda row: row % 3 == 0, pa.bool_()),
        "price": column(lambda row: Decimal(row) / 100, pa.decimal128(15, 2)),
        "day": column(lambda row: row, pa.date32()),
        "text": column(lambda row: "é" * (row % 20), pa.string()),
        "numbers": column(lambda row: [row, None][: row % 3], pa.list_(pa.int32())),
        "words": column(lambda row: ["", None, str(row)][: row % 4], pa.list_(pa.string())),
    }
)

# The offsets fall inside a byte of validity, and past its first 64 bits.
slices = pytest.mark.parametrize(("first", "end"), [(0, ROWS), (3, 150), (67, ROWS), (5, 5)])


def values_of(table):
    """cuDF keeps neither names nor a decimal's precision, so only values are compared."""
    return [column.to_pylist() for column in table.columns]


@slices
@pytest.mark.parametrize("compressed", [False, True])
def test_to_cudf(first, end, compressed):
    ours = lf.Table(TABLE).to("cuda")
    ours = (lf.compress(ours) if compressed else ours)[first:end]
    theirs = plc.Table.from_arrow(ours)
    del ours
    gc.collect()
    assert values_of(theirs.to_arrow()) == values_of(TABLE[first:end])


@slices
def test_from_cudf(first, end):
    (theirs,) = plc.copying.slice(plc.Table.from_arrow(TABLE), [first, end])
    ours = lf.Table(theirs, names=TABLE.column_names)
    del theirs
    gc.collect()
    assert ours.device == "cuda:0"
    assert pa.table(ours).to_pydict() == TABLE[first:end].to_pydict()
    count = pa.table(ours.query("count(text) as n"))["n"][0].as_py()
    assert count == end - first - TABLE[first:end]["text"].null_count


def test_a_sliced_column_from_cudf():
    (theirs,) = plc.copying.slice(plc.Column.from_arrow(TABLE["words"].chunk(0)), [67, 150])
    assert pa.array(lf.Column(theirs)).to_pylist() == TABLE["words"][67:150].to_pylist()
