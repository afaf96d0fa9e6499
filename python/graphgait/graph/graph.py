"""The graph type."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphgait._core import checks, extras, threads
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array, Matrix
from graphgait._core.messages import StrPath
from graphgait._core.nodes import SIDES, Nodes
from graphgait._native import Csr
from graphgait.data.edge_roles import EdgeOptions
from graphgait.data.frames import Frame
from graphgait.data.table import Table
from graphgait.graph import foreign, from_rows, stored, views
from graphgait.graph.edge_table import EdgeTable
from graphgait.storage import store

#: A graph keeps this many of its views. Each takes 8 bytes for every node, however few its edges.
CACHED_VIEWS = 8
#: A `Graph`, a data frame of edges, a SciPy sparse matrix, or a graph of NetworkX or PyG.
type GraphLike = Any


class Graph:
    """An immutable graph in compressed sparse rows. Node `i` is what the user calls `ids[i]`.

    Make one with `read_graph` or a `from_...` method. Repeated edges become one and their weights
    add up, across both directions of an undirected graph too, unless the input lists every edge
    both ways with equal weights. Self-loops are kept.

    Its nodes may have types. If its edges have times, relations or features, every row of its
    source also stays in its `edge_table`, and `view` selects among them.

    Args:
        native: The kernel's graph.
        ids: Its nodes' ids, or another graph's `nodes`; by default their numbers.
        edge_table: The rows that gave its edges.
        features: Those of its nodes.

    Example:
        >>> gg.Graph.from_edges([0, 1], [1, 2], ids=["ash", "elm", "oak"])
        Graph(num_nodes=3, num_edges=2, directed=False, weighted=False)
    """

    __slots__ = (
        "__weakref__",
        "_edge_table",
        "_features",
        "_is_bipartite",
        "_native",
        "_nodes",
        "_views",
    )

    def __init__(
        self,
        native: Csr,
        ids: Array | Nodes | None = None,
        edge_table: EdgeTable | None = None,
        features: Table | None = None,
    ) -> None:
        if not isinstance(native, Csr):
            raise TypeError(
                "make a Graph with read_graph, Graph.from_edges or another from_ method"
            )
        nodes = Nodes(ids) if isinstance(ids, np.ndarray) else ids
        if nodes is not None and nodes.ids.shape != (native.num_nodes,):
            raise ValueError(f"there are {len(nodes)} ids for {native.num_nodes} nodes")
        if nodes is not None:
            node_ids.frozen(nodes.ids)
        self._native, self._nodes = native, nodes
        self._edge_table = None if edge_table is None else edge_table.frozen()
        self._features = features
        self._is_bipartite: bool | None = None
        self._views: dict[tuple[Any, ...], Graph] = {}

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
        """From node numbers 0..n-1. The arrays are copied.

        Args:
            src, dst: The two ends of each edge, in any numeric type.
            weights: One for each edge, finite and not negative.
            directed: With None, directed unless every edge is listed both ways.
            num_nodes: By default the number of ids, or the largest node number plus 1.
            ids: What to call each node.
            num_threads: By default all available cores.

        Example:
            >>> gg.Graph.from_edges([0, 0], [1, 1], weights=[2, 3]).weights
            array([5., 5.])
        """
        src, dst = checks.integers("src", src), checks.integers("dst", dst)
        if src.dtype != dst.dtype:
            src, dst = checks.clean(src, np.int64), checks.clean(dst, np.int64)
        if weights is not None:
            weights = checks.floats("weights", checks.to_numpy(weights), np.float64)
            if weights.shape != src.shape:
                raise ValueError(f"weights has the shape {weights.shape}, but src has {src.shape}")
        if num_nodes is not None:
            num_nodes = checks.count("num_nodes", num_nodes, 0)
        names = None if ids is None else node_ids.as_ids(ids)
        if names is not None:
            if (repeat := node_ids.first_repeat(names)) is not None:
                raise ValueError(f"the id {repeat!r} is given twice")
            num_nodes = len(names) if num_nodes is None else num_nodes
        cores = threads.count(num_threads)
        return cls(Csr.from_edges((src, dst), weights, directed, num_nodes, cores), names)

    @classmethod
    def from_frame(
        cls,
        df: Any,
        source: int | str | None = None,
        target: int | str | None = None,
        weight: int | str | bool | None = None,
        directed: bool | None = None,
        bipartite: bool | None = None,
        *,
        time: int | str | bool | None = None,
        relation: int | str | bool | None = None,
        edge_features: Sequence[int | str] | int | str = (),
        date_format: str | None = None,
    ) -> Graph:
        """From a data frame with a row for each edge, read as `read_graph` reads a file.

        Args:
            df: A frame of pandas, polars or Arrow. Its values are ids, of any kind.
            source, target, weight, directed, bipartite: As for `read_graph`.
            time, relation, edge_features, date_format: As for `read_graph`.

        Example:
            >>> import pandas as pd
            >>> g = gg.Graph.from_frame(pd.DataFrame({"user_id": [1, 2], "item_id": [1, 1]}))
            >>> g.ids.tolist(), g.num_left
            ([1, 2, 1], 2)
        """
        options = EdgeOptions(
            source=source, target=target, weight=weight, directed=directed, bipartite=bipartite,
            time=time, relation=relation, edge_features=edge_features, date_format=date_format,
        )  # fmt: skip
        return from_edge_table(from_rows.of_frame(Frame(df), options))

    @classmethod
    def from_frames(
        cls,
        frames: Mapping[tuple[str, str, str], Any],
        *,
        time: str | bool | None = None,
        weight: str | bool | None = None,
        edge_features: Sequence[str] | str = (),
        directed: bool | None = None,
        date_format: str | None = None,
    ) -> Graph:
        """A graph with types of nodes and relations, from a data frame for each relation.

        Args:
            frames: By source type, relation and target type. The ends are the first two columns.
            time, weight, edge_features: Names of columns, which only some frames need have. The
                others' edges hold at all times, weigh 1, and have blanks.
            directed, date_format: As for `read_graph`. Relations are directed by default.

        Example:
            >>> import pandas as pd
            >>> sales = pd.DataFrame({"who": [1, 1], "what": [1, 2], "date": ["2024-01-31"] * 2})
            >>> makers = pd.DataFrame({"what": [1, 2], "maker": ["Ash", "Ash"]})
            >>> frames = {("user", "buys", "item"): sales, ("item", "made_by", "brand"): makers}
            >>> g = gg.Graph.from_frames(frames)
            >>> g.node_types, g.relations
            (('user', 'item', 'brand'), ('buys', 'made_by'))
        """
        options = EdgeOptions(
            time=time,
            weight=weight,
            edge_features=edge_features,
            directed=directed,
            date_format=date_format,
        )
        return from_edge_table(from_rows.of_frames(frames, options))

    @classmethod
    def from_biadjacency(cls, a: Matrix) -> Graph:
        """A bipartite graph. The rows are nodes 0..r-1, and the columns follow them.

        On each side the ids count from 0.

        Args:
            a: A matrix, sparse or dense, whose zeros are not edges. All ones mean no weights.

        Example:
            >>> g = gg.Graph.from_biadjacency(np.array([[1, 0, 1], [0, 1, 0]]))
            >>> g.num_nodes, g.num_left, g.ids.tolist()
            (5, 2, [0, 1, 0, 1, 2])
        """
        src, dst, weights, shape = foreign.entries(a)
        nodes = Nodes.by_type(dict(zip(SIDES, map(np.arange, shape), strict=True)))
        return from_edge_table(EdgeTable(nodes, src, dst.astype(np.int64) + shape[0], weights))

    @classmethod
    def from_scipy(cls, a: Matrix, directed: bool | None = None) -> Graph:
        """From a square matrix, whose zeros are not edges. A matrix of ones is unweighted.

        Args:
            a: The adjacency matrix, sparse or dense.
            directed: By default, whether `a` is not symmetric.

        Example:
            >>> gg.Graph.from_scipy(np.array([[0, 1], [0, 0]])).directed
            True
        """
        src, dst, weights, num_nodes = foreign.of_matrix(a)
        return cls.from_edges(src, dst, weights, directed, num_nodes)

    @classmethod
    def from_networkx(
        cls,
        nxg: Any,
        directed: bool | None = None,
        *,
        weight: str | None = "weight",
        time: str | bool | None = None,
        relation: str | bool | None = None,
        edge_features: Sequence[str] | str = (),
        node_type: str | None = None,
    ) -> Graph:
        """From a NetworkX graph, whose nodes keep their order and become the ids.

        Args:
            nxg: The graph. A multigraph's parallel edges add up.
            directed: By default as `nxg` is.
            weight: The edge attribute, which counts as 1 where it is missing; None for no weights.
            time, relation, edge_features: Edge attributes, as `read_graph` takes columns.
            node_type: The node attribute that holds the types, by which the nodes are then
                ordered. By default `node_type`, if they are in that order already.

        Example:
            >>> import networkx as nx
            >>> gg.Graph.from_networkx(nx.MultiGraph(["ab", "ab", "bc"])).weights
            array([2., 2., 1., 1.])
        """
        options = EdgeOptions(
            weight=weight or False, time=time, relation=relation, edge_features=edge_features
        )
        g = from_edge_table(foreign.of_networkx(nxg, node_type, options))
        return with_direction(g, directed)

    @classmethod
    def from_pyg(
        cls, data: Any, directed: bool | None = None, *, weight: str | bool | None = None
    ) -> Graph:
        """From a torch-geometric `Data` object's `edge_index` or `adj_t`, or from a `HeteroData`.

        A `time`, an `edge_type` and an `edge_attr` of several columns go into the edge table.

        Args:
            data: The object.
            directed: By default, whether its edges are not symmetric; a `HeteroData` is.
            weight: The attribute that holds the weights, or False for none. By default
                `edge_weight`, `weight`, or an `edge_attr` of one non-negative float an edge.

        Example:
            >>> gg.Graph.from_pyg(gg.Graph.from_edges([0], [1]).to_pyg()).num_edges
            1
        """
        if checks.is_instance(data, "torch_geometric.data", "HeteroData"):
            return from_edge_table(
                foreign.of_hetero(data, EdgeOptions(weight=weight, directed=directed))
            )
        src, dst, weights, num_nodes = foreign.of_pyg(data, weight)
        g = cls.from_edges(src, dst, weights, directed, num_nodes)
        if not {"time", "edge_time", "edge_type", "edge_attr"}.intersection(data.keys()):
            return g
        rows = foreign.with_pyg_columns(EdgeTable(g.nodes, src, dst, weights, g.directed), data)
        return g if rows.is_plain else cls(g.native, g.nodes, rows.take(np.arange(len(rows))))

    def to_scipy(self) -> Matrix:
        """The adjacency matrix, as a new `csr_array`.

        Example:
            >>> gg.Graph.from_edges([0], [1]).to_scipy().toarray().tolist()
            [[0.0, 1.0], [1.0, 0.0]]
        """
        data = np.ones(len(self.indices)) if self.weights is None else self.weights.copy()
        return checks.csr_array(data, self.indices.copy(), self.indptr.copy(), self.num_nodes)

    def to_pyg(self) -> Any:
        """A `Data` object, in which an undirected edge stands in both directions.

        Example:
            >>> gg.Graph.from_edges([0], [1]).to_pyg().edge_index.tolist()
            [[0, 1], [1, 0]]
        """
        with extras.needs("train"):
            import torch
            from torch_geometric.data import Data

        ends = torch.from_numpy(np.stack(self.arcs(), dtype=np.int64))
        data = Data(edge_index=ends, num_nodes=self.num_nodes)
        if self.weights is not None:
            data.edge_weight = torch.tensor(self.weights, dtype=torch.get_default_dtype())
        return data

    def to_undirected(self) -> Graph:
        """The graph without directions; itself if it has none.

        Example:
            >>> gg.Graph.from_edges([0, 1], [1, 0], directed=True).to_undirected().num_edges
            1
        """
        return with_direction(self, False)

    def view(
        self,
        relation: str | None = None,
        *,
        reverse: bool = False,
        before: Any = None,
        half_life: Any = None,
    ) -> Graph:
        """A graph with the same nodes, some of the edges, and no edge table. It is cached.

        Args:
            relation: Only its edges; with a `~` in front, against their direction.
            reverse: Whether to turn all arcs round.
            before: Only edges with a strictly earlier time, and those that have none.
            half_life: The age at which an edge's weight is halved: a number, or a `timedelta` for
                dates. Ages count back from `before`, or else from the last edge.

        Example:
            >>> import pandas as pd
            >>> log = pd.DataFrame({"from": ["a", "a"], "to": ["b", "c"], "time": [1, 5]})
            >>> past = gg.Graph.from_frame(log).view(before=3, half_life=2)
            >>> past.num_edges, past.weights.tolist()
            (1, [0.5, 0.5])
        """
        asked = (relation, reverse, before, half_life)
        if asked == (None, False, None, None):
            return Graph(self._native, self._nodes)
        if (found := self._views.pop(asked, None)) is None:
            rows = self._edge_table or EdgeTable(
                self.nodes, *self.arcs(), self.weights, self.directed
            )
            found = from_edge_table(views.selected(rows, *asked))
        self._views = dict([*self._views.items(), (asked, found)][-CACHED_VIEWS:])
        return found

    def numbers(self, ids: Iterable[Any], type: str | None = None) -> Array:
        """The node numbers of these ids.

        Args:
            ids: Ids of nodes, or keys such as `user:7`.
            type: Their type. It is needed only if several types have these ids.

        Example:
            >>> gg.Graph.from_edges([0], [1], ids=["ash", "elm"]).numbers(["elm"])
            array([1])
        """
        return self.nodes.numbers([ids] if isinstance(ids, str | int) else ids, type)

    def nodes_of(self, type: str) -> range:
        """The numbers of the nodes of one type.

        Args:
            type: One of `node_types`. Any two types also go by "left" and "right".

        Example:
            >>> gg.Graph.from_biadjacency(np.ones((2, 3))).nodes_of("right")
            range(2, 5)
        """
        code, counts = self.nodes.code_of(type), list(self.nodes.counts.values())
        return range(sum(counts[:code]), sum(counts[: code + 1]))

    def with_edges(
        self, src: Any, dst: Any, weights: Any = None, directed: bool | None = None
    ) -> Graph:
        """A graph with the same nodes, and these edges in place of its own and their table.

        Args:
            src, dst, weights: As for `from_edges`.
            directed: By default as this graph is.

        Example:
            >>> gg.Graph.from_edges([0, 1], [1, 2], ids="abc").with_edges([0], [2]).ids.tolist()
            ['a', 'b', 'c']
        """
        directed = self.directed if directed is None else directed
        edges = Graph.from_edges(src, dst, weights, directed, self.num_nodes)
        return Graph(edges.native, self._nodes, None, self._features)

    def with_nodes(self, ids: Iterable[Any] | Nodes, type: str | None = None) -> Graph:
        """The graph with more nodes, all in ascending order of id; itself if none is new.

        Args:
            ids: Ids that are to be nodes; with types, keys such as `user:7`.
            type: The type of all these ids, in place of keys.

        Example:
            >>> gg.Graph.from_edges([0], [1], ids=[5, 9]).with_nodes([7]).ids
            array([5, 7, 9])
        """
        more = (
            ids
            if isinstance(ids, Nodes)
            else Nodes.from_keys(node_ids.as_ids(ids), self.node_types)
        )
        if self.node_types and not more.types and type is None and len(more):
            raise ValueError(
                f"the nodes have types; give type=, or write ids as '{self.node_types[0]}:…'"
            )
        nodes, numbers = self.nodes.extended(self.nodes.typed(more, type))
        if len(nodes) == self.num_nodes:
            return self
        numbers = numbers.astype(np.int32)
        src, dst = (numbers[ends] for ends in self.arcs())
        grown = Graph.from_edges(src, dst, self.weights, self.directed, len(nodes))
        rows = self._edge_table and self._edge_table.renumbered(nodes, numbers)
        old = self._features and self._features.take(self.nodes.find(nodes))
        return Graph(grown.native, nodes, rows or None, Table(old.columns, nodes) if old else None)

    def to_frame(self, values: Any, backend: str = "pandas") -> Any:
        """A data frame with each node's `id`, its `side` or `type` if it has one, and values.

        Args:
            values: One for each node, such as classes, which become the column `value`; or a
                matrix, such as embeddings, whose columns become `z0`, `z1` and so on.
            backend: "pandas", "polars" or "pyarrow".

        Example:
            >>> gg.Graph.from_edges([0], [1], ids="ab").to_frame(np.eye(2)).columns.tolist()
            ['id', 'z0', 'z1']
        """
        return foreign.to_frame(self.nodes, checks.to_numpy(values), backend)

    def arcs(self) -> tuple[Array, Array]:
        """The two ends of each stored arc, in the order of `indices`.

        Example:
            >>> [ends.tolist() for ends in gg.Graph.from_edges([0], [1]).arcs()]
            [[0, 1], [1, 0]]
        """
        sources = np.repeat(np.arange(self.num_nodes, dtype=np.int32), np.diff(self.indptr))
        return sources, self.indices

    @property
    def native(self) -> Csr:
        """The kernel's form of this graph."""
        return self._native

    @property
    def num_nodes(self) -> int:
        """The number of nodes."""
        return self._native.num_nodes

    @property
    def num_left(self) -> int | None:
        """In a bipartite graph, nodes 0..num_left-1 are one side and the rest the other.

        That is one whose types are "left" and "right", or any two that all its edges join.
        """
        if len(self.node_types) != 2:
            return None
        left = len(self.nodes_of("left" if self.node_types == SIDES else self.node_types[0]))
        if self._is_bipartite is None:
            first, second = np.split(self.indices, [self.indptr[left]])
            self._is_bipartite = self.node_types == SIDES or bool(
                (first >= left).all() and (second < left).all()
            )
        return left if self._is_bipartite else None

    @property
    def node_types(self) -> tuple[str, ...]:
        """The names of the nodes' types, in the order of their numbers; empty if they have none."""
        return () if self._nodes is None else self._nodes.types

    @property
    def relations(self) -> tuple[str, ...]:
        """The names of the edges' relations; empty if they have none."""
        column = None if self._edge_table is None else self._edge_table.relations
        return () if column is None else tuple(column.levels)

    @property
    def edge_table(self) -> EdgeTable | None:
        """Every row of the source, if its edges have times, relations or features.

        It has `src`, `dst`, `weights`, `times`, `relations` and `features`; see docs/graphs.md.
        """
        return self._edge_table

    @property
    def features(self) -> Table | None:
        """The nodes' features, if a TOML file named some. Models use them where `x` is None."""
        return self._features

    @property
    def num_edges(self) -> int:
        """An undirected edge counts once, and so does a self-loop."""
        return self._native.num_edges

    @property
    def num_self_loops(self) -> int:
        """The number of edges from a node to itself."""
        return self._native.num_loops

    @property
    def directed(self) -> bool:
        """Whether edges have a direction."""
        return self._native.directed

    @property
    def ids(self) -> Array:
        """What the user calls each node: int64 if all ids are integers, else Python objects.

        Two types may have the same id. Where a call takes ids, pass the graph to keep the types.
        """
        return self.nodes.ids

    @property
    def nodes(self) -> Nodes:
        """The ids with their types.

        `nodes.keys()` gives a word for each, such as `user:7`.
        """
        if self._nodes is None:
            self._nodes = Nodes(node_ids.frozen(np.arange(self.num_nodes, dtype=np.int64)))
        return self._nodes

    @property
    def indptr(self) -> Array:
        """int64; the arcs of node `i` run from `indptr[i]` up to `indptr[i + 1]`."""
        return self._native.indptr

    @property
    def indices(self) -> Array:
        """int32; the far end of each arc, ascending within a node."""
        return self._native.indices

    @property
    def weights(self) -> Array | None:
        """float64, one for each arc; None if the graph is unweighted."""
        return self._native.weights

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = {"indptr": self.indptr, "indices": self.indices}
        if self.weights is not None:
            arrays["weights"] = self.weights
        description: dict[str, Any] = {"directed": self.directed}
        if self._nodes is not None:
            description |= stored.of_nodes(self._nodes, arrays)
        if self._edge_table is not None:
            description |= stored.of_edges(self._edge_table, arrays)
        if self._features is not None:
            description["features"] = stored.of_table(self._features, "features", arrays)
        return description, arrays

    def fingerprint(self) -> str:
        """A hash of all that `save` writes.

        Example:
            >>> len(gg.Graph.from_edges([0], [1]).fingerprint())
            32
        """
        return store.checksum(*self._stored())

    def save(self, path: StrPath) -> None:
        """Writes graphgait's own format.

        Args:
            path: The file; the usual extension is `.gg`.

        Example:
            >>> gg.Graph.from_edges([0], [1]).save("pair.gg")
        """
        description, arrays = self._stored()
        # The earliest version that holds the graph, so that earlier releases can open it.
        needs = description.keys() - {"directed"}
        version = 1 if not needs else 2 if needs == {"num_left"} else 3
        store.save(path, "graph", description | {"version": version}, arrays)

    @classmethod
    def load(cls, path: StrPath, mmap: bool | None = None) -> Graph:
        """Opens and validates a saved graph.

        Args:
            path: The file.
            mmap: Whether to leave the arrays in the file, which processes then share, and which
                nothing may change in place. By default only if it takes a quarter of the memory.

        Example:
            >>> gg.Graph.from_edges([0], [1]).save("pair.gg")
            >>> gg.Graph.load("pair.gg").num_nodes
            2
        """
        with store.opened(path, "graph") as file:
            native = file.native.graph(file.value("directed", bool), store.should_map(path, mmap))
            g = cls(native, stored.read_nodes(file, native.num_nodes))
            if file.value("version", int) < 3:
                return g
            rows = stored.read_edges(file, g.nodes) if "edges.src" in file.arrays else None
            return cls(
                native, g.nodes, rows, stored.read_table(file, "features", g.num_nodes, g.nodes)
            )

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = (self.indptr, self.indices, self.weights, self.directed)
        return from_arrays, (*arrays, self._nodes, self._edge_table, self._features)

    def __repr__(self) -> str:
        more = [f", num_left={self.num_left}"] if self.node_types == SIDES else []
        more = more or [f", node_types={self.node_types}"] * bool(self.node_types)
        more += [f", relations={len(self.relations)}"] * bool(self.relations)
        more += [", timed=True"] * (
            self._edge_table is not None and self._edge_table.times is not None
        )
        return (
            f"Graph(num_nodes={self.num_nodes}, num_edges={self.num_edges}, "
            f"directed={self.directed}, weighted={self.weights is not None}{''.join(more)})"
        )


