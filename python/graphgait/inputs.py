"""The one step that joins a graph, its features and its labels, for every model and the command."""

from typing import Any, NamedTuple

import numpy as np

from graphgait._core import checks, linalg
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array, Matrix
from graphgait._core.messages import note
from graphgait._core.nodes import Nodes, as_nodes
from graphgait.data import joining, leaks, numbers
from graphgait.data.labels import Labels, as_labels, labelled
from graphgait.data.node_rows import as_table
from graphgait.data.table import Categories, Numbers, Table, as_matrix
from graphgait.graph.graph import Graph, GraphLike, as_graph, is_pyg


class LabelledGraph(NamedTuple):
    """What a model learns from. Row `i` of the features and labels belongs to node `i`."""

    graph: Graph
    features: Table | None
    labels: Labels


def graph_and_features(g: GraphLike, x: Any) -> tuple[Graph, Table | None]:
    """The graph, and its features in its order: `x`, or else any that came with the graph."""
    graph = as_graph(g)
    if graph.num_nodes == 0:
        raise ValueError("the graph has no nodes")
    if x is None and is_pyg(g):
        x = {t: s.x for t, s in g.node_items() if "x" in s} if graph.node_types else g.x
    elif x is None:
        x = graph.features
    elif graph.features is not None:
        note("the given features are used in place of the graph's own")
    parts = [part for _, part in joining.by_type(x, graph.nodes)]
    if not parts or (isinstance(x, tuple) and all(part is None for part in x)):
        return graph, None
    if len(getattr(x, "shape", ())) == 1 or (isinstance(x, list) and np.ndim(x[:1]) == 1):
        raise TypeError(
            "x has one value for each node, as labels do, and those would leak. Features are a "
            "matrix. In a scikit-learn Pipeline, embed first and start with graphgait.Lookup(z, g)"
        )
    table = leaks.refuse_labels(joining.for_nodes("x", x, graph.nodes))
    # In an array NaN is a fault. A table or a frame has blanks, and so do a type's columns.
    is_array = parts[0] is x and not (isinstance(x, Table) or checks.is_frame(x))
    for group in table.columns:
        if isinstance(group, Numbers) and (row := _first_bad_row(group, is_array)) is not None:
            raise ValueError(f"row {row} of x (node {graph.ids[row]}) holds NaN or infinity")
    return graph, table


def labelled_graph(g: GraphLike, x: Any, y: Any) -> LabelledGraph:
    """As `graph_and_features`, with labels of which no feature is a copy."""
    graph, table = graph_and_features(g, x)
    labels = as_labels(y, graph.nodes)
    if table is not None:
        _refuse_leaks(table, labels)
    return LabelledGraph(graph, table, labels)


def graph_with_numbers(g: GraphLike, x: Any, y: Any) -> tuple[Graph, Table | None, Array]:
    """As `graph_and_features`, with each node's number or NaN, of which no feature is a copy."""
    graph, table = graph_and_features(g, x)
    source = numbers.listed(y, graph.nodes)
    values = numbers.for_nodes(source, graph.nodes)
    if table is not None:
        leaks.refuse_labels(table, "".join(source.cells.names))
        (nodes,) = np.nonzero(~np.isnan(values))
        leaks.refuse_copies(table, nodes, Numbers(values[nodes, None]))
    return graph, table, values


def labelled_rows(z: Any, y: Any, ids: Any = None) -> tuple[Matrix, Labels]:
    """Embeddings or features without a graph, and their labels."""
    nodes: Nodes | None = None if ids is None else as_nodes(ids)
    table = as_table("z", z, nodes)
    rows = as_matrix(table) if nodes is None else joining.all_rows("z", table, nodes)
    labels = as_labels(y, nodes or table.nodes)
    if rows.shape[0] != len(labels.y):
        raise ValueError(f"there are {rows.shape[0]} embeddings but {len(labels.y)} labels")
    if table.names:  # a bare matrix may well be the perfect embedding
        _refuse_leaks(table if nodes is None else joining.for_nodes("z", table, nodes), labels)
    return rows, labels


def _refuse_leaks(table: Table, labels: Labels) -> None:
    leaks.refuse_labels(table, labels.column)
    (nodes,) = np.nonzero(labelled(labels.y))
    if labels.y.ndim == 1:
        column = Categories("", labels.y[nodes], node_ids.as_text(labels.classes))
        leaks.refuse_copies(table, nodes, column)
        return
    for name, flags in zip(labels.classes.tolist(), labels.y[nodes].T, strict=True):
        leaks.refuse_copies(table, nodes, Categories(str(name), flags.view(np.uint8), ["0", "1"]))


def _first_bad_row(group: Numbers, refuse_blanks: bool) -> int | None:
    x = group.values
    is_sparse = checks.is_sparse(x)
    values = x.data[:, None] if is_sparse else x
    for block in linalg.row_blocks(*values.shape):
        bad = ~np.isfinite(values[block]) if refuse_blanks or is_sparse else np.isinf(values[block])
        if bad.any():
            row = block.start + int(bad.any(axis=1).argmax())
            return int(np.searchsorted(x.indptr, row, side="right")) - 1 if is_sparse else row
    return None
