"""A missing, old or broken driver costs speed, never the run."""

import json
import os
import shutil
from pathlib import Path

import pytest


def test_a_machine_with_no_gpu_gets_one_calm_line(machine):
    notes = machine.train().stderr
    assert notes.count("no GPU found") == 1
    assert "libcuda" not in notes
    devices, libraries = machine.doctor()
    assert {name: row["usable"] for name, row in devices.items()} == {"cuda": False, "opencl": False, "cpu": True}
    assert "install NVIDIA's driver" in devices["cuda"]["reason"]
    assert [row["path"] for row in libraries.values()] == [None] * 6
    assert "install NVIDIA's driver" in machine.train("--device", "cuda", status=3).stderr


def test_the_toolkits_stub(machine):
    stub = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64/stubs/libcuda.so"
    if not stub.exists():
        pytest.skip("no CUDA toolkit")
    shutil.copy(stub, machine.lib / "libcuda.so.1")
    machine.assert_steps_down("cuda", "stub", "LD_LIBRARY_PATH")


@pytest.mark.parametrize(
    ("settings", "phrases"),
    [
        ({"cuInit": 34}, ["stub", "install NVIDIA's driver"]),
        ({"cuInit": 100}, ["no GPU", "CUDA_VISIBLE_DEVICES"]),
        ({"cuInit": 802}, ["fabricmanager"]),
        ({"cuInit": 803}, ["different versions", "reboot"]),
        ({"cuInit": 804}, ["forward-compatibility", "cuda-compat"]),
        ({"cuInit": 999}, ["nvidia_uvm"]),
        ({"cuInit": 12345}, ["the driver's own words", "12345"]),
        ({"cards": "0"}, ["no GPU"]),
        ({"driver": 10020, "cards": "30"}, ["CUDA 10.2", "450"]),
        ({"cuDevicePrimaryCtxRetain": 46}, ["busy", "compute mode"]),
        ({"cuDevicePrimaryCtxRetain": 2}, ["out of memory"]),
        ({"cuModuleLoadData": 221}, ["ptxjitcompiler"]),
        ({"cuStreamSynchronize": 214}, ["ECC"]),
        ({"WRONG": 1}, ["wrong answer"]),
        ({"nvrtc": ()}, ["libnvrtc was not found", "pip install"]),
        ({"cards": "21"}, ["sm_21", "too old", "OpenCL or the CPU"]),
        ({"cards": "30", "nvrtc": ("11.8", "13.0")}, ["sm_30", "too old"]),
        ({"cards": "37", "nvrtc": ("12.4",)}, ["sm_37", "nvrtc-cu11"]),
        ({"cards": "50"}, ["sm_50", "too old for NVRTC 13.0", "nvrtc-cu12"]),
        ({"cards": "70"}, ["sm_70", "too old for NVRTC 13.0", "nvrtc-cu12"]),
        ({"driver": 12040}, ["NVRTC 13.0 is too new", "CUDA 12.4", "nvrtc-cu12"]),
        ({"cards": "100", "driver": 12000, "nvrtc": ("12.4",)}, ["refuses PTX", "222"]),
    ],
    ids=str,
)
def test_an_unusable_card(machine, settings, phrases):
    machine.with_cuda(**settings).assert_steps_down("cuda", *phrases)


ENDINGS = {"crash": "crashed (Segmentation fault)", "abort": "last words", "exit": "exited", "hang": "hung"}


@pytest.mark.parametrize("fault", ENDINGS)
@pytest.mark.parametrize(
    ("kind", "call", "culprit", "stage"),
    [
        ("cuda", "cuda", "CUDA driver", "while loading"),
        ("cuda", "cuDeviceGetCount", "CUDA driver", "while listing devices"),
        ("cuda", "nvrtcCompileProgram", "NVRTC", "while building a kernel"),
        ("cuda", "cuModuleLoadData", "CUDA driver", "while loading or running a kernel"),
        ("opencl", "opencl", "OpenCL driver", "while loading"),
        ("opencl", "clGetDeviceIDs", "OpenCL driver", "while listing devices"),
        ("opencl", "clBuildProgram", "OpenCL driver", "while building a kernel"),
    ],
)
def test_a_driver_that_dies(machine, kind, call, culprit, stage, fault):
    (machine.with_cuda() if kind == "cuda" else machine.with_opencl()).setting(**{call: fault})
    machine.assert_steps_down(kind, culprit, ENDINGS[fault], stage)


