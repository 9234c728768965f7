"""An installed tree, and ways to use one as a stranger would."""

import json
import re
import subprocess

import numpy as np
import pytest


class Stranger:
    """Runs programs in an empty folder outside the checkout, with none of the tests' environment."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {"HOME": str(folder), "PATH": "/usr/local/bin:/usr/bin:/bin", "TALUS_DEVICE": "cpu"}
        self.environment |= {"OMP_WAIT_POLICY": "passive", "LANG": "C.UTF-8"}

    def __call__(self, *command, env=None, **options):
        added = {name: str(value) for name, value in (env or {}).items()}
        run = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=self.environment | added,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
            **options,
        )
        assert run.returncode == 0, f"{command}: {run.stdout}{run.stderr}"
        return run.stdout

    def check_quadrants(self, *command, **options):
        """Each language's example prints the chance that each of four points has coordinates of one sign."""
        chances = re.findall(r"same sign (\d\.\d+)", self(*command, **options))
        assert list(map(float, chances)) == pytest.approx([1, 0, 0, 1], abs=0.1)

    def train_and_predict(self, *talus):
        """Leaves signs.talus, which has learnt the same."""
        points = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]], np.float32)
        np.save(self.folder / "x.npy", points)
        np.save(self.folder / "y.npy", [1, 0, 0, 1])
        self(*talus, "train", "mlp", "--data", "x.npy,y.npy", "--steps", 60, "--out", "signs.talus")
        outputs = json.loads(self(*talus, "predict", "signs.talus", "x.npy", "--json"))["outputs"]
        assert np.array(outputs)[:, 1] == pytest.approx([1, 0, 0, 1], abs=0.1)


@pytest.fixture
def stranger(tmp_path):
    return Stranger(tmp_path)


@pytest.fixture(scope="session")
def installed(build, tool, tmp_path_factory):
    """It is moved after it is installed, as nothing in it may name its prefix."""
    if not (build / "cmake_install.cmake").exists():
        pytest.skip(f"{build} is no CMake build")
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([tool("cmake"), "--install", build, "--prefix", folder / "first"], check=True, capture_output=True)
    return (folder / "first").rename(folder / "moved")
