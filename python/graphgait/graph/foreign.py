"""Conversions from SciPy's, NetworkX's and torch-geometric's graphs, and to data frames."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array, Matrix
from graphgait._core.messages import InputError, Option, either, listing, note
from graphgait._core.nodes import Nodes
from graphgait.data.cells import as_categories, vectors
from graphgait.data.edge_roles import EdgeOptions, named_roles
from graphgait.data.rows import Records
from graphgait.data.table import Table
from graphgait.graph.edge_table import EdgeTable, edge_keys
from graphgait.graph.from_rows import read_edges
from graphgait.graph.typed import Part, of_parts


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


def of_networkx(nxg: Any, node_type: str | None, options: EdgeOptions) -> EdgeTable:
    """The nodes keep their order, within their type if they have one."""
    nodes, order = list(nxg), None
    types = [name for _, name in nxg.nodes(data=node_type or "node_type")]
    if node_type and None in types:
        raise ValueError(f"the node {nodes[types.index(None)]!r} has no {node_type!r}")
    counts = Counter(map(str, types)) if nodes and None not in types else {}
    if counts:
        order = np.argsort([list(counts).index(str(name)) for name in types], kind="stable")
        if node_type is None and (np.diff(order) < 0).any():
            note(
                "to order the nodes by their type and use it, pass ",
                Option("node_type", "node_type"),
            )
            counts = {}
        else:
            nodes = [nodes[i] for i in order]
    numbers = {node: i for i, node in enumerate(nodes)}
    listed = [(numbers[u], numbers[v], more) for u, v, more in nxg.edges(data=True)]
    typed = Nodes.counted(node_ids.as_ids(nodes), counts)
    return with_attributes(typed, listed, nxg.is_directed(), options)


def with_attributes(
    nodes: Nodes,
    listed: Sequence[tuple[int, int, Mapping[str, Any]]],
    directed: bool,
    options: EdgeOptions,
) -> EdgeTable:
    """From edges that each have a dict, as in NetworkX. `options.weight` is a name or False.

    An edge without a weight weighs 1, so that repeats add up. Another attribute gets a role by its
    name only if all edges have it.
    """
    src, dst = (np.array([edge[end] for edge in listed], np.int64) for end in (0, 1))
    edges, dicts = EdgeTable(nodes, src, dst, directed=directed), [edge[2] for edge in listed]
    counts = Counter(chain.from_iterable(dicts))
    names = [n for n in counts if counts[n] == len(dicts) or n in options.columns]
    names = [name for name in names if isinstance(name, str) and name != options.weight]
    rows = Records(["", "", *names], [src, dst, *([d.get(name) for d in dicts] for name in names)])
    roles = named_roles(rows.sample, replace(options, weight=False, directed=directed))
    if roles.columns:
        read = read_edges(rows, replace(roles, ends=(0, 1)), options)
        edges = replace(edges, times=read.times, relations=read.relations, features=read.features)
    if unused := counts.keys() - {options.weight, *map(rows.sample.name, roles.columns)}:
        note(f"attributes of edges not used: {listing(sorted(map(str, unused)))}")
    has_repeats = node_ids.first_repeat(edge_keys(src, dst, directed)) is not None
    if not (options.weight and (options.weight in counts or has_repeats)):
        return edges
    weights = [d.get(str(options.weight)) for d in dicts]
    try:
        return replace(edges, weights=np.array([1 if w is None else w for w in weights], float))
    except (TypeError, ValueError) as error:
        problem = f"the weights are not numbers ({error}); correct them, or pass "
        raise InputError(problem, Option("weight", False)) from None


def of_hetero(data: Any, options: EdgeOptions) -> EdgeTable:
    """From a PyG `HeteroData`. Each type's ids count from 0."""
    parts = []
    for (source_type, relation, target_type), store in data.edge_items():
        src, dst = checks.integers("edge_index", store.edge_index, ndim=2)
        if len(src):
            nodes = Nodes(np.arange(max(src.max(), dst.max()) + 1))
            weights = _pyg_weights(store, options.weight, len(src))
            edges = with_pyg_columns(EdgeTable(nodes, src, dst, weights), store)
            parts.append(Part(source_type, relation, target_type, edges))
    with warnings.catch_warnings(action="ignore"):  # where PyG counts them from the edges
        listed = {name: np.arange(store.num_nodes or 0) for name, store in data.node_items()}
    return of_parts(parts, options.directed, listed)


def with_pyg_columns(edges: EdgeTable, store: Any) -> EdgeTable:
    """With the `time`, the `edge_type` and a wide `edge_attr`, where each edge has them."""

    def per_edge(*keys: str) -> Array | None:
        found = (checks.to_numpy(store[key]) for key in keys if key in store)
        return next((values for values in found if values.shape[:1] == (len(edges),)), None)

    times, kinds, more = per_edge("edge_time", "time"), per_edge("edge_type"), per_edge("edge_attr")
    if times is not None:
        edges = replace(
            edges, times=times.ravel().astype(np.int64 if times.dtype.kind == "i" else float)
        )
    if kinds is not None:
        edges = replace(edges, relations=as_categories("relation", kinds.ravel()))
    if more is not None and more.ndim == 2 and more.shape[1] > 1:
        edges = replace(
            edges, features=Table([vectors("edge_attr", checks.matrix("edge_attr", more).copy())])
        )
    return edges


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


def _pyg_weights(data: Any, name: int | str | None, num_edges: int) -> Array | None:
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


def to_frame(nodes: Nodes, values: Array, backend: Any) -> Any:
    """The frame of `Graph.to_frame`."""
    if values.ndim not in (1, 2) or len(values) != len(nodes):
        raise ValueError(
            f"there are {len(nodes)} nodes, but the values have the shape {values.shape}"
        )
    columns = node_columns(nodes)
    if values.ndim == 1:
        columns["value"] = values.tolist() if values.dtype.kind in "OU" else values
    else:
        columns |= {f"z{c}": own for c, own in enumerate(checks.matrix("values", values).T.copy())}
    return as_frame(columns, backend)


def node_columns(nodes: Nodes) -> dict[str, Any]:
    """The ids, and the types if there are several."""
    columns = {"id": id_column(nodes.ids)}
    if len(nodes.types) > 1:
        columns[nodes.type_column] = np.array(nodes.types)[nodes.codes].tolist()
    return columns


def id_column(ids: Array) -> Any:
    """Ids as a frame can hold them: as text if they are of several kinds."""
    if ids.dtype != object:
        return ids
    return ids.tolist() if len(set(map(type, ids))) == 1 else node_ids.as_text(ids)


def as_frame(columns: Mapping[str, Any], backend: Any) -> Any:
    """A data frame of pandas, polars or pyarrow."""
    import narwhals.stable.v2 as nw

    checks.choice("backend", backend, ("pandas", "polars", "pyarrow"))
    return nw.from_dict(columns, backend=backend).to_native()
