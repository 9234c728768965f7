"""Designs and their fields, against published values and an independent direct solve."""

import os

import numpy as np
import pytest
from PIL import Image

from .oracle import Mesh, enclosed_by_stl, read_vtk, upright

thorough = pytest.mark.skipif(not os.environ.get("TALUS_TEST_THOROUGH"), reason="set TALUS_TEST_THOROUGH")


def compliances(result):
    return [figures["compliance"] for figures in result["history"]]


def assert_close(got, wanted, share=1e-5):
    np.testing.assert_allclose(got, wanted, rtol=0, atol=share * np.abs(wanted).max())


def line_shares(count):
    return np.r_[0.5, np.ones(count - 1), 0.5] / count


# Andreassen, Clausen, Schevenels, Lazarov and Sigmund (2011), "Efficient topology optimization in MATLAB using 88 lines
# of code".
@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "radius", "kind", "published"),
    [
        ("60x20", 2.4, "sensitivity", 216.81),
        ("60x20", 2.4, "density", 233.71),
        ("60x20", 1.8, "heaviside", 189.14),
        pytest.param("150x50", 6, "sensitivity", 219.52, marks=thorough),
        pytest.param("150x50", 6, "density", 235.73, marks=thorough),
    ],
)
def test_the_mbb_beam_has_its_published_compliance(topopt, size, radius, kind, published):
    result = topopt("mbb", "--size", size, "--radius", radius, "--filter", kind)
    assert result["compliance"] == pytest.approx(published, abs=0.005)
    assert result["converged"]
    assert result["volume"] == pytest.approx(0.5, abs=1e-3)
    assert max(figures["residual"] for figures in result["history"]) <= 1e-5


def test_the_first_iteration_is_of_the_uniform_design(topopt):
    result = topopt("mbb", "--iterations", 1)
    assert (result["compliance"], result["iterations"]) == (pytest.approx(1007.022, abs=5e-4), 1)
    assert "iteration    1  compliance 1007.022" in result["stderr"]


def check_cantilever(topopt, tmp_path, elements, *flags, iterations=4):
    mesh = Mesh(elements)
    held, forces = mesh.vector(bool), mesh.vector()
    held[0] = True
    forces[-1, 0, ..., 1] = -line_shares(elements[2]) if mesh.rank == 3 else -1
    wanted, density = mesh.optimise(held, [(1, forces)], 0.3, 1.5, iterations)
    size = "x".join(map(str, elements))
    flags = ("--size", size, "--volume", 0.3, "--radius", 1.5, "--iterations", iterations, "--tol", 1e-9, *flags)
    flags += ("--set", "change=0")
    result = topopt("cantilever", *flags, "--out", "a.npy,a.vtk")
    assert_close(compliances(result), wanted, 1e-7)
    assert_close(upright(np.load(tmp_path / "a.npy")), density, 1e-6)
    u, fields = mesh.solve(density, held, forces), read_vtk(tmp_path / "a.vtk")
    assert_close(fields["density"], density)
    assert_close(fields["displacement"], u)
    assert_close(fields["von_mises"], mesh.von_mises(density, u))


@pytest.mark.slow
@pytest.mark.parametrize(
    "elements", [(37, 13), (2, 1), (1, 30), (13, 7, 3), (33, 8, 1), (3, 2, 35), (1, 1, 1)], ids=str
)
def test_any_mesh_follows_a_direct_solve(topopt, tmp_path, elements):
    check_cantilever(topopt, tmp_path, elements)


@pytest.mark.parametrize("device", ["cuda", pytest.param("opencl", marks=thorough)])
@pytest.mark.parametrize("elements", [(37, 13), (33, 8, 3)], ids=str)
def test_other_devices_follow_it_too(topopt, tmp_path, talus, device, elements):
    if not any(d["usable"] and d["name"].startswith(device) for d in talus.json("doctor", status=None)["devices"]):
        pytest.skip(f"there is no {device} device")
    check_cantilever(topopt, tmp_path, elements, "--device", device)


