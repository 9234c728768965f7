"""talus export: ONNX files give talus's own results in ONNX Runtime, and every format of weights comes back."""

import json
import re
from typing import Any

import numpy as np
import onnx
import pytest
from safetensors import safe_open

ACTIVATIONS = "relu silu sigmoid hard_sigmoid hard_swish relu6 tanh lecun_tanh softplus abs exp gelu softmax"
PLAIN = "erf sin cos flatten identity dropout global_avg_pool global_max_pool"
LINE, IMAGE, VOLUME, INDICES = {"inputs": "line"}, {"inputs": "image"}, {"inputs": "volume"}, {"inputs": "indices"}
POSITIVE = {"inputs": "positive"}
INPUTS = {"image": [4, 7, 6], "line": [3, 8], "volume": [2, 4, 5, 3], "indices": [5], "boxes": [4, 2], "starts": [3]}
HELPERS: list[dict[str, Any]] = [
    {"type": "sigmoid", "name": "positive", **IMAGE},
    {"type": "dense", "name": "encoder", "units": 5, **LINE},
    {"type": "conv", "name": "owner", "filters": 4, "window": 1, **IMAGE},
    {"type": "constant", "name": "gains", "values": [1, 2, 3, 4], "trainable": True},
    {"type": "transpose", "name": "turned", "axes": [0, 2, 1], **IMAGE},
    {"type": "floor", "name": "whole", **IMAGE},
]
UNEVEN = [[0, 2], [1, 0]]
# Each is an output. Those that name no input take the image.
LAYERS: list[dict[str, Any]] = [
    *({"type": name} for name in f"{ACTIVATIONS} {PLAIN}".split()),
    *({"type": name, **POSITIVE} for name in ("log", "sqrt")),
    *(
        {"type": name, "inputs": ["positive", "gains"]}
        for name in ["subtract", "multiply", "divide", "minimum", "maximum", "raise"]
    ),
    {"type": "leaky_relu", "slope": 0.3},
    {"type": "elu", "alpha": 0.7},
    {"type": "gelu", "approximate": True},
    {"type": "log_softmax", "axis": 2},
    {"type": "conv", "filters": 6, "window": [3, 2], "stride": 2, "padding": UNEVEN, "groups": 2, "activation": "relu"},
    {"type": "conv", "filters": 2, "window": 2, "dilation": 2, "padding": "same", "bias": False, **VOLUME},
    {"type": "conv", "filters": 4, "window": 1, "shares": "owner", **POSITIVE},
    {"type": "deconv", "filters": 2, "window": 3, "stride": 2, "output_padding": 1, "groups": 2},
    {"type": "deconv", "filters": 2, "window": 2, "padding": 1, "output_padding": 3, **LINE},
    {"type": "dense", "units": 3, "bias": False},
    {"type": "dense", "units": 24, "tied": "encoder", "inputs": "encoder"},
    {"type": "matmul", "inputs": ["image", "turned"]},
    {"type": "lstm", "units": 3, **LINE},
    {"type": "lstm", "units": 2, "sequences": False, "bias": False, "inputs": ["line", "encoder"]},
    {"type": "embedding", "count": 4, "units": 3, **INDICES},
    {"type": "one_hot", "classes": 4, **INDICES},
    {"type": "max_pool", "window": 3, "stride": 2, "padding": 1, "rounding": "ceil"},
    {"type": "max_pool", "window": 2, "stride": 3, "padding": 1, "rounding": "ceil_all"},
    {"type": "max_pool", "window": 2, "dilation": 2, "padding": 1, **LINE},
    {"type": "avg_pool", "window": 3, "stride": 2, "padding": UNEVEN},
    {"type": "avg_pool", "window": 3, "stride": 2, "padding": 1, "count_padding": False, **VOLUME},
    {"type": "avg_pool", "window": 3, "stride": 2, "padding": 1, "rounding": "ceil"},
    {"type": "avg_pool", "window": 2, "stride": 3, "padding": 1, "rounding": "ceil_all"},
    {"type": "avg_pool", "window": 2, "dilation": 2, "padding": 1, "count_padding": False},
    {"type": "channel_pool", "mode": "max", "window": 3, "stride": 2, "rounding": "ceil"},
    {"type": "channel_pool", "mode": "mean", "window": 3, "stride": 2, "padding": 1, "rounding": "ceil"},
    {"type": "adaptive_avg_pool", "size": 3},
    {"type": "upsample", "factor": 2},
    {"type": "upsample", "factor": 1.5, "mode": "linear", **LINE},
    {"type": "upsample", "size": [5, 7, 4], "mode": "linear", "align_corners": True, **VOLUME},
    {"type": "upsample", "inputs": ["image", "turned"], "coordinates": "half_pixel", "rounding": "ceil"},
    {"type": "batch_norm"},
    {"type": "batch_norm", "affine": False, "momentum": "cumulative", "inputs": "encoder"},
    {"type": "batch_norm", "per": "element", "epsilon": 0.1},
    {"type": "batch_norm", "statistics": "batch"},
    {"type": "group_norm", "groups": 2},
    {"type": "lrn", "size": 3, "alpha": 0.5},
    {"type": "lrn", "size": 2, "alpha": 0.5, "k": 2, **LINE},
    {"type": "lrn", "size": 3, "alpha": 0.5, "mode": "within"},
    {"type": "add", "inputs": ["image", "gains", "positive"], "coefficients": [2, -1, 1]},
    {"type": "equal", "inputs": ["whole", "gains"]},
    {"type": "power", "scale": 2, "shift": 1, "power": 1.5, **POSITIVE},
    {"type": "clip", "max": 0.3},
    *({"type": "reduce", "mode": mode, "axes": [0, 2]} for mode in ("sum", "mean", "max", "min")),
    {"type": "argmax", "axis": 1},
    {"type": "reshape", "shape": [-1, 2, 7]},
    {"type": "transpose", "axes": [2, 0, 3, 1], **VOLUME},
    {"type": "concat", "inputs": ["encoder", "gains"]},
    {"type": "slice", "axis": 1, "start": -1, "step": -2},
    {"type": "crop", "size": [4, 3], "random": True},
    {"type": "pad", "padding": UNEVEN, "value": 2},
    {"type": "roi_crop", "shape": [2, 0, 4], "inputs": ["image", "starts"]},
    {"type": "roi_pool", "size": 2, "inputs": ["image", "boxes"]},
    {"type": "roll", "by": 4},
    {"type": "constant", "values": [1, 2], "inputs": []},
    {"type": "relu", "phase": "train"},
]
RANDOM: list[dict[str, Any]] = [
    {"type": "random", "distribution": "uniform"},
    {"type": "dropout", "rate": 0.25, "always": True},
]
CLASSIFIER: dict[str, Any] = {
    "input": [3, 6, 6],
    "classes": ["cat", "dog", 'f"öx'],
    "preprocessing": {"scale": 1 / 255, "mean": [0.4, 0.5, 0.6], "deviation": [0.2, 0.3, 0.4], "resize": 8, "crop": 6},
    "layers": [
        {"type": "conv", "name": "conv", "filters": 4, "window": 3},
        {"type": "batch_norm", "name": "norm", "activation": "relu"},
        {"type": "reshape", "shape": [4, -1]},
        {"type": "lstm", "name": "memory", "units": 5, "sequences": False},
        {"type": "dense", "name": "head", "units": "classes"},
    ],
    "loss": "cross_entropy",
}


