"""A model that turns a graph, with or without features, into a row for each node."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from graphgait._core import checks, linalg, messages, workspace
from graphgait._core.checks import Array
from graphgait.data.table import Table
from graphgait.features.nodes.base import sample_of
from graphgait.features.preparation import Preparation, is_informative
from graphgait.features.projection import Projection
from graphgait.graph import Graph, GraphLike, as_graph
from graphgait.inputs import graph_and_features
from graphgait.models.base import Estimator
from graphgait.storage.records import Record


@dataclass(frozen=True, eq=False, kw_only=True)
class EmbeddingState(Record):
    """What every embedding model's state has."""

    #: None if it was fitted without features.
    preparation: Preparation | None
    #: The rotation that brings its rows near an earlier model's, if it was aligned to one.
    alignment: Projection | None = None


def prepared(preparation: Preparation | None, table: Table | None) -> Array | None:
    """The features as a model with this preparation reads them."""
    if preparation is not None:
        return preparation.transform(table)
    if is_informative(table):
        raise ValueError("this model was fitted without features, so it cannot use x; fit again")
    return None


#: A fit's state, and the function that gives the fitted graph's rows.
Fit = tuple[EmbeddingState, Callable[[], Array]]


@dataclass(kw_only=True, eq=False, repr=False)
class FeatureEstimator(Estimator):
    """A model that can read a later table of features. Its state has their `preparation`."""

    @property
    def feature_names_(self) -> list[str]:
        """The columns of a later table that are matched by name."""
        preparation = self.state_.preparation
        return [] if preparation is None else preparation.feature_names


@dataclass(kw_only=True, eq=False, repr=False)
class BudgetedEstimator(Estimator):
    """A model that keeps the embedder's parts on disk where memory is short."""

    memory: int | str | None = None

    run_only = (*Estimator.run_only, "memory")

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.memory is not None:
            workspace.as_bytes(self.memory)

    def _run[Result](self, work: Callable[[], Result], blas: bool = True) -> Result:
        with workspace.configured(self.memory):
            return super()._run(work, blas)


