"""Pairs of nodes as single integers, and the graphs that link prediction derives from a graph."""

import numpy as np

from graphgait._core.checks import Array
from graphgait._core.nodes import Nodes
from graphgait.graph import Graph
from graphgait.graph.edge_table import edge_keys


def as_keys(src: Array, dst: Array) -> Array:
    """An int64 for each pair. They sort by the first node, and then by the second."""
    return edge_keys(src, dst, directed=True)


def as_ends(keys: Array) -> tuple[Array, Array]:
    """The reverse of `as_keys`."""
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)


def arc_keys(pairs: Array, directed: bool) -> Array:
    """The ascending keys of the arcs that these rows of two nodes would be."""
    return np.sort(as_keys(*(pairs if directed else np.vstack([pairs, pairs[:, ::-1]])).T))


def is_among(keys: Array, ascending: Array) -> Array:
    """Whether each key is in an ascending array."""
    if not len(ascending):
        return np.zeros(keys.shape, bool)
    return ascending.take(ascending.searchsorted(keys), mode="clip") == keys


def stable_order(values: Array) -> Array:
    """A stable `argsort` of 32-bit whole numbers. Sorting keys is several times as fast."""
    return as_ends(np.sort(as_keys(values, np.arange(len(values)))))[1]


def run_starts(*columns: Array) -> Array:
    """Whether each row differs from the one before it."""
    starts = np.ones(len(columns[0]), bool)
    starts[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return starts


def for_links(g: Graph) -> Graph:
    """The graph whose links are predicted. In a bipartite graph, direction says nothing."""
    return g if g.num_left is None else g.to_undirected()


def skeleton(g: Graph) -> Graph:
    """The graph without direction and self-loops."""
    if not g.num_self_loops:
        return g.to_undirected()
    src, dst = g.arcs()
    weights = None if g.weights is None else g.weights[src != dst]
    return g.with_edges(src[src != dst], dst[src != dst], weights, directed=False)


def undirected_graphs(g: Graph) -> list[Graph]:
    """The graphs that pair features are made in: the `skeleton`, and for a directed graph its
    bipartite cover, in which node `i` sends and node `n + i` receives."""
    if not g.directed:
        return [skeleton(g)]
    (src, dst), n = g.arcs(), g.num_nodes
    weights = None if g.weights is None else g.weights[src != dst]
    cover = Graph.from_edges(src[src != dst], dst[src != dst] + n, weights, False, 2 * n)
    return [skeleton(g), Graph(cover.native, Nodes.bipartite(np.arange(2 * n), n))]


def proper_edges(g: Graph) -> Array:
    """One arc of each edge that is no self-loop, as its place in `g.indices`."""
    src, dst = g.arcs()
    return np.flatnonzero(src != dst if g.directed else src < dst)


def out_and_in_degrees(g: Graph) -> list[Array]:
    """The arcs from each node, and those to it. Self-loops do not count."""
    src, dst = g.arcs()
    return [np.bincount(ends[src != dst], minlength=g.num_nodes) for ends in (src, dst)]


def without(g: Graph, arcs: Array) -> tuple[Graph, Array]:
    """The graph without some of its `proper_edges`, and those as rows of two nodes."""
    src, dst = g.arcs()
    kept = np.ones(len(src), bool) if g.directed else src <= dst
    kept[arcs] = False
    rest = g.with_edges(src[kept], dst[kept], None if g.weights is None else g.weights[kept])
    return rest, np.column_stack([src[arcs], dst[arcs]])
