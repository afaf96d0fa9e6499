"""Learning to find a typed graph's hidden triples, with one ranker for all relations."""

import numpy as np

from graphgait._core import threads
from graphgait._core.checks import Array
from graphgait.features.named import NamedColumns
from graphgait.features.pairs import relation_features
from graphgait.features.pairs.content import Content
from graphgait.features.pairs.fitting import fit_index
from graphgait.features.pairs.graphs import as_ends, as_keys, is_among, stable_order
from graphgait.features.pairs.index import PairIndex
from graphgait.features.pairs.programs import PairProgram, SearchProgram, evaluated, rows_of
from graphgait.features.pairs.rules import Rules
from graphgait.features.pairs.triples import Triples, is_symmetric, with_relations
from graphgait.graph import Graph
from graphgait.tasks.links import training
from graphgait.tasks.links.learned import ByRelation, untyped_inputs
from graphgait.tasks.links.relation_search import POPULAR, Ends
from graphgait.tasks.links.training import EXAMPLES, HIDDEN_SHARE, Examples

MOST_ROUNDS = 4
#: The candidates that are sampled for each hidden triple.
HARD_NEGATIVES = 12


def is_needed(g: Graph, relations: tuple[str, ...]) -> bool:
    """One relation without direction is any link. `g` is as `for_links` gives it."""
    return len(relations) > (not g.directed)


def examples_for(
    index: PairIndex,
    hidden: Triples,
    most: float,
    rng: np.random.Generator,
    rules: Rules | None = None,
) -> list[Examples]:
    """For the sources of about `most` of the triples, as each end sees them. Unless the index is
    that of a log, it has none of them. The list is empty if they are all self-loops."""
    rules, ends = rules or Rules.mine(index, rng), Ends(index)
    hidden = hidden._replace(ticks=None).from_both_ends(is_symmetric(index)).distinct()
    if not len(hidden.src):
        return []
    questions, places = np.unique(as_keys(hidden.codes, hidden.src), return_inverse=True)
    is_asked = rng.random(len(questions)) * len(places) < most
    hidden = hidden.take(np.flatnonzero(is_asked[places] | (places == 0)))
    hidden = hidden.take(stable_order(hidden.codes))
    codes, starts = np.unique(hidden.codes, return_index=True)

    weight = relation_features.closeness(index)
    search = SearchProgram(list(relation_features.proposers(index).values()), None, weight, weight)
    typed, cheap = (
        relation_features.relation_features(index),
        relation_features.screen_features(index),
    )
    features = PairProgram([*typed.values(), *cheap.values()])

    def sample(job: tuple[int, Array, np.random.Generator]) -> tuple[Array, ...]:
        code, rows, rng = job
        data, edges = rules.on(index, code), as_keys(hidden.src[rows], hidden.dst[rows])
        nodes, allowed, arcs = np.unique(hidden.src[rows]), ends.allowed(code, POPULAR), edges
        if index.clock is None:
            known = rows_of(relation_features.ENDS, data, nodes)
            allowed = allowed._replace(excluded=known)
            arcs = np.union1d(edges, as_keys(nodes[known.owners()], known.indices))
        counts = len(edges), HARD_NEGATIVES
        keys, rates = training.sample(search, data, nodes, (edges, arcs), allowed, counts, rng)
        return keys, rates, is_among(keys, edges), features(data, *as_ends(keys))

    pieces = np.split(np.arange(len(hidden.src)), starts[1:])
    jobs = zip(codes.tolist(), pieces, rng.spawn(len(codes)), strict=True)
    keys, rates, is_edge, values = map(
        np.concatenate, zip(*threads.each(sample, jobs), strict=True)
    )
    untyped = evaluated(untyped_inputs(index), index, *as_ends(keys))
    examples = Examples(
        NamedColumns(
            (*typed, *untyped.names), np.hstack([values[:, : len(typed)], untyped.values])
        ),
        NamedColumns(tuple(cheap), values[:, len(typed) :].copy()),
        is_edge.astype(np.float32),
        -np.log(rates).astype(np.float32),
    )
    return [examples]


def fitted(pieces: list[Examples], index: PairIndex, rng: np.random.Generator) -> ByRelation:
    """The rankers of these examples, with the rules of the whole graph's index."""
    return ByRelation(*training.fit_rankers(training.joined(pieces), rng), Rules.mine(index, rng))


def _round(
    g: Graph, content: Content | None, share: float, rng: np.random.Generator
) -> tuple[Examples, list[Examples]]:
    """Hides some triples. Gives the examples of any link, and of each relation."""
    rows = g.edge_table
    assert rows is not None
    rows = rows.without_loops()
    triples = Triples.of(rows, g.relations)
    own = triples.unoriented(not g.directed and g.num_left is None)
    order, is_first = own.order()
    chosen = training.to_hide(np.array([own.src, own.dst])[:, order[is_first]], g.num_nodes, rng)
    is_hidden = np.empty(len(order), bool)
    is_hidden[order] = chosen[is_first.cumsum() - 1]

    kept = rows.take(np.flatnonzero(~is_hidden))
    rest = g.with_edges(kept.src, kept.dst, kept.weights)
    index = fit_index(rest, content, g.num_nodes, rng)
    index = with_relations(index, triples.take(~is_hidden), g.relations)
    lost = np.setdiff1d(as_keys(*g.arcs()), as_keys(*rest.arcs()), assume_unique=True)
    untyped = training.examples_of(g, index, lost[np.not_equal(*as_ends(lost))], rng)
    return untyped, examples_for(index, triples.take(is_hidden), share * EXAMPLES, rng)


def all_examples(
    g: Graph, content: Content | None, rng: np.random.Generator
) -> tuple[list[Examples], list[Examples]]:
    """Those for the model of any link, and those for `fitted`."""
    rounds = int(np.clip(EXAMPLES // (2 * HIDDEN_SHARE * g.num_edges), 1, MOST_ROUNDS))
    pieces = threads.each(lambda own: _round(g, content, 1 / rounds, own), rng.spawn(rounds))
    untyped, typed = zip(*pieces, strict=True)
    return list(untyped), [examples for own in typed for examples in own]
