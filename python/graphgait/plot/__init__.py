"""Pictures of embeddings and of anonymous walks, as Matplotlib figures."""

from graphgait._core import extras

with extras.needs("plot"):
    from graphgait.plot.scatter import embeddings
    from graphgait.plot.shapes import patterns

__all__ = ["embeddings", "patterns"]
