"""Each library's fastest way to the neighbours of all rows.

An adapter builds whatever index it needs, and returns `search(count)`, which finds the `k + 1`
nearest rows of the first `count`. An approximate one also takes an effort, from 0 up.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

Search = Callable[..., Any]


def sklearn(x: Any, k: int) -> Search:
    from sklearn.neighbors import NearestNeighbors

    # For unit rows the Euclidean order is the cosine's, and has a faster, fused path.
    index = NearestNeighbors(
        n_neighbors=k + 1, metric="euclidean" if isinstance(x, np.ndarray) else "cosine", n_jobs=-1
    ).fit(x)
    return lambda count: index.kneighbors(x[:count])[1]


def torch(x: Any, k: int) -> Search:
    import torch

    rows = torch.from_numpy(x)
    step = max((1 << 22) // len(x), 256)
    return lambda count: torch.cat(
        [(b @ rows.T).topk(k + 1).indices for b in rows[:count].split(step)]
    )


def faiss(x: Any, k: int) -> Search:
    import faiss

    return lambda count: faiss.knn(x[:count], x, k + 1, faiss.METRIC_INNER_PRODUCT)[1]


def scipy(x: Any, k: int) -> Search:
    from scipy.spatial import KDTree

    tree = KDTree(x)
    return lambda count: tree.query(x[:count], k + 1, workers=-1)[1]


def faiss_ivf(x: Any, k: int) -> Search:
    import faiss

    index = faiss.index_factory(
        x.shape[1], f"IVF{int(len(x) ** 0.5)},Flat", faiss.METRIC_INNER_PRODUCT
    )
    index.cp.max_points_per_centroid = 64
    index.train(x)
    index.add(x)

    def search(count: int, effort: int) -> Any:
        index.nprobe = max(effort + 1, round(1.2**effort))
        return index.search(x[:count], k + 1)[1]

    return search


def faiss_hnsw(x: Any, k: int) -> Search:
    import faiss

    index = faiss.IndexHNSWFlat(x.shape[1], 16, faiss.METRIC_INNER_PRODUCT)
    index.add(x)

    def search(count: int, effort: int) -> Any:
        index.hnsw.efSearch = round((k + 1) * 1.2**effort)
        return index.search(x[:count], k + 1)[1]

    return search


def usearch(x: Any, k: int) -> Search:
    from usearch.index import Index

    index = Index(ndim=x.shape[1], metric="ip", expansion_add=40)
    index.add(np.arange(len(x)), x)

    def search(count: int, effort: int) -> Any:
        index.expansion_search = round((k + 1) * 1.2**effort)
        return index.search(x[:count], k + 1).keys

    return search


def pynndescent(x: Any, k: int, effort: int) -> Any:
    """Its index is the answer, so more effort means building again with longer lists."""
    from pynndescent import NNDescent

    graph = NNDescent(
        x, "euclidean", n_neighbors=round((k + 5) * 1.4**effort), n_jobs=-1, low_memory=False
    )
    return graph.neighbor_graph[0][:, : k + 1]
