"""With loaded weights, each of Marvin's layers answers as its formula does in NumPy."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image


def close(actual, expected):
    assert actual.shape == expected.shape
    assert_allclose(actual, expected, rtol=2e-4, atol=2e-5)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


def convolve(x, weight, bias, stride=1, padding=0, groups=1):
    spatial = weight.ndim - 2
    padded = np.pad(x, [(0, 0)] * 2 + [(padding, padding)] * spatial)
    windows = np.lib.stride_tricks.sliding_window_view(padded, weight.shape[2:], tuple(range(2, 2 + spatial)))
    windows = windows[(slice(None),) * 2 + (slice(None, None, stride),) * spatial]
    axes = ([1, *range(2 + spatial, 2 + 2 * spatial)], range(1, 2 + spatial))
    parts = [
        np.tensordot(a, b, axes) for a, b in zip(np.split(windows, groups, 1), np.split(weight, groups), strict=True)
    ]
    return np.moveaxis(np.concatenate(parts, -1), -1, 1) + bias.reshape(1, -1, *[1] * spatial)


def deconvolve(x, weight, bias, stride, padding, groups):
    (items, channels, height, width), (_, filters, window, _) = x.shape, weight.shape
    y = np.zeros((items, filters * groups, (height - 1) * stride + window, (width - 1) * stride + window))
    for c, i, j in np.ndindex(channels, height, width):
        first = c // (channels // groups) * filters
        place = y[:, first : first + filters, i * stride : i * stride + window, j * stride : j * stride + window]
        place += x[:, c, i, j, None, None, None] * weight[c]
    return y[:, :, padding : y.shape[2] - padding, padding : y.shape[3] - padding] + bias


def pool(x, mode, window, stride, padding):
    extents = [1 + -(-(size + 2 * padding - window) // stride) for size in x.shape[2:]]
    y = np.zeros((*x.shape[:2], *extents))
    for i, j in np.ndindex(*extents):
        top, left = i * stride - padding, j * stride - padding
        inside = x[:, :, max(top, 0) : top + window, max(left, 0) : left + window].reshape(*x.shape[:2], -1)
        if inside.size:
            divisor = window * window if mode == "average_include" else inside.shape[2]
            y[:, :, i, j] = inside.max(2) if mode == "max" else inside.sum(2) / divisor
    return y


def unused_weights(folder):
    """Marvin's test takes a file of weights, so a network without any gets a layer that nothing reads."""
    return folder.layer("InnerProduct", "spare", "x", num_output=1, bias_term=False)


def weightless(folder, x, layers, names):
    weights = [("spare.weight", folder.normal(1, x[0].size))]
    return folder.responses([layers[0], unused_weights(folder), *layers[1:]], weights, names)


def test_products_with_half_weights_and_marvins_preprocessing(folder):
    x, mean = folder.normal(5, 4, 7, 7), folder.normal(4, 7, 7)
    shapes = {"c.weight": (6, 2, 3, 3), "c.bias": (1, 6, 1, 1), "ip.weight": (4, 96), "ip.bias": (4,)}
    shapes |= {"up.weight": (4, 3, 3, 3), "up.bias": (1, 6, 1, 1), "more.weight": (6, 1, 4, 4), "more.bias": (2,)}
    w = {name: (folder.normal(*shape) / 3).astype(np.float16) for name, shape in shapes.items()}
    layer = folder.layer
    keys = {"file_mean": folder.write("mean.tensor", mean), "scale": 0.5, "mean": [0.25, 1]}
    layers = [
        folder.data(2, "Testing", keys, x=x, y=np.arange(5).reshape(5, 1, 1, 1)),
        layer("Convolution", "c", "x", num_output=6, window=[3, 3], stride=[2, 2], padding=[1, 1], group=2),
        layer("Activation", "squash", "c", "c", mode="TanH"),
        layer("InnerProduct", "ip", "c", num_output=4),
        layer("Dropout", "drop", "ip", "ip"),
        layer("Deconvolution", "up", "ip", num_output=6, window=[3, 3], group=2),
        layer("Deconvolution", "more", "up", "p", num_output=2, window=[4, 4], stride=[2, 2], padding=[1, 1], group=2),
        layer("Softmax", "prob", "p", "p"),
    ]
    seen, c, ip, p, y = folder.responses(layers, list(w.items()), "x c ip p y")
    w = {name: value.astype(float) for name, value in w.items()}
    close(seen, (x - mean) * 0.5 - 0.25)
    close(c, np.tanh(convolve(seen, w["c.weight"], w["c.bias"], 2, 1, 2)))
    close(ip, (c.reshape(5, -1) @ w["ip.weight"].T + w["ip.bias"]).reshape(5, 4, 1, 1))
    up = deconvolve(ip, w["up.weight"], w["up.bias"], 1, 0, 2)
    close(p, softmax(deconvolve(up, w["more.weight"], w["more.bias"].reshape(2, 1, 1), 2, 1, 2)))
    close(y, np.arange(5.0).reshape(5, 1, 1, 1) - 1)
    folder.run("predict", "net.json", "x.Testing.tensor", "--weights", "in.marvin", "--output", "p", "--out", "p.npy")
    close(np.load(folder.path / "p.npy"), p)


