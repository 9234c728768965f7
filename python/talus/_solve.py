"""Sparse linear systems."""

from collections.abc import Callable
from typing import Any, TypedDict, Unpack

import numpy as np

from . import _native
from ._arrays import Host, family_of, on_host
from ._errors import Error, Status
from ._options import Result, check_names, check_positive, encode, is_path, stopper
from ._vectors import Vectors


class SolveOptions(TypedDict, total=False):
    """The flags of `talus solve`. `on_iteration(iteration, residual)` may return True to stop."""

    device: str | None
    threads: int | None
    max_iterations: int | None
    method: str | None
    precond: str | None
    precision: str | None
    restart: int | None
    block: int | None
    coordinates: Any
    on_iteration: Callable[[int, float], object] | None
    # Of an operator.
    symmetric: bool
    diagonal: Any


def _doubles(name: str, values: object, rows: int | None = None) -> Host:
    array = on_host(name, values.toarray() if hasattr(values, "toarray") else values)
    if rows is not None and array.shape[:1] != (rows,):
        raise Error(f"{name} has the shape {array.shape}, but the matrix has {rows} rows")
    return array.astype(np.float64, copy=False)


def _read_matrix(a: Any) -> tuple[_native.Handle, int]:
    if is_path(a):
        return _native.matrix_read(encode("a", a))
    if not hasattr(a, "tocoo"):
        a = on_host("a", a)
    if len(a.shape) != 2:
        raise Error(f"a has the shape {a.shape}; give a matrix")
    is_csr = getattr(a, "format", None) == "csr"
    if is_csr:
        parts = a.indptr, a.indices, a.data
    elif isinstance(a, np.ndarray):
        places = np.nonzero(a)
        parts = places[0], places[1], a[places]
    else:
        a = a.tocoo()
        parts = a.row, a.col, a.data
    rows, columns, values = (on_host("a", part) for part in parts)
    count = rows[-1] if is_csr and len(rows) else len(rows)
    if (is_csr and len(rows) != a.shape[0] + 1) or min(len(columns), len(values)) < count:
        raise Error("a is damaged: its arrays of indices and values do not fit each other")
    index = np.int32 if rows.dtype == columns.dtype == np.int32 else np.int64
    arrays = rows.astype(index, copy=False), columns.astype(index, copy=False), _doubles("a", values[:count])
    return _native.matrix_make(a.shape[0], a.shape[1], is_csr, arrays)


def _product(operator: Any) -> Callable[[int, int], None]:
    rows = operator.shape[0]
    if tuple(operator.shape) != (rows, rows):
        raise Error(f"the operator has the shape {operator.shape}; give a square one")
    vectors = Vectors(None, (rows,), "float64")
    return lambda x, y: vectors.write(y, operator.matvec(vectors.read(x)), "the operator's product")


class Solver:
    """A matrix on a device, whose set-up serves any number of right-hand sides.

    `a` is a SciPy sparse matrix, a dense array, a Matrix Market file, or an operator with `shape` and `matvec`.
    `result` has the keys of `talus solve --json` for the last call.
    """

    __module__ = "talus"

    def __init__(self, a: Any, tol: float = 1e-8, **options: Unpack[SolveOptions]) -> None:
        check_names("solve", options, SolveOptions.__annotations__)
        check_positive({"tol": tol, **options}, "tol", "threads", "max_iterations", "restart", "block")
        values: dict[str, object] = {name: value for name, value in options.items() if value is not None}
        values |= {"tolerance": tol, "preconditioner": options.get("precond")}
        if "on_iteration" in values:
            values["on_iteration"] = stopper("on_iteration", values["on_iteration"])
        matrix = coordinates = diagonal = None
        if hasattr(a, "matvec") and not hasattr(a, "tocoo"):
            self._rows = int(a.shape[0])
            values |= {"apply": _product(a), "rows": self._rows, "is_symmetric": bool(options.get("symmetric"))}
        else:
            matrix, self._rows = _read_matrix(a)
        if "diagonal" in values:
            diagonal = _doubles("diagonal", values["diagonal"], self._rows)
        if "coordinates" in values:
            coordinates = _doubles("coordinates", values["coordinates"])
            if coordinates.ndim != 2 or len(coordinates) * (options.get("block") or coordinates.shape[1]) != self._rows:
                raise Error(f"coordinates has the shape {coordinates.shape}; give a row for each node of the matrix")
            values["dimensions"] = coordinates.shape[1]
        self._values = values
        self._handle = _native.solver_open(matrix, values, (coordinates, diagonal))
        self.result = Result()

    def solve(self, b: Any, x0: Any = None) -> Any:
        """x in f64, of b's shape: a vector, or a column for each system. A failure carries the best `x`."""
        sides = _doubles("b", b, self._rows)
        start = None if x0 is None else _doubles("x0", x0, self._rows)
        if sides.ndim > 2 or sides.size == 0 or (start is not None and start.size != sides.size):
            raise Error("b must be a vector or a matrix of columns, and x0 must have its shape")
        x = np.zeros((sides.size // self._rows, self._rows))
        error, results = None, []
        for i, column in enumerate(x):
            side, guess = (
                v if v is None else np.ascontiguousarray(v.reshape(self._rows, -1)[:, i]) for v in (sides, start)
            )
            (status, message), result = _native.solver_solve(self._handle, (side, guess, column))
            results.append(result)
            if status and not error:
                error = Error(f"column {i} of b: {message}" if len(x) > 1 else message, status)
            if status == Status.CANCELLED:
                break
        self.result = Result(results[-1], converged=not error, residual=float(np.max([r["residual"] for r in results])))
        self.result.update({name: sum(r[name] for r in results) for name in ("iterations", "seconds", "setup_seconds")})
        solution = family_of(b).from_numpy(x.T.reshape(sides.shape), b)
        if error:
            error.x = solution
            raise error
        return solution

    __call__ = solve


def solve(a: Any, b: Any, tol: float = 1e-8, *, x0: Any = None, **options: Unpack[SolveOptions]) -> Any:
    """The x with |b - a x| <= tol |b|. See `Solver`."""
    return Solver(a, tol, **options).solve(b, x0)
