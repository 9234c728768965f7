"""Networks."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import DTYPE_NAMES, Host, family_of, on_host
from ._context import Context, on_stream
from ._data import Sources, TableOptions, positional, table_choices
from ._errors import Error
from ._options import (
    Names,
    Path,
    Result,
    check_names,
    check_positive,
    choose,
    commas,
    encode,
    is_path,
    settings,
    to_json,
)
from ._ranks import join
from ._training import Progress, Trainer, TrainOptions, read_callbacks, read_figures
from ._work import Work, empty_like, hand_over, lend


class ModelOptions(TypedDict, total=False):
    """The flags that every command with a model has."""

    device: str | None
    dtype: Any
    threads: int | None
    deterministic: bool
    tune: bool
    distributed: bool
    trust_kernels: bool
    input_shape: Sequence[int] | None
    set: Mapping[str, object] | Names | None
    weights: Path | Iterable[Path] | None


class FitOptions(TrainOptions, ModelOptions, total=False):
    data: Any


class PredictOptions(TypedDict, total=False):
    """The flags of `talus predict`."""

    output: str | None
    batch: int | None
    phase: Literal["test", "train"]
    probabilities: bool
    before_activation: bool
    features: Names | None
    on_progress: Callable[[Progress], object] | None


class EvaluateOptions(TableOptions, total=False):
    batch: int | None
    on_progress: Callable[[Progress], object] | None


_DTYPES = {"f32": 0, "tf32": 0, "f64": 1, "bf16": 2, "f16": 3, "float32": 0, "float64": 1, "bfloat16": 2, "float16": 3}
# What an input on a card becomes there; any other becomes f64. The host's arrays are converted likewise.
_CARD_TYPES = {"uint8": "uint8"} | dict.fromkeys(("float32", "bfloat16", "float16", "bool"), "float32")
_CARD_TYPES |= dict.fromkeys(("int8", "int16", "uint16", "int32"), "int32")
_CARD_READY = {*_CARD_TYPES.values(), "float64"}
_TUNE_ALWAYS, _TUNE_DETERMINISTIC = 1, 2
_BEFORE_ACTIVATION, _PROBABILITIES = 1, 2


def _dtype_name(options: Mapping[str, Any]) -> str:
    given = options.get("dtype")
    return "f32" if given is None else str(getattr(given, "__name__", given)).removeprefix("torch.")


def _make(source: bytes | _native.Handle, is_json: bool, options: Mapping[str, Any]) -> _native.Handle:
    check_positive(options, "threads")
    if options.get("deterministic") and options.get("tune"):
        raise Error("tune chooses kernels by timing and deterministic by rule; give one")
    dtype = _dtype_name(options)
    values = {
        **options,
        "device": None if options.get("device") is None else str(options["device"]),
        "dtype": choose("dtype", dtype, _DTYPES),
        "ranks": join()[0] if options.get("distributed") else None,
        "tf32": dtype == "tf32",
        "tuning": _TUNE_DETERMINISTIC if options.get("deterministic") else _TUNE_ALWAYS * bool(options.get("tune")),
    }
    shape = np.asarray(() if options.get("input_shape") is None else options["input_shape"])
    if shape.size and shape.dtype.kind not in "iu":
        raise Error(f"input_shape takes whole numbers, such as (3, 227, 227), not {options['input_shape']!r}")
    return _native.model_make(source, is_json, values, settings(options.get("set")), shape.astype(np.int64))


def _prediction(options: Mapping[str, Any]) -> dict[str, object]:
    check_names("predict", options, PredictOptions.__annotations__)
    check_positive(options, "batch")
    if options.get("probabilities") and options.get("before_activation"):
        raise Error("probabilities come after the activation; give probabilities or before_activation")
    return {
        **{name: options.get(name) for name in ("output", "batch")},
        **read_callbacks(options),
        "phase": choose("phase", options.get("phase", "test"), {"test": 0, "train": 1}),
        "form": _PROBABILITIES
        if options.get("probabilities")
        else _BEFORE_ACTIVATION * bool(options.get("before_activation")),
    }


class Model:
    """A network, its weights, and the device that it runs on.

    `source` is a definition as a dict, a file in any format that talus reads, or the name of a bundled model.
    Any number of threads may predict and evaluate at once; a call that changes the model needs it alone.
    """

    __module__ = "talus"

    def __init__(self, source: Path | Mapping[str, Any], **options: Unpack[ModelOptions]) -> None:
        check_names("a model", options, ModelOptions.__annotations__)
        if isinstance(source, Mapping):
            self._start(to_json(source).encode(), True, options)
        else:
            self._start(encode("a model", source), False, options)

    def _start(self, source: bytes | _native.Handle, is_json: bool, options: Mapping[str, Any]) -> None:
        self._handle = _make(source, is_json, options)
        # The model itself has the rest now.
        self._options = {
            name: value for name, value in options.items() if name not in {"set", "input_shape", "weights"}
        }
        self._real = "float64" if _dtype_name(options) in {"f64", "float64"} else "float32"
        self._load_all(options.get("weights"))

    def _load_all(self, weights: Any) -> None:
        if isinstance(weights, str) and not os.path.exists(weights):
            weights = weights.split(",")
        for path in weights if isinstance(weights, Iterable) and not isinstance(weights, str | bytes) else [weights]:
            if path is not None:
                self.load_weights(path)

    def __call__(self, *inputs: Any, **options: Unpack[PredictOptions]) -> Any:
        """The first output for any number of items, as `talus predict` gives it.

        Each input is an array, and the result is one of the same library on the same device. Or the inputs are the
        names of array files, a table or photos.
        """
        values = _prediction(options) if options else None
        if len(inputs) == 1 and type(inputs[0]) is np.ndarray:
            return np.asarray(_native.predict(self._handle, [on_host("x", inputs[0])], values))
        if not inputs:
            raise Error("there is nothing to predict from; give an array for each of the model's inputs")
        if len(inputs) > 1 and not is_path(inputs[0]):
            wanted = _native.model_info(self._handle)["input_count"]
            if len(inputs) > wanted:
                raise Error(
                    f"{len(inputs)} arrays were given, but the model takes {wanted}; put the items in one array"
                )
        first = inputs[0]
        family = family_of(first)
        if len(inputs) == 1 and (taken := family.take(first)) and family.dtype(first) in _CARD_READY:
            return self._predict_on_card(on_stream(taken[0], taken[1]), first, [taken[2]], values)
        names = first if isinstance(first, list | tuple) and len(inputs) == 1 and first else inputs
        if all(map(is_path, names)):
            data = _native.data_open(tuple(encode("x", name) for name in names), False, table_choices(options))
            return np.asarray(_native.predict_data(self._handle, data, values))
        if any(family_of(x).card(x) is None for x in inputs):
            output = _native.predict(self._handle, [on_host("x", x) for x in inputs], values)
            return family.from_numpy(np.asarray(output), first)
        dense = [family_of(x).dense(x, _CARD_TYPES.get(family_of(x).dtype(x), "float64")) for x in inputs]
        with Work(dense, None) as context:
            result = self._predict_on_card(context, first, [family_of(x).lend(x) for x in dense], values)
        return hand_over(result, first)

    predict = __call__

    def _predict_on_card(
        self, context: Context, like: Any, lent: list[object], values: dict[str, object] | None
    ) -> Any:
        output = None

        def allocate(shape: tuple[int, ...], dtype: int) -> object:
            nonlocal output
            output = empty_like(like, shape, DTYPE_NAMES[dtype], context)
            return lend(output)

        _native.predict_on_card(self._handle, context._handle, lent, values, allocate)
        return output

    def trainer(self, x: Any = None, labels: Any = None, *more: Any, **options: Unpack[FitOptions]) -> Trainer:
        """Makes every check that `fit` does, and leaves the steps to the caller."""
        check_names("fit", options, FitOptions.__annotations__)
        rest: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        if "resume" in rest and "weights" in rest:
            raise Error("resume takes its weights from the checkpoint; leave out weights")
        data = positional(x, labels, more)
        if "data" in rest:
            if data:
                raise Error("the data is given twice; give x and labels, or data")
            data = list(rest["data"]) if isinstance(rest["data"], tuple) else [rest["data"]]
        weights = rest.pop("weights", None)
        changes = {name: rest.pop(name) for name in ModelOptions.__annotations__ if name in rest}
        model = self.copy(**changes) if changes else self
        model._load_all(weights)
        trainer = Trainer(model._handle, data, rest)
        vars(self).update(vars(model))  # only now, so that a change which is refused leaves no trace
        return trainer

    def fit(self, x: Any = None, labels: Any = None, *more: Any, **options: Unpack[FitOptions]) -> Result:
        """Trains from the present weights, and gives the keys of `talus train --json`.

        The data is arrays, the inputs first; or what --data takes; or an object whose items are (input, label).
        After Ctrl-C or an exception in a callback, the model has what it had learnt.
        """
        with self.trainer(x, labels, *more, **options) as run:
            run.step()
            return run.finish()

    def evaluate(self, x: Any = None, labels: Any = None, *more: Any, **options: Unpack[EvaluateOptions]) -> Result:
        """The keys of `talus eval --json`, for data as `fit` takes it."""
        check_names("evaluate", options, EvaluateOptions.__annotations__)
        check_positive(options, "batch")
        values = {"batch": options.get("batch"), **read_callbacks(options)}
        sources = Sources(options)
        with sources:
            data = sources.open(positional(x, labels, more))
            items, loss, accuracy, figures = _native.evaluate(self._handle, data, values)
        return Result(
            {"device": self.device, "items": items, "loss": loss, "accuracy": accuracy} | read_figures(figures)
        )

    def generate(
        self, prompt: ArrayLike, count: int, *, temperature: float = 0, seed: int = 0, output: str | None = None
    ) -> Host:
        """The `count` symbols with which a recurrent model continues `prompt`."""
        given = on_host("prompt", prompt)
        if count < 0 or not np.array_equal(given.astype(np.int32), given):
            raise Error("generate takes the indices of symbols, and a count from 0")
        symbols = np.empty(count, np.int32)
        values = {"temperature": temperature, "seed": seed, "output": output}
        _native.generate(self._handle, given.astype(np.int32), symbols, values)
        return symbols

    def save(self, path: Path) -> None:
        """Writes a .talus, whole or not at all. The extension of another format exports to that."""
        name = encode("save", path)
        if os.path.splitext(name)[1].lower() in {b".onnx", b".safetensors", b".marvin", b".h5", b".json", b".dot"}:
            self.export(path)
        else:
            _native.model_save(self._handle, name)

    def export(self, path: Path) -> str:
        """Writes the format that the extension names. Gives lines on what a program that uses it must still do."""
        return _native.model_export(self._handle, encode("export", path)) or ""

    def load_weights(self, path: Path) -> None:
        """Takes each weight of the file that the model has a name for."""
        _native.model_load_weights(self._handle, encode("weights", path))

    def get_parameter(self, name: str) -> Host:
        """A copy, with PyTorch's name and layout, such as "conv1.weight"."""
        return np.asarray(_native.model_get_parameter(self._handle, name))

    def set_parameter(self, name: str, values: Any) -> None:
        _native.model_set_parameter(self._handle, name, [on_host(name, values)])

    def parameters(self) -> dict[str, Host]:
        """A copy of each."""
        return {tensor["name"]: self.get_parameter(tensor["name"]) for tensor in self.inspect()["tensors"]}

    def freeze(self, names: Names) -> None:
        """Has training leave these layers or blocks as they are; "backbone" is all but the last with weights."""
        _native.model_freeze(self._handle, encode("freeze", commas(names)))

    def unfreeze(self, names: Names) -> None:
        _native.model_unfreeze(self._handle, encode("unfreeze", commas(names)))

    def set_scale(self, scale: float) -> None:
        """Replaces the factor that the inputs are multiplied by."""
        _native.model_set_scale(self._handle, scale)

    def inspect(self) -> Result:
        """The keys of `talus inspect --json`."""
        return Result(json.loads(_native.model_describe(self._handle)))

    def check_gradients(self, low: float = -1, high: float = 1, seed: int = 0) -> list[Result]:
        """Holds the gradient kernels of the model's own layers to finite differences. A wrong one is an `Error`."""
        return list(map(Result, json.loads(_native.model_check_gradients(self._handle, low, high, seed))))

    def copy(self, **options: Unpack[ModelOptions]) -> Self:
        """A model of its own with the same weights; `options` may give it another device, for one."""
        check_names("copy", options, ModelOptions.__annotations__)
        other = object.__new__(type(self))
        other._start(self._handle, False, {**self._options, **options})
        return other

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> Any:
        raise TypeError("a talus.Model cannot be pickled; save it, and load that file where it is needed")

    @property
    def name(self) -> str:
        return str(_native.model_info(self._handle)["name"])

    @property
    def device(self) -> str | None:
        """Such as "cuda:0"; None until a call has needed one."""
        device: str | None = _native.model_info(self._handle)["device"]
        return device

    @property
    def class_names(self) -> list[str]:
        return list(_native.model_info(self._handle)["class_names"])

    def __repr__(self) -> str:
        try:
            return f"<talus.Model {self.name!r} on {self.device or 'no device yet'}>"
        except Error:
            return "<talus.Model in use>"


def load(source: Path | Mapping[str, Any], device: str | None = None, **options: Any) -> Model:
    """`Model(source, device=device, ...)`. The default device is TALUS_DEVICE, else "auto"."""
    return Model(source, device=device, **options)
