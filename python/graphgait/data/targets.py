"""The labels as a classifier learns from them."""

from typing import NamedTuple

import numpy as np

from graphgait import _native
from graphgait._core.checks import Array
from graphgait.data.labels import Labels, labelled


class Targets(NamedTuple):
    """What a classifier or a regressor learns from."""

    #: Those that have a label.
    nodes: Array
    #: For each of them, 1 for each of its classes and 0 for the others; or its number.
    matrix: Array
    classes: Array
    is_multilabel: bool

    def as_classes(self) -> Array:
        """The matrix; for one column of numbers, a class for each quarter of them."""
        if len(self.classes) > 1:
            return self.matrix
        values = self.matrix[:, 0]
        cuts = np.quantile(values, [0.25, 0.5, 0.75])
        quarters = cuts.searchsorted(values) + cuts.searchsorted(values, "right")
        return (quarters[:, None] == np.unique(quarters)).view(np.uint8)


def as_targets(labels: Labels) -> Targets:
    """The labelled nodes, and the classes that they have."""
    y, nodes = labels.y, np.flatnonzero(labelled(labels.y))
    numbers = np.arange(y.shape[1]) if y.ndim == 2 else np.unique(y[nodes])
    if min(len(numbers), len(nodes)) < 2:
        raise ValueError(
            f"at least two nodes need labels, and of at least two classes; {len(y) - len(nodes):,} "
            "nodes have none, which is also what a negative number means"
        )
    _native.ensure_memory(24.0 * len(y) * len(numbers), f"scores for {len(numbers):,} classes")
    matrix = y[nodes] if y.ndim == 2 else y[nodes, None] == numbers
    return Targets(nodes, matrix.view(np.uint8), labels.classes[numbers], y.ndim == 2)
