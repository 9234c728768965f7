"""Streams of work on a device, and arrays that stay there."""

import math
import operator
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._arrays import (
    DLPACK_CPU,
    DLPACK_CUDA,
    DLPACK_OPENCL,
    DTYPE_NAMES,
    LEGACY_STREAM,
    NO_STREAM,
    Host,
    family_of,
    on_host,
)
from ._errors import Error
from ._options import check_positive

RAW = 100


class Context:
    """A device and a stream of work on it, which runs in order. Any `device` argument of a kernel's takes one.

    Calls that name a device share one context of it. Make another to overlap work, to limit the CPU's `threads`, or to
    `check` each launch for accesses out of range and races.
    """

    __module__ = "talus"

    def __init__(self, device: str | None = None, *, threads: int | None = None, check: bool = False) -> None:
        values = {"device": None if device is None else str(device), "threads": threads, "check": check}
        check_positive(values, "threads")
        self._handle, self.device = _native.context_open(values, 0, False)

    def wait(self) -> None:
        """Returns when all its work is done."""
        _native.context_wait(self._handle)

    def __repr__(self) -> str:
        return f"<talus.Context on {self.device}>"


_named: dict[str, Context] = {}
_on_streams: dict[tuple[int, int], Context] = {}


def open_on_stream(card: int, stream: int, is_kept: bool) -> Context:
    context = object.__new__(Context)
    context._handle, context.device = _native.context_open({"device": f"cuda:{card}"}, stream or LEGACY_STREAM, is_kept)
    return context


def on_stream(card: int, stream: int) -> Context:
    """The shared context that works on a CUDA stream."""
    key = card, stream or LEGACY_STREAM
    return _on_streams.get(key) or _on_streams.setdefault(key, open_on_stream(card, stream, True))


def context_of(device: str | Context | None) -> Context:
    """On CUDA a device's shared context has the default stream, as PyTorch and CuPy do unless told otherwise."""
    if isinstance(device, Context):
        return device
    name = str(device or os.environ.get("TALUS_DEVICE") or "auto")
    if name not in _named:
        opened = Context(name)
        kind, _, index = opened.device.partition(":")
        _named[name] = _named.setdefault(opened.device, on_stream(int(index), 0) if kind == "cuda" else opened)
    return _named[name]


class Array:
    """An array that stays on a device between kernels. Make one with `array`, `zeros` or `empty`.

    `numpy()` gives a copy, and another library's `from_dlpack` shares its memory.
    """

    __module__ = "talus"

    def __init__(
        self, shape: int | Sequence[int], dtype: DTypeLike = np.float32, device: str | Context | None = None
    ) -> None:
        self.shape = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
        self.dtype = np.dtype(dtype)
        self.size = math.prod(self.shape)
        if min(self.shape, default=0) < 0 or self.size >= 2**56:
            raise Error(f"an array cannot have the shape {self.shape}")
        is_number = self.dtype.name in DTYPE_NAMES and self.dtype.isnative
        if self.dtype.hasobject or not (is_number or self.dtype.fields):
            raise Error(f"an array on a device holds integers, real numbers or structs, not {self.dtype}")
        self.context = context_of(device)
        kind, count = (DTYPE_NAMES.index(self.dtype.name), self.size) if is_number else (RAW, self.nbytes)
        self._handle = _native.buffer_create(self.context._handle, kind, count)

    @property
    def device(self) -> str:
        return self.context.device

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def numpy(self) -> Host:
        """A copy, once the work before it is done."""
        values = np.empty(self.shape, self.dtype)
        _native.buffer_transfer(self.context._handle, self._handle, values, True)
        return values

    def write(self, values: Any) -> None:
        """Replaces all its elements by `values`, which are broadcast and converted as NumPy would."""
        try:
            host = np.asarray(np.broadcast_to(family_of(values).to_numpy(values), self.shape), self.dtype, order="C")
        except (TypeError, ValueError) as error:
            raise Error(
                f"the values do not fit an array of {self.dtype} with the shape {self.shape}: {error}"
            ) from error
        _native.buffer_transfer(self.context._handle, self._handle, host, False)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Host:
        if copy is False:
            raise ValueError("a talus.Array gives NumPy a copy; on the CPU, numpy.from_dlpack shares its memory")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, _, index = self.device.partition(":")
        return {"cpu": DLPACK_CPU, "cuda": DLPACK_CUDA, "opencl": DLPACK_OPENCL}[kind], int(index or 0)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        kind, index = place = self.__dlpack_device__()
        if copy or kind == DLPACK_OPENCL or tuple(dl_device or place) != place:
            if copy is False or tuple(dl_device or place) != (DLPACK_CPU, 0):
                raise BufferError(f"an array on {self.device} cannot be shared there; use its numpy()")
            return self.numpy().__dlpack__()
        if kind == DLPACK_CUDA and stream != NO_STREAM:
            follow(on_stream(index, stream or 0), self.context)
        return _native.buffer_export(self._handle, self.shape, place, bool(max_version and max_version[0] >= 1))

    def __repr__(self) -> str:
        return f"<talus.Array {self.dtype} {self.shape} on {self.device}>"


def empty(shape: int | Sequence[int], dtype: DTypeLike = np.float32, device: str | Context | None = None) -> Array:
    return Array(shape, dtype, device)


def zeros(shape: int | Sequence[int], dtype: DTypeLike = np.float32, device: str | Context | None = None) -> Array:
    made = Array(shape, dtype, device)
    _native.buffer_transfer(made.context._handle, made._handle, None, False)
    return made


def array(values: Any, dtype: DTypeLike | None = None, device: str | Context | None = None) -> Array:
    """A copy of `values` on a device."""
    host = values if is_struct(values) else on_host("values", values)
    made = Array(host.shape, host.dtype if dtype is None else dtype, device)
    made.write(host)
    return made


def is_struct(x: object) -> bool:
    return isinstance(x, np.ndarray | Array) and x.dtype.fields is not None


def follow(later: Context, earlier: Context) -> None:
    if later is not earlier:
        _native.context_follow(later._handle, earlier._handle)
