"""Answers from formulas on an index: the scores of pairs, and each node's best targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphgait._core.checks import Array
from graphgait.features.pairs.formulas import IS_LOOP, Links, Signal, Vector
from graphgait.features.pairs.index import PairIndex
from graphgait.features.pairs.programs import (
    NO_ROWS,
    Allowed,
    PairProgram,
    Patience,
    SearchProgram,
)
from graphgait.features.pairs.tables import Rows
from graphgait.features.pairs.time_features import HISTORY, trend
from graphgait.storage.records import Record
from graphgait.tasks.links.ranking import Scorer, best_first


@dataclass(frozen=True)
class Breadth(Record, tag="breadth"):
    """How widely a node's targets are searched for."""

    patience: Patience
    #: This many of the most popular nodes are candidates for every node.
    popular: int
    #: The same, if only some nodes may be answers.
    popular_among: int


#: In a log, the score of a self-loop that has had no event. None is ever proposed.
NEW_LOOP = -20.0
#: For a score that its first ranking follows exactly.
NARROW = Breadth(Patience(1, 0, 0), 0, 0)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The formulas of one way to rank. They hold no data, so they outlast an update."""

    score: Signal
    #: A cheap first ranking.
    screen: Signal
    #: The vectors whose nodes are candidates, beside the popular ones.
    proposers: Sequence[Vector]
    breadth: Breadth
    excludes_links: bool = True
    #: Whether it looks for nodes like the source, and so on its own side.
    is_similarity: bool = False
    #: In a log, the ranking of the pairs that have had events. It finds only those.
    repeats: Ranking | None = None

    @cached_property
    def of_pairs(self) -> PairProgram:
        """Scores pairs."""
        if self.repeats is None:
            return PairProgram([self.score])
        new = IS_LOOP.choose(NEW_LOOP, self.score)
        return PairProgram([HISTORY.entry().choose(self.repeats.score, new)])

    @cached_property
    def search(self) -> SearchProgram:
        """Finds the best targets."""
        linked = Links("arcs").pattern if self.excludes_links else None
        return SearchProgram(self.proposers, linked, self.screen, self.score)


class Targets:
    """The nodes of each side of an index, from the most popular down."""

    def __init__(self, index: PairIndex, popularity: Array | None = None) -> None:
        degrees = index.dense["receiver.degrees" if index.directed else "plain.degrees"]
        self.is_right = degrees.column("is_right") > 0
        if popularity is None and index.clock is not None:
            table, name = trend(index)
            popularity = index.dense[table].column(name)
        order = _descending(degrees.column("degree") if popularity is None else popularity)
        self.bipartite = index.bipartite
        self.by_side = [order[self.is_right[order] == side] for side in (False, True)]

    def allowed(self, side: bool, count: int, among: Array | None = None) -> Allowed:
        """The nodes of one side, or those of them that are `among` some."""
        popular = self.by_side[side]
        if among is None and not self.bipartite:
            return Allowed(popular, count)
        marks = self.is_right if side else self._is_left
        if among is not None:
            marks = marks & (np.bincount(among, minlength=len(marks)) > 0)
            popular = popular[marks[popular]]
        return Allowed(popular, count, marks.view(np.uint8))

    @cached_property
    def _is_left(self) -> Array:
        return ~self.is_right


def _descending(values: Array) -> Array:
    """A stable order of positive floats. NumPy sorts their 16-bit halves in linear time."""
    halves = ~np.ascontiguousarray(values, np.float32).view(np.uint16).reshape(-1, 2)
    return np.lexsort(halves.T).astype(np.int32)


@dataclass(frozen=True, eq=False)
class Numbering(Record, tag="numbering"):
    """An update adds its nodes at the index's end, so their *slots* there are not their numbers."""

    #: Each node's slot; None if it is the node's number.
    slots: Array | None = None

    @cached_property
    def _numbers(self) -> Array:
        """Each slot's node, and -1 for -1."""
        assert self.slots is not None
        numbers = np.full(len(self.slots) + 1, -1, np.int32)
        numbers[self.slots] = np.arange(len(self.slots))
        return numbers

    def to_slots(self, nodes: Array) -> Array:
        """From node numbers."""
        return nodes if self.slots is None else self.slots[nodes]

    def to_numbers(self, slots: Array) -> Array:
        """From slots."""
        return slots if self.slots is None else self._numbers[slots]


SAME_NUMBERS = Numbering()


class IndexScorer(Scorer):
    """A ranking on an index."""

    def __init__(
        self, index: PairIndex, ranking: Ranking, numbering: Numbering = SAME_NUMBERS
    ) -> None:
        self.index, self.ranking = index, ranking
        self.num_nodes, self.directed = index.size, index.directed
        self.to_slots, self.to_numbers = numbering.to_slots, numbering.to_numbers

    @cached_property
    def targets(self) -> Targets:
        """By slot."""
        return Targets(self.index)

    def scores(self, src: Array, dst: Array) -> Array:
        return self.ranking.of_pairs(self.index, self.to_slots(src), self.to_slots(dst))[:, 0]

    def sides(self, slots: Array) -> Array:
        """For each slot, whether its answers are on the right."""
        return self.targets.is_right[slots] ^ (self.index.bipartite > self.ranking.is_similarity)

    def allowed(self, side: bool, count: int, among: Array | None) -> Allowed:
        """The slots that may be answers."""
        return self.targets.allowed(side, count, among)

    def recommend(
        self,
        k: int,
        nodes: Array,
        among: Array | None = None,
        excluded: Rows = NO_ROWS,
        repeats: bool = False,
    ) -> tuple[Array, Array]:
        """`excluded` has a row for each of the nodes."""
        slots = self.to_slots(nodes)
        sides = self.sides(slots)
        if sides.all() or not sides.any():
            return self.best(self.index, slots, k, bool(sides.any()), among, excluded, repeats)
        found = np.empty((len(nodes), k), np.int32), np.empty((len(nodes), k), np.float32)
        for side in (False, True):
            (rows,) = np.nonzero(sides == side)
            own = self.best(self.index, slots[rows], k, side, among, excluded[rows], repeats)
            found[0][rows], found[1][rows] = own
        return found

    def best(
        self,
        index: PairIndex,
        slots: Array,
        k: int,
        side: bool,
        among: Array | None,
        excluded: Rows,
        repeats: bool = False,
    ) -> tuple[Array, Array]:
        """The best nodes of one side. `index` is its own, perhaps with one more node that asks."""
        breadth = self.ranking.breadth
        count = max(k, breadth.popular if among is None else breadth.popular_among)
        allowed = self.allowed(side, count, None if among is None else self.to_slots(among))
        excluded = replace(excluded, indices=self.to_slots(excluded.indices))
        allowed = allowed._replace(excluded=excluded)
        patience = replace(breadth.patience, most=max(breadth.patience.most, 3 * k))
        found, scores = self.ranking.search.best(index, slots, k, allowed, patience)
        if repeats and (again := self.ranking.repeats):
            known = again.search.best(index, slots, k, allowed._replace(num_popular=0), patience)
            found, scores = best_first(
                np.hstack([known[0], found]), np.hstack([known[1], scores]), k
            )
        return self.to_numbers(found), scores
