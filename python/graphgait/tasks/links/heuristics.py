"""The classic scores, which learn nothing. They are exact, and ignore weights and self-loops."""

from graphgait.features.pairs.features import REVERSED_ARCS, counted, unweighted
from graphgait.features.pairs.formulas import EXACT, Signal
from graphgait.features.pairs.graphs import undirected_graphs
from graphgait.features.pairs.index import COUNTS, PairIndex
from graphgait.features.pairs.relation_features import POPULARITY
from graphgait.graph import Graph
from graphgait.graph.adjacency import Weighting
from graphgait.tasks.links.search import NARROW, IndexScorer, Ranking

HEURISTICS = ("common_neighbours", *COUNTS, "popularity", "reciprocity")
METHODS = ("learned", *HEURISTICS)
#: What `popularity` is for one relation.
COMMONEST_ENDS = Ranking(POPULARITY, POPULARITY, [], NARROW, excludes_links=False)


def _at_least_half(degree: Signal) -> Signal:
    """In a product of degrees, a node without links would otherwise find all others equal."""
    return degree.choose(degree, 0.5)


def ranking_of(index: PairIndex, method: str) -> Ranking:
    """The one of `HEURISTICS` that has this name."""
    if method == "popularity":
        roles = index.roles[1:] or ["plain", "plain"]
        out, into = (index.column(f"{role}.degrees", "degree") for role in roles)
        score = _at_least_half(out.of_source) * _at_least_half(into.of_target)
        return Ranking(score, score, [], NARROW)
    if method == "reciprocity":
        if not index.directed:
            raise ValueError("reciprocity needs a directed graph")
        score = REVERSED_ARCS.row.entry()
        return Ranking(score, score, [REVERSED_ARCS.row], NARROW)
    links = unweighted(index)
    inner = counted(index, links.row, method)
    if index.bipartite:  # its pairs share no neighbour, so paths of three steps count
        inner = counted(index, inner.times(links, EXACT).others(), method)
    reached = inner.times(links, EXACT)
    return Ranking(inner.inner(links), reached.entry(), [reached], NARROW)


def plain_index(g: Graph) -> PairIndex:
    """All that a heuristic reads."""
    return PairIndex.of_links(g, undirected_graphs(g), Weighting())


def heuristic(g: Graph, method: str) -> IndexScorer:
    """A heuristic on a graph."""
    index = plain_index(g)
    return IndexScorer(index, ranking_of(index, method))
