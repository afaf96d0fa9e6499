"""Public logs as streams, by the protocol of the Temporal Graph Benchmark."""

from __future__ import annotations

import numpy as np

from benches import inputs
from benches.harness import Bench, Result

#: Each log's rivals, and the best published MRR (Qarkaxhija and Scholtes 2026).
LOGS = {"uci": (1000, 51.4), "enron": (None, 53.5), "wikipedia-edits": (None, 82.8)}


def stream(graph: str, most_times: int | None) -> Result:
    """With its self-loops."""
    import pandas as pd

    import graphgait as gg

    data = np.load(inputs.data_folder() / "rich" / f"{graph}.npz")
    frame = pd.DataFrame(data["edges"], columns=["source", "target"]).assign(time=data["times"])
    g = gg.Graph.from_frame(frame, directed=bool(data["directed"]), bipartite="num_left" in data)
    scores = gg.evaluation.score_stream(g, rivals=LOGS[graph][0], most_times=most_times)
    found = {"ours": scores, **scores.baselines}
    return {name: 100 * own.mean("mrr") for name, own in found.items()} | {"how": scores.protocol}


def run(bench: Bench) -> None:
    jobs = [{"graph": graph, "most_times": 100 if bench.quick else None} for graph in LOGS]
    rows = [
        [
            graph,
            *(f"{r[k]:.1f}" for k in ("ours", "own_history", "recent_popularity")),
            LOGS[graph][1],
        ]
        for graph, r in zip(LOGS, bench.run("streams:stream", jobs), strict=True)
        if r
    ]
    bench.table(
        "streams", ["Log", "`links`", "Own history", "Recent popularity", "Published"], rows
    )
