"""Writes layers.json, what PyTorch gives for each layer in f64, and bundled.json. Run it from the checkout's root.

Each case takes one SGD step at a rate of 1 on the mean squared error, and then predicts. Each input that is not stated
passes through a trainable shift, whose change shows the gradient of the input. All values come from `wave`, and each
result is kept as one projection, so that test_layers.c needs no stored arrays.
"""

import hashlib
import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import torchvision
from torch import Tensor
from torch.nn import functional as f

BATCH = 3
LINE, IMAGE, VOLUME = [4, 7], [4, 5, 6], [4, 3, 5, 4]
SHAPES = [LINE, IMAGE, VOLUME]
Layer = dict[str, Any]


def wave(name: str, shape: Sequence[int]) -> Tensor:
    place = torch.arange(math.prod(shape), dtype=torch.float64)
    values = torch.sin(1.3 * sum(name.encode()) + 0.7 * place * place).reshape(tuple(shape))
    return values + 1.5 if name.endswith("running_var") else values


def project(values: Tensor) -> float:
    return float(f"{(values.detach() * wave('probe', values.shape)).sum().item():.12g}")


class Run:
    """The tensors of one case by name, and its phase."""

    def __init__(self) -> None:
        self.tensors: dict[str, Tensor] = {}
        self.training = True

    def __call__(self, name: str, *shape: int) -> Tensor:
        name = name if "." in name else f"it.{name}"
        if name not in self.tensors:
            self.tensors[name] = wave(name, shape).requires_grad_("running" not in name)
        return self.tensors[name]


cases: list[dict[str, Any]] = []


def case(layers: Layer | list[Layer], function: Callable[..., Tensor], *inputs: Any, rounds: bool = False) -> None:
    """`inputs` are x, y and z: each a shape, or a tensor of stated values. If `rounds`, 16 bits are too few for it."""
    run = Run()

    def forward() -> Tensor:
        values = [
            given.double()
            if isinstance(given, Tensor)
            else wave(name, [BATCH, *given]) + run(f"{name}0.weight", *given)
            for name, given in zip("xyz", inputs, strict=False)
        ]
        return function(run, *values).double()

    output = forward()
    loss = f.mse_loss(output, wave("label", output.shape))
    if loss.requires_grad:
        torch.autograd.backward(loss)
    with torch.no_grad():
        for tensor in run.tensors.values():
            tensor.sub_(0 if tensor.grad is None else tensor.grad)
    run.training = False
    layers = layers if isinstance(layers, list) else [layers]
    layers[-1] = {"name": "it", **layers[-1]}
    layers[0] = {"inputs": list("xyz"[: len(inputs)]), **layers[0]}
    stated = [
        {"shape": list(given.shape[1:]), "values": given.flatten().tolist()}
        if isinstance(given, Tensor)
        else {"shape": given}
        for given in inputs
    ]
    changes = {name: project(tensor - wave(name, tensor.shape)) for name, tensor in run.tensors.items()}
    results = {"loss": float(f"{loss.item():.12g}"), "changes": changes, "prediction": project(forward())}
    cases.append({"layers": layers, "inputs": stated, "count": output.numel(), "rounds": rounds, **results})


def of_rank(name: str, shape: list[int]) -> Any:
    return getattr(f, f"{name}{len(shape) - 1}d")


