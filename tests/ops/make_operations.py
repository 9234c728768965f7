"""Writes operations.json: what PyTorch, torchvision and ONNX Runtime give for the operations that layers are made of.

Tensors and digests are as in make_windows.py. A row is the operation, the input's shape, a list of numbers that
test_operations.c reads in order, the result's shape and its digest.
"""

import itertools
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import torchvision
from onnx import TensorProto, helper, numpy_helper
from torch.nn import functional

Row = tuple[str, list[int], Sequence[float], torch.Tensor]
ROUNDINGS = ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]
COORDINATES = ["asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"]
LINEAR, AREA = 4, 5


def counting(shape):
    return torch.arange(math.prod(shape), dtype=torch.float64).reshape(shape)


def data(shape):
    return torch.sin(1.3 * counting(shape))


def weights(shape):
    return torch.cos(0.7 * counting(shape))


def deconvolutions() -> Iterator[Row]:
    # filters, groups, and by axis: window, stride, dilation, padding, output padding
    for shape, filters, groups, axes in [
        ([2, 5, 3], 4, 1, [(2, 3, 2, 0, 2)]),
        ([2, 4, 3, 6], 10, 2, [(3, 2, 1, 1, 1), (4, 2, 1, 1, 0)]),
        ([1, 2, 3, 4, 2], 3, 1, [(2, 2, 1, 0, 0), (3, 1, 2, 2, 0), (1, 2, 1, 0, 1)]),
    ]:
        window, stride, dilation, padding, extra = zip(*axes, strict=True)
        w = weights([shape[-1], *window, filters // groups]).movedim(-1, 1)
        function = getattr(functional, f"conv_transpose{len(axes)}d")
        y = function(data(shape).movedim(-1, 1), w, None, stride, padding, extra, groups, dilation)
        yield "deconvolution", shape, [filters, groups, *itertools.chain(*axes)], y.movedim(1, -1)


def onnx_resize(x, interpolation, coordinates, scales):
    options = {"mode": "linear"} if interpolation == LINEAR else {"nearest_mode": ROUNDINGS[interpolation]}
    node = helper.make_node("Resize", ["x", "", "s"], ["y"], coordinate_transformation_mode=coordinates, **options)
    first, last = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy"]
    graph = helper.make_graph(
        [node], "g", first, last, [numpy_helper.from_array(np.array([1, 1, *scales], np.float32), "s")]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    return torch.from_numpy(session.run(None, {"x": x.float().contiguous().numpy()})[0]).double()


def resamplings() -> Iterator[Row]:
    def row(shape, interpolation, coordinates, y, scales=(0, 0, 0)):
        by_axis = itertools.chain(*zip(y.shape[2:], scales, strict=False))
        return "resample", shape, [interpolation, coordinates, *by_axis], y.movedim(1, -1)

    for shape, size, linear in [([2, 7, 3], [16], "linear"), ([1, 3, 9, 4, 2], [7, 4, 1], "trilinear")]:
        x = data(shape).movedim(-1, 1)
        yield row(shape, 0, 0, functional.interpolate(x, size))
        yield row(shape, LINEAR, 1, functional.interpolate(x, size, mode=linear))
        yield row(shape, LINEAR, 3, functional.interpolate(x, size, mode=linear, align_corners=True))
        yield row(shape, AREA, 0, functional.interpolate(x, size, mode="area"))
    shape = [1, 5, 4, 2]
    for interpolation, coordinates in itertools.product(range(LINEAR + 1), range(4)):
        scales = (0.3, 1.7) if coordinates == 2 else (2, 0.75)
        y = onnx_resize(data(shape).movedim(-1, 1), interpolation, COORDINATES[coordinates], scales)
        yield row(shape, interpolation, coordinates, y, scales)


def recurrences() -> Iterator[Row]:
    for items, steps, units, restart in [(2, 6, 5, 0), (3, 7, 16, 4), (2, 1, 3, 0)]:
        shape = [items, steps, 4 * units]
        lstm = torch.nn.LSTM(4 * units, units, bias=False, batch_first=True, dtype=torch.float64)
        lstm.load_state_dict({"weight_ih_l0": torch.eye(4 * units), "weight_hh_l0": weights([4 * units, units])})
        with torch.no_grad():
            parts = [lstm(part)[0] for part in data(shape).split(restart or steps, 1)]
        yield "lstm", shape, [restart or steps], torch.cat(parts, 1)


def others() -> Iterator[Row]:
    shape = [2, 9, 8, 3]
    x = data(shape)
    boxes = [[1, 0, 17, 0, 15], [0, 3, 9, 5, 6], [1, 11, 30, -6, 4], [0, 8, 2, 7, 7], [0, 40, 50, 1, 5]]
    corners = torch.tensor(boxes, dtype=torch.float64)[:, [0, 3, 1, 4, 2]]
    pooled = torchvision.ops.roi_pool(x.movedim(-1, 1), corners, (3, 2), 0.5).movedim(1, -1)
    yield "roi_pool", shape, [3, 2, 0.5, len(boxes), *itertools.chain(*boxes)], pooled
    padded = functional.pad(x[:, 1::3].flip(2), (1, 2), value=7)
    yield "region", shape, [7, 0, 2, 1, 1, 3, 3, 7, 8, -1, -1, 6, 1], padded
    framed = functional.pad(x, (0, 0, 3, 3, 3, 3))
    crops = torch.stack([framed[0, 1:6, 7:13].flip(1), framed[1, 9:14, 2:8].flip(0, 2)])
    yield "crop_items", shape, [5, 6, 3, -2, 4, 0, 6, -1, 0, 0, 1, 0, 1, 0, 1], crops
    yield "gather", shape, [3, 1, 0, 1], x[[1, 0, 1]]
    yield "concat", shape, [70], torch.cat([x[:, :, : 1 + i % 8] for i in range(70)], 2)
    yield "minimum", shape, [], x.amin((1, 2))
    yield "log_softmax", shape, [], x.log_softmax(-1)


def main() -> None:
    lines = []
    for kind, shape, numbers, y in itertools.chain(deconvolutions(), resamplings(), recurrences(), others()):
        digest = float((y * torch.sin(counting(list(y.shape)) + 1)).sum())
        lines.append(json.dumps([kind, shape, numbers, y.shape, round(digest, 8)]))
    Path(__file__).with_name("operations.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
