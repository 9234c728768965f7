"""Graphs as exporters write them give ONNX Runtime's results; what talus cannot run is refused by name."""

import os

import numpy as np
import onnx
import pytest

END = np.iinfo(np.int64).max


def extent(graph, x, axis):
    return graph.Unsqueeze(graph.Gather(graph.Shape(x), axis), [0])


def residual(graph, batch):
    x = graph.Conv(graph.input([batch, 3, 8, 8]), graph.weights(4, 3, 3, 3), pads=[1] * 4)
    statistics = [graph.weights(4), graph.weights(4), graph.weights(4), graph.Abs(graph.weights(4))]
    x = graph.Relu(graph.Add(x, graph.BatchNormalization(x, *statistics)))
    x = graph.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    x = graph.Reshape(x, graph.Concat(extent(graph, x, 0), [-1], axis=0))
    return graph.Gemm(x, graph.weights(5, 64), graph.weights(5), transB=1)


def channels_last(graph, batch):
    x = graph.Transpose(graph.input([batch, 6, 5, 2]), perm=[0, 3, 1, 2])
    x = graph.Transpose(graph.Conv(x, graph.weights(4, 1, 2, 2), group=2, auto_pad="SAME_LOWER"), perm=[0, 2, 3, 1])
    x = graph.Add(graph.MatMul(graph.LayerNormalization(x, graph.weights(4)), graph.weights(4, 3)), graph.weights(3))
    return graph.Softmax(graph.Mul(x, graph.Erf(graph.Div(x, 2**0.5))))


def shuffle(graph, batch):
    x = graph.Reshape(graph.input([batch, 12, 2, 3]), [0, 2, 3, 2, 2, 3])
    x = graph.Mul(graph.Transpose(x, perm=[0, 3, 5, 2, 4, 1]), graph.weights(3, 3, 1, 1))
    x = graph.Pad(graph.Reshape(x, [-1, 3, 4, 6]), [0, 1, 3, -1, 0, 0, 2, 4], mode="reflect")
    return graph.PRelu(graph.Tile(x, [1, 1, 2, 1]), graph.weights(4, 1, 1))


def attention(graph, batch):
    """As PyTorch has it: the steps come first, and the batch shares an axis with the heads."""
    x = graph.input([batch, 4, 6])
    items = extent(graph, x, 0)
    token = graph.Expand(graph.weights(1, 1, 6), graph.Concat(items, [1, 1], axis=0))
    x = graph.Transpose(graph.Concat(token, x, axis=1), perm=[1, 0, 2])
    heads = graph.Reshape(x, graph.Concat([5], graph.Mul(items, [2]), [3], axis=0))
    values = graph.Transpose(heads, perm=[1, 0, 2])
    x = graph.MatMul(graph.Softmax(graph.MatMul(values, graph.Transpose(heads, perm=[1, 2, 0]))), values)
    x = graph.Gemm(graph.Reshape(graph.Transpose(x, perm=[1, 0, 2]), [-1, 6]), graph.weights(6, 2))
    return graph.Gather(graph.Reshape(x, [5, -1, 2]), 0)


def recurrent(graph, batch):
    x = graph.input([batch, 5], dtype=np.int64)
    zeros = graph.ConstantOfShape(graph.Concat([2], extent(graph, x, 0), [3], axis=0))
    x = graph.Transpose(graph.Gather(graph.weights(9, 4), x), perm=[1, 0, 2])
    weights = graph.weights(2, 12, 4), graph.weights(2, 12, 3), graph.weights(2, 24)
    x, last = graph.LSTM(x, *weights, "", zeros, zeros, hidden_size=3, direction="bidirectional", outputs=2)
    return graph.Transpose(graph.Add(graph.Slice(x, [-1], [-END], [0], [-2]), last), perm=[2, 0, 1, 3])


