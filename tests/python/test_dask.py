"""Dask, on a cluster of two worker processes on loopback."""

import os
import signal
from pathlib import Path

import lanefold as lf
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from helpers.compare import assert_same_table
from helpers.nested import with_offsets

distributed = pytest.importorskip("distributed")
lanefold_dask = pytest.importorskip("lanefold.dask")

SELECT = "sum(l_extendedprice * l_discount) as revenue, count(*) as n, max(l_shipdate) as last"


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def expected_answer(table, copies):
    kept = with_offsets(table).filter(pc.field("l_linenumber") < 3)
    revenue = pc.sum(pc.multiply(kept["l_extendedprice"], kept["l_discount"])).as_py()
    last = pc.max(kept["l_shipdate"]).as_py()
    return [{"revenue": copies * revenue, "n": copies * len(kept), "last": last}]


def test_read(client, lineitem):
    table, path = lineitem
    names = ["l_orderkey", "l_shipmode", "l_tax"]
    frame = lanefold_dask.read([path, path], names, "l_linenumber = 7", npartitions=6)
    assert frame.npartitions > 2
    kept = with_offsets(table).filter(pc.field("l_linenumber") == 7).select(names)
    ours = pa.Table.from_pandas(frame.compute(), preserve_index=False)
    assert_same_table(ours, pa.concat_tables([kept, kept]))
    assert len(frame) == 2 * len(kept)
    assert len(lanefold_dask.read(path, where="l_orderkey < 0").compute()) == 0


def test_later_selections_reach_the_reader(lineitem, monkeypatch):
    asked, read = [], lf.read
    frame = lanefold_dask.read(lineitem[1], npartitions=2)
    monkeypatch.setattr(lf, "read", lambda *a, **k: asked.append(list(a[1])) or read(*a, **k))
    total = frame["l_partkey"].sum().compute(scheduler="sync")
    assert total == pc.sum(lineitem[0]["l_partkey"]).as_py()
    assert {tuple(columns) for columns in asked} == {("l_partkey",)}


def test_query(client, lineitem):
    answer = lanefold_dask.query(lineitem[1], SELECT, "l_linenumber < 3", npartitions=3)
    assert pa.table(answer).to_pylist() == expected_answer(lineitem[0], 1)
    nothing = lanefold_dask.query(lineitem[1], SELECT, "l_orderkey < 0")
    assert pa.table(nothing).to_pylist() == [{"revenue": None, "n": 0, "last": None}]
    with pytest.raises(lf.NotFoundError, match="nope"):
        lanefold_dask.query(lineitem[1], "sum(nope)")


def test_a_worker_is_killed_midway(client, lineitem, tmp_path):
    class Saboteur(distributed.WorkerPlugin):
        """The first worker to finish its third task dies, with the results that it holds."""

        done = 0

        def transition(self, key, start, finish, **options):
            self.done += finish == "memory"
            if self.done == 3 and not Path(marker).exists():
                Path(marker).touch()
                os.kill(os.getpid(), signal.SIGKILL)

    marker = str(tmp_path / "killed")
    client.register_plugin(Saboteur())
    answer = lanefold_dask.query([lineitem[1]] * 8, SELECT, "l_linenumber < 3", npartitions=16)
    assert Path(marker).exists()
    assert pa.table(answer).to_pylist() == expected_answer(lineitem[0], 8)
