"""Files with a row for each node: features and embeddings."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphgait._core import checks
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array, Matrix
from graphgait._core.messages import InputError, Option, StrPath, about, listing, note, warn
from graphgait.graph import Graph, GraphLike, as_graph
from graphgait.io import npy
from graphgait.io import source as sources
from graphgait.io.node_text import read_node_text
from graphgait.io.text import TextTable
from graphgait.tables import joining, selection
from graphgait.tables.names import key
from graphgait.tables.table import Table, as_matrix, describe

WORD2VEC = (".txt", ".emb", ".emd", ".vec", ".w2v")
_SUMS = ("total", "totals", "grandtotal", "sum", "mean", "average")


@dataclass(frozen=True)
class TableOptions:
    """The user's options, as `read_features` describes them."""

    ids: Any = None
    id_column: int | str | bool | None = None
    exclude: Sequence[int | str] | int | str = ()
    comments: bool | None = None
    side: str | None = None
    mmap: bool | None = None

    @property
    def excluded(self) -> list[int | str]:
        """`exclude` as a list."""
        return [self.exclude] if isinstance(self.exclude, str | int) else list(self.exclude)


def row_ids(rows: int, among: Array) -> Array:
    """The ids of rows that came without any, where the nodes' ids can only be row numbers."""
    are_numbers = among.dtype != object and len(among) and node_ids.num_left(among) is None
    if are_numbers and (first := int(among.min())) in (0, 1) and among.max() == first + rows - 1:
        return np.arange(first, first + rows)
    span = f"run from {among.min()} to {among.max()}" if are_numbers else "are names, or have sides"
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
    ones = np.ones(len(indices), np.float32)
    return node_ids.from_text(list(lists)), checks.csr_array(
        ones, indices, indptr, 1 + indices.max(initial=0)
    )


def read_arrays(
    path: StrPath, stream: Any, kind: str, options: TableOptions
) -> tuple[Array | None, Matrix]:
    """The ids, if any, and the one array of a .npy or .npz file."""
    if kind == "npy":
        return npy.read(path, stream, options.mmap, with_ids=options.ids is None)
    arrays = sources.read_npz(stream)
    ids = node_ids.as_ids(arrays.pop("ids")) if "ids" in arrays else None
    if ids is not None and "side" in arrays:
        ids = node_ids.with_side_names(ids, arrays.pop("side"))
    if len(arrays) != 1:
        raise ValueError(f"expected one array, and perhaps 'ids', but found {list(arrays)}")
    return ids, arrays.popitem()[1]


def _read(
    path: StrPath, stream: Any, kind: str, options: TableOptions, known: Array | None
) -> Table:
    exclude = options.excluded
    id_column = (
        False if options.id_column is None and options.ids is not None else options.id_column
    )
    if kind == "parquet":
        return selection.table_of_frame(sources.read_parquet(stream), known, id_column, exclude)
    if kind in ("npy", "npz"):
        ids, values = read_arrays(path, stream, kind, options)
    elif sources.suffix(path) == ".json":
        ids, values = _read_json(stream)
    elif kind != "text":
        raise ValueError(
            f"this file is {kind}; expected .npy, .npz, Parquet, CSV, TSV, JSON or word2vec text"
        )
    elif shape := _word2vec_shape(stream, path):
        ids, values = _read_word2vec(stream, shape)
    else:
        if sources.suffix(path) == ".content":
            note("the last column is left out, since in a .content file it is the class")
            exclude.append(-1)
        return read_node_text(TextTable(stream, options.comments), known, id_column, exclude)
    try:
        return replace(
            selection.as_table("the table", values[:, None] if values.ndim == 1 else values),
            ids=ids,
        )
    except TypeError as error:
        raise ValueError(str(error)) from None


def read_table(path: StrPath, options: TableOptions, known: Array | None = None) -> Table:
    """The rows in the file's order. `known` are the ids of the graph that they belong to."""
    ids = options.ids
    if ids is not None:
        ids = npy.read_ids(ids) if isinstance(ids, str | os.PathLike) else node_ids.as_ids(ids)
    with sources.opened(path) as (stream, kind):
        table = _read(path, stream, kind, options, known)
        ids = table.ids if ids is None else ids
        if ids is None:
            return table
        if len(ids) != len(table):
            raise ValueError(f"there are {len(table)} rows but {len(ids)} ids")
        if (repeat := node_ids.first_repeat(ids)) is not None:
            raise ValueError(f"the id {repeat!r} has more than one row")
        if len(ids) > 1 and key(str(ids[-1])) in _SUMS and _is_no_node(table, ids, known):
            raise ValueError(
                f"the last row, {ids[-1]!r}, looks like a sum and not a node; remove it"
            )
        return replace(table, ids=node_ids.from_keys(ids))


