"""Times `talus topopt` on the 150x50 MBB beam, beside the same algorithm on each of SciPy's direct solvers.

Usage: python bench/topopt.py [TALUS] [--iterations N] [--filter density|sensitivity]

talus is timed as a whole process, and SciPy without its imports.
"""

import argparse
import json
import subprocess
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
import scipy.ndimage
import scipy.sparse
import scipy.sparse.linalg

Array = np.typing.NDArray[Any]
Solver = Callable[[Array, Array], Array]  # from the values of a matrix's entries, and forces
WIDTH, HEIGHT, RADIUS, VOLUME, PENALTY = 150, 50, 6, 0.5, 3


def element_matrix(ratio: float = 0.3) -> Array:
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
    law = np.array([[1, ratio, 0], [ratio, 1, 0], [0, 0, (1 - ratio) / 2]]) / (1 - ratio**2)
    matrix = np.zeros((8, 8))
    for point in 0.5 + (corners - 0.5) / np.sqrt(3):
        slopes = (2 * corners - 1) * np.where(corners, point, 1 - point)[:, ::-1]
        strains = np.zeros((3, 4, 2))
        strains[0, :, 0], strains[1, :, 1], strains[2] = slopes[:, 0], slopes[:, 1], slopes[:, ::-1]
        matrix += strains.reshape(3, 8).T @ law @ strains.reshape(3, 8) / 4
    return matrix


def sparse_solver(rows: Array, columns: Array, size: int, *, tuned: bool) -> Solver:
    places, slots = np.unique(columns * size + rows, return_inverse=True)
    starts = np.searchsorted(places, size * np.arange(size + 1)).astype(np.int32)
    indices = (places % size).astype(np.int32)

    def solve(values: Array, forces: Array) -> Array:
        matrix = scipy.sparse.csc_array((np.bincount(slots, values), indices, starts))
        if not tuned:
            return np.asarray(scipy.sparse.linalg.spsolve(matrix, forces))
        factors = scipy.sparse.linalg.splu(matrix, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        return np.asarray(factors.solve(forces))

    return solve


def banded_solver(rows: Array, columns: Array, size: int) -> Solver:
    band, lower = int((rows - columns).max()) + 1, rows >= columns
    slots = (columns * band + rows - columns)[lower]

    def solve(values: Array, forces: Array) -> Array:
        matrix = np.bincount(slots, values[lower], size * band).reshape(size, band).T
        return np.asarray(scipy.linalg.solveh_banded(matrix, forces, overwrite_ab=True, lower=True, check_finite=False))

    return solve


SOLVERS: dict[str, Callable[[Array, Array, int], Solver]] = {
    "spsolve": lambda *pattern: sparse_solver(*pattern, tuned=False),
    "splu, symmetric": lambda *pattern: sparse_solver(*pattern, tuned=True),
    "solveh_banded": banded_solver,
}


def update(x: Array, gains: Array, costs: Array) -> Array:
    wanted, least, most = x * np.sqrt(gains / costs), np.maximum(0, x - 0.2), np.minimum(1, x + 0.2)
    low, high = 0.0, 1e9
    while high - low > 1e-3 * (high + low):
        middle = (low + high) / 2
        x = np.clip(wanted / np.sqrt(middle), least, most)
        low, high = (middle, high) if (costs * x).mean() > VOLUME else (low, middle)
    return x


def optimise(solver: str, kind: str, iterations: int) -> tuple[float, int]:
    element = element_matrix()
    nodes = np.arange((WIDTH + 1) * (HEIGHT + 1)).reshape(WIDTH + 1, HEIGHT + 1)
    unknowns = 2 * nodes[:-1, :-1].reshape(-1, 1) + np.r_[0:4, 2 * HEIGHT + 2 : 2 * HEIGHT + 6]
    free, forces, u = np.ones(2 * nodes.size, bool), np.zeros(2 * nodes.size), np.zeros(2 * nodes.size)
    free[2 * nodes[0]] = free[2 * nodes[-1, 0] + 1] = False
    forces[2 * nodes[0, -1] + 1] = -1
    rows, columns = np.repeat(unknowns, 8, 1).ravel(), np.tile(unknowns, 8).ravel()
    kept, numbers = free[rows] & free[columns], np.cumsum(free) - 1
    solve = SOLVERS[solver](numbers[rows[kept]], numbers[columns[kept]], int(free.sum()))
    offsets = np.arange(1 - RADIUS, RADIUS)
    cone = np.maximum(0, RADIUS - np.hypot(offsets, offsets[:, None]))

    def blur(field: Array) -> Array:
        return np.asarray(scipy.ndimage.correlate(field.reshape(WIDTH, HEIGHT), cone, mode="constant")).ravel()

    x, totals = np.full(WIDTH * HEIGHT, VOLUME), blur(np.ones(WIDTH * HEIGHT))
    costs = blur(1 / totals) if kind == "density" else np.ones_like(x)
    done, change, compliance = 0, 1.0, np.nan
    while done < iterations and change > 0.01:
        density = blur(x) / totals if kind == "density" else x
        moduli = 1e-9 + (1 - 1e-9) * density**PENALTY
        u[free] = solve(np.outer(moduli, element).ravel()[kept], forces[free])
        energies = np.maximum(0, (u[unknowns] @ element * u[unknowns]).sum(1))
        gains = PENALTY * density ** (PENALTY - 1) * energies
        gains = blur(gains / totals) if kind == "density" else blur(x * gains) / totals / np.maximum(1e-3, x)
        following = update(x, gains, costs)
        x, done, change, compliance = following, done + 1, np.abs(following - x).max(), (moduli * energies).sum()
    return float(compliance), done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("talus", nargs="?", default="build/talus")
    parser.add_argument("--iterations", type=int, default=1000)
    parser.add_argument("--filter", choices=["density", "sensitivity"], default="sensitivity")
    given = parser.parse_args()
    flags = f"--size {WIDTH}x{HEIGHT} --radius {RADIUS} --filter {given.filter} --iterations {given.iterations}"
    command = [given.talus, "topopt", "mbb", *flags.split(), "--device", "cpu", "--json", "--quiet"]
    start = time.perf_counter()
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    own = time.perf_counter() - start
    print(f"{'talus':16} {own:7.3f} s  {result['iterations']} iterations  compliance {result['compliance']:.4f}")
    for solver in SOLVERS:
        start = time.perf_counter()
        compliance, done = optimise(solver, given.filter, given.iterations)
        seconds = time.perf_counter() - start
        print(
            f"{solver:16} {seconds:7.3f} s  {done} iterations  compliance {compliance:.4f}  {seconds / own:.1f} times"
        )


if __name__ == "__main__":
    main()