def train(bench, definition, arrays):
    (bench.folder / "model.json").write_text(json.dumps(definition))
    trained = bench.folder / "model.talus"
    flags = ["--steps", 2, "--lr", 0.1, "--batch", len(arrays[0]), "--threads", 1, "--out", trained]
    bench.talus("train", bench.folder / "model.json", "--data", bench.data(*arrays), *flags)
    return trained


def export(bench, model, name, *flags):
    advice = bench.talus("export", model, "--out", bench.folder / name, *flags).stdout
    return bench.folder / name, advice


def test_every_layer_gives_the_same_in_onnx_runtime(bench, root):
    random = np.random.default_rng(0)
    x = {name: random.normal(size=(3, *shape)).astype(np.float32) for name, shape in INPUTS.items()}
    x["indices"] = random.integers(0, 4, (3, 5)).astype(np.float32)
    x["boxes"] = np.array([[[0, 2], [4, 6], [1, 0], [5, 2]]] * 3, np.float32)
    x["starts"] = np.array([[0, 0, 0], [1, -2, 3], [3, 1, -1]], np.float32)
    layers = [{**IMAGE, **layer, "name": f"{layer['type']}.{i}"} for i, layer in enumerate(LAYERS + RANDOM)]
    definition = {
        "inputs": [{"name": name, "shape": shape} for name, shape in INPUTS.items()],
        "layers": HELPERS + layers,
        "outputs": [layer["name"] for layer in layers],
        "loss": [{"type": "value", "input": layer["name"]} for layer in layers if "norm" in layer["type"]],
    }
    schema = json.loads((root / "docs/model.schema.json").read_text())
    types = {name.removeprefix("layer_") for name in schema["definitions"] if name.startswith("layer_")}
    assert types - {"kernel"} == {layer["type"] for layer in HELPERS + layers}  # ONNX cannot hold a user's code

    arrays = list(x.values())
    trained = train(bench, definition, arrays)
    path, _ = export(bench, trained, "model.onnx")
    onnx.checker.check_model(path, full_check=True)
    *outputs, draws, dropped = bench.expect(path, arrays)
    for layer, output in zip(layers, outputs, strict=False):
        own = bench.predict(trained, arrays, "--output", layer["name"])
        np.testing.assert_allclose(output, own, rtol=1e-4, atol=1e-5, err_msg=str(layer), strict=True)
    assert draws.shape == x["image"].shape
    assert 0.4 < draws.mean() < 0.6
    assert 0.15 < (dropped == 0).mean() < 0.35
    np.testing.assert_allclose(dropped[dropped != 0], x["image"][dropped != 0] / 0.75, rtol=1e-6)