def u_net(graph, batch, height=7, width=9):
    skip = graph.input([batch, 2, height, width])
    x = graph.AveragePool(skip, kernel_shape=[2, 2], strides=[2, 2])
    x = graph.ConvTranspose(x, graph.weights(2, 3, 2, 2), graph.weights(3), strides=[2, 2])
    x = graph.Pad(x, graph.Concat([0] * 6, graph.Sub(graph.Shape(skip, start=2), graph.Shape(x, start=2)), axis=0))
    x = graph.Resize(graph.Concat(skip, x, axis=1), "", [1.0, 1, 2, 1.5], mode="cubic")
    return graph.Resize(
        x, "", "", graph.Concat(graph.Shape(x, end=2), graph.Shape(skip, start=2), axis=0), mode="linear"
    )


def integers(graph, batch):
    x = graph.Cast(graph.Mul(graph.input([batch, 8]), 90.0), to=onnx.TensorProto.INT32)
    x = graph.Cast(graph.Div(x, np.int32(3)), to=onnx.TensorProto.INT8)
    return graph.Cast(graph.Mul(x, np.int8(7)), to=onnx.TensorProto.FLOAT)


def draw(model, items):
    tensor = model.graph.input[0].type.tensor_type
    shape = [items, *(axis.dim_value for axis in tensor.shape.dim[1:])]
    random = np.random.default_rng(1)
    return random.integers(-9, 9, shape) if tensor.elem_type == 7 else random.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("batch", ["batch", 1, 2])
