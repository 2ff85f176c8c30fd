"""Blocks from real compressors: the pages of Parquet files, large enough to be split."""

import json
import os
import subprocess

import duckdb
import lanefold as lf
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import capi
from helpers.compare import assert_same_table
from test_read_large import PREFIX, read_on_gpu

ROWS = 20_000
CODECS = ["snappy", "lz4", "zstd", "gzip", "brotli"]


@pytest.fixture(scope="module")
def table():
    """Each column gives a compressor another kind of match."""
    random = np.random.default_rng(16)
    words = ["".join(random.choice(list("abcdefgh"), 2 + i % 7)) for i in range(200)]
    return pa.table(
        {
            "sorted": np.arange(ROWS),
            "keys": random.integers(0, 2_000_000, ROWS),
            "runs": np.repeat(random.integers(-9, 9, ROWS // 5000), 5000),
            "noise": random.integers(-(2**63), 2**63, ROWS),
            "text": [" ".join(row) for row in random.choice(words, (ROWS, 2))],
        }
    )


def by_pyarrow(table, path, codec):
    pq.write_table(table, path, compression=codec, use_dictionary=False, data_page_version="1.0")


def by_duckdb(table, path, codec):
    duckdb.from_arrow(table).write_parquet(str(path), compression=codec)


def by_polars(table, path, codec):
    pl.from_arrow(table).write_parquet(path, compression=codec)


WRITERS = [by_pyarrow, by_duckdb, by_polars]


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("codec", CODECS)
def test_on_the_host(table, tmp_path, codec, write):
    write(table, tmp_path / "t.parquet", codec)
    assert_same_table(pa.table(lf.read(tmp_path / "t.parquet", device="cpu")), table)


needs_gpu = pytest.mark.skipif(
    not all(map(os.path.exists, PREFIX)), reason="the emulator needs x86-64"
)


@needs_gpu
@pytest.mark.parametrize("codec", ["snappy", "lz4", "zstd"])
def test_by_kernels(table, tmp_path, codec):
    """Without a GPU, on the emulator."""
    (tmp_path / "files").mkdir()
    for write in WRITERS:
        write(table, tmp_path / "files" / f"{write.__name__}.parquet", codec)
    read, kernels = read_on_gpu(tmp_path / "files", tmp_path / "kernels")
    assert_same_table(read, pa.concat_tables([table] * len(WRITERS)))
    assert any(f"codecs/{codec}" in kernel for kernel in kernels)


@needs_gpu
@pytest.mark.parametrize(("codec", "on_cpu"), [("gzip", "gzip"), ("zstd", None)])
def test_inspect_tells_where_a_codec_runs(tmp_path, codec, on_cpu):
    table = pa.table({"n": np.arange(100)})
    by_pyarrow(table, path := tmp_path / "t.parquet", codec)
    report = subprocess.check_output([capi.BUILD / "lanefold", "inspect", path, "--json"])
    assert json.loads(report)["columns"][0]["on_cpu"] == on_cpu
    read, kernels = read_on_gpu(path, tmp_path / "kernels")
    assert_same_table(read, table)
    assert any("codecs/" in kernel for kernel in kernels) == (on_cpu is None)


@pytest.mark.parametrize(
    ("codec", "library", "package"),
    [("zstd", "libzstd.so.1", "libzstd1"), ("brotli", "libbrotlidec.so.1", "libbrotli1")],
)
def test_a_missing_library_is_named(table, tmp_path, codec, library, package):
    by_pyarrow(table, tmp_path / "t.parquet", codec)
    (tmp_path / library).touch()  # The loader finds this first, and cannot load it.
    done = subprocess.run(
        [capi.BUILD / "lanefold", "check", tmp_path / "t.parquet", "--device", "cpu"],
        env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert f"needs {library}: install {package}" in done.stderr
