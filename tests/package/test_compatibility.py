"""What released programs and files rely on. After adding to a public header, run scripts/interface.py."""

import hashlib
import importlib.util
import json
import re
import shutil
import struct
import subprocess

import numpy as np
import pytest

# The tests in their folders read these. Never write one anew: a new version gets a new file.
STORED = {
    "formats/version-1.talus": "5de685a9462439f0",
    "formats/version-2.talus": "241d4cbfc072d96d",
    "formats/kernel-layer.talus": "3c7bad9b3083bc65",
    "topopt/version-1.checkpoint": "2c7fc4af89c2f02e",
}


@pytest.fixture(scope="module")
def interface(root):
    specification = importlib.util.spec_from_file_location("interface", root / "scripts/interface.py")
    assert specification
    assert specification.loader
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def facts(interface, root, tool):
    tool("clang")
    return interface.facts(root)


@pytest.fixture(scope="module")
def functions(interface, root):
    return {line.split()[1][:-1] for line in interface.promises(root) if line.startswith("function ")}


def test_the_headers_keep_every_promise(interface, root, facts):
    assert interface.promises(root) - facts == set(), "these would break programs that are built already"


def test_all_that_the_headers_offer_is_promised(interface, root, facts):
    assert facts - interface.promises(root) == set(), "run scripts/interface.py"


def test_the_library_exports_those_functions_and_nothing_else(build, functions):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", build / "libtalus.so"], text=True)
    assert "talus_error" in functions
    assert {line.split()[-1] for line in listing.splitlines()} == functions
    assert "soname: [libtalus.so.0]" in subprocess.check_output(["readelf", "-d", build / "libtalus.so"], text=True)


@pytest.mark.usefixtures("facts")
def test_each_kind_of_break_is_seen(interface, root, tmp_path):
    shutil.copytree(root / "include", tmp_path / "include")
    for name, old, new in [
        ("base.h", "TALUS_DIVERGED = 5", "TALUS_DIVERGED = 55"),
        ("talus.h", "int64_t epochs, steps;", "int64_t steps, epochs;"),
        ("talus.h", "talus_model *model, double scale)", "talus_model *model, float scale)"),
        ("talus.h", "typedef int (*talus_progress_fn)", "typedef void (*talus_progress_fn)"),
        ("compute.h", "} talus_argument;", "int more; } talus_argument;"),
        ("talus.h", "} talus_bench_result;", "int64_t more; } talus_bench_result;"),  # which may grow
    ]:
        header = tmp_path / "include/talus" / name
        header.write_text(header.read_text().replace(old, new))
    broken = {re.split("[ :]", line)[1] for line in interface.promises(root) - interface.facts(tmp_path)}
    assert broken == {
        "TALUS_DIVERGED",
        "talus_train_options",
        "talus_model_set_scale",
        "talus_progress_fn",
        "talus_argument",
    }


def test_the_reference_is_up_to_date_and_whole(interface, root, functions):
    page = (root / "docs/api.md").read_text()
    assert page == interface.reference(root), "run scripts/interface.py"
    assert functions <= set(re.findall(r"^- `[^(]*?(\w+)\(", page, re.MULTILINE))


def test_each_header_stands_alone_in_c99_and_cpp(root, tool, tmp_path):
    for language, standard in ("c", "c99"), ("c++", "c++11"):
        names = [path for path in (root / "include/talus").glob("*.h") if path.name != "kernel.h"]
        for header in names:
            (tmp_path / header.name).write_text(f"#include <talus/{header.name}>\n")
        flags = [f"-x{language}", f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]
        subprocess.run([tool("cc"), *flags, f"-I{root}/include", *tmp_path.iterdir()], check=True)


def test_the_stored_files_are_as_they_were_written(root):
    assert {name: hashlib.sha256((root / "tests" / name).read_bytes()).hexdigest()[:16] for name in STORED} == STORED


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_of_each_version_still_predicts(talus, root, tmp_path, version):
    """The weights are those of known_model in tests/formats/test_talus_file.c."""
    path = root / f"tests/formats/version-{version}.talus"
    np.save(tmp_path / "x.npy", np.array([[[1, 4, -2]]], np.float32))
    x = np.array([1, 4, -2]) * 0.5 - 1
    hidden = np.array([np.correlate(x, taps) + bias for taps, bias in [([0, 1], 10), ([2, 3], 11)]])
    expected = np.arange(20, 28).reshape(2, 4) @ hidden.ravel() + [30, 31]
    found = talus.json("predict", path, tmp_path / "x.npy", "--output", "dense1", "--device", "cpu")["outputs"]
    np.testing.assert_allclose(found, [expected], rtol=1e-6)


@pytest.mark.parametrize(
    ("command", "key", "stored"),
    [
        ("export tests/formats/version-1.talus --out", "talus_version", "formats/version-{}.talus"),
        ("topopt mbb --size 6x2 --iterations 1 --checkpoint", "talus.topopt", "topopt/version-{}.checkpoint"),
    ],
)
def test_each_version_that_has_been_written_has_a_stored_file(talus, root, tmp_path, command, key, stored):
    path = tmp_path / stored.format("now").split("/")[1]
    talus(*command.split(), path, "--device", "cpu", cwd=root)
    written = path.read_bytes()
    header = json.loads(written[8 : 8 + struct.unpack("<Q", written[:8])[0]])
    versions = range(1, int(header["__metadata__"][key]) + 1)
    assert versions
    assert {stored.format(version) for version in versions} <= set(STORED)