def test_load_cases_are_summed_by_weight(topopt):
    mesh = Mesh((16, 6))
    held, first, second = mesh.vector(bool), mesh.vector(), mesh.vector()
    held[0, 0] = held[-1, 0, 1] = True
    first[5, -1, 1], second[11, -1] = -1, (0.25, -0.75)
    problem = {
        "elements": [16, 6],
        "supports": [{"at": [0, 0]}, {"at": [16, 0], "fix": ["y"]}],
        "load_cases": [
            {"loads": [{"at": [5, 6], "force": [0, -1]}]},
            {"weight": 3, "loads": [{"at": [11, 6], "force": [0.25, 0]}, {"at": [11, 6], "force": [0, -0.75]}]},
        ],
    }
    wanted, _ = mesh.optimise(held, [(1, first), (3, second)], 0.5, 2.4, 5)
    assert_close(compliances(topopt(problem, "--iterations", 5, "--tol", 1e-9)), wanted, 1e-7)


@pytest.mark.parametrize("rank", [2, 3])
def test_a_bar_in_tension_stretches_as_the_textbook_says(topopt, tmp_path, rank):
    problem = {
        "elements": [9, 4, 3][:rank],
        "dimensions": [2, 0.5, 0.3][:rank],
        **({"thickness": 0.3} if rank == 2 else {}),
        "material": {"young_modulus": 210e9, "poisson_ratio": 0.25},
        "supports": [
            {"on": face, "fix": axis} for face, axis in [("left", "x"), ("bottom", "y"), ("back", "z")][:rank]
        ],
        "loads": [{"on": "right", "pressure": -1e8}],
        "volume": 1,
    }
    result = topopt(problem, "--tol", 1e-9, "--out", "a.vtk")
    strain, fields = 1e8 / 210e9, read_vtk(tmp_path / "a.vtk")
    assert result["compliance"] == pytest.approx(1e8 * 0.5 * 0.3 * strain * 2)
    assert_close(fields["von_mises"], np.full(problem["elements"], 1e8))
    assert_close(fields["displacement"][(-1,) * rank], strain * np.array([2, -0.25 * 0.5, -0.25 * 0.3][:rank]))


def test_units_regions_and_spread_loads(topopt, tmp_path):
    problem = {
        "elements": [12, 6, 4],
        "dimensions": [0.6, 0.24, 0.3],
        "material": {"young_modulus": 70e9, "poisson_ratio": 0.33},
        "supports": [{"on": "left"}, {"at": [0.35, 0, 0.075], "fix": "y"}],
        "loads": [{"on": "top", "from": [0.4, 0, 0], "to": [0.6, 1, 1], "force": [100, -4000, 0]}],
        "regions": [
            {"type": "solid", "on": "top"},
            {"type": "void", "centre": [0.2, 0.12, 0], "radius": 0.05, "axis": "z"},
        ],
    }
    result = topopt(problem, "--iterations", 3, "--tol", 1e-9, "--out", "a.npy", "--out", "a.vtk")
    density = upright(np.load(tmp_path / "a.npy"))
    assert (density[:, -1] == 1).all()
    assert np.array_equal(np.argwhere((density == 0).all(2)), [[3, 2], [3, 3], [4, 2], [4, 3]])
    assert density.sum() / (density.size - 16) == pytest.approx(0.5, abs=1e-3)
    mesh = Mesh((12, 6, 4), problem["dimensions"], 70e9, 0.33)
    held, forces = mesh.vector(bool), mesh.vector()
    held[0] = held[7, 0, 1, 1] = True
    forces[8:, -1] = np.outer(line_shares(4), line_shares(4))[..., None] * (100, -4000, 0)
    u = mesh.solve(density, held, forces)
    assert result["compliance"] == pytest.approx(np.vdot(forces, u), rel=1e-7)
    assert_close(read_vtk(tmp_path / "a.vtk")["displacement"], u)


