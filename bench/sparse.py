"""Times talus's sparse solver beside its peers, and prints one JSON line for each.

    python bench/sparse.py cpu|cuda [--problems poisson:100,permuted:100,elasticity:24] [--peers a,b] [--library F]

Each solves for b = 1 to a relative residual of 1e-8, with its set-up but without copies to or from the device. talus
gets no options but the coordinates, and its time is the median of three. A peer runs once, after a warm-up.
"""

import argparse
import ctypes
import json
import time
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

TOLERANCE = 1e-8
Problem = tuple[Any, Any]  # a CSR matrix, and its nodes' coordinates or None
Outcome = tuple[Any, int]  # x on the host or the device, and the iterations


def poisson(side: int) -> Problem:
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    return scipy.sparse.kronsum(scipy.sparse.kronsum(line, line), line).tocsr(), None


def permuted(side: int) -> Problem:
    """Diffusion whose coefficient varies 100-fold from cell to cell, with the cells in random order."""
    random = np.random.default_rng(0)
    coefficients: Any = 10 ** random.uniform(-1, 1, (side,) * 3)
    numbers: Any = random.permutation(side**3).astype(np.int32).reshape(coefficients.shape)
    diagonal: Any = np.zeros_like(coefficients)
    entries = [(numbers, numbers, diagonal)]
    for axis in range(3):
        k, number, total = (np.moveaxis(array, axis, 0) for array in (coefficients, numbers, diagonal))
        faces = np.concatenate([k[:1], 2 / (1 / k[:-1] + 1 / k[1:]), k[-1:]])
        total += faces[:-1] + faces[1:]
        entries += [(number[:-1], number[1:], -faces[1:-1]), (number[1:], number[:-1], -faces[1:-1])]
    rows, columns, values = (np.concatenate([entry[i].ravel() for entry in entries]) for i in range(3))
    return scipy.sparse.csr_matrix((values, (rows, columns))), None


def elasticity(side: int) -> Problem:
    """A cantilever of 2 side x side x side trilinear cubes, with Poisson's ratio 0.3."""
    lame, shear = 0.3 / (1.3 * 0.4), 1 / 2.6
    # An element's integrals along one axis, by whether each of the two shape functions is differentiated.
    mixed = np.array([[-0.5, -0.5], [0.5, 0.5]])
    element = np.array([[np.array([[2, 1], [1, 2]]) / 6, mixed.T], [mixed, np.array([[1, -1], [-1, 1]])]])
    lines, pairs = [], []
    for count, first in (2 * side, 1), (side, 0), (side, 0):
        line = np.zeros((2, 2, count + 1, count + 1))
        for i in range(count):
            line[..., i : i + 2, i : i + 2] += element
        line = line[..., first:, first:]  # without the clamped nodes
        pairs.append(np.nonzero(line[0, 0]))
        lines.append(line[..., pairs[-1][0], pairs[-1][1]])

    def integral(i: int, j: int) -> Any:
        return reduce(np.multiply.outer, [lines[axis][int(axis == i), int(axis == j)] for axis in range(3)]).ravel()

    shape = (2 * side, side + 1, side + 1)
    rows, columns = (np.ravel_multi_index(np.ix_(*(pair[end] for pair in pairs)), shape).ravel() for end in (0, 1))
    order = np.argsort(rows, kind="stable")
    g = np.array([[integral(i, j)[order] for j in range(3)] for i in range(3)])
    blocks = lame * g + shear * g.swapaxes(0, 1) + shear * np.eye(3)[..., None] * np.trace(g)
    starts = np.concatenate([[0], np.cumsum(np.bincount(rows))])
    a = scipy.sparse.bsr_matrix((np.moveaxis(blocks, 2, 0), columns[order], starts))
    return a.tocsr(), np.indices(shape, float).reshape(3, -1).T.copy()


def conjugate_gradients(sparse: Any, a: Any, b: Any) -> Outcome:
    """With Jacobi's preconditioner, unless the diagonal is constant and that would only cost time."""
    diagonal, steps = a.diagonal(), []
    jacobi = None if diagonal.min() == diagonal.max() else sparse.diags(1 / diagonal, format="csr")
    x = sparse.linalg.cg(a, b, rtol=TOLERANCE, M=jacobi, callback=lambda _: steps.append(0))[0]
    x[0].item()  # waits for the device
    return x, len(steps)


