"""What the stackers learn from: the labelled nodes' inputs, each made without its own fold."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from graphgait._core import progress
from graphgait._core.checks import Array
from graphgait.features.named import Names
from graphgait.features.nodes import Inputs, Mix
from graphgait.learn.propagation import DIFFUSED, LabelPropagation, PropagatedLabels
from graphgait.learn.ridge import JoinedParts
from graphgait.learn.stacking import StackerInput
from graphgait.tasks.nodes.base_models import FoldModel, base_scores
from graphgait.tasks.nodes.calibration import FEATURES, INDUCTIVE, STACKED, isolated, situations
from graphgait.tasks.nodes.columns import MEANS, OWN
from graphgait.tasks.nodes.inductive import PartSelection

#: Several folds' labels are propagated together, up to this many columns.
PROPAGATED_COLUMNS = 128
#: Beside the base models' scores, a stacker reads this many of each part's leading columns.
CONTEXT = {"features": 16, "neighbourhood": 16, "role": 24, "relations": 16}
#: Its trees also read all of these blocks, by the part that brings each.
TREE_COLUMNS = {"features": OWN, "neighbourhood": MEANS, "edges": "edges"}


def context_of(joined: JoinedParts, parts: Collection[str]) -> Names:
    """The columns that a stacker of these parts reads."""
    return tuple(name for part in parts for name in joined.columns[part][: CONTEXT.get(part, 0)])


def tree_columns_of(joined: JoinedParts, parts: Collection[str]) -> Names:
    """Those that only its trees read."""
    blocks = (block for part, block in TREE_COLUMNS.items() if part in parts)
    return tuple(name for block in blocks for name in joined.columns.get(block, ()))


class NodeInputs(NamedTuple):
    """All that the models read of some nodes."""

    #: By the ensemble's name.
    stackers: dict[str, StackerInput]
    diffused: Array
    situation: Array

    @classmethod
    def gathered(cls, pieces: Sequence[NodeInputs], rows: Array) -> NodeInputs:
        """These rows of the concatenated pieces."""
        stackers = {
            name: StackerInput.gathered([piece.stackers[name] for piece in pieces], rows)
            for name in pieces[0].stackers
        }
        return cls(
            stackers,
            np.concatenate([piece.diffused for piece in pieces])[rows],
            np.concatenate([piece.situation for piece in pieces])[rows],
        )


class InputMaker:
    """Makes the `NodeInputs` of any nodes under any fold model. `sample` stands for all nodes."""

    def __init__(
        self,
        inputs: Inputs,
        mix: Mix,
        joined: JoinedParts,
        propagation: LabelPropagation,
        sample: Array,
    ) -> None:
        self.inputs, self.joined, self.propagation = inputs, joined, propagation
        self.is_isolated = isolated(inputs.steps.graph)
        read = {
            INDUCTIVE: [part.name for part in mix.parts if not part.is_anchored],
            FEATURES: [part.name for part in mix.parts if part.name == "features"],
        }
        means = joined[sample].mean(axis=0)
        #: By the name of the fallback that reads it.
        self.selections = {
            name: PartSelection.of(parts, joined, means) for name, parts in read.items() if parts
        }
        read[STACKED] = list(joined.spans)
        #: By the ensemble's name: the columns that only its trees read, and all that it reads.
        self.tree_columns = {name: tree_columns_of(joined, parts) for name, parts in read.items()}
        self.context = {
            name: context_of(joined, read[name]) + self.tree_columns[name] for name in read
        }

    def __call__(self, model: FoldModel, labels: PropagatedLabels, nodes: Array) -> NodeInputs:
        """`labels` has a row for each of the nodes."""
        rows, propagated = self.joined.named(nodes), labels.named(slice(None))
        prior = self.propagation.class_prior

        def with_context(name: str, given: StackerInput) -> StackerInput:
            return given._replace(context=given.context.select(self.context[name]))

        stackers = {
            name: with_context(name, selection(model, rows, prior))
            for name, selection in self.selections.items()
        }
        scores = base_scores(model, self.propagation, rows.values, propagated)
        stackers[STACKED] = with_context(STACKED, StackerInput(scores, rows))
        diffused = propagated.column(DIFFUSED).copy()
        return NodeInputs(stackers, diffused, situations(diffused, self.is_isolated[nodes]))

    def propagated(
        self, models: list[FoldModel], nodes: list[Array]
    ) -> tuple[list[PropagatedLabels], PropagatedLabels]:
        """Each model's propagated labels at its nodes, and the last one's at all nodes."""
        together = max(PROPAGATED_COLUMNS // len(self.propagation.class_prior), 1)
        found: list[PropagatedLabels] = []
        for first in progress.bar("folds", range(0, len(models), together), leave=False):
            some = slice(first, first + together)
            seed_sets = [model.seeds for model in models[some]]
            labels: list[PropagatedLabels] = []  # frees the last ones first
            labels += self.propagation.propagate(self.inputs, self.joined, seed_sets)
            found += map(PropagatedLabels.take, labels, nodes[some], strict=True)
        return found, labels[-1]
