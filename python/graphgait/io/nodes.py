"""Tables of numbers with a row for each node: features and embeddings, joined to a graph by id."""

from __future__ import annotations

import io
import json
import re
import warnings
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from graphgait import _checks, _native
from graphgait import ids as node_ids
from graphgait._checks import Array, Matrix
from graphgait.graph import Graph, GraphLike, as_graph
from graphgait.io import source as sources
from graphgait.io.atomic import StrPath, about
from graphgait.io.text import (
    PREAMBLE_ROWS,
    Row,
    TextTable,
    check_doubtful,
    column_number,
    is_number,
    key,
    number,
    usual_width,
)

_ID_NAMES = (
    "id",
    "nodeid",
    "node",
    "vertex",
    "vertexid",
    "name",
    "nodename",
    "paperid",
    "userid",
    "index",
    "indexlevel0",
    "unnamed0",
    "",
)
WORD2VEC = (".txt", ".emb", ".emd", ".vec", ".w2v")
_MISSING = ("", "NA", "N/A", "#N/A", "NULL", "null", "None", "?", "-")
_SUMS = ("total", "totals", "grandtotal", "sum", "mean", "average")
LABEL_NAMES = ("label", "labels", "class", "classes", "classlabel")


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


def id_column_of(names: Sequence[str]) -> int | None:
    keys = [key(name) for name in names]
    return next((keys.index(name) for name in _ID_NAMES if name in keys), None)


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


def _value_columns(
    names: Sequence[str], width: int, id_column: int | None, exclude: Sequence[int | str]
) -> list[int]:
    left_out = {id_column, *(column_number(names, width, c, "exclude") for c in exclude)}
    if names and id_column is not None and key(names[0]) in ("", "unnamed0"):
        left_out.add(0)  # pandas' index, beside the ids
    columns = [
        c
        for c in range(width)
        if c not in left_out and (c >= len(names) or key(names[c]) != "indexlevel0")
    ]
    for name in (names[c] for c in columns if c < len(names) and key(names[c]) in LABEL_NAMES):
        raise ValueError(
            f"the column {name!r} would leak labels into training; pass exclude={name!r}"
        )
    if not columns:
        raise ValueError("there is no column of numbers")
    return columns


def _pick_id_column(
    names: Sequence[str], width: int, first: Sequence[str], given: int | str | bool | None
) -> int | None:
    """By option, by name, or the first column if its values can only be ids."""
    if given is not None:
        return None if given is False else column_number(names, width, given, "id_column")
    if (named := id_column_of(names)) is not None:
        return named
    wordy = any(value and number(value) is None for value in first)
    distinct = len(set(first)) == len(first) and all(
        value.lstrip("-").isdecimal() for value in first
    )
    return 0 if width > 1 and (wordy or distinct) else None


def _without_title(rows: Sequence[Row], spaced: bool) -> Sequence[Row]:
    """A title has words, and fewer fields; or, split at spaces, another row of words below it."""
    width = usual_width(rows)
    for i, (row, below) in enumerate(pairwise(rows[:PREAMBLE_ROWS])):
        narrow = len(row.fields) < width - 1 or len(row.fields) == 1 < width
        worded = [not is_number(r.fields[-1]) for r in (row, below, rows[-1])]
        if not (worded[0] and (narrow or (spaced and worded[1] and not worded[2]))):
            return rows[i:]
    return rows[min(len(rows), PREAMBLE_ROWS) - 1 :]


def _is_header(first: Sequence[str], last: Sequence[str], id_column: object) -> bool:
    """Words over numbers, a name for the ids, or the numbers by which pandas names columns."""
    values = zip(first[1:] or first, last[1:] or last, strict=False)
    worded = any(a not in _MISSING and number(a) is None and is_number(b) for a, b in values)
    counted = len(first) > 2 and list(first) == [str(c) for c in range(len(first))]
    return worded or counted or id_column in first or id_column_of(first[:1]) is not None


