"""The vectors of an iteration, which the library gives by address, as the caller's kind of array."""

import math
from typing import Any, Self

import numpy as np

from . import _native
from ._arrays import Family, family_of, on_host
from ._context import on_stream, open_on_stream
from ._errors import Error
from ._work import Work, empty_like, hand_over


class Vectors:
    """Arrays of one shape and type, in the place and of the library of `like`.

    A function receives its own copy of a vector, made where the vector is, so it may keep or change it.
    """

    def __init__(self, like: Any, shape: tuple[int, ...], dtype: str) -> None:
        self.family: Family = family_of(like)
        self.like, self.shape, self.dtype, self.count = like, shape, dtype, math.prod(shape)
        self.card = self.family.card(like)
        self.home = self.context = None
        if self.card is not None:
            # Two contexts on one stream: the caller's functions may use the shared one while the search has its own.
            stream = self.family.stream(self.card)
            self.home, self.context = on_stream(self.card, stream), open_on_stream(self.card, stream, False)

    @classmethod
    def starting_from(cls, x0: Any, dtype: str | None) -> tuple[Self, Any]:
        """And a copy of x0 among them. Without a `dtype`, they are f32 if x0 is that or narrower, and else f64."""
        family = family_of(x0)
        values = x0 if family.card(x0) is not None else on_host("x0", x0)
        is_narrow = family_of(values).dtype(values) in {"float32", "float16", "bfloat16"}
        vectors = cls(x0, tuple(values.shape) or (1,), dtype or ("float32" if is_narrow else "float64"))
        x = vectors.empty()
        vectors.write(_native.describe(vectors.lend(x))[2], values, "x0")
        return vectors, x

    def placement(self, device: object) -> dict[str, object]:
        """The options that put a search where the vectors are."""
        if self.context is None:
            return {"device": None if device is None else str(device)}
        if device is not None and str(device) not in {"auto", "cuda", self.context.device}:
            raise Error(f"x0 is on {self.context.device}, but the device is to be {device}; move x0, or leave that out")
        return {"device": None, "context": self.context._handle}

    def empty(self) -> Any:
        if self.home is None:
            return np.empty(self.shape, self.dtype)
        return empty_like(self.like, self.shape, self.dtype, self.home)

    def adopt(self, values: Any, name: str) -> Any:
        """`values` as one of the vectors: itself, if it is one already."""
        family = family_of(values)
        if self.card is not None and family.card(values) == self.card:
            vector = family.dense(values, self.dtype)
        else:
            vector = on_host(name, values).astype(self.dtype, copy=False)
        if math.prod(vector.shape) != self.count:
            raise Error(f"{name} has the shape {tuple(vector.shape)}, but x has {self.shape}")
        if self.card is None or family.card(values) == self.card:
            return vector
        return self._upload(vector)

    def _upload(self, host: Any) -> Any:
        if self.family.shares_streams:
            return self.family.from_numpy(host if host.flags.writeable else host.copy(), self.like)
        vector = self.empty()
        vector.write(host.reshape(self.shape))
        return vector

    def lend(self, vector: Any) -> object:
        return None if vector is None else family_of(vector).lend(vector)

    def hand_over(self, vector: Any) -> Any:
        return self.family.from_numpy(vector, self.like) if self.context is None else hand_over(vector, self.like)

    def read(self, address: int) -> Any:
        vector = self.empty()
        _native.copy(self.context._handle if self.context else None, self.lend(vector), address, True)
        return self.hand_over(vector)

    def write(self, address: int, values: Any, name: str) -> None:
        vector = self.adopt(values, name)
        if self.context is None:
            _native.copy(None, vector, address, False)
            return
        with Work([vector], self.home):
            _native.copy(self.context._handle, self.lend(vector), address, False)
