"""Data in the amounts at which it is read in other ways. Without a GPU, on the emulator."""

import os
import subprocess
import sys
import time

import lanefold as lf
import numpy as np
import pyarrow as pa
import pytest
from helpers import capi, craft
from helpers.compare import assert_same_table
from test_read_strings import BINARY, EDGES, fsst, onpair, varbin

PREFIX = [capi.BUILD / "emulate"] if capi.DEVICE == "cpu" else []
READ = """
import os, sys, lanefold as lf, pyarrow as pa
lf.configure(threads=16, max_decoded_bytes=os.getenv("LIMIT"))
how, path, *rows = sys.argv[1:]
table = getattr(lf, how)(path, device="cuda", rows=tuple(map(int, rows)) or None)
table = pa.table((table.decode() if how == "load" else table).to("cpu"))
with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as out:
    out.write(table)
"""

pytestmark = pytest.mark.skipif(
    not all(map(os.path.exists, PREFIX)), reason="the emulator needs x86-64"
)


def read_on_gpu(path, dump, how="read", rows=()):
    """The table, and the source of the kernels that made it."""
    command = [*PREFIX, sys.executable, "-c", READ, how, path, *map(str, rows)]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"LANEFOLD_DUMP": dump})
    assert done.returncode == 0, done.stderr.decode()
    return pa.ipc.open_stream(done.stdout).read_all(), [k.read_text() for k in dump.glob("*.cu")]


def write_chunks(path, encode, chunks):
    encoded = {id(rows): encode(rows) for rows in {id(rows): rows for rows in chunks}.values()}
    layouts = [craft.flat(encoded[id(rows)], len(rows)) for rows in chunks]
    count = sum(map(len, chunks))
    root = craft.Layout("vortex.struct", count, [craft.Layout("vortex.chunked", count, layouts)])
    path.write_bytes(craft.file(craft.struct_type({"x": BINARY}), root))
    return [row for rows in chunks for row in rows]