def windowed(shape: list[int]) -> None:
    rank = len(shape) - 1
    conv, deconv = of_rank("conv", shape), of_rank("conv_transpose", shape)
    window = [2, 3, 2][:rank]
    case(
        {
            "type": "conv",
            "filters": 6,
            "window": window,
            "stride": 2,
            "dilation": 2,
            "groups": 2,
            "padding": [[2, 1]] * rank,
        },
        lambda p, x: conv(f.pad(x, [2, 1] * rank), p("weight", 6, 2, *window), p("bias", 6), 2, 0, 2, 2),
        shape,
    )
    case(
        {
            "type": "deconv",
            "filters": 6,
            "window": window,
            "stride": 2,
            "dilation": 2,
            "groups": 2,
            "padding": 1,
            "output_padding": 1,
        },
        lambda p, x: deconv(x, p("weight", 4, 3, *window), p("bias", 6), 2, 1, 1, 2, 2),
        shape,
    )
    case(
        {"type": "max_pool", "window": 2, "dilation": 2, "padding": 1, "rounding": "ceil"},
        lambda _, x: of_rank("max_pool", shape)(x, 2, 2, 1, 2, ceil_mode=True),
        shape,
    )
    case(
        {"type": "avg_pool", "window": 2, "padding": [[0, 1]] * rank, "activation": "tanh"},
        lambda _, x: of_rank("avg_pool", shape)(f.pad(x, [0, 1] * rank), 2).tanh(),
        shape,
    )
    case({"type": "global_avg_pool"}, lambda _, x: of_rank("adaptive_avg_pool", shape)(x, 1), shape)
    case({"type": "global_max_pool"}, lambda _, x: of_rank("adaptive_max_pool", shape)(x, 1), shape)
    case({"type": "adaptive_avg_pool", "size": 4}, lambda _, x: of_rank("adaptive_avg_pool", shape)(x, 4), shape)
    linear = ["linear", "bilinear", "trilinear"][rank - 1]
    case({"type": "upsample", "factor": 1.5}, lambda _, x: f.interpolate(x, scale_factor=1.5), shape)
    case({"type": "upsample", "factor": 2, "mode": "linear"}, lambda _, x: f.interpolate(x, None, 2, linear), shape)
    case(
        {"type": "upsample", "size": 6, "mode": "linear", "align_corners": True},
        lambda _, x: f.interpolate(x, 6, None, linear, align_corners=True),
        shape,
    )
    case({"type": "pad", "padding": [[1, 2]] * rank, "value": 3}, lambda _, x: f.pad(x, [1, 2] * rank, value=3), shape)
    case({"type": "crop", "size": 2, "start": 1}, lambda _, x: x[(..., *[slice(1, 3)] * rank)], shape)


def batch_norm(p: Run, x: Tensor, momentum: float = 0.1, name: str = "it") -> Tensor:
    parts = [p(f"{name}.{part}", x.shape[1]) for part in ("running_mean", "running_var", "weight", "bias")]
    return f.batch_norm(x, *parts, p.training, momentum)


def frozen_norm(p: Run, x: Tensor) -> Tensor:
    parts = [p(part, x.shape[1]).detach() for part in ("running_mean", "running_var", "weight", "bias")]
    return f.batch_norm(x, *parts)


def element_norm(p: Run, x: Tensor) -> Tensor:
    parts = [p(part, *x.shape[1:]).view(-1) for part in ("running_mean", "running_var", "weight", "bias")]
    return f.batch_norm(x.flatten(1), *parts, p.training).view(x.shape)


def cumulative_norm(p: Run, x: Tensor) -> Tensor:
    """The count starts as a wave like any other tensor, so the share of this batch is 1 / (that + 1)."""
    count = p.tensors.setdefault("it.num_batches_tracked", wave("it.num_batches_tracked", []))
    count += p.training
    return batch_norm(p, x, 1 / count.item())


def normalised(shape: list[int]) -> None:
    case({"type": "batch_norm", "activation": "relu"}, lambda p, x: batch_norm(p, x).relu(), shape)
    case({"type": "group_norm", "groups": 2}, lambda p, x: f.group_norm(x, 2, p("weight", 4), p("bias", 4)), shape)
    case({"type": "lrn", "size": 3, "alpha": 0.5, "k": 2}, lambda _, x: f.local_response_norm(x, 3, 0.5, k=2), shape)
    mean = of_rank("avg_pool", shape)
    case(
        {"type": "lrn", "size": 3, "alpha": 0.5, "mode": "within"},
        lambda _, x: x / (1 + 0.5 * mean(x * x, 3, 1, 1)) ** 0.75,
        shape,
    )


