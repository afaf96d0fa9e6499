"""The time and memory of `embed`, against pycleora and version 0.1.0."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from benches import inputs
from benches.harness import Bench, Result, number, python_of, ratio
from benches.peers import embedders
from benches.worker import command, median_time, memory_mb, reset_peak, timed

ONE_RUN = True


def in_python(library: str, graph: str) -> Result:
    """From each library's own ready graph, 128 wide."""
    if library == "pycleora":
        import pycleora

        ready = embedders.cleora_graph(embedders.cleora_lines(*inputs.edges(graph)))
        return {"seconds": timed(lambda: pycleora.embed(ready, 128))[0]}
    import graphgait as gg

    g = inputs.graph(graph)
    return {"seconds": median_time(lambda: gg.embed(g, dim=128), 3, 5)}


def by_command(library: str, graph: str, dim: int) -> Result:
    """From a text file to `.npz`. The median of up to five runs, as many as take five seconds."""
    # pycleora finds no edges between tabs, and then writes an empty result without an error.
    text = inputs.edge_file(graph).read_text().replace("\t", " ")
    path, runs = inputs.cached_file(f"{graph}.txt", lambda path: path.write_text(text)), []
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as folder:
        source = ["--input", path] if library == "pycleora" else [path, "--quiet"]
        line = ["embed", *source, "-o", Path(folder) / "z.npz", "--dim", dim]
        while len(runs) < 5 and sum(run["seconds"] for run in runs) < 5:
            runs.append(command(*line, program=library))
        assert (Path(folder) / "z.npz").stat().st_size > 100_000
    return sorted(runs, key=lambda run: run["seconds"])[len(runs) // 2]


def planted(environment: str, n: int, features: bool) -> Result:
    """The peak is that of the whole process. The probe learns from 1% and is tested on 2%."""
    import graphgait as gg

    g, x, y = gg.synthetic.planted_partition(n, 10 * n)
    x = x if features else None
    gg.embed(gg.synthetic.planted_partition(100, 300)[0])  # imports
    reset_peak()
    seconds, z = timed(lambda: gg.embed(g, x, seed=0))
    peak, judged = memory_mb(), slice(max(n // 30, 3000))
    scores = gg.evaluation.node_classification(z[judged], y[judged], train=0.3, val=0.1, runs=1)
    return {"seconds": seconds, "peak_mb": peak, "accuracy": 100 * scores.mean("accuracy")}


def stored_to_disk(graph: str) -> Result:
    path = inputs.stored_graph(graph)
    inputs.graph.cache_clear()
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as folder:
        return command("embed", path, "-o", Path(folder) / "z.npy", "--dim", 128, "--quiet")


def _cost(result: Result) -> str:
    return f"{number(result.get('seconds'))} s, {number(result.get('peak_mb'))} MB"


def _against_cleora(bench: Bench) -> None:
    cases: list[tuple[str, dict[str, Any]]] = [("by_command", {"graph": "cora", "dim": 256})]
    for graph in () if bench.quick else ("com-dblp", "cnr-2000"):
        cases += [("in_python", {"graph": graph}), ("by_command", {"graph": graph, "dim": 128})]
    rows = []
    for cell, job in cases:
        jobs = [{"library": library, **job} for library in ("graphgait", "pycleora")]
        ours, peer = (bench.run(f"large:{cell}", [job])[0] for job in jobs)
        speed_up = ratio(peer.get("seconds"), ours.get("seconds"))
        interface = "Python" if cell == "in_python" else "command"
        rows.append([job["graph"], interface, _cost(ours), _cost(peer), speed_up])
    bench.table("cleora", ["Graph", "Through", "`embed`", "pycleora", "Ratio"], rows)


def run(bench: Bench) -> None:
    _against_cleora(bench)
    rows = []
    for features in (False, True):
        job = {"n": 20_000 if bench.quick else 1_000_000, "features": features}
        ours, old = (
            bench.run("large:planted", [{"environment": name, **job}], python=python_of(name))[0]
            for name in ("bench", "released")
        )
        rows.append(
            [
                "128" if features else "none",
                *(f"{_cost(r)}, {number(r.get('accuracy'), '%')}" for r in (ours, old)),
                ratio(old.get("seconds"), ours.get("seconds")),
            ]
        )
    bench.table("million", ["Features", "`embed`", "0.1.0", "Ratio"], rows)
    (result,) = bench.run("large:stored_to_disk", [{"graph": "slashdot" if bench.quick else "10M"}])
    figures = [number(result.get(name)) for name in ("seconds", "peak_mb")]
    bench.table("embed-to-disk", ["Time, s", "Peak, MB"], [figures])
