"""Answers for labelled nodes that do not rest on their own labels."""

from dataclasses import replace
from typing import Any, NamedTuple

from graphgait._core import linalg
from graphgait._core.checks import Array
from graphgait.learn.propagation import PropagatedLabels
from graphgait.learn.ridge import JoinedParts
from graphgait.tasks.nodes.base_models import FoldModel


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


class Hidden(NamedTuple):
    """Some labelled nodes, and what is known of them while their labels are hidden."""

    #: Which of the labels they are.
    rows: Array
    nodes: Array
    model: FoldModel
    #: With a row for each of these nodes.
    propagated: PropagatedLabels

    def answers(self, head: Any, joined: JoinedParts, is_isolated: Array) -> Array:
        """Those of a head whose stackers have not seen these labels."""
        own_head = replace(head, base=self.model)

        def of(rows: slice) -> Array:
            nodes = self.nodes[rows]
            return own_head(joined.named(nodes), self.propagated.named(rows), is_isolated[nodes])

        return linalg.in_memory(len(self.nodes), head.base.targets.shape[1], of, joined.width)