def by_scipy(a: Any, _coordinates: Any) -> Callable[[], Outcome]:
    return lambda: conjugate_gradients(scipy.sparse, a, np.ones(a.shape[0]))


def by_cupy(a: Any, _coordinates: Any) -> Callable[[], Outcome]:
    import cupy
    import cupyx.scipy.sparse.linalg

    on_device, b = cupyx.scipy.sparse.csr_matrix(a), cupy.ones(a.shape[0])
    conjugate_gradients(cupyx.scipy.sparse, on_device, b)  # builds its kernels for this size, and fills its pool
    return lambda: conjugate_gradients(cupyx.scipy.sparse, on_device, b)


def by_pyamg(a: Any, coordinates: Any) -> Callable[[], Outcome]:
    import pyamg

    modes = None
    if coordinates is not None:
        turns = [np.cross(axis, coordinates - coordinates.mean(0)).ravel() for axis in np.eye(3)]
        modes, a = np.column_stack([np.tile(np.eye(3), (len(coordinates), 1)), *turns]), a.tobsr((3, 3))

    def solve() -> Outcome:
        residuals: list[float] = []
        levels = pyamg.smoothed_aggregation_solver(a, modes)
        return levels.solve(np.ones(a.shape[0]), tol=TOLERANCE, accel="cg", residuals=residuals), len(residuals) - 1

    return solve


def time_peer(peer: str, problem: Problem, small: Problem) -> dict[str, Any]:
    prepare = {"scipy": by_scipy, "cupy": by_cupy, "pyamg": by_pyamg}[peer]
    prepare(*small)()
    solve = prepare(*problem)
    start = time.perf_counter()
    x, iterations = solve()
    seconds = time.perf_counter() - start
    residual = 1 - problem[0] @ (x.get() if peer == "cupy" else x)
    return {"seconds": seconds, "iterations": iterations, "residual": float(np.sqrt(np.mean(residual**2)))}


class Options(ctypes.Structure):
    """talus_solve_options, as far as the coordinates."""

    _fields_ = (
        ("size", ctypes.c_size_t),
        ("device", ctypes.c_char_p),
        ("left_to_talus", ctypes.c_int64 * 8),
        ("coordinates", ctypes.c_void_p),
        ("dimensions", ctypes.c_int64),
    )


def time_talus(library: ctypes.CDLL, device: str, problem: Problem, with_profile: bool) -> dict[str, Any]:
    a, coordinates = problem
    i32, rows, matrix, text = 9, ctypes.c_int64(a.shape[0]), ctypes.c_void_p(), ctypes.c_char_p()
    arrays = [np.asarray(a.indptr, np.int32), np.asarray(a.indices, np.int32), a.data]
    options = Options(ctypes.sizeof(Options), device.encode())
    if coordinates is not None:
        options.coordinates, options.dimensions = coordinates.ctypes.data, 3
    library.talus_error.restype = ctypes.c_char_p
    if library.talus_matrix_from_csr(
        rows, rows, i32, *(array.ctypes for array in arrays), ctypes.byref(matrix)
    ) or library.talus_bench_solve(matrix, ctypes.byref(options), with_profile, ctypes.byref(text)):
        raise SystemExit(library.talus_error().decode())
    figures: dict[str, Any] = json.loads(text.value or b"")
    library.talus_free(text)
    library.talus_matrix_destroy(matrix)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--problems")
    parser.add_argument("--peers")
    parser.add_argument("--library", default="build/libtalus.so")
    parser.add_argument("--profile", action="store_true")
    args = parser.parse_args()
    usual_problems, usual_peers = {
        "cpu": ("poisson:100,permuted:80,elasticity:24", "talus,scipy,pyamg"),
        "cuda": ("poisson:200,permuted:160,elasticity:48", "talus,cupy"),
    }[args.device]
    library = ctypes.CDLL(args.library)
    for name, side in (problem.split(":") for problem in (args.problems or usual_problems).split(",")):
        make = {"poisson": poisson, "permuted": permuted, "elasticity": elasticity}[name]
        problem = make(int(side))
        for peer in (args.peers or usual_peers).split(","):
            is_talus = peer == "talus"
            row = (
                time_talus(library, args.device, problem, args.profile)
                if is_talus
                else time_peer(peer, problem, make(6))
            )
            print(json.dumps({"problem": name, "side": int(side), "peer": peer} | row), flush=True)


if __name__ == "__main__":
    main()
