"""PyTorch's, CuPy's and JAX's arrays. Each test skips without its library, or without a CUDA device."""

import contextlib
import json

import numpy as np
import pytest
import talus
from numpy.testing import assert_allclose, assert_array_equal

SOURCE = """
TALUS_ITEM_KERNEL(saxpy, (TALUS_VAL(float, a), TALUS_IN(float, x), TALUS_INOUT(float, y))) {
    y[talus_id(0)] += a * x[talus_id(0)];
}
TALUS_ITEM_KERNEL(dawdle, (TALUS_VAL(int64_t, turns), TALUS_INOUT(float, y))) {
    float sum = 0;
    for (int64_t i = 0; i < turns; i++)
        sum = 0.5f * sum + 1;
    y[talus_id(0)] += sum;
}
"""


class Torch:
    def __init__(self, device):
        self.library, self.device = pytest.importorskip("torch"), device
        if device != "cpu" and not self.library.cuda.is_available():
            pytest.skip("PyTorch has no CUDA device")

    def send(self, values):
        return self.library.tensor(values, device=self.device)

    def fetch(self, x):
        assert x.device == self.library.device(self.device)
        return x.cpu().numpy()

    def own_stream(self):
        cuda = self.library.cuda
        return contextlib.nullcontext() if self.device == "cpu" else cuda.stream(cuda.Stream())

    def dawdle(self):
        if self.device != "cpu":
            self.library.cuda._sleep(100_000_000)


class CuPy:
    device = "cuda:0"

    def __init__(self):
        self.library = pytest.importorskip("cupy")
        spin = 'extern "C" __global__ void spin() { for (long long t = clock64(); clock64() - t < 100000000;); }'
        self.spin = self.library.RawKernel(spin, "spin")

    def send(self, values):
        return self.library.array(values)

    def fetch(self, x):
        return x.get()

    def own_stream(self):
        return self.library.cuda.Stream(non_blocking=True)

    def dawdle(self):
        self.spin((1,), (1,), ())


@pytest.fixture(scope="module", params=["torch-cpu", "torch-cuda", "cupy"])
def peer(request):
    return CuPy() if request.param == "cupy" else Torch("cpu" if request.param == "torch-cpu" else "cuda:0")


@pytest.fixture(scope="module")
def on_host(definition, points):
    model = talus.Model(definition, device="cpu", threads=1)
    model.fit(*points)
    return model


@pytest.fixture(scope="module")
def model(peer, on_host):
    return on_host.copy(device=peer.device)


@pytest.fixture(scope="module")
def kernels():
    return talus.Kernels(SOURCE)


def test_a_model_answers_in_kind(peer, model, points, forward):
    x = (points[0][:120] * 4).round()
    there = peer.send(x)
    for given in (there, peer.send(x.astype(np.int64)), peer.send(x.astype(np.float16)), peer.send(x.T.copy()).T):
        assert_allclose(peer.fetch(model(given)), forward(model, x), atol=1e-4)
    assert_allclose(peer.fetch(model(there[7])), forward(model, x[7:8]), atol=1e-4)
    assert model.evaluate(*map(peer.send, points)).accuracy > 0.9


def test_a_model_keeps_the_order_of_the_callers_stream(peer, model, points, forward):
    """Its input is made only after a delay, and is spoilt and its output read at once."""
    x = points[0][:100]
    with peer.own_stream():
        source, given = peer.send(x), peer.send(x * 0)
        peer.fetch(model(given) * 2), peer.fetch(given + source)  # all is compiled
        for _ in range(3):
            peer.dawdle()
            given += source
            y = model(given) * 2
            given -= source
            assert_allclose(peer.fetch(y), 2 * forward(model, x), atol=1e-4)


def test_kernels_work_in_place_in_the_order_of_the_callers_stream(peer, kernels):
    with peer.own_stream():
        x, y = peer.send(np.ones(2000, np.float32)), peer.send(np.zeros(1000, np.float32))
        for _ in range(2):
            y *= 0
            peer.dawdle()
            y += 1
            kernels.saxpy(1000, 2.0, x[::2], y)
            kernels.dawdle(1000, 100 if peer.device == "cpu" else 5_000_000, y)
            assert_array_equal(peer.fetch(y * 10), 50)


