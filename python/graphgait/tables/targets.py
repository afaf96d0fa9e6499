"""Labels in any form that Python's callers pass, as class numbers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from graphgait import _native
from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait.tables import joining, labels
from graphgait.tables.frames import Frame
from graphgait.tables.selection import frame_ids


class Targets(NamedTuple):
    """What a classifier learns from."""

    #: Those that have a label.
    nodes: Array
    #: For each of them, 1 for each of its classes and 0 for the others.
    matrix: Array
    classes: Array
    is_multilabel: bool


class Named(NamedTuple):
    """Labels with their classes' names, as `read_labels` gives them."""

    y: Array
    classes: Array


def _of_numbers(values: Array) -> Array:
    if values.ndim == 2 and values.shape[1] > 1:
        return np.nan_to_num(values) > 0
    return checks.integers("y", np.nan_to_num(values.reshape(-1), nan=-1), dtype=np.int64)


def _joined(values: Array, owners: Array | None, ids: Array) -> Array:
    """Rows of numbers in the order of `ids`, with NaN for a node that has none."""
    if owners is None:
        return values
    places = node_ids.find(joining.keys_among(owners, ids, None), ids)
    labels.check_owners(owners, places, ids)
    rows = np.full((len(ids), values.shape[1]), np.nan)
    rows[places[places >= 0]] = values[places >= 0]
    return rows


def _of_frame(y: Any, ids: Array | None) -> tuple[Array, Array | None]:
    frame = Frame(y)
    ids_at, owners = frame_ids(frame, None, ids) if len(frame.names) > 1 else (None, None)
    owners = frame.index.row_ids(0) if owners is None and frame.index else owners
    ids = labels.ids_in_order(owners, ids, len(frame))
    columns = [c for c in range(len(frame.names)) if c != ids_at]
    is_numeric = not any(frame.is_text(c) or frame.is_nested(c) for c in columns)
    is_numeric = is_numeric and (owners is None or node_ids.first_repeat(owners) is None)
    if is_numeric and (len(columns) == 1 or all(set(frame.cells(c)) <= {0, 1} for c in columns)):
        values = np.array([frame.cells(column) for column in columns], np.float64).T
        names = node_ids.frozen([frame.names[c] for c in columns]) if len(columns) > 1 else None
        return _of_numbers(_joined(values, owners, ids)), names
    return labels.for_nodes(labels.of_frame(y, ids), ids)


def _of_names(owners: Array | None, cells: list[Any], ids: Array) -> tuple[Array, Array]:
    """A cell is a label, a collection of labels, or None or NaN."""
    if owners is None and len(cells) != len(ids):
        raise ValueError(f"there are {len(cells):,} labels for {len(ids):,} nodes")
    lists = [list(cell) if isinstance(cell, list | tuple | set) else [cell] for cell in cells]
    lists = [[name for name in names if name is not None and name == name] for names in lists]
    owners = np.repeat(node_ids.keys(ids if owners is None else owners), list(map(len, lists)))
    if not len(owners):
        raise ValueError("there are no labels")
    flat = node_ids.as_ids([name for names in lists for name in names])
    return labels.for_nodes(labels.Listed(owners, flat), ids)


def _numbered(y: Any, ids: Array | None) -> tuple[Array, Array | None]:
    """Class numbers or a boolean matrix; and the classes' names, unless the numbers are those."""
    if isinstance(y, Named):
        return y
    if checks.is_frame(y) or checks.is_instance(y, "pandas", "Series"):
        return _of_frame(y, ids)
    if isinstance(y, Mapping):
        owners = node_ids.as_ids(y)
        return _of_names(owners, list(y.values()), labels.ids_in_order(owners, ids, len(y)))
    y = y.toarray() if checks.is_sparse(y) else checks.to_numpy(y)
    if y.dtype.kind in "iuf" or (y.ndim == 2 and y.shape[1] > 1):
        return _of_numbers(y), None
    if y.dtype == bool:
        return y.reshape(-1).astype(np.int64), np.array([False, True])
    cells = y.reshape(-1).tolist()
    return _of_names(None, cells, np.arange(len(cells)))


def labelled(y: Array) -> Array:
    """Whether each node has a label.

    Args:
        y: As `read_labels` gives it.

    Example:
        >>> gg.evaluation.labelled(np.array([1, -1, 0])).tolist()
        [True, False, True]
    """
    return np.asarray(y.any(axis=1) if y.ndim == 2 else y >= 0)


def as_labels(y: Any, ids: Array | None = None) -> Array:
    """Class numbers, or a boolean matrix. Labels that have ids are joined to `ids`."""
    return _numbered(y, ids)[0]


def as_targets(y: Any, ids: Array) -> Targets:
    """The labels of the nodes with these ids."""
    y, names = _numbered(y, ids)
    if len(y) != len(ids):
        raise ValueError(f"there are {len(y):,} labels for {len(ids):,} nodes; -1 marks no label")
    nodes = np.flatnonzero(labelled(y))
    numbers = np.arange(y.shape[1]) if y.ndim == 2 else np.unique(y[nodes])
    if min(len(numbers), len(nodes)) < 2:
        raise ValueError("at least two nodes need labels, and of at least two classes")
    _native.ensure_memory(24.0 * len(ids) * len(numbers), f"scores for {len(numbers):,} classes")
    matrix = y[nodes] if y.ndim == 2 else y[nodes, None] == numbers
    classes = numbers if names is None else names[numbers]
    return Targets(nodes, matrix.view(np.uint8), classes, y.ndim == 2)
