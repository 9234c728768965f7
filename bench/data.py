"""Times reading tables, streaming arrays, and feeding JPEGs beside PyTorch's DataLoader on the same cores.

Usage: python bench/data.py [--talus build/talus] [--device cpu] [--cores 2,8] [tables] [streams] [photos]
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

RANDOM = np.random.default_rng(0)
BATCH = 32
MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
LINEAR: dict[str, Any] = {"layers": [{"type": "dense", "units": "classes"}], "loss": "cross_entropy"}
# The network costs next to nothing, so the time is the feed's.
POOLED = LINEAR | {
    "preprocessing": {"scale": 1 / 255, "mean": MEAN, "deviation": DEVIATION, "resize": 256, "crop": 224},
    "layers": [{"type": "global_avg_pool"}, *LINEAR["layers"]],
}


class Runner:
    def __init__(self, talus: Path, device: str, folder: Path) -> None:
        self.talus, self.device, self.folder = talus, device, folder

    def train(self, model: dict[str, Any], data: str, *flags: object, memory: str = "") -> dict[str, Any]:
        """The command's JSON, with its peak memory."""
        (self.folder / "model.json").write_text(json.dumps(model))
        command = [self.talus, "train", "model.json", "--data", data, "--out", "out.talus", "--device", self.device]
        with subprocess.Popen(
            [*map(str, [*command, *flags]), "--json", "--quiet"],
            cwd=self.folder,
            env=os.environ | {"TALUS_DATA_MEMORY": memory},
            stdout=subprocess.PIPE,
        ) as process:
            peak = 0
            while process.poll() is None:
                lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
                peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith(("VmHWM", "VmRSS")))])
                time.sleep(0.01)
            result: dict[str, Any] = json.loads(process.communicate()[0])
        if process.returncode:
            raise SystemExit(result["error"])
        return result | {"peak_mb": peak / 1000}


def time_tables(runner: Runner) -> None:
    """A whole run of one step: starting, reading, checking, standardising and saving."""
    sparse = RANDOM.integers(0, 256, (200, 784)) * (RANDOM.random((200, 784)) < 0.4)
    kinds = {
        "4 columns, 1 decimal": [[f"{x:.1f}" for x in row] for row in RANDOM.uniform(0, 9, (20000, 4))],
        "50 columns, 6 decimals": [[f"{x:.6f}" for x in row] for row in RANDOM.normal(size=(2000, 50))],
        "50 columns, 17 digits": [[repr(x) for x in row] for row in RANDOM.normal(size=(2000, 50)).tolist()],
        "784 columns of bytes": [[str(x) for x in row] for row in sparse],
    }
    for name, rows in kinds.items():
        block = "".join(",".join([*row, f"class {i % 3}"]) + "\n" for i, row in enumerate(rows)).encode()
        size = (runner.folder / "t.csv").write_bytes(block * (100_000_000 // len(block)))
        for threads in 1, 2, 8:
            seconds = runner.train(LINEAR, "t.csv", "--steps", 1, "--device", "cpu", "--threads", threads)["seconds"]
            print(f"table, {name}, {threads} threads: {size / 1e6 / seconds:.0f} MB/s", flush=True)


def time_streams(runner: Runner) -> None:
    block = RANDOM.integers(0, 256, (10_000, 3072), dtype=np.uint8)
    for copies in 2, 20:
        np.save(runner.folder / "x.npy", np.tile(block, (copies, 1)))
        np.save(runner.folder / "y.npy", (np.arange(copies * len(block)) % 10).astype("u1"))
        result = runner.train(
            LINEAR, "x.npy,y.npy", "--epochs", 1, "--batch", 250, "--device", "cpu", "--threads", 4, memory="1M"
        )
        print(
            f"stream, {copies * block.nbytes / 1e6:.0f} MB: {result['seconds']:.2f} s, peak {result['peak_mb']:.0f} MB"
        )


def make_photos(folder: Path, size: tuple[int, int], count: int) -> float:
    """Noise at several scales, which compresses about as a photo does. Gives the mean size in kB."""
    originals = []
    for i in range(8):
        pixels = np.zeros((size[1], size[0], 3))
        for shrink, weight in (64, 0.5), (16, 0.25), (4, 0.15), (1, 0.1):
            noise = RANDOM.integers(0, 256, (size[1] // shrink, size[0] // shrink, 3), dtype=np.uint8)
            pixels += weight * np.array(Image.fromarray(noise).resize(size))
        originals.append(folder.parent / f"{folder.name}-{i}.jpg")
        Image.fromarray(pixels.astype("u1")).save(originals[-1], quality=92)
    for i in range(count):
        (folder / str(i % 10)).mkdir(parents=True, exist_ok=True)
        (folder / str(i % 10) / f"{i}.jpg").symlink_to(originals[i % 8])
    return float(np.mean([path.stat().st_size for path in originals])) / 1000


def pytorch_rate(folder: Path, workers: int, batches: int, lean: bool) -> float:
    """The usual recipe; or a lean one that leaves bytes for a GPU to normalise. The workers' start is not counted."""
    import torch
    from torchvision import datasets, transforms

    ending = [transforms.PILToTensor()] if lean else [transforms.ToTensor(), transforms.Normalize(MEAN, DEVIATION)]
    recipe = transforms.Compose([transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip(), *ending])
    loader = torch.utils.data.DataLoader(datasets.ImageFolder(folder, recipe), BATCH, shuffle=True, num_workers=workers)
    times = [time.perf_counter() for _ in zip(range(workers + batches), loader, strict=False)]
    return batches * BATCH / (times[-1] - times[workers - 1])


def time_photos(runner: Runner, core_counts: list[int]) -> None:
    allowed = sorted(os.sched_getaffinity(0))
    for size, rounds in ((500, 375), 8), ((2000, 1500), 1):
        folder = runner.folder / f"photos-{size[0]}"
        kilobytes = make_photos(folder, size, max(core_counts) * BATCH * (rounds + 4))
        for cores in core_counts:
            os.sched_setaffinity(0, allowed[:cores])
            flags = "--augment", "resize=0.08,flip", "--batch", BATCH, "--steps", 3 * rounds * cores
            ours = runner.train(POOLED, folder.name, *flags)["steps_per_second"] * BATCH
            usual, lean = (pytorch_rate(folder, cores, rounds * cores, lean) for lean in (False, True))
            print(
                f"photos, {size[0]}x{size[1]} ({kilobytes:.0f} kB), {cores} cores:",
                f"talus on {runner.device} {ours:.0f}/s; DataLoader {usual:.0f}/s ({ours / usual:.2f}x),",
                f"without normalising {lean:.0f}/s ({ours / lean:.2f}x)",
                flush=True,
            )
        os.sched_setaffinity(0, allowed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["tables", "streams", "photos"])
    parser.add_argument("--talus", type=Path, default=Path("build/talus"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--cores", default=str(len(os.sched_getaffinity(0))))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(arguments.talus.resolve(), arguments.device, Path(folder))
        if "tables" in arguments.jobs:
            time_tables(runner)
        if "streams" in arguments.jobs:
            time_streams(runner)
        if "photos" in arguments.jobs:
            time_photos(runner, [int(count) for count in arguments.cores.split(",")])


if __name__ == "__main__":
    main()
