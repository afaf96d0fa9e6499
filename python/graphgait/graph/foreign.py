"""The edges of other libraries' graphs: SciPy's, NetworkX's and torch-geometric's."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array, Matrix
from graphgait._core.messages import InputError, Option, either


class Edges(NamedTuple):
    """Node numbers, and what else `Graph.from_edges` needs."""

    src: Array
    dst: Array
    weights: Array | None
    num_nodes: int | None


def entries(a: Matrix) -> tuple[Array, Array, Array | None, tuple[int, int]]:
    """The rows, columns and values of the entries that are not zero, and the matrix's shape.

    The values are None if all are 1.
    """
    import scipy.sparse as sp

    if checks.is_sparse(a) and 0 in a.shape:
        return np.arange(0), np.arange(0), None, a.shape
    coo = sp.coo_array(checks.matrix("the matrix", a))
    kept = slice(None) if coo.data.all() else coo.data != 0
    weights = None if (coo.data[kept] == 1).all() else coo.data[kept]
    return coo.row[kept], coo.col[kept], weights, coo.shape


def of_matrix(a: Matrix) -> Edges:
    """The edges of an adjacency matrix."""
    src, dst, weights, shape = entries(a)
    if shape[0] != shape[1]:
        raise ValueError(
            f"an adjacency matrix must be square, not of shape {shape}; Graph.from_biadjacency "
            "takes one whose rows and columns are two sides"
        )
    return Edges(src, dst, weights, shape[0])


def of_networkx(nxg: Any, weight: str | None) -> Edges:
    """Edges without the attribute weigh 1. So do a multigraph's, whose repeats then add up."""
    numbers = {node: i for i, node in enumerate(nxg)}
    edges = list(nxg.edges(data=weight or False))
    ends = np.array([(numbers[e[0]], numbers[e[1]]) for e in edges], np.int64).reshape(-1, 2)
    has_repeats = nxg.is_multigraph() and len({e[:2] for e in edges}) < len(edges)
    weights = None
    if weight and (has_repeats or any(e[2] is not None for e in edges)):
        weights = np.array([1.0 if e[2] is None else e[2] for e in edges], np.float64)
    return Edges(ends[:, 0], ends[:, 1], weights, len(numbers))


def of_pyg(data: Any, weight: str | bool | None) -> Edges:
    """From `edge_index`, or else from `adj_t`, the transposed adjacency matrix."""
    if getattr(data, "edge_index", None) is None:
        if "adj_t" not in data:
            raise ValueError("the Data object has no edge_index and no adj_t")
        adj_t = data.adj_t.to_scipy("csr") if hasattr(data.adj_t, "to_scipy") else data.adj_t
        edges = of_matrix(adj_t)
        return Edges(edges.dst, edges.src, None if weight is False else edges.weights, edges[3])
    ends = checks.integers("edge_index", data.edge_index, ndim=2)
    if len(ends) != 2:
        raise ValueError(f"edge_index must have 2 rows, but its shape is {ends.shape}")
    with warnings.catch_warnings(action="ignore"):  # where PyG counts them from the edges
        num_nodes = data.num_nodes
    return Edges(ends[0], ends[1], _pyg_weights(data, weight, ends.shape[1]), num_nodes)


def _pyg_weights(data: Any, name: str | bool | None, num_edges: int) -> Array | None:
    def per_edge(key: str) -> Array | None:
        values = checks.to_numpy(data[key]) if key in data else None
        fits = values is not None and values.shape in ((num_edges,), (num_edges, 1))
        return np.ravel(values) if fits and values is not None else None

    if name is False:
        return None
    if isinstance(name, str) or "edge_weight" in data:
        name = name if isinstance(name, str) else "edge_weight"
        if (weights := per_edge(name)) is None:
            raise ValueError(f"the Data object has no {name!r} with one number for each edge")
        return weights
    if (weights := per_edge("weight")) is not None:  # from PyG's `from_networkx`
        return weights
    weights = per_edge("edge_attr")
    if weights is not None and (weights.dtype.kind != "f" or not (weights >= 0).all()):
        raise InputError(
            "edge_attr has one number for each edge, but they may be types or signs and not "
            "weights; call Graph.from_pyg, and ",
            either(Option("weight", "edge_attr"), Option("weight", False)),
        )
    return weights
