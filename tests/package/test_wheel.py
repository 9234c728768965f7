"""The Python package as users install it, each in a new environment outside the checkout. Each builds afresh."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.packages

PROGRAM = """
import importlib.metadata, importlib.resources, sys
import numpy as np, talus
assert talus.__file__.startswith(sys.prefix)
assert talus.__version__ == importlib.metadata.version("talus")
assert all(importlib.resources.files("talus").joinpath(name).is_file() for name in ("py.typed", "_native.pyi"))
x = np.random.default_rng(0).normal(size=(300, 2))
labels = x[:, 0] * x[:, 1] > 0
layers = [{"type": "dense", "units": 16, "activation": "relu"}, {"type": "dense", "units": 2}]
model = talus.Model({"layers": layers, "loss": "cross_entropy"}, device="cpu")
model.fit(x, labels, steps=300, lr=0.03)
assert np.mean(model(x).argmax(1) == labels) > 0.9
model.save("net.talus")
np.save("x.npy", x)
np.save("y.npy", model(x).argmax(1))
assert np.allclose(talus.minimize(lambda x: (x @ x, 2 * x), [1, 2], jac=True).x, 0)
assert np.allclose(talus.solve([[2, 0], [0, 4]], [2, 2], device="cpu"), [1, 0.5])
talus.Kernels("TALUS_ITEM_KERNEL(mark, (TALUS_OUT(double, x))) { x[talus_id(0)] = 7; }", "cpu").mark(x.size, x)
assert (x == 7).all()
print(open("/proc/self/maps").read())
"""


class Environment:
    """Its programs run without it being activated, and with a bare PATH."""

    def __init__(self, folder, requirement):
        self.folder = folder
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        subprocess.run([folder / "venv/bin/pip", "install", "-q", requirement], check=True, cwd=folder)

    def __call__(self, program, *arguments):
        bare = {"PATH": os.defpath, "HOME": str(self.folder), "TALUS_LIBRARY_PATH": "pip"}  # not the system's CUDA
        return subprocess.check_output(
            [self.folder / "venv/bin" / program, *arguments], cwd=self.folder, env=bare, text=True
        )

    def train_and_predict(self):
        """Gives the files that Python had mapped."""
        assert {p["name"] for p in json.loads(self("pip", "list", "--format=json"))} - {"pip", "setuptools"} == {
            "numpy",
            "talus",
        }
        mapped = self("python", "-c", PROGRAM)
        assert json.loads(self("talus", "eval", "net.talus", "--data", "x.npy,y.npy", "--json"))["accuracy"] == 1
        return mapped


@pytest.fixture(scope="module")
def wheel(root):
    return root / subprocess.check_output([root / "scripts/wheel.sh"], text=True).strip()


def test_the_wheel_holds_all_that_it_needs(wheel, tmp_path):
    assert "-cp311-abi3-manylinux" in wheel.name
    mapped = Environment(tmp_path, wheel).train_and_predict().splitlines()
    for library in ("libjansson", "libgomp", "libjpeg", "libpng", "libprotobuf-c"):
        assert {"/talus.libs/" in line for line in mapped if library in line} == {True}


def test_pip_installs_from_a_git_url(root, tmp_path):
    Environment(tmp_path, f"git+file://{root}").train_and_predict()


@pytest.mark.skipif(not os.environ.get("TALUS_TEST_THOROUGH"), reason="it fetches 2 GB; set TALUS_TEST_THOROUGH")
@pytest.mark.parametrize("extra", ["cuda", "cuda13"])
def test_nvidias_wheels_are_found(wheel, tmp_path, extra):
    run = Environment(tmp_path, f"{wheel}[{extra}]")
    in_python = run("python", "-c", "import json, talus; print(json.dumps(talus.doctor()))")
    for survey in (in_python, run("talus", "doctor", "--json")):
        found = [library for library in json.loads(survey)["libraries"] if library["usable"]]
        assert {library["name"] for library in found if str(tmp_path) in library["path"]} >= {
            "nvrtc",
            "cublaslt",
            "cudnn",
            "nccl",
        }
