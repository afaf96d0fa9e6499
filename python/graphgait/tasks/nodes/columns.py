"""Single columns of the features, and their means over the neighbours, for trees to cut.

The parts hold principal components, in which a threshold on one column is hard to find.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphgait._core import linalg, threads
from graphgait._core.checks import Array, Matrix
from graphgait._core.sampling import sampled_rows
from graphgait.data.table import Table
from graphgait.data.targets import Targets
from graphgait.features.nodes import Inputs, Mix
from graphgait.features.preparation import Preparation
from graphgait.learn.ridge import JoinedParts
from graphgait.storage.records import Record

#: The names of the two blocks.
OWN, MEANS = "columns", "column_means"
#: Of more columns, those that say most of the targets on their own are taken.
MOST_COLUMNS = 32
#: They are chosen on at most this many labelled nodes.
SAMPLE_ROWS = 4000
#: A column is judged by the mean target between each two of these.
QUANTILES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])


def _explained(columns: Matrix, targets: Array) -> Array:
    """For each column, the sum of squares of centred targets that its ranges explain, beyond
    chance."""
    values = columns.T.toarray()
    places = ((values.shape[1] - 1) * QUANTILES).astype(int)
    ranges = np.zeros(values.shape, np.int8)
    for limits in np.sort(values)[:, places].T:
        ranges += values > limits[:, None]
    explained, filled = np.zeros((2, len(values)))
    for own in range(len(QUANTILES) + 1):
        members = (ranges == own).astype(np.float32)
        sizes = members.sum(axis=1)
        explained += np.square(members @ targets).sum(axis=1) / sizes.clip(min=1)
        filled += sizes > 0
    return explained - (filled - 1) * np.square(targets).sum(axis=1).mean()


@dataclass(frozen=True, eq=False)
class SingleColumns(Record, tag="single_columns"):
    """Some of a preparation's unreduced columns; never its counts, which are too many."""

    chosen: Array
    directed: bool

    @classmethod
    def fit(
        cls, preparation: Preparation, table: Table, y: Targets, directed: bool
    ) -> SingleColumns | None:
        """None if there are only counts."""
        chosen = preparation.single_columns
        if len(chosen) > MOST_COLUMNS:
            few = sampled_rows(len(y.nodes), SAMPLE_ROWS)
            rows, targets = (
                preparation.unreduced_of(table)(y.nodes[few])[:, chosen].tocsc(),
                y.matrix[few],
            )
            targets = (targets - targets.mean(axis=0)).astype(np.float32)
            blocks = linalg.row_blocks(len(chosen), len(targets), 1 << 18)
            merits = np.concatenate(threads.each(lambda c: _explained(rows[:, c], targets), blocks))
            chosen = np.sort(chosen[np.argsort(-merits, kind="stable")[:MOST_COLUMNS]])
        return cls(chosen, directed) if len(chosen) else None

    def blocks(self, preparation: Preparation, table: Table, inputs: Inputs) -> dict[str, Array]:
        """`OWN` and `MEANS`."""
        own = preparation.some_columns(table, self.chosen)
        means = [
            steps.means(own, own.shape[1], (0, 1)) for steps in inputs.directions(self.directed)
        ]
        return {OWN: own, MEANS: np.hstack(means)}


def joined_parts(mix: Mix, blocks: Sequence[Array], more: dict[str, Array]) -> JoinedParts:
    """The parts' blocks, with `more` that the ridges do not read."""
    return JoinedParts(
        dict(zip((part.name for part in mix.parts), blocks, strict=True)), mix.weights, more
    )
