"""The solver "lbfgs", talus bench lbfgs, and the minimiser's examples."""

import re
import subprocess

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

LINEAR = {"layers": [{"type": "dense", "name": "scores", "units": 3}], "loss": "cross_entropy"}


def softmax_gradient(job):
    """Of the mean loss at the trained weights, by NumPy: for the weights, with the bias as a last column."""
    tensors = load_file(job.out)
    weights = np.c_[tensors["scores.weight"], tensors["scores.bias"]]
    x = np.c_[job.x.reshape(40, -1) / 255, np.ones(40)]
    scores = np.exp(x @ weights.T)
    return weights, (scores / scores.sum(axis=1, keepdims=True) - np.eye(3)[job.y]).T @ x / 40


@pytest.mark.parametrize(("regulariser", "on_host"), [("l2", 0), ("l1", 0), ("l2", 1)])
def test_a_linear_model_reaches_its_optimum(job, quick_device, regulariser, on_host):
    train = {"solver": "lbfgs", "weight_decay": 0.02, "regulariser": regulariser, "batch": 16, "steps": 500}
    model = job.write_model("linear.json", {**LINEAR, "train": train})
    run = job.train("--device", quick_device, "--dtype", "f64", model=model, env={"TALUS_DATA_ON_HOST": on_host})
    assert f"lbfgs ends at step {run['steps']}: converged" in run["stderr"]
    weights, gradient = softmax_gradient(job)
    if regulariser == "l2":
        np.testing.assert_allclose(gradient, -0.02 * weights, atol=2e-5)
    else:
        assert (weights == 0).mean() > 0.5
        np.testing.assert_allclose(gradient[weights != 0], -0.02 * np.sign(weights[weights != 0]), atol=2e-5)
        assert np.abs(gradient).max() < 0.02 + 2e-5


def test_a_network_learns_and_resumes(job, quick_device):
    flags = "--solver", "lbfgs", "--device", quick_device, "--test", job.data, "--log", job.folder / "log.csv"
    assert job.train(*flags, "--steps", 3, "--report-every", 1)["steps"] == 3
    run = job.train(*flags, "--steps", 12, "--report-every", 1, "--resume", job.out)
    assert run["accuracy"] == 1
    losses = np.genfromtxt(job.folder / "log.csv", delimiter=",", names=True)["loss"]
    assert losses[-1] < losses[0] / 2


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--augment", "flip"], "the same data"), (["--set", "train.gradient_scale=0"], "needs a gradient")],
)
def test_what_the_solver_cannot_do_is_refused(job, flags, words):
    assert words in job.train("--solver", "lbfgs", *flags, status=2)["error"]


def test_a_first_loss_that_is_not_finite_is_divergence(job):
    assert "at step 1" in job.train("--solver", "lbfgs", "--scale", 3e38, status=1)["error"]


@pytest.mark.parametrize(("flags", "least"), [([], 0), (["--bounded"], 0.04), (["--dtype", "f32", "--history", 20], 0)])
def test_the_benchmark_minimises(talus, quick_device, flags, least):
    """Each pair starts at about 25, and its bound keeps it from going below (1 - 0.8)^2."""
    row = talus.json("bench", "lbfgs", 1000, "--device", quick_device, "--threads", 1, *flags)
    assert row["iterations"] == 30
    assert min(row["ms"], row["mean_ms"], row["setup_s"], row["peak_gib"]) > 0
    assert least <= row["f"] / 500 < 2


@pytest.mark.parametrize("size", ["0", "7", "1e6", "many", "99999999999999999999"])
def test_the_benchmark_refuses_other_sizes(talus, size):
    assert "an even number" in talus("bench", "lbfgs", size, status=2).stderr


def run_example(build, name, *arguments):
    return subprocess.run([build / f"example_{name}", *arguments], capture_output=True, text=True, check=True).stdout


def test_the_example_of_rosenbrock(build, root):
    assert "converged at (1.0000, 1.0000)" in run_example(build, "rosenbrock")
    source = (root / "examples/minimize/rosenbrock.c").read_text()
    assert source[source.index("#include") :] in (root / "docs/minimising.md").read_text()


def test_the_example_of_l1_finds_the_true_features(build):
    assert re.findall(r"feature (\d+)", run_example(build, "logistic")) == ["3", "14", "15", "65", "92"]


def test_the_example_of_denoising_makes_the_manuals_picture(build, root, quick_device, tmp_path, monkeypatch):
    monkeypatch.setenv("TALUS_DEVICE", quick_device)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    before, after = map(float, re.findall(r"([\d.]+) dB", run_example(build, "denoise", tmp_path / "out.png")))
    assert after > before + 12
    made, shown = (np.asarray(Image.open(path), float) for path in (tmp_path / "out.png", root / "docs/denoised.png"))
    assert np.abs(made - shown).max() <= 2
