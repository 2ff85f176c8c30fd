"""Files from old releases of vortex-data. The newest is the one that the other tests use."""

import os
import subprocess
import sys

import pyarrow as pa
import pytest
from helpers import capi, samples
from helpers.compare import assert_same_table

# The first release that later ones promise to read, and one since. With each, the sample columns
# that its own writer fails on: decimals and time zones.
RELEASES = {"0.36.0": ("d15_", "d38_", "d76_", "t_hours_"), "0.64.0": ()}

CONVERT = """
import sys, pyarrow, vortex, vortex.io
table = pyarrow.ipc.open_file(sys.argv[1]).read_all()
table = table.take(list(range(table.num_rows)))  # a copy, as Rust wants decimals aligned to 16
vortex.io.write(vortex.array(table), sys.argv[2])
"""


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def write_old(release, tmp_path_factory):
    """Like write_vortex. Each release is installed once, into a folder of its own."""
    folder = capi.BUILD / "vortex-releases" / release
    if not (folder / "vortex").exists():
        install = ["-m", "pip", "install", "--no-deps", "--only-binary=:all:", "--retries=1"]
        done = subprocess.run(
            [sys.executable, *install, f"--target={folder}", f"vortex-data=={release}"],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            pytest.skip(f"vortex-data {release} does not install: {done.stderr[-200:]}")

    def write(table):
        source = tmp_path_factory.mktemp("old") / "table.arrow"
        with pa.ipc.new_file(source, table.schema) as writer:
            writer.write_table(table)
        path = source.with_suffix(".vortex")
        environment = os.environ | {"PYTHONPATH": str(folder)}
        subprocess.run([sys.executable, "-c", CONVERT, source, path], env=environment, check=True)
        assert "vortex.zoned" not in capi.encodings(capi.inspect(path)["columns"][0])
        return path

    return write


@pytest.mark.parametrize("pattern", ["required", "some", "most"])
def test_every_fixed_width_type(release, write_old, pattern):
    table = samples.fixed_width(9001)
    table = table.select([n for n in table.column_names if not n.startswith(RELEASES[release])])
    table = table if pattern == "required" else samples.with_nulls(table, pattern)
    file = capi.File(write_old(table))
    assert_same_table(file.read(), table)
    assert_same_table(file.read(rows=(1001, 8200)), table[1001:8200])


def test_their_zone_maps_prune_and_keep_nans(write_old):
    table = samples.sorted_zones(100_000)
    file = capi.File(write_old(table))
    assert_same_table(file.read(), table)
    assert file.read(where="price != 2")["row"].to_pylist() == [14_285, 33_333, 50_000]
    assert file.read(where="price <= 2").num_rows == 100_000 - 5
    for where in ["row = 70000", "price is null", "name = 3", "day < date '1970-01-02'"]:
        assert 0 < file.read(where=where, prune_only=True).num_rows <= 2 * 8192
