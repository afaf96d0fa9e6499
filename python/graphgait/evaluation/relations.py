"""Scores the prediction of relations: each held-out triple's tail and head, among all nodes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphgait._core import checks, threads
from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Option, listing
from graphgait.data.table import Table
from graphgait.evaluation.link_metrics import rank_metrics
from graphgait.evaluation.scores import Scores, compared
from graphgait.features.pairs.graphs import as_ends, as_keys, is_among
from graphgait.features.pairs.tables import Rows
from graphgait.features.pairs.triples import Triples
from graphgait.graph import Graph, GraphLike, as_graph
from graphgait.graph.edge_table import EdgeTable, ticks_of
from graphgait.graph.graph import from_edge_table
from graphgait.inputs import graph_and_features
from graphgait.tasks.links.predictor import LinkPredictor

#: An answer that is not among so many counts as missed, which costs an MRR less than 0.003.
DEPTH = 100
#: As `LinkPredictor.recommend`, whose `among` is None.
Recommend = Callable[..., tuple[Array, Array]]


def _rows(g: Graph) -> EdgeTable:
    if g.edge_table is None or not g.relations:
        raise InputError("the edges have no relations; name their column with ", Option("relation"))
    return g.edge_table


def triples_in(g: Graph, other: Graph) -> Triples:
    """Another graph's triples, in the numbers and relations of one that has all their nodes."""
    if unknown := [name for name in other.relations if name not in g.relations]:
        raise ValueError(f"the graph lacks the relation {listing(unknown, 3)} of the given triples")
    return Triples.of(_rows(other).renumbered(g.nodes, g.nodes.find(other.nodes)), g.relations)


def _ranks_in(found: Array, scores: Array, rows: Array, answers: Array) -> Array:
    """Each answer's rank in its row, in which that row's other answers do not count."""
    keys = as_keys(np.arange(len(found))[:, None], found.clip(min=0))
    is_answer = is_among(keys, np.unique(as_keys(rows, answers))) & (found >= 0)
    rivals, ranks = np.where(is_answer, np.nan, scores), np.full(len(rows), np.inf)
    for place, (row, answer) in enumerate(zip(rows, answers, strict=True)):
        for score in scores[row, found[row] == answer]:
            if score != scores[row, -1]:  # or its ties may go on beyond the list
                ranks[place] = 1 + (rivals[row] > score).sum() + (rivals[row] == score).sum() / 2
    return ranks


