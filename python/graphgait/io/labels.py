"""Files of labels and of splits, joined to the nodes by id."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import Option, StrPath, about
from graphgait.io import source as sources
from graphgait.io.features import TableOptions, read_arrays, row_ids
from graphgait.io.node_text import node_preamble
from graphgait.io.text import TextTable
from graphgait.tables import joining, labels
from graphgait.tables.labels import Listed
from graphgait.tables.names import id_columns, key

_PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2}


def _read_text(stream: Any, ids: Array, column: int | str | None) -> Listed:
    has_marked_ids = ids.dtype == object and any(str(id_).startswith(("#", "%")) for id_ in ids)
    table = TextTable(stream, comments=not has_marked_ids)
    if table.rows and all(len(row.fields) == 1 for row in table.rows):
        header = table.rows[0] if key(table.rows[0].fields[0]) in labels.NAMES else None
        return Listed(None, table.read(table.ragged_layout(header)).ids.entries())
    preamble = node_preamble(table, ids, [column])
    sample = preamble.sample
    if not sample.names and column is None:  # each field after the id is then a label
        if any(len(set(row[1:])) < len(row) - 1 for row in sample.rows):
            raise sample.doubt("which column holds the labels", "pass ", Option("column"))
        cells = table.read(replace(table.ragged_layout(), first_line=preamble.body[0].line))
        fields, starts = cells.ids.entries(), cells.lengths.cumsum() - cells.lengths
        return Listed(np.repeat(fields[starts], cells.lengths - 1), np.delete(fields, starts))
    ids_at = next(iter(id_columns(sample.names)), 0)
    labels_at = labels.label_column(sample, ids_at, column)
    sides = [c for c, name in enumerate(sample.names) if key(name) == "side" and c != labels_at]
    cells = table.read(
        table.layout(preamble.header, preamble.body, [ids_at], texts=[labels_at, *sides])
    )
    owners = cells.ids.entries()
    if sides and node_ids.num_left(ids) is not None:
        owners = node_ids.with_side_names(owners, cells.texts[1].entries())
    return Listed(owners, cells.texts[0].entries(), sample.name(labels_at))


def _read_array(path: StrPath, stream: Any, kind: str, known: Array) -> Listed:
    owners, values = read_arrays(path, stream, kind, TableOptions())
    owners = row_ids(values.shape[0], known) if owners is None else owners
    if len(owners) != values.shape[0] or values.ndim > 2:
        raise ValueError(f"labels of shape {values.shape} do not fit {len(owners)} ids")
    if values.ndim == 2 and values.shape[1] > 1:  # a column for each class
        rows, classes = values.nonzero()
        return Listed(owners[rows], node_ids.as_ids(classes))
    values = np.ravel(values)
    rows = np.flatnonzero(values >= 0 if values.dtype.kind in "if" else values == values)
    return Listed(owners[rows], node_ids.as_ids(values[rows]))


def read_listed(path: StrPath, ids: Array, column: int | str | None, side: str | None) -> Listed:
    """The labels as the file lists them, each with its id."""
    own = joining.ids_of_side(ids, side)
    with sources.opened(path) as (stream, kind):
        if kind in ("npy", "npz"):
            return _read_array(path, stream, kind, own)
        if kind == "parquet":
            listed = labels.of_frame(sources.read_parquet(stream), ids, column)
        elif kind == "text":
            is_linqs = column is None and sources.suffix(path) == ".content"
            listed = _read_text(stream, ids, -1 if is_linqs else column)
        else:
            raise ValueError(f"this file is {kind}; expected text, Parquet, .npy or .npz")
        if listed.owners is None:
            return replace(listed, owners=row_ids(len(listed.labels), own))
        return listed


def read_labels(
    path: StrPath | Any, ids: Any, column: int | str | None = None, *, side: str | None = None
) -> tuple[Array, Array]:
    """The nodes' labels, and the names of the classes. See docs/files.md.

    Labels are class numbers, with -1 for a node that has none. If any node has several, they are
    a boolean matrix of nodes by classes instead.

    Args:
        path: A file, a data frame or a pandas series.
        ids: The nodes' ids, such as `g.ids`.
        column: The labels' column, by name or number.
        side: "left" or "right": the side of a two-sided graph that the labels belong to.

    Example:
        >>> _ = Path("habitats.csv").write_text("id,label\\noak,dry\\nash,wet\\n")
        >>> y, classes = gg.read_labels("habitats.csv", ["ash", "elm", "oak"])
        >>> y.tolist(), classes.tolist()
        ([1, -1, 0], ['dry', 'wet'])
    """
    ids = node_ids.from_keys(node_ids.as_ids(ids))
    if checks.is_frame(path) or checks.is_instance(path, "pandas", "Series"):
        return labels.for_nodes(labels.of_frame(path, ids, column), ids, side)
    listed = read_listed(path, ids, column, side)
    with about(path):
        return labels.for_nodes(listed, ids, side)


def read_split(path: StrPath, ids: Any, side: str | None = None) -> tuple[Array, Array, Array]:
    """The training, validation and test nodes, from labels `train`, `val` and `test`."""
    y, names = read_labels(path, ids, side=side)
    parts = [_PARTS.get(key(name)) for name in node_ids.as_text(names)]
    if y.ndim > 1 or None in parts:
        raise ValueError(
            f"{path}: each node must be marked once, as train, val or test; "
            f"found {names[:5].tolist()}"
        )
    part = np.array([*parts, -1])[y]
    return np.flatnonzero(part == 0), np.flatnonzero(part == 1), np.flatnonzero(part == 2)
