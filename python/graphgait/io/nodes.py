"""Tables of numbers with a row for each node: features and embeddings, joined to a graph by id."""

from __future__ import annotations

import io
import json
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphgait import _checks, _native
from graphgait import ids as node_ids
from graphgait._checks import Array, Matrix
from graphgait.graph import Graph, GraphLike, as_graph
from graphgait.io import source as sources
from graphgait.io.atomic import StrPath, about
from graphgait.io.node_columns import is_header, pick_id_column, value_columns, without_title
from graphgait.io.text import (
    TextTable,
    check_doubtful,
    key,
    usual_width,
)

WORD2VEC = (".txt", ".emb", ".emd", ".vec", ".w2v")
_SUMS = ("total", "totals", "grandtotal", "sum", "mean", "average")


@dataclass(frozen=True)
class Table:
    """Rows of numbers, with their ids and their columns' names where the file has them."""

    ids: Array | None
    values: Matrix
    columns: Sequence[str] = ()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)


def ids_path(path: StrPath) -> Path:
    """Where the ids of a .npy file are kept: `z.ids.txt` for `z.npy`."""
    return Path(path).with_suffix(".ids.txt")


def read_ids(path: StrPath) -> Array:
    """A list of ids: a .npy array, or text with one on each line."""
    with sources.opened(path) as (stream, kind):
        if kind == "npy":
            return node_ids.as_ids(np.load(stream))
        lines = re.split(r"\r\n|\r|\n", stream.read().decode("utf-8-sig"))
        ids, numbers = _native.order_ids([line for line in lines if line])
        return node_ids.frozen(ids)[numbers]


def parquet_ids(table: Any, column: int) -> tuple[Array, Array]:
    """The distinct ids of a Parquet column, and each row's place among them."""
    values = table[column]
    if values.null_count:
        row = values.is_null().to_numpy().argmax()
        raise ValueError(f"row {row} has no id in the column {table.column_names[column]!r}")
    values = values.cast(getattr(values.type, "value_type", values.type))
    encoded = values.dictionary_encode().combine_chunks()
    ids = encoded.dictionary.to_numpy(zero_copy_only=False)
    if ids.dtype.kind == "f" and (ids == np.floor(ids)).all() and (np.abs(ids) < 2**53).all():
        ids = ids.astype(np.int64)
    return node_ids.as_ids(ids), encoded.indices.to_numpy()


def row_ids(rows: int, among: Array) -> Array:
    """The ids of rows that came without any, where the nodes' ids can only be row numbers."""
    if among.dtype != object and len(among):
        first = int(among.min())
        if first in (0, 1) and among.max() == first + rows - 1:
            return np.arange(first, first + rows)
    span = (
        f"run from {among.min()} to {among.max()}"
        if among.dtype != object and len(among)
        else "are names"
    )
    raise ValueError(
        f"its {rows} rows have no ids, and the nodes' ids {span}, not from 0 to {rows - 1} or 1 to "
        f"{rows}; add an id column, or give the rows' ids in a file of their own (ids=)"
    )


def _read_text(
    stream: Any,
    id_column: int | str | bool | None,
    exclude: Sequence[int | str],
    comments: bool | None,
) -> Table:
    table = TextTable(stream, comments)
    rows = table.rows and without_title(table.rows, spaced=table.delimiter is None)
    named = id_column if isinstance(id_column, str) and not id_column.isdecimal() else None
    header = rows[0] if rows and is_header(rows[0].fields, rows[-1].fields, named) else None
    body = rows[1:] if header else rows
    if not body:
        raise ValueError("the file holds no rows")
    width, names = usual_width(body), []
    if header:
        # R names no column of row names.
        names = [""] * (len(header.fields) == width - 1) + header.fields
        width = max(width, len(names))
    ids_at = pick_id_column(names, width, [row.fields[0] for row in body], id_column)
    columns = value_columns(names, width, ids_at, exclude)
    wordy = [
        c
        for c in columns
        if c < len(names)
        and not any(
            len(row.fields) > c and any(map(str.isdigit, row.fields[c][:2])) for row in body
        )
    ]
    if 0 < len(wordy) < len(columns):
        columns = [c for c in columns if c not in wordy]
        warnings.warn(
            f"columns without numbers are left out: {[names[c] for c in wordy]}", stacklevel=4
        )
    layout = table.layout(body, header, [] if ids_at is None else [ids_at], columns)
    ids, numbers, values, doubtful = table.text.table(layout)
    values = values.reshape(-1, len(columns))
    names = [names[c] for c in columns] if len(names) == width else []
    if ids_at is None:
        return Table(None, values, names)
    check_doubtful(doubtful, ids)
    return Table(node_ids.frozen(ids)[numbers], values, names)


