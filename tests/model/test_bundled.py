"""The bundled models, the examples, and the sample in the manual of layers."""

import gzip
import hashlib
import json
import re
import subprocess

import numpy as np
import pytest

PYTORCH_PARAMETERS = {
    "voxnet": 2_388_392,
    "alexnet": 60_965_224,
    "vgg16": 138_357_544,
    "googlenet": 6_624_904,
    "resnet18": 11_689_512,
    "resnet50": 25_557_032,
}


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("TALUS_DEVICE", "cpu")


@pytest.fixture(scope="module")
def clothes(fashion_mnist, tmp_path_factory):
    """Files of 2,000 images and their labels."""
    folder = tmp_path_factory.mktemp("clothes")
    with gzip.open(fashion_mnist / "t10k-images-idx3-ubyte.gz") as file:
        np.save(folder / "x.npy", np.frombuffer(file.read(16 + 2000 * 784), np.uint8, offset=16).reshape(-1, 28, 28))
    with gzip.open(fashion_mnist / "t10k-labels-idx1-ubyte.gz") as file:
        np.save(folder / "y.npy", np.frombuffer(file.read(8 + 2000), np.uint8, offset=8))
    return folder / "x.npy", folder / "y.npy"


@pytest.fixture
def learn(talus, clothes, tmp_path):
    """Trains a model briefly, and gives what it then predicts."""

    def run(model, *flags):
        out = tmp_path / "net.talus"
        talus("train", model, "--data", ",".join(map(str, clothes)), "--out", out, "--threads", 1, *flags)
        talus("predict", out, clothes[0], "--out", tmp_path / "result.npy", "--threads", 1)
        return np.load(tmp_path / "result.npy")

    return run


@pytest.mark.parametrize("name", PYTORCH_PARAMETERS)
def test_models_have_pytorchs_tensors(root, talus, name):
    described = talus.json("inspect", name)
    assert described["parameters"] == PYTORCH_PARAMETERS[name]
    digest = json.loads((root / "tests/model/bundled.json").read_text()).get(name)
    shapes = {tensor["name"]: tensor["shape"] for tensor in described["tensors"]}
    assert digest in {None, hashlib.sha256(json.dumps(shapes, sort_keys=True).encode()).hexdigest()}


@pytest.mark.parametrize("name", ["convnet", "resnet18", "resnet50", "googlenet"])
def test_classifiers_fit_small_images(talus, name):
    assert talus.json("inspect", name, "--input-shape", "1x28x28", "--set", "classes=7")["layers"][-1]["shape"] == [7]


@pytest.mark.parametrize(("name", "extents"), [("unet", [37, 50]), ("unet", [1, 3]), ("unet3d", [9, 16, 21])])
def test_a_unet_keeps_any_size(talus, name, extents):
    described = talus.json("inspect", name, "--input-shape", "x".join(map(str, [1, *extents])))
    assert described["layers"][-1]["shape"] == [2, *extents]


@pytest.mark.slow
def test_the_siamese_net_puts_a_class_together(root, learn, clothes):
    places, labels = learn(root / "examples/siamese.json", "--steps", 100, "--batch", 64), np.load(clothes[1])
    distances = np.linalg.norm(places[:300, None] - places[:300], axis=2)
    same = labels[:300, None] == labels[:300]
    assert distances[same].mean() < 0.45 * distances[~same].mean()


@pytest.mark.parametrize("name", ["denoiser", "vae"])
@pytest.mark.slow
def test_the_auto_encoders_beat_the_mean_image(root, learn, clothes, name):
    images = np.load(clothes[0])[:, None] / 255
    restored = learn(root / f"examples/{name}.json", "--steps", 120, "--batch", 32)
    assert np.mean((restored - images) ** 2) < 0.6 * images.var(axis=0).mean()


@pytest.mark.slow
def test_the_lstm_continues_a_text(build, tmp_path):
    line = "one two three, four five. "
    (tmp_path / "text").write_text(line * 10)
    run = subprocess.run([build / "example_text", tmp_path / "text", "80"], capture_output=True, text=True, check=True)
    assert run.stdout.count(line) >= 12


@pytest.mark.slow
def test_the_3d_unet_finds_the_solids(build):
    printed = subprocess.run([build / "example_volumes", "60", "8"], capture_output=True, text=True, check=True).stdout
    assert float(re.findall(r"background ([\d.]+)", printed)[0]) > 0.96


def test_the_manuals_sample_loads(root, talus):
    (sample,) = re.findall(r"```json\n(.*?)```", (root / "docs/layers.md").read_text(), re.DOTALL)
    assert talus.json("inspect", "/dev/stdin", input=sample)["layers"][-1]["shape"] == [256, 64]
