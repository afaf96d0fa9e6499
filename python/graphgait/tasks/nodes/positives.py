"""Known positives alone. A sample of the other nodes stands in for the negatives."""

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core.messages import warn
from graphgait._core.nodes import Nodes
from graphgait.data.labels import Labels

#: The sample has this many nodes for each positive, but no fewer than so many, nor over half of
#: all.
PER_POSITIVE, FEWEST = 5, 1000


def are_only_positives(labels: Labels) -> bool:
    """Whether several nodes have one and the same class, and some have none."""
    known = labels.y[labels.y >= 0]
    return labels.y.ndim == 1 and 1 < len(known) < len(labels.y) and bool(np.ptp(known) == 0)


def with_negatives(labels: Labels, nodes: Nodes, rng: np.random.Generator) -> Labels:
    """With two classes, of which the given one is the last."""
    is_positive = labels.y >= 0
    name = labels.classes[labels.y.max()]
    warn(
        f"all labels are {str(name)!r}, and a blank or a negative number is none. So the other "
        "nodes are ranked by how like those they are; that score is no probability"
    )
    is_other = ~is_positive
    if (
        nodes.codes is not None
        and (is_other & np.isin(nodes.codes, nodes.codes[is_positive])).any()
    ):
        is_other &= np.isin(nodes.codes, nodes.codes[is_positive])
    others, y = rng.permutation(np.flatnonzero(is_other)), np.where(is_positive, 1, -1)
    y[others[: min(max(PER_POSITIVE * int(is_positive.sum()), FEWEST), -(-len(others) // 2))]] = 0
    if labels.classes.dtype == object and name not in ("True", "False"):
        return Labels(y, node_ids.frozen([f"not {name}", name]), labels.column)
    if labels.classes.dtype.kind in "bO":
        return Labels(y, np.array([str(name) != "True", str(name) == "True"]), labels.column)
    return Labels(y, np.array([0 if name else 1, name]), labels.column)
