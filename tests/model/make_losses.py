"""Writes losses.json: the value and gradient of each loss and metric on two items, by PyTorch in f64."""

import json
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional as nn
from torchvision.ops import sigmoid_focal_loss

torch.set_default_dtype(torch.float64)
torch.manual_seed(0)
CASES: list[dict[str, Any]] = []


def scores(*shape):
    return (2 * torch.randn(2, *shape)).round(decimals=2)


def fractions(*shape):
    return (0.05 + 0.9 * torch.rand(2, *shape)).round(decimals=2)


def shares(*shape):
    return scores(*shape).softmax(1).round(decimals=12)


def short(tensor):
    return [float(f"{number:.12g}") for number in tensor.flatten().tolist()]


def case(measure, formula, inputs, columns=(), *, layers=(), kind="loss", exact_slope=True):
    """The inputs are x, y and z, and the output is x after `layers`. `formula` takes the inputs, then the columns."""
    inputs = [tensor.clone().requires_grad_() for tensor in inputs]
    value = formula(*inputs, *columns)
    model = {
        "inputs": [{"name": name, "shape": x.shape[1:]} for name, x in zip("xyz", inputs, strict=False)],
        "layers": layers or [{"type": "identity"}],
        kind: measure,
        "train": {"batch": 2},
    }
    found = {"model": model, "data": [n for x in (*inputs, *columns) for n in short(x)], "value": value.item()}
    if kind == "loss":
        found["gradient"] = [n for x in torch.autograd.grad(value, inputs) for n in short(x)]
        found["is_slope"] = exact_slope
    CASES.append(found)


def one_hot(labels, classes=3):
    return nn.one_hot(labels, classes).movedim(-1, 1).double()


LABELS, MASK, HOLED = torch.tensor([2, 0]), torch.tensor([[0, 2], [1, 2]]), torch.tensor([[0, 255], [1, 2]])
WEIGHTS = [0.5, 2, 3]
W = torch.tensor(WEIGHTS)
SOFTMAX, SIGMOID = [{"type": "softmax"}, {"type": "identity"}], [{"type": "sigmoid"}]


def cross_entropies():
    def plain(keys, labels=MASK, **options):
        measure = {"type": "cross_entropy"} | keys
        case(measure, lambda x, y: nn.cross_entropy(x, y, **options), [scores(3, *labels.shape[1:])], [labels])

    plain({}, LABELS)
    plain({"reduction": "sum"}, reduction="sum")
    plain({"class_weights": WEIGHTS}, LABELS, weight=W)
    plain({"ignore": 255}, HOLED, ignore_index=255)
    plain({"ignore": 1, "class_weights": WEIGHTS, "smoothing": 0.2}, ignore_index=1, weight=W, label_smoothing=0.2)
    plain({"class_weights": "balanced", "class_counts": [6, 1, 2]}, weight=3 / torch.tensor([6, 1, 2]))
    ce = {"type": "cross_entropy"}
    case(ce, nn.cross_entropy, [500 * scores(3)], [LABELS], layers=SOFTMAX)
    case(ce | {"from": "probabilities"}, lambda x, y: nn.nll_loss(x.log(), y), [fractions(3, 2)], [MASK])

    def weighted(x, y, weights):
        return (-x.log_softmax(1) * one_hot(y) * weights).sum(1).mean()

    case(ce | {"weights": "w"}, weighted, [scores(3, 2)], [MASK, fractions(1, 2)])
    case(ce | {"weights": "y"}, lambda x, w, y: weighted(x, y, w), [scores(3, 2), fractions(3, 2)], [MASK])
    table = fractions(3, 2)[0]
    for normalise, used in (("local", table / table.mean(0)), ("global", table / table.mean())):
        keys = {"class_weights": table.tolist(), "normalise": normalise, "divisor": "count"}
        case(ce | keys, lambda x, y, used=used: weighted(x, y, used), [scores(3, 2)], [MASK])
    soft = {"type": "soft_cross_entropy", "target": "y", "class_weights": WEIGHTS, "smoothing": 0.1}
    case(soft, lambda x, y: nn.cross_entropy(x, y, W, label_smoothing=0.1), [scores(3, 2), shares(3, 2)])
    gains = fractions(3, 3)[0]
    infogain = {"type": "infogain", "matrix": gains.tolist()}
    case(infogain, lambda x, y: -(gains[y] * x.log_softmax(1).mT).sum(2).mean(), [scores(3, 2)], [MASK])


