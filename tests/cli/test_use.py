"""eval, predict, inspect and bench."""

import json
import zlib

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file, save_file


def numpy_forward(job):
    """The small model's pooled features and probabilities, from the tensors in its .talus."""
    weights = load_file(job.out)
    windows = sliding_window_view(job.x / 255, (3, 3), axis=(1, 2))
    conv = np.einsum("nyxij,fij->nfyx", windows, weights["conv.weight"][:, 0]) + weights["conv.bias"][:, None, None]
    pooled = conv.clip(0).reshape(40, 4, 3, 2, 3, 2).max((3, 5))
    scores = np.exp(pooled.reshape(40, -1) @ weights["scores.weight"].T + weights["scores.bias"])
    return pooled, scores / scores.sum(1, keepdims=True)


def test_predict_matches_numpy_and_dropout_is_the_identity(talus, trained, quick_device):
    result = talus.json("predict", trained.out, trained.inputs, "--device", quick_device, "--batch", 40)
    assert result["device"] == quick_device
    np.testing.assert_allclose(result["outputs"], numpy_forward(trained)[1], atol=1e-5)


def test_eval_matches_numpy(talus, job, device):
    job.train("--steps", 2)
    probabilities = numpy_forward(job)[1]
    confusion = np.zeros((3, 3), int)
    np.add.at(confusion, (job.y, probabilities.argmax(1)), 1)
    batch = 20 if device.startswith("opencl") else 16  # a short batch would double what PoCL compiles
    result = talus.json("eval", job.out, "--data", job.data, "--device", device, "--batch", batch)
    assert (result["items"], result["confusion"]) == (40, confusion.tolist())
    assert result["accuracy"] == confusion.trace() / 40 < 1
    assert result["loss"] == pytest.approx(-np.log(probabilities[np.arange(40), job.y]).mean(), abs=1e-5)


@pytest.mark.parametrize("shape", [(8, 8), (1, 8, 8), (1, 1, 8, 8), (1, 8, 8, 1)])
def test_one_item_with_no_label_gets_a_prediction(talus, trained, shape):
    item = trained.write_array("one.npy", trained.x[5].reshape(shape))
    trained.labels.unlink()
    printed = talus("predict", trained.out, item).stdout
    np.testing.assert_allclose(np.array(printed.split(), float), numpy_forward(trained)[1][5], atol=1e-5)


def test_inputs_that_look_scaled_already_are_warned_of(talus, trained):
    assert "already" in talus("predict", trained.out, trained.write_array("unit.npy", trained.x / 255)).stderr
    assert talus("predict", trained.out, trained.write_array("wide.npy", trained.x * 1.0)).stderr == ""


def test_a_layers_output_goes_to_a_file_channels_first(talus, trained):
    out = trained.folder / "features.npy"
    assert "outputs" not in talus.json("predict", trained.out, trained.inputs, "--output", "pool", "--out", out)
    np.testing.assert_allclose(np.load(out), numpy_forward(trained)[0], atol=1e-5)
    assert '"pool"' in talus.json("predict", trained.out, trained.inputs, "--output", "pol", status=2)["error"]


@pytest.mark.parametrize(
    "text", ["cat\ndög\nbig bird", "\ufeffcat\r\ndög\r\nbig bird\r\n\r\n", " cat \ndög\t\nbig bird \n \n"]
)
def test_top_lists_named_classes_best_first(talus, trained, text):
    classes = trained.folder / "classes.txt"
    classes.write_bytes(text.encode())
    predictions = talus.json("predict", trained.out, trained.inputs, "--top", 9, "--classes", classes)["predictions"]
    for found, expected in zip(predictions, numpy_forward(trained)[1], strict=True):
        assert [entry["index"] for entry in found] == list(np.argsort(-expected))
        assert [entry["label"] for entry in found] == [["cat", "dög", "big bird"][i] for i in np.argsort(-expected)]
        assert found[0]["score"] == pytest.approx(expected.max(), abs=1e-5)


