"""Temporal and metapath walks, beside plain walks on the same graph."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from benches import inputs
from benches.harness import Bench, Result, number, ratio
from benches.worker import median_time

ONE_RUN = True
TITLES = {"blogcatalog": "BlogCatalog", "2M": "2M nodes"}


def _graph(name: str, **columns: Any) -> Any:
    from graphgait._core.nodes import Nodes
    from graphgait.graph.edge_table import EdgeTable
    from graphgait.graph.graph import from_edge_table

    ends = inputs.edges(name)
    return from_edge_table(EdgeTable(Nodes(np.arange(ends.max() + 1)), *ends, **columns))


def _rate(g: Any, length: int, **law: Any) -> dict[str, float]:
    """Millions of steps a second, with the padding of ended walks and without."""
    import graphgait as gg

    starts = np.random.default_rng(0).integers(g.num_nodes, size=3_000_000 // length)
    walk = partial(gg.random_walks, g, length, 10, starts, seed=0, **law)
    seconds, steps = median_time(walk), walk()[:, 1:]
    return {"all": steps.size / seconds / 1e6, "real": int((steps >= 0).sum()) / seconds / 1e6}


def temporal(graph: str) -> Result:
    """The edges get random times."""
    count = inputs.edges(graph).shape[1]
    times = np.random.default_rng(0).permutation(count)
    found = {"temporal": _rate(_graph(graph, times=times), 8, temporal=True)}
    g = _graph(graph, times=times, weights=inputs.weights(count))
    return found | {"weighted": _rate(g, 8), "both": _rate(g, 8, temporal=True)}


def run(bench: Bench) -> None:
    titles = {"cora": "Cora"} if bench.quick else TITLES
    rows = []
    for graph, title in titles.items():
        (r,) = bench.run("walks_typed:temporal", [{"graph": graph}])
        weighted = r["weighted"]["all"]
        cells = [
            f"{number(r[kind][steps])}, {ratio(r[kind][steps], weighted)}"
            for kind in ("temporal", "both")
            for steps in ("all", "real")
        ]
        rows.append([title, number(weighted), *cells])
    header = ["Weighted", "Temporal", "Without padding", "Temporal, weighted", "Without padding"]
    bench.table("walks-temporal", ["Graph", *header], rows)
