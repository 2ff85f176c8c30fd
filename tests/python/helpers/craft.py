"""Builds Vortex files node by node, for what the stock writer does not produce: rare encodings,
sliced arrays, and damage. It shares no code with the library."""

import struct
from dataclasses import dataclass, field

import numpy as np

PTYPES = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]


@dataclass
class Items:
    """A FlatBuffers vector of scalars or structs."""

    data: bytes
    count: int


class Scalar(bytes):
    """A field that a FlatBuffers table holds inline."""


def scalar(code, value):
    return Scalar(struct.pack("<" + code, value))


def flatbuffer(root):
    """Tables are dicts by field id, vectors of tables are lists. Siblings may be one object."""
    out = bytearray(4)

    def align(ahead=0):
        out.extend(bytes(-(len(out) + ahead) % 8))

    def link(at, value, written):
        if id(value) not in written:
            written[id(value)] = write(value)
        struct.pack_into("<I", out, at, written[id(value)] - at)

    def write_table(table):
        slots = [8 + 8 * i if i in table else 0 for i in range(max(table, default=-1) + 1)]
        align()
        vtable = len(out)
        out.extend(
            struct.pack(f"<{2 + len(slots)}H", 4 + 2 * len(slots), 8 + 8 * len(slots), *slots)
        )
        align()
        at = len(out)
        out.extend(struct.pack("<i4x", at - vtable) + bytes(8 * len(slots)))
        for number, value in table.items():
            if isinstance(value, Scalar):
                out[at + slots[number] : at + slots[number] + len(value)] = value
            else:
                link(at + slots[number], value, {})
        return at

    def write(value):
        if isinstance(value, dict):
            return write_table(value)
        align(4)
        at = len(out)
        if isinstance(value, list):
            out.extend(struct.pack("<I", len(value)) + bytes(4 * len(value)))
            written = {}
            for i, item in enumerate(value):
                link(at + 4 + 4 * i, item, written)
            return at
        value = value.encode() if isinstance(value, str) else value
        value = Items(value, len(value)) if isinstance(value, bytes) else value
        out.extend(struct.pack("<I", value.count) + value.data + b"\0")
        return at

    link(0, root, {})
    align()
    return bytes(out)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(fields):
    """A protobuf message, from integers and bytes by field number."""
    return b"".join(
        varint(number << 3 | 2) + varint(len(value)) + value
        if isinstance(value, bytes)
        else varint(number << 3) + varint(value)
        for number, value in fields.items()
    )


def signed(number):
    """A ScalarValue."""
    return message({3: (number << 1) ^ (number >> 63)})


def ptype(dtype):
    return PTYPES.index(np.dtype(dtype).str[1:])


def dtype_of(tag, member):
    return {0: scalar("B", tag), 1: member}


def number_type(dtype, nullable=False):
    if np.dtype(dtype) == bool:
        return dtype_of(2, {0: scalar("?", nullable)})
    return dtype_of(3, {0: scalar("B", ptype(dtype)), 1: scalar("?", nullable)})


def struct_type(fields, nullable=False):
    return dtype_of(7, {0: list(fields), 1: list(fields.values()), 2: scalar("?", nullable)})


@dataclass
class Array:
    id: str
    metadata: bytes = b""
    buffers: list = field(default_factory=list)
    children: list = field(default_factory=list)


def plain(values, *validity):
    if values.dtype == bool:
        bits = np.packbits(values, bitorder="little").tobytes()
        return Array("vortex.bool", buffers=[bits], children=list(validity))
    return Array("vortex.primitive", buffers=[values.tobytes()], children=list(validity))


@dataclass
class Layout:
    id: str
    rows: int
    children: list = field(default_factory=list)
    array: Array | None = None
    metadata: bytes = b""


def flat(array, rows):
    return Layout("vortex.flat", rows, array=array)


def _index(ids, name):
    return scalar("H", ids.setdefault(name, len(ids)))


def _segment(array, ids, misalign):
    body, specs = bytearray(), []

    def node(array):
        first = len(specs)
        for buffer in array.buffers:
            padding = -len(body) % 8 + misalign
            specs.append(struct.pack("<HBBI", padding, 0 if misalign else 3, 0, len(buffer)))
            body.extend(bytes(padding) + buffer)
        indices = np.arange(first, len(specs), dtype="<u2")
        return {
            0: _index(ids, array.id),
            1: array.metadata,
            3: Items(indices.tobytes(), len(indices)),
            2: [node(child) for child in array.children],
        }

    root = node(array)
    tree = flatbuffer({0: root, 1: Items(b"".join(specs), len(specs))})
    return bytes(body) + bytes(-len(body) % 8) + tree + struct.pack("<I", len(tree))


def file(dtype, root, misalign=0):
    """The bytes of a file. A Layout that occurs twice among siblings is stored once."""
    out = bytearray(b"VTXF")
    array_ids, layout_ids, segments, tables = {}, {}, [], {}

    def append(data):
        out.extend(bytes(-len(out) % 8))
        out.extend(data)
        return len(out) - len(data), len(data)

    def table(layout):
        if id(layout) not in tables:
            fields = {0: _index(layout_ids, layout.id), 1: scalar("Q", layout.rows)}
            fields |= {2: layout.metadata, 3: [table(child) for child in layout.children]}
            if layout.array:
                fields[4] = Items(struct.pack("<I", len(segments)), 1)
                extent = append(_segment(layout.array, array_ids, misalign))
                segments.append(struct.pack("<QIB3x", *extent, 3))
            tables[id(layout)] = fields
        return tables[id(layout)]

    def entry(root_table):
        offset, size = append(flatbuffer(root_table))
        return {0: scalar("Q", offset), 1: scalar("I", size), 2: scalar("B", 3)}

    layout = table(root)
    footer = {
        0: [{0: name} for name in array_ids],
        1: [{0: name} for name in layout_ids],
        2: Items(b"".join(segments), len(segments)),
    }
    postscript = flatbuffer({0: entry(dtype), 1: entry(layout), 3: entry(footer)})
    return bytes(out) + postscript + struct.pack("<HH", 1, len(postscript)) + b"VTXF"


def column_file(dtype, array, rows, misalign=0):
    """A file with the one column "x"."""
    layout = Layout("vortex.struct", rows, [flat(array, rows)])
    return file(struct_type({"x": dtype}), layout, misalign)


ORDER = np.array([0, 4, 2, 6, 1, 5, 3, 7])


def lane_positions(bits):
    """[r, l] is where a FastLanes block holds row r of lane l."""
    row, lane = np.indices((bits, 1024 // bits))
    return 16 * ORDER[row // 8] + 128 * (row % 8) + lane


def pack(values, width):
    """FastLanes bit-packing of the low bits of unsigned `values`."""
    bits = 8 * values.itemsize
    blocks = np.pad(values, (0, -len(values) % 1024)).reshape(-1, 1024)
    lanes = blocks[:, lane_positions(bits)].transpose(0, 2, 1)
    stream = (lanes[..., None] >> np.arange(width, dtype=values.dtype) & 1).astype(np.uint8)
    words = stream.reshape(len(blocks), 1024 // bits, width, bits).transpose(0, 2, 1, 3)
    return np.packbits(words, bitorder="little").tobytes()
