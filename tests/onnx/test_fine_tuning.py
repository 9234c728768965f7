"""Weights from other programs, and training a model that has them on other data."""

import json
import zipfile

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

DEFINITION = {
    "input": [2, 4, 4],
    "layers": [
        {"type": "conv", "name": "conv", "filters": 6, "window": 3, "bias": False},
        {"type": "batch_norm", "name": "norm", "activation": "relu"},
        {"type": "dense", "name": "fc", "units": "classes"},
    ],
    "loss": "cross_entropy",
}
SHAPES = {"conv.weight": (6, 2, 3, 3), "fc.weight": (7, 24), "fc.bias": (7,)}
STATISTICS = ["norm.weight", "norm.bias", "norm.running_mean", "norm.running_var"]
BACKBONE = ["conv.weight", *STATISTICS]
RANDOM = np.random.default_rng(0)
WEIGHTS = {name: RANDOM.uniform(-1, 1, shape).astype(np.float32) for name, shape in SHAPES.items()}
WEIGHTS |= {name: RANDOM.uniform(0.5, 1, 6).astype(np.float32) for name in STATISTICS}
LABELS = np.arange(30) % 3
X = (RANDOM.normal(size=(3, 2, 4, 4))[LABELS] + RANDOM.normal(0, 0.1, (30, 2, 4, 4))).astype(np.float32)


def write(bench, name, contents):
    if name.endswith(".json"):
        (bench.folder / name).write_text(json.dumps(contents))
    else:
        save_file(contents, bench.folder / name)
    return bench.folder / name


def as_onnx(bench, graph):
    stored = {name: graph.store(array, name) for name, array in WEIGHTS.items()}
    x = graph.Conv(graph.input(["batch", 2, 4, 4]), stored["conv.weight"])
    x = graph.Flatten(graph.Relu(graph.BatchNormalization(x, *STATISTICS)))
    return bench.save(graph.model(graph.Gemm(x, "fc.weight", "fc.bias", transB=1)))


def tune(bench, *arguments, targets=LABELS, steps=40, status=0):
    flags = ["--data", bench.data(X, targets), "--steps", steps, "--lr", 0.02, "--threads", 1]
    return bench.talus("train", *arguments, *flags, "--out", bench.folder / "tuned.talus", status=status).stderr


@pytest.mark.parametrize("source", ["weights", "stated classes", "onnx", "saved onnx"])
def test_a_head_that_does_not_fit_is_replaced(bench, graph, source):
    arguments = [write(bench, "model.json", DEFINITION), "--weights", write(bench, "w.safetensors", WEIGHTS)]
    if source == "stated classes":
        arguments += ["--set", "classes=3"]
    if "onnx" in source:
        arguments = [as_onnx(bench, graph)]
    if source == "saved onnx":
        bench.talus("export", arguments[0], "--out", bench.folder / "saved.talus")
        np.testing.assert_array_equal(
            bench.predict(bench.folder / "saved.talus", [X]), bench.predict(arguments[0], [X])
        )
        arguments = [bench.folder / "saved.talus"]
    notices = tune(bench, *arguments, "--freeze", "backbone")
    assert 'the head "fc" is for 7 classes' in notices
    tuned = load_file(bench.folder / "tuned.talus")
    for name in BACKBONE:
        np.testing.assert_array_equal(tuned[name], WEIGHTS[name])
    probabilities = bench.predict(bench.folder / "tuned.talus", [X])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), LABELS)

    halfway = bench.folder / "halfway.talus"
    tune(bench, *arguments, "--freeze", "backbone", steps=20)
    tune(bench, arguments[0], "--resume", (bench.folder / "tuned.talus").rename(halfway))
    np.testing.assert_array_equal(load_file(bench.folder / "tuned.talus")["fc.weight"], tuned["fc.weight"])


def test_an_imported_model_trains_as_its_definition_does(bench, graph):
    labels = np.arange(30) % 7
    assert "replaced" not in tune(bench, as_onnx(bench, graph), targets=labels, steps=5)
    imported = load_file(bench.folder / "tuned.talus")
    tune(bench, write(bench, "m.json", DEFINITION), "--weights", bench.folder / "model.onnx", targets=labels, steps=5)
    for name, array in load_file(bench.folder / "tuned.talus").items():
        np.testing.assert_allclose(imported[name], array, rtol=1e-4, atol=1e-6)
    assert all((imported[name] != WEIGHTS[name]).any() for name in WEIGHTS)


def test_an_imported_model_takes_its_loss_from_the_targets(bench, graph):
    path = as_onnx(bench, graph)
    scores = bench.expect(path, [X])[0]
    assert bench.talus.json("eval", path, "--data", bench.data(X, scores.argmax(axis=1)))["accuracy"] == 1
    assert bench.talus.json("eval", path, "--data", bench.data(X, scores + 2))["loss"] == pytest.approx(4, rel=1e-4)
    assert "mse" in tune(bench, path, targets=scores + 2, steps=100)
    assert np.abs(bench.predict(bench.folder / "tuned.talus", [X]) - scores - 2).mean() < 0.3


