"""Files with a row for each node, as a table or as labels: text, Parquet, arrays and markup."""

import io
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array, Matrix
from graphgait._core.messages import InputError, Option, StrPath, about, note
from graphgait._core.nodes import SIDES, Nodes
from graphgait.data import cells, labels, node_rows
from graphgait.data.frames import Frame
from graphgait.data.labels import Listed
from graphgait.data.names import as_list, key, named
from graphgait.data.node_rows import ID_NAMES, TableOptions, are_known
from graphgait.data.rows import Request, Rows, Sample
from graphgait.data.table import Categories, Columns, Table, as_numbers, with_ids
from graphgait.io import markup, npy
from graphgait.io import source as sources
from graphgait.io.preamble import find_rows
from graphgait.io.text import TextTable, UnfitCell
from graphgait.io.text_rows import TextRows

WORD2VEC = (".txt", ".emb", ".emd", ".vec", ".w2v")
_SUMS = ("total", "totals", "grandtotal", "sum", "mean", "average")


def row_ids(rows: int, among: Nodes) -> Nodes:
    """The ids of rows that came without any, where the nodes' ids can only be row numbers."""
    ids = node_ids.as_ids(among.ids)
    has_types = np.count_nonzero(list(among.counts.values())) > 1
    are_numbers = ids.dtype != object and len(ids) and not has_types
    if are_numbers and (first := int(ids.min())) in (0, 1) and ids.max() == first + rows - 1:
        return Nodes(np.arange(first, first + rows))
    span = f"run from {ids.min()} to {ids.max()}" if are_numbers else "are names, or have types"
    raise InputError(
        f"its {rows} rows have no ids, and the nodes' ids {span}, not from 0 to {rows - 1} or 1 to "
        f"{rows}; add an id column, or give the rows' ids in a file of their own with ",
        Option("ids"),
    )


def _word2vec_shape(stream: Any, path: StrPath) -> tuple[int, int] | None:
    """The rows and the width that the first line announces, if this is word2vec text."""
    start = re.match(rb"(\d+) (\d+)[ \t]*\r?\n([^\r\n]+)", stream.peek(1 << 16))
    if start is None:
        return None
    fields = len(start[3].split())
    is_narrow = fields == 2 and start[2] == b"1" and b"." in start[3]
    is_word2vec = fields > 2 or (is_narrow and sources.suffix(path) in WORD2VEC)
    return (int(start[1]), int(start[2])) if is_word2vec else None


def _read_word2vec(stream: Any, shape: tuple[int, int]) -> tuple[Array, Matrix]:
    """Only ASCII's spaces end a token, as in bytes: a no-break space may be part of one."""
    lines = [line.split(None, 1) for line in stream.read().splitlines()[1:] if line.strip()]
    values = np.loadtxt([line[-1] for line in lines], np.float32, comments=None, ndmin=2)
    if values.shape != shape:
        raise ValueError(f"the first line announces the shape {shape}, but {values.shape} follows")
    return node_ids.from_text([line[0].decode() for line in lines]), values


def _of_lists(lists: Any) -> tuple[Array, Matrix]:
    """An object that lists, under each id, the numbers of the binary features that it has."""
    if not isinstance(lists, dict) or not all(
        isinstance(v, list) and all(type(c) is int and 0 <= c < 2**31 - 1 for c in v)
        for v in lists.values()
    ):
        raise ValueError("expected an object that maps each id to a list of feature numbers")
    columns = [sorted(set(v)) for v in lists.values()]
    indptr = np.cumsum([0, *map(len, columns)])
    indices = np.array([c for row in columns for c in row], np.int32)
    ones = np.ones(len(indices), np.float32)
    matrix = checks.csr_array(ones, indices, indptr, 1 + indices.max(initial=0))
    return node_ids.from_text(list(lists)), matrix


def _read_arrays(
    path: StrPath, stream: Any, kind: str, options: TableOptions
) -> tuple[Nodes | None, Matrix]:
    """The nodes, if it names any, and the one array of a .npy or .npz file."""
    if kind == "npy":
        ids, values = npy.read(path, stream, options.mmap, with_ids=options.ids is None)
        return None if ids is None else Nodes(ids), values
    arrays = sources.read_npz(stream)
    nodes = Nodes(node_ids.as_ids(arrays.pop("ids"))) if "ids" in arrays else None
    for name in {"side", "type"} & arrays.keys() if nodes and len(arrays) > 1 else ():
        nodes = node_rows.with_types(nodes.ids, cells.as_categories(name, arrays.pop(name)))  # type: ignore[union-attr]
    if len(arrays) != 1:
        raise ValueError(f"expected one array, and perhaps 'ids', but found {list(arrays)}")
    return nodes, arrays.popitem()[1]


