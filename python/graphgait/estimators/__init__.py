"""scikit-learn-style estimators that turn a graph into node embeddings."""

from graphgait import _extras

with _extras.needs("train"):
    from graphgait.estimators.base import load_model
    from graphgait.estimators.embedder import Embedder, embed
    from graphgait.estimators.gralsp import GraLSP
    from graphgait.estimators.mlgcl import MLGCL

__all__ = ["MLGCL", "Embedder", "GraLSP", "embed", "load_model"]