def test_an_array_of_taluss_is_shared_in_order(peer, kernels):
    ours = talus.zeros(1000, device=talus.Context(peer.device))
    with peer.own_stream():
        kernels.dawdle(1000, 100 if peer.device == "cpu" else 5_000_000, ours)
        theirs = peer.library.from_dlpack(ours)
        theirs *= 3
        assert_array_equal(peer.fetch(theirs), 6)
    assert_array_equal(ours.numpy(), 6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_minimize_stays_on_the_device(peer, dtype):
    n = 10_000
    weights, target = np.linspace(1, 10, n, dtype=dtype), np.sin(np.arange(n, dtype=dtype))
    with peer.own_stream():
        w, t, x0 = peer.send(weights), peer.send(target), peer.send(np.zeros(n, dtype))
        calls = []

        def objective(x):
            calls.append(x)
            f = float((w * (x - t) ** 2).sum())
            if len(calls) < 3:
                peer.dawdle()
            return f, 2 * w * (x - t)

        found = talus.minimize(
            objective, x0, jac=True, bounds=peer.send(np.tile([-0.5, 0.5], (n, 1))), gtol=1e-3, ftol=0
        )
        assert (found.success, found.device) == (True, peer.device)
        assert peer.fetch(found.x).dtype == dtype
        assert_allclose(peer.fetch(found.x), target.clip(-0.5, 0.5), atol=1e-3)
        assert_array_equal(peer.fetch(calls[0]), 0)
        assert_allclose(peer.fetch(talus.minimize(objective, x0, bounds=[(0, None)] * n).x), target.clip(0), atol=0.05)


def test_the_collectives_answer_in_kind(peer):
    x = np.random.default_rng(0).integers(0, 1000, 100_003).astype(np.int32)
    with peer.own_stream():
        there = peer.send(x)
        assert_array_equal(peer.fetch(talus.sort(there)), np.sort(x))
        assert_array_equal(peer.fetch(talus.scan(there)), x.cumsum())
        assert talus.reduce(there) == x.sum()


def test_devices_are_never_swapped_silently(peer, on_host):
    if peer.device == "cpu":
        pytest.skip("the host's arrays go to any device")
    x = peer.send(np.zeros((4, 2), np.float32))
    for call in (
        lambda: on_host(x),
        lambda: talus.Kernels(SOURCE, "cpu").saxpy(8, 1, x, x),
        lambda: talus.minimize(sum, x, device="cpu"),
    ):
        with pytest.raises(talus.Error, match=r"cuda:0.*cpu"):
            call()


def test_pytorchs_profiler_sees_no_copy_through_the_host(peer, model, kernels):
    if not isinstance(peer, Torch) or peer.device == "cpu":
        pytest.skip("this is for PyTorch on CUDA")
    torch, n = peer.library, 1_000_000
    x = torch.ones(n, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        model(x.view(-1, 2), batch=n // 4)
        kernels.saxpy(n, 1.0, x, x.clone())
        talus.minimize(lambda x: ((x * x).sum(), 2 * x), x, jac=True)
    profile.export_chrome_trace("trace.json")
    with open("trace.json") as file:
        copies = [event for event in json.load(file)["traceEvents"] if event.get("cat") == "gpu_memcpy"]
    assert {event["name"].split()[1] for event in copies if event["args"]["bytes"] >= n} == {"DtoD"}


def test_jax_passes_by_plain_dlpack(on_host, points, forward, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    x = jax.numpy.asarray(points[0])
    on_card = x.device.platform == "gpu"
    y = on_host.copy(device="cuda" if on_card else "cpu")(x)
    assert_allclose(y, forward(on_host, points[0]), atol=1e-4)
    found = talus.minimize(
        jax.value_and_grad(lambda v: ((v - x) ** 2).sum()), x * 0, jac=True, bounds=[(0, None)] * x.size
    )
    assert_allclose(found.x, points[0].clip(0), atol=1e-4)
    assert isinstance(y, jax.Array) == isinstance(found.x, jax.Array) == on_card
