"""Parts at their weights, side by side or reduced to their principal components."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphgait._core import linalg, progress
from graphgait._core.checks import Array
from graphgait._core.linalg import Projection
from graphgait._core.records import Record
from graphgait.graph import Graph
from graphgait.graph.adjacency import Weighting
from graphgait.graph.anchor import Anchor
from graphgait.parts.base import Inputs, Part, sample_of


@dataclass(frozen=True, eq=False)
class Mix(Record):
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
    def fit(
        cls,
        inputs: Inputs,
        plan: Mapping[type[Part], tuple[float, int]],
        width: int,
        rng: np.random.Generator,
        pad: bool,
    ) -> tuple[Mix, Callable[[], Array]]:
        """The mix, and the function that gives its rows.

        `plan` has each part's weight and width. Without `pad`, the result may be narrower than
        `width`.
        """
        n = inputs.graph.num_nodes
        inputs.known = np.arange(n)
        anchor = (
            Anchor.fit(inputs.steps.graph, rng) if any(kind.is_anchored for kind in plan) else None
        )
        kinds = progress.bar("parts", plan, unit="part")
        parts, blocks = zip(*(kind.fit(inputs, plan[kind][1], rng) for kind in kinds), strict=True)
        weights = tuple(weight for weight, _ in plan.values())
        total = sum(part.width for part in parts)
        mix = cls(
            parts, weights, inputs.weighting, anchor, max(width, total) if pad else total, None
        )
        if total > width:
            sample = linalg.side_by_side(list(map(sample_of, blocks)), weights, slice(None))
            mean, _, axes = linalg.principal_axes(sample, width, rng)
            mix = replace(
                mix, width=width if pad else axes.shape[1], projection=Projection(mean, axes)
            )
        return mix, lambda: mix.join(blocks)

    def transform(self, g: Graph, x: Array | None) -> Array:
        """The rows of any graph with prepared features; without them, of the fitted one grown."""
        inputs = Inputs(g, x, self.weighting)
        if self.anchor is not None:
            has_features = any(part.uses_features for part in self.parts)
            find = self.anchor.find if has_features else self.anchor.require_grown
            inputs.known = find(inputs.steps.graph)
        return self.join(
            [part.transform(inputs) for part in progress.bar("parts", self.parts, unit="part")]
        )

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
