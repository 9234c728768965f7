"""Validation, early stopping, the best weights, the log and debug mode."""

import csv
import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file


def rows_of(path):
    text = path.read_text()
    if path.suffix == ".jsonl":
        rows = [json.loads(line) for line in text.splitlines()]
    else:
        rows = [{key: float(cell) for key, cell in row.items() if cell} for row in csv.DictReader(text.splitlines())]
    return [{key: value for key, value in row.items() if key != "seconds"} for row in rows]


@pytest.fixture
def misleading(job):
    """Validation data with other labels, whose loss rises as the model learns."""
    return f"{job.inputs},{job.write_array('wrong.npy', (job.y + 1) % 3)}"


def test_a_fraction_is_held_out_by_the_seed_and_never_trained_on(job):
    """Item i alone has feature i, so its weights move only if it is trained on."""
    model = {"input": [20], "layers": [{"type": "dense", "name": "d", "units": 2, "weight": {"init": "constant"}}]}
    path = job.write_model("one.json", {**model, "loss": "cross_entropy"})
    data = f"{job.write_array('e.npy', np.eye(20))},{job.write_array('l.npy', np.arange(20) % 2)}"

    def held_out(*flags):
        job.train("--data", data, "--batch", 4, *flags, model=path)
        return set(np.flatnonzero(~load_file(job.out)["d.weight"].any(axis=0)))

    first = held_out("--validation", 0.25, "--seed", 3, "--epochs", 1)
    assert len(first) == 5
    assert held_out("--resume", job.out, "--epochs", 3) == first
    assert held_out("--validation", "25%", "--seed", 4, "--epochs", 1) != first


@pytest.mark.parametrize("keep", [[], ["--keep", "last"]])
def test_patience_stops_the_run_and_keeps_the_best_weights(talus, job, misleading, keep):
    log = job.folder / "log.csv"
    result = job.train("--validation", misleading, "--patience", 3, "--steps", 300, "--log", log, *keep)
    losses = {row["step"]: row["validation.loss"] for row in rows_of(log)}
    best = min(losses, key=lambda step: losses[step])
    assert (result["stop_reason"], result["best_step"], result["steps"]) == ("early", best, best + 9)
    assert result["validation"]["loss"] == pytest.approx(losses[best + 9])
    kept = talus.json("eval", job.out, "--data", misleading)["loss"]
    assert kept == pytest.approx(losses[best + 9 if keep else best], rel=1e-6)


def test_any_metric_can_be_monitored_and_a_tolerance_stops_once_it_settles(job):
    log = job.folder / "log.jsonl"
    flags = ["--validation", job.data, "--steps", 300, "--patience", 4, "--tolerance", 0.001, "--log", log]
    result = job.train(*flags, "--monitor", "f1")
    scores = [row["validation.f1"] for row in rows_of(log)]
    settled = [np.ptp(scores[end - 4 : end]) < 0.001 for end in range(4, len(scores) + 1)]
    assert (settled.index(True), result["best"]) == (len(settled) - 1, max(scores))


@pytest.mark.parametrize(("name", "on_host"), [("log.csv", 0), ("log.jsonl", 1)])
def test_a_resumed_run_has_the_bits_and_the_log_of_an_unbroken_one(job, quick_device, misleading, name, on_host):
    """With the best weights kept, cuts that reload them, accumulation, and a break in the middle of an epoch."""
    log = job.folder / name
    schedule = json.dumps({"type": "plateau", "gamma": 0.5, "patience": 1, "reload": True})
    flags = ["--validation", misleading, "--log", log, "--report-every", 1, "--deterministic", "--device", quick_device]
    flags += [f"--set=train.schedule={schedule}", "--set=train.accumulate=2"]
    options = {"env": {"TALUS_DATA_ON_HOST": on_host}}
    job.train(*flags, "--keep", "best", "--steps", 16, **options)
    whole, whole_rows = job.out.read_bytes(), rows_of(log)
    assert whole_rows[-1]["lr"] < 0.003
    job.train(*flags, "--keep", "best", "--steps", 7, **options)
    with log.open("a") as file:
        file.write(log.read_text().splitlines()[-1].replace("7", "9", 1) + "\n1")  # as a kill leaves it
    job.train(*flags, "--resume", job.out, "--steps", 16, **options)
    assert job.out.read_bytes() == whole
    rows = rows_of(log)
    assert rows[:6] + rows[7:] == whole_rows[:6] + whole_rows[7:]


