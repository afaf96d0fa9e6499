"""From columns of ids to numbered edges."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphgait import _native
from graphgait._core import checks, threads
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Option
from graphgait.tables.edge_columns import EdgeOptions, pick_columns
from graphgait.tables.frames import Frame
from graphgait.tables.table import Columns, Numbers


@dataclass(frozen=True)
class EdgeList:
    """Edges between numbered nodes, and the nodes' ids."""

    ids: Array
    src: Array
    dst: Array
    weights: Array | None = None
    #: None means directed unless every edge is listed both ways.
    directed: bool | None = False
    times: Array | None = None

    def build(self) -> _native.Csr:
        """The kernel's graph."""
        ends = checks.clean(self.src, np.int32), checks.clean(self.dst, np.int32)
        weights = None if self.weights is None else checks.clean(self.weights, np.float64)
        return _native.Csr.from_edges(ends, weights, self.directed, len(self.ids), threads.count())

    def in_file_order(self) -> EdgeList:
        """With the ids of each side in ascending order, and repeated ids as one node."""
        sides = [node_ids.in_file_order(side) for side in node_ids.sides(self.ids)]
        ids, numbers = sides[0]
        if len(sides) == 2:
            numbers = np.concatenate([numbers, sides[1][1] + len(ids)])
            ids = node_ids.of_sides(ids, sides[1][0])
        return replace(self, ids=ids, src=numbers[self.src], dst=numbers[self.dst])

    def with_two_sides(self) -> EdgeList:
        """With the first ends as one kind of node, and the second ends as another."""

        def side(ends: Array) -> tuple[Array, Array]:
            used, numbers = node_ids.in_file_order(ends)
            ids, order = node_ids.in_file_order(self.ids[used])
            return ids, order[numbers]

        (left, src), (right, dst) = side(self.src), side(self.dst)
        return replace(self, ids=node_ids.of_sides(left, right), src=src, dst=dst + len(left))

    def numbered_from_one(self, num_nodes: int) -> EdgeList:
        """With the nodes 1 to `num_nodes`, which must include all that have edges."""
        if self.ids.dtype == object or not 1 <= self.ids[0] <= self.ids[-1] <= num_nodes:
            raise ValueError(
                f"the nodes must be numbered from 1 to {num_nodes}, but they run from "
                f"{self.ids[0]} to {self.ids[-1]}"
            )
        src, dst = self.ids[self.src] - 1, self.ids[self.dst] - 1
        return replace(self, ids=node_ids.counted_from_one(num_nodes), src=src, dst=dst)

    def without_zeros(self) -> EdgeList:
        """Without the pairs of weight 0; and without weights if all others are 1."""
        assert self.weights is not None
        kept = self.weights != 0
        weights = None if (self.weights[kept] == 1).all() else self.weights[kept]
        times = None if self.times is None else self.times[kept]
        return replace(self, src=self.src[kept], dst=self.dst[kept], weights=weights, times=times)

    def with_times(self, column: Columns) -> EdgeList:
        """With a column of numbers or dates as each edge's time."""
        if not isinstance(column, Numbers) or column.values.shape[1] != 1:
            raise ValueError(
                "times must be numbers, or dates such as 2024-01-31 or 2024-01-31 09:30"
            )
        if not (is_known := np.isfinite(column.values[:, 0])).all():
            raise ValueError(f"edge {is_known.argmin() + 1:,} has no time")
        return replace(self, times=column.values[:, 0])

    def check_weights(self) -> None:
        """Names the first edge whose weight cannot be one."""
        if self.weights is None or not len(self.weights):
            return
        if not (self.weights.min() >= 0 and self.weights.max() < np.inf):
            edge = np.argmin(np.isfinite(self.weights) & (self.weights >= 0))
            ends = tuple(self.ids[[self.src[edge], self.dst[edge]]].tolist())
            raise InputError(
                f"the entry {ends} has the weight {self.weights[edge]:g}, but weights must be "
                "finite and not negative; correct it, or ignore them with ",
                Option("weight", False),
            )


def _numbered(frame: Frame, columns: tuple[int, int]) -> tuple[Array, Array, Array]:
    """The distinct ids of two columns, and each column as numbers among them."""
    if all(packed := [frame.packed(column) for column in columns]):
        ids, numbers = node_ids.in_file_order(*(chunk for one in packed for chunk in one or ()))
        return ids, numbers[: len(frame)], numbers[len(frame) :]
    (first, first_places), (second, second_places) = map(frame.ids, columns)
    ids, numbers = node_ids.in_file_order(first, second)
    src, dst = numbers[: len(first)], numbers[len(first) :]
    return (
        ids,
        src if first_places is None else src[first_places],
        dst if second_places is None else dst[second_places],
    )


def of_frame(native: Any, options: EdgeOptions) -> EdgeList:
    """The edges of a data frame."""
    if not checks.is_frame(native):
        raise TypeError(f"expected a frame of pandas, polars or Arrow, not {type(native).__name__}")
    frame = Frame(native)
    if (
        frame.index
        and len(frame) == len(frame.names)
        and frame.index.head(0, len(frame)) == frame.names
    ):
        raise ValueError(
            "this frame's rows and columns have the same names, as an adjacency matrix has; pass "
            "its values to Graph.from_scipy, or list its edges with `stack`"
        )
    columns = pick_columns(frame.sample(), options)
    weights = None
    if columns.weight is not None:
        values = frame.values(columns.weight)
        if not isinstance(values, Numbers) or values.values.shape[1] != 1:
            raise ValueError(f"the column {frame.names[columns.weight]!r} does not hold weights")
        weights = values.values[:, 0]
    edges = EdgeList(*_numbered(frame, (columns.source, columns.target)), weights, columns.directed)
    edges.check_weights()
    edges = edges if columns.time is None else edges.with_times(frame.values(columns.time))
    edges = edges.with_two_sides() if columns.bipartite else edges
    return edges.without_zeros() if columns.weight_is_presence else edges
