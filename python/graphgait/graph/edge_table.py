"""The edge table: one row for each edge or event, between numbered nodes."""

from dataclasses import dataclass, replace

import numpy as np

from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Option, note
from graphgait._core.nodes import Nodes
from graphgait.data.table import Categories, Table


def edge_keys(src: Array, dst: Array, directed: bool) -> Array:
    """One integer for each pair of nodes; the same for both orders, unless they are `directed`."""
    first, second = (src, dst) if directed else (np.minimum(src, dst), np.maximum(src, dst))
    return first.astype(np.int64) << 32 | second


@dataclass(frozen=True, eq=False)
class EdgeTable:
    """The rows that list a graph's edges, in their own order. A pair may repeat."""

    nodes: Nodes
    #: The numbers of each row's two ends.
    src: Array
    dst: Array
    weights: Array | None = None
    #: None means directed unless every edge is listed both ways.
    directed: bool | None = False
    #: Numbers or `datetime64`. NaN or NaT marks an edge that holds at all times.
    times: Array | None = None
    relations: Categories | None = None
    features: Table | None = None

    def __len__(self) -> int:
        return len(self.src)

    @property
    def is_plain(self) -> bool:
        """Whether it holds nothing that the adjacency matrix does not."""
        return self.times is None and self.relations is None and self.features is None

    def take(self, rows: Array) -> EdgeTable:
        """The rows with these numbers."""
        names = ("src", "dst", "weights", "times", "relations", "features")
        columns = {name: getattr(self, name) for name in names}
        return replace(self, **{k: v.take(rows) for k, v in columns.items() if v is not None})

    def without_loops(self) -> EdgeTable:
        """The rows that join two different nodes."""
        return self.take(np.flatnonzero(self.src != self.dst))

    def from_left(self, num_left: int | None) -> EdgeTable:
        """In a bipartite graph, with each row's left node first."""
        if num_left is None:
            return self
        return replace(self, src=np.minimum(self.src, self.dst), dst=np.maximum(self.src, self.dst))

    def frozen(self) -> EdgeTable:
        """Makes its arrays read-only, and returns it."""
        codes = None if self.relations is None else self.relations.codes
        for array in (self.src, self.dst, self.weights, self.times, codes):
            if array is not None:
                array.flags.writeable = False
        return self

    def renumbered(self, nodes: Nodes, numbers: Array) -> EdgeTable:
        """Between other nodes, among which node `i` has the number `numbers[i]`."""
        return replace(self, nodes=nodes, src=numbers[self.src], dst=numbers[self.dst])

    def in_file_order(self) -> EdgeTable:
        """With the nodes by type and then by ascending id, and repeated ids as one node."""
        nodes = self.nodes.merged()
        return self.renumbered(nodes, nodes.find(self.nodes))

    def as_declared(self, is_arc: Array) -> EdgeTable:
        """Directed if any row is an arc. Each other row then stands for an arc each way."""
        if is_arc.all() or not is_arc.any():
            return replace(self, directed=bool(is_arc.any()))
        note("some edges are directed, so each of the others is read as two arcs")
        return self.as_arcs(is_arc)

    def as_arcs(self, is_arc: Array) -> EdgeTable:
        """Directed, with a second row in the other direction for each that is no arc."""
        (back,) = np.nonzero(~is_arc & (self.src != self.dst))
        both = self.take(np.concatenate([np.arange(len(self)), back]))
        src, dst = np.append(self.src, self.dst[back]), np.append(self.dst, self.src[back])
        return replace(both, src=src, dst=dst, directed=True)

    def check_weights(self) -> None:
        """Names the first edge whose weight cannot be one."""
        if self.weights is None or not len(self.weights):
            return
        if not (self.weights.min() >= 0 and self.weights.max() < np.inf):
            edge = np.argmin(np.isfinite(self.weights) & (self.weights >= 0))
            ends = tuple(self.nodes.ids[[self.src[edge], self.dst[edge]]].tolist())
            raise InputError(
                f"the entry {ends} has the weight {self.weights[edge]:g}, but weights must be "
                "finite and not negative; correct it, or ignore them with ",
                Option("weight", False),
            )


def timed(rows: EdgeTable | None) -> EdgeTable:
    """A graph's edge table, which must have times."""
    if rows is None or rows.times is None:
        raise InputError("the edges have no times; name their column with ", Option("time"))
    return rows


def ticks_of(times: Array) -> Array:
    """For each event, 1 more than the number that are strictly earlier. Those without a time are
    the earliest."""
    is_timeless = np.isnan(times)
    _, places, counts = np.unique(times[~is_timeless], return_inverse=True, return_counts=True)
    ticks = np.ones(len(times), np.int64)
    ticks[~is_timeless] += is_timeless.sum() + (counts.cumsum() - counts)[places]
    return ticks
