"""What a neural encoder reads: prepared features, or parts that stand in for missing ones."""

from typing import NamedTuple

import numpy as np

from graphgait._core.checks import Array
from graphgait.data.table import Table
from graphgait.features.nodes import Inputs, Mix, weights
from graphgait.features.preparation import Preparation, is_informative
from graphgait.graph import Graph
from graphgait.graph.adjacency import Weighting

#: The width of the features that stand in for missing ones.
DERIVED_DIM = 160
#: The features' correlation with their neighbours' mean at which a loss on links has half weight.
HALF_WEIGHT_HOMOPHILY = 0.05


class EncoderInput(NamedTuple):
    """An encoder's input, and how it was made: from the user's features, or from the graph."""

    preparation: Preparation | None
    derived: Mix | None
    weighting: Weighting
    x: Array


def derived_input(inputs: Inputs, rng: np.random.Generator) -> EncoderInput:
    """Fits the features that stand in for missing ones."""
    mix, rows = Mix.fit(inputs, weights.for_encoders(DERIVED_DIM), DERIVED_DIM, rng, pad=False)
    return EncoderInput(None, mix, Weighting(), rows())


def fit_input(
    g: Graph, table: Table | None, components: int | None, rng: np.random.Generator
) -> EncoderInput:
    """Fits the preparation. Constant features count as none, unless `components` is None."""
    if table is None or (components is not None and not is_informative(table)):
        return derived_input(Inputs(g), rng)
    preparation = Preparation.fit(table, components, rng)
    return EncoderInput(preparation, None, Weighting(), preparation.transform(table))


class Agreement(NamedTuple):
    """How far the features of linked nodes agree."""

    #: From 0 to 1: how much a loss that learns from the links is to count. Where linked nodes are
    #: not alike, such a loss only blurs their features.
    link_weight: float
    #: The correlation of whole rows across an edge. It is low where single rows are noisy.
    similarity: float


def agreement(inputs: Inputs, rng: np.random.Generator) -> Agreement:
    """Measured on a sample of the edges."""
    _, similarity, homophily = weights.edge_correlations(inputs, rng)
    return Agreement(weights.rising(homophily, HALF_WEIGHT_HOMOPHILY), similarity)
