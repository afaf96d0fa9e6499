"""What a fitted link model holds: what it learned, which stays, and an index, which can grow."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from graphgait._core import messages, threads
from graphgait._core.nodes import Nodes
from graphgait.data.table import Table
from graphgait.features.pairs.content import Content, ContentEncoder
from graphgait.features.pairs.fitting import fit_index
from graphgait.features.pairs.graphs import for_links
from graphgait.features.pairs.index import PairIndex
from graphgait.features.pairs.rules import Rules
from graphgait.features.pairs.triples import Triples, with_relations
from graphgait.features.preparation import Preparation
from graphgait.graph import Graph
from graphgait.graph.graph import from_arrays
from graphgait.storage.records import Record
from graphgait.tasks.links import forecasting, given, heuristics, relation_training, training
from graphgait.tasks.links.learned import Learned
from graphgait.tasks.links.search import SAME_NUMBERS, Numbering, Ranking

#: Fewer edges than this teach nothing, so resource allocation stands in.
FEWEST_EDGES = 30


class StoredLinks(Record, ABC):
    """A link model as a file of any version has it."""

    @abstractmethod
    def current(self) -> LinkState:
        """In today's form."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LinkState(StoredLinks, tag="links"):
    """A fitted `LinkPredictor`."""

    nodes: Nodes
    numbering: Numbering = SAME_NUMBERS
    index: PairIndex
    method: str
    learned: Learned | None = None
    encoder: ContentEncoder | None = None
    #: Makes the values of a log's events from its edge features.
    edge_preparation: Preparation | None = None

    def __post_init__(self) -> None:
        self.require(self.method in heuristics.METHODS, f"the method {self.method!r}")
        self.require((self.learned is not None) == (self.method == "learned"), "what was learned")
        self.require(len(self.nodes) == self.index.size, "the number of nodes")
        slots = self.numbering.slots
        self.require(slots is None or slots.shape == (len(self.nodes),), "the slots")

    def current(self) -> LinkState:
        return self

    def ranking(self) -> Ranking:
        """The formulas of its method."""
        if self.learned is None:
            return heuristics.ranking_of(self.index, self.method)
        return self.learned.ranking(self.index)

    def relation_ranking(self) -> Ranking:
        """The formulas for any one relation."""
        if self.learned is not None and self.learned.by_relation is not None:
            return self.learned.by_relation.ranking(self.index, self.learned.breadth)
        if self.method == "popularity":
            return heuristics.COMMONEST_ENDS
        return replace(self.ranking(), excludes_links=self.learned is not None)

    @property
    def rules(self) -> Rules | None:
        """Those of its relations, if it learned any."""
        by_relation = None if self.learned is None else self.learned.by_relation
        return None if by_relation is None else by_relation.rules

    def describe(self, g: Graph) -> str:
        """What it was fitted on. `g` is its `graph`."""
        kinds = [f"{count:,} {name}" for name, count in g.nodes.counts.items()]
        nodes = f"{g.num_nodes:,} nodes" + (f" ({', '.join(kinds)})" if kinds else "")
        edges = "weighted " * (g.weights is not None) + ("arcs" if g.directed else "edges")
        used = {"features": "features" in self.index.dense, "times": self.index.clock is not None}
        used[f"{len(self.index.relations):,} relation(s)"] = bool(self.index.relations)
        inputs = " and ".join(name for name in used if used[name])
        return f"{nodes} and {g.num_edges:,} {edges}" + (f", with {inputs}" if inputs else "")

    def graph(self) -> Graph:
        """All its nodes and edges."""
        arcs, directed = self.index.sparse["arcs"], self.index.directed
        if self.numbering.slots is None and not len(arcs.changed):
            return from_arrays(*arcs.base.native(), directed, self.nodes)
        slots = self.numbering.to_slots(np.arange(len(self.nodes)))
        rows = arcs.take(slots)
        src, dst = rows.owners(), self.numbering.to_numbers(rows.indices)
        g = Graph.from_edges(src, dst, rows.values, directed, len(slots))
        return Graph(g.native, self.nodes)


def _usable_method(g: Graph, table: Table | None, method: str) -> str:
    """`method`, or the heuristic that stands in for it. It warns of all that goes unused."""
    num_edges = g.num_edges - g.num_self_loops
    if method == "learned" and num_edges < FEWEST_EDGES:
        method = "resource_allocation"
        messages.warn(
            f"learning links takes at least {FEWEST_EDGES} edges and the graph has {num_edges}, "
            "so it is ranked as with ",
            messages.Option("method", method),
        )
    inputs = {"the features": table, "the edge weights": g.weights}
    unused = [name for name, values in inputs.items() if values is not None]
    if method != "learned" and g.edge_table is not None and g.edge_table.times is not None:
        messages.note(f"the heuristic {method} does not use the times")
    if method != "learned" and unused:
        messages.warn(f"the heuristic {method} ignores {' and '.join(unused)}")
    return method


def _usable_log(g: Graph, rng: np.random.Generator) -> forecasting.Log | None:
    """The graph's events, if it has times that split them into a past and a future."""
    log = forecasting.log_of(g, rng)
    if log is None or ((cuts := log.cuts()) and log.before(cuts[0][0]).num_edges >= FEWEST_EDGES):
        return log
    messages.warn(
        "too few pairs come before the last tenth of the events, so the times are not used"
    )
    return None


def _with_relations(index: PairIndex, g: Graph) -> PairIndex:
    if g.edge_table is None or not g.relations:
        return index
    return with_relations(index, Triples.of(g.edge_table, g.relations), g.relations)


def _learned_and_index(
    g: Graph,
    log: forecasting.Log | None,
    content: Content | None,
    examples: Graph | None,
    rng: np.random.Generator,
) -> tuple[Learned, PairIndex]:
    """The index of the whole graph comes last, once those of the examples are freed."""

    def whole_index() -> PairIndex:
        if log is not None:
            return log.fit_index(content, rng)
        return _with_relations(fit_index(g.view(), content, g.num_nodes, rng), g)

    if examples is not None:
        return given.learn(g, index := whole_index(), examples, rng), index
    if log is not None:
        learned, typed = forecasting.learn(log, content, rng)
        index = whole_index()
    else:
        if relation_training.is_needed(g, g.relations):
            pieces, typed = relation_training.all_examples(g, content, rng)
        else:
            pieces, typed = training.all_examples(g.view(), content, rng), []
        train = partial(training.fitted, g.view(), pieces, *rng.spawn(1))
        learned, index = threads.beside(train, whole_index)
    by_relation = relation_training.fitted(typed, index, rng) if typed else None
    return replace(learned, by_relation=by_relation), index


def fit_state(
    g: Graph, table: Table | None, method: str, examples: Graph | None, rng: np.random.Generator
) -> LinkState:
    """Fits a model on a graph and its features."""
    g = for_links(g)
    method = _usable_method(g, table, method)
    log = _usable_log(g, rng) if method == "learned" else None
    if examples is not None and (log is not None or method != "learned"):
        raise ValueError("examples are for a learned model of a graph without times")
    if method != "learned":
        index = _with_relations(heuristics.plain_index(g.view()), g)
        return LinkState(nodes=g.nodes, index=index, method=method)
    encoder, content = ContentEncoder.fit(g.view(), table, rng)
    learned, index = _learned_and_index(g, log, content, examples, rng)
    return LinkState(
        nodes=g.nodes, index=index, method=method, learned=learned, encoder=encoder,
        edge_preparation=log.preparation if log else None,
    )  # fmt: skip
