"""talus solve, with SciPy as the judge."""

import gzip
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.sparse.linalg

NO_SUITESPARSE = {"TALUS_UMFPACK": "/nowhere/libumfpack.so"}
BANNER = "%%MatrixMarket matrix coordinate "
BODY = "2 2 3\n1 1 2\n2 1 -1\n2 2 4\n"
LOWER, BOTH = [[2, 0], [-1, 4]], [[2, -1], [-1, 4]]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def problems(root):
    return runpy.run_path(root / "bench/sparse.py")


@pytest.fixture
def solve(talus):
    """Gives the JSON and x, having checked the residual that it reports."""

    def run(a, *flags, b=None, **options):
        if not isinstance(a, Path):
            scipy.io.mmwrite("a.mtx", scipy.sparse.coo_matrix(a))
            a = Path("a.mtx")
        np.save("b.npy", b)
        result = talus.json("solve", a, *([] if b is None else ["b.npy"]), "--out", "x.npy", *flags, **options)
        x, a = np.load("x.npy"), scipy.io.mmread(a)
        b = np.ones(a.shape[0]) if b is None else b
        residual = np.max(np.linalg.norm(b - a @ x, axis=0) / np.maximum(np.linalg.norm(b, axis=0), 1e-300))
        assert result["residual"] == pytest.approx(residual, rel=1e-3, abs=2e-10)
        assert result["converged"] == (options.get("status", 0) == 0)
        return result, x

    return run


@pytest.fixture
def with_suitesparse(talus):
    Path("one.mtx").write_text(BANNER + "real general\n1 1 1\n1 1 2\n")
    talus("solve", "one.mtx", "--method", "direct")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("%%matrixmarket MATRIX Coordinate REAL General\n" + BODY, LOWER),
        ("\ufeff\n%MatrixMarket matrix coordinate real general\n" + BODY, LOWER),
        pytest.param(BANNER + "real general\n%\n%% more\n  % " + "long " * 60000 + "\n" + BODY, LOWER, id="comments"),
        (BANNER + "real general\n\n2 2 3\n\n1 1 2\n \n% why\n2 1 -1 % why\n2 2 4\n\n", LOWER),
        (BANNER + "real general\r\n 2  2\t3 \r\n   1   1   2 \r\n2\t1\t-1\r2\xa02 4", LOWER),
        (BANNER + "real general\n2 2 3\n1 1 .2E+001\n2 1 -.1e1\n2.0e+00 2 +4.\n", LOWER),
        (BANNER + "real general\n2 2 3\n1 1 0.2D+01\n2 1 -1.0d0\n2 2 400.0-002\n", LOWER),
        (BANNER + "pattern symmetric\n2 2 2\n1 1\n2 1\n", [[1, 1], [1, 0]]),
        (BANNER + "integer symmetric\n" + BODY, BOTH),
        (BANNER + "real symmetric\n2 2 3\n1 1 2\n1 2 -1\n2 2 4\n", BOTH),
        (BANNER + "real symmetric\n3 3 3\n2 1 2\n2 3 5\n3 3 1\n", [[0, 2, 0], [2, 0, 5], [0, 5, 1]]),
        (BANNER + "real skew-symmetric\n2 2 2\n1 1 0\n2 1 3\n", [[0, -3], [3, 0]]),
        (BANNER + "real general\n2 2 5\n2 2 1\n2 1 -1\n1 2 0\n2 2 3\n1 1 2\n", LOWER),
        ("%%MatrixMarket matrix array real general\n2 2\n2\n-1\n0\n0.4D1\n", LOWER),
        ("%MatrixMarket matrix array integer symmetric\n2 2\n2\n-1\n4\n", BOTH),
    ],
)
def test_quirks_read_rightly(talus, text, expected):
    Path("a.mtx.gz").write_bytes(gzip.compress(text.encode()))
    np.save("b.npy", np.array(expected, "i2"))
    np.testing.assert_allclose(talus.json("solve", "a.mtx.gz", "b.npy")["x"], np.eye(len(expected)), atol=1e-7)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BODY, "line 1 is no Matrix Market banner"),
        (BANNER + "real\n" + BODY, 'line 1 ends where talus needs "general"'),
        (BANNER + "complex general\n1 1 1\n1 1 1 0\n", 'line 1: "complex"'),
        (BANNER + "real hermitian\n" + BODY, 'line 1: "hermitian"'),
        ("Title       KEY\n   4   1   1   2\nRSA       2   2   3   0\n", "Harwell-Boeing"),
        (BANNER + "real general\n2 2 2\n1 1 1\n0 1 1\n", "line 4: has row 0, but Matrix Market counts from 1"),
        (BANNER + "real general\n2 2 1\n1 3 1\n", "line 3: has column 3, but the matrix is 2x2"),
        (BANNER + "real general\n2 2 2\n2 2 2\n1 1 1\n2 2 1\n", "line 5: goes on after the 2 entries"),
        (BANNER + "real symmetric\n2 2 2000000000\n1 1 1\n", "with 1 of its 2000000000 entries"),
        (BANNER + "real general\n1000000000 1000000000 0\n", "more than the limit"),
        (BANNER + "real general\n2 2 2\n1 1\n2 2 1\n", "line 3 ends where talus needs a number"),
        (BANNER + "real general\n1 1 1\n1 1 2,5\n", 'line 3: "2,5" stands where'),
        (BANNER + "pattern general\n" + BODY, 'line 3: "2" stands where talus needs the end of the line'),
        (BANNER + "integer general\n1 1 1\n1 1 2.5\n", 'line 3: "2.5" stands where talus needs a whole number'),
        (BANNER + "integer general\n1 1 1\n1 1 inf\n", 'line 3: "inf"'),
        (BANNER + "real skew-symmetric\n" + BODY, "line 3: has 2 on the diagonal"),
        (BANNER + "real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "from line 4 it stores both triangles"),
        (BANNER + "real general\n2 2 2\n1 1 1\n2 2 -Inf\n", "inf or NaN, the first in row 2"),
        (BANNER + "real general\n2 1 1\n1 1 1\n", "is 2x1"),
    ],
)
def test_refusals_name_the_fault(talus, text, words):
    Path("a.mtx").write_text(text)
    error = talus.json("solve", "a.mtx", status=2)["error"]
    assert error.startswith("a.mtx: ")
    assert words in error


