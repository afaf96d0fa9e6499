"""What a node's edges carry: their amounts, signs, categories and times, summed up for the node."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from graphgait._core import linalg
from graphgait._core.checks import Array
from graphgait._core.messages import listing
from graphgait.data.table import Categories, Numbers
from graphgait.features.nodes.base import Inputs, Part
from graphgait.features.preparation import Levels
from graphgait.graph import Graph
from graphgait.graph.adjacency import typical_weight
from graphgait.graph.edge_table import EdgeTable

#: So many of the commonest relations are summed up apart, and so many levels of a category counted.
RELATIONS, LEVELS = 6, 12
#: Of more numeric columns than this, such as an embedding's, only the means are taken.
FEW_COLUMNS = 8
#: The quantiles between which a summary is mapped to normal scores. They are denser in the tails.
KNOTS = special.ndtr(np.linspace(-3.3, 3.3, 45))

Summaries = Iterator[tuple[str, Array]]


def has_edge_columns(g: Graph) -> bool:
    """Whether its edge table has anything to sum up."""
    rows = g.edge_table
    return rows is not None and any(
        c is not None for c in (rows.features, rows.times, rows.weights)
    )


def _rows(g: Graph, directed: bool) -> EdgeTable:
    """A row for each arc or event. Without direction, each comes from both its ends."""
    rows = g.edge_table or EdgeTable(g.nodes, *g.arcs(), g.weights, directed=True)
    is_one_way = g.directed or g.edge_table is not None
    is_needed = not directed if g.directed else is_one_way
    return rows.as_arcs(np.zeros(len(rows), bool)) if is_needed else rows


def _columns(g: Graph, rows: EdgeTable) -> tuple[dict[str, Array], dict[str, Categories]]:
    """The numeric columns by name, and those of categories."""
    groups = rows.features.columns if rows.features else ()
    numbers = {} if rows.weights is None else {"weight": rows.weights / typical_weight(g)}
    for group in (group for group in groups if isinstance(group, Numbers)):
        names = group.names or [f"column {len(numbers) + c}" for c in range(group.values.shape[1])]
        numbers |= dict(zip(names, group.values.T, strict=True))
    return numbers, {group.name: group for group in groups if isinstance(group, Categories)}


def _commonest(column: Categories, count: int) -> Levels:
    sizes = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:]
    ranked = sorted(np.flatnonzero(sizes > 1).tolist(), key=lambda c: (-sizes[c], column.levels[c]))
    return Levels(column.name, tuple(column.levels[code] for code in ranked[:count]))


class _ByNode:
    """Reductions over each node's rows. A node that has none gets NaN."""

    def __init__(self, owners: Array, num_nodes: int) -> None:
        self.owners, self.num_nodes = owners, num_nodes
        self.count = np.bincount(owners, minlength=num_nodes).astype(float)

    def where(self, is_kept: Array) -> _ByNode:
        return self if is_kept.all() else _ByNode(self.owners[is_kept], self.num_nodes)

    def sum(self, values: Array) -> Array:
        return np.bincount(self.owners, values, self.num_nodes)

    def mean(self, values: Array) -> Array:
        return self.sum(values) / np.where(self.count > 0, self.count, np.nan)

    def deviation(self, values: Array) -> Array:
        return np.sqrt(self.mean(np.square(values - self.mean(values)[self.owners])))

    def largest(self, values: Array) -> Array:
        found = np.full(self.num_nodes, -np.inf)
        np.maximum.at(found, self.owners, values)
        return np.where(self.count > 0, found, np.nan)


def _of_numbers(by_node: _ByNode, values: Array, in_full: bool) -> Summaries:
    by_node, values = by_node.where(np.isfinite(values)), values[np.isfinite(values)].astype(float)
    yield "mean", by_node.mean(values)
    if in_full:
        yield "sum", by_node.sum(values)
        yield "deviation", by_node.deviation(values)
        yield "minimum", -by_node.largest(-values)
        yield "maximum", by_node.largest(values)
        logarithms = (
            np.arcsinh(values / (np.median(np.abs(values)) / 10 + 1e-30)) if len(values) else values
        )
        yield "mean logarithm", by_node.mean(logarithms)
        excess = by_node.sum(logarithms - logarithms.sum() / max(len(values), 1))
        yield "excess over chance", excess / np.sqrt(by_node.count + 1)
        yield "share below 0", by_node.mean(values < 0)
        yield "count below 0", by_node.sum(values < 0)


