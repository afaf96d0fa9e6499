"""Scores forecasts on a log: its future from its past, or each source's last event."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from graphgait._core import checks, threads
from graphgait._core.checks import Array
from graphgait.evaluation.link_metrics import ranking_metrics
from graphgait.evaluation.scores import Scores, compared
from graphgait.features.pairs.clock import HALF_LIVES
from graphgait.features.pairs.formulas import Links
from graphgait.features.pairs.graphs import as_ends, as_keys, for_links, is_among
from graphgait.features.pairs.index import as_dense
from graphgait.features.pairs.tables import Rows, Sparse
from graphgait.graph import Graph, GraphLike, views
from graphgait.graph.edge_table import EdgeTable, ticks_of, timed
from graphgait.graph.graph import from_edge_table
from graphgait.inputs import graph_and_features
from graphgait.tasks.links.heuristics import plain_index
from graphgait.tasks.links.predictor import LinkPredictor
from graphgait.tasks.links.search import NARROW, IndexScorer, Ranking, Targets

#: Takes the nodes that are asked, and whether repeats count. Gives a row of answers for each.
Recommend = Callable[[Array, bool], Array]


def _arcs(g: Graph, rows: EdgeTable) -> EdgeTable:
    """Without self-loops. In a bipartite graph they start on the left."""
    rows = rows.without_loops()
    arcs = rows if g.directed else rows.as_arcs(np.zeros(len(rows), bool))
    return arcs.take(np.flatnonzero(arcs.src < (g.num_left or g.num_nodes)))


def _simple(past: Graph, k: int, half_life: float, own_history: bool) -> Recommend:
    """By the targets' decayed popularity; after the source's own decayed counts, if those count."""
    arcs, n = _arcs(past, timed(past.edge_table)), past.num_nodes
    assert arcs.times is not None
    ages = 1 - ticks_of(arcs.times) / len(arcs)
    weights = np.exp2(-ages / half_life).astype(np.float32)
    popularity = np.bincount(arcs.dst, weights, n).astype(np.float32)
    history = Sparse.of(Rows.of_entries(n, arcs.src, arcs.dst, weights))
    shares = as_dense({"share": popularity / popularity.max()})
    index = plain_index(past).having({"popularity": shares, "history": history})
    score, own = index.column("popularity", "share").of_target, Links("history").row
    score = own.entry().choose(own.entry(), score - 2) if own_history else score

    def recommend(nodes: Array, repeats: bool) -> Array:
        ranking = Ranking(score, score, [own], NARROW, excludes_links=not repeats)
        scorer = IndexScorer(index, ranking)
        scorer.targets = Targets(index, popularity)
        return scorer.recommend(k, nodes)[0]

    return recommend


def _is_future(rows: EdgeTable, g: Graph, share: float, cutoff: Any, next_item: bool) -> Array:
    times = rows.times
    assert times is not None
    if cutoff is not None:
        return ~views.is_before(times, cutoff)
    ticks = ticks_of(times)
    if next_item:
        sources = rows.from_left(g.num_left).src
        last = np.zeros(g.num_nodes, np.int64)
        np.maximum.at(last, sources, ticks)
        return (ticks == last[sources]) & ~np.isnan(times)
    place = int((1 - checks.real("share", share, 0, 1)) * (len(ticks) - 1))
    return ticks > np.partition(ticks, place)[place]


def score_forecast(
    g: GraphLike,
    x: Any = None,
    *,
    share: float = 0.1,
    cutoff: Any = None,
    next_item: bool = False,
    k: int = 20,
    seed: int | None = 0,
    num_threads: int | None = None,
) -> Scores:
    """Fits `LinkPredictor` on a log's past, and scores its lists against the future.

    Metrics named `new_...` count the pairs that the past lacks, and `all_...` repeats too. The
    `baselines` are "recent_popularity", "own_history" and "time_blind". See docs/logs.md.

    Args:
        g, x: As for `LinkPredictor.fit`. The graph must have times.
        share: The share of the events that is the future.
        cutoff: In its place, the first time of the future.
        next_item: In place of either, each source's last event is held out. Other sources' later
            events then stay, so this is the usual benchmark of order, and no forecast.
        k: The length of each source's list.
        seed, num_threads: As for `LinkPredictor`.

    Example:
        >>> scores = gg.evaluation.score_forecast(gg.synthetic.sales_log(200, 100, 3000))
        >>> scores.mean("all_ndcg@20") > scores.baselines["recent_popularity"].mean("all_ndcg@20")
        True
    """
    graph, table = graph_and_features(g, x)
    graph, k = for_links(graph), checks.count("k", k)
    rows = timed(graph.edge_table)
    is_future = _is_future(rows, graph, share, cutoff, next_item)
    before = rows.take(np.flatnonzero(~is_future))
    known, future = (
        np.unique(as_keys(arcs.src, arcs.dst))
        for arcs in (_arcs(graph, before), _arcs(graph, rows.take(np.flatnonzero(is_future))))
    )
    nodes = np.intersect1d(as_ends(known)[0], as_ends(future)[0])
    if not len(nodes):
        raise ValueError("no source has events both before and after this split")
    past, truths = from_edge_table(before), {"new": future[~is_among(future, known)], "all": future}

    def metrics(recommend: Recommend) -> dict[str, float]:
        found: dict[str, float] = {}
        for kind, truth in truths.items():
            own = ranking_metrics(partial(recommend, repeats=kind == "all"), nodes, truth, k)  # type: ignore[call-arg]
            found |= {f"{kind}_{name}": value for name, value in own.items()}
        return found

    def of_model(g: Graph) -> dict[str, float]:
        model = LinkPredictor(seed=seed).fit(g, table)
        has_repeats = model.uses_times_
        return metrics(
            lambda nodes, repeats: model.recommend(k, nodes, repeats=repeats and has_repeats)[0]
        )

    def at_its_best(own_history: bool) -> dict[str, float]:
        runs = [metrics(_simple(past, k, half_life, own_history)) for half_life in HALF_LIVES]
        return {name: max(run[name] for run in runs) for name in runs[0]}

    with threads.using(num_threads):
        baselines = {"recent_popularity": at_its_best(False), "own_history": at_its_best(True)}
        own, baselines["time_blind"] = of_model(past), of_model(past.view())
    held = (
        "each source's last events"
        if next_item
        else f"the last {is_future.mean():.1%} of the events"
    )
    protocol = f"{held} held out; the best {k} of all targets for {len(nodes):,} sources"
    return compared(protocol, [own], {name: [scores] for name, scores in baselines.items()})
