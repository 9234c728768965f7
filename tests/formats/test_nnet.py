"""NeuralNetwork.NET's files, written here from their description, against a forward pass in NumPy."""

import gzip
import json
import struct
from typing import Any

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

SIGMOID, TANH, LECUN, RELU, LEAKY, ABS, SOFTMAX, SOFTPLUS, ELU, IDENTITY = range(10)
ACTIVATIONS: list[Any] = [
    lambda x: 1 / (1 + np.exp(-x)),
    np.tanh,
    lambda x: 1.7159 * np.tanh(2 * x / 3),
    lambda x: np.maximum(x, 0),
    lambda x: np.where(x > 0, x, 0.01 * x),
    np.abs,
    lambda x: np.exp(x) / np.exp(x).sum(1, keepdims=True),
    lambda x: np.logaddexp(0, x),
    lambda x: np.where(x > 0, x, np.expm1(x)),
    lambda x: x,
]


def integers(*values):
    return struct.pack(f"<{len(values)}i", *values)


def shape(x):
    channels, height, width = x.shape[1:] if x.ndim == 4 else (x.shape[1], 1, 1)
    return integers(height, width, channels)


def planes(*arrays):
    values = np.concatenate([array.ravel() for array in arrays]).astype("<f4")
    return integers(values.size) + values.view(np.uint8).reshape(-1, 4).T.tobytes()


def windows(x, window, padding, stride, fill):
    padded = np.pad(x, [(0, 0), (0, 0), *zip(padding, padding, strict=True)], constant_values=fill)
    return sliding_window_view(padded, window, (2, 3))[:, :, :: stride[0], :: stride[1]]


def correlate(x, weight, bias, padding, stride=(1, 1)):
    return (
        np.einsum("ncijhw,fchw->nfij", windows(x, weight.shape[2:], padding, stride, 0), weight) + bias[:, None, None]
    )


def pooled(x, mode, window, padding, stride):
    cells = windows(x, window, padding, stride, 0 if mode == 1 else np.nan)
    return (np.nanmean if mode else np.nanmax)(cells, (4, 5))


