"""These tests import the package that the build under test holds in python/."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ.get("TALUS_BUILD") or Path(__file__).resolve().parents[2] / "build").resolve()
if (BUILD / "python/talus/_native.abi3.so").exists():
    sys.path.insert(0, str(BUILD / "python"))
elif "python" not in os.environ.get("TALUS_TEST_REQUIRE", "") or "sanitize" in BUILD.name:
    pytest.skip(f"{BUILD} has no Python package; build the target talus_python", allow_module_level=True)


@pytest.fixture(autouse=True)
def _on_the_cpu(monkeypatch, tmp_path):
    monkeypatch.setenv("TALUS_DEVICE", "cpu")
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def points():
    """Points, and whether their two coordinates have one sign."""
    x = np.random.default_rng(0).normal(size=(300, 2)).astype(np.float32)
    return x, (x[:, 0] * x[:, 1] > 0).astype(np.int64)


@pytest.fixture(scope="session")
def definition():
    layers = [
        {"type": "dense", "name": "hidden", "units": 16, "activation": "relu"},
        {"type": "dense", "name": "last", "units": 2},
    ]
    return {"input": [2], "layers": layers, "loss": "cross_entropy", "train": {"lr": 0.03, "batch": 50, "steps": 300}}


@pytest.fixture(scope="session")
def forward():
    """That network in NumPy."""

    def probabilities(model, x):
        w = model.parameters()
        hidden = np.maximum(x.astype(np.float64) @ w["hidden.weight"].T + w["hidden.bias"], 0)
        scores = np.exp(hidden @ w["last.weight"].T + w["last.bias"])
        return scores / scores.sum(axis=1, keepdims=True)

    return probabilities
