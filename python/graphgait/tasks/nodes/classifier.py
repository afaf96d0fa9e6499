"""From a few labels to every node's class."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np

from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait.data.table import Table
from graphgait.data.targets import as_targets
from graphgait.graph import GraphLike
from graphgait.inputs import LabelledGraph, labelled_graph
from graphgait.learn.objectives import CrossEntropy
from graphgait.tasks.nodes import held_out, positives, report, training
from graphgait.tasks.nodes.head import ClassifierHead
from graphgait.tasks.nodes.model import NodeModel
from graphgait.tasks.nodes.reasons import Explainer, Reason
from graphgait.tasks.nodes.state import NodeState, Placed, described


class Answers(NamedTuple):
    """For each node of a graph."""

    probabilities: Array
    #: The same without each node's own label; None from a model of 0.2.0.
    held_out: Array | None
    is_given: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassifierState(NodeState, tag="classifier_state"):
    """A fitted `NodeClassifier`."""

    head: ClassifierHead
    classes: Array
    #: Whether only the last class was given. The base model's others are then a random sample.
    is_ranking: bool
    #: For the fitted graph's nodes.
    probabilities: Array

    def __post_init__(self) -> None:
        count = self.head.base.targets.shape[1]
        self.require_shapes(classes=(count,), probabilities=(None, count))


@dataclass(kw_only=True, eq=False, repr=False)
class NodeClassifier(NodeModel):
    """Every node's class from some nodes' labels, with or without features and nothing to tune.

    It is out-of-fold stacking of ridge regressions on the embedder's parts and of label
    propagation. A node that has a label keeps it. See docs/classify.md.

    Args:
        seed: None takes fresh entropy at each fit.
        num_threads: By default all available cores. The result does not depend on it.
        memory: As for `Embedder`. It covers the embedder's parts, and not the arrays of scores.
        verbose: Whether to show progress on standard error.

    Attributes:
        classes_: The class of each column of `predict_proba`.
        estimate_: Cross-validated scores on the labelled nodes, beside the majority class's.
        reliance_: The share of its answers that rests on each kind of signal.
        is_multilabel_: Whether a node may have several classes.
        is_ranking_: Whether all labels were of one class, so that its column only ranks.
        labelled_types_: The types of node that had labels. Answers for other types mean little.
        feature_names_: The columns that are matched by name.
        seed_: The seed that was used.

    Example:
        >>> g, x, y = gg.synthetic.planted_partition(200, 1500, classes=2, homophily=0.95)
        >>> few = np.where(np.arange(200) < 20, y, -1)
        >>> model = gg.NodeClassifier(seed=0).fit(g, x, y=few)
        >>> bool(np.mean(model.predict() == y) > 0.9)
        True
    """

    tag = "NodeClassifier"
    state_type = ClassifierState

    def fit(self, g: GraphLike, x: Any = None, *, y: Any) -> Self:
        """Learns from the labelled nodes, and returns this model.

        Args:
            g, x: As for `Embedder.fit`.
            y: For each node a class number, negative if it has no label; or a name, None if it has
                none; or a row of booleans if nodes have several labels, all False if it has none.
                A dict, and a series or a frame that has ids, are joined by id. If all are of one
                class, they are known positives, and the other nodes are ranked.

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 3, 4], [1, 2, 4, 5])
            >>> gg.NodeClassifier().fit(g, y={0: "oak", 5: "ash"}).classes_.tolist()
            ['ash', 'oak']
        """
        draft = self._draft(self.seed)
        given = draft._run(lambda: labelled_graph(g, x, y))
        self._adopt(draft, draft._run(lambda: _fit(given, draft._rng(1))))
        self._remember(given.graph, given.features)
        return self

    def _answers(self, g: GraphLike, x: Any, same_nodes: bool | None) -> Answers:
        placed, state = self._placed(g, x, same_nodes), self.state_
        if placed is None:
            found, base, is_here = state.probabilities.copy(), state.head.base, slice(None)
        else:
            base, is_here = placed.head.base, placed.is_here  # type: ignore[assignment]
            found = self._run(lambda: held_out.answers(placed.head, *placed[1:4]))
        unseen, is_given = None, np.zeros(len(found), bool)
        if state.held_out is not None:
            found[base.nodes] = state.held_out[is_here]
            unseen = found.copy()
        is_real = base.targets[:, -1] > 0 if state.is_ranking else slice(None)
        found[base.nodes[is_real]], is_given[base.nodes[is_real]] = base.targets[is_real], True
        return Answers(found, unseen, is_given)

    def predict_proba(
        self,
        g: GraphLike = None,
        x: Any = None,
        *,
        same_nodes: bool | None = None,
        held_out: bool = False,
    ) -> Array:
        """Each node's probability of each of `classes_`, in float32; row `i` is node `g.ids[i]`.

        Args:
            g: By default the fitted graph. Otherwise a later state of it, whose nodes keep their
                labels by id; after a fit with features, any graph.
            x: The features of `g`.
            same_nodes: As for `Embedder.transform`. With False, the fit's labels are not placed.
            held_out: Whether labelled nodes get the answers that they would without their label.

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 3, 4], [1, 2, 4, 5])
            >>> model = gg.NodeClassifier().fit(g, y=[0, -1, -1, -1, -1, 1])
            >>> model.predict_proba(g.with_nodes([6])).shape
            (7, 2)
        """
        found = self._answers(g, x, same_nodes)
        return found.held_out if held_out and self._held_out() is not None else found.probabilities  # type: ignore[return-value]

    def predict(
        self,
        g: GraphLike = None,
        x: Any = None,
        *,
        same_nodes: bool | None = None,
        held_out: bool = False,
    ) -> Array:
        """Each node's likeliest class. If nodes have several labels, a boolean matrix: each class
        that is likelier than not, and at least the likeliest.

        Args:
            g, x, same_nodes, held_out: As for `predict_proba`.

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 3, 4], [1, 2, 4, 5])
            >>> gg.NodeClassifier(seed=0).fit(g, y={0: "oak", 5: "ash"}).predict()[[1, 4]].tolist()
            ['oak', 'ash']
        """
        probabilities = self.predict_proba(g, x, same_nodes=same_nodes, held_out=held_out)
        if self.is_multilabel_:
            return report.chosen(probabilities, multilabel=True)
        return self.classes_[probabilities.argmax(axis=1)]

    @property
    def is_multilabel_(self) -> bool:
        """Whether a node may have several classes."""
        return self.state_.head.ensemble.objective == CrossEntropy(multilabel=True)

    @property
    def is_ranking_(self) -> bool:
        """Whether all labels were of one class, so that its column only ranks."""
        return self.state_.is_ranking

    @property
    def classes_(self) -> Array:
        """The class of each column of `predict_proba`."""
        return self.state_.classes

    def columns(
        self,
        g: GraphLike = None,
        x: Any = None,
        *,
        same_nodes: bool | None = None,
        held_out: bool = False,
        probabilities: bool = False,
    ) -> tuple[Array, dict[str, Array]]:
        """The node of each row of `to_frame`, of any type; and the columns after the ids.

        Args:
            g, x, same_nodes, held_out: As for `predict_proba`.
            probabilities: As for `to_frame`.

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 3, 4], [1, 2, 4, 5])
            >>> list(gg.NodeClassifier().fit(g, y={0: "oak", 5: "ash"}).columns()[1])
            ['class', 'confidence', 'given', 'held_out']
        """
        found, unseen, is_given = self._answers(g, x, same_nodes)
        found = (
            unseen if held_out and self._held_out() is not None and unseen is not None else found
        )
        if self.is_ranking_:
            nodes = np.argsort(-found[:, -1], kind="stable")
            classes, columns = np.full(len(nodes), -1), {"score": found[nodes, -1]}
        else:
            nodes, classes = report.chosen(found, self.is_multilabel_).nonzero()
            columns = {"class": self.classes_[classes], "confidence": found[nodes, classes]}
            names = node_ids.as_text(self.classes_) if probabilities else []
            columns |= {f"p({name})": found[nodes, c] for c, name in enumerate(names)}
        columns["given"] = is_given[nodes]
        return nodes, columns | ({} if unseen is None else {"held_out": unseen[nodes, classes]})

    def to_frame(
        self, *, held_out: bool = False, probabilities: bool = False, backend: str = "pandas"
    ) -> Any:
        """A data frame with the command's columns, for the nodes of the labelled types.

        Args:
            held_out: As for `predict_proba`.
            probabilities: Whether to add every class's probability.
            backend: "pandas", "polars" or "pyarrow".

        Example:
            >>> g = gg.Graph.from_edges([0, 1, 3, 4], [1, 2, 4, 5])
            >>> gg.NodeClassifier().fit(g, y={0: "oak", 5: "ash"}).to_frame().columns.tolist()
            ['id', 'class', 'confidence', 'given', 'held_out']
        """
        nodes, columns = self.columns(held_out=held_out, probabilities=probabilities)
        return self._frame(columns, nodes, backend)

    def explain(
        self,
        nodes: Any,
        count: int = 3,
        g: GraphLike = None,
        x: Any = None,
        *,
        of: Any = None,
        backend: str = "pandas",
    ) -> Any:
        """A data frame with the columns, labelled neighbours and signals behind each node's class.

        Beside the id it has `kind`, `reason` and `weight`; docs/tables.md says how to read them.
        Each call reads the whole graph once, so give many nodes at a time.

        Args:
            nodes: Node numbers.
            count: The most reasons of each kind for a node.
            g, x: By default those of the fit, which a stored model lacks.
            of: The class whose probability is explained; by default each node's likeliest, or the
                known positives'.
            backend: "pandas", "polars" or "pyarrow".

        Example:
            >>> g, x, y = gg.synthetic.planted_partition(200, 1500, classes=2)
            >>> gg.NodeClassifier().fit(g, x, y=y).explain([7]).columns.tolist()
            ['id', 'kind', 'reason', 'weight']
        """
        names = node_ids.as_text(self._as_fitted().classes_)
        checks.choice("of", names[0] if of is None else str(of), names)
        wanted = len(names) - 1 if self.is_ranking_ else None
        wanted = wanted if of is None else names.index(str(of))

        def reasons(
            placed: Placed, table: Table | None, numbers: Array, count: int
        ) -> Iterator[Reason]:
            targets = placed.head.base.targets
            labels: list[str | None] = [names[c] for c in targets.argmax(axis=1)]
            if self.is_ranking_:
                labels = [name if name == names[-1] else None for name in labels]
            explainer = Explainer(self.state_, placed, table, labels)
            likeliest = held_out.answers(placed.head, *placed[1:4], numbers).argmax(axis=1)
            for node, own in zip(numbers.tolist(), likeliest, strict=True):
                c = own if wanted is None else wanted
                signs = targets[:, c] - targets[:, c].mean() if len(targets) else targets[:, c]
                yield from explainer(node, itemgetter((slice(None), c)), signs, count)

        return self._explained(nodes, count, (g, x), backend, reasons)


def _fit(given: LabelledGraph, rng: np.random.Generator) -> ClassifierState:
    g, table, labels = given
    if is_ranking := positives.are_only_positives(labels):
        labels = positives.with_negatives(labels, g.nodes, rng)
    y = as_targets(labels)
    inputs, joined, fields = described(g, table, y, rng)
    fitted = training.fit(inputs, fields["mix"], joined, y, rng)
    if is_ranking:  # the sample is no truth, so only the order means anything
        fitted = fitted._replace(estimate={"roc_auc": fitted.estimate["roc_auc"]})
    return ClassifierState(**fields, **fitted._asdict(), classes=y.classes, is_ranking=is_ranking)
