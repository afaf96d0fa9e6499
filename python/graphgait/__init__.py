"""Node embeddings, random walks and kNN graphs, from a Rust kernel.

Models are imported on first use. Only GraLSP and MLGCL need torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from graphgait._native import __version__
from graphgait.data.table import Table
from graphgait.graph import Graph
from graphgait.io.features import read_embeddings, read_features, read_labels
from graphgait.io.graphs import read_graph
from graphgait.io.output import write_embeddings
from graphgait.models import registry as _registry
from graphgait.models.registry import load_model
from graphgait.neighbours import knn, knn_graph
from graphgait.walks import WalkDistribution, anonymize, iter_walks, random_walks, walk_distribution

if TYPE_CHECKING:
    from graphgait.embed_function import embed
    from graphgait.lookup import Lookup as Lookup
    from graphgait.models.embedder import Embedder
    from graphgait.models.neural.gralsp import GraLSP as GraLSP
    from graphgait.models.neural.mlgcl import MLGCL as MLGCL
    from graphgait.models.node2vec import Node2Vec
    from graphgait.tasks.links.predictor import LinkPredictor as LinkPredictor
    from graphgait.tasks.nodes.classifier import NodeClassifier as NodeClassifier
    from graphgait.tasks.nodes.regressor import NodeRegressor as NodeRegressor

#: Without the names whose import takes long, or needs an extra.
__all__ = [
    "Embedder",
    "Graph",
    "Node2Vec",
    "Table",
    "WalkDistribution",
    "__version__",
    "anonymize",
    "embed",
    "iter_walks",
    "knn",
    "knn_graph",
    "load_model",
    "random_walks",
    "read_embeddings",
    "read_features",
    "read_graph",
    "read_labels",
    "walk_distribution",
    "write_embeddings",
]

_LAZY = {
    "embed": "embed_function",
    "Lookup": "lookup",
    **{name: entry.module for name, entry in _registry.MODELS.items()},
}
_MODULES = ("cluster", "compat", "datasets", "evaluation", "nn", "plot", "synthetic")


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(importlib.import_module(f"graphgait.{_LAZY[name]}"), name)
    if name in _MODULES:
        return importlib.import_module(f"graphgait.{name}")
    raise AttributeError(f"module 'graphgait' has no attribute {name!r}")


def __dir__() -> list[str]:
    """What this installation can give: `help` and editors fetch every name that is listed."""
    from importlib.util import find_spec

    needs = dict.fromkeys(("GraLSP", "MLGCL", "compat", "nn"), "torch")
    needs |= {"cluster": "ray", "plot": "matplotlib"}
    names = {*__all__, *_LAZY, *_MODULES}
    return sorted(name for name in names if name not in needs or find_spec(needs[name]))
