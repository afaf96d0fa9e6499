"""`embed` on graphs of many kinds, beside version 0.1.0 and the baselines."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from benches import inputs, probe
from benches.harness import Bench, python_of
from benches.peers import embedders

#: The default was tuned on the first half's validation nodes.
HALVES = {
    "suite-tuned": [
        "amazon-computers",
        "pubmed",
        "chameleon-filtered-directed",
        "ewt-syntax",
        "minesweeper",
        "hetero-dblp",
        "ppi",
        "dblp-prone",
        "com-dblp",
    ],
    "suite-held-out": [
        "coauthor-physics",
        "cora-ml",
        "wiki",
        "flickr-attr",
        "twitch-de",
        "tolokers",
        "hetero-aminer",
        "email-eu-core",
        "wikipedia-pos",
    ],
}
FEATURELESS = ("ppi", "dblp-prone", "com-dblp", "hetero-aminer", "email-eu-core", "wikipedia-pos")
METHODS = {
    "embed": "`embed`",
    "released": "0.1.0",
    "raw": "Raw features",
    "propagation": "Propagation",
    "cleora": "Cleora",
    "fastrp": "FastRP",
}


def load(name: str, published: bool = False) -> tuple[Any, Any, Any, list[Any]]:
    """The graph, features, labels and splits: the published ones where there are five or more."""
    import graphgait as gg

    data = dict(np.load(inputs.data_folder() / "suite" / f"{name}.npz"))
    n, x, y = int(data["num_nodes"]), data.get("x"), data["y"]
    g = gg.Graph.from_edges(*data["edges"].T, directed=bool(data["directed"]), num_nodes=n)
    if "x_data" in data:
        x = sp.csr_array((data["x_data"], data["x_indices"], data["x_indptr"]), data["x_shape"])
    if published or len(data.get("train", ())) >= 5:
        masks = zip(data["train"], data["val"], data["test"], strict=True)
        return g, x, y, [list(map(np.flatnonzero, m)) for m in masks][: 10 if n < 1000 else 3]
    nodes = np.flatnonzero(y.any(axis=1) if y.ndim == 2 else y >= 0)
    share = 0.5 if name in ("ppi", "wikipedia-pos") else 0.1
    cuts = [int(share * len(nodes)), int((share + 0.1) * len(nodes))]
    return g, x, y, [np.split(np.random.default_rng(s).permutation(nodes), cuts) for s in range(3)]


def cell(method: str, graph: str) -> dict[str, Any]:
    """Split r has seed r for this version. The others, which are slower, are fitted once."""
    import graphgait as gg

    g, x, y, splits = load(graph)
    dim, scores, z = 128 if graph == "com-dblp" else None, [], None
    for seed, split in enumerate(splits):
        if method == "embed" or (z is None and method == "released"):
            z = gg.embed(g, x, dim=dim, seed=seed)
        elif z is None:
            z = getattr(embedders, method)(g, x, dim, seed)
        scores.append(100 * probe.held_out_score(z, y, split, graph in ("tolokers", "minesweeper")))
    return {"scores": scores}


def run(bench: Bench) -> None:
    for half, graphs in HALVES.items():
        graphs = graphs[2:3] if bench.quick else graphs
        shown = {}
        for method in METHODS:
            own = [
                graph
                for graph in graphs
                if method in ("embed", "released")
                or (graph in FEATURELESS) == (method in ("cleora", "fastrp"))
            ]
            results = bench.run(
                "suite:cell",
                [{"method": method, "graph": graph} for graph in own],
                python=python_of("released" if method == "released" else "bench"),
            )
            for graph, result in zip(own, results, strict=True):
                if scores := result.get("scores"):
                    shown[method, graph] = f"{np.mean(scores):.1f} ± {np.std(scores):.1f}"
        rows = [[graph, *(shown.get((m, graph), "-") for m in METHODS)] for graph in graphs]
        bench.table(half, ["Graph", *METHODS.values()], rows)
