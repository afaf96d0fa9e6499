"""Exact and approximate kNN against scikit-learn, faiss, torch, SciPy, pynndescent and usearch."""

from __future__ import annotations

import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benches import inputs
from benches.harness import Bench, number, ratio
from benches.peers import searchers
from benches.worker import command, deadline, median_time, memory_mb, reset_peak, sized, timed

ONE_RUN = True
RECALL, CHECKED_ROWS = 0.95, 2000


def exact(library: str, kind: str, n: int, d: int, k: int) -> dict[str, Any]:
    """Seconds for all rows. A peer's brute force is linear in the queries, so where all would
    take long, it answers as many as take half a second and the time is scaled up."""
    import graphgait as gg

    x = inputs.rows(kind, n, d)
    if library == "graphgait":
        before = reset_peak()
        seconds = median_time(
            lambda: gg.knn(x, k, "euclidean" if kind == "points" else "cosine"), 7, 1.5
        )
        return {"seconds": seconds, "extra_mb": memory_mb() - before - 8 * n * k / 1e6}
    adapter = getattr(searchers, library)
    if kind != "noise":
        return {"seconds": median_time(lambda: adapter(x, k)(n), 3, 4)}
    search = adapter(x, k)
    count = sized(search, 1024, n, 0.5)
    return {"seconds": median_time(lambda: search(count), 5, 0.9) * n / count, "queries": count}


def recall_of(x: Any, found: Any, key: str) -> float:
    """Of the ten nearest, in the first rows. A row that is as near as the tenth counts too."""

    def tenth() -> Any:
        scores = (x[i : i + 100] @ x.T for i in range(0, CHECKED_ROWS, 100))
        return np.concatenate([np.partition(s, -11, axis=1)[:, -11] for s in scores])

    found = np.asarray(found[:CHECKED_ROWS]).astype(np.int64).clip(0, len(x) - 1)
    near = (
        np.einsum("id,ikd->ik", x[:CHECKED_ROWS], x[found])
        >= inputs.cached(f"tenth-{key}", tenth)[:, None] - 1e-6
    )
    near &= found != np.arange(CHECKED_ROWS)[:, None]
    return float(near.sum(axis=1).clip(max=10).mean() / 10)


def ours_approximate(kind: str, n: int) -> dict[str, Any]:
    import graphgait as gg

    x = inputs.rows(kind, n)
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as folder:
        np.save(Path(folder) / "x.npy", x)
        cli = command(
            "knn",
            Path(folder) / "x.npy",
            "--method",
            "approx",
            "-o",
            Path(folder) / "out.npz",
            "--quiet",
        )
    runs, extra, before = [], 0.0, reset_peak()
    for seed in range(3):
        runs.append(
            timed(lambda s=seed: gg.knn(x, 10, method="approx", seed=s)[0][:CHECKED_ROWS].copy())
        )
        extra = extra or memory_mb() - before - 80 * n / 1e6  # of one call
    # The small change: each row moves by a fiftieth of its length.
    moved = x + np.random.default_rng(1).standard_normal(x.shape, np.float32) * np.float32(
        0.02 / x.shape[1] ** 0.5
    )
    moved /= np.linalg.norm(moved, axis=1, keepdims=True)
    start = gg.knn(x, 10, method="approx", seed=0)[0]
    warm, (found, _) = timed(lambda: gg.knn(moved, 10, method="approx", seed=0, warm_start=start))
    return {
        "seconds": float(np.median([seconds for seconds, _ in runs])),
        "recall": min(recall_of(x, indices, f"{kind}-{n}") for _, indices in runs),
        "extra_mb": extra,
        "warm": warm,
        "warm_recall": recall_of(moved, found, f"{kind}-{n}-moved"),
        "command": cli["seconds"],
    }


