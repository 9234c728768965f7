"""Times talus and its peers' variants in one run, then prints the table and draws the chart.

A network's name stands for its training step, and NAME-infer for a prediction of one item.
"""

import argparse
import contextlib
import json
import os
import platform
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import report

BENCH = Path(__file__).resolve().parent
LARGE = ("voxnet", "alexnet", "vgg16", "googlenet", "resnet18", "resnet50")
INFER = "-infer"
MODELS = {name: name for name in ("mlp", "lenet", *LARGE)} | {
    path.stem: str(path) for path in sorted(BENCH.glob("*.json"))
}
CPU_VARIANTS = ("eager", "eager+last", "compile", "compile+last")
CUDA_VARIANTS = ("compile+last+graph+tune", "compile+last+graph", "eager+last+graph", "eager+last")


@dataclass(frozen=True)
class Target:
    title: str
    device: str
    dtype: str
    variants: tuple[str, ...]
    environment: dict[str, str] = field(default_factory=dict)  # for both sides


AVX2_CAPS = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
TARGETS = {
    "cuda": Target("CUDA", "cuda", "bf16", CUDA_VARIANTS),
    "cuda-own": Target(
        "CUDA, no cuDNN or cuBLAS", "cuda", "bf16", CUDA_VARIANTS, {"TALUS_HIDE_LIBRARIES": "cudnn,cublaslt"}
    ),
    "avx512": Target("AVX-512", "cpu", "f32", CPU_VARIANTS, {"TALUS_ISA": "avx512"}),
    "avx2": Target("AVX2", "cpu", "f32", CPU_VARIANTS, {"TALUS_ISA": "avx2", **AVX2_CAPS}),
    "cpu": Target("CPU", "cpu", "f32", CPU_VARIANTS),
    "cpu-bf16": Target("CPU", "cpu", "bf16", CPU_VARIANTS),
}


def job_of(net: str) -> list[str]:
    return ["infer" if net.endswith(INFER) else "train", net.removesuffix(INFER)]


def variants_of(target: Target, net: str, args: argparse.Namespace) -> list[str]:
    """ONNX Runtime only predicts, and cannot be capped to an instruction set."""
    has_ort = net.endswith(INFER) and (target.device, target.dtype) == ("cpu", "f32")
    has_ort &= target.environment.get("TALUS_ISA") != "avx2" or "avx512bw" not in cpu_fact("flags").split()
    named = (variant.rpartition("=") for variant in args.variants or (*target.variants, "ort"))
    return [variant for only, _, variant in named if only in ("", net) and (variant != "ort" or has_ort)]


def cpu_fact(name: str) -> str:
    pairs = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    return next((value.strip() for key, _, value in pairs if key.strip() == name), "")


def available_targets(talus: Path) -> list[str]:
    devices = json.loads(subprocess.run([talus, "doctor", "--json"], stdout=subprocess.PIPE, check=False).stdout)
    has_cuda = any(device["usable"] and device["name"].startswith("cuda") for device in devices["devices"])
    flags = cpu_fact("flags").split()
    processors = [name for name, flag in (("avx512", "avx512bw"), ("avx2", "avx2")) if flag in flags]
    return (["cuda"] if has_cuda else []) + (processors or ["cpu"])


def environment(target: Target, threads: int) -> dict[str, str]:
    overridden = {"TALUS_ISA", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", *AVX2_CAPS}
    kept = {name: value for name, value in os.environ.items() if name not in overridden}
    return kept | {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)} | target.environment


