"""What the walk benchmark measures."""

from __future__ import annotations

import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benches import inputs
from benches.peers import walkers
from benches.worker import command, median_time, memory_mb, reset_peak, sized, timed

#: Walk lengths, and the walks from each start.
SHAPES = {8: 100, 80: 10}
MAX_STEPS = 200_000_000


def rates(library: str, graph: str, kind: str, threads: list[int]) -> dict[str, Any]:
    """Millions of steps a second, with as many random starts as take about 0.15 s."""
    walk = getattr(walkers, library)(graph, kind)
    if walk is None:
        return {}
    n = (
        inputs.graph(graph, kind == "weighted").num_nodes
        if library == "graphgait"
        else len(inputs.csr(graph, "indptr")) - 1
    )
    nodes, found = np.random.default_rng(0).permutation(n), {}
    for length, each in SHAPES.items():
        for count in threads if kind != "patterns" or length == 8 else ():

            def work(size: int, shape: tuple[int, int, int] = (each, length, count)) -> Any:
                return walk(nodes[:size], *shape)

            size = sized(work, 16, min(n, MAX_STEPS // (each * (length - 1))), 0.15)
            found[f"{length}/{count}"] = (
                size * each * (length - 1) / median_time(lambda s=size, w=work: w(s), 5, 0.45) / 1e6
            )
        if kind == "uniform" and library != "ensmallen":
            batches = np.random.default_rng(1).choice(nodes, (200, 128))
            calls = min(
                median_time(lambda b=batches, a=(1, length, t): [walk(s, *a) for s in b], 3, 0.3)
                for t in threads
            )
            found[f"call/{length}"] = calls / len(batches) * 1e6
    return found


def steady_rate(environment: str, graph: str, kind: str) -> dict[str, Any]:
    """Millions of steps a second on all cores, for one walk of 80 from each node."""
    walk = walkers.graphgait(graph, kind)
    n = inputs.graph(graph, kind == "weighted").num_nodes
    return {"rate": n * 79 / median_time(lambda: walk(None, 1, 80, None), 7, 8) / 1e6}


def _numpy_anonymize(walks: Any) -> Any:
    length, first = walks.shape[1], (walks[:, :, None] == walks[:, None, :]).argmax(axis=2)
    return np.take_along_axis(
        (first == np.arange(length)).cumsum(axis=1, dtype=np.int32), first, axis=1
    )


def around_walks(graph: str) -> dict[str, Any]:
    """Building the graph and its alias tables, anonymising, and memory."""
    import scipy.sparse as sp

    import graphgait as gg

    src, dst = inputs.edges(graph)
    weights, n = inputs.weights(len(src)), 1 + int(max(src.max(), dst.max()))

    def scipy_build() -> Any:
        ends = np.concatenate([src, dst]), np.concatenate([dst, src])
        return sp.coo_array((np.ones(2 * len(src), bool), ends), shape=(n, n)).tocsr()

    found = {
        "build": median_time(lambda: gg.Graph.from_edges(src, dst)),
        "scipy": median_time(scipy_build),
    }
    found["weighted_build"] = median_time(lambda: gg.Graph.from_edges(src, dst, weights), 3)
    fresh = (gg.Graph.from_edges(src, dst, weights) for _ in range(3))
    found["alias"] = float(
        np.median([timed(lambda g=g: gg.random_walks(g, 2, 1, [0]))[0] for g in fresh])
    )
    g = gg.Graph.from_edges(src, dst)
    for length, each in SHAPES.items():
        starts = np.random.default_rng(0).choice(n, 10_000)
        walks = gg.random_walks(g, length, each, starts)
        parts = np.array_split(walks, 500)  # blocks that stay in the cache are NumPy's best path
        assert np.array_equal(_numpy_anonymize(parts[0]), gg.anonymize(parts[0]))
        found[f"anonymize/{length}"] = median_time(lambda w=walks: gg.anonymize(w))
        found[f"numpy/{length}"] = median_time(
            lambda p=parts: np.vstack(list(map(_numpy_anonymize, p))), 3, 0.5
        )
    starts = np.arange(min(n, 250_000))
    before = reset_peak()
    walks = gg.random_walks(g, starts=starts)
    return found | {"result_mb": walks.nbytes / 1e6, "call_mb": memory_mb() - before}


def machine(graph: str) -> dict[str, Any]:
    """Limits for two threads: independent reads of a graph's arcs, and first writes to memory."""
    from concurrent.futures import ThreadPoolExecutor

    arcs = inputs.graph(graph).indices
    places = np.random.default_rng(0).integers(len(arcs), size=(2, 10_000_000))
    out = np.zeros(places.shape, np.int32)
    with ThreadPoolExecutor(2) as pool:
        reads = median_time(
            lambda: list(pool.map(lambda i: arcs.take(places[i], out=out[i], mode="wrap"), (0, 1)))
        )
        writes = median_time(
            lambda: list(pool.map(lambda _: np.ones(100_000_000, np.int32).size, (0, 1)))
        )
    return {"reads": places.size / reads / 1e6, "write_gb": 0.8 / writes}


def commands(graph: str, each: int) -> dict[str, Any]:
    """Each command against loading and calling in Python, plus a plain write of as many bytes."""
    import graphgait as gg

    path, found = inputs.stored_graph(graph), {}
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as folder:
        for job, call, formats in (
            ("walks", gg.random_walks, ("npy", "txt", "parquet")),
            ("patterns", gg.walk_distribution, ("parquet", "npz")),
        ):
            python = median_time(
                lambda call=call: call(gg.Graph.load(path), walks_per_node=each), 1
            )
            for extension in formats:
                out = Path(folder) / f"out.{extension}"
                run = command(job, path, "-o", out, "--walks-per-node", each, "--quiet")
                size, block = out.stat().st_size, os.urandom(1 << 24)
                out.unlink()
                started = time.perf_counter()
                with out.open("wb") as file:
                    file.writelines(block[: size - done] for done in range(0, size, len(block)))
                found[f"{job} .{extension}"] = run | {
                    "python": python,
                    "write": time.perf_counter() - started,
                    "mb": size / 1e6,
                }
                out.unlink()
    return found
