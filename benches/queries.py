"""Exact search with queries against faiss, scikit-learn and torch."""

from __future__ import annotations

from typing import Any

import numpy as np

from benches import inputs
from benches.harness import Bench, Result, number, ratio
from benches.worker import median_time

ONE_RUN = True
PEERS = ("faiss", "sklearn", "torch")
K = 10


def _search(library: str, x: Any, queries: Any) -> Any:
    """By inner product. The rows have length 1, so scikit-learn's distances rank them alike."""
    if library == "faiss":
        import faiss

        return faiss.knn(queries, x, K, faiss.METRIC_INNER_PRODUCT)[1]
    if library == "sklearn":
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors(n_neighbors=K, n_jobs=-1).fit(x).kneighbors(queries)[1]
    if library == "torch":
        import torch

        blocks, rows = torch.from_numpy(queries).split(256), torch.from_numpy(x)
        return torch.cat([(block @ rows.T).topk(K).indices for block in blocks])
    import graphgait as gg

    return gg.knn(x, K, "dot", queries=queries)[0]


def cell(library: str, kind: str, n: int, d: int, count: int) -> Result:
    rows = inputs.rows(kind, n, d)
    x, queries = rows[count:], np.ascontiguousarray(rows[:count])
    return {"seconds": median_time(lambda: _search(library, x, queries), 3, 1)}


def run(bench: Bench) -> None:
    cases = [
        ("com-dblp", 317_080, 128, 100),
        ("com-dblp", 317_080, 128, 3000),
        ("noise", 50_000, 512, 5000),
    ]
    rows = []
    for kind, n, d, count in [("noise", 5000, 32, 500)] if bench.quick else cases:
        job = {"kind": kind, "n": n, "d": d, "count": count}
        own, *others = (
            bench.run("queries:cell", [{"library": name, **job}])[0].get("seconds")
            for name in ("graphgait", *PEERS)
        )
        best = min(filter(None, others), default=None)
        rows.append(
            [
                f"{kind}, {n - count:,} × {d}",
                f"{count:,}",
                *map(number, [own, *others]),
                ratio(best, own),
            ]
        )
    bench.table("knn-queries", ["Rows", "Queries", "Ours, s", *PEERS, "Ratio"], rows)
