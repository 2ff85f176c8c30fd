"""PyTorch, CuPy and JAX on a real GPU."""

import gc

import lanefold as lf
import numpy as np
import pytest
from helpers.capi import ROOT

torch = pytest.importorskip("torch")
cupy = pytest.importorskip("cupy")
if not torch.cuda.is_available():
    pytest.skip("there is no GPU", allow_module_level=True)

SAMPLE = ROOT / "examples/data/flights.vortex"
SLOW_CYCLES = 200_000_000
ROWS = 1 << 20


@pytest.fixture(scope="module")
def jax():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        module = pytest.importorskip("jax")
        assert module.devices()[0].platform == "gpu"
    return module


def test_all_three_share_one_pointer(jax):
    column = lf.load(SAMPLE, device="cuda")["distance"].tensor("float32")
    expected = np.asarray(lf.read(SAMPLE, device="cpu")["distance"])
    a, b, c = torch.from_dlpack(column), cupy.from_dlpack(column), jax.numpy.from_dlpack(column)
    assert a.data_ptr() == b.data.ptr == c.unsafe_buffer_pointer()
    del column
    for values in a.cpu().numpy(), b.get(), np.asarray(c):
        assert np.array_equal(values, expected)


def test_their_tensors_are_inputs(jax):
    a = torch.arange(ROWS, device="cuda", dtype=torch.int32)
    b, c = cupy.ones(ROWS, "f4"), jax.numpy.full(ROWS, 3, "int8")
    assert torch.from_dlpack(lf.Column(a)).data_ptr() == a.data_ptr()
    result = lf.transform("a + b * c", a=a, b=b, c=c)
    assert result.device == "cuda:0"
    assert np.array_equal(result, np.arange(ROWS) + 3.0)
    assert np.array_equal(lf.filter(a, a % 7 == 0), np.arange(0, ROWS, 7))
    assert np.array_equal(lf.run_length_encode(cupy.from_dlpack(a) // 4)[1], [4] * (ROWS // 4))


def test_what_torch_refuses_to_share_is_refused():
    x = torch.ones(4, device="cuda")
    for tensor in x.clone().requires_grad_(), torch.nn.Parameter(x), x.to_sparse():
        with pytest.raises(lf.InvalidError, match="cannot take this"):
            lf.transform("x + 1", x=tensor)


def test_a_slow_torch_producer_on_its_own_stream():
    x, out = torch.zeros(ROWS, device="cuda"), torch.zeros(ROWS, device="cuda")
    lf.transform("x + 1", x=x, out=out)  # compiling would give the producer time to finish
    for round in range(3):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(SLOW_CYCLES)
            x.fill_(round + 5)
            lf.transform("x + 1", x=x, out=out)
            anew = torch.from_dlpack(lf.transform("x + 1", x=x))
            assert (out.min().item(), anew.min().item(), anew.max().item()) == (round + 6,) * 3


def test_a_slow_cupy_producer_on_its_own_stream():
    x = cupy.zeros(ROWS, "f4")
    lf.transform("x + 1", x=x)
    for round in range(3):
        with cupy.cuda.Stream(non_blocking=True) as stream:
            with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
                torch.cuda._sleep(SLOW_CYCLES)
            x.fill(round + 5)
            assert (cupy.from_dlpack(lf.transform("x + 1", x=x)) == round + 6).all()


def test_a_slow_jax_producer(jax):
    @jax.jit
    def count(start):
        return jax.lax.fori_loop(0, 20_000, lambda _, x: x + 1, jax.numpy.full(ROWS, start, "f4"))

    for start in range(3):
        result = jax.numpy.from_dlpack(lf.transform("x + 1", x=count(start)))
        assert (result == start + 20_001).all()


def test_matrices(tmp_path):
    vectors = torch.rand(10_000, 24, device="cuda")
    lf.write({"vector": vectors, "label": (vectors[:, 0] * 10).int()}, tmp_path / "out")
    back = lf.load(tmp_path / "out", device="cuda")
    assert torch.equal(torch.from_dlpack(back["vector"]), vectors)
    indices = torch.randperm(10_000, device="cuda")[:256]
    assert torch.equal(torch.from_dlpack(back.take(indices)["vector"]), vectors[indices])


def test_a_thousand_reads_leak_nothing():
    """Free memory is the whole card's, so no other process may be using it."""

    def free_after(reads):
        for _ in range(reads):
            torch.from_dlpack(lf.read(SAMPLE, device="cuda")["distance"])
        gc.collect()
        torch.cuda.synchronize()
        return torch.cuda.mem_get_info()[0]

    settled = free_after(20)
    assert free_after(1000) >= settled
