"""Neural networks, kernels and numerical optimisation on CUDA, OpenCL or the CPU."""

from . import _native
from ._collectives import histogram, reduce, scan, sort
from ._context import Array, Context, array, empty, zeros
from ._devices import devices, doctor
from ._errors import Error, Status
from ._kernels import Kernel, Kernels
from ._minimize import check_gradient, minimize
from ._model import Model, load
from ._options import Result
from ._ranks import rank
from ._solve import Solver, solve
from ._topopt import topopt
from ._training import Progress, Trainer

__version__: str = _native.VERSION
__all__ = [
    "Array",
    "Context",
    "Error",
    "Kernel",
    "Kernels",
    "Model",
    "Progress",
    "Result",
    "Solver",
    "Status",
    "Trainer",
    "array",
    "check_gradient",
    "devices",
    "doctor",
    "empty",
    "histogram",
    "load",
    "minimize",
    "rank",
    "reduce",
    "scan",
    "solve",
    "sort",
    "topopt",
    "zeros",
]