def peer_approximate(library: str, kind: str, n: int, limit: float | None) -> dict[str, Any]:
    """Build and search, at the least effort that reaches the recall; given up at `limit`."""
    x, adapter, key = inputs.rows(kind, n), getattr(searchers, library), f"{kind}-{n}"
    if library == "pynndescent":
        adapter(x[:3000], 10, 0)  # compiles
        for effort in range(6):
            with deadline(limit):
                seconds, found = timed(lambda e=effort: adapter(x, 10, e))
            if (recall := recall_of(x, found, key)) >= RECALL:
                break
        return {"seconds": seconds, "recall": recall}
    with deadline(limit):
        build, search = timed(lambda: adapter(x, 10))
    for effort in range(40):
        seconds, found = timed(lambda e=effort: search(CHECKED_ROWS, e))
        if (recall := recall_of(x, found, key)) >= RECALL:
            break
        if limit and build + seconds * n / CHECKED_ROWS > 1.5 * limit:
            return {"over": round(limit, 1)}
    count = min(n, 10_000)
    return {
        "seconds": build + timed(lambda: search(count, effort))[0] * n / count,
        "recall": recall,
    }


def _exact_table(bench: Bench) -> None:
    cells = [("noise", n, d, k) for n, d, k in product((2708, 18333, 100_000), (32, 512), (5, 100))]
    cells = (
        cells[:2]
        if bench.quick
        else [
            ("cs", 18333, 512, 10),
            *cells,
            ("words", 18333, 6805, 10),
            ("points", 200_000, 3, 10),
        ]
    )
    peers = {"words": ("sklearn",), "points": ("sklearn", "scipy")}
    times: dict[Any, dict[str, Any]] = {cell: {} for cell in cells}
    for library in ("graphgait", "sklearn", "torch", "faiss", "scipy"):
        own = [
            c
            for c in cells
            if library in ("graphgait", *peers.get(c[0], ("sklearn", "torch", "faiss")))
        ]
        jobs = [
            {"library": library, **dict(zip(("kind", "n", "d", "k"), cell, strict=True))}
            for cell in own
        ]
        for cell, result in zip(own, bench.run("knn:exact", jobs), strict=True):
            times[cell][library] = result
    rows = []
    for (kind, n, d, k), results in times.items():
        ours = results.pop("graphgait")
        seconds, peer = min(
            ((r["seconds"], name) for name, r in results.items() if r), default=(None, "")
        )
        if kind == "noise" and n == 18333:
            continue  # they lie between the other sizes
        rows.append(
            [
                kind,
                f"{n:,} × {d:,}",
                k,
                number(ours.get("seconds")),
                f"{number(seconds)} {peer}",
                ratio(seconds, ours.get("seconds")),
                round(max(ours.get("extra_mb", 0), 0)),
            ]
        )
    bench.table(
        "knn-exact", ["Rows", "Shape", "k", "Ours, s", "Fastest peer, s", "Ratio", "Extra MB"], rows
    )


def _approximate_table(bench: Bench) -> None:
    peers = ("pynndescent", "faiss_ivf", "faiss_hnsw", "usearch")
    cells = [("slashdot", 82_168), ("com-dblp", 317_080), ("sheets", 300_000), ("blobs", 300_000)]
    cells = [("sheets", 20_000)] if bench.quick else cells
    rows = []
    for kind, n in cells:
        (ours,) = bench.run("knn:ours_approximate", [{"kind": kind, "n": n}])
        best, shown = None, []
        for library in peers:
            # A peer that has passed the best time so far cannot be the fastest.
            (result,) = bench.run(
                "knn:peer_approximate", [{"library": library, "kind": kind, "n": n}], limit=best
            )
            if result.get("recall", 0) >= RECALL:
                best = min(best or np.inf, result["seconds"])
            shown.append(
                f"> {result['over']}" if "over" in result else number(result.get("seconds"))
            )
        cold, warm = (
            f"{number(ours.get(t))} ({ours.get(r, 0):.3f})"
            for t, r in (("seconds", "recall"), ("warm", "warm_recall"))
        )
        rows.append(
            [
                f"{kind}, {n:,}",
                cold,
                *shown,
                ratio(best, ours.get("seconds")),
                warm,
                ratio(ours.get("seconds"), ours.get("warm")),
                number(ours.get("extra_mb")),
                number(ours.get("command")),
            ]
        )
    bench.table(
        "knn-approx",
        [
            "Rows",
            "Ours, s (recall)",
            "pynndescent",
            "faiss IVF",
            "faiss HNSW",
            "usearch",
            "Ratio",
            "Warm, s (recall)",
            "Against cold",
            "Extra MB",
            "Command, s",
        ],
        rows,
    )


def run(bench: Bench) -> None:
    _exact_table(bench)
    _approximate_table(bench)
