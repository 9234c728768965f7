"""The benchmark networks as PyTorch modules: the definition both sides are timed on."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torchvision
from torch import nn


def mlp() -> nn.Module:
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(784, 512), nn.ReLU(),
        nn.Linear(512, 512), nn.ReLU(),
        nn.Linear(512, 10),
    )  # fmt: skip


def lenet() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 20, 5), nn.MaxPool2d(2),
        nn.Conv2d(20, 50, 5), nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(800, 500), nn.ReLU(),
        nn.Linear(500, 10),
    )  # fmt: skip


def mixed() -> nn.Module:
    """mixed.json: other sizes and another order, to show that talus's fusion is not fitted to the two above."""
    return nn.Sequential(
        nn.Conv2d(3, 24, 3, padding=1), nn.ReLU(),
        nn.Conv2d(24, 48, 3, stride=2, padding=1), nn.AvgPool2d(2), nn.ReLU(), nn.Dropout(0.25),
        nn.Conv2d(48, 80, 3), nn.MaxPool2d(2), nn.ReLU(),
        nn.Flatten(),
        nn.Linear(720, 200), nn.ReLU(), nn.Dropout(0.5),
        nn.Linear(200, 10),
    )  # fmt: skip


def alexnet() -> nn.Module:
    """The 227-pixel original: two groups, local response normalisation, dropout."""
    return nn.Sequential(
        nn.Conv2d(3, 96, 11, stride=4), nn.ReLU(), nn.LocalResponseNorm(5), nn.MaxPool2d(3, 2),
        nn.Conv2d(96, 256, 5, padding=2, groups=2), nn.ReLU(), nn.LocalResponseNorm(5), nn.MaxPool2d(3, 2),
        nn.Conv2d(256, 384, 3, padding=1), nn.ReLU(),
        nn.Conv2d(384, 384, 3, padding=1, groups=2), nn.ReLU(),
        nn.Conv2d(384, 256, 3, padding=1, groups=2), nn.ReLU(), nn.MaxPool2d(3, 2),
        nn.Flatten(),
        nn.Linear(9216, 4096), nn.ReLU(), nn.Dropout(),
        nn.Linear(4096, 4096), nn.ReLU(), nn.Dropout(),
        nn.Linear(4096, 1000),
    )  # fmt: skip


def voxnet() -> nn.Module:
    """A volumetric classifier on 32x32x32 occupancy grids."""
    return nn.Sequential(
        nn.Conv3d(1, 32, 5, stride=2), nn.ReLU(),
        nn.Conv3d(32, 64, 3), nn.ReLU(), nn.MaxPool3d(2),
        nn.Conv3d(64, 128, 3), nn.ReLU(),
        nn.Flatten(),
        nn.Linear(8192, 256), nn.ReLU(),
        nn.Linear(256, 40),
    )  # fmt: skip


def googlenet() -> nn.Module:
    """torchvision's form: batch normalisation, no LRN, no auxiliary heads."""
    return torchvision.models.googlenet(aux_logits=False, init_weights=False)


class Recurrent(nn.Module):  # type: ignore[misc, unused-ignore]
    """lstm256.json and lstm512.json: sequences of [features, steps], classified by their last state."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(128, units)
        self.head = nn.Linear(units, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(x.permute(2, 0, 1))[0][-1])


def decoder() -> nn.Module:
    """decoder.json: nearly all its work is strided deconvolution."""
    return nn.Sequential(
        nn.ConvTranspose2d(256, 128, 4, stride=2, padding=1), nn.ReLU(),
        nn.ConvTranspose2d(128, 64, 3, stride=2, padding=1, output_padding=1), nn.ReLU(),
        nn.ConvTranspose2d(64, 32, 2, stride=2), nn.ReLU(),
        nn.AvgPool2d(8),
        nn.Flatten(),
        nn.Linear(2048, 10),
    )  # fmt: skip


def volumes() -> nn.Module:
    """volumes.json: 3-D convolution down and up, as in a U-Net, on a few large items."""
    return nn.Sequential(
        nn.Conv3d(1, 32, 3, padding=1), nn.ReLU(),
        nn.Conv3d(32, 64, 3, stride=2, padding=1), nn.ReLU(),
        nn.Conv3d(64, 64, 3, padding=1), nn.ReLU(),
        nn.ConvTranspose3d(64, 32, 2, stride=2), nn.ReLU(),
        nn.Conv3d(32, 32, 3, padding=1), nn.ReLU(),
        nn.AvgPool3d(4),
        nn.Flatten(),
        nn.Linear(16384, 10),
    )  # fmt: skip


class Net(NamedTuple):
    build: Callable[[], nn.Module]
    shape: tuple[int, ...]
    classes: int
    gpu_batch: int
    cpu_batch: int


NETS = {
    "mlp": Net(mlp, (1, 28, 28), 10, 128, 128),
    "lenet": Net(lenet, (1, 28, 28), 10, 64, 64),
    "mixed": Net(mixed, (3, 32, 32), 10, 96, 96),
    "lstm256": Net(lambda: Recurrent(256), (128, 100), 10, 64, 64),
    "lstm512": Net(lambda: Recurrent(512), (128, 100), 10, 64, 64),
    "decoder": Net(decoder, (256, 8, 8), 10, 128, 32),
    "volumes": Net(volumes, (1, 32, 32, 32), 10, 16, 2),
    "voxnet": Net(voxnet, (1, 32, 32, 32), 40, 128, 16),
    "alexnet": Net(alexnet, (3, 227, 227), 1000, 256, 32),
    "vgg16": Net(torchvision.models.vgg16, (3, 224, 224), 1000, 128, 4),
    "googlenet": Net(googlenet, (3, 224, 224), 1000, 256, 16),
    "resnet18": Net(torchvision.models.resnet18, (3, 224, 224), 1000, 256, 16),
    "resnet50": Net(torchvision.models.resnet50, (3, 224, 224), 1000, 256, 16),
}
