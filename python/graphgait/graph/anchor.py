"""Recognises a fitted graph after it has grown."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.records import Record
from graphgait.graph.graph import Graph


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
        """Samples the graph's arcs."""
        arcs = rng.choice(len(g.indices), min(len(g.indices), 1000), replace=False)
        return cls(g.ids, np.stack([g.indptr.searchsorted(arcs, "right") - 1, g.indices[arcs]]))

    def find(self, g: Graph) -> Array | None:
        """Each fitted node's number in `g`, or -1; None if that lacks most of the arcs."""
        known = node_ids.find(self.ids, g.ids)
        rows = (
            (g.indices[g.indptr[i] : g.indptr[i + 1]], j) for i, j in known[self.edges].T if i >= 0
        )
        kept = sum(j in row[row.searchsorted(j) :][:1] for row, j in rows)
        return known if 2 * kept >= self.edges.shape[1] else None

    def require_grown(self, g: Graph) -> Array:
        """As `find`, for a model that can say nothing of another graph."""
        known = self.find(g)
        if known is None:
            raise ValueError(
                "this model places nodes relative to the graph that it was fitted on, and most "
                "of that graph's edges are missing here (by id); it can take that graph "
                "grown, but an unrelated one needs a new fit, or a model with features"
            )
        return known
