"""What a node is in a typed graph: its relations, their ends, and what those ends are."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from graphgait._core import checks, linalg
from graphgait._core.checks import Array, Matrix
from graphgait._core.messages import warn
from graphgait.features.nodes.base import SAMPLE_ROWS, Inputs, Part, unit_scale
from graphgait.features.pairs.graphs import as_ends, as_keys, is_among, run_starts
from graphgait.features.pairs.tables import Rows
from graphgait.features.pairs.triples import Triples
from graphgait.features.projection import Projection
from graphgait.graph import Graph

#: So many of the commonest facts count. A fact is a relation with its end, such as "made by Ash".
FACTS = 4096
#: The principal components of a node's relations and facts; and those of its features that its
#: neighbours also see.
COMPONENTS, FEATURES = 48, 16
#: The means over each relation are added into this many columns, each from one of a few offsets and
#: with signs of its own. So time and memory do not grow with the number of relations.
RING, OFFSETS = 128, 8


def _arcs(g: Graph, relations: tuple[str, ...]) -> tuple[Triples, Array]:
    """Each node's arcs by code, and for each the number that its node has of that code."""
    if g.edge_table is None or not g.relations:
        raise ValueError("this model reads the edges' relations, which the graph lacks")
    triples = Triples.of(g.edge_table, relations)
    if (is_unknown := triples.codes < 0).any():
        warn(f"{is_unknown.sum():,} edges have relations that the fit had not, and count as plain")
    arcs = (
        triples.take(~is_unknown).from_both_ends(not g.directed and g.num_left is None).distinct()
    )
    if not g.directed and g.num_left is None:
        arcs = arcs.take(arcs.codes % 2 == 0)
    runs = run_starts(arcs.src, arcs.codes).cumsum() - 1
    return arcs, np.bincount(runs)[runs].astype(np.float32)


@dataclass(frozen=True, eq=False)
class Relations(Part, tag="part.relations"):
    """The components of a node's relations and facts, and its neighbours' means by relation."""

    name = "relations"
    is_anchored = True

    relations: tuple[str, ...]
    #: Each fact's code, and its node in the fitted graph.
    fact_codes: Array
    fact_nodes: Array
    projection: Projection
    #: For each code, its offset and its sign; and for each offset, the signs of its columns.
    offsets: Array
    signs: Array
    column_signs: Array
    #: Those of the components, of the features, and of the means.
    scales: tuple[float, ...]

    def __post_init__(self) -> None:
        self.require_shapes(fact_nodes=self.fact_codes.shape, column_signs=(OFFSETS, None))
        self.require_shapes(offsets=(2 * len(self.relations),), signs=self.offsets.shape)

    @staticmethod
    def _described(n: int, codes: int, arcs: Triples, sizes: Array, facts: Array) -> Matrix:
        """A row for each node: the logarithms of its counts, and each relation's facts at length 1.
        `facts` are keys."""
        order, keys = np.argsort(facts), as_keys(arcs.codes, arcs.dst)
        is_first, is_fact = run_starts(arcs.src, arcs.codes), is_among(keys, facts[order])
        columns = arcs.codes[is_first], codes + order[facts[order].searchsorted(keys[is_fact])]
        values = np.log1p(sizes[is_first]) / 2, sizes[is_fact] ** -0.5
        rows = np.append(arcs.src[is_first], arcs.src[is_fact])
        return Rows.of_entries(n, rows, np.concatenate(columns), np.concatenate(values)).to_scipy(
            codes + len(facts)
        )

    @classmethod
    def fit(cls, inputs: Inputs, width: int, rng: np.random.Generator) -> tuple[Self, Array]:
        g, codes = inputs.graph, 2 * len(inputs.graph.relations)
        arcs, sizes = _arcs(g, g.relations)
        keys, holders = np.unique(as_keys(arcs.codes, arcs.dst), return_counts=True)
        facts = keys[
            np.argsort(-holders, kind="stable")[: min(FACTS, np.count_nonzero(holders > 1))]
        ]
        described = cls._described(g.num_nodes, codes, arcs, sizes, facts)
        sample = described[np.sort(rng.permutation(g.num_nodes)[:SAMPLE_ROWS])]
        mean, _, axes = linalg.principal_axes(sample, COMPONENTS, rng)
        ranks = np.argsort(np.argsort(-np.bincount(arcs.codes, minlength=codes), kind="stable"))
        signs = rng.choice(np.float32([-1, 1]), codes)
        column_signs = rng.choice(np.float32([-1, 1]), (OFFSETS, COMPONENTS + FEATURES))
        part = cls(
            g.relations,
            *as_ends(facts),
            Projection(mean, axes),
            ranks % OFFSETS,
            signs,
            column_signs,
            (),
        )
        own = linalg.project(described, mean, axes)
        of_features = (
            0.0 if inputs.x is None else 0.7 * unit_scale(inputs.sample(inputs.x[:, :FEATURES]))
        )
        part = replace(part, scales=(unit_scale(inputs.sample(own)), of_features))
        means = part._means(inputs, arcs, sizes, own)
        part = replace(part, scales=(*part.scales, unit_scale(inputs.sample(means))))
        return part, part._block(own, means)

    def transform(self, inputs: Inputs) -> Array:
        arcs, sizes = _arcs(inputs.graph, self.relations)
        nodes = (
            np.full(len(self.fact_nodes), -1)
            if inputs.known is None
            else inputs.known[self.fact_nodes]
        )
        facts, n = as_keys(self.fact_codes, nodes), inputs.graph.num_nodes
        described = self._described(n, len(self.signs), arcs, sizes, facts)
        own = linalg.project(described, self.projection.mean, self.projection.axes)
        return self._block(own, self._means(inputs, arcs, sizes, own))

    def _means(self, inputs: Inputs, arcs: Triples, sizes: Array, own: Array) -> Array:
        blocks, n = [own, *([inputs.features[:, :FEATURES]] if self.scales[1] else [])], len(own)
        signal = linalg.side_by_side(blocks, self.scales[: len(blocks)], slice(None))
        width, means = signal.shape[1], np.zeros((n, RING), np.float32)
        offsets, values = self.offsets[arcs.codes], self.signs[arcs.codes] / sizes
        for offset in np.unique(self.offsets).tolist():
            is_own = offsets == offset
            indptr = np.append(0, np.bincount(arcs.src[is_own], minlength=n).cumsum())
            found = linalg.times(
                checks.csr_array(values[is_own], arcs.dst[is_own], indptr, n), signal
            )
            found *= self.column_signs[offset, :width]
            first = offset * 5 * RING // OFFSETS % RING  # the two commonest hardly overlap
            before_wrap = min(width, RING - first)
            means[:, first : first + before_wrap] += found[:, :before_wrap]
            means[:, : width - before_wrap] += found[:, before_wrap:]
        return means

    def _block(self, own: Array, means: Array) -> Array:
        scales = [0.5**0.5 * self.scales[0], 0.5**0.5 * self.scales[2]]
        return linalg.by_blocks(
            len(own),
            self.width,
            lambda rows: linalg.side_by_side([own, means], scales, rows),
            compact=True,
        )

    @property
    def width(self) -> int:
        return self.projection.width + RING
