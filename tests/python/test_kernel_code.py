"""Checks on the machine code that the real NVRTC makes. They need no GPU."""

import os
import subprocess
import sys

import pytest
from helpers import capi


def inspect_kernels(folder):
    compiled = subprocess.run([capi.BUILD / "compile_kernels", folder, "90"])
    if compiled.returncode == 77:
        pytest.skip("NVRTC is not installed")
    assert compiled.returncode == 0
    command = [sys.executable, capi.ROOT / "bench/kernels.py", folder]
    return subprocess.run(command, capture_output=True, text=True)


def check_kernels(folder):
    done = inspect_kernels(folder)
    assert done.returncode == 0, done.stderr


def dump_kernels(folder, *command):
    environment = os.environ | {"LANEFOLD_DUMP": str(folder)}
    subprocess.run([capi.BUILD / "emulate", *command], check=True, env=environment)


def test_no_hot_kernel_spills(tmp_path):
    """The hot kernels are those of the benchmark's quick set, which the emulator checks too."""
    options = "--device=cuda", "--quick", "--check", "--rows=65536"
    dump_kernels(tmp_path, capi.BUILD / "lanefold_bench", *options)
    check_kernels(tmp_path)


LONG_CASE = """
import lanefold as lf, numpy as np, pyarrow as pa
keys = np.arange(3000) % 120
table = lf.Table(pa.table({"k": pa.chunked_array(np.split(keys, 3))})).to("cuda")
branches = " ".join(f"when {i} then {i * i}" for i in range(100))
found = pa.array(table.eval(f"case k {branches} else -1 end").decode())
assert np.array_equal(found, np.where(keys < 100, keys * keys, -1))
"""


def test_a_long_expression_takes_little_local_memory(tmp_path):
    """An H100 sets each byte of it aside 270,000 times, so 40 kB would take 11 GB."""
    dump_kernels(tmp_path, sys.executable, "-c", LONG_CASE)
    rows = inspect_kernels(tmp_path).stdout.splitlines()[2:]
    assert max(int(row.split("|")[-2]) for row in rows) < 256


WIDE_TABLE = """
import lanefold as lf, numpy as np, pyarrow as pa, tempfile
random, chunks, names = np.random.default_rng(0), 12, [f"c{i}" for i in range(40)]
shape = len(names), chunks * 8192
in_some_chunks = lambda: np.repeat(random.random((len(names), chunks)) < 0.5, 8192, axis=1)
values = random.integers(0, 1000, shape)
values[in_some_chunks() & (random.random(shape) < 0.005)] = 10**9
nulls = in_some_chunks() & (random.random(shape) < 0.1)
values[nulls] = 0
with tempfile.TemporaryDirectory() as folder:
    columns = [pa.array(column, mask=mask) for column, mask in zip(values, nulls)]
    lf.write(pa.table(columns, names), folder + "/wide.vortex", chunk_rows=8192)
    table = lf.load(folder + "/wide.vortex", device="cuda")
first_row = lambda answer: list(pa.table(answer).to_pylist()[0].values())
"""

WIDE_JOBS = {
    "aggregates": """
assert first_row(table.query(", ".join(f"sum({name})" for name in names))) == list(values.sum(1))
""",
    "condition": """
for literal in 3, 4:
    found = table.query("count(*)", where=" or ".join(f"{name} = {literal}" for name in names))
    assert first_row(found) == [(values == literal).any(0).sum()]
""",
    "little memory": """
lf.configure(max_decoded_bytes=4 << 20)
found = table[1001:].eval(" + ".join(f"coalesce({name}, 0)" for name in names)).decode()
assert np.array_equal(pa.array(found), values.sum(0)[1001:])
""",
}


@pytest.mark.parametrize("job", WIDE_JOBS)
def test_the_chunks_of_a_wide_job_share_kernels(tmp_path, job):
    """Patches and nulls come and go, so no two of the 12 pieces are encoded alike."""
    dump_kernels(tmp_path, sys.executable, "-c", WIDE_TABLE + WIDE_JOBS[job])
    lengths = [source.read_text().count("const auto v") for source in tmp_path.glob("*.cu")]
    assert 1 <= sum(length > 12 for length in lengths) <= 5


CHOICES = """
constexpr unsigned THREADS = 128, VECTOR = 2, UNROLL = 2;
#include "ops/computed.cuh"
#include "ops/map.cuh"
#include "ops/plain.cuh"
#include "ops/select.cuh"
#include "plan/store.cuh"

struct Args {
    lf_span span;
    lf_plain_args keys;
    lf_constant_args constants[17];
};

extern "C" __global__ void lf_kernel(u8 *faults, const __grid_constant__ Args args)
{
    const Warp w(args.span, blockIdx.x * TILE_ROWS, faults);
    const auto constant = [&](u32 i) { return Constant<u16>(w, args.constants[i])(w); };
    const auto keys = Plain<u16>(w, args.keys)(w);
    auto codes = constant(16);

    LF_UNROLL
    for (u32 i = 0; i < 8; i++)
        codes = Select<u16>{}(w, Map<u16, LF_EQ>{}(w, keys, constant(i)), constant(8 + i), codes);
    store_tile(w, args.span, codes);
}
"""


def test_choices_among_narrow_constants_are_assembled_soundly(tmp_path):
    """ALP-RD chooses its codes in this way."""
    (tmp_path / "choices.cu").write_text(CHOICES)
    check_kernels(tmp_path)