def other_normalisations() -> None:
    case({"type": "batch_norm", "momentum": 0.3}, lambda p, x: batch_norm(p, x, 0.3), [5], rounds=True)
    case({"type": "batch_norm", "momentum": "cumulative"}, cumulative_norm, IMAGE)
    case({"type": "batch_norm", "per": "element"}, element_norm, IMAGE, rounds=True)
    case({"type": "batch_norm", "frozen": True}, frozen_norm, IMAGE)
    case(
        {"type": "batch_norm", "statistics": "batch", "affine": False, "epsilon": 0.1},
        lambda _, x: f.batch_norm(x, None, None, training=True, eps=0.1),
        IMAGE,
    )
    case(
        [{"type": "batch_norm", "name": "first"}, {"type": "batch_norm", "shares": "first"}],
        lambda p, x: batch_norm(p, batch_norm(p, x, name="first"), name="first"),
        LINE,
    )
    # PyTorch's even windows lean the other way from ONNX's and cuDNN's.
    case({"type": "lrn", "size": 4, "alpha": 0.5}, lambda _, x: f.local_response_norm(x.flip(1), 4, 0.5).flip(1), IMAGE)


def activations() -> None:
    plain: dict[str, Callable[[Tensor], Tensor]] = {
        "relu": f.relu, "leaky_relu": f.leaky_relu, "elu": f.elu, "gelu": f.gelu, "silu": f.silu,
        "sigmoid": torch.sigmoid, "hard_sigmoid": lambda x: f.relu6(x + 3) / 6, "hard_swish": f.hardswish,
        "relu6": f.relu6, "tanh": torch.tanh, "lecun_tanh": lambda x: 1.7159 * torch.tanh(2 * x / 3),
        "softplus": f.softplus, "abs": torch.abs, "softmax": lambda x: x.softmax(1),
        "log_softmax": lambda x: x.log_softmax(1),
    }  # fmt: skip
    for name, function in plain.items():
        case([{"type": "power", "scale": 4}, {"type": name}], lambda _, x, g=function: g(4 * x), LINE)
    for name, function in {"elu": f.elu, "softplus": f.softplus, "sigmoid": torch.sigmoid}.items():
        case(
            [{"type": "power", "scale": 900}, {"type": name}, {"type": "tanh"}],
            lambda _, x, g=function: g(900 * x).tanh(),
            LINE,
            rounds=True,
        )
    case({"type": "exp"}, lambda _, x: x.exp(), LINE)
    case([{"type": "exp"}, {"type": "power", "shift": 1}, {"type": "log"}], lambda _, x: x.exp().log1p(), LINE)
    case([{"type": "exp"}, {"type": "sqrt"}], lambda _, x: x.exp().sqrt(), LINE)
    case({"type": "leaky_relu", "slope": 0.3}, lambda _, x: f.leaky_relu(x, 0.3), LINE)
    case({"type": "gelu", "approximate": True}, lambda _, x: f.gelu(x, approximate="tanh"), LINE)
    case({"type": "softmax", "axis": 1}, lambda _, x: x.softmax(2), IMAGE)
    case({"type": "log_softmax", "axis": 3}, lambda _, x: x.log_softmax(4), VOLUME)
    case({"type": "add", "activation": {"type": "elu", "alpha": 2}}, lambda _, x, y: f.elu(x + y, 2), LINE, LINE)


