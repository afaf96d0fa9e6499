"""The classifier's head: from a node's parts and propagated labels to its probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass

from graphgait._core.checks import Array
from graphgait.features.named import NamedColumns
from graphgait.learn.propagation import DIFFUSED, LabelPropagation
from graphgait.learn.stacking import Ensemble, StackerInput
from graphgait.storage.records import Record
from graphgait.tasks.nodes.base_models import FoldModel, base_scores
from graphgait.tasks.nodes.calibration import PROPAGATION, STACKED, Calibration, situations
from graphgait.tasks.nodes.inductive import PartSelection
from graphgait.tasks.nodes.propagation import NearbyVote, PropagationModel


@dataclass(frozen=True, eq=False)
class Fallback(Record, tag="fallback"):
    """An ensemble that reads only some parts."""

    selection: PartSelection
    ensemble: Ensemble


@dataclass(frozen=True, eq=False)
class Alternatives(Record, tag="alternatives"):
    """The models that stand beside the main ensemble, and the weights of all."""

    fallbacks: Mapping[str, Fallback]
    propagation: PropagationModel
    calibration: Calibration
    vote: NearbyVote

    def __post_init__(self) -> None:
        names = {name for average in self.calibration.averages for name in average.weights}
        self.require(names <= {STACKED, PROPAGATION, *self.fallbacks}, "the models' names")


@dataclass(frozen=True, eq=False)
class ClassifierHead(Record, tag="classifier_head"):
    """All that was learned from the labels."""

    #: With all labels.
    base: FoldModel
    propagation: LabelPropagation
    ensemble: Ensemble
    #: With None, the ensemble answers for every node.
    alternatives: Alternatives | None

    def _of_model(self, name: str, rows: NamedColumns, propagated: NamedColumns) -> Array:
        if name == STACKED or self.alternatives is None:
            scores = base_scores(self.base, self.propagation, rows.values, propagated)
            return self.ensemble(StackerInput(scores, rows))
        if name == PROPAGATION:
            return self.alternatives.propagation(propagated.column(DIFFUSED))
        fallback = self.alternatives.fallbacks[name]
        return fallback.ensemble(fallback.selection(self.base, rows, self.propagation.class_prior))

    def __call__(self, rows: NamedColumns, propagated: NamedColumns, is_isolated: Array) -> Array:
        """Some nodes' probabilities, from their joined parts and their propagated labels."""
        if self.alternatives is None:
            return self._of_model(STACKED, rows, propagated)

        def models(name: str, some: Array) -> Array:
            if len(some) == len(is_isolated):
                return self._of_model(name, rows, propagated)
            return self._of_model(name, rows.take(some), propagated.take(some))

        diffused = propagated.column(DIFFUSED)
        found = self.alternatives.calibration(models, situations(diffused, is_isolated))
        return self.alternatives.vote(found, diffused)
