"""What holds for every long call: Ctrl-C, exceptions in callbacks, threads and memory."""

import contextlib
import ctypes
import gc
import json
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
import talus
from numpy.testing import assert_allclose, assert_array_equal

FOREVER = 10**9
COUNT = "TALUS_ITEM_KERNEL(count, (TALUS_INOUT(int64_t, n))) { n[talus_id(0)] += 1; }"


def bowl(x):
    return (x - 1) @ (x - 1) + np.sum(x**4), 2 * (x - 1) + 4 * x**3


def line(n):
    return scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(n, n), format="csr")


@pytest.fixture
def model(definition, points):
    made = talus.Model(definition, threads=1)
    made.fit(*points, steps=5)
    return made


@pytest.mark.parametrize("job", ["fit", "predict", "solve", "passes", "topopt"])
def test_ctrl_c_stops_a_call_that_lets_other_threads_run(job, model, points):
    """Each call would take many minutes. A thread of Python's sends the signal, so the call must release the GIL."""
    kernels, a = talus.Kernels(COUNT), line(300_000)
    wide = talus.Model(
        {"input": [2], "layers": [{"type": "dense", "units": n} for n in (1024, 1024, 2)], "loss": "cross_entropy"}
    )
    if job == "predict":
        wide.fit(*points, steps=1, batch=1, threads=1)
    calls = {
        "fit": lambda: model.fit(*points, steps=FOREVER, out="kept.talus"),
        "predict": lambda: wide(np.zeros((5_000_000, 2), np.int32), batch=1),
        "solve": lambda: talus.solve(
            a, np.ones(a.shape[0]), method="cg", precond="none", max_iterations=FOREVER, threads=1
        ),
        "passes": lambda: kernels.count(10_000, np.zeros(10_000, np.int64), passes=FOREVER),
        "topopt": lambda: talus.topopt("mbb", size=[150, 50], iterations=10**5, change=1e-30, threads=1),
    }
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            calls[job]()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    if job == "fit":
        assert_array_equal(talus.load("kept.talus", threads=1)(points[0]), model(points[0]))


class OwnError(BaseException):
    pass


def fail(*arguments):
    raise OwnError


class Failing:
    shape, matvec = (3, 3), fail


def test_an_exception_in_any_callback_reaches_the_caller(model, points):
    calls = [
        lambda: model.fit(*points, on_step=fail),
        lambda: model.fit(*points, on_epoch=fail),
        lambda: model.fit(*points, on_progress=fail),
        lambda: model.evaluate(*points, on_progress=fail),
        lambda: model(points[0], on_progress=fail),
        lambda: talus.minimize(fail, [0.0]),
        lambda: talus.minimize(lambda x: x @ x, [1.0], jac=fail),
        lambda: talus.minimize(bowl, np.zeros(3), callback=fail),
        lambda: talus.solve(line(50), np.ones(50), method="cg", precond="none", on_iteration=fail),
        lambda: talus.solve(Failing(), np.ones(3)),
        lambda: talus.Kernels(COUNT).count(1, np.zeros(1, np.int64), passes=3, on_progress=fail),
        lambda: talus.topopt("mbb", size=[6, 2], on_iteration=fail),
    ]
    for call in calls:
        with pytest.raises(OwnError) as raised:
            call()
        assert raised.traceback[-1].name == "fail"
    assert model.fit(*points, steps=2).steps == 2


def test_an_inner_calls_failure_is_not_taken_for_the_outer_ones():
    with pytest.raises(talus.Error, match="iteration"):
        talus.minimize(
            lambda x: talus.solve(line(50), x, method="cg", precond="none", max_iterations=1)[0], np.ones(50)
        )


def test_one_model_serves_8_threads_at_once(model, points, forward):
    """Each thread's first call waits, inside the library, until all 8 are there."""
    x, meeting = points[0], threading.Barrier(8, timeout=60)

    def serve(i):
        first = model(x[i::8][:30], batch=30, on_progress=lambda _: meeting.wait())
        return [first, *(model(x[i::8][: 1 + j % 30]) for j in range(200))]

    with ThreadPoolExecutor(8) as pool:
        for i, answers in enumerate(pool.map(serve, range(8))):
            expected = forward(model, x[i::8])
            assert max(np.abs(y - expected[: len(y)]).max() for y in answers) < 1e-5


