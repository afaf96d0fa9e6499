"""The default embedding: what a node is, where it sits, and what its surroundings look like."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array
from graphgait.data.table import Table
from graphgait.features.nodes import PARTS, PLAIN_PARTS, Mix, sizes, weights
from graphgait.features.preparation import is_informative
from graphgait.graph import Graph
from graphgait.models.embedding import BudgetedEstimator, Embedding, EmbeddingState, Fit, prepared


@dataclass(frozen=True, eq=False, kw_only=True)
class EmbedderState(EmbeddingState, tag="embedder_state"):
    """A fitted `Embedder`."""

    mix: Mix
    #: What was measured of the features to weigh the parts.
    measures: Mapping[str, float]


@dataclass(kw_only=True, eq=False, repr=False)
class Embedder(BudgetedEstimator, Embedding):
    """Embeddings for any graph, with or without features, and with nothing to tune.

    It joins the parts `features`, `neighbourhood` and `community`, which need features;
    `adjacency`, `position` and `role`; and `edges` and `relations`, which need an edge table.
    See docs/models.md.

    Args:
        dim: The width. None takes what the parts fill, up to 512, or 256 without features.
        parts: The names of the parts to use; by default all. For instance `["position"]` for
            "who is near?", or `["role"]` for "who is alike, wherever they are?".
        seed: None takes fresh entropy at each fit.
        num_threads: By default all available cores. The result does not depend on it.
        memory: A budget in bytes, or such as "8GB"; by default most of what is available. If the
            work needs more, its matrices are kept on disk. The result is the same.
        verbose: Whether to show progress on standard error.

    Attributes:
        report_: What was measured of the features, and each part's share of the whole.
        feature_names_: The columns that `transform` matches by name.
        seed_: The seed that was used.

    Example:
        >>> g, x, _ = gg.synthetic.planted_partition(100, 400, classes=2)
        >>> gg.Embedder(dim=16, parts=["features", "role"], seed=0).fit_transform(g, x).shape
        (100, 16)
    """

    dim: int | None = None
    parts: Sequence[str] | str | None = None

    tag = "Embedder"
    state_type = EmbedderState

    def check_parameters(self) -> None:
        super().check_parameters()
        checks.count("dim", 1 if self.dim is None else self.dim)
        checks.count("the number of parts", len(self._part_names()))
        for name in self._part_names():
            checks.choice("each of parts", name, PARTS)

    def _part_names(self) -> list[str]:
        if self.parts is None:
            return list(PARTS)
        return self.parts.split(",") if isinstance(self.parts, str) else list(self.parts)

    @property
    def report_(self) -> dict[str, float]:
        """What was measured of the features, and each part's share of the whole."""
        mix: Mix = self.state_.mix
        squares = np.square(mix.weights)
        shares = zip(
            (part.name for part in mix.parts), (squares / squares.sum()).tolist(), strict=True
        )
        return {**self.state_.measures, **dict.fromkeys(PLAIN_PARTS, 0.0), **dict(shares)}

    def _check_state(self) -> None:
        self.state_.require(self.dim in (None, self.state_.mix.width), "the width")

    def _workspace(self, g: Graph, table: Table | None) -> AbstractContextManager[None]:
        return sizes.workspace_for(g, table, self.dim, has_result=True)

    def _fit(self, g: Graph, table: Table | None) -> Fit:
        rng, names = self._rng(1), self._part_names()
        needing = [name for name in names if PARTS[name].uses_features]
        if needing and self.parts is not None and not is_informative(table):
            raise ValueError(f"the part {needing[0]!r} needs features that vary")
        inputs, preparation, plan, measures = weights.planned(
            g, table if needing else None, self.dim, rng
        )
        plan = {kind: planned for kind, planned in plan.items() if kind.name in names}
        if not plan:
            raise ValueError(f"the part {names[0]!r} needs an edge table with such columns")
        width = self.dim or (weights.FEATURELESS_DIM if preparation is None else weights.MAX_DIM)
        mix, rows = Mix.fit(inputs, plan, width, rng, pad=self.dim is not None)
        return EmbedderState(preparation=preparation, mix=mix, measures=measures), rows

    def _transform(self, g: Graph, table: Table | None, same_nodes: bool | None) -> Array:
        ignores_features = self.parts is not None and self.state_.preparation is None
        x = None if ignores_features else prepared(self.state_.preparation, table)
        return self.state_.mix.transform(g, x, same_nodes)
