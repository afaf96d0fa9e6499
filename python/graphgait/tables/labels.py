"""From a table's labels to a class number for each node."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphgait import _native
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Option, listing, warn
from graphgait.tables import joining, selection
from graphgait.tables import names as naming
from graphgait.tables.cells import BLANKS
from graphgait.tables.frames import Frame
from graphgait.tables.sample import Sample

NAMES = (*naming.LABELS, "split", "y", "target", "category", "community", "group", "type")
#: `None`, `-` and `.` may as well be classes.
_UNLABELLED = BLANKS - {"None", "-", "."}


@dataclass(frozen=True)
class Listed:
    """Labels as a table lists them."""

    #: The id that each label belongs to; None if there is one label for each node, in order.
    owners: Array | None
    labels: Array
    #: The name of their column, if it has one.
    column: str = ""


def label_column(sample: Sample, ids_at: int | None, given: int | str | None) -> int:
    """By option; by a name such as `label`; or the only column beside the ids."""
    if given is not None:
        return naming.column_number(sample.names, sample.width, given, "column")
    keys = [naming.key(sample.name(c)) for c in range(sample.width)]
    others = [
        c
        for c in range(sample.width)
        if c != ids_at and keys[c] not in (*naming.ROW_NUMBERS, "side")
    ]
    named = [c for name in NAMES for c in others if keys[c] == name]
    # Gephi's `Label` is each node's display name.
    if named and not (len(sample.rows) > 3 and sample.is_distinct(named[0])):
        return named[0]
    if len(others) == 1:
        return others[0]
    raise sample.doubt("which column holds the labels", "pass ", Option("column"))


def of_frame(native: Any, known: Array | None, column: int | str | None = None) -> Listed:
    """The labels of a data frame or a pandas series. A cell may be a list of labels."""
    frame = Frame(native)
    ids_at, owners = selection.frame_ids(frame, None, known)
    if len(frame.names) == 1 and ids_at == 0:
        ids_at, owners = None, frame.index.row_ids(0) if frame.index else None
    labels_at = label_column(frame.sample(), ids_at, column) if len(frame.names) > 1 else 0
    keys = list(map(naming.key, frame.names))
    if owners is not None and "side" in keys and node_ids.num_left(known) is not None:
        owners = node_ids.with_side_names(owners, frame.cells(keys.index("side")))
    labels = frame.cells(labels_at)
    if frame.is_nested(labels_at):
        lists = [[] if cell is None else list(cell) for cell in labels]
        owners = known if owners is None else owners
        if owners is None or len(owners) != len(lists):
            raise ValueError("lists of labels need ids")
        owners = np.repeat(node_ids.keys(owners), list(map(len, lists)))
        labels = [label for cell in lists for label in cell]
    whole = [int(v) if isinstance(v, float) and v.is_integer() else v for v in labels]
    return Listed(
        owners, node_ids.as_ids(["" if v is None else v for v in whole]), frame.names[labels_at]
    )


def ids_in_order(owners: Array | None, ids: Array | None, count: int) -> Array:
    """The ids of `count` rows, to which labels with these `owners` are joined.

    A file's nodes are in ascending order. So only if the owners are too can they stand in for ids
    that the rows lack.
    """
    if ids is not None:
        return ids
    if owners is None:
        return np.arange(count)
    if not np.array_equal(node_ids.in_file_order(owners)[1], np.arange(count)):
        raise InputError(
            "the labels have ids, and the rows have none to match; pass ", Option("ids")
        )
    return owners


def _classes(labels: Array) -> tuple[Array, Array]:
    """The classes' names, and each label's class or -1.

    Spellings that differ only in letter case or Unicode form are one class, but for single letters.
    """
    levels, codes = node_ids.in_file_order(labels)
    if levels.dtype != object:
        return levels, codes
    if blanks := sorted(_UNLABELLED & set(levels) - {""}):
        warn(f"{listing(blanks)} read as no label")
    first_spelling: dict[str, str] = {}
    spellings = []
    for level in levels:
        form = unicodedata.normalize("NFKC", level).strip()
        spellings.append(
            first_spelling.setdefault(form.casefold() if len(form) > 1 else form, level)
        )
    is_label = np.array([level not in _UNLABELLED for level in levels])
    if merged := [
        (a, b) for a, b, real in zip(levels, spellings, is_label, strict=True) if real and a != b
    ]:
        warn(f"{merged[0][0]!a} and {merged[0][1]!a} are read as one class, as are any like them")
    classes, numbers = node_ids.in_file_order(node_ids.frozen(spellings)[is_label])
    of_level = np.full(len(levels), -1)
    of_level[is_label] = numbers
    return classes, of_level[codes]


def check_owners(owners: Array, places: Array, ids: Array) -> None:
    """Speaks up about labelled ids that are not nodes, which have the place -1."""
    if (places < 0).all():
        raise ValueError(
            f"none of the labelled ids is a node: they start {owners[:3].tolist()}, and the "
            f"nodes' {node_ids.as_text(ids)[:3]}"
        )
    if (places < 0).any():
        unknown = node_ids.as_text(owners[places < 0])
        warn(
            f"{len(unknown):,} label(s) skipped, as their ids are not nodes: {listing(unknown, 3)}"
        )


def for_nodes(listed: Listed, ids: Array, side: str | None = None) -> tuple[Array, Array]:
    """Each node's class number or -1, and the classes' names.

    If any node has several labels, the first is a boolean matrix of nodes by classes instead.
    """
    if listed.owners is None and len(listed.labels) != len(ids):
        raise ValueError(f"there are {len(listed.labels)} labels for {len(ids)} nodes")
    owners = ids if listed.owners is None else joining.keys_among(listed.owners, ids, side)
    places = node_ids.find(owners, ids)
    check_owners(owners, places, ids)
    classes, numbers = _classes(listed.labels[places >= 0])
    places, numbers = places[places >= 0][numbers >= 0], numbers[numbers >= 0]
    if not len(places):
        raise ValueError("there are no labels")
    y = np.full(len(ids), -1)
    y[places] = numbers
    if (y[places] == numbers).all():
        return y, classes
    _native.ensure_memory(float(len(ids)) * len(classes), "the matrix of labels")
    several = np.zeros((len(ids), len(classes)), dtype=bool)
    several[places, numbers] = True
    return several, classes