def test_bad_class_names_are_refused(talus, trained):
    classes = trained.folder / "classes.txt"
    cases = {
        b"a\nb\n": "2 names",
        b"a\n\nb\n": "line 2 is empty",
        b"a\nd\xf6g\nc": "line 2 is not UTF-8",
        "a\nb\nc".encode("utf-16"): "UTF-16",
        b"": "empty",
    }
    for contents, message in cases.items():
        classes.write_bytes(contents)
        assert (
            message in talus("predict", trained.out, trained.inputs, "--top", 1, "--classes", classes, status=2).stderr
        )


def test_the_last_weights_win(talus, trained):
    patch = trained.folder / "patch.safetensors"
    save_file({"scores.bias": np.array([0, 0, 1000], np.float32)}, patch)
    evaluate = ["eval", trained.model, "--data", trained.data, "--weights"]
    assert talus.json(*evaluate, f"{trained.out},{patch}")["accuracy"] == 13 / 40
    assert talus.json(*evaluate, f"{patch},{trained.out}")["accuracy"] == 1
    assert '"conv.weight" has no values' in talus.json(*evaluate, patch, status=2)["error"]


def test_an_untrained_model_does_not_predict(talus, job):
    assert "train the model" in talus("predict", job.model, job.inputs, status=2).stderr


def test_a_model_that_leaves_its_classes_to_the_data_can_be_inspected(talus, job):
    job.definition["layers"][3]["units"] = "classes"
    model = job.write_model("open.json", job.definition)
    assert "assuming 10 classes" in talus("inspect", model).stderr
    assert talus.json("inspect", model, "--set", "classes=7")["classes"] == 7
    assert "train the model" in talus("eval", model, "--data", job.data, status=2).stderr


@pytest.mark.parametrize(("shape", "advice"), [("8x8", "[1, 8, 8]"), ("9x8x3", "[3, 9, 8]"), ("3x8x8", None)])
def test_an_image_whose_channels_are_not_first_is_warned_of(talus, job, shape, advice):
    notices = talus("inspect", job.model, "--input-shape", shape, status=None).stderr
    assert advice in notices if advice else notices == ""


def test_a_prediction_may_not_replace_its_input(talus, trained):
    assert "would replace" in talus("predict", trained.out, trained.inputs, "--out", trained.inputs, status=2).stderr
    assert np.array_equal(np.load(trained.inputs), trained.x)


def test_a_16x1_signal_runs_and_nan_comes_out_of_pooling(talus, job, quick_device):
    layers = [{"type": "conv", "name": "c", "filters": 2, "window": [5, 1]}, {"type": "max_pool", "window": [2, 1]}]
    model = job.write_model("signal.json", {"input": [1, 16, 1], "layers": layers})
    weights = job.folder / "w.safetensors"
    save_file({"c.weight": np.ones((2, 1, 5, 1), np.float32), "c.bias": np.array([0, 1], np.float32)}, weights)
    signal = np.arange(16, dtype=np.float32)
    signal[1] = np.nan
    outputs = talus.json(
        "predict",
        model,
        job.write_array("s.npy", signal.reshape(1, 16, 1)),
        "--weights",
        weights,
        "--device",
        quick_device,
    )["outputs"]
    assert outputs == [[[[None], *([25 + 10 * i + bias] for i in range(5))] for bias in range(2)]]


def test_inspect_gives_shapes_and_receptive_fields(talus):
    described = talus.json("inspect", "lenet")
    layers = {layer["name"]: layer for layer in described["layers"]}
    assert described["parameters"] == 431080
    assert layers["pool2"] == {
        "name": "pool2",
        "type": "max_pool",
        "shape": [50, 4, 4],
        "parameters": 0,
        "field": [16, 16],
        "stride": [4, 4],
        "offset": [0, 0],
    }
    assert talus.json("inspect", "lenet", "--input-shape", "3x32x32")["layers"][0]["shape"] == [20, 28, 28]
    assert "50x4x4" in talus("inspect", "lenet").stdout


def test_inspect_gives_a_checksum_of_each_tensor_that_has_values(talus, job):
    job.train("--steps", 1)
    found = {tensor["name"]: tensor["crc32"] for tensor in talus.json("inspect", job.out)["tensors"]}
    stored = {name: values for name, values in load_file(job.out).items() if not name.startswith("solver/")}
    assert found == {name: f"{zlib.crc32(values.tobytes()):08x}" for name, values in stored.items()}
    assert "crc32" not in talus.json("inspect", "lenet")["tensors"][0]


