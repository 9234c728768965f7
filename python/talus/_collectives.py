"""Reduce, scan, sort and histogram, where the array is. The results are the same on every run."""

import math
import operator
from typing import Any

import numpy as np

from . import _native
from ._arrays import Host, family_of
from ._context import Array, Context, is_struct
from ._errors import Error
from ._kernels import Kernels
from ._work import Work, empty_like, hand_over, lend, readable

_REDUCE, _SCAN, _SCAN_EXCLUSIVE = 0, 1, 2


def _dtype(x: Any) -> Any:
    return x.dtype if isinstance(x, np.ndarray | Array) else family_of(x).dtype(x)


def _vector(name: str, x: Any) -> Any:
    vector = readable(name, x)
    if len(vector.shape) != 1:
        raise Error(f"{name} has the shape {tuple(vector.shape)}; give a vector")
    return vector


def _combine(kind: int, x: Any, op: str, kernels: Kernels | None, device: str | Context | None) -> Any:
    programs = kernels._programs if kernels else None
    with Work([x], device or (programs.device if programs else None)) as context:
        result = np.empty(1, _dtype(x)) if kind == _REDUCE else empty_like(x, tuple(x.shape), _dtype(x), context)
        program = programs.build(context)[0] if programs else None
        _native.combine(context._handle, math.prod(x.shape), (lend(x), lend(result)), is_struct(x), program, op, kind)
    return result


def reduce(x: Any, op: str = "sum", *, kernels: Kernels | None = None, device: str | Context | None = None) -> Any:
    """Combines all the elements by "sum", "min", "max" or a TALUS_OPERATOR of `kernels`, in their own type."""
    return _combine(_REDUCE, readable("x", x), op, kernels, device)[0]


def scan(
    x: Any,
    op: str = "sum",
    *,
    exclusive: bool = False,
    kernels: Kernels | None = None,
    device: str | Context | None = None,
) -> Any:
    """Element i combines the first i + 1 elements, or if `exclusive` the first i."""
    return hand_over(_combine(_SCAN_EXCLUSIVE if exclusive else _SCAN, _vector("x", x), op, kernels, device), x)


def sort(keys: Any, values: Any = None, *, descending: bool = False, device: str | Context | None = None) -> Any:
    """A sorted copy, in which equal keys keep their order. With `values` it gives both, and they move together."""
    inputs = [_vector("keys", keys)] if values is None else [_vector("keys", keys), _vector("values", values)]
    if len(inputs[-1]) != len(inputs[0]):
        raise Error(f"there are {len(inputs[0])} keys and {len(inputs[1])} values; give one value for each key")
    with Work(inputs, device) as context:
        outputs = [empty_like(x, (len(x),), _dtype(x), context) for x in inputs]
        lent = tuple(lend(x) for pair in zip(inputs, outputs, strict=True) for x in pair)
        _native.sort(context._handle, len(inputs[0]), lent, descending)
    results = tuple(map(hand_over, outputs, inputs))
    return results[0] if values is None else results


def _extremes(x: Any, device: str | Context | None) -> tuple[float, float]:
    if math.prod(x.shape) == 0:
        return 0, 1
    if isinstance(x, np.ndarray):
        return float(x.min()), float(x.max())
    return float(reduce(x, "min", device=device)), float(reduce(x, "max", device=device))


def histogram(
    x: Any,
    bins: int = 10,
    range: tuple[float, float] | None = None,  # noqa: A002 (NumPy's name)
    *,
    device: str | Context | None = None,
) -> tuple[Host, Host]:
    """The counts of even bins and their edges, as numpy.histogram gives them."""
    x = readable("x", x)
    if operator.index(bins) < 1:
        raise Error(f"bins is {bins}; give a number above 0")
    low, high = _extremes(x, device) if range is None else range
    if low == high:
        low, high = low - 0.5, high + 0.5
    counts = np.empty(bins, np.int64)
    with Work([x], device) as context:
        _native.histogram(context._handle, math.prod(x.shape), (lend(x), counts), bins, low, high)
    return counts, np.linspace(low, high, bins + 1)
