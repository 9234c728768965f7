"""Times talus's minimiser beside its peers, and prints one JSON line for each.

    python bench/time_numerics.py cpu|cuda [--sizes N,N] [--peers a,b] [--talus build/talus]

Each takes 30 iterations, in f64 with a history of 8, on N / 2 Rosenbrock problems. The time is that of the whole
search, over 30: the fastest of three, after one that warms up. SciPy, which is far slower, gets one.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

HISTORY, ITERATIONS = 8, 30
Timing = tuple[float, float]  # seconds, and the last f


def start_of(n: int) -> Any:
    return np.resize([-1.2, 1.0], n) + 0.1 * np.sin(np.arange(n))


def rosenbrock(x: Any) -> Any:
    first, second = x[::2], x[1::2]
    return (100 * (second - first**2) ** 2 + (1 - first) ** 2).sum()


def fastest(search: Callable[[], Any], rounds: int = 3) -> Timing:
    """`search` waits for its device, and gives x."""
    x, seconds = search(), []
    for _ in range(rounds):
        start = time.perf_counter()
        search()
        seconds.append(time.perf_counter() - start)
    return min(seconds), float(rosenbrock(x))


def by_scipy(n: int, _device: str) -> Timing:
    import scipy.optimize

    def objective(x: Any) -> tuple[float, Any]:
        a, b, gradient = x[1::2] - x[::2] ** 2, 1 - x[::2], np.empty(n)
        gradient[::2], gradient[1::2] = -400 * a * x[::2] - 2 * b, 200 * a
        return 100 * a @ a + b @ b, gradient

    start, options = start_of(n), {"maxcor": HISTORY, "maxiter": ITERATIONS, "ftol": 0, "gtol": 0}
    return fastest(lambda: scipy.optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x, 1)


def by_torch(n: int, device: str) -> Timing:
    import torch

    start = torch.tensor(start_of(n), device=device)

    def search() -> Any:
        x = start.clone().requires_grad_()
        solver = torch.optim.LBFGS([x], 1, ITERATIONS, 10 * ITERATIONS, 0, 0, HISTORY, "strong_wolfe")

        def closure() -> Any:
            solver.zero_grad()
            f = rosenbrock(x)
            f.backward()
            return f

        solver.step(closure)
        x[0].item()
        return x.detach()

    return fastest(search)


def by_optax(n: int, _device: str) -> Timing:
    import jax
    import optax

    jax.config.update("jax_enable_x64", True)
    solver, evaluate = optax.lbfgs(memory_size=HISTORY), optax.value_and_grad_from_state(rosenbrock)

    def iterate(_: Any, carried: Any) -> Any:
        x, state = carried
        f, gradient = evaluate(x, state=state)
        step, state = solver.update(gradient, state, x, value=f, grad=gradient, value_fn=rosenbrock)
        return optax.apply_updates(x, step), state

    search = jax.jit(lambda x: jax.lax.fori_loop(0, ITERATIONS, iterate, (x, solver.init(x)))[0])
    start = jax.numpy.asarray(start_of(n))
    return fastest(lambda: search(start).block_until_ready())


def by_liblbfgs(n: int, _device: str) -> Timing:
    """Debian's liblbfgs-dev has it."""
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_name("liblbfgs.c"), f"{folder}/peer"
        flags = ["-O3", "-march=native", "-fopenmp-simd", "-llbfgs", "-lm"]
        subprocess.run(["cc", source, *flags, "-o", program], check=True)
        seconds, f = subprocess.check_output([program, str(n)], text=True).split()
    return float(seconds), float(f)


PEERS = {"scipy": by_scipy, "torch": by_torch, "optax": by_optax, "liblbfgs": by_liblbfgs}
USUAL = {"cpu": ("5000,1000000", "liblbfgs,scipy,torch"), "cuda": ("5000,10000000", "optax,torch")}


def report(peer: str, n: int, ms: float, f: float, **more: object) -> None:
    print(
        json.dumps({"job": "lbfgs", "peer": peer, "n": n, "ms_per_iteration": round(ms, 4), "f": f, **more}), flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=USUAL)
    parser.add_argument("--sizes")
    parser.add_argument("--peers")
    parser.add_argument("--talus", default="build/talus")
    args = parser.parse_args()
    sizes, peers = USUAL[args.device]
    for n in map(int, (args.sizes or sizes).split(",")):
        for flags in ([], ["--bounded"]):
            command = [args.talus, "bench", "lbfgs", str(n), "--device", args.device, "--json", *flags]
            row = json.loads(subprocess.check_output(command))
            report(" ".join(["talus", *flags]), n, row["mean_ms"], row["f"], median_ms=round(row["ms"], 4))
        for peer in (args.peers or peers).split(","):
            seconds, f = PEERS[peer](n, args.device)
            report(peer, n, 1e3 * seconds / ITERATIONS, f)


if __name__ == "__main__":
    main()
