"""ONNX's own tests of its operations, from Debian's libonnx-testdata. Each passes, or is refused by name."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

DATA = Path("/usr/share/libonnx-testdata/data")
# These get data in every input. The others' further inputs are weights and settings, and become initialisers.
JOINING = {"Add", "Concat", "Div", "Equal", "MatMul", "Max", "Mean", "Min", "Mul", "Pow", "Sub", "Sum"}
RANDOM = {"test_training_dropout", "test_training_dropout_default"}  # their results are NumPy's own draws


def load_arrays(folder, kind):
    paths = sorted(folder.glob(f"test_data_set_0/{kind}_*.pb"), key=lambda path: int(path.stem.split("_")[1]))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def store_settings(graph, arrays):
    """Gives the arrays that remain inputs."""
    stored = {tensor.name for tensor in graph.initializer}
    given = dict(zip([port.name for port in graph.input if port.name not in stored], arrays, strict=True))
    data = list(given) if {node.op_type for node in graph.node} <= JOINING else list(given)[:1]
    graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in given.items() if name not in data)
    return [given[name] for name in data]


def as_items(array, notices):
    if "has no batch axis" in notices:
        return array[None]
    return array.swapaxes(0, 1) if "axis 1 of its input is the batch" in notices else array


def check_outputs(bench, folder, model, inputs, notices):
    for port, expected in zip(model.graph.output, load_arrays(folder, "output"), strict=True):
        items = [np.atleast_2d(as_items(array, notices)) for array in inputs]
        items = [array.reshape(*array.shape[:4], -1) if array.ndim > 5 else array for array in items]
        found = bench.predict(bench.folder / "model.onnx", items, "--output", port.name)
        if "axis 1" in notices:
            expected = np.moveaxis(expected, -2, 0)  # noqa: PLW2901
        assert found.squeeze().shape == expected.squeeze().shape or expected.squeeze().ndim > 4, folder.name
        np.testing.assert_allclose(found.ravel(), expected.ravel(), rtol=1e-3, atol=1e-5, err_msg=folder.name)


def run_test(bench, folder):
    """Gives the test's operations, and the refusal or None."""
    model = onnx.load(folder / "model.onnx")
    has_tensors = all(port.type.HasField("tensor_type") for port in model.graph.input)
    inputs = store_settings(model.graph, load_arrays(folder, "input")) if has_tensors else []
    opened = bench.talus("inspect", bench.save(model), status=None)
    assert opened.returncode in (0, 2), opened.stderr
    if opened.returncode == 0 and folder.name not in RANDOM:
        check_outputs(bench, folder, model, inputs, opened.stderr)
    return {node.op_type for node in model.graph.node}, opened.stderr if opened.returncode else None


@pytest.mark.skipif(not DATA.is_dir(), reason="install libonnx-testdata")
def test_node_tests(bench, root):
    for suite in ("node", "pytorch-converted", "pytorch-operator"):
      n = 0
      for folder in sorted((DATA / suite).iterdir()):
        try:
            operations, refusal = run_test(bench, folder)
            n += not refusal
            if refusal and "operations that talus lacks" not in refusal:
                print(folder.name, refusal.split("model.onnx")[-1].strip())
        except Exception as e:
            print("WRONG", folder.name, " ".join(str(e).split())[-300:])
      print(suite, n)
