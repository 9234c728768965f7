"""Writes solvers.json: one small network under each solver and policy, for test_trajectories.c to repeat.

The runs are PyTorch's, or where it has no such thing, the other system's own formulas in NumPy.
Run it from the root, as `python -m tests.model.make_solvers`.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from torch import nn, optim
from torch.optim import lr_scheduler as rates

from tests.model.make_trajectories import CASES, Json, case, layer, talus

STEPS, BATCH = 9, 4


def add(name, theirs, weight=None, bias=None, **train):
    own = {"weight": weight or {}, "bias": bias or {}}
    model = talus([layer("conv", filters=3, window=2, activation="tanh", **own), layer("dense", units=4)], **train)
    modules: dict[str, nn.Module] = {"a": nn.Conv1d(2, 3, 2), "b": nn.Linear(9, 4)}
    case(name, model, modules, lambda n, x: n.b(n.a(x).tanh().flatten(1)), theirs, (2, 4), steps=STEPS)


def pytorch(kind, schedule=None, before=None, groups=None, **settings):
    def start(net):
        optimizer = kind(groups(net) if groups else net.parameters(), **settings)
        scheduler = schedule(optimizer) if schedule else None

        def update(_):
            if before:
                before(net.parameters())
            optimizer.step()
            if scheduler:
                scheduler.step()

        return update

    return start


def formula(rule: Callable[[SimpleNamespace], None]):
    """The rule changes `p.w`, given `p.g`, the step `p.t` from 0, and the histories `p.h` and `p.u`."""

    def start(net):
        tensors = {name: SimpleNamespace(name=name, h=0, u=0) for name, _ in net.named_parameters()}

        def update(step):
            for name, parameter in net.named_parameters():
                p = tensors[name]
                p.w, p.g, p.t = parameter.data.numpy(), parameter.grad.numpy(), step
                rule(p)

        return update

    return start


def pytorch_solvers():
    decay = {"lr": 0.05, "weight_decay": 0.1}
    add("Nesterov", pytorch(optim.SGD, momentum=0.8, nesterov=True, **decay), solver="nesterov", momentum=0.8, **decay)
    add("Adam", pytorch(optim.Adam, **decay), solver="adam", **decay)
    add("AdaMax", pytorch(optim.Adamax, eps=0.01, **decay), solver="adamax", epsilon=0.01, **decay)
    add("AdaGrad", pytorch(optim.Adagrad, eps=0.01, **decay), solver="adagrad", epsilon=0.01, **decay)
    add("AdaDelta", pytorch(optim.Adadelta, lr=2, rho=0.8, eps=1e-3), solver="adadelta", lr=2, rho=0.8, epsilon=1e-3)
    add("RMSprop", pytorch(optim.RMSprop, alpha=0.9, **decay), solver="rmsprop", **decay)
    add(
        "RMSprop with momentum",
        pytorch(optim.RMSprop, partial(rates.ExponentialLR, gamma=0.8), lr=0.01, momentum=0.5, eps=0.1),
        solver="rmsprop", lr=0.01, rho=0.99, momentum=0.5, epsilon=0.1, schedule={"type": "exp", "gamma": 0.8},
    )  # fmt: skip

    def groups(net):
        own = [{"params": net.a.weight, "lr": 0.1, "weight_decay": 1.5}, {"params": net.a.bias, "weight_decay": 0}]
        return [*own, {"params": net.b.parameters()}]

    add(
        "AdamW with multipliers",
        pytorch(optim.AdamW, groups=groups, lr=0.05, weight_decay=0.5),
        {"lr_multiplier": 2, "decay_multiplier": 3}, {"decay_multiplier": 0},
        solver="adamw", lr=0.05, weight_decay=0.5,
    )  # fmt: skip


def pytorch_policies():
    def warm_cosine(optimizer):
        parts = [rates.LinearLR(optimizer, 1 / 3, total_iters=2), rates.CosineAnnealingLR(optimizer, 6, 0.1)]
        return rates.SequentialLR(optimizer, parts, [3])

    restarts = [{"type": "cosine", "length": 3}, {"type": "cosine", "length": 6}]
    schedules: list[tuple[str, object, Json]] = [
        ("multistep", partial(rates.MultiStepLR, milestones=[2, 5, 5], gamma=0.5), {"gamma": 0.5, "at": [2, 5, 5]}),
        ("cosine", warm_cosine, {"warmup": 3, "min_lr": 0.1}),
        ("staged", partial(rates.CosineAnnealingWarmRestarts, T_0=3, T_mult=2), {"stages": restarts}),
    ]
    for name, theirs, ours in schedules:
        add(name, pytorch(optim.SGD, theirs, lr=0.5), solver="sgd", lr=0.5, steps=STEPS, schedule={"type": name} | ours)
    for key, clip, limit in [("norm", nn.utils.clip_grad_norm_, 1), ("value", nn.utils.clip_grad_value_, 0.05)]:
        theirs = pytorch(optim.SGD, before=lambda p, clip=clip, limit=limit: clip(p, limit), lr=0.5, weight_decay=0.1)
        add(f"clipping by {key}", theirs, solver="sgd", lr=0.5, weight_decay=0.1, **{f"clip_{key}": limit})


def marvin():
    def nag(p):
        old, p.h = p.h, 0.9 * p.h + 0.1 * 0.8**p.t * (0.01 * np.sign(p.w) + p.g)
        p.w -= 1.9 * p.h - 0.9 * old

    def adagrad(p):
        p.h += p.g**2
        p.u = 0.9 * p.u + 0.1 * 0.8**p.t * p.g / (np.sqrt(p.h) + 0.01)
        p.w -= p.u

    common = {"lr": 0.1, "momentum": 0.9, "rate_in_velocity": True, "schedule": {"type": "exp", "gamma": 0.8}}
    add("Marvin's NAG with L1", formula(nag), solver="nesterov", regulariser="l1", weight_decay=0.01, **common)
    add("Marvin's AdaGrad", formula(adagrad), solver="adagrad", epsilon=0.01, **common)


def mocha():
    def sgd(p):
        """Staged rates, a linear momentum, its own regulariser for one tensor, and two constraints."""
        iteration = p.t + 1
        rate = 0.2 if iteration < 4 else 0.1 * (1 + 0.5 * iteration) ** -0.75
        penalty = 5 * 0.002 * np.sign(p.w) if p.name == "a.weight" else 2 * 0.002 * p.w
        p.h = min(0.5 + 0.15 * ((iteration - 1) // 2), 0.9) * p.h - rate * (p.g + penalty)
        p.w += p.h
        if p.name == "a.weight" and iteration % 2 == 0:
            p.w *= np.minimum(1, 0.9 / np.sqrt((p.w**2).sum((1, 2), keepdims=True)))
        if p.name == "a.bias":
            p.w *= min(1, 0.3 / np.linalg.norm(p.w))

    def nesterov(p):
        previous, momentum = (0.3 if t < 3 else min(0.4 * 1.3 ** (t // 2), 0.8) for t in (p.t, p.t + 1))
        old, p.h = p.h, previous * p.h - 0.1 * p.g
        p.w += (1 + momentum) * p.h - previous * old

    stages = [{"type": "constant", "length": 4}, {"type": "inv", "factor": 0.5, "gamma": 0.5, "power": 0.75}]
    add(
        "Mocha's SGD", formula(sgd),
        {"regulariser": "l1", "decay_multiplier": 2.5, "max_norm": 0.9, "max_norm_every": 2}, {"max_norm": 0.3},
        solver="sgd", lr=0.2, weight_decay=0.004, momentum=0.5, rate_in_velocity=True,
        schedule={"type": "staged", "offset": 1, "stages": stages},
        momentum_schedule={"type": "linear", "gamma": 0.15, "steps": 2, "max": 0.9},
    )  # fmt: skip
    growing = {"type": "step", "momentum": 0.4, "gamma": 1.3, "steps": 2, "max": 0.8}
    add(
        "Mocha's Nesterov", formula(nesterov), solver="nesterov", lr=0.1, rate_in_velocity=True, next_momentum=True,
        momentum_schedule={"type": "staged", "stages": [{"type": "constant", "momentum": 0.3, "length": 3}, growing]},
    )  # fmt: skip


def neuralnetwork_net():
    def rmsprop(p):
        total = BATCH * p.g
        p.h = 0.9 * p.h + 0.1 * total**2
        p.w -= 0.1 / BATCH * total / (np.sqrt(p.h) + 0.01) + (0 if p.name == "a.bias" else 0.1 * 2 / BATCH * p.w)

    add(
        "NeuralNetwork.NET's RMSProp", formula(rmsprop), None, {"decay_multiplier": 0}, solver="rmsprop",
        lr=0.1 / BATCH, gradient_scale=BATCH, epsilon=0.01, weight_decay=2, decoupled_decay=True,
    )  # fmt: skip


if __name__ == "__main__":
    for group in (pytorch_solvers, pytorch_policies, marvin, mocha, neuralnetwork_net):
        group()
    Path(__file__).with_name("solvers.json").write_text("[\n" + ",\n".join(map(json.dumps, CASES)) + "\n]\n")
