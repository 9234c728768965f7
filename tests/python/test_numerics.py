"""minimize, solve and topopt, against SciPy."""

import subprocess
from typing import Any

import numpy as np
import pytest
import scipy.io
import scipy.optimize
import scipy.sparse
import scipy.sparse.linalg
import talus
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import Bounds, rosen, rosen_der

START = np.array([1.3, 0.7, 0.8, 1.9, 1.2])


def pair(x):
    return rosen(x), rosen_der(x)


def as_scipys_method(fun, x0, **options):
    return scipy.optimize.minimize(fun, x0, method=talus.minimize, **options)


@pytest.mark.parametrize("minimize", [talus.minimize, as_scipys_method])
@pytest.mark.parametrize(
    ("fun", "options"),
    [
        (pair, {"jac": True}),
        (rosen, {"jac": rosen_der, "tol": 1e-12}),
        (rosen, {}),
        (rosen, {"jac": "3-point"}),
        (lambda x, a: rosen(x - a), {"args": 0.25, "jac": lambda x, a: rosen_der(x - a)}),
        (pair, {"jac": True, "bounds": [(None, 0.9), (0, None), (None, None), (1.1, 2), (0, 3)]}),
        (pair, {"jac": True, "bounds": Bounds(1.1, 1.5), "options": {"maxcor": 4, "ftol": 0, "gtol": 1e-7}}),
    ],
)
def test_minimize_finds_what_scipy_finds(minimize, fun, options):
    found, expected = minimize(fun, START, **options), scipy.optimize.minimize(fun, START, method="L-BFGS-B", **options)
    assert isinstance(found, scipy.optimize.OptimizeResult)
    assert set(expected) - set(found) == {"hess_inv"}
    assert (found.success, found.status) == (True, 0)
    assert_allclose(found.x, expected.x, atol=2e-3)
    assert_allclose(found.jac, expected.jac, atol=0.1)
    assert found.fun == pytest.approx(expected.fun, rel=1e-6, abs=1e-6)


def test_the_counts_are_true_and_x0_is_left_alone():
    seen, x0 = [], START.copy()

    def spoiling(x):
        seen.append(x.copy())
        answer = pair(x)
        x[:] = np.nan
        return answer

    iterates: list[np.ndarray] = []
    found = talus.minimize(spoiling, x0, callback=iterates.append)  # that it gives a gradient is found out
    assert (found.success, found.nfev, found.nit) == (True, len(seen), len(iterates))
    assert found.nfev < 60
    assert_array_equal(iterates[-1], found.x)
    assert rosen(iterates[0]) > rosen(iterates[-1])
    assert_array_equal(x0, START)


def test_precision_and_shape_follow_x0():
    for x0, dtype, shape in [(np.zeros((2, 3), "f4"), "f4", (2, 3)), ([0, 0], "f8", (2,)), (0, "f8", (1,))]:
        found = talus.minimize(lambda x: (((x - 2) ** 2).sum(), 2 * (x - 2)), x0, jac=True, bounds=Bounds(-1, 0.1))
        assert (found.x.dtype, found.jac.dtype, found.x.shape) == (dtype, dtype, shape)
        assert_allclose(found.x, 0.1, rtol=2e-7)
        assert float(found.x.max()) <= 0.1


def test_other_endings_are_reported_as_scipy_reports_them():
    def stop(intermediate_result):
        if intermediate_result.fun < 1:
            raise StopIteration

    for options, callback in [({"maxiter": 2}, None), ({"maxfun": 3}, None), ({}, stop)]:
        found = talus.minimize(pair, START, jac=True, options=options, callback=callback)
        expected = scipy.optimize.minimize(pair, START, jac=True, method="L-BFGS-B", options=options, callback=callback)
        assert (found.success, found.status) == (False, expected.status)
        assert found.fun == rosen(found.x) < rosen(START)
    assert talus.minimize(pair, START, jac=True, options={"maxiter": 0}).nit == 0
    for fun in (lambda x: (np.nan, x), lambda x: (x @ x, -x)):
        found = talus.minimize(fun, START, jac=True)
        assert (found.success, found.status) == (False, 2)
        assert_array_equal(found.x, START)


def test_an_l1_penalty_shrinks_as_its_formula_says():
    target = np.array([-3, -0.5, 0.2, 2])
    found = talus.minimize(lambda x: (0.5 * ((x - target) ** 2).sum(), x - target), np.zeros(4), jac=True, l1=1.0)
    assert_allclose(found.x, [-2, 0, 0, 1], atol=1e-5)


def test_a_model_is_an_objective():
    model = talus.Model({"input": [2], "layers": [{"type": "dense", "name": "sum", "units": 1}]})
    model.set_parameter("sum.weight", [[1, -2]])
    model.set_parameter("sum.bias", [0])
    found = talus.minimize(model, [0, 0], bounds=[(-1, 1)] * 2)
    assert (found.x.tolist(), found.fun) == ([-1, 1], -3)


def test_the_gradient_checker_names_the_component():
    talus.check_gradient(pair, START)
    with pytest.raises(talus.Error, match=r"\b3\b"):
        talus.check_gradient(rosen, START, jac=lambda x: rosen_der(x) * [1, 1, 1, 1.5, 1])


