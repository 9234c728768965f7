"""Checks talus against PyTorch with ResNet-50's pretrained weights (talus fetch timm/resnet50.a1_in1k).

Usage: python bench/pretrained.py WEIGHTS top PHOTO   the same top five from the same photo
       python bench/pretrained.py WEIGHTS tune        fine-tuning on a folder of images ends within a point
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torchvision import datasets, models, transforms

RESIZE, CROP, MEAN, DEVIATION = 235, 224, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
RATE, MOMENTUM, DECAY, BATCH = 0.02, 0.9, 1e-4, 64  # resnet50's own recipe, with a cosine schedule


def run(talus: Path, *words: object) -> Any:
    return json.loads(subprocess.run([talus, *map(str, words), "--json"], stdout=subprocess.PIPE, check=True).stdout)


def pretrained(weights: Path) -> Any:
    network = models.resnet50()
    network.load_state_dict(load_file(weights))
    return network.eval()


def preparation(side: int) -> Any:
    resize = transforms.Resize(RESIZE * side // CROP, transforms.InterpolationMode.BICUBIC)
    steps = [resize, transforms.CenterCrop(side), transforms.ToTensor(), transforms.Normalize(MEAN, DEVIATION)]
    return transforms.Compose(steps)


def top_five(arguments: argparse.Namespace) -> bool:
    found = run(arguments.talus, "predict", "resnet50", "--weights", arguments.weights, arguments.photo, "--top", 5)
    with torch.no_grad():
        x = preparation(CROP)(Image.open(arguments.photo).convert("RGB"))
        scores, classes = pretrained(arguments.weights)(x[None])[0].softmax(0).topk(5)
    for best, index, score in zip(found["predictions"][0], classes, scores, strict=True):
        print(f"talus {best['index']:4} {best['score']:.5f}   PyTorch {index:4} {score:.5f}")
    return bool([best["index"] for best in found["predictions"][0]] == classes.tolist())


def write_photos(folder: Path, split: str, count: int) -> Path:
    """The first images of a part of Fashion-MNIST, in a folder for each class."""
    source = Path(os.environ.get("TALUS_DATA") or "/usr/share/datasets") / "fashion-mnist"
    images, labels = (
        np.frombuffer(gzip.decompress((source / f"{split}-{kind}-ubyte.gz").read_bytes()), np.uint8, offset=offset)
        for kind, offset in (("images-idx3", 16), ("labels-idx1", 8))
    )
    for i, image in enumerate(images.reshape(-1, 28, 28)[:count]):
        (folder / split / f"kind{labels[i]}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / split / f"kind{labels[i]}/{i}.png")
    return folder / split


def tune_in_pytorch(arguments: argparse.Namespace, train: Path, test: Path) -> float:
    """The backbone is frozen, statistics and all, so its features are computed once."""
    backbone = pretrained(arguments.weights)
    backbone.fc = torch.nn.Identity()

    def features(folder: Path) -> tuple[Any, Any]:
        photos = datasets.ImageFolder(folder, preparation(arguments.side))
        with torch.no_grad():
            parts = [backbone(x) for x, _ in torch.utils.data.DataLoader(photos, BATCH)]
        return torch.cat(parts), torch.tensor(photos.targets)

    x, y = features(train)
    head = torch.nn.Linear(x.shape[1], int(y.max()) + 1)
    solver = torch.optim.SGD(head.parameters(), RATE, MOMENTUM, weight_decay=DECAY)
    batches = [batch for _ in range(arguments.epochs) for batch in torch.randperm(len(x)).split(BATCH)]
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(solver, len(batches))
    for batch in batches:
        solver.zero_grad()
        torch.nn.functional.cross_entropy(head(x[batch]), y[batch]).backward()
        solver.step()
        schedule.step()
    x, y = features(test)
    return float((head(x).argmax(1) == y).float().mean())


def tune(arguments: argparse.Namespace) -> bool:
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train, test = write_photos(folder, "train", arguments.train), write_photos(folder, "t10k", arguments.test)
        flags = ["--weights", arguments.weights, "--data", train, "--test", test, "--freeze", "backbone"]
        flags += ["--input-shape", f"3x{arguments.side}x{arguments.side}", "--epochs", arguments.epochs]
        ours = run(arguments.talus, "train", "resnet50", *flags, "--out", folder / "tuned.talus")["accuracy"]
        theirs = tune_in_pytorch(arguments, train, test)
    print(f"talus {ours:.2%}   PyTorch {theirs:.2%}")
    return bool(abs(ours - theirs) <= 0.01)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("check", choices=["top", "tune"])
    parser.add_argument("photo", type=Path, nargs="?")
    parser.add_argument("--talus", type=Path, default=Path("build/talus"))
    for flag, default in (("--side", 64), ("--epochs", 5), ("--train", 640), ("--test", 1000)):
        parser.add_argument(flag, type=int, default=default)
    arguments = parser.parse_args()
    return not (top_five if arguments.check == "top" else tune)(arguments)


if __name__ == "__main__":
    sys.exit(main())
