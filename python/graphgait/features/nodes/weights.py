"""How much each part counts, and how wide it is.

Three measurements, which see no labels, move the weights smoothly. No part is ever switched off,
since no probe could recover what it held.
"""

from typing import NamedTuple

import numpy as np

from graphgait._core.checks import Array
from graphgait._core.linalg import widened
from graphgait.data.table import Table
from graphgait.data.targets import Targets
from graphgait.features.nodes.adjacency import AdjacencyRows
from graphgait.features.nodes.base import SAMPLE_ROWS, Inputs, Part, Plan
from graphgait.features.nodes.community import Community
from graphgait.features.nodes.edge_columns import EdgeColumns, has_edge_columns
from graphgait.features.nodes.features import OwnFeatures
from graphgait.features.nodes.neighbourhood import Neighbourhood
from graphgait.features.nodes.position import Position
from graphgait.features.nodes.relations import Relations
from graphgait.features.nodes.role import Role
from graphgait.features.preparation import Preparation, is_informative
from graphgait.graph import Graph
from graphgait.graph.adjacency import Steps
from graphgait.walks import WalkPlan

#: The principal components in which agreement is measured. Later ones are mostly noise.
LEADING = 16
MAX_DIM = 512
#: Without features, more columns than this add mostly noise.
FEATURELESS_DIM = 256
#: Beside features, positions tell apart at most this many regions.
REGIONS = 512


class Measures(NamedTuple):
    """What is measured of a graph and its features."""

    #: The correlation of the leading components across an edge.
    homophily: float
    #: The same correlation of whole rows, noise included.
    similarity: float
    #: The correlation of the leading components with their mean over the neighbours. Where nodes
    #: have many neighbours, it shows even a weak homophily.
    mean_homophily: float
    #: How far the graph's modularity stands above that of a random graph.
    structure: float


def _correlation(a: Array, b: Array) -> float:
    if len(a) < 2:
        return 0.0
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    return float(np.vdot(a, b) / (np.sqrt(np.vdot(a, a) * np.vdot(b, b)) or 1))


def _modularity(steps: Steps, rng: np.random.Generator) -> float:
    """The modularity of Louvain's communities, from a sample of arcs."""
    g, total = steps.graph, steps.degrees.sum(dtype=np.float64)
    if not total:
        return 0.0
    communities = steps.communities(g.num_nodes, rng)
    arcs = rng.integers(len(g.indices), size=SAMPLE_ROWS)
    stays = communities[g.indptr.searchsorted(arcs, "right") - 1] == communities[g.indices[arcs]]
    inside = np.average(stays, weights=None if steps.values is None else steps.values[arcs] + 1e-30)
    return float(inside - np.square(np.bincount(communities, steps.degrees) / total).sum())


def _structure(steps: Steps, rng: np.random.Generator) -> float:
    """A random graph of mean degree d has communities too, of modularity about 1/√d."""
    by_chance = np.sqrt(np.count_nonzero(steps.degrees) / max(len(steps.graph.indices), 1))
    return _modularity(steps, rng) - float(by_chance)


def edge_correlations(inputs: Inputs, rng: np.random.Generator) -> tuple[float, float, float]:
    """The first three `Measures`, from a sample of nodes and one step of a walk from each."""
    g, x = inputs.steps.graph, inputs.features
    starts, seed = rng.integers(g.num_nodes, size=SAMPLE_ROWS), int(rng.integers(2**63))
    plan = WalkPlan(g, 2, 1, starts, 1, 1, seed, None, skip_loops=True)
    steps = plan.native.rows(0, len(starts))
    steps, nodes = steps[steps[:, 1] >= 0], np.unique(starts)
    means = inputs.steps.means(x, min(LEADING, x.shape[1]), (0, 1))
    return (
        _correlation(*x[:, :LEADING][steps.T]),
        _correlation(*x[steps[:5000].T]),
        _correlation(x[nodes, :LEADING], widened(means[nodes])),
    )


def measure(inputs: Inputs, rng: np.random.Generator) -> Measures:
    """The measures of a graph with features."""
    return Measures(*edge_correlations(inputs, rng), _structure(inputs.steps, rng))


def rising(value: float, halfway: float, power: int = 2) -> float:
    """From 0 at 0 smoothly towards 1."""
    return max(value, 0) ** power / (value**power + halfway**power)


def _between(low: float, high: float, share: float) -> float:
    return low + share * (high - low)