def _read_parquet(
    stream: Any, id_column: int | str | bool | None, exclude: Sequence[int | str]
) -> Table:
    table = sources.read_parquet(stream)
    names, width = table.column_names, table.num_columns
    ids_at = pick_id_column(names, width, list(map(str, table[0][:1000].to_pylist())), id_column)
    parts, columns = [], value_columns(names, width, ids_at, exclude)
    for c in columns:
        values = table[c].to_numpy()
        try:
            parts.append(
                _checks.floats(
                    f"the column {names[c]!r}",
                    np.stack(values) if values.dtype == object else values,
                )
            )
        except TypeError as error:
            raise ValueError(str(error)) from None
    values = np.column_stack(parts)
    # A column of lists has one name for many numbers.
    names = [names[c] for c in columns] if len(columns) == values.shape[1] else []
    if ids_at is None:
        return Table(None, values, names)
    ids, places = parquet_ids(table, ids_at)
    return Table(ids[places], values, names)


def _read_word2vec(stream: Any, rows: int, width: int) -> tuple[Array, Matrix]:
    types = [("id", object), ("values", np.float32, (width,))]
    lines = io.StringIO(stream.read().decode("utf-8-sig"), newline=None)
    table = np.loadtxt(lines, np.dtype(types), comments=None, skiprows=1, ndmin=1)
    if len(table) != rows:
        raise ValueError(f"the first line announces {rows} rows, but {len(table)} follow")
    ids, numbers = node_ids.in_file_order(table["id"])
    return ids[numbers], table["values"]


def _read_json(stream: Any) -> tuple[Array, Matrix]:
    """An object that lists, under each id, the numbers of the binary features that it has."""
    lists = json.load(stream)
    if not isinstance(lists, dict) or not all(
        isinstance(v, list) and all(type(c) is int and 0 <= c < 2**31 - 1 for c in v)
        for v in lists.values()
    ):
        raise ValueError("expected an object that maps each id to a list of feature numbers")
    columns = [sorted(set(v)) for v in lists.values()]
    indptr = np.cumsum([0, *map(len, columns)])
    indices = np.array([c for row in columns for c in row], np.int32)
    ids, numbers = node_ids.in_file_order(node_ids.frozen(list(lists)))
    return ids[numbers], _checks.csr_array(
        np.ones(len(indices), np.float32), indices, indptr, 1 + indices.max(initial=0)
    )


def read_arrays(path: StrPath, stream: Any, kind: str) -> tuple[Array | None, Matrix]:
    """The ids, if any, and the one array of a .npy or .npz file."""
    if kind == "npy":
        mappable = sources.is_file(path) and isinstance(stream, io.BufferedReader)
        beside = sources.is_file(path) and ids_path(path).is_file()
        return read_ids(ids_path(path)) if beside else None, np.load(
            path, mmap_mode="r"
        ) if mappable else np.load(stream)
    arrays = sources.read_npz(stream)
    ids = node_ids.as_ids(arrays.pop("ids")) if "ids" in arrays else None
    if len(arrays) != 1:
        raise ValueError(f"expected one array, and perhaps 'ids', but found {list(arrays)}")
    return ids, arrays.popitem()[1]


