"""GraLSP's Tables 2 and 3, and its Figs. 4, 5 and 6."""

from __future__ import annotations

from typing import Any

from benches import quality, quoted
from benches.harness import Bench
from benches.quality import Method, costs, grid, score, with_quoted

RESULTS = "quality"
DATASETS = ("gralsp-cora", "gralsp-citeseer", "usa")
DEPARTURES = {
    "two layers": {"layers": 2},
    "8 negatives": {"negatives": 8},
    "negatives by degree^0.75": {"noise_power": 0.75},
    "joint training": {"joint": True},
    "no feature loss": {"feature_weight": 0.0},
    "no temperature": {"temperature": 1.0},
    "softmax and then a mean": {"normalize_twice": True},
    "a last ReLU, no normalisation": {"last_relu": True},
}
AS_WRITTEN = {name: value for options in DEPARTURES.values() for name, value in options.items()}
OURS: list[Method] = [("**GraLSP**", "GraLSP", {})]
OTHERS: list[Method] = [
    ("GraLSP, as written", "GraLSP", AS_WRITTEN),
    ("GraLSP, zero epochs", "GraLSP", {"epochs": 0}),
    ("Raw features", "raw", {}),
    ("Untrained propagation", "propagation", {"dim": 32}),
    ("DeepWalk", "deepwalk", {"dim": 32}),
    ("GraphSAGE", "graphsage", {}),
]
SUPERVISED: list[Method] = [(kind.upper(), "supervised", {"kind": kind}) for kind in ("gcn", "gat")]
#: Each task's metrics with their titles, its further baselines, and the paper's figures.
TASKS = {
    "classes": (
        {"micro_f1": "micro-F1", "macro_f1": "macro-F1"},
        SUPERVISED,
        quoted.GRALSP_CLASSES,
    ),
    "links": ({"auc": "AUC", "recall_at_50": "recall"}, [], quoted.GRALSP_LINKS),
}
SWEEPS = {
    "defaults": {},
    **{f"γ = {v}": {"walks_per_node": v} for v in (25, 200)},
    "l = 5": {"walk_length": 5},
    **{f"μ = {v}": {"mu": v} for v in (0, 1)},
    **{f"as written: {title}": options for title, options in DEPARTURES.items()},
}
_OFF = {"receptive_radius": 3, "attention": False, "amplification": False}
ABLATIONS = {
    "**GraLSP**": {},
    "A fixed radius of 3": {"receptive_radius": 3},
    "No attention": {"attention": False},
    "No amplification": {"amplification": False},
    "None of the three": _OFF,
    "No walk loss": {"mu": 0},
    "Joint training": {"joint": True},
    "No feature loss": {"feature_weight": 0.0},
    "Zero epochs": {"epochs": 0},
}
#: Each graph's options and runs. Constant features leave nothing but the patterns.
ROLE_GRAPHS: dict[str, tuple[dict[str, Any], int]] = {
    "triads/constant": ({"components": None}, 10),
    "roles/constant": ({"components": None}, 5),
    "usa": ({}, 10),
    "ewt-syntax": ({}, 1),
    "gralsp-cora": ({}, 5),
}


def picture(path: str, dataset: str, panels: list[list[Any]]) -> dict[str, Any]:
    from matplotlib.figure import Figure

    import graphgait as gg
    from benches.peers.encoders import Clock

    figure = Figure(figsize=(4.2 * len(panels), 3.4), layout="constrained")
    for axes, (title, method, variant, options) in zip(
        figure.subplots(1, len(panels)), panels, strict=True
    ):
        g, x, y, _ = quality.load(dataset + variant)
        z = quality.embed(method, g, x, 0, Clock(600), options)
        gg.plot.embeddings(
            z[y >= 0], y[y >= 0], ["open", "closed"] if dataset == "triads" else None, axes=axes
        )
        axes.set_title(title)
    figure.savefig(path, dpi=80)
    return {}


def run(bench: Bench) -> None:
    datasets = DATASETS[:1] if bench.quick else DATASETS
    for task, (metrics, more, figures) in TASKS.items():
        results = grid(bench, OURS, datasets, task=task, runs=10)
        results |= grid(bench, OTHERS + more, datasets, task=task)
        scores = {t: [score(r, m) for r in found for m in metrics] for t, found in results.items()}
        header = ["Method", *(f"{d} {name}" for d in datasets for name in metrics.values())]
        bench.table(f"gralsp-{task}", header, with_quoted(scores, figures))
        if task == "classes":
            bench.table("gralsp-costs", ["Method", *datasets], costs(results))
    if bench.quick:
        return

    variants: list[Method] = [(title, "GraLSP", options) for title, options in SWEEPS.items()]
    variants += [
        ("GraphSAGE", "graphsage", {}),
        ("GraphSAGE-concat", "graphsage", {"with_patterns": True}),
    ]
    bench.table(
        "gralsp-sweeps",
        ["Variant", "gralsp-cora micro-F1"],
        [[t, score(r[0])] for t, r in grid(bench, variants, DATASETS[:1]).items()],
    )

    columns = [
        quality.measure(bench, [("GraLSP", d, own | o) for o in ABLATIONS.values()], runs=runs)
        for d, (own, runs) in ROLE_GRAPHS.items()
    ]
    rows = [[title, *map(score, row)] for title, *row in zip(ABLATIONS, *columns, strict=True)]
    bench.table("gralsp-ablations", ["Variant", *ROLE_GRAPHS], rows)

    triads = [
        ["GraphSAGE, one-hot", "graphsage", "/bare", {}],
        ["GraLSP, one-hot", "GraLSP", "", {"components": None}],
        ["GraLSP, derived features", "GraLSP", "/bare", {}],
        ["GraLSP, constant features", "GraLSP", "/constant", {"components": None}],
    ]
    cells = [(method, "triads" + variant, options) for _, method, variant, options in triads[:3]]
    rows = [[t[0], score(r)] for t, r in zip(triads, quality.measure(bench, cells), strict=False)]
    bench.table("gralsp-triads", ["Method", "Accuracy"], rows)
    cora = [
        ["DeepWalk", "deepwalk", "", {"dim": 32}],
        ["GraphSAGE", "graphsage", "", {}],
        ["GraLSP", "GraLSP", "", {}],
    ]
    for dataset, panels in (("triads", triads), ("gralsp-cora", cora)):
        bench.run(
            "gralsp:picture",
            [{"dataset": dataset}],
            path=str(bench.picture(dataset)),
            panels=panels,
        )
