"""What training computes, on every device."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

LENET = runpy.run_path(str(Path(__file__).with_name("lenet_case.py")))
PYTORCH_LOSSES = json.loads(Path(__file__).with_name("lenet_case.json").read_text())["losses"]


def stored_losses(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["progress"])["losses"]


def train_lenet(job, *flags):
    x, y = LENET["items"]()
    save_file(LENET["weights"](), job.folder / "start.safetensors")
    settings = {**LENET["SOLVER"], "shuffle": "false", "schedule.type": "constant"}
    return job.train(
        *("--data", f"{job.write_array('x.npy', x)},{job.write_array('y.npy', y)}"),
        *("--weights", job.folder / "start.safetensors", "--steps", LENET["STEPS"], "--batch", LENET["BATCH"]),
        *(f"--set=train.{key}={value}" for key, value in settings.items()),
        *flags,
        model="lenet",
    )


@pytest.mark.slow
def test_lenet_follows_pytorch_for_20_steps(job, device):
    result = train_lenet(job, "--device", device)
    assert (result["device"], result["steps"]) == (device, 20)
    np.testing.assert_allclose(stored_losses(job.out), PYTORCH_LOSSES, atol=1e-4, rtol=0)
    assert result["loss"] == pytest.approx(np.mean(PYTORCH_LOSSES), abs=1e-4)


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_lenet_stays_near_pytorch_in_bf16(job, device):
    assert "tensor cores" not in train_lenet(job, "--device", device, "--dtype", "bf16")["stderr"]
    # Rounding compounds. PyTorch's own bf16 run drifts by 0.007 in the first 10 steps, and by 0.027 in all 20.
    np.testing.assert_allclose(stored_losses(job.out)[:10], PYTORCH_LOSSES[:10], atol=0.015)
    np.testing.assert_allclose(stored_losses(job.out), PYTORCH_LOSSES, atol=0.06)


def test_the_same_seed_gives_the_same_weights_on_each_device(job, device):
    """Through convolution, dropout, shuffling and short batches, against f64 on the CPU."""
    job.train("--dtype", "f64", "--seed", 7)
    exact = load_file(job.out)
    job.train("--device", device, "--seed", 7)
    found = load_file(job.out)
    for name in ["conv.weight", "conv.bias", "scores.weight", "scores.bias"]:
        assert (exact[name].dtype.name, found[name].dtype.name) == ("float64", "float32")
        np.testing.assert_allclose(found[name], exact[name], atol=2e-5)
    job.train("--device", device, "--seed", 8)
    assert np.abs(load_file(job.out)["conv.weight"] - found["conv.weight"]).max() > 0.1


def test_data_on_the_host_gives_the_same_bits(job, device):
    job.train("--device", device, "--deterministic")
    resident = job.out.read_bytes()
    job.train("--device", device, "--deterministic", env={"TALUS_DATA_ON_HOST": 1})
    assert job.out.read_bytes() == resident


def test_a_short_last_batch_is_neither_dropped_nor_padded(job):
    """Two epochs of softmax regression in batches of 16, 16 and 8, against NumPy."""
    training = {"solver": "sgd", "lr": 0.1, "batch": 16, "shuffle": False}
    layers = [{"type": "dense", "name": "d", "units": 3, "weight": {"init": "constant"}, "bias": False}]
    model = job.write_model("linear.json", {"layers": layers, "loss": "cross_entropy", "train": training})
    assert job.train("--epochs", 2, model=model)["steps"] == 6
    x, weight = job.x.reshape(40, 64) / 255, np.zeros((3, 64))
    for first in [0, 16, 32] * 2:
        batch = slice(first, first + 16)
        scores = np.exp(x[batch] @ weight.T)
        weight -= 0.1 * (scores / scores.sum(1, keepdims=True) - np.eye(3)[job.y[batch]]).T @ x[batch] / len(scores)
    np.testing.assert_allclose(load_file(job.out)["d.weight"], weight, atol=1e-6)


def test_shuffled_inputs_keep_their_labels(job):
    result = job.train("--steps", 150, "--test", job.data)
    assert result["accuracy"] == 1
    assert result["loss"] == pytest.approx(np.mean(stored_losses(job.out)))
    assert len(stored_losses(job.out)) == 100
    assert 0 < result["first_step_s"] < 60
    assert result["steps_per_second"] > 149 / result["seconds"]


def test_a_batch_larger_than_the_data_takes_all_of_it(job):
    assert job.train("--batch", 1000, "--epochs", 3)["steps"] == 3


def test_a_dropout_rate_of_0_changes_nothing(job):
    with_zero = job.train("--set", "layers.2.rate=0")["loss"]
    del job.definition["layers"][2]
    assert with_zero == pytest.approx(job.train(model=job.write_model("plain.json", job.definition))["loss"])


def test_bytes_are_scaled_unless_a_scale_is_given(talus, job):
    bytes_run = job.train()
    assert "divided by 255" in bytes_run["stderr"]
    assert talus.json("inspect", job.out)["scale"] == pytest.approx(1 / 255)
    floats = job.train("--data", f"{job.write_array('f.npy', job.x / 255)},{job.labels}")
    assert (floats["loss"], "255" in floats["stderr"]) == (pytest.approx(bytes_run["loss"], rel=1e-5), False)
    assert "divided" not in job.train("--scale", 0.01)["stderr"]
    assert talus.json("inspect", job.out)["scale"] == 0.01


def test_a_model_trained_on_large_floats_warns_and_does_not_scale_bytes(talus, job):
    floats = job.write_array("f.npy", job.x.astype(np.float32))
    assert "--scale 0.0041" in job.train("--data", f"{floats},{job.labels}")["stderr"]
    assert talus.json("predict", job.out, job.inputs) == talus.json("predict", job.out, floats)


def test_classes_without_items_are_warned_of(job):
    flags = ["--set", "layers.3.units=classes", "--steps", 1]
    assert "have items" not in job.train(*flags)["stderr"]
    labels = job.write_array("from-1.npy", job.y + 1)
    assert "4 classes, but only 3" in job.train(*flags, "--data", f"{job.inputs},{labels}")["stderr"]


@pytest.mark.parametrize(
    ("item", "shape"),
    [((3, 20, 20), [3, 20, 20]), ((20, 20, 3), [3, 20, 20]), ((20, 18), [1, 20, 18]), ((784,), [1, 28, 28])],
)
def test_a_bundled_model_takes_its_shape_and_classes_from_the_data(talus, job, item, shape):
    inputs = job.write_array("other.npy", np.ones((40, *item), np.uint8))
    job.train("--data", f"{inputs},{job.labels}", "--steps", 1, model="lenet")
    described = talus.json("inspect", job.out)
    assert (described["input"], described["classes"]) == (shape, 3)
    with_weights = talus.json("predict", "lenet", inputs, "--weights", job.out)
    assert with_weights == talus.json("predict", job.out, inputs)


def test_frozen_layers_keep_their_weights(trained):
    before = load_file(trained.out)
    trained.train("--weights", trained.out, "--freeze", "conv")
    after = load_file(trained.out)
    assert [np.array_equal(before[name], after[name]) for name in ["conv.weight", "conv.bias", "scores.weight"]] == [
        True,
        True,
        False,
    ]
    for names, message in {
        "conv,scorse": 'did you mean "scores"',
        "pool": "no weights",
        "conv,scores": "frozen",
    }.items():
        assert message in trained.train("--freeze", names, status=2)["error"]


def test_bf16_on_the_cpu_is_f32_with_a_notice(job):
    result = job.train("--dtype", "bf16")
    assert "computes in f32" in result["stderr"]
    assert result["loss"] == job.train()["loss"]


def test_the_default_output_never_replaces_a_file(talus, job):
    (job.folder / "small.talus").write_text("mine")
    names = [
        talus.json("train", job.model, "--data", job.data, "--checkpoint-every", 3, cwd=job.folder)["out"]
        for _ in range(2)
    ]
    assert names == ["small-2.talus", "small-3.talus"]
    assert (job.folder / "small.talus").read_text() == "mine"


def test_a_definition_can_name_its_data(talus, job):
    job.definition["train"].update(data=job.data, test=job.data)
    model = job.write_model("named.json", job.definition)
    accuracy = talus.json("train", model, "--out", job.out)["accuracy"]
    assert talus.json("eval", model, "--weights", job.out)["accuracy"] == accuracy


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)
def test_marvins_lenet_learns_fashion_mnist(talus, shared, fashion_mnist, tmp_path, device):
    def files(part):
        return f"{fashion_mnist}/{part}-images-idx3-ubyte.gz,{fashion_mnist}/{part}-labels-idx1-ubyte.gz"

    model, out = shared / "data/marvin/examples/mnist/lenet.json", tmp_path / "lenet.talus"
    result = talus.json(
        "train",
        model,
        "--data",
        files("train"),
        "--test",
        files("t10k"),
        "--steps",
        200,
        "--out",
        out,
        "--device",
        device,
    )
    assert result["accuracy"] > 0.7
    assert load_file(out)["conv1.weight"].shape == (20, 1, 5, 5)
