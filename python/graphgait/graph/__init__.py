"""The graph type, and conversions to and from other libraries' graphs."""

# Graphs that 0.1.0 pickled name this function `_rebuild`, in this module.
from graphgait.graph.graph import Graph, GraphLike, as_graph
from graphgait.graph.graph import from_arrays as _rebuild  # noqa: F401

__all__ = ["Graph", "GraphLike", "as_graph"]
