"""Checks PyTorch's ONNX exports of well-known networks: talus must give ONNX Runtime's results to 1e-4.

Usage: python bench/onnx_exports.py [--talus PATH] [--exporter torchscript|dynamo] [NETWORK...]
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import nn
from torch.nn import functional
from torchvision import models

TOLERANCE = 1e-4
Module: Any = nn.Module  # untyped where PyTorch is absent


def double_convolution(before: int, after: int) -> Any:
    layers = [(nn.Conv2d(width, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU()) for width in (before, after)]
    return nn.Sequential(*layers[0], *layers[1])


class UNet(Module):  # type: ignore[misc]
    """One step up is a transposed convolution and one is bilinear, each padded to the size of what it joins."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList([double_convolution(*widths) for widths in ((3, 16), (16, 32), (32, 64))])
        self.up = nn.ModuleList(
            [nn.ConvTranspose2d(64, 32, 2, 2), nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True)]
        )
        self.mix = nn.ModuleList([double_convolution(64, 32), double_convolution(48, 16)])
        self.head = nn.Conv2d(16, 2, 1)

    def forward(self, x: Any) -> Any:
        skips = [self.down[0](x)]
        for block in self.down[1:]:
            skips.append(block(functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for up, mix in zip(self.up, self.mix, strict=True):
            x, skip = up(x), skips.pop()
            x = functional.pad(x, [0, skip.size(3) - x.size(3), 0, skip.size(2) - x.size(2)])
            x = mix(torch.cat([skip, x], 1))
        return self.head(x)


class Text(Module):  # type: ignore[misc]
    """An embedding, a bidirectional LSTM of two layers, and a transformer's encoder layer."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(50, 16)
        self.lstm = nn.LSTM(16, 8, 2, batch_first=True, bidirectional=True)
        self.encoder = nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True)
        self.head = nn.Linear(16, 3)

    def forward(self, x: Any) -> Any:
        return self.head(self.encoder(self.lstm(self.embedding(x))[0])[:, -1])


def assorted() -> Any:
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1, padding_mode="reflect"),
        nn.GroupNorm(2, 8),
        nn.PReLU(8),
        nn.AvgPool2d(3, 2, 1, ceil_mode=True),
        nn.InstanceNorm2d(8, affine=True),
        nn.SiLU(),
        nn.PixelShuffle(2),
        nn.Upsample(scale_factor=1.5, mode="bicubic"),
        nn.Hardswish(),
        nn.Flatten(),
        nn.LogSoftmax(1),
    )


# Each with the side of its images, or 0 for tokens.
NETWORKS: dict[str, tuple[Callable[[], Any], int]] = {
    "resnet18": (models.resnet18, 64),
    "vgg11": (models.vgg11, 224),
    "googlenet": (lambda: models.googlenet(aux_logits=False, init_weights=False, transform_input=True), 64),
    "mobilenet_v2": (models.mobilenet_v2, 64),
    "squeezenet": (models.squeezenet1_1, 64),
    "densenet121": (models.densenet121, 64),
    "unet": (UNet, 45),
    "shufflenet": (models.shufflenet_v2_x0_5, 64),
    "vit": (lambda: models.VisionTransformer(32, 8, 2, 2, 32, 64), 32),
    "text": (Text, 0),
    "assorted": (assorted, 16),
}


def draw(items: int, side: int) -> Any:
    return torch.randn(items, 3, side, side) if side else torch.randint(50, (items, 7))


def build(name: str) -> Any:
    """With real statistics and no weights of zero, or some networks would give zeros whatever went wrong."""
    make, side = NETWORKS[name]
    network = make()
    normalisations = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    with torch.no_grad():
        for parameter in network.parameters():
            if not parameter.any():
                parameter.normal_(0, 0.1)
        for module in normalisations:
            module.momentum = 1.0
        if normalisations:
            network(draw(8, side))
    return network.eval()


def compare(talus: Path, name: str, exporter: str, folder: Path) -> float:
    """The largest difference, as a part of the largest output. The batch is not the one that was exported."""
    torch.manual_seed(0)
    side, path = NETWORKS[name][1], folder / "model.onnx"
    options: dict[str, Any] = {"dynamo": False, "dynamic_axes": {"x": {0: "batch"}}}
    if exporter == "dynamo":
        options = {"dynamic_shapes": ({0: "batch"},), "verbose": False}
    torch.onnx.export(build(name), (draw(2, side),), path, input_names=["x"], **options)
    x = draw(3, side).numpy()
    np.save(folder / "x.npy", x)
    expected = onnxruntime.InferenceSession(path).run(None, {"x": x})[0]
    if subprocess.run([talus, "predict", path, folder / "x.npy", "--out", folder / "y.npy"], check=False).returncode:
        return float("inf")
    return float(np.abs(np.load(folder / "y.npy") - expected).max() / np.abs(expected).max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(NETWORKS))
    parser.add_argument("--talus", type=Path, default=Path("build/talus"))
    parser.add_argument("--exporter", choices=["torchscript", "dynamo"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    failed = False
    for exporter in [arguments.exporter] if arguments.exporter else ["torchscript", "dynamo"]:
        for name in arguments.networks:
            with tempfile.TemporaryDirectory() as folder:
                error = compare(arguments.talus, name, exporter, Path(folder))
            failed |= not error <= TOLERANCE
            print(f"{exporter:12} {name:14} {error:.1e}{'' if error <= TOLERANCE else '  FAILED'}", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