def test_a_trained_head_goes_only_for_other_class_names(bench):
    def train_on(model, names, status=0):
        rows = [f"{i % 2},{i % 5},{names[i % len(names)]}" for i in range(12)]
        (bench.folder / "table.csv").write_text("\n".join(["a,b,kind", *rows]))
        flags = ["--data", bench.folder / "table.csv", "--steps", 1, "--out", bench.folder / f"{names[0]}.talus"]
        return bench.talus("train", model, *flags, status=status).stderr

    train_on("mlp", ["cat", "dog", "fox"])
    assert "replaced" not in train_on(bench.folder / "cat.talus", ["dog", "fox"])
    assert "is for 3 other classes" in train_on(bench.folder / "cat.talus", ["ash", "elm", "oak"])
    assert "cta" in train_on(bench.folder / "cat.talus", ["cta", "dog"], status=2)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_pytorchs_names_and_types(bench, graph, dtype):
    model, path = write(bench, "model.json", DEFINITION), as_onnx(bench, graph)
    scores = np.exp(bench.expect(path, [X])[0])
    wrapped = {f"module._orig_mod.{name}": array.astype(dtype) for name, array in WEIGHTS.items()}
    wrapped |= {"module.norm.num_batches_tracked": np.array(9), "module.aux.weight": np.ones(2, np.float32)}
    notices = bench.run(model, [X], "--weights", write(bench, "wrapped.safetensors", wrapped)).stderr
    assert notices.endswith('matches 1 of its tensors: "aux.weight"\n')
    np.testing.assert_allclose(
        bench.result(), scores / scores.sum(axis=1, keepdims=True), atol=10 * float(ml_dtypes.finfo(dtype).eps)
    )

    head = write(bench, "head.safetensors", {name: 0 * WEIGHTS[name] for name in ("fc.weight", "fc.bias")})
    np.testing.assert_allclose(bench.predict(model, [X], "--weights", f"{path},{head}"), 1 / 7, rtol=1e-6)
    assert bench.predict(model, [X], "--weights", f"{head},{path}").max() > 0.5

    wrong = write(bench, "wrong.safetensors", WEIGHTS | {"fc.weight": np.ones((7, 25), np.float32)})
    assert 'layer "fc" needs "fc.weight" to be 7x24' in bench.run(model, [X], "--weights", wrong, status=2).stderr


def test_a_pickle_is_refused_with_the_way_to_convert_it(bench):
    with zipfile.ZipFile(bench.folder / "model.pt", "w") as archive:
        archive.writestr("model/data.pkl", b"")
    assert "safetensors.torch.save_file" in bench.run("lenet", [X], "--weights", archive.filename, status=2).stderr


def test_an_lstms_two_biases_are_added(bench, graph):
    shapes = {"weight_ih": (8, 3), "weight_hh": (8, 2), "bias_ih": (8,), "bias_hh": (8,)}
    tensors = {role: RANDOM.normal(size=shape).astype(np.float32) for role, shape in shapes.items()}
    iofg = {role: array.reshape(4, 2, -1)[[0, 3, 1, 2]].reshape(1, *array.shape) for role, array in tensors.items()}
    x = graph.Transpose(graph.input(["batch", 3, 5]), perm=[2, 0, 1])
    x = graph.LSTM(
        x, iofg["weight_ih"], iofg["weight_hh"], np.hstack([iofg["bias_ih"], iofg["bias_hh"]]), hidden_size=2
    )
    steps = RANDOM.normal(size=(2, 3, 5)).astype(np.float32)
    expected = bench.expect(bench.save(graph.model(x)), [steps])[0][:, 0].transpose(1, 2, 0)
    for layer, suffix in (("rnn", "_l0"), ("rnn_l1", "_l1")):
        model = write(bench, "model.json", {"input": [3, 5], "layers": [{"type": "lstm", "name": layer, "units": 2}]})
        weights = write(bench, "w.safetensors", {f"rnn.{role}{suffix}": array for role, array in tensors.items()})
        np.testing.assert_allclose(bench.predict(model, [steps], "--weights", weights), expected, atol=1e-5)


def test_mochas_names_and_shapes(bench):
    """Mocha's extents of 1 come and go. `convert` writes the HDF5."""
    layers = [{"type": "conv", "name": "c", "filters": 1, "window": 4}, {"type": "dense", "name": "ip", "units": 3}]
    model = write(bench, "model.json", {"input": [2, 4, 4], "layers": layers})
    kernel, weight = RANDOM.normal(size=(2, 4, 4)), RANDOM.normal(size=(1, 1, 3, 1))
    np.savez(bench.folder / "w.npz", c___filter=kernel, c___bias=[[2.0]], ip___weight=weight, ip___bias=np.ones((3, 1)))
    bench.talus("convert", bench.folder / "w.npz", bench.folder / "w.h5")
    expected = np.outer((X * kernel).sum(axis=(1, 2, 3)) + 2, weight) + 1
    np.testing.assert_allclose(bench.predict(model, [X], "--weights", bench.folder / "w.h5"), expected, atol=1e-4)
    bench.talus("export", model, "--weights", bench.folder / "w.h5", "--out", bench.folder / "back.h5")
    bench.talus("convert", bench.folder / "back.h5", bench.folder / "back.npz")
    assert set(np.load(bench.folder / "back.npz")) == {"c___filter", "c___bias", "ip___weight", "ip___bias"}
