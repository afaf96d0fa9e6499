"""From the rows of a file or a frame to a table of nodes: ids, types and features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array
from graphgait._core.messages import InputError, Message, Option, either, listing, warn
from graphgait._core.nodes import SIDES, Nodes
from graphgait.data import cells, leaks
from graphgait.data.frames import Frame
from graphgait.data.names import ROW_NUMBERS, Column, as_list, is_id_like, key, named
from graphgait.data.rows import Cells, Request, Rows, Sample
from graphgait.data.table import Categories, Columns, Numbers, Table, as_numbers

#: Names that can only mean a node's id, and those that mean it unless another column does.
_IDS = ("id", "nodeid", "node", "vertex", "vertexid")
_LOOSE_IDS = ("name", "nodename", "paperid", "userid", "index")
ID_NAMES = (*_IDS, *_LOOSE_IDS, *ROW_NUMBERS)


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The user's options, as `read_features` and `read_labels` describe them."""

    ids: Any = None
    id_column: Column | bool | None = None
    type: str | None = None
    exclude: Sequence[Column] | Column = ()
    categories: Sequence[Column] | Column = ()
    date_format: str | None = None
    column: Column | None = None
    separator: str | None = None
    comments: bool | None = None
    encoding: str | None = None
    mmap: bool | None = None
    #: Whether `id_column` is meant for another table too, so that this one may lack it.
    is_lenient: bool = False


def are_known(texts: Sequence[str], known: Nodes) -> Array:
    """Whether each text is the id of a node of any type."""
    prefixes = tuple(f"{type}:" for type in known.types)
    bare = [text.partition(":")[2] if text.startswith(prefixes) else text for text in texts]
    bare = node_ids.as_text(node_ids.whole_numbers(node_ids.frozen(bare)))
    numbers = [int(text) for text in bare if text.removeprefix("-").isdecimal() and len(text) < 20]
    found = set(map(str, {*bare, *numbers}.intersection(known.ids.tolist())))
    return np.array([text in found for text in bare], bool)


def _could_hold_ids(sample: Sample, column: int, repeats: bool) -> bool:
    """Distinct whole numbers, or mostly distinct text."""
    values = sample.column(column)
    least = 1 if repeats else sample.height if sample.is_numeric(column) else sample.height / 2 + 1
    return len(set(values)) >= min(least, sample.height) and not (
        sample.has_fractions(column) or "[" in values[0][:1]
    )


def id_column(rows: Rows, options: TableOptions, known: Nodes | None, repeats: bool) -> int | None:
    """The column of the rows' ids. With `repeats`, a node may have several rows.

    Of the columns named as ids, a pandas index and the first column, it is the first that holds
    `known` ids. If none does, it is still one that says that it holds ids, so that the join fails.
    """
    sample, given = rows.sample, options.id_column
    if given is not None and (not options.is_lenient or named(sample.names, [key(str(given))])):
        return None if given is False else sample.number(given, "id_column")
    if options.ids is not None:
        return None
    counters = named(sample.names, ROW_NUMBERS) or [c for c in rows.index if not sample.name(c)]
    index = [c for c in rows.index if c not in counters]
    columns = [c for c in range(sample.width) if c not in (*counters, *index)]
    first = [c for c in columns[:1] if len(columns) > 1 and _could_hold_ids(sample, c, repeats)]
    sure = [*named(sample.names, _IDS), *index, *(c for c in first if is_id_like(sample.name(c)))]
    sure += named(sample.names, _LOOSE_IDS)
    candidates = list(dict.fromkeys([*sure, *sorted(counters + first)]))
    for column in candidates:
        if known is None or candidates == sure[:1]:
            break
        share = are_known(sample.filled(column), known).sum() / sample.height
        # In a frame that could go by position, a feature may look like most of the ids.
        if share == 1 or (share > 0.5 and (column in sure or rows.length != len(known))):
            return column
    if sure or counters or not first:
        return next(iter(sure + counters), None)
    column, is_text = first[0], not sample.is_numeric(first[0])
    if rows.length is not None:  # a frame has types of its own, and may go by position
        return column if repeats or (is_text and not known and sample.is_distinct(column)) else None
    if not is_text and "." in sample.column(column)[0]:
        return None
    if known or is_text or not sample.names or sample.counts_rows(column):
        return column
    remedy = either(Option("id_column", sample.name(column)), Option("id_column", False))
    raise sample.doubt(f"whether {sample.name(column)!r} holds ids or a feature", remedy)