@pytest.mark.parametrize(("copies", "sink"), [(1, "FewValues"), (72, "ExpandDictionary")])
def test_dictionaries_of_short_values(write_vortex, tmp_path, copies, sink):
    """A dictionary of more than 254 values takes the second sink."""
    rng = np.random.default_rng(11)

    def column(sizes, nulls=0):
        values = np.array([rng.bytes(size) for size in sizes], object)
        return pa.array(rng.choice(values, 5003), mask=rng.random(5003) < nulls)

    columns = {f"all {size}": column([size] * 5) for size in (1, 2, 3, 8, 16, 20)}
    for longest in 1, 4, 7, 16, 17, 24, 32, 33:
        columns[f"up to {longest}"] = column(
            [0, 1, longest // 2, longest, longest] * copies, longest % 2 / 9
        )
    source = pa.table(columns)
    path = write_vortex(source)
    table, kernels = read_on_gpu(path, tmp_path / "dump")
    assert sum(f"Sink = {sink}" in kernel for kernel in kernels) >= 6  # widths
    assert_same_table(table, source)
    assert_same_table(pa.table(lf.read(path, device="cpu")), source)


def test_onpair_in_wide_blocks(tmp_path):
    rng = np.random.default_rng(12)
    rows = [EDGES[i] for i in rng.choice([0, 1, 2, 3, 4, 6], 17_001)] + EDGES
    copies = 2 if PREFIX else 200  # it goes by the multiprocessors
    rows = write_chunks(tmp_path / "wide", onpair, [rows] * copies)
    table, kernels = read_on_gpu(tmp_path / "wide", tmp_path / "dump", "load")
    assert any("strings/onpair.cuh" in kernel for kernel in kernels)
    assert table["x"].to_pylist() == rows


def test_many_chunks_are_planned_side_by_side(tmp_path, monkeypatch):
    chunks = [[b"12345678" * 256, *EDGES[i:5]] for i in range(5)]
    rows = write_chunks(tmp_path / "many", fsst, chunks * 420)
    monkeypatch.setenv("LIMIT", "8 MB")  # the threads share the slack
    assert read_on_gpu(tmp_path / "many", tmp_path / "dump")[0]["x"].to_pylist() == rows
    assert pa.array(lf.read(tmp_path / "many", device="cpu")["x"]).to_pylist() == rows


@pytest.mark.parametrize("how", ["read", "load"])
@pytest.mark.parametrize("rows", [(), (33, 500)])
def test_a_large_column_is_read_in_parts(tmp_path, rows, how):
    rng = np.random.default_rng(13)
    chunks = [[rng.bytes(100_000), None if i > 100 else b"", b"%d" % i] for i in range(340)]
    expected = write_chunks(tmp_path / "large", varbin, chunks)[slice(*rows or [None])]
    table, _ = read_on_gpu(tmp_path / "large", tmp_path / "dump", how, rows)
    assert table["x"].to_pylist() == expected


@pytest.mark.parametrize("cancel_at", [0.7, 2])
def test_progress_goes_on_after_the_callers_own_morsel(cancel_at):
    """The caller starts with the small column, and another thread with the large one."""
    rows, chunks, shares = 1 << 18, 130, []

    def column(kind):
        parts = [craft.flat(craft.plain(np.ones(rows, kind)), rows) for _ in range(chunks)]
        return craft.Layout("vortex.chunked", rows * chunks, parts)

    def slowly(at, size):
        time.sleep(size / 1e9)
        return data[at : at + size]

    def progress(done, total):
        shares.append(done / total)
        return shares[-1] < cancel_at

    kinds = craft.struct_type({kind: craft.number_type(kind) for kind in ("u1", "u4")})
    root = craft.Layout("vortex.struct", rows * chunks, [column("u1"), column("u4")])
    data = craft.file(kinds, root)
    file = capi.File(slowly, len(data), device="cpu")
    if cancel_at > 1:
        assert file.read_at_once(progress=progress).num_rows == rows * chunks
        assert 0.7 < shares[-1] <= 1
    else:
        with pytest.raises(capi.Error, match="cancelled"):
            file.read_at_once(progress=progress)
        assert shares[-2] < cancel_at <= shares[-1]
    assert shares == sorted(shares)


def counting_columns(rows):
    """Three columns of which two fill a morsel: their type, and their arrays."""
    kinds = {name: craft.number_type("u8") for name in "abc"}
    return kinds, [craft.plain(np.arange(rows, dtype="u8")) for _ in kinds]


@pytest.mark.parametrize("how", ["read", "load"])
@pytest.mark.parametrize("chosen", [None, (5, 5)])
def test_morsels_keep_a_nullable_root_that_has_no_nulls(tmp_path, how, chosen):
    rows = 3 << 20
    kinds, arrays = counting_columns(rows)
    valid = craft.Array("vortex.constant", buffers=[craft.message({2: 1})])
    root = craft.Layout("vortex.struct", rows, [craft.flat(a, rows) for a in (valid, *arrays)])
    (tmp_path / "file").write_bytes(craft.file(craft.struct_type(kinds, True), root))
    table = getattr(lf, how)(tmp_path / "file", device="cpu", rows=chosen)
    assert pa.field(table).nullable


def test_a_file_that_keeps_its_columns_together_is_read_once():
    rows, sizes = 3 << 20, []
    kinds, arrays = counting_columns(rows)
    apart = craft.Layout("vortex.struct", rows, [craft.flat(a, rows) for a in arrays])
    together = craft.flat(craft.Array("vortex.struct", children=arrays), rows)
    first, second = (craft.file(craft.struct_type(kinds), root) for root in (apart, together))

    def counted(at, size):
        sizes.append(size)
        return second[at : at + size]

    files = [capi.File(first), capi.File(counted, len(second))]
    table = capi.File(files, device="cpu").read_at_once()
    assert np.array_equal(table["c"], np.tile(np.arange(rows), 2))
    assert sum(sizes) < 1.1 * len(second)


def write_log(path, nulls):
    """Lines that repeat long phrases, for which compact mode chooses zstd."""
    vortex = pytest.importorskip("vortex")
    rng = np.random.default_rng(21)
    phrases = [rng.bytes(150).hex() for _ in range(40)]
    lines = [
        f"{i} {phrases[k]}"[: 400 * (i % 97 > 0)] for i, k in enumerate(rng.integers(0, 40, 25_000))
    ]
    table = pa.table({"line": pa.array(lines, mask=rng.random(len(lines)) < nulls)})
    vortex.io.VortexWriteOptions.compact().write(table, str(path))
    return table


@pytest.mark.parametrize(("how", "nulls"), [("read", 0), ("load", 0.3)])
def test_zstd_strings_are_decompressed_by_kernels(tmp_path, how, nulls):
    table = write_log(path := tmp_path / "log.vortex", nulls)
    read, kernels = read_on_gpu(path, tmp_path / "kernels", how)
    assert_same_table(read, table)
    assert any("frame_rows" in kernel for kernel in kernels)


def test_a_damaged_zstd_frame_is_located(tmp_path):
    write_log(path := tmp_path / "log.vortex", 0)
    magic = bytes.fromhex("28b52ffd")
    path.write_bytes(path.read_bytes().replace(magic, bytes(4), 1))
    with pytest.raises(AssertionError, match=r"log\.vortex: column 'line'.*zstd data is damaged"):
        read_on_gpu(path, tmp_path / "kernels")
