"""The graph type, and conversions to and from other libraries' graphs."""

# Pickles name `_rebuild` by this module.
from graphgait.graph.graph import Graph, GraphLike, as_graph
from graphgait.graph.graph import _rebuild as _rebuild

__all__ = ["Graph", "GraphLike", "as_graph"]
