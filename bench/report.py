"""Stores the results of run.py, and shows them. Run alone, it prints and draws all that bench/results/ holds."""

import json
from pathlib import Path
from typing import Any

Row = dict[str, Any]

RESULTS = Path(__file__).resolve().parent / "results"
CHART = RESULTS.parent.parent / "docs/speed.svg"
FORMAT_VERSION = 1


def store(path: Path, results: list[Row]) -> None:
    """Results for other networks that the file holds already are kept."""
    earlier = json.loads(path.read_text())["results"] if path.exists() else []
    merged = {result["net"]: result for result in earlier + results}
    temporary = path.with_suffix(".tmp")
    temporary.write_text(json.dumps({"version": FORMAT_VERSION, "results": list(merged.values())}, indent=1) + "\n")
    temporary.replace(path)


def load(folder: Path) -> list[Row]:
    paths = sorted(folder.glob("*.json"), reverse=True)
    return [result for path in paths for result in json.loads(path.read_text())["results"]]


def median_round(rounds: list[Row]) -> Row:
    """The round of median time, with all the times. One that failed stands for all."""
    times = [row["ms"] for row in rounds]
    if None in times:
        return rounds[times.index(None)]
    return sorted(rounds, key=lambda row: row["ms"])[len(rounds) // 2] | {"rounds_ms": times}


def best_peer(result: Row) -> Row:
    timed: list[Row] = [peer for peer in result["peers"] if peer["ms"]]
    return min(timed, key=lambda peer: peer["ms"])


def speed_ratio(result: Row) -> float:
    return float(best_peer(result)["ms"] / result["talus"]["ms"])


def notes(result: Row) -> list[str]:
    """What only some runs measure."""
    ours, found = result["talus"], []
    if "one_thread_ms" in result:
        found.append(f"{result['one_thread_ms'] / ours['ms']:.1f} times as fast as on one thread")
    eager = next((p for p in result["peers"] if "peak_gib" in p and p["variant"].startswith("eager")), None)
    if eager and eager["peak_gib"] >= 1:
        found.append(f"{ours['peak_gib']:.2f} GiB at its peak, against eager PyTorch's {eager['peak_gib']:.2f}")
        found.append(f"set up in {ours['setup_s']:.1f} s")
    return [f"- {result['net']}, {result['target']}: talus is " + "; ".join(found)] if found else []


def rounded(ms: float) -> str:
    return f"{ms:.3g}" if ms < 100 else f"{ms:.0f}"


def table(results: list[Row]) -> str:
    rows = [["Device", "Network, batch", "talus, ms", "Launches", "Peer, ms", "Its best variant", "Speed-up"]]
    for result in results:
        best, failed = best_peer(result), [peer["variant"] for peer in result["peers"] if not peer["ms"]]
        rows.append(
            [
                f"{result['target']}, {result['dtype']}",
                f"{result['net']}, {result['batch']}",
                rounded(result["talus"]["ms"]),
                str(result["talus"]["launches"]),
                rounded(best["ms"]),
                best["variant"] + (f" ({', '.join(failed)} failed)" if failed else ""),
                f"{speed_ratio(result):.2f}",
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    machines = dict.fromkeys(f"- {r['target']}: {r['machine']}; PyTorch {best_peer(r)['torch']}" for r in results)
    return "\n".join([*lines, "", *machines, *(note for result in results for note in notes(result))])


def draw(results: list[Row], path: Path) -> None:
    import matplotlib  # only the chart needs it
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "talus"})
    figure = Figure(figsize=(8, 1.3 + 0.32 * len(results)), layout="constrained")
    axes = figure.subplots()
    ratios = [speed_ratio(result) for result in results]
    colours = ["#c44536" if speed_ratio(r) < 1 else "#2a6f97" if "CUDA" in r["target"] else "#89b8d0" for r in results]
    bars = axes.barh([f"{r['net']}, {r['target']} {r['dtype']}" for r in results], ratios, color=colours)
    labels = [
        f"{speed_ratio(r):.2f}x ({rounded(r['talus']['ms'])} against {rounded(best_peer(r)['ms'])} ms)" for r in results
    ]
    axes.bar_label(bars, labels, padding=4, fontsize=9, bbox={"facecolor": "white", "edgecolor": "none", "pad": 1})
    axes.axvline(1, color="#c44536", linewidth=1)
    axes.set_xlim(0, 1.55 * max(1, *ratios))
    axes.set_xlabel("Speed of a training step, or of a prediction (-infer); the fastest peer is 1")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    stored = load(RESULTS)
    if not stored:
        raise SystemExit(f"{RESULTS} holds no results; run make bench")
    print(table(stored))
    draw(stored, CHART)
