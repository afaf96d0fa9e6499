"""The graph type, and conversions to and from other libraries' graphs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from graphgait import _checks, _extras, _native
from graphgait import ids as node_ids
from graphgait._checks import Array, Matrix
from graphgait.io import store
from graphgait.io.atomic import StrPath

#: A `Graph`, a PyG `Data`, a SciPy sparse matrix or a NetworkX graph.
GraphLike: TypeAlias = Any


class Graph:
    """An immutable graph in compressed sparse rows. Node `i` is what the user calls `ids[i]`.

    Make one with `read_graph` or a `from_...` method. Repeated edges become one and their weights
    add up, across both directions of an undirected graph too, unless the input lists every edge
    both ways with equal weights. Self-loops are kept.
    """

    __slots__ = ("__weakref__", "_csr", "_ids")

    def __init__(self, csr: _native.Csr, ids: Array | None = None) -> None:
        if not isinstance(csr, _native.Csr):
            raise TypeError(
                "make a Graph with read_graph, Graph.from_edges or another from_ method"
            )
        if ids is not None and ids.shape != (csr.num_nodes,):
            raise ValueError(f"there are {len(ids)} ids for {csr.num_nodes} nodes")
        self._csr = csr
        self._ids = ids

    @classmethod
    def from_edges(
        cls,
        src: Any,
        dst: Any,
        weights: Any = None,
        directed: bool | None = False,
        num_nodes: int | None = None,
        *,
        ids: Iterable[Any] | None = None,
        num_threads: int | None = None,
    ) -> Graph:
        """From node numbers 0..n-1. With `directed=None`, undirected if the edges are symmetric."""
        src, dst = _checks.integers("src", src), _checks.integers("dst", dst)
        if src.dtype != dst.dtype:
            src, dst = _checks.clean(src, np.int64), _checks.clean(dst, np.int64)
        if weights is not None:
            weights = _checks.floats("weights", _checks.to_numpy(weights), np.float64)
            if weights.shape != src.shape:
                raise ValueError(f"weights has the shape {weights.shape}, but src has {src.shape}")
        if num_nodes is not None:
            num_nodes = _checks.count("num_nodes", num_nodes, 0)
        names = None if ids is None else node_ids.as_ids(ids)
        if names is not None:
            if (repeat := node_ids.first_repeat(names)) is not None:
                raise ValueError(f"the id {repeat!r} is given twice")
            num_nodes = len(names) if num_nodes is None else num_nodes
        threads = _checks.threads(num_threads)
        return cls(_native.Csr.from_edges((src, dst), weights, directed, num_nodes, threads), names)

    @classmethod
    def from_scipy(cls, a: Matrix, directed: bool | None = None) -> Graph:
        """From a square matrix, whose zeros are not edges; unweighted if all entries are 1."""
        import scipy.sparse as sp

        if _checks.is_sparse(a) and a.shape == (0, 0):
            return cls.from_edges([], [], directed=directed)
        coo = sp.coo_array(_checks.matrix("the adjacency matrix", a))
        if coo.shape[0] != coo.shape[1]:
            raise ValueError(f"an adjacency matrix must be square, not of shape {coo.shape}")
        edges = slice(None) if coo.data.all() else coo.data != 0
        weights = None if (coo.data[edges] == 1).all() else coo.data[edges]
        return cls.from_edges(coo.row[edges], coo.col[edges], weights, directed, coo.shape[0])

    @classmethod
    def from_networkx(
        cls, nxg: Any, directed: bool | None = None, *, weight: str | None = "weight"
    ) -> Graph:
        """Nodes keep NetworkX's order. Weighted if any edge has the attribute; others weigh 1."""
        numbers = {node: i for i, node in enumerate(nxg)}
        edges = list(nxg.edges(data=weight or False))
        ends = np.array([(numbers[e[0]], numbers[e[1]]) for e in edges], np.int64).reshape(-1, 2)
        weights = None
        if weight and any(e[2] is not None for e in edges):
            weights = np.array([1.0 if e[2] is None else e[2] for e in edges], np.float64)
        g = cls.from_edges(ends[:, 0], ends[:, 1], weights, nxg.is_directed(), ids=numbers)
        if directed is None or directed == g.directed:
            return g
        return cls(cls.from_edges(*g.arcs(), g.weights, directed, g.num_nodes)._csr, g._ids)

    @classmethod
    def from_pyg(cls, data: Any, directed: bool | None = None) -> Graph:
        """From a `Data` object's `edge_index`, and its `edge_weight` if it has one."""
        if getattr(data, "edge_index", None) is None:
            raise ValueError("the Data object has no edge_index")
        ends = _checks.integers("edge_index", data.edge_index, ndim=2)
        if len(ends) != 2:
            raise ValueError(f"edge_index must have 2 rows, but its shape is {ends.shape}")
        weights = getattr(data, "edge_weight", None)
        # Asked without features, PyG would guess the number from the edges, and warn.
        known = any(key in data for key in ("num_nodes", "x", "pos"))
        return cls.from_edges(
            ends[0], ends[1], weights, directed, data.num_nodes if known else None
        )

    def to_scipy(self) -> Matrix:
        """The adjacency matrix, as a new `csr_array`."""
        data = np.ones(len(self.indices)) if self.weights is None else self.weights.copy()
        return _checks.csr_array(data, self.indices.copy(), self.indptr.copy(), self.num_nodes)

    def to_pyg(self) -> Any:
        """A `Data` object, in which an undirected edge stands in both directions."""
        with _extras.needs("train"):
            import torch
            from torch_geometric.data import Data

        ends = torch.from_numpy(np.stack(self.arcs(), dtype=np.int64))
        data = Data(edge_index=ends, num_nodes=self.num_nodes)
        if self.weights is not None:
            data.edge_weight = torch.tensor(self.weights, dtype=torch.get_default_dtype())
        return data

    def to_undirected(self) -> Graph:
        """The graph without directions; itself if it has none."""
        if not self.directed:
            return self
        both = Graph.from_edges(*self.arcs(), self.weights, False, self.num_nodes)
        return Graph(both._csr, self._ids)

    def with_nodes(self, ids: Iterable[Any]) -> Graph:
        """The graph with these ids as nodes too, all in ascending order; itself if none is new."""
        more = node_ids.as_ids(ids)
        if (node_ids.find(more, self.ids) >= 0).all():
            return self
        merged, numbers = node_ids.in_file_order(self.ids, more)
        src, dst = (numbers.astype(np.int32)[ends] for ends in self.arcs())
        grown = Graph.from_edges(src, dst, self.weights, self.directed, len(merged))
        return Graph(grown._csr, merged)

    def arcs(self) -> tuple[Array, Array]:
        """The two ends of each stored arc, in the order of `indices`."""
        sources = np.repeat(np.arange(self.num_nodes, dtype=np.int32), np.diff(self.indptr))
        return sources, self.indices

    @property
    def num_nodes(self) -> int:
        return self._csr.num_nodes

    @property
    def num_edges(self) -> int:
        """An undirected edge counts once, and so does a self-loop."""
        return self._csr.num_edges

    @property
    def num_self_loops(self) -> int:
        return self._csr.num_loops

    @property
    def directed(self) -> bool:
        return self._csr.directed

    @property
    def ids(self) -> Array:
        """What the user calls each node: int64 if all ids are integers, else Python objects."""
        if self._ids is None:
            self._ids = node_ids.frozen(np.arange(self.num_nodes, dtype=np.int64))
        return self._ids

    @property
    def indptr(self) -> Array:
        """int64; node `i`'s arcs are at `indptr[i]:indptr[i + 1]`."""
        return self._csr.indptr

    @property
    def indices(self) -> Array:
        """int32; the far end of each arc, ascending within a node."""
        return self._csr.indices

    @property
    def weights(self) -> Array | None:
        """float64, one for each arc; None if the graph is unweighted."""
        return self._csr.weights

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = {"indptr": self.indptr, "indices": self.indices}
        if self.weights is not None:
            arrays["weights"] = self.weights
        if self._ids is not None and not np.array_equal(self._ids, np.arange(self.num_nodes)):
            arrays["ids"] = node_ids.to_stored(self._ids)
        return {"directed": self.directed}, arrays

    def fingerprint(self) -> str:
        """A hash of the edges, weights, direction and ids."""
        return store.checksum(*self._stored())

    def save(self, path: StrPath) -> None:
        """Writes graphgait's own format; the usual extension is `.gg`."""
        store.save(path, "graph", *self._stored())

    @classmethod
    def load(cls, path: StrPath, mmap: bool = True) -> Graph:
        """Opens and validates a saved graph. Processes that map one file share its memory."""
        with store.opened(path, "graph") as (file, description, arrays):
            ids = node_ids.from_stored(arrays["ids"]) if "ids" in arrays else None
            return cls(file.graph(description["directed"], mmap), ids)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.indptr, self.indices, self.weights, self.directed, self._ids)

    def __repr__(self) -> str:
        return (
            f"Graph(num_nodes={self.num_nodes}, num_edges={self.num_edges}, "
            f"directed={self.directed}, weighted={self.weights is not None})"
        )


def _rebuild(
    indptr: Array, indices: Array, weights: Array | None, directed: bool, ids: Array | None
) -> Graph:
    indptr, indices = _checks.clean(indptr, np.int64), _checks.clean(indices, np.int32)
    weights = None if weights is None else _checks.clean(weights, np.float64)
    csr = _native.Csr(indptr, indices, weights, directed)
    return Graph(csr, None if ids is None else node_ids.frozen(ids))


def as_graph(g: GraphLike) -> Graph:
    """Any supported kind of graph as a `Graph`."""
    if isinstance(g, Graph):
        return g
    if _checks.is_sparse(g):
        return Graph.from_scipy(g)
    if _checks.is_instance(g, "networkx", "Graph"):
        return Graph.from_networkx(g)
    if _checks.is_instance(g, "torch_geometric.data", "Data"):
        return Graph.from_pyg(g)
    raise TypeError(
        "expected a Graph, a PyG Data, a SciPy sparse matrix or a NetworkX graph, "
        f"not {type(g).__name__}; see read_graph and Graph.from_edges"
    )
