"""Learning from a log's past to predict what came next.

The log is cut at several times. The index is made from the events before a cut alone, and the
examples are the sources that are active in the next tenth of the events.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphgait._core import threads
from graphgait._core.checks import Array
from graphgait.features.named import NamedColumns
from graphgait.features.pairs import time_features
from graphgait.features.pairs.clock import Clock
from graphgait.features.pairs.content import Content
from graphgait.features.pairs.fitting import fit_index
from graphgait.features.pairs.graphs import as_ends, as_keys, is_among
from graphgait.features.pairs.history import Events, with_history
from graphgait.features.pairs.index import PairIndex
from graphgait.features.pairs.programs import evaluated
from graphgait.features.pairs.triples import Triples, with_relations
from graphgait.features.preparation import Preparation, is_informative
from graphgait.graph import Graph
from graphgait.graph.edge_table import EdgeTable, ticks_of
from graphgait.tasks.links import next_event, relation_training, training
from graphgait.tasks.links.learned import Learned, breadth_for
from graphgait.tasks.links.ranker import Ranker
from graphgait.tasks.links.training import EXAMPLES, Examples

#: The share of the events that is predicted from a cut, and the share between two cuts.
WINDOW, STRIDE = 0.1, 0.05
MOST_CUTS = 8
#: The most pairs with earlier events that are examples.
REPEAT_EXAMPLES = 300_000
#: Edge features are reduced to this many columns.
EDGE_COLUMNS = 3
#: So many of the recently popular nodes are candidates for every source.
POPULAR = 128


class Log(NamedTuple):
    """A graph's events."""

    graph: Graph
    events: Events
    weights: Array | None
    clock: Clock
    #: Makes the events' `values`.
    preparation: Preparation | None
    #: The events again, if they have relations to learn; and those relations' names.
    triples: Triples | None = None
    relations: tuple[str, ...] = ()

    def cuts(self) -> list[tuple[int, int]]:
        """The first tick of each window and the first after it, latest first."""
        ticks = np.sort(self.events.ticks)
        places = len(ticks) * (1 - WINDOW - STRIDE * np.arange(MOST_CUTS))
        starts = np.unique(ticks[places.astype(int)])[::-1]
        size = int(WINDOW * len(ticks)) + 1
        return [(start, start + size) for start in starts.tolist() if start > 1]

    def before(self, now: int) -> Graph:
        """The graph of the events before a tick."""
        is_past = self.events.ticks < now
        weights = None if self.weights is None else self.weights[is_past]
        return self.graph.with_edges(self.events.src[is_past], self.events.dst[is_past], weights)

    def fit_index(
        self, content: Content | None, rng: np.random.Generator, now: int | None = None
    ) -> PairIndex:
        """That of the events before `now`, or of all."""
        g, events, clock = self.graph, self.events, self.clock
        if now is not None:
            g, events, clock = self.before(now), events.take(events.ticks < now), clock.at(now)
        index = with_history(fit_index(g, content, g.num_nodes, rng), events, clock)
        if self.triples is None:
            return index
        return with_relations(
            index, self.triples.take(self.events.ticks < clock.now), self.relations
        )


def _are_positions(rows: EdgeTable, times: Array) -> bool:
    """Whether the times only count each source's events, from one first number."""
    if times.dtype.kind != "i" or times.min() not in (0, 1):
        return False
    sums, counts = np.bincount(rows.src, times - times.min()), np.bincount(rows.src)
    return np.array_equal(sums, counts * (counts - 1) / 2) and int(np.count_nonzero(counts)) > 1


def edge_values(rows: EdgeTable, preparation: Preparation | None) -> Array:
    """The rows' prepared features; zeros if they lack them."""
    if preparation is None or rows.features is None:
        return np.zeros((len(rows), preparation.width if preparation else 0), np.float32)
    return preparation.transform(rows.features)


def log_of(g: Graph, rng: np.random.Generator) -> Log | None:
    """None unless the graph has times."""
    rows = g.edge_table
    if rows is None or (times := rows.times) is None or np.isnan(times).all():
        return None
    if _are_positions(rows, times):  # all histories then end now
        ticks = ticks_of(times - np.bincount(rows.src)[rows.src])
        clock = Clock.of(None, ticks, rows.src)
    else:
        clock = Clock.of(times, ticks := ticks_of(times), rows.src)
    preparation = None
    if rows.features is not None and is_informative(rows.features):
        preparation = Preparation.fit(rows.features, EDGE_COLUMNS, rng)
    events = Events(rows.src, rows.dst, ticks, edge_values(rows, preparation))
    triples = Triples.of(rows, g.relations, ticks) if g.relations else None
    return Log(g.view(), events, rows.weights, clock, preparation, triples, g.relations)


