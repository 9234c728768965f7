"""Small ONNX graphs, and running them in talus and in ONNX Runtime."""

import io

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper


class Graph:
    """`graph.Relu(x)` adds a node and gives its output's name. An array among its inputs becomes an initialiser."""

    def __init__(self, opset=17):
        self.opset, self.nodes, self.inputs, self.stored = opset, [], [], []
        self.random = np.random.default_rng(0)

    def input(self, shape, name="x", dtype=np.float32):
        self.inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape))
        return name

    def weights(self, *shape, name=None):
        return self.store(self.random.uniform(-0.5, 0.5, shape).astype(np.float32), name)

    def store(self, value, name=None):
        array = np.asarray(value, np.float32 if np.asarray(value).dtype == float else None)
        self.stored.append(numpy_helper.from_array(array, name or f"stored{len(self.stored)}"))
        return self.stored[-1].name

    def __getattr__(self, operation):
        def add(*inputs, outputs=1, **attributes):
            names = [f"{operation}{len(self.nodes)}_{i}" for i in range(outputs)]
            inputs = tuple(value if isinstance(value, str) else self.store(value) for value in inputs)
            self.nodes.append(helper.make_node(operation, inputs, names, **attributes))
            return names if outputs > 1 else names[0]

        return add

    def model(self, *outputs):
        ports = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, ports, self.stored)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", self.opset)])


class Bench:
    """A folder of models and arrays."""

    def __init__(self, talus, folder):
        self.talus, self.folder = talus, folder

    def new_path(self, name):
        """Writing over a file makes some file systems flush it."""
        (self.folder / name).unlink(missing_ok=True)
        return self.folder / name

    def save(self, model, name="model.onnx", **options):
        onnx.save(model, self.new_path(name), **options)
        return self.folder / name

    def arrays(self, *arrays):
        paths = [self.new_path(f"array{i}.npy") for i in range(len(arrays))]
        for path, array in zip(paths, arrays, strict=True):
            np.save(path, array)
        return paths

    def data(self, *arrays):
        return ",".join(map(str, self.arrays(*arrays)))

    def run(self, model, arrays, *flags, status=0):
        out = self.folder / "result.npy"
        return self.talus("predict", model, *self.arrays(*arrays), "--out", out, "--threads", 1, *flags, status=status)

    def result(self):
        return np.load(self.folder / "result.npy")

    def predict(self, model, arrays, *flags):
        """Through a pipe, since waiting for the disk would take most of the time."""
        flags = (*flags, "--out", "/dev/stdout", "--threads", 1)
        return np.load(io.BytesIO(self.talus("predict", model, *self.arrays(*arrays), *flags, text=False).stdout))

    def expect(self, path, arrays):
        """ONNX Runtime's outputs."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(path, options)
        return session.run(None, {port.name: x for port, x in zip(session.get_inputs(), arrays, strict=True)})


@pytest.fixture
def bench(talus, tmp_path, monkeypatch):
    monkeypatch.setenv("TALUS_DEVICE", "cpu")
    return Bench(talus, tmp_path)


@pytest.fixture
def graph():
    return Graph()
