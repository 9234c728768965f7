"""What a call from Python costs: the whole time of calls that have next to nothing to compute.

Usage: PYTHONPATH=build/python python bench/python_calls.py
With PyTorch or CuPy and a CUDA device, it times calls on their arrays too.
"""

import importlib.util
import logging
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import talus

SAXPY = """TALUS_ITEM_KERNEL(saxpy, (TALUS_VAL(float, a), TALUS_IN(float, x), TALUS_INOUT(float, y))) {
    y[talus_id(0)] += a * x[talus_id(0)];
}"""
CALLS, ROUNDS = 2000, 9


def report(name: str, seconds: list[float], calls: int) -> None:
    print(f"{name:48} {1e6 * statistics.median(seconds) / calls:7.2f} us", flush=True)


def show(name: str, call: Callable[[], object], wait: Callable[[], object] = lambda: None, parts: int = 1) -> None:
    """The median round's microseconds for each call, or for each of its `parts`."""
    call()
    calls, seconds = CALLS // parts, []
    for _ in range(ROUNDS):
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        seconds.append(time.perf_counter() - start)
    report(name, seconds, calls * parts)


def time_from_c(model: talus.Model) -> None:
    """With the libtalus.so of the build that holds the package, if there is one."""
    build, source = Path(talus.__file__).parents[2], Path(__file__).resolve().with_suffix(".c")
    if not (build / "libtalus.so").exists():
        return
    with tempfile.TemporaryDirectory() as folder:
        program, file = f"{folder}/calls", f"{folder}/net.talus"
        model.save(file)
        linking = [f"-L{build}", "-ltalus", f"-Wl,-rpath,{build}"]
        subprocess.run(["cc", "-O2", f"-I{source.parents[1]}/include", source, *linking, "-o", program], check=True)
        seconds = [float(subprocess.check_output([program, file, str(CALLS)])) for _ in range(ROUNDS)]
    report("model, from C", seconds, CALLS)


def time_calls(place: str, device: str, send: Callable[[Any], Any], model: talus.Model | None) -> None:
    kernels = talus.Kernels(SAXPY, device)
    x, y = send(np.ones(4, np.float32)), send(np.ones(4, np.float32))
    show(f"kernel, {place}", lambda: kernels.saxpy(4, 2.0, x, y), kernels.wait)
    show(f"kernel over no items, {place}", lambda: kernels.saxpy(0, 2.0, x, y))  # all but the launch
    if model:
        there, item = model.copy(device=device), send(np.ones((1, 4), np.float32))
        show(f"model, {place}", lambda: there(item), kernels.wait)


def main() -> None:
    logging.getLogger("talus").setLevel(logging.ERROR)
    model = talus.Model({"layers": [{"type": "dense", "units": 2}], "loss": "cross_entropy"}, device="cpu", threads=1)
    model.fit(np.eye(4), [0, 1, 0, 1], steps=1)
    time_from_c(model)
    time_calls("NumPy", "cpu", np.asarray, model)
    time_calls("talus.Array on the CPU", "cpu", lambda x: talus.array(x, device="cpu"), None)

    def probe() -> talus.Result:
        return talus.minimize(lambda x: 1.0, np.zeros(200), device="cpu")

    show("minimize, for each call of the objective", probe, parts=probe().nfev)
    if not any(device.usable and device.name == "cuda:0" for device in talus.devices()):
        return
    time_calls("talus.Array on CUDA", "cuda:0", lambda x: talus.array(x, device="cuda:0"), None)
    if importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        time_calls("PyTorch on CUDA", "cuda:0", lambda x: torch.tensor(x, device="cuda:0"), model)
        same = torch.nn.Sequential(torch.nn.Linear(4, 2), torch.nn.Softmax(1)).cuda().requires_grad_(False)
        item = torch.ones(1, 4, device="cuda:0")
        show("the same model in PyTorch itself", lambda: same(item), torch.cuda.synchronize)
    if importlib.util.find_spec("cupy"):
        time_calls("CuPy", "cuda:0", importlib.import_module("cupy").asarray, model)


if __name__ == "__main__":
    main()
