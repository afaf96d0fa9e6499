"""Labels and splits of nodes, joined by id."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphgait import _native
from graphgait import ids as node_ids
from graphgait._checks import Array
from graphgait.io import nodes
from graphgait.io import source as sources
from graphgait.io.atomic import StrPath
from graphgait.io.node_columns import LABEL_NAMES, id_column_of
from graphgait.io.text import PREAMBLE_ROWS, Row, TextTable, column_number, is_number, key

_NAMES = (*LABEL_NAMES, "split", "y", "target", "category", "community", "group", "type")
_PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2}


def _label_column(names: Sequence[str], ids_at: int, given: int | str | None) -> int:
    if given is not None:
        return column_number(names, len(names), given, "column")
    others = {
        key(name): c
        for c, name in enumerate(names)
        if c != ids_at and key(name) not in ("", "unnamed0")
    }
    if (found := next((others[name] for name in _NAMES if name in others), None)) is not None:
        return found
    if len(others) == 1:
        return others.popitem()[1]
    raise ValueError(f"which of the columns {list(names)} holds the labels? Pass column=")


def _text_pairs(
    stream: Any, ids: Array, column: int | str | None
) -> tuple[list[str] | None, list[str]]:
    table = TextTable(stream, comments=False)
    rows = list(map(Row._make, table.text.rows(table.dialect, 1)))
    if table.delimiter == ord(","):
        rows = [row._replace(fields=list(map(_native.unguarded, row.fields))) for row in rows]
    known = set(node_ids.as_text(ids))
    rows = [row for row in rows if not row.marked or row.fields[0] in known]
    if not rows:
        raise ValueError("the file holds no rows")
    if all(len(row.fields) == 1 for row in rows):
        named = key(rows[0].fields[0]) in _NAMES
        return None, [row.fields[0] for row in rows[named:]]

    # The rows above the first that holds a node or a number: a title, and last the header.
    is_data = (
        any(f in known or is_number(f) for f in row.fields[:2]) for row in rows[:PREAMBLE_ROWS]
    )
    start = next((i for i, data in enumerate(is_data) if data), 0)
    for i, row in enumerate(rows[:PREAMBLE_ROWS]):
        if (
            id_column_of(row.fields) is not None
            and (i < start or row.fields[0] not in known)
            and len(row.fields) > 1
        ):
            start = i + 1
            break
    names = rows[start - 1].fields if start and len(rows[start - 1].fields) > 1 else []
    if start and table.delimiter is None and len(names) != len(rows[-1].fields):
        names = []
    ids_at = id_column_of(names) or 0
    several = not names and column is None  # each field after the id is then a label
    width = max(len(row.fields) for row in rows)
    labels_at = (
        1 if several else _label_column(names or list(map(str, range(width))), ids_at, column)
    )
    owners, labels = [], []
    for row in rows[start:]:
        if names and row.fields == names:
            continue
        if len(row.fields) <= ids_at or row.fields[ids_at] not in known:
            raise ValueError(f"{row} names no node that is known")
        if names and len(row.fields) > len(names):
            raise ValueError(f"{row} has more fields than the header")
        for label in filter(None, row.fields[labels_at : None if several else labels_at + 1]):
            owners.append(row.fields[ids_at])
            labels.append(label)
    return owners, labels


def _pairs(
    path: StrPath, stream: Any, kind: str, ids: Array, column: int | str | None
) -> tuple[Array, Array]:
    """Each label in the file, and the position in `ids` of the node that has it."""
    owners: Any
    labels: Any
    if kind == "text":
        owners, labels = _text_pairs(stream, ids, column)
        owners = None if owners is None else node_ids.frozen(owners)
    elif kind == "parquet":
        table = sources.read_parquet(stream)
        ids_at = id_column_of(table.column_names) or 0
        values = table[_label_column(table.column_names, ids_at, column)].to_pylist()
        lists = [v if isinstance(v, list) else [] if v is None or v != v else [v] for v in values]
        distinct, places = nodes.parquet_ids(table, ids_at)
        owners, labels = (
            np.repeat(distinct[places], list(map(len, lists))),
            [v for row in lists for v in row],
        )
    elif kind in ("npy", "npz"):
        owners, labels = nodes.read_arrays(path, stream, kind)
        owners = nodes.row_ids(labels.shape[0], ids) if owners is None else owners
        if len(owners) != labels.shape[0] or labels.ndim > 2:
            raise ValueError(f"labels of shape {labels.shape} do not fit {len(owners)} ids")
        if labels.ndim == 2 and labels.shape[1] > 1:  # a column for each class
            rows, labels = labels.nonzero()
        else:
            rows = np.flatnonzero(
                np.ravel(labels >= 0 if labels.dtype.kind in "if" else labels == labels)
            )
            labels = np.ravel(labels)[rows]
        owners = owners[rows]
    else:
        raise ValueError("expected text, Parquet, .npy or .npz")
    owners = nodes.row_ids(len(labels), ids) if owners is None else owners
    places = node_ids.find(owners, ids)
    if (places < 0).any():
        raise ValueError(f"node {owners[places < 0].tolist()[0]!r} has a label but is not known")
    if not len(places):
        raise ValueError("the file holds no labels")
    return places, node_ids.as_ids(labels)


def read_labels(path: StrPath, ids: Any, column: int | str | None = None) -> tuple[Array, Array]:
    """The labels of the nodes `ids`, and the names of the classes. See docs/files.md.

    Labels are class numbers, with -1 for a node that has none. If any node has several, they are
    a boolean matrix of nodes by classes instead.
    """
    ids = node_ids.as_ids(ids)
    with sources.opened(path) as (stream, kind):
        places, labels = _pairs(path, stream, kind, ids, column)
        classes, numbers = node_ids.in_file_order(labels)
    y = np.full(len(ids), -1)
    y[places] = numbers
    if (y[places] == numbers).all():
        return y, classes
    _native.ensure_memory(float(len(ids)) * len(classes), "the matrix of labels")
    several = np.zeros((len(ids), len(classes)), dtype=bool)
    several[places, numbers] = True
    return several, classes


def read_split(path: StrPath, ids: Any) -> tuple[Array, Array, Array]:
    """The training, validation and test nodes, from labels `train`, `val` and `test`."""
    y, names = read_labels(path, ids)
    parts = [_PARTS.get(key(name)) for name in node_ids.as_text(names)]
    if y.ndim > 1 or None in parts:
        raise ValueError(
            f"{path}: each node must be marked once, as train, val or test; "
            f"found {names[:5].tolist()}"
        )
    part = np.array([*parts, -1])[y]
    return np.flatnonzero(part == 0), np.flatnonzero(part == 1), np.flatnonzero(part == 2)