def binary_and_focal():
    bce, logits = {"type": "binary_cross_entropy"}, nn.binary_cross_entropy_with_logits
    case(bce, logits, [torch.tensor([[0, 900, -900], [1, -2, 40.0]])], [fractions(3)], layers=SIGMOID)
    case(
        bce | {"from": "probabilities", "target": "y", "reduction": "item_mean"},
        lambda x, y: nn.binary_cross_entropy(x, y, reduction="sum") / 2,
        [fractions(3), fractions(3)],
    )
    case(
        bce | {"labels": "classes", "class_weights": [2, 5], "smoothing": 0.2},
        lambda x, y: logits(x, 0.8 * y + 0.1, 2 + 3 * y),
        [scores(1)],
        [torch.tensor([[0.0], [1]])],
    )

    def focal(x, y):
        each = nn.cross_entropy(x, y, reduction="none")
        return ((1 - (-each).exp()) ** 1.5 * each).mean()

    case({"type": "focal", "gamma": 1.5}, focal, [scores(3, 2)], [MASK])
    case(
        {"type": "focal", "alpha": 0.25},
        lambda x, y: sigmoid_focal_loss(x, one_hot(y), reduction="mean"),
        [scores(3, 2)],
        [MASK],
        layers=SIGMOID,
    )


def differences():
    case("mse", nn.mse_loss, [scores(3, 2)], [scores(3, 2)])
    case({"type": "mse", "target": "y"}, lambda x, y: nn.mse_loss(x, y.flatten(1)), [scores(6), scores(3, 2)])
    case({"type": "mse", "labels": "classes"}, lambda x, y: nn.mse_loss(x, one_hot(y)), [scores(3)], [LABELS])
    case({"type": "l1", "weights": "w"}, lambda x, y, w: ((x - y).abs() * w).mean(), [scores(2, 2)], [scores(2, 2)] * 2)
    case(
        {"type": "smooth_l1", "beta": 2, "weights": "y", "weights_inside": True},
        lambda x, w, y: nn.smooth_l1_loss(x * w[..., None], y * w[..., None], beta=2),
        [scores(3, 2), 1 + fractions(1)],
        [scores(3, 2)],
    )
    case({"type": "value", "weight": -3}, lambda x: -3 * x.mean(), [scores(3)])
    case(
        ["cross_entropy", {"type": "l1", "target": "t", "weight": 0.3}, {"type": "value", "weight": 2}],
        lambda x, y, t: nn.cross_entropy(x, y) + 0.3 * nn.l1_loss(x, t) + 2 * x.mean(),
        [scores(3)],
        [LABELS, scores(3)],
    )


def margins():
    case({"type": "hinge", "target": "y"}, lambda x, y: (1 - x * y).relu().mean(), [scores(4), scores(4).sign()])
    case(
        {"type": "squared_hinge", "labels": "classes", "margin": 2},
        lambda x, y: (2 - x * (2 * one_hot(y) - 1)).relu().square().mean(),
        [scores(3)],
        [LABELS],
    )
    case("multiclass_hinge", nn.multi_margin_loss, [scores(3) / 4], [LABELS])
    case(
        {"type": "multiclass_hinge", "squared": True, "margin": 3, "class_weights": WEIGHTS},
        lambda x, y: nn.multi_margin_loss(x, y, p=2, margin=3, weight=W),
        [scores(3)],
        [LABELS],
    )

    def contrastive(a, b, same, weights=1):
        distance = (a - b).flatten(1).norm(dim=1)
        return (weights * (same * distance**2 + (1 - same) * (9 - distance).relu() ** 2)).mean() / 2

    pair, same = {"type": "contrastive", "input": ["x", "y"], "margin": 9}, torch.tensor([1.0, 0])
    case(pair, contrastive, [scores(3), scores(3)], [same])
    case(pair | {"weights": "w"}, contrastive, [scores(2, 2), scores(2, 2)], [same, fractions()])