@pytest.fixture
def classifier(bench):
    """A trained model, photos, and its probabilities for them."""
    photos = np.random.default_rng(0).integers(0, 256, (6, 3, 6, 6), dtype=np.uint8)
    trained = train(bench, CLASSIFIER, [photos, np.arange(6) % 3])
    return trained, photos, bench.predict(trained, [photos])


def test_onnx_holds_the_normalisation_and_the_classes(bench, classifier):
    trained, photos, probabilities = classifier
    path, advice = export(bench, trained, "model.onnx")
    np.testing.assert_allclose(bench.expect(path, [photos.astype(np.float32)])[0], probabilities, atol=1e-5)
    metadata = {entry.key: json.loads(entry.value) for entry in onnx.load(path).metadata_props}
    assert metadata["class_names"] == CLASSIFIER["classes"]
    assert metadata["preprocessing"] == {"input": {"resize": 8, "crop": 6}}
    for words in ("Nx3x6x6", "shorter side to 8", "central 6x6", "from 0 to 255", '"probabilities" is Nx3'):
        assert words in advice

    np.testing.assert_allclose(bench.predict(path, [photos]), probabilities, atol=1e-5)
    best = bench.talus.json("predict", path, *bench.arrays(photos[:1]), "--top", 1)["predictions"][0][0]
    assert best["label"] == CLASSIFIER["classes"][probabilities[0].argmax()]


@pytest.mark.parametrize("extension", ["onnx", "safetensors", "h5", "talus", "marvin"])
def test_weights_come_back(bench, classifier, extension):
    trained, photos, probabilities = classifier
    if extension == "marvin":  # it has no running statistics
        layers = [layer for layer in CLASSIFIER["layers"] if layer["type"] != "batch_norm"]
        trained = train(bench, {**CLASSIFIER, "layers": layers}, [photos, np.arange(6) % 3])
        probabilities = bench.predict(trained, [photos])
    weights, _ = export(bench, trained, f"weights.{extension}")
    definition, _ = export(bench, trained, "definition.json")
    notices = bench.run(definition, [photos], "--weights", weights.rename(bench.folder / "no-extension")).stderr
    np.testing.assert_allclose(bench.result(), probabilities, atol=1e-6)
    assert "nothing" not in notices


def test_safetensors_has_pytorchs_names(bench, classifier):
    path, advice = export(bench, classifier[0], "model.safetensors")
    with safe_open(path, "numpy") as file:
        assert set(file.keys()) == {
            *("conv.weight", "conv.bias", "head.weight", "head.bias"),
            *("norm.weight", "norm.bias", "norm.running_mean", "norm.running_var"),
            *("memory.weight_ih_l0", "memory.weight_hh_l0", "memory.bias_ih_l0", "memory.bias_hh_l0"),
        }
        assert json.loads(file.metadata()["preprocessing"])["input"]["mean"] == [0.4, 0.5, 0.6]
    assert "subtract 0.4, 0.5, 0.6 by channel; divide by 0.2, 0.3, 0.4" in advice
    assert 'softmax to "head"' in advice


def test_refusals_leave_the_file_alone(bench):
    layers = [{"type": "lstm", "name": "memory", "units": 2, "inputs": ["x", "flags"]}]
    inputs = [{"name": "x", "shape": [2, 3]}, {"name": "flags", "shape": [1, 3]}]
    trained = train(
        bench, {"inputs": inputs, "layers": layers, "loss": "value"}, [np.ones((2, 2, 3)), np.ones((2, 1, 3))]
    )
    out = bench.folder / "out.onnx"
    out.write_text("earlier")
    for arguments, words in [
        ((trained, "--out", out), 'layer "memory": ONNX cannot express an LSTM with continuation flags'),
        (("lenet", "--out", out), "it has no weights"),
        ((trained, "--out", out.with_suffix(".pt")), "use .onnx, .safetensors"),
        ((trained, "--out", trained), "the model being read"),
        ((trained,), "needs --out"),
    ]:
        assert words in bench.talus("export", *arguments, status=2).stderr
    assert out.read_text() == "earlier"


@pytest.mark.usefixtures("fashion_mnist")
@pytest.mark.slow
def test_the_manuals_sample(bench, root):
    (sample,) = re.findall(r"```sh\n(.*?)```", (root / "docs/exchange.md").read_text(), re.DOTALL)
    trained, _, evaluated = (bench.talus.json(*line.split()[1:], cwd=bench.folder) for line in sample.splitlines())
    assert evaluated["accuracy"] == pytest.approx(trained["accuracy"], abs=2e-4)
    assert evaluated["accuracy"] > 0.3