def type_column(sample: Sample, ids_at: int | None, known: Nodes | None) -> int | None:
    """The column of each row's type: for a graph that has types, or as embeddings are written."""
    for column in named(sample.names, ("side", "nodetype", "type")) if ids_at is not None else ():
        values = set(sample.column(column))
        if known is None:
            fits = column == 1 and (values <= set(SIDES) or sample.name(2) == "z0")
        else:
            fits = bool(known.types) and values <= {*known.types, *SIDES}
        if fits:
            return column
    return None


def nodes_of(found: Cells, types_at: int | None) -> Nodes | None:
    """The node of each row."""
    if not found.places:
        return None
    ids = node_ids.frozen(found.ids[found.places[0]])
    types = None if types_at is None else found.columns[types_at]
    return with_types(ids, types) if isinstance(types, Categories) else Nodes(ids)


def with_types(ids: Array, types: Categories) -> Nodes:
    """From each row's id and the name of its type."""
    if (types.codes < 0).any():
        raise ValueError(f"the id {ids[types.codes.argmin()]} has no {types.name}")
    names = SIDES if set(types.levels) <= set(SIDES) else tuple(types.levels)
    return Nodes(ids, names, types.places_in(names))


def as_feature(column: Columns, date_format: str | None, remedy: Message | str) -> Columns:
    """Numbers or categories. Dates become seconds since 1970."""
    column = cells.interpret(column, date_format)
    if isinstance(column, Categories):
        cells.mind_stray_words(column, remedy)
    elif column.values.dtype.kind == "M":
        elapsed = column.values - np.datetime64(0, "s")
        return Numbers(elapsed / np.timedelta64(1, "s"), column.names)
    return column


def _is_no_feature(group: Columns) -> bool:
    """Single words that hardly repeat; or integers without a repeat, under a name such as
    `customer_id`."""
    if isinstance(group, Categories):
        return group.is_free_text() and not (group.is_declared or group.is_prose())
    if len(group.names) != 1 or not (is_id_like(group.names[0]) or key(group.names[0]) in ID_NAMES):
        return False
    values = group.values[:, 0]
    return bool((values == np.floor(values)).all()) and node_ids.first_repeat(values) is None


def table_of(rows: Rows, options: TableOptions, known: Nodes | None) -> Table:
    """The features, in the rows' own order. `known` are the nodes that they should belong to."""
    sample = rows.sample
    if not sample.height:
        raise ValueError("the table holds no rows")
    ids_at = id_column(rows, options, known, repeats=False)
    types_at = type_column(sample, ids_at, known)
    excluded = [sample.number(c, "exclude") for c in as_list(options.exclude)]
    others = {ids_at, types_at, *excluded, *rows.index, *named(sample.names, ROW_NUMBERS)}
    declared = [sample.number(c, "categories") for c in as_list(options.categories)]
    values = [c for c in range(sample.width) if c not in others and c not in declared]
    words = [c for c in (*declared, types_at) if c is not None and c not in excluded]
    together = frozenset(c for c in values if not (sample.names and is_id_like(sample.name(c))))
    found = rows.read(Request([] if ids_at is None else [ids_at], values, words, None, together))

    kept: list[Columns] = []
    unused: list[Columns] = []
    for column, raw in found.columns.items():
        if isinstance(raw, Categories) and column in declared:
            kept.append(replace(raw, is_declared=True))
        elif column != types_at:
            name = sample.name(column) or column
            remedy = either(Option("categories", name), Option("exclude", name))
            group = as_feature(raw, options.date_format, remedy)
            if not sample.names and isinstance(group, Numbers):
                group = Numbers(group.values)
            elif not sample.names and rows.length is None:
                raise sample.doubt(f"whether column {column} holds features or classes", remedy)
            (unused if _is_no_feature(group) else kept).append(group)
    names = listing([group.names[0] for group in unused])
    if not kept:
        raise ValueError("there is no column of features" + f", only {names}" * bool(names))
    if unused:
        problem = f"columns of ids or names are left out: {names}"
        warn(f"{problem}; if one holds categories, pass ", Option("categories"))
    texts = [raw for raw in found.columns.values() if isinstance(raw, Categories)]
    return Table(kept, nodes_of(found, types_at), [*texts, *unused])


def as_table(name: str, x: Any, known: Nodes | None = None) -> Table:
    """Any form of features, in its own order: a table, a frame, an array or a tensor."""
    if isinstance(x, Table):
        return x
    if not checks.is_frame(x):
        return Table([as_numbers(name, x)])
    return leaks.refuse_labels(table_of(Frame(x), TableOptions(), known))


def refuse_repeats(nodes: Nodes) -> None:
    """A node has one row of features."""
    if (repeat := nodes.first_repeat()) is not None:
        raise InputError(
            f"the id {repeat!r} has more than one row; if the ids are in another column, pass ",
            Option("id_column"),
            ", and if there are none, ",
            Option("id_column", False),
        )