def test_a_model_in_training_refuses_another_thread(model, points):
    with ThreadPoolExecutor(1) as pool, pytest.raises(talus.Error, match="another call is using"):
        model.fit(*points, on_step=lambda _: pool.submit(model, points[0]).result())


def test_a_change_waits_for_a_prediction_that_is_under_way(model, points):
    inside, before = threading.Event(), model(points[0])

    def linger(progress):
        inside.set()
        time.sleep(0.05)

    with ThreadPoolExecutor(1) as pool:
        during = pool.submit(model, points[0], batch=100, on_progress=linger)
        inside.wait()
        model.set_parameter("last.bias", [99, 0])
        assert_allclose(during.result(), before, atol=1e-6)
    assert_allclose(model(points[0])[:, 0], 1)


def test_threads_take_turns_at_kernels_and_minimise_apart():
    kernels, total = talus.Kernels(COUNT), talus.zeros(1000, np.int64)

    def work(i):
        for _ in range(100):
            kernels.count(1000, total)
        return talus.minimize(bowl, np.full(5, i), jac=True).x

    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(work, range(8)))
    assert_array_equal(total.numpy(), 800)
    assert_allclose(found, 0.5897545, atol=1e-4)  # the root of 2x^3 + x - 1


class MallocInfo(ctypes.Structure):
    _fields_ = [("fields", ctypes.c_size_t * 10)]


def bytes_in_use():
    """By malloc, in its heaps and in mappings, and by Python's own allocator."""
    gc.collect()
    sys._clear_type_cache()
    libc = ctypes.CDLL(None)
    libc.mallinfo2.restype = MallocInfo
    fields = libc.mallinfo2().fields
    return fields[7] + fields[4] + 32 * sys.getallocatedblocks()


def test_many_cycles_leak_nothing(model, points):
    model.save("net.talus")
    x, labels = points
    kernels, a, counts = talus.Kernels(COUNT), line(5), np.zeros(4, np.int64)

    def cycle():
        loaded = talus.load("net.talus", threads=1)
        loaded(x[:3])
        loaded.fit(x, labels, steps=1, test=(x, labels), on_step=lambda _: loaded)
        talus.minimize(bowl, np.zeros(2), bounds=[(0, 1)] * 2, callback=lambda x: None, options={"maxiter": 2})
        talus.solve(a, np.ones(5), method="cg", precond="none")
        kernels.count(4, counts)
        np.from_dlpack(talus.scan(talus.array(counts)))
        for call in (lambda: loaded(x[:, :1]), lambda: loaded(x, on_progress=fail), lambda: kernels.count(4, x)):
            with contextlib.suppress(talus.Error, OwnError):
                call()

    def growth(cycles):
        before, references = bytes_in_use(), sys.getrefcount(x)
        for _ in range(cycles):
            cycle()
        after = bytes_in_use()
        assert sys.getrefcount(x) == references
        return after - before

    # A leak, of 32 bytes at least, shows in every round; the growth of one of Python's tables does not.
    cycles = 1000 if os.environ.get("TALUS_TEST_THOROUGH") else 40
    assert any(growth(cycles) < 24 * cycles for _ in range(6))


RANKED = """
import json, sys, numpy as np, talus
model = talus.Model(json.loads(sys.argv[1]), distributed=True, dtype="f64", threads=1)
model.fit("data.npz", steps=10, on_step=lambda _: 1 / (talus.rank()[0] != int(sys.argv[2])))
np.save("rank%d-of-%d.npy" % talus.rank(), model.get_parameter("hidden.weight"))
"""


def test_ranks_give_the_weights_of_one_process_and_an_exception_ends_them_all(mpirun, definition, points):
    np.savez("data.npz", x=points[0], y=points[1])
    job = mpirun(2, sys.executable)
    job("-c", RANKED, json.dumps(definition), -1)
    alone = talus.Model(definition, dtype="f64")
    alone.fit(*points, steps=10)
    for rank in (0, 1):
        assert_allclose(np.load(f"rank{rank}-of-2.npy"), alone.get_parameter("hidden.weight"), atol=1e-10)
    failed = job("-c", RANKED, json.dumps(definition), 1, status=None)
    assert failed.returncode != 0
    assert "ZeroDivisionError" in failed.stderr
