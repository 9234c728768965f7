"""ONNX's own tests of its operations, from Debian's libonnx-testdata. Each passes, or is refused by name, and
docs/exchange.md has the counts."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

DATA = Path("/usr/share/libonnx-testdata/data")
# These get data in every input. The others' further inputs are weights and settings, and become initialisers.
JOINING = {"Add", "Concat", "Div", "Equal", "MatMul", "Max", "Mean", "Min", "Mul", "Pow", "Sub", "Sum"}
# The first input of these is a setting too.
SOURCES = {"Constant", "ConstantOfShape", "Range"}
# Their expected results are NumPy's own random draws, or bf16 stored as integers.
NOT_COMPARABLE = re.compile(r"test_training_dropout(_default)?(_mask)?|.*BFLOAT16.*")


def load_arrays(folder, kind):
    paths = sorted(folder.glob(f"test_data_set_0/{kind}_*.pb"), key=lambda path: int(path.stem.split("_")[1]))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def store_settings(graph, arrays):
    """Gives the arrays that remain inputs. A model needs one, even if it is not used."""
    stored, operations = {tensor.name for tensor in graph.initializer}, {node.op_type for node in graph.node}
    given = dict(zip([port.name for port in graph.input if port.name not in stored], arrays, strict=True))
    data = list(given) if operations <= JOINING else [] if operations & {"Range"} or operations <= SOURCES else list(given)[:1]
    graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in given.items() if name not in data)
    if data:
        return [given[name] for name in data]
    graph.input.append(helper.make_tensor_value_info("unused", onnx.TensorProto.FLOAT, [1, 1]))
    return [np.zeros((1, 1), np.float32)]


def as_items(array, notices):
    """talus takes items first, of 4 axes at most."""
    if "no batch axis" in notices or array.ndim < 2:
        array = np.atleast_2d(array[None])
    array = array.swapaxes(0, 1) if "axis 1" in notices else array
    return array.reshape(*array.shape[:4], -1) if array.ndim > 5 else array


def run_test(bench, folder, model):
    """Gives the refusal, or None once every output is right."""
    has_tensors = all(port.type.HasField("tensor_type") for port in model.graph.input)
    inputs = store_settings(model.graph, load_arrays(folder, "input")) if has_tensors else []
    path = bench.save(model)
    opened = bench.talus("inspect", path, status=None)
    assert opened.returncode in (0, 2), f"{folder.name}: {opened.stderr}"
    if opened.returncode:
        return opened.stderr
    items = [as_items(array, opened.stderr) for array in inputs]
    dtype = "f64" if inputs[0].dtype == np.float64 else "f32"
    for port, stored in zip(model.graph.output, load_arrays(folder, "output"), strict=True):
        found = bench.predict(path, items, "--output", port.name, "--dtype", dtype)
        expected = np.moveaxis(stored, -2, 0) if "axis 1" in opened.stderr else stored
        assert found.squeeze().shape == expected.squeeze().shape or expected.ndim > 4, folder.name
        np.testing.assert_allclose(found.ravel(), expected.ravel(), rtol=1e-3, atol=1e-5, err_msg=folder.name)
    return None


@pytest.fixture(scope="module")
def manual(root):
    return (root / "docs/exchange.md").read_text()


@pytest.mark.skipif(not DATA.is_dir(), reason="install libonnx-testdata")
@pytest.mark.parametrize("suite", ["node", "pytorch-converted", "pytorch-operator"])
def test_suite(bench, manual, suite):
    table = manual[manual.index("| Kind | Operations |") : manual.index("On constants alone")]
    claimed = set(re.findall(r"\b[A-Z]\w+", " ".join(row.split("|")[2] for row in table.strip().splitlines()[2:])))
    passed, refused, skipped, lacking, named = [], [], [], [], set()
    for folder in sorted((DATA / suite).iterdir()):
        model = onnx.load(folder / "model.onnx")
        missing = {node.op_type for node in model.graph.node} - claimed
        if missing:
            lacking.append(folder.name)
            if len(model.graph.node) == 1 and not missing <= named:  # once for each operation
                assert missing.copy().pop() in bench.talus("inspect", folder / "model.onnx", status=2).stderr
                named |= missing
        elif NOT_COMPARABLE.fullmatch(folder.name):
            skipped.append(folder.name)
        elif refusal := run_test(bench, folder, model):
            assert re.search(r'model\.onnx: \w+ "[^"]+": ', refusal), refusal
            refused.append(folder.name)
            print(folder.name, refusal.split("model.onnx")[-1].strip())
        else:
            passed.append(folder.name)
    counts = " | ".join(str(len(names)) for names in (passed, refused, skipped, lacking))
    assert f"| `{suite}` | {counts} |" in manual, refused
