"""Marvin's files, written and read here from their description, and a folder to run its command line in."""

import json
import os
import struct

import numpy as np
import pytest

TYPES = ["<f2", "<f4", "<f8", "u1", "<u2", "<u4", "<u8", "i1", "<i2", "<i4", "<i8", "S1"]


class Folder:
    def __init__(self, talus, path):
        self.talus, self.path = talus, path
        self.random = np.random.default_rng(7)

    def normal(self, *shape):
        return self.random.normal(size=shape).astype(np.float32)

    def write(self, name, records):
        """`records` is one array, or a list of (name, array)."""
        with (self.path / name).open("wb") as file:
            for title, array in [("", records)] if isinstance(records, np.ndarray) else records:
                kind = [np.dtype(each) for each in TYPES].index(array.dtype)
                file.write(struct.pack("<BIi", kind, array.itemsize, len(title)) + title.encode())
                file.write(struct.pack(f"<{1 + array.ndim}i", array.ndim, *array.shape) + array.tobytes())
        return name

    def records(self, name):
        data, found = (self.path / name).read_bytes(), []
        while data:
            kind, size, length = struct.unpack_from("<BIi", data)
            (rank,) = struct.unpack_from("<i", data, 9 + length)
            shape, start = struct.unpack_from(f"<{rank}i", data, 13 + length), 13 + length + 4 * rank
            array = np.frombuffer(data, TYPES[kind], int(np.prod(shape)), start).reshape(shape)
            assert size == array.itemsize
            found.append((data[9 : 9 + length].decode(), array))
            data = data[start + array.nbytes :]
        return found

    def read(self, name):
        ((title, array),) = self.records(name)
        assert title == ""
        return array

    @staticmethod
    def layer(kind, name, inputs=(), outputs=None, **keys):
        """Inputs and outputs are names with spaces between. The default output has the layer's name."""
        entry = {"type": kind, "name": name, "out": (outputs or name).split(), **keys}
        if kind == "Loss":
            del entry["out"]
        return {**entry, "in": inputs.split()} if inputs else entry

    def data(self, batch, phase="TrainingTesting", keys=None, **arrays):
        files = [self.write(f"{name}.{phase}.tensor", array.astype(np.float32)) for name, array in arrays.items()]
        settings = {"file_data": files, "batch_size": batch, "phase": phase, "random": False, **(keys or {})}
        return self.layer("MemoryData", f"read {phase}", outputs=" ".join(arrays), **settings)

    def network(self, layers, **train):
        (self.path / "net.json").write_text(
            json.dumps({"train": {"path": "net", **train}, "test": {}, "layers": layers})
        )

    def run(self, *arguments, **options):
        return self.talus(*arguments, "--threads", 1, cwd=self.path, **options)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def responses(self, layers, weights, names):
        """Runs `marvin test`, and gives the responses that `names` has, with spaces between."""
        self.network(layers)
        self.write("in.marvin", weights)
        files = [f"response{i}.tensor" for i in range(len(names.split()))]
        self.last = self.run("marvin", "test", "net.json", "in.marvin", ",".join(names.split()), ",".join(files))
        return [self.read(file) for file in files]


@pytest.fixture
def folder(talus, tmp_path, monkeypatch):
    monkeypatch.setenv("TALUS_DEVICE", os.environ.get("TALUS_DEVICE", "cpu"))
    return Folder(talus, tmp_path)
