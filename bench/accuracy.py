"""Whether speed costs accuracy: talus's bf16 gradients and training beside PyTorch's. It needs a CUDA card.

accuracy.py gradients NET   each side's error in bf16, against PyTorch in f64, from the same weights and batch
accuracy.py training        ResNet-18 on Fashion-MNIST, by one recipe
"""

import argparse
import copy
import gzip
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
from safetensors.torch import load_file, save_file
from torch import nn

RECIPE: dict[str, Any] = {"solver": "sgd", "lr": 0.05, "momentum": 0.9, "weight_decay": 5e-4, "batch": 250}


def talus(options: argparse.Namespace, *words: object) -> dict[str, Any]:
    common = ["--dtype", "bf16", "--device", options.device, "--set", "preprocessing=null", "--json", "--quiet"]
    command = [str(word) for word in (options.talus, *words, *common)]
    result: dict[str, Any] = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return result


def torch_gradients(net: nn.Module, x: torch.Tensor, y: torch.Tensor, exact: bool) -> dict[str, torch.Tensor]:
    net = copy.deepcopy(net).to(x.device, torch.float64 if exact else torch.float32)
    with torch.autocast(x.device.type, torch.bfloat16, enabled=not exact):
        loss = nn.functional.cross_entropy(net(x.double() if exact else x.to(memory_format=torch.channels_last)), y)
    loss.backward()
    return {name: weight.grad.double().cpu() for name, weight in net.named_parameters() if weight.grad is not None}


def compare_gradients(options: argparse.Namespace, folder: Path) -> None:
    torch.manual_seed(0)
    net = getattr(torchvision.models, options.net)()
    # From PyTorch's initial values a deep network is chaotic, and both sides' errors are as large as the gradient.
    for block in net.modules():
        if last := getattr(block, "bn3", getattr(block, "bn2", None)):
            nn.init.constant_(last.weight, 0.1)
    x, y = torch.randn(options.batch, 3, 224, 224), torch.randint(1000, (options.batch,))
    save_file(net.state_dict(), folder / "w.safetensors")
    np.save(folder / "x.npy", x.numpy())
    np.save(folder / "y.npy", y.numpy())
    # After one step, the velocity is the gradient.
    step = {"solver": "sgd", "momentum": 0.9, "batch": options.batch, "steps": 1}
    files = [
        "--weights",
        folder / "w.safetensors",
        "--data",
        f"{folder}/x.npy,{folder}/y.npy",
        "--out",
        folder / "o.talus",
    ]
    talus(options, "train", options.net, *files, "--set", "classes=1000", "--set", f"train={json.dumps(step)}")
    stored = load_file(folder / "o.talus")
    x, y = x.to(options.device), y.to(options.device)
    exact = torch_gradients(net, x, y, exact=True)
    sides = {"PyTorch": torch_gradients(net, x, y, exact=False)}
    sides["talus"] = {name: stored[f"solver/velocity/{name}"].double() for name in exact}
    errors = {
        side: [float((found[name] - right).norm() / right.norm()) for name, right in exact.items()]
        for side, found in sides.items()
    }
    for side, found in errors.items():
        print(f"{options.net}, {side}: median error {statistics.median(found):.4f}, worst {max(found):.4f}")
    ratio, name = max((a / b, name) for a, b, name in zip(errors["talus"], errors["PyTorch"], exact, strict=True))
    print(f"talus's error is at most {ratio:.2f} of PyTorch's, in {name}")


def read_split(prefix: str, device: str) -> tuple[torch.Tensor, torch.Tensor]:
    folder = Path(os.environ.get("TALUS_DATA", "/usr/share/datasets")) / "fashion-mnist"

    def read(name: str, header: int) -> torch.Tensor:
        contents = gzip.decompress((folder / f"{prefix}-{name}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(contents[header:]), dtype=torch.uint8).to(device)

    return read("images-idx3", 16).view(-1, 1, 28, 28) / 255, read("labels-idx1", 8).long()


def train_in_torch(options: argparse.Namespace, seed: int) -> float:
    torch.manual_seed(seed)
    (x, y), (test_x, test_y) = read_split("train", options.device), read_split("t10k", options.device)
    net = torchvision.models.resnet18(num_classes=10)
    net.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
    nn.init.kaiming_normal_(net.conv1.weight, mode="fan_out")
    net.to(options.device, memory_format=torch.channels_last)
    batch = RECIPE["batch"]
    solver = torch.optim.SGD(net.parameters(), RECIPE["lr"], RECIPE["momentum"], weight_decay=RECIPE["weight_decay"])
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(solver, options.epochs * len(x) // batch)
    for _ in range(options.epochs):
        for items in torch.randperm(len(x), device=options.device).split(batch):
            with torch.autocast(options.device, torch.bfloat16):
                loss = nn.functional.cross_entropy(net(x[items]), y[items])
            solver.zero_grad()
            loss.backward()
            solver.step()
            schedule.step()
    with torch.no_grad(), torch.autocast(options.device, torch.bfloat16):
        return float((net.eval()(test_x).argmax(1) == test_y).float().mean())


def compare_training(options: argparse.Namespace, folder: Path) -> None:
    recipe = json.dumps(RECIPE | {"schedule": {"type": "cosine"}, "epochs": options.epochs})
    for seed in options.seeds:
        words = ["--data", "fashion-mnist", "--set", f"train={recipe}", "--seed", seed, "--out", folder / "o.talus"]
        ours = talus(options, "train", "resnet18", *words)["accuracy"]
        print(f"seed {seed}: talus {ours:.2%}, PyTorch {train_in_torch(options, seed):.2%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["gradients", "training"])
    parser.add_argument("net", nargs="?", default="resnet50", choices=["resnet18", "resnet50"])
    parser.add_argument("--batch", type=int, default=96, help="for gradients")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--talus", type=Path, default=Path(__file__).parent.parent / "build/talus")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (compare_gradients if options.job == "gradients" else compare_training)(options, Path(folder))


if __name__ == "__main__":
    main()
