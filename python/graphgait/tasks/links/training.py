"""Learning to tell hidden edges from the pairs that would compete with them.

Random negatives are too easy to teach a ranking, and hard negatives (the candidates) alone teach
nothing of distant pairs. So both are sampled, and each row's logit gets an offset for its sampling
rate. The network then learns the odds among all pairs.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from graphgait._core import linalg, threads
from graphgait._core.checks import Array
from graphgait.features.named import NamedColumns
from graphgait.features.pairs.content import Content
from graphgait.features.pairs.features import ARCS, closeness
from graphgait.features.pairs.fitting import fit_index
from graphgait.features.pairs.graphs import (
    arc_keys,
    as_ends,
    as_keys,
    is_among,
    proper_edges,
    without,
)
from graphgait.features.pairs.index import PairIndex
from graphgait.features.pairs.programs import Allowed, SearchProgram, evaluated
from graphgait.features.pairs.subgraph import Subgraph
from graphgait.features.pairs.tables import Rows
from graphgait.graph import Graph
from graphgait.tasks.links.learned import (
    Learned,
    breadth_for,
    candidate_paths,
    ranker_inputs,
    screen_inputs,
)
from graphgait.tasks.links.ranker import Ranker
from graphgait.tasks.links.search import Targets

#: The share of the edges that is hidden, and of the nodes that lose all theirs.
HIDDEN_SHARE, NEW_SHARE = 0.1, 0.01
#: Edges are hidden again until there are about this many examples, in at most so many rounds.
EXAMPLES, MOST_ROUNDS = 40_000, 12
#: The candidates that are sampled for each hidden arc, beside one random negative.
HARD_NEGATIVES = 8
#: The hidden units of the ranker, and of the screen.
UNITS, SCREEN_UNITS = 64, 8
#: Among near-certain pairs, those that count as non-edges are mostly edges that the graph lacks.
#: They teach no order, so this much of Adamic-Adar's logarithm gives one.
TIE_BREAK = 0.25


class Examples(NamedTuple):
    """Pairs to learn from."""

    features: NamedColumns
    screen_features: NamedColumns
    is_edge: Array
    #: The logarithm of how much likelier an edge was to be sampled than another such pair.
    offset: Array


def sample(
    search: SearchProgram,
    index: PairIndex,
    nodes: Array,
    keys: tuple[Array, Array],
    allowed: Allowed,
    counts: tuple[int, int],
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """The keys of some nodes' hidden edges, and of some pairs that are no arcs; and for each, the
    rate at which non-edges like it were sampled.

    `keys` are those edges and those arcs. `counts` are the random negatives, and the hard negatives
    for each of those.
    """
    (edges, arcs), (size, hard) = keys, counts
    each = -(-size // len(nodes))
    random = as_keys(nodes.repeat(each), rng.choice(allowed.popular, each * len(nodes)))
    src, dst = as_ends(np.sort(np.append(edges, random[~is_among(random, edges)])))
    asked = Rows(np.append(src.searchsorted(nodes), len(src)), dst)

    draws = hard * size / len(nodes), int(rng.integers(2**63))
    found = search.sample(index, nodes, asked, allowed, draws)
    owners = found.owners()
    pairs = as_keys(nodes[owners], found.indices)
    was_asked = np.arange(len(pairs)) - found.indptr[owners] < asked.lengths[owners]
    is_negative = ~is_among(pairs, arcs) & np.not_equal(*as_ends(pairs))
    is_kept = is_negative | (was_asked & is_among(pairs, edges))
    return pairs[is_kept], (found.weights + np.float32(each / len(allowed.popular)))[is_kept]


def examples_for(
    index: PairIndex,
    nodes: Array,
    edges: Array,
    arcs: Array,
    popular: int,
    rng: np.random.Generator,
    node_rates: Array | None = None,
) -> Examples:
    """For some ascending nodes. `edges` are the keys to find, and `arcs` all that are no negatives.
    `node_rates` are those at which the index's own nodes were sampled."""
    targets, samples = Targets(index), [(edges[:0], np.zeros(0, np.float32))]
    paths = candidate_paths(index)
    search = SearchProgram(list(paths.values()), ARCS, closeness(paths), closeness(paths))
    for is_right in (False, True):
        if len(own := nodes[targets.is_right[nodes] == is_right]):
            allowed = targets.allowed(index.bipartite and not is_right, popular)
            hidden = edges[is_among(as_ends(edges)[0], own)]
            counts = max(len(hidden), 500), HARD_NEGATIVES
            samples.append(sample(search, index, own, (hidden, arcs), allowed, counts, rng))
    keys, rates = map(np.concatenate, zip(*samples, strict=True))
    src, dst = as_ends(keys)
    rates = rates if node_rates is None else rates * node_rates[src] * node_rates[dst]
    features = evaluated(ranker_inputs(index), index, src, dst)
    cheap = evaluated(screen_inputs(index, paths), index, src, dst)
    is_edge = is_among(keys, edges).astype(np.float32)
    return Examples(features, cheap, is_edge, -np.log(rates).astype(np.float32))


