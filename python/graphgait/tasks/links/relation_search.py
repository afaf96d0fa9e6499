"""Answers for one relation of a typed graph, among the nodes that can stand at its end."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from graphgait._core.checks import Array
from graphgait.features.pairs import relation_features
from graphgait.features.pairs.index import PairIndex
from graphgait.features.pairs.programs import NO_ROWS, Allowed, rows_of
from graphgait.features.pairs.rules import Rules, asking
from graphgait.features.pairs.tables import Rows
from graphgait.features.pairs.triples import is_symmetric
from graphgait.tasks.links.search import IndexScorer, Numbering, Ranking, Targets

#: So many of a relation's commonest ends are candidates for every source.
POPULAR = 128


class Ends:
    """Which nodes can stand at each relation's ends: those of the types that do.

    Without types, two nodes are of one kind if they stand at the same end of any relation, or if a
    chain of such nodes joins them. A node without edges may then be of any kind.
    """

    def __init__(self, index: PairIndex, types: Array | None = None) -> None:
        """`types` has each slot's."""
        from scipy.sparse.csgraph import connected_components

        n, codes = index.size, 2 * len(index.relations)
        counts = index.sparse["typed.counts"].take(np.arange(n))
        #: For each code, the nodes that have it and how often.
        self.by_code = Rows.of_entries(codes, counts.indices, counts.owners(), counts.weights)
        self.is_free = (counts.lengths == 0) & (types is None)
        if types is None:
            links = Rows.concatenate(
                [replace(counts, indices=counts.indices + n), counts[n + np.arange(codes)]]
            )
            types = connected_components(links.to_scipy(n + codes), directed=False)[1][:n]
        self.kinds, self.targets = types, Targets(index)

    def can_start(self, code: int) -> Array:
        """Whether each slot can."""
        is_kind = np.zeros(self.kinds.max() + 1, bool)
        is_kind[self.kinds[self.by_code[np.array([code])].indices]] = True
        return is_kind[self.kinds] | self.is_free

    def allowed(self, code: int, count: int, among: Array | None = None) -> Allowed:
        """Those that can be its end: the commonest first, and then by their degrees."""
        marks, own = self.can_start(code ^ 1), self.by_code[np.array([code ^ 1])]
        if among is not None:
            marks &= np.bincount(among, minlength=len(marks)) > 0
        is_other = np.ones(len(marks), bool)
        is_other[own.indices] = False
        others = [nodes[is_other[nodes]] for nodes in self.targets.by_side]
        popular = np.concatenate([own.indices[np.argsort(-own.weights, kind="stable")], *others])
        if not marks[popular].any():  # a relation whose edges are all hidden
            marks |= among is None
        return Allowed(popular[marks[popular]], count, marks.view(np.uint8))


class RelationScorer(IndexScorer):
    """A ranking on an index, for one relation's code. Without `rules` it is one that knows none."""

    def __init__(
        self,
        index: PairIndex,
        ranking: Ranking,
        numbering: Numbering,
        ends: Ends,
        code: int,
        rules: Rules | None,
    ) -> None:
        self.ends, self.code, self.rules = ends, code, rules
        super().__init__(self.asking(index), ranking, numbering)
        self.targets, self.directed = ends.targets, not is_symmetric(index)

    def asking(self, index: PairIndex) -> PairIndex:
        """With what this relation's formulas read."""
        return asking(index, self.code) if self.rules is None else self.rules.on(index, self.code)

    @cached_property
    def can_start(self) -> Array:
        """By slot."""
        return self.ends.can_start(self.code)

    def sides(self, slots: Array) -> Array:
        return self.can_start[slots]

    def allowed(self, side: bool, count: int, among: Array | None) -> Allowed:
        return self.ends.allowed(self.code, count, among)

    def best(
        self,
        index: PairIndex,
        slots: Array,
        k: int,
        side: bool,
        among: Array | None,
        excluded: Rows = NO_ROWS,
        repeats: bool = False,
    ) -> tuple[Array, Array]:
        """`side` is whether the nodes can start this relation."""
        if not side:
            return np.full((len(slots), k), -1, np.int32), np.full(
                (len(slots), k), np.nan, np.float32
            )
        index = self.asking(index)
        if not repeats and not self.ranking.excludes_links:
            known = rows_of(relation_features.ENDS, index, slots)
            ends = np.concatenate([excluded.indices, self.to_numbers(known.indices)])
            excluded = Rows.of_entries(
                len(slots), np.append(excluded.owners(), known.owners()), ends, None
            )
        return super().best(index, slots, k, side, among, excluded, repeats)
