"""MLGCL's Tables 3, 4 and 5, and both encoders' training time against CCA-SSG."""

from __future__ import annotations

from collections.abc import Sequence

from benches.harness import Bench, number, ratio
from benches.quality import Method, cost, grid, mean, measure, score, seconds

RESULTS = "quality"
DATASETS = ("cora", "citeseer", "cs", "cornell", "actor")
DEPARTURES = {
    "features as they are": {"components": None},
    "one hop": {"hops": 1, "view_hops": 1, "self_weight": 0.0},
    "ReLU": {"relu": True},
    "node head, no centring": {"node_head": True, "center": False},
    "Adam": {"optimizer": "adam"},
    "output not normalised": {"normalize": False},
}
#: The paper states no τ, and its 2,000 epochs stop early; a usual τ and a short run stand in.
AS_WRITTEN = {k: v for options in DEPARTURES.values() for k, v in options.items()} | {
    "tau": 0.5,
    "epochs": 20,
}
#: Beside the defaults, the settings among which each dataset's validation nodes choose.
CANDIDATES = {
    "cora": [{"orthogonal": True, "epochs": 20}],
    "citeseer": [{"orthogonal": True}],
    "cs": [{"hops": 2, "self_weight": 1.0, "orthogonal": True, "epochs": 20}],
    "cornell": [{"hops": 1, "self_weight": 10.0, "epochs": 10}],
    "actor": [{"hops": 1, "self_weight": 10.0, "epochs": 10}],
}
SPARSE_PEER: Method = ("CCA-SSG", "cca_ssg", {"preset": None, "sparse": True})
DENSE_PEER: Method = ("CCA-SSG", "cca_ssg", {"preset": None})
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
    *((f"{kind.upper()}, supervised", "supervised", {"kind": kind}) for kind in ("gcn", "gat")),
]
QUOTED = {
    "MLGCL": (84.4, 73.5, 92.9, 61.9, 30.7),
    "MVGRL": (85.6, 73.3, 92.1, 61.2, 30.5),
    "GMI": (83.0, 73.0, "-", 61.4, 29.5),
    "GCA": (80.5, 71.3, 93.1, 52.5, 26.4),
    "SUBG-CON": (83.5, 73.2, "-", "-", "-"),
    "GraphCL": (81.5, 72.7, "-", "-", "-"),
    "Chebyshev": (81.2, 69.8, 91.5, 55.8, 29.6),
}
#: Each variant's options, and the paper's figures for Cora and CiteSeer.
VARIANTS = {
    "edge perturbation": ({"view": "edges"}, "68.9 / 60.1"),
    "attribute masking": ({"view": "attributes"}, "70.9 / 61.3"),
    "diffusion": ({"view": "diffusion"}, "80.8 / 70.1"),
    "node level alone": ({"graph_weight": 0.0}, "80.9 / 70.7"),
    "graph level alone": ({"node_weight": 0.0}, "80.4 / 71.8"),
    **{f"as written: {title}": (options, "-") for title, options in DEPARTURES.items()},
}


def speed(bench: Bench, datasets: Sequence[str]) -> None:
    """The targets are set against CCA-SSG as it is published, with dense features."""
    peers = [grid(bench, [peer], datasets)["CCA-SSG"] for peer in (DENSE_PEER, SPARSE_PEER)]
    rows = []
    for name, target, count in (("MLGCL", 3, 3), ("GraLSP", 2, 2), ("Embedder", 4, 3)):
        fits = grid(bench, [(name, name, {})], datasets[:count])[name]
        for dataset, ours, dense, sparse in zip(datasets, fits, *peers, strict=False):
            rows.append([name, dataset, cost(ours)])
            rows[-1] += [cost(dense), ratio(seconds(dense), seconds(ours), target)]
            rows[-1] += [cost(sparse), ratio(seconds(sparse), seconds(ours))]
    header = ["Model", "Dataset", "Whole fit", "CCA-SSG on PyG", "Ratio", "With sparse tensors"]
    bench.table("training-speed", [*header, "Ratio"], rows)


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
    rows = []
    for title, found in results.items():
        rows.append([title, *map(score, found), cost(found[0])])
        if title == "DeepWalk":
            beside = (score(result, "with_features") for result in found)
            rows.append(["DeepWalk with features", *beside, cost(found[0])])
    rows += [
        [f"*{title}, quoted*", *figures[: len(datasets)], "-"] for title, figures in QUOTED.items()
    ]
    bench.table("mlgcl", ["Method", *datasets, "Fit on Cora"], rows)
    bench.table("mlgcl-settings", ["Dataset", "Settings chosen on validation"], chosen)

    speed(bench, datasets[:3])
    if not bench.quick:
        found = grid(
            bench,
            [(title, "MLGCL", options) for title, (options, _) in VARIANTS.items()],
            DATASETS[:2],
        )
        rows = [
            [title, *map(score, found[title]), number(seconds(found[title][0])), quoted]
            for title, (_, quoted) in VARIANTS.items()
        ]
        bench.table(
            "mlgcl-variants", ["Variant", *DATASETS[:2], "Fit on Cora, s", "The paper's"], rows
        )
