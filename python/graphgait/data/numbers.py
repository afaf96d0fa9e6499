"""Numeric targets, from the same files, frames, dicts and arrays as labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array
from graphgait._core.nodes import Nodes
from graphgait.data import cells, labels
from graphgait.data.frames import is_tabular
from graphgait.data.labels import Listed
from graphgait.data.table import Categories, Numbers

#: Fewer leave nothing to check a prediction against.
FEWEST = 3


def listed(y: Any, known: Nodes) -> Listed:
    """Targets in any form that Python's callers pass."""
    if isinstance(y, Listed):
        return y
    if (
        not is_tabular(y)
        and hasattr(y, "shape")
        and (array := checks.to_numpy(y)).dtype.kind in "fiu"
    ):
        return Listed(None, Numbers(array.reshape(len(array), -1)))
    return labels.listed(y, known)


def _values(source: Listed) -> Array:
    column = source.cells
    if isinstance(column, Categories):
        column = cells.interpret(replace(column, is_declared=False))
    if isinstance(column, Categories):
        words = [
            own for own in column.levels if not cells.is_number(own) and own not in cells.BLANKS
        ]
        example = (words or [own for own in column.levels if cells.is_code(own)] or column.levels)[
            0
        ]
        raise ValueError(
            f"the targets must be numbers, but one is {example!r}; for classes, classify"
        )
    if column.values.shape[1] != 1 or column.values.dtype.kind == "M":
        raise ValueError(
            "the targets must be one number for each node, and neither dates nor lists"
        )
    if np.isinf(values := column.values[:, 0].astype(float)).any():
        raise ValueError("a target is infinite; make it a blank or NaN if it is unknown")
    return values


def for_nodes(source: Listed, nodes: Nodes) -> Array:
    """Each node's number, or NaN."""
    places, values = labels.places_of(source, nodes), _values(source)
    is_known = (places >= 0) & ~np.isnan(values)
    places, values, y = places[is_known], values[is_known], np.full(len(nodes), np.nan)
    y[places] = values
    if len(twice := places[y[places] != values]):
        raise ValueError(
            f"the node {nodes[twice[:1]].keys().tolist()[0]!r} has two different targets"
        )
    if np.count_nonzero(~np.isnan(y)) < FEWEST or np.ptp(values) <= 1e-12 * np.abs(values).max():
        raise ValueError(f"at least {FEWEST} nodes need a number, and not all the same")
    return y
