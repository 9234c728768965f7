"""Times talus bench triad and launch beside CuPy's same kernel on the first card, and prints one JSON line for each.

    python bench/time_launches.py [build/talus]

Both compute a = b + 0.4 c in f32: 20 launches on 2^28 elements, and 5,000 on 100, by the host's clock to the end of the
last. CuPy's time is its fastest round, and talus's its median.
"""

import json
import subprocess
import sys
import time

import cupy

TRIAD = cupy.ElementwiseKernel("T b, T c", "T a", "a = b + T(0.4) * c", "triad")


def by_cupy(elements: int, launches: int) -> float:
    """Milliseconds for each launch."""
    a, b, c = (cupy.random.rand(elements, dtype=cupy.float32) for _ in range(3))
    rounds = []
    for _ in range(4):
        start = time.perf_counter()
        for _ in range(launches):
            TRIAD(b, c, a)
        cupy.cuda.Device().synchronize()
        rounds.append(time.perf_counter() - start)
    return 1e3 * min(rounds[1:]) / launches


def main() -> None:
    talus = sys.argv[1] if len(sys.argv) > 1 else "build/talus"
    for job, launches in (("launch", 5000), ("triad", 20)):
        ours = json.loads(subprocess.check_output([talus, "bench", job, "--device", "cuda", "--json"]))
        for peer, ms in (("talus", ours["ms"]), ("cupy", by_cupy(ours["elements"], launches))):
            figure = (
                {"gb_per_s": round(12e-6 * ours["elements"] / ms)} if job == "triad" else {"us": round(1e3 * ms, 2)}
            )
            print(json.dumps({"job": job, "peer": peer, **figure}), flush=True)


if __name__ == "__main__":
    main()
