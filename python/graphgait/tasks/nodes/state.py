"""What the classifier and the regressor both hold, and how both read a graph."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from graphgait._core.checks import Array
from graphgait.data.table import Table
from graphgait.data.targets import Targets
from graphgait.features.nodes import Inputs, Mix, sizes, weights
from graphgait.features.preparation import Preparation
from graphgait.graph import Graph
from graphgait.learn.propagation import PropagatedLabels
from graphgait.learn.ridge import JoinedParts
from graphgait.models.embedding import prepared
from graphgait.storage.records import Record
from graphgait.tasks.nodes.calibration import isolated
from graphgait.tasks.nodes.columns import SingleColumns, joined_parts


class Described(NamedTuple):
    """A graph's nodes as a fit's models read them."""

    inputs: Inputs
    joined: JoinedParts
    #: The fields of a `NodeState` that say how.
    fields: dict[str, Any]


def described(g: Graph, table: Table | None, y: Targets, rng: np.random.Generator) -> Described:
    """Fits the preparation of the features, and the parts."""
    with sizes.workspace_for(g, table, None, has_result=False):
        inputs, preparation, plan, _ = weights.planned(g, table, None, rng, y)
        mix, blocks = Mix.side_by_side(inputs, plan, rng)
    columns, more = None, {}
    if preparation is not None and table is not None:
        columns = SingleColumns.fit(preparation, table, y, g.directed)
        more = columns.blocks(preparation, table, inputs) if columns else {}
    types = tuple(name for name, count in g.nodes[y.nodes].counts.items() if count)
    fields = {"preparation": preparation, "mix": mix, "columns": columns, "labelled_types": types}
    return Described(inputs, joined_parts(mix, blocks, more), fields)


class Placed(NamedTuple):
    """Any graph, with the labels of a fit on those of its nodes that had them."""

    inputs: Inputs
    joined: JoinedParts
    propagated: PropagatedLabels
    is_isolated: Array
    #: The fit's head, with this graph's numbers for the labelled nodes.
    head: Any
    #: Which of the fit's labelled nodes are here.
    is_here: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeState(Record):
    """Each kind also has a `head`, with a `base` model and a `propagation`."""

    preparation: Preparation | None
    mix: Mix
    columns: SingleColumns | None
    #: The types of node that had labels; empty if that is not known.
    labelled_types: tuple[str, ...]
    #: For each of the base model's nodes, the head's answer without its label. None from 0.2.0.
    held_out: Array | None
    estimate: Mapping[str, float]
    reliance: Mapping[str, float]

    def placed(self, head: Any, g: Graph, table: Table | None, same_nodes: bool | None) -> Placed:
        """`head` is its own."""
        with sizes.workspace_for(g, table, None, has_result=False):
            inputs = self.mix.inputs(g, prepared(self.preparation, table), same_nodes)
            blocks = self.mix.blocks(inputs)
        more = {}
        if self.columns is not None and self.preparation is not None and table is not None:
            more = self.columns.blocks(self.preparation, table, inputs)
        joined, base = joined_parts(self.mix, blocks, more), head.base
        nodes = np.full(len(base.nodes), -1) if inputs.known is None else inputs.known[base.nodes]
        base = replace(base, nodes=nodes[nodes >= 0], targets=base.targets[nodes >= 0])
        (propagated,) = head.propagation.propagate(inputs, joined, [base.seeds])
        is_isolated = isolated(inputs.steps.graph)
        return Placed(inputs, joined, propagated, is_isolated, replace(head, base=base), nodes >= 0)
