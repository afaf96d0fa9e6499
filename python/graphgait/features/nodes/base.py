"""What a part is, and what it reads."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from graphgait._core.checks import Array
from graphgait._core.linalg import gathered
from graphgait._core.sampling import sampled_rows
from graphgait.graph import Graph
from graphgait.graph.adjacency import Steps, Weighting
from graphgait.storage.records import Record

#: Axes and scales are fitted on at most this many rows.
SAMPLE_ROWS = 30_000


def sample_of(block: Array) -> Array:
    """A sample of the rows, in float32. Blocks of one length give the same rows."""
    return gathered(block, sampled_rows(len(block), SAMPLE_ROWS))


@dataclass(eq=False)
class Inputs:
    """A graph and its prepared features, with the forms of the graph that parts share."""

    graph: Graph
    x: Array | None = None
    weighting: Weighting = field(default_factory=Weighting)
    #: For each node of the fitted graph, its number in this one or -1; None if they are unrelated.
    known: Array | None = None
    #: While fitting on count features: each principal component's share of the variance.
    count_variances: Array | None = None
    #: While fitting: the most regions that positions tell apart.
    regions: int = 1024
    #: While fitting: gives a copy of the rows of a block that axes and scales are fitted on.
    sample: Callable[[Array], Array] = sample_of
    #: While fitting: whether Louvain's method moves one node at a time.
    serial_louvain: bool = False

    @property
    def features(self) -> Array:
        """`x`, for the parts that need it."""
        assert self.x is not None
        return self.x

    @cached_property
    def steps(self) -> Steps:
        """Along the edges, whatever their direction."""
        return Steps(self.graph.to_undirected(), self.weighting)

    @cached_property
    def _one_way(self) -> tuple[Steps, Steps]:
        g = self.graph
        if not g.directed:
            return self.steps, self.steps
        backwards = g.with_edges(*g.arcs()[::-1], g.weights)
        return Steps(g, self.weighting), Steps(backwards, self.weighting)

    def directions(self, directed: bool) -> list[Steps]:
        """`steps`; and for a part that is `directed`, also along the arcs and against them."""
        return [self.steps, *(self._one_way if directed else ())]

    def in_this_graph(self, fitted: Array, blank: int) -> Array:
        """A value for each node here, from one for each node of the fitted graph."""
        values = np.full(self.graph.num_nodes, blank, fitted.dtype)
        if self.known is not None:
            values[self.known[self.known >= 0]] = fitted[self.known >= 0]
        return values


class Part(Record, ABC):
    """A frozen object with every array and constant that it needs to make its block again.

    A block has a row for each node, of mean square length about 1 on the fitted graph. It is
    float32, or bfloat16 (see `linalg.widened`).
    """

    name: ClassVar[str]
    uses_features: ClassVar[bool] = False
    #: Whether it speaks of the fitted graph's own nodes, and so says nothing of an unrelated one.
    is_anchored: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def fit(cls, inputs: Inputs, width: int, rng: np.random.Generator) -> tuple[Self, Array]:
        """The part, and its block of at most about `width` columns."""

    @abstractmethod
    def transform(self, inputs: Inputs) -> Array:
        """The block; on the fitted graph, exactly the one that `fit` gave."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The block's columns."""


#: Each part's weight and width.
Plan = dict[type[Part], tuple[float, int]]


def unit_scale(rows: Array) -> float:
    """The factor that gives centred rows a mean square length of 1, unless they hardly vary."""
    return float(
        max(rows.var(axis=0).sum(), 1e-3 * np.square(rows).mean(axis=0).sum(), 1e-12) ** -0.5
    )
