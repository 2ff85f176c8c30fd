"""The scheduler: reading ahead, order, late reading of columns, remote reads, forks and exits."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import lanefold as lf
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import vortex
from helpers import capi, craft
from helpers.remote import Remote
from test_read_errors import fails
from test_read_strings import BINARY, varbin

ROWS, CHUNKS = 50_000, 40
PATIENCE = 60  # seconds; only a test that fails waits this long


def chunked(values, rows=ROWS):
    parts = [values[at : at + rows] for at in range(0, len(values), rows)]
    flats = [craft.flat(craft.plain(part), len(part)) for part in parts]
    return craft.Layout("vortex.chunked", len(values), flats)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Columns with chunks of different lengths, and no statistics."""
    rng = np.random.default_rng(1)
    columns = {
        "key": rng.permutation(ROWS * CHUNKS).astype("i4"),
        "row": np.arange(ROWS * CHUNKS),
        "real": rng.normal(size=ROWS * CHUNKS),
    }
    kinds = craft.struct_type({k: craft.number_type(v.dtype.str[1:]) for k, v in columns.items()})
    layouts = list(map(chunked, columns.values(), [3 * ROWS, ROWS, ROWS + 1234]))
    path = tmp_path_factory.mktemp("pipeline") / "file"
    path.write_bytes(craft.file(kinds, craft.Layout("vortex.struct", ROWS * CHUNKS, layouts)))
    return pa.table(columns), path


def every_way(file, **options):
    yield file.read(**options)
    yield file.read_at_once(**options)
    for sizes in {}, {"batch_rows": 77_777}, {"memory_budget": 8 << 20}:
        yield file.stream(**options, **sizes).read_all()


@pytest.mark.parametrize("columns", [["real", "row"], ["row", "key"]])
@pytest.mark.parametrize("kept", [0, 3, 30, 100_000])
def test_other_columns_are_read_only_where_rows_survive(stored, columns, kept):
    table, path = stored
    remote = Remote(path)
    expected = table[5:].filter(pc.field("key") < kept).select(columns)
    most = table["key"].nbytes + min(kept, CHUNKS) * 2 * 8.3 * ROWS + 100_000
    for read in every_way(remote.file, columns=columns, where=f"key < {kept}", rows=(5, 2**60)):
        assert read.to_pydict() == expected.to_pydict()
        assert sum(remote.reads) < most
        remote.reads.clear()
    total = pc.sum(expected["row"]).as_py()
    assert remote.file.query("sum(row), count(real)", f"key < {kept}", rows=(5, 2**60))[0] == total
    assert sum(remote.reads) < most


@pytest.mark.parametrize("kept", [0, 2, 5000])
def test_a_large_column_is_tested_in_parts(stored, kept):
    """For a GPU, each 4 MiB of it has a mask of its own."""
    table, path = stored
    real = table["real"][1001:].to_numpy()
    bound = float(np.sort(real)[kept])
    read = capi.File(path).read(columns=["row"], where=f"real < {bound:.20e}", rows=(1001, 2**60))
    assert read["row"].to_pylist() == list(np.flatnonzero(real < bound) + 1001)


def test_a_condition_on_a_file_that_keeps_its_columns_together():
    columns = {"a": np.arange(9), "b": np.arange(9) % 3, "c": -np.arange(9)}
    kinds = craft.struct_type({name: craft.number_type("i8") for name in columns})
    rows = craft.Array("vortex.struct", children=list(map(craft.plain, columns.values())))
    file = capi.File(craft.file(kinds, craft.flat(rows, 9)))
    for read in every_way(file, columns=["c", "a"], where="b = 1"):
        assert read.to_pydict() == {"c": [-1, -4, -7], "a": [1, 4, 7]}


