"""The regressor's head: the classifier's ridges, folds and stackers, with a loss for numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphgait._core import linalg
from graphgait._core.checks import Array
from graphgait.data.targets import Targets
from graphgait.features.named import NamedColumns, Names
from graphgait.features.nodes import Inputs
from graphgait.learn.objectives import Huber
from graphgait.learn.propagation import PropagatedLabels, Seeds
from graphgait.learn.ridge import ALL_PARTS, JoinedParts
from graphgait.learn.stacking import Ensemble, StackerInput, fit_ensemble
from graphgait.storage.records import Record
from graphgait.tasks.nodes import folds, held_out, report
from graphgait.tasks.nodes.base_models import FoldModel
from graphgait.tasks.nodes.calibration import isolated
from graphgait.tasks.nodes.columns import OWN
from graphgait.tasks.nodes.out_of_fold import context_of, tree_columns_of
from graphgait.tasks.nodes.training import SAMPLE, STACKERS

#: The weight of each length of walk, by the name of the mean.
WALKS = {"one_step": (0, 1), "two_steps": (0, 0, 1), "six_steps": (0, *[1 / 6] * 6)}
#: What travels from each labelled node: 1, its target, and its residual from the joint ridge.
CARRIED = ("mass", "targets", "residuals")
MORE_FOR_TREES = {"neighbourhood": 256, "position": 32, "adjacency": 32}


def _carried(joined: JoinedParts, seeds: Seeds) -> Array:
    nodes, targets, ridge = seeds
    fitted = linalg.by_blocks(len(nodes), 1, lambda rows: ridge(joined[nodes[rows]]), joined.width)
    return np.hstack([np.ones_like(fitted), targets, targets - fitted])


@dataclass(frozen=True, eq=False)
class NumberPropagation(Record, tag="number_propagation"):
    """How known numbers and their residuals travel along the edges."""

    directed: bool
    #: Added to the mass that arrives at a node, in favour of the ridge's own prediction.
    smoothing: float

    def propagate(
        self, inputs: Inputs, joined: JoinedParts, seed_sets: Sequence[Seeds]
    ) -> list[PropagatedLabels]:
        """What each set of labels gives at every node. All sets travel in the same products."""
        values = np.zeros((joined.num_nodes, len(seed_sets), len(CARRIED)), np.float32)
        for place, seeds in enumerate(seed_sets):
            values[seeds.nodes, place] = _carried(joined, seeds)
        flat = values.reshape(len(values), -1)
        walks = {name: (inputs.steps, hops) for name, hops in WALKS.items()}
        one_way = zip(("out", "in"), inputs.directions(self.directed)[1:], strict=False)
        walks |= {name: (steps, (0, 1)) for name, steps in one_way}
        means = {
            name: steps.means(flat, flat.shape[1], hops) for name, (steps, hops) in walks.items()
        }
        return [
            PropagatedLabels({
                f"{kind}.{name}": own[:, first + c : first + c + 1]
                for name, own in means.items()
                for c, kind in enumerate(CARRIED)
            })
            for first in range(0, flat.shape[1], len(CARRIED))
        ]  # fmt: skip

    def scores(
        self, model: FoldModel, rows: Array, propagated: NamedColumns, is_isolated: Array
    ) -> NamedColumns:
        """The base models' predictions. A node without edges has those of its features."""
        scores = model.ridge_scores(
            model.ridges, rows, model.targets.sum(axis=0) / max(len(model.nodes), 1)
        )
        if (own := scores.get("ridge.features")) is not None:
            scores = {name: np.where(is_isolated[:, None], own, v) for name, v in scores.items()}
        joint = scores[f"ridge.{ALL_PARTS}"]
        for walk in (
            name.removeprefix("mass.") for name in propagated.names if name.startswith("mass.")
        ):
            mass, targets, residuals = (propagated.column(f"{kind}.{walk}") for kind in CARRIED)
            total = mass + np.float32(self.smoothing)
            scores[f"targets.{walk}"] = (targets + np.float32(self.smoothing) * joint) / total
            scores[f"residuals.{walk}"], scores[f"mass.{walk}"] = residuals / total, mass
        return NamedColumns.of(scores)


@dataclass(frozen=True, eq=False)
class RegressorHead(Record, tag="regressor_head"):
    """All that was learned from the targets, on their `TargetScale`."""

    #: With all targets.
    base: FoldModel
    propagation: NumberPropagation
    ensemble: Ensemble

    def __call__(self, rows: NamedColumns, propagated: NamedColumns, is_isolated: Array) -> Array:
        """A column with some nodes' scores."""
        scores = self.propagation.scores(self.base, rows.values, propagated, is_isolated)
        return self.ensemble(StackerInput(scores, rows))


def _more_for_trees(joined: JoinedParts, context: Names) -> Names:
    """Without single columns to cut, the trees get more components of the parts."""
    parts = {} if OWN in joined.columns else MORE_FOR_TREES
    names = (name for part, count in parts.items() for name in joined.columns.get(part, ())[:count])
    return tuple(name for name in names if name not in context)


class Fitted(NamedTuple):
    """What a fit gives."""

    head: RegressorHead
    #: For all nodes; and for the labelled ones, without their own targets.
    scores: Array
    held_out: Array
    reliance: dict[str, float]


def fit(inputs: Inputs, joined: JoinedParts, y: Targets, rng: np.random.Generator) -> Fitted:
    """The targets must be in random order."""
    n, is_isolated = joined.num_nodes, isolated(inputs.steps.graph)
    by_fold = folds.hidden_in_turn(inputs.graph, y._replace(matrix=np.ones_like(y.matrix)))
    rows = np.concatenate(by_fold)
    rest = folds.the_rest(inputs.graph, y, np.delete(np.arange(len(y.nodes)), rows))
    models = folds.fit_fold_models(joined, y, by_fold + rest, rng)
    propagation = NumberPropagation(inputs.graph.directed, 0.1 * len(y.nodes) / n)
    propagated = propagation.propagate(inputs, joined, [model.seeds for model in models])
    sample, context = rng.choice(n, min(n, SAMPLE), replace=False), context_of(joined, joined.spans)
    columns = tree_columns_of(joined, joined.spans) + _more_for_trees(joined, context)
    pieces = []
    for i, nodes in [*enumerate(y.nodes[own] for own in by_fold), (-1, sample)]:
        named = joined.named(nodes)
        labels = propagated[i].named(nodes)
        scores = propagation.scores(models[i], named.values, labels, is_isolated[nodes])
        pieces.append(StackerInput(scores, named.select(context + columns)))

    given = StackerInput.gathered(pieces[:-1], np.argsort(rows))
    rows = np.sort(rows)
    ensemble, of_rows = fit_ensemble(
        given,
        y.matrix[rows],
        np.arange(len(rows)) % min(STACKERS, len(rows)),
        rng,
        typical=pieces[-1].scores,
        default_weights={},
        objective=Huber(),
        with_network=True,
        tree_columns=columns,
    )
    head, unseen = RegressorHead(models[-1], propagation, ensemble), np.empty_like(y.matrix)
    unseen[rows] = of_rows
    for i, own in enumerate(rest, len(by_fold)):
        hidden = held_out.Hidden(own, y.nodes[own], models[i], propagated[i].take(y.nodes[own]))
        unseen[own] = hidden.answers(head, joined, is_isolated)
    whole = propagated[-1]
    reliance = report.reliance(
        head, joined.named(sample), whole.named(sample), is_isolated[sample], joined.all_spans
    )
    return Fitted(
        head, held_out.answers(head, joined, whole, is_isolated)[:, 0], unseen[:, 0], reliance
    )
