"""The one check that no feature is the labels."""

from collections.abc import Sequence

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array, Matrix
from graphgait._core.messages import InputError, Option, note
from graphgait.data import cells
from graphgait.data.names import key
from graphgait.data.table import Categories, Columns, Numbers, Table

LABEL_NAMES = ("label", "labels", "class", "classes", "classlabel")
#: A column counts as a copy only if a guess would match all labels with a chance below 2^-this.
_BITS = 20


def is_named(name: str, wanted: str) -> bool:
    """Whether a column has this name, but for its spelling and for a type in front."""
    return bool(key(wanted)) and key(wanted) in (key(name), key(name.partition(":")[2]))


def without_columns(table: Table, names: Sequence[str]) -> Table:
    """The table without the labels' own columns, if it has any of these names."""
    columns: list[Columns] = []
    for group in table.columns:
        dropped = [own for own in group.names if any(is_named(own, name) for name in names)]
        kept = [c for c, own in enumerate(group.names) if own not in dropped]
        if not dropped:
            columns.append(group)
        elif kept and isinstance(group, Numbers):
            columns.append(Numbers(group.values[:, kept], [group.names[c] for c in kept]))
        for name in dropped:
            note(f"the column {name!r} holds the labels, and is no feature")
    if not columns:
        raise ValueError("there is no column of features beside the labels")
    return Table(columns, table.nodes, table.left_out)


def _leak(name: str | int, why: str) -> InputError:
    return InputError(
        f"the column {name!r} would leak labels into training, as {why}; drop it, or pass ",
        Option("exclude", name.rpartition(":")[2] if isinstance(name, str) else name),
    )


def refuse_labels(table: Table, column: str = "") -> Table:
    """The table, unless a column is named as labels are, or as this `column` of labels is."""
    for name in (name for group in table.columns for name in group.names):
        if key(name.rpartition(":")[2]) in LABEL_NAMES or is_named(name, column):
            raise _leak(name, "its name says")
    return table


def refuse_copies(table: Table, nodes: Array, labels: Columns) -> None:
    """Fails if a column has, at these nodes, the very values of their labels.

    A column that only predicts them, even without fail, is what a classifier is for.
    """
    values = labels.codes if isinstance(labels, Categories) else labels.values
    counts = np.unique(values, return_counts=True)[1]
    if -(counts * np.log2(counts / len(nodes))).sum() < _BITS + np.log2(table.width):
        return
    numbers, first = cells.interpret(labels), 0
    for group in table.columns:
        if len(found := _copies(group, nodes, numbers if isinstance(group, Numbers) else labels)):
            name = group.names[found[0]] if group.names else first + int(found[0])
            raise _leak(name, "it is their copy")
        first += 1 if isinstance(group, Categories) else group.values.shape[1]


def _copies(group: Columns, nodes: Array, labels: Columns) -> Array:
    if isinstance(group, Categories) and isinstance(labels, Categories):
        codes = group.take(nodes).places_in(labels.levels)
        return np.flatnonzero([np.array_equal(codes, labels.codes)])
    if isinstance(group, Categories) or isinstance(labels, Categories):
        return np.arange(0)
    wanted = labels.values[:, :1]
    # The largest and the smallest labels rule out nearly all columns, also of a sparse matrix.
    extremes = np.argsort(wanted[:, 0])[np.r_[: min(8, len(nodes)), -min(8, len(nodes)) : 0]]
    columns = np.flatnonzero(_equal(group.values[nodes[extremes]], wanted[extremes]))
    return columns[_equal(group.values[:, columns][nodes], wanted)] if len(columns) else columns


def _equal(columns: Matrix, wanted: Array) -> Array:
    dense = columns.toarray() if checks.is_sparse(columns) else columns
    return np.asarray((dense == wanted).all(axis=0))
