"""One relation at a time on public knowledge graphs, and on a large generated one."""

from __future__ import annotations

from typing import Any

import numpy as np

from benches import inputs
from benches.harness import Bench, Result, mean_and_spread, number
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


def scores(graph: str, examples: bool, seed: int) -> Result:
    """Filtered MRR, and the time of the fit and all test queries. The examples are the validation
    triples."""
    import graphgait as gg
    from graphgait.evaluation import relations

    train, val, test = load(graph)
    asked, known = relations.triples_in(train, test), [relations.triples_in(train, val)]

    def mrr(seed: int, examples: Any = None, **parameters: Any) -> float:
        model = gg.LinkPredictor(seed=seed, **parameters).fit(train, examples=examples)
        return float(np.mean(1 / relations.ranks(model.recommend, train, asked, known)))

    seconds, score = timed(lambda: mrr(seed, val if examples else None))
    if seed or examples:
        return {"mrr": score, "seconds": seconds}
    blind = np.mean(1 / relations.ranks(relations.type_blind(train, None, 0), train, asked, known))
    return {
        "mrr": score,
        "seconds": seconds,
        "commonest": mrr(0, method="popularity"),
        "blind": blind,
    }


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
    rows, results = [], {}
    for graph in graphs:
        for examples in (False, True):
            jobs = [{"graph": graph, "examples": examples, "seed": seed} for seed in range(3)]
            runs = list(filter(None, bench.run("relations:scores", jobs))) or [{}]
            seconds = np.median([run.get("seconds", np.nan) for run in runs])
            results[graph, examples] = runs[0] | {
                "seconds": seconds,
                "scores": [r["mrr"] for r in runs if r],
            }
        plain, taught = results[graph, False], results[graph, True]
        baselines = [f"{plain.get(key, np.nan):.3f}" for key in ("commonest", "blind")]
        ours = [f"{mean_and_spread(r, 3)} in {number(r['seconds'])} s" for r in (plain, taught)]
        rows.append([graph, *ours, *baselines, PUBLISHED[graph]])
    header = ["Graph", "`links`", "With `examples`", "Commonest ends", "Type-blind", "Published"]
    bench.table("relations", header, rows)

    nodes = 5000 if bench.quick else 1_000_000
    (r,) = bench.run("relations:large", [{"nodes": nodes}])
    row = [f"{nodes:,}", *(number(r.get(key)) for key in ("fit", "queries", "peak_mb"))]
    bench.table("relations-large", ["Nodes", "Fit, s", "Queries a second", "Peak, MB"], [row])

    ours = results[graphs[-1], True]
    seconds = ours.get("seconds", 0) * (1 if bench.quick else PATIENCE)
    rows = [["`links`, with `examples`", number(ours["seconds"]), "-", mean_and_spread(ours, 3)]]
    for model, limit in {"ComplEx": seconds, "RotatE": 1}.items():
        job = {"model": model, "graph": graphs[-1]}
        (r,) = bench.run("peers.kge:trained", [job], seconds=limit)
        rows.append([model, *(number(r.get(key)) for key in ("seconds", "epochs", "mrr"))])
    bench.table("relations-pykeen", ["Method", "Time, s", "Epochs", "MRR"], rows)