def test_a_scan_reads_ahead_within_its_budget(stored):
    data, offsets, progress = stored[1].read_bytes(), [], threading.Condition()

    def read(at, size):
        with progress:
            offsets.append((at, size))
            progress.notify()
        return data[at : at + size]

    batches = capi.File(read, len(data)).batches(
        columns=["row"], batch_rows=ROWS, memory_budget=12 << 20
    )
    offsets.clear()
    assert next(batches)["row"][0].as_py() == 0
    with progress:
        assert progress.wait_for(lambda: len(offsets) >= 4, PATIENCE)
    batches.close()
    assert sum(size for _, size in offsets) <= 2 << 20


def test_remote_reads_are_merged_and_wait_together(stored):
    table, path = stored
    data, sizes, together = path.read_bytes(), [], threading.Barrier(8, timeout=PATIENCE)
    arrivals = iter(range(10**6))

    def read(at, size):
        if size > 1 << 16:  # not the footer
            sizes.append(size)
            if next(arrivals) < together.parties:
                together.wait()
        return data[at : at + size]

    assert capi.File(read, len(data)).read_at_once().columns == table.columns
    assert not together.broken
    assert len(sizes) < CHUNKS
    assert max(sizes) <= 4 << 20


def test_a_failed_read_comes_after_the_rows_before_it(stored):
    table, path = stored
    data = path.read_bytes()
    bad = data.index(table["row"].to_numpy()[7 * ROWS :][:4].tobytes())

    def read(at, size):
        if at <= bad < at + size:
            raise OSError("timed out")
        return data[at : at + size]

    batches = capi.File(read, len(data)).batches(columns=["row"], batch_rows=ROWS)
    assert [next(batches)["row"][0].as_py() for _ in range(7)] == list(range(0, 7 * ROWS, ROWS))
    with fails(capi.IO, "remote: column 'row': .*timed out"):
        next(batches)


def test_rows_that_grow_make_batches_shrink():
    chunks = [[b"a"] * 50_000] * 4 + [[bytes([i]) * 3000] * 100 for i in range(60)]
    rows = [row for chunk in chunks for row in chunk]
    wide = craft.Array("vortex.constant", buffers=[craft.message({8: b"w" * 5000})])
    layouts = [craft.flat(varbin(chunk), len(chunk)) for chunk in chunks] + [craft.flat(wide, 9000)]
    file = capi.File(craft.file(BINARY, craft.Layout("vortex.chunked", len(rows) + 9000, layouts)))
    batches, again = (list(file.batches(memory_budget=6 << 20)) for _ in range(2))
    assert pa.concat_tables(batches)["value"].to_pylist() == rows + [b"w" * 5000] * 9000
    assert max(batch.nbytes for batch in batches) <= 2 << 20
    assert list(map(len, batches)) == list(map(len, again))


@pytest.mark.parametrize("budget", [0, 200_000])
def test_a_dictionary_serves_many_batches(write_vortex, budget):
    """It is decoded once for them all, unless it would take much of the budget."""
    words = pa.array(["a" * 6000, None, "b" * 6000, "cd"])
    codes = np.random.default_rng(2).choice([1, 3], 6000)
    codes[[5, 2500, 5999]] = 0, 2, 0
    table = pa.table({"word": words.take(codes)})
    batches = capi.File(write_vortex(table)).batches(batch_rows=2000, memory_budget=budget)
    assert pa.concat_tables(batches)["word"].to_pylist() == table["word"].to_pylist()


def test_float_sums_repeat(stored):
    table, path = stored
    sums = {capi.File(path).query("sum(real)", memory_budget=4 << 20)[0] for _ in range(5)}
    assert list(sums) == [pytest.approx(pc.sum(table["real"]).as_py())]