class Peer:
    """One of the peers' variants in a process of its own, which compiles, and then waits to be timed."""

    def __init__(self, target: Target, net: str, variant: str, compilers: int, args: argparse.Namespace) -> None:
        self.net, self.variant = net, variant
        command = [sys.executable, str(BENCH / "time_nets.py"), *job_of(net), "--wait", "--variants", variant]
        command += ["--batch", "1"] if net.endswith(INFER) else []
        command += ["--device", target.device, "--dtype", target.dtype]
        variables = environment(target, args.threads) | {"TORCHINDUCTOR_COMPILE_THREADS": str(compilers)}
        self.process = subprocess.Popen(
            command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
        )

    def stop(self) -> None:
        """Its compilers too."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def next_line(self, start: str) -> str:
        """Empty if the process has failed."""
        assert self.process.stdout
        return next((line for line in self.process.stdout if line.startswith(start)), "")

    def time(self) -> report.Row:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), b"\n")
        line = self.next_line("{")
        return dict(json.loads(line)) if line else {"net": self.net, "variant": self.variant, "ms": None}


@contextlib.contextmanager
def ready_peers(target: Target, args: argparse.Namespace) -> Iterator[list[Peer]]:
    """A variant that is not ready within the patience is stopped, and counts as failed."""
    jobs = [(net, variant) for net in args.nets for variant in variants_of(target, net, args)]
    at_once = min(len(jobs), args.jobs or (max(1, args.threads // 2) if target.device == "cuda" else args.threads))
    started = time.monotonic()
    peers: list[Peer] = []

    def prepare(job: tuple[str, str]) -> Peer:
        peer = Peer(target, *job, max(2, 2 * args.threads // at_once), args)
        peers.append(peer)
        timer = threading.Timer(started + args.patience - time.monotonic(), peer.stop)
        timer.start()
        outcome = "ready" if peer.next_line("ready") else "failed"
        timer.cancel()
        print(f"{target.title}: {' '.join(job)}: {outcome} at {time.monotonic() - started:.0f} s", file=sys.stderr)
        return peer

    pool = ThreadPoolExecutor(at_once)
    try:
        yield list(pool.map(prepare, jobs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for peer in peers:
            peer.stop()


def time_talus(target: Target, net: str, batch: int, threads: int, args: argparse.Namespace) -> report.Row:
    job, model = job_of(net)
    command = [args.talus, "bench", job, MODELS[model], "--json", "--quiet", "--batch", str(batch)]
    command += [
        "--device",
        target.device,
        "--dtype",
        target.dtype,
        "--threads",
        str(threads),
        *(["--tune"] if args.tune else []),
    ]
    result = subprocess.run(command, env=environment(target, threads), stdout=subprocess.PIPE, check=False)
    if result.returncode != 0:
        sys.exit(f"talus failed on {net} ({target.title}), with exit status {result.returncode}")
    return dict(json.loads(result.stdout))


def compare(target: Target, net: str, peers: list[Peer], args: argparse.Namespace) -> report.Row:
    """The two sides take turns, since a shared machine's speed drifts."""
    theirs, ours = [], []
    for _ in range(args.rounds or (1 if target.device == "cuda" else 3)):
        theirs.append([peer.time() for peer in peers])
        timed = next((row for row in theirs[-1] if row["ms"]), None)
        if timed is None:
            sys.exit(f"every peer failed on {net} ({target.title})")
        ours.append(time_talus(target, net, timed["batch"], args.threads, args))
    processor = f"{cpu_fact('model name') or platform.machine()}, {args.threads} threads"
    scales = args.scaling and target.device == "cpu"
    alone = {"one_thread_ms": time_talus(target, net, ours[0]["batch"], 1, args)["ms"]} if scales else {}
    return alone | {
        "target": target.title,
        "machine": next((row["gpu"] for row in theirs[0] if "gpu" in row), processor),
        "dtype": target.dtype,
        "net": net,
        "batch": ours[0]["batch"],
        "talus": report.median_round(ours),
        "peers": [report.median_round(list(rounds)) for rounds in zip(*theirs, strict=True)],
    }


def measure(target: Target, args: argparse.Namespace) -> Iterator[report.Row]:
    for net in args.nets:  # a fault should show before minutes of compiling
        if job_of(net)[1] not in LARGE:
            time_talus(target, net, 1, args.threads, args)
    with ready_peers(target, args) as peers:
        for net in args.nets:
            yield compare(target, net, [peer for peer in peers if peer.net == net], args)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--nets",
        nargs="+",
        choices=[*MODELS, *(name + INFER for name in MODELS)],
        metavar="NET",
        default=["mlp", "lenet", "mixed"],
    )
    parser.add_argument("--device", nargs="+", choices=TARGETS, help="default: all that this machine has")
    parser.add_argument("--variants", nargs="+", help="as time_nets.py names them; NET=VARIANT is for one network")
    parser.add_argument("--tune", action="store_true", help="let talus time its kernels, as it does for a long job")
    parser.add_argument("--scaling", action="store_true", help="also time talus on one thread of the CPU")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for both sides")
    parser.add_argument("--jobs", type=int, help="variants that compile at once (default: half the threads for CUDA)")
    parser.add_argument("--patience", type=float, default=3600, help="seconds for all the variants to compile")
    parser.add_argument("--rounds", type=int, help="turns that each side takes (default: 3, or 1 for CUDA)")
    parser.add_argument("--talus", type=Path, default=BENCH.parent / "build/talus")
    parser.add_argument("--results", type=Path, default=report.RESULTS, help="the folder for DEVICE.json")
    parser.add_argument("--no-chart", action="store_true", help="leave docs/speed.svg as it is")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    args.results.mkdir(parents=True, exist_ok=True)
    results = []
    for name in args.device or available_targets(args.talus):
        for result in measure(TARGETS[name], args):
            report.store(args.results / f"{name}.json", [result])
            results.append(result)
    print(report.table(results))
    if not args.no_chart:
        report.draw(report.load(args.results), report.CHART)
    if any(peer["ms"] is None for result in results for peer in result["peers"]):
        sys.exit("some of the peers' variants failed, so the ratios may flatter talus")


if __name__ == "__main__":
    main()
