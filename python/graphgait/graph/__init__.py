"""The graph type, and conversions to and from other libraries' graphs."""

# Pickles name `_rebuild` by this module.
from graphgait.graph.graph import Graph, GraphLike, as_graph
from graphgait.graph.graph import from_arrays as _rebuild  # noqa: F401

__all__ = ["Graph", "GraphLike", "as_graph"]
