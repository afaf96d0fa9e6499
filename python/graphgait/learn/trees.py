"""Gradient-boosted trees that correct given logits, and are stored as plain arrays."""

from dataclasses import dataclass

import numpy as np

from graphgait import _native
from graphgait._core import checks, threads
from graphgait._core.checks import Array
from graphgait.learn.objectives import Objective
from graphgait.storage.records import Record

DEPTH, LEARNING_RATE = 5, 0.08
#: Each tree sees this share of the rows, and this share of the columns.
ROW_SHARE, COLUMN_SHARE = 0.7, 0.35
#: The kernel's limit.
MOST_OUTPUTS = 14
#: The quantiles between bins. They are denser in the tails, where rare cases lie.
QUANTILES = (1 - np.cos(np.pi * np.arange(1, 128) / 128)) / 2


@dataclass(frozen=True, eq=False)
class Binning(Record, tag="binning"):
    """For each column, the values above which each next bin starts."""

    edges: Array

    def __post_init__(self) -> None:
        self.require_shapes(edges=(None, len(QUANTILES)))

    @classmethod
    def fit(cls, x: Array) -> Binning:
        """Each edge lies halfway from a quantile to the next larger value."""
        edges = []
        for column in np.sort(x.T):
            values = column[(QUANTILES * len(column)).astype(int)]
            edges.append(
                (values + column.take(column.searchsorted(values, "right"), mode="clip")) / 2
            )
        return cls(np.array(edges, np.float32))

    def __call__(self, x: Array) -> Array:
        return _native.bin_columns(checks.clean(x, np.float32), self.edges, threads.count())


@dataclass(frozen=True, eq=False)
class Trees(Record, tag="trees"):
    """Complete trees, level by level. A row goes right where its bin is above the node's cut."""

    #: A row for each tree.
    columns: Array
    cuts: Array
    #: A row of outputs for each leaf of each tree.
    leaves: Array

    def __post_init__(self) -> None:
        self.require_shapes(columns=(None, None), cuts=self.columns.shape)
        self.require_shapes(leaves=(self.cuts.size + len(self.cuts), None))

    def __call__(self, bins: Array) -> Array:
        return _native.sum_trees(bins, (self.columns, self.cuts), self.leaves, threads.count())


class Booster:
    """Grows trees on the `seen` rows, and keeps all rows' logits."""

    def __init__(
        self,
        bins: Array,
        logits: Array,
        targets: Array,
        seen: Array,
        objective: Objective,
        rng: np.random.Generator,
    ) -> None:
        self.bins, self.logits, self.targets = bins, logits.astype(np.float32), targets
        self.seen, self.objective, self.rng = seen.astype(np.int32), objective, rng
        self.grown: list[Trees] = []

    def grow(self, count: int) -> None:
        """So many more trees."""
        width, outputs = self.bins.shape[1], self.logits.shape[1]
        for _ in range(count):
            rows = self.seen[self.rng.random(len(self.seen)) < ROW_SHARE]
            columns = self.rng.permutation(width)[: max(int(COLUMN_SHARE * width), 4)]
            derivatives = self.objective.derivatives(self.logits[rows], self.targets[rows])
            sample = rows, np.sort(columns).astype(np.int32)
            *splits, leaves = _native.grow_tree(self.bins, derivatives, sample, DEPTH)
            steps = np.float32(LEARNING_RATE) * leaves.reshape(-1, outputs)
            self.grown.append(Trees(splits[0][None], splits[1][None], steps))
            self.logits += self.grown[-1](self.bins)

    def trees(self, count: int, weight: float) -> Trees:
        """The first so many, with their outputs times a weight."""
        first = self.grown[:count]
        columns, cuts, leaves = (
            np.vstack([getattr(t, k) for t in first]) for k in ("columns", "cuts", "leaves")
        )
        return Trees(columns, cuts, np.float32(weight) * leaves)
