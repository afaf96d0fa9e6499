"""What the classifier and the regressor share as estimators."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array
from graphgait._core.nodes import Nodes
from graphgait.data.table import Table
from graphgait.graph import Graph, GraphLike
from graphgait.graph.foreign import as_frame, node_columns
from graphgait.inputs import graph_and_features
from graphgait.learn.ridge import ALL_PARTS
from graphgait.models.embedding import BudgetedEstimator, FeatureEstimator
from graphgait.tasks.nodes.reasons import Reason
from graphgait.tasks.nodes.state import Placed


@dataclass(kw_only=True, eq=False, repr=False)
class NodeModel(BudgetedEstimator, FeatureEstimator):
    """Its state is a `NodeState`. After a fit it also refers to that graph and its features, which
    neither a file nor a pickle holds."""

    @property
    def labelled_types_(self) -> tuple[str, ...]:
        """The types of node that had labels. Answers for other types mean little."""
        return self.state_.labelled_types

    @property
    def estimate_(self) -> dict[str, float]:
        """Cross-validated scores on the labelled nodes, beside those of a constant answer."""
        return dict(self.state_.estimate)

    @property
    def reliance_(self) -> dict[str, float]:
        """The share of its answers that rests on each kind of signal."""
        return dict(self.state_.reliance)

    def _check_state(self) -> None:
        width = len(self.state_.head.base.ridges[ALL_PARTS].weights)
        self.state_.require(width == self.state_.mix.width, "the ridges' width")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_fitted_on"}

    def _remember(self, g: Graph, table: Table | None) -> None:
        self._fitted_on = g, table

    def _placed(self, g: GraphLike, x: Any, same_nodes: bool | None) -> Placed | None:
        """Another graph, if one is given."""
        fitted = self._as_fitted()
        if g is None:
            if x is not None:
                raise ValueError("x needs its graph: pass g too")
            return None
        state = fitted.state_
        return fitted._run(lambda: state.placed(state.head, *graph_and_features(g, x), same_nodes))

    def _held_out(self) -> Array:
        if self.state_.held_out is None:
            raise ValueError("this model is from 0.2.0, which kept no held-out answers; fit again")
        return self.state_.held_out

    def _frame(self, columns: Mapping[str, Array], rows: Array, backend: str) -> Any:
        """Those of the columns' rows, whose nodes are `rows`, that are of the labelled types."""
        nodes: Nodes = self.state_.mix.anchor.ids[rows]
        is_kept = nodes.are_of(self.labelled_types_)
        kept = {
            name: own[is_kept].tolist() if own.dtype == object else own[is_kept]
            for name, own in columns.items()
        }
        return as_frame(node_columns(nodes[is_kept]) | kept, backend)

    def _explained(
        self,
        nodes: Any,
        count: int,
        given: tuple[GraphLike, Any],
        backend: str,
        reasons: Callable[[Placed, Table | None, Array, int], Iterable[Reason]],
    ) -> Any:
        fitted, count = self._as_fitted(), checks.count("count", count)
        if given[0] is None and not hasattr(self, "_fitted_on"):
            raise ValueError("a stored model has no graph or features; pass them as g and x")
        g, table = self._fitted_on if given[0] is None else graph_and_features(*given)
        numbers = checks.integers("nodes", np.atleast_1d(nodes))
        if len(numbers) and not 0 <= numbers.min() <= numbers.max() < g.num_nodes:
            raise ValueError(
                f"nodes must hold node numbers from 0 to {g.num_nodes - 1}; see Graph.numbers"
            )
        state = fitted.state_
        found = fitted._run(
            lambda: list(reasons(state.placed(state.head, g, table, None), table, numbers, count))
        )
        columns = {"kind": [r.kind for r in found], "reason": [r.text for r in found]}
        ids = node_columns(g.nodes[np.array([reason.node for reason in found], int)])
        return as_frame(ids | columns | {"weight": np.array([r.weight for r in found])}, backend)
