"""Checking keywords, and the dicts that results come in."""

import difflib
import json
import numbers
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from ._errors import Error

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[str]


class Result(dict[str, Any]):
    """A dict whose keys can be read as attributes too."""

    __module__ = "talus"

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"the result has no {name!r}; it has {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return list(self)


def advice(word: object, known: Collection[str]) -> str:
    nearest = difflib.get_close_matches(str(word), known, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"use one of {', '.join(known)}"


def check_names(call: str, options: Iterable[str], known: Collection[str]) -> None:
    for name in options:
        if name not in known:
            raise Error(f"{call} has no option {name!r}; {advice(name, known)}")


def check_positive(options: Mapping[str, object], *names: str) -> None:
    """To the library, zero would mean the default."""
    for name in names:
        value = options.get(name)
        if isinstance(value, numbers.Real) and not float(value) > 0:
            raise Error(f"{name} is {value}; give a number above 0")


def choose(name: str, value: object, choices: Mapping[str, int]) -> int:
    if isinstance(value, str) and value in choices:
        return choices[value]
    raise Error(f"{name} cannot be {value!r}; {advice(value, choices)}")


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def encode(name: str, path: object) -> bytes:
    """A file's name as the system has it."""
    if not isinstance(path, str | bytes | os.PathLike) or b"\0" in os.fsencode(path):
        raise Error(f"{name} takes the name of a file, not {path!r:.200}")
    return os.fsencode(path)


def commas(values: object) -> str | None:
    """A list as a flag takes it."""
    if isinstance(values, Iterable) and not isinstance(values, str | Mapping):
        return ",".join(map(str, values))
    return None if values is None else str(values)


def stopper(name: str, function: object) -> Callable[..., bool]:
    """A callback stops its call by returning True, and not by whatever else its last expression happens to give."""
    if not callable(function):
        raise Error(f"{name} takes a function, not {function!r:.200}")

    def callback(*values: object) -> bool:
        answer = function(*values)
        return answer is True or answer is np.True_

    return callback


def to_json(value: object) -> str:
    def plain(other: object) -> object:
        if isinstance(other, np.ndarray | np.generic):
            return other.tolist()
        if isinstance(other, os.PathLike):
            return os.fspath(other)
        if isinstance(other, Mapping):
            return dict(other)
        raise TypeError(f"{other!r:.200} is no number, text, list or dict")

    try:
        return json.dumps(value, default=plain, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise Error(f"a definition must be what JSON can hold: {error}") from error


def settings(changes: Mapping[str, object] | Names | None) -> tuple[bytes, ...]:
    if isinstance(changes, Mapping):
        changes = [f"{key}={to_json(value)}" for key, value in changes.items()]
    return tuple(encode("set", change) for change in ([changes] if isinstance(changes, str) else changes or []))
