"""A typed graph's relations in a link model's index.

Relation `r` has the *code* `2r`, and against its direction `2r + 1`.

| Matrix | A node's row |
| --- | --- |
| `typed.relations`, `typed.ends` | Its arcs by code and then by end; in a log, with the last tick |
| `typed.counts` | How many arcs it has of each code |
| `typed.last` | In a log, the last tick of each code |
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphgait._core.checks import Array
from graphgait.features.pairs.graphs import as_keys, run_starts, stable_order
from graphgait.features.pairs.index import PairIndex
from graphgait.features.pairs.tables import Rows, Sparse
from graphgait.graph.edge_table import EdgeTable


class Triples(NamedTuple):
    """Arcs with relations."""

    src: Array
    codes: Array
    dst: Array
    #: In a log, on its `Clock`.
    ticks: Array | None = None

    @classmethod
    def of(cls, rows: EdgeTable, relations: tuple[str, ...], ticks: Array | None = None) -> Triples:
        """A table's rows, which have no other relations than these."""
        assert rows.relations is not None
        codes = 2 * rows.relations.places_in(relations).astype(np.int32)
        return cls(rows.src, codes, rows.dst, ticks)

    def take(self, rows: Array) -> Triples:
        """Some of them."""
        ticks = None if self.ticks is None else self.ticks[rows]
        return Triples(self.src[rows], self.codes[rows], self.dst[rows], ticks)

    def joined(self, other: Triples) -> Triples:
        """These, and then the others."""
        src, codes, dst = map(np.concatenate, zip(self[:3], other[:3], strict=True))
        if self.ticks is None or other.ticks is None:
            return Triples(src, codes, dst)
        return Triples(src, codes, dst, np.concatenate([self.ticks, other.ticks]))

    def from_both_ends(self, symmetric: bool) -> Triples:
        """Each one as both its ends see it, but for self-loops. If they are `symmetric`, a
        relation is also its own reverse."""
        own = self.take(self.src != self.dst)
        both = own.joined(Triples(own.dst, own.codes ^ 1, own.src, own.ticks))
        return both.joined(both._replace(codes=both.codes ^ 1)) if symmetric else both

    def unoriented(self, symmetric: bool) -> Triples:
        """If they are `symmetric`, with the lower node first, so that equal ones look alike."""
        if not symmetric:
            return self
        return self._replace(src=np.minimum(self.src, self.dst), dst=np.maximum(self.src, self.dst))

    def order(self) -> tuple[Array, Array]:
        """Their places by source, code and end; and whether each of those differs from the last."""
        order = np.argsort(as_keys(self.codes, self.dst))
        order = order[stable_order(self.src[order])]
        return order, run_starts(*(column[order] for column in self[:3]))

    def distinct(self) -> Triples:
        """In that order, each with its last tick."""
        order, is_first = self.order()
        if self.ticks is None or not len(order):
            return self.take(order[is_first])
        last = np.maximum.reduceat(self.ticks[order], np.flatnonzero(is_first))
        return self.take(order[is_first])._replace(ticks=last)


def is_symmetric(index: PairIndex) -> bool:
    """Whether its relations have no direction. In a bipartite graph they have their rows'."""
    return not (index.directed or index.bipartite)


def _rows(height: int, arcs: Triples) -> dict[str, Rows]:
    """The matrices of this module, from arcs whose sources are rows."""
    src, codes, dst, ticks = arcs.distinct()
    ticks = None if ticks is None else ticks.astype(np.float32)
    relations = Rows.of_lengths(np.bincount(src, minlength=height), codes.astype(np.int32), None)
    (starts,) = np.nonzero(run_starts(src, codes))
    sizes = np.diff(starts, append=len(src)).astype(np.float32)
    counts = Rows.of_lengths(
        np.bincount(src[starts], minlength=height), relations.indices[starts], sizes
    )
    ends = Rows(relations.indptr, dst.astype(np.int32), ticks)
    found = {"typed.relations": relations, "typed.ends": ends, "typed.counts": counts}
    if ticks is not None:
        last = np.maximum.reduceat(ticks, starts) if len(starts) else ticks
        found["typed.last"] = replace(counts, values=last)
    return found


def with_relations(index: PairIndex, triples: Triples, relations: tuple[str, ...]) -> PairIndex:
    """With all matrices of this module."""
    found = _rows(index.size, triples.from_both_ends(is_symmetric(index)))
    index = index.having({name: Sparse.of(rows) for name, rows in found.items()})
    return replace(index, relations=relations, columns=max(index.columns, 2 * len(relations)))


def arcs_of(index: PairIndex, nodes: Array) -> Triples:
    """These nodes' arcs. Each has its node's place for its source."""
    relations, ends = (index.sparse[f"typed.{name}"].take(nodes) for name in ("relations", "ends"))
    return Triples(ends.owners(), relations.indices, ends.indices, ends.values)


def with_triples(index: PairIndex, triples: Triples, only: int | None = None) -> PairIndex:
    """With more. `only` is as for `updates.with_arcs`."""
    new = triples.from_both_ends(is_symmetric(index))
    new = new if only is None else new.take(new.src == only)
    nodes, rows = np.unique(new.src, return_inverse=True)
    for name, own in _rows(
        len(nodes), arcs_of(index, nodes).joined(new._replace(src=rows))
    ).items():
        index = index.replaced(name, nodes, own)
    return index