def test_pooling_rounds_up_and_lrn_leans_forward(folder):
    x = folder.normal(2, 6, 5, 6) * 3
    modes = ["max", "average_include", "average_exclude"]
    layers = [folder.data(2, x=x), folder.layer("LRN", "lrn", "x", local_size=4, alpha=0.5, beta=0.6, k=2)]
    layers += [folder.layer("Pooling", m, "x", mode=m, window=[3, 3], stride=[2, 2], padding=[1, 1]) for m in modes]
    layers += [folder.layer("Pooling", "late", "x", window=[2, 2], padding=[1, 1])]
    lrn, late, *pooled = weightless(folder, x, layers, "lrn late " + " ".join(modes))
    sums = np.stack([(x[:, max(c - 1, 0) : c + 3] ** 2).sum(1) for c in range(6)], 1)
    close(lrn, x / (2 + 0.5 / 4 * sums) ** 0.6)
    assert late.shape[2] == 4, "the last window, which starts in the padding, is kept"
    close(late, pool(x, "max", 2, 2, 1))
    for mode, y in zip(modes, pooled, strict=True):
        close(y, pool(x, mode, 3, 2, 1))


@pytest.mark.parametrize(("mode", "axes"), [("PerActivation", (0,)), ("Spatial", (0, 2, 3))])
def test_batch_normalisation_uses_each_batchs_statistics(folder, mode, axes):
    x = folder.normal(11, 3, 2, 4) * 2 + 1
    gamma, beta = folder.normal(2, *x.mean(axes, keepdims=True).shape)
    layers = [folder.data(4, x=x), folder.layer("BatchNormalization", "bn", "x", mode=mode, epsilon=0.01)]
    (y,) = folder.responses(layers, [("bn.weight", gamma), ("bn.bias", beta)], "bn")
    parts = [
        (b - b.mean(axes, keepdims=True)) / np.sqrt(b.var(axes, keepdims=True) + 0.01) for b in (x[:4], x[4:8], x[8:])
    ]
    close(y, np.concatenate(parts) * gamma + beta)
    assert "each batch's own" in folder.last.stderr
    folder.run("predict", "net.json", "x.TrainingTesting.tensor", "--weights", "in.marvin", "--out", "y.npy")
    close(np.load(folder.path / "y.npy"), y)


def test_joins_reshapes_and_constants(folder):
    x, z, table = folder.normal(4, 2, 3, 4), folder.normal(4, 2, 3, 4), folder.normal(2, 2, 3, 4)
    z[:, 0] = x[:, 0]
    layer = folder.layer
    layers = [
        folder.data(2, x=x, z=z),
        layer("Concat", "concat", "x z z x", "xz zx"),
        layer("ElementWise", "sum", "x z z x", "s t", mode="ElementWise_SUM", coeff=[1, -2, 3, 4]),
        layer("ElementWise", "equal", "x z", mode="ElementWise_EQL"),
        layer("ElementWise", "most", "x z", mode="ElementWise_MAX"),
        layer("Constant", "factors", data=[1, 2, 3, 4]),
        layer("ElementWise", "mixed", "x z factors", mode="ElementWise_SUM", last_in_is_coeff=True),
        layer("Tensor", "table", files=folder.write("table.tensor", table)),
        layer("ElementWise", "product", "x table", mode="ElementWise_MUL"),
        layer("Reshape", "kept", "x", shape=[0, -1, 0]),
        layer("Reshape", "rows", "x", shape=[-1, 6, 1]),
        layer("Softmax", "rowwise", "rows"),
        layer("Reshape", "back", "rowwise", shape=[2, 3, 8]),
    ]
    names = "xz zx s t equal most mixed product kept rowwise back"
    turn = np.arange(4).reshape(4, 1, 1, 1) % 2
    expected = [np.concatenate([x, z], 1), np.concatenate([z, x], 1), x - 2 * z, 3 * z + 4 * x, 1.0 * (x == z)]
    expected += [np.maximum(x, z), x * (1 + turn) + z * (3 + turn), x * np.tile(table, (2, 1, 1, 1))]
    expected += [x.reshape(4, 8, 3), softmax(x.reshape(16, 6, 1)), softmax(x.reshape(16, 6, 1)).reshape(4, 3, 8)]
    for actual, wanted in zip(weightless(folder, x, layers, names), expected, strict=True):
        close(actual, wanted)


