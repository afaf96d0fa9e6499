"""Answers for labelled nodes that do not rest on their own labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from graphgait._core import linalg
from graphgait._core.checks import Array
from graphgait.data.targets import Targets
from graphgait.features.nodes import Inputs
from graphgait.learn.propagation import PropagatedLabels
from graphgait.learn.ridge import JoinedParts
from graphgait.tasks.nodes import folds
from graphgait.tasks.nodes.calibration import isolated


def answers(
    head: Any,
    joined: JoinedParts,
    propagated: PropagatedLabels,
    is_isolated: Array,
    nodes: Array | None = None,
) -> Array:
    """A head's answers for some nodes, or all."""

    def of(rows: slice) -> Array:
        own = rows if nodes is None else nodes[rows]
        return head(joined.named(own), propagated.named(own), is_isolated[own])

    count = joined.num_nodes if nodes is None else len(nodes)
    return linalg.by_blocks(count, head.base.targets.shape[1], of, joined.width)


def of_the_rest(
    head: Any,
    inputs: Inputs,
    joined: JoinedParts,
    y: Targets,
    rows: Array,
    rng: np.random.Generator,
) -> Array:
    """For the labels in some `rows`, which the stackers have not seen. They are hidden a tenth of
    all at a time, or in as few as two groups where that is costly."""
    found, is_isolated = (
        np.empty((len(rows), y.matrix.shape[1]), np.float32),
        isolated(inputs.steps.graph),
    )
    if not len(rows):
        return found
    tenths = -(-folds.FOLDS * len(rows) // len(y.nodes))
    count = min(tenths, max(folds.affordable(inputs.graph, y), 2))
    groups = [rows[first::count] for first in range(count)]
    for first, model in enumerate(folds.fit_fold_models(joined, y, groups, rng)[:-1]):
        (propagated,) = head.propagation.propagate(inputs, joined, [model.seeds])
        nodes = y.nodes[groups[first]]
        found[first::count] = answers(
            replace(head, base=model), joined, propagated, is_isolated, nodes
        )
    return found