def _of_times(by_node: _ByNode, times: Array) -> Summaries:
    by_node, times = by_node.where(~np.isnan(times)), times[~np.isnan(times)]
    if has_dates := times.dtype.kind == "M":
        times = (times - np.datetime64("1970-01-05")) / np.timedelta64(1, "D")  # a Monday
    ages = (times.max(initial=times.min() if len(times) else 0) - times).astype(float)
    oldest, newest = by_node.largest(ages), -by_node.largest(-ages)
    yield from {
        "age of the first": oldest,
        "age of the last": newest,
        "span": oldest - newest,
    }.items()
    yield "mean age", by_node.mean(ages)
    yield "deviation", by_node.deviation(ages)
    order = np.lexsort((ages, by_node.owners))
    is_next = np.diff(by_node.owners[order]) == 0
    between = _ByNode(by_node.owners[order][1:][is_next], by_node.num_nodes)
    gaps = np.diff(ages[order])[is_next]
    yield "shortest gap", -between.largest(-gaps)
    yield "typical gap", between.mean(np.sqrt(np.sqrt(gaps)))
    usual = np.median(gaps) if len(gaps) else 0
    short = between.sum((gaps < usual / 3) - np.count_nonzero(gaps < usual / 3) / max(len(gaps), 1))
    yield "excess of short gaps", short / np.sqrt(between.count + 1)
    yield "burstiness", between.deviation(gaps) / (between.mean(gaps) + 1e-30)
    if has_dates:
        for quarter in range(4):
            yield f"share from {6 * quarter}:00", by_node.mean(times % 1 * 4 // 1 == quarter)
        yield "share on weekends", by_node.mean(times % 7 >= 5)


@dataclass(frozen=True, eq=False)
class EdgeColumns(Part, tag="part.edges"):
    """Summaries of the edge table's columns, by direction and relation, as normal scores."""

    name = "edges"

    directed: bool
    numbers: tuple[str, ...]
    categories: tuple[Levels, ...]
    relations: tuple[str, ...]
    has_times: bool
    #: Those of the summaries that varied.
    names: tuple[str, ...]
    #: For each, its values at the `KNOTS`; and their scores.
    knots: Array
    scores: Array

    def __post_init__(self) -> None:
        self.require_shapes(knots=(len(self.names), None), scores=self.knots.shape)

    def _summaries(self, g: Graph) -> Summaries:
        rows = _rows(g, self.directed)
        numbers, words = _columns(g, rows)
        numbers.setdefault("weight", np.ones(len(rows)))
        missing = [name for name in self.numbers if name not in numbers]
        missing += [own.name for own in self.categories if own.name not in words]
        missing += ["time"] * (self.has_times and rows.times is None)
        missing += ["relation"] * (bool(self.relations) and rows.relations is None)
        if missing:
            raise ValueError(
                f"this model reads the edges' {listing(missing)}, which the graph lacks"
            )
        sides = (
            {"edges out": rows.src, "edges in": rows.dst} if self.directed else {"edges": rows.src}
        )
        is_few = len(self.numbers) <= FEW_COLUMNS
        for side, owners in sides.items():
            by_node = _ByNode(owners, g.num_nodes)
            yield f"{side}: count", by_node.count
            for name in self.numbers:
                for kind, values in _of_numbers(by_node, numbers[name], is_few):
                    yield f"{side}, {name}: {kind}", values
            for column in self.categories:
                places = words[column.name].places_in(column.levels)
                for place, level in enumerate(column.levels):
                    yield f"{side}, {column.name}: share of {level}", by_node.mean(places == place)
            for kind, values in _of_times(by_node, rows.times) if self.has_times else ():  # type: ignore[arg-type]
                yield f"{side}, time: {kind}", values
            places = rows.relations.places_in(self.relations) if rows.relations else owners[:0]
            for place, relation in enumerate(self.relations):
                own = by_node.where(is_own := places == place)
                yield f"{side}, {relation}: count", own.count
                for name in self.numbers if is_few else ():
                    for kind, values in _of_numbers(own, numbers[name][is_own], True):
                        if kind in ("mean", "sum", "maximum"):
                            yield f"{side}, {relation}, {name}: {kind}", values

    @classmethod
    def fit(cls, inputs: Inputs, width: int, rng: np.random.Generator) -> tuple[Self, Array]:
        g = inputs.graph
        rows = g.edge_table or _rows(g, g.directed)
        numbers, words = _columns(g, rows)
        categories = tuple(_commonest(column, LEVELS) for column in words.values())
        relations = _commonest(rows.relations, RELATIONS).levels if len(g.relations) > 1 else ()  # type: ignore[arg-type]
        nothing = np.zeros((0, len(KNOTS)))
        part = cls(
            g.directed,
            tuple(numbers),
            categories,
            relations,
            rows.times is not None,
            (),
            nothing,
            nothing,
        )
        names: list[str] = []
        knots, scores, columns = [], [], []
        for name, values in part._summaries(g):
            sample = np.sort(inputs.sample(values[:, None])[:, 0])
            sample = sample[~np.isnan(sample)]
            if not names or (len(sample) and sample[0] < sample[-1]):
                own = sample[(KNOTS * len(sample)).astype(int)]
                middles = (sample.searchsorted(own) + sample.searchsorted(own, "right")) / 2
                names.append(name)
                knots.append(own)
                scores.append(_scores_at(own, special.ndtri(middles / len(sample))))
                columns.append(_scored(values, knots[-1], scores[-1]))
        part = replace(part, names=tuple(names), knots=np.array(knots), scores=np.array(scores))
        return part, _block(columns)

    def transform(self, inputs: Inputs) -> Array:
        places, columns = {name: place for place, name in enumerate(self.names)}, {}
        for name, values in self._summaries(inputs.graph):
            if name in places:
                columns[name] = _scored(values, self.knots[places[name]], self.scores[places[name]])
        if missing := [name for name in self.names if name not in columns]:
            raise ValueError(f"this model reads {missing[0]!r}, for which the times must be dates")
        return _block([columns[name] for name in self.names])

    @property
    def width(self) -> int:
        return len(self.names)


def _scores_at(knots: Array, normal: Array) -> Array:
    """Halfway between normal scores, which tame any skew, and standard scores, which keep the gap
    between the bulk and a few odd nodes."""
    low, middle, high = np.interp([0.16, 0.5, 0.84], KNOTS, knots)
    return (
        normal if low == high else (normal + (2 * (knots - middle) / (high - low)).clip(-6, 6)) / 2
    )


def _scored(values: Array, knots: Array, scores: Array) -> Array:
    return np.nan_to_num(np.interp(values, knots, scores)).astype(np.float32)


def _block(columns: list[Array]) -> Array:
    scale = np.float32(len(columns) ** -0.5)
    return linalg.by_blocks(
        len(columns[0]),
        len(columns),
        lambda rows: np.column_stack([c[rows] for c in columns]) * scale,
    )