def from_arrays(
    indptr: Array, indices: Array, weights: Array | None, directed: bool, *rest: Any
) -> Graph:
    """A graph from its own arrays, which are copied and checked, and `Graph`'s other arguments."""
    indptr, indices = checks.clean(indptr, np.int64), checks.clean(indices, np.int32)
    weights = None if weights is None else checks.clean(weights, np.float64)
    return Graph(Csr(indptr, indices, weights, directed), *rest)


def from_edge_table(edges: EdgeTable, features: Table | None = None) -> Graph:
    """The graph of these rows. It keeps them unless they are plain."""
    edges.check_weights()
    src, dst = checks.clean(edges.src, np.int32), checks.clean(edges.dst, np.int32)
    native = Graph.from_edges(src, dst, edges.weights, edges.directed, len(edges.nodes)).native
    kept = None if edges.is_plain else replace(edges, src=src, dst=dst, directed=native.directed)
    return Graph(native, edges.nodes, kept, features)


def with_direction(g: Graph, directed: bool | None) -> Graph:
    """The same graph, directed or not as asked."""
    if directed is None or directed == g.directed:
        return g
    rows = g.edge_table
    if rows is not None:
        rows = (
            rows.as_arcs(np.zeros(len(rows), bool)) if directed else replace(rows, directed=False)
        )
    return Graph(g.with_edges(*g.arcs(), g.weights, directed).native, g.nodes, rows, g.features)


def is_pyg(g: GraphLike) -> bool:
    """Whether it is a torch-geometric `Data` or `HeteroData`."""
    return any(checks.is_instance(g, "torch_geometric.data", k) for k in ("Data", "HeteroData"))


def as_graph(g: GraphLike) -> Graph:
    """Any supported kind of graph as a `Graph`."""
    if isinstance(g, Graph):
        return g
    if checks.is_sparse(g):
        return Graph.from_scipy(g)
    if checks.is_instance(g, "networkx", "Graph"):
        return Graph.from_networkx(g)
    if is_pyg(g):
        return Graph.from_pyg(g)
    if checks.is_frame(g):
        return Graph.from_frame(g)
    raise TypeError(
        "expected a Graph, a frame of edges, a PyG Data, a sparse matrix or a NetworkX graph, "
        f"not {type(g).__name__}; see read_graph and Graph.from_edges"
    )