class Layers:
    """Each method gives a layer's bytes, and its result for `x`."""

    def __init__(self):
        self.random = np.random.default_rng(3)

    def draw(self, *extents):
        return (self.random.normal(size=extents) / np.sqrt(np.prod(extents[1:]))).astype(np.float32).astype(float)

    @staticmethod
    def finish(kind, x, y, activation, rest):
        return bytes([kind]) + shape(x) + shape(y) + bytes([activation]) + rest, ACTIVATIONS[activation](y)

    def dense(self, x, units, activation, cost=None):
        weight, bias = self.draw(units, x[0].size).T, self.draw(units)
        kind, tail = (0, b"") if cost is None else (4 if activation == SOFTMAX else 3, bytes([cost]))
        return self.finish(
            kind, x, x.reshape(len(x), -1) @ weight + bias, activation, planes(weight) + planes(bias) + tail
        )

    def convolution(self, x, filters, window, activation, mode=0, padding=(0, 0), stride=(1, 1)):
        weight, bias = self.draw(filters, x.shape[1], *window), self.draw(filters)
        y = correlate(x, weight if mode else weight[..., ::-1, ::-1], bias, padding, stride)
        return self.finish(
            1, x, y, activation, planes(weight) + planes(bias) + integers(mode, *padding, *stride) + shape(weight)
        )

    def pooling(self, x, activation, mode=0, window=(2, 2), padding=(0, 0), stride=(2, 2), odd=False):
        seen = np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1)], constant_values=np.nan) if odd else x
        settings = bytes([mode, 0xAA, 0xAA, 0xAA]) + integers(*window, *padding, *stride)
        return self.finish(2, x, pooled(seen, mode, window, padding, stride), activation, settings)

    def batch_norm(self, x, activation, spatial):
        extents = (x.shape[1], 1, 1) if spatial else x.shape[1:]
        gamma, beta, mean, variance = self.random.uniform(0.5, 1.5, (4, *extents))
        rest = planes(gamma) + planes(beta) + bytes([spatial]) + integers(9) + planes(mean) + planes(variance)
        return self.finish(5, x, (x - mean) / np.sqrt(variance + 1e-5) * gamma + beta, activation, rest)

    def inception(self, x, activation, counts, mode):
        weights: list[Any] = []
        biases = []

        def filtered(source, window):
            weights.append(self.draw(counts[len(weights)], source.shape[1], window, window))
            biases.append(self.draw(len(weights[-1])))
            return correlate(source, weights[-1], biases[-1], (window // 2,) * 2)

        branches = [filtered(x, 1)]
        branches += [filtered(ACTIVATIONS[activation](filtered(x, 1)), window) for window in (3, 5)]
        branches += [filtered(pooled(x, mode, (3, 3), (1, 1), (1, 1)), 1)]
        rest = planes(*weights) + planes(*biases) + integers(*counts[:5]) + bytes([mode, 0, 0, 0]) + integers(counts[5])
        return self.finish(6, x, np.concatenate(branches, 1), activation, rest)


def sequential(x, *steps):
    layers, data = Layers(), b"\0"
    for method, *arguments in steps:
        record, x = getattr(layers, method)(x, *arguments)
        data += record
    return data, x


def every_layer(x):
    return sequential(
        x,
        ("convolution", 3, (3, 2), LECUN),
        ("pooling", LEAKY, 0, (2, 2), (0, 0), (2, 2), True),
        ("batch_norm", ELU, True),
        ("convolution", 2, (2, 3), ABS, 1, (1, 2), (1, 2)),
        ("pooling", IDENTITY, 2, (3, 2), (1, 0), (1, 1)),
        ("inception", TANH, (1, 2, 2, 1, 1, 2), 1),
        ("pooling", SOFTPLUS, 1, (2, 3), (1, 1), (2, 1)),
        ("batch_norm", RELU, False),
        ("dense", 5, SIGMOID),
        ("batch_norm", IDENTITY, False),
        ("dense", 3, SOFTMAX, 2),
    )


def graph(x, links=None):
    """Two branches are joined and added to, and an auxiliary output trains. Nodes come before their parents."""
    layers = Layers()
    (left, a), (right, b) = layers.convolution(x, 1, (3, 3), RELU, 0, (1, 1)), layers.convolution(x, 1, (1, 1), TANH)
    total = ACTIVATIONS[LEAKY](np.concatenate([a, b], 1) + x)
    (output, y), (helper, z) = layers.dense(total, 3, SIGMOID, 1), layers.dense(a, 3, IDENTITY, 0)
    nodes = [b"\1" + output, bytes([4, LEAKY]), b"\0", b"\1" + left, b"\1" + right, b"\3", b"\2", b"\1" + helper]
    children = {0: [], 1: [0], 2: [3, 4, 1], 3: [5, 6], 4: [5], 5: [1], 6: [7], 7: []} | (links or {})
    guids = [bytes([200 - 7 * i]) * 16 for i in range(len(nodes) + 1)]
    data = b"\1" + shape(x) + integers(len(nodes)) + b"".join(guids[i] + node for i, node in enumerate(nodes))
    return (
        data + b"".join(guids[i] + integers(len(to)) + b"".join(guids[j] for j in to) for i, to in children.items()),
        y,
        z,
    )


X = np.random.default_rng(4).normal(size=(6, 2, 9, 10)).astype(np.float32)


@pytest.fixture
def run(talus, tmp_path):
    np.save(tmp_path / "x.npy", X)

    def on_file(data, command, *flags, status=0):
        (tmp_path / "net").write_bytes(gzip.compress(data))
        flags = (*flags, "--json", "--device", "cpu", "--threads", 1)
        return json.loads(talus(command, "net", *flags, status=status, cwd=tmp_path).stdout)

    return on_file


def test_a_sequential_network_predicts_and_trains(run, tmp_path):
    data, y = every_layer(X)
    assert_allclose(run(data, "predict", "x.npy")["outputs"], y, rtol=1e-4)
    np.save(tmp_path / "y.npy", np.eye(3, dtype=np.float32)[np.arange(6) % 3])
    loss = run(data, "eval", "--data", "x.npy,y.npy")["loss"]
    assert loss == pytest.approx(-np.log(y[range(6), np.arange(6) % 3]).mean(), rel=1e-4)
    assert (
        run(data, "train", "--data", "x.npy,y.npy", "--test", "x.npy,y.npy", "--steps", 200, "--lr", 0.01)["test_loss"]
        < loss / 2
    )


def test_a_graph_has_a_branch_that_only_trains(run, tmp_path):
    data, y, z = graph(X)
    assert_allclose(run(data, "predict", "x.npy")["outputs"], y, rtol=1e-4)
    target = np.eye(3, dtype=np.float32)[np.arange(6) % 3]
    entropy = -np.log(np.where(target, y, 1 - y)).sum() / 6
    np.save(tmp_path / "y.npy", target)
    np.save(tmp_path / "classes.npy", np.arange(6) % 3)
    for labels in "y.npy", "classes.npy":
        result = run(data, "eval", "--data", f"x.npy,{labels}")
        assert (result["loss"], result["accuracy"]) == pytest.approx(
            (entropy, np.mean(y.argmax(1) == target.argmax(1))), rel=1e-4
        )
    trained = run(data, "train", "--data", "x.npy,y.npy", "--steps", 1)
    assert trained["loss"] == pytest.approx(entropy + ((z - target) ** 2).sum() / 12, rel=1e-4)


def test_damaged_files_are_refused(run):
    dense, _ = sequential(X[:, 0, 0], ("dense", 2, RELU))
    for data, message in [
        (dense[:-3], "is cut short"),
        (dense + b"\7", "7 is no type of layer"),
        (dense[:26] + b"\12" + dense[27:], "10 is no activation"),
        (dense[:27] + integers(2**31 - 1), "cut short or a compression bomb"),
        (dense[:10] + integers(11) + dense[14:], 'layer "dense1": its weight has 20 values, where its shapes need 22'),
        (dense + dense[1:], "node 2: it takes 10x1x1, but is given 2x1x1"),
        (graph(X, {0: [5]})[0], "is in a cycle"),
        (graph(X, {7: [8]})[0], "name a node that it does not have"),
        (graph(X, {7: [0]})[0], "node 0: it cannot have 2 parents"),
    ]:
        assert message in run(data, "inspect", status=2)["error"]
