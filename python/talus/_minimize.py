"""L-BFGS with the options and the result of scipy.optimize.minimize."""

import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _native
from ._arrays import Host, family_of, on_host
from ._errors import Error, notify
from ._model import Model
from ._options import Result, check_names, check_positive, choose
from ._vectors import Vectors

# SciPy's names, and then talus's own, for the fields of talus_minimize_options.
_FIELDS = {
    "maxcor": "history",
    "ftol": "decrease_tolerance",
    "gtol": "gradient_tolerance",
    "maxiter": "max_iterations",
    "maxfun": "max_evaluations",
    "maxls": "max_trials",
    "eps": "difference_step",
    "finite_diff_rel_step": "difference_step",
    "relative_gtol": "relative_gradient_tolerance",
    **{name: name for name in ("device", "threads", "l1", "l1_first", "l1_count", "max_seconds", "c1", "c2")},
}
_IGNORED = ("disp", "iprint", "workers")
_SCIPY_FTOL, _SCIPY_MAXFUN = 1e7 * sys.float_info.epsilon, 15000
_GIVEN, _DIFFERENCES = 0, {"2-point": 1, "3-point": 2}
# SciPy's status for a talus_minimize_status; it is 2 for the rest.
_STATUSES = {1: 0, 2: 0, 4: 1, 5: 1, 6: 1, 7: 99}


def _result(**keys: Any) -> Result:
    """SciPy's own class, for those who use SciPy."""
    result: Result = getattr(sys.modules.get("scipy.optimize"), "OptimizeResult", Result)(keys)
    return result


def _read_options(options: Mapping[str, Any], tol: float | None, dtype: str) -> dict[str, Any]:
    check_names("minimize", options, [*_FIELDS, *_IGNORED])
    check_positive(options, "maxcor", "maxfun", "maxls", "eps", "finite_diff_rel_step", "threads", "max_seconds")
    # SciPy's ftol is below what f32 resolves, and would call every stall a success.
    given = {"ftol": _SCIPY_FTOL if dtype == "float64" else 0, "maxfun": _SCIPY_MAXFUN}
    given |= {} if tol is None else {"ftol": tol, "gtol": tol}
    given |= {name: value for name, value in options.items() if value is not None and name not in _IGNORED}
    for name in ("maxiter", "maxfun"):
        if isinstance(given.get(name), float) and given[name] >= 0:
            given[name] = int(min(given[name], 2**62))
    for name in ("maxiter", "gtol"):  # to the library, 0 is the default and -1 is none
        if given.get(name) == 0:
            given[name] = -1
    return {_FIELDS[name]: value for name, value in given.items()}


def _round_inwards(lower: Host, upper: Host, dtype: str) -> tuple[Host, Host]:
    """So that a result in f32 is within bounds that were stated in f64."""
    with np.errstate(over="ignore"):
        low, high = lower.astype(dtype), upper.astype(dtype)
    inner_low = np.where(low < lower, np.nextafter(low, np.inf), low)
    inner_high = np.where(high > upper, np.nextafter(high, -np.inf), high)
    has_room = inner_low <= inner_high
    return np.where(has_room, inner_low, low), np.where(has_room, inner_high, high)


def _read_bounds(bounds: Any, vectors: Vectors) -> list[Any]:
    if bounds is None:
        return [None, None]
    n = vectors.count
    if vectors.context and family_of(bounds) is vectors.family and tuple(bounds.shape) == (n, 2):
        return [vectors.adopt(bounds[:, side], "bounds") for side in (0, 1)]
    try:
        if hasattr(bounds, "lb"):
            sides = [on_host("bounds", side).ravel() for side in (bounds.lb, bounds.ub)]
        else:
            if not hasattr(bounds, "shape") or bounds.dtype == object:
                bounds = [(-np.inf if low is None else low, np.inf if high is None else high) for low, high in bounds]
            sides = list(on_host("bounds", bounds).T)
        lower, upper = (np.broadcast_to(side, n) for side in sides)
    except (TypeError, ValueError) as error:
        raise Error(f"bounds takes a (low, high) for each of the {n} variables, or SciPy's Bounds") from error
    return [vectors.adopt(side, "bounds") for side in _round_inwards(lower, upper, vectors.dtype)]


