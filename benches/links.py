"""`LinkPredictor` beside the heuristics and SEAL's published scores; and its times."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from benches import inputs, quality
from benches.harness import Bench, Result, number, ratio
from benches.worker import median_time, memory_mb, reset_peak, timed

#: AUC with 10% held out, as Zhang and Chen (2018) report it.
SEAL = {"usair": 96.62, "pb": 94.72, "yeast": 97.91, "power": 87.61, "router": 96.38}
#: Each graph's splits.
RUNS = {
    **{f"seal-{name}": 10 for name in SEAL},
    **{"gralsp-cora": 5, "gralsp-citeseer": 5},
    **dict.fromkeys(["string-ppi", "amazon-computers", "dblp-prone", "collegemsg"], 3),
    **dict.fromkeys(["ctd-dda", "cora-ml", "email-eu-core"], 3),
}
HEURISTICS = ("common_neighbours", "adamic_adar", "resource_allocation")
#: The best of a search on validation edges, with 128 to 1,024 factors. Wider was always better.
ALS = {"factors": 1024, "regularization": 100.0, "alpha": 30.0, "iterations": 6}


def load(name: str) -> tuple[Any, Any, dict[str, Any]]:
    """The graph, its features, and all of its arrays."""
    import scipy.sparse as sp

    import graphgait as gg

    if name.startswith("gralsp"):
        return *quality.load(name)[:2], {}
    data = dict(np.load(inputs.data_folder() / "suite" / f"{name}.npz"))
    (src, dst), n, x = data["edges"].T, int(data["num_nodes"]), data.get("x")
    if "x_data" in data:
        x = sp.csr_array((data["x_data"], data["x_indices"], data["x_indptr"]), data["x_shape"])
    if left := int(data.get("num_left", 0)):
        table = sp.coo_array((np.ones(len(src)), (src, dst - left)), (left, n - left))
        return gg.Graph.from_biadjacency(table), x, data
    return gg.Graph.from_edges(src, dst, directed=bool(data["directed"]), num_nodes=n), x, data


def split_of(name: str, run: int, val: float = 0.0) -> tuple[Any, Any]:
    """A split and the features. The published one, the newest edges, or random ones."""
    import pandas as pd

    from graphgait import evaluation

    g, x, data = load(name)
    if "times" in data:
        events = pd.DataFrame(data["edges"], columns=["source", "target"]).assign(t=data["times"])
        return evaluation.split_links_by_time(events, "t", seed=run, val=val), x
    split = evaluation.split_links(g, seed=run)
    if "test_edges" in data:
        published = evaluation.LinkSplit(g, data["test_edges"], split.negatives)
        published.validation = split if val else None
        return published, x
    return evaluation.split_links(g, seed=run, val=val), x


def scores(graph: str, runs: int) -> Result:
    """Run r has seed r. A heuristic's figure is the best of the three's means."""
    import graphgait as gg
    from graphgait.evaluation.links import judge
    from graphgait.tasks.links.heuristics import heuristic

    found: dict[str, list[dict[str, float]]] = {}
    for run in range(runs):
        split, x = split_of(graph, run)
        seconds, model = timed(partial(gg.LinkPredictor(seed=run).fit, split.graph, x))
        own = judge(lambda _, model=model: model.state_.scorer, split, 20)
        found.setdefault("ours", []).append(own | {"seconds": seconds / 100})
        for method in (*HEURISTICS, "popularity", *["reciprocity"] * split.graph.directed):
            found.setdefault(method, []).append(judge(partial(heuristic, method=method), split, 20))
    return {
        method: {
            key: [100 * float(f([run[key] for run in own])) for f in (np.mean, np.std)]
            for key in own[0]
        }
        for method, own in found.items()
    }


def recall(indices: Any, held_out: Any) -> float:
    """The mean over the users who have held-out items."""
    hits = (indices[held_out[:, 0]] == held_out[:, 1:]).any(axis=1)
    counts = np.bincount(held_out[:, 0])
    return 100 * float(np.mean(np.bincount(held_out[:, 0], hits)[counts > 0] / counts[counts > 0]))


def als(g: Any, **settings: Any) -> Any:
    """Each user's 20 best items."""
    import scipy.sparse as sp
    from implicit.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    seen = sp.csr_matrix(g.to_scipy()[: g.num_left, g.num_left :], dtype=np.float32)
    with threadpool_limits(1, "blas"):  # as its docs advise
        model = AlternatingLeastSquares(random_state=0, **settings)
        model.fit(seen, show_progress=False)
    return model.recommend(np.arange(g.num_left), seen, N=20)[0] + g.num_left


