"""From some nodes' numbers to every node's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array
from graphgait.data.table import Table
from graphgait.data.targets import Targets
from graphgait.graph import Graph, GraphLike
from graphgait.inputs import graph_with_numbers
from graphgait.tasks.nodes import held_out, regression
from graphgait.tasks.nodes.model import NodeModel
from graphgait.tasks.nodes.reasons import Explainer, Reason
from graphgait.tasks.nodes.regression import RegressorHead
from graphgait.tasks.nodes.scale import TargetScale
from graphgait.tasks.nodes.state import NodeState, Placed, described


@dataclass(frozen=True, eq=False, kw_only=True)
class RegressorState(NodeState, tag="regressor_state"):
    """A fitted `NodeRegressor`."""

    head: RegressorHead
    scale: TargetScale
    #: The given number of each of the base model's nodes.
    values: Array
    #: For the fitted graph's nodes, on the scale.
    scores: Array

    def __post_init__(self) -> None:
        self.require_shapes(
            scores=(None,), values=self.head.base.nodes.shape, held_out=self.values.shape
        )


class _Scores(NamedTuple):
    """A graph's nodes on the target's scale; and those that keep their given numbers, with
    these."""

    scores: Array
    kept: Array
    values: Array

    def with_given(self, answers: Array) -> Array:
        answers[self.kept] = self.values
        return answers


@dataclass(kw_only=True, eq=False, repr=False)
class NodeRegressor(NodeModel):
    """Every node's number from some nodes', with or without features and nothing to tune.

    It is `NodeClassifier`'s stacking with a loss for numbers. A node that has a number keeps it.
    See docs/tables.md.

    Args:
        seed: None takes fresh entropy at each fit.
        num_threads: By default all available cores. The result does not depend on it.
        memory: As for `Embedder`. It covers the embedder's parts, and not the arrays of scores.
        verbose: Whether to show progress on standard error.

    Attributes:
        estimate_: The cross-validated R² and mean absolute error, and the error of the median.
        reliance_: The share of its answers that rests on each kind of signal.
        labelled_types_: The types of node that had numbers. Answers for other types mean little.
        feature_names_: The columns that are matched by name.
        seed_: The seed that was used.

    Example:
        >>> g, x, groups = gg.synthetic.planted_partition(200, 1500, classes=2, homophily=0.95)
        >>> prices = np.where(np.arange(200) < 50, 10.0 + 5 * groups, np.nan)
        >>> model = gg.NodeRegressor(seed=0).fit(g, x, y=prices)
        >>> bool(np.abs(model.predict() - (10 + 5 * groups)).mean() < 1)
        True
    """

    tag = "NodeRegressor"
    state_type = RegressorState

    def fit(self, g: GraphLike, x: Any = None, *, y: Any) -> Self:
        """Learns from the nodes that have a number, and returns this model.

        Args:
            g, x: As for `Embedder.fit`.
            y: A number for each node, NaN or None where it is unknown. A dict, and a series or a
                frame that has ids, are joined by id.

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 3, 4], [1, 2, 4, 5])
            >>> gg.NodeRegressor(seed=0).fit(g, y={0: -1.5, 2: -2, 5: 4})
            NodeRegressor(seed=0)
        """
        draft = self._draft(self.seed)
        graph, table, values = draft._run(lambda: graph_with_numbers(g, x, y))
        self._adopt(draft, draft._run(lambda: _fit(graph, table, values, draft._rng(1))))
        self._remember(graph, table)
        return self

    def _scores(self, g: GraphLike, x: Any, same_nodes: bool | None, hides: bool) -> _Scores:
        placed, state = self._placed(g, x, same_nodes), self.state_
        if placed is None:
            scores, nodes, is_here = state.scores.copy(), state.head.base.nodes, slice(None)
        else:
            nodes, is_here = placed.head.base.nodes, placed.is_here  # type: ignore[assignment]
            scores = self._run(lambda: held_out.answers(placed.head, *placed[1:4]))[:, 0]
        scores[nodes] = self._held_out()[is_here]
        kept = slice(0 if hides else None)
        return _Scores(scores, nodes[kept], state.values[is_here][kept])

    def predict(
        self,
        g: GraphLike = None,
        x: Any = None,
        *,
        same_nodes: bool | None = None,
        held_out: bool = False,
    ) -> Array:
        """Each node's expected number; row `i` is node `g.ids[i]`.

        Args:
            g, x, same_nodes, held_out: As for `NodeClassifier.predict_proba`.

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 3, 4], [1, 2, 4, 5])
            >>> float(gg.NodeRegressor().fit(g, y={0: -1.5, 2: -2, 5: 4}).predict()[5])
            4.0
        """
        found = self._scores(g, x, same_nodes, held_out)
        return found.with_given(self.state_.scale.mean(found.scores))

    def predict_interval(
        self,
        level: float = 0.9,
        g: GraphLike = None,
        x: Any = None,
        *,
        same_nodes: bool | None = None,
        held_out: bool = False,
    ) -> tuple[Array, Array]:
        """Each node's lower and upper bound. They hold this share of the nodes that are like the
        labelled ones.

        Args:
            level: Between 0 and 1.
            g, x, same_nodes, held_out: As for `predict`.

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 3, 4], [1, 2, 4, 5])
            >>> low, high = gg.NodeRegressor().fit(g, y={0: -1.5, 2: -2, 5: 4}).predict_interval()
            >>> bool(low[1] < -2 and 4 < high[1])
            True
        """
        level = checks.real("level", level, 1e-9, 1 - 1e-9)
        found = self._scores(g, x, same_nodes, held_out)
        low, high = map(found.with_given, self.state_.scale.interval(found.scores, level))
        return low, high

    def columns(
        self,
        level: float = 0.9,
        g: GraphLike = None,
        x: Any = None,
        *,
        same_nodes: bool | None = None,
        held_out: bool = False,
    ) -> dict[str, Array]:
        """The columns of `to_frame` after the ids, with a row for every node.

        Args:
            level, g, x, same_nodes, held_out: As for `predict_interval`.

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 3, 4], [1, 2, 4, 5])
            >>> list(gg.NodeRegressor().fit(g, y={0: -1.5, 2: -2, 5: 4}).columns())
            ['value', 'low', 'high', 'given', 'held_out']
        """
        level = checks.real("level", level, 1e-9, 1 - 1e-9)
        found, scale = self._scores(g, x, same_nodes, False), self.state_.scale
        unseen, (low, high) = scale.mean(found.scores), scale.interval(found.scores, level)
        columns = {"value": unseen.copy(), "low": low, "high": high}
        columns = (
            columns if held_out else {name: found.with_given(v) for name, v in columns.items()}
        )
        return columns | {
            "given": np.bincount(found.kept, minlength=len(unseen)) > 0,
            "held_out": unseen,
        }

    def to_frame(
        self, level: float = 0.9, *, held_out: bool = False, backend: str = "pandas"
    ) -> Any:
        """A data frame with the command's columns, for the nodes of the labelled types.

        Args:
            level, held_out: As for `predict_interval`.
            backend: "pandas", "polars" or "pyarrow".

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 3, 4], [1, 2, 4, 5])
            >>> gg.NodeRegressor().fit(g, y={0: -1.5, 2: -2, 5: 4}).to_frame().shape
            (6, 6)
        """
        columns = self.columns(level, held_out=held_out)
        return self._frame(columns, np.arange(len(columns["value"])), backend)

    def explain(
        self,
        nodes: Any,
        count: int = 3,
        g: GraphLike = None,
        x: Any = None,
        *,
        backend: str = "pandas",
    ) -> Any:
        """A data frame with the columns, labelled neighbours and signals behind each node's number.

        Args:
            nodes, count, g, x, backend: As for `NodeClassifier.explain`. A weight is in the
                target's unit.

        Example:
            >>> g, x, groups = gg.synthetic.planted_partition(200, 1500, classes=2)
            >>> gg.NodeRegressor().fit(g, x, y=1.5 * groups).explain([7]).columns.tolist()
            ['id', 'kind', 'reason', 'weight']
        """

        def reasons(
            placed: Placed, table: Table | None, numbers: Array, count: int
        ) -> Iterator[Reason]:
            state = self.state_
            explainer = Explainer(
                state, placed, table, [f"{v:g}" for v in state.values[placed.is_here]]
            )
            for node in numbers.tolist():
                yield from explainer(
                    node,
                    lambda found: state.scale.mean(found[:, 0]),
                    placed.head.base.targets[:, 0],
                    count,
                )

        return self._explained(nodes, count, (g, x), backend, reasons)


def _estimate(values: Array, predicted: Array) -> dict[str, float]:
    errors = values - predicted
    return {
        "r2": float(1 - np.square(errors).sum() / np.square(values - values.mean()).sum()),
        "mae": float(np.abs(errors).mean()),
        "median_mae": float(np.abs(values - np.median(values)).mean()),
    }


def _fit(g: Graph, table: Table | None, values: Array, rng: np.random.Generator) -> RegressorState:
    nodes = rng.permutation(np.flatnonzero(~np.isnan(values)))
    values = values[nodes]
    scale = TargetScale.fit(values)
    y = Targets(nodes, scale.scores(values), np.zeros(1), is_multilabel=False)
    inputs, joined, fields = described(g, table, y, rng)
    fitted = regression.fit(inputs, joined, y, rng)
    scale = scale.calibrated(values, fitted.held_out)
    estimate = _estimate(values, scale.mean(fitted.held_out))
    return RegressorState(
        **fields, **fitted._asdict(), scale=scale, values=values, estimate=estimate
    )
