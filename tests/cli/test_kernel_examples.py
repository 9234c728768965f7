"""The examples of examples/kernels/ against NumPy and SciPy, and talus bench triad and launch."""

import functools
import os
import re
import subprocess

import numpy as np
import pytest
from scipy import signal, stats


def saxpy(load):
    i = np.arange(100003)
    return 2.5 * i / 7 + i % 10


def mandelbrot(load):
    """In f32, with each fused product and sum rounded once."""

    def fused(a, b, c):
        return (a.astype(float) * b + c).astype(np.float32)

    cy, cx = np.meshgrid(1.25 - np.arange(320) / 128, np.arange(480) / 128 - 2.5, indexing="ij")
    counts, x, y = np.zeros(cx.size, int), np.zeros(cx.size, np.float32), np.zeros(cx.size, np.float32)
    inside = np.arange(cx.size)
    for _ in range(200):
        stays = fused(x, x, y * y) <= 4
        inside, x, y = inside[stays], x[stays], y[stays]
        counts[inside] += 1
        x, y = fused(x, x, fused(-y, y, cx.flat[inside])), fused(x + x, y, cy.flat[inside])
    return counts.reshape(cx.shape)


def life(load):
    board = np.zeros((108, 162), np.uint8)
    board[53:56, 80:83] = [[0, 1, 1], [1, 1, 0], [0, 1, 0]]
    for _ in range(600):
        near = sum(board[y : y + 106, x : x + 160] for y in range(3) for x in range(3))
        board[1:-1, 1:-1] = (near == 3) | ((near == 4) & (board[1:-1, 1:-1] == 1))
    return board


def nbody(load):
    bodies, velocities = load("nbody-start").astype(float)
    at, masses = bodies[:, :3], bodies[:, 3]
    for _ in range(40):
        squares = (at**2).sum(1)
        distances = squares[:, None] + squares + 0.01 - 2 * at @ at.T
        pulls = masses / (distances * np.sqrt(distances))
        velocities[:, :3] += 0.025 * (pulls @ at - pulls.sum(1)[:, None] * at)
        at += 0.025 * velocities[:, :3]
    return bodies


def black_scholes(load):
    spot, strike, years = load("black_scholes")[:3].astype(float)
    d1 = (np.log(spot / strike) + (0.05 + 0.2**2 / 2) * years) / (0.2 * np.sqrt(years))
    d2, discounted = d1 - 0.2 * np.sqrt(years), strike * np.exp(-0.05 * years)
    call = spot * stats.norm.cdf(d1) - discounted * stats.norm.cdf(d2)
    return np.stack([spot, strike, years, call, discounted * stats.norm.cdf(-d2) - spot * stats.norm.cdf(-d1)])


def convolution(load):
    y, x = np.mgrid[:5, :5]
    return signal.correlate2d(load("convolution-start"), (2 * x + y - 6) / 40, "valid")


def matmul(load):
    return (np.arange(150 * 203) % 17 - 8).reshape(150, 203) @ (np.arange(203 * 97) % 13 - 6).reshape(203, 97)


# As a share of the largest result. Those with 0 are the same to the bit on every device.
TOLERANCES = {saxpy: 2e-7, mandelbrot: 0, life: 0, nbody: 2e-5, black_scholes: 1e-6, convolution: 1e-6, matmul: 0}


@pytest.mark.optimised
@pytest.mark.parametrize("oracle", TOLERANCES, ids=lambda oracle: oracle.__name__)
def test_an_example_agrees_with_numpy(build, tmp_path, device, oracle, request):
    if oracle is not nbody:  # which has barriers, local memory and structs
        request.getfixturevalue("quick_device")
    name = oracle.__name__
    environment = {**os.environ, "TALUS_DEVICE": device}
    run = functools.partial(subprocess.run, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    printed = run([build / f"example_{name}"]).stdout
    assert f"{name} on {device}" in printed

    def load(stem):
        return np.load(tmp_path / f"{stem}.npy").squeeze()

    expected = oracle(load)
    np.testing.assert_allclose(load(name), expected, rtol=0, atol=TOLERANCES[oracle] * np.abs(expected).max())
    if oracle is saxpy:
        assert float(re.findall(r"sum is (\S+)", printed)[0]) == pytest.approx(expected.sum(), rel=1e-6)


def test_pictures_hold_their_pixels(build, tmp_path):
    image = pytest.importorskip("PIL.Image")
    for name in ("life", "mandelbrot"):
        subprocess.run([build / f"example_{name}"], cwd=tmp_path, capture_output=True, check=True)
    cells = np.load(tmp_path / "life.npy")[0, 1:-1, 1:-1]
    np.testing.assert_array_equal(np.asarray(image.open(tmp_path / "life.png"))[::3, ::3], np.where(cells, 255, 30))
    shares = np.load(tmp_path / "mandelbrot.npy")[0, :, :, None] % 200 / 200
    colours = np.asarray(image.open(tmp_path / "mandelbrot.png"))
    np.testing.assert_allclose(colours, 255 * shares ** np.array([0.9, 0.62, 0.34]), atol=1)


def samples(root, page):
    return re.findall(r"```c\n(.*?)```", (root / "docs" / page).read_text(), re.DOTALL)


RUNS_THE_KERNELS = """
#include <stdio.h>
#include <talus/talus.h>
int main(int count, char **words) {
    float lines[] = {0, 1, 2, 3, 10, 4}, sum[3];
    talus_context *on;
    talus_program *own, *adding;
    const talus_kernel *add;
    talus_argument all = talus_host(TALUS_F32, 6, lines);
    if (talus_context_open(NULL, &on) || talus_program_compile(on, words[1], NULL, &own) ||
        talus_scan(on, own, "compose", 3, all, all) || talus_program_compile(on, words[2], NULL, &adding) ||
        talus_program_find(adding, "add", &add) || TALUS_LAUNCH(on, add, (3), all, all, talus_host(TALUS_F32, 3, sum)))
        return fputs(talus_error(), stderr);
    printf("%g %g %g %g", lines[1], lines[3], lines[5], sum[1]);
}
"""


@pytest.mark.optimised
def test_the_manuals_samples_run(root, build, tmp_path):
    def run(source, *words):
        flags = [f"-I{root}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-ltalus"]
        subprocess.run(["cc", "-xc", "-", "-o", tmp_path / "sample", *flags], input=source, text=True, check=True)
        return subprocess.check_output([tmp_path / "sample", *words], text=True).strip()

    program, operator = samples(root, "algorithms.md")
    assert f"/* {run(program)} */" in program
    assert run(RUNS_THE_KERNELS, operator, *samples(root, "from-aparapi.md")) == "1 5 54 2"


@pytest.mark.optimised
@pytest.mark.parametrize(("kind", "dtype"), [("triad", "f32"), ("launch", "f64")])
def test_bench_times_a_kernel(talus, quick_device, kind, dtype):
    timed = talus.json("bench", kind, "--device", quick_device, "--dtype", dtype, "--threads", 1)
    assert timed["device"] == quick_device
    assert min(timed["ms"], timed["setup_s"], timed["peak_gib"]) > 0
    if kind == "triad":
        assert timed["gb_per_s"] == pytest.approx(12 * timed["elements"] / timed["ms"] / 1e6)


@pytest.mark.parametrize(
    ("words", "message"),
    [("triad 5", "nothing after it"), ("train", "takes MODEL"), ("launch --dtype f16", "f32 or f64")],
)
def test_bench_refuses_what_does_not_fit_its_job(talus, words, message):
    assert message in talus("bench", *words.split(), status=2).stderr
