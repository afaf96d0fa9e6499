"""Learning from links that the user gives as examples of those to find, in place of hidden ones."""

from dataclasses import replace

import numpy as np

from graphgait._core.messages import listing, warn
from graphgait.features.pairs.graphs import arc_keys, as_ends, as_keys, is_among
from graphgait.features.pairs.index import PairIndex
from graphgait.features.pairs.rules import Rules
from graphgait.features.pairs.triples import Triples, arcs_of
from graphgait.graph import Graph
from graphgait.graph.edge_table import EdgeTable
from graphgait.tasks.links import relation_training, training
from graphgait.tasks.links.learned import ByRelation, Learned

#: Fewer examples than this teach nothing.
FEWEST = 30


def _rows(g: Graph, examples: Graph) -> EdgeTable:
    """Those between two of the graph's nodes, in its numbers."""
    rows = examples.edge_table or EdgeTable(examples.nodes, *examples.arcs())
    rows = rows.renumbered(g.nodes, g.nodes.find(g.nodes.typed(examples.nodes)).astype(np.int32))
    if (is_unknown := (rows.src < 0) | (rows.dst < 0)).any():
        warn(f"{is_unknown.sum():,} examples are left out, as they have ids that are not nodes")
    return rows.take(np.flatnonzero(~is_unknown)).without_loops()


def _require_enough(count: int) -> None:
    if count < FEWEST:
        raise ValueError(
            f"the examples need at least {FEWEST} links that the graph lacks, not {count}"
        )


def _new_triples(index: PairIndex, rows: EdgeTable) -> Triples:
    names = () if rows.relations is None else rows.relations.levels
    unknown = [name for name in names if name not in index.relations]
    if unknown or not names:
        problem = f"the graph lacks {listing(unknown, 3)}" if names else "they have none"
        raise ValueError(f"the examples need relations of the graph, but {problem}")
    triples = Triples.of(rows, index.relations).distinct()
    nodes = np.unique(triples.src)
    known = arcs_of(index, nodes)
    both = triples.joined(known._replace(src=nodes[known.src]))
    order, is_first = both.order()
    alone = order[is_first & np.append(is_first[1:], True)]
    return both.take(alone[alone < len(triples.src)])


def learn(g: Graph, index: PairIndex, examples: Graph, rng: np.random.Generator) -> Learned:
    """`index` is that of the whole graph."""
    rows = _rows(g, examples)
    keys = np.unique(arc_keys(np.column_stack([rows.src, rows.dst]), g.directed))
    keys = keys[~is_among(keys, as_keys(*g.arcs()))]
    src, dst = as_ends(np.append(as_keys(*g.arcs()), keys))
    with_them = g.with_edges(src, dst)
    learned = training.fitted(g, [training.examples_of(with_them, index, keys, rng)], rng)
    if not relation_training.is_needed(g, g.relations):
        _require_enough(len(keys) // (2 - g.directed))
        return learned
    triples, rules = _new_triples(index, rows), Rules.mine(index, rng)
    _require_enough(len(triples.src))
    (typed,) = relation_training.examples_for(index, triples, training.EXAMPLES, rng, rules)
    return replace(learned, by_relation=ByRelation(*training.fit_rankers(typed, rng), rules))