def run(code, *arguments, prefix=()):
    env = os.environ | {"PYTHONPATH": f"{Path(__file__).parent}:{os.environ['PYTHONPATH']}"}
    command = [*prefix, sys.executable, "-W", "ignore", "-c", code, *arguments]
    done = subprocess.run(command, capture_output=True, env=env, timeout=10 * PATIENCE, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


FORK = """
import os, sys, lanefold as lf, numpy as np
lf.configure(threads=4)
batches = lf.batches(sys.argv[1], ["row", "real"], device="cpu", batch_rows=30_000)
first = len(next(batches))
for child in range(6):
    first += len(next(batches))
    if not (pid := os.fork()):
        if child % 2:
            del batches
            os._exit(0)
        break
    assert os.waitpid(pid, 0)[1] == 0
rest = np.concatenate([np.asarray(batch["row"]) for batch in batches])
assert np.array_equal(rest, np.arange(first, 2_000_000))
print("right", flush=True)
"""


def test_a_forked_child_goes_on_with_a_scan_or_drops_it(stored):
    assert run(FORK, stored[1]) == "right\n" * 4


EXIT = """
import ctypes, sys, lanefold as lf
lf.configure(threads=4)
batches = lf.batches(sys.argv[1], device=sys.argv[2], batch_rows=30_000)
print(len(next(batches)), flush=True)
if sys.argv[3] == "at once":
    ctypes.CDLL(None).exit(0)
"""


@pytest.mark.parametrize("how", ["at once", "in order"])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_process_may_exit_in_the_middle_of_a_scan(stored, device, how):
    prefix = [capi.BUILD / "emulate"] if device != capi.DEVICE == "cpu" else []
    if not all(map(os.path.exists, prefix)):
        pytest.skip("the emulator needs x86-64")
    assert run(EXIT, stored[1], device, how, prefix=prefix) == "30000\n"


UNDER_A_LOWER_LIMIT = """
import io, lanefold as lf, pyarrow as pa
lf.write(pa.table({"s": ["ab" * 100_000]}), file := io.BytesIO())
lf.configure(max_decoded_bytes=50_000)
try:
    list(lf.batches(file, device="cpu", memory_budget="1 GB"))
except lf.LimitError as failure:
    print(failure)
"""


def test_a_budget_is_not_blamed_for_a_lower_limit():
    message = run(UNDER_A_LOWER_LIMIT)
    assert "past the limit of 50000" in message
    assert "budget" not in message


IN_PARTS = """
import sys, lanefold as lf, numpy as np
lf.configure(threads=4, max_decoded_bytes="8 MB")
print(np.asarray(lf.read(sys.argv[1], where="key < 1000", device="cpu")["row"]).tolist())
try:
    lf.read(sys.argv[1], where="key >= 1000", device="cpu")
except lf.LimitError:
    print("refused")
"""


def test_a_filtered_read_of_more_than_memory_holds(stored):
    table, path = stored
    expected = table.filter(pc.field("key") < 1000)["row"].to_pylist()
    assert run(IN_PARTS, path) == f"{expected}\nrefused\n"


UNPACKED_IN_PARTS = """
import sys, lanefold as lf
lf.configure(threads=4, max_decoded_bytes="64 MB")
kept = lf.read([sys.argv[1]] * 300, where="row % 1000 = 0", device="cpu")
print(len(kept), open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.parametrize("kind", ["parquet", "compact vortex"])
def test_a_filtered_read_counts_units_at_their_decompressed_size(tmp_path, kind):
    """The files have a few MB, and their strings 600 MB."""
    table = pa.table({"row": range(2000), "text": [f"{row:1000}" for row in range(2000)]})
    if kind == "parquet":
        pq.write_table(table, tmp_path / "t", compression="zstd", use_dictionary=False)
    else:
        vortex.io.VortexWriteOptions.compact().write(table, str(tmp_path / "t"))
    rows, peak_kib = map(int, run(UNPACKED_IN_PARTS, tmp_path / "t").split())
    assert rows == 600
    assert peak_kib < 250_000


def test_the_default_budget_bounds_a_batch_of_repeated_long_rows(tmp_path):
    codes = pa.array(np.arange(30_000) % 2, pa.int8())
    texts = pa.DictionaryArray.from_arrays(codes, ["a" * 20_000, "b" * 20_000])
    lf.write(pa.table({"text": texts}), tmp_path / "long")
    sizes = [(len(batch), batch.nbytes) for batch in lf.batches(tmp_path / "long", device="cpu")]
    assert sum(rows for rows, _ in sizes) == 30_000
    assert max(size for _, size in sizes) <= 256 << 20
