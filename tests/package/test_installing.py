"""`cmake --install`, the tarball and the .deb, each used from outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

USER_PROJECT = "tests/package/user/CMakeLists.txt"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def newest(root, pattern):
    found = sorted((root / "dist").glob(pattern), key=os.path.getmtime)
    assert found, f"dist/{pattern} is missing; run make package"
    return found[-1]


@pytest.fixture(scope="module")
def tarball(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    subprocess.run(["tar", "-xzf", newest(root, "talus-*-linux-*.tar.gz"), "-C", folder], check=True)
    (tree,) = folder.iterdir()
    return tree


@pytest.fixture(scope="module")
def deb(root, tool, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    subprocess.run([tool("dpkg-deb"), "-x", newest(root, "talus_*.deb"), folder], check=True)
    return folder / "usr"


@pytest.fixture(params=["installed", *(pytest.param(name, marks=pytest.mark.packages) for name in ("tarball", "deb"))])
def tree(request):
    return request.getfixturevalue(request.param)


def libraries(tree):
    return next(tree.glob("lib*/**/libtalus.so")).parent


def copy_examples(tree, stranger):
    shutil.copytree(tree / "share/doc/talus/examples", stranger.folder, dirs_exist_ok=True)


def check_programs(stranger, folder, env=None):
    for name in "in_c", "in_cpp":
        stranger.check_quadrants(f"{folder}/{name}", env=env)
        assert "[libtalus.so.0]" in stranger("readelf", "-d", f"{folder}/{name}")
    scores = stranger(f"{folder}/embed", "signs.talus", input="1 1\n-1 1\n").split()
    assert list(map(float, scores)) == pytest.approx([1, 0], abs=0.1)
    assert "libtalus" not in stranger("readelf", "-d", f"{folder}/embed")


def test_it_trains_and_predicts_and_programs_build_by_pkg_config(tree, stranger, tool):
    def flags(name):
        search = {"PKG_CONFIG_LIBDIR": libraries(tree) / "pkgconfig"}
        return shlex.split(stranger(tool("pkg-config"), "--cflags", "--libs", name, env=search))

    stranger.train_and_predict(tree / "bin/talus")
    copy_examples(tree, stranger)
    stranger(tool("cc"), "-std=c99", *STRICT, "quadrants.c", "-o", "in_c", *flags("talus"))
    stranger(tool("c++"), "-std=c++11", *STRICT, "quadrants.cpp", "-o", "in_cpp", *flags("talus"))
    stranger(tool("cc"), "-std=c99", *STRICT, "embed.c", "-o", "embed", *flags("talus-cpu-only"))
    check_programs(stranger, ".", {"LD_LIBRARY_PATH": libraries(tree)})


@pytest.mark.packages
def test_programs_build_by_cmake(tree, stranger, tool, root):
    stranger.train_and_predict(tree / "bin/talus")
    copy_examples(tree, stranger)
    shutil.copy(root / USER_PROJECT, stranger.folder)
    stranger(tool("cmake"), "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={tree}")
    stranger(tool("cmake"), "--build", "build")
    check_programs(stranger, "build")
    expected = sum(2.5 * i / 7 + i % 10 for i in range(100_003))
    for library in "talus", "cpu_only":
        (total,) = re.findall(r"the sum is (\S+)", stranger(f"build/saxpy_{library}"))
        assert float(total) == pytest.approx(expected, rel=1e-5)


@pytest.mark.packages
def test_the_tarball_needs_nothing_but_the_c_library(tarball, stranger):
    for program in "bin/talus", "lib/libtalus.so":
        paths = re.findall(r"=> (\S+)", stranger("ldd", tarball / program))
        outside = {os.path.basename(path) for path in paths if not path.startswith(str(tarball))}
        assert {"libc.so.6"} <= outside <= {"libc.so.6", "libm.so.6", "libmvec.so.1", "libdl.so.2", "libpthread.so.0"}


@pytest.mark.packages
def test_the_deb_names_what_it_needs(root, stranger, tool):
    fields = stranger(tool("dpkg-deb"), "--field", newest(root, "talus_*.deb"), "Depends")
    assert {"libc6", "libgomp1", "libjansson4", "zlib1g"} <= set(re.findall(r"[\w.+-]+", fields))


@pytest.mark.packages
@pytest.mark.parametrize("language", ["java", "csharp", "julia"])
def test_other_languages_train_and_predict(tarball, stranger, tool, language):
    shutil.copytree(tarball / "share/doc/talus/examples" / language, stranger.folder, dirs_exist_ok=True)
    environment = {"LD_LIBRARY_PATH": tarball / "lib"}
    if language == "java":
        jna = os.environ.get("JNA_JAR", "/usr/share/java/jna.jar")
        if not os.path.exists(jna):
            pytest.skip(f"{jna} is absent; install libjna-java, or set JNA_JAR")
        tool("javac")
        command = [tool("java"), "-cp", jna, "Quadrants.java"]
    elif language == "csharp":
        (stranger.folder / "nuget.config").write_text(
            "<configuration><packageSources><clear/></packageSources></configuration>"
        )
        environment |= {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
        environment |= {"DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1"}
        command = [tool("dotnet"), "run", "--disable-build-servers"]
    else:
        command = [tool("julia"), "quadrants.jl"]
    stranger.check_quadrants(*command, env=environment)


def test_the_manuals_samples_are_those_that_are_tested(root):
    def samples(page, language):
        return re.findall(f"```{language}\n(.*?)```", (root / "docs" / page).read_text(), re.DOTALL)

    for page, language, source in ("embedding.md", "c", "examples/embed.c"), ("install.md", "cmake", USER_PROJECT):
        lines = "".join(samples(page, language)).splitlines()
        assert lines
        assert set(lines) <= set((root / source).read_text().splitlines())
