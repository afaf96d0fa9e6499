"""Stackers that read only some parts and no labels, for nodes that no label reaches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphgait._core.checks import Array
from graphgait.features.named import NamedColumns
from graphgait.learn.ridge import ALL_PARTS, JoinedParts
from graphgait.learn.stacking import StackerInput
from graphgait.storage.records import Record
from graphgait.tasks.nodes.base_models import SELF_TRAINED, FoldModel


@dataclass(frozen=True, eq=False)
class PartSelection(Record, tag="part_selection"):
    """Some of the parts. The others' columns are replaced by their means."""

    parts: tuple[str, ...]
    #: For each of the joined parts' columns, 1 if it belongs to one of them, or else 0.
    is_read: Array
    means: Array

    def __post_init__(self) -> None:
        self.require_shapes(is_read=(None,), means=self.is_read.shape)

    @classmethod
    def of(cls, parts: Sequence[str], joined: JoinedParts, means: Array) -> PartSelection:
        """The parts with these names, among the joined ones whose columns have these means."""
        is_read = np.zeros(joined.width, np.uint8)
        for part in parts:
            is_read[joined.spans[part]] = 1
        return cls(tuple(parts), is_read, means)

    def __call__(self, model: FoldModel, rows: NamedColumns, prior: Array) -> StackerInput:
        """A stacker's input, from some nodes' rows of the joined parts."""
        masked, width = rows.values.copy(), len(self.means)
        np.copyto(masked[:, :width], self.means, where=self.is_read == 0)
        scores = model.ridge_scores((ALL_PARTS, SELF_TRAINED, *self.parts), masked, prior)
        return StackerInput(NamedColumns.of(scores), NamedColumns(rows.names, masked))
