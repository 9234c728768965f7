"""Finding NVIDIA's libraries, and doing without those that do not fit."""

import ctypes
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest


def real_path(real, name):
    if not real[name]["usable"]:
        pytest.skip(f"no usable {name}")
    return Path(real[name]["path"]).resolve()


@pytest.mark.parametrize(
    ("place", "variable", "folder"),
    [
        ("pip", "VIRTUAL_ENV", "lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib"),
        ("pip", "VIRTUAL_ENV", "lib64/python3.13/site-packages/nvidia/cu13/lib"),
        ("pip", "CONDA_PREFIX", "lib/python3.12/site-packages/nvidia/cu13/lib"),
        ("pip", "HOME", ".local/lib/python3.9/site-packages/nvidia/cuda_nvrtc/lib"),
        ("pip", "PYTHONPATH", "nvidia/cu13/lib"),
        ("conda", "CONDA_PREFIX", "lib"),
        ("conda", "CONDA_PREFIX", "targets/x86_64-linux/lib"),
        ("toolkit", "CUDA_HOME", "lib64"),
        ("system", "LD_LIBRARY_PATH", ""),
    ],
)
def test_nvrtc_is_found_and_used(machine, place, variable, folder):
    tree = machine.folder / "a [tree] of {its,own}"
    nvrtc = machine.with_cuda(nvrtc=()).install_nvrtc("13.0", tree / folder)
    machine.env |= dict.fromkeys(["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONUSERBASE"], "")
    machine.env |= {variable: tree, "TALUS_LIBRARY_PATH": f"{machine.lib}:{place}"}
    machine.env["TALUS_HIDE_LIBRARIES"] = "cudnn,cublaslt,nccl,opencl,nvidia-opencl"
    assert machine.doctor()[1]["nvrtc"]["path"] == str(nvrtc)
    machine.calls()
    assert machine.visit("auto", "run")[0] == "opened cuda:0"
    assert "nvrtcCompileProgram" in machine.calls("talus-helper")


def test_by_default_the_loaders_path_comes_first_and_pip_is_searched(machine):
    machine.with_cuda(35, 11080, nvrtc=())
    nvrtc = machine.install_nvrtc("11.8", machine.folder / "lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib")
    foreign = bytearray((machine.lib / "libcuda.so.1").read_bytes())
    foreign[4] = 1  # a 32-bit library, which the loader too would pass over
    (machine.folder / "libcuda.so.1").write_bytes(foreign)
    machine.env |= {"TALUS_LIBRARY_PATH": "", "VIRTUAL_ENV": machine.folder}
    machine.env |= {"LD_LIBRARY_PATH": f"{machine.folder}:{machine.lib}"}
    machine.env["TALUS_HIDE_LIBRARIES"] = "cudnn,cublaslt,nccl,opencl,nvidia-opencl"
    _, libraries = machine.doctor()
    assert libraries["cuda"]["path"] == str(machine.lib / "libcuda.so.1")
    assert libraries["nvrtc"]["path"] == str(nvrtc)


def test_the_real_nvrtc_finds_its_builtins_off_the_search_path(machine, real):
    nvrtc = real_path(real, "nvrtc")
    tree = machine.folder / "lib/python3.11/site-packages/nvidia/cu13/lib"
    tree.mkdir(parents=True)
    (tree / Path(real["nvrtc"]["path"]).name).symlink_to(nvrtc)
    builtins = shutil.copy(next(nvrtc.parent.glob(f"libnvrtc-builtins.so.{real['nvrtc']['version']}")), tree)
    machine.with_cuda(80, 99000, nvrtc=())
    machine.env |= {"TALUS_LIBRARY_PATH": f"{machine.lib}:pip", "VIRTUAL_ENV": machine.folder, "PYTHONPATH": ""}
    libc, opened = ctypes.CDLL(None), 0x20
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), os.fsencode(builtins), opened) > 0
        assert machine.visit("auto", "run")[1].startswith("computed")
        assert events.read(4096), "the copy beside NVRTC was never opened"


