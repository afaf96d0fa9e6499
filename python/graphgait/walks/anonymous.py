"""Anonymous walks and their distributions (GraLSP Def. 2 and Eqs. 2 to 4)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphgait import _native
from graphgait._core import checks, threads
from graphgait._core.checks import Array, Matrix
from graphgait.graph import GraphLike, as_graph
from graphgait.walks.plan import BLOCK_CELLS, WalkPlan, random_walks


@dataclass(frozen=True, eq=False)
class WalkDistribution:
    """How often the walks from each start follow each pattern.

    Args:
        per_node: A `csr_array` of starts by patterns; each row sums to 1 (Eq. 2).
        graph_mean: The mean of the rows (Eq. 3).
        patterns: `patterns[c]` is the anonymous walk of column `c`, the same on every graph.

    Example:
        >>> found = gg.walk_distribution(gg.Graph.from_edges([0], [1]), length=3)
        >>> found.patterns[found.graph_mean.argmax()].tolist()
        [1, 2, 1]
    """

    per_node: Matrix
    graph_mean: Array
    patterns: Array


def anonymize(walks: Any, num_threads: int | None = None) -> Array:
    """Numbers each walk's nodes 1, 2, 3... by first visit, and gives 0 for the padding -1.

    Args:
        walks: One walk, or a row for each.
        num_threads: By default all available cores.

    Example:
        >>> gg.anonymize([7, 4, 7, 9, -1]).tolist()
        [1, 2, 1, 3, 0]
    """
    array = checks.to_numpy(walks)
    if array.ndim == 1:
        return anonymize(array[None], num_threads)[0]
    array = checks.integers("walks", array, 2, np.int32)
    return _native.anonymize(array, threads.count(num_threads))


def walk_distribution(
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
) -> WalkDistribution:
    """The patterns of the walks that `random_walks` makes on the graph without its self-loops.

    No walk is stored. The columns are the full-length patterns in lexicographic order, and then
    those cut short by a dead end, shortest first.

    Args:
        g, walks_per_node, starts, p, q, seed, num_threads: As for `random_walks`.
        temporal, metapath: As for `random_walks`.
        length: Nodes in a walk; at most 12.

    Example:
        >>> gg.walk_distribution(gg.Graph.from_edges([0], [1]), length=3).graph_mean.tolist()
        [1.0, 0.0, 0.0, 0.0]
    """
    plan = WalkPlan(
        g, length, walks_per_node, starts, p, q, seed, num_threads, False, temporal, metapath
    )
    checks.count("the number of walks", plan.num_rows, 0)
    patterns = _native.patterns(plan.length)
    try:
        per_node, totals = _shares(plan, range(plan.num_starts))
    except MemoryError as error:
        raise MemoryError(f"{error}; `graphgait patterns` streams it to a file") from None
    return WalkDistribution(per_node, totals / max(plan.num_rows, 1), patterns)


def _shares(plan: WalkPlan, starts: range) -> tuple[Matrix, Array]:
    indptr, columns, shares, totals = plan.native.distribution(starts.start, starts.stop)
    return checks.csr_array(shares, columns, indptr, len(totals)), totals


def distribution_blocks(plan: WalkPlan, starts: range | None = None) -> Iterator[Matrix]:
    """The rows of `per_node` for `starts`, or all, in blocks of bounded size."""
    starts = range(plan.num_starts) if starts is None else starts
    size = max(BLOCK_CELLS // min(plan.walks_per_node, _native.pattern_count(plan.length)), 1)
    return (_shares(plan, starts[i : i + size])[0] for i in range(0, len(starts), size))


def suggested_length(g: GraphLike) -> float:
    """The expected number of edges around a node (Eq. 4), which the paper takes as walk length.

    The clustering coefficient in it is estimated from a fixed sample of walks.
    """
    graph = as_graph(g).to_undirected()
    degrees = np.diff(graph.indptr)
    if not degrees.any():
        return 0.0
    mean, largest = degrees.mean(), degrees.max()
    # Of the walks a-v-b with b ≠ a, the share in which a and b are joined.
    centres = np.random.default_rng(0).choice(np.flatnonzero(degrees), 20_000)
    v, a, _, b = random_walks(graph, 2, 2, centres, seed=0).reshape(-1, 4).T
    wedges = [(i, j) for i, j, k in zip(a, b, v, strict=True) if len({i, j, k}) == 3 and i >= 0]
    indptr, indices = graph.indptr, graph.indices
    places = ((indices[indptr[i] : indptr[i + 1]], j) for i, j in wedges)
    closed = sum(row[min(row.searchsorted(j), len(row) - 1)] == j for row, j in places)
    clustering = closed / max(len(wedges), 1)
    # (largest^((d-2)/(d-1)) - 1) / (d-2), which stays finite at d = 2.
    exponent = math.log(largest) / (mean - 1) if mean > 1 else 0.0
    growth = exponent if mean == 2 else math.expm1(exponent * (mean - 2)) / (mean - 2)
    return float((1 - clustering / 2) * mean + clustering * mean / 2 * growth)