def next_pairs(log: Log, start: int, stop: int) -> Array:
    """The ascending keys of the arcs that have events from one tick to before another."""
    events = log.events.take((start <= log.events.ticks) & (log.events.ticks < stop))
    events = events if log.graph.directed else events.both_ways()
    return np.unique(as_keys(events.src, events.dst))


def _repeats(
    index: PairIndex, nodes: Array, future: Array, most: int, rng: np.random.Generator
) -> Examples:
    """These nodes' earlier targets, or some of them."""
    history = index.sparse["out.count"].take(nodes)
    history = history.where(rng.random(len(history.indices)) * len(history.indices) < most)
    src, dst = nodes[history.owners()], history.indices
    features = evaluated(time_features.repeat_features(index), index, src, dst)
    is_edge = is_among(as_keys(src, dst), future).astype(np.float32)
    return Examples(
        features, NamedColumns((), features.values[:, :0]), is_edge, np.zeros_like(is_edge)
    )


def _examples(
    log: Log, content: Content | None, cut: tuple[int, int], share: float, rng: np.random.Generator
) -> tuple[Examples, Examples, list[Examples]]:
    """Those of new pairs, of repeats and of any relations: about a `share` of all cuts'."""
    index, future = log.fit_index(content, rng, cut[0]), next_pairs(log, *cut)
    known, num_left = index.sparse["arcs"].base.keys(), log.graph.num_left
    new = future[~is_among(future, known) & np.not_equal(*as_ends(future))]

    def sampled(keys: Array, most: float) -> Array:
        """Sources with about so many of the keys. Few are on the right, which is seldom asked."""
        nodes, counts = np.unique(as_ends(keys)[0], return_counts=True)
        weights = np.where(nodes < (num_left or index.size), 1, 0.1)
        rates = weights * most / max(counts @ weights, 1)
        return nodes[rng.random(len(nodes)) < np.minimum(rates, weights * 2.5)]

    nodes = sampled(new if len(new) else future, share * EXAMPLES)
    of_new = training.examples_for(
        index, nodes, new, np.sort(np.append(known, new), kind="stable"), POPULAR, rng
    )
    most = int(share * REPEAT_EXAMPLES)
    of_repeats, typed = _repeats(index, sampled(future, most), future, most, rng), []
    if log.triples is not None and relation_training.is_needed(log.graph, log.relations):
        window = log.triples.take((cut[0] <= log.events.ticks) & (log.events.ticks < cut[1]))
        typed = relation_training.examples_for(index, window, share * EXAMPLES, rng)
    return of_new, of_repeats, typed


def learn(
    log: Log, content: Content | None, rng: np.random.Generator
) -> tuple[Learned, list[Examples]]:
    """Trains on as many cuts as it takes to find enough new pairs. Also gives the examples of any
    relations."""
    cuts, whole = log.cuts(), log.graph
    num_new = len(whole.indices) - len(log.before(cuts[0][0]).indices)
    cuts = cuts[: max(EXAMPLES // (num_new // (2 if log.graph.num_left else 1) + 1), 1)]
    jobs = list(zip(cuts, rng.spawn(len(cuts)), strict=True))
    pieces = threads.each(lambda job: _examples(log, content, job[0], 1 / len(jobs), job[1]), jobs)
    new, repeated, typed = zip(*pieces, strict=True)
    of_new, of_repeats = training.joined(new), training.joined(repeated)

    features, _, is_edge, offset = of_repeats
    of_ranker, of_repeat, of_next = rng.spawn(3)
    fits: list[Callable[[], Any]] = [
        lambda: training.fit_rankers(of_new, of_ranker),
        lambda: next_event.learn(whole, log.events, log.clock, of_next),
        lambda: Ranker.fit(features, is_edge, offset, training.UNITS, of_repeat),
    ]
    (ranker, screen), at_once, repeats = threads.each(lambda fit: fit(), fits)
    learned = Learned(ranker, screen, breadth_for(whole, POPULAR), repeats, at_once)
    return learned, [examples for own in typed for examples in own]
