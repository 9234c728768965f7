"""Training runs, their options and their figures."""

import json
import math
import numbers
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from . import _native
from ._data import Sources, TableOptions
from ._errors import Error
from ._options import Names, Path, Result, check_positive, commas, encode, stopper


class Progress(NamedTuple):
    """`done` and `total` count steps when training, and otherwise items."""

    done: int
    total: int
    epochs: float
    loss: float
    seconds: float


class TrainOptions(TableOptions, total=False):
    """The flags of `talus train`, and callbacks. One that returns True ends the run where it is."""

    test: Any
    validation: Any
    out: Path | None
    resume: Path | None
    log: Path | None
    report: Path | None
    tensorboard: Path | None
    epochs: int | None
    steps: int | None
    batch: int | None
    lr: float | None
    solver: str | None
    seed: int | None
    scale: float | None
    freeze: Names | None
    unfreeze: Names | None
    augment: Names | None
    class_weights: str | Iterable[float] | None
    validate_every: int | None
    monitor: str | None
    patience: int | None
    tolerance: float | None
    keep: str | None
    checkpoint_every: int | None
    report_every: int | None
    sync_batch_norm: bool
    on_progress: Callable[[Progress], object] | None
    on_step: Callable[[Result], object] | None
    on_epoch: Callable[[Result], object] | None


_STOP_REASONS = (None, "completed", "early", "cancelled", "diverged")
_PATHS = ("out", "resume", "log", "report", "tensorboard")
_LISTS = ("freeze", "unfreeze", "augment", "class_weights")
_POSITIVE = (
    *("epochs", "steps", "batch", "lr", "scale", "patience", "tolerance"),
    *("validate_every", "checkpoint_every", "report_every"),
)


def read_figures(figures: Mapping[str, Any]) -> Result:
    """A figure by class is an array, beside its mean, as `--json` has them."""
    result = Result()
    for name, figure in figures.items():
        if isinstance(figure, float):
            result[name] = int(figure) if name == "step" else figure
            continue
        mean, dtype, shape, values = figure
        result[name] = np.frombuffer(values, dtype).reshape(shape)
        if len(shape) == 1:
            result[f"mean_{name}"] = mean
    return result


def read_callbacks(options: Mapping[str, Any]) -> dict[str, object]:
    """Those that are set, as the extension calls them."""

    def adapt(name: str) -> Callable[..., bool]:
        callback = stopper(name, options[name])
        return lambda *values: callback(Progress(*values) if name == "on_progress" else read_figures(*values))

    return {name: adapt(name) for name in ("on_progress", "on_step", "on_epoch") if options.get(name) is not None}


def _read_options(options: Mapping[str, Any], sources: Sources) -> dict[str, object]:
    check_positive(options, *_POSITIVE)
    values = {name: value for name, value in options.items() if value is not None and not name.startswith("on_")}
    values |= {name: encode(name, values[name]) for name in _PATHS if name in values}
    values |= {name: commas(values[name]) for name in _LISTS if name in values}
    if isinstance(values.get("validation"), numbers.Real):
        values["validation_fraction"] = fraction = values.pop("validation")
        if not 0 < fraction < 1:
            raise Error(f"validation takes a fraction between 0 and 1, such as 0.1, or data; not {fraction}")
    return values | {name: sources.open_option(values.get(name)) for name in ("test", "validation")}


class Trainer:
    """A run that its caller steps through, from `Model.trainer`. Use it in a `with` block.

    Between steps the model may be used, with the weights of the last `sync`.
    """

    __module__ = "talus"

    def __init__(self, model: _native.Handle, data: Sequence[object], options: Mapping[str, Any]) -> None:
        self._sources = Sources(options)
        self._callbacks = read_callbacks(options)
        self._model = model
        with self._sources:
            values = _read_options(options, self._sources)
            self._handle: _native.Handle | None = _native.trainer_open(
                model, self._sources.open(data), values, self._callbacks
            )

    @property
    def _live(self) -> _native.Handle:
        if self._handle is None:
            raise Error("the trainer is closed; open another with model.trainer(...)")
        return self._handle

    def step(self, steps: int = sys.maxsize) -> bool:
        """Takes that many steps, or all that are left. Gives whether the run can go on."""
        with self._sources:
            _native.trainer_step(self._live, steps)
        return not self.result.stop_reason

    def sync(self) -> None:
        """Gives the model the present weights."""
        _native.trainer_sync(self._live)

    def finish(self) -> Result:
        """Ends the run: the model gets the weights that `keep` names, `out` is written and `test` is evaluated."""
        with self._sources:
            _native.trainer_finish(self._live)
        return self.result

    def debug(self) -> Result:
        """Each layer's time and magnitude in the next step, or in the one that diverged."""
        return Result(json.loads(_native.trainer_debug(self._live)))

    @property
    def result(self) -> Result:
        """The run so far, with the keys of `talus train --json`."""
        facts, latest, test = _native.trainer_result(self._live)
        result = Result(device=_native.model_info(self._model)["device"], **facts)
        result["stop_reason"] = _STOP_REASONS[result.stop_reason]
        for name in ("accuracy", "test_loss", "best"):
            if math.isnan(result[name]):
                del result[name]
        prefix = "validation."
        validation = {name.removeprefix(prefix): value for name, value in latest.items() if name.startswith(prefix)}
        result.update({name: read_figures(part) for name, part in [("validation", validation), ("test", test)] if part})
        return result

    def close(self) -> None:
        """Drops what was learnt since the last `sync`."""
        if self._handle is not None:
            _native.trainer_close(self._handle)
            self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
