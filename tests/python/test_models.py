"""Training and using networks."""

import copy
import json
import pickle
import subprocess

import numpy as np
import onnxruntime
import pytest
import talus
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def fresh(definition):
    return talus.Model(definition, threads=1)


@pytest.fixture
def trained(fresh, points):
    fresh.fit(*points)
    return fresh


def test_a_model_learns_and_its_figures_are_numpys(fresh, points, forward):
    x, labels = points
    run = fresh.fit(x, labels, test=(x[:100], labels[:100]), validation=0.1)
    expected = forward(fresh, x)
    assert_allclose(fresh(x), expected, atol=1e-5)
    assert (run.device, run.steps, run.stop_reason, run.out) == ("cpu", 300, "completed", None)
    assert run.accuracy == np.mean(expected[:100].argmax(1) == labels[:100]) > 0.9
    assert run.validation.loss > 0
    figures = fresh.evaluate(x, labels, batch=7)
    assert figures["items"] == 300
    assert figures.loss == pytest.approx(-np.log(expected[np.arange(300), labels]).mean(), rel=1e-4)
    assert_array_equal(figures.confusion.ravel(), np.bincount(2 * labels + expected.argmax(1)))


def test_fit_gives_the_weights_of_the_command_line(build, definition, points, tmp_path):
    (tmp_path / "net.json").write_text(json.dumps(definition))
    np.savez("data.npz", x=points[0], y=points[1])
    flags = "--steps 20 --batch 16 --lr 0.1 --solver sgd --seed 3 --class-weights 1,2 --freeze hidden --threads 1"
    command = [
        build / "talus",
        "train",
        "net.json",
        "--data",
        "data.npz",
        "--set",
        "train.momentum=0.5",
        "--deterministic",
    ]
    subprocess.run([*command, *flags.split(), "--out", "cli.talus"], check=True, capture_output=True)
    model = talus.load("net.json")
    model.fit(
        *points, steps=20, batch=16, lr=0.1, solver="sgd", seed=3, class_weights=[1, 2], freeze=["hidden"], threads=1,
        set={"train.momentum": 0.5}, deterministic=True,
    )  # fmt: skip
    expected = talus.load(tmp_path / "cli.talus").parameters()
    assert len(expected) == 4
    for name, values in expected.items():
        assert_array_equal(model.get_parameter(name), values)


def test_saved_exported_and_copied_models_predict_alike(trained, points, definition):
    x = points[0]
    for name in ("net.talus", "net.onnx", "net.safetensors"):
        trained.save(name)
    others = [
        talus.load("net.talus"),
        talus.load("net.onnx", "cpu"),
        talus.Model(definition, weights="net.safetensors"),
    ]
    for other in [*others, copy.deepcopy(trained), trained.copy(dtype=np.float64)]:
        assert_allclose(other(x), trained(x), atol=1e-5)
    assert "Nx2" in trained.export("net.onnx")
    session = onnxruntime.InferenceSession("net.onnx")
    assert_allclose(session.run(None, {session.get_inputs()[0].name: x})[0], trained(x), atol=1e-5)
    with pytest.raises(TypeError, match="save it"):
        pickle.dumps(trained)


class Foreign:
    """An array of a library that has nothing but DLPack."""

    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


def test_inputs_of_any_layout_and_type_give_one_answer(trained, forward):
    x = np.arange(-6.0, 6).reshape(6, 2)
    unaligned = np.frombuffer(b" " + x.tobytes(), offset=1).reshape(6, 2)
    np.save("x.npy", x)
    forms = [
        x.tolist(),
        np.asfortranarray(x),
        np.repeat(x, 2, 1)[:, ::2],
        unaligned,
        Foreign(x),
        talus.array(x),
        "x.npy",
    ]
    for form in forms + [x.astype(dtype) for dtype in (">f4", "f2", "i1", "i8", "q", "g", object)]:
        assert_allclose(trained(form), forward(trained, x), atol=1e-5)
    assert_allclose(trained(x[0]), forward(trained, x[:1]), atol=1e-5)
    w = trained.parameters()
    assert_allclose(
        trained(x, output="hidden", before_activation=True), x @ w["hidden.weight"].T + w["hidden.bias"], atol=1e-5
    )