def test_a_cut_with_reload_returns_to_the_best_weights(job, misleading):
    log = job.folder / "log.csv"
    schedule = json.dumps({"type": "plateau", "gamma": 1e-9, "reload": True})
    job.train("--validation", misleading, "--epochs", 8, "--log", log, f"--set=train.schedule={schedule}")
    rows = rows_of(log)
    assert [row["lr"] < 1e-9 for row in rows] != [False] * 8
    assert rows[-1]["validation.loss"] == pytest.approx(min(row["validation.loss"] for row in rows), rel=1e-6)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--validation 1.5", "between 0 and 1"),
        ("--validation 0.2 --monitor acuracy", 'did you mean "accuracy"'),
        ("--monitor accuracy --patience 2", "add --validation"),
        ("--validation 0.2 --tolerance 0.1", "--patience"),
        ("--validation 0.2 --patience 2 --set loss.phase=train", "name a metric with --monitor"),
        ('--validation 0.2 --set loss={"type":"value","phase":"train"}', 'no loss in the phase "test"'),
        ("--keep bset", '"best"'),
        ("--class-weights 1,2", "3 classes"),
        ("--class-weights even", "balanced"),
        ("--log log.txt", ".jsonl"),
        ("--log no/log.csv", "folder"),
    ],
)
def test_bad_options_are_refused_before_training(job, flags, message):
    assert message in job.train(*flags.split(), status=2, cwd=job.folder)["error"]
    assert not job.out.exists()


@pytest.mark.parametrize("first", ["nothing", "a fraction", "data"])
def test_a_resumed_run_is_validated_as_the_first_was(job, misleading, first):
    model = job.write_model("own.json", {**job.definition, "train": {"batch": 16, "validation_data": job.data}})
    flags = {"nothing": [], "a fraction": ["--validation", 0.25], "data": ["--validation", misleading]}[first]
    job.train(*flags, "--deterministic", "--steps", 9, model=model)
    unbroken = job.out.read_bytes()
    job.train(*flags, "--deterministic", "--steps", 4, model=model)
    job.train("--resume", job.out, "--deterministic", "--steps", 9, model=model)
    assert job.out.read_bytes() == unbroken


def test_a_run_that_stopped_early_goes_on_only_with_more_patience(job, misleading):
    steps = job.train("--validation", misleading, "--patience", 2, "--steps", 300)["steps"]
    stopped = job.out.read_bytes()
    again = job.train("--resume", job.out)
    assert (again["steps"], again["stop_reason"], "raise --patience" in again["stderr"]) == (steps, "early", True)
    assert job.out.read_bytes() == stopped
    assert job.train("--resume", job.out, "--patience", 3)["steps"] == steps + 3
    (job.folder / "wrong.npy").unlink()
    assert "--validation names other data" in job.train("--resume", job.out, status=2)["error"]


def test_a_loss_that_serves_as_a_metric_is_better_when_lower(job):
    log = job.folder / "log.csv"
    result = job.train("--validation", job.data, "--set=metrics=focal", "--monitor", "focal", "--log", log)
    scores = [row["validation.focal"] for row in rows_of(log)]
    assert result["best"] == pytest.approx(min(scores)) != scores[0]


def test_resuming_keeps_a_foreign_log(job):
    job.train("--validation", job.data)
    for name in ["notes.csv", "notes.jsonl"]:
        (job.folder / name).write_text("my,notes\n")
        flags = ["--resume", job.out, "--validation", job.data, "--log", job.folder / name]
        assert "cannot be continued" in job.train(*flags, status=2)["error"]
        assert (job.folder / name).read_text() == "my,notes\n"


@pytest.mark.parametrize("on_host", [0, 1])
def test_debug_mode_names_the_first_layer_that_gives_nan(job, quick_device, on_host):
    """Item 5 alone is negative, and the batches after it are sound."""
    layers = [{"type": "dense", "name": "copy", "units": 1}, {"type": "sqrt", "name": "root"}]
    definition = {"input": [1], "layers": layers, "loss": "mse", "train": {"shuffle": False, "solver": "sgd"}}
    x = np.where(np.arange(41) == 5, -4.0, 4.0).reshape(-1, 1)
    start = job.folder / "start.safetensors"
    save_file({"copy.weight": np.ones((1, 1), np.float32), "copy.bias": np.zeros(1, np.float32)}, start)
    result = job.train(
        *("--data", f"{job.write_array('a.npy', x)},{job.write_array('b.npy', np.ones(41))}", "--weights", start),
        *("--batch", 2, "--debug", "--device", quick_device),
        model=job.write_model("root.json", definition),
        status=1,
        env={"TALUS_DATA_ON_HOST": on_host},
    )
    first, last = result["debug"]
    assert ("step 3" in result["error"], result["stop_reason"]) == (True, "diverged")
    assert (first["first_not_finite"], last["first_not_finite"], last["step"]) == (None, "root", 3)
    assert [layer["mean"] for layer in first["layers"]] == pytest.approx([4, 4, 2, 1])
    assert first["layers"][1]["seconds"] > 0
    weight = 1.0
    bias = 0.0
    for _ in range(2):
        change = 0.001 * (1 - (4 * weight + bias) ** -0.5)
        weight, bias = weight - 4 * change, bias - change
    assert last["tensors"][0]["mean"] == pytest.approx(weight, abs=1e-6)
