"""The library must know its own GPU memory under every result, or it would not park the block when
a consumer lets go. Only imported memory gets a sync_event, so that shows what it knows."""

import subprocess
import sys

import lanefold as lf
import numpy as np
import pyarrow as pa
import pytest
from helpers import capi
from helpers.device_array import null_count_of, sync_event_of

EMULATE = capi.BUILD / "emulate"


def check_results(path):
    values = np.random.default_rng(0).integers(-(2**63), 2**63, 2000)
    lf.write({"x": values}, path)
    x = lf.Column(values).to("cuda")
    results = {
        "upload": x,
        "slice": x[5:],
        "load": lf.load(path, device="cuda"),
        "read": lf.read(path, device="cuda"),
        "batches": next(iter(lf.batches(path, device="cuda"))),
        "transform": lf.transform("x > 0", x=x),
        "take": x.take([3, 1]),
        "filter": lf.filter(x, lf.transform("x > 0", x=x)),
        "runs": lf.run_length_encode(x)[1],
    }
    for name, result in results.items():
        assert not sync_event_of(result.__arrow_c_device_array__()[1]), name

    class Producer:
        __dlpack__, __dlpack_device__ = x.__dlpack__, x.__dlpack_device__

    assert sync_event_of(lf.Column(Producer())[5:].__arrow_c_device_array__()[1])


def check_null_counts():
    """cuDF ignores the bitmap of an array whose count is unknown."""
    values = pa.array(range(300), mask=np.arange(300) % 7 == 3)
    for rows in slice(300), slice(8, 136), slice(3, 150), slice(4, 9), slice(5, 5):
        capsule = lf.Column(values).to("cuda")[rows].__arrow_c_device_array__()[1]
        assert null_count_of(capsule) == values[rows].null_count


@pytest.mark.skipif(not EMULATE.exists(), reason="the emulator needs x86-64")
def test_sync_events_and_null_counts(tmp_path):
    subprocess.run([EMULATE, sys.executable, __file__, tmp_path / "x.vortex"], check=True)


if __name__ == "__main__":
    check_results(sys.argv[1])
    check_null_counts()
