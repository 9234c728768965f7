"""Topology optimisation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _native
from ._arrays import Host
from ._options import Path, Result, check_positive, choose, encode, is_path, settings, stopper, to_json

_DENSITY, _STRESS, _DISPLACEMENT = 0, 1, 2


def _describe(handle: _native.Handle, facts: dict[str, Any], is_final: bool) -> Result:
    def read(field: int, shape: tuple[int, ...], load_case: int = 0) -> Host:
        values = np.empty(shape)
        _native.topopt_read(handle, field, load_case, values)
        return values

    elements = facts["size"][::-1]
    result = Result(facts, converged=bool(facts["converged"]), density=read(_DENSITY, elements))
    if is_final:
        nodes = (*(extent + 1 for extent in elements), len(elements))
        for name, field, shape in [("stress", _STRESS, elements), ("displacement", _DISPLACEMENT, nodes)]:
            result[name] = np.stack([read(field, shape, case) for case in range(facts["load_cases"])])
    return result


def topopt(
    problem: Path | Mapping[str, Any],
    *,
    size: Sequence[int] | None = None,
    out: Path | Iterable[Path] = (),
    checkpoint: Path | None = None,
    resume: Path | None = None,
    on_iteration: Callable[[Result], object] | None = None,
    device: str | None = None,
    dtype: str = "f64",
    threads: int | None = None,
    **changes: Any,
) -> Result:
    """The stiffest design for "mbb", "cantilever", a problem file or its dict, whose keys other keywords replace.

    The result has the keys of `talus topopt --json`, the `density` laid out as a picture, and `stress` and
    `displacement` by load case. `on_iteration` receives the same but for the last two, and may return True to stop.
    `checkpoint` is written at the end, and after Ctrl-C.
    """
    check_positive({"threads": threads}, "threads")
    outputs = [encode("out", path) for path in (out if isinstance(out, Iterable) and not is_path(out) else [out])]
    for path in outputs:
        _native.topopt_check_writable(path)
    is_dict = isinstance(problem, Mapping)
    source = to_json(problem).encode() if is_dict else encode("problem", problem)
    values = {"device": device, "threads": threads, "f32": choose("dtype", dtype, {"f64": 0, "f32": 1})}
    handle = _native.topopt_make(
        source, is_dict, values, settings(changes if size is None else changes | {"elements": size})
    )
    if resume is not None:
        _native.topopt_resume(handle, encode("resume", resume))
    callback = on_iteration and stopper("on_iteration", on_iteration)

    def follow(facts: dict[str, Any]) -> bool:
        return bool(callback and callback(_describe(handle, facts, False)))

    def save() -> None:
        if checkpoint is not None:
            _native.topopt_save(handle, encode("checkpoint", checkpoint))

    try:
        facts = _native.topopt_run(handle, follow)
    except KeyboardInterrupt:
        save()
        raise
    save()
    for path in outputs:
        _native.topopt_write(handle, path)
    return _describe(handle, facts, True)
