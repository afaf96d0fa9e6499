"""Parts at their weights, side by side or reduced to their principal components."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core import linalg, progress
from graphgait._core.checks import Array
from graphgait._core.linalg import Projection
from graphgait._core.records import Record
from graphgait.graph import Graph
from graphgait.graph.adjacency import Weighting
from graphgait.parts.base import Inputs, Part, sample_of


@dataclass(frozen=True, eq=False)
class Anchor(Record):
    """The fitted graph's nodes, and a sample of its edges by which it is recognised."""

    ids: Array
    #: Two rows of node numbers.
    edges: Array

    def __post_init__(self) -> None:
        self.require_shapes(ids=(None,), edges=(2, None))
        self.require(self.edges.max(initial=-1) < len(self.ids), "an edge's end")

    @classmethod
    def fit(cls, g: Graph, rng: np.random.Generator) -> Anchor:
        """From an undirected graph."""
        arcs = rng.choice(len(g.indices), min(len(g.indices), 1000), replace=False)
        return cls(g.ids, np.stack([g.indptr.searchsorted(arcs, "right") - 1, g.indices[arcs]]))

    def find(self, g: Graph) -> Array | None:
        """Each fitted node's number in the undirected `g`, or -1; None if that lacks most edges."""
        known = node_ids.find(self.ids, g.ids)
        rows = (
            (g.indices[g.indptr[i] : g.indptr[i + 1]], j) for i, j in known[self.edges].T if i >= 0
        )
        kept = sum(j in row[row.searchsorted(j) :][:1] for row, j in rows)
        return known if 2 * kept >= self.edges.shape[1] else None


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
            inputs.known = self.anchor.find(inputs.steps.graph)
            if inputs.known is None and not any(part.uses_features for part in self.parts):
                raise ValueError(
                    "this model places nodes relative to the graph that it was fitted on, and most "
                    "of that graph's edges are missing here (by id); it can embed that graph "
                    "grown, but an unrelated one needs a new fit, or a model with features"
                )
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