def test_a_plane_of_symmetry_gives_the_whole_part(topopt, tmp_path):
    half = {"elements": [12, 5], "symmetry": "left", "supports": [{"at": [12, 0], "fix": "y"}]}
    topopt({**half, "loads": [{"at": [0, 5], "force": [0, -1]}]}, "--iterations", 4, "--tol", 1e-9, "--out", "a.vtk")
    mesh, fields = Mesh((24, 5)), read_vtk(tmp_path / "a.vtk")
    held, forces = mesh.vector(bool), mesh.vector()
    held[0, 0, 1] = held[-1, 0, 1] = held[12, 0, 0] = True
    forces[12, -1, 1] = -2
    assert_close(fields["displacement"], mesh.solve(fields["density"], held, forces))
    assert fields["ORIGIN"][0] == -12


def test_an_axis_of_symmetry_holds_under_any_load(topopt, tmp_path):
    topopt("cantilever", "--size", "20x9", "--set", "symmetry=y", "--iterations", 8, "--out", "a.npy")
    density = np.load(tmp_path / "a.npy")
    assert_close(density, density[::-1], 1e-12)
    assert density.std() > 0.1


@pytest.mark.slow
def test_projection_at_a_threshold_removes_grey(topopt, tmp_path):
    flags = ("mbb", "--size", "45x15", "--out", "a.npy")
    blurred = topopt(*flags, "--iterations", 30)
    sharp = topopt(*flags, "--iterations", 80, "--set", 'heaviside={"threshold": 0.5, "every": 12}')
    density = np.load(tmp_path / "a.npy")
    assert (4 * density * (1 - density)).mean() < 0.08
    assert sharp["volume"] == pytest.approx(0.5, abs=2e-3)
    assert sharp["compliance"] < 0.9 * blurred["compliance"]


def test_f32_gives_four_digits(topopt):
    result = topopt("mbb", "--iterations", 3, "--filter", "sensitivity", "--dtype", "f32")
    assert compliances(result) == pytest.approx([1007.0221, 583.6279, 417.0593], rel=2e-4)


@pytest.mark.slow
def test_a_beam_of_slender_proportions_is_solved(topopt):
    result = topopt("cantilever", "--size", "600x2", "--volume", 1, "--tol", 1e-4)
    mesh = Mesh((600, 2))
    held, forces = mesh.vector(bool), mesh.vector()
    held[0], forces[-1, 0, 1] = True, -1
    assert result["compliance"] == pytest.approx(-mesh.solve(np.ones(1200), held, forces)[-1, 0, 1], rel=1e-4)


def test_a_picture_shows_the_array(topopt, tmp_path):
    topopt("mbb", "--iterations", 3, "--out", "a.png,a.npy")
    wanted = np.kron(255 * (1 - np.load(tmp_path / "a.npy")), np.ones((15, 15)))
    np.testing.assert_allclose(np.asarray(Image.open(tmp_path / "a.png")), wanted, atol=0.51)


@pytest.mark.parametrize("shape", [(9, 14), (6, 7, 8)], ids=str)
def test_the_surface_of_any_shape_is_closed(topopt, tmp_path, shape):
    """Random voxels meet along edges and at corners in every way."""
    domain = np.random.default_rng(0).random(shape) < 0.5
    domain[..., :2] = True
    np.save(tmp_path / "domain.npy", domain)
    load = {"on": ["left", "top"], "force": [0, -1, 0][: len(shape)]}
    problem = {"domain": "domain.npy", "supports": [{"on": ["left", "bottom"]}, {"on": "left", "fix": "x"}]}
    topopt({**problem, "loads": [load]}, "--iterations", 0, "--out", "a.stl,a.npy")
    assert np.array_equal(np.load(tmp_path / "a.npy") > 0, domain)
    assert enclosed_by_stl(tmp_path / "a.stl")[0] == pytest.approx(domain.sum(), rel=0.25)


@pytest.mark.slow
def test_the_surface_has_the_designs_size_and_volume(topopt, tmp_path):
    topopt("mbb", "--set", "dimensions=[3, 1]", "--set", "thickness=0.1", "--iterations", 25, "--out", "a.stl")
    volume, low, high = enclosed_by_stl(tmp_path / "a.stl")
    assert volume == pytest.approx(0.15, rel=0.05)
    assert_close([low, high], [[0, 0, 0], [3, 1, 0.1]])