def arithmetic() -> None:
    case({"type": "add", "coefficients": [2, -1, 0.5]}, lambda _, x, y, z: 2 * x - y + z / 2, IMAGE, IMAGE, [1, 5, 1])
    case({"type": "subtract"}, lambda _, x, y: x - y, [4, 1, 6], [1, 5, 6])
    case({"type": "multiply"}, lambda _, x, y: x[..., None, None] * y, [4], IMAGE)
    case(
        [{"type": "exp", "inputs": "y"}, {"type": "divide", "inputs": ["x", "exp1"]}],
        lambda _, x, y: x / y.exp(),
        LINE,
        LINE,
    )
    case({"type": "minimum"}, lambda _, x, y: torch.minimum(x, y), LINE, LINE)
    case({"type": "maximum"}, lambda _, x, y, z: torch.maximum(torch.maximum(x, y), z), LINE, LINE, LINE)
    case({"type": "power", "shift": 9, "scale": 2, "power": -0.5}, lambda _, x: (9 + 2 * x) ** -0.5, LINE)
    case({"type": "power", "shift": 1, "power": 2}, lambda _, x: (1 + x) ** 2, LINE)
    for name in ("erf", "sin", "cos"):
        case({"type": name}, lambda _, x, n=name: getattr(torch, n)(x), LINE)
    case([{"type": "floor"}, {"type": "add", "inputs": ["floor1", "x"]}], lambda _, x: x.floor() + x, LINE, rounds=True)
    case(
        [{"type": "exp", "inputs": "x"}, {"type": "raise", "inputs": ["exp1", "y"]}],
        lambda _, x, y: x.exp() ** y,
        LINE,
        LINE,
        rounds=True,
    )
    case({"type": "matmul"}, lambda _, x, y: x @ y, IMAGE, [4, 6, 2])
    case({"type": "power", "power": 3}, lambda _, x: x**3, LINE)
    case({"type": "clip", "min": -0.5, "max": 0.25}, lambda _, x: x.clamp(-0.5, 0.25), LINE)
    case({"type": "reduce"}, lambda _, x: x.sum((1, 2, 3), keepdim=True), IMAGE, rounds=True)
    case({"type": "reduce", "mode": "mean", "axes": [1, 3]}, lambda _, x: x.mean((2, 4), keepdim=True), VOLUME)
    case({"type": "reduce", "mode": "max", "axes": [0, 1]}, lambda _, x: x.amax((1, 2), keepdim=True), IMAGE)
    case({"type": "reduce", "mode": "min", "axes": 0}, lambda _, x: x.amin(1, keepdim=True), LINE)
    case(
        {"type": "channel_pool", "window": 3, "stride": 2, "padding": 1},
        lambda _, x: f.max_pool3d(x, (3, 1, 1), (2, 1, 1), (1, 0, 0)),
        IMAGE,
    )
    case(
        {"type": "channel_pool", "mode": "mean", "window": 3, "padding": [[1, 0]], "rounding": "ceil_all"},
        lambda _, x: f.avg_pool2d(f.pad(x, [0, 0, 1, 1]), (3, 1)),
        LINE,
    )