def _counts_up(fields: Sequence[str]) -> bool:
    """As the years do in the header `country,2019,2020`."""
    are_numbers = len(fields) > 1 and all(field.isdecimal() for field in fields)
    return are_numbers and int(fields[-1]) - int(fields[0]) == len(fields) - 1


def _text_rows(table: TextTable, options: TableOptions, known: Nodes | None) -> TextRows:
    """A first row that could be the header or a node's is the header unless it has a known id."""

    def is_known(fields: Sequence[str]) -> bool:
        return known is not None and bool(are_known(list(filter(None, fields)), known).any())

    def is_header(fields: Sequence[str], below: Sample) -> bool:
        all_words = all(fields) and not any(map(cells.is_number, fields))
        names_ids = named(fields if all_words else fields[:1], ID_NAMES)
        has_years = known and _counts_up(fields[1:]) and not cells.is_number(fields[0])
        return bool(names_ids or has_years) and len(fields) > 1 and not is_known(fields[:1])

    given = (options.id_column, options.column, *as_list(options.exclude))
    rows = find_rows(table, is_header, [c for c in given if isinstance(c, str)])
    if rows.in_doubt and len(rows.body) > 1 and not is_known(rows.body[0].fields[:2]):
        return TextRows(table, rows.body[0], rows.body[1:])
    return rows


def _rows(stream: Any, kind: str, options: TableOptions, known: Nodes | None) -> Rows:
    if kind == "parquet":
        return Frame(sources.read_parquet(stream))
    if kind in markup.PARSERS:
        return markup.read_nodes(stream, kind)
    if kind != "text":
        raise ValueError(f"this file is {kind}; expected text, Parquet, arrays, JSON or markup")
    return _text_rows(TextTable(stream, options.comments), options, known)


def _read_table(
    path: StrPath, options: TableOptions, known: Nodes | None, worded: Collection[int]
) -> Table:
    with sources.opened(path, options.encoding) as (stream, kind):
        if kind == "json" and b'"nodes"' not in (content := sources.read_whole(stream)):
            ids, values = _of_lists(sources.read_json(io.BytesIO(content)))
            return Table(values, Nodes(ids))
        if kind == "text" and (shape := _word2vec_shape(stream, path)):
            ids, values = _read_word2vec(stream, shape)
            return Table(values, Nodes(ids))
        if kind in ("npy", "npz"):
            nodes, values = _read_arrays(path, stream, kind, options)
            if values.dtype.kind not in "biuf":
                raise ValueError(f"the array must hold real numbers, not {values.dtype}")
            matrix = values[:, None] if values.ndim == 1 else values
            return Table([as_numbers("the table", matrix)], nodes)
        if sources.suffix(path) == ".content":
            note("the last column is left out, since in a .content file it is the class")
            options = replace(options, exclude=[*as_list(options.exclude), -1])
        rows = _rows(io.BytesIO(content) if kind == "json" else stream, kind, options, known)
        rows = replace(rows, worded=worded) if isinstance(rows, TextRows) else rows
        return node_rows.table_of(rows, options, known)


def read_table(path: StrPath, options: TableOptions, known: Nodes | None = None) -> Table:
    """The rows in the file's order. `known` are the nodes that they belong to."""
    worded: list[int] = []
    while True:
        try:
            table = _read_table(path, options, known, worded)
            break
        except InputError as error:
            # A column starts with numbers and has a word further down, so it is read again as text.
            cause = error.__cause__
            if not (isinstance(cause, UnfitCell) and sources.is_file(path) and len(worded) < 8):
                raise
            worded.append(cause.column)
    with about(path):
        return _with_checked_ids(table, options.ids, known)


def given_ids(ids: Any) -> Nodes:
    """The value of the option `ids`: a file, or a sequence."""
    return Nodes(npy.read_ids(ids) if isinstance(ids, str | os.PathLike) else node_ids.as_ids(ids))


