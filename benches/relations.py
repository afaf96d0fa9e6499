"""One relation at a time on public knowledge graphs, and on a large generated one."""

from __future__ import annotations

from typing import Any

import numpy as np

from benches import inputs
from benches.harness import Bench, Result, mean_and_spread, number, ratio
from benches.worker import memory_mb, timed

PUBLISHED = {
    "umls": ".94 ConvE",
    "codex-s": ".473 ComplEx with relation prediction",
    "wn18rr": ".477 RotatE, .551 NBFNet",
    "fb15k-237": ".337 RotatE, .415 NBFNet",
}
#: PyKEEN is stopped after this many times our time.
PATIENCE = 20


def load(name: str) -> tuple[Any, Any, Any]:
    """The graphs of the training, validation and test triples. The first has all nodes."""
    import pandas as pd

    import graphgait as gg

    data = np.load(inputs.data_folder() / "rich" / f"{name}.npz")

    def graph(key: str) -> Any:
        head, relation, tail = data[key].T
        frame = pd.DataFrame({"source": head, "target": tail, "kind": data["relations"][relation]})
        return gg.Graph.from_frame(frame, relation="kind")

    train, val, test = map(graph, ("triples", "val_triples", "test_triples"))
    return train.with_nodes(range(int(data["num_nodes"]))), val, test


def scores(graph: str) -> Result:
    """Filtered MRR in three seeds; and the time of one fit with all test queries."""
    import graphgait as gg
    from graphgait.evaluation import relations

    train, val, test = load(graph)
    asked, known = relations.triples_in(train, test), [relations.triples_in(train, val)]

    def mrr(seed: int, **parameters: Any) -> float:
        model = gg.LinkPredictor(seed=seed, **parameters).fit(train)
        return float(np.mean(1 / relations.ranks(model.recommend, train, asked, known)))

    runs = [timed(lambda seed=seed: mrr(seed)) for seed in range(3)]
    blind = relations.ranks(relations.type_blind(train, None, 0), train, asked, known)
    found = {"scores": [score for _, score in runs], "seconds": np.median([s for s, _ in runs])}
    return found | {"commonest": mrr(0, method="popularity"), "blind": float(np.mean(1 / blind))}


def large(nodes: int) -> Result:
    """Ten triples for each node, of 200 relations."""
    import graphgait as gg

    g = gg.synthetic.knowledge_graph(nodes, 10 * nodes, 200)
    fit, model = timed(lambda: gg.LinkPredictor(seed=0).fit(g))
    sources = model.sources(g.relations[0])[:10_000]
    answer = timed(lambda: model.recommend(10, sources, g.relations[0]))[0]
    return {"fit": fit, "queries": len(sources) / answer, "peak_mb": memory_mb()}


def run(bench: Bench) -> None:
    graphs = list(PUBLISHED)[: 1 if bench.quick else None]
    results = dict(
        zip(graphs, bench.run("relations:scores", [{"graph": g} for g in graphs]), strict=True)
    )
    rows = [
        [
            graph,
            mean_and_spread(r, 3),
            f"{r['commonest']:.3f}",
            f"{r['blind']:.3f}",
            PUBLISHED[graph],
            number(r["seconds"]),
        ]
        for graph, r in results.items()
        if r
    ]
    header = ["Graph", "`links`", "Commonest ends", "Type-blind", "Published", "Time, s"]
    bench.table("relations", header, rows)

    nodes = 5000 if bench.quick else 1_000_000
    (r,) = bench.run("relations:large", [{"nodes": nodes}])
    row = [f"{nodes:,}", *(number(r.get(key)) for key in ("fit", "queries", "peak_mb"))]
    bench.table("relations-large", ["Nodes", "Fit, s", "Queries a second", "Peak, MB"], [row])

    ours = results.get(graphs[-1], {})
    seconds = ours.get("seconds", 0) * (1 if bench.quick else PATIENCE)
    (peer,) = bench.run("peers.kge:rotate", [{"graph": graphs[-1]}], seconds=seconds)
    rows = [["`links`", number(ours.get("seconds")), mean_and_spread(ours, 3), "-"]]
    if peer:
        title = f"PyKEEN's RotatE, {peer['epochs']:.1f} epochs"
        rows.append(
            [
                title,
                number(peer["seconds"]),
                f"{peer['mrr']:.3f}",
                ratio(peer["seconds"], ours["seconds"]),
            ]
        )
    bench.table("relations-pykeen", ["Method", "Time, s", "MRR", "Ratio"], rows)
