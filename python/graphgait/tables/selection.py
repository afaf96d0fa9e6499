"""Which column of a table of nodes holds the ids, and which are features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np

from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Option, listing, note, warn
from graphgait.tables import names as naming
from graphgait.tables.frames import Frame
from graphgait.tables.table import Categories, Columns, Numbers, Table


def feature_columns(
    names: Sequence[str], width: int, id_column: int | None, exclude: Sequence[int | str]
) -> list[int]:
    """All but the ids, the excluded columns, and row numbers that stand beside the ids."""
    left_out = {id_column, *(naming.column_number(names, width, c, "exclude") for c in exclude)}
    left_out |= {c for c, name in enumerate(names) if naming.key(name) in naming.ROW_NUMBERS[1:]}
    if names and not naming.key(names[0]):
        left_out.add(0)
    return [column for column in range(width) if column not in left_out]


def _is_no_feature(group: Columns) -> bool:
    """Free text; or integers without a repeat, under a name such as `customer_id`."""
    if isinstance(group, Categories):
        return group.is_free_text()
    if len(group.names) != 1 or not naming.is_id_like(group.names[0]):
        return False
    values = group.values[:, 0]
    return bool((values == np.floor(values)).all()) and node_ids.first_repeat(values) is None


def _is_side(group: Columns, place: int, known: Array | None) -> TypeGuard[Categories]:
    """Whether it says which side a row is on: for a two-sided graph, or as we write embeddings."""
    expected = place == 0 if known is None else node_ids.num_left(known) is not None
    is_named = isinstance(group, Categories) and naming.key(group.name) == "side"
    return expected and is_named and set(group.levels) <= set(node_ids.SIDES)  # type: ignore[union-attr]


def assemble(columns: Sequence[Columns], ids: Array | None, known: Array | None) -> Table:
    """A table of the columns that can be features."""
    kept: list[Columns] = []
    left_out: list[Columns] = []
    for place, group in enumerate(columns):
        if ids is not None and _is_side(group, place, known):
            ids = node_ids.with_side_names(ids, np.array([*group.levels, ""])[group.codes])
        else:
            (left_out if _is_no_feature(group) else kept).append(group)
    names = listing([group.names[0] for group in left_out])
    if not kept:
        others = f", only free text or ids: {names}" if left_out else ""
        raise ValueError(f"there is no column of features{others}")
    if left_out:
        warn(f"columns of free text or ids are left out: {names}")
    return Table(kept, ids, left_out)


def without_column(table: Table, name: str) -> Table:
    """The table without the labels' column, if it has one of that name."""
    columns: list[Columns] = []
    for group in table.columns:
        kept = [c for c, own in enumerate(group.names) if own != name]
        if len(kept) == len(group.names):
            columns.append(group)
            continue
        note(f"the column {name!r} holds the labels, and is left out")
        if kept and isinstance(group, Numbers):
            columns.append(Numbers(group.values[:, kept], [group.names[c] for c in kept]))
    if not columns:
        raise ValueError("there is no column of features beside the labels")
    return Table(columns, table.ids)


def refuse_labels(table: Table) -> Table:
    """The table, unless one of its columns is named as labels are."""
    for name in (name for group in table.columns for name in group.names):
        if naming.key(name) in naming.LABELS:
            raise InputError(
                f"the column {name!r} would leak labels into training; drop it, or pass ",
                Option("exclude", name),
            )
    return table


def frame_ids(
    frame: Frame, given: int | str | bool | None, known: Array | None
) -> tuple[int | None, Array | None]:
    """The column of a frame's ids, and the ids, which may be its index instead.

    Of the columns named as ids, the first column and the index, it is the first that lists the
    `known` ids. If none does, it is still the named column or the index, so that the join fails.
    """
    if given is False:
        return None, None
    if given is not None:
        column = naming.column_number(frame.names, len(frame.names), given, "id_column")
        return column, frame.row_ids(column)
    named = naming.id_columns(frame.names) if frame.named else []
    sure: list[tuple[int | None, Array]] = [(c, frame.row_ids(c)) for c in named[:1]]
    sure += [(None, frame.index.row_ids(0))] if frame.index else []
    maybe: list[tuple[int | None, Array]] = []
    if not named and frame.named and len(frame.names) > 1 and not frame.is_nested(0):
        texts = frame.head(0, 1000)
        distinct = len(set(texts)) == len(texts) and all(texts)
        is_whole = all(text.lstrip("-").isdecimal() for text in texts)
        says_so = naming.is_id_like(frame.names[0]) or frame.is_text(0)
        if distinct and (says_so or (is_whole and known is not None)):
            maybe = [(0, frame.row_ids(0))]
    if known is None:
        return next(iter(sure + maybe), (None, None))
    fitting = (found for found in maybe + sure if node_ids.lists_a_side(found[1], known))
    return next(fitting, sure[0] if sure else (None, None))


def table_of_frame(
    native: object,
    known: Array | None = None,
    id_column: int | str | bool | None = None,
    exclude: Sequence[int | str] = (),
) -> Table:
    """A data frame's features, in its own order. `known` are the ids that it should have."""
    frame = Frame(native)
    ids_at, ids = frame_ids(frame, id_column, known)
    chosen = feature_columns(frame.names, len(frame.names), ids_at, exclude)
    columns = list(map(frame.values, chosen))
    if not frame.named:
        columns = [Numbers(g.values) if isinstance(g, Numbers) else g for g in columns]
    return assemble(columns, ids, known)


def as_table(name: str, x: Any, known: Array | None = None) -> Table:
    """Any form of features, in its own order: a table, a frame, an array or a tensor."""
    if isinstance(x, Table):
        return x
    if checks.is_frame(x):
        return refuse_labels(table_of_frame(x, known))
    if not checks.is_sparse(x) and getattr(x, "dtype", None) == np.int64 and np.ndim(x) == 2:
        return Table([Numbers(checks.to_numpy(x))])  # floats would round the largest
    return Table([Numbers(checks.matrix(name, x))])