@dataclass(kw_only=True, eq=False, repr=False)
class Embedding(FeatureEstimator):
    """The base of the models that have `fit`, `transform` and `fit_transform`."""

    uses_features: ClassVar[bool] = True

    @abstractmethod
    def _fit(self, g: Graph, table: Table | None) -> Fit: ...

    @abstractmethod
    def _transform(self, g: Graph, table: Table | None, same_nodes: bool | None) -> Array: ...

    def fit(self, g: GraphLike, x: Any = None, *, align_to: Embedding | None = None) -> Self:
        """Learns from a graph and its features, and returns this model. It never sees labels.

        Args:
            g: A `Graph`, or anything that converts to one.
            x: An array, a sparse matrix or a tensor, whose row `i` is node `g.ids[i]`; a data
                frame or a `Table`, joined by id if it has ids; a dict with one of those
                for each type of node, or a pair for the two sides. With None, any that came with
                the graph are used, as a PyG `Data`'s are.
            align_to: An earlier model of this graph. The new rows get its width, and are rotated
                to lie as near its rows as they can, so that what was trained on those still works.

        Example:
            >>> g, x, _ = gg.synthetic.planted_partition(100, 400, classes=2)
            >>> yesterday = gg.Embedder(dim=8).fit(g, x)
            >>> today = gg.Embedder().fit(g, x, align_to=yesterday)
            >>> today.transform(g, x).shape
            (100, 8)
        """
        self._learn(g, x, align_to, self._draft(self.seed), embed=False)
        return self

    def fit_transform(
        self, g: GraphLike, x: Any = None, *, align_to: Embedding | None = None
    ) -> Array:
        """Fits, and returns float32 embeddings; row `i` is node `g.ids[i]`.

        Args:
            g, x, align_to: As for `fit`.

        Example:
            >>> gg.Embedder(dim=4).fit_transform(gg.Graph.from_edges([0, 1], [1, 2])).shape
            (3, 4)
        """
        return self._learn(g, x, align_to, self._draft(self.seed), embed=True)

    def transform(self, g: GraphLike, x: Any = None, *, same_nodes: bool | None = None) -> Array:
        """Embeds a graph without refitting, in the same space as the fitted one.

        Args:
            g: The fitted graph, or a later state of it. After a fit with features, any graph.
            x: As for `fit`. Named columns are matched by name.
            same_nodes: Whether an id names the same node as in the fit. Pass False for an unrelated
                graph. The default is as True, but objects if the edges suggest otherwise.

        Example:
            >>> model = gg.Embedder(dim=4).fit(gg.Graph.from_edges([0, 1], [1, 2]))
            >>> model.transform(gg.Graph.from_edges([0, 1, 2], [1, 2, 3])).shape
            (4, 4)
        """
        fitted = self._as_fitted()

        def work() -> Array:
            graph, table = self._inputs(g, x)
            with fitted._workspace(graph, table):
                return _finished(fitted._transform(graph, table, same_nodes), self.state_)

        return fitted._run(work)

    def _workspace(self, g: Graph, table: Table | None) -> AbstractContextManager[None]:
        """Where the matrices for this graph are kept; by default in memory."""
        return nullcontext()

    def _inputs(self, g: GraphLike, x: Any) -> tuple[Graph, Table | None]:
        if self.uses_features:
            return graph_and_features(g, x)
        if x is not None or (isinstance(g, Graph) and g.features is not None):
            messages.warn(f"{type(self).__name__} uses the graph alone, and ignores the features")
        graph = as_graph(g)
        return graph_and_features(Graph(graph.native, graph.nodes, graph.edge_table), None)

    def _learn(
        self, g: GraphLike, x: Any, earlier: Embedding | None, draft: Self, embed: bool
    ) -> Array:
        """Fits the draft and adopts it. Returns the embeddings, or no rows unless `embed`."""
        if not (earlier is None or isinstance(earlier, Embedding)):
            raise TypeError(f"align_to must be a fitted model, not {earlier!r}; see load_model")

        def work() -> Array:
            graph, table = self._inputs(g, x)
            uses_features = (
                earlier is not None and earlier._as_fitted().state_.preparation is not None
            )
            before = (
                None
                if earlier is None
                else _sample(earlier.transform(graph, table if uses_features else None))
            )
            with draft._workspace(graph, table):
                state, rows = draft._fit(graph, table)
                z = rows() if embed or before is not None else np.zeros((0, 0), np.float32)
                if before is not None:
                    state = replace(state, alignment=_rotation(_sample(z), before))
                z = _finished(z, state)
            self._adopt(draft, state)
            return z

        return draft._run(work)


def _sample(z: Array) -> Array:
    return sample_of(z).copy()


def _rotation(new: Array, old: Array) -> Projection:
    """The orthogonal map and the one scale that bring `new` nearest `old` (Procrustes)."""
    new_mean, old_mean = new.mean(axis=0), old.mean(axis=0)
    left, _, right = np.linalg.svd(
        linalg.inner(new - new_mean, old - old_mean), full_matrices=False
    )
    rotation = left @ right
    scale = np.sqrt(
        old.var(axis=0).sum() / max(((new - new_mean) @ rotation).var(axis=0).sum(), 1e-30)
    )
    # A last row of axes meets a constant column, and so adds the old mean.
    axes = np.vstack([rotation * scale, old_mean]).astype(np.float32)
    return Projection(np.append(new_mean, np.float32(0)), axes)


def _finished(z: Array, state: EmbeddingState) -> Array:
    """The rows, aligned if the model was."""
    if (align := state.alignment) is not None and len(z):
        own = z
        z = linalg.by_blocks(
            len(z), align.width, lambda rows: align(own[rows], np.ones_like(own[rows, :1]))
        )
    return checks.require_finite(z, "the embeddings")
