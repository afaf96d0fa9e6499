"""The default embedding, with no setting for any dataset."""

from __future__ import annotations

from typing import Any

from benches.harness import Bench, ratio
from benches.mlgcl import SIMPLE
from benches.quality import Method, cost, grid, score, seconds

RESULTS = "quality"
TARGETS = {"cora": 84.0, "citeseer": 73.0, "cs": 94.5, "cornell": 76, "actor": 36, "usa": 66}
AGAINST_DEEPWALK = ("blogcatalog", "pubmed", "facebook/bare", "facebook")
UNTRAINED: Method = ("zero epochs", "Embedder", {"epochs": 0})


def homophily(share: float) -> dict[str, Any]:
    import graphgait as gg

    found: dict[str, list[float]] = {"raw": [], "ours": [], "measured": []}
    for seed in range(5):
        g, x, y = gg.synthetic.planted_partition(3000, 15_000, 5, share, seed=seed)
        model = gg.Embedder(seed=seed)
        for name, z in (("raw", x), ("ours", model.fit_transform(g, x))):
            found[name] += gg.evaluation.node_classification(z, y, train=0.2, val=0.1, runs=1).runs[
                "micro_f1"
            ]
        found["measured"].append(model.report_["homophily"])
    return {**found, "cut_short": False}


def run(bench: Bench) -> None:
    rows = []
    for dataset in ["cora"] if bench.quick else TARGETS:
        (ours,) = grid(
            bench, [("", "Embedder", {})], [dataset], runs=10 if dataset in ("actor", "usa") else 5
        )[""]
        # Without homophily nothing is trained anyway.
        others = grid(
            bench, [UNTRAINED] * (dataset in ("cora", "citeseer", "cs")) + SIMPLE, [dataset]
        )
        untrained = score(others.pop("zero epochs")[0]) if "zero epochs" in others else "the same"
        rows.append(
            [
                dataset,
                score(ours),
                TARGETS[dataset],
                untrained,
                *(score(found[0]) for found in others.values()),
                cost(ours),
            ]
        )
    bench.table(
        "embed",
        [
            "Dataset",
            "`embed`",
            "Target",
            "Zero epochs",
            "Raw features",
            "Untrained propagation",
            "Fit",
        ],
        rows,
    )
    if bench.quick:
        return

    ours = grid(bench, [("", "Embedder", {"dim": 128})], AGAINST_DEEPWALK)[""]
    peers = grid(bench, [("", "deepwalk", {})], AGAINST_DEEPWALK[:3])[""]
    rows = [
        [
            dataset,
            score(own),
            score(peer),
            cost(own),
            cost(peer),
            ratio(seconds(peer), seconds(own), 5),
        ]
        for dataset, own, peer in zip(AGAINST_DEEPWALK, ours, [*peers, peers[-1]], strict=True)
    ]
    bench.table(
        "embed-deepwalk", ["Dataset", "`embed`", "DeepWalk", "Our fit", "DeepWalk's", "Ratio"], rows
    )

    shares = (0.0, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
    results = bench.run("embed:homophily", [{"share": share} for share in shares])
    rows = [
        [share, f"{sum(r['measured']) / 5:.2f}", score(r, "raw"), score(r, "ours")]
        for share, r in zip(shares, results, strict=True)
        if r
    ]
    bench.table(
        "embed-homophily",
        ["Share of edges inside a class", "Measured homophily", "Raw features", "`embed`"],
        rows,
    )