def test_regions(folder):
    x = folder.normal(2, 3, 6, 7)
    boxes = np.array([[1, 0, 9, 2, 13], [0, 3, 5, 1, 1], [0, 7, 2, 4, 11], [1, 9, 21, 0, 5]], np.float32)
    layer = folder.layer
    layers = [
        folder.data(2, x=x),
        {**folder.data(4, boxes=boxes.reshape(4, 5, 1, 1)), "name": "boxes"},
        layer("Constant", "starts", data=[0, 1, 2, 0, 3, 0]),
        layer("ROI", "crop", "x starts", shape=[0, 3, 4]),
        layer("ROIPooling", "pooled", "x boxes", shape=[2, 3], spatial_scale=0.5),
    ]
    crop, pooled = weightless(folder, x, layers, "crop pooled")
    close(crop, np.stack([x[0, :, 1:4, 2:6], x[1, :, 3:6, 0:4]]))

    def bins(first, last, count):
        first, last = int(first * 0.5 + 0.5), int(last * 0.5 + 0.5)
        extent = max(last - first + 1, 1)
        return [slice(first + j * extent // count, first - (-(j + 1) * extent // count)) for j in range(count)]

    expected = [
        [x[int(box[0]), :, rows, columns].max((1, 2), initial=-np.inf) for rows, columns in cells]
        for box in boxes
        for cells in [itertools.product(bins(box[1], box[2], 2), bins(box[3], box[4], 3))]
    ]
    close(pooled, np.nan_to_num(np.moveaxis(np.array(expected), 1, 2).reshape(4, 3, 2, 3), neginf=0))


def lstm(x, cont, w, static=0):
    """x is [steps, streams, features], and the gates are i, f, o, g."""
    h = c = np.zeros((x.shape[1], w["transform.weight"].shape[1]))
    states = []
    for step, goes_on in zip(x, cont.reshape(len(x), -1, 1), strict=True):
        gates = step @ w["x_transform.weight"].T + w["x_transform.bias"] + goes_on * h @ w["transform.weight"].T
        i, f, o, g = np.split(gates + static, 4, 1)
        c = goes_on * sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
        states.append(h)
    return np.array(states)


def lstm_weights(folder, features, units):
    shapes = {"x_transform.weight": (4 * units, features), "x_transform.bias": (4 * units,)}
    return {name: folder.normal(*shape) for name, shape in (shapes | {"transform.weight": (4 * units, units)}).items()}


def test_two_lstms_run_along_the_batch(folder):
    x, static, cont = folder.normal(8, 3, 5), folder.normal(6, 2), np.ones((8, 3, 1))
    cont[2, 1] = cont[5, 0] = 0
    first, second = lstm_weights(folder, 5, 4), lstm_weights(folder, 4, 2)
    first["W_xc_x_static.weight"] = folder.normal(16, 2)
    layer = folder.layer
    layers = [
        folder.data(4, x=x, cont=cont),
        {**folder.data(3, static=static), "name": "static"},
        layer("LSTM", "low", "x cont static", num_output=4),
        layer("Reshape", "steps", "low", shape=[4, 3, 4]),
        layer("LSTM", "high", "steps cont", num_output=2),
    ]
    low, high = folder.responses(layers, [*first.items(), *second.items()], "low high")
    for part, streams in (slice(0, 4), slice(0, 3)), (slice(4, 8), slice(3, 6)):
        expected = lstm(x[part], cont[part], first, static[streams] @ first["W_xc_x_static.weight"].T)
        close(low.reshape(8, 3, 4)[part], expected)
        close(high.reshape(8, 3, 2)[part], lstm(expected, cont[part], second))
    assert (low.shape, high.shape) == ((24, 4, 1), (24, 2, 1))


def test_generation_feeds_back_the_likeliest_symbol(folder):
    letters, w = "abcdefg", lstm_weights(folder, 7, 12)
    w |= {"ip.weight": folder.normal(7, 12) * 2, "ip.bias": folder.normal(7) / 9}
    folder.write("letters.tensor", np.array(list(letters), "S1"))
    layer = folder.layer
    source = layer("SequenceGeneration", "g", (), "x cont", map2char="letters.tensor", length=30, seed=2, result="p")
    scores = [layer("InnerProduct", "ip", "h", num_output=7), layer("Softmax", "p", "ip")]
    folder.network([source, layer("LSTM", "h", "x cont", num_output=12), *scores])
    symbols = [2]
    for _ in range(30):
        h = lstm(np.eye(7)[symbols][:, None], np.ones(len(symbols)), w)[-1, 0]
        symbols.append(int(np.argmax(w["ip.weight"] @ h + w["ip.bias"])))
    assert len(set(symbols)) > 2
    text = folder.json("marvin", "test", "net.json", folder.write("w.marvin", list(w.items())))["text"]
    assert text == "".join(letters[symbol] for symbol in symbols)


def test_one_layers_weights_serve_each_of_its_inputs(folder):
    x, z, weight, bias = (
        folder.normal(3, 2, 4, 5, 3),
        folder.normal(3, 2, 4, 5, 3),
        folder.normal(2, 2, 2, 3, 2),
        folder.normal(2),
    )
    layers = [folder.data(3, x=x, z=z), folder.layer("Convolution", "c", "x z", "a b", num_output=2, window=[2, 3, 2])]
    a, b = folder.responses(layers, [("c.weight", weight), ("c.bias", bias)], "a b")
    close(a, convolve(x, weight, bias))
    close(b, convolve(z, weight, bias))


def test_disk_data_subtracts_its_mean_from_the_crop(folder):
    x, mean = folder.random.integers(0, 256, (3, 2, 7, 8), np.uint8), folder.normal(2, 3, 4)
    files = {"file_data": folder.write("x.tensor", x), "file_mean": folder.write("mean.tensor", mean)}
    files["file_label"] = folder.write("y.tensor", np.zeros((3, 1, 1, 1), np.float32))
    source = folder.layer("DiskData", "d", (), "x y", phase="Testing", batch_size=2, size_crop=[3, 4], **files)
    (seen,) = weightless(folder, mean[None], [source], "x")
    close(seen, x[:, :, 2:5, 2:6] - mean)


def test_image_data_leaves_interleaved_bgr_bytes(folder):
    photos = folder.random.integers(0, 256, (2, 4, 5, 3), np.uint8)
    for i, photo in enumerate(photos):
        Image.fromarray(photo).save(folder.path / f"{i}.png")
    (folder.path / "list.txt").write_text("0.png 1.png\n")
    files = {"file_list": "list.txt", "file_label": folder.write("y.tensor", np.zeros((2, 1, 1, 1), np.float32))}
    source = folder.layer("ImageData", "d", (), "x y", phase="Testing", image_output=[4, 5], mean_value=128, **files)
    (seen,) = weightless(folder, photos, [source], "x")
    close(seen, photos[..., ::-1].reshape(2, 3, 4, 5) - 128.0)


def test_an_lstm_trains_by_the_gradient_of_its_formula(folder):
    x, cont, labels = folder.normal(4, 2, 3), np.ones((4, 2, 1)), folder.random.integers(0, 3, (4, 2, 1))
    cont[2, 1] = 0
    w = {name: value.astype(float) for name, value in lstm_weights(folder, 3, 3).items()}
    loss = folder.layer("Loss", "l", "p y", mode="MultinomialLogistic_StableSoftmax")
    layers = [
        folder.layer("LSTM", "h", "x cont", num_output=3, bias_lr_mult=1),
        folder.layer("Softmax", "p", "h"),
        loss,
    ]
    folder.network([folder.data(4, x=x, cont=cont, y=labels), *layers], max_iter=1, base_lr=1, weight_decay=0)
    folder.run("marvin", "train", "net.json", folder.write("in.marvin", list(w.items())))

    def loss_at(name, index, change):
        moved = w[name].copy()
        moved[index] += change
        p = softmax(lstm(x, cont, w | {name: moved}).reshape(8, 3))
        return -np.log(p[range(8), labels.ravel()]).mean()

    trained = dict(folder.records("net.marvin"))
    for name, before in w.items():
        slopes = [(loss_at(name, i, 1e-5) - loss_at(name, i, -1e-5)) / 2e-5 for i in np.ndindex(before.shape)]
        close(before - trained[name], np.reshape(slopes, before.shape))