def test_inspect_describes_arrays_and_weights(talus, job):
    array = talus.json("inspect", job.write_array("a.npy", np.array([[1, np.nan], [-2, 7]])))
    assert [array[key] for key in ["dtype", "shape", "min", "max", "mean", "not_finite"]] == [
        "f64",
        [2, 2],
        -2,
        7,
        2,
        1,
    ]
    save_file({"a": np.zeros((2, 3), np.float16), "b": np.zeros(4, np.float16)}, job.folder / "w")
    weights = talus.json("inspect", job.folder / "w")
    assert (weights["parameters"], weights["tensors"][0]) == (10, {"name": "a", "dtype": "f16", "shape": [2, 3]})
    assert "2 tensors" in talus("inspect", job.folder / "w").stdout


@pytest.mark.parametrize(
    ("device", "kind", "dtype"),
    [
        ("cpu", "train", "f32"),
        ("cpu", "infer", "f32"),
        *(("cuda", kind, dtype) for kind in ["train", "infer"] for dtype in ["f32", "bf16"]),
    ],
    indirect=["device"],
)
def test_bench_checks_and_times_a_plan(talus, job, device, kind, dtype):
    result = talus.json(
        "bench", kind, job.model, "--batch", 5, "--plan", "--device", device, "--dtype", dtype, "--threads", 1
    )
    assert (result["device"], result["batch"]) == (device, 5)
    assert min(result["ms"], result["setup_s"], result["peak_gib"]) > 0
    assert 0 < result["launches"] <= len(result["plan"].splitlines())
    assert result["relative_error"] < (1e-4 if dtype == "f32" else 0.25)
    assert "conv" in result["plan"]


def test_bench_accepts_a_bias_whose_gradient_cancels(talus, tmp_path):
    layers = [
        {"type": "dense", "units": 32},
        {"type": "batch_norm", "activation": "tanh"},
        {"type": "dense", "units": 10},
    ]
    model = tmp_path / "normalised.json"
    model.write_text(json.dumps({"input": [100], "layers": layers, "loss": "cross_entropy"}))
    result = talus.json("bench", "train", model, "--batch", 300, "--device", "cpu", "--threads", 1)
    assert result["relative_error"] < 0.02


@pytest.mark.slow
def test_bench_profiles_a_deep_network_and_checks_it_kernel_by_kernel(talus, tmp_path):
    trace = tmp_path / "trace.json"
    words = ["bench", "train", "convnet", "--input-shape", "3x16x16", "--batch", 4, "--profile", "--trace", trace]
    result = talus.json(*words, "--device", "cpu", "--threads", 1)
    assert 0 < result["relative_error"] < 1e-3
    tasks = result["profile"]["tasks"]
    stem = [task for task in tasks if task["layer"] == "stage1.conv1" and task["operation"] == "product"]
    assert [task["flop"] for task in stem] == [2 * 4 * 16 * 16 * 32 * 3 * 3 * 3] * 2
    assert all(task["share_of_limit"] > 0 and task["bound"] in ("arithmetic", "bandwidth") for task in tasks)
    events = json.loads(trace.read_text())["traceEvents"]
    assert [event["ph"] for event in events] == ["X"] * len(tasks)
    assert events[-1]["ts"] + events[-1]["dur"] == pytest.approx(1e3 * sum(task["ms"] for task in tasks))


def test_a_prediction_in_the_training_phase_has_dropout(talus, trained):
    def dropped(phase):
        flags = ["predict", trained.out, trained.inputs, "--output", "drop", "--phase", phase]
        return np.array(talus.json(*flags)["outputs"])

    whole, thinned = dropped("test"), dropped("train")
    np.testing.assert_allclose(thinned[thinned != 0], whole[thinned != 0] / 0.75, rtol=1e-5)
    assert 0.15 < np.mean(thinned[whole != 0] == 0) < 0.35
    assert "train or test" in talus("predict", trained.out, trained.inputs, "--phase", "x", status=2).stderr