def test_a_result_outlives_its_model_and_can_be_written(definition, points):
    model = talus.Model(definition)
    model.fit(*points, steps=1)
    model.set_parameter("last.weight", np.zeros((2, 16)))
    model.set_parameter("last.bias", [0, np.log(3)])
    y = model(points[0])
    del model
    y *= 4
    assert_allclose(y, np.tile([1, 3], (300, 1)), rtol=1e-5)


def test_a_run_writes_its_log_and_report(fresh, points, tmp_path):
    fresh.fit(*points, steps=4, log=tmp_path / "log.csv", report_every=2, report="run.html", tensorboard="board")
    assert np.genfromtxt("log.csv", delimiter=",", names=True)["step"].tolist() == [2, 4]
    assert "hidden" in (tmp_path / "run.html").read_text()
    assert len(list((tmp_path / "board").glob("events.out.tfevents.*"))) == 1


def test_a_table_brings_its_class_names(points, tmp_path):
    rows = [f"{['odd', 'same'][label]},{a},{b}" for (a, b), label in zip(*points, strict=True)]
    (tmp_path / "signs é.csv").write_text("\n".join(["kind,a,b", *rows]))
    model = talus.load("mlp", threads=1)
    model.fit(tmp_path / "signs é.csv", target="kind", steps=5)
    assert model.class_names == ["odd", "same"]
    assert model("signs é.csv").shape == (300, 2)


def test_a_warning_is_logged_once_for_a_loop(trained, caplog):
    for _ in range(3):
        trained(np.array([[1, 1], [1, np.nan]]))
    assert [(record.name, record.message[:30]) for record in caplog.records] == [
        ("talus", "inputs: item 1: value 1 is NaN")
    ]


def test_a_data_set_of_pythons_trains_as_arrays_do(definition, points, trained):
    model = talus.Model(definition, threads=1)
    items = list(zip(*points, strict=True))
    model.fit(items)
    assert_allclose(model(points[0]), trained(points[0]), atol=1e-4)
    with pytest.raises(talus.Error, match=r"item 300 of the data set has the shapes \[\(3,\), \(\)\]"):
        model.evaluate([*items, (np.zeros(3), 0)])

    class Broken:
        def __len__(self):
            return len(items)

        def __getitem__(self, item):
            return items[item] if item != 77 else 1 / 0

    with pytest.raises(ZeroDivisionError):
        model.fit(Broken())


def test_callbacks_follow_the_run_and_can_end_it(fresh, points):
    steps, epochs = [], []
    reports: list[talus.Progress] = []

    def on_step(figures):
        steps.append(figures.step)
        return figures.step == 15

    def on_epoch(figures):
        epochs.append(figures.epoch)
        return "text, which stops nothing"

    run = fresh.fit(*points, on_step=on_step, on_epoch=on_epoch, on_progress=reports.append, out="early.talus")
    assert (steps, epochs, reports[0].total) == (list(range(1, 16)), [1, 2], 300)
    assert (run.steps, run.stop_reason, run.out) == (15, "cancelled", "early.talus")
    assert fresh.fit(*points, resume="early.talus", steps=20, on_step=on_step).steps == 20
    assert steps == list(range(1, 21))


def test_a_trainer_lets_the_model_be_used_between_steps(fresh, points, definition):
    losses = []
    with fresh.trainer(*points) as run:
        while run.step(100):
            run.sync()
            assert run.debug().first_not_finite is None
            losses.append(fresh.evaluate(*points).loss)
        run.finish()
    assert len(losses) == 2
    assert losses[0] > losses[1]
    with pytest.raises(talus.Error, match="closed"):
        run.step()
    whole = talus.Model(definition, threads=1)
    whole.fit(*points)
    assert_array_equal(fresh(points[0]), whole(points[0]))


