"""ONNX's own tests of its operations, from Debian's libonnx-testdata. Each passes, or is refused by name, and
docs/exchange.md has the counts."""

import ctypes
import re
from ctypes import byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

pytestmark = pytest.mark.optimised  # Python cannot load a sanitized library

DATA = Path("/usr/share/libonnx-testdata/data")
# These get data in every input. The others' further inputs are weights and settings, and become initialisers.
JOINING = {"Add", "Concat", "Div", "Equal", "MatMul", "Max", "Mean", "Min", "Mul", "Pow", "Sub", "Sum"}
# The first input of these is a setting too.
SOURCES = {"Constant", "ConstantOfShape", "Range"}
# Their expected results are NumPy's own random draws, or bf16 stored as integers.
NOT_COMPARABLE = re.compile(r"test_training_dropout(_default)?(_mask)?|.*BFLOAT16.*")


NOTICE = ctypes.CFUNCTYPE(None, c_char_p, c_void_p)
DTYPES = [
    "float32",
    "float64",
    "bfloat16",
    "float16",
    *(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("u", "")),
]


def struct(*fields):
    """One of the C API's, from its leading fields after the size, each as a type and a value."""
    members = [(f"field{i}", kind) for i, (kind, _) in enumerate([(c_size_t, 0), *fields])]
    made = type("Struct", (ctypes.Structure,), {"_fields_": members})
    return made(ctypes.sizeof(made), *(value for _, value in fields))


class Model:
    """Through libtalus, since a process for each of a thousand runs would take too long."""

    def __init__(self, library, path, dtype):
        self.library, self.handle, self.notices = library, c_void_p(), ""
        self.callback = NOTICE(lambda text, _: setattr(self, "notices", self.notices + text.decode()))
        unset = [(c_void_p, None), (c_int64, 0)] * 2
        options = struct(
            (c_char_p, b"cpu"), (c_int32, dtype), (c_int32, 0), (c_int64, 1), *unset, (NOTICE, self.callback)
        )
        status = library.talus_model_load(bytes(path), byref(options), byref(self.handle))
        assert status in (0, 1), library.talus_error()
        self.refusal = library.talus_error().decode() if status else None

    def __del__(self):
        self.library.talus_model_destroy(self.handle)

    def predict(self, arrays, output):
        library, arrays = self.library, [np.ascontiguousarray(array) for array in arrays]
        handles, result = [c_void_p() for _ in arrays], c_void_p()
        for array, handle in zip(arrays, handles, strict=True):
            shape, dtype = (c_int64 * array.ndim)(*array.shape), DTYPES.index(array.dtype.name)
            assert library.talus_array_wrap(c_void_p(array.ctypes.data), dtype, array.ndim, shape, byref(handle)) == 0
        inputs, options = (c_void_p * len(handles))(*handles), struct((c_char_p, output.encode()))
        status = library.talus_predict(self.handle, inputs, len(handles), byref(options), byref(result))
        assert status == 0, library.talus_error()
        info = struct((c_int32, 0), (c_int32, 0), (ctypes.POINTER(c_int64), None), (c_int64, 0), (c_void_p, None))
        library.talus_array_get_info(result, byref(info))
        dtype = np.dtype(DTYPES[info.field1])
        found = np.frombuffer(ctypes.string_at(info.field5, info.field4 * dtype.itemsize), dtype)
        found = found.reshape(info.field3[: info.field2])
        for handle in (*handles, result):
            library.talus_array_destroy(handle)
        return found


@pytest.fixture(scope="module")
def library(build):
    loaded = ctypes.CDLL(build / "libtalus.so")
    loaded.talus_error.restype = c_char_p
    return loaded


def load_arrays(folder, kind):
    paths = sorted(folder.glob(f"test_data_set_0/{kind}_*.pb"), key=lambda path: int(path.stem.split("_")[1]))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def store_settings(graph, arrays):
    """Gives the arrays that remain inputs. A model needs one, even if it is not used."""
    stored, operations = {tensor.name for tensor in graph.initializer}, {node.op_type for node in graph.node}
    given = dict(zip([port.name for port in graph.input if port.name not in stored], arrays, strict=True))
    data = list(given)[: None if operations <= JOINING else 0 if operations <= SOURCES or "Range" in operations else 1]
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


def run_test(library, bench, folder, model):
    """Gives the refusal, or None once every output is right."""
    has_tensors = all(port.type.HasField("tensor_type") for port in model.graph.input)
    inputs = store_settings(model.graph, load_arrays(folder, "input")) if has_tensors else []
    opened = Model(library, bench.save(model), any(array.dtype == np.float64 for array in inputs))
    if opened.refusal:
        return opened.refusal
    items = [as_items(array, opened.notices) for array in inputs]
    for port, stored in zip(model.graph.output, load_arrays(folder, "output"), strict=True):
        found = opened.predict(items, port.name)
        expected = np.moveaxis(stored, -2, 0) if "axis 1" in opened.notices else stored
        assert found.squeeze().shape == expected.squeeze().shape or expected.ndim > 4, folder.name
        np.testing.assert_allclose(found.ravel(), expected.ravel(), rtol=1e-3, atol=1e-5, err_msg=folder.name)
    return None


@pytest.fixture(scope="module")
def manual(root):
    return (root / "docs/exchange.md").read_text()


@pytest.mark.skipif(not DATA.is_dir(), reason="install libonnx-testdata")
@pytest.mark.parametrize("suite", ["node", "pytorch-converted", "pytorch-operator"])
def test_suite(library, bench, manual, suite):
    table = manual[manual.index("| Kind | Operations |") : manual.index("On constants alone")]
    claimed = set(re.findall(r"\b[A-Z]\w+", " ".join(row.split("|")[2] for row in table.strip().splitlines()[2:])))
    passed, refused, skipped, lacking = [], [], [], []
    for folder in sorted((DATA / suite).iterdir()):
        model = onnx.load(folder / "model.onnx")
        missing = {node.op_type for node in model.graph.node} - claimed
        if missing:
            lacking.append(folder.name)
            refusal = Model(library, folder / "model.onnx", 0).refusal
            assert any(operation in str(refusal) for operation in missing), folder.name
        elif NOT_COMPARABLE.fullmatch(folder.name):
            skipped.append(folder.name)
        elif refusal := run_test(library, bench, folder, model):
            assert re.search(r'model\.onnx: \w+ "[^"]+": ', refusal), refusal
            refused.append(folder.name)
        else:
            passed.append(folder.name)
    counts = " | ".join(str(len(names)) for names in (passed, refused, skipped, lacking))
    assert f"| `{suite}` | {counts} |" in manual, refused
