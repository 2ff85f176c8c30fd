"""Strings and nested types in files: those of the stock writer, and crafted ones."""

import struct

import numpy as np
import pyarrow as pa
import pytest
from helpers import arrays, capi, craft, nested
from helpers.compare import assert_same_table
from helpers.craft import Array, message, plain, ptype
from helpers.nested import assert_same_rows

ROWS = 9000
BINARY = craft.dtype_of(6, {0: craft.scalar("?", True)})


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(6)
    return pa.table(nested.strings(rng, ROWS) | nested.nested(rng, ROWS))


def assert_same_columns(actual, expected):
    for name in expected.column_names:
        assert_same_rows(actual[name], expected[name].to_pylist(), expected[name].type, name)


def test_default_files(table, write_vortex):
    path = write_vortex(table)
    file = capi.File(path)
    assert_same_columns(file.read(), table)
    assert_same_columns(file.read(rows=(8000, 8500)), table[8000:8500])
    used = set().union(*map(capi.encodings, capi.inspect(path)["columns"]))
    wanted = [
        "fsst",
        "varbin",
        "dict",
        "constant",
        "sparse",
        "list",
        "listview",
        "fixed_size_list",
        "map",
    ]
    assert used >= {f"vortex.{name}" for name in wanted}


def test_compact_files(table, tmp_path):
    vortex = pytest.importorskip("vortex")
    path = tmp_path / "compact.vortex"
    vortex.io.VortexWriteOptions.compact().write(table, str(path))
    used = set().union(*map(capi.encodings, capi.inspect(path)["columns"]))
    assert used >= {"vortex.zstd", "vortex.pco"}
    assert_same_columns(capi.File(path).read(), table)


def test_batches_have_one_schema(table, write_vortex):
    table = table.select(["text_nulls", "few", "list_text", "map"])
    assert_same_columns(capi.File(write_vortex(table)).stream(batch_rows=2500).read_all(), table)


def test_no_rows(table, write_vortex):
    assert_same_columns(capi.File(write_vortex(table[:0])).read(), table[:0])


def test_lineitem(lineitem):
    source, path = lineitem
    names = [field.name for field in source.schema if "string" in str(field.type)]
    assert_same_table(capi.File(path).read(columns=names), source.select(names))
    assert "vortex.onpair" in capi.encodings(capi.inspect(path)["columns"][-1])


# Crafted encoders. Each gives its parts, so that a test can damage one.

SYMBOLS = [b"ab", b"abc", b"12345678", b"a"]
TOKENS = [bytes([i]) for i in range(256)] + [b"abc", b"sixteen bytes in"]
EDGES = [b"", None, b"\xff", b"twelve bytes", b"thirteen byte", b"\xff" * 300, b"abcab12345678a"]
EDGES += [b"sixteen bytes in" * 200, b"a\xff\xffa"]


def _offsets(rows):
    return np.cumsum([0] + [len(row or b"") for row in rows]).astype(np.uint32)


def _codes(row, tokens):
    while row:
        known = [token for token in tokens if row.startswith(token)]
        yield from [tokens.index(max(known, key=len))] if known else [255, row[0]]
        row = row[max(map(len, known), default=1) :]


def _coded(rows, tokens, dtype):
    by_row = {row: list(_codes(row, tokens)) for row in set(rows)}
    codes = [by_row[row] for row in rows]
    return {
        "codes": np.array([code for row in codes for code in row], dtype),
        "offsets": _offsets(codes),
        "sizes": np.diff(_offsets(rows)),
    }


def _validity(rows):
    return plain(np.array([row is not None for row in rows], bool))


def fsst(rows, damage=dict):
    parts = _coded(rows, SYMBOLS, np.uint8) | {"widths": np.array(list(map(len, SYMBOLS)), "u1")}
    damage(parts)
    symbols = b"".join(symbol.ljust(8, b"\0") for symbol in SYMBOLS)
    buffers = [symbols, parts["widths"].tobytes(), parts["codes"].tobytes()]
    children = [plain(parts["sizes"]), plain(parts["offsets"]), _validity(rows)]
    return Array("vortex.fsst", message({1: ptype("u4"), 2: ptype("u4")}), buffers, children)


def onpair(rows, damage=dict):
    parts = _coded(rows, TOKENS, np.uint16) | {"bounds": _offsets(TOKENS)}
    damage(parts)
    u4 = ptype("u4")
    metadata = message({1: u4, 3: len(TOKENS), 4: len(parts["codes"]), 5: u4, 6: 1, 7: u4})
    children = [plain(parts[name]) for name in ("bounds", "codes", "offsets", "sizes")]
    buffers = [b"".join(TOKENS) + bytes(16)]
    return Array("vortex.onpair", metadata, buffers, [*children, _validity(rows)])


def varbin(rows, damage=dict):
    parts = {"offsets": _offsets(rows) + 3}
    damage(parts)
    buffers = [b"pad" + b"".join(filter(None, rows))]
    children = [plain(parts["offsets"]), _validity(rows)]
    return Array("vortex.varbin", message({1: ptype("u4")}), buffers, children)


def views(rows, damage=dict):
    heaps, words = [b"", b""], []
    for i, row in enumerate(row or b"" for row in rows):
        place = struct.pack("<4sII", row[:4], i % 2, len(heaps[i % 2]))
        words.append(struct.pack("<I12s", len(row), row if len(row) <= 12 else place))
        heaps[i % 2] += row
    parts = {"words": np.frombuffer(bytearray(b"".join(words)), np.uint32)}
    damage(parts)
    return Array("vortex.varbinview", b"", [*heaps, parts["words"].tobytes()], [_validity(rows)])


