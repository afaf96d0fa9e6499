"""Link prediction: held-out edges against non-edges."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics

from graphgait._core import checks
from graphgait._core.checks import Array
from graphgait.evaluation.scores import Scores, collect
from graphgait.graph import Graph, GraphLike, as_graph
from graphgait.tables import joining
from graphgait.tables.table import as_matrix


class LinkSplit(NamedTuple):
    """A graph without some of its edges.

    Args:
        graph: What is left.
        positives: The held-out edges, as rows of two node numbers.
        negatives: As many pairs that never were edges.

    Example:
        >>> gg.evaluation.split_links(gg.synthetic.triad_graph(10)[0]).positives.shape
        (14, 2)
    """

    graph: Graph
    positives: Array
    negatives: Array


def split_links(g: GraphLike, share: float = 0.1, seed: int | None = 0) -> LinkSplit:
    """Holds out undirected pairs, so that no test edge stays in the graph in either direction.

    Args:
        g: The graph. If it has two sides, the non-edges join them too.
        share: The share of the edges to hold out.
        seed: None takes fresh entropy.

    Example:
        >>> gg.evaluation.split_links(gg.synthetic.triad_graph(10)[0], share=0.5).graph.num_edges
        70
    """
    graph, rng = as_graph(g).to_undirected(), np.random.default_rng(seed)
    n, (src, dst) = graph.num_nodes, graph.arcs()
    pairs = np.flatnonzero(src < dst)
    count = round(checks.real("share", share, most=1) * len(pairs))
    # Row i lists the pairs (i, j) for j from lowest[i] on. They are numbered row by row.
    left = graph.num_left
    lowest = np.arange(1, n + 1) if left is None else np.where(np.arange(n) < left, left, n)
    firsts = np.concatenate([[0], (n - lowest).cumsum()])
    free = int(firsts[-1]) - len(pairs)
    if not 0 < count <= free:
        raise ValueError(f"cannot hold out {count} of {len(pairs)} edges against {free} non-edges")
    held = rng.choice(pairs, count, replace=False)
    kept = src <= dst
    kept[held] = False
    weights = None if graph.weights is None else graph.weights[kept]
    rest = graph.with_edges(src[kept], dst[kept], weights)

    # The r-th non-edge is r plus the edges before it.
    edges = firsts[src[pairs]] + dst[pairs] - lowest[src[pairs]]
    ranks = rng.choice(free, count, replace=False)
    numbers = ranks + np.searchsorted(edges - np.arange(len(edges)), ranks, side="right")
    rows = np.searchsorted(firsts, numbers, side="right") - 1
    negatives = np.column_stack([rows, numbers - firsts[rows] + lowest[rows]])
    return LinkSplit(rest, np.column_stack([src[held], dst[held]]), negatives)


def score_links(z: Any, split: LinkSplit) -> dict[str, float]:
    """AUC, and the share of held-out edges in the better half of all pairs, by inner product.

    Args:
        z: Embeddings of `split.graph`.
        split: From `split_links`.

    Example:
        >>> split = gg.evaluation.split_links(gg.synthetic.triad_graph(10)[0])
        >>> gg.evaluation.score_links(np.ones((130, 2)), split)
        {'auc': 0.5, 'recall_at_50': 0.5}
    """
    if checks.is_frame(z):
        z = as_matrix(joining.for_nodes("z", z, split.graph.ids))
    z = checks.matrix("z", z, np.float32)
    pairs = np.concatenate([split.positives, split.negatives])
    scores = np.asarray((z[pairs[:, 0]] * z[pairs[:, 1]]).sum(axis=1))
    count = len(split.positives)
    is_edge, bar = np.arange(len(pairs)) < count, np.sort(scores)[-count]
    above, tied = scores > bar, scores == bar  # ties share the places that are left
    found = is_edge[above].sum() + is_edge[tied].mean() * (count - above.sum())
    return {
        "auc": float(metrics.roc_auc_score(is_edge, scores)),
        "recall_at_50": float(found / count),
    }


def link_prediction(
    embed: Callable[[Graph], Any],
    g: GraphLike,
    *,
    share: float = 0.1,
    runs: int = 1,
    seed: int | None = 0,
) -> Scores:
    """Holds out edges, calls `embed` on the rest of the graph, and scores the held-out pairs.

    Args:
        embed: A function, because embeddings of the whole graph have already seen the test edges.
        g, share: As for `split_links`.
        runs: The number of splits.
        seed: None takes fresh entropy.

    Example:
        >>> g = gg.synthetic.planted_partition(200, 2000, classes=5, homophily=0.95)[0]
        >>> gg.evaluation.link_prediction(lambda rest: gg.embed(rest, seed=0), g).mean("auc") > 0.7
        True
    """
    seeds = np.random.default_rng(seed).integers(2**63, size=checks.count("runs", runs))
    splits = (split_links(g, share, int(seed)) for seed in seeds)
    protocol = f"{runs} run(s), {share:.0%} of undirected edges held out against as many non-edges"
    return collect(protocol, [score_links(embed(split.graph), split) for split in splits])
