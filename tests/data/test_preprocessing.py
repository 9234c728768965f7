"""Scales, means and geometry outside training, against NumPy and Pillow."""

import numpy as np
import pytest
from PIL import Image

X = np.random.default_rng(0).integers(0, 256, (4, 3, 9, 12), dtype=np.uint8)


@pytest.fixture(autouse=True)
def inputs(bench):
    np.save(bench.folder / "x.npy", X)


def test_the_crop_comes_first_and_then_each_scale(bench):
    mean_image = np.random.default_rng(1).normal(100, 20, (3, 6, 6))
    np.save(bench.folder / "mean.npy", mean_image)
    stated = {"crop": 6, "mean_file": "mean.npy", "scale": [1, 2, 3], "mean": 5, "deviation": [2, 4, 8]}
    expected = ((X[:, :, 2:8, 3:9] - mean_image) * np.reshape([1, 2, 3], (3, 1, 1)) - 5) / np.reshape(
        [2, 4, 8], (3, 1, 1)
    )
    np.testing.assert_allclose(bench.seen("x.npy", preprocessing=stated), expected, atol=1e-4)
    np.save(bench.folder / "last.npy", X[0].transpose(1, 2, 0))
    np.testing.assert_allclose(bench.seen("last.npy", shape=[3, 6, 6], preprocessing=stated), expected[:1], atol=1e-4)


def test_values_that_are_scaled_already_are_pointed_out(bench):
    np.save(bench.folder / "unit.npy", X / 255)
    model = bench.model({"preprocessing": {"scale": 1 / 255, "mean": 0.5}, "layers": [{"type": "identity"}]})
    assert "add --scale 1" in bench("predict", model, "unit.npy").stderr
    assert "within 1" not in bench("predict", model, "unit.npy", "--scale", 1, "--out", "seen.npy").stderr
    np.testing.assert_allclose(np.load(bench.folder / "seen.npy"), X / 255 - 0.5, atol=1e-6)


def test_arrays_are_enlarged_as_pillow_does(bench):
    expected = [
        [Image.fromarray(plane.astype("f4")).resize((29, 20), Image.Resampling.BILINEAR) for plane in item]
        for item in X
    ]
    seen = bench.seen("x.npy", shape=[3, 20, 29], preprocessing={"resize": [20, 29]})
    np.testing.assert_allclose(seen, np.array(expected), atol=1e-3)


def test_a_mean_image_is_worked_out_and_stored(bench):
    np.save(bench.folder / "y.npy", np.arange(4) % 2)
    bench.trained("x.npy,y.npy", "--set", "preprocessing.mean_image=true", "--lr", 1e-6)
    seen = bench.json("predict", "out.talus", "x.npy", "--output", "input")["outputs"]
    np.testing.assert_allclose(np.reshape(seen, X.shape), X - X.mean(axis=0), atol=1e-4)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--augment", "flips"], 'did you mean "flip"'),
        (["--augment", "shift=1.5"], "a whole number"),
        (["--augment", "resize=2"], "up to 1"),
        (["--set", "preprocessing.mean=[1,2]"], '"mean" lists 2, but the input 3x9x12 has 3'),
    ],
)
def test_faults_are_named(bench, flags, message):
    np.save(bench.folder / "y.npy", np.arange(4) % 2)
    assert message in bench.refused("x.npy,y.npy", *flags)
