"""The seventeen networks that Marvin ships."""

import gzip
import json
import os

import numpy as np
import pytest

MNIST = ["lenet", "lenet_adadelta_solver", "lenet_deconv_autoencoder", "lenet_group_lrn_dropout_test_loss", "siamese"]

# Each one's input, and its parameters: by hand, or as published for Caffe's network of that name.
NETWORKS = {
    "lenet": ((1, 28, 28), 431_080),
    "lenet_adadelta_solver": ((1, 28, 28), 431_080),
    "lenet_deconv_autoencoder": ((1, 28, 28), 656 + 2596 + 144_250 + 7530 + 7750 + 144_004 + 4628 + 5),
    "lenet_group_lrn_dropout_test_loss": ((1, 28, 28), 431_080 - 12_500),
    "siamese": ((1, 28, 28), 431_080 + 22),
    "3dshapenets": ((1, 30, 30, 30), 4032 + 27_680 + 884_864 + 5160),
    "FCN32s": ((3, 480, 640), 134_260_544 + 8194 + 16_386),
    "FCN16s": ((3, 480, 640), 134_260_544 + 8194 + 66 + 1026 + 4098),
    "FCN8s": ((3, 480, 640), 134_260_544 + 8194 + 66 + 1026 + 66 + 514 + 1026),
    "alexnet": ((3, 227, 227), 60_965_224 - 883 * 4097),
    "alexnet_imagenet": ((3, 227, 227), 60_965_224),
    "alexnet_imagenet_webcam": ((3, 227, 227), 60_965_224),
    "alexnet_places": ((3, 227, 227), 60_965_224 - 795 * 4097),
    "googlenet_imagenet": ((3, 224, 224), 13_378_280),
    "googlenet_places": ((3, 224, 224), 13_378_280 - 795 * 1025),
    "vgg16_imagenet": ((3, 224, 224), 138_357_544),
    "vgg19_imagenet": ((3, 224, 224), 143_667_240),
}
QUICK = [*MNIST, "3dshapenets"]
THOROUGH = os.environ.get("TALUS_TEST_THOROUGH")


@pytest.fixture(scope="module")
def files(shared):
    found = {path.stem: path for path in (shared / "data/marvin").rglob("*.json")}
    assert found.keys() == NETWORKS.keys()
    return found


def settings(section, values):
    return [word for key, value in values.items() for word in ("--set", f"{section}.{key}={value}")]


def inspect(folder, files, name):
    return folder.json("inspect", files[name], "--input-shape", "x".join(map(str, NETWORKS[name][0])))


def test_all_infer_their_shapes_with_no_data_file(folder, files):
    for name, (_, parameters) in NETWORKS.items():
        assert inspect(folder, files, name)["parameters"] == parameters, name


def test_alexnets_receptive_fields(folder, files):
    expected = {"conv1": (11, 4, 0), "pool1": (19, 8, 0), "conv2": (51, 8, -16), "pool2": (67, 16, -16)}
    expected |= {"conv3": (99, 16, -32), "conv4": (131, 16, -48), "conv5": (163, 16, -64), "pool5": (195, 32, -64)}
    layers = {layer["name"]: layer for layer in inspect(folder, files, "alexnet_imagenet")["layers"]}
    for name, figures in (expected | {"fc6": (355, 0, 0)}).items():
        assert [layers[name][key] for key in ("field", "stride", "offset")] == [[each] * 2 for each in figures], name


def test_alexnet_predicts_with_dropout_as_the_identity(folder, files):
    """On a small input, so that the weights are small."""
    flags = settings("layers", {"dataTest.dim": [1, 3, 67, 67], "fc6.num_output": 64, "fc7.num_output": 32})
    network, x = files["alexnet_imagenet_webcam"], folder.write("x.tensor", folder.normal(1, 3, 67, 67))
    tensors = [each for each in folder.json("inspect", network, *flags)["tensors"] if each["name"] != "data.mean"]
    folder.write("w.marvin", [(each["name"], folder.normal(*each["shape"]) / 30) for each in tensors])
    relu, dropped, probabilities = (
        folder.json("predict", network, x, "--weights", "w.marvin", *flags, *output)["outputs"]
        for output in (["--output", "relu7"], ["--output", "drop7"], [])
    )
    assert relu == dropped
    assert np.count_nonzero(relu) > 4
    assert np.sum(probabilities) == pytest.approx(1, abs=1e-5)


def with_loss(definition):
    """Those that only predict get a loss on their last response."""
    layers = definition["layers"]
    if not any(layer["type"] == "Loss" for layer in layers):
        layers[0] = {"type": "MemoryData", "name": "d", "file_data": ["x", "y"], "out": ["data", "label"]}
        layers.append({"type": "Loss", "name": "l", "mode": "MultinomialLogistic", "in": [*layers[-1]["out"], "label"]})
    return definition


@pytest.mark.parametrize("name", NETWORKS)
def test_each_takes_a_step_on_generated_data(folder, files, name):
    if name not in QUICK and not THOROUGH:
        pytest.skip("it is large; set TALUS_TEST_THOROUGH")
    (folder.path / "net.json").write_text(json.dumps(with_loss(json.loads(files[name].read_text()))))
    shape = NETWORKS[name][0]
    labels = (1, *shape[1:]) if "FCN" in name else (117,) if name == "alexnet" else (1,)
    data = (
        f"{folder.write('x', folder.normal(1, *shape))},{folder.write('y', folder.random.integers(0, 2, (1, *labels)))}"
    )
    result = folder.json("train", "net.json", "--data", data, "--batch", 1, "--steps", 1, "--out", "/dev/null")
    assert result["steps"] == 1
    assert 0 <= result["loss"] < 1000


@pytest.mark.slow
@pytest.mark.parametrize("name", MNIST)
def test_the_mnist_networks_learn_fashion_mnist(folder, files, fashion_mnist, name):
    """With files as Marvin's own script makes them. The quick form learns one small batch."""
    items = 60_000 if THOROUGH else 8
    with gzip.open(fashion_mnist / "train-images-idx3-ubyte.gz") as file:
        x = np.frombuffer(file.read(16 + items * 784)[16:], np.uint8).reshape(-1, 1, 28, 28) / np.float32(256)
    with gzip.open(fashion_mnist / "train-labels-idx1-ubyte.gz") as file:
        y = np.frombuffer(file.read(8 + items)[8:], np.uint8).reshape(-1, 1, 1, 1).astype(np.float32)
    (folder.path / "examples/mnist").mkdir(parents=True)
    for part in "train", "test":
        folder.write(f"examples/mnist/{part}-images.tensor", x)
        folder.write(f"examples/mnist/{part}-labels.tensor", y)
    steps = 2000 if THOROUGH else 50 if "autoencoder" in name else 6 if "group" in name else 12
    flags = settings("train", {"max_iter": steps, "display_iter": steps // 2, "test_iter": 0})
    if not THOROUGH:
        flags += settings("layers", {f"{i}.batch_size": items for i in range(2)})
    printed = folder.run("marvin", "train", files[name], *flags).stdout
    losses = [float(line.split("loss = ")[1].split()[0]) for line in printed.splitlines() if "learning_rate" in line]
    assert losses[-1] < 0.9 * losses[0]
