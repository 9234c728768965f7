"""Kernels in talus's dialect of C, built at run time for any device."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._arrays import DTYPE_NAMES, family_of
from ._context import RAW, Array, Context, context_of, on_stream
from ._errors import Error
from ._options import Path, advice, encode, stopper
from ._work import Work, lend, readable

_VALUE, _OUT, _INOUT = 0, 2, 3
_SCALARS = (int, float, str, np.generic)
_Program: TypeAlias = tuple[_native.Handle, dict[str, tuple[_native.Handle, list[tuple[str, str, int, int]]]]]


class _Parameter(NamedTuple):
    name: str
    type_name: str
    mark: int
    type: int


class Kernel:
    """One kernel. Call it with the range, a size or a tuple of up to three with the fastest first, and its arguments.

    NumPy's arrays are copied as the kernel's marks require, and are back on return. Work on arrays that are on a
    device is only queued. With `passes` it runs that often; `on_progress(done, passes)` may return True to stop.
    """

    __module__ = "talus"

    def __init__(self, programs: "_Programs", name: str, parameters: list[tuple[str, str, int, int]]) -> None:
        self._programs, self.name = programs, name
        self._parameters = [_Parameter(*facts) for facts in parameters]
        self._handles: dict[str, _native.Handle] = {}
        self._arrays = [i for i, parameter in enumerate(self._parameters) if parameter.mark != _VALUE]

    def __call__(
        self,
        size: int | Sequence[int],
        /,
        *arguments: Any,
        passes: int = 1,
        on_progress: Callable[[int, int], object] | None = None,
    ) -> None:
        if len(arguments) != len(self._parameters):
            names = ", ".join(parameter.name for parameter in self._parameters)
            raise Error(
                f"{self.name} takes the range and then ({names}), but {len(arguments)} arguments follow the range"
            )
        programs, values = self._programs, list(arguments)
        callback = on_progress and stopper("on_progress", on_progress)
        context = self._lend_quickly(values)
        if context:
            _native.kernel_launch(context._handle, self._handle(context), size, values, passes, callback)
            return
        arrays = [self._array(self._parameters[i], arguments[i]) for i in self._arrays]
        with Work(arrays, programs.device, programs.home) as context:
            for i, x in zip(self._arrays, arrays, strict=True):
                values[i] = lend(x)
            _native.kernel_launch(context._handle, self._handle(context), size, values, passes, callback)

    def _lend_quickly(self, values: list[Any]) -> Context | None:
        """The usual case, in which no array needs converting and all are in one context's order. Otherwise None."""
        context = None
        for i in self._arrays:
            x = values[i]
            if type(x) is np.ndarray and x.flags.c_contiguous:
                continue
            if type(x) is Array:
                home, values[i] = x.context, x._handle
            elif taken := family_of(x).take(x):
                home, values[i] = on_stream(taken[0], taken[1]), taken[2]
            else:
                return None
            if context and home is not context:
                return None
            context = home
        own = self._programs.home
        return own if context is None or context is own else None if self._programs.device else context

    def _handle(self, context: Context) -> _native.Handle:
        if context.device not in self._handles:
            kernels = self._programs.build(context)[1]
            if self.name not in kernels:
                raise Error(f"the source has no kernel {self.name} when it is built for {context.device}")
            self._handles[context.device] = kernels[self.name][0]
        return self._handles[context.device]

    def _array(self, parameter: _Parameter, x: Any) -> Any:
        is_list, is_written = isinstance(x, list | tuple), parameter.mark in {_OUT, _INOUT}
        if x is None or isinstance(x, _SCALARS) or (is_list and (is_written or parameter.type == RAW)):
            raise Error(
                f"{self.name}: argument {parameter.name} takes an array of {parameter.type_name}, not {x!r:.80}"
            )
        if is_list:
            return np.asarray(x, DTYPE_NAMES[parameter.type])
        return x if is_written else readable(parameter.name, x)

    def __repr__(self) -> str:
        parameters = (f"{p.type_name} {'' if p.mark == _VALUE else '*'}{p.name}" for p in self._parameters)
        return f"<talus.Kernel {self.name}({', '.join(parameters)})>"


class _Programs:
    """A source, built for each device that it is used on."""

    def __init__(self, source: bytes, name: bytes, device: str | Context | None) -> None:
        self.source, self.name, self.device, self.home = source, name, device, context_of(device)
        self.built: dict[str, _Program] = {}

    def build(self, context: Context) -> _Program:
        if context.device not in self.built:
            self.built[context.device] = _native.program_compile(context._handle, self.source, self.name)
        return self.built[context.device]


class Kernels:
    """The kernels of a source text, or of a file given as a `pathlib.Path`, each as an attribute and as an item.

    They run where their arrays are, and for NumPy's arrays on `device`. `check` makes a launch fail at an access out of
    range or a race. `name` is the text's in messages.
    """

    __module__ = "talus"

    def __init__(
        self, source: Path, device: str | Context | None = None, *, check: bool = False, name: Path | None = None
    ) -> None:
        if isinstance(source, os.PathLike):
            try:
                with open(source, "rb") as file:
                    text, name = file.read(), name or source
            except OSError as error:
                raise Error(f"{os.fspath(source)}: {error.strerror}") from error
        elif isinstance(source, str):
            text = source.encode(errors="replace")
        else:
            raise Error(f"the source is to be text or a pathlib.Path, not {source!r:.80}")
        if b"\0" in text:
            raise Error(f"{name or 'the source'}: holds a NUL, so it is no C; if it is UTF-16, save it as UTF-8")
        if check:
            device = Context(device.device if isinstance(device, Context) else device, check=True)
        self._programs = _Programs(text, encode("name", name or "<source>"), device)
        built = self._programs.build(self._programs.home)[1]
        self._kernels = {kernel: Kernel(self._programs, kernel, facts[1]) for kernel, facts in built.items()}
        vars(self).update({kernel: value for kernel, value in self._kernels.items() if not kernel.startswith("_")})

    @property
    def device(self) -> str:
        return self._programs.home.device

    def wait(self) -> None:
        """Returns when the work on `device` is done, and what kernels printed is out."""
        self._programs.home.wait()

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            raise Error(f"there is no kernel {name!r}; {advice(name, self._kernels)}")
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        raise AttributeError(f"there is no kernel {name!r}; {advice(name, vars(self).get('_kernels', {}))}")

    def __repr__(self) -> str:
        return f"<talus.Kernels on {self.device}: {', '.join(self._kernels)}>"