def zstd(rows, damage=dict):
    body = b"".join(struct.pack("<I", len(row)) + row for row in rows if row is not None)
    parts = {"body": np.frombuffer(bytearray(body), np.uint8), "size": [len(body)]}
    damage(parts)
    frame = message({1: parts["size"][0], 2: sum(row is not None for row in rows)})
    buffers = [pa.compress(parts["body"].tobytes(), "zstd", asbytes=True)]
    return Array("vortex.zstd", message({2: frame}), buffers, [_validity(rows)])


ENCODERS = [fsst, onpair, varbin, views, zstd]


def load_chunks(chunks, folder):
    layouts = [craft.flat(encode(rows), len(rows)) for encode, rows in chunks]
    count = sum(layout.rows for layout in layouts)
    root = craft.Layout("vortex.struct", count, [craft.Layout("vortex.chunked", count, layouts)])
    (folder / "chunks.vortex").write_bytes(craft.file(craft.struct_type({"x": BINARY}), root))
    return arrays.load(folder / "chunks.vortex")


@pytest.mark.parametrize("encode", ENCODERS)
def test_edges(encode):
    rows = EDGES + [EDGES[i] for i in np.random.default_rng(7).integers(0, 7, 1100)]
    file = capi.File(craft.column_file(BINARY, encode(rows), len(rows)))
    assert file.read()["x"].to_pylist() == rows
    assert file.read(rows=(5, 1030))["x"].to_pylist() == rows[5:1030]


def test_chunks_of_every_encoding_make_one_column(tmp_path):
    chunks = [(encode, EDGES[i:] * 30) for i, encode in enumerate(ENCODERS * 2)]
    rows = [row for _, part in chunks for row in part]
    column = load_chunks(chunks, tmp_path)
    assert column.decoded().to_pylist() == rows
    codes = np.random.default_rng(8).integers(0, len(rows), 500)
    assert column.gather(codes).decoded().to_pylist() == [rows[code] for code in codes]


def test_launches_do_not_grow_with_chunks(tmp_path):
    def launches(copies):
        chunks = [(encode, EDGES[:5]) for encode in (fsst, onpair, varbin)] * copies
        return load_chunks(chunks, tmp_path).launches()

    assert launches(60) <= launches(4) + 1  # a long prefix sum takes one more


def _set(part, index, value):
    return lambda parts: parts[part].__setitem__(index, value)


@pytest.mark.parametrize(
    ("encode", "damage"),
    [
        (fsst, _set("codes", -1, 9)),
        (fsst, _set("codes", -1, 255)),
        (fsst, _set("widths", 0, 9)),
        (fsst, _set("sizes", 3, 11)),
        (fsst, _set("sizes", 3, 5000)),
        (fsst, _set("offsets", -1, 1 << 30)),
        (fsst, _set("offsets", 0, 1 << 30)),
        (onpair, _set("codes", 2, 258)),
        (onpair, _set("bounds", 5, 1 << 30)),
        (onpair, _set("bounds", -1, 280)),
        (onpair, _set("sizes", -2, 0)),
        (varbin, _set("offsets", 4, 0)),
        (varbin, _set("offsets", -1, 1 << 30)),
        (views, _set("words", 4 * 4, 1 << 31)),
        (views, _set("words", 4 * 4 + 2, 2)),
        (views, _set("words", 4 * 6 + 3, 30)),
        (zstd, _set("body", 2, 1)),
        (zstd, _set("size", 0, 7)),
        (zstd, _set("size", 0, 1 << 40)),
    ],
)
def test_damage_is_an_error(encode, damage):
    with pytest.raises(capi.Error) as failure:
        capi.File(craft.column_file(BINARY, encode(EDGES, damage), len(EDGES))).read()
    assert failure.value.status == capi.CORRUPT


@pytest.mark.parametrize("encode", [fsst, onpair])
def test_a_damaged_offset_of_codes_never_gives_other_text(encode):
    """Only the offsets at the ends of a batch are read, and each back end has its own batches."""
    rows = [b"abc" * (i % 4) + b"%d" % i for i in range(600)]
    for row in 0, 1, 30, 255, 256, 300, 599, 600:
        offset = _coded(rows, SYMBOLS if encode is fsst else TOKENS, int)["offsets"][row]
        for value in 0, offset + 1, 1 << 30:
            array = encode(rows, _set("offsets", row, value))
            try:
                read = capi.File(craft.column_file(BINARY, array, len(rows))).read()
            except capi.Error as failure:
                if failure.status != capi.CORRUPT:
                    raise
            else:
                assert read["x"].to_pylist() == rows


def test_garbage_under_a_null_is_no_error():
    array = views(EDGES, _set("words", slice(4, 8), 0xFFFFFFF0))
    assert capi.File(craft.column_file(BINARY, array, len(EDGES))).read()["x"].to_pylist() == EDGES


@pytest.mark.parametrize("valid", [True, False])
def test_a_list_that_leaves_its_elements(valid):
    dtype = craft.dtype_of(8, {0: craft.number_type("u1"), 1: craft.scalar("?", True)})
    parts = [[7, 8, 9], [1, 2, 0], [2, 200, 1]]
    children = [plain(np.array(part, np.uint8)) for part in parts]
    children.append(plain(np.array([True, valid, True])))
    file = capi.File(
        craft.column_file(dtype, Array("vortex.listview", message({1: 3}), [], children), 3)
    )
    if valid:
        with pytest.raises(capi.Error, match="offsets or lengths"):
            file.read()
    else:
        assert file.read()["x"].to_pylist() == [[8, 9], None, [7]]
