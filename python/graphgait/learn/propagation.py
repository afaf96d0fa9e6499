"""Label propagation: the labels' means over one step, over two, and over long walks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphgait._core import linalg, threads
from graphgait._core.checks import Array
from graphgait.features.named import NamedColumns
from graphgait.features.nodes import Inputs
from graphgait.graph.adjacency import Steps
from graphgait.learn.ridge import JoinedParts, Ridge
from graphgait.storage.records import Record

#: The name of the labels' weighted mean over walks of all lengths.
DIFFUSED = "diffused"
#: The two limits on a walk's length. Labels take the longer walks if half of the shorter ones leave
#: this share of the nodes just one step out of reach.
SHORT_WALK, LONG_WALK, FRONTIER_SHARE = 12, 40, 0.005


class Seeds(NamedTuple):
    """Labels to propagate."""

    nodes: Array
    #: For each of the nodes, 1 for each of its classes and 0 for the others.
    targets: Array
    #: Imputes the labels of the other nodes, from all parts.
    ridge: Ridge


@dataclass(frozen=True, eq=False)
class PropagatedLabels:
    """By name, arrays of nodes by classes in bfloat16."""

    means: Mapping[str, Array]

    def named(self, nodes: Array | slice) -> NamedColumns:
        """The nodes' rows of all of them, in float32."""
        return NamedColumns.of(
            {name: linalg.widened(own[nodes]) for name, own in self.means.items()}
        )

    def take(self, nodes: Array) -> PropagatedLabels:
        """With a row for each of these nodes alone."""
        return PropagatedLabels({name: own[nodes] for name, own in self.means.items()})


def _diffusion_hops(steps: Steps, labelled: Array) -> Array:
    """The weight of each length of walk. Walks are long where labels lie far apart, as on roads."""
    is_reached = np.zeros((steps.graph.num_nodes, 1), bool)
    is_reached[labelled] = True
    for _ in range(SHORT_WALK // 2 + 1):
        if 1 - is_reached.mean() <= FRONTIER_SHARE:
            return 0.8 ** np.arange(SHORT_WALK)
        is_frontier = (steps.means(is_reached.astype(np.float32), 1, (0, 1)) > 0) & ~is_reached
        is_reached |= is_frontier
    if is_frontier.mean() > FRONTIER_SHARE:
        return 0.9 ** np.arange(LONG_WALK)
    return 0.8 ** np.arange(SHORT_WALK)


@dataclass(frozen=True, eq=False)
class LabelPropagation(Record, tag="label_propagation"):
    """How labels travel along the edges, and the constants that turn the result into scores."""

    directed: bool
    #: The weight of each length of walk in the diffused labels.
    hops: tuple[float, ...]
    #: Additive smoothing of the diffused label counts.
    smoothing: float
    #: The share of the labelled nodes that have each class.
    class_prior: Array
    #: A diffused label counts as its node's degree to this power. At -1 all reach equally far.
    degree_power: float = -1.0
    #: Added to a ridge's scores before their logarithm, shared among the classes.
    epsilon: float = 0.3
    #: Divides the logarithms, which brings them to about the other scores' range.
    log_unit: float = 8.0

    @classmethod
    def fit(cls, inputs: Inputs, nodes: Array, targets: Array) -> LabelPropagation:
        """Sets the constants for a graph in which these nodes have these 0/1 targets."""
        hops = _diffusion_hops(inputs.steps, nodes)
        smoothing = 0.001 * len(targets) / inputs.graph.num_nodes / targets.shape[1]
        prior = ((targets.sum(axis=0) + 0.5) / (len(targets) + 1)).astype(np.float32)
        return cls(inputs.graph.directed, (0.0, *(hops / hops.sum()).tolist()), smoothing, prior)

    def propagate(
        self, inputs: Inputs, joined: JoinedParts, seed_sets: Sequence[Seeds]
    ) -> list[PropagatedLabels]:
        """What each set of labels gives at every node. All sets travel in the same products."""
        n, classes = inputs.graph.num_nodes, len(self.class_prior)
        width = classes * len(seed_sets)
        columns = [slice(first, first + classes) for first in range(0, width, classes)]

        def with_labels(values: Array) -> Array:
            for seeds, own in zip(seed_sets, columns, strict=True):
                values[seeds.nodes, own] = seeds.targets
            return values

        labels = with_labels(np.zeros((n, width), np.float32))
        degrees = inputs.steps.degrees.clip(min=1)
        counts = (degrees / degrees.mean()) ** np.float32(self.degree_power)
        means = {DIFFUSED: inputs.steps.means(labels, width, self.hops, counts)}
        means |= self._near_means("labels", inputs, labels)
        del labels

        weights = np.hstack([seeds.ridge.weights for seeds in seed_sets])
        bias = np.concatenate([seeds.ridge.bias + self.class_prior for seeds in seed_sets])
        imputed = linalg.by_blocks(
            n, width, lambda rows: joined[rows] @ weights + bias, joined.width
        )
        means |= self._near_means("imputed", inputs, with_labels(imputed.clip(0, 1, out=imputed)))
        return [
            PropagatedLabels({name: all_sets[:, own] for name, all_sets in means.items()})
            for own in columns
        ]

    def _near_means(self, prefix: str, inputs: Inputs, values: Array) -> dict[str, Array]:
        """The means of some values over one step and over two. It overwrites the values."""
        width = values.shape[1]
        directions = zip(("one_step", "out", "in"), inputs.directions(self.directed), strict=False)
        means = {name: steps.means(values, width, (0, 1)) for name, steps in directions}

        def take_first_step(rows: slice) -> None:
            values[rows] = linalg.widened(means["one_step"][rows])

        threads.each(take_first_step, linalg.row_blocks(len(values), width, 1 << 18))
        means["two_steps"] = inputs.steps.means(values, width, (0, 1))
        return {f"{prefix}.{name}": own for name, own in means.items()}