def test_a_recurrent_model_continues_a_cycle():
    layers = [
        {"type": "embedding", "count": 3, "units": 4},
        {"type": "lstm", "units": 8},
        {"type": "conv", "filters": 3, "window": 1},
    ]
    model = talus.Model({"input": [1, 6], "layers": layers, "loss": "cross_entropy"}, threads=1)
    text = np.add.outer(np.arange(3), np.arange(7)) % 3
    model.fit(text[:, :-1], text[:, 1:], steps=100, lr=0.05)
    assert model.generate([1, 2], 4).tolist() == [0, 1, 2, 0]


def test_bad_input_is_explained_and_leaves_the_model_usable(trained, points):
    model, (x, y) = trained, points
    cases = {
        "no option 'epoch'; did you mean epochs": lambda: model.fit(x, y, epoch=1),
        "epochs is 0": lambda: model.fit(x, y, epochs=0),
        "epochs takes a whole number, not 1.5": lambda: model.fit(x, y, epochs=1.5),
        "seed takes a whole number from 0": lambda: model.fit(x, y, seed=-1),
        "solver takes text": lambda: model.fit(x, y, solver=1),
        "validation takes a fraction": lambda: model.fit(x, y, validation=20),
        "on_step takes a function": lambda: model.fit(x, y, on_step=1),
        "labels.*holds text": lambda: model.fit(x, y.astype(str)),
        "there are no labels": lambda: model.fit(x),
        "300 items.* 10": lambda: model.fit(x, y[:10]),
        "model.trainer": lambda: model.fit(x, y, on_step=lambda _: model(x)),
        "shape 3, but the model takes 2": lambda: model(np.zeros((4, 3))),
        "no items": lambda: model(x[:0]),
        "it is complex64": lambda: model(x * 1j),
        "it is None": lambda: model(None),
        "not an array of real numbers": lambda: model([[1, 2], [3]]),
        "2 arrays were given, but the model takes 1": lambda: model(x, x),
        "the data is a dict": lambda: model.fit({"x": x}),
        "input_shape takes whole numbers": lambda: talus.load("mlp", input_shape="1x28x28"),
        "nothing to predict": model,
        "hidden": lambda: model(x, output="hiden"),
        "absent/net.talus": lambda: model.save("absent/net.talus"),
        "name of a file": lambda: talus.load("a\0b"),
        "absent.onnx": lambda: talus.load("absent.onnx"),
        "dtype cannot be 'f31'": lambda: talus.load("mlp", dtype="f31"),
        "units": lambda: talus.Model({"layers": [{"type": "dense", "unit": 1}]}),
        "what JSON can hold": lambda: talus.Model({"layers": {1, 2}}),
    }
    for message, call in cases.items():
        with pytest.raises(talus.Error, match=message):
            call()
    assert model.evaluate(x, y).accuracy > 0.9


def test_an_error_has_a_status_and_crosses_processes(fresh, points):
    with pytest.raises(talus.Error) as diverged:
        fresh.fit(*points, lr=1e30, solver="sgd")
    again = pickle.loads(pickle.dumps(diverged.value))
    assert (again.status, str(again)) == (talus.Status.DIVERGED, str(diverged.value))
    with pytest.raises(talus.Error) as absent:
        fresh.fit(*points, device="cuda:99")
    assert absent.value.status == talus.Status.NO_DEVICE
    assert fresh.fit(*points, steps=1).device == "cpu"


def test_the_cpu_is_among_the_devices(monkeypatch):
    monkeypatch.setenv("TALUS_HIDE_LIBRARIES", "cuda,opencl,nvidia-opencl")
    found = {device.name: device for device in talus.devices()}
    assert found["cpu"].usable is True
    assert "TALUS_HIDE_LIBRARIES" in found["cuda"].reason
