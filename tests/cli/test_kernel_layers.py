"""A user's kernel as a layer: its values, gradients and file, and when its code may run."""

import json
import re
import shutil

import numpy as np
import pytest

TRUST = "--trust-kernels"
HEAD = "#include <talus/kernel.h>\n#define R talus_real\n#define I talus_id(0)\n"

# gain * x * x2 + bias, by channel, where channels are last.
PRODUCT = f"""{HEAD}
TALUS_ITEM_KERNEL(f, (TALUS_VAL(int, channels), TALUS_VAL(R, gain), TALUS_IN(R, x), TALUS_IN(R, x2), TALUS_IN(R, bias),
                      TALUS_OUT(R, y))) {{ y[I] = gain * x[I] * x2[I] + bias[I % channels]; }}
TALUS_ITEM_KERNEL(f_dx, (TALUS_VAL(R, gain), TALUS_IN(R, x2), TALUS_IN(R, dy), TALUS_OUT(R, dx))) {{
    dx[I] = gain * x2[I] * dy[I];
}}
TALUS_KERNEL(f_dx2, 256, (TALUS_VAL(int, channels), TALUS_VAL(int, positions), TALUS_VAL(R, gain), TALUS_IN(R, x),
                          TALUS_IN(R, dy), TALUS_OUT(R, dx2))) {{
    const int64_t at = talus_group(0) * channels * positions;
    talus_first(i, channels * positions) dx2[at + i] = gain * x[at + i] * dy[at + i];
}}
TALUS_ITEM_KERNEL(f_dbias, (TALUS_VAL(int, items), TALUS_VAL(int, y_positions), TALUS_IN(R, dy),
                            TALUS_OUT(R, dbias))) {{
    R sum = 0;
    for (int row = 0; row < items * y_positions; row++)
        sum += dy[row * talus_size(0) + I];
    dbias[I] = sum;
}}
"""


def with_layers(job, *layers):
    """The small classifier, with these after its convolution."""
    definition = {**job.definition, "layers": [job.definition["layers"][0], *layers, *job.definition["layers"][1:]]}
    return job.write_model("own.json", definition)


@pytest.fixture
def snake(job, root):
    shutil.copy(root / "examples/kernels/snake.layer.c", job.folder)
    layer = {"type": "kernel", "name": "snake", "file": "snake.layer.c", "kernel": "snake", "weight_shape": [4]}
    return with_layers(job, layer)


def test_a_layer_is_checked_trained_saved_and_run(talus, job, snake, quick_device):
    on = ("--device", quick_device, TRUST)
    checked = talus.json("check", snake, *on)["gradients"]
    assert [(row["layer"], row["tensor"], row["elements"]) for row in checked] == [
        ("snake", "dx", 3 * 4 * 36),
        ("snake", "dweight", 4),
    ]
    assert max(row["error"] for row in checked) < 1e-6
    job.train("--steps", 60, *on, model=snake)
    (job.folder / "snake.layer.c").unlink()
    assert talus.json("eval", job.out, "--data", job.data, *on)["accuracy"] == 1
    talus("convert", job.out, job.folder / "weights.npz")
    a = np.load(job.folder / "weights.npz")["snake.weight"][:, None, None]
    x, y = (
        np.array(talus.json("predict", job.out, job.inputs, "--output", name, *on)["outputs"])
        for name in ("conv", "snake")
    )
    np.testing.assert_allclose(y, x + np.sin(a * x) ** 2, atol=1e-5)


@pytest.mark.parametrize("dtype", ["f64", "bf16"])
def test_it_trains_as_built_in_layers_do(talus, job, quick_device, dtype):
    if dtype == "bf16" and quick_device == "cpu":
        pytest.skip("the CPU's tensors stay f32")
    other = {"type": "tanh", "name": "other"}
    own: dict[str, object] = {
        "type": "kernel",
        "kernel": "f",
        "source": PRODUCT.splitlines(),
        "inputs": ["conv", "other"],
    }
    own |= {"channels_last": True, "values": [{"name": "gain", "value": 1.5}], "bias_shape": [4]}
    own |= {"bias": {"init": "constant", "init_value": 0}}
    built_in = [
        {"type": "multiply", "inputs": ["conv", "other"]},
        {"type": "power", "name": "scaled", "scale": 1.5},
        {"type": "constant", "name": "bias", "shape": [4, 1, 1], "trainable": True},
        {"type": "add", "inputs": ["scaled", "bias"]},
    ]
    del job.definition["layers"][2]  # dropout draws by its layer's number
    flags = ("--device", quick_device, "--dtype", dtype, TRUST)
    job.train("--steps", 1, *flags)
    start = shutil.move(job.out, job.folder / "start.talus")
    losses = [
        job.train(*flags, "--weights", start, model=with_layers(job, other, *layers))["loss"]
        for layers in ([own], built_in)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-9 if dtype == "f64" else 0.05)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("(1 + a * sin", "(1.01F + a * sin", "dx[0] is"),
        ("    dx[i] = dy[i] *", "    dx[i] = (i != 5) * 1.0 * dy[i] *", "random direction"),
        ("item < items", "item < 1", "dweight[0] is"),
        ("x[i] + wave * wave", "log(x[i]) + wave", "not finite for inputs from -1 to 1"),
    ],
)
def test_the_check_finds_a_wrong_gradient(talus, job, snake, right, wrong, message):
    file = job.folder / "snake.layer.c"
    assert right in file.read_text()
    file.write_text(file.read_text().replace(right, wrong))
    printed = talus("check", snake, TRUST, status=2).stderr
    assert 'own.json: layer "snake"' in printed
    assert message in printed