@pytest.mark.parametrize(
    ("settings", "phrases"),
    [
        ({"WRONG": 1}, ["wrong answer"]),
        ({"devices": "o"}, ["OpenCL 1.1", "needs OpenCL 1.2"]),
        ({"devices": "n"}, ["no compiler"]),
        ({"clCreateContext": -2}, ["another program holds it"]),
        ({"clCreateProgramWithBinary": -42}, ["refuses a program"]),
        ({"clGetPlatformIDs": -6}, ["out of memory"]),
    ],
    ids=str,
)
def test_an_unusable_opencl_device(machine, settings, phrases):
    machine.with_opencl(**settings).assert_steps_down("opencl", *phrases)


@pytest.mark.parametrize("content", [b"", b"\x7fELF cut short"])
def test_a_damaged_driver_file(machine, content):
    (machine.lib / "libcuda.so.1").write_bytes(content)
    machine.assert_steps_down("cuda", "libcuda.so.1", "reinstall")


def test_a_library_that_is_no_driver(machine):
    machine.install("vendor", "libcuda.so.1")
    machine.assert_steps_down("cuda", "lacks cuInit")


def test_nvrtc_without_its_builtins(machine):
    (machine.with_cuda().lib / "libnvrtc-builtins.so.13.0").unlink()
    machine.assert_steps_down("cuda", "libnvrtc-builtins.so.13.0")
    machine.install_nvrtc("13.0")
    assert machine.visit("auto") == ["opened cuda:0"]


def test_an_opencl_loader_with_no_vendor(machine):
    devices, _ = machine.with_opencl("").doctor()
    assert list(devices) == ["cuda", "opencl", "cpu"]
    assert "intel-opencl-icd" in devices["opencl"]["reason"]
    assert "no GPU found" in machine.visit("auto")[0]


def test_the_real_opencl_loader_with_no_vendor(machine, real):
    if not real["opencl"]["path"]:
        pytest.skip("no OpenCL loader")
    (machine.lib / "libOpenCL.so.1").symlink_to(real["opencl"]["path"])
    machine.env["OCL_ICD_VENDORS"] = machine.lib
    assert "no vendor's driver" in machine.train("--device", "opencl", status=3).stderr


@pytest.mark.parametrize(
    ("card", "driver", "nvrtc", "target", "used"),
    [
        (90, 13000, ["13.0"], "sm_90a", "13.0"),
        (90, 12000, ["11.8"], "sm_90", "11.8"),
        (80, 12000, ["12.4"], "sm_80", "12.4"),
        (80, 12040, ["13.0", "12.4"], "sm_80", "12.4"),
        (70, 13000, ["13.0", "12.4"], "sm_70", "12.4"),
        (50, 13000, ["13.0", "12.4", "11.8"], "sm_50", "12.4"),
        (35, 11020, ["13.0", "12.4", "11.8"], "sm_35", "11.8"),
        (107, 13020, ["13.0"], "sm_103", "13.0"),
        (130, 14000, ["13.0", "12.4"], "compute_121", "13.0"),
        (120, 13000, ["12.4"], "compute_90", "12.4"),
        (100, 12000, ["12.4", "11.8"], "compute_90", "11.8"),
    ],
    ids=str,
)
def test_the_target_fits_card_driver_and_compiler(machine, card, driver, nvrtc, target, used):
    devices, libraries = machine.with_cuda(card, driver, nvrtc).doctor()
    assert devices["cuda:0"]["description"].endswith(f"compiled as {target}")
    assert libraries["nvrtc"]["version"] == used
    assert machine.visit("auto") == ["opened cuda:0"]


