"""Parts at their weights, side by side or reduced to their principal components."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphgait._core import linalg, progress
from graphgait._core.checks import Array
from graphgait.features.nodes.base import Inputs, Part, Plan
from graphgait.features.projection import Projection
from graphgait.graph import Graph
from graphgait.graph.adjacency import Weighting
from graphgait.graph.anchor import Anchor
from graphgait.storage.records import Record


@dataclass(frozen=True, eq=False)
class Mix(Record, tag="mix"):
    """Fitted parts, and the rule that joins their blocks into `width` columns."""

    parts: tuple[Part, ...]
    weights: tuple[float, ...]
    weighting: Weighting
    anchor: Anchor | None
    width: int
    #: None if the blocks fit side by side; any columns that are left are then zero.
    projection: Projection | None

    def __post_init__(self) -> None:
        total = sum(part.width for part in self.parts)
        self.require(len(self.weights) == len(self.parts) > 0, "the number of weights")
        fits = (
            total <= self.width if self.projection is None else len(self.projection.axes) == total
        )
        self.require(fits, "the parts' widths")

    @classmethod
    def side_by_side(
        cls, inputs: Inputs, plan: Plan, rng: np.random.Generator
    ) -> tuple[Mix, Sequence[Array]]:
        """The mix that keeps all columns, and its parts' blocks."""
        inputs.known = np.arange(inputs.graph.num_nodes)
        is_anchored = any(kind.is_anchored for kind in plan)
        anchor = Anchor.fit(inputs.steps.graph, rng) if is_anchored else None
        kinds = progress.bar("parts", plan, unit="part")
        parts, blocks = zip(*(kind.fit(inputs, plan[kind][1], rng) for kind in kinds), strict=True)
        weights = tuple(weight for weight, _ in plan.values())
        total = sum(part.width for part in parts)
        return cls(parts, weights, inputs.weighting, anchor, total, None), blocks

    @classmethod
    def fit(
        cls, inputs: Inputs, plan: Plan, width: int, rng: np.random.Generator, pad: bool
    ) -> tuple[Mix, Callable[[], Array]]:
        """The mix, and the function that gives its rows. Without `pad` it may be narrower than
        `width`."""
        mix, blocks = cls.side_by_side(inputs, plan, rng)
        if mix.width > width:
            sample = list(map(inputs.sample, blocks))
            for rows, weight in zip(sample, mix.weights, strict=True):
                rows *= np.float32(weight)
            # Old checkpoints make their narrow mixes again, and need the same signs.
            mean, _, axes = linalg.principal_axes(sample, width, rng, single=mix.width > 256)
            mix = replace(mix, width=axes.shape[1], projection=Projection(mean, axes))
        if pad:
            mix = replace(mix, width=width)
        return mix, lambda: mix.join(blocks)

    def inputs(self, g: Graph, x: Array | None, same_nodes: bool | None) -> Inputs:
        """The parts' inputs for any graph with prepared features. Without features, the graph must
        have the fitted nodes."""
        inputs = Inputs(g, x, self.weighting)
        if self.anchor is not None:
            has_features = any(part.uses_features for part in self.parts)
            find = self.anchor.find if has_features else self.anchor.require_same_nodes
            inputs.known = find(inputs.steps.graph, same_nodes)
        return inputs

    def blocks(self, inputs: Inputs) -> list[Array]:
        """Each part's block."""
        return [part.transform(inputs) for part in progress.bar("parts", self.parts, unit="part")]

    def transform(self, g: Graph, x: Array | None, same_nodes: bool | None) -> Array:
        """The rows of a graph, which is as for `inputs`."""
        return self.join(self.blocks(self.inputs(g, x, same_nodes)))

    def join(self, blocks: Sequence[Array]) -> Array:
        """The parts' blocks as one float32 matrix."""

        def rows_of(rows: slice) -> Array:
            joined = linalg.side_by_side(blocks, self.weights, rows)
            joined = joined if self.projection is None else self.projection(joined)
            spare = self.width - joined.shape[1]
            return np.pad(joined, ((0, 0), (0, spare))) if spare else joined

        return linalg.by_blocks(
            len(blocks[0]), self.width, rows_of, sum(b.shape[1] for b in blocks)
        )
