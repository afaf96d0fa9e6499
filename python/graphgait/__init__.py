"""Node embeddings, random walks and kNN graphs, from a Rust kernel and PyTorch.

The estimators are imported on first use, so that the rest works without torch.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from graphgait._native import __version__
from graphgait.anonymous import WalkDistribution, anonymize, walk_distribution
from graphgait.graph import Graph
from graphgait.io.graphs import read_graph
from graphgait.io.labels import read_labels
from graphgait.io.nodes import read_embeddings, read_features
from graphgait.io.output import write_embeddings
from graphgait.neighbours import knn, knn_graph
from graphgait.walks import iter_walks, random_walks

if TYPE_CHECKING:
    from graphgait.estimators import MLGCL as MLGCL
    from graphgait.estimators import Embedder as Embedder
    from graphgait.estimators import GraLSP as GraLSP
    from graphgait.estimators import embed as embed
    from graphgait.estimators import load_model as load_model

__all__ = [
    "Graph",
    "WalkDistribution",
    "__version__",
    "anonymize",
    "iter_walks",
    "knn",
    "knn_graph",
    "random_walks",
    "read_embeddings",
    "read_features",
    "read_graph",
    "read_labels",
    "walk_distribution",
    "write_embeddings",
]

_ESTIMATORS = ("Embedder", "GraLSP", "MLGCL", "embed", "load_model")
_MODULES = ("cluster", "compat", "datasets", "evaluation", "nn", "plot", "synthetic")


def __getattr__(name: str) -> Any:
    if name in _ESTIMATORS:
        return getattr(importlib.import_module("graphgait.estimators"), name)
    if name in _MODULES:
        return importlib.import_module(f"graphgait.{name}")
    raise AttributeError(f"module 'graphgait' has no attribute {name!r}")