class _Problem:
    """The caller's functions, as the extension calls them."""

    def __init__(self, fun: Any, x0: Any, args: object, jac: Any) -> None:
        if not callable(fun):
            raise Error(f"fun is to be a function or a talus.Model, not {fun!r:.200}")
        self.fun, self.jac = fun, jac
        self.args = args if isinstance(args, tuple) else (args,)
        self.vectors, self.x = Vectors.starting_from(x0, fun._real if isinstance(fun, Model) else None)

    @property
    def gradient_source(self) -> int:
        if callable(self.jac) or self.jac is True:
            return _GIVEN
        return choose("jac", self.jac or "2-point", _DIFFERENCES)

    def evaluate(self, x: int, gradient: int) -> float | bool:
        point = self.vectors.read(x)
        value = self.fun(point, *self.args)
        is_pair = isinstance(value, tuple | list) and len(value) == 2
        if is_pair and self.jac is None:
            self.jac = True
            return True
        if self.jac is True:
            if not is_pair:
                raise Error("with jac=True, fun must return f and its gradient; give jac=None for finite differences")
            value, slope = value
        elif gradient:
            slope = self.jac(self.vectors.read(x), *self.args)
        if gradient:
            self.vectors.write(gradient, slope, "the gradient")
        try:
            return float(value.item() if hasattr(value, "item") else np.asarray(value).item())
        except (TypeError, ValueError, RuntimeError) as error:
            raise Error(f"fun must return one real number, not {value!r:.200}") from error

    def follower(self, callback: Callable[..., object]) -> Callable[[int, dict[str, Any]], bool]:
        try:
            wants_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}
        except ValueError:  # a built-in function may have no signature
            wants_result = False

        def on_iteration(x: int, state: dict[str, Any]) -> bool:
            try:
                if state["iteration"] > 0 and wants_result:
                    keys = {"nit": state["iteration"], "nfev": state["evaluations"], "fun": state["f"]}
                    callback(intermediate_result=_result(x=self.vectors.read(x), **keys))
                elif state["iteration"] > 0:
                    callback(self.vectors.read(x))
            except StopIteration:
                return True
            return False

        return on_iteration


def minimize(
    fun: Callable[..., Any] | Model,
    x0: Any,
    args: object = (),
    method: str | None = None,
    jac: Callable[..., Any] | bool | str | None = None,
    hess: object = None,
    hessp: object = None,
    bounds: Any = None,
    constraints: object = (),
    tol: float | None = None,
    callback: Callable[..., object] | None = None,
    options: Mapping[str, Any] | None = None,
    **more_options: Any,
) -> Result:
    """Minimises `fun` from `x0`, as SciPy's L-BFGS-B does; it can also be SciPy's `method=`.

    The precision is f32 if x0's is, and otherwise f64. If x0 is on a CUDA device, the search stays there, and `fun`
    receives arrays of x0's library. With `jac` left out, a `fun` that returns a pair is taken to give its gradient.
    """
    if method is not None and str(method).upper().replace("-", "") not in {"LBFGSB", "LBFGS"}:
        raise Error(f"method is {method!r}, but talus has L-BFGS-B alone")
    if constraints:
        raise Error("talus keeps to bounds, but to no other constraints; use SciPy's SLSQP or trust-constr for those")
    if hess is not None or hessp is not None:
        notify("L-BFGS does not use hess or hessp")
    model = fun._handle if isinstance(fun, Model) else None
    problem = _Problem(fun, x0, args, True if model else jac)
    vectors = problem.vectors
    values = _read_options({**(options or {}), **more_options}, tol, vectors.dtype)
    values |= {"objective": problem.evaluate, **vectors.placement(values.get("device"))}
    if callback is not None:
        values["on_iteration"] = problem.follower(callback)
    gradient = vectors.empty()
    arrays = problem.x, *_read_bounds(bounds, vectors), gradient
    lent = tuple(map(vectors.lend, arrays))
    source, spent = problem.gradient_source, 0
    (_, message), found, reason, device = _native.minimize(model, values | {"gradient_source": source}, lent)
    if problem.gradient_source != source:  # the first evaluation showed that fun has a gradient
        spent, values["max_evaluations"] = 1, max(1, values["max_evaluations"] - 1)
        (_, message), found, reason, device = _native.minimize(model, values | {"gradient_source": _GIVEN}, lent)
    status = _STATUSES.get(found["status"], 2)
    return _result(
        message=message or reason,
        success=status == 0,
        status=status,
        reason=reason,
        fun=found["f"],
        x=vectors.hand_over(problem.x),
        jac=vectors.hand_over(gradient) if found["gradients"] else None,
        gradient_norm=found["gradient_norm"],
        nit=found["iterations"],
        nfev=found["evaluations"] + spent,
        njev=found["gradients"],
        device=device,
        seconds=found["seconds"],
    )


def check_gradient(fun: Callable[..., Any], x: Any, args: object = (), jac: Callable[..., Any] | bool = True) -> None:
    """Raises an `Error` that names the wrong component, if the gradient at `x` disagrees with differences of f."""
    problem = _Problem(fun, x, args, jac)
    values = {"objective": problem.evaluate, **problem.vectors.placement(None)}
    _native.check_gradient(values, (problem.vectors.lend(problem.x), None, None, None))
