"""Putting a table's rows in the order of a graph's nodes, on one side or on both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array, Matrix
from graphgait._core.messages import InputError, Option, either, warn
from graphgait.tables.selection import as_table
from graphgait.tables.table import Categories, Columns, Table, as_matrix

_WHICH_SIDE = either(Option("side", "left"), Option("side", "right"))


def ids_of_side(ids: Array, side: str | None) -> Array:
    """The ids of one side, or all of them for None."""
    checks.choice("side", side, (None, *node_ids.SIDES))
    if side is not None and node_ids.num_left(ids) is None:
        raise InputError("the graph is not two-sided, so it takes no ", Option("side"))
    return ids if side is None else node_ids.sides(ids)[node_ids.SIDES.index(side)]


def keys_among(ids: Array, known: Array, side: str | None) -> Array:
    """`ids` as they are found among the `known` ones: with their side, if those have two.

    Unless it is given, the side is the one that has all of these ids and no others, or else the
    only one that has any of them.
    """
    ids_of_side(known, side)
    if node_ids.num_left(known) is None or node_ids.num_left(ids) is not None:
        return ids
    if all(str(id_).startswith(("left:", "right:")) for id_ in ids):
        return ids
    if side is not None:
        return node_ids.with_side_names(ids, [side] * len(ids))
    on_left, on_right = (node_ids.find(ids, own) >= 0 for own in node_ids.sides(known))
    if on_left.any() and on_right.any() and not (on_left & on_right).any():
        return node_ids.with_side_names(ids, np.where(on_left, *node_ids.SIDES))
    is_all = [
        found.all() and len(own) == len(ids)
        for found, own in zip((on_left, on_right), node_ids.sides(known), strict=True)
    ]
    fits = is_all if any(is_all) else [on_left.any(), on_right.any()]
    if sum(fits) != 1:
        raise InputError(
            "cannot tell which side these ids are on; add a column 'side', or ", _WHICH_SIDE
        )
    return keys_among(ids, known, node_ids.SIDES[int(fits[1])])


def with_side(table: Table, known: Array, side: str | None) -> Table:
    """The table with ids that are found among the `known` ones."""
    assert table.ids is not None
    return replace(table, ids=keys_among(table.ids, known, side))


def rows_of(ids: Array, among: Array) -> Array:
    """Each node's row. It is -1 only on a side that has no rows at all."""
    if (repeat := node_ids.first_repeat(among)) is not None:
        raise ValueError(f"the id {repeat!r} has more than one row")
    rows = node_ids.find(ids, among)
    is_missing, left = rows < 0, node_ids.num_left(ids)
    if left is not None and not is_missing.all():
        for side in np.split(is_missing, [left]):
            side &= not side.all()
    if is_missing.any():
        missing = node_ids.keys(ids)[is_missing]
        more = f" (nor have {len(missing) - 1:,} more)" if len(missing) > 1 else ""
        raise ValueError(
            f"node {missing.tolist()[0]!r} has edges but no features{more}; rows are joined by id, "
            f"and theirs start {among[:3].tolist()}"
        )
    return rows


def side_by_side(tables: Sequence[Table], ids: Array) -> Table:
    """The tables' columns, with a row for each of `ids`. Other rows are left out."""
    columns: list[Columns] = []
    left_out: list[Columns] = []
    for table in tables:
        assert table.ids is not None
        rows = rows_of(ids, table.ids)
        if (others := len(table) - np.count_nonzero(rows >= 0)) > 0:
            warn(
                f"{others:,} rows of features are left out, as their ids are not nodes; "
                "Graph.with_nodes adds nodes that have no edges"
            )
        in_order = len(table) == len(ids) and np.array_equal(rows, np.arange(len(rows)))
        ordered = table if in_order else table.take(rows)
        # The two sides' columns may have the same names.
        prefix = "right:" if rows[0] < 0 else "left:" if rows[-1] < 0 else ""
        columns += [_renamed(group, prefix) for group in ordered.columns]
        left_out += [_renamed(group, prefix) for group in ordered.left_out]
    return Table(columns, ids, left_out)


def _renamed(group: Columns, prefix: str) -> Columns:
    if isinstance(group, Categories):
        return replace(group, name=prefix + group.name)
    return replace(group, names=[prefix + name for name in group.names])


def for_nodes(name: str, x: Any, ids: Array) -> Table:
    """Row `i` for node `ids[i]`: by id where the rows have ids, and else by position.

    For a two-sided graph, `x` may be a pair that has features or None for each side.
    """
    is_pair = node_ids.num_left(ids) is not None and isinstance(x, tuple) and len(x) == 2
    tables = []
    for part, side in zip(x, node_ids.SIDES, strict=True) if is_pair else [(x, None)]:
        if part is None:
            continue
        own = ids_of_side(ids, side)
        table = as_table(name, part, own)
        if table.ids is None and len(table) != len(own):
            hint = "; for one side's features, pass (left, right)" * (
                node_ids.num_left(own) is not None
            )
            raise ValueError(
                f"{name} has {len(table)} rows, but the graph has {len(own)} nodes{hint}"
            )
        tables.append(with_side(replace(table, ids=own) if table.ids is None else table, ids, side))
    if len(tables) == 1 and tables[0].ids is ids:
        return tables[0]
    return side_by_side(tables, ids)


def plain_rows(name: str, x: Any, dtype: Any = None) -> Matrix:
    """A matrix, in the rows' own order. A data frame's ids are not among its columns."""
    is_table = isinstance(x, Table) or checks.is_frame(x)
    return checks.matrix(name, as_matrix(as_table(name, x)) if is_table else x, dtype)
