"""Fixtures that all Python tests share. The build under test is $TALUS_BUILD, or build/."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
ORACLES = "h5py|jsonschema|onnx|onnxruntime|PIL|safetensors|scipy"

# The jobs stay on this machine.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "NCCL_SOCKET_IFNAME": "lo",
    "HWLOC_COMPONENTS": "-gl,-opencl",
}


def is_required(name):
    """Whether a test may not skip for lack of this."""
    return name in os.environ.get("TALUS_TEST_REQUIRE", "")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """A file or folder whose oracle is not installed is skipped."""
    report = yield
    missing = report.failed and re.search(f"No module named '({ORACLES})'", str(report.longrepr))
    if missing and not is_required("oracles"):
        report.outcome, report.longrepr = "skipped", (str(collector.path), 1, f"{missing[1]} is not installed")
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` runs each test once, and under the sanitizers unless it takes long or looks at the build itself."""
    for item in items:
        if item.get_closest_marker("slow") or item.path.parent.name in {"device", "package", "python", "scripts"}:
            item.add_marker("optimised")
        if item.get_closest_marker("packages") and not is_required("packages"):
            item.add_marker(pytest.mark.skip("`make test-packages` runs it"))


class Talus:
    """The command line. `talus("train", path, status=2)` runs it and checks its exit status."""

    def __init__(self, path):
        self.path = path

    def __fspath__(self):
        return str(self.path)

    def __call__(self, *arguments, status=0, env=None, timeout=300, **options):
        """`env` adds to the environment; `status=None` accepts any. Other options go to subprocess.run."""
        options.setdefault("text", True)
        result = subprocess.run(
            [self.path, *map(str, arguments)],
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            capture_output=True,
            timeout=timeout,
            check=False,
            **options,
        )
        missing = re.search(r"this needs lib(\w+), and no usable one was found", str(result.stderr))
        if missing and not is_required(missing[1]):
            pytest.skip(missing[0])
        assert status is None or result.returncode == status, f"exit status {result.returncode}: {result.stderr}"
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


class Launcher(Talus):
    """A program, with mpirun before it."""

    def __init__(self, path, count, program):
        super().__init__(path)
        self.before = ["-n", count, program]

    def __call__(self, *arguments, **options):
        return super().__call__(*self.before, *arguments, timeout=120, **options)


def folder_or_skip(path, remedy):
    if not path.is_dir():
        pytest.skip(f"{path} is absent; {remedy}")
    return path


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("TALUS_BUILD") or ROOT / "build").resolve()


@pytest.fixture(scope="session")
def talus(build):
    assert (build / "talus").is_file(), f"{build}/talus is missing; run make, or set TALUS_BUILD"
    return Talus(build / "talus")


@pytest.fixture(scope="session", autouse=True)
def cache():
    """The cache that the C tests use too. A test that needs a cold one passes its own TALUS_CACHE."""
    folder = ROOT / "build/cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TALUS_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def survey(talus):
    """What doctor says of the real machine. It tests every driver anew, which takes seconds."""
    return talus.json("doctor")


@pytest.fixture(scope="session")
def tool():
    """`tool("dot", "graphviz", "graphviz")` gives a program's path, or skips the test unless that is required."""

    def find(program, name=None, package="it"):
        path = shutil.which(program)
        if not path:
            (pytest.fail if is_required(name or program) else pytest.skip)(f"{program} is absent; install {package}")
        return path

    return find


@pytest.fixture
def mpirun(talus, tool, monkeypatch):
    """`mpirun(2)` stands for `talus`, on two ranks."""
    path = tool("mpirun", "mpi", "openmpi-bin")
    for name, value in MPI_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("NCCL_DEBUG", raising=False)  # it prints among the results
    return lambda count, program=talus.path: Launcher(path, count, program)


@pytest.fixture(scope="session")
def shared():
    return folder_or_skip(ROOT.parent / "shared", "it holds other projects' files, which are not distributed")


@pytest.fixture(scope="session")
def fashion_mnist():
    """The folder of the four gzipped IDX files."""
    datasets = Path(os.environ.get("TALUS_DATA") or "/usr/share/datasets").resolve()
    return folder_or_skip(datasets / "fashion-mnist", "install dataset-fashion-mnist, or set TALUS_DATA")