def _with_checked_ids(table: Table, ids: Any, known: Nodes | None) -> Table:
    nodes = table.nodes if ids is None else given_ids(ids)
    if nodes is None:
        return table
    nodes = nodes if nodes.types else Nodes.from_keys(nodes.ids, known.types if known else SIDES)
    if known is None:  # or else the join does
        node_rows.refuse_repeats(nodes)
    if len(nodes) > 1 and key(last := str(nodes.ids[-1])) in _SUMS:
        is_sum = _ends_in_a_sum(table) if known is None else not are_known([last], known)[0]
        if is_sum:
            raise ValueError(f"the last row, {last!r}, looks like a sum and not a node; remove it")
    return with_ids(table, nodes)


def _ends_in_a_sum(table: Table) -> bool:
    """Whether most of the last row is the sum, or the mean, of the others."""
    x = np.asarray(table)
    totals = x[:-1].sum(axis=0), x[:-1].mean(axis=0)
    return any(np.isclose(x[-1], total, rtol=0.01).mean() >= 0.5 for total in totals)


def _text_labels(stream: Any, options: TableOptions, known: Nodes) -> Listed:
    names = known.ids if known.ids.dtype == object else ()
    table = TextTable(stream, comments=not any(str(name).startswith(("#", "%")) for name in names))
    if not table.rows:
        raise ValueError("there are no labels")
    if all(len(row.fields) == 1 for row in table.rows):
        header = table.rows[0] if key(table.rows[0].fields[0]) in labels.NAMES else None
        return labels.of_rows(TextRows(table, header, table.rows[bool(header) :]), options, known)
    rows = _text_rows(table, options, known)
    is_narrow = table.delimiter and all(len(row.fields) <= 2 for row in rows.body)
    if rows.header or options.column is not None or is_narrow:
        return labels.of_rows(rows, options, known)
    if any(len(set(row.fields[1:])) < len(row.fields) - 1 for row in rows.body):
        raise rows.sample.doubt("which column holds the labels", "pass ", Option("column"))
    fields = table.read_fields(rows.body[0].line)
    is_label = fields.positions > 0  # every field after the id
    owners, places = node_ids.only_used(fields.ids, fields.places[~is_label][fields.rows[is_label]])
    levels = node_ids.as_text(fields.ids)
    column = Categories("", fields.places[is_label], levels, bool(options.categories))
    return Listed(Nodes(owners[places]), column, options)


def read_listed(path: StrPath, options: TableOptions, known: Nodes) -> Listed:
    """The labels as the file lists them."""
    if options.column is None and sources.suffix(path) == ".content":
        options = replace(options, column=-1)
    with sources.opened(path, options.encoding) as (stream, kind):
        if kind == "text":
            found = _text_labels(stream, options, known)
        elif kind in ("npy", "npz"):
            nodes, values = _read_arrays(path, stream, kind, options)
            if values.ndim == 2 and values.shape[1] > 1 and (values > 0).sum(axis=1).max() == 1:
                values = (values > 0) @ np.arange(1, values.shape[1] + 1) - 1  # from one-hot rows
            found = labels.listed(values, known, options)._replace(nodes=nodes)
        else:
            found = labels.of_rows(_rows(stream, kind, options, known), options, known)
        if found.nodes is not None:
            return found
        own = known.of_type(options.type)
        if _lists_some(found.cells, own):
            listed = Nodes.from_keys(read_id_list(path, known), known.types)
            return Listed(listed, Categories("", np.zeros(len(listed), int), ["positive"]), options)
        nodes = row_ids(found.cells.height, own)
        return found if np.array_equal(nodes.ids, own.ids) else found._replace(nodes=nodes)


def _lists_some(column: Columns, nodes: Nodes) -> bool:
    """Whether it has the ids of at most half of the nodes, as a list of known positives has."""
    if not isinstance(column, Categories) or 2 * column.height > len(nodes):
        return False
    return column.is_free_text() and bool(are_known(column.levels[:200], nodes).mean() > 0.5)


def read_id_list(path: StrPath, known: Nodes) -> Array:
    """The ids in a table's first column, or on a file's lines. A first word that is no `known` id
    is a header."""
    with sources.opened(path) as (stream, kind):
        if kind == "parquet":
            return Frame(sources.read_parquet(stream)).read(Request([0])).ids
        if kind == "text" and (table := TextTable(stream)).delimiter is not None:
            return _text_rows(table, TableOptions(), known).read(Request([0])).ids
    ids = npy.read_ids(path)
    return ids[1:] if len(ids) > 1 and not are_known([str(ids[0])], known)[0] else ids
