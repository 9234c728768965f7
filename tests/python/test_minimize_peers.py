"""The minimiser beside SciPy's L-BFGS-B, both with the same options."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import talus

optimize = pytest.importorskip("scipy.optimize")
PROBLEMS = runpy.run_path(str(Path(__file__).parent.parent / "optim/problems.py"))


def by_both(objective, start, options, bounds=None):
    start = np.array(start, float)
    theirs = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return talus.minimize(objective, start, jac=True, bounds=bounds, options={**options, "threads": 1}), theirs


@pytest.mark.parametrize(("options", "least_solved", "slack"), [({}, 28, 1), ({"ftol": 0, "gtol": 1e-8}, 35, 1.15)])
def test_the_problems_of_more_garbow_and_hillstrom(options, least_solved, slack):
    """At the tight tolerance, a last bit of rounding moves the longest runs' counts by a hundred, hence the slack."""
    rows = []
    for name, (residuals, start, minima) in PROBLEMS["MORE_GARBOW_HILLSTROM"].items():
        both = by_both(PROBLEMS["sum_of_squares"](residuals), start, options)
        solved = [np.isclose(result.fun, minima, rtol=1e-4, atol=1e-7).any() for result in both]
        assert solved[0] or not solved[1], name
        rows.append([*solved, *(result.nfev for result in both)])
    table = np.array(rows)
    print("solved, and evaluations:", table.sum(axis=0), "where SciPy solves:", table[table[:, 1] == 1].sum(axis=0))
    assert len(table) == 35
    assert table[:, 0].sum() >= least_solved
    assert table[:, 2].sum() <= slack * table[:, 3].sum()


def test_an_exact_minimum_with_no_tolerance_is_no_failed_search():
    for name in ("helical valley", "Powell singular"):
        residuals, start, _ = PROBLEMS["MORE_GARBOW_HILLSTROM"][name]
        result = talus.minimize(PROBLEMS["sum_of_squares"](residuals), start, jac=True, tol=0)
        assert result.reason in {"converged", "limited by precision"}
        assert result.fun < 1e-30


def test_200_problems_with_bounds():
    evaluations = np.zeros(2)
    for seed in range(200):
        objective, start, lower, upper = PROBLEMS["bounded_problem"](seed)
        ours, theirs = by_both(objective, start, {"ftol": 0, "maxcor": 3 + seed % 10}, np.c_[lower, upper])
        assert ours.success, seed
        assert np.all((lower <= ours.x) & (ours.x <= upper)), seed
        assert np.abs(np.clip(ours.x - objective(ours.x)[1], lower, upper) - ours.x).max() <= 1.0001e-5, seed
        assert ours.fun <= theirs.fun + 1e-8, seed
        np.testing.assert_allclose(ours.x, theirs.x, atol=1e-3, err_msg=str(seed))
        evaluations += ours.nfev, theirs.nfev
    print("evaluations:", evaluations)
    assert evaluations[0] <= 1.05 * evaluations[1]


@pytest.mark.parametrize("seed", range(5))
def test_the_lasso_equals_its_form_with_bounds(seed):
    """x = p - q with p and q not negative makes the penalty linear, so SciPy can solve it."""
    random = np.random.default_rng(seed)
    a, b, l1 = random.normal(size=(40, 60)), random.normal(size=40), 1.0 + seed

    def squares(x):
        return (a @ x - b) @ (a @ x - b) / 2, a.T @ (a @ x - b)

    def split(halves):
        f, gradient = squares(halves[:60] - halves[60:])
        return f + l1 * halves.sum(), np.r_[gradient, -gradient] + l1

    options = {"ftol": 0, "gtol": 1e-7}
    ours = talus.minimize(squares, random.normal(size=60), jac=True, options={**options, "l1": l1, "threads": 1})
    theirs = optimize.minimize(split, np.zeros(120), jac=True, bounds=[(0, None)] * 120, options=options)
    x = theirs.x[:60] - theirs.x[60:]
    assert ours.success
    assert ours.fun == pytest.approx(theirs.fun, abs=1e-9)
    np.testing.assert_array_equal(np.sign(ours.x), np.sign(x))