def joined(pieces: Sequence[Examples]) -> Examples:
    """The rows of all."""
    features, cheap, is_edge, offset = zip(*pieces, strict=True)
    common = min((own.names for own in cheap), key=len)  # a piece may lack the longest paths
    cheap = tuple(own.select(common) for own in cheap)
    named = NamedColumns.concatenate(features), NamedColumns.concatenate(cheap)
    return Examples(*named, np.concatenate(is_edge), np.concatenate(offset))


def fit_rankers(examples: Examples, rng: np.random.Generator) -> tuple[Ranker, Ranker]:
    """The ranker, and a screen that is trained on the ranker's own answers."""
    features, cheap, is_edge, offset = examples
    ranker = Ranker.fit(features, is_edge, offset, UNITS, rng)

    def logits(rows: slice) -> Array:
        return ranker.network(ranker.standardizer(features.values[rows]))

    chances = expit(linalg.by_blocks(len(offset), 1, logits, UNITS)[:, 0] + offset)
    return ranker, Ranker.fit(cheap, chances, offset, SCREEN_UNITS, rng, steps=1000)


def to_hide(ends: Array, num_nodes: int, rng: np.random.Generator) -> Array:
    """Marks random edges, given two rows with their ends; and all those of a few nodes, which teach
    what to tell a node without any."""
    degrees, count = np.bincount(ends.ravel(), minlength=num_nodes), ends.shape[1]
    is_new = (rng.random(num_nodes) < NEW_SHARE) & (degrees <= 2 * degrees.mean())
    is_hidden = is_new[ends].any(axis=0)
    is_hidden[rng.choice(count, round(HIDDEN_SHARE * count), replace=False)] = True
    return is_hidden


def examples_of(
    g: Graph, index: PairIndex, hidden: Array, rng: np.random.Generator, rates: Array | None = None
) -> Examples:
    """Those of an index that lacks the `hidden` keys; in a large graph, for some of the nodes."""
    count = int(np.ceil(g.num_nodes * min(EXAMPLES / max(len(hidden), 1), 1)))
    nodes = np.sort(rng.choice(g.num_nodes, count, replace=False)).astype(np.int32)
    return examples_for(index, nodes, hidden, as_keys(*g.arcs()), 32, rng, rates)


def _round(whole: Graph, content: Content | None, rng: np.random.Generator) -> Examples:
    subgraph = Subgraph.sample(whole, rng)
    g, arcs = subgraph.graph, proper_edges(subgraph.graph)
    content = content.take(subgraph.nodes) if content and g is not whole else content
    is_hidden = to_hide(np.array([own[arcs] for own in g.arcs()]), g.num_nodes, rng)
    rest, pairs = without(g, arcs[is_hidden])
    index = fit_index(rest, content, whole.num_nodes, rng)
    return examples_of(g, index, arc_keys(pairs, g.directed), rng, subgraph.sampling_rates(rest))


def fitted(g: Graph, pieces: Sequence[Examples], rng: np.random.Generator) -> Learned:
    """From the examples of all rounds."""
    ranker, screen = fit_rankers(joined(pieces), rng)
    tie_break = {"adamic_adar": TIE_BREAK} if g.num_left is None else {}
    return Learned(replace(ranker, tie_break=tie_break), screen, breadth_for(g))


def all_examples(g: Graph, content: Content | None, rng: np.random.Generator) -> list[Examples]:
    """The examples of as many rounds of hiding as a graph of this size needs."""
    rounds = int(np.clip(EXAMPLES // (HIDDEN_SHARE * len(g.indices)), 1, MOST_ROUNDS))
    return threads.each(lambda own: _round(g, content, own), rng.spawn(rounds))
