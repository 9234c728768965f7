"""talus convert, and through it the files of named arrays, against NumPy, safetensors and h5py."""

import gzip
import io
import re
import struct
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

TYPES = ["f2", "f4", "f8", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"]
VALUES = 5 * np.arange(24).reshape(2, 3, 4)
ARRAYS: dict[str, Any] = {code: VALUES.astype(code) for code in TYPES}
ARRAYS |= {"a/scalar é": np.array(7.0), "none": np.zeros((0, 3), "f4")}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def h5py():
    return pytest.importorskip("h5py")


@pytest.fixture
def read(talus):
    def run(source, **options):
        talus("convert", source, "read.npy", **options)
        return np.load("read.npy")

    return run


@pytest.fixture
def refusal(talus):
    def run(source, out="refused.npy", **options):
        message = talus("convert", source, out, status=2, timeout=20, **options).stderr
        assert not Path(out).exists()
        assert message.count("\n") == 1
        return message

    return run


def assert_same(actual, expected):
    assert sorted(actual) == sorted(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(actual[name], array, strict=True)


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("zip64_from", [0, 2**31])
def test_names_types_and_shapes_survive_archives(talus, monkeypatch, save, zip64_from):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", zip64_from)
    save("a.npz", **ARRAYS)
    listed = talus.json("convert", "a.npz", "b.safetensors")["arrays"]
    assert listed[0] == {"name": "f2", "dtype": "f16", "shape": [2, 3, 4]}
    assert_same(load_file("b.safetensors"), ARRAYS)
    talus("convert", "b.safetensors", "c.npz.gz")
    talus("convert", "c.npz.gz", "d.npz")  # which is zip64
    assert zipfile.ZipFile("d.npz").testzip() is None
    assert_same(np.load("d.npz"), ARRAYS)
    assert Path("d.npz").read_bytes() == gzip.decompress(Path("c.npz.gz").read_bytes())
    talus("convert", "d.npz", "e.safetensors")
    assert_same(load_file("e.safetensors"), ARRAYS)


@pytest.mark.parametrize("name", ["b.npz", "b.safetensors", "b.tensor", "b.csv", "b.mtx", "b.idx", "b-ubyte.gz"])
def test_every_format_gives_back_the_same_numbers(talus, read, name):
    reals = np.random.default_rng(0).standard_normal((5, 3)) * [1e-200, 1, 1e200]
    for array in (reals, np.arange(12).reshape(3, 4), np.array([[np.inf, 1], [np.nan, -np.inf]], "f4")[::-1]):
        np.save("a.npy", array)
        talus("convert", "a.npy", name)
        np.testing.assert_array_equal(read(name), array)


def test_a_header_of_pandas_is_no_row(read):
    for text in ("0,1,2\n3,4,5.5\n", ",0,1,2\n0,3,4,5.5\n"):
        Path("a.csv").write_text(text)
        assert read("a.csv").tolist() == [[3, 4, 5.5]]


def test_one_array_goes_by_its_name(talus, read, refusal):
    np.savez_compressed("a.npz", images=np.asfortranarray(VALUES.astype(">f4")), labels=VALUES[0])
    save_file({"images": VALUES.astype("f4"), "labels": VALUES[0]}, "a.safetensors")
    records = [struct.pack("<BIi6si3i", 1, 4, 6, name, 3, 2, 3, 4) for name in (b"labels", b"images")]
    Path("a.tensor").write_bytes(records[0] + bytes(96) + records[1] + VALUES.astype("f4").tobytes())
    for file in ("a.npz", "a.safetensors", "a.tensor"):
        np.testing.assert_array_equal(read(f"{file}:images"), VALUES.astype("f4"), strict=True)
        assert 'did you mean "labels"' in refusal(f"{file}:lables")
        assert f"holds 2 arrays, and refused.npy can hold one; name it, as in {file}:" in refusal(file)
    assert [array["name"] for array in talus.json("inspect", "a.npz")["tensors"]] == ["images", "labels"]
    assert talus.json("inspect", "a.npz:labels")["max"] == 55
    assert "one array, with no name" in refusal("read.npy:x")
    np.save("a.npz:images.npy", [1])
    assert read("a.npz:images.npy") == [1]
    assert "is the file that is being read" in talus("convert", "a.npz:labels", "a.npz", status=2).stderr
    assert "no arrays with that extension" in refusal("read.npy", "b.mat")


def test_the_manuals_commands_run(talus, root, h5py):
    np.savez("digits.npz", data=VALUES, labels=[3, 1])
    for command in re.findall(r"^talus (convert .*)$", (root / "docs/files.md").read_text(), re.MULTILINE):
        talus(*command.split())
    assert Path("labels.csv").read_text() == "3\n1\n"


def test_bad_zip_archives_are_refused(refusal):
    def archive(name, contents, method=zipfile.ZIP_STORED):
        with zipfile.ZipFile("a.npz", "w", method) as file:
            file.writestr(name, contents)
        return bytearray(Path("a.npz").read_bytes())

    def with_size(data, size):
        struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, size)
        return data

    plain = npy_bytes(VALUES)
    for data, words in [
        (archive("x.npy", npy_bytes(np.array([{}]))), "a.npz:x: holds pickled Python objects"),
        (archive("model/data.pkl", b"."), "a PyTorch checkpoint"),
        (archive("x.npy", plain, zipfile.ZIP_BZIP2), "another method than deflate"),
        (archive("x.npy", plain.replace(b"(2, 3, 4)", b"(9, 9, 9)")), "lacks 5640 bytes"),
        (archive("x.npy", plain).replace(b"\5\0\0\0\0\0\0\0", b"\6\0\0\0\0\0\0\0", 1), "zip checksum"),
        (archive("x.npy", plain)[:-30], "zip directory is missing"),
        (with_size(archive("x.npy", plain, zipfile.ZIP_DEFLATED), 5000), "the data end early"),
        (with_size(archive("x.npy", plain, zipfile.ZIP_DEFLATED), 4 * 10**9), "compression bomb"),
    ]:
        Path("a.npz").write_bytes(data)
        assert words in refusal("a.npz")


def test_a_bomb_of_text_is_refused_early(read, refusal):
    Path("a.csv.gz").write_bytes(gzip.compress(b"1,2\n") + gzip.compress((b" " * 999 + b"\n") * 1000) * 5000)
    assert re.search(r"would expand to 1\d\.\d MiB, more than the limit of 400 times", refusal("a.csv.gz"))
    Path("zeros.npy.gz").write_bytes(gzip.compress(npy_bytes(np.zeros(18 << 20, "u1"))))
    assert read("zeros.npy.gz").shape == (18 << 20,)


def test_matrix_market(talus, read, refusal):
    def file(kind, body):
        Path("a.mtx").write_bytes(f"%%MatrixMarket matrix {kind}\r\n% a comment\r\n{body}".encode("utf-8-sig"))
        return "a.mtx"

    assert read(file("array real general", "2 3\n1\n2\n3\n4\n.5\n6E1")).tolist() == [[1, 3, 0.5], [2, 4, 60]]
    assert read(file("array integer symmetric", "2 2\n1\n2\n3\n")).tolist() == [[1, 2], [2, 3]]
    assert read(file("Array Real Skew-Symmetric", "2 2\n7\n")).tolist() == [[0, -7], [7, 0]]
    talus("convert", "read.npy", "b.mtx")
    assert Path("b.mtx").read_text() == "%%MatrixMarket matrix array real general\n2 2\n0\n7\n-7\n0\n"
    assert "is a sparse matrix" in refusal(file("coordinate real general", "2 2 1\n1 1 5\n"))
    assert 'line 5: "2,5" stands where talus needs a number' in refusal(file("array real general", "2 1\n1\n2,5\n"))
    assert "no room for the entries of 999999x999999" in refusal(file("array real general", "999999 999999\n1\n"))
    assert "needs the end of the file" in refusal(file("array real general", "1 1\n1\n2\n"))
    assert '"complex" stands where' in refusal(file("array complex general", "1 1\n1 0\n"))


def test_hdf5_both_ways(talus, read, h5py):
    np.savez("a.npz", **ARRAYS)
    talus("convert", "a.npz", "a.h5")
    with h5py.File("a.h5") as file:
        assert_same({name: file[name][...] for name in ARRAYS}, ARRAYS)
    with h5py.File("b.h5", "w") as file:
        for name, array in ARRAYS.items():
            packing = {"chunks": (1, 2, 3), "compression": "gzip", "shuffle": True} if array.ndim == 3 else {}
            file.create_dataset(name, data=array.astype(array.dtype.newbyteorder(">")), **packing)
        file["flags"], file["text"], file["alias"] = [True, False], "words", h5py.SoftLink("/f4")
    Path("b.h5.gz").write_bytes(gzip.compress(Path("b.h5").read_bytes()))
    for source in ("b.h5", "b.h5.gz"):
        talus("convert", source, "b.npz")
        assert_same(np.load("b.npz"), ARRAYS | {"flags": np.array([1, 0], "i1"), "alias": ARRAYS["f4"]})
    assert read("b.h5:/a/scalar é") == 7
    with h5py.File("c.mat", "w", userblock_size=512) as file:
        file["x"] = VALUES
    with Path("c.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    np.testing.assert_array_equal(read("c.mat"), VALUES)


def test_hdf5_reads_nothing_outside_its_file_and_no_bomb(refusal, h5py):
    with h5py.File("other.h5", "w") as file:
        file["data"] = VALUES
    Path("other.bin").write_bytes(bytes(8))
    with h5py.File("a.h5", "w") as file:
        file["plain"], file["text"], file["group/loop"] = VALUES, "words", h5py.SoftLink("/group/loop")
        file["link"], file["indirect"] = h5py.ExternalLink("other.h5", "/"), h5py.SoftLink("/link/data")
        file.create_dataset("external", (8,), "u1", external="other.bin")
        layout = h5py.VirtualLayout(VALUES.shape, VALUES.dtype)
        layout[:] = h5py.VirtualSource("other.h5", "data", VALUES.shape)
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("huge", (10**6, 10**6), "f4", chunks=(10, 10))
        file.create_dataset("huge chunk", (1,), "u1", chunks=(2**31,), maxshape=(None,))
        overfull = file.create_dataset("overfull", (4,), "u1", compression="gzip")
        overfull.id.write_direct_chunk((0,), zlib.compress(bytes(2**20)))
        twice = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        twice.set_deflate(1)
        file.create_dataset("twice", data=VALUES, compression="gzip", dcpl=twice)
        file.create_dataset("lzf", data=np.zeros(1000), compression="lzf")
    for name, words in {
        "link/data": "a link to another file",
        "indirect": "a link to another file",
        "external": "its data in other files",
        "virtual": "its data in other files",
        "huge": "compression bomb",
        "huge chunk": "compression bomb",
        "overfull": "compression bomb",
        "twice": "compression bomb",
        "text": "holds text",
        "group": "is a group",
        "group/loop": "no such array",
        "plian": 'did you mean "plain"',
        "lzf": "compressed by gzip or not at all",
    }.items():
        assert words in refusal(f"a.h5:{name}"), name
    Path("cut.h5").write_bytes(Path("a.h5").read_bytes()[:2000])
    assert "cut.h5: libhdf5 cannot read it: truncated file" in refusal("cut.h5")
    with h5py.File("deep.h5", "w") as file:
        file["g/" * 100 + "data"] = VALUES
    assert "nested more than 64 deep" in refusal("deep.h5")
    for library in ("libz.so.1", "absent.so"):
        assert "libhdf5, which TALUS_HDF5 names, cannot be used" in refusal("other.h5", env={"TALUS_HDF5": library})


def test_hdf5_files_of_caffe_and_mocha(talus, shared, h5py):
    paths = list((shared / "data/hdf5").glob("*.h5"))
    assert paths
    for path in paths:
        talus("convert", path, "a.npz")
        with h5py.File(path) as file:
            assert_same(np.load("a.npz"), {name: dataset[...] for name, dataset in file.items()})