def test_inspect(talus):
    Path("a.mtx").write_text(BANNER + "real symmetric\n3 3 4\n1 1 2\n2 1 0\n3 1 -1\n3 3 -7\n")
    expected = {"shape": [3, 3], "entries": 6, "symmetric": True, "longest_row": 3, "min": -7, "negative_diagonal": 1}
    assert talus.json("inspect", "a.mtx").items() >= expected.items()
    Path("a.mtx").write_text(BANNER + "real general\n" + BODY)
    assert "shape 2x2, not symmetric\n3 entries from -1 to 4" in talus("inspect", "a.mtx").stdout


@pytest.mark.parametrize("env", [{}, NO_SUITESPARSE])
@pytest.mark.parametrize("name", ["LFAT5", "west0067", pytest.param("bcsstk13", marks=pytest.mark.slow)])
def test_collected_matrices_need_no_flags(solve, shared, name, env):
    assert solve(shared / f"data/matrices/{name}.mtx", env=env)[0]["residual"] <= 1e-8


@pytest.mark.slow
def test_rigid_body_modes(solve, problems, quick_device):
    a, coordinates = problems["elasticity"](6)
    np.savetxt("nodes.csv", coordinates, delimiter=",")
    result, x = solve(a, "--coords", "nodes.csv", "--device", quick_device)
    np.testing.assert_allclose(x, scipy.sparse.linalg.spsolve(a, np.ones(len(x))), atol=1e-6 * x.max())
    assert result["iterations"] < min(20, 0.8 * solve(a, "--block", 3, "--device", quick_device)[0]["iterations"])


@pytest.mark.slow
def test_iterations_stay_flat(talus, solve, problems, quick_device):
    figures = talus.json("bench", "solve", 12, "--device", quick_device)
    assert (figures["rows"], figures["entries"]) == (12**3, problems["poisson"](12)[0].nnz)
    assert min(figures[key] for key in ("ms", "setup_s", "peak_gib")) > 0
    for name in "poisson", "permuted":
        assert solve(problems[name](28)[0], "--device", quick_device)[0]["iterations"] <= figures["iterations"] + 4


def test_columns_guesses_and_zeros(talus, solve, problems):
    a, b = problems["poisson"](8)[0], np.random.default_rng(0).normal(size=(512, 3)) * [1, 0, 1e9]
    x = solve(a, b=b)[1]
    assert x.shape == b.shape
    assert not x[:, 1].any()
    assert solve(a, "--x0", "x.npy", b=b)[0]["iterations"] == 0
    scipy.io.mmwrite("b.mtx", scipy.sparse.coo_matrix(b))
    np.testing.assert_array_equal(talus.json("solve", "a.mtx", "b.mtx")["x"], x)
    np.save("nan.npy", np.where(np.arange(512) == 4, np.nan, 1))
    for flags, words in [
        (["nan.npy"], "row 5 of the right-hand side is nan"),
        (["--x0", "nan.npy"], "row 5 of the first guess is nan"),
        (["--x0", "b.npy"], "has 3 columns, but B has 1"),
        (["--out", "a.mtx"], "would replace an input"),
        (["--block", "3"], "no whole number of blocks"),
        (["--method", "gmress"], 'did you mean "gmres"'),
    ]:
        assert words in talus("solve", "a.mtx", *flags, status=2).stderr