def distributions():
    def kl(mean, deviation):
        normal = torch.distributions.Normal
        return torch.distributions.kl_divergence(normal(mean, deviation), normal(0, 1)).sum() / 2

    gaussian = {"type": "gaussian_kl", "input": ["x", "y"], "reduction": "item_mean"}
    case(gaussian, kl, [scores(3), fractions(3)])
    case(gaussian | {"log_variance": True}, lambda x, y: kl(x, (y / 2).exp()), [scores(3), scores(3)])

    def dice(p, y, epsilon):
        return 1 - (2 * (p * y).sum(2) + epsilon) / ((p + y).sum(2) + epsilon)

    kept = (HOLED != 255)[:, None]
    case(
        {"type": "dice", "ignore": 255, "class_weights": WEIGHTS},
        lambda x, y: (W * dice(x.softmax(1) * kept, one_hot(y % 3) * kept, 1e-5)).mean(),
        [scores(3, 2)],
        [HOLED],
    )
    case(
        {"type": "dice", "epsilon": 1},
        lambda x, y: dice(x.sigmoid(), y, 1).mean(),
        [scores(1, 3)],
        [scores(1, 3).sign().relu()],
    )
    costs = fractions(3, 4)[0]

    def sinkhorn(x, b):
        """The cost of the transport, with the slope that autograd finds for that cost with its entropy."""
        a, kernel, u = x.softmax(1), (-4 * costs).exp(), torch.ones(2, 3)
        for _ in range(50):
            u = a / ((b / (u @ kernel)) @ kernel.T)
        plan = u[:, :, None] * kernel * (b / (u @ kernel))[:, None]
        cost = (plan * costs).sum() / 2
        smooth = cost + (plan * plan.log()).sum() / (2 * 4)
        return cost.detach() + smooth - smooth.detach()

    wasserstein = {"type": "wasserstein", "matrix": costs.tolist(), "lambda": 4}
    case(wasserstein, sinkhorn, [scores(3)], [shares(4)], exact_slope=False)


def metrics():
    def metric(measure, right, x, y):
        case(measure, lambda x, y: right(x, y).double().mean(), [x], [y], kind="metrics")
        assert 0 < CASES[-1]["value"] < 1

    x, labels = scores(4, 6), torch.randint(4, (2, 6))
    metric("accuracy", lambda x, y: x.argmax(1) == y, x, labels)
    metric({"type": "accuracy", "ignore": 3}, lambda x, y: (x.argmax(1) == y)[y != 3], x, labels)
    metric({"type": "accuracy", "labels": "numbers"}, lambda x, y: x.argmax(1) == y.argmax(1), x, x + scores(4, 6))
    metric("accuracy", lambda x, y: (x[:, 0] > 0.5) == y, fractions(1, 6), labels % 2)
    metric({"type": "top_k", "k": 2}, lambda x, y: (x.topk(2, 1).indices == y[:, None]).any(1), x, labels)
    metric({"type": "top_k", "k": 2}, lambda _, y: y < 2, torch.zeros(2, 3), LABELS)
    x, y = scores(2, 4), scores(2, 4)
    metric({"type": "binary_accuracy", "threshold": 0}, lambda x, y: (x > 0) == (y > 0), x, y)
    metric({"type": "binary_accuracy", "whole": True}, lambda x, y: ((x > 0.5) == (y > 0.5)).all(1), x, y)
    metric({"type": "distance_accuracy", "distance": 3}, lambda x, y: ((x - y).abs() <= 3).all(1), x, y)
    metric("l1", lambda x, y: (x - y).abs(), fractions(3), fractions(3))


if __name__ == "__main__":
    for group in (cross_entropies, binary_and_focal, differences, margins, distributions, metrics):
        group()
    lines = (json.dumps(found, separators=(",", ":")) for found in CASES)
    Path(__file__).with_name("losses.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