def _is_no_node(table: Table, ids: Array, known: Array | None) -> bool:
    """Whether the last row is not in the graph; or, with no graph, sums or averages a column."""
    if known is not None:
        return bool(node_ids.find(ids[-1:], known)[0] < 0)
    x = np.asarray(table)
    summaries = x[:-1].sum(axis=0), x[:-1].mean(axis=0)
    return any(np.isclose(x[-1], summary, rtol=0.01).mean() >= 0.5 for summary in summaries)


def read_embeddings(path: StrPath, **options: Any) -> tuple[Array, Matrix]:
    """The ids and the rows of a file from `write_embeddings`. Without ids, rows count from 0.

    Args:
        path: The file.
        options: Those of `read_features`.

    Example:
        >>> gg.write_embeddings("z.csv", np.eye(2), ["ash", "elm"])
        >>> gg.read_embeddings("z.csv")[0].tolist()
        ['ash', 'elm']
    """
    table = read_table(path, TableOptions(**options))
    with about(path):
        selection.refuse_labels(table)
        return np.arange(len(table)) if table.ids is None else table.ids, as_matrix(table)


def read_features(
    path: StrPath | tuple[StrPath | None, StrPath | None],
    g: GraphLike,
    *,
    ids: Any = None,
    id_column: int | str | bool | None = None,
    exclude: Sequence[int | str] | int | str = (),
    comments: bool | None = None,
    side: str | None = None,
    mmap: bool | None = None,
) -> tuple[Graph, Matrix | Table]:
    """The graph and its features, with row `i` for node `ids[i]`. See docs/files.md.

    A node with features and no edges joins the graph, which is why the graph is returned too. The
    features are a matrix, or a `Table` if they have categories or blanks.

    Args:
        path: The file. For a two-sided graph it may be a pair, with a file or None for each side.
        g: The graph.
        ids: The rows' ids, as a sequence or a file, where the file has none.
        id_column: The column of ids, by name or number; False if there is none.
        exclude: Columns to leave out.
        comments: As for `read_graph`.
        side: "left" or "right": the side of a two-sided graph that the rows belong to.
        mmap: Whether to leave a .npy array in its file, which nothing may then change in place.
            By default only if it takes a quarter of the memory.

    Example:
        >>> _ = Path("heights.csv").write_text("id,height\\nelm,14\\nash,12.5\\n")
        >>> pair = gg.Graph.from_edges([0], [1], ids=["ash", "elm"])
        >>> g, x = gg.read_features("heights.csv", pair)
        >>> x.tolist()
        [[12.5], [14.0]]
    """
    options = TableOptions(ids, id_column, exclude, comments, side, mmap)
    g, table = join_features(path, as_graph(g), options)
    return g, as_matrix(table) if table.is_plain else table


def _mind_empty_nodes(table: Table, known: Array) -> None:
    """A line of text under a table reads as a row that has an id and nothing else."""
    assert table.ids is not None
    added = np.flatnonzero(node_ids.find(table.ids, known) < 0)
    empty = added[table.take(added).blank_rows()]
    if len(empty):
        names = listing(node_ids.as_text(table.ids[empty]), 3)
        warn(f"rows with neither edges nor features are read as nodes: {names}")


def join_features(
    path: StrPath | tuple[StrPath | None, StrPath | None], g: Graph, options: TableOptions
) -> tuple[Graph, Table]:
    """The graph with every node of the files, and their table in the graph's order."""
    files = (
        zip(path, node_ids.SIDES, strict=True)
        if isinstance(path, tuple)
        else [(path, options.side)]
    )
    tables = []
    for file, side in ((file, side) for file, side in files if file is not None):
        table = read_table(file, options, g.ids)
        with about(file):
            selection.refuse_labels(table)
            if table.ids is None:
                table = replace(table, ids=row_ids(len(table), joining.ids_of_side(g.ids, side)))
            table = joining.with_side(table, g.ids, side)
            assert table.ids is not None
            joining.rows_of(g.ids, table.ids)  # fails here, where the file can be named
            before, known, g = g.num_nodes, g.ids, g.with_nodes(table.ids)
            if g.num_nodes > before and not table.is_plain:
                _mind_empty_nodes(table, known)
            added = g.num_nodes - before
            note(describe(table), f"; {added:,} more nodes, which have no edges" if added else "")
        tables.append(table)
    return g, joining.side_by_side(tables, g.ids)