def test_a_new_card_can_run_an_older_ones_kernels(machine):
    machine.with_cuda(90, 13000, ["13.0"]).env["TALUS_CUDA_ARCH"] = "79"
    assert machine.doctor()[0]["cuda:0"]["description"].endswith("compiled as compute_75")
    machine.env["TALUS_CUDA_ARCH"] = "sm_75"
    machine.assert_steps_down("cuda", "TALUS_CUDA_ARCH", "from 75 up")


def test_a_cubin_is_preferred_to_ptx_from_an_earlier_place(machine):
    machine.with_cuda(120, nvrtc=["12.4"]).install_nvrtc("13.0", machine.folder / "later")
    machine.env["TALUS_LIBRARY_PATH"] = f"{machine.lib}:{machine.folder / 'later'}"
    assert machine.doctor()[0]["cuda:0"]["description"].endswith("sm_120")


def test_the_ladder_goes_from_card_to_card_and_then_to_opencl(machine):
    reason, outcome, opened, again = machine.with_cuda("50,86").with_opencl().visit("auto", "auto")
    assert reason.startswith("notice: cuda:0: this card (sm_50)")
    assert outcome == "using cuda:1 instead"
    assert opened == again == "opened cuda:1"
    machine.env["TALUS_HIDE_LIBRARIES"] = "cudnn,nvrtc"
    lines = machine.visit("auto")
    assert "nvrtc is hidden" in lines[0]
    assert lines[-1] == "opened opencl:0"


@pytest.mark.parametrize(
    ("devices", "taken"), [("cid", "opencl:2"), ("-ci", "opencl:1"), ("oi", "opencl:1"), ("c", "cpu")]
)
def test_auto_takes_a_discrete_gpu_first_and_never_an_opencl_cpu(machine, devices, taken):
    assert machine.with_opencl(devices).visit("auto")[-1] == f"opened {taken}"
    assert machine.talus.json("doctor", env=machine.env)["auto"] == taken


def test_a_named_device_is_never_swapped(machine):
    machine.with_cuda("50,86").with_opencl("c")
    assert "sm_50" in machine.train("--device", "cuda:0", status=3).stderr
    assert "cuda:1 (Fake sm_86)" in machine.train("--device", "cuda:2", status=3).stderr
    assert machine.visit("cuda", "opencl", "opencl:00") == ["opened cuda:1", "opened opencl:0", "opened opencl:0"]


def test_the_variable_names_the_default_and_the_flag_wins(machine):
    machine.env["TALUS_DEVICE"] = "cuda"
    machine.train(status=3)
    machine.train("--device", "cpu")
    machine.env["TALUS_DEVICE"] = "gpu"
    assert 'TALUS_DEVICE "gpu" is unknown' in machine.train(status=2).stderr


def test_doctor_tells_people_the_same_without_a_drivers_control_codes(machine):
    machine.with_cuda(cuModuleLoadData="abort").with_opencl()
    text = machine.talus("doctor", env=machine.env).stdout
    assert machine.doctor()[0]["cuda:0"]["reason"] in text
    assert str(machine.lib / "libnvrtc.so.13") in text
    assert "auto takes opencl:0" in text
    assert "\033" not in text


def test_the_ranks_of_a_machine_take_its_cards_in_turn(machine, mpirun):
    machine.with_cuda(cards="90,30").talus = mpirun(2)
    assert "rank 1: cuda:1" in machine.train("--device", "cuda", status=3).stderr


def test_a_marvin_file_takes_those_of_its_gpus_that_are_usable(machine):
    data = {
        "type": "MemoryData",
        "name": "data",
        "out": ["data", "label"],
        "file_data": ["x", "y"],
    }
    loss = {"type": "Loss", "name": "loss", "mode": "SmoothL1", "in": ["data", "label"]}
    network = {"train": {"path": "net", "GPU": [2, 5, 0]}, "layers": [data, loss]}
    (machine.folder / "net.json").write_text(json.dumps(network))
    run = machine.talus(
        "marvin", "train", "net.json", env=machine.with_cuda(cards="90,90,90").env, cwd=machine.folder, status=2
    )
    assert "it asks for cuda:5, which is not usable here; using cuda:2,cuda:0" in run.stderr