@pytest.mark.parametrize("make", [residual, channels_last, shuffle, attention, recurrent, u_net, integers])
def test_any_number_of_items_gives_onnx_runtimes_results(bench, graph, make, batch):
    model = graph.model(make(graph, batch))
    path, x = bench.save(model), draw(model, 6)
    parts = [x] if batch == "batch" else np.split(x, 6 // batch)
    expected = np.concatenate([bench.expect(path, [part])[0] for part in parts])
    np.testing.assert_allclose(bench.predict(path, [x], "--batch", 4), expected, rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize("flags", [(), ("--input-shape", "2x5x6")])
def test_open_axes_come_from_the_data_or_the_flag(bench, graph, flags):
    path = bench.save(graph.model(u_net(graph, "batch", "height", "width")))
    x = np.random.default_rng(0).normal(size=(2, 2, 5, 6)).astype(np.float32)
    np.testing.assert_allclose(bench.predict(path, [x], *flags), bench.expect(path, [x])[0], atol=1e-5, strict=True)


def test_layers_take_the_names_of_their_weights_and_share_them(bench, graph):
    weight = graph.weights(4, 4, name="body.0.weight")
    x = graph.Gemm(graph.Gemm(graph.input(["batch", 4], "bad\nname"), weight, transB=1), weight, transB=1)
    described = bench.talus.json("inspect", bench.save(graph.model(x)))
    assert described["parameters"] == 16
    assert [layer["name"] for layer in described["layers"]][-2:] == ["body.0", x]


def test_initialisers_train_unless_they_come_before_all_weights(bench, graph):
    x = graph.Sub(graph.input([1, 4]), graph.weights(4, name="mean.weight"))
    x = graph.Concat(graph.weights(1, 2, name="token.weight"), graph.Gemm(x, graph.weights(4, 4)), axis=1)
    x = graph.Add(x, graph.weights(6, name="positions.weight"))
    tensors = bench.talus.json("inspect", bench.save(graph.model(x)))["tensors"]
    assert [tensor["name"] for tensor in tensors if not tensor["trainable"]] == ["mean.weight"]
    assert len(tensors) == 4


def test_every_missing_operation_is_named_at_once(bench, graph):
    x = graph.input(["batch", 4])
    graph.Hardmax(x)  # no output needs it
    mask = graph.Where(graph.Equal(graph.Shape(x), [-1]), [1], graph.Shape(x))  # folded
    y = graph.Special(graph.Round(graph.Atan(graph.Expand(x, mask))), domain="com.example")
    message = bench.talus("inspect", bench.save(graph.model(y)), status=2).stderr
    assert "talus lacks: Atan, Round, com.example.Special;" in message


REFUSED = [
    (lambda graph, x: graph.Softmax(x, axis=0), "mixes its items"),
    (lambda graph, x: graph.ReduceMean(x), "mixes its items"),
    (lambda graph, x: graph.Concat(x, x, axis=0), "mixes its items"),
    (lambda graph, x: graph.Slice(x, [0], [1], [0]), "mixes its items"),
    (lambda graph, x: graph.Reshape(x, [-1, 3]), "mixes its items"),
    (lambda graph, x: graph.MatMul(x, graph.Transpose(x)), "mixes its items"),
    (lambda graph, x: graph.Div(x, graph.Cast(extent(graph, x, 0), to=1)), "size of the batch"),
    (lambda graph, x: graph.Reshape(x, graph.Add(graph.Shape(x), [1])), "size of the batch"),
    (lambda graph, x: graph.Gemm(x, graph.weights(3, 2)), "weights take 3 numbers"),
    (lambda graph, x: graph.Reshape(x, graph.Cast(x, to=7)), "computed as the model runs"),
    (lambda graph, x: graph.Add(x, "absent"), '"absent" comes from no earlier node'),
    (lambda graph, x: graph.Add(x, graph.ConstantOfShape([1 << 20, 1 << 15])), "more memory than the limit"),
]


@pytest.mark.parametrize(("make", "words"), REFUSED)
def test_a_node_that_cannot_run_is_named(bench, graph, make, words):
    path = bench.save(graph.model(make(graph, graph.input(["batch", 4]))))
    message = bench.talus("inspect", path, status=2, timeout=20).stderr
    assert words in message
    assert any(f'model.onnx: {node.op_type} "{node.output[0]}": ' in message for node in graph.nodes)


def test_damaged_files_are_refused(bench, graph):
    model = graph.model(residual(graph, "batch"))
    whole = model.SerializeToString()
    model.graph.initializer[0].dims[0] = 1 << 40
    empty_nodes = b"\x0a\x00" * 100_000
    nested = b""
    for _ in range(3000):  # a graph in an attribute of a node of a graph
        for tag in (b"\x32", b"\x2a", b"\x0a"):
            nested = tag + bytes([len(nested) & 127 | 128, len(nested) >> 7 & 127 | 128, len(nested) >> 14]) + nested
    for contents, words in [
        (whole[: len(whole) // 2], "damaged or cut short"),
        (model.SerializeToString(), "but the file has 432 for it"),
        (b"\x08\x08\x3a\xff\xff\xff\xff\x07", "damaged or cut short"),
        *(
            (
                b"\x08\x02\x3a" + bytes([len(part) & 127 | 128, len(part) >> 7 & 127 | 128, len(part) >> 14]) + part,
                "0 inputs",
            )
            for part in (empty_nodes, nested)
        ),
    ]:
        (bench.folder / "bad.onnx").write_bytes(contents)
        assert words in bench.talus("inspect", bench.folder / "bad.onnx", status=2, timeout=20).stderr


def test_external_data_stays_in_the_models_folder(bench, graph):
    folder = bench.folder / "model"
    (folder / "sub").mkdir(parents=True)
    model = graph.model(graph.Gemm(graph.input(["batch", 4]), graph.weights(4, 3), graph.weights(3)))
    x = draw(model, 2)
    expected = bench.expect(bench.save(model), [x])[0]
    path = bench.save(model, "model/model.onnx", save_as_external_data=True, location="data", size_threshold=0)
    np.testing.assert_allclose(bench.predict(path, [x]), expected, atol=1e-6)

    outside = bench.folder / "model-outside"
    outside.write_bytes((folder / "data").read_bytes())
    (folder / "short").write_bytes(b"1234")
    (folder / "sub/inner").symlink_to("../data")
    (folder / "link").symlink_to(outside)
    (folder / "up").symlink_to("..")
    os.mkfifo(folder / "pipe")
    leaves = "leads out of the model's folder"
    for location, words in [
        ("sub/inner", None),
        *(
            (name, leaves)
            for name in ("../model-outside", str(outside), "sub/../../model-outside", "link", "up/model-outside")
        ),
        ("absent", 'no file "absent"'),
        ("pipe", "not a regular file"),
        ("short", "but the file has 4 for it"),
    ]:
        for tensor in model.graph.initializer:
            next(entry for entry in tensor.external_data if entry.key == "location").value = location
        path.write_bytes(model.SerializeToString())
        assert (words or "") in bench.run(path, [x], status=2 if words else 0).stderr