def _read_text(
    stream: Any,
    id_column: int | str | bool | None,
    exclude: Sequence[int | str],
    comments: bool | None,
) -> tuple[Array | None, Matrix]:
    table = TextTable(stream, comments)
    rows = table.rows and _without_title(table.rows, spaced=table.delimiter is None)
    named = id_column if isinstance(id_column, str) and not id_column.isdecimal() else None
    header = rows[0] if rows and _is_header(rows[0].fields, rows[-1].fields, named) else None
    body = rows[1:] if header else rows
    if not body:
        raise ValueError("the file holds no rows")
    width, names = usual_width(body), []
    if header:
        # R names no column of row names.
        names = [""] * (len(header.fields) == width - 1) + header.fields
        width = max(width, len(names))
    ids_at = _pick_id_column(names, width, [row.fields[0] for row in body], id_column)
    columns = _value_columns(names, width, ids_at, exclude)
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
    if ids_at is None:
        return None, values
    check_doubtful(doubtful, ids)
    return node_ids.frozen(ids)[numbers], values


def _read_parquet(
    stream: Any, id_column: int | str | bool | None, exclude: Sequence[int | str]
) -> tuple[Array | None, Matrix]:
    table = sources.read_parquet(stream)
    names, width = table.column_names, table.num_columns
    ids_at = _pick_id_column(names, width, list(map(str, table[0][:1000].to_pylist())), id_column)
    parts = []
    for c in _value_columns(names, width, ids_at, exclude):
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
    if ids_at is None:
        return None, np.column_stack(parts)
    ids, places = parquet_ids(table, ids_at)
    return ids[places], np.column_stack(parts)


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
) -> tuple[Array | None, Matrix]:
    """The rows' ids, if known, and their numbers, in the file's order."""
    exclude = [exclude] if isinstance(exclude, str | int) else exclude
    if ids is not None:
        ids = read_ids(ids) if isinstance(ids, str | Path) else node_ids.as_ids(ids)
        id_column = False if id_column is None else id_column
    with sources.opened(path) as (stream, kind):
        if kind in ("npy", "npz"):
            own, values = read_arrays(path, stream, kind)
        elif kind == "parquet":
            own, values = _read_parquet(stream, id_column, exclude)
        elif kind != "text":
            raise ValueError("expected .npy, .npz, Parquet, CSV, TSV, JSON or word2vec text")
        elif sources.suffix(path) == ".json":
            own, values = _read_json(stream)
        elif (
            sizes := re.match(rb"(\d+) (\d+)\r?\n([^\r\n]+)", stream.peek(1 << 16))
        ) and _is_word2vec(path, sizes):
            own, values = _read_word2vec(stream, int(sizes[1]), int(sizes[2]))
        else:
            own, values = _read_text(stream, id_column, exclude, comments)
        try:
            values = _checks.matrix("the table", values[:, None] if values.ndim == 1 else values)
        except TypeError as error:
            raise ValueError(str(error)) from None
        ids = own if ids is None else ids
        if ids is not None and len(ids) != values.shape[0]:
            raise ValueError(f"there are {values.shape[0]} rows but {len(ids)} ids")
        if ids is not None and (repeat := node_ids.first_repeat(ids)) is not None:
            raise ValueError(f"the id {repeat!r} has more than one row")
        return ids, values


def _is_word2vec(path: StrPath, sizes: re.Match[bytes]) -> bool:
    fields = len(sizes[3].split())
    return fields > 2 or (
        fields == 2 and sizes[2] == b"1" and b"." in sizes[3] and sources.suffix(path) in WORD2VEC
    )


def read_embeddings(path: StrPath, **options: Any) -> tuple[Array, Matrix]:
    """The ids and the rows of a file from `write_embeddings`. Without ids, rows count from 0.

    Takes the options of `read_features`.
    """
    ids, values = read_table(path, **options)
    return np.arange(values.shape[0]) if ids is None else ids, values


def read_features(path: StrPath, g: GraphLike, **options: Any) -> tuple[Graph, Matrix]:
    """The graph and its features, with row `i` for node `ids[i]`. See docs/files.md.

    A node with features and no edges joins the graph, which is why the graph is returned too.

    Options: `ids`, the rows' ids as a sequence or a file; `id_column`, a column's name or number,
    or False; `exclude`, columns to leave out; `comments`, as for `read_graph`.
    """
    g = as_graph(g)
    ids, values = read_table(path, **options)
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
    return g, values if np.array_equal(rows, np.arange(len(rows))) else values[rows]
