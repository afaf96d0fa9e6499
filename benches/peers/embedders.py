"""Embeddings that need no training: Cleora, FastRP, and what a user would try first."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp


def raw(g: Any, x: Any, dim: int | None, seed: int) -> Any:
    """Counts in rows of length 1, and other columns as standard scores."""
    from sklearn.preprocessing import normalize, scale

    x = x.toarray() if sp.issparse(x) else x
    return (normalize(x) if np.mean(x == 0) > 0.9 else scale(x.astype(float))).astype(np.float32)


def propagation(g: Any, x: Any, dim: int | None, seed: int) -> Any:
    """SGC: `raw`, twice multiplied by the normalised adjacency with self-loops."""
    links = sp.csr_array(g.to_undirected().to_scipy() + sp.eye_array(g.num_nodes), dtype="float32")
    factors = sp.diags_array(links.sum(axis=1) ** -0.5)
    step = factors @ links @ factors
    return step @ (step @ raw(g, x, dim, seed))


def cleora_lines(src: Any, dst: Any) -> list[str]:
    return [f"{a} {b}" for a, b in zip(src.tolist(), dst.tolist(), strict=True)]


def cleora_graph(lines: list[str]) -> Any:
    import pycleora

    return pycleora.SparseMatrix.from_iterator(iter(lines), "complex::reflexive::node")


def cleora(g: Any, x: Any, dim: int | None, seed: int) -> Any:
    """pycleora's defaults."""
    import pycleora

    src, dst = g.to_undirected().arcs()
    graph = cleora_graph(cleora_lines(src[src <= dst], dst[src <= dst]))
    z = np.zeros((g.num_nodes, dim or 256), np.float32)
    z[np.array(graph.entity_ids, int)] = pycleora.embed(graph, z.shape[1], seed=seed)
    return z


def fastrp(g: Any, x: Any, dim: int | None, seed: int) -> Any:
    """The fastrp package's defaults."""
    from fastrp import fit_csr

    g = g.to_undirected()
    ones = np.ones(len(g.indices))
    return np.asarray(fit_csr(g.indptr, g.indices, ones, g.num_nodes, dim or 256, seed=seed))