def ranks(recommend: Recommend, g: Graph, test: Triples, known: Sequence[Triples]) -> Array:
    """The filtered rank of each test triple's tail, and then of each one's head."""
    asked = test.joined(Triples(test.dst, test.codes ^ 1, test.src))
    others = Triples.of(_rows(g), g.relations)
    for own in known:
        others = others.joined(own)
    others = others.from_both_ends(not g.directed and g.num_left is None)
    found = np.empty(len(asked.src))
    for code in np.unique(asked.codes).tolist():
        (places,), own = np.nonzero(asked.codes == code), others.take(others.codes == code)
        keys = np.setdiff1d(
            as_keys(own.src, own.dst), as_keys(asked.src[places], asked.dst[places])
        )
        barred = Rows.of_entries(g.num_nodes, *as_ends(keys), None)
        _, sources, counts = np.unique(asked.src[places], return_inverse=True, return_counts=True)
        sizes = np.log2(DEPTH + counts).astype(int)[sources]  # sources with many need long lists
        for group in (places[sizes == size] for size in np.unique(sizes)):
            nodes, rows = np.unique(asked.src[group], return_inverse=True)
            name = "~" * (code % 2) + g.relations[code // 2]
            exclude = barred[nodes].to_scipy(g.num_nodes)
            lists = recommend(DEPTH + int(np.bincount(rows).max()), nodes, name, None, exclude)
            found[group] = _ranks_in(*lists, rows, asked.dst[group])
    return found


def type_blind(g: Graph, x: Table | None, seed: int | None) -> Recommend:
    """A model of the graph without relations and direction, asked among the types that fit."""
    model, types = LinkPredictor(seed=seed).fit(g.view().to_undirected(), x), g.nodes.codes

    def recommend(k: int, nodes: Array, relation: str, among: Any, exclude: Any) -> Any:
        if types is not None:
            among = np.flatnonzero(np.isin(types, types[g.view(relation).indices]))
        return model.recommend(k, nodes, among=among, exclude=exclude)

    return recommend


def _split(g: Graph, share: float, seed: int | None) -> tuple[Graph, Triples, str]:
    """The rest, the distinct held-out triples, and how they were chosen."""
    rows, share = _rows(g), checks.real("share", share, 0, 1)
    triples = Triples.of(rows, g.relations)
    order, is_first = triples.unoriented(not g.directed and g.num_left is None).order()
    (starts,) = np.nonzero(is_first)
    ticks = np.random.default_rng(seed).permutation(len(starts))
    if rows.times is not None:
        every = ticks_of(rows.times)
        ticks = np.minimum.reduceat(every[order], starts)
    last = np.sort(ticks)[int((1 - share) * (len(ticks) - 1))]
    is_later = np.empty(len(rows), bool)
    is_later[order] = (ticks > last)[is_first.cumsum() - 1]
    is_later = is_later if rows.times is None else every > last
    test = triples.take(order[starts[ticks > last]])
    how = (
        f"{'a random' if rows.times is None else 'the newest'} {share:.0%} of the triples held out"
    )
    return (
        from_edge_table(rows.take(np.flatnonzero(~is_later))),
        test.take(test.src != test.dst),
        how,
    )


def score_relations(
    g: GraphLike,
    x: Any = None,
    *,
    test: GraphLike = None,
    known: GraphLike = None,
    share: float = 0.1,
    seed: int | None = 0,
    num_threads: int | None = None,
) -> Scores:
    """Scores `LinkPredictor` on held-out triples, by filtered `mrr` and `hits@k`.

    Each triple asks for its tail and for its head. The `baselines` are "commonest_ends" and
    "type_blind", and `groups` has the scores of each relation. See docs/relations.md.

    Args:
        g, x: As for `LinkPredictor.fit`. The graph must have relations.
        test: A graph of the triples to find. By default a `share` of those of `g` is held out: the
            newest if it has times, and else random ones.
        known: A graph of more true triples, such as a validation set. They are no rivals.
        share: The share that is held out without `test`.
        seed, num_threads: As for `LinkPredictor`.

    Example:
        >>> scores = gg.evaluation.score_relations(gg.synthetic.knowledge_graph(150, 900, 3))
        >>> scores.mean("mrr") > scores.baselines["commonest_ends"].mean("mrr")
        True
    """
    given = [as_graph(own) for own in (test, known) if own is not None]
    graph, table = graph_and_features(g, x)
    for more in given:
        grown = graph.with_nodes(more.nodes)
        graph, table = grown, table and table.take(graph.nodes.find(grown.nodes))
    others = [triples_in(graph, own) for own in given]
    if test is None:
        graph, asked, how = _split(graph, share, seed)
    else:
        asked, how = others[0], f"{len(others[0].src):,} given triples"
    if not len(asked.src):
        raise ValueError("there are no triples to test")

    with threads.using(num_threads):
        model = LinkPredictor(seed=seed).fit(graph, table)
        plain = from_edge_table(replace(_rows(graph), weights=None, times=None))
        methods = {
            "commonest_ends": LinkPredictor(method="popularity").fit(plain).recommend,
            "type_blind": type_blind(graph, table, seed),
        }
        own = ranks(model.recommend, graph, asked, others)
        baselines = {name: ranks(method, graph, asked, others) for name, method in methods.items()}

    def scores(is_chosen: Array, protocol: str) -> Scores:
        beside = {name: [rank_metrics(found[is_chosen])] for name, found in baselines.items()}
        return compared(protocol, [rank_metrics(own[is_chosen])], beside)

    codes = np.tile(asked.codes // 2, 2)
    groups = {
        graph.relations[code]: scores(codes == code, f"{count // 2:,} triples")
        for code, count in zip(*np.unique(codes, return_counts=True), strict=True)
    }
    protocol = f"{how}; filtered ranks of tails and heads among all nodes, down to {DEPTH}"
    return replace(scores(codes >= 0, protocol), groups=groups)
