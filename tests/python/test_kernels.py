"""Kernels, arrays that stay on a device, and the collectives."""

import os

import numpy as np
import pytest
import talus
from numpy.testing import assert_allclose, assert_array_equal

SOURCE = """
typedef struct { float weight; int32_t shift; } rule;
TALUS_ITEM_KERNEL(saxpy, (TALUS_VAL(float, a), TALUS_IN(float, x), TALUS_INOUT(float, y))) {
    y[talus_id(0)] += a * x[talus_id(0)];
}
TALUS_ITEM_KERNEL(number, (TALUS_VAL(uint64_t, first), TALUS_OUT(uint64_t, places))) {
    places[talus_id(1) * talus_size(0) + talus_id(0)] = first + 10 * talus_id(1) + talus_id(0);
}
TALUS_ITEM_KERNEL(apply, (TALUS_VAL(rule, common), TALUS_INOUT(rule, rules))) {
    rules[talus_id(0)].weight *= common.weight;
    rules[talus_id(0)].shift += common.shift;
}
"""
RULE = np.dtype([("weight", "f4"), ("shift", "i4")])


@pytest.fixture(scope="module", params=["cpu", "cuda", "opencl"])
def kernels(request):
    if request.param == "opencl" and not os.environ.get("TALUS_TEST_THOROUGH"):
        pytest.skip("PoCL compiles slowly; set TALUS_TEST_THOROUGH")
    try:
        return talus.Kernels(SOURCE, request.param)
    except talus.Error as error:
        if error.status != talus.Status.NO_DEVICE or request.param == "cpu":
            raise
        pytest.skip(str(error))


def test_numpys_arrays_are_back_on_return(kernels):
    x, y = np.arange(2018, dtype=np.float32), np.ones(1009, np.float32)
    kernels.saxpy(1009, 2, x[::2], y)
    kernels["saxpy"](np.int64(3), np.float32(0.5), [2, 4, 6], y, passes=2)
    assert_array_equal(y, 1 + 2 * x[::2] + np.pad([2, 4, 6], (0, 1006)))
    places = np.empty((2, 3), np.uint64)
    kernels.number((3, 2), 2**63, places)
    assert (places - np.uint64(2**63)).tolist() == [[0, 1, 2], [10, 11, 12]]


def test_structs_pass_by_value_and_in_arrays(kernels):
    rules = np.array([(1, 2), (3, 4)], RULE)
    there = talus.array(rules, device=kernels.device)
    for target in (rules, there):
        kernels.apply(2, np.array((0.5, 10), RULE), target)
        assert np.asarray(target).tolist() == [(0.5, 12), (1.5, 14)]


def test_arrays_stay_on_the_device_and_work_keeps_its_order_between_contexts(kernels):
    x = talus.array(np.arange(100_000), np.float32, talus.Context(kernels.device))
    y = talus.zeros(100_000, device=kernels.device)
    for _ in range(3):
        kernels.saxpy(len(x), 1.0, x, y)
        kernels.saxpy(len(x), 1.0, y, x)
    assert_array_equal(y.numpy(), 8 * np.arange(100_000))  # Fibonacci's numbers
    y.write(7)
    assert_array_equal(y, 7)


def test_dlpack_shares_an_arrays_memory_and_keeps_it():
    there = talus.array([[1, 2, 3], [4, 5, 6]], np.int16)
    shared = np.from_dlpack(there)
    there.write(np.asarray(there) * 2)
    del there
    talus.zeros((2, 3), np.int16)
    assert (shared.dtype, shared.tolist()) == (np.int16, [[2, 4, 6], [8, 10, 12]])


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_the_collectives_give_what_numpy_gives(kernels, dtype):
    x = np.random.default_rng(0).integers(-99, 99, 5003).astype(dtype)
    order = np.argsort(-x, kind="stable")
    for given, device in [(x, kernels.device), (talus.array(x, device=kernels.device), None)]:
        assert [talus.reduce(given, op, device=device) for op in ("sum", "min", "max")] == [x.sum(), x.min(), x.max()]
        assert_array_equal(talus.scan(given, device=device), x.cumsum())
        assert_array_equal(talus.scan(given, exclusive=True, device=device), x.cumsum() - x)
        keys, places = talus.sort(given, np.arange(len(x)), descending=True, device=device)
        assert type(keys) is type(given)
        assert_array_equal(keys, x[order])
        assert_array_equal(places, order)
        for found, expected in zip(talus.histogram(given, 7, device=device), np.histogram(x, 7), strict=True):
            assert_allclose(found, expected, rtol=1e-6)
        assert_array_equal(given, x)


@pytest.mark.skipif(not os.environ.get("TALUS_TEST_THOROUGH"), reason="it compiles for 3 s; set TALUS_TEST_THOROUGH")
def test_an_operator_of_ones_own_keeps_its_order():
    kernels = talus.Kernels("""#include <talus/kernel/operator.h>
        TALUS_HELPER int32_t latest(int32_t a, int32_t b) { return b ? b : a; }
        TALUS_OPERATOR(fill, int32_t, 0, latest);""")
    gaps = np.array([0, 4, 0, 0, 2, 0], np.int32)
    assert talus.scan(gaps, "fill", kernels=kernels).tolist() == [0, 4, 4, 4, 2, 2]
    assert talus.reduce(talus.array(gaps), "fill", kernels=kernels) == 2


def test_a_fault_in_a_file_is_told_at_its_line(tmp_path):
    (tmp_path / "mine.c").write_text(SOURCE.replace("+= a *", "+= b *"))
    with pytest.raises(talus.Error, match=r"mine\.c:4"):
        talus.Kernels(tmp_path / "mine.c")


def test_the_check_finds_an_access_out_of_range():
    with pytest.raises(talus.Error, match="saxpy"):
        talus.Kernels(SOURCE, check=True).saxpy(5, 1.0, np.zeros(4, np.float32), np.zeros(5, np.float32))


def test_bad_arguments_are_explained(kernels):
    x = np.zeros(8, np.float32)
    cases = {
        r"takes the range and then \(a, x, y\), but 2": lambda: kernels.saxpy(4, x, x),
        "the range comes first": lambda: kernels.saxpy(2.0, 4, x, x),
        "tuple of up to 3": lambda: kernels.saxpy((1, 1, 1, 1), 4, x, x),
        r"argument a \(float\)": lambda: kernels.saxpy(4, "2", x, x),
        r"\bx\b.*(f64|double)": lambda: kernels.saxpy(4, 2, x.astype(float), x),
        "argument y.*read-only": lambda: kernels.saxpy(4, 2, x, np.frombuffer(bytes(16), np.float32)),
        "argument y.*contiguous": lambda: kernels.saxpy(4, 2, x, x[::2]),
        "argument y takes an array": lambda: kernels.saxpy(1, 2, x, [0.0]),
        "argument x takes an array": lambda: kernels.saxpy(1, 2, np.float32(1), x),
        "first": lambda: kernels.number(1, -1, np.zeros(1, np.uint64)),
        "did you mean saxpy": lambda: kernels["saxy"],
        "8 keys and 3 values": lambda: talus.sort(x, x[:3]),
        "cannot have the shape": lambda: talus.zeros(-1),
        "not complex64": lambda: talus.zeros(1, np.complex64),
    }
    for message, call in cases.items():
        with pytest.raises(talus.Error, match=message):
            call()
    assert not hasattr(kernels, "saxy")
