"""Memory and streams shared with PyTorch, CuPy and JAX, on a real GPU."""

import os
import subprocess
import sys
import time

import lanefold as lf
import numpy as np
import pytest
from helpers.device_array import sync_event_of, values_of

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
torch = pytest.importorskip("torch")
cupy = pytest.importorskip("cupy")
jax = pytest.importorskip("jax")
if not torch.cuda.is_available():
    pytest.skip("there is no GPU", allow_module_level=True)

SLOW_CYCLES = 1_000_000_000
ROWS = 1 << 22
GB = 10**9


def result(value, rows=ROWS):
    """A column of the library's own memory."""
    return lf.transform("x + 1", x=torch.full((rows,), value - 1.0, device="cuda"))


@pytest.fixture
def overwrite():
    """Gives a function that fills whatever memory the library thinks is free."""
    source = lf.Column(torch.full((ROWS,), -2.0, device="cuda"))

    def run():
        return [lf.transform("x + 1", x=source) for _ in range(12)]

    run()
    return run


@pytest.fixture
def side():
    """A stream whose first use, which may load kernels and so wait for the device, is over."""
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(1)
        torch.zeros(ROWS, device="cuda").clone().min()
    torch.cuda.synchronize()
    return stream


@pytest.fixture
def limit():
    yield lambda size: lf.configure(max_retained_bytes=size)
    lf.configure(max_retained_bytes=torch.cuda.mem_get_info()[1] // 8)


def test_a_tensor_moves_to_a_side_stream_and_nobody_waits(overwrite, side):
    tensor = torch.from_dlpack(result(3))
    with torch.cuda.stream(side):
        torch.cuda._sleep(SLOW_CYCLES)
        copy = tensor.clone()
    del tensor
    overwrite()
    assert not side.query()
    side.synchronize()
    assert (copy == 3).all()


def test_the_stream_of_a_cupy_consumer_is_destroyed(overwrite):
    copy = cupy.zeros(ROWS, "f4")
    stream = cupy.cuda.Stream(non_blocking=True)
    with stream:
        array = cupy.from_dlpack(result(4))
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(SLOW_CYCLES)
        copy[:] = array
    del stream, array
    overwrite()
    torch.cuda.synchronize()
    assert (copy == 4).all()


def test_jax_runs_far_behind_the_loop():
    @jax.jit
    def stall(a):
        return jax.lax.fori_loop(0, 8, lambda _, a: jax.numpy.tanh(a @ a), a, unroll=True)

    square, total = jax.numpy.ones((8192, 8192), "f4"), jax.jit(jax.numpy.max)
    source = lf.Column(np.zeros(ROWS, "f4")).to("cuda")
    totals = []
    for value in range(20):
        batch = jax.numpy.from_dlpack(lf.transform("x + k", x=source, k=value))
        stall(square)
        totals.append(total(batch))
    assert [float(each) for each in totals] == [*range(20)]


@pytest.mark.parametrize("dtype", ["i1", "f2", "f4", "?"])
def test_jax_computes_on_any_slice(dtype):
    values = (np.arange(100) % 5).astype(dtype)
    column = lf.Column(values).to("cuda").decode()
    for rows in np.s_[1:51], np.s_[3:53], np.s_[16:66], np.s_[7:7]:
        assert np.array_equal(jax.numpy.from_dlpack(column[rows]) * 2, values[rows] * 2)


def test_torch_and_cupy_share_any_slice():
    column = result(1)
    address = torch.from_dlpack(column).data_ptr() + 4
    assert torch.from_dlpack(column[1:]).data_ptr() == address
    assert cupy.from_dlpack(column[1:]).data.ptr == address


def copy_from(address, stream):
    copy = torch.empty(ROWS, device="cuda")
    cupy.cuda.runtime.memcpyAsync(copy.data_ptr(), address, 4 * ROWS, 3, stream.cuda_stream)
    return copy


def test_an_arrow_consumer_releases_early(overwrite, side):
    _, capsule = result(5).__arrow_c_device_array__()
    with torch.cuda.stream(side):
        torch.cuda._sleep(SLOW_CYCLES)
        copy = copy_from(values_of(capsule), side)
    del capsule
    overwrite()
    side.synchronize()
    assert (copy == 5).all()


@pytest.mark.parametrize("protocol", ["dlpack", "arrow"])
def test_an_imported_column_is_still_being_written(side, protocol):
    x, producer = torch.zeros(ROWS, device="cuda").fill_(0), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(producer):
        torch.cuda._sleep(SLOW_CYCLES)
        column = lf.Column(x.fill_(6))
    with torch.cuda.stream(side):
        if protocol == "dlpack":
            copy = torch.from_dlpack(column).clone()
        else:
            _, capsule = column.__arrow_c_device_array__()
            cupy.cuda.runtime.streamWaitEvent(side.cuda_stream, sync_event_of(capsule))
            copy = copy_from(values_of(capsule), side)
        assert not producer.query()
        assert copy.min().item() == 6


CAPTURE = """
import gc, sys, threading, time, torch, lanefold as lf
full = lambda value: torch.full((1 << 22,), value, device="cuda")
source = lf.Column(full(-2.0))
load = lambda: [lf.transform("x + 1", x=source) for _ in range(12)]
load()
lf.configure(max_retained_bytes="1 MB")
x, graph = torch.ones(8, device="cuda") + 1, torch.cuda.CUDAGraph()
held = [lf.transform("x + 1", x=full(0.0)), torch.from_dlpack(lf.transform("x + 1", x=full(1.0)))]
loaded = []
loader = threading.Thread(target=lambda: loaded.extend(load()))
gc.collect()  # Finalizers of other libraries may not be safe during a capture.
with torch.cuda.graph(graph, capture_error_mode=sys.argv[1]):
    y = x + 1
    held.clear()
    loader.start()
    loader.join()
    time.sleep(1)  # The background thread gives the tensor's memory back meanwhile.
    y = y + 1
graph.replay()
assert y.tolist() == [4] * 8
assert len(loaded) == 12
"""


@pytest.mark.parametrize("mode", ["global", "thread_local"])
def test_a_capture_survives_frees_and_a_loader_thread(mode):
    """It needs a process without JAX, which polls its streams and so ends any global capture."""
    subprocess.run([sys.executable, "-c", CAPTURE, mode], check=True, timeout=120)


def free_bytes():
    """It is the whole card's, so no other process may be using it."""
    return torch.cuda.mem_get_info()[0]


def test_exported_memory_goes_back_while_idle_but_not_too_soon(limit, side):
    limit(0)
    x = torch.ones(GB // 4, device="cuda")
    lf.transform("x + 1", x=x)
    before = free_bytes()
    tensors = [torch.from_dlpack(lf.transform("x + 1", x=x)) for _ in range(5)]
    with torch.cuda.stream(side):
        torch.cuda._sleep(2 * SLOW_CYCLES)
        copy = tensors[0][:ROWS].clone()
    del tensors
    deadline = time.monotonic() + 30
    while before - free_bytes() > GB // 2:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert (copy == 2).all()


@pytest.mark.parametrize(
    "export", [lambda column: column, lambda column: torch.from_dlpack(column)]
)
def test_lowering_the_limit_frees_at_once(limit, export):
    x = torch.ones(GB // 4, device="cuda")
    limit(0)
    before = free_bytes()
    limit("8 GB")
    survivor = result(1, rows=8)
    results = [export(lf.transform("x + 1", x=x)) for _ in range(4)]
    del results
    assert before - free_bytes() > 3 * GB
    limit("100 MB")
    assert before - free_bytes() < GB // 2
    assert np.array_equal(survivor, [1] * 8)


def test_forking_and_exiting_with_memory_parked():
    code = """
import os, sys, time, numpy, lanefold as lf
lf.configure(max_retained_bytes=0)
x = lf.Column(numpy.zeros(2**20, "f4")).to("cuda")
kept = lf.transform("x + 1", x=x).__dlpack__()
lf.transform("x + 1", x=x).__dlpack__()
if not os.fork():
    del kept
    lf.configure(max_retained_bytes="1 GB")
    sys.exit()
assert os.wait()[1] == 0
del kept
time.sleep(0.19)
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
