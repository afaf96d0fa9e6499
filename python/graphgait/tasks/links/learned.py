"""What a link model has learned, and the formulas that apply it to an index."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from graphgait.features.pairs import features, relation_features, time_features
from graphgait.features.pairs.features import Signals
from graphgait.features.pairs.formulas import Signal, Vector
from graphgait.features.pairs.index import PairIndex, affordable
from graphgait.features.pairs.programs import Patience
from graphgait.features.pairs.rules import Rules
from graphgait.features.pairs.time_features import HISTORY
from graphgait.graph import Graph
from graphgait.storage.records import Record
from graphgait.tasks.links.ranker import Ranker
from graphgait.tasks.links.relation_search import POPULAR
from graphgait.tasks.links.search import NARROW, Breadth, Ranking

#: Up to this many nodes, every pair is scored.
ALL_PAIRS = 400


def ranker_inputs(index: PairIndex) -> Signals:
    """All features of a pair that is not linked."""
    return features.pair_features(index) | (
        time_features.new_pair_features(index) if index.clock else {}
    )


def untyped_inputs(index: PairIndex) -> Signals:
    """Those that a relation's ranker reads beside the relation's own."""
    return ranker_inputs(index) | (time_features.repeat_features(index) if index.clock else {})


def typed_inputs(index: PairIndex) -> Signals:
    """All features of a pair for one relation."""
    return untyped_inputs(index) | relation_features.relation_features(index)


def next_event_inputs(index: PairIndex) -> Signals:
    """Those of a log's `Learned.next_event`."""
    assert index.clock is not None
    return time_features.next_event_features(time_features.totals(index), index.clock)


def candidate_paths(index: PairIndex, wanted: tuple[str, ...] | None = None) -> dict[str, Vector]:
    """Those that are `wanted`, or else that the index can afford."""
    found = features.affordable_paths(index) if wanted is None else features.paths(index)
    found |= time_features.time_paths(index) if index.clock else {}
    return {name: own for name, own in found.items() if wanted is None or name in wanted}


def screen_inputs(index: PairIndex, paths: Mapping[str, Vector]) -> Signals:
    """The features that are cheap enough for all candidates."""
    signals = features.screen_features(index, paths)
    if index.clock:
        shares = time_features.path_features(index)
        signals |= {name: shares[f"{name}.share"] for name in time_features.time_paths(index)}
        signals |= time_features.target_features(index)
    return signals


def breadth_for(g: Graph, popular: int = 16) -> Breadth:
    """The fewer nodes ask, the wider each one's search."""
    if g.num_nodes <= ALL_PAIRS:
        return Breadth(Patience(2.0, g.num_nodes, 4096), g.num_nodes, 4096)
    most = affordable(2**25, g.num_left or g.num_nodes, 32, 4096)
    return Breadth(Patience(1.5, 11 + most // 32, most), popular, 4096)


@dataclass(frozen=True, eq=False)
class ByRelation(Record, tag="learned_relations"):
    """One ranker and one screen for all relations, and each relation's rules."""

    ranker: Ranker
    screen: Ranker
    rules: Rules

    def ranking(self, index: PairIndex, breadth: Breadth) -> Ranking:
        """The formulas of any relation."""
        return Ranking(
            self.ranker.signal(typed_inputs(index)),
            self.screen.signal(relation_features.screen_features(index)),
            list(relation_features.proposers(index).values()),
            replace(breadth, popular=max(breadth.popular, POPULAR)),
            excludes_links=False,
        )


@dataclass(frozen=True, eq=False)
class Learned(Record, tag="learned_links"):
    """It stays the same as the graph grows."""

    ranker: Ranker
    #: Imitates the ranker from a few cheap features. Without it, `closeness` stands in.
    screen: Ranker | None
    breadth: Breadth
    #: In a log, the ranker of the pairs that have had events.
    repeats: Ranker | None = None
    #: In a log, the ranker of a source's very next event.
    next_event: Ranker | None = None
    by_relation: ByRelation | None = None

    def ranking(self, index: PairIndex) -> Ranking:
        """Its formulas."""
        paths = candidate_paths(index, self.screen.inputs if self.screen else None)
        screen = (
            self.screen.signal(screen_inputs(index, paths))
            if self.screen
            else features.closeness(paths)
        )
        score, repeats = self.ranker.signal(ranker_inputs(index)), None
        if self.repeats is not None:
            score, again, _ = self.of_log(index)
            repeats = Ranking(again, again, [HISTORY], NARROW, excludes_links=False)
        return Ranking(score, screen, list(paths.values()), self.breadth, repeats=repeats)

    def of_log(self, index: PairIndex) -> tuple[Signal, Signal, Signal]:
        """The scores of a new pair and of a repeat, and how much of a pair's is `next_event`'s.

        That ranker takes over while the source is active. It reads no paths, so a new
        pair keeps at least its own odds, divided among the events that the source will have.
        """
        assert self.repeats is not None
        assert self.next_event is not None
        new = self.ranker.signal(ranker_inputs(index))
        again = self.repeats.signal(time_features.repeat_features(index))
        at_once = self.next_event.signal(next_event_inputs(index))
        share = time_features.liveness(index)
        divided = new - time_features.recent_events(index).log1p()
        is_raised = divided.is_below(at_once)
        new += (is_raised.choose(at_once, divided) - new) * share
        return new, again + (at_once - again) * share, HISTORY.entry().choose(1, is_raised) * share