def arrangements() -> None:
    case({"type": "identity"}, lambda _, x: x, LINE)
    case({"type": "reshape", "shape": [2, 0, -1]}, lambda _, x: x.reshape(BATCH, 2, 5, -1), IMAGE)
    case({"type": "reshape", "shape": [0, -1]}, lambda _, x: x.flatten(2), VOLUME)
    case([{"type": "flatten"}, {"type": "reshape", "shape": [6, 20]}], lambda _, x: x.reshape(BATCH, 6, 20), IMAGE)
    case([{"type": "flatten"}, {"type": "reshape", "shape": [-1, 1]}], lambda _, x: x.reshape(BATCH, -1, 1), IMAGE)
    case({"type": "reshape", "shape": [2, 5], "rows": -1}, lambda _, x: x.reshape(-1, 2, 5), IMAGE)
    case({"type": "roll", "by": 1}, lambda _, x: x.roll(-1, 0), LINE)
    case({"type": "transpose", "axes": [2, 0, 3, 1]}, lambda _, x: x.permute(0, 3, 1, 4, 2), VOLUME)
    case({"type": "concat"}, lambda _, x, y, z: torch.cat([x, y, z], 1), IMAGE, [1, 5, 6], [2, 5, 6])
    case({"type": "concat", "axis": 2}, lambda _, x, y: torch.cat([x, y], 3), VOLUME, [4, 3, 2, 4])
    case({"type": "slice", "start": 1, "size": 2}, lambda _, x: x[:, 1:3], IMAGE)
    case({"type": "slice", "axis": 1, "start": -2, "step": -2}, lambda _, x: x.flip(2)[:, :, 1::2], LINE)
    case({"type": "crop"}, lambda _, x, __: x[..., 1:3, 1:5], IMAGE, [1, 2, 4])
    case({"type": "upsample"}, lambda _, x, __: f.interpolate(x, (7, 8)), IMAGE, [1, 7, 8])
    case(
        {"type": "deconv", "filters": 2, "window": 3, "stride": 2, "padding": "same", "bias": False},
        lambda p, x: f.conv_transpose1d(x, p("weight", 4, 2, 3), stride=2)[..., :14],
        LINE,
    )
    case(
        [
            {"type": "constant", "name": "table", "inputs": [], "shape": [4, 5, 1], "trainable": True},
            {"type": "multiply", "inputs": ["x", "table"]},
        ],
        lambda p, x: x * p("table.weight", 4, 5, 1),
        IMAGE,
    )


def tied(p: Run, x: Tensor) -> Tensor:
    weight = p("code.weight", 5, 28)
    return f.linear(f.linear(x.flatten(1), weight, p("code.bias", 5)).tanh(), weight.T, p("bias", 28))


def twice(p: Run, x: Tensor) -> Tensor:
    weight, bias = p("weight", 4, 4, 2), p("bias", 4)
    return f.conv1d(f.conv1d(x, weight, bias).tanh(), weight, bias)


def lstm(p: Run, x: Tensor, flags: Tensor | None = None, fixed: Tensor | None = None) -> Tensor:
    """A static input is more features, the same at each step."""
    weight = p("weight_ih", 20, 4)
    if fixed is not None:
        weight = torch.cat([weight, p("weight_static", 20, fixed[0].numel())], 1)
        x = torch.cat([x, fixed.flatten(1)[..., None].expand(-1, -1, x.shape[2])], 1)
    state = [x.new_zeros(BATCH, 5)] * 2
    outputs = []
    for step in range(x.shape[2]):
        state = [part if flags is None else part * flags[..., step] for part in state]
        state = list(
            torch.lstm_cell(x[..., step], state, weight, p("weight_hh", 20, 5), p("bias", 20), x.new_zeros(20))
        )
        outputs.append(state[0])
    return torch.stack(outputs, 2)


def roi_pool(x: Tensor, boxes: Tensor, size: list[int]) -> Tensor:
    """`boxes` is [items, 1 + 2 * axes, boxes], inside x."""
    pool = getattr(f, f"adaptive_max_pool{len(size)}d")
    rows = boxes.transpose(1, 2).flatten(0, 1).long().tolist()
    parts = [x[(row[0], ..., *(slice(a, b + 1) for a, b in zip(row[1::2], row[2::2], strict=True)))] for row in rows]
    return torch.stack([pool(part, size) for part in parts])