@pytest.fixture(scope="module")
def system():
    line = scipy.sparse.diags_array([-1.0, 2, -1.2], offsets=[-1, 0, 1], shape=(12, 12))
    a = scipy.sparse.kronsum(line, line, format="csr")
    b = np.random.default_rng(0).normal(size=(144, 3))
    return a, b, scipy.sparse.linalg.spsolve(a, b)


def test_solve_takes_any_form_of_matrix(system):
    a, b, x = system
    scipy.io.mmwrite("a.mtx", a)
    wide = a.copy()
    wide.indices, wide.indptr = a.indices.astype(np.int64), a.indptr.astype(np.int64)
    halves = a.tocoo()
    twice = scipy.sparse.coo_array((np.tile(halves.data / 2, 2), (np.tile(halves.row, 2), np.tile(halves.col, 2))))
    forms = [a.asformat(name) for name in ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")]
    for form in [
        *forms,
        scipy.sparse.csr_matrix(a),
        wide,
        twice,
        a.toarray(),
        "a.mtx",
        scipy.sparse.linalg.aslinearoperator(a),
    ]:
        assert_allclose(talus.solve(form, b[:, 0], tol=1e-11), x[:, 0], atol=1e-8)
    assert_array_equal(talus.solve(scipy.sparse.eye_array(2, dtype=int) * 2, [2, 4]), [1, 2])


def test_a_solver_serves_many_sides(system):
    a, b, x = system
    solver = talus.Solver(a, 1e-11, method="gmres", precond="ilu0")
    found = solver.solve(b)
    assert_allclose(found, x, atol=1e-8)
    worst = max(np.linalg.norm(b - a @ found, axis=0) / np.linalg.norm(b, axis=0))
    assert (solver.result.converged, solver.result.method) == (True, "gmres")
    assert solver.result.residual == pytest.approx(worst, rel=0.05)
    solver.solve(b, x0=x)
    assert solver.result.iterations == 0


def test_a_failed_solve_carries_the_best_x(system):
    a, b, _ = system
    with pytest.raises(talus.Error, match="column 0 of b") as failure:
        talus.solve(a, b, method="gmres", precond="none", max_iterations=10)
    assert failure.value.status == talus.Status.NOT_CONVERGED
    residuals = np.linalg.norm(b - a @ failure.value.x, axis=0) / np.linalg.norm(b, axis=0)
    assert all((residuals > 1e-8) & (residuals < 1))


def test_topopt_gives_the_design_of_the_command_line(build):
    flags = "--size 12x4 --volume 0.4 --filter sensitivity --iterations 5 --out cli.npy"
    subprocess.run([build / "talus", "topopt", "mbb", *flags.split()], check=True, capture_output=True)
    history: list[talus.Result] = []
    problem: dict[str, Any] = {"size": (12, 4), "volume": 0.4, "filter": "sensitivity"}
    talus.topopt("mbb", iterations=2, checkpoint="half", on_iteration=history.append, **problem)
    design = talus.topopt("mbb", iterations=5, resume="half", out="py.npy", on_iteration=history.append, **problem)
    assert [step.iterations for step in history] == [1, 2, 3, 4, 5]
    assert_allclose(design.density, np.load("cli.npy"), atol=1e-5)
    assert_allclose(design.density, np.load("py.npy"), atol=1e-6)
    assert (design.stress.shape, design.displacement.shape) == ((1, 4, 12), (1, 5, 13, 2))
    assert design.compliance == pytest.approx(-design.displacement[0, 0, 0, 1])  # the load is 1, at the top left


def test_bad_input_is_explained(system):
    a, b, _ = system
    damaged = a.copy()
    damaged.data = a.data[:5]
    cases = {
        "no option 'maxitr'; did you mean maxiter": lambda: talus.minimize(rosen, START, options={"maxitr": 1}),
        "L-BFGS-B alone": lambda: talus.minimize(rosen, START, method="SLSQP"),
        "no other constraints": lambda: as_scipys_method(rosen, START, constraints={"type": "eq", "fun": sum}),
        "for each of the 5 variables": lambda: talus.minimize(rosen, START, bounds=[(0, 1)] * 3),
        "bound": lambda: talus.minimize(rosen, START, bounds=[(1, 0)] * 5),
        "must return f and its gradient": lambda: talus.minimize(rosen, START, jac=True),
        "one real number": lambda: talus.minimize(rosen_der, START),
        r"the gradient has the shape \(2,\)": lambda: talus.minimize(lambda x: (1, x[:2]), START, jac=True),
        "jac cannot be 'cs'": lambda: talus.minimize(rosen, START, jac="cs"),
        "144 rows": lambda: talus.solve(a, b[:5]),
        "square": lambda: talus.solve(a[:, :5], b),
        "complex": lambda: talus.solve(a * 1j, b),
        "damaged": lambda: talus.solve(damaged, b),
        "tol is 0": lambda: talus.solve(a, b, tol=0),
        "volume": lambda: talus.topopt("mbb", volum=0.3),
        "design.xyz": lambda: talus.topopt("mbb", out="design.xyz"),
    }
    for message, call in cases.items():
        with pytest.raises(talus.Error, match=message):
            call()
