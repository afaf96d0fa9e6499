"""Every model, by name. Nothing is imported until it is asked for."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, NamedTuple

from graphgait._core.messages import StrPath
from graphgait.storage import store

if TYPE_CHECKING:
    from graphgait.models.base import Estimator


class Entry(NamedTuple):
    """Where a model is defined."""

    #: Its module, under `graphgait`.
    module: str
    #: The command's name for it.
    option: str


#: By the name of the class, which is also its `tag`.
EMBEDDINGS = {
    "Embedder": Entry("models.embedder", "default"),
    "Node2Vec": Entry("models.node2vec", "node2vec"),
    "GraLSP": Entry("models.neural.gralsp", "gralsp"),
    "MLGCL": Entry("models.neural.mlgcl", "mlgcl"),
}
MODELS = EMBEDDINGS | {
    "NodeClassifier": Entry("tasks.nodes.classifier", "classify"),
    "NodeRegressor": Entry("tasks.nodes.regressor", "regress"),
    "LinkPredictor": Entry("tasks.links.predictor", "links"),
}


def model_class(name: str) -> type[Estimator]:
    """The class of this name."""
    if name not in MODELS:
        raise ValueError(f"there is no model called {name!r}; upgrade graphgait")
    return getattr(importlib.import_module(f"graphgait.{MODELS[name].module}"), name)


def load_model(path: StrPath, device: str = "auto") -> Estimator:
    """Opens a saved model of any kind, from any release.

    Args:
        path: The file.
        device: Where GraLSP and MLGCL run. Other models use the CPU.

    Example:
        >>> gg.Embedder(dim=4, seed=0).fit(gg.Graph.from_edges([0, 1], [1, 2])).save("model.ggm")
        >>> gg.load_model("model.ggm")
        Embedder(dim=4, seed=0)
    """
    with store.opened(path, "model") as file:
        return model_class(file.value("model", str))._from_file(file, device)
