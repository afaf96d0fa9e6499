"""MLGCL's Tables 3, 4 and 5."""

from __future__ import annotations

from benches import quoted
from benches.harness import Bench
from benches.quality import Method, costs, grid, mean, measure, score, with_quoted

RESULTS = "quality"
DATASETS = ("cora", "citeseer", "pubmed-public", "cs", "cornell", "actor")
DEPARTURES = {
    "features as they are": {"components": None},
    "one hop": {"hops": 1, "view_hops": 1, "self_weight": 0.0},
    "ReLU": {"relu": True},
    "node head, no centring": {"node_head": True, "center": False},
    "no feature loss": {"feature_weight": 0.0},
    "Adam": {"optimizer": "adam"},
    "output not normalised": {"normalize": False},
}
#: The paper states no τ, and its 2,000 epochs stop early; a usual τ and a short run stand in.
AS_WRITTEN = {k: v for options in DEPARTURES.values() for k, v in options.items()} | {
    "tau": 0.5,
    "epochs": 20,
}
#: Beside the defaults, the settings among which each dataset's validation nodes choose.
_WIDE_VIEW = {"k": 30, "view_hops": 5, "tau": 1.5, "dropout": 0.3}
_OWN_FEATURES = {"hops": 1, "self_weight": 10.0, "epochs": 10}
CANDIDATES = {
    "cora": [{"tau": 2.0}],
    "citeseer": [_WIDE_VIEW],
    "pubmed-public": [{"dropout": 0.3}],
    "cs": [{"hops": 2, "self_weight": 1.0}],
    "cornell": [_OWN_FEATURES],
    "actor": [_OWN_FEATURES],
}
SPARSE_PEER: Method = ("CCA-SSG", "cca_ssg", {"preset": None, "sparse": True})
SIMPLE: list[Method] = [
    ("Raw features", "raw", {}),
    ("Untrained propagation", "propagation", {"dim": 512}),
]
METHODS: list[Method] = [
    ("**MLGCL**", "MLGCL", {}),
    ("MLGCL, zero epochs", "MLGCL", {"epochs": 0}),
    *SIMPLE,
    ("DeepWalk", "deepwalk", {}),
    ("GraphSAGE, unsupervised", "graphsage", {"dim": 128}),
    ("DGI", "dgi", {}),
    ("GRACE", "grace", {"preset": None}),
    SPARSE_PEER,
    *(
        (f"{kind.upper()}, supervised", "supervised", {"kind": kind, "preset": None})
        for kind in ("gcn", "gat")
    ),
]
VARIANTS = {
    "defaults": {},
    "edge perturbation": {"view": "edges"},
    "attribute masking": {"view": "attributes"},
    "diffusion": {"view": "diffusion"},
    "node level alone": {"graph_weight": 0.0},
    "graph level alone": {"node_weight": 0.0},
    **{f"as written: {title}": options for title, options in DEPARTURES.items()},
}


def run(bench: Bench) -> None:
    datasets = DATASETS[:1] if bench.quick else DATASETS
    results = grid(bench, METHODS[:1], datasets)
    tuned, chosen = [], []
    for dataset, default in zip(datasets, results["**MLGCL**"], strict=True):
        found = [
            default,
            *measure(bench, [("MLGCL", dataset, options) for options in CANDIDATES[dataset]]),
        ]
        best = max(range(len(found)), key=lambda i, f=found: mean(f[i], "validation_micro_f1") or 0)
        tuned.append(found[best])
        chosen.append([dataset, f"`{CANDIDATES[dataset][best - 1]}`" if best else "the defaults"])
    results["MLGCL, settings per dataset"] = tuned
    results |= grid(bench, [("MLGCL, as written", "MLGCL", AS_WRITTEN)], datasets)
    results |= grid(bench, METHODS[1:], datasets)
    scores = {}
    for title, found in results.items():
        scores[title] = list(map(score, found))
        if title == "DeepWalk":
            scores["DeepWalk with features"] = [score(r, "with_features") for r in found]
    bench.table("mlgcl", ["Method", *datasets], with_quoted(scores, quoted.MLGCL))
    bench.table("mlgcl-costs", ["Method", *datasets], costs(results))
    bench.table("mlgcl-settings", ["Dataset", "Settings chosen on validation"], chosen)

    if not bench.quick:
        found = grid(bench, METHODS[:4], list(quoted.BGRL), runs=3)
        rows = with_quoted(
            {t: list(map(score, r)) for t, r in found.items()}, {"BGRL": [*quoted.BGRL.values()]}
        )
        bench.table("mlgcl-bgrl", ["Method", *quoted.BGRL], rows)

        variants = [(title, "MLGCL", options) for title, options in VARIANTS.items()]
        scores = {t: list(map(score, r)) for t, r in grid(bench, variants, DATASETS[:2]).items()}
        rows = with_quoted(scores, quoted.MLGCL_VARIANTS)
        bench.table("mlgcl-variants", ["Variant", *DATASETS[:2]], rows)
