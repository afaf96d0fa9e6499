"""A fit's time: against CCA-SSG, and beside a second fit on the same cores."""

from __future__ import annotations

import multiprocessing
import statistics
from typing import Any

from benches import quality
from benches.harness import Bench, Result, number, ratio
from benches.mlgcl import SPARSE_PEER
from benches.worker import timed

ONE_RUN = True


def _fit_in_step(model: str, barrier: Any, times: Any) -> None:
    g, x, _, _ = quality.load("cora")
    for _ in range(4):
        barrier.wait()
        seconds = timed(lambda: quality.embed(model, g, x, 0, None, {}))[0]
        times.put(seconds)


def at_once(model: str, count: int) -> Result:
    """Each of `count` processes fits Cora with default settings; the first round warms up."""
    context = multiprocessing.get_context("spawn")
    barrier, times = context.Barrier(count), context.Queue()
    for _ in range(count):
        context.Process(target=_fit_in_step, args=(model, barrier, times)).start()
    seconds = [times.get(timeout=600) for _ in range(4 * count)]
    return {"seconds": statistics.median(seconds[count:])}


def run(bench: Bench) -> None:
    rows = []
    for model in quality.ESTIMATORS:
        results = bench.run("training:at_once", [{"model": model, "count": n} for n in (1, 2)])
        alone, shared = (result.get("seconds") for result in results)
        rows.append([model, number(alone), number(shared), ratio(shared, alone)])
    bench.table("two-fits", ["Model", "Alone, s", "Two at once, s", "Slower by"], rows)

    methods = [SPARSE_PEER, *((name, name, {}) for name in quality.ESTIMATORS)]
    rows = []
    for dataset in ["cora"] if bench.quick else ["cora", "citeseer", "pubmed-public"]:
        results = quality.grid(
            bench, methods, [dataset], runs=1 if dataset == "pubmed-public" else 5
        )
        peer, *ours = (quality.seconds(found[0]) for found in results.values())
        rows.append([dataset, number(peer), *(f"{number(t)}, {ratio(peer, t)}" for t in ours)])
    header = ["Dataset", "CCA-SSG, s", *(f"{name}, s" for name in quality.ESTIMATORS)]
    bench.table("training-speed", header, rows)
