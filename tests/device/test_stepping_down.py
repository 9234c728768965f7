"""GPUs that pass their test and then cannot do the job: `auto` goes on below them, and a named one exits 3."""

import json

import pytest


def passed_test(machine, **faults):
    """Faults that begin after the verdicts are cached are met only by a job's own kernels."""
    machine.visit("survey")
    return machine.setting(**faults)


@pytest.mark.parametrize(
    ("kind", "fault", "cause"),
    [
        ("cuda", {"nvrtcCompileProgram": 6}, "the compiler's log"),
        ("cuda", {"nvrtcCompileProgram": "crash"}, "crashed"),
        ("cuda", {"cuModuleLoadData": 209}, "loading a kernel"),
        ("opencl", {"clBuildProgram": "crash"}, "crashed"),
        ("opencl", {"KERNEL_GROUPS": 128}, "may hold 128 items"),
    ],
    ids=str,
)
def test_training_goes_on_below_a_gpu_that_cannot_build(machine, kind, fault, cause):
    passed_test(machine.with_cuda() if kind == "cuda" else machine.with_opencl(), **fault)
    machine.train("--device", "cpu")
    expected = (machine.folder / "net.talus").read_bytes()
    result = machine.train("--json")
    assert json.loads(result.stdout)["device"] == "cpu"
    assert (result.stderr.count(cause), result.stderr.count("using the CPU instead")) == (1, 1)
    assert (machine.folder / "net.talus").read_bytes() == expected
    assert cause in machine.train("--device", kind, status=3).stderr
    machine.env["TALUS_DEVICE"] = kind
    assert cause in machine.train(status=3).stderr


@pytest.mark.parametrize(
    ("words", "key"), [("eval net.talus --data x.npy,y.npy", "loss"), ("predict net.talus x.npy --batch 5", "outputs")]
)
def test_each_rung_is_tried_in_turn(machine, words, key):
    passed_test(machine.with_cuda(cards="90,86").with_opencl("cd"), nvrtcCompileProgram=6, clBuildProgram=-11)
    machine.train("--device", "cpu")
    options = {"env": machine.env, "cwd": machine.folder}
    result = machine.talus(*words.split(), "--json", **options)
    moves = [line for line in result.stderr.splitlines() if line.endswith("instead")]
    assert moves == ["using cuda:1 instead", "using opencl:1 instead", "using the CPU instead"]
    assert json.loads(result.stdout)[key] == machine.talus.json(*words.split(), "--device", "cpu", **options)[key]


def test_bench_names_the_device_that_it_timed(machine):
    passed_test(machine.with_cuda(), nvrtcCompileProgram=6)
    words, options = ("bench", "train", "net.json", "--threads", 1), {"env": machine.env, "cwd": machine.folder}
    assert machine.talus.json(*words, **options)["device"] == "cpu"
    machine.talus(*words, "--device", "cuda", status=3, **options)


def test_threads_that_predict_step_down_once(machine):
    lines = passed_test(machine.with_opencl(), clBuildProgram=-11).visit("predict")
    assert lines.count("using the CPU instead") == 1
    assert lines[-1] == "4 threads are right on cpu"


def test_f64_passes_over_a_gpu_that_lacks_it(machine):
    result = machine.with_opencl().train("--dtype", "f64", "--json")
    assert (json.loads(result.stdout)["device"], result.stderr.count("has no f64")) == ("cpu", 1)
    assert "has no f64" in machine.train("--dtype", "f64", "--device", "opencl", status=3).stderr


def test_a_gpu_whose_groups_are_too_small_is_unusable(machine):
    machine.with_opencl("s").assert_steps_down("opencl", "128 items", "needs 256")
