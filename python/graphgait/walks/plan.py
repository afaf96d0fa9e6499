"""Random walks."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphgait import _native
from graphgait._core import checks, threads
from graphgait._core.checks import Array
from graphgait.graph import GraphLike, as_graph
from graphgait.walks import routes

#: Nodes in a block of walks, unless the caller says otherwise.
BLOCK_CELLS = 1 << 22


class WalkPlan:
    """A whole set of walks with its seed resolved. Any rows of it can be made at any time."""

    def __init__(
        self,
        g: GraphLike,
        length: int,
        walks_per_node: int,
        starts: Any,
        p: float,
        q: float,
        seed: int | None,
        num_threads: int | None,
        skip_loops: bool = False,
        temporal: bool = False,
        metapath: Sequence[str] | None = None,
    ) -> None:
        self.graph, self.metapath = as_graph(g), routes.as_metapath(metapath)
        if starts is None and self.metapath:
            starts = routes.first_nodes(self.graph, self.metapath)
        self.length = checks.count("length", length)
        self.walks_per_node = checks.count("walks_per_node", walks_per_node)
        self.starts = None if starts is None else checks.integers("starts", starts, 1, np.int64)
        self.num_starts = self.graph.num_nodes if self.starts is None else len(self.starts)
        self.num_rows = self.num_starts * self.walks_per_node
        self.p, self.q, self.seed = p, q, checks.resolve_seed(seed)
        self.threads = threads.count(num_threads)
        route = routes.route(self.graph, temporal, self.metapath)
        without_loops = routes.route(self.graph, True, None, True) if temporal else route
        self.native = _native.Walks(
            self.graph.native,
            (
                self.length,
                p,
                q,
                self.seed,
                skip_loops,
                [route, without_loops] if route and without_loops else None,
            ),
            self.starts,
            self.walks_per_node,
            self.threads,
        )

    def start_nodes(self) -> Array:
        """The node of each start."""
        return np.arange(self.num_starts, dtype=np.int32) if self.starts is None else self.starts

    def blocks(self, batch_size: int | None = None, rows: range | None = None) -> Iterator[Array]:
        """The walks of `rows`, or all, at most `batch_size` at a time."""
        checks.count("the number of walks", self.num_rows, 0)
        rows = range(self.num_rows) if rows is None else rows
        size = max(BLOCK_CELLS // self.length, 1) if batch_size is None else batch_size
        firsts = rows[:: checks.count("batch_size", size)]
        return (self.native.rows(first, min(first + size, rows.stop)) for first in firsts)


def random_walks(
    g: GraphLike,
    length: int = 8,
    walks_per_node: int = 100,
    starts: Any = None,
    p: float = 1.0,
    q: float = 1.0,
    seed: int | None = None,
    num_threads: int | None = None,
    *,
    temporal: bool = False,
    metapath: Sequence[str] | None = None,
) -> Array:
    """Random walks as int32 node numbers; row `i * walks_per_node + j` is walk `j` of `starts[i]`.

    A walk depends on the seed and its row alone. One that reaches a dead end is padded with -1.

    Args:
        g: A `Graph`, or anything that converts to one. Steps follow its weights and direction.
        length: Nodes in a walk, the start included.
        walks_per_node: Walks from each start.
        starts: Node numbers; by default all, or those of the type that a `metapath` starts from.
        p, q: node2vec's return and in-out parameters, which are followed exactly.
        seed: None takes fresh entropy.
        num_threads: By default all available cores.
        temporal: Whether each step must take an event that is strictly later than the last. It
            is drawn among those of its node, in proportion to their weights.
        metapath: Relations that the steps follow in turn, again and again, such as
            `["buys", "~buys"]`. A `~` is against the direction.

    Example:
        >>> gg.random_walks(gg.Graph.from_edges([0], [1], directed=True), 3, 1).tolist()
        [[0, 1, -1], [1, -1, -1]]
    """
    plan = WalkPlan(
        g, length, walks_per_node, starts, p, q, seed, num_threads, False, temporal, metapath
    )
    try:
        _native.ensure_memory(4.0 * plan.num_rows * plan.length, "the walks")
        return plan.native.rows(0, plan.num_rows)
    except MemoryError as error:
        raise MemoryError(f"{error}; iter_walks and `graphgait walks` stream them") from None


def iter_walks(
    g: GraphLike,
    length: int = 8,
    walks_per_node: int = 100,
    starts: Any = None,
    p: float = 1.0,
    q: float = 1.0,
    seed: int | None = None,
    num_threads: int | None = None,
    batch_size: int | None = None,
    *,
    temporal: bool = False,
    metapath: Sequence[str] | None = None,
) -> Iterator[Array]:
    """The rows of `random_walks`, in order, a block at a time.

    Args:
        g, length, walks_per_node, starts, p, q, seed, num_threads: As for `random_walks`.
        temporal, metapath: As for `random_walks`.
        batch_size: Walks in a block; by default 16 MB of them.

    Example:
        >>> [len(block) for block in gg.iter_walks(gg.Graph.from_edges([0], [1]), batch_size=150)]
        [150, 50]
    """
    plan = WalkPlan(
        g, length, walks_per_node, starts, p, q, seed, num_threads, False, temporal, metapath
    )
    return plan.blocks(batch_size)