def test_an_nvrtc_that_crashes_gives_way_to_the_next(machine):
    machine.with_cuda(nvrtc=["12.4"])
    (machine.lib / "libnvrtc.so.13").write_bytes((machine.lib / "libnvrtc.so.12").read_bytes()[:2000])
    assert machine.doctor()[1]["nvrtc"]["version"] == "12.4"


@pytest.mark.parametrize(
    ("fake", "name", "settings", "phrase"),
    [
        (None, None, {}, "not found"),
        ("vendor", "libcudnn.so.8", {"CUDNN_VERSION": 8907}, "version 8"),
        ("vendor", "libcudnn.so.9", {"BUILT_FOR": 12080}, "built for CUDA 12"),
        ("lacking_vendor", "libcudnn.so.9", {}, "lacks cudnnBackendExecute"),
        ("vendor", "libcudnn.so.9", {"cudnnGetVersion": "abort"}, "crashed"),
        ("vendor", "libcudnn.so.9", {"cudnn": "crash"}, "crashed"),
    ],
    ids=str,
)
def test_a_cudnn_that_does_not_fit_leaves_the_gpu_in_use(machine, fake, name, settings, phrase):
    machine.with_cuda(**settings)
    if fake:
        machine.install(fake, name)
    assert machine.visit("auto", "run")[0] == "opened cuda:0"
    assert "cudnn" not in machine.calls(), "a normal start must not even load it"
    devices, libraries = machine.doctor()
    assert devices["cuda:0"]["usable"]
    assert not libraries["cudnn"]["usable"]
    assert phrase in libraries["cudnn"]["reason"]


def test_the_real_cudnn_alone_in_a_folder(machine, real):
    shutil.copy(real_path(real, "cudnn"), machine.lib / "libcudnn.so.9")
    devices, libraries = machine.with_cuda().doctor()
    assert devices["cuda:0"]["usable"]
    assert "libcudnn_graph.so.9" in libraries["cudnn"]["reason"]
    assert machine.visit("auto") == ["opened cuda:0"]


def test_libraries_are_reported_with_place_and_version(machine):
    names = {"cudnn": "libcudnn.so.9", "cublaslt": "libcublasLt.so.13", "nccl": "libnccl.so.2"}
    paths = [str(machine.install("vendor", name)) for name in names.values()]
    _, libraries = machine.with_cuda().doctor()
    assert [libraries[name]["path"] for name in names] == paths
    assert [libraries[name]["version"] for name in names] == ["9.10.2", "13.1.0", "2.28.9"]
    assert all(libraries[name]["usable"] for name in names)
    _, libraries = machine.with_cuda(driver=12040).doctor()
    assert "the driver is CUDA 12" in libraries["cublaslt"]["reason"]


def test_a_vendors_opencl_driver_works_with_no_loader(machine):
    """PoCL stands in for NVIDIA's driver, which containers have without a loader."""
    pocl = next(Path("/usr/lib").glob("*/libpocl.so.2"), None)
    if not pocl:
        pytest.skip("no PoCL")
    folder = machine.folder / "lib/arch"
    folder.mkdir()
    (folder / "libnvidia-opencl.so.1").symlink_to(pocl)
    # It seeks its parts from wherever it was opened.
    (folder / "pocl").symlink_to(pocl.parent / "pocl")
    (machine.folder / "share").symlink_to("/usr/share")
    machine.env["TALUS_LIBRARY_PATH"] = folder
    assert machine.visit("opencl", "copy") == ["opened opencl:0", "copied with 0 wrong"]


def test_the_build_needs_no_cuda_or_opencl_header_or_library(root, build):
    gpu_header = re.compile(r"/(cuda\w*|nvrtc|cudnn\w*|cublas\w*|nccl|CL/\w+)\.h")
    for folder in ("src", "include", "cli"):
        for source in (root / folder).rglob("*.[ch]"):
            headers = re.findall(r"#\s*include\s*<(.*)>", source.read_text())
            assert not [header for header in headers if gpu_header.fullmatch(f"/{header}")], source
    linked = subprocess.run(["ldd", build / "talus"], capture_output=True, text=True, check=True).stdout
    assert not re.search(r"^\s*lib(cu|nv|OpenCL)", linked, re.MULTILINE)
