"""One call's work on arrays that may be on a device, and belong to any library."""

from collections.abc import Iterable
from typing import Any

from ._arrays import NUMPY, family_of, on_host
from ._context import Array, Context, context_of, follow, is_struct, on_stream
from ._errors import Error


def home_of(x: object) -> Context | None:
    """The context in whose order an array is used; None for one in the host's memory."""
    if isinstance(x, Array):
        return x.context
    family = family_of(x)
    card = family.card(x)
    return None if card is None else on_stream(card, family.stream(card))


def empty_like(like: Any, shape: tuple[int, ...], dtype: Any, context: Context) -> Any:
    """An array where `like` is, and of its library if that lets talus write to one. Give it out by `hand_over`."""
    family = family_of(like)
    if isinstance(like, Array) or (not family.shares_streams and family.card(like) is not None):
        return Array(shape, dtype, context)
    return family.empty(like, shape, dtype)


def hand_over(result: Any, like: Any) -> Any:
    if isinstance(result, Array) and hasattr(like, "__array_namespace__"):
        return like.__array_namespace__().from_dlpack(result)
    return result


class Work:
    """Chooses the context, and in a `with` block keeps its work in order with that of each array's own.

    It is `device` if that is a Context, or else the home of the first array that has one, or else `fallback`.
    """

    __slots__ = ("_must_wait", "_others", "context")

    def __init__(self, arrays: Iterable[object], device: str | Context | None, fallback: Context | None = None) -> None:
        context = device if isinstance(device, Context) else None
        self._others: list[Context] = []
        self._must_wait = False
        for x in arrays:
            home = home_of(x)
            if home is None:
                continue
            self._must_wait |= not (isinstance(x, Array) or family_of(x).shares_streams)
            context = context or home
            if home is not context and home not in self._others:
                self._others.append(home)
        self.context = context or fallback or context_of(device)
        named = None if device is None or device == "auto" else context_of(device)
        for other in [*self._others, named] if named else self._others:
            if other.device != self.context.device:
                raise Error(f"this call has arrays or work on both {self.context.device} and {other.device}; use one")

    def __enter__(self) -> Context:
        for other in self._others:
            follow(self.context, other)
        return self.context

    def __exit__(self, *failure: object) -> None:
        for other in self._others:
            follow(other, self.context)
        if self._must_wait:  # or the library could reuse the memory of an array that is still being read
            self.context.wait()


def readable(name: str, x: Any) -> Any:
    """Row-major, where it is: `x` itself, or a copy."""
    if isinstance(x, Array):
        return x
    family = family_of(x)
    if family is NUMPY:
        return x.copy() if is_struct(x) and not x.flags.c_contiguous else x if is_struct(x) else on_host(name, x)
    return family.dense(x, None)


def lend(x: Any) -> object:
    return x._handle if isinstance(x, Array) else family_of(x).lend(x)
