"""`embed` on graphs of many kinds, beside the baselines and published scores."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from benches import inputs, probe, quoted
from benches.harness import Bench, Result, mean_and_spread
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
#: From the smallest to the largest.
FEATURELESS = ("email-eu-core", "ppi", "wikipedia-pos", "dblp-prone", "hetero-aminer", "com-dblp")
ENCODERS = ("GraLSP", "MLGCL")
METHODS = {
    "embed": "`embed`",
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


def width(graph: str) -> int:
    """Of the peers' embeddings."""
    return 128 if graph == "com-dblp" else 256


def cell(method: str, graph: str, **settings: Any) -> Result:
    """Split r has seed r for `embed`, and for the encoders below 10,000 nodes. The others are
    fitted once."""
    import graphgait as gg

    g, x, y, splits = load(graph)
    if method in embedders.PEERS:
        peer = embedders.PEERS[method](g)
        z = peer.by_node(peer.embed(width(graph), 0, **settings))
    elif method != "embed" and method not in ENCODERS:
        z = embedders.raw(x) if method == "raw" else embedders.propagation(g, x)
    scores = []
    for seed, split in enumerate(splits):
        if method == "embed":
            z = gg.embed(g, x, dim=width(graph) if graph == "com-dblp" else None, seed=seed)
        elif method in ENCODERS and (seed == 0 or g.num_nodes < 10_000):
            z = getattr(gg, method)(seed=seed, device="cpu", **settings).fit_transform(g, x)
        scores.append(100 * probe.held_out_score(z, y, split, graph in ("tolokers", "minesweeper")))
    return {"scores": scores}


def _shown(bench: Bench, method: str, graph: str) -> str:
    """Cleora and FastRP are for graphs without features, and the other baselines for the rest."""
    from benches import search  # which imports this module

    if method != "embed" and (graph in FEATURELESS) != (method in embedders.PEERS):
        return "-"
    job = {"method": method, "graph": graph}
    if method in embedders.PEERS:
        job |= search.best(search.trials(method, graph)).settings
    return mean_and_spread(bench.run("suite:cell", [job])[0])


def _training_gains(bench: Bench, graphs: list[str]) -> None:
    """Each encoder before and after its training."""
    columns, header = [], ["Graph"]
    for method in ENCODERS:
        for title, settings in (("zero epochs", {"epochs": 0}), ("trained", {})):
            jobs = [{"method": method, "graph": graph} | settings for graph in graphs]
            found = bench.run("suite:cell", jobs)
            columns.append([np.mean(result.get("scores", np.nan)) for result in found])
            header.append(f"{method}, {title}")
    scores = np.transpose(columns)
    titled = zip([*graphs, "Mean"], [*scores, scores.mean(axis=0)], strict=True)
    rows = [[title, *(f"{score:.1f}" for score in row)] for title, row in titled]
    bench.table("training-gains", header, rows)


def run(bench: Bench) -> None:
    everything = [graph for graphs in HALVES.values() for graph in graphs]
    _training_gains(bench, everything[2:3] if bench.quick else everything)
    published = {graph: f"{score} BGRL" for graph, score in quoted.BGRL.items()}
    for half, graphs in HALVES.items():
        rows = [
            [graph, *(_shown(bench, m, graph) for m in METHODS), published.get(graph, "-")]
            for graph in (graphs[2:3] if bench.quick else graphs)
        ]
        bench.table(half, ["Graph", *METHODS.values(), "Published"], rows)
