"""From a node's parts and surroundings to its probabilities."""

from __future__ import annotations

from dataclasses import dataclass

from graphgait._core import linalg
from graphgait._core.checks import Array
from graphgait._core.records import Record
from graphgait.tasks.classify.evidence import Around, Spreading, View
from graphgait.tasks.classify.judge import Jury
from graphgait.tasks.classify.ridge import Joined


@dataclass(frozen=True, eq=False)
class Verdict(Record):
    """All that was learned from the labels."""

    #: All labels.
    view: View
    spreading: Spreading
    #: The columns of the joined parts that the jury reads beside the evidence.
    context: Array
    jury: Jury

    def __call__(self, rows: Array, around: Array) -> Array:
        """From some nodes' `Joined` and `Around` rows."""
        return self.jury(self.spreading.evidence(self.view, rows, around), rows[:, self.context])

    def of_all(self, joined: Joined, around: Around) -> Array:
        """For every node. One that has a label keeps it."""
        count, classes = around.means[0].shape
        found = linalg.by_blocks(
            count, classes, lambda nodes: self(joined[nodes], around[nodes]), joined.width
        )
        found[self.view.nodes] = self.view.targets
        return found
