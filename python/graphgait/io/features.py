"""Features, labels and embeddings from files and frames, joined to the nodes."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graphgait._core import ids as node_ids
from graphgait._core.checks import Array, Matrix
from graphgait._core.messages import InputError, Option, StrPath, about, listing, note, warn
from graphgait._core.nodes import SIDES, Nodes, as_nodes
from graphgait.data import joining, labels, leaks, node_rows, numbers
from graphgait.data.frames import Frame, is_tabular
from graphgait.data.labels import Labels
from graphgait.data.names import as_list, key
from graphgait.data.node_rows import TableOptions
from graphgait.data.table import Table, as_matrix, describe, with_ids
from graphgait.graph import Graph, GraphLike, as_graph
from graphgait.io.node_files import given_ids, read_listed, read_table, row_ids

_PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2}


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _about(source: Any) -> AbstractContextManager[None]:
    return about(source) if _is_path(source) else nullcontext()


def read_embeddings(path: StrPath, **options: Any) -> tuple[Array, Matrix]:
    """The ids and the rows of a file from `write_embeddings`. Without ids, rows count from 0.

    Where the file names types of nodes, the ids are keys such as `user:7`.

    Args:
        path: The file.
        options: Those of `read_features`.

    Example:
        >>> gg.write_embeddings("z.csv", np.eye(2), ["ash", "elm"])
        >>> gg.read_embeddings("z.csv")[0].tolist()
        ['ash', 'elm']
    """
    options["type"] = options.pop("side", options.get("type"))
    table = read_rows(path, TableOptions(**options))
    nodes = as_nodes(table)
    with about(path):
        rows = as_matrix(leaks.refuse_labels(table))
    return nodes.ids if nodes.types == SIDES else nodes.keys(), rows


def read_rows(path: StrPath, options: TableOptions) -> Table:
    """A table that needs no graph. Rows without ids count from 0."""
    table = read_table(path, options)
    if table.names and table.names[0] != "z0":
        note(f"{path}: {describe(table)}")
    return with_ids(table, table.nodes or Nodes(np.arange(len(table))))


def read_features(
    path: Any,
    g: GraphLike,
    *,
    ids: Any = None,
    id_column: int | str | bool | None = None,
    exclude: Sequence[int | str] | int | str = (),
    categories: Sequence[int | str] | int | str = (),
    type: str | None = None,
    side: str | None = None,
    date_format: str | None = None,
    comments: bool | None = None,
    encoding: str | None = None,
    mmap: bool | None = None,
) -> tuple[Graph, Matrix | Table]:
    """The graph and its features, with row `i` for node `ids[i]`. See docs/files.md.

    A node with features and no edges joins the graph, which is why the graph is returned too. The
    features are a matrix, or a `Table` if they have categories or blanks.

    Args:
        path: A file, a data frame or a matrix; a dict with one for each type of node; or, for a
            bipartite graph, a pair with one or None for each side.
        g: The graph.
        ids: The rows' ids, as a sequence or a file, where they have none.
        id_column: The column of ids, by name or number; False if there is none.
        exclude: Columns to leave out.
        categories: Columns that are categories whatever they look like, such as postcodes.
        type, side: The type of node that the rows belong to; or "left" or "right".
        date_format, comments, encoding: As for `read_graph`.
        mmap: Whether to leave a .npy array in its file, which nothing may then change in place.
            By default only if it takes a quarter of the memory.

    Example:
        >>> _ = Path("heights.csv").write_text("id,height\\nelm,14\\nash,12.5\\n")
        >>> pair = gg.Graph.from_edges([0], [1], ids=["ash", "elm"])
        >>> g, x = gg.read_features("heights.csv", pair)
        >>> x.tolist()
        [[12.5], [14.0]]
    """
    options = TableOptions(
        ids=ids, id_column=id_column, exclude=exclude, categories=categories, type=type or side,
        date_format=date_format, comments=comments, encoding=encoding, mmap=mmap,
    )  # fmt: skip
    graph = as_graph(g)
    graph, table = features_of(graph, dict(joining.by_type(path, graph.nodes)), options)
    if table is None:
        raise ValueError("no features are given")
    with _about(path):
        leaks.refuse_labels(table)
    return graph, as_matrix(table) if table.is_plain else table


def _table(source: Any, options: TableOptions, known: Nodes) -> Table:
    if _is_path(source):
        return read_table(source, options, known)
    if is_tabular(source):
        table = node_rows.table_of(Frame(source), options, known)
    else:
        table = node_rows.as_table("x", source)
    return table if options.ids is None else with_ids(table, given_ids(options.ids))


def join_features(
    sources: Sequence[tuple[Any, TableOptions]], g: Graph
) -> tuple[Graph, Table | None]:
    """The graph with every node of these tables, and their columns in the graph's order."""
    tables, found = [], {}
    for source, options in sources:
        own = g.nodes.of_type(options.type)
        table = _table(source, options, own)
        with _about(source):
            if table.nodes is None and _is_path(source):
                table = with_ids(table, row_ids(len(table), own))
            table = joining.placed("the table", table, g.nodes, options.type)
            nodes = as_nodes(table)
            found[table] = rows, _ = joining.rows_for(g.nodes, nodes)
            added = np.delete(np.arange(len(table)), rows[rows >= 0])
            if len(empty := added[table.take(added).blank_rows()]):  # such as a footer
                names = listing(node_ids.as_text(nodes[empty].keys()), 3)
                warn(f"rows with neither edges nor features are read as nodes: {names}")
            more = f"; {len(added):,} more nodes, which have no edges" if len(added) else ""
            note(describe(table), more)
            if len(added):
                g, found = g.with_nodes(nodes[added]), {}
        tables.append(table)
    return g, joining.side_by_side(tables, g.nodes, found) if tables else None