def with_features(found: Measures, num_nodes: int, columns: int) -> Plan:
    """A blend of two sets of weights: where linked nodes are alike, and where they are not."""
    # Smoothed features then say nearly all. A node's own count as far as they are free of noise.
    where_alike: dict[type[Part], float] = {
        OwnFeatures: max(found.similarity, 0.05) / 0.375,
        Neighbourhood: 0.15,
        Community: 1.0,
        AdjacencyRows: 0.08,
        Position: 0.08,
        Role: 0.08,
    }
    # Otherwise the links count on their own, as far as they differ from random ones. A small
    # graph has few labels, which noise would mislead.
    structure, size = rising(found.structure, 0.17), rising(num_nodes, 300)
    related = max(structure, rising(abs(found.mean_homophily), 0.03))
    by_chance = 2 / np.sqrt(num_nodes * min(columns, LEADING))
    weak_homophily = size * rising(found.mean_homophily - by_chance, 0.045)
    elsewhere: dict[type[Part], float] = {
        OwnFeatures: 1.0,
        Neighbourhood: size * _between(0.075, 0.5, related),
        Community: size * (_between(0.1, 0.2, related) + 2 * weak_homophily),
        AdjacencyRows: size * _between(0.075, 0.15, structure),
        Position: size * _between(0.225, 1.5, structure),
        Role: size * _between(0.175, 0.35, structure),
    }
    # Beside narrow features all parts fit side by side, which saves a projection.
    halved = 2 if columns <= 128 else 1
    widths: dict[type[Part], int] = {
        OwnFeatures: columns,
        Neighbourhood: 256 // halved,
        Community: 128,
        AdjacencyRows: 64 // halved,
        Position: 128 // halved,
        Role: 0,
    }
    alike = rising(found.homophily - num_nodes**-0.5, 0.27, power=4)  # less its standard error
    return {k: (_between(elsewhere[k], where_alike[k], alike), widths[k]) for k in widths}


def without_features(steps: Steps, dim: int, rng: np.random.Generator) -> Plan:
    """The plan for embeddings of this width.

    In a large graph, strong roles would put a node nearer some distant node than its own group. In
    a small one they count more, and most where it has no communities: positions are then noise,
    which its few labels cannot outvote, and below a few hundred nodes they count less.
    """
    smallness = max(1 - steps.graph.num_nodes / 20_000, 0)
    unstructured = 1 - rising(_modularity(steps, rng), 0.25, power=4) if smallness else 0
    links = 1 - unstructured * (1 - rising(steps.graph.num_nodes, 300))
    return {
        Position: (links, dim),
        AdjacencyRows: (0.35 * links, int(np.clip(dim // 4, 1, 64))),
        Role: (0.3 + smallness * _between(0.2, 1, unstructured), 0),
    }


def of_the_edge_table(g: Graph, is_supervised: bool) -> Plan:
    """The parts for edge columns and relations. In an embedding, bare weights need none."""
    plan: Plan = {}
    if has_edge_columns(g) or (is_supervised and g.weights is not None):
        plan[EdgeColumns] = 1.0 if is_supervised else 0.4, 0
    if len(g.relations) > 1:
        plan[Relations] = 0.7, 0
    return plan


def prepared_inputs(
    g: Graph,
    table: Table | None,
    width: int,
    rng: np.random.Generator,
    quick: bool = False,
    y: Targets | None = None,
    totals: bool = False,
) -> tuple[Inputs, Preparation | None]:
    """The inputs of a fit, with at most `width` columns of features, and how those were made.

    A model that goes on to learn from labels can be `quick`: it needs the features' main subspace
    but not its exact axes. If it passes its labels, a column that decides them is kept, beyond
    `width` if need be. With `totals`, counts have their rows' totals in one more column.
    """
    if table is None or not is_informative(table):
        return Inputs(g), None
    preparation = Preparation.fit(table, width, rng, rounds=2 if quick else 3)
    if y is not None:
        preparation = preparation.with_decisive(table, y.nodes, y.as_classes())
    if totals and preparation.counts is not None:
        preparation = preparation.with_total(table)
    variances = preparation.variances if preparation.is_mostly_counts else None
    x = preparation.transform(table)
    return Inputs(g, x, count_variances=variances, regions=REGIONS), preparation


def planned(
    g: Graph,
    table: Table | None,
    dim: int | None,
    rng: np.random.Generator,
    y: Targets | None = None,
) -> tuple[Inputs, Preparation | None, Plan, dict[str, float]]:
    """As `prepared_inputs`, with the plan for embeddings of this width and what was measured.
    Only a classifier or a regressor passes labels."""
    width, is_supervised = max(dim or 0, MAX_DIM), y is not None
    inputs, preparation = prepared_inputs(g, table, width, rng, is_supervised, y, not is_supervised)
    more = of_the_edge_table(g, is_supervised)
    if preparation is None:
        return inputs, None, without_features(inputs.steps, dim or FEATURELESS_DIM, rng) | more, {}
    found = measure(inputs, rng)
    return (
        inputs,
        preparation,
        with_features(found, g.num_nodes, preparation.width) | more,
        found._asdict(),
    )


def for_encoders(dim: int) -> Plan:
    """The plan for the features that stand in for missing ones."""
    return {Position: (0.82, dim - 24), Role: (0.57, 0)}
