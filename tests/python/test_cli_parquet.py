"""Parquet in the command."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import capi
from helpers.datasets import write_files

DEVICE = f"--device={capi.DEVICE}"
TABLE = pa.table({"n": [1, None, 3], "s": ["a", "b,c", None], "l": [[1], [], None]})


def output(*arguments):
    done = capi.lanefold(*arguments, DEVICE)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def test_both_formats_in_one_folder(tmp_path):
    pq.write_to_dataset(TABLE.append_column("k", [[1, 1, 2]]), tmp_path, partition_cols=["k"])
    write_files(tmp_path, {"k=3/part.vortex": {"n": [4]}, "_SUCCESS": b""})
    assert output("cat", tmp_path) == 'n,s,l,k\n1,a,[1],1\n,"b,c",[],1\n3,,,2\n4,,,3\n'
    assert output("query", tmp_path, "sum(n) as n", "--where=k > 1") == "n\n7\n"
    assert "ok, 4 rows, 4 columns" in output("check", tmp_path)


def test_inspect_says_which_codecs_run_on_the_cpu(tmp_path):
    codecs = ["none", "snappy", "lz4", "zstd", "gzip", "brotli"]
    table = pa.table(dict.fromkeys(codecs, np.arange(1000)))
    pq.write_table(table, path := tmp_path / "f", compression={name: name for name in codecs})
    report = json.loads(output("inspect", path, "--json"))
    assert [column["on_cpu"] for column in report["columns"]] == [None] * 4 + codecs[4:]
    group = pq.read_metadata(path).row_group(0)
    sizes = [group.column(i).total_compressed_size for i in range(len(codecs))]
    assert [column["bytes"] for column in report["columns"]] == sizes
    assert "decoded on the CPU, even for a GPU: gzip" in output("inspect", path)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_check_verifies_checksums(tmp_path, version):
    value, path = 0x1122334455667788, tmp_path / "f"
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    table = pa.table({"fine": [1], "hit": [value]})
    pq.write_table(table, path, write_page_checksum=True, data_page_version=version, **options)
    assert "ok, 1 rows" in output("check", path)
    path.write_bytes(path.read_bytes().replace(value.to_bytes(8, "little"), b"changed!"))
    done = capi.lanefold("check", path, DEVICE)
    (message,) = done.stderr.decode().splitlines()
    assert done.returncode == 1
    assert "f: column 'hit'" in message
    assert "checksum" in message


def test_only_a_uuid_is_shown_as_one(tmp_path):
    digest = pa.array([bytes(range(16))], pa.binary(16))
    pq.write_table(pa.table({"md5": digest, "id": digest.cast(pa.uuid())}), tmp_path / "f")
    assert output("cat", tmp_path / "f").splitlines()[1].split(",") == [
        "\\x000102030405060708090a0b0c0d0e0f",
        "00010203-0405-0607-0809-0a0b0c0d0e0f",
    ]