def gowalla(graph: str) -> Result:
    """The fit and all users' recommendations. One cell, so that the ratio is of one run."""
    import graphgait as gg

    split, _ = split_of(graph, 0)
    g, found = split.graph, {}

    def ours(method: str) -> Any:
        return gg.LinkPredictor(method=method, seed=0).fit(g).recommend(20, range(g.num_left))[0]

    methods = {
        name: partial(ours, name) for name in ("learned", "resource_allocation", "popularity")
    }
    for name, work in (methods | {"ALS": partial(als, g, **ALS)}).items():
        reset_peak()
        seconds, indices = timed(work)
        found[name] = [recall(indices, split.positives), seconds, memory_mb()]
    return {"methods": found}


def large(graph: str) -> Result:
    import graphgait as gg

    if graph.isdecimal():
        g, x, _ = gg.synthetic.planted_partition(int(graph), 10 * int(graph))
    else:
        g, x, _ = load(graph)
    reset_peak()
    fit, model = timed(lambda: gg.LinkPredictor(seed=0).fit(g, x))
    return {"fit": fit, "recommend": timed(lambda: model.recommend(10))[0]}


def adamic_adar(graph: str, count: int) -> Result:
    """Each from its own ready graph and pairs; the scores must agree."""
    import networkit as nk

    import graphgait as gg

    g, rng = load(graph)[0], np.random.default_rng(0)
    walks = gg.random_walks(g, 3, 1, starts=rng.integers(g.num_nodes, size=count // 2), seed=0)
    pairs = np.vstack([walks[:, ::2], rng.integers(g.num_nodes, size=(count // 2, 2))])
    pairs = np.unique(pairs[(pairs[:, 0] != pairs[:, 1]) & (pairs[:, 1] >= 0)], axis=0)
    src, dst = g.arcs()
    theirs, listed = nk.Graph(g.num_nodes), list(map(tuple, pairs.tolist()))
    theirs.addEdges((src[src < dst].astype(np.uint64), dst[src < dst].astype(np.uint64)))

    def ours() -> Any:
        return gg.LinkPredictor(method="adamic_adar").fit(g).score_pairs(pairs)

    def peer() -> Any:
        return nk.linkprediction.AdamicAdarIndex(theirs).runOn(listed)

    own = median_time(ours)
    np.testing.assert_allclose(ours(), [score for _, score in peer()], rtol=1e-4)
    return {"pairs": len(pairs), "ours": own, "networkit": median_time(peer, 3)}


def run(bench: Bench) -> None:
    graphs = {"seal-usair": 1} if bench.quick else RUNS
    results = bench.run("links:scores", [{"graph": g, "runs": r} for g, r in graphs.items()])
    rows, aucs = [], []
    for graph, r in zip(graphs, results, strict=True):
        if not r:
            continue

        def shown(key: str, r: Result = r) -> list[str]:
            best = max(r[method][key][0] for method in (*HEURISTICS, "reciprocity") if method in r)
            return ["{:.1f} ± {:.1f}".format(*r["ours"][key]), f"{best:.1f}"]

        popular, fit = f"{r['popularity']['recall@20'][0]:.1f}", number(r["ours"]["seconds"][0])
        rows.append([graph, *shown("recall@20"), popular, *shown("top_precision"), fit])
        aucs.append([graph, *shown("auc"), SEAL.get(graph.removeprefix("seal-"), "-")])
    header = [
        "Graph",
        "Recall@20",
        "Heuristic",
        "Popularity",
        "Top precision",
        "Heuristic",
        "Fit, s",
    ]
    bench.table("links", header, rows)
    bench.table("links-auc", ["Graph", "AUC", "Heuristic", "SEAL"], aucs)

    (r,) = bench.run("links:gowalla", [{"graph": "ctd-dda" if bench.quick else "gowalla"}])
    rows = [[name, f"{v[0]:.2f}", *map(number, v[1:])] for name, v in r.get("methods", {}).items()]
    bench.table("links-gowalla", ["Method", "Recall@20", "Time, s", "Peak, MB"], rows)

    names = (
        {"5000": "Small"} if bench.quick else {"com-dblp": "com-dblp", "1000000": "A million nodes"}
    )
    results = bench.run("links:large", [{"graph": graph} for graph in names])
    rows = [
        [name, *(number(r.get(key)) for key in ("fit", "recommend", "peak_mb"))]
        for name, r in zip(names.values(), results, strict=True)
    ]
    bench.table("links-large", ["Graph", "Fit, s", "Recommend, s", "Peak, MB"], rows)

    rows = []
    for graph in ["seal-pb"] if bench.quick else ["string-ppi", "com-dblp"]:
        (r,) = bench.run("links:adamic_adar", [{"graph": graph, "count": 10**6}])
        own, peer = r.get("ours"), r.get("networkit")
        rows.append([graph, number(r.get("pairs")), number(own), number(peer), ratio(peer, own)])
    bench.table("links-networkit", ["Graph", "Pairs", "Ours, s", "NetworKit, s", "Ratio"], rows)
