"""Jobs beyond one classifier: several inputs and losses, regression, masks, no target; and their metrics."""

import csv
import json

import numpy as np
import pytest
from safetensors.numpy import load_file


def write_data(job, *columns):
    return ",".join(str(job.write_array(f"column{i}.npy", column)) for i, column in enumerate(columns))


def predict(job, *arguments):
    job.talus("predict", job.out, *arguments, "--out", job.folder / "answer.npy")
    return np.load(job.folder / "answer.npy")


def test_three_files_stay_aligned_through_two_inputs_and_two_losses(talus, job, quick_device):
    """Each target depends on both inputs, so nothing is learnt from rows that are shuffled apart."""
    a, b = np.random.default_rng(0).normal(size=(2, 90, 1))
    definition = {
        "inputs": [{"name": "a", "shape": [1]}, {"name": "b", "shape": [1]}],
        "layers": [
            {"type": "concat", "name": "both", "inputs": ["a", "b"]},
            {"type": "dense", "name": "amount", "units": 1},
            {"type": "dense", "name": "side", "inputs": "both", "units": 2},
        ],
        "outputs": ["amount", "side"],
        "loss": [
            {"type": "mse", "name": "error", "input": "amount", "target": "y", "weight": 3},
            {"type": "cross_entropy", "name": "entropy", "input": "side"},
        ],
        "train": {"lr": 0.1, "batch": 32, "steps": 200},
    }
    y, labels = 2 * a - b, (a > b).astype(int)[:, 0]
    data, log = write_data(job, a, b, y, labels), job.folder / "log.jsonl"
    model = job.write_model("two.json", definition)
    result = job.train("--data", data, "--test", data, "--log", log, "--device", quick_device, model=model)
    np.testing.assert_allclose(load_file(job.out)["amount.weight"], [[2, -1]], atol=0.01)
    row = json.loads(log.read_text().splitlines()[0])
    assert row["loss"] == pytest.approx(3 * row["loss.error"] + row["loss.entropy"], rel=1e-5)

    inputs = data.split(",")[:2]
    error = np.mean((predict(job, *inputs) - y) ** 2)
    chances = predict(job, *inputs, "--output", "side", "--probabilities")
    entropy = -np.log(chances[np.arange(90), labels]).mean()
    expected = {"loss": 3 * error + entropy, "loss.error": error, "loss.entropy": entropy}
    expected["accuracy"] = (chances.argmax(axis=1) == labels).mean()
    for figures in [result["test"], talus.json("eval", job.out, "--data", data)]:
        assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-5)
    described = talus.json("inspect", job.out)
    assert [column["name"] for column in described["inputs"] + described["targets"]] == ["a", "b", "y", "label"]
    assert "loss.error" in talus("eval", job.out, "--data", data).stdout


def test_masks_get_figures_by_class_without_the_ignored_label(talus, job):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(10, 3, 5, 4)).astype(np.float32)
    masks = (x + generator.normal(size=x.shape)).argmax(axis=1).astype(np.uint8)
    masks[:, 0] = 255
    definition = {
        "input": [3, 5, 4],
        "layers": [{"type": "conv", "filters": 4, "window": 1}],
        "loss": {"type": "cross_entropy", "ignore": 255},
        "metrics": [{"type": "top_k", "name": "top_2", "k": 2, "ignore": 255}],
        "train": {"lr": 0.1, "batch": 4, "steps": 60},
    }
    data = write_data(job, x, masks)
    job.train("--data", data, model=job.write_model("masks.json", definition))
    ranks = np.argsort(-predict(job, data.split(",")[0]), axis=1)[:, :, 1:]
    actual = masks[:, 1:]
    confusion = np.zeros((4, 4), int)
    np.add.at(confusion, (actual, ranks[:, 0]), 1)
    right, labelled, predicted = confusion.diagonal()[:3], confusion.sum(axis=1)[:3], confusion.sum(axis=0)[:3]
    precision, recall = right / predicted, right / labelled
    expected = {"precision": precision, "recall": recall, "f1": 2 / (1 / precision + 1 / recall)}
    expected["iou"] = right / (labelled + predicted - right)
    found = talus.json("eval", job.out, "--data", data)
    assert found["confusion"] == confusion.tolist()
    assert found["accuracy"] == pytest.approx(right.sum() / actual.size)
    assert found["top_2"] == pytest.approx((ranks[:, :2] == actual[:, None]).any(axis=1).mean())
    for name, shares in expected.items():
        assert (found[name][:3], found[name][3]) == (pytest.approx(shares), None)
        assert found[f"mean_{name}"] == pytest.approx(shares.mean())
    assert f"{100 * expected['iou'][1]:.2f}%" in talus("eval", job.out, "--data", data).stdout


