"""Why nodes get their answers: how far each answer falls when one input is made average."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core import linalg
from graphgait._core.checks import Array, Matrix
from graphgait._core.sampling import sampled_rows
from graphgait.data.table import Table
from graphgait.features.nodes.edge_columns import EdgeColumns
from graphgait.features.nodes.features import OwnFeatures
from graphgait.graph.adjacency import Adjacency
from graphgait.tasks.nodes import report
from graphgait.tasks.nodes.columns import OWN
from graphgait.tasks.nodes.state import NodeState, Placed

#: So many of a node's most unusual columns are tried.
TRIED_COLUMNS = 64


class Reason(NamedTuple):
    """One row of the table."""

    node: int
    kind: str
    text: str
    weight: float


class Explainer:
    """`labels` has a text for each labelled node that is here, or None for one that is no
    reason."""

    def __init__(
        self, state: NodeState, placed: Placed, table: Table | None, labels: Sequence[str | None]
    ) -> None:
        self.state, self.placed, self.table, self.labels = state, placed, table, labels
        sample = sampled_rows(placed.joined.num_nodes, 1000)
        self.mean_row = placed.joined.named(sample).values.mean(axis=0)
        self.mean_labels = placed.propagated.named(sample).values.mean(axis=0)
        step = Adjacency(placed.inputs.steps.graph, state.mix.weighting, loops=False, mean=True)
        self.step: Matrix = step.graph.to_scipy()
        self.step.data = step.values
        self.names = [] if state.preparation is None else state.preparation.column_names
        self.unreduced = (
            None if state.preparation is None else state.preparation.unreduced_of(table)
        )

    def _without_columns(self, node: int, row: Array) -> Iterator[tuple[str, Array]]:
        """Each column's name, and the node's row if it had the average there."""
        state, spans = self.state, self.placed.joined.all_spans
        for part, weight in zip(state.mix.parts, state.mix.weights, strict=True):
            span = spans[part.name]
            if isinstance(part, EdgeColumns):
                for place, name in enumerate(part.names, span.start):
                    yield name, np.where(np.arange(len(row)) == place, self.mean_row, row)
            if isinstance(part, OwnFeatures) and state.preparation and self.unreduced:
                projection, own = state.preparation.projection, self.unreduced(np.array([node]))
                assert projection is not None
                moves = (
                    projection.axes[own.indices]
                    * (own.data - projection.mean[own.indices])[:, None]
                )
                tried = np.argsort(-np.square(moves).sum(axis=1), kind="stable")[:TRIED_COLUMNS]
                blocks = part.of_rows(
                    self.placed.inputs.features[node] - moves[tried].astype(np.float32)
                )
                for column, block in zip(own.indices[tried], blocks, strict=True):
                    changed = row.copy()
                    changed[span] = weight * linalg.widened(block)
                    if state.columns is not None:
                        changed[spans[OWN]][state.columns.chosen == column] = projection.mean[
                            column
                        ]
                    yield self.names[column], changed

    def _neighbours(self, node: int, signs: Array) -> Iterator[tuple[str, float]]:
        """The labelled nodes within two steps, each with its share of the walks to them, and its
        sign: whether it speaks for the answer."""
        near = self.step[[node]]
        chances = (near + 0.5 * near @ self.step)[:, self.placed.head.base.nodes].tocsr()
        nodes = self.placed.head.base.nodes[chances.indices]
        shares = chances.data * (nodes != node)
        for place, own, share in zip(
            chances.indices, nodes, shares / (shares.sum() or 1), strict=True
        ):
            if share and (label := self.labels[place]) is not None:
                name = node_ids.as_text(self.placed.inputs.graph.ids[[own]])[0]
                yield f"{name} ({label})", float(share * signs[place])

    def __call__(
        self, node: int, value: Callable[[Array], Array], signs: Array, count: int
    ) -> Iterator[Reason]:
        """`value` takes the head's answers to what is explained. `signs` has, for each labelled
        node, how far it speaks for a higher value. Each kind gives its `count` largest."""
        placed, nodes = self.placed, np.array([node])
        named, labels = placed.joined.named(nodes), placed.propagated.named(nodes)
        columns = list(self._without_columns(node, named.values[0]))
        signals = report.ablations(
            named, labels, placed.joined.all_spans, self.mean_row, self.mean_labels
        )
        rows = [
            named.values[0],
            *(row for _, row in columns),
            *(own[0][0] for own in signals.values()),
        ]
        sets = [labels.values[0]] * (1 + len(columns)) + [own[1][0] for own in signals.values()]
        given = replace(named, values=np.array(rows)), replace(labels, values=np.array(sets))
        values = value(placed.head(*given, placed.is_isolated[nodes].repeat(len(rows))))
        falls = (values[0] - values[1:]).tolist()
        by_signal = dict(zip(signals, falls[len(columns) :], strict=True))
        near = list(self._neighbours(node, signs))
        unit = abs(by_signal[report.LABELS]) / (sum(abs(share) for _, share in near) or 1)
        found = {
            "column": [(name, fall) for (name, _), fall in zip(columns, falls, strict=False)],
            "neighbour": [(name, share * unit) for name, share in near],
            "signal": list(by_signal.items()),
        }
        for kind, own in found.items():
            largest = sorted(own, key=lambda reason: -abs(reason[1]))[:count]
            yield from (Reason(node, kind, text, weight) for text, weight in largest if weight)
