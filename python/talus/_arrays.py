"""Other libraries' arrays, and where they are.

PyTorch and CuPy queue their work on a current stream, and reuse freed memory in that stream's order. So talus queues
its own work on that same stream, and has the library allocate the results: nothing then needs to wait.
"""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import Error

Host: TypeAlias = NDArray[Any]

# By talus_dtype.
DTYPE_NAMES = (
    *("float32", "float64", "bfloat16", "float16"),
    *("uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"),
)
_NATIVE = frozenset(np.dtype(name) for name in DTYPE_NAMES if name != "bfloat16")
DLPACK_CPU, DLPACK_CUDA, DLPACK_OPENCL, DLPACK_MANAGED = 1, 2, 4, 13
LEGACY_STREAM, NO_STREAM = 1, -1


class Family:
    """The arrays of one library. This base is NumPy's, which also takes lists, numbers and pandas's tables."""

    shares_streams = False

    def card(self, x: Any) -> int | None:
        """The CUDA device that holds `x`, or None for the host."""
        return None

    def stream(self, card: int) -> int:
        return 0

    def dtype(self, x: Any) -> str:
        return str(x.dtype)

    def lend(self, x: Any) -> object:
        """Its memory as the extension takes it, with no copy."""
        return x

    def take(self, x: Any) -> tuple[int, int, object] | None:
        """Its card, stream and memory in one quick call, if it is row-major on a card and the stream is shared."""
        return None

    def dense(self, x: Any, dtype: str | None) -> Any:
        """Row-major and of that type, if one is given: `x` itself where it is so already."""
        return np.asarray(x, dtype, order="C")

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return np.empty(shape, dtype)

    def to_numpy(self, x: Any) -> Host:
        return np.asarray(x)

    def from_numpy(self, values: Host, like: Any) -> Any:
        return values


class _Torch(Family):
    shares_streams = True

    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        # The public call makes an object for the stream, which takes longer than a launch.
        self.raw_stream = getattr(self.torch._C, "_cuda_getCurrentRawStream", None)
        self.to_dlpack = self.torch.utils.dlpack.to_dlpack
        self.is_hip = bool(self.torch.version.hip)

    def card(self, x: Any) -> int | None:
        if x.is_cpu:
            return None
        if not x.is_cuda or self.is_hip:
            raise Error(f"talus cannot use a tensor on {x.device}; move it with .cpu()")
        return int(x.get_device())

    def stream(self, card: int) -> int:
        return int(self.raw_stream(card) if self.raw_stream else self.torch.cuda.current_stream(card).cuda_stream)

    def dtype(self, x: Any) -> str:
        return str(x.dtype).removeprefix("torch.")

    def lend(self, x: Any) -> object:
        return self.to_dlpack(x)

    def take(self, x: Any) -> tuple[int, int, object] | None:
        if x.is_cuda and self.raw_stream and not self.is_hip and x.is_contiguous() and not x.is_neg():
            card = x.get_device()
            return card, self.raw_stream(card), self.to_dlpack(x)
        return None

    def dense(self, x: Any, dtype: str | None) -> Any:
        wanted = getattr(self.torch, dtype) if dtype else x.dtype
        is_plain = x.dtype is wanted and x.is_contiguous() and not x.is_neg()
        return x if is_plain else x.detach().resolve_neg().to(wanted).contiguous()

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return like.new_empty(shape, dtype=getattr(self.torch, dtype))

    def to_numpy(self, x: Any) -> Host:
        values: Host = (x.float() if x.dtype is self.torch.bfloat16 else x).numpy(force=True)
        return values

    def from_numpy(self, values: Host, like: Any) -> Any:
        return self.torch.from_numpy(values).to(like.device)


class _CuPy(Family):
    shares_streams = True

    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def card(self, x: Any) -> int | None:
        return int(x.data.device_id)

    def stream(self, card: int) -> int:
        return int(self.cupy.cuda.get_current_stream(card).ptr)

    def lend(self, x: Any) -> object:
        return x.__dlpack__(stream=NO_STREAM)

    def take(self, x: Any) -> tuple[int, int, object] | None:
        card = x.data.device_id
        return (card, self.stream(card), self.lend(x)) if x.flags.c_contiguous else None

    def dense(self, x: Any, dtype: str | None) -> Any:
        if (dtype is None or x.dtype == dtype) and x.flags.c_contiguous:
            return x
        with x.device:
            return x.astype(dtype or x.dtype, order="C")

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        with like.device:
            return self.cupy.empty(shape, dtype)

    def to_numpy(self, x: Any) -> Host:
        values: Host = x.get()
        return values

    def from_numpy(self, values: Host, like: Any) -> Any:
        with like.device:
            return self.cupy.asarray(values)


class _Other(Family):
    """Any other library with DLPack, such as JAX. It orders its work before the default stream, which talus uses."""

    def card(self, x: Any) -> int | None:
        kind, index = x.__dlpack_device__()
        return int(index) if kind in {DLPACK_CUDA, DLPACK_MANAGED} else None

    def dtype(self, x: Any) -> str:
        return DTYPE_NAMES[_native.describe(self.lend(x))[0]]

    def lend(self, x: Any) -> object:
        stream = None if self.card(x) is None else LEGACY_STREAM
        try:
            return x.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            return x.__dlpack__(stream=stream)

    def dense(self, x: Any, dtype: str | None) -> Any:
        if self.card(x) is None:
            return super().dense(self.to_numpy(x), dtype)
        if dtype and self.dtype(x) != dtype:
            raise Error(f"an array holds {self.dtype(x)}, where {dtype} is needed; convert it")
        return x

    def to_numpy(self, x: Any) -> Host:
        return np.asarray(x) if hasattr(x, "__array__") else np.from_dlpack(x)


NUMPY = Family()
_families: dict[type, Family] = {np.ndarray: NUMPY}


def _find_family(x: object) -> Family:
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in type(x).__mro__}
    if ("torch", "Tensor") in bases:
        return _Torch()
    if ("cupy", "ndarray") in bases:
        return _CuPy()
    return _Other() if hasattr(x, "__dlpack__") and not isinstance(x, np.ndarray) else NUMPY


def family_of(x: object) -> Family:
    return _families.get(type(x)) or _families.setdefault(type(x), _find_family(x))


def on_host(name: str, x: object) -> Host:
    """Numbers that are row-major and aligned, of a type that the library has. It copies only where it must."""
    if type(x) is np.ndarray and x.dtype in _NATIVE and x.flags.carray:
        return x
    try:
        values = family_of(x).to_numpy(x)
        kind = values.dtype.kind
        if kind in "US":
            raise ValueError("it holds text; number the classes, as numpy.unique(return_inverse=True) does")
        if kind not in "biufOV" or x is None:
            raise ValueError(f"it is {'None' if x is None else values.dtype}")
        dtype = values.dtype.newbyteorder("=")
        if dtype not in _NATIVE:
            dtype = np.dtype(np.float32 if kind in "bV" else np.float64)
        return np.require(values, dtype, ["C", "A"])
    except (BufferError, TypeError, ValueError) as error:
        raise Error(f"{name} is not an array of real numbers: {error}") from error