def test_an_auto_encoder_needs_no_target(talus, job):
    x = (np.random.default_rng(0).normal(size=(50, 1)) * [1, -2, 3]).astype(np.float32)
    layers = [{"type": "dense", "units": 1}, {"type": "dense", "units": 3}]
    model = job.write_model("auto.json", {"layers": layers, "loss": {"type": "mse", "target": "input"}})
    result = job.train("--data", write_data(job, x), "--validation", 0.2, "--lr", 0.05, "--steps", 300, model=model)
    assert result["validation"]["loss"] < 1e-4
    np.testing.assert_allclose(predict(job, job.folder / "column0.npy"), x, atol=0.05)
    assert talus.json("eval", job.out, "--data", job.folder / "column0.npy")["accuracy"] is None


@pytest.mark.parametrize(("weights", "chance"), [(None, 0.1), ("balanced", 0.5), ("1,3", 0.25)])
def test_class_weights_move_the_best_guess_and_outlast_a_resume(job, weights, chance):
    """The inputs say nothing, so the best guess is the weighted share of each class."""
    data = write_data(job, np.zeros((20, 1)), (np.arange(20) < 2).astype(int))
    model = job.write_model("guess.json", {"layers": [{"type": "dense", "units": 2}], "loss": "cross_entropy"})
    flags = ["--class-weights", weights] if weights else []
    job.train("--data", data, "--solver", "sgd", "--lr", 1, "--steps", 2, *flags, model=model)
    job.train("--data", data, "--resume", job.out, "--steps", 100, model=model)
    assert predict(job, data.split(",")[0])[0, 1] == pytest.approx(chance, abs=1e-3)


def test_a_table_is_predicted_by_column_name_and_classes_stay_text(talus, job):
    names = ["=cmd()", 'b,"c"']
    table, new, out = (job.folder / name for name in ["table.csv", "new.csv", "out.csv"])
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([["kind", "u", "v"]] + [[names[i % 2], i % 2, i % 3] for i in range(30)])
    new.write_text("v,u\n0,1\n1,0\n")
    job.train("--data", table, "--target", "kind", "--steps", 50, model="mlp")
    talus("predict", job.out, new, "--top", 1, "--out", out)
    assert [row["label"] for row in csv.DictReader(out.open())] == [names[1], "'" + names[0]]


@pytest.mark.parametrize("out", ["no/folder.npy", "answer.xyz"])
def test_predict_finds_an_output_that_cannot_be_written_first(talus, job, out):
    assert out in talus("predict", "lenet", "absent.npy", "--out", out, status=2, cwd=job.folder).stderr


@pytest.mark.slow
def test_large_batches_from_the_host_give_the_bits_of_resident_data(job, quick_device):
    """These cross to a GPU on a stream of their own."""
    x, y = np.random.default_rng(0).normal(size=(2, 50, 8192)).astype(np.float32)
    definition = {"layers": [{"type": "dense", "units": 4}, {"type": "dense", "units": 8192}], "loss": "mse"}
    flags = ["--data", write_data(job, x, y), "--batch", 16, "--steps", 30, "--deterministic", "--device", quick_device]
    outputs = []
    for on_host in [0, 1]:
        job.train(*flags, model=job.write_model("wide.json", definition), env={"TALUS_DATA_ON_HOST": on_host})
        outputs.append(job.out.read_bytes())
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_f16_learns_as_f32_does(job, device):
    flags = ["--steps", 60, "--test", job.data, "--device", device]
    assert job.train(*flags, "--dtype", "f16")["loss"] == pytest.approx(job.train(*flags)["loss"], rel=0.2)
