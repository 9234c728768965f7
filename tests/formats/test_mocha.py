"""The mappings in docs/from-mocha.md give what Mocha's formulas do in NumPy."""

import json
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

RANDOM = np.random.default_rng(5)
X = RANDOM.normal(size=(4, 5, 4, 6))


def run(talus, folder, model, command, *flags):
    (folder / "net.json").write_text(json.dumps({"input": X.shape[1:], **model}))
    return talus.json(command, "net.json", *flags, "--device", "cpu", "--threads", 1, "--dtype", "f64", cwd=folder)


def test_layers(talus, tmp_path):
    mean, weight, bias, own = (
        RANDOM.normal(size=(1, 5, 4, 6)),
        RANDOM.normal(size=(3, 120)),
        *RANDOM.normal(size=(2, 120)),
    )
    np.save(tmp_path / "x.npy", X)
    np.savez(tmp_path / "mean.npz", mean=mean)
    np.savez(tmp_path / "w.npz", ip___weight=weight, ip___bias=bias[:3], back___bias=own)
    x = (X - mean) * 0.5
    overhung, around = np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1)]), np.pad(x**2, [(0, 0), (0, 0), (1, 1), (1, 1)])
    channels = sliding_window_view(np.pad(x, [(0, 0), (1, 1), (0, 0), (0, 0)]), 3, 1)
    rounding = {"window": 3, "stride": 2, "rounding": "ceil_all"}
    cases: list[tuple[dict[str, Any], Any]] = [
        (
            {"type": "avg_pool", **rounding},
            sliding_window_view(overhung, (3, 3), (2, 3))[:, :, ::2, ::2].sum((4, 5)) / 9,
        ),
        ({"type": "channel_pool", "mode": "mean", "padding": [[1, 0]], **rounding}, channels[:, ::2].sum(4) / 3),
        ({"type": "lrn", "size": 3, "alpha": 2, "k": 1.5}, x / (1.5 + 2 * (channels**2).sum(4) / 3) ** 0.75),
        (
            {"type": "lrn", "size": 3, "alpha": 2, "mode": "within"},
            x / (1 + 2 * sliding_window_view(around, (3, 3), (2, 3)).sum((4, 5)) / 9) ** 0.75,
        ),
        ({"type": "crop", "size": [2, 4]}, x[:, :, 1:3, 1:5]),
        ({"type": "power", "shift": 1, "scale": 2, "power": 2}, (1 + 2 * x) ** 2),
        ({"type": "clip", "min": 0.1}, np.maximum(x, 0.1)),
        ({"type": "argmax"}, x.argmax(1)),
        (
            {"type": "dense", "units": 120, "tied": "ip", "inputs": "ip"},
            np.exp((x.reshape(4, -1) @ weight.T + bias[:3]) / 9) @ weight + own,
        ),
    ]
    layers = [
        {"type": "dense", "name": "ip", "units": 3},
        {"type": "power", "scale": 1 / 9},
        {"type": "exp", "name": "e"},
    ]
    for i, (layer, _) in enumerate(cases):
        place = {"name": "back", "inputs": "e"} if "tied" in layer else {"inputs": "input"}
        layers += [layer | place, {"type": "flatten", "name": f"flat{i}"}]
    layers += [{"type": "concat", "inputs": [f"flat{i}" for i in range(len(cases))]}]
    model = {"preprocessing": {"mean_file": "mean.npz", "scale": 0.5}, "layers": layers}
    outputs = run(talus, tmp_path, model, "predict", "x.npy", "--weights", "w.npz")["outputs"]
    assert_allclose(outputs, np.hstack([y.reshape(4, -1) for _, y in cases]), rtol=1e-6, atol=1e-9)


def test_losses(talus, tmp_path):
    labels, soft, signs = (
        RANDOM.integers(0, 5, (4, 1, 4, 6)),
        RANDOM.uniform(size=X.shape),
        RANDOM.choice([-1.0, 1.0], X.shape),
    )
    np.savez(tmp_path / "data.npz", input=X, label=labels, soft=soft, signs=signs)
    p, s, a = np.exp(X) / np.exp(X).sum(1, keepdims=True), 1 / (1 + np.exp(-X)), np.arange(1.0, 6)
    surprise = -np.log(np.take_along_axis(p, labels, 1))
    weighted, by_item = {"class_weights": a.tolist(), "divisor": "count"}, {"reduction": "item_mean"}
    cases = [
        (
            {"type": "cross_entropy", "input": "input", "normalise": "local", **weighted},
            (a[labels] / 3 * surprise).mean(),
        ),
        ({"type": "cross_entropy", "input": "p", "from": "probabilities", **weighted}, (a[labels] * surprise).mean()),
        ({"type": "soft_cross_entropy", "input": "input", "target": "soft"}, -(soft * np.log(p)).sum() / 96),
        (
            {"type": "binary_cross_entropy", "input": "s", "target": "soft", "from": "probabilities", **by_item},
            -(soft * np.log(s) + (1 - soft) * np.log(1 - s)).sum() / 4,
        ),
        ({"type": "mse", "input": "input", "target": "soft", **by_item}, 2 * ((X - soft) ** 2).sum() / 8),
        ({"type": "hinge", "input": "input", "target": "signs", **by_item}, np.maximum(0, 1 - X * signs).sum() / 4),
        ({"type": "gaussian_kl", "input": ["input", "s"], **by_item}, (X**2 + s**2 - 2 * np.log(s) - 1).sum() / 8),
    ]
    model = {
        "layers": [
            {"type": "softmax", "name": "p"},
            {"type": "sigmoid", "name": "s", "inputs": "input"},
            {"type": "tanh", "name": "t", "inputs": "input"},
        ],
        "loss": [{**loss, "name": str(i)} for i, (loss, _) in enumerate(cases)],
        "metrics": {"type": "binary_accuracy", "input": "t", "target": "signs", "threshold": 0},
    }
    figures = run(talus, tmp_path, model, "eval", "--data", "data.npz")
    assert_allclose([figures[f"loss.{i}"] for i in range(len(cases))], [value for _, value in cases], rtol=1e-6)
    assert_allclose(figures["binary_accuracy"], np.mean((X > 0) == (signs > 0)))


def test_a_picture_for_graphviz_keeps_names_as_text(talus, tmp_path):
    run(
        talus,
        tmp_path,
        {"layers": [{"type": "relu", "name": 'a"]; \\N&lt;'}], "loss": "mse"},
        "export",
        "--out",
        "net.dot",
    )
    lines = [line.strip() for line in (tmp_path / "net.dot").read_text().splitlines()]
    assert r'l1 [label="a\"]; \\N&amp;lt;\nrelu"];' in lines
    assert {"l0 -> l1;", "l1 -> m0;", "c1 -> m0 [style=dashed];"} < set(lines)
