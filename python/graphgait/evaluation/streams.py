"""Scores a log as a stream: each event is ranked, and then joins the history."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np

from graphgait._core import checks, threads
from graphgait._core.checks import Array
from graphgait.evaluation.link_metrics import mean_ranks, rank_metrics
from graphgait.evaluation.scores import Scores, compared
from graphgait.features.pairs.clock import HALF_LIVES
from graphgait.features.pairs.graphs import for_links
from graphgait.graph import GraphLike
from graphgait.graph.edge_table import EdgeTable, ticks_of, timed
from graphgait.graph.graph import from_edge_table
from graphgait.inputs import graph_and_features
from graphgait.tasks.links.predictor import LinkPredictor


class _Counts:
    """The baselines' decayed counts, with a column for each half-life."""

    def __init__(self, num_nodes: int, directed: bool) -> None:
        self.directed, self.popularity = directed, np.zeros((num_nodes, len(HALF_LIVES)))
        self.history: dict[int, dict[int, Array]] = defaultdict(dict)

    def add(self, rows: EdgeTable, moments: Array) -> None:
        """`moments` are shares of the whole log."""
        weights = np.exp2((moments[:, None] - 1) / HALF_LIVES)
        for src, dst in [(rows.src, rows.dst), (rows.dst, rows.src)][: 2 - self.directed]:
            np.add.at(self.popularity, dst, weights)
            for source, target, weight in zip(src.tolist(), dst.tolist(), weights, strict=True):
                self.history[source][target] = self.history[source].get(target, 0) + weight

    def scores(self, source: int, targets: Array) -> dict[str, Array]:
        popular, own = self.popularity[targets], self.history[source]
        repeated = -1 / (popular + 1e-40)
        for place in np.flatnonzero(np.isin(targets, list(own))):
            repeated[place] = own[targets[place]]
        return {"recent_popularity": popular, "own_history": repeated}


def _rivals(allowed: Array, partners: Array, count: int | None, rng: np.random.Generator) -> Array:
    if count is None or count >= len(allowed):
        return allowed
    is_partner = np.isin(allowed, partners)
    known = rng.permutation(allowed[is_partner])[: count // 2]
    return np.concatenate([known, rng.permutation(allowed[~is_partner])])[:count]


def score_stream(
    g: GraphLike,
    x: Any = None,
    *,
    train: float = 0.7,
    test: float = 0.15,
    rivals: int | None = None,
    most_times: int | None = 1000,
    seed: int | None = 0,
    num_threads: int | None = None,
) -> Scores:
    """Fits `LinkPredictor` on a log's start, and ranks its last events as they come.

    Before each time, `update` takes in all strictly earlier events. The metrics are `mrr` and
    `hits@k`, and the `baselines` "recent_popularity" and "own_history". See docs/logs.md.

    Args:
        g, x: As for `LinkPredictor.fit`. The graph must have times.
        train, test: The share of the events that it learns from, and the share that it ranks.
        rivals: How many targets an event is ranked against, up to half of them the source's
            partners in training. By default all. The source's others at that time are left out.
        most_times: If there are more distinct times to test, a sample of so many. None takes all.
        seed, num_threads: As for `LinkPredictor`.

    Example:
        >>> scores = gg.evaluation.score_stream(gg.synthetic.sales_log(99, 80, 2000), most_times=50)
        >>> scores.mean("mrr") > scores.baselines["recent_popularity"].mean("mrr")
        True
    """
    graph, table = graph_and_features(g, x)
    graph, rng = for_links(graph), np.random.default_rng(seed)
    rows = timed(graph.edge_table).from_left(graph.num_left)
    assert rows.times is not None
    ticks = ticks_of(rows.times)
    rows, ticks = rows.take(np.argsort(ticks, kind="stable")), np.sort(ticks)
    checks.real("train", train, 0, 1 - checks.real("test", test, 0, 1))
    rivals = None if rivals is None else checks.count("rivals", rivals)
    learned, first = (
        int(ticks.searchsorted(ticks[int(share * (len(rows) - 1))], "right"))
        for share in (train, 1 - test)
    )
    moments = list(pairwise([*np.unique(ticks[first:] - 1).tolist(), len(rows)]))
    if not moments:
        raise ValueError("no event is later than all those before the test share; raise test")
    if most_times is not None:
        chosen = rng.permutation(len(moments))[: checks.count("most_times", most_times)]
        moments = [moments[place] for place in np.sort(chosen)]

    past = from_edge_table(rows.take(np.arange(learned)))
    targets = np.unique(rows.dst if graph.directed or graph.num_left else [rows.src, rows.dst])
    counts, ranks, done = _Counts(graph.num_nodes, graph.directed), defaultdict(list), 0
    with threads.using(num_threads):
        model = LinkPredictor(seed=seed).fit(past, table)
        for start, stop in moments:
            counts.add(rows.take(np.arange(done, start)), ticks[done:start] / len(rows))
            if start > max(done, learned):
                model.update(from_edge_table(rows.take(np.arange(max(done, learned), start))))
            src, dst, done = rows.src[start:stop], rows.dst[start:stop], start
            for source in np.unique(src).tolist():
                true = dst[src == source]
                partners = past.indices[past.indptr[source] : past.indptr[source + 1]]
                others = _rivals(np.setdiff1d(targets, true), partners, rivals, rng)
                asked = np.concatenate([true, others])
                own = model.score_pairs(np.column_stack([np.full(len(asked), source), asked]))
                for name, scores in ({"": own[:, None]} | counts.scores(source, asked)).items():
                    ranks[name].append(
                        [mean_ranks(c[: len(true)], c[len(true) :]) for c in scores.T]
                    )

    def at_its_best(name: str) -> dict[str, float]:
        return max(map(rank_metrics, np.hstack(ranks[name])), key=lambda found: found["mrr"])

    ranked = sum(stop - start for start, stop in moments)
    protocol = f"learned from {learned:,} events; {ranked:,} of the last {test:.0%} ranked as they "
    protocol += f"came, against {min(rivals or len(targets), len(targets)):,} targets"
    return compared(protocol, [at_its_best("")], {n: [at_its_best(n)] for n in ranks if n})
