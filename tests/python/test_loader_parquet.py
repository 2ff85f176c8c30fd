"""A loader packs the row groups of a Parquet file as they are unpacked."""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xxhash
from helpers.loading import in_file_order, loader
from helpers.precompiled import EMULATE, kernels_of

ROWS, GROUP_ROWS = 240_000, 20_000


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(5)
    lengths = random.integers(0, 5, ROWS)
    offsets = np.concatenate([[0], lengths.cumsum()]).astype("i4")
    return pa.table(
        {
            "id": np.arange(ROWS),
            "count": pa.array(random.zipf(1.6, ROWS) % 10**6, mask=random.random(ROWS) < 0.2),
            "city": np.char.add("city ", random.integers(0, 300, ROWS).astype(str)),
            "user": np.char.add("user ", random.integers(0, 2**60, ROWS).astype(str)),
            "tokens": pa.ListArray.from_arrays(offsets, random.integers(0, 999, offsets[-1])),
        }
    )


@pytest.mark.parametrize("budget", [None, "8 MB"])
@pytest.mark.parametrize("codec", ["snappy", "zstd"])
def test_row_groups_of_several_blocks(table, tmp_path, codec, budget):
    """The users outgrow their dictionary in each row group, and the cities do not."""
    options = {"compression": codec, "dictionary_pagesize_limit": 50_000}
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=GROUP_ROWS, **options)
    tensors = {
        "id": "id",
        "count": "coalesce(count, -1)",
        "hashes": [f"hash({name}) % 1000000000000000000" for name in ("city", "user")],
        "tokens": "pad(tokens, 3, -1)",
    }
    made = loader(tmp_path, 1000, tensors, where="id % 7 > 0", memory_budget=budget)
    assert (made.resident_bytes == 0) == bool(budget)
    got, kept = in_file_order(made), table.filter(np.arange(ROWS) % 7 > 0)
    assert np.array_equal(got["id"], kept["id"])
    assert np.array_equal(got["count"], kept["count"].fill_null(-1))
    for hashes, name in zip(got["hashes"].T, ("city", "user"), strict=True):
        words = kept[name].to_pylist()
        assert hashes.tolist() == [xxhash.xxh64_intdigest(w.encode()) % 10**18 for w in words]
    assert got["tokens"].tolist() == [[*row, -1, -1, -1][:3] for row in kept["tokens"].to_pylist()]


@pytest.mark.skipif(not EMULATE.exists(), reason="the emulator needs x86-64")
def test_only_load_compresses_them_again(table, tmp_path):
    """That would take a loader ten times as long as all else that it does with a row group."""
    pq.write_table(table.select(["id"]), path := tmp_path / "a.parquet", use_dictionary=False)

    def compresses(name, arguments):
        code = f"import lanefold; lanefold.{name}('{path}', {arguments}, device='cuda')"
        sources = kernels_of(tmp_path / name, sys.executable, "-c", code)
        return any('#include "compress/' in source for source in sources)

    assert compresses("load", "['id']")
    assert not compresses("Loader", "1000, {'id': 'id'}")