def indexed() -> None:
    case(
        [
            {"type": "dense", "name": "code", "units": 5, "activation": "tanh"},
            {"type": "dense", "units": 28, "tied": "code"},
        ],
        tied,
        LINE,
    )
    conv = {"type": "conv", "filters": 4, "window": 2}
    case([{**conv, "shares": "it", "activation": "tanh"}, conv], twice, LINE)
    flags = (wave("flags", [BATCH, 1, 7]) > -0.5).long()
    case({"type": "lstm", "units": 5}, lstm, LINE)
    case({"type": "lstm", "units": 5}, lstm, LINE, flags, [2, 3])
    case({"type": "lstm", "units": 5, "sequences": False}, lambda p, x, y: lstm(p, x, None, y)[..., -1], LINE, [3])
    case(
        {"type": "lstm", "units": 5, "time_major": True},
        lambda p, x: lstm(p, x.permute(1, 2, 0)).permute(2, 0, 1),
        [BATCH, 4],
    )
    symbols = torch.tensor([[301, 0, 7, 301], [2, 511, 257, 1], [7, 7, 3, 299]])
    case(
        {"type": "embedding", "count": 512, "units": 3},
        lambda p, x: p("weight", 512, 3)[x.long()].transpose(1, 2),
        symbols,
    )
    case(
        [{"type": "one_hot", "classes": 8, "inputs": "x"}, {"type": "multiply", "inputs": ["one_hot1", "y"]}],
        lambda _, x, y: f.one_hot(x[:, 0].long(), 8).movedim(-1, 1) * y,
        symbols.view(BATCH, 1, 2, 2) % 8,
        [8, 2, 2],
    )
    case(
        [{"type": "equal", "inputs": ["x", "y"]}, {"type": "add", "inputs": ["equal1", "z"]}],
        lambda _, x, y, z: (x == y) + z,
        symbols,
        symbols + symbols % 3 // 2,
        [4],
    )
    for axis in (0, 1):
        case(
            [{"type": "argmax", "axis": axis}, {"type": "multiply", "inputs": ["argmax1", "x"]}],
            lambda _, x, a=axis: x.argmax(a + 1, keepdim=True) * x,
            IMAGE,
            rounds=True,
        )
    case(
        {"type": "roi_crop", "shape": [2, 0, 3]},
        lambda _, x, y: torch.stack(
            [item[c : c + 2, :, w : w + 3] for item, (c, __, w) in zip(x, y.long(), strict=True)]
        ),
        IMAGE,
        torch.tensor([[0, 0, 3], [2, 0, 1], [1, 0, 0]]),
    )
    boxes = torch.tensor([[2, 0, 2, 1, 4, 0, 3], [0, 1, 2, 0, 2, 1, 1], [2, 0, 0, 0, 4, 1, 3]])[..., None]
    case({"type": "roi_pool", "size": 2}, lambda _, x, y: roi_pool(x, y, [2, 2, 2]), VOLUME, boxes)
    own = torch.arange(BATCH).view(-1, 1, 1).expand(-1, 1, 2)
    case(
        {"type": "roi_pool", "size": [2, 3], "scale": 0.5},
        lambda _, x, y: roi_pool(x, torch.cat([own, y / 2], 1), [2, 3]),
        IMAGE,
        2 * torch.cat([boxes, boxes.flip(0) + 1], 2)[:, 1:5],
    )


def bundled() -> dict[str, str]:
    """For each bundled model that torchvision has, a digest of its tensors' names and shapes."""
    digests = {}
    for name in ("resnet18", "resnet50", "vgg16", "googlenet"):
        options = {"aux_logits": False, "init_weights": False} if name == "googlenet" else {}
        with torch.device("meta"):
            tensors = torchvision.models.get_model(name, **options).state_dict()
        shapes = {key: list(tensor.shape) for key, tensor in tensors.items() if tensor.ndim}
        digests[name] = hashlib.sha256(json.dumps(shapes, sort_keys=True).encode()).hexdigest()
    return digests


def main() -> None:
    for shape in SHAPES:
        windowed(shape)
        normalised(shape)
    for group in (other_normalisations, activations, arithmetic, arrangements, indexed):
        group()
    lines = ",\n".join(json.dumps(entry, separators=(",", ":")) for entry in cases)
    Path("tests/model/layers.json").write_text(f"[\n{lines}\n]\n")
    Path("tests/model/bundled.json").write_text(json.dumps(bundled(), indent=1) + "\n")


if __name__ == "__main__":
    main()
