"""Every kind of source trains the same model as plain arrays do, in memory or streamed."""

import gzip
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 256, (50, 3, 32, 32), dtype=np.uint8)
Y = np.arange(50) % 10
FLAGS = "--batch", 16, "--validation", 0.2
STREAMED = {"TALUS_DATA_MEMORY": 64}


def cifar(x, *labels):
    return np.column_stack([*labels, x.reshape(len(x), -1)]).astype("u1").tobytes()


@pytest.fixture
def files(bench):
    folder = bench.folder
    np.save(folder / "x.npy", X)
    np.save(folder / "y.npy", Y)
    return folder


def test_sources_agree(bench, files):
    np.save(files / "swapped.npy", Y.astype(">f8"))
    np.save(files / "fortran.npy", np.asfortranarray(X))
    (files / "x.gz").write_bytes(gzip.compress((files / "x.npy").read_bytes()))
    np.savez(files / "a.npz", x=X, y=Y)
    np.savez_compressed(files / "b.npz", label=Y, data=X, other=Y[:3])
    (files / "parts").mkdir()
    np.savez(files / "parts/first one.npz", x=X[:7], y=Y[:7])
    np.savez(files / "parts/second.npz", x=X[7:], y=Y[7:])
    (files / "parts/list.txt").write_text("first one.npz\n\nparts/second.npz\n")
    (files / "batch.bin").write_bytes(cifar(X, Y))
    bench("convert", "x.npy", "x.tensor")
    np.savetxt(files / "y.csv", Y)
    sources = ["x.npy,y.npy", "fortran.npy,swapped.npy", "x.gz,a.npz:y", "a.npz", "b.npz", "parts/list.txt"]
    sources += ["parts/first one.npz,parts/second.npz", "batch.bin", "x.tensor,y.csv"]
    expected = bench.trained(sources[0], *FLAGS)
    for env in {}, STREAMED:
        assert [source for source in sources if bench.trained(source, *FLAGS, env=env) != expected] == []


def test_a_streamed_table_and_streamed_channels_last_agree_too(bench, files):
    np.savetxt(files / "t.csv", np.column_stack([RANDOM.normal(size=(50, 4)), Y]), delimiter=",")
    np.save(files / "last.npy", X.transpose(0, 2, 3, 1))
    assert bench.trained("t.csv", *FLAGS, env=STREAMED) == bench.trained("t.csv", *FLAGS)
    flags = *FLAGS, "--input-shape", "3x32x32"
    assert bench.trained("last.npy,y.npy", *flags, env=STREAMED) == bench.trained("x.npy,y.npy", *flags)


def test_caffes_hdf5_files(bench, shared):
    """The second file is compressed. Their labels count from 1."""
    paths = [shared / "data/hdf5" / name for name in ("sample_data.h5", "sample_data_2_gzip.h5")]
    for env in {}, STREAMED:
        seen = bench.seen(paths[1], env=env)
        np.testing.assert_array_equal(seen.ravel(), np.arange(2400, 4800))
    (bench.folder / "list.txt").write_text(f"{paths[0]}\n")
    assert bench.trained("list.txt", "--scale", 1e-4) == bench.trained(paths[0], "--scale", 1e-4, env=STREAMED)


def test_cifar_goes_by_name(bench, files):
    (files / "cifar-10").mkdir()
    for i, name in enumerate([*(f"data_batch_{n}.bin" for n in range(1, 6)), "test_batch.bin"]):
        (files / "cifar-10" / name).write_bytes(cifar(X[i % 5 * 10 :][:10], Y[:10]))
    expected = bench.trained("x.npy,y.npy")
    for source in "cifar10", "cifar-10/":
        assert bench.trained(source, env={"TALUS_DATA": files}) == expected
        assert "test accuracy" in bench.last.stdout
    (files / "cifar-100").mkdir()
    for name in "train.bin", "test.bin":
        (files / "cifar-100" / name).write_bytes(cifar(X, Y, Y + 90))
    (files / "cifar-100/coarse_label_names.txt").write_text("".join(f"group {i}\n" for i in range(20)))
    for source, classes, last in ("cifar100", 100, None), ("cifar100-coarse", 20, "group 19"):
        bench.trained(source, env={"TALUS_DATA": files})
        described = bench.json("inspect", "out.talus")
        assert (described["classes"], (described["class_names"] or [None])[-1]) == (classes, last)


def test_faults_are_named(bench, files):
    np.savez(files / "odd.npz", pictures=X, kinds=Y)
    np.savez(files / "a.npz", x=X, y=Y)
    np.savez(files / "small.npz", x=X[:, :1], y=Y)
    (files / "list.txt").write_text("a.npz\nabsent.npz\n")
    for source, message in [
        ("odd.npz", "choose as in odd.npz:pictures,odd.npz:kinds"),
        ("a.npz,small.npz", "small.npz:x: its items are 1x32x32 u8, but those before are 3x32x32 u8"),
        ("list.txt", 'lists "absent.npz"'),
        ("x.npy", "no labels"),
        ("y.npy,x.npy", "swapped"),
        ("x.npy,", "lacks a file's name"),
        ("fashion_mnist", 'did you mean "fashion-mnist"'),
    ]:
        assert message in bench.refused(source)
    assert "is no table" in bench.refused("a.npz", "--target", "y")
    missing = bench("train", "mlp", "--data", "mnist", status=2, env={"TALUS_DATA": files})
    assert "talus fetch mnist" in missing.stderr
    np.save(files / "x.npy", np.where(np.arange(50)[:, None] == 33, np.nan, X.reshape(50, -1)))
    streamed = bench("train", bench.linear, "--data", "x.npy,y.npy", status=2, env=STREAMED)
    assert "x.npy: item 33: value 0 is NaN" in streamed.stderr


@pytest.mark.optimised  # a sanitizer's own memory would blur the figures
def test_streaming_takes_no_more_memory_for_more_data(bench, talus):
    """The files are sparse. The larger would take 100 MB."""
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, capture_output=True);"
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    peaks = []
    for items in 10_000, 100_000:
        np.lib.format.open_memmap(bench.folder / "x.npy", "w+", "u1", (items, 1000))
        np.save(bench.folder / "y.npy", (np.arange(items) % 2).astype("u1"))
        command = ["env", "TALUS_DATA_MEMORY=1M", talus.path, "train", bench.linear, "--data", "x.npy,y.npy"]
        command += ["--steps", "200", "--batch", "250", "--device", "cpu", "--threads", "1"]
        peaks.append(int(subprocess.check_output([sys.executable, "-S", "-c", measure, *command], cwd=bench.folder)))
    assert peaks[1] - peaks[0] < 4000


def test_the_manuals_commands_run(bench, files, root):
    rows = "".join(f"{i % 7},{i % 3 + 0.5},{'abc'[i % 3]},{i * 1.5}\n" for i in range(30))
    (files / "houses.csv").write_text("area,rooms,town,price\n" + rows)
    (files / "flowers.csv").write_text("length,width,species\n" + re.sub(r",[\d.]+\n", "\n", rows))
    for name in "cat", "dog":
        (files / "photos" / name).mkdir(parents=True)
        Image.fromarray(X[0, 0]).save(files / "photos" / name / "1.jpg")
    commands = re.findall(r"^talus (.*)$", (root / "docs/data.md").read_text(), re.MULTILINE)
    assert len(commands) >= 5
    for command in commands:
        words = shlex.split(command, comments=True)
        assert bench(*words, *(["--steps", 2] if words[0] == "train" else [])).stdout