def read_table(
    path: StrPath,
    *,
    ids: Any = None,
    id_column: int | str | bool | None = None,
    exclude: Sequence[int | str] | str = (),
    comments: bool | None = None,
) -> Table:
    """The rows in the file's order."""
    exclude = [exclude] if isinstance(exclude, str | int) else exclude
    if ids is not None:
        ids = read_ids(ids) if isinstance(ids, str | Path) else node_ids.as_ids(ids)
        id_column = False if id_column is None else id_column
    with sources.opened(path) as (stream, kind):
        if kind in ("npy", "npz"):
            table = Table(*read_arrays(path, stream, kind))
        elif kind == "parquet":
            table = _read_parquet(stream, id_column, exclude)
        elif kind != "text":
            raise ValueError("expected .npy, .npz, Parquet, CSV, TSV, JSON or word2vec text")
        elif sources.suffix(path) == ".json":
            table = Table(*_read_json(stream))
        elif (
            sizes := re.match(rb"(\d+) (\d+)\r?\n([^\r\n]+)", stream.peek(1 << 16))
        ) and _is_word2vec(path, sizes):
            table = Table(*_read_word2vec(stream, int(sizes[1]), int(sizes[2])))
        else:
            table = _read_text(stream, id_column, exclude, comments)
        values = table.values
        try:
            values = _checks.matrix("the table", values[:, None] if values.ndim == 1 else values)
        except TypeError as error:
            raise ValueError(str(error)) from None
        ids = table.ids if ids is None else ids
        if ids is not None and len(ids) != values.shape[0]:
            raise ValueError(f"there are {values.shape[0]} rows but {len(ids)} ids")
        if ids is not None and (repeat := node_ids.first_repeat(ids)) is not None:
            raise ValueError(f"the id {repeat!r} has more than one row")
        return Table(ids, values, table.columns)


def _is_word2vec(path: StrPath, sizes: re.Match[bytes]) -> bool:
    fields = len(sizes[3].split())
    return fields > 2 or (
        fields == 2 and sizes[2] == b"1" and b"." in sizes[3] and sources.suffix(path) in WORD2VEC
    )


def read_embeddings(path: StrPath, **options: Any) -> tuple[Array, Matrix]:
    """The ids and the rows of a file from `write_embeddings`. Without ids, rows count from 0.

    Takes the options of `read_features`.
    """
    table = read_table(path, **options)
    return np.arange(table.values.shape[0]) if table.ids is None else table.ids, table.values


def read_features(path: StrPath, g: GraphLike, **options: Any) -> tuple[Graph, Matrix]:
    """The graph and its features, with row `i` for node `ids[i]`. See docs/files.md.

    A node with features and no edges joins the graph, which is why the graph is returned too.

    Options: `ids`, the rows' ids as a sequence or a file; `id_column`, a column's name or number,
    or False; `exclude`, columns to leave out; `comments`, as for `read_graph`.
    """
    g, table = join_table(path, as_graph(g), **options)
    return g, table.values


def join_table(path: StrPath, g: Graph, **options: Any) -> tuple[Graph, Table]:
    """The graph with every node of the table, and the table in the graph's order."""
    table = read_table(path, **options)
    ids, values = table.ids, table.values
    with about(path):
        ids = row_ids(values.shape[0], g.ids) if ids is None else ids
        missing = g.ids[node_ids.find(g.ids, ids) < 0]
        if len(missing):
            more = f" (nor have {len(missing) - 1} more)" if len(missing) > 1 else ""
            raise ValueError(
                f"node {missing.tolist()[0]!r} has edges but no features{more}; "
                f"the rows' ids start {ids[:3].tolist()}"
            )
        if key(str(ids[-1])) in _SUMS and node_ids.find(ids[-1:], g.ids)[0] < 0:
            raise ValueError(
                f"the last row, {ids[-1]!r}, looks like a sum and not a node; remove it"
            )
    g = g.with_nodes(ids)
    rows = node_ids.find(g.ids, ids)
    in_order = np.array_equal(rows, np.arange(len(rows)))
    return g, Table(g.ids, values if in_order else values[rows], table.columns)
