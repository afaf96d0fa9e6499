"""Normalised adjacency matrices, and sums of their powers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from graphgait import _native
from graphgait._core import checks, progress, threads, workspace
from graphgait._core.checks import Array
from graphgait._core.linalg import row_blocks
from graphgait.graph.graph import Graph
from graphgait.storage.records import Record


@dataclass(frozen=True)
class Weighting(Record, tag="weighting"):
    """How edge weights count. Their unit never does."""

    #: A weight counts as at most this many times the median, so that a wild one has a local effect.
    most: float = 1000.0

    def relative(self, g: Graph) -> Array | None:
        """Each arc's weight in units of a typical one; None without weights."""
        if g.weights is None:
            return None
        with np.errstate(over="ignore"):
            return (g.weights / typical_weight(g)).clip(max=self.most).astype(np.float32)

    def loops(self, g: Graph, values: Array | None) -> Array:
        """The weight of a self-loop that is added to each node: the mean of its own arcs'."""
        means = row_sums(g, values) / np.diff(g.indptr).clip(min=1).astype(np.float32)
        return np.where(means > 0, means, np.float32(1))


def typical_weight(g: Graph) -> float:
    """The median of the positive weights, or 1."""
    sample = np.ones(1) if g.weights is None else g.weights[:: len(g.weights) // 1_000_000 + 1]
    positive = np.sort(sample[sample > 0])
    return float(positive[len(positive) // 2]) if len(positive) else 1.0


def row_sums(g: Graph, values: Array | None) -> Array:
    """Each node's sum of its arcs' values, which are 1 by default."""
    if values is None:
        return np.diff(g.indptr).astype(np.float32)
    matrix, ones = (g.indptr, g.indices, values, g.num_nodes), np.ones((g.num_nodes, 1), np.float32)
    return _native.sparse_times_dense(matrix, ones, threads.count())[:, 0]


def inverse(degrees: Array, power: float = 1) -> Array:
    """Each degree to the power `-power`; 0 for a node without links."""
    return np.where(degrees > 1e-30, degrees, np.float32(np.inf)) ** np.float32(-power)


class Adjacency:
    """An undirected graph's matrix `D^-1/2 A D^-1/2`, or `D^-1 A` for the mean of neighbours.

    With `loops`, nodes that have no self-loop get one: the Â of MLGCL's Eq. 9. Products are in
    single precision.
    """

    def __init__(
        self, g: Graph, weighting: Weighting, loops: bool = True, mean: bool = False
    ) -> None:
        values = weighting.relative(g)
        if loops and g.num_self_loops < g.num_nodes:
            src, dst = g.arcs()
            bare = np.setdiff1d(
                np.arange(g.num_nodes, dtype=np.int32), src[src == dst], assume_unique=True
            )
            if values is not None:
                values = np.concatenate([values, weighting.loops(g, values)[bare]])
            g = g.with_edges(np.concatenate([src, bare]), np.concatenate([dst, bare]), values, True)
            values = None if g.weights is None else g.weights.astype(np.float32)
        self.graph = g
        #: Weighted, and with the added loops.
        self.degrees = row_sums(g, values)
        scale = inverse(self.degrees, 1 if mean else 0.5)
        self.values = np.repeat(scale, np.diff(g.indptr))
        if values is not None:
            self.values *= values
        if not mean:
            self.values *= scale[g.indices]

    def __call__(self, x: Array) -> Array:
        parts = (self.graph.indptr, self.graph.indices, self.values, self.graph.num_nodes)
        return _native.sparse_times_dense(parts, checks.clean(x, np.float32), threads.count())


def propagate(step: Callable[[Any], Any], x: Any, weights: Sequence[float]) -> Any:
    """`Σ weights[h] · Âʰ x` by Horner's rule, for arrays or tensors."""
    total = weights[-1] * x
    for weight in progress.bar("propagating", weights[-2::-1], delay=3, leave=False):
        total = step(total)
        for rows in row_blocks(*x.shape) if weight else ():
            total[rows] += weight * x[rows]
    return total


class Steps:
    """The steps of a random walk, `P = D^-1 A`, for the kernel's sums of its powers.

    Each method returns `Σ hops[h] · Pʰ` times some columns, in bfloat16 (see `linalg.widened`),
    several times as fast as `Adjacency` would. A `lazy` walk has a self-loop at each node. In a
    workspace, the result can only be read by rows.
    """

    def __init__(self, g: Graph, weighting: Weighting) -> None:
        self.graph, self.weighting = g, weighting
        self.values = weighting.relative(g)
        self.degrees = row_sums(g, self.values)

    def communities(self, most: int, rng: np.random.Generator, is_serial: bool = False) -> Array:
        """Each node's community by Louvain's method. None has more than `most` nodes.

        With `is_serial`, nodes move one by one even in a large graph.
        """
        weights, seed = (self.values, self.degrees), int(rng.integers(2**63))
        return _native.partition(self.graph.native, weights, most, seed, is_serial, threads.count())

    def means(
        self, x: Array, width: int, hops: Sequence[float], factors: Array | None = None
    ) -> Array:
        """Times the first `width` columns of `x`, each of whose rows may have a factor."""
        factors = np.ones(len(x), np.float32) if factors is None else factors
        signal = (checks.clean(x, np.float32), checks.clean(factors, np.float32))
        return self._smooth("neighbours", signal, width, hops, lazy=False)

    def symmetric(self, x: Array, width: int, hops: Sequence[float]) -> Array:
        """The same for the powers of Â, but for a factor in each row."""
        factors = inverse(self.degrees + self.weighting.loops(self.graph, self.values), 0.5)
        return self._smooth(
            "community", (checks.clean(x, np.float32), factors), width, hops, lazy=True
        )

    def log_marks(self, columns: Array, values: Array, hops: Sequence[float]) -> Array:
        """Times rows that have `values[c]` in their one column `c`, or nothing for -1; and then
        the logarithm of 1 plus each result."""
        signal = (checks.clean(columns, np.int32), checks.clean(values, np.float32))
        return self._smooth("position", signal, len(values), hops, lazy=False)

    def signs(self, words: Array, hops: Sequence[float]) -> Array:
        """Times rows that have 1 or -1 for each bit of a 32-bit word."""
        return self._smooth("position", checks.clean(words, np.uint32), 32, hops, lazy=True)

    def _smooth(
        self, title: str, signal: Any, width: int, hops: Sequence[float], lazy: bool
    ) -> Array:
        own = self.weighting.loops(self.graph, self.values) if lazy else np.zeros_like(self.degrees)
        graph, values, scale = self.graph, self.values, inverse(self.degrees + own)

        def smoothed(columns: range, _: slice | None = None) -> Array:
            step, span = (graph.native, values, own, scale), (columns.start, columns.stop)
            with progress.reporter(title) as report:
                words = _native.smooth(step, signal, span, list(hops), threads.count(), report)
            return words.view(np.uint16)[:, : len(columns)]

        n = graph.num_nodes
        if (files := workspace.current(n)) is None:
            return smoothed(range(width))
        step = files.panel_width
        spans = [range(first, min(first + step, width)) for first in range(0, width, step)]
        panels = files.made(
            [
                workspace.Matrix((n, len(span)), np.uint16, partial(smoothed, span), [slice(0, n)])
                for span in spans
            ]
        )
        return panels[0] if len(panels) == 1 else cast("Array", workspace.Panels(panels))
