"""The forms that labelled data is given in."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from . import _native
from ._arrays import Host, on_host
from ._errors import Error
from ._options import Names, choose, commas, encode, is_path


class TableOptions(TypedDict, total=False):
    """How a CSV file is read."""

    target: Names | int | None
    features: Names | None
    task: str | None


def table_choices(options: Mapping[str, Any]) -> dict[str, object]:
    task = options.get("task")
    return {
        "target": commas(options.get("target")),
        "features": commas(options.get("features")),
        "task": None if task is None else choose("task", task, {"classify": 1, "regress": 2}),
    }


class _Reader:
    """Reads `dataset[i]` for the library's threads, which cannot carry an exception: it waits in `failure`."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self.failure: BaseException | None = None
        self.examples = self.columns(0)

    def columns(self, item: int) -> list[Host]:
        values = self.dataset[item]
        if not isinstance(values, tuple | list):
            raise Error(f"item {item} of the data set is no tuple; give its inputs, and then its label")
        return [on_host(f"item {item} of the data set", value) for value in values]

    def __call__(self, item: int) -> tuple[bytes, ...] | None:
        try:
            columns = self.columns(item)
            shapes, first = ([column.shape for column in row] for row in (columns, self.examples))
            if shapes != first:
                raise Error(f"item {item} of the data set has the shapes {shapes}, but item 0 has {first}")
            pairs = list(zip(columns, self.examples, strict=True))
            if not all(np.can_cast(column.dtype, example.dtype, "same_kind") for column, example in pairs):
                raise Error(f"item {item} of the data set has other types than item 0; give them all the same")
            return tuple(column.astype(example.dtype, copy=False).tobytes() for column, example in pairs)
        except BaseException as failure:
            self.failure = self.failure or failure
            return None


class Sources:
    """Opens the data of one job. As a context, it raises what a data set's own code raised during that job."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._table = table_choices(options)
        self._readers: list[_Reader] = []

    def open(self, parts: Sequence[Any]) -> _native.Handle | None:
        """From nothing, from names as --data takes them, from arrays, or from an object that gives items."""
        if not parts:
            return None
        if all(map(is_path, parts)):
            return _native.data_open((encode("data", ",".join(map(os.fspath, parts))),), True, self._table)
        first = parts[0]
        if isinstance(first, Mapping):
            raise Error("the data is a dict; give its arrays in order, the inputs first")
        if (
            len(parts) == 1
            and hasattr(first, "__getitem__")
            and hasattr(first, "__len__")
            and not hasattr(first, "shape")
        ):
            if len(first) == 0:
                raise Error("the data set has no items")
            reader = _Reader(first)
            self._readers.append(reader)
            return _native.data_from_function(reader, len(first), len(getattr(first, "classes", ())), reader.examples)
        names = ["x", "labels"] if len(parts) == 2 else [f"array {i}" for i in range(len(parts))]
        return _native.data_from_arrays([on_host(name, part) for name, part in zip(names, parts, strict=True)])

    def open_option(self, value: object) -> _native.Handle | None:
        """Here several arrays come as a tuple, or as a list."""
        is_several = isinstance(value, tuple) or (
            isinstance(value, list) and not any(isinstance(v, tuple) for v in value)
        )
        return self.open([] if value is None else value if is_several else [value])  # type: ignore[arg-type]

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        for reader in self._readers:
            if isinstance(error, Error) and reader.failure:
                raise reader.failure from None


def positional(x: object, labels: object, more: tuple[object, ...]) -> list[object]:
    """The data of fit and evaluate, without the arguments that were left out at its end."""
    parts = [x, labels, *more]
    while parts and parts[-1] is None:
        parts.pop()
    return parts
