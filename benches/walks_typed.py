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


def _rate(g: Any, length: int, among: int | None = None, **law: Any) -> dict[str, float]:
    """Millions of steps a second, with the padding of ended walks and without."""
    import graphgait as gg

    starts = np.random.default_rng(0).integers(among or g.num_nodes, size=3_000_000 // length)
    walk = partial(gg.random_walks, g, length, 10, starts, seed=0, **law)
    seconds, steps = median_time(walk, 21, 6), walk()[:, 1:]
    return {"all": steps.size / seconds / 1e6, "real": int((steps >= 0).sum()) / seconds / 1e6}


def temporal(graph: str) -> Result:
    """The edges get random times."""
    count = inputs.edges(graph).shape[1]
    times = np.random.default_rng(0).permutation(count)
    found = {"temporal": _rate(_graph(graph, times=times), 8, temporal=True)}
    g = _graph(graph, times=times, weights=inputs.weights(count))
    return found | {"weighted": _rate(g, 8), "both": _rate(g, 8, temporal=True)}


def metapath(nodes: int) -> Result:
    """PyG's time is that of its steps alone, without the windows that it then cuts."""
    import torch
    from torch_geometric.nn.models import metapath2vec

    import graphgait as gg

    g = gg.synthetic.knowledge_graph(nodes, 10 * nodes, 2)
    ours = _rate(g, 80, metapath=["r0", "~r0"], among=len(g.nodes_of("drug")))
    views = [g.view(name) for name in ("r0", "~r0")]
    legs = [
        [torch.tensor(a).long() for a in (v.indptr, v.indices, np.diff(v.indptr))] for v in views
    ]
    starts = torch.tensor(np.flatnonzero(legs[0][2])[:10_000]).repeat(10)

    def peer(threads: int) -> None:
        torch.set_num_threads(threads)
        walks = [starts]
        for step in range(79):
            walks.append(metapath2vec.sample(*legs[step % 2], walks[-1], 1, nodes).view(-1))
        torch.stack(walks, dim=-1)

    seconds = min(median_time(partial(peer, threads), 3) for threads in (1, 2))
    plain = _rate(g.to_undirected(), 80)["real"]
    return {"ours": ours["real"], "plain": plain, "pyg": 79 * len(starts) / seconds / 1e6}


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

    rows = []
    for nodes in [3000] if bench.quick else [30_000, 2_000_000]:
        (r,) = bench.run("walks_typed:metapath", [{"nodes": nodes}])
        others = (f"{number(r[key])}, {ratio(r['ours'], r[key])}" for key in ("plain", "pyg"))
        rows.append([f"{nodes:,}", number(r["ours"]), *others])
    bench.table("walks-metapath", ["Nodes", "Metapath", "Plain", "PyG"], rows)