def test_a_models_code_runs_only_when_trusted(talus, job, tmp_path):
    source = (
        HEAD + 'TALUS_ITEM_KERNEL(f, (TALUS_IN(R, x), TALUS_OUT(R, y))) { y[I] = x[I]; if (!I) printf("it ran\\n"); }'
    )
    model = job.write_model(
        "own.json",
        {
            **job.definition,
            "layers": [{"type": "kernel", "name": "own", "kernel": "f", "source": source}, *job.definition["layers"]],
        },
    )
    assert "it ran" in talus(*job.arguments("--steps", 1, TRUST, model=model)).stdout
    cache = {"TALUS_CACHE": tmp_path / "cold"}
    for words in (
        ["predict", job.out, job.inputs],
        ["eval", job.out, "--data", job.data],
        ["check", job.out],
        ["bench", "infer", job.out],
        job.arguments(model=model),
    ):
        run = talus(*words, status=2, env=cache)
        assert 'layer "own": it is C code' in run.stderr
        assert TRUST in run.stderr
        assert "it ran" not in run.stdout
    assert "kernel" in [layer["type"] for layer in talus.json("inspect", job.out, env=cache)["layers"]]
    talus("export", job.out, "--out", tmp_path / "read.json", env=cache)
    assert "it ran" in (tmp_path / "read.json").read_text()
    assert not [path for path in (tmp_path / "cold").rglob("*") if path.is_file() and b"it ran" in path.read_bytes()]
    assert 'layer "own"' in talus("export", job.out, "--out", tmp_path / "own.onnx", status=2).stderr


def test_a_stored_model_still_runs(talus, job, root):
    inputs = job.write_array("three.npy", np.array([[1, 2, 3]], np.float32))
    printed = talus.json("predict", root / "tests/formats/kernel-layer.talus", inputs, "--output", "shift", TRUST)
    assert printed["outputs"] == [[2.5, 3.5, 4.5]]


def test_the_manual_shows_the_example(root):
    manual = (root / "docs/kernel-layers.md").read_text()
    layer, source = (re.findall(f"```{language}\n(.*?)```", manual, re.DOTALL)[0] for language in ("json", "c"))
    assert json.loads(layer) in json.loads((root / "examples/kernels/snake.json").read_text())["layers"]
    assert source in (root / "examples/kernels/snake.layer.c").read_text()


def kernel(arguments, body="y[I] = 0;"):
    return f"{HEAD}TALUS_ITEM_KERNEL(f, ({arguments})) {{\n{body}\n}}"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, 'name their "file"'),
        ({"file": "absent.c"}, 'no file "absent.c"'),
        ({"file": "../own.c"}, "leads out of the model's folder"),
        ({"file": "x.npy"}, "not UTF-8"),
        ({"file": "own.c", "source": kernel("TALUS_OUT(R, y)", "y[I] = ;")}, "own.c:5"),
        ({"source": kernel("TALUS_OUT(R, y)")}, "write the kernel f_dx"),
        ({"source": kernel("TALUS_IN(R, x)", "")}, "writes nothing"),
        ({"source": kernel("TALUS_IN(R, weight), TALUS_OUT(R, y)")}, "argument weight: it is none"),
        ({"source": kernel("TALUS_INOUT(R, x), TALUS_OUT(R, y)")}, "mark it TALUS_IN"),
        ({"source": kernel("TALUS_OUT(int, y)")}, "declare it talus_real"),
        ({"source": kernel("TALUS_VAL(int, chanels), TALUS_OUT(R, y)")}, '"channels"'),
        ({"source": kernel("TALUS_VAL(int, k), TALUS_OUT(R, y)"), "values": [{"name": "k", "value": 0.5}]}, "hold 0.5"),
    ],
)
def test_a_faulty_layer_is_refused(job, keys, message):
    model = with_layers(job, {"type": "kernel", "name": "own", "kernel": "f", **keys})
    error = job.train(TRUST, model=model, status=2)["error"]
    assert 'layer "own"' in error
    assert message in error
    assert not job.out.exists()
