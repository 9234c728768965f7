"""The samples in docs/kernels.md, built as it says, and what a compiled file is refused for."""

import os
import re
import subprocess

import pytest

pytestmark = pytest.mark.slow  # they link the optimised library


@pytest.fixture
def samples(root):
    page = (root / "docs/kernels.md").read_text()
    return lambda language: re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)


@pytest.fixture
def shell(root, build, samples, tmp_path):
    """Runs commands in a folder that holds the manual's two files, and a description of the build as a package."""
    kernels, main, row_sums = samples("c")
    (tmp_path / "saxpy.c").write_text(kernels + row_sums)
    (tmp_path / "main.c").write_text(main)
    (tmp_path / "talus.pc").write_text(
        f"Name: talus\nDescription:\nVersion: 0\nCflags: -I{root}/include\nLibs: -L{build} -ltalus\n"
    )
    (tmp_path / "talus-config.cmake").write_text(
        f"include({root}/cmake/TalusKernels.cmake)\nadd_library(talus::talus INTERFACE IMPORTED)\n"
        f"target_include_directories(talus::talus INTERFACE {root}/include)\n"
        f"target_link_libraries(talus::talus INTERFACE {build}/libtalus.so)\n"
    )
    environment = os.environ | {"PKG_CONFIG_PATH": str(tmp_path), "LD_LIBRARY_PATH": str(build), "TALUS_DEVICE": "cpu"}
    return lambda commands: subprocess.run(
        ["sh", "-ec", commands], cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
    )


def test_plain_cc(shell, samples, tool):
    tool("pkg-config", "pkg-config", "pkg-config")
    result = shell(samples("sh")[0] + "rm saxpy.c; TALUS_CHECK=1 ./a.out")
    assert (result.stdout, result.stderr) == ("12 24 36\n" * 2, "")


def test_cmake(shell, samples, tool, tmp_path):
    tool("cmake", "cmake", "cmake")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(app C)\n" + samples("cmake")[0]
    )
    result = shell("cmake -B out -Dtalus_DIR=. >&2; cmake --build out >&2; out/app")
    assert result.stdout == "12 24 36\n", result.stderr


@pytest.mark.parametrize(
    ("header", "statement", "words"),
    [
        ("<stdlib.h>", "y = malloc(4);", "saxpy.c:7: kernels cannot call malloc"),
        ('"mine.h"', "", 'saxpy.c:2: kernels cannot include "mine.h"'),
        ("<math.h>", 'fopen("a", "r");', "saxpy.c:7:"),
    ],
)
def test_the_cpu_refuses_a_compiled_file_too(shell, root, build, tmp_path, header, statement, words):
    (tmp_path / "mine.h").write_text("")
    lines = (tmp_path / "saxpy.c").read_text().splitlines()
    lines[1], lines[6] = f"#include {header}", statement
    (tmp_path / "saxpy.c").write_text("\n".join(lines))
    result = shell(f"cc saxpy.c main.c -I{root}/include -L{build} -ltalus -lm; ./a.out")
    assert result.returncode != 0
    assert words in result.stderr
