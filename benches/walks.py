"""Walks against torch-cluster, pyg-lib, ensmallen and PecanPy."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benches import inputs
from benches.harness import Bench, number, python_of, ratio
from benches.peers.walkers import KINDS

ONE_RUN = True
PEERS = ("torch_cluster", "pyg_lib", "ensmallen", "pecanpy")
ENVIRONMENTS = {"torch_cluster": "pyg", "pyg_lib": "pyg", "pecanpy": "pecanpy"}
WALKS = ("uniform", "weighted", "p=0.25", "q=0.5", "q=2", "patterns")
TITLES = {
    "cora": "Cora",
    "blogcatalog": "BlogCatalog",
    "slashdot": "Slashdot",
    "2M": "2M nodes",
    "20M": "20M nodes",
}


def _measure(bench: Bench, graphs: list[str]) -> dict[tuple[str, str, str], dict[str, Any]]:
    found: dict[tuple[str, str, str], dict[str, Any]] = {}
    # Weighted last, so that each library loads each graph once in each form.
    kinds = sorted(WALKS, key=lambda kind: kind == "weighted")
    for graph in graphs:
        for library in ("graphgait", *PEERS) if graph != "20M" else ("graphgait",):
            options: dict[str, Any] = {}
            if library in ENVIRONMENTS:
                bench.run("walks:prepare", [{"graph": graph}])
                options["python"] = python_of(ENVIRONMENTS[library])
            own = [kind for kind in kinds if library == "graphgait" or kind in KINDS]
            for threads in ([1], [2]) if library == "ensmallen" else ([1, 2],):
                jobs = [
                    {"library": library, "graph": graph, "kind": kind, "threads": threads}
                    for kind in own
                ]
                for kind, result in zip(
                    own,
                    bench.run("walk_cells:rates", jobs, threads=max(threads), **options),
                    strict=True,
                ):
                    found.setdefault((library, graph, kind), {}).update(result)
    return found


def prepare(graph: str) -> dict[str, Any]:
    """Writes the arrays that peers read whose environments have no graphgait."""
    return {"arcs": [len(inputs.csr(graph, part)) for part in ("indptr", "indices", "weights")][1]}


def run(bench: Bench) -> None:
    graphs = ["cora"] if bench.quick else list(TITLES)
    found = _measure(bench, graphs)

    def fastest(graph: str, kind: str, *cells: str, best: Any = max) -> tuple[Any, str]:
        kind = kind.replace("patterns", "uniform")
        rates = (
            (found.get((peer, graph, kind), {}).get(cell), peer.replace("_", "-"))
            for peer in PEERS
            for cell in cells
        )
        return best((pair for pair in rates if pair[0]), default=(None, ""))

    def compared(graph: str, kind: str) -> str:
        length = 8 if kind == "patterns" else 80
        own = found["graphgait", graph, kind].get(f"{length}/2")
        rate, peer = fastest(graph, kind, f"{length}/1", f"{length}/2")
        return number(own) + (f", {ratio(own, rate)} {peer}" if rate else "")

    rows = [[kind, *(compared(graph, kind) for graph in graphs)] for kind in WALKS]
    bench.table("walks", ["Walks", *map(TITLES.get, graphs)], rows)

    rows = []
    for graph in (g for g in graphs if g != "20M"):
        (more,) = bench.run("walk_cells:around_walks", [{"graph": graph}])
        small_call = found["graphgait", graph, "uniform"].get("call/80")
        rows.append(
            [
                TITLES[graph],
                ratio(fastest(graph, "uniform", "call/80", best=min)[0], small_call),
                ratio(more.get("numpy/8"), more.get("anonymize/8")),
                ratio(more.get("scipy"), more.get("build")),
            ]
        )
    bench.table("around-walks", ["Graph", "128 walks of 80", "`anonymize`", "`from_edges`"], rows)
    bench.run("walk_cells:machine", [{"graph": graph} for graph in graphs[-3:]])

    (runs,) = bench.run(
        "walk_cells:commands", [{"graph": "cora" if bench.quick else "2M", "each": 10}]
    )
    rows = [
        [
            f"`{name}`",
            number(r["mb"]),
            number(r["seconds"]),
            number(r["python"]),
            number(r["write"]),
            ratio(r["seconds"], r["python"] + r["write"]),
            number(r["peak_mb"]),
        ]
        for name, r in runs.items()
        if isinstance(r, dict)
    ]
    bench.table(
        "walk-commands",
        [
            "Command",
            "Output, MB",
            "Time, s",
            "Python call, s",
            "Plain write, s",
            "Against their sum",
            "Peak, MB",
        ],
        rows,
    )

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, graph in zip(figure.subplots(1, 2, sharey=True), graphs[-3:-1], strict=False):
        for i, library in enumerate(("graphgait", *PEERS)):
            results = [found.get((library, graph, kind), {}) for kind in KINDS]
            rates = [max(result.get("8/1", 0), result.get("8/2", 0)) for result in results]
            axes.bar(
                np.arange(len(KINDS)) + (i - 2) / 6,
                rates,
                1 / 6,
                label=library.replace("_", "-"),
                log=True,
            )
        axes.set_xticks(range(len(KINDS)), list(KINDS))
        axes.set(
            title=f"{TITLES[graph]}, length 8, at most 2 threads", ylabel="million steps a second"
        )
        axes.legend(frameon=False, ncols=2)
    figure.savefig(bench.picture("walks"), dpi=100)