def read_labels(
    path: StrPath | Any,
    ids: Any,
    column: int | str | None = None,
    *,
    id_column: int | str | None = None,
    type: str | None = None,
    side: str | None = None,
    separator: str | None = None,
    categories: bool = False,
    encoding: str | None = None,
) -> tuple[Array, Array]:
    """The nodes' labels, and the names of the classes. See docs/files.md.

    Labels are class numbers, with -1 for a node that has none. If any node has several, they are
    a boolean matrix of nodes by classes instead.

    Args:
        path: A file, or labels in any form that `NodeClassifier.fit` takes.
        ids: The graph, or its nodes' ids.
        column: The labels' column, by name or number.
        id_column, type, side, encoding: As for `read_features`.
        separator: What stands between several labels in one cell: by default `|`; "" for nothing.
        categories: Whether the labels are classes even if they look like prices or counts.

    Example:
        >>> _ = Path("habitats.csv").write_text("id,label\\noak,dry\\nash,wet\\n")
        >>> y, classes = gg.read_labels("habitats.csv", ["ash", "elm", "oak"])
        >>> y.tolist(), classes.tolist()
        ([1, -1, 0], ['dry', 'wet'])
    """
    nodes = as_nodes(ids)
    # Bare ids that do not repeat need no side to tell them apart.
    type = type or (side if nodes.types or isinstance(ids, Graph) else None)
    options = TableOptions(
        column=column, id_column=id_column, type=type, separator=separator, encoding=encoding
    )
    if _is_path(path):
        source = read_listed(path, options, nodes)
    else:
        source = labels.listed(path, nodes, options)
    with _about(path):
        return labels.for_nodes(source.declared() if categories else source, nodes)[:2]


def read_split(path: StrPath, nodes: Any, type: str | None = None) -> tuple[Array, Array, Array]:
    """The training, validation and test nodes, from labels `train`, `val` and `test`."""
    y, names = read_labels(path, nodes, type=type)
    parts = [_PARTS.get(key(name)) for name in node_ids.as_text(names)]
    if y.ndim > 1 or None in parts:
        raise ValueError(f"{path}: mark each node once, as train, val or test, not {names[:5]}")
    part = np.array([*parts, -1])[y]
    return np.flatnonzero(part == 0), np.flatnonzero(part == 1), np.flatnonzero(part == 2)


def features_of(
    g: Graph, parts: Mapping[str | None, Any], options: TableOptions
) -> tuple[Graph, Table | None]:
    """The graph and its features, from a part for each type, or under None from one for all."""
    typed = [(part, replace(options, type=t or options.type)) for t, part in parts.items()]
    return join_features(typed, g)


def _is_among(path: str, tables: Sequence[str]) -> bool:
    return Path(path).is_file() and any(
        Path(p).is_file() and Path(p).samefile(path) for p in tables
    )


def _for_tables(path: str, tables: Sequence[str], options: TableOptions) -> TableOptions:
    """The options for the tables that go with a file of labels."""
    excluded = as_list(options.exclude)
    if options.column is not None and _is_among(path, tables):
        excluded.append(options.column)
    declared = [c for c in as_list(options.categories) if c != options.column]
    return replace(options, exclude=excluded, categories=declared, column=None)


def _listed(
    path: str, tables: Sequence[str], options: TableOptions, nodes: Nodes, table: Table | None
) -> tuple[Table | None, labels.Listed]:
    """The table without the labels' column, and the labels as their file lists them."""
    is_among = _is_among(path, tables)
    own = replace(options, exclude=(), ids=None, is_lenient=bool(tables) and not is_among)
    source = read_listed(path, own, nodes)
    with about(path):
        if is_among and table and not table.names and source.options.column is None:
            problem = "it holds the features too, and has no header; name the labels' column with "
            raise InputError(problem, Option("column"))
    return table and leaks.without_columns(table, source.cells.names), source


def _joined(
    path: str, tables: Sequence[str], options: TableOptions, nodes: Nodes, table: Table | None
) -> tuple[Table | None, Labels]:
    """The table without the labels' column, and the labels."""
    table, source = _listed(path, tables, options, nodes, table)
    with about(path):
        found = labels.for_nodes(source, nodes)
        count = np.count_nonzero(labels.labelled(found.y))
        note(f"{count:,} labelled nodes, {len(found.classes):,} classes")
    return table, found


def labelled_features(
    g: Graph, files: Mapping[str | None, str], path: str, options: TableOptions
) -> tuple[Graph, Table | None, Labels]:
    """As `features_of`, with a file of labels. Their column is left out of the features."""
    tables = list(files.values())
    g, table = features_of(g, files, _for_tables(path, tables, options))
    return g, *_joined(path, tables, options, g.nodes, table or g.features)


def features_with_numbers(
    g: Graph, files: Mapping[str | None, str], path: str, options: TableOptions
) -> tuple[Graph, Table | None, Array]:
    """The same for a file of numbers. A node that has none gets NaN."""
    tables = list(files.values())
    g, table = features_of(g, files, _for_tables(path, tables, options))
    table, source = _listed(path, tables, options, g.nodes, table or g.features)
    with about(path):
        values = numbers.for_nodes(source, g.nodes)
        note(f"{np.count_nonzero(~np.isnan(values)):,} nodes with a number")
    return g, table, values


def labelled_embeddings(rows: str, path: str, options: TableOptions) -> tuple[Table | None, Labels]:
    """As `read_rows`, with a file of labels. Their column is left out of the table."""
    table = read_rows(rows, _for_tables(path, [rows], options))
    return _joined(path, [rows], options, as_nodes(table), table)