@pytest.mark.parametrize("method", ["cg", "bicgstab", "gmres", "minres"])
def test_an_exact_early_solve(solve, method):
    result, x = solve(4 * np.eye(4), "--method", method, "--precond", "none", "--tol", 1e-300)
    assert (result["iterations"], x.tolist()) == (1, [0.25] * 4)


@pytest.mark.parametrize("rows", [0, 1])
def test_the_smallest_systems(talus, rows):
    Path("a.mtx").write_text(BANNER + f"real general\n{rows} {rows} {rows}\n" + "1 1 -4\n" * rows)
    assert talus.json("solve", "a.mtx")["x"] == [-0.25] * rows


def test_falling_short(solve, problems):
    a = problems["permuted"](10)[0]
    result = solve(a, "--max-iterations", 3, status=1)[0]
    assert (result["iterations"], "iteration limit" in result["error"]) == (3, True)
    assert 1e-8 < result["residual"] < 0.1
    assert "allow a larger tolerance" in solve(a, "--tol", 1e-30, status=1)[0]["error"]
    skewed = a + 3 * scipy.sparse.triu(a, 1)
    assert "needs a symmetric matrix" in solve(skewed, "--method", "cg", status=1)[0]["error"]
    assert "indefinite" in solve(np.diag([1, -1]), "--method", "cg", "--precond", "none", status=1)[0]["error"]


def test_ilu_outlives_a_negative_pivot(solve, quick_device):
    kershaw = [[3, -2, 0, 2], [-2, 3, -2, 0], [0, -2, 3, -2], [2, 0, -2, 3]]  # definite, but its ILU(0) is not
    assert solve(kershaw, "--precond", "ilu0", "--device", quick_device)[0]["iterations"] <= 4


@pytest.mark.slow
def test_collected_matrices_by_chosen_methods(solve, shared):
    solve(shared / "data/matrices/bcsstk13.mtx", "--precond", "ilu0")
    assert "symmetric" in solve(shared / "data/matrices/west0067.mtx", "--method", "cg", status=1)[0]["error"]


@pytest.mark.usefixtures("with_suitesparse")
def test_the_direct_solve_takes_over(solve):
    shift = scipy.sparse.eye(600, format="csr")[np.roll(np.arange(600), 1)]  # on which GMRES gains nothing
    result, x = solve(shift, b=np.eye(600)[0])
    assert (result["method"], x[-1]) == ("direct", 1)
    assert "did not converge" in solve(shift, b=np.eye(600)[0], env=NO_SUITESPARSE, status=1)[0]["error"]


@pytest.mark.parametrize("env", [{}, NO_SUITESPARSE])
def test_singular_matrices_are_named(solve, problems, env):
    random = np.random.default_rng(0)
    a, tall = problems["permuted"](9)[0], random.normal(size=(20, 19))
    floating, scales = a - scipy.sparse.diags(a @ np.ones(729)), scipy.sparse.diags(random.uniform(1, 2, 729))
    for singular in [np.diag([1, 0, 2]), [[1, 2], [2, 4]], floating, scales @ floating @ scales, tall @ tall[::-1].T]:
        assert "is singular" in solve(singular, env=env, status=1)[0]["error"]
    solve(floating, b=floating @ random.normal(size=729), env=env)  # which has solutions


def test_the_manual_s_commands(talus, root, problems):
    a, coordinates = problems["elasticity"](2)
    scipy.io.mmwrite("stiffness.mtx", a)
    np.save("nodes.npy", coordinates)
    np.save("loads.npy", np.ones((a.shape[0], 2)))
    commands = re.findall(r"```sh\n(.*?)```", (root / "docs/solving.md").read_text(), re.DOTALL)[0].splitlines()
    for command in commands:
        talus(*shlex.split(command)[1:])
    np.testing.assert_allclose(a @ np.load("x.npy"), 1, atol=1e-6)


@pytest.mark.slow  # it links the optimised library
def test_the_manual_s_program(root, build):
    Path("main.c").write_text(re.findall(r"```c\n(.*?)```", (root / "docs/solving.md").read_text(), re.DOTALL)[0])
    subprocess.run(["cc", "main.c", f"-I{root}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-ltalus"], check=True)
    assert subprocess.check_output(["./a.out"], text=True) == "1.5 2 1.5\n"
